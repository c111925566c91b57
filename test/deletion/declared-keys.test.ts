import { CreateTableCommand, DynamoDBClient, PutItemCommand, ScanCommand } from '@aws-sdk/client-dynamodb';
import { marshall } from '@aws-sdk/util-dynamodb';
import { describe, expect, it } from 'vitest';
import { checkCatalog } from '../../lib/catalog/check.js';
import { resolveCatalog } from '../../lib/catalog/resolve.js';
import { catalogWarnings } from '../../lib/catalog/warnings.js';
import { realWorld } from '../support/real-world.js';
import { bucket, NO_WAITS, seededWorld, World } from '../support/world.js';

const declaring = (...matches) => matches.map((match) => ({ match, reason: 'Ours.' }));
const files = bucket('files');
const replicated = bucket('files', { replicas: [{ bucket: 'copy', region: 'eu-west-1' }] });
const app = { kind: 'dynamodb', table: 'app', partitionKeyPrefix: '{tenant}#' };
const cache = {
  kind: 'redis',
  url: 'rediss://cache.example.com:6379',
  prefix: '{tenant}:',
  secret: 'a',
  verifySecret: 'b',
};
const search = {
  kind: 'opensearch',
  url: 'https://search.example',
  index: 'docs-*',
  field: 'org',
  secret: 'a',
  verifySecret: 'b',
};

it.each([
  [files, 's3:files-bucket:shared/*', 'shared'],
  [files, 's3:files-bucket:shared/logos/*', 'shared'],
  [files, 's3:files-bucket:shared/logo.png', 'shared'],
  [files, 's3:files-bucket:sys*', 'system'],
  [replicated, 's3:copy:shared/*', 'shared'],
  [app, 'dynamodb:app:CONFIG#*', 'CONFIG'],
  [{ kind: 'dynamodb', table: 'app', partitionKey: '{tenant|upper}-{0..9}' }, 'dynamodb:app:ALL-7', 'all'],
  [{ kind: 'dynamodb', table: 'orders-{tenant}' }, 'dynamodb:orders-archive:*', 'archive'],
  [cache, 'redis:cache.example.com:6379/0:bull:*', 'bull'],
  [search, 'opensearch:docs-2030:global', 'global'],
])('submit and plan refuse a tenant whose locator reaches what is declared (%#)', async (resource, match, tenantId) => {
  const world = new World({ resources: { resource }, noTenantData: declaring(match) });
  for (const path of ['/v1/deletions', '/v1/plans']) {
    const { status, body } = await world.call('POST', path, { tenantId });
    expect([status, body.code, body.detail]).toEqual([403, 'declared-keys', expect.stringContaining(match)]);
  }
  expect(world.table.all()).toEqual([]);
  await world.submit(`not-${tenantId}`);
});

it('an alias that reaches what is declared is refused by its name', async () => {
  const resources = { org: bucket('org', { prefix: 'org/{alias.org}/' }) };
  const world = new World({ resources, noTenantData: declaring('s3:org-bucket:org/shared/*') });
  const { body } = await world.call('POST', '/v1/deletions', { tenantId: 'acme', aliases: { org: 'shared' } });
  expect(body.errors).toMatchObject([{ field: 'aliases.org' }]);
});

it('a tenant whose id only starts like a declared folder, or is declared in another bucket, is erased', async () => {
  const noTenantData = declaring('s3:files-bucket:acme-test/*', 's3:files-bucket:acm/*', 's3:other:acme/*');
  const { world, stores, onlyNeighbour } = seededWorld({ noTenantData });
  expect([(await world.close('acme')).state, stores.dump()]).toEqual(['VERIFIED', onlyNeighbour]);
});

