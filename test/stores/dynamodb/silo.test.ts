import { DynamoDB } from '@aws-sdk/client-dynamodb';
import { describe, expect, test } from 'vitest';
import { DAY } from '../../../lib/core/duration.js';
import { editJson, lookout } from '../../backups/support.js';
import { createControlTable } from '../../support/control-table.js';
import { realWorld } from '../../support/real-world.js';
import { sessionFor } from '../aws-access.js';
import { conformance } from '../conformance.js';
import { coverage, drift, erase, HOME, inspect, NEVER, subjectOf, withEraser } from '../harness.js';
import { blocked, keys, operation, row, S, sent, siloFixture, tableOf } from './fixture.js';

conformance('a table for each tenant', siloFixture);

async function silos() {
  const store = await siloFixture();
  await Promise.all([store.seed('acme', 3), store.seed('acme-test', 2)]);
  const neighbour = await store.dump('acme-test');
  const expectLeft = async (count) => {
    expect([await store.exists('acme'), (await store.dump('acme')).length]).toEqual([count !== undefined, count ?? 0]);
    expect(await store.dump('acme-test')).toEqual(neighbour);
  };
  return { store, acme: await store.of('acme'), expectLeft };
}

const describedAs = (changes) =>
  editJson(
    (request) => operation(request) === 'DescribeTable',
    ({ Table }) => ({ Table: { ...Table, ...changes } }),
  );

test('is emptied, then deleted, and counts as one item if it had none', async () => {
  const { store, expectLeft } = await silos();
  expect(await erase(store, 'acme')).toMatchObject({ deleted: 3 });
  expect(store.wire.requests.slice(-2).map(operation)).toEqual(['BatchWriteItem', 'DeleteTable']);
  await expectLeft();

  await store.of('empty');
  expect(await inspect(store, 'empty')).toEqual({ status: 'present', count: 1 });
  expect(await erase(store, 'empty')).toMatchObject({ deleted: 1 });
  expect([await store.exists('empty'), await inspect(store, 'empty')]).toEqual([false, { status: 'absent' }]);
});

test('is absent, without a request, for an id that no table could be named for', async () => {
  const store = await siloFixture();
  expect(await inspect(store, 'auth0|acme')).toEqual({ status: 'absent' });
  expect(await erase(store, 'auth0|acme')).toMatchObject({ deleted: 0 });
  expect(store.wire.requests).toEqual([]);
});

