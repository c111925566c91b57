import { describe, expect, it } from 'vitest';
import { DAY, HOUR } from '../../lib/core/duration.js';
import { Fault } from '../../lib/core/errors.js';
import { queryAll } from '../../lib/table/table.js';
import { MemoryRows, table } from '../support/memory-rows.js';
import { World } from '../support/world.js';

const RESOURCES = {
  members: table('members', { column: 'org' }),
  users: table('users', { column: 'id', value: '{members.user}' }),
  avatars: table('avatars', { column: 'key', value: '{users.avatar}' }, 'files'),
};

/** Each tenant has a user of its own, and both have `user-both`. */
const ROWS = {
  members: [
    { org: 'acme', user: 'user-ann' },
    { org: 'acme', user: 'user-both' },
    { org: 'globex', user: 'user-both' },
    { org: 'globex', user: 'user-gus' },
  ],
  users: ['ann', 'both', 'gus'].map((name) => ({ id: `user-${name}`, avatar: `avatar-${name}` })),
  avatars: ['ann', 'both', 'gus'].map((name) => ({ key: `avatar-${name}` })),
};
const WITHOUT_ACME = { members: ROWS.members.slice(2), users: ROWS.users.slice(1), avatars: ROWS.avatars.slice(1) };

function linkedWorld({ resources = RESOURCES, rows = ROWS, ...rest } = {}) {
  const stores = new MemoryRows(rows);
  return { world: new World({ resources, stores, ...rest }), stores };
}

const countsIn = ({ resources }) =>
  Object.fromEntries(resources.map(({ name, deleted, shared = 0 }) => [name, [deleted, shared]]));

async function pagesOf(world, id) {
  const pages = [];
  for await (const item of queryAll(world.table, { partition: `VALUES#${id}` })) pages.push(item);
  return pages;
}

describe('a shared item', () => {
  it('stays with what is found only through it, is counted, and goes with its last tenant', async () => {
    const { world, stores } = linkedWorld();
    const job = await world.close('acme');
    expect(stores.tables).toEqual(WITHOUT_ACME);
    const counts = { members: [2, 0], users: [1, 1], avatars: [1, 1] };
    expect([job.state, countsIn(job)]).toEqual(['VERIFIED', counts]);
    expect(countsIn(await world.certificate(job.deletionJobId))).toEqual(counts);

    expect(countsIn(await world.close('globex'))).toEqual({ members: [2, 0], users: [2, 0], avatars: [2, 0] });
    expect(stores.tables).toEqual({ members: [], users: [], avatars: [] });
  });

  it('is counted by a plan, which stores nothing', async () => {
    const { world, stores } = linkedWorld();
    const { body } = await world.call('POST', '/v1/plans', { tenantId: 'acme' });
    const counts = Object.fromEntries(body.resources.map(({ name, count, shared }) => [name, [count, shared]]));
    expect(counts).toEqual({ members: [2, undefined], users: [1, 1], avatars: [1, 1] });
    expect([world.table.all(), stores.tables]).toEqual([[], ROWS]);
  });

  it('is erased when its two tenants close together', async () => {
    const initech = { org: 'initech', user: 'user-ivy' };
    const rows = { ...ROWS, members: [...ROWS.members, initech], users: [...ROWS.users, { id: 'user-ivy' }] };
    const { world, stores } = linkedWorld({ rows });
    const ids = [await world.submit('acme'), await world.submit('globex')];
    await world.drain();
    for (const id of ids) expect((await world.job(id)).state).toBe('VERIFIED');
    expect(stores.tables).toEqual({ members: [initech], users: [{ id: 'user-ivy' }], avatars: [] });
  });

  const JOINED = { org: 'globex', user: 'user-ann' };
  const AFTER_JOINING = { ...ROWS, members: [...WITHOUT_ACME.members, JOINED] };

  it('includes a user who joins a neighbour while the job is held', async () => {
    const { world, stores } = linkedWorld();
    const id = await world.submit('acme');
    await world.drain(({ queue }) => queue === 'primary');
    await world.tenant('hold', { holdId: 'legal' });
    await world.drain();
    await world.time.advance(100);
    stores.tables.members.push(JOINED);
    await world.tenant('release', { holdId: 'legal' });
    await world.drain();
    expect([(await world.job(id)).state, stores.tables]).toEqual(['VERIFIED', AFTER_JOINING]);
  });

  it('includes a user who joins a neighbour while the eraser waits to retry', async () => {
    const { world, stores } = linkedWorld();
    const failUntil = world.now + 10_000;
    stores.before = async (operation) => {
      if (operation === 'list' && world.now < failUntil) throw new Fault('unavailable', 'The store is down.');
    };
    const id = await world.submit('acme');
    await world.drain(() => world.events.some(({ detail }) => detail.state === 'WAITING_RETRY'));
    stores.tables.members.push(JOINED);
    await world.drain();
    expect([(await world.job(id)).state, stores.tables]).toEqual(['VERIFIED', AFTER_JOINING]);
  });

  it('is forgotten at certification, so a re-check does not claim it when its other tenant lets it go', async () => {
    const { world, stores } = linkedWorld();
    const { deletionJobId: id } = await world.close('acme');
    stores.tables.members = [];
    await world.pass(2 * DAY, 6 * HOUR);
    expect(await world.job(id)).toMatchObject({ state: 'VERIFIED', certificate: 'issued' });
    expect(countsIn(await world.job(id)).users).toEqual([1, 1]);
    expect(stores.tables.users).toEqual(WITHOUT_ACME.users);
  });
});

