import { randomUUID } from 'node:crypto';
import { CreateRoleCommand, IAMClient, PutRolePolicyCommand } from '@aws-sdk/client-iam';
import { STSClient } from '@aws-sdk/client-sts';
import { backupContext } from '../../lib/aws/backup-context.js';
import { storeContext } from '../../lib/aws/store-context.js';
import { StoreSessions } from '../../lib/aws/store-sessions.js';
import { seeBackups } from '../../lib/backups/see.js';
import { driverOf } from '../../lib/stores/drivers.js';
import { createControlTable } from './control-table.js';
import { SkippingTime, World } from './world.js';

const policy = (statement) => JSON.stringify({ Version: '2012-10-17', Statement: [{ Effect: 'Allow', ...statement }] });

/** It may do anything, so that only the session policy narrows it. */
export async function createWideRole() {
  const iam = new IAMClient({});
  const RoleName = randomUUID();
  const AssumeRolePolicyDocument = policy({ Principal: { AWS: '*' }, Action: 'sts:AssumeRole' });
  const { Role } = await iam.send(new CreateRoleCommand({ RoleName, AssumeRolePolicyDocument }));
  await iam.send(
    new PutRolePolicyCommand({ RoleName, PolicyName: 'all', PolicyDocument: policy({ Action: '*', Resource: '*' }) }),
  );
  return Role.Arn;
}

export function useRealDrivers(world, sessions, roleArn) {
  const home = { ...world.runtime, sessions, roleArn, region: 'us-east-1' };
  const context = (access, request) => storeContext({ ...home, access }, request);
  world.deps.openEraser = (request) => driverOf(request.target.config).eraser(context('erase', request));
  world.deps.openSignIn = (request) => driverOf(request.target.config).signIn(context('erase', request));
  world.deps.openInspector = (request) => driverOf(request.target.config).inspector(context('inspect', request));
  world.deps.openCoverage = (request, search) =>
    driverOf(request.target.config).coverage(context('inspect', request), search);
  world.deps.openLinkReader = (request) => driverOf(request.target.config).linkReader(context('inspect', request));
  world.deps.seeBackups = (request, signal) =>
    seeBackups(backupContext({ ...home, access: 'inspect' }, request), signal);
}

/** A world on the emulator's DynamoDB, with the real drivers under real STS sessions. */
export async function realWorld(catalog) {
  const time = new SkippingTime();
  const { table, tableName } = await createControlTable();
  const world = new World({ ...catalog, time, table });
  world.tableName = tableName;
  useRealDrivers(world, new StoreSessions(new STSClient({})), await createWideRole());
  return world;
}
