import { CfnParameter, Stack } from 'aws-cdk-lib';
import { Template } from 'aws-cdk-lib/assertions';
import { SecurityGroup, SubnetType, Vpc } from 'aws-cdk-lib/aws-ec2';
import { CfnCacheCluster, CfnReplicationGroup, CfnServerlessCache } from 'aws-cdk-lib/aws-elasticache';
import { Code, Function as LambdaFunction, Runtime } from 'aws-cdk-lib/aws-lambda';
import { Domain, EngineVersion } from 'aws-cdk-lib/aws-opensearchservice';
import {
  AuroraPostgresEngineVersion,
  ClusterInstance,
  DatabaseCluster,
  DatabaseClusterEngine,
  DatabaseInstance,
  DatabaseInstanceEngine,
} from 'aws-cdk-lib/aws-rds';
import { Secret } from 'aws-cdk-lib/aws-secretsmanager';
import { describe, expect, test } from 'vitest';
import { allowed, newStack, policy, propertiesOf, resources, settlement, synth, text } from './synth.js';

const attributes = (value) => text(value, { attributes: true });

describe('stores in a VPC, added by reference', () => {
  const stack = newStack();
  const vpc = new Vpc(stack, 'Vpc');
  const template = synth(
    { catalog: { policy, settlement }, vpc },
    (closeout) => {
      const logins = {
        secret: new Secret(stack, 'Erases'),
        verifySecret: Secret.fromSecretNameV2(stack, 'Reads', 'reader'),
      };
      const rows = (table) => ({ ...logins, table, column: 'tenant_id' });
      const instance = new DatabaseInstance(stack, 'Db', {
        vpc,
        engine: DatabaseInstanceEngine.POSTGRES,
        databaseName: 'app',
      });
      closeout.addPostgres('projects', instance, rows('public.projects'));
      closeout.addPostgres('tasks', instance, rows('public.tasks'));
      const orders = { ...rows('shop.orders'), secret: new Secret(stack, 'ErasesOrders') };
      closeout.addMysql(
        'orders',
        new DatabaseInstance(stack, 'Shop', { vpc, engine: DatabaseInstanceEngine.MYSQL }),
        orders,
      );
      closeout.addPostgres('silos', instance, { ...logins, schema: 'ws_{tenant}' });
      closeout.addPostgres('users', instance, { ...rows('public.users'), column: 'tenant_ids', member: '{tenant}' });
      const aurora = {
        vpc,
        engine: DatabaseClusterEngine.auroraPostgres({ version: AuroraPostgresEngineVersion.of('17.5', '17') }),
        writer: ClusterInstance.serverlessV2('Writer'),
      };
      const events = { ...rows('public.events'), secret: new Secret(stack, 'ErasesEvents') };
      closeout.addPostgres('events', new DatabaseCluster(stack, 'Aurora', aurora), events);

      const domain = new Domain(stack, 'Search', {
        vpc,
        version: EngineVersion.OPENSEARCH_2_19,
        zoneAwareness: { enabled: true },
        capacity: { dataNodes: 2 },
      });
      closeout.addOpenSearch('search', domain, { index: 'docs', field: 'tenant_id' });

      const groupOf = (id) => [new SecurityGroup(stack, `${id}Group`, { vpc }).securityGroupId];
      const group = (id, props) =>
        new CfnReplicationGroup(stack, id, {
          replicationGroupDescription: id,
          securityGroupIds: groupOf(id),
          ...props,
        });
      const single = group('Single', { transitEncryptionEnabled: true });
      const iam = { auth: 'iam', user: 'eraser', verifyUser: 'reader' };
      closeout.addRedis('sessions', single, { prefix: 's:{tenant}:', ...iam });
      closeout.addRedis('pages', single, { prefix: 'p:{tenant}:', ...logins });
      closeout.addRedis('sharded', group('Sharded', { numNodeGroups: 3, port: 7000 }), { prefix: '{tenant}:' });
      const serverless = { engine: 'valkey', serverlessCacheName: 'quotas', securityGroupIds: groupOf('Serverless') };
      closeout.addRedis('quotas', new CfnServerlessCache(stack, 'Serverless', serverless), { key: '{tenant}', ...iam });
      const node = {
        engine: 'redis',
        cacheNodeType: 'cache.t4g.micro',
        numCacheNodes: 1,
        vpcSecurityGroupIds: groupOf('Node'),
      };
      closeout.addRedis('locks', new CfnCacheCluster(stack, 'Node', node), { key: '{tenant}' });

      const code = { code: Code.fromInline('//'), handler: 'index.handler', runtime: Runtime.NODEJS_24_X };
      const verifyFunction = LambdaFunction.fromFunctionName(stack, 'ReadCrm', 'read-crm');
      closeout.addFunctions('crm', { function: new LambdaFunction(stack, 'EraseCrm', code), verifyFunction });
    },
    stack,
  );

  test('only the eraser and the verifier join it', () => {
    const joined = Object.entries(propertiesOf(template, 'AWS::Lambda::Function')).filter(([, fn]) => fn.VpcConfig);
    expect(joined.map(([id]) => id)).toEqual(['EraserHandlerFunction', 'VerifierHandlerFunction']);
    for (const [id, { VpcConfig }] of joined) {
      expect(VpcConfig.SecurityGroupIds.map(text)).toEqual(['<NetworkWorkers>']);
      expect(VpcConfig.SubnetIds.map(text).join()).toMatch(/^(<VpcPrivate\w+>,?)+$/);
      expect(allowed(template, id.replace('Function', 'Role'), 'ec2:CreateNetworkInterface')).toEqual(['*']);
    }
  });

  test("each store's port is opened to them, once", () => {
    const rules = Object.values(propertiesOf(template, 'AWS::EC2::SecurityGroupIngress'));
    expect(new Set(rules.map((rule) => text(rule.SourceSecurityGroupId)))).toEqual(new Set(['<NetworkWorkers>']));
    expect(rules.map(({ GroupId, FromPort }) => `${text(GroupId)} ${attributes(FromPort)}`).sort()).toEqual([
      '<AuroraSecurityGroup> <Aurora.Endpoint.Port>',
      '<DbSecurityGroup> <Db.Endpoint.Port>',
      '<NodeGroup> 6379',
      '<SearchSecurityGroup> 443',
      '<ServerlessGroup> 6379',
      '<ShardedGroup> 7000',
      '<ShopSecurityGroup> <Shop.Endpoint.Port>',
      '<SingleGroup> 6379',
    ]);
  });

  test('the catalog gets their addresses', () => {
    const { Deferred } = propertiesOf(template, 'Custom::CloseoutCatalog').CatalogVersion;
    expect(
      Object.fromEntries(Deferred.map(({ Path, Value }) => [Path.slice(1).join('.'), attributes(Value)])),
    ).toMatchObject({
      'projects.secret': '<Erases>',
      'projects.host': '<Db.Endpoint.Address>',
      'projects.port': '<Db.Endpoint.Port>',
      'orders.secret': '<ErasesOrders>',
      'orders.host': '<Shop.Endpoint.Address>',
      'events.host': '<Aurora.Endpoint.Address>',
      'search.url': 'https://<Search.DomainEndpoint>',
      'sessions.url': 'rediss://<Single.PrimaryEndPoint.Address>:<Single.PrimaryEndPoint.Port>',
      'sharded.url': 'redis://<Sharded.ConfigurationEndPoint.Address>:<Sharded.ConfigurationEndPoint.Port>',
      'quotas.url': 'rediss://<Serverless.Endpoint.Address>:<Serverless.Endpoint.Port>',
      'locks.url': 'redis://<Node.RedisEndpoint.Address>:<Node.RedisEndpoint.Port>',
      'crm.function': '<EraseCrm.Arn>',
    });
  });

  test('the verifier is granted its own secret, user and function', () => {
    const here = (service) => `arn:<AWS::Partition>:${service}:<AWS::Region>:<AWS::AccountId>`;
    const may = (action) => allowed(template, 'VerifierStoreRole', action);
    const secret = `${here('secretsmanager')}:secret:reader`;
    expect(may('secretsmanager:GetSecretValue')).toEqual([secret, `${secret}-??????`]);
    expect(may('lambda:InvokeFunction')).toEqual([`${here('lambda')}:function:read-crm`]);
    expect(may('es:ESHttpGet')).toEqual([`${here('es')}:domain/<Search>/*`]);
    expect(may('elasticache:Connect')).toEqual(
      ['replicationgroup:<Single>', 'serverlesscache:<Serverless>', 'user:reader'].map(
        (each) => `${here('elasticache')}:${each}`,
      ),
    );
  });
});