describe('blocks, with every item in place,', () => {
  test('on deletion protection', async () => {
    const { store, acme, expectLeft } = await silos();
    await acme.send('updateTable', { DeletionProtectionEnabled: true });
    const seen = await inspect(store, 'acme');
    expect(seen).toEqual(blocked(/has deletion protection/));
    expect(seen.why).not.toContain('acme');
    await expect(erase(store, 'acme')).rejects.toMatchObject({ errorClass: 'refused' });
    await expectLeft(3);
  });

  test('on a table that the catalog names elsewhere, or declares', async () => {
    const { store, acme, expectLeft } = await silos();
    const { table } = acme.config;
    for (const [options, why] of [
      [{ peers: { pool: { kind: 'dynamodb', table, partitionKey: '{tenant}' } } }, /also the table of pool/],
      [{ isDeclared: (name) => name.startsWith(`dynamodb:${table}:`) }, /declared in noTenantData/],
      [{ isDeclared: (name) => name === `dynamodb:${table}:row-1` }, /noTenantData declares/],
    ]) {
      expect(await inspect(store, 'acme', options)).toEqual(blocked(why));
      await expect(erase(store, 'acme', options)).rejects.toMatchObject({ errorClass: 'refused' });
    }
    await expectLeft(3);
  });

  test("on Closeout's own table", async () => {
    const { tableName } = await createControlTable();
    const store = { ...(await siloFixture()), config: { kind: 'dynamodb', table: '{tenant}' } };
    expect(await inspect(store, tableName)).toEqual(blocked(/Closeout's own/));
    await expect(erase(store, tableName)).rejects.toMatchObject({ errorClass: 'refused' });
    expect(sent(store, 'DeleteTable')).toEqual([]);
  });
});

test.each(['CREATING', 'DELETING'])('is neither absent nor erased while it is %s', async (TableStatus) => {
  const { store, expectLeft } = await silos();
  store.wire.edit = describedAs({ TableStatus });
  for (const step of [inspect, erase]) await expect(step(store, 'acme')).rejects.toMatchObject({ retryable: true });
  await expectLeft(3);
});

test('is deleted later if it is being updated', async () => {
  const { store, expectLeft } = await silos();
  const inUse = { statusCode: 400, headers: {}, body: JSON.stringify({ __type: 'ResourceInUseException' }) };
  store.wire.edit = (request, send) => (operation(request) === 'DeleteTable' ? inUse : send(request));
  await expect(erase(store, 'acme')).rejects.toMatchObject({ retryable: true });
  await expectLeft(0);
});

test('is deleted unread once its encryption key is lost', async () => {
  const { store, expectLeft } = await silos();
  store.wire.edit = describedAs({ TableStatus: 'ARCHIVED' });
  expect(await inspect(store, 'acme')).toEqual({ status: 'present', count: 1 });
  await erase(store, 'acme');
  expect(sent(store, 'Scan')).toEqual([]);
  await expectLeft();
});

test('starts again in a new table of the same name', async () => {
  const { store, acme, expectLeft } = await silos();
  const { next } = await withEraser(store, 'acme', (eraser) => eraser.list(undefined, 1, NEVER));
  await acme.send('deleteTable');
  await tableOf({}, [{ id: S('1') }], { key: { id: 'S' }, TableName: acme.config.table });
  expect(await erase(store, 'acme', { from: next })).toMatchObject({ deleted: 1 });
  await expectLeft();
});

test('has each replica deleted, and one that the catalog lacks is drift', async () => {
  const region = 'eu-west-1';
  const { store, acme, expectLeft } = await silos();
  await acme.send('updateTable', { ReplicaUpdates: [{ Create: { RegionName: region } }] });
  expect(await drift(store, 'acme')).toMatchObject([{ match: `dynamodb:${store.config.table}@${region}` }]);
  const global = { ...store, config: { ...store.config, replicas: [{ region }] } };
  await erase(global, 'acme');
  expect(await inspect(global, 'acme', { replica: region })).toMatchObject({ status: 'present' });
  await erase(global, 'acme', { replica: region });
  expect(await store.exists('acme', region)).toBe(false);
  await expectLeft();
});

test("has sessions that cannot reach another tenant's table, nor switch off protection", async () => {
  const { store, acme } = await silos();
  const clientFor = async (access) =>
    new DynamoDB(await sessionFor(store.config, { place: {}, access, home: HOME, subject: subjectOf('acme') }));
  const [eraser, verifier] = [await clientFor('erase'), await clientFor('inspect')];
  const [own, other] = [{ TableName: acme.config.table }, { TableName: `${store.stem}.acme-test` }];
  for (const call of [
    () => eraser.deleteTable(other),
    () => eraser.updateTable({ ...own, DeletionProtectionEnabled: false }),
    () => verifier.scan(other),
    () => verifier.deleteTable(own),
  ]) {
    await expect(call()).rejects.toMatchObject({ name: 'AccessDeniedException' });
  }
});

test("finds another table that is named for the tenant, and none that is a neighbour's", async () => {
  const store = await siloFixture();
  const id = `t${store.stem.slice(5)}`;
  await Promise.all([store.of(id), store.of(`${id}-test`), tableOf({}, [], { TableName: `archive_${id}` })]);
  expect(await coverage(store, id)).toMatchObject({
    findings: [{ examples: [`archive_${id}`], suggestion: { kind: 'dynamodb', table: 'archive_{tenant}' } }],
    own: { it: 1 },
  });
});

test('has its backups found by its real name, and needs 35 days for the one that deleting it takes', async () => {
  const { store, acme } = await silos();
  await (await store.of('acme-test')).send('createBackup', { BackupName: 'other' });
  const { see } = await lookout(store.config);
  expect(await see()).toEqual([]);

  await acme.send('updateContinuousBackups', {
    PointInTimeRecoverySpecification: { PointInTimeRecoveryEnabled: true },
  });
  await acme.send('createBackup', { BackupName: 'nightly' });
  expect(await see()).toContainEqual(
    expect.objectContaining({ what: expect.stringContaining('system'), keptForMs: 35 * DAY }),
  );
  await erase(store, 'acme');
  expect(await see()).toMatchObject([{ what: `an on-demand backup of the table ${store.config.table} in us-east-1` }]);
});

test('one catalog closes a silo tenant and a pooled one, and a user of another silo stays', async () => {
  const store = await siloFixture();
  const [gold, silver, basic] = ['gold', 'silver', 'basic'].map((tier) => `${tier}${store.stem.slice(5)}`);
  const members = (...ids) => ids.map((id) => row(id, 'x', { userId: S(id) }));
  await (await store.of(gold)).put(members('ann', 'bob'));
  await (await store.of(silver)).put(members('bob', 'cy'));
  const users = await tableOf(
    { partitionKey: 'U#{silo.userId}' },
    ['ann', 'bob', 'cy'].map((id) => row(`U#${id}`, 'x')),
  );
  const pool = await tableOf(
    { partitionKey: 'T#{tenant}' },
    [gold, basic, silver].map((id) => row(`T#${id}`, 'x')),
  );
  const world = await realWorld({ resources: { silo: store.config, users: users.config, pool: pool.config } });

  for (const id of [gold, basic]) expect(await world.close(id)).toMatchObject({ state: 'VERIFIED' });
  expect([await store.exists(gold), (await store.dump(silver)).length]).toEqual([false, 2]);
  expect([await keys(users), await keys(pool)]).toEqual([['U#bob x', 'U#cy x'], [`T#${silver} x`]]);
});
