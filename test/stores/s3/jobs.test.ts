import { randomUUID } from 'node:crypto';
import { describe, expect, test } from 'vitest';
import { checkCatalog } from '../../../lib/catalog/check.js';
import { DAY } from '../../../lib/core/duration.js';
import { realWorld } from '../../support/real-world.js';
import { bucketExists, createBucket, createRows, keysIn, markAll, putAll } from './fixture.js';

const DRIFT = { state: 'BLOCKED', phase: 'survey', reason: 'drift' };
const approval = { retention: '35d', approvedBy: 'legal', inaccessibleBecause: 'The product cannot read it.' };
const forEach = (ids, templates) => ids.flatMap((id) => templates.map((key) => key.replaceAll('ID', id))).sort();

async function bucketWith(keys, options?) {
  const store = { bucket: await createBucket(options) };
  await putAll(store, keys);
  const { name } = store.bucket;
  return {
    ...store,
    at: (locator) => ({ kind: 's3', bucket: name, ...locator }),
    declaring: (key) => ({ match: `s3:${name}:${key}`, reason: 'Our own.' }),
  };
}

/** The job must block with the bucket untouched, and then verify under the corrected catalog. */
async function closeAfterFix(store, wrong, corrected) {
  const before = await store.bucket.contents();
  const world = await realWorld(wrong);
  const job = await world.close('acme');
  expect(job).toMatchObject(DRIFT);
  expect(await store.bucket.contents()).toEqual(before);
  world.deploy(corrected);
  const resumed = await world.actAndDrain(job.deletionJobId, 'resume', { useCurrentCatalog: true });
  expect(resumed).toMatchObject({ state: 'VERIFIED', exceptions: [] });
}

describe('a wrong catalog blocks before any erase, and the corrected one erases', () => {
  test.each([
    ['thumbs/ID/a', { prefix: 'thumbs/{tenant}/' }],
    ['exports/ID.zip', { key: 'exports/{tenant}.zip' }],
    ['dt=2030-01-01/tenant=ID/a', { prefix: 'dt=*/tenant={tenant}/' }],
  ])('C4: %s beside t/{tenant}/', async (key, locator) => {
    const store = await bucketWith(forEach(['acme', 'acme-test'], ['t/ID/a', key]));
    const files = store.at({ prefix: 't/{tenant}/' });
    await closeAfterFix(store, { resources: { files } }, { resources: { files, more: store.at(locator) } });
    expect(await keysIn(store)).toEqual(forEach(['acme-test'], ['t/ID/a', key]));
  });

  test.each([
    ['all keys have moved under v2/', { prefix: 't/{tenant}/' }],
    ['a misspelt locator with mayBeEmpty', { prefix: 'v2/tenats/{tenant}/', mayBeEmpty: true }],
  ])('C5: %s', async (_, locator) => {
    const store = await bucketWith(forEach(['acme', 'acme-test'], ['v2/t/ID/a']));
    const catalogOf = (files) => ({ resources: { files: store.at(files) } });
    await closeAfterFix(store, catalogOf(locator), catalogOf({ prefix: 'v2/t/{tenant}/' }));
    expect(await keysIn(store)).toEqual(['v2/t/acme-test/a']);
  });

  test('C5: a locator that an earlier job bore out is not trusted once the keys have moved', async () => {
    const store = await bucketWith(['t/first/a', 't/acme/a']);
    const world = await realWorld({ resources: { files: store.at({ prefix: 't/{tenant}/' }) } });
    expect((await world.close('first')).state).toBe('VERIFIED');
    await putAll(store, ['v2/t/acme/a']);
    expect(await world.close('acme')).toMatchObject(DRIFT);
    expect(await keysIn(store)).toEqual(['t/acme/a', 'v2/t/acme/a']);
  });

  test('C6: {date} is refused, and a * with too few segments blocks', async () => {
    const store = await bucketWith(forEach(['acme', 'acme-test'], ['dt=1/h=2/ID/a', 'dt=2/h=1/ID/a']));
    const catalogOf = (prefix) => ({ resources: { lake: store.at({ prefix }) } });
    const policy = { gracePeriod: '30d', auditRetention: '2y' };
    expect(() => checkCatalog({ policy, ...catalogOf('dt={date}/{tenant}/') })).toThrow('{date}');
    await closeAfterFix(store, catalogOf('dt=*/tenant={tenant}/'), catalogOf('dt=*/h=*/{tenant}/'));
    expect(await keysIn(store)).toEqual(['dt=1/h=2/acme-test/a', 'dt=2/h=1/acme-test/a']);
  });

  test('C1: keys in lower case, for an id that has capitals', async () => {
    const store = await bucketWith(['t/org_2nxacme/a', 't/org_9other/a']);
    const catalogOf = (prefix) => ({ resources: { files: store.at({ prefix }) } });
    expect(await (await realWorld(catalogOf('t/{tenant}/'))).close('org_2NxAcme')).toMatchObject(DRIFT);
    expect((await (await realWorld(catalogOf('t/{tenant|lower}/'))).close('org_2NxAcme')).state).toBe('VERIFIED');
    expect(await keysIn(store)).toEqual(['t/org_9other/a']);
  });
});

