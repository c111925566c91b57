import { randomUUID } from 'node:crypto';
import { Backup } from '@aws-sdk/client-backup';
import { beforeAll, expect, it } from 'vitest';
import { findRecoveryPoints } from '../../lib/backups/finders/aws-backup.js';
import { DAY, MINUTE } from '../../lib/core/duration.js';
import { s3 } from '../catalog/support.js';
import { dynamoDbFixture } from '../stores/dynamodb/fixture.js';
import { createWideRole } from '../support/real-world.js';
import { daysAgo, editJson, lookout, NOW } from './support.js';

const kind = 'aws-backup';
const files = s3('{tenant}/', { replicas: [{ bucket: 'files-dr' }] });
const [daily, monthly, offsite] = ['daily', 'monthly', 'offsite'].map((name) => `${name}-${randomUUID()}`);

beforeAll(async () => {
  for (const BackupVaultName of [daily, monthly]) await new Backup({}).createBackupVault({ BackupVaultName });
  await new Backup({ region: 'eu-west-1' }).createBackupVault({ BackupVaultName: offsite });
});

const point = (age, keptDays, fields = {}) => ({
  RecoveryPointArn: `arn:aws:backup:us-east-1:000000000000:recovery-point:${randomUUID()}`,
  Status: 'COMPLETED',
  CreationDate: daysAgo(age) / 1000,
  CalculatedLifecycle: { DeleteAt: keptDays && (daysAgo(age - keptDays) + 5 * MINUTE) / 1000 },
  ...fields,
});

/** The emulator's vaults are always empty. These hold one recovery point to a page. */
function holding(arn, pointsByVault) {
  return editJson(
    ({ path, query }) => path.includes('/recovery-points') && query.resourceArn === arn,
    (body, { path, query }) => {
      const points = pointsByVault[path.split('/')[2]] ?? [];
      const at = Number(query.nextToken ?? 0);
      return { ...body, RecoveryPoints: points.slice(at, at + 1), NextToken: points[at + 1] && String(at + 1) };
    },
  );
}

it('finds the recovery points of a bucket in every vault, expired ones too, apart from those of its replica', async () => {
  const { see, wire } = await lookout(files);
  wire.edit = holding('arn:aws:s3:::files', {
    [daily]: [point(1, 7), point(20, 7, { Status: 'EXPIRED' })],
    [monthly]: [point(3, 365), point(2, undefined)],
  });
  expect(await see()).toMatchObject([
    { kind, exception: undefined, what: expect.stringContaining(daily), oldestAt: daysAgo(20), keptForMs: 7 * DAY },
    { what: expect.stringContaining(monthly), oldestAt: daysAgo(3), keptForMs: 'unlimited' },
  ]);
  expect(await see('data@files-dr')).toEqual([]);
});

it('lists the vaults once for resources that are inspected together, and again if that listing failed', async () => {
  const [failed, listed] = [{ vaults: Promise.reject(new Error('Aborted.')) }, { vaults: Promise.resolve([daily]) }];
  const original = { type: 'bucket', name: 'files', partition: 'aws' };
  const find = (shared) => findRecoveryPoints({ original, site: { region: 'us-east-1', listed: shared }, now: NOW });
  await Promise.all([find(failed), find(listed)]);
  expect(await failed.vaults).toEqual(expect.arrayContaining([daily, monthly]));
  expect(await listed.vaults).toEqual([daily]);
});

it.each([
  ['COMPLETED', NOW - 14 * DAY],
  ['STOPPED', daysAgo(114)],
])('dates a continuous backup that is %s by its window', async (Status, oldestAt) => {
  const { see, wire } = await lookout(files, { kind });
  const RecoveryPointArn = 'arn:aws:backup:us-east-1:000000000000:recovery-point:continuous:files-1a2b';
  const continuous = point(100, undefined, { RecoveryPointArn, Status, Lifecycle: { DeleteAfterDays: 14 } });
  wire.edit = holding('arn:aws:s3:::files', { [daily]: [continuous] });
  expect(await see()).toMatchObject([{ exception: 'kept', oldestAt, keptForMs: 14 * DAY }]);
});

it("finds a table's copies in another Region, under the role that the exception names", async () => {
  const { config, send } = await dynamoDbFixture({ partitionKey: '{tenant}' });
  const verifyRoleArn = await createWideRole();
  const { see, wire, assumed } = await lookout(config, { kind, copies: [{ region: 'eu-west-1', verifyRoleArn }] });
  wire.edit = holding((await send('describeTable')).Table.TableArn, { [offsite]: [point(9, 30)] });
  expect(await see()).toMatchObject([
    { what: expect.stringContaining('in eu-west-1 of account'), oldestAt: daysAgo(9) },
  ]);
  expect(assumed.at(-1).roleArn).toBe(verifyRoleArn);
});

it("uses a resource's own role", async () => {
  const [roleArn, verifyRoleArn] = [await createWideRole(), await createWideRole()];
  const { see, assumed } = await lookout({ ...files, roleArn, verifyRoleArn });
  expect(await see()).toEqual([]);
  expect(assumed.map((session) => session.roleArn)).toEqual([verifyRoleArn]);
});

it('could not look if one vault refuses', async () => {
  const { see, wire } = await lookout(files, { kind });
  const refusal = { statusCode: 403, headers: { 'x-amzn-errortype': 'AccessDeniedException' }, body: '{}' };
  wire.edit = (request, send) => (request.path.includes(monthly) ? refusal : send(request));
  expect(await see()).toEqual([{ kind, exception: 'kept', unverifiable: expect.stringContaining('AccessDenied') }]);
});

it("finds those of a tenant's own bucket by its real name, which the sighting leaves out", async () => {
  const { see, wire } = await lookout({ kind: 's3', bucket: 'files-{tenant}' });
  wire.edit = holding('arn:aws:s3:::files-acme', { [daily]: [point(1, 7)] });
  expect(await see()).toMatchObject([{ kind, what: expect.stringContaining('of the bucket files-{tenant} in') }]);
});
