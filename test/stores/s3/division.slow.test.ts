import { createHash, randomUUID } from 'node:crypto';
import { describe, expect, test } from 'vitest';
import { DAY } from '../../../lib/core/duration.js';
import { cutRanges } from '../../../lib/stores/s3/cuts.js';
import { sortKeyOf } from '../../../lib/stores/s3/key-order.js';
import { WHOLE_PREFIX } from '../../../lib/stores/s3/ranges.js';
import { wiredAccess } from '../aws-access.js';
import { erase, inspect, NEVER, stored, withEraser } from '../harness.js';
import { bucketExists, createBucket, keysIn, markAll, s3Fixture } from './fixture.js';

const PREFIX = 'tenants/acme/';
const WORKERS = 4;
const hashOf = (n, encoding = 'hex') => createHash('md5').update(String(n)).digest(encoding);
const padded = (n, digits) => String(n).padStart(digits, '0');
const named = (length, nameOf) => Array.from({ length }, (_, n) => nameOf(n));
const inAlphabet = (first, size) => (n) =>
  String.fromCodePoint(...[...Buffer.from(hashOf(n), 'hex')].map((byte) => first + (byte % size)));

/** The two listings that a cut makes, over keys in memory. */
function listingsOf(keys) {
  const sorted = keys
    .map((key) => ({ key, id: '1', order: sortKeyOf(key) }))
    .sort((a, b) => (a.order < b.order ? -1 : 1));
  const after = (prefix, marker = '') => sorted.filter(({ key, order }) => key.startsWith(prefix) && order > marker);
  const bucket = {
    requests: 0,
    async versions(prefix, marker, limit) {
      bucket.requests++;
      const rest = after(prefix, marker && sortKeyOf(marker.key));
      return { items: rest.slice(0, limit), next: rest.length > limit ? rest[limit - 1] : undefined };
    },
    async folders(prefix, marker) {
      bucket.requests++;
      const rolled = after(prefix, marker && sortKeyOf(marker)).map(
        ({ key }) => key.slice(0, key.indexOf('/', prefix.length) + 1) || key,
      );
      const all = [...new Set(rolled)];
      const listed = all.slice(0, 1000);
      const [folders, keys] = [true, false].map((isFolder) => listed.filter((key) => key.endsWith('/') === isFolder));
      return { folders, keys, next: all.length > 1000 ? listed.at(-1) : undefined };
    },
  };
  return bucket;
}

describe('a range of keys', () => {
  test.each([
    ['hashes', (n) => hashOf(n)],
    ['base64', (n) => hashOf(n, 'base64url')],
    ['numbers', (n) => `invoice-${padded(n, 8)}.pdf`],
    ['Cyrillic names', inAlphabet(0x430, 32)],
    ['emoji', inAlphabet(0x1f600, 64)],
    ['names with numbers', (n) => `${'abdegjkmprstw'[n % 13]}-${padded(n, 6)}`],
    ['20 folders', (n) => `project-${n % 20}/${hashOf(n)}`],
    ['a folder for each key', (n) => `${hashOf(n)}/original`],
    ['one deep folder beside a stray file', (n) => (n === 0 ? 'readme' : `a/b/c/${hashOf(n)}`)],
    ['days', (n) => `logs/${new Date(n * 60_000).toISOString()}`],
  ])('is cut with a few reads into pieces that share out %s', async (_, nameOf) => {
    const keys = named(40_000, (n) => PREFIX + nameOf(n));
    const bucket = listingsOf(keys);
    const pieces = await cutRanges(bucket, PREFIX, [{ within: '' }], 20, NEVER);
    const orders = keys.map(sortKeyOf);
    const sizes = pieces.map(({ after, until }) => {
      const [low, high] = [sortKeyOf(after?.key ?? ''), until && sortKeyOf(until)];
      return orders.filter((order) => order > low && (!high || order <= high)).length;
    });
    expect(sizes.reduce((sum, size) => sum + size)).toBe(keys.length);
    expect(Math.max(...sizes)).toBeLessThanOrEqual(0.4 * keys.length);
    expect(pieces.length).toBeLessThanOrEqual(20);
    expect(bucket.requests).toBeLessThanOrEqual(8);
  });

  test('sorts as its UTF-8 bytes do', () => {
    const keys = ['a', 'é', '\ud7ff', '\ue000', '\uffff', '😀', '😀a', '\u{10ffff}'];
    expect(keys.toReversed().sort((a, b) => Buffer.from(a).compare(Buffer.from(b)))).toEqual(keys);
    expect(keys.map(sortKeyOf).toSorted()).toEqual(keys.map(sortKeyOf));
  });
});

/**
 * Erases as workers would, dividing after the first page, and each part once more. All the parts are listed before any
 * is erased, so an item that is in two is counted twice.
 */
