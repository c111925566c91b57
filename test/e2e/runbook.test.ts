import { symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { CreateTableCommand, DynamoDBClient, PutItemCommand } from '@aws-sdk/client-dynamodb';
import { CreateQueueCommand, ReceiveMessageCommand, SQSClient } from '@aws-sdk/client-sqs';
import { afterAll, beforeAll, expect, test, vi } from 'vitest';
import { ApiClient } from '../../cli/api-client.js';
import { CATALOG } from '../../cli/demo/product.js';
import { deploy } from '../../cli/local/deploy.js';
import { scratchFolder } from '../../cli/local/tethered.js';
import { eventually, ROOT } from '../cli/support.js';
import { aws, controlItems, endpoint, holdings, newTenant, outcomeOf, recordCount, seed } from './harness.js';
import { openShell } from './runbook-shell.js';

// The tests are one night on call, in order, with a stack of their own.
vi.setConfig({ testTimeout: 400_000 });
const STACK = 'Runbook';
const LATE_TABLE = 'runbook-invoices';
const scratch = scratchFolder();
const catalogFile = join(scratch.path, 'closeout.json');
const dynamodb = new DynamoDBClient(aws);
const sqs = new SQSClient({ ...aws, useQueueUrlAsEndpoint: false });
const neighbour = newTenant();
let api;
let shell;
let tableName;
let neighbourBefore;

const now = () => new Date().toISOString();
const jobOf = (id) => api.get(`/v1/deletions/${id}`);
const becomes = (id, state) => eventually(async () => expect((await jobOf(id)).state).toBe(state));

function writeCatalog(policy = {}) {
  const invoices = {
    kind: 'dynamodb',
    table: LATE_TABLE,
    partitionKey: '{tenant}',
    mayBeEmpty: true,
    owner: 'billing',
  };
  const waits = { gracePeriod: '0s', freezeWait: '0s', quietPeriod: '0s' };
  const resources = { ...CATALOG.resources, invoices };
  writeFileSync(
    catalogFile,
    JSON.stringify({ ...CATALOG, policy: { ...CATALOG.policy, ...waits, ...policy }, resources }),
  );
}

async function close(tenantId = newTenant()) {
  await seed(tenantId);
  return { tenantId, ...(await outcomeOf(await api.post('/v1/deletions', { tenantId }), api)) };
}

/** Subscribes a queue by a block of the docs, and returns a function that reads all that has reached it. */
async function subscribe(block, QueueName) {
  const Statement = [{ Effect: 'Allow', Principal: { Service: 'sns.amazonaws.com' }, Action: 'sqs:*', Resource: '*' }];
  const Attributes = { Policy: JSON.stringify({ Version: '2012-10-17', Statement }) };
  const { QueueUrl } = await sqs.send(new CreateQueueCommand({ QueueName, Attributes }));
  await shell.run(block, { PROTOCOL: 'sqs', ENDPOINT: `arn:aws:sqs:us-east-1:000000000000:${QueueName}` });
  const receive = new ReceiveMessageCommand({ QueueUrl, MaxNumberOfMessages: 10, VisibilityTimeout: 0 });
  return async () => (await sqs.send(receive)).Messages?.map(({ Body }) => JSON.parse(JSON.parse(Body).Message)) ?? [];
}

beforeAll(async () => {
  writeCatalog();
  const deployment = await deploy({ endpoint, catalogFile, stackName: STACK, report() {} });
  api = new ApiClient(deployment.api);
  tableName = deployment.tableName;
  shell = await openShell(endpoint, scratch.path, { STACK, CLOSEOUT_API: deployment.api, LEASE: 'settlement' });
  neighbourBefore = await seed(neighbour);
});
afterAll(() => scratch.remove());

test('a missing store: its owner is told and the pager is not; jobs are resumed, and dead letters cleared', async () => {
  shell.env.TOPIC = (await shell.type('resource SNS::Topic AlarmTopic')).trim();
  const pager = await subscribe('Subscribing 1', 'runbook-pager');
  const billing = await subscribe('Subscribing 2', 'runbook-billing');
  const [first, second] = [await close(), await close()];
  expect(first).toMatchObject({ state: 'FAILED', resource: 'invoices' });
  // The emulator's alarms never fire, so their messages are published here, with the deployed descriptions.
  await shell.type(`for name in JobsFailed BrakeTripped; do
    aws sns publish --topic-arn "$TOPIC" --message "$(aws cloudwatch describe-alarms --output json \
      --alarm-names "$(resource CloudWatch::Alarm $name)" --query 'MetricAlarms[0].{AlarmDescription: AlarmDescription}')"
  done`);
  // Each is sent at least once.
  const told = async () => new Set((await billing()).map(({ detail }) => detail?.deletionJobId));
  await eventually(async () => expect(await told()).toEqual(new Set([first.deletionJobId, second.deletionJobId])));
  expect(await pager()).toEqual([{ AlarmDescription: expect.stringMatching(/#braketripped\nexport STACK=Runbook /) }]);

  await shell.type('use Coordinator; aws lambda invoke --function-name "$FUNCTION" /dev/null');
  expect(await shell.run('StoreDown 1')).toMatch(/"target":"invoices","owner":"billing","jobs":2.*"not-found"/s);
  expect(await shell.run('JobsFailed 1', { JOB: first.deletionJobId })).toMatch(/FAILED.*billing/s);
  expect(await shell.run('DeadLetters 1', { PART: 'VerifyQueue' })).toContain(first.deletionJobId);

  const word = { NAME: 'invoices', STATEMENT: 'Never used.', APPROVER: 'legal' };
  await shell.run('ExceptionsOverdue 2', { JOB: second.deletionJobId, ...word });
  await becomes(second.deletionJobId, 'VERIFIED');
  await dynamodb.send(
    new CreateTableCommand({
      TableName: LATE_TABLE,
      BillingMode: 'PAY_PER_REQUEST',
      KeySchema: [{ AttributeName: 'pk', KeyType: 'HASH' }],
      AttributeDefinitions: [{ AttributeName: 'pk', AttributeType: 'S' }],
    }),
  );
  expect(await shell.run('JobsFailed 2', { JOB: first.deletionJobId })).toContain('VERIFIED');
  await shell.run('DeadLetters 2');
  expect((await sqs.send(new ReceiveMessageCommand({ QueueUrl: shell.env.QUEUE }))).Messages ?? []).toEqual([]);
});

test('a restored store is erased again, and an id that is in use again is reopened', async () => {
  const SINCE = now();
  const { tenantId, deletionJobId } = await close();
  for (const block of ['A store was restored 1', 'DataCameBack 1']) {
    await seed(tenantId);
    await shell.run(block, { SINCE, JOB: deletionJobId });
    await becomes(deletionJobId, 'VERIFIED');
    expect(await recordCount(tenantId)).toBe(0);
  }
  expect(await shell.run('The catalog changed under a job 1')).toContain('Moved 0 jobs');
  await shell.run('DataCameBack 2', { TENANT: tenantId });
  expect(await api.post('/v1/tenants/status', { tenantId })).toMatchObject({ generation: 2 });
});

test('the brake trips; the wrong job is cancelled, and the right one goes on', async () => {
  await api.post('/v1/pause');
  await api.post('/v1/resume', { allow: 0 });
  const right = await close();
  const SINCE = now();
  const wrong = await close();
  expect(await shell.run('BrakeTripped 1')).toContain('too-many-starts');
  expect(await shell.run('JobsBlocked 1', { JOB: right.deletionJobId })).toContain('paused');
  expect(await shell.run('DeadlineAtRisk 1')).toContain(right.deletionJobId);
  expect(await shell.run('LeftPaused 1')).toContain('trip');
  await shell.run('BrakeTripped 2', { SINCE });
  await shell.run('BrakeTripped 3', { COUNT: '5' });
  await becomes(right.deletionJobId, 'VERIFIED');
  expect((await jobOf(wrong.deletionJobId)).state).toBe('CANCELLED');
  expect(await recordCount(wrong.tenantId)).toBeGreaterThan(0);
});

test('a function that was switched off is found and switched on', async () => {
  const UUID = await shell.type(`use Coordinator
    aws lambda put-function-concurrency --function-name "$FUNCTION" --reserved-concurrent-executions 0 >/dev/null
    aws scheduler update-schedule --state DISABLED --cli-input-json "$(aws scheduler get-schedule --name "$SCHEDULE" \
      --query '{Name: Name, ScheduleExpression: ScheduleExpression, ScheduleExpressionTimezone: ScheduleExpressionTimezone, FlexibleTimeWindow: FlexibleTimeWindow, Target: Target}')" >/dev/null
    aws lambda update-event-source-mapping --no-enabled --output text --query UUID --uuid \
      "$(resource Lambda::EventSourceMapping Coordinator)"`);
  const { deletionJobId } = await api.post('/v1/deletions', { tenantId: newTenant(), allowEmpty: true });
  expect(await shell.run('Checking a function 1')).toMatch(/"ReservedConcurrentExecutions": 0.*Disabled/s);
  expect(await shell.run('Checking a function 4')).toBe('DISABLED\n');
  await shell.run('Checking a function 2');
  await shell.run('Checking a function 3', { UUID: UUID.trim() });
  await shell.run('Checking a function 5');
  expect(await shell.run('Checking a function 4')).toBe('ENABLED\n');
  await becomes(deletionJobId, 'VERIFIED');
});

test('a payout is resolved, and a changed line is repaired from a copy while settlement is paused', async () => {
  const entry = { tenantId: newTenant(), account: 'sales', currency: 'USD', effectiveAt: '2020-01-01T00:00:00Z' };
  writeFileSync(join(scratch.path, 'entry.jsonl'), JSON.stringify({ ...entry, entryId: 'one', amount: '1250' }));
  await shell.run('PayoutsContradicted 2', { FILE: 'entry.jsonl' });
  await shell.run('SettlementNotSucceeding 2');
  const { payoutId } = await vi.waitUntil(async () => (await api.get('/v1/payouts')).payouts[0], 150_000);
  expect(await shell.run('PayoutsStuck 1')).toContain(payoutId);
  await shell.run('PayoutsStuck 2', { PAYOUT: payoutId, RESULT: 'paid' });
  expect(await shell.run('PayoutsContradicted 1')).toMatch(/paid.*1250/);
  expect(await shell.run('PayoutsReversed 1')).not.toContain(payoutId);

  await shell.run('Copying the control table 1', { COPY: 'runbook-scratch', POINT: now() });
  const line = (await controlItems(tableName)).find(({ sk }) => sk.S.startsWith('LINE#'));
  await dynamodb.send(new PutItemCommand({ TableName: tableName, Item: { ...line, amount: { S: '1' } } }));
  await expect(shell.run('ReconciliationDiffers 1')).rejects.toMatchObject({
    code: 1,
    stdout: expect.stringMatching(/differ/i),
  });
  expect(await shell.run('Repairing a record 1', { REF: line.pk.S.split('#')[1], RECORD: line.sk.S })).toMatch(
    /match/i,
  );
  expect(await shell.run('SettlementNotSucceeding 1')).toMatch(/paused: .*"outcome":"led"/s);
  await shell.run('SettlementNotSucceeding 2');
  await shell.run('SettlementNotSucceeding 3');
  expect((await api.get('/v1/leases/settlement')).state).not.toBe('paused');
  expect(await shell.run('ReconciliationOverdue 1')).toMatch(/Lease +reconciliation/);
});

test('the searches for faults that are not staged here can be run', async () => {
  const sections = ['JobsStalled', 'ApiErrors', 'ExceptionsOverdue', 'AccountsSetAside', 'LedgersFailed'];
  for (const section of [...sections, 'NoSuccess', 'RenewalFailures']) await shell.run(`${section} 1`);
  expect(await shell.run('Churn 1')).toContain('REPORT');
});

test('the stack is pointed at a restored control table, which waits, and then closes a tenant', async () => {
  const COPY = 'runbook-restored';
  await shell.run('Restoring the control table 1');
  expect(await api.get('/v1/pause')).toMatchObject({ cause: 'restored-table' });
  await shell.run('Copying the control table 1', { COPY, POINT: now() });
  await shell.run('Restoring the control table 2');

  // A catalog that is newer than the copy.
  writeCatalog({ maxStartsPerHour: 21 });
  const context = { catalog: catalogFile, stackName: STACK, restoredTable: COPY };
  const settings = { app: 'node --import=tsx app.mjs', requireApproval: 'never', notices: false, context };
  writeFileSync(join(scratch.path, 'cdk.json'), JSON.stringify(settings));
  writeFileSync(
    join(scratch.path, 'app.mjs'),
    `import { adaptStacks } from ${JSON.stringify(join(ROOT, 'cli/local/adapt.ts'))};
     import { readStacks } from ${JSON.stringify(join(ROOT, 'cli/local/assembly.ts'))};
     process.env.CDK_VALIDATION = 'false';
     await import(${JSON.stringify(join(ROOT, 'dist/app.js'))});
     adaptStacks(readStacks(process.env.CDK_OUTDIR));`,
  );
  symlinkSync(join(ROOT, 'node_modules'), join(scratch.path, 'node_modules'));
  await shell.run('Restoring the control table 3');

  const { tenantId, deletionJobId, reason } = await close();
  expect(reason).toBe('paused');
  expect(await shell.run('Restoring the control table 4')).toMatch(
    /^runbook-restored\n.*restored-table.*"ACCEPTED".*"CANCELLED"/s,
  );
  await shell.run('BrakeTripped 3', { COUNT: '1' });
  await becomes(deletionJobId, 'VERIFIED');
  expect(await recordCount(tenantId)).toBe(0);
  const report = JSON.parse(await shell.type('closeout reconcile --wait --json'));
  expect(report).toMatchObject({ state: 'matched', statements: 1 });
  expect(JSON.stringify(await controlItems(COPY))).toContain(deletionJobId);
  const old = JSON.stringify(await controlItems(tableName));
  expect(old).not.toContain(deletionJobId);
  expect(old).toContain('"tableId":{"S":"retired"}');
});

test('every block of the docs has been run, and the neighbour is untouched', async () => {
  expect([...shell.unrun]).toEqual([]);
  expect(await holdings(neighbour)).toEqual(neighbourBefore);
});
