import { createHash } from 'node:crypto';
import { DeleteObjectCommand, ListObjectVersionsCommand, S3Client } from '@aws-sdk/client-s3';
import { describe, expect, test } from 'vitest';
import { DAY } from '../../../lib/core/duration.js';
import { s3Kind } from '../../../lib/stores/s3/kind.js';
import { realWorld } from '../../support/real-world.js';
import { sessionFor } from '../aws-access.js';
import { conformance } from '../conformance.js';
import { countShared, erase, HOME, inspect, NEVER, stored, subjectOf, withEraser } from '../harness.js';
import { createBucket, createRows, keysIn, markAll, pathsFixture, putAll, s3Fixture } from './fixture.js';

const ABSENT = { status: 'absent' };
const present = (count) => ({ status: 'present', count });
const own = (values, shared = []) => ({ values: { 'it/0': { own: values, shared } } });
const isListing = ({ query }) => 'versions' in query;
const isBatch = ({ query }) => 'delete' in query;

const byKey = (key, options = {}) => s3Fixture({ ...options, config: { prefix: undefined, key, ...options.config } });

// Some values have more versions than a page, and the tenants' keys are interleaved.
conformance('linked keys', () =>
  pathsFixture({ key: 'f/{blobs.key}' }, (tenantId, mark, n) => {
    const value = `${n % 3 === 2 ? 'hot' : n}/${mark} ${tenantId}`;
    return [value, `f/${value}`];
  }),
);
conformance('linked prefixes', () =>
  pathsFixture({ prefix: 'p/{projects.id}/' }, (tenantId, mark, n) => {
    const value = `${n % 3 === 2 ? 5 : n % 11}${tenantId}`;
    return [value, `p/${value}/${mark}-${n}`];
  }),
);

describe('an exact key', () => {
  test('with many versions is erased in bounded pages', async () => {
    const store = await byKey('e/{tenant}');
    await putAll(store, [...Array(30).fill('e/acme'), 'e/acm', 'e/acme2']);
    const { deleted, sizes } = await erase(store, 'acme', { limit: 7 });
    expect(deleted).toBe(30);
    expect(Math.max(...sizes)).toBeLessThanOrEqual(8);
    expect(await keysIn(store)).toEqual(['e/acm', 'e/acme2']);
  });

  test.each([
    ['e/{tenant}.zip', {}],
    ['e/{blobs.key}', own(['acme.zip'])],
  ])('%s erases versions, markers and uploads, and lists only one page of the longer keys', async (key, options) => {
    const store = await byKey(key);
    const longer = Array.from({ length: 2500 }, (_, n) => `e/acme.zip/${n}`);
    await markAll(store, [...longer, 'e/acme.zip']);
    await putAll(store, ['e/acme.zip', 'e/acme.zip', 'e/acme.zi']);
    for (const Key of ['e/acme.zip', 'e/acme.zip2']) await store.bucket.send('createMultipartUpload', { Key });
    expect(await inspect(store, 'acme', options)).toEqual(present(4));

    store.wire.requests.length = 0;
    expect(await erase(store, 'acme', options)).toMatchObject({ deleted: 4 });
    expect(store.wire.requests.filter(isListing)).toHaveLength(1);
    expect(await inspect(store, 'acme', options)).toEqual(ABSENT);
    const whole = { ...store, config: { ...store.config, key: undefined, prefix: 'e/{tenant}/' } };
    expect(await inspect(whole, 'acme.zip')).toEqual(present(longer.length));
    expect(await keysIn(store)).toEqual(expect.arrayContaining(['e/acme.zi', 'e/acme.zip2']));
  });
});

