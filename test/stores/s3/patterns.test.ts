import { DeleteObjectCommand, S3Client } from '@aws-sdk/client-s3';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { DAY } from '../../../lib/core/duration.js';
import { s3Kind } from '../../../lib/stores/s3/kind.js';
import { sessionFor } from '../aws-access.js';
import { conformance } from '../conformance.js';
import { countShared, erase, HOME, inspect, NEVER, stored, subjectOf, withEraser } from '../harness.js';
import { keysIn, markAll, pathsFixture, putAll, s3Fixture } from './fixture.js';

const ABSENT = { status: 'absent' };
const present = (count) => ({ status: 'present', count });
const own = (values, shared = []) => ({ values: { 'it/0': { own: values, shared } } });
const locatedBy = (config, options = {}) => s3Fixture({ ...options, config: { prefix: undefined, ...config } });
const listings = ({ wire }) => wire.requests.filter(({ query }) => 'versions' in query).map(({ query }) => query);

// In each, one folder has more versions than a page.
const spread = (n) => (n % 3 === 2 ? 5 : n % 11);
conformance('a date-first prefix', () =>
  pathsFixture({ prefix: 'e/*/dt=*/tenant={tenant}/' }, (id, mark, n) => [
    '',
    `e/${spread(n) % 2}/dt=${spread(n)}/tenant=${id}/${mark}-${n}`,
  ]),
);
conformance('a key with wildcards', () =>
  pathsFixture({ key: '*/{tenant}/*.zip' }, (id, mark, n) => ['', `${spread(n)}/${id}/${mark}-${n}.zip`]),
);
conformance('a sharded prefix', () =>
  pathsFixture({ prefix: '{00..15}/{tenant}/' }, (id, mark, n) => [
    '',
    `${`0${spread(n)}`.slice(-2)}/${id}/${mark}-${n}`,
  ]),
);
conformance('a link under a wildcard', () =>
  pathsFixture({ prefix: 'dt=*/{projects.id}/' }, (id, mark, n) => [
    `${spread(n)}${id}`,
    `dt=${spread(n) % 3}/${spread(n)}${id}/${mark}-${n}`,
  ]),
);

