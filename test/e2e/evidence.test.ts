import { createHash, randomUUID } from 'node:crypto';
import { setTimeout } from 'node:timers/promises';
import { CloudFormationClient, DescribeStackResourcesCommand } from '@aws-sdk/client-cloudformation';
import { DynamoDBClient, PutItemCommand } from '@aws-sdk/client-dynamodb';
import { EventBridgeClient, PutRuleCommand, PutTargetsCommand } from '@aws-sdk/client-eventbridge';
import {
  GetEventSourceMappingCommand,
  InvokeCommand,
  LambdaClient,
  UpdateEventSourceMappingCommand,
} from '@aws-sdk/client-lambda';
import { DeleteBucketPolicyCommand, PutBucketPolicyCommand, PutObjectCommand, S3Client } from '@aws-sdk/client-s3';
import {
  CreateQueueCommand,
  DeleteMessageCommand,
  ReceiveMessageCommand,
  SendMessageCommand,
  SetQueueAttributesCommand,
  SQSClient,
} from '@aws-sdk/client-sqs';
import { marshall } from '@aws-sdk/util-dynamodb';
import canonicalize from 'canonicalize';
import { calculateJwkThumbprint, compactVerify, createLocalJWKSet } from 'jose';
import { beforeAll, expect, onTestFinished, test } from 'vitest';
import { ApiClient } from '../../cli/api-client.js';
import { entriesOf } from '../../cli/demo/ledger.js';
import { DAY } from '../../lib/core/duration.js';
import { EVENT_SOURCE } from '../../lib/core/ports.js';
import { eventually, fileWith, runCli } from '../cli/support.js';
import { readable } from '../support/leaks.js';
import { allLogs, aws, controlItems, endpoint, holdings, newTenant, outcomeOf, recordCount, seed } from './harness.js';
import { deployStack, PROTECTED_TENANT } from './stacks.js';

const STACK_NAME = 'Evidence';
const [sqs, lambda, s3] = [new SQSClient(aws), new LambdaClient(aws), new S3Client(aws)];

let stack;
let api;
const closeout = (...args) => runCli(args, { env: { CLOSEOUT_API: stack.api } });

async function succeed(...args) {
  const { code, stdout, stderr } = await closeout(...args);
  expect(code, stdout + stderr).toBe(0);
  return stdout;
}

async function close(tenant) {
  return JSON.parse(await succeed('delete', tenant, '--yes', '--wait', '--json')).deletionJobId;
}

async function signedPayload(id) {
  const { jws } = await api.get(`/v1/deletions/${id}/certificate`);
  const { payload } = await compactVerify(jws, createLocalJWKSet(await api.get('/v1/keys')), { algorithms: ['ES256'] });
  return JSON.parse(Buffer.from(payload).toString());
}

// A stack of its own, for its short re-checks, and because the last test takes over its queues.
beforeAll(async () => {
  const rechecks = ['3s', '6s', '12s', '24s', '48s', '96s', '1d'];
  stack = await deployStack(endpoint, STACK_NAME, {
    protectedTenants: [PROTECTED_TENANT],
    gracePeriod: '0s',
    freezeWait: '0s',
    quietPeriod: '1s',
    rechecks,
  });
  api = new ApiClient(stack.api);
});

