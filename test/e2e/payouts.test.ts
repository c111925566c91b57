import { once } from 'node:events';
import { writeFile } from 'node:fs/promises';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { CreateRoleCommand, IAMClient, PutRolePolicyCommand } from '@aws-sdk/client-iam';
import { CreateFunctionCommand, InvokeCommand, LambdaClient } from '@aws-sdk/client-lambda';
import { CreateSecretCommand, SecretsManagerClient } from '@aws-sdk/client-secrets-manager';
import { build } from 'esbuild';
import { zipSync } from 'fflate';
import { afterAll, beforeAll, expect, test, vi } from 'vitest';
import { ApiClient } from '../../cli/api-client.js';
import { entriesOf } from '../../cli/demo/ledger.js';
import { CATALOG } from '../../cli/demo/product.js';
import { statementsOf } from '../../cli/ledger/statements.js';
import { deploy } from '../../cli/local/deploy.js';
import { scratchFolder } from '../../cli/local/tethered.js';
import { DAY } from '../../lib/core/duration.js';
import { eventually } from '../cli/support.js';
import { allLogs, aws, endpoint, holdings, newTenant, outcomeOf, recordCount, seed, api as shared } from './harness.js';

const FunctionName = 'example-payout-provider';
const TOKEN = 'bank-token';
const lambda = new LambdaClient(aws);
const scratch = scratchFolder();
const transfers = new Map();
/** By payee, the state that its transfers get. `dropped` is `settled`, but the reply is lost. */
const fates = new Map();
let api;

const bank = createServer(async (request, response) => {
  if (request.headers.authorization !== `Bearer ${TOKEN}`) return response.writeHead(401).end();
  const key = request.headers['idempotency-key'] ?? request.url.split('/').at(-1);
  if (request.method === 'POST' && !transfers.has(key)) {
    const body = await json(request);
    const fate = fates.get(body.payee) ?? 'settled';
    transfers.set(key, { ...body, id: `tr_${transfers.size}`, state: fate === 'dropped' ? 'settled' : fate });
    if (fate === 'dropped') return response.destroy();
  }
  return response.writeHead(transfers.has(key) ? 200 : 404).end(JSON.stringify(transfers.get(key)));
});

async function deployProvider(BANK_URL) {
  const secret = await new SecretsManagerClient(aws).send(
    new CreateSecretCommand({ Name: TOKEN, SecretString: TOKEN }),
  );
  const iam = new IAMClient(aws);
  const allow = (terms) => JSON.stringify({ Version: '2012-10-17', Statement: [{ Effect: 'Allow', ...terms }] });
  const AssumeRolePolicyDocument = allow({ Principal: { Service: 'lambda.amazonaws.com' }, Action: 'sts:AssumeRole' });
  const { Role } = await iam.send(new CreateRoleCommand({ RoleName: FunctionName, AssumeRolePolicyDocument }));
  const PolicyDocument = allow({ Action: 'secretsmanager:GetSecretValue', Resource: secret.ARN });
  await iam.send(new PutRolePolicyCommand({ RoleName: FunctionName, PolicyName: 'bank', PolicyDocument }));
  const entryPoints = ['examples/payout-provider/handler.ts'];
  const { outputFiles } = await build({ entryPoints, bundle: true, platform: 'node', write: false });
  await lambda.send(
    new CreateFunctionCommand({
      FunctionName,
      Role: Role.Arn,
      Runtime: 'nodejs22.x',
      Handler: 'index.handler',
      Timeout: 15,
      Code: { ZipFile: zipSync({ 'index.js': outputFiles[0].contents }) },
      Environment: { Variables: { BANK_URL, BANK_SECRET: secret.ARN } },
    }),
  );
}

beforeAll(async () => {
  await once(bank.listen(0, '127.0.0.1'), 'listening');
  await deployProvider(`http://127.0.0.1:${bank.address().port}`);
  const catalogFile = join(scratch.path, 'closeout.json');
  const policy = { ...CATALOG.policy, gracePeriod: '0s', freezeWait: '0s', quietPeriod: '0s' };
  const settlement = { ...CATALOG.settlement, provider: { function: FunctionName, keyLifetime: '24h' } };
  await writeFile(catalogFile, JSON.stringify({ ...CATALOG, policy, settlement }));
  api = new ApiClient((await deploy({ endpoint, catalogFile, stackName: 'Payouts', report() {} })).api);
});

