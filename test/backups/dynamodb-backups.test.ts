import { DynamoDB } from '@aws-sdk/client-dynamodb';
import { expect, it } from 'vitest';
import { DAY } from '../../lib/core/duration.js';
import { dynamoDbFixture } from '../stores/dynamodb/fixture.js';
import { realWorld } from '../support/real-world.js';
import { daysAgo, editJson, lookout, regionOf } from './support.js';

const kind = 'dynamodb-backups';
const calls = (operation) => (request) => request.headers['x-amz-target']?.endsWith(operation);
const createTable = () =>
  dynamoDbFixture({ partitionKey: 'T#{tenant}' }, { itemOf: (id, sk) => ({ pk: { S: `T#${id}` }, sk: { S: sk } }) });
const enableRecovery = (table, region?) =>
  table.send(
    'updateContinuousBackups',
    { PointInTimeRecoverySpecification: { PointInTimeRecoveryEnabled: true } },
    region,
  );

it("sees none of a table without backups, whatever another table's are", async () => {
  const [table, other] = [await createTable(), await createTable()];
  await other.send('createBackup', { BackupName: 'other' });
  expect(await (await lookout(table.config)).see()).toEqual([]);
  expect(await (await lookout(table.config, { kind })).see()).toEqual([{ kind, exception: 'kept', what: 'no backup' }]);
});

it("finds the backups of a tenant's own table by its real name, also once it is gone, and does not repeat it", async () => {
  const table = await createTable();
  const name = table.config.table;
  const silo = { kind: 'dynamodb', table: `${name.slice(0, 2)}{tenant}` };
  const seenBy = async (tenantId) => (await lookout(silo, undefined, { tenantId })).see();
  await table.send('createBackup', { BackupName: 'last' });
  const backups = [{ what: `an on-demand backup of the table ${silo.table} in us-east-1` }];
  expect(await seenBy(name.slice(2))).toMatchObject(backups);
  await table.send('deleteTable', {});
  expect(await seenBy(name.slice(2))).toMatchObject(backups);
  expect([await seenBy('pooled'), await seenBy('auth0|1')]).toEqual([[], []]);
});

it('reads the actual window of point-in-time recovery', async () => {
  const table = await createTable();
  await enableRecovery(table);
  const { see, wire } = await lookout(table.config, { kind });
  expect(await see()).toMatchObject([{ keptForMs: 35 * DAY }]);
  wire.edit = editJson(calls('DescribeContinuousBackups'), (body) => {
    const window = { RecoveryPeriodInDays: 7, EarliestRestorableDateTime: daysAgo(6) / 1000 };
    Object.assign(body.ContinuousBackupsDescription.PointInTimeRecoveryDescription, window);
    return body;
  });
  const what = `point-in-time recovery of the table ${table.config.table} in us-east-1`;
  expect(await see()).toEqual([{ kind, exception: 'kept', what, oldestAt: daysAgo(6), keptForMs: 7 * DAY }]);
});

it('finds the oldest on-demand and system backups on any page, and does not repeat their names', async () => {
  const table = await createTable();
  const changes = {
    'before-acme': { BackupCreationDateTime: daysAgo(60) / 1000 },
    recent: {},
    deleted: { BackupCreationDateTime: daysAgo(90) / 1000, BackupStatus: 'DELETED' },
    system: {
      BackupType: 'SYSTEM',
      BackupCreationDateTime: daysAgo(5) / 1000,
      BackupExpiryDateTime: daysAgo(-30) / 1000,
    },
  };
  for (const BackupName of Object.keys(changes)) await table.send('createBackup', { BackupName });
  const { see, wire } = await lookout(table.config);
  const inputs = [];
  wire.edit = editJson(calls('ListBackups'), ({ BackupSummaries: [first, second] }, request) => {
    inputs.push(JSON.parse(Buffer.from(request.body).toString()));
    return {
      BackupSummaries: [{ ...first, ...changes[first.BackupName] }],
      LastEvaluatedBackupArn: second && first.BackupArn,
    };
  });
  const seen = await see();
  expect(seen).toMatchObject([
    { exception: undefined, what: expect.stringContaining('an on-demand backup'), oldestAt: daysAgo(60) },
    { what: expect.stringContaining('a system backup'), oldestAt: daysAgo(5), keptForMs: 35 * DAY },
  ]);
  expect(inputs.map(({ BackupType }) => BackupType)).toEqual(['ALL', 'ALL', 'ALL', 'ALL']);
  expect(JSON.stringify(seen)).not.toContain('acme');
});

