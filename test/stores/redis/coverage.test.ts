import { randomUUID } from 'node:crypto';
import { DynamoDB } from '@aws-sdk/client-dynamodb';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { startRedis, startRedisCluster } from '../../../cli/local/servers/redis.js';
import { coverage } from '../harness.js';
import { expectBlocks, expectVerifies } from '../whole-job.js';
import { redisFixture } from './fixture.js';

const servers = {};
beforeAll(async () => {
  servers.standalone = await startRedis(console.error);
  servers.cluster = await startRedisCluster(console.error);
});
afterAll(() => Promise.all(Object.values(servers).map(({ stop }) => stop())));

const texts = (count, start) => Array.from({ length: count }, (_, n) => `${start}${n}`);

/** Sessions of each tenant, with keys as an application would write them, outside the fixture's namespace. */
async function cacheOf(mode, tenants = ['acme', 'globex']) {
  const store = await redisFixture(servers[mode].url, () => ({ prefix: 'session:{tenant}:' }));
  await store.onUsers('~*');
  const written = new Set();
  const write = (command, key, ...rest) => written.add(key) && store.send(command, key, ...rest);
  onTestFinished(() => Promise.all([...written].map((key) => store.send('UNLINK', key))));
  for (const tenant of tenants) await write('SET', `session:${tenant}:1`, 'v');
  const { hostname, port } = new URL(store.config.url);
  const keys = async () => (await Promise.all(store.nodes.map(({ send }) => send('KEYS', '*')))).flat().sort();
  const resource = (fields) => ({ ...store.config, prefix: undefined, ...fields });
  const declaring = (...keys) =>
    keys.map((key) => ({ match: `redis:${hostname}:${port}/0:${key}`, reason: 'Shared.' }));
  return { ...store, write, keys, resource, declaring };
}

const shared = { isDeclared: (match) => match.includes(':shared:') };

describe.each(['standalone', 'cluster'])('%s', (mode) => {
  test('finds the id deep in each type of declared key, a part at a time', async () => {
    const { write, ...store } = await cacheOf(mode);
    const many = [...texts(700, 'a'), 'acme', ...texts(700, 'b')];
    await write('SADD', 'shared:set', ...many);
    await write('ZADD', 'shared:zset', ...many.flatMap((each) => [1, each]));
    await write('HSET', 'shared:fields', ...many.flatMap((each) => [each, 'v']));
    await write('HSET', 'shared:values', ...many.flatMap((each, n) => [n, each]));
    await write('RPUSH', 'shared:list', ...many);
    await Promise.all(many.map((each) => write('XADD', 'shared:stream', '*', 'by', each)));
    await write('SET', 'shared:string', JSON.stringify(many));
    await write('SADD', Buffer.from('shared:\xff', 'latin1'), ...many);
    await write('SADD', 'shared:clean', ...texts(1400, 'acme'));

    const report = await coverage(store, 'acme', { ...shared, limit: 500 });
    expect(report).toMatchObject({ items: 11, declared: 9, own: { it: 1 } });
    expect(report.findings).toMatchObject([{ match: expect.stringMatching(/^id:redis:.*:shared:\*$/), count: 8 }]);
    expect((await coverage(store, 'globex', shared)).findings).toEqual([]);
  });

  test('finds one stray key among thousands, on any node', async () => {
    const { write, ...store } = await cacheOf(mode);
    await Promise.all(texts(3000, 'session:globex:x').map((key) => write('SET', key, 'v')));
    await write('SET', 'cache:PREFIX:acme:1', 'v');
    const { items, findings } = await coverage(store, 'acme');
    expect(items).toBe(3003);
    expect(findings).toMatchObject([
      { examples: ['cache:PREFIX:acme:1'], suggestion: { prefix: 'cache:PREFIX:{tenant}:' } },
    ]);
  });
});

test('keeps each page and its cursor small, however many large keys have long names', async () => {
  const { write, ...store } = await cacheOf('standalone');
  await Promise.all(texts(150, `shared:${'n'.repeat(600)}`).map((key) => write('SADD', key, ...texts(200, 'm'))));
  const pages = [];
  const { declared } = await coverage(store, 'acme', { ...shared, onPage: (page) => pages.push(page) });
  expect(declared).toBe(150);
  expect(Math.max(...pages.map(({ reads }) => reads))).toBeLessThan(3000);
  expect(Math.max(...pages.map(({ next = '' }) => JSON.stringify(next).length))).toBeLessThan(30_000);
});

test('reads only the start of a long string, says so, and takes no cut word for the id', async () => {
  const { write, ...store } = await cacheOf('standalone');
  await write('SET', 'shared:page', `${' '.repeat(64 * 1024 - 4)}acmeville acme`);
  expect(await coverage(store, 'acme', shared)).toMatchObject({
    findings: [],
    notSearched: expect.arrayContaining(['strings past their first 64 KB']),
  });
});

test('a key that the verifier may not read is a fault, and not an empty key', async () => {
  const { write, ...store } = await cacheOf('standalone');
  await write('SADD', 'shared:set', 'acme');
  await store.onUsers('resetkeys', '~session:*');
  await expect(coverage(store, 'acme', shared)).rejects.toMatchObject({ errorClass: 'access-denied' });
});