test("the user's own subnets and groups are used, and a database's stack does not come to depend on Closeout's", () => {
  const data = newStack({}, 'Data');
  const vpc = new Vpc(data, 'Vpc', {
    subnetConfiguration: [{ name: 'inner', subnetType: SubnetType.PRIVATE_ISOLATED }],
  });
  const vpcSubnets = { subnetGroupName: 'inner' };
  const database = new DatabaseInstance(data, 'Db', { vpc, vpcSubnets, engine: DatabaseInstanceEngine.POSTGRES });
  const logins = { secret: new Secret(data, 'Erases'), verifySecret: new Secret(data, 'Reads') };
  const stack = new Stack(data.node.root, 'Privacy');
  const securityGroups = [new SecurityGroup(stack, 'Mine', { vpc, allowAllOutbound: false })];
  const template = synth(
    { catalog: { policy }, vpc, vpcSubnets, securityGroups },
    (closeout) => closeout.addPostgres('rows', database, { ...logins, table: 'public.rows', column: 'tenant_id' }),
    stack,
  );
  expect(Object.keys(propertiesOf(template, 'AWS::EC2::SecurityGroup'))).toEqual(['Mine']);
  template.resourceCountIs('AWS::EC2::SecurityGroupEgress', 1);
  template.resourceCountIs('AWS::EC2::SecurityGroupIngress', 1);
  expect(JSON.stringify(Template.fromStack(data).toJSON())).not.toContain('Fn::ImportValue');
});

