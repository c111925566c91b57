import { CfnResource, NestedStack, RemovalPolicy, Stack, Stage } from 'aws-cdk-lib';
import { Annotations, Match } from 'aws-cdk-lib/assertions';
import { UserPool } from 'aws-cdk-lib/aws-cognito';
import { AttributeType, CfnTable, StreamViewType, Table, TableV2 } from 'aws-cdk-lib/aws-dynamodb';
import { InstanceType, Vpc } from 'aws-cdk-lib/aws-ec2';
import { CfnCacheCluster, CfnReplicationGroup, CfnServerlessCache } from 'aws-cdk-lib/aws-elasticache';
import { Domain, EngineVersion } from 'aws-cdk-lib/aws-opensearchservice';
import {
  AuroraPostgresEngineVersion,
  ClusterInstance,
  Credentials,
  DatabaseCluster,
  DatabaseClusterEngine,
  DatabaseInstance,
  DatabaseInstanceEngine,
  DatabaseInstanceReadReplica,
} from 'aws-cdk-lib/aws-rds';
import { Bucket, CfnBucket } from 'aws-cdk-lib/aws-s3';
import { Secret } from 'aws-cdk-lib/aws-secretsmanager';
import { Construct } from 'constructs';
import { describe, expect, test } from 'vitest';
import { Closeout, LeaseTable, markNoTenantData } from '../../cdk/index.js';
import { allowed, newStack, policy, resources, synth } from './synth.js';

const partitionKey = { name: 'pk', type: AttributeType.STRING };
const keySchema = [{ attributeName: 'pk', keyType: 'HASH' }];
const env = { account: '111111111111', region: 'us-east-1' };

/** The paths that synth names. The catalog has the table `app` and the bucket `uploads`. */
function uncovered(build, stack = newStack({ env }), noTenantData = []) {
  try {
    synth(
      { catalog: { policy, resources, noTenantData } },
      (closeout) => build(closeout, stack, stack.node.root),
      stack,
    );
    return [];
  } catch (error) {
    const paths = [...error.message.matchAll(/(\S+) is not in the catalog.*markNoTenantData/g)];
    if (paths.length === 0) throw error;
    return paths.map(([, path]) => path.replace(/\/Resource$/, '')).sort();
  }
}

test('every table and bucket that the catalog lacks fails synth, however and wherever it was made', () => {
  const found = uncovered((_, stack, app) => {
    new Table(stack, 'Table', { partitionKey });
    new TableV2(stack, 'Global', { partitionKey });
    new CfnTable(stack, 'L1Table', { keySchema });
    new CfnBucket(stack, 'L1Bucket');
    new CfnResource(stack, 'Raw', { type: 'AWS::S3::Bucket' });
    new Bucket(new NestedStack(stack, 'Nested'), 'Bucket');
    new Bucket(new Stack(app, 'Other'), 'Bucket');
  });
  expect(found).toEqual([
    'Other/Bucket',
    'Test/Global',
    'Test/L1Bucket',
    'Test/L1Table',
    'Test/Nested/Bucket',
    'Test/Raw',
    'Test/Table',
  ]);
});

test("a store in a tenant's stack passes only if it goes with that, and the stack is not a shared one", () => {
  const removalPolicy = RemovalPolicy.DESTROY;
  const found = uncovered(
    (closeout, stack, app) => {
      closeout.addStacks('silo', { name: 'app-{tenant}' });
      closeout.addResource('orders', { kind: 'dynamodb', table: 'orders-{tenant}' });
      const [silo, pooled] = ['app-acme', 'app-pooled'].map((name) => new Stack(app, name, { env }));
      new Table(silo, 'Orders', { partitionKey, tableName: 'orders-acme' });
      new Table(silo, 'Goes', { partitionKey, removalPolicy });
      new CfnTable(new NestedStack(silo, 'Nested'), 'Goes', { keySchema });
      new Bucket(silo, 'Emptied', { removalPolicy, autoDeleteObjects: true });
      new Table(silo, 'Retained', { partitionKey });
      const pointInTimeRecoverySpecification = { pointInTimeRecoveryEnabled: true };
      new Table(silo, 'BackedUp', { partitionKey, removalPolicy, pointInTimeRecoverySpecification });
      new Bucket(silo, 'Full', { removalPolicy });
      new Table(pooled, 'App', { partitionKey, tableName: 'app' });
      for (const shared of [stack, pooled]) new Table(shared, 'Forgotten', { partitionKey, removalPolicy });
    },
    newStack({ env }, 'app-prod'),
  );
  expect(found).toEqual([
    'app-acme/BackedUp',
    'app-acme/Full',
    'app-acme/Retained',
    'app-pooled/Forgotten',
    'app-prod/Forgotten',
  ]);
});

