import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { startRedis, startRedisCluster } from '../../../cli/local/servers/redis.js';
import { countShared, coverage, erase, inspect, valuesOf } from '../harness.js';
import { eraseWithRestarts, linkedTo } from '../linked.js';
import { redisFixture } from './fixture.js';

const servers = {};
beforeAll(async () => {
  servers.standalone = await startRedis(console.error);
  servers.cluster = await startRedisCluster(console.error);
});
afterAll(() => Promise.all(Object.values(servers).map(({ stop }) => stop())));

const ids = (count) => Array.from({ length: count }, (_, n) => `${n}`);

describe.each(['standalone', 'cluster'])('%s', (mode) => {
  async function storeOf(field, template, names) {
    const store = await redisFixture(servers[mode].url, (space) => ({ [field]: `${space}:${template}` }));
    const add = (more) => Promise.all(more.map((name) => store.set(`${store.space}:${name}`)));
    const peer = (prefix) => ({ ...store.config, key: undefined, prefix: `${store.space}:${prefix}` });
    await add(names);
    return { ...store, add, peer };
  }

  test.each([
    ['key', 'u:{users.id}:', (id) => `u:${id}:`],
    ['prefix', 'u:{users.id}:', (id) => `u:${id}:session:1`],
  ])("a link in a %s erases the tenant's values from any page, and leaves the rest", async (field, template, keyOf) => {
    const store = await storeOf(field, template, ['joint', '1-b', '9999', 'x:1'].map(keyOf));
    const others = await store.keys();
    await store.add(ids(40).map(keyOf));
    const options = linkedTo(ids(1200), ['joint']);

    expect(await inspect(store, 'acme', options)).toEqual({ status: 'present', count: 40 });
    expect(await eraseWithRestarts(store, 'acme', 7, options)).toBe(40);
    expect(await inspect(store, 'acme', options)).toEqual({ status: 'absent' });
    expect(await countShared(store, 'acme', options)).toBe(1);
    expect(await store.keys()).toEqual(others);
  });

  test('a link in a prefix scans once, and asks about all that it found together', async () => {
    const store = await storeOf('prefix', 'u:{users.id}:', [...ids(30).map((id) => `u:${id}:a`), 'u:other:a']);
    const own = valuesOf(ids(5000));
    const asked = [];
    const counted = { has: (values) => asked.push(values.length) && own.has(values) };
    await erase(store, 'acme', { links: { own: () => counted } });
    expect(asked).toEqual([31]);
    expect(await store.keys()).toEqual([`${store.space}:u:other:a=value`]);
  });

  test('takes hostile values as text, with no scan', async () => {
    const store = await storeOf('key', 'u:{users.id}', ['u:other', 'u:\uFFFD']);
    const others = await store.keys();
    const hostile = ['*', '[a-z]ther', '{tag}\r\nFLUSHALL', 'é\u0000', '0'];
    await store.add(hostile.map((value) => `u:${value}`));
    await store.onUsers('-scan');
    const own = valuesOf([...hostile, '\uD800'], 1);
    expect(await erase(store, 'acme', { links: { own: () => own } })).toMatchObject({ deleted: 5 });
    expect(await store.keys()).toEqual(others);
  });

  test("blocks on a value that leads to another tenant's key, and never erases it", async () => {
    const store = await storeOf('key', '{files.key}', ['t:globex:1']);
    const others = await store.keys();
    await store.add(['t:acme:1', 'loose']);
    const peers = { cache: store.peer('t:{tenant}:') };
    const options = linkedTo(['t:globex:1', 't:acme:1', 'loose'], [], { peers });
    const seen = await inspect(store, 'acme', options);
    expect(seen).toEqual({ status: 'unverifiable', why: expect.stringMatching(/1 item .* a different tenant/) });
    expect(seen.why).not.toContain('globex');
    await erase(store, 'acme', options);
    expect(await store.keys()).toEqual(others);
    expect(await inspect(store, 'acme', linkedTo([], ['t:globex:1'], { peers }))).toEqual({ status: 'absent' });
  });

  test('accounts for its keys, and a misspelt link does not', async () => {
    const store = await storeOf('key', 't:{tenant}', ['t:acme', 't:acme:u:1:a']);
    const findings = async (prefix) => {
      const options = { peers: { users: store.peer(prefix) }, values: { 'users/0': { own: ['1'] } } };
      return (await coverage(store, 'acme', options)).findings;
    };
    expect(await findings('t:{tenant}:u:{users.id}:')).toEqual([]);
    expect(await findings('t:{tenant}:usr:{users.id}:')).toHaveLength(1);
  });

  test.each(['key', 'prefix'])('a link in a %s finds each shard of a range, and no other number', async (field) => {
    const store = await storeOf(field, 'u:{0..11}:{users.id}:', ['u:12:a:', 'u:01:a:', 'u:1:b:']);
    const others = await store.keys();
    await store.add(['u:0:a:', 'u:11:a:']);
    expect(await erase(store, 'acme', linkedTo(['a']))).toMatchObject({ deleted: 2 });
    expect(await store.keys()).toEqual(others);
  });
});
