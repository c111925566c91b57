import { once } from 'node:events';
import { readFile } from 'node:fs/promises';
import { createServer } from 'node:net';
import { afterAll, beforeAll, describe, expect, onTestFinished, test, vi } from 'vitest';
import { sampleCache } from '../../../cli/demo/stores/redis.js';
import { startRedis, startRedisCluster } from '../../../cli/local/servers/redis.js';
import { systemClock } from '../../../lib/core/clock.js';
import { freshLogin } from '../../../lib/stores/redis/login.js';
import { realWorld } from '../../support/real-world.js';
import { conformance } from '../conformance.js';
import { coverage, erase, inspect, NEVER, stored, withEraser, withInspector } from '../harness.js';
import { connect, RULES, redisFixture } from './fixture.js';

const servers = {};
beforeAll(async () => {
  servers.standalone = await startRedis(console.error);
  servers.cluster = await startRedisCluster(console.error);
});
afterAll(() => Promise.all(Object.values(servers).map(({ stop }) => stop())));

/** A server that only this test uses, whatever the environment names. */
async function ownServer(options = {}) {
  const server = await startRedis(console.error, { password: 'admin', ...options });
  onTestFinished(server.stop);
  return { ...server, plainUrl: server.url.replace(/\/\/.*@/, '//') };
}

async function ownStore() {
  const server = await ownServer();
  const store = await redisFixture(server.url);
  store.config.url = server.plainUrl;
  return { server, store, admin: store.nodes[0] };
}

const drift = async (...all) => (await coverage(...all)).findings;
const eventually = (check) => vi.waitFor(check, { timeout: 60_000, interval: 100 });