describe('a replication group with one shard', () => {
  function endpointOf(props, options = {}) {
    const stack = newStack();
    const group = { replicationGroupDescription: 'Cache', securityGroupIds: ['sg-1'], ...props(stack) };
    const template = synth(
      { catalog: { policy }, vpc: new Vpc(stack, 'Vpc') },
      (closeout) =>
        closeout.addRedis('c', new CfnReplicationGroup(stack, 'Cache', group), { key: '{tenant}', ...options }),
      stack,
    );
    return attributes(propertiesOf(template, 'Custom::CloseoutCatalog').CatalogVersion.Deferred[0].Value);
  }
  const own = () => ({ cacheParameterGroupName: 'tuned' });

  test.each([
    ['its own parameter group', own],
    ['a mode that is a token', (stack) => ({ clusterMode: new CfnParameter(stack, 'Mode').valueAsString })],
    [
      'a count that is a token',
      (stack) => ({ numNodeGroups: new CfnParameter(stack, 'N', { type: 'Number' }).valueAsNumber }),
    ],
  ])('needs clusterMode if it has %s', (_, props) => {
    expect(() => endpointOf(props)).toThrow(/Cache is in cluster mode is not known.*Give addRedis clusterMode/);
  });

  test('gets the endpoint that clusterMode or a default parameter group implies', () => {
    expect(endpointOf(own, { clusterMode: 'enabled' })).toContain('ConfigurationEndPoint');
    expect(endpointOf(own, { clusterMode: 'disabled' })).toContain('PrimaryEndPoint');
    expect(endpointOf(() => ({ cacheParameterGroupName: 'default.valkey8.cluster.on' }))).toContain('Configuration');
  });
});

test('a port may be a token for a number', () => {
  const template = synth({ catalog: { policy } }, (closeout, stack) => {
    const port = new CfnParameter(stack, 'Port', { type: 'Number' }).valueAsNumber;
    closeout.addResource('cache', { kind: 'redis', url: `rediss://cache.invalid:${port}`, key: '{tenant}' });
  });
  const [{ Value }] = propertiesOf(template, 'Custom::CloseoutCatalog').CatalogVersion.Deferred;
  expect(text(Value)).toBe('rediss://cache.invalid:<Port>');
});

test('what needs a VPC is refused without one', () => {
  const catalog = { policy, resources };
  expect(() => synth({ catalog, vpcSubnets: {} })).toThrow(/vpcSubnets and securityGroups need vpc/);
  expect(() => synth({ catalog }, (closeout) => closeout.connections)).toThrow(/is in no VPC.*Give it vpc/);
});
