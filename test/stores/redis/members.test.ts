import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { startRedis, startRedisCluster } from '../../../cli/local/servers/redis.js';
import { conformance } from '../conformance.js';
import { countShared, erase, inspect } from '../harness.js';
import { eraseWithRestarts, linkedTo } from '../linked.js';
import { redisFixture } from './fixture.js';

const servers = {};
beforeAll(async () => {
  servers.standalone = await startRedis(console.error);
  servers.cluster = await startRedisCluster(console.error);
});
afterAll(() => Promise.all(Object.values(servers).map(({ stop }) => stop())));

const TYPES = {
  set: { add: (key, members) => ['SADD', key, ...members], read: (key) => ['SMEMBERS', key] },
  zset: {
    add: (key, members) => ['ZADD', key, ...members.flatMap((each) => [0, each])],
    read: (key) => ['ZRANGE', key, 0, -1],
  },
  hash: {
    add: (key, members) => ['HSET', key, ...members.flatMap((each) => [each, 'v'])],
    read: (key) => ['HKEYS', key],
  },
  list: { add: (key, members) => ['RPUSH', key, ...members], read: (key) => ['LRANGE', key, 0, -1] },
};
const numbers = (count) => Array.from({ length: count }, (_, n) => n);

async function storeIn(mode, field, template, member) {
  const store = await redisFixture(servers[mode].url, (space) => ({ [field]: `${space}:${template}`, member }));
  const add = (type, name, members) => store.send(...TYPES[type].add(`${store.space}:${name}`, members));
  const read = async (type, name) => (await store.send(...TYPES[type].read(`${store.space}:${name}`))).sort();
  return { ...store, add, read };
}

describe.each(['standalone', 'cluster'])('%s', (mode) => {
  conformance('a member of many keys', async () => {
    const store = await storeIn(mode, 'prefix', 'shared:', '{tenant}');
    const typeOf = (n) => Object.keys(TYPES)[n % 4];
    const holds = async (tenantId, n) => ((await store.read(typeOf(n), `shared:${n}`)).includes(tenantId) ? [n] : []);
    return {
      ...store,
      seed: (tenantId, count) =>
        Promise.all(numbers(count).map((n) => store.add(typeOf(n), `shared:${n}`, [tenantId]))),
      dump: async (tenantId) => (await Promise.all(numbers(30).map((n) => holds(tenantId, n)))).flat(),
    };
  });
});

describe('one server', () => {
  const storeOf = (...locator) => storeIn('standalone', ...locator);

  conformance('linked members of one key', async () => {
    const store = await storeOf('key', 'online', 'u:{users.id}');
    const usersOf = (tenantId, count) => numbers(count).map((n) => `${n}/${tenantId}`);
    return {
      ...store,
      seed: (tenantId, count) =>
        store.add(
          'set',
          'online',
          usersOf(tenantId, count).map((id) => `u:${id}`),
        ),
      dump: async (tenantId) => (await store.read('set', 'online')).filter((each) => each.endsWith(`/${tenantId}`)),
      valuesFor: (tenantId) => ({ 'it/0': { own: usersOf(tenantId, 30) } }),
    };
  });

  test.each(Object.keys(TYPES))("removes a link's values from a large %s, and leaves a shared one", async (type) => {
    const store = await storeOf('key', 'online', '{users.id}');
    const [own, others] = [numbers(1500).map((n) => `own-${n}`), ['joint', ...numbers(1500).map((n) => `other-${n}`)]];
    await store.add(
      type,
      'online',
      others.flatMap((each, n) => [each, own[n] ?? own[0]]),
    );
    const options = linkedTo(own, ['joint']);
    expect(await eraseWithRestarts(store, 'acme', 400, options)).toBe(1500);
    expect(await inspect(store, 'acme', options)).toEqual({ status: 'absent' });
    expect(await countShared(store, 'acme', options)).toBe(1);
    expect(await store.read(type, 'online')).toEqual(others.sort());
  });

  test.each(['key', 'prefix'])('with a link in its %s, also leaves the set of a user who is shared', async (field) => {
    const store = await storeOf(field, 'user:{users.id}:orgs', '{tenant}');
    for (const user of ['own', 'joint', 'stranger']) await store.add('set', `user:${user}:orgs`, ['acme', 'acme-test']);
    expect(await erase(store, 'acme', linkedTo(['own'], ['joint']))).toMatchObject({ deleted: 2 });
    expect(await store.read('set', 'user:joint:orgs')).toEqual(['acme-test']);
    expect(await store.read('set', 'user:stranger:orgs')).toEqual(['acme', 'acme-test']);
  });

  test('folds the member, and finds each shard of the key', async () => {
    const store = await storeOf('key', 'active:{0..2}', '{tenant|lower}');
    for (const n of numbers(4)) await store.add('zset', `active:${n}`, ['acme', 'acme-test']);
    expect(await erase(store, 'Acme', { limit: 2 })).toMatchObject({ deleted: 3 });
    expect(await store.read('zset', 'active:2')).toEqual(['acme-test']);
    expect(await store.read('zset', 'active:3')).toEqual(['acme', 'acme-test']);
  });

  test('blocks on a key of another type, unless it is declared, and never changes a declared or retained key', async () => {
    const store = await storeOf('prefix', 'online:', '{tenant}');
    const blocked = (why) => ({ status: 'unverifiable', why: expect.stringMatching(why) });
    await store.set(`${store.space}:online:count`, 'acme');
    await store.add('set', 'online:eu', ['acme', 'acme-test']);
    expect(await inspect(store, 'acme')).toEqual(blocked(/a key that is a string/));
    const isDeclared = (match) => match.endsWith(':count');
    expect(await inspect(store, 'acme', { isDeclared })).toEqual({ status: 'present', count: 1 });

    const retain = { for: '7y', approvedBy: 'legal', inaccessibleBecause: 'archived' };
    const books = {
      ...store.config,
      member: undefined,
      prefix: undefined,
      key: `${store.space}:online:{tenant}`,
      retain,
    };
    for (const [options, why] of [
      [{ isDeclared: () => true }, /noTenantData declares/],
      [{ peers: { books } }, /books must keep/],
    ]) {
      expect(await inspect(store, 'acme', options)).toEqual(blocked(why));
      await erase(store, 'acme', options);
    }
    expect(await store.read('set', 'online:eu')).toEqual(['acme', 'acme-test']);
  });

  /** The suite's neighbour `ACME` is the same tenant under a fold, so it is given another id. */
  async function keysFixture(locator, keyOf, folds = false) {
    const store = await redisFixture(servers.standalone.url, locator);
    const idOf = (tenantId) => (folds ? (tenantId === 'ACME' ? 'SHOUTED' : tenantId.toUpperCase()) : tenantId);
    return {
      ...store,
      seed: (tenantId, count) =>
        Promise.all(numbers(count).map((n) => store.set(`${store.space}:${keyOf(idOf(tenantId), n)}`))),
      dump: (tenantId) => store.keys(`:${idOf(tenantId)}:`),
    };
  }
  conformance('a range in a key', () =>
    keysFixture(
      (space) => ({ key: `${space}:{tenant}:{00..31}` }),
      (id, n) => `${id}:${`${n}`.padStart(2, '0')}`,
    ),
  );
  conformance('a range and a fold in a prefix', () =>
    keysFixture(
      (space) => ({ prefix: `${space}:{0..11}:{tenant|upper}:` }),
      (id, n) => `${n % 12}:${id}:${n}`,
      true,
    ),
  );
});
