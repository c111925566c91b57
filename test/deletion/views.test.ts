import { describe, expect, it } from 'vitest';
import { MINUTE, SECOND } from '../../lib/core/duration.js';
import * as situation from '../cli/situations.js';
import { bucket, seededWorld } from '../support/world.js';

const { THREE_STORES, SETTLEMENT } = situation;
const statesOf = ({ resources }) => Object.fromEntries(resources.map(({ name, state }) => [name, state]));

describe('a store that holds data is never shown as erased', () => {
  it.each([
    ['when data comes back in two', situation.cameBack, { files: 'stopped', orders: 'present', notes: 'erased' }],
    ['after a reopen', situation.withdrawnAndReopened, { files: 'present', orders: 'present', notes: 'erased' }],
    ['while a replay waits', situation.replayUnderPause, { files: 'pending', orders: 'pending', notes: 'pending' }],
  ])('%s', async (_, arrange, states) => {
    const seeded = seededWorld({ resources: THREE_STORES });
    expect(statesOf(await seeded.world.job(await arrange(seeded)))).toEqual(states);
  });

  it('at any moment of a replay', async () => {
    const seeded = seededWorld({ resources: { ...THREE_STORES, copy: bucket('copy', { derivedFrom: ['files'] }) } });
    const { world, stores, onlyNeighbour } = seeded;
    const id = await situation.replayUnderPause(seeded);
    stores.put('copy', 'acme/1');
    await world.call('POST', '/v1/resume');
    let steps = 0;
    for (; world.messages.length > 0; steps++) {
      const { resources } = await world.job(id);
      const gone = resources.filter(({ state }) => state === 'erased' || state === 'verified');
      expect(gone.filter(({ name }) => stores.keysOf(name).has('acme/1'))).toEqual([]);
      let delivered = 0;
      await world.drain(() => delivered++ > 0);
    }
    expect(steps).toBeGreaterThan(10);
    expect(stores.dump()).toEqual(onlyNeighbour);
  });
});

it('does not tell the owner of a paused job that has erased to cancel it', async () => {
  const seeded = seededWorld();
  const job = await seeded.world.job(await situation.pausedAfterErasing(seeded));
  expect(job).toMatchObject({ reason: 'paused', cancellable: false, nextAction: expect.not.stringMatching(/cancel/i) });
});

describe('progress', () => {
  const resources = { files: bucket('files', { ratePerSecond: 50 }) };

  it('gives the rate and the time left in one read, and counts a replay from its own start', async () => {
    const seeded = seededWorld({ resources });
    const { world, stores, onlyNeighbour } = seeded;
    const id = await situation.erasingAtLength(seeded);
    async function expectEstimate(total) {
      const [progress] = (await world.job(id)).progress;
      const left = stores.keysOf('files').size - 1;
      expect(progress).toMatchObject({ work: 'erase', resources: ['files'], total, done: total - left });
      expect(progress.perSecond / 50).toBeCloseTo(1, 0);
      expect(progress.secondsLeft / (left / 50)).toBeCloseTo(1, 0);
    }
    await expectEstimate(3001);
    await world.drain();
    expect((await world.job(id)).progress).toEqual([]);

    stores.put('files', ...Array.from({ length: 2000 }, (_, n) => `acme/${n}`));
    await world.act(id, 'replay');
    await world.drain(() => stores.keysOf('files').size < 1500);
    await expectEstimate(2000);
    await world.drain();
    expect(stores.dump()).toEqual(onlyNeighbour);
  });

  it('shows nothing while the work is held or stalled, and leaves that time out of the rate', async () => {
    const seeded = seededWorld({ resources });
    const { world, stores } = seeded;
    const id = await situation.erasingAtLength(seeded);
    await world.time.advance(3 * MINUTE);
    expect((await world.job(id)).progress).toEqual([]);
    await world.drain(() => stores.keysOf('files').size < 1900);
    expect((await world.job(id)).progress[0].perSecond / 50).toBeCloseTo(1, 0);
    await world.tenant('hold', { holdId: 'case-1' });
    await world.drain();
    expect(await world.job(id)).toMatchObject({ reason: 'hold', progress: [] });
  });

  it('gives a search its rate, and no time', async () => {
    const { world, stores } = seededWorld({ resources: { files: bucket('files', { readsPerSecond: 10 }) } });
    stores.put('files', ...Array.from({ length: 1000 }, (_, n) => `other/${n}`));
    world.budgetMs = 70 * SECOND;
    const id = await world.submit('acme');
    const startedAt = world.now;
    await world.drain(() => world.now - startedAt > 30 * SECOND);
    const [{ perSecond, ...rest }] = (await world.job(id)).progress;
    expect(rest).toEqual({ work: 'search', resources: ['files'], unit: 'items', done: expect.any(Number) });
    expect(perSecond / 10).toBeCloseTo(1, 0);
  });

  it("gives no time once the work has gone past the survey's count", async () => {
    const { world, stores } = seededWorld({ resources });
    world.budgetMs = 70 * SECOND;
    const id = await world.submit('acme');
    await world.drain(({ queue }) => queue === 'primary');
    stores.put('files', ...Array.from({ length: 2000 }, (_, n) => `acme/late/${n}`));
    await world.drain(() => stores.keysOf('files').size < 1500);
    const [progress] = (await world.job(id)).progress;
    expect(Object.keys(progress).sort()).toEqual(['done', 'perSecond', 'resources', 'unit', 'work']);
  });
});