async function eraseInParts(store, limit, options = {}) {
  const seen = { deleted: 0, parts: 0 };
  const sizeOf = (from) =>
    withEraser(
      store,
      'acme',
      async (eraser) => {
        let size = 0;
        for (let next = from; next !== undefined; ) {
          const page = await eraser.list(stored(next), 1000, NEVER);
          [size, next] = [size + page.size, page.next];
        }
        return size;
      },
      options,
    );
  async function work(from, depth) {
    const { next, division } = await withEraser(
      store,
      'acme',
      async (eraser) => {
        const page = await eraser.list(from, limit, NEVER);
        seen.deleted += (await page.erase(NEVER)).deleted;
        const next = stored(page.next);
        return { next, division: next && depth < 2 ? stored(await eraser.divide(next, WORKERS, NEVER)) : undefined };
      },
      options,
    );
    if (!division && depth === 0) return work(next, depth);
    if (!division) {
      if (next) seen.deleted += (await erase(store, 'acme', { from: next, ...options })).deleted;
      return;
    }
    expect(division.parts.length).toBeLessThanOrEqual(WORKERS);
    if (depth > 0) expect(division.rest).toBeUndefined();
    else seen.sizes = await Promise.all(division.parts.map(sizeOf));
    const before = seen.deleted;
    for (const part of division.parts.toReversed()) await work(part, depth + 1);
    if (depth === 0) seen.inParts = seen.deleted - before;
    if (division.rest) seen.deleted += (await erase(store, 'acme', { from: division.rest, ...options })).deleted;
  }
  await work(undefined, 0);
  expect(seen.sizes.filter((size) => size > 0).length).toBeGreaterThan(1);
  return { ...seen, listed: seen.sizes.reduce((sum, size) => sum + size) };
}

describe('a resource that several workers erase', () => {
  const own = (values) => ({ values: { 'it/0': { own: values } } });
  const hashes = named(600, hashOf);
  test.each([
    ['flat keys', {}, (id) => named(1200, (n) => `tenants/${id}/${hashOf(n >> 1)}`), {}],
    ['folders', {}, (id) => named(1200, (n) => `tenants/${id}/${n % 7}/${n}`), {}],
    ['a wildcard', { prefix: 'e/*/{tenant}/' }, (id) => named(120, (n) => `e/${n % 30}/${id}/${n}`), {}],
    [
      'linked keys',
      { prefix: undefined, key: '{blobs.key}' },
      (id) => hashes.map((hash) => hash + id),
      own(hashes.map((hash) => `${hash}acme`)),
    ],
    [
      'a link under a wildcard',
      { prefix: 'e/*/{projects.id}/' },
      (id) => named(120, (n) => `e/${n % 7}/${id}${n % 3}/${n}`),
      own(['acme0', 'acme1', 'acme2']),
    ],
    [
      'one large linked folder',
      { prefix: 'p/{projects.id}/' },
      (id) => named(1200, (n) => `p/${id}${Number(n < 9)}/${hashOf(n)}`),
      own(['acme0', 'acme1']),
    ],
  ])('loses nothing, and counts nothing twice: %s', async (_, config, keysOf, options) => {
    const store = await s3Fixture({ config });
    const [mine, theirs] = [keysOf('acme'), keysOf('acme-test').slice(0, 100)];
    await markAll(store, [...mine, ...theirs]);
    const { deleted, listed, inParts } = await eraseInParts(store, 20, options);
    expect([deleted, listed]).toEqual([mine.length, inParts]);
    expect(await keysIn(store)).toEqual(theirs.sort());
  });

  test.each([
    ['is cut again once it has proved large', 3000, true],
    ['is not cut again while it is small', 7000, false],
  ])('a part %s, and loses nothing', async (_, cutAfter, isCut) => {
    const store = await s3Fixture();
    const theirs = hashes.slice(0, 10).map((hash) => `tenants/acme-test/${hash}`);
    await markAll(store, [...named(6500, (n) => PREFIX + hashOf(n)), ...theirs]);
    const from = { stage: 'versions', walk: { ...WHOLE_PREFIX, slack: 0, cutAfter }, isPart: true, isPiece: true };
    expect(await erase(store, 'acme', { from, limit: 32_000 })).toMatchObject({ deleted: 6500 });
    expect(store.wire.requests.some(({ query }) => query?.delimiter)).toBe(isCut);
    expect(await keysIn(store)).toEqual(theirs.sort());
  });

  test('keeps a locked version hidden, and erases the other markers once the parts have ended', async () => {
    const store = await s3Fixture({ locking: true });
    const [Key, until] = [`${PREFIX}8-kept`, new Date(Math.ceil((Date.now() + DAY) / 1000) * 1000)];
    await store.bucket.put(Key, { ObjectLockMode: 'GOVERNANCE', ObjectLockRetainUntilDate: until });
    for (const name of ['3', 'e', 'f']) await store.bucket.put(PREFIX + name);
    await markAll(store, [Key, 'tenants/acme-test/a', ...hashes.map((hash) => PREFIX + hash)]);
    expect(await eraseInParts(store, 20)).toMatchObject({ deleted: 603, inParts: 3 });
    expect(await keysIn(store)).toEqual(['tenants/acme-test/a', Key, Key]);
    expect(await inspect(store, 'acme')).toEqual({ status: 'locked', count: 1, until: until.getTime() });
  });

  test("drops a tenant's own bucket once, after every part", async () => {
    const start = `s${randomUUID().slice(0, 8)}-`;
    const store = { ...wiredAccess(), config: { kind: 's3', bucket: `${start}{tenant}` } };
    const [mine, theirs] = await Promise.all(['acme', 'acme-test'].map((id) => createBucket({ name: start + id })));
    for (const bucket of [mine, theirs]) await markAll({ bucket }, hashes);
    expect(await eraseInParts(store, 20)).toMatchObject({ deleted: hashes.length });
    expect(store.wire.requests.filter(({ method }) => method === 'DELETE')).toHaveLength(1);
    expect(await bucketExists(mine.name)).toBe(false);
    expect(await theirs.contents()).toHaveLength(hashes.length);
  });
});