describe("a link's values", () => {
  test('are never normalised into another key', async () => {
    const store = await byKey('{blobs.key}', { versioned: false });
    const hostile = ['x/../t/b/1', '/t/b/1', 't//b/1', 't/./b/1', 't/b/%31', 't/b/*', 't/b/1 ', 'T/b/1', 't/b/', 't/b'];
    const impossible = ['t/b/\ud800', 't/b/1\0', `t/b/1${'é'.repeat(510)}`];
    const neighbours = ['t/b/1', 't/b/\ufffd'];
    await putAll(store, [...neighbours, 'mine']);
    const options = own([...hostile, ...impossible, 'mine']);
    expect(await erase(store, 'acme', options)).toMatchObject({ deleted: 1 });
    expect(await inspect(store, 'acme', options)).toEqual(ABSENT);
    expect(await keysIn(store)).toEqual(neighbours);
  });

  test('reach a key with dot segments as it is written, even when it is named in the path of a request', async () => {
    const store = await byKey('{blobs.key}', { versioned: false });
    const odd = ['x/../t/1\u0085', 'x//1\u0085', 'x/./1', '/x/1'];
    const neighbours = ['t/1\u0085', 'x/1', 'x/1\u0085'];
    await putAll(store, [...odd, ...neighbours]);
    expect(await keysIn(store)).toEqual([...odd, ...neighbours].sort());
    expect(await erase(store, 'acme', own(odd))).toMatchObject({ deleted: odd.length });
    expect(await keysIn(store)).toEqual(neighbours);
  });

  test("are all found, although S3's order differs from JavaScript's", async () => {
    const store = await byKey('{blobs.key}.x');
    const values = ['', '!', '😀', '\uff5e'].flatMap((a) => Array.from({ length: 150 }, (_, n) => `${n % 5}${a}${n}`));
    await markAll(
      store,
      values.flatMap((value) => [`${value}.x`, `${value}.x~`]),
    );
    const count = new Set(values).size;
    expect(await erase(store, 'acme', own(values))).toMatchObject({ deleted: count });
    const longer = { ...store, config: { ...store.config, key: '{blobs.key}.x~' } };
    expect(await inspect(store, 'acme', own(values))).toEqual(ABSENT);
    expect(await inspect(longer, 'acme', own(values))).toEqual(present(count));
  });

  test.each(['s3://files/a', 'https://files.example/a', 'arn:aws:s3:::files/a'])('block if one is %s', async (url) => {
    const store = await byKey('{blobs.key}');
    await putAll(store, ['a']);
    const why = expect.stringMatching(/^Some values of \{blobs.key\} are URLs or ARNs, and it needs bare keys/);
    expect(await inspect(store, 'acme', own([url]))).toEqual({ status: 'unverifiable', why });
    await expect(erase(store, 'acme', own([url]))).rejects.toMatchObject({ errorClass: 'refused', message: why });
    expect(await keysIn(store)).toEqual(['a']);
  });

  test('stay if they are shared, and are counted, even under the prefix of their other holder', async () => {
    const store = await byKey('{blobs.key}');
    await putAll(store, ['mine', 't/other/logo', 't/other/logo']);
    const peers = { uploads: { kind: 's3', bucket: store.bucket.name, prefix: 't/{tenant}/' } };
    const options = { ...own(['mine'], ['t/other/logo', 'gone']), peers };
    expect(await erase(store, 'acme', options)).toMatchObject({ deleted: 1 });
    expect(await inspect(store, 'acme', options)).toEqual(ABSENT);
    expect(await countShared(store, 'acme', options)).toBe(2);
    expect(await keysIn(store)).toEqual(['t/other/logo', 't/other/logo']);
  });

  test('leave a key that is shared through another resource', async () => {
    const store = await s3Fixture({ config: { prefix: 'p/{projects.id}/' } });
    await putAll(store, ['p/1/mine', 'p/1/logo']);
    const peers = { blobs: { kind: 's3', bucket: store.bucket.name, key: '{blobs.key}' } };
    const options = { peers, values: { 'it/0': { own: ['1'] }, 'blobs/0': { shared: ['p/1/logo'] } } };
    await erase(store, 'acme', options);
    expect(await inspect(store, 'acme', options)).toEqual(ABSENT);
    expect(await keysIn(store)).toEqual(['p/1/logo']);
  });

  test('are left from the moment that they become shared, even part-way through', async () => {
    const store = await s3Fixture({ config: { prefix: '{projects.id}/' } });
    await putAll(store, [...Array.from({ length: 9 }, (_, n) => `1/${n}`), '2/a']);
    const first = (eraser) => eraser.list(undefined, 3, NEVER);
    const from = stored((await withEraser(store, 'acme', first, own(['1', '2']))).next);
    expect(from).toMatchObject({ value: '1' });
    expect(await erase(store, 'acme', { from, ...own(['2'], ['1']) })).toMatchObject({ deleted: 1 });
    expect(await keysIn(store)).toHaveLength(9);
  });

  test.each([
    ['lie side by side', 6000, 0, 400],
    ["lie among a neighbour's", 3000, 2, 400],
    ['lie far apart', 60, 100, 70],
  ])('take few requests if their keys %s', async (_, count, between, mostListings) => {
    const store = await byKey('{blobs.key}');
    const hashes = (name, length) =>
      Array.from({ length }, (_, n) => createHash('sha256').update(`${name}${n}`).digest('hex'));
    const [mine, theirs] = [hashes('mine', count), [...hashes('theirs', count * between), 'z']];
    await markAll(store, [...mine, ...theirs]);
    const { deleted, sizes } = await erase(store, 'acme', { limit: 10_000, ...own(mine) });
    expect(deleted).toBe(count);
    expect(store.wire.requests.filter(isListing).length).toBeLessThan(mostListings);
    expect(store.wire.requests.filter(isBatch).length).toBeLessThanOrEqual(count / 1000 + sizes.length);
    expect(await inspect(store, 'other', own(theirs))).toEqual(present(theirs.length));
  });
});

