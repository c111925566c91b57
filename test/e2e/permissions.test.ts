// The roles are those that the construct deploys. Only their trust is widened, so that a test can act as them.
import {
  DeleteItemCommand,
  DynamoDBClient,
  GetItemCommand,
  PutItemCommand,
  ScanCommand,
} from '@aws-sdk/client-dynamodb';
import { GenerateMacCommand, KMSClient, SignCommand } from '@aws-sdk/client-kms';
import { DeleteObjectCommand, ListObjectVersionsCommand, PutObjectCommand, S3Client } from '@aws-sdk/client-s3';
import { AssumeRoleCommand, STSClient } from '@aws-sdk/client-sts';
import { fromTemporaryCredentials } from '@aws-sdk/credential-providers';
import { AttributeType, Table } from 'aws-cdk-lib/aws-dynamodb';
import { AccountRootPrincipal, Role } from 'aws-cdk-lib/aws-iam';
import { Bucket } from 'aws-cdk-lib/aws-s3';
import { beforeAll, describe, expect, test } from 'vitest';
import { Closeout } from '../../cdk/index.js';
import { ROUTE_GRANTS } from '../../cdk/internal/route-grants.js';
import { ROUTES, routesOf } from '../../cdk/internal/routes.js';
import { storeContext } from '../../lib/aws/store-context.js';
import { StoreSessions } from '../../lib/aws/store-sessions.js';
import { checkCatalog } from '../../lib/catalog/check.js';
import { resolveCatalog } from '../../lib/catalog/resolve.js';
import { apiAs, asRole, deployWithOutputs } from '../cdk/cdk-deploy.js';
import { newStack, policiesOf, policy, resources, settlement, synth, text } from '../cdk/synth.js';
import { isLike } from '../support/table-writes.js';
import { aws, endpoint } from './harness.js';

const GRANTS = [...new Set(Object.values(ROUTE_GRANTS).flat())];
const DENIED = { name: expect.stringMatching(/^AccessDenied/) };
const PREFIX = 'tenants/{tenant}/';
const capital = (grant) => grant[0].toUpperCase() + grant.slice(1);

let out;
const as = (name) => asRole(endpoint, out[`${name}Arn`]);

beforeAll(async () => {
  const stack = newStack({}, 'Permissions');
  const table = new Table(stack, 'Orders', { partitionKey: { name: 'pk', type: AttributeType.STRING } });
  const bucket = new Bucket(stack, 'Files');
  const closeout = new Closeout(stack, 'Closeout', { catalog: { policy } });
  closeout.addTable('orders', table, { partitionKey: '{tenant}' });
  closeout.addBucket('files', bucket, { prefix: PREFIX });

  const part = (path) => path.split('/').reduce((scope, id) => scope.node.findChild(id), closeout);
  const outputs = {
    Url: closeout.apiUrl,
    TableName: table.tableName,
    BucketName: bucket.bucketName,
    ControlTable: closeout.table.tableName,
    SigningKey: part('State/SigningKey').keyArn,
    ReferenceKey: part('State/ReferenceKey').keyArn,
    EraserStoreArn: closeout.eraserStoreRole.roleArn,
    VerifierStoreArn: closeout.verifierStoreRole.roleArn,
  };
  for (const name of ['Api', 'Coordinator', 'Eraser', 'Verifier']) {
    const role = part(`${name}/Handler/Role`);
    new AccountRootPrincipal().addToAssumeRolePolicy(role.assumeRolePolicy);
    outputs[`${name}Arn`] = role.roleArn;
  }
  for (const name of [...GRANTS.map(capital), 'Guard']) {
    const role = new Role(stack, name, { assumedBy: new AccountRootPrincipal() });
    closeout[`grant${name}`](role);
    outputs[`${name}Arn`] = role.roleArn;
  }
  out = await deployWithOutputs(endpoint, stack, outputs);

  for (const tenant of ['acme', 'acme-test']) {
    await new DynamoDBClient(aws).send(new PutItemCommand({ TableName: out.TableName, Item: { pk: { S: tenant } } }));
    await new S3Client(aws).send(new PutObjectCommand({ ...objectOf(tenant), Body: 'a' }));
  }
});

const objectOf = (tenant) => ({ Bucket: out.BucketName, Key: `tenants/${tenant}/a` });
const itemOf = (tenant) => ({ TableName: out.TableName, Key: { pk: { S: tenant } } });
const list = (config, Prefix) =>
  new S3Client(config).send(new ListObjectVersionsCommand({ Bucket: out.BucketName, Prefix }));
const remove = (config, tenant) => new S3Client(config).send(new DeleteObjectCommand(objectOf(tenant)));

