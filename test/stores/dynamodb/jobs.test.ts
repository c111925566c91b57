import { describe, expect, test } from 'vitest';
import { DAY } from '../../../lib/core/duration.js';
import { realWorld } from '../../support/real-world.js';
import { keys, N, peerIn, row, S, tableOf } from './fixture.js';

const BY_KEY = { partitionKey: 'TENANT#{tenant}' };
const approval = { approvedBy: 'privacy', inaccessibleBecause: 'Nothing reads it.' };

function catalogOf(store, locators, rest = {}) {
  const resources = Object.entries(locators).map(([name, locator]) => [name, peerIn(store, locator)]);
  return { resources: Object.fromEntries(resources), ...rest };
}

/** Closes the tenant under a wrong catalog, which must erase nothing. `resume` then carries on under another. */
async function blockedBy(store, locators, tenantId = 'acme') {
  const before = await store.all();
  const world = await realWorld(catalogOf(store, locators));
  const { deletionJobId: id, ...job } = await world.close(tenantId);
  expect(job).toMatchObject({ state: 'BLOCKED', phase: 'survey', reason: 'drift' });
  expect(await store.all()).toEqual(before);
  const resume = (corrected, rest?) => {
    world.deploy(catalogOf(store, corrected, rest));
    return world.actAndDrain(id, 'resume', { useCurrentCatalog: true });
  };
  return { world, id, job, resume };
}

const profiles = (...ids) => ids.map((id) => row(`TENANT#${id}`, 'PROFILE'));
const UUIDS = ['3F2504E0-4F89-41D3-9A0C-0305E82C3301', '9B1DEB4D-3B7D-4BAD-9BDD-2B0D7B3DCB6D'];
const folded = (id) => [row(`$app#orgid_${id.toLowerCase()}`, '$org_1')];
const lowered = {
  wrong: { app: { partitionKey: '$app#orgid_{tenant}' } },
  right: { app: { partitionKey: '$app#orgid_{tenant|lower}' } },
};
const beside = (more) => ({ wrong: { app: BY_KEY }, right: { app: BY_KEY, more } });
const moved = {
  itemsOf: (id) => [row(`v2/TENANT#${id}`, 'PROFILE')],
  right: { app: { partitionKey: 'v2/TENANT#{tenant}' } },
};

/** `itemsOf` gives all of one tenant's items. */
const CASES = {
  'C1: keys in lower case': { ...lowered, itemsOf: folded, ids: ['org_2NxAcme', 'org_2NxGlobex'] },
  'C1: a UUID in capitals': { ...lowered, itemsOf: folded, ids: UUIDS },
  'C2: the id in a sort key': {
    ...beside({ sortKey: 'TENANT#{tenant}' }),
    itemsOf: (id, n) => [...profiles(id), row(`USER#u${n}`, `TENANT#${id}`)],
  },
  "C2: the id in an index's key": {
    ...beside({ partitionKey: 'TENANT#{tenant}', index: 'byTenant' }),
    itemsOf: (id, n) => [...profiles(id), row(`DOC#${n}`, 'x', { gsi1pk: S(`TENANT#${id}`) })],
    index: { gsi1pk: 'S' },
  },
  'C2: items with no id at all': {
    ...beside({ partitionKey: 'ORDER#{app.orderId}' }),
    itemsOf: (id, n) => [row(`TENANT#${id}`, `ORDER#o${n}`, { orderId: S(`o${n}`) }), row(`ORDER#o${n}`, 'ITEM#1')],
  },
  'C2: tenantID beside tenantId': {
    wrong: { app: { attribute: 'tenantId' } },
    right: { app: { attribute: 'tenantId' }, more: { attribute: 'tenantID' } },
    itemsOf: (id, n) => [row(`DOC#${n}`, 'x', { tenantId: S(id) }), row(`DOC#${n}`, 'y', { tenantID: S(id) })],
  },
  'C5: keys that have all moved': { ...moved, wrong: { app: BY_KEY } },
  'C5: a misspelt locator with mayBeEmpty': {
    ...moved,
    wrong: { app: { partitionKey: 'v2/TENNANT#{tenant}', mayBeEmpty: true } },
  },
  'C6: an attribute that is nested': {
    wrong: { app: { attribute: 'tenantId' } },
    right: { app: { attribute: 'meta.tenantId' } },
    itemsOf: (id, n) => [row(`DOC#${n}`, 'x', { meta: { M: { tenantId: S(id) } } })],
  },
  'keys that are sharded': {
    wrong: { app: { partitionKey: '{tenant}' } },
    right: { app: { partitionKey: '{tenant}-{1..10}' } },
    itemsOf: (id) => [row(`${id}-1`, 'a'), row(`${id}-10`, 'b')],
  },
};