describe.each(['standalone', 'cluster'])('%s', (mode) => {
  const fixture = (locator?) => redisFixture(servers[mode].url, locator);
  conformance('redis', fixture);

  test('D10: erases 1,000 untagged keys from every node, and takes glob characters in the prefix literally', async () => {
    const store = await fixture((space) => ({ prefix: `${space}\\*?[ab]\\:{tenant}:` }));
    const { space, set } = store;
    for (const other of ['xya:acme:1', '*?a\\:acme:1', 'x?[ab]\\:acme:1', '*x[ab]\\:acme:1', '*?[ab]:acme:1']) {
      await set(space + other);
    }
    await set(`${space}*?[ab]\\:acme-test:1`);
    const others = await store.keys();
    await Promise.all(Array.from({ length: 1000 }, (_, n) => set(`${space}*?[ab]\\:acme:${n}`)));
    for (const node of store.nodes) expect((await store.keysOn(node)).length).toBeGreaterThan(100);

    expect(await erase(store, 'acme')).toMatchObject({ deleted: 1000 });
    expect(await inspect(store, 'acme')).toEqual({ status: 'absent' });
    expect(await store.keys()).toEqual(others);
  });

  test('lets the next page be listed early only if all that a scan found fitted in this one', async () => {
    const store = await fixture((space) => ({ prefix: `${space}:{{tenant}}:` }));
    await Promise.all([store.seed('{acme}', 30), store.seed('{acme-test}', 2)]);
    const neighbour = await store.dump('{acme-test}');
    const first = (limit) => withEraser(store, 'acme', (eraser) => eraser.list(undefined, limit, NEVER));
    expect(await first(1)).toMatchObject({ size: 1, nextIsIndependent: false });
    expect(await first(1000)).toMatchObject({ size: 30, nextIsIndependent: true });
    await erase(store, 'acme');
    expect(await store.keys()).toEqual(neighbour);
  });

  test('erases a page although a later listing has failed', async () => {
    const store = await fixture();
    await Promise.all([store.seed('acme', 3), store.seed('acme-test', 2)]);
    const neighbour = await store.dump('acme-test');
    await withEraser(store, 'acme', async (eraser) => {
      const page = await eraser.list(undefined, 1000, NEVER);
      await store.onUsers('-scan');
      await expect(eraser.list(undefined, 1000, NEVER)).rejects.toMatchObject({ errorClass: 'access-denied' });
      expect(await page.erase(NEVER)).toMatchObject({ deleted: 3 });
    });
    expect(await store.keys()).toEqual(neighbour);
  });

  test('erases keys under a hash tag, and keys that are not UTF-8', async () => {
    const store = await fixture((space) => ({ prefix: `${space}:é:{{tenant}}:` }));
    const key = (tenant, ...bytes) => Buffer.concat([Buffer.from(`${store.space}:é:{${tenant}}:`), Buffer.from(bytes)]);
    await store.set(key('acme2', 0xff));
    const others = await store.keys();
    for (const tail of [[], [0xff], [0xfe, 0, 13, 10], [0xef, 0xbf, 0xbd]]) await store.set(key('acme', ...tail));
    expect(await erase(store, 'acme')).toMatchObject({ deleted: 4, alreadyAbsent: 0 });
    expect(await store.keys()).toEqual(others);
  });

  test('D3: erases an exact key, wherever its slot is, and no longer one', async () => {
    const store = await fixture((space) => ({ key: `${space}:{tenant}` }));
    for (const id of ['acme-test', 'ACME', 'acme:notes']) await store.set(`${store.space}:${id}`);
    const others = await store.keys();
    for (const tenant of ['acme', 'a', 'b']) {
      await store.set(`${store.space}:${tenant}`);
      expect(await inspect(store, tenant)).toEqual({ status: 'present', count: 1 });
      expect(await erase(store, tenant)).toMatchObject({ deleted: 1 });
      expect(await inspect(store, tenant)).toEqual({ status: 'absent' });
    }
    expect(await store.keys()).toEqual(others);
    expect(await drift(store, 'a')).toMatchObject([{ match: expect.stringMatching(/:\{tenant\}:\*$/) }]);
    const notes = { ...store.config, key: undefined, prefix: `${store.space}:{tenant}:` };
    expect(await drift(store, 'a', { peers: { notes } })).toEqual([]);
  });

  test('D17: signs in afresh when the password is rotated and its connections dropped between pages', async () => {
    const store = await fixture();
    await Promise.all([store.seed('acme', 20), store.seed('acme-test', 2)]);
    const neighbour = await store.dump('acme-test');
    const world = await realWorld({ resources: { sessions: { ...store.config, ratePerSecond: 10 } } });
    const open = world.deps.openEraser;
    let pages = 0;
    world.deps.openEraser = (request) => {
      const eraser = open(request);
      const list = async (...all) => {
        if (++pages === 2) await store.rotate('second').then(store.dropConnections);
        return eraser.list(...all);
      };
      return { ...eraser, list };
    };
    expect(await world.close('acme')).toMatchObject({ state: 'VERIFIED', resources: [{ deleted: 20 }] });
    expect(pages).toBeGreaterThan(1);
    expect(await store.keys()).toEqual(neighbour);
  });
});