describe('linked values', () => {
  it('follow a loop to its end, through spills and merges', async () => {
    const chain = (org) =>
      Array.from({ length: 40 }, (_, n) => ({
        id: `${org}-${n}`,
        ...(n < 3 ? { org } : { parent: `${org}-${n - 3}` }),
      }));
    const anyOf = [{ column: 'org' }, { column: 'parent', value: '{notes.id}' }];
    const rows = { notes: [...chain('acme'), ...chain('globex')] };
    const { world, stores } = linkedWorld({ resources: { notes: table('notes', { anyOf }) }, rows });
    world.deps.sortLimits = { pageBytes: 12, stepCharacters: 40, fanIn: 3 };
    const job = await world.close('acme');
    expect([job.state, countsIn(job), stores.tables]).toEqual([
      'VERIFIED',
      { notes: [40, 0] },
      { notes: chain('globex') },
    ]);
  });

  it('find an item that comes back after its source has gone', async () => {
    const { world, stores } = linkedWorld();
    const { deletionJobId: id } = await world.close('acme');
    stores.tables.avatars.push({ key: 'avatar-ann' });
    await world.pass(2 * DAY, 6 * HOUR);
    expect(await world.job(id)).toMatchObject({ reason: 'came-back', resource: 'avatars', certificate: 'withdrawn' });
    expect(await world.actAndDrain(id, 'replay')).toMatchObject({ state: 'VERIFIED', exceptions: [] });
    expect(stores.tables).toEqual(WITHOUT_ACME);
  });

  it('are sealed, are deleted when the job finishes, and are collected afresh by a replay that says so', async () => {
    const { world, stores } = linkedWorld({ policy: { rechecks: ['1d'] } });
    const { deletionJobId: id } = await world.close('acme');
    const stored = [await pagesOf(world, id), world.table.all()];
    expect(stored[0]).not.toEqual([]);
    expect(JSON.stringify([stored, world.runtime.logs, world.events, await world.audit(id)])).not.toMatch(/-ann|-both/);
    await world.pass(2 * DAY, 6 * HOUR);
    expect(await pagesOf(world, id)).toEqual([]);

    stores.tables = structuredClone(ROWS);
    await world.actAndDrain(id, 'replay', { tenantId: 'acme' });
    expect(stores.tables).toEqual(WITHOUT_ACME);
    expect((await world.certificate(id)).exceptions).toMatchObject([{ kind: 'links-collected-afresh' }]);
  });

  it('are said to be lost even if the replay is cancelled before it collects any', async () => {
    const { world, stores } = linkedWorld({ policy: { rechecks: [] } });
    const { deletionJobId: id } = await world.close('acme');
    await world.act(id, 'replay', { tenantId: 'acme' });
    await world.actAndDrain(id, 'cancel');
    expect((await world.certificate(id)).exceptions).toMatchObject([{ kind: 'links-collected-afresh' }]);
    expect(stores.tables).toEqual(WITHOUT_ACME);
  });

  it('that a mistaken catalog found are not used by the one that replaces it', async () => {
    const mistaken = { ...RESOURCES, members: table('members', { column: 'invitedBy' }) };
    const rows = { ...ROWS, members: [...ROWS.members, { invitedBy: 'acme', user: 'user-gus' }] };
    const { world, stores } = linkedWorld({ resources: mistaken, rows });
    const id = await world.submit('acme');
    await world.drain(() => stores.calls.includes('inspect avatars'));
    stores.tables.members = ROWS.members.slice(0, 3);
    world.deploy({ resources: RESOURCES });
    expect((await world.actAndDrain(id, 'resume', { useCurrentCatalog: true })).state).toBe('VERIFIED');
    expect(stores.tables.users).toEqual(WITHOUT_ACME.users);
  });

  it('show the data of a linked resource that was added after the job began', async () => {
    const { avatars, ...earlier } = RESOURCES;
    const { world, stores } = linkedWorld({ resources: earlier });
    const id = await world.submit('acme');
    world.deploy({ resources: { ...earlier, avatars } });
    await world.drain();
    expect(await world.job(id)).toMatchObject({ reason: 'drift', obstacles: [{ name: 'added:avatars' }] });
    expect(stores.tables).toEqual(ROWS);
  });

  it('from a source that was attested and cannot be read leave what is linked to it unverifiable', async () => {
    const { world, stores } = linkedWorld();
    stores.before = async (_operation, resource) => {
      if (resource === 'users') throw new Fault('access-denied', 'Denied.');
    };
    const { deletionJobId: id, ...job } = await world.close('acme');
    expect(job).toMatchObject({ state: 'FAILED', reason: 'refused', resource: 'users' });
    const attested = await world.actAndDrain(id, 'attest', { name: 'users', statement: 'Known.', approvedBy: 'dpo' });
    expect(attested).toMatchObject({ reason: 'unverifiable', obstacles: [{ name: 'avatars' }] });
    expect(stores.tables).toEqual(ROWS);
  });
});

it('certifies a resource under set as anonymised, and not as erased', async () => {
  const payers = (name) => [
    { org: 'acme', name },
    { org: 'globex', name: 'Gus' },
  ];
  const resources = { payers: table('payers', { column: 'org', set: { name: 'erased' } }) };
  const { world, stores } = linkedWorld({ resources, rows: { payers: payers('Ann') } });
  const { resources: certified } = await world.certificate((await world.close('acme')).deletionJobId);
  expect(certified).toMatchObject([{ result: 'anonymised', deleted: 0, anonymised: 1 }]);
  expect(stores.tables).toEqual({ payers: payers('erased') });
});