it('groups resources by store, with what is linked and what is declared', async () => {
  const { resources } = situation.manyTables(10);
  const noTenantData = [
    { match: 'postgres:public.plans', reason: 'Prices.' },
    { match: 's3:files-bucket:public/*', reason: 'Logos.' },
  ];
  const buckets = {
    files: bucket('files', { prefix: 'a/{tenant}/' }),
    thumbs: bucket('files', { prefix: 'b/{tenant}/' }),
  };
  const { world } = seededWorld({ resources: { ...resources, ...buckets, notes: bucket('notes') }, noTenantData });
  const job = await world.job(await world.submit('acme'));
  expect(job.stores.map(({ name, resources, declared }) => [name, resources.length, declared]).sort()).toEqual([
    ['billing-eraser', 10, [noTenantData[0]]],
    ['files-bucket', 2, [noTenantData[1]]],
    ['notes-bucket', 1, []],
  ]);
  expect(job.resources.filter(({ linkedTo }) => linkedTo)).toMatchObject([
    { name: 'invoices_9', linkedTo: ['invoices_0'] },
  ]);
});

it('gives tables whose foreign keys form a cycle one step, in which none waits for another', async () => {
  const tables = situation.manyTables(3);
  const [parent, child, other] = Object.keys(tables.resources);
  tables.referrers.set(child, [parent]);
  const { world } = seededWorld({ resources: tables.resources });
  tables.addForeignKeys(world);
  const { resources } = (await world.call('POST', '/v1/plans', { tenantId: 'acme' })).body;
  expect(Object.fromEntries(resources.map(({ name, step, waitsFor }) => [name, [step, ...waitsFor]]))).toEqual({
    [other]: [1],
    [parent]: [2, other],
    [child]: [2],
  });
});

describe('a search', () => {
  const found = async (world, text) => (await world.call('POST', '/v1/search', { text })).body;
  const matches = ({ jobs }) => jobs.map(({ match, job }) => [match, job.deletionJobId]);

  it("finds a job by its id, its reference, its tenant's id and its alias, and repeats none of the ids", async () => {
    const { world } = seededWorld();
    const earlier = await situation.cancelled({ world });
    const { deletionJobId: id } = await world.close('acme', {
      reference: 'DSR #7 & <b>',
      aliases: { crm: 'crm-77123' },
    });
    expect(matches(await found(world, id.toUpperCase()))).toEqual([['id', id]]);
    expect(matches(await found(world, 'DSR #7 & <b>'))).toEqual([['reference', id]]);
    expect(matches(await found(world, 'crm-77123'))).toEqual([['alias', id]]);
    const result = await found(world, 'acme');
    expect(matches(result)).toEqual([
      ['tenant', id],
      ['tenant', earlier],
    ]);
    expect(JSON.stringify([result, world.runtime])).not.toMatch(/acme|crm-77123/);
  });

  it('tells an id that was never seen from one that has only a hold or a ledger', async () => {
    const { world } = seededWorld({ settlement: SETTLEMENT });
    await situation.book(world, '5');
    await world.tenant('hold', { tenantId: 'globex', holdId: 'case-1' });
    for (const id of ['acme', 'globex']) expect((await found(world, id)).tenant.seen).toBe(true);
    expect(await found(world, 'ACME')).toMatchObject({ tenant: { seen: false }, seenInLowerCase: true, jobs: [] });
    expect(await found(world, 'no such/id*')).toEqual({ jobs: [] });
  });
});