describe('a wrong catalog blocks before any erase, and the corrected one erases', () => {
  test.each(Object.entries(CASES))('%s', async (_, { wrong, right, itemsOf, index, ids = ['acme', 'acme-test'] }) => {
    const store = await tableOf({}, itemsOf(ids[1], 1), { index });
    const neighbour = await store.all();
    await store.put(itemsOf(ids[0], 0));
    const { resume } = await blockedBy(store, wrong, ids[0]);
    expect(await resume(right)).toMatchObject({ state: 'VERIFIED', exceptions: [] });
    expect(await store.all()).toEqual(neighbour);
  });

  test('C2: the id in a set, whose last member it may be', async () => {
    const user = (name, ...ids) => row(`USER#${name}`, 'x', ids.length > 0 && { tenants: { SS: ids } });
    const store = await tableOf({}, [
      ...profiles('acme', 'acme-test'),
      user('ann', 'acme', 'acme-test'),
      user('bob', 'acme'),
    ]);
    const { wrong, right } = beside({ attribute: 'tenants', member: '{tenant}' });
    const { world, resume } = await blockedBy(store, wrong);
    expect(await resume(right)).toMatchObject({ state: 'VERIFIED', exceptions: [] });
    const left = [...profiles('acme-test'), user('ann', 'acme-test'), user('bob')];
    expect(new Set(await store.all())).toEqual(new Set(left));
    expect(await world.close('acme-test')).toMatchObject({ state: 'VERIFIED' });
    expect(new Set(await store.all())).toEqual(new Set([user('ann'), user('bob')]));
  });

  test('C3: one stray item among 20,000', { timeout: 180_000 }, async () => {
    const crowd = Array.from({ length: 20_000 }, (_, n) => row(`TENANT#t${n % 2000}`, `${n}`));
    const store = await tableOf({}, [...crowd, ...profiles('acme'), row('TENANT#acme#BILLING', 'x')]);
    const { wrong, right } = beside({ partitionKey: 'TENANT#{tenant}#BILLING' });
    const { resume } = await blockedBy(store, wrong);
    expect(await resume(right)).toMatchObject({ state: 'VERIFIED' });
    expect(await keys(store)).toEqual(crowd.map(({ pk, sk }) => `${pk.S} ${sk.S}`).sort());
  });
});

describe('member with no key locator', () => {
  const IN_TENANTS = { attribute: 'tenants', member: '{tenant}' };

  test("blocks on a misspelt set, though the real one is in a neighbour's item", async () => {
    const shared = row('TENANT#globex', 'SHARE#1', { viewers: { SS: ['acme', 'globex'] } });
    const store = await tableOf({}, [...profiles('acme'), shared]);
    const world = await realWorld(catalogOf(store, { app: BY_KEY, shares: { ...IN_TENANTS, attribute: 'veiwers' } }));
    const { deletionJobId: id, state } = await world.close('acme');
    expect([state, (await store.all()).length]).toEqual(['BLOCKED', 2]);
    expect((await world.act(id, 'reveal')).body.obstacles).toMatchObject([
      { detail: expect.stringContaining('No item has the set or list that shares names') },
    ]);
  });

  test('passes while no item has the set, and the tenant is in no other', async () => {
    const shared = row('TENANT#globex', 'SHARE#1', { tags: { SS: ['acme-test'] }, referrer: S('acme') });
    const store = await tableOf({}, [...profiles('acme'), shared]);
    const world = await realWorld(catalogOf(store, { app: BY_KEY, shares: IN_TENANTS }));
    expect(await world.close('acme')).toMatchObject({ state: 'VERIFIED' });
    expect(await store.all()).toEqual([shared]);
  });

  test('accounts for a user whose set went with an earlier tenant', async () => {
    const user = (name, ...ids) => row(name, 'x', ids.length > 0 && { tenants: { SS: ids } });
    const store = await tableOf({}, [user('ann', 'acme'), user('bob', 'acme', 'globex', 'initech')]);
    const world = await realWorld(catalogOf(store, { users: IN_TENANTS }));
    for (const id of ['acme', 'globex']) expect(await world.close(id)).toMatchObject({ state: 'VERIFIED' });
    expect(new Set(await store.all())).toEqual(new Set([user('ann'), user('bob', 'initech')]));
  });
});

