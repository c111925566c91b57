import { CloudWatchLogs } from '@aws-sdk/client-cloudwatch-logs';
import { EventBridge } from '@aws-sdk/client-eventbridge';
import { afterAll, beforeAll, expect, test, vi } from 'vitest';
import { followJob } from '../../cli/jobs/follow.js';
import { emulatorClientConfig } from '../../cli/local/clients.js';
import { startEmulator } from '../../cli/local/emulator.js';
import { readLogs } from '../../cli/local/logs.js';
import { chainProblem } from '../../lib/evidence/audit.js';
import { checkCertificate } from '../../lib/evidence/verify.js';
import { leaksIn } from '../support/leaks.js';
import { apiAs, cdkBootstrap, deployExample, NO_WAITS } from './cdk-deploy.js';
import { ReferenceData } from './saas-reference-data.js';

const PATIENTLY = { timeout: 120_000, interval: 200 };
const CLOSING = { timeout: 600_000 };

// Each id extends the one before it, and the last is also the key of one of the silo tenant's shards.
const [POOLED, SILO, STAYING] = ['acme', 'acme-corp', 'acme-corp-1'];

/** Each user's `custom:tenantId`, and its groups. */
const USERS = {
  sam: [SILO, [SILO, 'TenantAdmin']],
  sue: [SILO, []],
  pat: [POOLED, [POOLED, 'TenantAdmin']],
  pia: [POOLED, [POOLED, 'TenantUser']],
  tom: [STAYING, [STAYING, 'TenantAdmin']],
  consultant: [SILO, [SILO, POOLED, 'TenantUser']],
  auditor: [STAYING, [STAYING, POOLED, 'TenantUser']],
};

let emulator;
let aws;
let outputs;
let api;
let data;
const subs = {};

beforeAll(async () => {
  emulator = await startEmulator(console.error);
  aws = emulatorClientConfig(emulator.endpoint);
  await cdkBootstrap(emulator.endpoint);
  // The grace period leaves time to try signing in.
  outputs = await deployExample(
    emulator.endpoint,
    'saas-reference',
    `import { SharedStack } from './shared.js';
     import { SiloStack } from './silo.js';
     new SharedStack(app, 'Shared', ${JSON.stringify({ ...NO_WAITS, gracePeriod: '15s' })});
     new SiloStack(app, '${SILO}');`,
  );
  api = apiAs(aws, outputs.ApiUrl);
  data = new ReferenceData(aws, outputs);
  for (const id of [POOLED, SILO, STAYING]) await data.addTenant(id);
  await data.fillSilo(SILO);
  for (const [name, user] of Object.entries(USERS)) subs[name] = await data.addUser(name, ...user);
}, 600_000);
afterAll(() => emulator?.stop());

/** Sends SBT's event, and returns the job that it starts. */
async function offboard(tenantId) {
  const event = { Source: 'sbt.control.plane', DetailType: 'sbt_aws_offboardingRequest' };
  const Detail = JSON.stringify({ tenantRegistrationId: 'r-1', tenantId });
  const { Entries } = await new EventBridge(aws).putEvents({
    Entries: [{ ...event, EventBusName: outputs.EventBusName, Detail }],
  });
  const find = async () =>
    (await api.get('/v1/deletions')).deletions.find(({ reference }) => reference === Entries[0].EventId);
  return api.get(`/v1/deletions/${(await vi.waitUntil(find, PATIENTLY)).deletionJobId}`);
}

async function refusedSignIns() {
  const answers = await Promise.all(Object.keys(subs).map(async (name) => [name, await data.signIn(name)]));
  return Object.fromEntries(answers.filter(([, answer]) => answer !== 'signed in'));
}

async function certificateOf(started) {
  const job = await followJob(api, started, { report() {}, signal: AbortSignal.timeout(400_000) });
  expect(job.state, JSON.stringify(job, null, 1)).toBe('VERIFIED');
  const path = `/v1/deletions/${job.deletionJobId}`;
  const { jws } = await api.get(`${path}/certificate`);
  const { certificate } = await checkCertificate(jws, (await api.get('/v1/keys')).keys);
  expect(chainProblem((await api.get(`${path}/audit`)).records, certificate.audit)).toBeUndefined();
  return certificate;
}