describe('the functions', () => {
  test('the verifier cannot delete, even with all that its store role allows', async () => {
    const own = await as('Verifier');
    const whole = { params: { RoleArn: out.VerifierStoreArn }, masterCredentials: own.credentials, clientConfig: own };
    const store = { ...own, credentials: await fromTemporaryCredentials(whole)() };
    expect((await list(store, 'tenants/acme-test/')).Versions).toHaveLength(1);

    for (const config of [own, store]) {
      const dynamodb = new DynamoDBClient(config);
      await expect(remove(config, 'acme-test')).rejects.toMatchObject(DENIED);
      await expect(dynamodb.send(new DeleteItemCommand(itemOf('acme-test')))).rejects.toMatchObject(DENIED);
    }
    const asEraser = new AssumeRoleCommand({ RoleArn: out.EraserStoreArn, RoleSessionName: 'test' });
    await expect(new STSClient(own).send(asEraser)).rejects.toMatchObject(DENIED);
  });

  test('only the coordinator can sign', async () => {
    const request = { KeyId: out.SigningKey, Message: Buffer.from('a'), SigningAlgorithm: 'ECDSA_SHA_256' };
    const sign = async (name) => new KMSClient(await as(name)).send(new SignCommand(request));
    expect(await sign('Coordinator')).toHaveProperty('Signature');
    for (const name of ['Eraser', 'Verifier', 'Api']) await expect(sign(name)).rejects.toMatchObject(DENIED);
  });

  test("one tenant's session cannot reach another's objects, and the eraser's own role reaches none", async () => {
    const own = await as('Eraser');
    const files = { kind: 's3', bucket: out.BucketName, prefix: PREFIX };
    const catalog = resolveCatalog(checkCatalog({ policy, resources: { files } }));
    const { credentials } = storeContext(
      {
        sessions: new StoreSessions(new STSClient(own)),
        access: 'erase',
        roleArn: out.EraserStoreArn,
        region: aws.region,
      },
      {
        catalog,
        target: catalog.targets[0],
        targets: catalog.targets,
        subject: { tenantId: 'acme', generation: 1, aliases: {} },
        purpose: 'test',
      },
    ).aws;
    const session = { ...own, credentials };

    await expect(remove(own, 'acme')).rejects.toMatchObject(DENIED);
    await expect(remove(session, 'acme-test')).rejects.toMatchObject(DENIED);
    for (const prefix of ['tenants/acme-test/', 'tenants/acme', 'tenants/']) {
      await expect(list(session, prefix)).rejects.toMatchObject(DENIED);
    }
    await remove(session, 'acme');
    expect((await list(aws, '')).Versions.map(({ Key }) => Key)).toEqual(['tenants/acme-test/a']);
  });
});

// The emulator does not evaluate `dynamodb:LeadingKeys`, so these read the policies.
describe('in the control table', () => {
  const [ref, job] = ['ab'.repeat(32), '3f2b8c1e-7a4d-4e9b-8c21-0d5e6f7a8b9c'];
  const RECORDS = {
    tenant: `TENANT#${ref}`,
    alias: `ALIAS#${ref}`,
    job: `JOB#${job}`,
    task: `TASKS#${job}`,
    values: `VALUES#${job}`,
    rate: `RATE#${ref}`,
    jobEvidence: `EVIDENCE#${job}`,
    tenantEvidence: `EVIDENCE#tenant:${ref}`,
    pauseEvidence: 'EVIDENCE#brake',
    pause: 'BRAKE',
    starts: 'STARTS',
    ledger: `LEDGER#${ref}`,
    entry: `ENTRY#${ref}`,
    payout: `PAYOUT#${ref}`,
    settlementLease: 'LEASE#settlement-3',
    reconciliationLease: 'LEASE#reconciliation',
    reconciliation: 'RECONCILIATION',
    event: `OFFBOARDING#${job}`,
    catalog: `CATALOG#${ref}`,
  };
  const offboarding = { eventPattern: { source: ['shop'], detailType: ['Left'] }, tenantIdPath: '$.detail.id' };
  const template = synth({ catalog: { policy, resources, settlement }, offboarding });

  /** The kinds of record that a role may change in any way. */
  function writable(role) {
    const statements = ['AWS::IAM::Policy', 'AWS::IAM::ManagedPolicy']
      .flatMap((type) => policiesOf(template, role, type))
      .flatMap(({ Statement }) => Statement)
      .filter(({ Resource }) => [Resource].flat().some((each) => /^(\*|<StateTable>)/.test(text(each))))
      .filter(({ Action }) =>
        [Action]
          .flat()
          .some((action) => /^dynamodb:(?!(Batch)?GetItem|Query|Scan|ConditionCheck|Describe)/.test(action)),
      );
    const patterns = statements.map(
      ({ Condition }) => Condition?.['ForAllValues:StringLike']?.['dynamodb:LeadingKeys'] ?? ['*'],
    );
    return Object.keys(RECORDS).filter((kind) => patterns.some((each) => isLike(each, RECORDS[kind])));
  }

  test.each([
    ['Eraser', ['task', 'rate']],
    ['Verifier', ['task', 'values', 'rate']],
    ['Coordinator', ['job', 'task', 'values', 'jobEvidence', 'pauseEvidence', 'pause', 'starts', 'ledger']],
    ['Settlement', ['ledger', 'payout', 'settlementLease']],
    ['Reconciliation', ['reconciliationLease', 'reconciliation']],
    ['Offboarding', ['tenant', 'alias', 'job', 'jobEvidence', 'event']],
    ['Catalog', ['catalog']],
  ])('the %s role is refused every write but to %j', (name, kinds) => {
    expect(writable(`${name}HandlerRole`)).toEqual(kinds);
  });

  test('the role that seals offboarding events is refused every write', () => {
    expect(policiesOf(template, 'OffboardingIntakeRole', 'AWS::IAM::Policy')).toHaveLength(1);
    expect(writable('OffboardingIntakeRole')).toEqual([]);
  });

  test("the API's role is refused writes to catalogs and to what workers found", () => {
    const own = writable('ApiHandlerRole');
    expect(Object.keys(RECORDS).filter((kind) => !own.includes(kind))).toEqual([
      'task',
      'values',
      'rate',
      'event',
      'catalog',
    ]);
  });
});

