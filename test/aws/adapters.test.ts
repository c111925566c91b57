import { randomUUID } from 'node:crypto';
import { EventBridgeClient } from '@aws-sdk/client-eventbridge';
import { CreateKeyCommand, KMSClient } from '@aws-sdk/client-kms';
import { LambdaClient } from '@aws-sdk/client-lambda';
import { CreateQueueCommand, ReceiveMessageCommand, SQSClient } from '@aws-sdk/client-sqs';
import { describe, expect, it, onTestFinished } from 'vitest';
import { EventBus } from '../../lib/aws/event-bus.js';
import { KmsVault } from '../../lib/aws/kms-vault.js';
import { LambdaFunction } from '../../lib/aws/lambda-function.js';
import { SqsQueues } from '../../lib/aws/sqs-queues.js';
import { KmsTenantNames } from '../../lib/tenants/reference.js';
import { startAwsProxy } from '../support/aws-proxy.js';

function editReplies(client, edit) {
  client.middlewareStack.add(
    (next) => async (args) => {
      const reply = await next(args);
      Object.assign(reply.output, edit);
      return reply;
    },
    { step: 'initialize' },
  );
  return client;
}

describe('SqsQueues', () => {
  async function queuesOn(client) {
    const { QueueUrl } = await new SQSClient({}).send(new CreateQueueCommand({ QueueName: randomUUID() }));
    return { QueueUrl, queues: new SqsQueues(client, { source: () => QueueUrl, deadLetter: () => QueueUrl }) };
  }

  it('sends every task, ten to a message, and holds back what is delayed', async () => {
    const client = new SQSClient({});
    const { queues, QueueUrl } = await queuesOn(client);
    const targets = Array.from({ length: 23 }, (_, n) => `t${n}`);
    await queues.send([
      ...targets.map((target) => ({ queue: 'primary', jobId: 'j', target, delayMs: -5 })),
      { queue: 'primary', jobId: 'j', target: 'later', delayMs: 900_000 },
    ]);

    const received = [];
    for (let poll = 0; poll < 5; poll++) {
      const { Messages = [] } = await client.send(new ReceiveMessageCommand({ QueueUrl, MaxNumberOfMessages: 10 }));
      received.push(...Messages.map(({ Body }) => JSON.parse(Body)).map(({ target, others }) => [target, ...others]));
    }
    expect(received.map(({ length }) => length).sort()).toEqual([10, 10, 3]);
    expect(received.flat().sort()).toEqual(targets.sort());
  });
});

it('EventBus rejects on a failure inside a 200', async () => {
  const client = editReplies(new EventBridgeClient({}), { Entries: [{ ErrorCode: 'ThrottlingException' }] });
  const publishing = new EventBus(client, 'default').publish([{ type: 'Test', detail: {} }]);
  await expect(publishing).rejects.toMatchObject({ errorClass: 'throttled' });
});

it.each([
  ['ResourceNotReadyException', 502],
  ['ResourceConflictException', 409],
])('an inactive function, answering %s, is a temporary error that says it is waking', async (type, status) => {
  const proxy = await startAwsProxy(process.env.AWS_ENDPOINT_URL, async (_, forward) => ({
    ...(await forward()),
    ...{ status, headers: { 'x-amzn-errortype': type }, body: '{}' },
  }));
  onTestFinished(proxy.stop);
  const idle = new LambdaFunction(new LambdaClient({ endpoint: proxy.endpoint, maxAttempts: 1 }), 'idle');
  const waking = { errorClass: 'unavailable', message: expect.stringContaining('waking') };
  await expect(idle.call({})).rejects.toMatchObject(waking);
  await expect(idle.wake({})).rejects.toMatchObject(waking);
});

describe('KMS', () => {
  const kms = new KMSClient({});
  const createKey = async (spec) => (await kms.send(new CreateKeyCommand(spec))).KeyMetadata.KeyId;

  it('opens a key only for its owner, and a sealed value only whole', async () => {
    const vault = new KmsVault(kms, await createKey({}));
    const { wrapped, cipher } = await vault.createKey('job:1');
    const sealed = cipher.seal({ tenantId: 'acme' });

    expect((await vault.openKey('job:1', wrapped)).open(sealed)).toEqual({ tenantId: 'acme' });
    await expect(vault.openKey('job:2', wrapped)).rejects.toThrow();
    expect(() => cipher.open(sealed.replace(/^./, (first) => (first === 'A' ? 'B' : 'A')))).toThrow();
  });

  it('gives a tenant the same reference in every process, and ids that differ in case different ones', async () => {
    const keyId = await createKey({ KeySpec: 'HMAC_256', KeyUsage: 'GENERATE_VERIFY_MAC' });
    const [a, b, upper] = await Promise.all(
      ['acme', 'acme', 'ACME'].map((id) => new KmsTenantNames(kms, keyId).refOf(id)),
    );
    expect([a, a === upper]).toEqual([b, false]);
    expect(a).toMatch(/^[0-9a-f]{64}$/);
  });
});
