import { DynamoDBClient, PutItemCommand, ScanCommand } from '@aws-sdk/client-dynamodb';
import { GetFunctionConfigurationCommand, InvokeCommand, LambdaClient } from '@aws-sdk/client-lambda';
import { ListObjectsV2Command, PutObjectCommand, S3Client } from '@aws-sdk/client-s3';
import { GetSecretValueCommand, SecretsManagerClient } from '@aws-sdk/client-secrets-manager';
import { CfnParameter } from 'aws-cdk-lib';
import { AttributeType, Table } from 'aws-cdk-lib/aws-dynamodb';
import { AccountRootPrincipal, Role } from 'aws-cdk-lib/aws-iam';
import { Code, Function as LambdaFunction, Runtime } from 'aws-cdk-lib/aws-lambda';
import { Bucket } from 'aws-cdk-lib/aws-s3';
import { Secret } from 'aws-cdk-lib/aws-secretsmanager';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { Closeout } from '../../cdk/index.js';
import { ApiClient } from '../../cli/api-client.js';
import { emulatorClientConfig } from '../../cli/local/clients.js';
import { deploy } from '../../cli/local/deploy.js';
import { startEmulator } from '../../cli/local/emulator.js';
import { StoredCatalogs } from '../../lib/catalog/load.js';
import { ENV } from '../../lib/core/environment.js';
import { leaseKey } from '../../lib/lease/records.js';
import { DynamoTable } from '../../lib/table/dynamo-table.js';
import { apiAs, asRole, deployWithOutputs, NO_WAITS } from './cdk-deploy.js';
import { newStack, policy } from './synth.js';

const PATIENTLY = { timeout: 120_000, interval: 200 };

const partitionKey = { name: 'pk', type: AttributeType.STRING };

let emulator;
let example;
let product;

beforeAll(async () => {
  emulator = await startEmulator(console.error);
  example = await deploy({ endpoint: emulator.endpoint, catalogFile: 'examples/closeout.example.yaml', report() {} });
});
afterAll(() => emulator?.stop());

/** Deploys a product's own stack, whose stores have names that only CloudFormation knows. */
async function deployProduct(addMore = () => {}) {
  const stack = newStack({}, 'Product');
  const table = new Table(stack, 'Orders', { partitionKey });
  const bucket = new Bucket(stack, 'Files');
  const billing = new Role(stack, 'Billing', { assumedBy: new AccountRootPrincipal() });
  const closeout = new Closeout(stack, 'Closeout', { catalog: { policy: NO_WAITS } });
  closeout.addTable('orders', table, { partitionKeyPrefix: 'TENANT#{tenant}#' });
  closeout.addBucket('files', bucket, { prefix: '{tenant}/', derivedFrom: ['orders'] });
  closeout.grantSubmit(billing);
  addMore(closeout);
  const outputs = {
    Url: closeout.apiUrl,
    TableName: table.tableName,
    Bucket: bucket.bucketName,
    RoleArn: billing.roleArn,
  };
  return deployWithOutputs(emulator.endpoint, stack, outputs);
}

test("the stack's own ApiUrl output is the address that works at the emulator", () => {
  expect(example.outputs.Closeout.ApiUrl).toBe(example.api);
});

test('the example catalog deploys, and its API can wake settlement under enforced IAM', async () => {
  const api = new ApiClient(example.api);
  expect((await api.send('POST', '/v1/settlements', { body: '{}' })).status).toBe(202);
  const table = new DynamoTable(new DynamoDBClient(emulatorClientConfig(emulator.endpoint)), example.tableName);
  await expect.poll(() => table.get(leaseKey('settlement')), PATIENTLY).toHaveProperty('term');
});

test('stores added by reference are erased for a caller with grantSubmit, who may do no more', async () => {
  product = await deployProduct();
  const { Url, TableName, Bucket, RoleArn } = product;
  const config = emulatorClientConfig(emulator.endpoint);
  const [dynamodb, s3] = [new DynamoDBClient(config), new S3Client(config)];
  for (const tenant of ['acme', 'acme-test']) {
    await dynamodb.send(new PutItemCommand({ TableName, Item: { pk: { S: `TENANT#${tenant}#1` } } }));
    await s3.send(new PutObjectCommand({ Bucket, Key: `${tenant}/a`, Body: 'a' }));
  }

  const api = apiAs(await asRole(emulator.endpoint, RoleArn), Url);
  const job = `/v1/deletions/${(await api.post('/v1/deletions', { tenantId: 'acme' })).deletionJobId}`;
  await expect.poll(async () => (await api.get(job)).state, PATIENTLY).toBe('VERIFIED');

  expect((await dynamodb.send(new ScanCommand({ TableName }))).Items).toEqual([{ pk: { S: 'TENANT#acme-test#1' } }]);
  expect((await s3.send(new ListObjectsV2Command({ Bucket }))).Contents.map(({ Key }) => Key)).toEqual(['acme-test/a']);
  expect((await api.send('POST', `${job}/cancel`, { body: '{}' })).status).toBe(403);
  expect((await api.send('GET', '/v1/deletions')).status).toBe(403);
});