describe("a key that is another tenant's", () => {
  async function expectConflict(store, options, why) {
    const before = await store.bucket.contents();
    const found = await inspect(store, 'acme', options);
    expect(found).toEqual({ status: 'unverifiable', why: expect.stringMatching(why) });
    expect(found.why).not.toMatch(/acme|rival|secret/);
    await expect(erase(store, 'acme', options)).rejects.toMatchObject({ errorClass: 'refused', message: found.why });
    expect(await store.bucket.contents()).toEqual(before);
  }
  const beside = ({ bucket }, prefix) => ({ peers: { uploads: { kind: 's3', bucket: bucket.name, prefix } } });

  test.each(['putObject', 'createMultipartUpload'])('blocks a link that leads to it (%s)', async (method) => {
    const store = await byKey('{blobs.key}');
    await store.bucket.send(method, { Key: 't/rival/secret' });
    const options = { ...own(['t/rival/secret']), ...beside(store, 't/{tenant}/') };
    await expectConflict(store, options, /^it leads.* 1 item that the locator t\/\{tenant\}\/ gives/);
  });

  test('blocks a link, as does one that is retained or declared to hold no tenant data', async () => {
    const store = await byKey('{blobs.key}');
    await putAll(store, ['invoices/acme/1', 'public/logo']);
    const retain = { for: '7y', approvedBy: 'legal', inaccessibleBecause: 'archived' };
    const peers = { invoices: { kind: 's3', bucket: store.bucket.name, prefix: 'invoices/{tenant}/', retain } };
    await expectConflict(store, { ...own(['invoices/acme/1']), peers }, /invoices must keep/);
    const isDeclared = (name) => name.startsWith(`s3:${store.bucket.name}:public/`);
    await expectConflict(store, { ...own(['public/logo']), isDeclared }, /noTenantData declares/);
  });

  test("blocks a link into a linked folder of someone else's, and not into the tenant's or a shared one", async () => {
    const store = await byKey('{blobs.key}');
    await putAll(store, ['projects/1/a', 'projects/2/a', 'projects/7/secret']);
    const naming = (...keys) => ({
      ...beside(store, 'projects/{projects.id}/'),
      values: { 'it/0': { own: keys }, 'uploads/0': { own: ['1'], shared: ['2'] } },
    });
    await expectConflict(store, naming('projects/7/secret'), /under someone else's value/);
    await erase(store, 'acme', naming('projects/1/a', 'projects/2/a'));
    expect(await keysIn(store)).toEqual(['projects/2/a', 'projects/7/secret']);
  });

  test('blocks an alias that leads to it', async () => {
    const store = await s3Fixture({ config: { prefix: 't/{alias.old}/' } });
    await putAll(store, ['t/rival/secret']);
    const subject = { ...subjectOf('acme'), aliases: { old: 'rival' } };
    const aws = (config, request) => store.aws(config, { ...request, subject });
    await expectConflict({ ...store, aws }, { subject, ...beside(store, 't/{tenant}/') }, /different tenant/);
  });

  test('is told from a plain folder only if the locator has fixed text first, or the ids cannot be words', async () => {
    const store = await byKey('{blobs.key}');
    await putAll(store, ['objects/secret', 't/acme/a', 't/rival/a']);
    const values = own(['objects/secret', 't/acme/a', 't/rival/gone']);
    await expectConflict(store, { ...values, ...beside(store, '{tenant}/') }, /also reads as a tenant/);
    expect(await inspect(store, '7', { ...values, ...beside(store, '{tenant}/'), tenantIds: 'integer' })).toEqual(
      present(2),
    );
    await erase(store, 'acme', { ...values, ...beside(store, 't/{tenant}/') });
    expect(await keysIn(store)).toEqual(['t/rival/a']);
  });
});

describe('safeguards, through a link', () => {
  test.each([2, 1000])('a locked version stays hidden by its marker, in pages of %i', async (limit) => {
    const store = await byKey('{blobs.key}', { locking: true });
    const until = new Date(Math.ceil((Date.now() + DAY) / 1000) * 1000);
    await store.bucket.put('kept', { ObjectLockMode: 'GOVERNANCE', ObjectLockRetainUntilDate: until });
    await putAll(store, ['free', 'kept', 'later', 'theirs']);
    await markAll(store, ['free', 'kept']);
    const options = own(['free', 'kept', 'later']);
    expect(await erase(store, 'acme', { limit, ...options })).toMatchObject({ deleted: 4 });
    expect(await keysIn(store)).toEqual(['kept', 'kept', 'theirs']);
    await expect(store.bucket.send('getObject', { Key: 'kept' })).rejects.toMatchObject({ name: 'NoSuchKey' });
    expect(await inspect(store, 'acme', options)).toEqual({ status: 'locked', count: 1, until: until.getTime() });
  });

  test('an overwritten, locked version is hidden by a new marker', async () => {
    const store = await byKey('{blobs.key}', { locking: true });
    const lock = { ObjectLockMode: 'GOVERNANCE', ObjectLockRetainUntilDate: new Date(Date.now() + DAY) };
    await store.bucket.put('kept', lock);
    await putAll(store, ['kept', 'theirs']);
    expect(await erase(store, 'acme', own(['kept']))).toMatchObject({ deleted: 1 });
    expect(await keysIn(store)).toEqual(['kept', 'kept', 'theirs']);
    await expect(store.bucket.send('getObject', { Key: 'kept' })).rejects.toMatchObject({ name: 'NoSuchKey' });
  });

  test('the original waits for replication, and a replica is erased by its own way', async () => {
    const replica = await createBucket();
    const store = await byKey('{blobs.key}', { config: { replicas: [{ bucket: replica.name }] } });
    for (const each of [store, { bucket: replica }]) await putAll(each, ['mine', 'theirs']);
    store.wire.edit = async (request, send) => {
      const reply = await send(request);
      return { ...reply, headers: { ...reply.headers, 'x-amz-replication-status': 'PENDING' } };
    };
    await expect(erase(store, 'acme', own(['mine']))).rejects.toMatchObject({ message: /replicated/, retryable: true });
    await erase(store, 'acme', { replica: replica.name, values: { 'it/1': { own: ['mine'] } } });
    expect(await keysIn(store)).toEqual(['mine', 'theirs']);
    expect(await keysIn({ bucket: replica })).toEqual(['theirs']);
  });

  test.each([
    ['e/{tenant}.zip', 'iam', 'e/acme.zip2'],
    ['t/{tenant}/{blobs.key}', 'iam', 't/acme2/a'],
    ['f/{blobs.key}', 'query', 'g/a'],
  ])('the session for %s, isolated by %s, cannot reach %s', async (key, enforcedBy, Key) => {
    const { bucket, config } = await byKey(key);
    const { VersionId } = await bucket.put(Key);
    const [place] = s3Kind.places(config);
    const client = new S3Client(
      await sessionFor(config, { place, access: 'erase', home: HOME, subject: subjectOf('acme') }),
    );
    for (const command of [
      new DeleteObjectCommand({ Bucket: bucket.name, Key, VersionId }),
      new ListObjectVersionsCommand({ Bucket: bucket.name, Prefix: Key }),
    ]) {
      await expect(client.send(command)).rejects.toMatchObject({ name: 'AccessDenied' });
    }
    expect(s3Kind.isolation(config)).toMatchObject({ enforcedBy });
  });
});

test('a whole job erases the objects that a table points at, and leaves one that is shared', async () => {
  const store = await byKey('{blobs.path}');
  const rows = [
    ['acme', 'mine'],
    ['acme', 'both'],
    ['acme2', 'both'],
    ['acme2', 'theirs'],
  ];
  const blobs = await createRows(rows);
  await putAll(store, ['both', 'mine', 'theirs']);

  const files = { kind: 's3', bucket: store.bucket.name, key: '{blobs.path}' };
  const job = await (await realWorld({ resources: { blobs, files } })).close('acme');
  expect(job).toMatchObject({ state: 'VERIFIED', resources: [{ deleted: 2 }, { deleted: 1, shared: 1 }] });
  expect(await keysIn(store)).toEqual(['both', 'theirs']);
});