describe('a locator with wildcards or ranges', () => {
  test.each([
    [{ prefix: 'dt=*/{tenant}/' }, ['dt=/acme/a', 'dt=1 +é/acme/b/c'], ['dt=1/b/acme/a', 'dt=1/acme2/a', 'x/acme/a']],
    [{ prefix: '*-raw/{tenant}/' }, ['a-raw/acme/a'], ['a-raw2/acme/a', 'a/b-raw/acme/a']],
    [{ prefix: 'e/*={tenant}/' }, ['e/org=acme/a'], ['e/org=acme2/a', 'e/org=b/x=acme/a']],
    [{ prefix: 't/{tenant}/*/tmp/' }, ['t/acme/1/tmp/a'], ['t/acme/1/kept/a', 't/acme/1/2/tmp/a']],
    [{ key: 'e/*/{tenant}.zip' }, ['e/1/acme.zip'], ['e/1/acme.zip2', 'e/1/2/acme.zip', 'e/acme.zip']],
    [{ key: 'e/*={tenant}' }, ['e/1=acme'], ['e/1=acme2', 'e/1/2=acme']],
    [{ prefix: 's{8..11}/{tenant}/' }, ['s8/acme/a', 's11/acme/a'], ['s7/acme/a', 's12/acme/a', 's08/acme/a']],
    [{ key: 'e/{tenant}/{0..1}.csv' }, ['e/acme/0.csv', 'e/acme/1.csv'], ['e/acme/2.csv', 'e/acme/1.csv2']],
  ])('%j erases versions and uploads of %j, and none of %j', async (config, mine, others) => {
    const store = await locatedBy(config);
    await putAll(store, [...mine, ...others]);
    for (const Key of [...mine, ...others]) await store.bucket.send('createMultipartUpload', { Key });
    expect(await inspect(store, 'acme')).toEqual(present(2 * mine.length));
    expect(await erase(store, 'acme')).toMatchObject({ deleted: 2 * mine.length });
    expect(await inspect(store, 'acme')).toEqual(ABSENT);
    expect(await keysIn(store)).toEqual([...others, ...others].sort());
  });

  test('finds folders that hold only an old version, a marker or an upload', async () => {
    const store = await locatedBy({ prefix: 'dt=*/{tenant|lower}/' });
    await putAll(store, ['dt=1/acme/old', 'dt=1/other/a']);
    await markAll(store, ['dt=1/acme/old', 'dt=2/acme/marked']);
    await store.bucket.send('createMultipartUpload', { Key: 'dt=3/acme/big' });
    expect(await erase(store, 'Acme')).toMatchObject({ deleted: 4 });
    expect(await keysIn(store)).toEqual(['dt=1/other/a']);
  });

  test("walks 1,200 date folders side by side, with one request for each, and lists no neighbour's keys", async () => {
    const store = await locatedBy({ prefix: 'dt=*/{tenant}/' });
    const days = Array.from({ length: 1200 }, (_, n) => `dt=${n}/`);
    await markAll(store, [
      ...days.map((day) => `${day}other/a`),
      ...days.filter((_, n) => n % 7 === 0).map((day) => `${day}acme/a`),
    ]);
    const seen = { now: 0, most: 0 };
    store.wire.edit = (request, send) => {
      seen.most = Math.max(seen.most, ++seen.now);
      return send(request).finally(() => seen.now--);
    };
    expect(await erase(store, 'acme', { limit: 10_000 })).toMatchObject({ deleted: 172 });
    expect(listings(store).filter(({ delimiter }) => delimiter)).toHaveLength(2);
    const plain = listings(store).filter(({ delimiter }) => !delimiter);
    expect(plain.map(({ prefix }) => prefix).sort()).toEqual(days.map((day) => `${day}acme/`).sort());
    expect(seen.most).toBe(32);
    expect(await inspect({ ...store, config: { ...store.config, prefix: '{tenant}/' } }, 'acme')).toEqual(ABSENT);
  });

  test('finds each key once in any tree, with short listings, a small cursor and a new process for each page', async () => {
    const segment = fc.constantFrom('', 'a', 'a-', 'a0', 'b', '😀', '\uff5e', 'x');
    const key = fc.tuple(fc.array(segment, { minLength: 2, maxLength: 4 }), fc.constantFrom('acme/1', 'acme/2', 'b/1'));
    const property = fc.asyncProperty(fc.array(key, { minLength: 40, maxLength: 90 }), async (drawn) => {
      const store = await locatedBy({ prefix: 'r/*/a*/*/{tenant}/' });
      const keys = [...new Set(drawn.map(([folders, name]) => `r/${folders.join('/')}/${name}`))];
      // The emulator lists a page's folders before its keys, so no key here lies beside a folder that is walked.
      const nested = keys.filter((each) => each.split('/').length > 5);
      await markAll(store, nested);
      store.wire.edit = (request, send) =>
        send(request.query.delimiter ? { ...request, query: { ...request.query, 'max-keys': '2' } } : request);
      // The emulator's IAM drops empty segments.
      const open = { ...store, aws: async (...grant) => ({ ...(await store.aws(...grant)), credentials: undefined }) };
      let listed = 0;
      let cursor;
      do {
        const page = await withEraser(open, 'acme', (eraser) => eraser.list(cursor, 2, NEVER));
        listed += page.size;
        cursor = stored(page.next);
        expect(JSON.stringify(cursor ?? '').length).toBeLessThan(400);
      } while (cursor !== undefined);
      expect(listed).toBe(nested.filter((each) => /^r\/[^/]*\/a[^/]*\/[^/]*\/acme\//.test(each)).length);
    });
    await fc.assert(property, { seed: 16, numRuns: 8 });
  });

  test('leaves a locked version hidden by its marker', async () => {
    const store = await locatedBy({ prefix: '*/{tenant}/' }, { locking: true });
    const until = new Date(Math.ceil((Date.now() + DAY) / 1000) * 1000);
    await store.bucket.put('1/acme/kept', { ObjectLockMode: 'GOVERNANCE', ObjectLockRetainUntilDate: until });
    await putAll(store, ['2/acme/a', '2/other/a']);
    await markAll(store, ['1/acme/kept']);
    await erase(store, 'acme');
    expect(await keysIn(store)).toEqual(['1/acme/kept', '1/acme/kept', '2/other/a']);
    expect(await inspect(store, 'acme')).toEqual({ status: 'locked', count: 1, until: until.getTime() });
  });

  test('blocks where a wildcard leads into what is declared', async () => {
    const store = await locatedBy({ prefix: '*/{tenant}/' });
    await putAll(store, ['public/acme/logo']);
    const options = { isDeclared: (name) => name.startsWith(`s3:${store.bucket.name}:public/`) };
    await expect(erase(store, 'acme', options)).rejects.toThrow(/noTenantData declares/);
    expect(await keysIn(store)).toEqual(['public/acme/logo']);
  });

  test.each([
    [{ key: 'thumbs/*/{blobs.key}' }, (value) => [`thumbs/s/${value}`, `thumbs/l/${value}`], 'thumbs/s/x/7'],
    [{ key: '{blobs.key}/*.png' }, (value) => [`${value}/s.png`, `${value}/l.png`], '7/s.txt'],
    [{ prefix: '{0..1}#{blobs.key}/' }, (value) => [`0#${value}/a`, `1#${value}/a`], '2#7/a'],
  ])("%j erases the keys of the tenant's values, and counts shared ones", async (config, keysOf, stray) => {
    const store = await locatedBy(config);
    const mine = Array.from({ length: 40 }, (_, n) => String(n));
    const others = [...keysOf('shared'), ...keysOf('70'), stray];
    await markAll(store, [...mine.flatMap(keysOf), ...others]);
    const options = own(mine, ['shared']);
    expect(await erase(store, 'acme', { ...options, limit: 9 })).toMatchObject({ deleted: 80 });
    expect(await inspect(store, 'acme', options)).toEqual(ABSENT);
    expect(await countShared(store, 'acme', options)).toBe(2);
    expect(await keysIn(store)).toEqual(others.sort());
  });

  test.each([
    ['dt=*/{tenant}/', 'query', true],
    ['{0..10}/{tenant}/', 'query', true],
    ['{0..9}/{tenant}/', 'iam', false],
    ['{tenant}/*/a/', 'iam', false],
  ])(
    "%s states that it is isolated by %s, as its session bears out on a neighbour's key",
    async (prefix, by, reaches) => {
      const { bucket, config } = await locatedBy({ prefix });
      const [place] = s3Kind.places(config);
      const client = new S3Client(
        await sessionFor(config, { place, access: 'erase', home: HOME, subject: subjectOf('acme') }),
      );
      const Key = `${prefix.startsWith('dt') ? 'dt=1' : '1'}/other/acme/x/a/b`;
      const sent = client.send(new DeleteObjectCommand({ Bucket: bucket.name, Key }));
      expect(await sent.then(Boolean, ({ name }) => name)).toBe(reaches || 'AccessDenied');
      expect(s3Kind.isolation(config).enforcedBy).toBe(by);
    },
  );
});