test('a catalog that proves unsafe once its names are known fails the deployment, with its own message', async () => {
  const { Bucket } = product;
  const sameBucketByName = (closeout) =>
    closeout.addResource('exports', { kind: 's3', bucket: Bucket, prefix: 'exports/{tenant}/' });
  await expect(deployProduct(sameBucketByName)).rejects.toThrow(/could reach another tenant's data/);
});

test('200 resources of every kind deploy, and tokens for ARNs, names, hosts and ports reach the catalog and the grants', async () => {
  const stack = newStack({}, 'Large');
  const closeout = new Closeout(stack, 'Closeout', { catalog: { policy } });
  const parameter = (id, value) => new CfnParameter(stack, id, { default: value }).valueAsString;
  const [host, port, url] = [
    parameter('Host', 'cache.invalid'),
    parameter('Port', '6380'),
    parameter('Url', 'https://search.invalid'),
  ];
  const erases = new Secret(stack, 'Erases');
  new Secret(stack, 'Reads', { secretName: 'reader' });
  const code = {
    code: Code.fromInline('exports.handler = async () => 1'),
    handler: 'index.handler',
    runtime: Runtime.NODEJS_24_X,
  };
  const [eraseCrm, readCrm] = ['EraseCrm', 'ReadCrm'].map((id) => new LambdaFunction(stack, id, code));
  const logins = { secret: erases.secretArn, verifySecret: parameter('ReaderName', 'reader') };
  const kinds = [
    (n) => ({
      kind: 'dynamodb',
      table: new Table(stack, `T${n}`, { partitionKey }).tableName,
      partitionKey: '{tenant}',
    }),
    (n) => ({ kind: 's3', bucket: new Bucket(stack, `B${n}`).bucketName, prefix: '{tenant}/' }),
    (n) => ({ kind: 'postgres', ...logins, table: `public.t${n}`, column: 'tenant_id' }),
    (n) => ({ kind: 'redis', ...logins, url: `rediss://${host}:${port}`, prefix: `k${n}:{tenant}:` }),
    (n) => ({ kind: 'opensearch', url, auth: 'iam', domain: `domain-${n}`, index: `docs-${n}`, field: 'tenant_id' }),
    () => ({ kind: 'lambda', function: eraseCrm.functionArn, verifyFunction: readCrm.functionName }),
    (n) => ({ kind: 'mysql', ...logins, table: `shop.t${n}`, column: 'tenant_id' }),
    (n) => ({ kind: 'cognito', userPool: parameter(`P${n}`, `us-east-1_Pool${n}`), group: '{tenant}' }),
    (n) => ({ kind: 'secrets', prefix: `service-${n}/{tenant}/` }),
    (n) => ({ kind: 'parameters', prefix: `/service-${n}/{tenant}/` }),
    (n) => ({ kind: 'log-groups', prefix: `/service-${n}/{tenant}/` }),
    (n) => ({ kind: 'stack', name: `service-${n}-{tenant}` }),
  ];
  for (let n = 0; n < 200; n++) closeout.addResource(`r${n}`, kinds[n % kinds.length](n));
  for (const role of [closeout.eraserStoreRole, closeout.verifierStoreRole]) {
    new AccountRootPrincipal().addToAssumeRolePolicy(role.assumeRolePolicy);
  }
  const out = await deployWithOutputs(emulator.endpoint, stack, {
    Table: closeout.table.tableName,
    Worker: closeout.node.findChild('Eraser').function.functionName,
    Eraser: closeout.eraserStoreRole.roleArn,
    Verifier: closeout.verifierStoreRole.roleArn,
  });

  const root = emulatorClientConfig(emulator.endpoint);
  const { Environment } = await new LambdaClient(root).send(
    new GetFunctionConfigurationCommand({ FunctionName: out.Worker }),
  );
  const catalogs = new StoredCatalogs(new DynamoTable(new DynamoDBClient(root), out.Table));
  const { resources } = await catalogs.load(Environment.Variables[ENV.catalogVersion]);
  expect(Object.keys(resources)).toHaveLength(200);
  expect(JSON.stringify(resources)).not.toContain('cdk-token');
  expect([resources.r3.url, resources.r4.url]).toEqual(['rediss://cache.invalid:6380', 'https://search.invalid']);

  async function mayUse(role) {
    const config = await asRole(emulator.endpoint, role);
    const read = (SecretId) => new SecretsManagerClient(config).send(new GetSecretValueCommand({ SecretId }));
    const call = (FunctionName) => new LambdaClient(config).send(new InvokeCommand({ FunctionName }));
    const { r2, r5 } = resources;
    const tries = await Promise.allSettled([
      read(r2.secret),
      call(r5.function),
      read(r2.verifySecret),
      call(r5.verifyFunction),
    ]);
    return tries.map(({ reason }) => reason?.name ?? 'allowed');
  }
  const denied = expect.stringMatching(/^AccessDenied/);
  expect(await mayUse(out.Eraser)).toEqual(['allowed', 'allowed', denied, denied]);
  expect(await mayUse(out.Verifier)).toEqual([denied, denied, 'allowed', 'allowed']);
});