describe('one server', () => {
  test('finds an alias and a generation in the prefix', async () => {
    const store = await redisFixture(servers.standalone.url, (space) => ({
      prefix: `${space}:{alias.org}:{generation}:`,
    }));
    for (const rest of ['o1:1:a', 'o2:2:a', 'acme:2:a']) await store.set(`${store.space}:${rest}`);
    const others = await store.keys();
    await store.set(`${store.space}:o1:2:a`);
    await erase(store, 'acme', { subject: { tenantId: 'acme', generation: 2, aliases: { org: 'o1' } } });
    expect(await store.keys()).toEqual(others);
  });

  test('keeps to its database, and calls keys of its shape in another drift, unless a resource finds them', async () => {
    const { store, server } = await ownStore();
    const [third, fourth] = await Promise.all([connect(`${server.url}/3`), connect(`${server.url}/4`)]);
    await store.seed('acme', 2);
    await third.send('SET', `${store.space}:acme:1`, 'v');
    await third.send('SET', `${store.space}:other:1`, 'v');
    await fourth.send('SET', 'unrelated', 'v');
    const inThird = { ...store.config, url: `${server.plainUrl}/3` };

    expect(await drift(store, 'acme')).toMatchObject([{ match: expect.stringContaining(`/3:${store.config.prefix}`) }]);
    expect(await drift(store, 'acme', { peers: { inThird } })).toEqual([]);
    expect(await erase({ ...store, config: inThird }, 'acme')).toMatchObject({ deleted: 1 });
    expect(await third.send('KEYS', '*')).toEqual([`${store.space}:other:1`]);
    expect(await store.dump('acme')).toHaveLength(2);
    const missing = { ...store, config: { ...store.config, url: `${server.plainUrl}/99` } };
    await expect(inspect(missing, 'acme')).rejects.toMatchObject({ errorClass: 'refused' });
  });

  test('does not carry a cursor over to another server', async () => {
    const [{ store: first }, { store: second }] = [await ownStore(), await ownStore()];
    await Promise.all([first.seed('acme', 3000), second.seed('acme', 3000), second.seed('acme-test', 2)]);
    const { next } = await withEraser(first, 'acme', (eraser) => eraser.list(undefined, 1500, NEVER));
    expect(next.cursor).not.toBe('0');
    expect(await erase(second, 'acme', { from: stored(next) })).toMatchObject({ deleted: 3000 });
    expect(await second.keys()).toHaveLength(2);
  });

  test('is not absent at a replica, nor at a primary whose replica may still hold the keys', async () => {
    const { store, admin, server } = await ownStore();
    const { store: copy, admin: replica } = await ownStore();
    await admin.send('CONFIG', 'SET', 'repl-diskless-sync-delay', 0);
    await replica.send('CONFIG', 'SET', 'masterauth', 'admin');
    await replica.send('REPLICAOF', '127.0.0.1', new URL(server.url).port);
    await Promise.all([store.seed('acme', 3), store.seed('acme-test', 1)]);
    await eventually(async () => expect(await replica.send('DBSIZE')).toBe(4));
    expect(await inspect(copy, 'acme')).toMatchObject({
      status: 'unverifiable',
      why: expect.stringContaining('replica'),
    });
    await expect(erase(copy, 'acme')).rejects.toMatchObject({ errorClass: 'unavailable' });

    await replica.send('CLIENT', 'PAUSE', 120_000, 'WRITE');
    expect(await erase(store, 'acme')).toMatchObject({ deleted: 3 });
    expect(await admin.send('INFO', 'commandstats')).toContain('cmdstat_wait:calls=1');
    const clock = { ...systemClock, sleep: async () => {} };
    await expect(inspect(store, 'acme', { clock })).rejects.toThrow('is behind');
    await replica.send('CLIENT', 'UNPAUSE');
    await eventually(async () => expect(await inspect(store, 'acme')).toEqual({ status: 'absent' }));
    expect(await replica.send('KEYS', '*')).toEqual([`${store.space}:acme-test:key-0`]);
  });

  test('classifies a stale password, a missing one and a stopped server', async () => {
    const { store, server } = await ownStore();
    await store.onUsers('resetpass', '>other');
    await expect(inspect(store, 'acme')).rejects.toMatchObject({ errorClass: 'credentials-expired', retryable: true });
    const anonymous = { config: { kind: 'redis', url: server.plainUrl, prefix: '{tenant}:' } };
    await expect(inspect(anonymous, 'acme')).rejects.toMatchObject({ errorClass: 'access-denied' });
    await server.stop();
    await expect(inspect(store, 'acme')).rejects.toMatchObject({ errorClass: 'unavailable' });
  });

  test('gives up on a silent server when its signal aborts, and leaves no socket open', async () => {
    const silent = createServer().listen(0, '127.0.0.1');
    onTestFinished(() => void silent.close());
    await once(silent, 'listening');
    for (const scheme of ['redis', 'rediss']) {
      const config = { kind: 'redis', url: `${scheme}://127.0.0.1:${silent.address().port}`, prefix: '{tenant}:' };
      await withInspector({ config }, 'acme', async (inspector) => {
        const stop = new AbortController();
        const outcome = inspector.inspect(undefined, stop.signal).catch((error) => error);
        const [socket] = await once(silent, 'connection');
        await once(socket, 'data');
        const closed = once(socket.resume(), 'close');
        stop.abort();
        expect(await outcome).toMatchObject({ errorClass: 'timeout' });
        await closed;
      });
    }
  });

  test("closes a tenant in the demo's cache, with no password", async () => {
    const { plainUrl, url } = await ownServer();
    await (await connect(url)).send('CONFIG', 'SET', 'requirepass', '');
    const cache = sampleCache(plainUrl);
    await cache.create();
    await cache.seed(undefined, 'acme-test');
    const contents = async () => (await cache.read()).map(({ content }) => content).sort();
    const neighbour = await contents();
    await cache.seed(undefined, 'acme');
    const { sessions, plans } = cache.resources;
    const world = await realWorld({ resources: { sessions: { ...sessions, derivedFrom: [] }, plans } });
    expect(await world.close('acme')).toMatchObject({ state: 'VERIFIED' });
    expect(await contents()).toEqual(neighbour);
  });
});