test('those in the catalog by reference, by name or as a replica pass, as do marked ones and a LeaseTable', () => {
  const found = uncovered((closeout, stack, app) => {
    const other = new Stack(app, 'Other', { env });
    const locator = { partitionKey: '{tenant}' };
    closeout.addTable('a', new Table(other, 'Table', { partitionKey }), locator);
    closeout.addTable('b', new TableV2(stack, 'Global', { partitionKey }), locator);
    closeout.addResource('c', { kind: 'dynamodb', table: new CfnTable(stack, 'L1', { keySchema }).ref, ...locator });
    const replicas = [{ bucket: new Bucket(other, 'Replica').bucketName }];
    closeout.addBucket('d', new Bucket(stack, 'Files'), { prefix: '{tenant}/', replicas });
    new Table(other, 'Named', { partitionKey, tableName: 'app' });
    new CfnBucket(stack, 'Uploads', { bucketName: 'uploads' });
    new LeaseTable(other, 'Leases');
    const website = new Construct(stack, 'Website');
    markNoTenantData(website, 'Public pages.');
    new Bucket(website, 'Pages');
  });
  expect(found).toEqual([]);
});

test('a namesake is not taken for the store in the catalog', () => {
  const found = uncovered((closeout, stack, app) => {
    closeout.addBucket('files', new Bucket(stack, 'Files'), { prefix: '{tenant}/' });
    new Bucket(new Stack(app, 'SameId', { env }), 'Files');
    new Bucket(stack, 'SameName', { bucketName: 'app' });
    const named = { partitionKey, tableName: 'app' };
    new Table(new Stack(app, 'Region', { env: { ...env, region: 'eu-west-1' } }), 'App', named);
    new Table(new Stack(app, 'Account', { env: { ...env, account: '222222222222' } }), 'App', named);
  });
  expect(found).toEqual(['Account/App', 'Region/App', 'SameId/Files', 'Test/SameName']);
});

test("another Closeout's catalog counts", () => {
  const found = uncovered((_, __, app) => {
    const staging = new Stack(app, 'Staging');
    const closeout = new Closeout(staging, 'Closeout', { catalog: { policy } });
    closeout.addBucket('files', new Bucket(staging, 'Files'), { prefix: '{tenant}/' });
  });
  expect(found).toEqual([]);
});

test('inside a stage, only that stage is checked', () => {
  const outside = newStack();
  new Bucket(outside, 'Artifacts');
  const stack = new Stack(new Stage(outside.node.root, 'Prod'), 'Product');
  expect(uncovered(() => new Bucket(stack, 'Files'), stack)).toEqual(['Prod/Product/Files']);
});

test.each([[''], [' '], [undefined]])('the reason %j is refused', (reason) => {
  expect(() => markNoTenantData(new Bucket(newStack(), 'Files'), reason)).toThrow(/Test\/Files.*needs a reason/);
});

