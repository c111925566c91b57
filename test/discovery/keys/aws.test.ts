import { randomUUID } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { fileWith, runCli } from '../../cli/support.js';
import { bucketOf, close, discover, dynamo, expectSame, tableOf } from './support.js';

const TENANTS = ['acme', 'acme-test', 'globex'];
const OTHERS = TENANTS.slice(1);
const each = (make, tenants = TENANTS) => tenants.flatMap((id) => make(id, TENANTS.indexOf(id)));

describe('a draft with its questions declared erases the tenant, and nothing else', () => {
  test('in a single table with sort keys, an index, attributes, sets and lines that carry no id', async () => {
    const own = (id, n) => [
      { pk: `TENANT#${id}`, sk: 'PROFILE', planId: n === 0 ? 'pro' : 'basic' },
      { pk: `TENANT#${id}`, sk: `FILE#${n}`, s3Key: `blobs/9f3c${n}7e1a2` },
      { pk: `USER#u${n}`, sk: `TENANT#${id}` },
      { pk: `USER#u${n}`, sk: 'PROFILE' },
      { pk: 'USER#u9', sk: `TENANT#${id}` },
      { pk: `ORDER#o${n}`, sk: 'META', orderId: `o${n}`, gsi1pk: `TENANT#${id}` },
      { pk: `ORDER#o${n}`, sk: 'ITEM#1' },
      { pk: `NOTE#n${n}`, sk: 'A', tenantId: id },
      { pk: `NOTE#m${n}`, sk: 'A', tenantID: id },
      { pk: `EVENT#e${n}`, sk: 'A', meta: { tenantId: id } },
    ];
    const common = (tenants) => [
      { pk: 'USER#u9', sk: 'PROFILE' },
      { pk: 'GROUP#beta', sk: 'A', tenants: new Set(tenants) },
      { pk: 'PLAN#pro', sk: 'A' },
      { pk: 'PLAN#basic', sk: 'A' },
      { pk: 'CONFIG', sk: 'FLAGS' },
    ];
    const stray = { pk: 'TENANT#globex#BILLING', sk: 'A' };
    const table = await tableOf([...each(own), ...common(TENANTS), stray], { indexes: ['gsi1pk'] });
    const files = (_, n) => [`blobs/9f3c${n}7e1a2`, `invoices/order/o${n}/1.pdf`];
    const bucket = await bucketOf([...each(files), 'public/logo.png']);

    const draft = await discover({ table: [table.name], bucket: [bucket.name], tenant: ['acme'] });
    expect(draft.asked, draft.text).toEqual(['CONFIG', 'PLAN#*', 'public/*']);
    expect(draft.locators).toEqual(
      expect.arrayContaining([
        { partitionKey: 'TENANT#{tenant}' },
        { partitionKeyPrefix: 'TENANT#{tenant}#' },
        { partitionKey: 'TENANT#{tenant}', index: 'gsi1pk' },
        { partitionKey: expect.stringMatching(/^ORDER#\{.+\.orderId\}$/) },
        { attribute: 'tenants', member: '{tenant}' },
      ]),
    );
    expect(draft.open.find(({ match }) => match.endsWith('PLAN#*')).suggestion.keys.partitionKey).toMatch(/planId/);
    await close(draft, 'acme');
    expectSame(await table.left(), [...each(own, OTHERS), ...common(OTHERS), stray]);
    expectSame(await bucket.left(), [...each(files, OTHERS), 'public/logo.png']);

    const again = await discover(
      { table: [table.name], bucket: [bucket.name], tenant: ['globex'] },
      { existing: draft.catalog() },
    );
    expect([again.resources, again.open]).toEqual([[], []]);
  });

  test('in a bucket with stray folders, single objects and date-first keys', async () => {
    const own = (id) => [
      `t/${id}/a`,
      `thumbs/${id}/a`,
      `exports/${id}.zip`,
      `dt=2030-01-01/tenant=${id}/a`,
      `dt=2030-01-02/tenant=${id}/a`,
      `v2/t/${id}/a`,
    ];
    const bucket = await bucketOf([...each(own), 'robots.txt']);
    const draft = await discover({ bucket: [bucket.name], tenant: ['acme'] });
    expectSame(draft.locators, [
      ...['t', 'thumbs', 'v2/t'].map((folder) => ({ prefix: `${folder}/{tenant}/` })),
      { key: 'exports/{tenant}.zip' },
      { prefix: 'dt=*/tenant={tenant}/' },
    ]);
    expect(draft.asked).toEqual(['robots.txt']);
    await close(draft, 'acme');
    expectSame(await bucket.left(), [...each(own, OTHERS), 'robots.txt']);
  });

  test('where the data layer folds ids', async () => {
    const ids = ['org_2NxAcme', 'org_7KpGlobex'];
    const own = (id) => [{ pk: `$app#orgid_${id.toLowerCase()}`, sk: '$order_1' }];
    const table = await tableOf(ids.flatMap(own));
    const draft = await discover({ table: [table.name], tenant: [ids[0]] });
    expect(draft.locators).toEqual([{ partitionKey: '$app#orgid_{tenant|lower}' }]);
    await close(draft, ids[0]);
    expect(await table.left()).toEqual(own(ids[1]));
  });

  test('with sharded keys for pooled tenants, and a table for each of the others', async () => {
    const [pooled, neighbour, siloed, other] = Array.from({ length: 4 }, () => randomUUID());
    const own = (id) => [1, 4, 10].map((shard) => ({ shardId: `${id}-${shard}`, productId: randomUUID() }));
    const key = ['shardId', 'productId'];
    const kept = own(neighbour);
    const pool = await tableOf([...own(pooled), ...kept], { key });
    const details = await tableOf(
      [pooled, neighbour, siloed, other].map((tenantId) => ({ tenantId })),
      { key: ['tenantId'] },
    );
    const silo = (id) => tableOf(own(id), { key, name: `Product-${id}` });
    const [first, second] = [await silo(siloed), await silo(other)];
    const draft = await discover({ table: [pool.name, details.name, first.name], tenant: [pooled, siloed] });
    expectSame(draft.locators, [
      { kind: 'dynamodb', table: 'Product-{tenant}' },
      { partitionKey: '{tenant}-{0..10}' },
      { partitionKey: '{tenant}' },
    ]);
    await close(draft, pooled);
    await close(draft, siloed);
    expectSame(await pool.left(), kept);
    expectSame(await details.left(), [{ tenantId: neighbour }, { tenantId: other }]);
    await expect(first.left()).rejects.toThrow(/not found/i);
    expect(await second.left()).toHaveLength(3);
  });

  test('with integer ids that other things have too', async () => {
    const own = (id) => [{ pk: `TENANT#${id}`, sk: 'A' }];
    const common = [
      { pk: 'CUSTOMER#42', sk: 'A' },
      { pk: 'PAGE#42', sk: 'A', views: 7 },
    ];
    const table = await tableOf([...own(42), ...own(7), ...common]);
    const draft = await discover({ table: [table.name], tenant: ['42', '7'] });
    expect([draft.locators, draft.asked]).toEqual([[{ partitionKey: 'TENANT#{tenant}' }], ['CUSTOMER#*', 'PAGE#*']]);
    await close(draft, '42');
    expectSame(await table.left(), [...own(7), ...common]);
  });
});

describe('it asks, and does not guess', () => {
  test("about an id that is only mentioned, or that may be part of a neighbour's", async () => {
    const table = await tableOf([
      ...each((id) => [{ pk: `TENANT#${id}`, sk: 'A' }], ['acme', 'globex']),
      { pk: 'LEAD#1', sk: 'A', referredBy: 'acme' },
    ]);
    const bucket = await bucketOf(['exports/acme-corp.zip', 'logs/acme-2/a']);
    const draft = await discover({ table: [table.name], bucket: [bucket.name], tenant: ['acme'] });
    expect([draft.locators, draft.asked]).toEqual([
      [{ partitionKey: 'TENANT#{tenant}' }],
      ['LEAD#*', 'exports/*', 'logs/*'],
    ]);
    expect(draft.open[0].suggestion.keys).toEqual({ attribute: 'referredBy' });
  });

  test('about a list that several tenants name', async () => {
    const table = await tableOf([
      ...each((id) => [{ pk: `TENANT#${id}`, sk: 'PRODUCT#p1', productId: 'p1' }]),
      { pk: 'PRODUCT#p1', sk: 'A' },
    ]);
    const draft = await discover({ table: [table.name], tenant: ['acme'] });
    expect(draft.open).toMatchObject([{ why: expect.stringContaining('several tenants name the same one') }]);
  });

  test('about folders that a bare locator reads as tenants, and never drafts an overlap', async () => {
    const bucket = await bucketOf([...each((id) => [`${id}/a`]), 'public/logo.png', 'thumbs/acme/a']);
    const draft = await discover({ bucket: [bucket.name], tenant: ['acme'] });
    expect([draft.locators, draft.asked]).toEqual([[{ prefix: '{tenant}/' }], ['public/*', 'thumbs/*']]);
  });

  test('before it would drop a shared table that is named after a tenant', async () => {
    const table = await tableOf(
      each((id) => [{ pk: `TENANT#${id}`, sk: 'A' }]),
      { name: `x${randomUUID()}-acme` },
    );
    expect((await discover({ table: [table.name], tenant: ['acme'] })).locators).toEqual([
      { partitionKey: 'TENANT#{tenant}' },
    ]);
  });

  test('about a stream and point-in-time recovery, until exceptions cover them', async () => {
    const StreamSpecification = { StreamEnabled: true, StreamViewType: 'OLD_IMAGE' };
    const table = await tableOf([{ pk: 'TENANT#acme', sk: 'A' }], { StreamSpecification });
    const PointInTimeRecoverySpecification = { PointInTimeRecoveryEnabled: true };
    await dynamo.updateContinuousBackups({ TableName: table.name, PointInTimeRecoverySpecification });
    const flags = { table: [table.name], tenant: ['acme'] };
    const draft = await discover(flags);
    const [{ name }] = draft.resources;
    const kinds = ['dynamodb-backups', 'dynamodb-streams'];
    expect(draft.asked).toEqual(kinds.map((kind) => `${kind}:${name}`));
    expect(draft.text).toContain(`{ kind: dynamodb-streams, covers: [${name}], retention:`);

    const exceptions = Object.fromEntries(kinds.map((kind) => [kind, { kind, covers: [name], retention: '35d' }]));
    expect((await discover(flags, { existing: { ...draft.catalog(), exceptions } })).open).toEqual([]);
  });
});

test("objects are linked to the database's column that holds their keys, which answers its question", async () => {
  const bucket = await bucketOf(['store/k3j2h4g5f6', 'store/a9s8d7f6g5', 'public/logo.png']);
  const keys = { kind: 'postgres', secret: 'a', verifySecret: 'b', table: 'public.blobs', column: 'org_id' };
  const match = 'postgres:public.blobs.key';
  const database = {
    resources: [{ name: 'blobs', keys, evidence: 'org_id' }],
    open: [{ match, why: 'Name its bucket.' }],
    objectKeys: [{ match, link: '{blobs.key}', samples: ['k3j2h4g5f6'] }],
  };
  const draft = await discover({ bucket: [bucket.name] }, { database });
  expect([draft.locators, draft.asked]).toEqual([[keys, { key: 'store/{blobs.key}' }], ['public/*']]);
});

test('the command drafts a catalog, adds only what is new to it, and names what is wrong', async () => {
  const bucket = await bucketOf(each((id) => [`t/${id}/a`]));
  const args = ['discover', '--bucket', bucket.name];
  const { stdout } = await runCli([...args, '--tenant', 'acme']);
  const file = fileWith(stdout);
  expect(await runCli([...args, '--catalog', file])).toMatchObject({ code: 0 });
  await bucket.put('thumbs/acme/a');
  await bucket.put('thumbs/globex/a');
  expect(await runCli([...args, '--catalog', file])).toMatchObject({ code: 1 });
  const [added, ...more] = readFileSync(file, 'utf8').replace(stdout, '').trim().split('\n');
  expect([added, more]).toEqual([expect.stringMatching(/<<: \*bucket, prefix: "thumbs\/\{tenant\}\/" \} # /), []]);

  await expect(discover({ bucket: [bucket.name] })).rejects.toThrow('--tenant ID');
  await expect(discover({ table: ['missing'], tenant: ['acme'] })).rejects.toThrow('Could not read the table missing');
  await expect(discover({ redis: ['localhost:6379'], tenant: ['acme'] })).rejects.toThrow('--redis must be a URL');
});