// Redis cannot check a signature, so here each user's password is the token that is signed at a fixed time.
test.each([
  [{ replicationGroup: 'Sessions' }, {}],
  [{ serverlessCache: 'Sessions' }, { ResourceType: 'ServerlessCache' }],
])('signs in over verified TLS with an IAM token for %j', async (cache, extra) => {
  const { url, plainUrl, caFile } = await ownServer({ tls: true });
  const ca = await readFile(caFile, 'utf8');
  const admin = await connect(url, { ca });
  const config = { kind: 'redis', url: plainUrl, ca, prefix: '{tenant}:', auth: 'iam', ...cache };
  Object.assign(config, { user: 'erase', verifyUser: 'inspect' });
  const credentials = async () => ({ accessKeyId: 'AKID', secretAccessKey: 'secret', sessionToken: 'a+b/c=' });
  const context = { aws: { region: 'eu-west-1', credentials }, clock: { ...systemClock, now: () => 0 } };
  for (const [User, rules] of Object.entries(RULES)) {
    const { password } = await freshLogin({ ...context, config }, User, NEVER);
    expect(password).toMatch(/^sessions\/\?/);
    expect(Object.fromEntries(new URL(`http://${password}`).searchParams)).toEqual({
      Action: 'connect',
      User,
      ...extra,
      'X-Amz-Algorithm': 'AWS4-HMAC-SHA256',
      'X-Amz-Credential': 'AKID/19700101/eu-west-1/elasticache/aws4_request',
      'X-Amz-Date': '19700101T000000Z',
      'X-Amz-Expires': '900',
      'X-Amz-Security-Token': 'a+b/c=',
      'X-Amz-SignedHeaders': 'host',
      'X-Amz-Signature': expect.stringMatching(/^[0-9a-f]{64}$/),
    });
    await admin.send('ACL', 'SETUSER', User, 'on', `>${password}`, '~*', ...rules);
  }
  await admin.send('MSET', 'acme:1', 'v', 'acme2:1', 'v');

  const untrusted = inspect({ config: { ...config, ca: undefined } }, 'acme', context);
  await expect(untrusted).rejects.toMatchObject({
    errorClass: 'refused',
    message: expect.stringContaining('certificate'),
  });
  expect(await erase({ config }, 'acme', context)).toMatchObject({ deleted: 1 });
  expect(await inspect({ config }, 'acme', context)).toEqual({ status: 'absent' });
  expect(await admin.send('KEYS', '*')).toEqual(['acme2:1']);
});