test("KMS's signature and the audit chain hold, by the documented rules and by the commands", async () => {
  const [tenant, neighbour] = [newTenant(), newTenant()];
  const before = await seed(tenant, neighbour);
  await succeed('doctor');
  expect(await succeed('plan', tenant)).toMatch(/orders +40 +primary.*exports +8 +derived +orders/s);
  const id = await close(tenant);

  const certificate = await signedPayload(id);
  const { keys } = await api.get('/v1/keys');
  expect(keys[0].kid).toBe(await calculateJwkThumbprint(keys[0]));
  expect(certificate.resources.map(({ result }) => result)).toEqual(Array(5).fill('absent'));
  const { records } = JSON.parse(await succeed('audit', id, '--json'));
  const hashes = records.map(({ hash: _, ...body }) => createHash('sha256').update(canonicalize(body)).digest('hex'));
  expect(records.map(({ previous }) => previous)).toEqual([null, ...hashes.slice(0, -1)]);
  expect(hashes[certificate.audit.sequence - 1]).toBe(certificate.audit.hash);

  const jws = await succeed('certificate', id, '--jws');
  const against = ['--key', fileWith(await succeed('keys')), '--audit', fileWith({ records }), '--json'];
  expect(JSON.parse((await runCli(['verify', fileWith(jws), ...against])).stdout).certificate).toEqual(certificate);
  expect((await runCli(['verify', fileWith(jws.replace('.e', '.f')), ...against])).code).toBe(1);
  expect(await succeed('certificate', id, '--html')).toMatch(/5 of 5 resources.*orders.*>40</s);
  const page = await succeed('certificate', id, '--html', '--for', 'Acme Ltd');
  expect(page).toMatch(/Acme Ltd.*not part of what is signed.*Database records.*erased.*What was searched/s);
  const customers = fileWith(/data:application\/jose,([^"]+)/.exec(page)[1]);
  const { stdout } = await runCli(['verify', customers, '--full', fileWith(jws), ...against]);
  expect(JSON.parse(stdout)).toMatchObject({ valid: true, audience: 'customer' });
  expect(page + stdout).not.toMatch(/arn:|000000000000|us-east-1|uploads|orders|TENANT#/);
  expect(await holdings(neighbour)).toEqual({ [neighbour]: before[neighbour] });
});

test('a misspelt tenant blocks, erases nothing and gets no certificate', async () => {
  const tenant = newTenant();
  const before = await seed(tenant);
  const misspelt = `${tenant}x`;
  expect(await closeout('plan', misspelt)).toMatchObject({ code: 3, stdout: expect.stringContaining('found-nowhere') });

  const { code, stdout } = await closeout('delete', misspelt, '--yes', '--wait');
  expect([code, stdout]).toEqual([3, expect.stringContaining('found-nowhere')]);
  const [, id] = /^ +closeout cancel (\S+)$/m.exec(stdout);
  expect(await closeout('certificate', id)).toMatchObject({ code: 1, stderr: expect.stringContaining('404') });
  await succeed('cancel', id);
  expect(await holdings(tenant)).toEqual(before);
});

test('D16: a re-check finds restored data and withdraws the certificate, and replay erases it', async () => {
  const tenant = newTenant();
  const neighbour = `${tenant}-test`;
  const before = await seed(tenant, neighbour);
  const backupAt = new Date().toISOString();
  const id = await close(tenant);
  const restored = await seed(tenant);

  await eventually(async () => expect((await api.get(`/v1/deletions/${id}`)).reason).toBe('came-back'));
  expect((await api.send('GET', `/v1/deletions/${id}/certificate`)).status).toBe(410);
  expect(await closeout('certificate', id, '--html')).toMatchObject({ code: 1, stdout: '' });
  expect((await closeout('status', id)).stdout).toMatch(/Certificate +withdrawn.*closeout replay /s);
  expect(await holdings(tenant)).toEqual(restored);

  expect(JSON.parse(await succeed('replay', '--since', backupAt, '--yes', '--json'))).toEqual({ done: [id], left: [] });
  await succeed('status', id, '--wait');
  expect((await signedPayload(id)).serial).toBe(2);
  expect(await recordCount(tenant)).toBe(0);
  expect(await holdings(neighbour)).toEqual({ [neighbour]: before[neighbour] });
});

async function physicalIds(type) {
  const { StackResources } = await new CloudFormationClient(aws).send(
    new DescribeStackResourcesCommand({ StackName: STACK_NAME }),
  );
  return StackResources.filter(({ ResourceType }) => ResourceType === type).map((each) => each.PhysicalResourceId);
}

async function take(QueueUrl) {
  const { Messages = [] } = await sqs.send(
    new ReceiveMessageCommand({
      QueueUrl,
      MaxNumberOfMessages: 10,
      MessageAttributeNames: ['All'],
      MessageSystemAttributeNames: ['All'],
    }),
  );
  for (const { ReceiptHandle } of Messages) await sqs.send(new DeleteMessageCommand({ QueueUrl, ReceiptHandle }));
  return Messages;
}

async function takeAll(queueUrl) {
  const messages = await take(queueUrl);
  return messages.length > 0 ? [...messages, ...(await takeAll(queueUrl))] : [];
}

/** Stands in for Lambda's pollers, to see every message, and delivers each twice. */
async function tapQueues() {
  const urls = await physicalIds('AWS::SQS::Queue');
  const consumers = [];
  for (const UUID of await physicalIds('AWS::Lambda::EventSourceMapping')) {
    const { EventSourceArn, FunctionArn } = await lambda.send(new GetEventSourceMappingCommand({ UUID }));
    await lambda.send(new UpdateEventSourceMappingCommand({ UUID, Enabled: false }));
    consumers.push({ url: urls.find((url) => url.endsWith(`/${EventSourceArn.split(':').at(-1)}`)), FunctionArn });
  }
  const seen = [];
  const replies = [];
  let running = true;
  const pumps = consumers.map(async ({ url, FunctionArn: FunctionName }) => {
    for (; running; await setTimeout(100)) {
      for (const message of await take(url)) {
        seen.push(message);
        const Payload = JSON.stringify({ Records: [{ messageId: message.MessageId, body: message.Body }] });
        const deliver = () => lambda.send(new InvokeCommand({ FunctionName, Payload }));
        for (const reply of await Promise.all([deliver(), deliver()])) replies.push(reply.Payload.transformToString());
      }
    }
  });
  const stop = () => {
    running = false;
    return Promise.all(pumps);
  };
  onTestFinished(stop);
  const sources = consumers.map(({ url }) => url);
  return { seen, replies, stop, sources, deadLetters: urls.filter((url) => !sources.includes(url)) };
}

/** The URL of a queue that gets every event of Closeout's. */
async function tapEvents() {
  const Name = randomUUID();
  const Arn = `arn:aws:sqs:us-east-1:000000000000:${Name}`;
  const { QueueUrl } = await sqs.send(new CreateQueueCommand({ QueueName: Name }));
  const Statement = [
    { Effect: 'Allow', Principal: { Service: 'events.amazonaws.com' }, Action: 'sqs:SendMessage', Resource: Arn },
  ];
  await sqs.send(new SetQueueAttributesCommand({ QueueUrl, Attributes: { Policy: JSON.stringify({ Statement }) } }));
  const events = new EventBridgeClient(aws);
  const [EventBusName] = await physicalIds('AWS::Events::EventBus');
  await events.send(
    new PutRuleCommand({ Name, EventBusName, EventPattern: JSON.stringify({ source: [EVENT_SOURCE] }) }),
  );
  await events.send(new PutTargetsCommand({ Rule: Name, EventBusName, Targets: [{ Id: 'tap', Arn }] }));
  return QueueUrl;
}

/** A text as it is, in hex, and in base64 at each of the three alignments. */
function spellingsOf(text) {
  const inBase64 = ['', 'x', 'xx'].map((pad) =>
    Buffer.from(pad + text)
      .toString('base64')
      .slice(4, -4),
  );
  return [text, Buffer.from(text).toString('hex'), ...inBase64].map((each) => each.toLowerCase());
}

test('P6: a tenant closed through faults leaves neither its data nor the id of any tenant in what Closeout writes', async () => {
  const [tenantId, neighbour] = [newTenant(), newTenant()];
  const data = `datamark${randomUUID().slice(0, 8)}`;
  const before = await seed(tenantId, neighbour);
  const item = { pk: `TENANT#${tenantId}#${data}`, sk: data, note: data, seededFor: tenantId };
  await new DynamoDBClient(aws).send(new PutItemCommand({ TableName: 'app', Item: marshall(item) }));
  await s3.send(new PutObjectCommand({ Bucket: 'uploads', Key: `tenants/${tenantId}/${data}`, Body: data }));
  await api.post('/v1/ledger/entries', { entries: entriesOf(tenantId, data, [700, -700], Date.now() + DAY) });
  const [queues, events] = [await tapQueues(), await tapEvents()];

  // Only this tenant's objects, since other files use the bucket too.
  const Resource = `arn:aws:s3:::uploads/tenants/${tenantId}/*`;
  const Statement = [{ Effect: 'Deny', Principal: '*', Action: 's3:DeleteObject*', Resource }];
  await s3.send(
    new PutBucketPolicyCommand({ Bucket: 'uploads', Policy: JSON.stringify({ Version: '2012-10-17', Statement }) }),
  );
  const failed = await outcomeOf(await api.post('/v1/deletions', { tenantId }), api);
  const id = failed.deletionJobId;
  expect(failed).toMatchObject({ state: 'FAILED', resource: 'uploads', errorClass: 'access-denied' });

  const junk = [
    `${tenantId} ${data}`,
    'null',
    JSON.stringify({ tenantId, data }),
    JSON.stringify({ jobId: id, target: 'none' }),
  ];
  const injected = [];
  for (const QueueUrl of queues.sources) {
    for (const MessageBody of junk)
      injected.push((await sqs.send(new SendMessageCommand({ QueueUrl, MessageBody }))).MessageId);
  }
  for (const [path, body] of [
    ['/v1/deletions', JSON.stringify({ tenantId: `${tenantId}/*`, [data]: 1 })],
    ['/v1/deletions', `{"tenantId":${tenantId}`],
    ['/v1/deletions', JSON.stringify({ tenantId, reference: `Close${tenantId.toUpperCase()}Now` })],
    ['/v1/tenants/hold', JSON.stringify({ tenantId, holdId: `x${tenantId}x` })],
    [`/v1/deletions/${tenantId}/resume`, '{}'],
    [
      `/v1/deletions/${id}/attest`,
      JSON.stringify({ name: 'uploads', statement: `${tenantId} is gone`, approvedBy: 'ops' }),
    ],
  ]) {
    expect((await api.send('POST', path, { body })).status).toBeOneOf([400, 404]);
  }
  const refused = await api.send('POST', '/v1/deletions', { body: JSON.stringify({ tenantId: PROTECTED_TENANT }) });
  expect(refused.status).toBe(403);
  await succeed('hold', tenantId, '--id', 'case-1');
  await succeed('release', tenantId, '--id', 'case-1');
  expect(await succeed('reveal', id)).toContain(tenantId);
  const stoppedItems = await controlItems(stack.tableName);

  await s3.send(new DeleteBucketPolicyCommand({ Bucket: 'uploads' }));
  await succeed('resume', id, '--wait');
  expect(await recordCount(tenantId)).toBe(0);
  expect(await holdings(neighbour)).toEqual({ [neighbour]: before[neighbour] });
  await eventually(() =>
    expect(queues.seen.map(({ MessageId }) => MessageId)).toEqual(expect.arrayContaining(injected)),
  );
  await queues.stop();

  const logs = (await allLogs()).map(({ message }) => message);
  // Beside each is something that it must hold, so that an empty search cannot pass.
  const written = {
    logs: [logs, 'message.fault'],
    metrics: [logs.filter((line) => line.includes('CloudWatchMetrics')), 'JobsVerified'],
    messages: [queues.seen.filter(({ MessageId }) => !injected.includes(MessageId)), id],
    handlerReplies: [queues.replies, 'itemIdentifier'],
    deadLetters: [(await Promise.all(queues.deadLetters.map(takeAll))).flat(), id],
    events: [await takeAll(events), 'access-denied'],
    jobAudit: [(await api.get(`/v1/deletions/${id}/audit`)).records, 'refused'],
    tenantAudit: [(await api.post('/v1/tenants/audit', { tenantId })).records, 'case-1'],
    certificate: [[await signedPayload(id)], 'ledger'],
    job: [[failed], 'refused'],
    controlTable: [[...stoppedItems, ...(await controlItems(stack.tableName))], id],
  };
  const marks = [tenantId, neighbour, PROTECTED_TENANT, data].flatMap(spellingsOf);
  for (const [where, [records, witness]] of Object.entries(written)) {
    const texts = records.map((record) => JSON.stringify(record));
    expect(
      texts.some((text) => text.includes(witness)),
      where,
    ).toBe(true);
    expect(
      texts.map(readable).filter((text) => marks.some((mark) => text.includes(mark))),
      where,
    ).toEqual([]);
  }
});