it("looks for a replica's backups in the replica's Region", async () => {
  const table = await createTable();
  const { KeySchema, AttributeDefinitions } = (await table.send('describeTable')).Table;
  await table.send('createTable', { KeySchema, AttributeDefinitions, BillingMode: 'PAY_PER_REQUEST' }, 'eu-west-1');
  await enableRecovery(table, 'eu-west-1');
  const { see, wire } = await lookout({ ...table.config, replicas: [{ region: 'eu-west-1' }] });
  expect(await see('data@eu-west-1')).toMatchObject([{ what: expect.stringContaining('in eu-west-1') }]);
  expect(new Set(wire.requests.map(regionOf))).toEqual(new Set(['eu-west-1']));
  expect(await see()).toEqual([]);
});

it('says that it could not look when it is refused, and rejects when it may try again', async () => {
  const { see, wire } = await lookout((await createTable()).config);
  const refuse = (code) => (request, send) =>
    calls('ListBackups')(request)
      ? { statusCode: 400, headers: {}, body: JSON.stringify({ __type: code, message: 'acme' }) }
      : send(request);
  wire.edit = refuse('AccessDeniedException');
  const unverifiable = `Could not look for backups of kind ${kind}: AccessDeniedException. Let the verifier's role list them.`;
  expect(await see()).toEqual([{ kind, unverifiable }]);
  wire.edit = refuse('ThrottlingException');
  await expect(see()).rejects.toMatchObject({ errorClass: 'throttled', message: 'ThrottlingException' });
});

it('D17: looks again under a new session when AWS calls the first expired', async () => {
  const { see, wire } = await lookout((await createTable()).config);
  let expired;
  wire.edit = (request, send) => {
    const token = request.headers['x-amz-security-token'];
    expired ??= token;
    if (token !== expired) return send(request);
    return { statusCode: 400, headers: {}, body: JSON.stringify({ __type: 'ExpiredTokenException' }) };
  };
  await expect(see()).rejects.toMatchObject({ errorClass: 'credentials-expired' });
  expect(await see()).toEqual([]);
});

it('has a session that can neither read the table nor delete or restore a backup', async () => {
  const table = await createTable();
  const { BackupArn } = (await table.send('createBackup', { BackupName: 'nightly' })).BackupDetails;
  const client = new DynamoDB((await lookout(table.config)).contextOf().site({}));
  await expect(client.scan({ TableName: table.config.table })).rejects.toThrow(/not authorized/);
  await expect(client.deleteBackup({ BackupArn })).rejects.toThrow(/not authorized/);
  await expect(client.restoreTableFromBackup({ BackupArn, TargetTableName: 'copy' })).rejects.toThrow(/not authorized/);
});

it('blocks a job on a real backup, and with an exception watches it until it is deleted', async () => {
  const table = await createTable();
  await Promise.all([table.seed('acme', 2), table.seed('acme-test', 2)]);
  const neighbour = await table.dump('acme-test');
  const { BackupArn } = (await table.send('createBackup', { BackupName: 'nightly' })).BackupDetails;
  const resources = { data: table.config };
  const world = await realWorld({ resources });
  const { deletionJobId: id, obstacles } = await world.close('acme');
  expect(obstacles).toMatchObject([{ reason: 'drift', name: 'dynamodb-backups:data' }]);

  const nightly = { kind, covers: ['data'], retention: '2d', approvedBy: 'privacy', inaccessibleBecause: 'Sealed.' };
  world.deploy({ resources, exceptions: { nightly } });
  await world.actAndDrain(id, 'resume', { useCurrentCatalog: true });
  await world.pass(4 * DAY, DAY);
  expect((await world.certificate(id)).exceptions).toMatchObject([{ name: 'nightly', state: 'overdue' }]);
  await table.send('deleteBackup', { BackupArn });
  await world.pass(2 * DAY, DAY);
  expect((await world.certificate(id)).exceptions).toMatchObject([{ name: 'nightly', state: 'closed' }]);
  expect([await table.dump('acme'), await table.dump('acme-test')]).toEqual([[], neighbour]);
});

it("the session that lists a table's backups may use its key, through DynamoDB alone", async () => {
  const { assumed, contextOf } = await lookout({ kind: 'dynamodb', table: 'app', partitionKey: '{tenant}' });
  contextOf().site({});
  expect(assumed[0].statements).toContainEqual({
    actions: ['kms:Decrypt'],
    resources: ['arn:aws:kms:us-east-1:*:key/*'],
    conditions: { StringLike: { 'kms:ViaService': 'dynamodb.*.amazonaws.com' } },
  });
});