describe('user pools, databases, caches and search domains', () => {
  const engine = DatabaseClusterEngine.auroraPostgres({ version: AuroraPostgresEngineVersion.of('17.5', '17') });
  const rows = (secret, more = {}) => ({
    kind: 'postgres',
    table: 'public.notes',
    column: 'tenant_id',
    secret,
    verifySecret: 'reader',
    ...more,
  });

  function storesIn(stack) {
    const vpc = new Vpc(stack, 'Vpc');
    return {
      vpc,
      instance: (id, props?) =>
        new DatabaseInstance(stack, id, { vpc, engine: DatabaseInstanceEngine.POSTGRES, ...props }),
      cluster: (id) => new DatabaseCluster(stack, id, { vpc, engine, writer: ClusterInstance.serverlessV2('Writer') }),
      group: (id, props?) => new CfnReplicationGroup(stack, id, { replicationGroupDescription: id, ...props }),
      domain: (id, props?) => new Domain(stack, id, { version: EngineVersion.OPENSEARCH_2_19, ...props }),
    };
  }

  test("fail synth unless they are marked, but a cluster's instances and a read replica go with their source", () => {
    const found = uncovered((_, stack) => {
      const { vpc, instance, cluster, group, domain } = storesIn(stack);
      new UserPool(stack, 'Users');
      const replica = { vpc, sourceDatabaseInstance: instance('Db'), instanceType: new InstanceType('t4g.micro') };
      new DatabaseInstanceReadReplica(stack, 'Replica', replica);
      cluster('Aurora');
      group('Group');
      new CfnServerlessCache(stack, 'Serverless', { engine: 'valkey', serverlessCacheName: 'quotas' });
      new CfnCacheCluster(stack, 'Node', { engine: 'redis', cacheNodeType: 'cache.t4g.micro', numCacheNodes: 1 });
      domain('Search');
      markNoTenantData(new UserPool(stack, 'Staff'), 'Our own staff.');
    });
    expect(found).toEqual(['Aurora', 'Db', 'Group', 'Node', 'Search', 'Serverless', 'Users'].map((id) => `Test/${id}`));
  });

  test('pass if a token of the catalog leads to them, even from another stack, or through a secret or a proxy', () => {
    const found = uncovered((closeout, _, app) => {
      const { vpc, instance, cluster, group, domain } = storesIn(new Stack(app, 'Data', { env }));
      closeout.addResource('host', rows('a', { host: cluster('ByHost').clusterEndpoint.hostname }));
      closeout.addResource('secret', rows(instance('BySecret').secret.secretArn));
      const proxied = cluster('ByProxy');
      const proxy = proxied.addProxy('Proxy', { vpc, secrets: [proxied.secret] });
      closeout.addResource('proxy', rows('b', { host: proxy.endpoint }));
      const url = `redis://${group('Group').attrPrimaryEndPointAddress}:6379`;
      closeout.addResource('cache', { kind: 'redis', url, prefix: 's:{tenant}:' });
      closeout.addOpenSearch('search', domain('Search'), { index: 'docs', field: 'tenant_id' });
      instance('Forgotten');
      group('Other');
    });
    expect(found).toEqual(['Data/Forgotten', 'Data/Other']);
  });

  test('pass if they were given to a helper, even with a host name of your own', () => {
    const stack = newStack({ env });
    const { vpc, instance } = storesIn(stack);
    const [secret, verifySecret] = ['eraser', 'reader'].map((id) => Secret.fromSecretNameV2(stack, id, id));
    const build = (closeout) => {
      closeout.addMysql('notes', instance('Db'), {
        secret,
        verifySecret,
        host: 'db.internal',
        table: 'app.notes',
        column: 'tenant_id',
      });
      instance('Forgotten');
    };
    expect(() => synth({ catalog: { policy }, vpc }, build, stack)).toThrow(/^(?!.*Test\/Db).*Test\/Forgotten/s);
  });

  test('pass if the catalog holds their physical name, or that of their secret, and not a longer one', () => {
    const found = uncovered((closeout, stack) => {
      const { instance, group, domain } = storesIn(stack);
      instance('BySecret', { credentials: Credentials.fromGeneratedSecret('eraser', { secretName: 'db-eraser' }) });
      closeout.addResource('secret', rows('db-eraser'));
      closeout.addResource('host', rows('a', { host: 'shop-db.abc123.us-east-1.rds.amazonaws.com' }));
      const url = 'rediss://master.shop-cache.abc123.use1.cache.amazonaws.com:6379';
      closeout.addResource('cache', { kind: 'redis', url, prefix: 's:{tenant}:' });
      const search = 'https://vpc-shop-docs-abc123.us-east-1.es.amazonaws.com';
      closeout.addResource('search', { kind: 'opensearch', url: search, index: 'docs', field: 'tenant_id' });
      instance('Db', { instanceIdentifier: 'shop-db' });
      group('Cache', { replicationGroupId: 'shop-cache' });
      domain('Search', { domainName: 'shop-docs' });
      instance('ShortDb', { instanceIdentifier: 'shop' });
      group('ShortCache', { replicationGroupId: 'shop' });
      domain('ShortSearch', { domainName: 'shop' });
    });
    expect(found).toEqual(['Test/ShortCache', 'Test/ShortDb', 'Test/ShortSearch']);
  });
});