describe('a whole job', () => {
  test('C7: blocks on a member of a shared set or hash, declared or not, and removes only that under member', async () => {
    const { write, send, config, resource, declaring, keys } = await cacheOf('standalone', ['acme', 'acme-test']);
    await write('SADD', 'active', 'acme', 'acme-test', 'acme.eu');
    await write('HSET', 'plans', 'acme', 'gold', 'acme-test', 'free');
    const read = async () => [await keys(), (await send('SMEMBERS', 'active')).sort(), await send('HGETALL', 'plans')];

    for (const noTenantData of [[], declaring('active', 'plans')]) {
      const obstacles = await expectBlocks({ resources: { sessions: config }, noTenantData }, read);
      expect(obstacles.map(({ suggestion }) => suggestion)).toEqual(
        expect.arrayContaining(['active', 'plans'].map((key) => expect.objectContaining({ key, member: '{tenant}' }))),
      );
    }
    const [active, plans] = ['active', 'plans'].map((key) => resource({ key, member: '{tenant}' }));
    await expectVerifies({ resources: { sessions: config, active, plans } });
    expect(await read()).toEqual([
      ['active', 'plans', 'session:acme-test:1'],
      ['acme-test', 'acme.eu'],
      ['acme-test', 'free'],
    ]);
  });

  test('C7: blocks on keys under a prefix that the catalog lacks, and erases them with the suggested resource', async () => {
    const { write, config, keys } = await cacheOf('standalone');
    for (const tenant of ['acme', 'globex']) await write('SET', `cache:PREFIX:${tenant}:1`, 'v');
    const [{ suggestion }] = await expectBlocks({ resources: { sessions: config } }, keys);
    await expectVerifies({ resources: { sessions: config, cache: suggestion } });
    expect(await keys()).toEqual(['cache:PREFIX:globex:1', 'session:globex:1']);
  });

  test("removes a link's values from a shared set, and the tenant from a shared user's set", async () => {
    const { write, send, resource } = await cacheOf('standalone', []);
    const [dynamo, table] = [new DynamoDB({}), randomUUID()];
    await dynamo.createTable({
      TableName: table,
      BillingMode: 'PAY_PER_REQUEST',
      KeySchema: [
        { AttributeName: 'pk', KeyType: 'HASH' },
        { AttributeName: 'userId', KeyType: 'RANGE' },
      ],
      AttributeDefinitions: ['pk', 'userId'].map((AttributeName) => ({ AttributeName, AttributeType: 'S' })),
    });
    for (const [tenant, users] of Object.entries({ acme: ['ann', 'joint'], globex: ['joint', 'gil'] })) {
      for (const user of users) {
        await dynamo.putItem({ TableName: table, Item: { pk: { S: `T#${tenant}` }, userId: { S: user } } });
        await write('SADD', 'online', user);
        await write('SADD', `orgs:${user}`, tenant);
      }
    }
    await expectVerifies({
      resources: {
        users: { kind: 'dynamodb', table, partitionKey: 'T#{tenant}' },
        online: resource({ key: 'online', member: '{users.userId}' }),
        orgs: resource({ key: 'orgs:{users.userId}', member: '{tenant}' }),
      },
    });
    const members = async (key) => (await send('SMEMBERS', key)).sort();
    const left = await Promise.all(['online', 'orgs:ann', 'orgs:joint', 'orgs:gil'].map(members));
    expect(left).toEqual([['gil', 'joint'], [], ['globex'], ['globex']]);
  });

  test('C1: blocks on keys with the id in lower case, and erases them under a fold', async () => {
    const { resource, config, keys } = await cacheOf('standalone', ['org_2nxacme', 'org_9globex']);
    await expectBlocks({ resources: { sessions: config } }, keys, 'org_2NxAcme');
    await expectVerifies({ resources: { sessions: resource({ prefix: 'session:{tenant|lower}:' }) } }, 'org_2NxAcme');
    expect(await keys()).toEqual(['session:org_9globex:1']);
  });

  test.each(['acme', '7', 'test'])(
    'verifies %s beside neighbours who mention it, or whose ids extend it',
    async (id) => {
      const neighbours = [`${id}-eu`, `${id}7`, 'globex'];
      const { write, config, declaring, keys } = await cacheOf('standalone', [id, ...neighbours]);
      await write('HSET', 'session:globex:2', 'note', `moved from ${id}`, 'visits', id);
      await write('SADD', 'tenants', ...neighbours);
      await write('HSET', 'config:flags', 'retries', '7', 'stage', 'test');
      await write('SET', 'config:7:test', '{"days":7,"mode":"test"}');
      const others = (await keys()).filter((key) => key !== `session:${id}:1`);
      await expectVerifies({ resources: { sessions: config }, noTenantData: declaring('tenants', 'config:*') }, id);
      expect(await keys()).toEqual(others);
    },
  );

  test.each([
    ['SADD', 'active:tenants', '7', '8'],
    ['HSET', 'jobs:1', 'tenantId', '7'],
    ['RPUSH', 'queue', '{"tenant_id":7}'],
    ['SET', 'last', '{"tenantId":"7"}'],
  ])('blocks the tenant 7 on %s %s, which is named for it', async (...command) => {
    const { write, config, declaring, keys } = await cacheOf('standalone', ['7', '8']);
    await write(...command);
    await expectBlocks({ resources: { sessions: config }, noTenantData: declaring(command[1]) }, keys, '7');
  });
});