const DISABLED = 'User is disabled.';
const namesSilo = (line) => /acme-corp(?!-1)/.test(line);
const namesPooled = (line) => /acme(?!-corp)/.test(line);
const isOfUser = (line, ...names) =>
  names.some((name) => line.includes(subs[name]) || (line.startsWith('member ') && line.endsWith(` ${name}`)));
const kindsOf = (lines) => [...new Set(lines.map((line) => line.split(' ')[0]))].join(' ');
const counts = ({ resources }, count) =>
  Object.fromEntries(resources.filter((each) => each[count]).map((each) => [each.name, each[count]]));

test.each([
  ['doctor', '/v1/checks', {}],
  ['the plan for the silo tenant', '/v1/plans', { tenantId: SILO }],
  ['the plan for a pooled tenant', '/v1/plans', { tenantId: POOLED }],
])('%s finds nothing that would block', async (_, path, request) => {
  let plan = {};
  do plan = await api.post(path, { ...request, next: plan.next });
  while (plan.next);
  expect(plan.blockers).toEqual([]);
});

test("SBT's event closes the silo tenant, and keeps the user whom another tenant has too", CLOSING, async () => {
  const before = await data.everything();
  expect(kindsOf(before.filter(namesSilo))).toBe(
    'bucket function group item logs member object parameter secret stack table user',
  );
  expect(await refusedSignIns()).toEqual({});

  const job = await offboard(SILO);
  await expect.poll(refusedSignIns, PATIENTLY).toEqual({ sam: DISABLED, sue: DISABLED });
  const certificate = await certificateOf(job);

  const stays = (line) => line.startsWith('user consultant ') || !(namesSilo(line) || isOfUser(line, 'sam', 'sue'));
  expect(await data.everything()).toEqual(before.filter(stays));
  expect(await data.signIn('consultant')).toBe('signed in');
  expect(counts(certificate, 'shared')).toEqual({ members: 1, 'sign-ups': 1, 'member-files': 2, 'sign-up-files': 2 });
  expect(certificate.exceptions).toMatchObject([{ kind: 'recovery-window', covers: ['secrets'] }]);
});

test('the same catalog then closes a pooled tenant, and only the third tenant is left', CLOSING, async () => {
  const before = await data.everything();
  expect(kindsOf(before.filter(namesPooled))).toBe('group item logs member object parameter secret user');

  const job = await offboard(POOLED);
  await expect.poll(refusedSignIns, PATIENTLY).toMatchObject({ pat: DISABLED, pia: DISABLED, consultant: DISABLED });
  const certificate = await certificateOf(job);

  const after = await data.everything();
  expect(after).toEqual(before.filter((line) => !namesPooled(line) && !isOfUser(line, 'pat', 'pia', 'consultant')));
  expect(after.filter((line) => namesSilo(line) || namesPooled(line))).toEqual([]);
  expect([await data.signIn('tom'), await data.signIn('auditor')]).toEqual(['signed in', 'signed in']);
  expect(counts(certificate, 'deleted')).toMatchObject({ products: 10, orders: 10, events: 2 });
  expect(certificate.searches.filter(({ result }) => result !== 'searched')).toEqual([]);
  expect(certificate.exceptions).toMatchObject([{ kind: 'recovery-window', covers: ['secrets'] }]);
});

test("Closeout's logs and records name no tenant and no user", async () => {
  const logs = await readLogs(new CloudWatchLogs(aws));
  const TableName = (await data.dynamodb.listTables()).TableNames.find((name) => name.includes('Closeout'));
  const { Items: records } = await data.dynamodb.scan({ TableName });
  expect(Math.min(logs.length, records.length)).toBeGreaterThan(0);
  expect(leaksIn({ logs, records }, [SILO, 'consultant', ...Object.values(subs)])).toEqual([]);
});