describe('a catalogued table that keeps erased items', () => {
  const recovery = { pointInTimeRecoverySpecification: { pointInTimeRecoveryEnabled: true } };
  const approval = { retention: '35d', approvedBy: 'legal', inaccessibleBecause: 'Only an operator can restore it.' };

  function warnings(exceptions) {
    const stack = newStack({ env });
    const build = (closeout) => {
      const add = (name, table) => closeout.addTable(name, table, { partitionKey: '{tenant}' });
      add('plain', new Table(stack, 'Plain', { partitionKey }));
      add('orders', new Table(stack, 'Orders', { partitionKey, ...recovery }));
      add('users', new TableV2(stack, 'Users', { partitionKey, ...recovery }));
      add('feed', new Table(stack, 'Feed', { partitionKey, stream: StreamViewType.OLD_IMAGE }));
      markNoTenantData(new Table(stack, 'Rates', { partitionKey, ...recovery }), 'Exchange rates.');
    };
    synth({ catalog: { policy, exceptions } }, build, stack);
    const found = Annotations.fromStack(stack).findWarning('*', Match.stringLikeRegexp('exception'));
    return found.map(({ id, entry }) => `${id} ${/kind: .*?\]/.exec(entry.data)}`).sort();
  }

  test('gets a warning that says which exception to add', () => {
    expect(warnings({ pitr: { kind: 'dynamodb-backups', covers: ['feed'], ...approval } })).toEqual([
      '/Test/Feed/Resource kind: dynamodb-streams and covers: [feed]',
      '/Test/Orders/Resource kind: dynamodb-backups and covers: [orders]',
      '/Test/Users/Resource kind: dynamodb-backups and covers: [users]',
    ]);
  });

  test('gets none once it has that exception', () => {
    const pitr = { kind: 'dynamodb-backups', covers: ['orders', 'users'], ...approval };
    expect(warnings({ pitr, stream: { kind: 'declared', covers: ['feed'], ...approval } })).toEqual([]);
  });
});

test('a user pool passes once it is added', () => {
  const found = uncovered((closeout, stack) => {
    closeout.addUserPool('users', new UserPool(stack, 'Users'), { group: '{tenant}' });
    new UserPool(stack, 'Other');
  });
  expect(found).toEqual(['Test/Other']);
});

test("a tenant's own bucket passes by the template of its name, which narrows the grants", () => {
  const addSilos = (closeout, stack) => {
    closeout.addBuckets('silos', { bucket: `files-{tenant}-${stack.account}` });
    new Bucket(stack, 'Silo', { bucketName: `files-acme-${stack.account}` });
  };
  const template = synth({ catalog: { policy } }, addSilos);
  expect(allowed(template, 'EraserStoreRole', 's3:DeleteBucket')).toEqual([
    'arn:<AWS::Partition>:s3:::files-*-<AWS::AccountId>',
  ]);
  expect(allowed(template, 'VerifierStoreRole', 's3:DeleteBucket')).toEqual([]);
  const found = uncovered((closeout, stack) => {
    addSilos(closeout, stack);
    new Bucket(stack, 'Logs', { bucketName: `logs-acme-${stack.account}` });
  });
  expect(found).toEqual(['Test/Logs']);
});

test("a store passes in a tenant's stack, but not in a shared stack that is named like one", () => {
  const build = (closeout, home, app) => {
    closeout.addStacks('silo', { name: 'tenant-{tenant}' });
    const others = ['tenant-acme', 'tenant-pooled', 'other'].map((id) => new Stack(app, id, { env }));
    for (const stack of [home, ...others])
      new Table(stack, 'Orders', { partitionKey, removalPolicy: RemovalPolicy.DESTROY });
  };
  const found = uncovered(build, newStack({ env }, 'tenant-admin'), [
    { match: 'stack:tenant-pooled', reason: 'Shared.' },
  ]);
  expect(found).toEqual(['other/Orders', 'tenant-admin/Orders', 'tenant-pooled/Orders']);
});