it('a job that was accepted before the prefix was declared stops, and cannot be moved to that catalog', async () => {
  const { world, stores, untouched } = seededWorld();
  const id = await world.submit('acme');
  world.deploy({ resources: { files }, noTenantData: declaring('s3:files-bucket:acme/*') });
  await world.drain();
  const moved = await world.act(id, 'resume', { useCurrentCatalog: true });
  const resumed = await world.act(id, 'resume');
  await world.drain();
  expect([moved.body.code, (await world.job(id)).state], resumed.body.detail).toEqual(['declared-keys', 'BLOCKED']);
  expect(stores.dump()).toEqual(untouched);
});

it('a declared item that an attribute gives to the tenant blocks the job, and declared keys are not drift', async () => {
  const client = new DynamoDBClient({});
  const TableName = `declared-${Date.now()}`;
  await client.send(
    new CreateTableCommand({
      TableName,
      BillingMode: 'PAY_PER_REQUEST',
      KeySchema: [{ AttributeName: 'pk', KeyType: 'HASH' }],
      AttributeDefinitions: [{ AttributeName: 'pk', AttributeType: 'S' }],
    }),
  );
  const items = [{ pk: 'CONFIG#flags', org: 'acme' }, { pk: 'T#acme' }, { pk: 'T#all#plans' }, { pk: 'T#other' }];
  for (const item of items) await client.send(new PutItemCommand({ TableName, Item: marshall(item) }));
  const left = async () => (await client.send(new ScanCommand({ TableName }))).Items.map(({ pk }) => pk.S).sort();
  const noTenantData = declaring(`dynamodb:${TableName}:CONFIG#*`, `dynamodb:${TableName}:T#all#*`);
  const table = { kind: 'dynamodb', table: TableName };

  const world = await realWorld({ resources: { owned: { ...table, attribute: 'org' } }, noTenantData });
  const blocked = await world.close('acme');
  expect([blocked.detail, (await left()).length]).toEqual([expect.stringContaining('noTenantData declares'), 4]);

  await world.actAndDrain(blocked.deletionJobId, 'cancel');
  // A declared item that holds the id would block whatever the locator.
  await client.send(new PutItemCommand({ TableName, Item: marshall({ pk: 'CONFIG#flags' }) }));
  world.deploy({ resources: { keyed: { ...table, partitionKey: 'T#{tenant}' } }, noTenantData });
  expect([(await world.close('acme')).state, await left()]).toEqual([
    'VERIFIED',
    ['CONFIG#flags', 'T#all#plans', 'T#other'],
  ]);
});

describe('the catalog', () => {
  const resolved = (resource, matches = [], policy = {}) =>
    resolveCatalog(
      checkCatalog({
        policy: { ...NO_WAITS, ...policy },
        resources: { resource },
        noTenantData: declaring(...matches),
      }),
    );
  const foldered = bucket('files', { prefix: 'tenants/{tenant}/' });

  it.each([
    ['s3:files-bucket:tenants/*', 'covers all that the resource resource finds'],
    ['s3:files-bucket:*', 'covers all'],
    ['s3:files-bucket:*/logo.png', 'only at its end'],
    ['s3:files-bucket:tenants/{tenant}/keep/*', 'has {tenant}'],
    ['redis:cache:bull:*', 'redis:HOST:PORT/DATABASE:KEY'],
  ])('may not declare %s', (match, message) => expect(() => resolved(foldered, [match])).toThrow(message));

  it('warns of a locator that starts with an id which could be any word', () => {
    expect(catalogWarnings(resolved(files))).toEqual([expect.stringContaining('{tenant}/ starts with the id')]);
    for (const safe of [resolved(foldered), resolved(search), resolved(files, [], { tenantIds: 'uuid' })]) {
      expect(catalogWarnings(safe)).toEqual([]);
    }
  });

  it("warns of a declaration in a store that is no resource's", () => {
    expect(catalogWarnings(resolved(foldered, ['s3:flies-bucket:public/*']))).toEqual([
      expect.stringContaining('protects nothing'),
    ]);
    const silos = { kind: 's3', bucket: 'files-{tenant}' };
    expect(catalogWarnings(resolved(silos, ['s3:files-public:*']))).toEqual([]);
  });
});
