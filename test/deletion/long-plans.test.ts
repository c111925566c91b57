import { expect, test } from 'vitest';
import { DAY, SECOND } from '../../lib/core/duration.js';
import { Fault } from '../../lib/core/errors.js';
import { leaksIn } from '../support/leaks.js';
import { MemoryRows, table } from '../support/memory-rows.js';
import { bucket, seededWorld, World } from '../support/world.js';

const tenantId = 'umbrella-corp';

/** 1,000 keys at 10 a second, with one stray of the tenant's last. */
function largeStore() {
  const resources = {
    avatars: bucket('files', { prefix: 'a/{tenant}/' }),
    files: bucket('files', { prefix: 'f/{tenant}/', readsPerSecond: 10 }),
  };
  const world = new World({ resources });
  const others = Array.from({ length: 998 }, (_, n) => `f/other/${n}`);
  world.stores.put('files', `f/${tenantId}/1`, ...others, `thumbs/${tenantId}/1`);
  return { world, stores: world.stores, resources };
}

const ask = (world, fields = {}) => world.call('POST', '/v1/plans', { tenantId, ...fields });

async function replies(world, path = '/v1/plans', request: object = { tenantId }) {
  const all = [];
  do {
    const startedAt = world.now;
    const { status, body } = await world.call('POST', path, { ...request, next: all.at(-1)?.next });
    expect([status, world.now - startedAt <= 20 * SECOND]).toEqual([200, true]);
    all.push(body);
  } while (all.at(-1).next);
  return all;
}

test('the first reply has the counts, and calls no resource complete whose store is still being searched', async () => {
  const { body } = await ask(largeStore().world);
  expect(body).toMatchObject({
    complete: false,
    resources: [{ complete: false }, { count: 1, complete: false }],
    searches: [{ resources: ['avatars', 'files'], complete: false }],
    blockers: [],
  });
  expect(body.searches[0].estimate).toBeUndefined();
});

test('a plan reads each key once, at the rate, finds the last stray, and estimates two searches', async () => {
  const { world, stores } = largeStore();
  const startedAt = world.now;
  const plan = (await replies(world)).at(-1);
  expect(plan).toMatchObject({
    complete: true,
    searches: [{ reads: 1000, estimate: { reads: 2000, seconds: 200 } }],
    blockers: [{ reason: 'drift', examples: [`thumbs/${tenantId}/1`] }],
  });
  expect(stores.calls.filter((call) => call.startsWith('scan'))).toHaveLength(100);
  expect(world.now - startedAt).toBeGreaterThanOrEqual(99 * SECOND);
});

test('doctor carries on in the same way', async () => {
  const all = await replies(largeStore().world, '/v1/checks', {});
  expect(all.at(-1)).toMatchObject({ complete: true, blockers: [{ reason: 'drift', count: 1 }] });
});

test('what a plan stores expires, and neither that nor its continuation shows an id', async () => {
  const { world } = largeStore();
  const nexts = (await replies(world)).map(({ next }) => next);
  const stored = world.table.all();
  expect(
    new Set(stored.map(({ pk, ttl }) => pk.startsWith('VALUES#plan:') && ttl * SECOND < world.now + 2 * DAY)),
  ).toEqual(new Set([true]));
  expect(leaksIn({ stored, nexts, logs: world.runtime.logs }, [tenantId])).toEqual([]);
});

test('a call may be repeated, as after a lost reply', async () => {
  const { world } = largeStore();
  const { next } = (await ask(world)).body;
  const [lost, again] = [await ask(world, { next }), await ask(world, { next })];
  expect(Math.abs(again.body.searches[0].reads - lost.body.searches[0].reads)).toBeLessThanOrEqual(10);
});

test('a continuation serves only its own request and catalog, for a day', async () => {
  const { world, resources } = largeStore();
  const { next } = (await ask(world)).body;
  const wrong = [
    await ask(world, { next, tenantId: 'other' }),
    await ask(world, { next, aliases: { crm: 'c1' } }),
    await ask(world, { next: `A${next}` }),
    await ask(world, { next: '' }),
    await world.call('POST', '/v1/checks', { next }),
  ];
  expect(wrong.map(({ status, body }) => [status, body.errors[0].field])).toEqual(Array(5).fill([400, 'next']));
  world.deploy({ resources: { files: resources.files } });
  expect((await ask(world, { next })).body).toMatchObject({ status: 409, code: 'catalog-changed' });
  await world.time.advance(DAY);
  expect((await ask(world, { next })).body).toMatchObject({ status: 410, code: 'plan-expired' });
});

test.each([
  [2, true, 'drift'],
  [Number.POSITIVE_INFINITY, false, 'refused'],
])('after %s temporary errors in a row late in a scan, complete is %s', async (errors, complete, reason) => {
  const { world, stores } = largeStore();
  let scans = 0;
  stores.before = async (operation) => {
    if (operation === 'scan' && ++scans > 90 && scans <= 90 + errors) throw new Fault('unavailable', 'Down.');
  };
  expect((await replies(world)).at(-1)).toMatchObject({ complete, blockers: [{ reason }] });
});

test('a plan of a store that never answers ends, incomplete', async () => {
  const { world, stores } = seededWorld();
  stores.before = (_operation, _target, signal) => world.time.sleep(DAY, signal);
  expect((await replies(world)).at(-1)).toMatchObject({ complete: false, blockers: [] });
});

test('linked values that take several calls to collect are kept sealed between them, and all are counted', async () => {
  const users = Array.from({ length: 6000 }, (_, n) => ({ id: `secret-user-${n}`.padEnd(100, 'x') }));
  const members = [...users.map(({ id }) => ({ org: tenantId, user: id })), { org: 'other', user: users[0].id }];
  const stores = new MemoryRows({ members, users });
  const resources = {
    members: table('members', { column: 'org' }),
    users: table('users', { column: 'id', value: '{members.user}' }),
  };
  const world = new World({ resources, stores });
  stores.before = (operation) => (operation === 'inspect' ? undefined : world.time.sleep(18 * SECOND));
  const all = await replies(world);
  expect(all[0]).toMatchObject({ complete: false, linkedValues: 6000, blockers: [] });
  expect(all.at(-1)).toMatchObject({ complete: true, resources: [{ count: 6000 }, { count: 5999, shared: 1 }] });
  expect(leaksIn({ stored: world.table.all() }, ['secret-user'])).toEqual([]);
});