describe('a bucket that only a link reaches', () => {
  const rows = [
    ['acme', 'blobs/f81d4fae'],
    ['acme-test', 'blobs/acme-test.pdf'],
    ['other', 'blobs/c0ffee11'],
  ];

  test("verifies beside orphans and a neighbour's key that extends the id", async () => {
    const store = await bucketWith([...rows.map(([, key]) => key), 'blobs/0a1b2c3d']);
    const resources = { blobs: await createRows(rows), files: store.at({ key: '{blobs.path}' }) };
    expect((await (await realWorld({ resources })).close('acme')).state).toBe('VERIFIED');
    expect(await keysIn(store)).toEqual(['blobs/0a1b2c3d', 'blobs/acme-test.pdf', 'blobs/c0ffee11']);
  });

  test('blocks if no row names any of its keys, until the link has the text before them', async () => {
    const store = await bucketWith(['v2/blobs/f81d4fae', 'v2/blobs/c0ffee11']);
    const blobs = await createRows(rows);
    const catalogOf = (key) => ({ resources: { blobs, files: store.at({ key }) } });
    await closeAfterFix(store, catalogOf('{blobs.path}'), catalogOf('v2/{blobs.path}'));
    expect(await keysIn(store)).toEqual(['v2/blobs/c0ffee11']);
  });

  test("blocks on an orphan that holds the tenant's id", async () => {
    const store = await bucketWith([...rows.map(([, key]) => key), 'exports/acme.zip']);
    const resources = { blobs: await createRows(rows), files: store.at({ key: '{blobs.path}' }) };
    const exports = store.at({ key: 'exports/{tenant}.zip' });
    await closeAfterFix(store, { resources }, { resources: { ...resources, exports } });
    expect(await keysIn(store)).toEqual(['blobs/acme-test.pdf', 'blobs/c0ffee11']);
  });
});

describe('a correct catalog verifies unattended', () => {
  const layout = ['t/ID/a', 'exports/ID.zip', '2030/01/07/7/ID/part-7'];

  test.each([
    ['acme', ['acme-test', 'acme.eu', 'acme2', 'my-acme']],
    ['7', ['77', '7-1', '17']],
    ['test', ['test-2', 'acme-test', 'testing']],
  ])('for %s beside %j', async (id, neighbours) => {
    const common = id === 'acme' ? [] : [`t/other/${id}/a`, `public/${id}.png`];
    const others = [...forEach(neighbours, layout), ...common, 'public/logo'].sort();
    const store = await bucketWith([...forEach([id], layout), ...others]);
    const resources = {
      files: store.at({ prefix: 't/{tenant}/' }),
      exports: store.at({ key: 'exports/{tenant}.zip' }),
      lake: store.at({ prefix: '{2020..2039}/*/*/*/{tenant}/' }),
    };
    const world = await realWorld({ resources, noTenantData: [store.declaring('public/*')] });
    expect(await world.close(id)).toMatchObject({ state: 'VERIFIED', exceptions: [] });
    expect(await keysIn(store)).toEqual(others);
  });

  test('with a locked version and the marker over it as an exception', async () => {
    const store = await bucketWith(['t/acme/a', 't/other/a'], { locking: true });
    const lock = { ObjectLockMode: 'GOVERNANCE', ObjectLockRetainUntilDate: new Date(Date.now() + 20 * DAY) };
    await store.bucket.put('t/acme/kept', lock);
    await markAll(store, ['t/acme/kept']);
    const exceptions = { locks: { kind: 'object-lock', covers: ['files'], ...approval } };
    const world = await realWorld({ resources: { files: store.at({ prefix: 't/{tenant}/' }) }, exceptions });
    expect(await world.close('acme')).toMatchObject({ state: 'VERIFIED', exceptions: [{ name: 'locks' }] });
    expect(await keysIn(store)).toEqual(['t/acme/kept', 't/acme/kept', 't/other/a']);
  });

  test('for a siloed tenant and a pooled one', async () => {
    const start = `s${randomUUID().slice(0, 8)}`;
    const [silo, pooled, neighbour] = [`${start}a`, `${start}b`, `${start}a-test`];
    const store = await bucketWith(forEach([pooled, 'other'], ['t/ID/a']));
    for (const id of [silo, neighbour]) await bucketWith(['a', 'b/c'], { name: `files-${id}` });
    const resources = { files: store.at({ prefix: 't/{tenant}/' }), own: { kind: 's3', bucket: 'files-{tenant}' } };
    const world = await realWorld({ resources });
    for (const id of [silo, pooled]) expect(await world.close(id)).toMatchObject({ state: 'VERIFIED', exceptions: [] });
    expect([await bucketExists(`files-${silo}`), await bucketExists(`files-${neighbour}`)]).toEqual([false, true]);
    expect(await keysIn(store)).toEqual(['t/other/a']);
  });
});