describe('C9: a stream', () => {
  async function streaming(StreamViewType) {
    const store = await tableOf({}, profiles('acme', 'acme-test'));
    await store.send('updateTable', { StreamSpecification: { StreamEnabled: true, StreamViewType } });
    return store;
  }
  const excepting = (kind, retention) => ({ exceptions: { feed: { kind, covers: ['app'], retention, ...approval } } });

  test.each([
    ['NEW_AND_OLD_IMAGES', 'item images'],
    ['KEYS_ONLY', 'keys'],
  ])('of %s blocks until an exception covers its 24 hours, which then closes by itself', async (view, held) => {
    const store = await streaming(view);
    const { world, id, job, resume } = await blockedBy(store, { app: BY_KEY });
    expect(job.obstacles).toMatchObject([
      { name: 'dynamodb-streams:app', detail: expect.stringContaining(`the ${held} in`) },
    ]);
    expect(job.obstacles[0].detail).toContain('{ kind: dynamodb-streams, covers: [app], retention: 1d,');
    expect((await resume({ app: BY_KEY }, excepting('dynamodb-streams', '12h'))).state).toBe('BLOCKED');
    expect((await resume({ app: BY_KEY }, excepting('dynamodb-streams', '1d'))).state).toBe('VERIFIED');
    expect((await world.certificate(id)).exceptions).toMatchObject([
      { name: 'feed', state: 'open', until: expect.any(String) },
    ]);
    await world.pass(2 * DAY, DAY);
    expect((await world.certificate(id)).exceptions).toMatchObject([{ name: 'feed', state: 'closed' }]);
    expect(await store.all()).toEqual(profiles('acme-test'));
  });

  test('with a Kinesis destination, whose retention is unknown, needs a declared exception, which covers both', async () => {
    const store = await streaming('OLD_IMAGE');
    await store.send('enableKinesisStreamingDestination', {
      StreamArn: 'arn:aws:kinesis:us-east-1:000000000000:stream/feed',
    });
    const { resume } = await blockedBy(store, { app: BY_KEY });
    const { obstacles } = await resume({ app: BY_KEY }, excepting('dynamodb-streams', '1d'));
    expect(obstacles).toMatchObject([{ name: 'declared:app' }]);
    expect((await resume({ app: BY_KEY }, excepting('declared', '7d'))).state).toBe('VERIFIED');
    expect(await store.all()).toEqual(profiles('acme-test'));
  });
});

describe('a correct catalog verifies unattended', () => {
  const LOCATORS = {
    app: BY_KEY,
    lines: { partitionKey: 'ORDER#{app.orderId}' },
    members: { partitionKeyPrefix: 'USER#', sortKey: 'TENANT#{tenant}' },
    users: { partitionKey: 'USER#{members.userId}', sortKey: 'PROFILE' },
    events: { partitionKey: 'EVENTS#{tenant}#{0..3}' },
    flags: { partitionKey: 'FLAGS', attribute: 'tenants', member: '{tenant}' },
  };
  const noTenantData = (store) => [{ match: `dynamodb:${store.config.table}:PLAN#*`, reason: 'The price list.' }];

  /** Every item mentions `other` in ordinary fields, and every tenant has the user `joint`. */
  const itemsOf = (id, n, other) => {
    const mentions = {
      note: S(`Ask ${other} first`),
      referrer: S(other),
      tags: { SS: [other] },
      seats: N('7'),
      env: S('test'),
    };
    return [
      row(`TENANT#${id}`, `ORDER#o${n}`, { orderId: S(`o${n}`), ...mentions }),
      row(`TENANT#${id}`, 'PAGE#7', { tenantId: S(id) }),
      row(`ORDER#o${n}`, 'ITEM#7', mentions),
      row(`USER#u${n}`, 'PROFILE', mentions),
      ...[`u${n}`, 'joint'].map((user) => row(`USER#${user}`, `TENANT#${id}`, { userId: S(user), ...mentions })),
      row(`EVENTS#${id}#${n % 4}`, '2030-01-07', mentions),
    ];
  };

  test.each([
    ['acme', ['acme-test', 'acme.eu', 'big-acme', 'acme2']],
    ['7', ['77', '7-1', '17']],
    ['test', ['test-1', 'acme-test', 'tester']],
  ])('for %s, beside neighbours who mention it, and whose ids extend it', async (id, neighbours) => {
    const flags = (...ids) => row('FLAGS', 'beta', { tenants: { L: ids.map(S) } });
    const store = await tableOf({}, [
      ...neighbours.flatMap((each, n) => itemsOf(each, n + 1, id)),
      row('USER#joint', 'PROFILE'),
      row('PLAN#7', 'test', { seats: N('7'), mode: S('test') }),
      flags(...neighbours),
    ]);
    const others = await store.all();
    await store.put([...itemsOf(id, 0, neighbours[0]), flags(id, ...neighbours)]);
    const world = await realWorld(catalogOf(store, LOCATORS, { noTenantData: noTenantData(store) }));
    expect(await world.close(id)).toMatchObject({ state: 'VERIFIED', exceptions: [] });
    expect(await store.all()).toEqual(others);
  });
});