describe('the grants', () => {
  test('a submitter cannot release a hold or attest, and whoever holds cannot submit', async () => {
    const [billing, legal] = [apiAs(await as('Submit'), out.Url), apiAs(await as('Hold'), out.Url)];
    const hold = { tenantId: 'umbrella', holdId: 'case-1' };
    const statusOf = async (api, path, body) => (await api.send('POST', path, { body: JSON.stringify(body) })).status;
    await legal.post('/v1/tenants/hold', hold);
    expect(await statusOf(legal, '/v1/deletions', { tenantId: 'umbrella' })).toBe(403);

    const { deletionJobId } = await billing.post('/v1/deletions', { tenantId: 'umbrella' });
    expect(await statusOf(billing, '/v1/tenants/release', hold)).toBe(403);
    expect(await statusOf(billing, `/v1/deletions/${deletionJobId}/attest`, {})).toBe(403);
    expect((await legal.post('/v1/tenants/status', { tenantId: 'umbrella' })).holds).toHaveLength(1);
    expect((await legal.post('/v1/tenants/release', hold)).holds).toEqual([]);
  });

  test('a reader gets totals but no list of tenants, and only an approver can approve', async () => {
    const allowed = async (method, path) => {
      const replies = ['Read', 'Finance', 'Payouts', 'Approve'].map(async (name) => {
        const { status } = await apiAs(await as(name), out.Url).send(method, path);
        return status === 403 ? [] : name;
      });
      return (await Promise.all(replies)).flat();
    };
    expect(await allowed('GET', '/v1/balances')).toEqual(['Read', 'Finance']);
    expect(await allowed('POST', '/v1/balances/search')).toEqual(['Finance']);
    expect(await allowed('GET', '/v1/approvals')).toEqual(['Finance', 'Payouts', 'Approve']);
    expect(await allowed('POST', `/v1/payouts/${'a'.repeat(32)}/approve`)).toEqual(['Approve']);
  });

  test.each(GRANTS)('%s opens its own routes and no other', async (grant) => {
    const api = apiAs(await as(capital(grant)), out.Url);
    const opened = [];
    for (const route of ROUTES) {
      const [method, path] = route.replace(/\{\w+\}/, '3f2b8c1e-7a4d-4e9b-8c21-0d5e6f7a8b9c').split(' ');
      // A field that no route knows, so that nothing is changed.
      const { status } = await api.send(method, path, method === 'POST' ? { body: '{"unknown":1}' } : {});
      if (status !== 403) opened.push(route);
    }
    expect(opened.sort()).toEqual(routesOf(grant).sort());
  });

  test('the guard can name a tenant and read it, but cannot open it or list others', async () => {
    const config = await as('Guard');
    const dynamodb = new DynamoDBClient(config);
    const mac = { KeyId: out.ReferenceKey, MacAlgorithm: 'HMAC_SHA_256', Message: Buffer.from('acme') };
    const { Mac } = await new KMSClient(config).send(new GenerateMacCommand(mac));
    const Key = { pk: { S: `TENANT#${Buffer.from(Mac).toString('hex')}` }, sk: { S: 'STATE' } };
    const TableName = out.ControlTable;
    await dynamodb.send(new GetItemCommand({ TableName, Key }));
    for (const command of [
      new PutItemCommand({ TableName, Item: Key }),
      new DeleteItemCommand({ TableName, Key }),
      new ScanCommand({ TableName }),
    ]) {
      await expect(dynamodb.send(command)).rejects.toMatchObject(DENIED);
    }
  });
});