afterAll(async () => {
  bank.close();
  await scratch.remove();
});

async function closeWith(client, cents, fate?) {
  const tenantId = newTenant();
  const neighbour = `${tenantId}-test`;
  const before = await seed(tenantId, neighbour);
  fates.set(tenantId, fate);
  await client.post('/v1/ledger/entries', { entries: entriesOf(tenantId, 'last', [cents], Date.now() + DAY) });
  const job = await outcomeOf(await client.post('/v1/deletions', { tenantId }), client);
  const payouts = async () => (await client.get('/v1/payouts')).payouts.filter((each) => each.tenantId === tenantId);
  const expectErased = async () => {
    await eventually(async () =>
      expect((await client.get(`/v1/deletions/${job.deletionJobId}`)).state).toBe('VERIFIED'),
    );
    expect(await recordCount(tenantId)).toBe(0);
    expect(before).toMatchObject(await holdings(neighbour));
    expect((await allLogs()).filter(({ message }) => message.includes(tenantId))).toEqual([]);
  };
  const sent = () => [...transfers.values()].filter(({ payee }) => payee === tenantId);
  return { tenantId, job, payouts, sent, expectErased };
}

const report = (client, { payoutId }, result) => client.post(`/v1/payouts/${payoutId}/result`, { result });

test('the provider pays the final statement, and the tenant is then erased', async () => {
  const { tenantId, payouts, sent, expectErased } = await closeWith(api, 2n ** 53n + 1n);
  await eventually(async () => expect(await payouts()).toMatchObject([{ state: 'paid', reportedBy: 'provider' }]));
  await expectErased();
  const [{ payoutId, providerReference }] = await statementsOf(api, tenantId);
  expect(sent()).toMatchObject([
    { id: providerReference, reference: payoutId, amount: '9007199254740993', currency: 'USD' },
  ]);
});

test('L13: a payout whose reply is lost blocks erasure until the provider is asked again, and is paid once', async () => {
  const { job, payouts, sent, expectErased } = await closeWith(api, 700, 'dropped');
  expect(job).toMatchObject({ state: 'BLOCKED', reason: 'payout' });
  const askAgain = async () => {
    await api.post('/v1/settlements', {});
    expect(await payouts()).toMatchObject([{ state: 'paid' }]);
  };
  await vi.waitFor(askAgain, { timeout: 120_000, interval: 3000 });
  await expectErased();
  expect(sent()).toHaveLength(1);
});

test('a rejected payout is reversed and held, until a person has paid it', async () => {
  const { payouts, sent, expectErased } = await closeWith(api, 500, 'rejected');
  await eventually(async () => expect(await payouts()).toMatchObject([{ state: 'held' }, { state: 'failed' }]));
  await report(api, (await payouts())[0], 'paid');
  await expectErased();
  expect(sent()).toHaveLength(1);
});

test('the example pays nothing after sendBy, and does not call a missing transfer failed', async () => {
  const payment = { payoutId: 'a'.repeat(32), tenantId: 'late', account: 'sales', currency: 'USD', amount: '1' };
  const ask = async (fields) => {
    const Payload = JSON.stringify({ ...payment, ...fields });
    return JSON.parse((await lambda.send(new InvokeCommand({ FunctionName, Payload }))).Payload.transformToString());
  };
  expect(await ask({ action: 'pay', sendBy: '2020-01-01T00:00:00Z' })).toMatchObject({ status: 'unknown' });
  expect(await ask({ action: 'lookup' })).toMatchObject({ status: 'not-found' });
});

test('with no provider, a payout waits for its result', async () => {
  const { job, payouts, expectErased } = await closeWith(shared, 300);
  expect(job).toMatchObject({ state: 'BLOCKED', reason: 'payout' });
  const [payout] = await payouts();
  expect(payout).toMatchObject({ state: 'pending', account: 'sales', amount: '300' });
  await report(shared, payout, 'paid');
  await expect(report(shared, payout, 'failed')).rejects.toMatchObject({ problem: { code: 'result-conflict' } });
  await expectErased();
});

test('a debt is written off by name, and the job carries on', async () => {
  const { tenantId, expectErased } = await closeWith(shared, -300);
  const written = await shared.post('/v1/tenants/write-off', { tenantId, approvedBy: 'finance', reason: 'Insolvent' });
  expect(written).toMatchObject({ amounts: { USD: '300' }, actor: expect.stringMatching(/^arn:/) });
  await expectErased();
});
