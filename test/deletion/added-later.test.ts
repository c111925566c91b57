import { describe, expect, it } from 'vitest';
import { jobLines } from '../../cli/jobs/render.js';
import { DAY, HOUR, MINUTE } from '../../lib/core/duration.js';
import { Fault } from '../../lib/core/errors.js';
import { printed } from '../cli/support.js';
import { leaksIn } from '../support/leaks.js';
import { bucket, OPERATOR, seededWorld } from '../support/world.js';

const files = bucket('files');
const plan = async (world, fields = {}) =>
  (await world.call('POST', '/v1/plans', { tenantId: 'acme', ...fields })).body;
const inspections = (stores, target) => stores.calls.filter((call) => call === `inspect ${target}`).length;

/** `acme` is certified, and then a deploy adds `notes`, in which it and its neighbour have data. */
async function addedLater({ finished = false, notes = bucket('notes'), own = files, request = {} } = {}) {
  const { world, stores } = seededWorld({ resources: { files: own }, policy: { rechecks: ['1d', '7d'] } });
  const { deletionJobId: id } = await world.close('acme', request);
  await (finished ? world.pass(8 * DAY, DAY) : world.pass(MINUTE));
  expect((await world.act(id, 'reveal')).status).toBe(finished ? 410 : 200);
  world.deploy({ resources: { files: own, notes }, policy: { rechecks: ['1d', '7d'] } });
  stores.put('notes', 'acme/1', 'acme-test/1');
  return { world, stores, id };
}

describe('C10: a resource that is added after VERIFIED', () => {
  it.each([
    ['still holds its ids', false],
    ['has dropped its ids', true],
  ])(
    'withdraws the certificate when a plan counts data in it, if the job %s; and is then erased',
    async (_, finished) => {
      const { world, stores, id } = await addedLater({ finished });
      expect(await plan(world)).toMatchObject({
        resources: [{ count: 0 }, { name: 'notes', count: 1 }],
        blockers: [{ reason: 'came-back', detail: expect.stringContaining(id) }],
      });
      await world.drain();
      const job = await world.job(id);
      expect(job).toMatchObject({ state: 'BLOCKED', certificate: 'withdrawn', obstacles: [{ name: 'added:notes' }] });
      expect([await world.certificate(id), stores.dump().notes]).toEqual([410, ['acme-test/1', 'acme/1']]);
      expect(printed(jobLines(job))).toMatch(/closeout resume \S+ --use-current-catalog.*closeout replay/s);
      expect(await world.audit(id)).toContainEqual(expect.objectContaining({ action: 'recheck', actor: OPERATOR }));
      expect(leaksIn({ table: world.table.all(), events: world.events }, ['acme/'])).toEqual([]);

      await world.actAndDrain(id, 'resume', { useCurrentCatalog: true });
      expect((await world.actAndDrain(id, 'replay')).state).toBe('VERIFIED');
      expect(stores.dump()).toEqual({ files: ['acme-test/1'], notes: ['acme-test/1'] });
      expect((await world.certificate(id)).resources).toHaveLength(2);
      expect((await plan(world)).blockers.map(({ reason }) => reason)).not.toContain('came-back');
    },
  );

  it('withdraws it within a minute of the deploy, with no plan', async () => {
    const { world, id } = await addedLater();
    await world.pass(MINUTE);
    expect(await world.certificate(id)).toBe(410);
  });

  it('leaves the certificate as it was if the tenant has nothing there, and is inspected again at each re-check', async () => {
    const { world, stores, id } = await addedLater();
    const certificate = await world.certificate(id);
    stores.keysOf('notes').delete('acme/1');
    await world.pass(HOUR);
    expect([await world.certificate(id), inspections(stores, 'notes')]).toEqual([certificate, 1]);
    stores.put('notes', 'acme/1');
    await world.pass(DAY, HOUR);
    expect(await world.certificate(id)).toBe(410);
  });

  it.each([
    ['refuses', bucket('notes'), () => Promise.reject(new Fault('not-found', 'NoSuchBucket'))],
    ['is down', bucket('notes'), () => Promise.reject(new Fault('unavailable', 'Down.'))],
    ['cannot be verified', bucket('notes'), () => ({ status: 'unverifiable', why: 'Closed.' })],
    ['needs an alias that the job lacks', bucket('notes', { prefix: '{alias.org}/' }), () => undefined],
  ])('does not stop the job if it %s, nor hide data in another', async (_, notes, answer) => {
    const { world, stores, id } = await addedLater({ notes });
    stores.before = async (_operation, target) => (target === 'notes' ? answer() : undefined);
    await world.pass(12 * HOUR, 10 * MINUTE);
    expect(await world.job(id)).toMatchObject({ state: 'VERIFIED', certificate: 'issued' });
    world.deploy({ resources: { files, notes, tasks: bucket('tasks') } });
    stores.put('tasks', 'acme/1');
    await world.pass(12 * HOUR, 10 * MINUTE);
    expect(await world.job(id)).toMatchObject({ certificate: 'withdrawn', obstacles: [{ name: 'added:tasks' }] });
  });

  it("is the next customer's once the tenant is reopened", async () => {
    const { world, id } = await addedLater();
    expect((await world.tenant('reopen')).status).toBe(200);
    expect((await plan(world)).blockers).toEqual([]);
    await world.pass(2 * DAY, HOUR);
    expect((await world.job(id)).certificate).toBe('issued');
  });

  it('wakes 20 certified jobs a minute, until all have looked', async () => {
    const { world, stores } = seededWorld();
    const tenants = Array.from({ length: 25 }, (_, n) => `tenant${n}x`);
    world.deploy({ resources: { files }, policy: { maxStartsPerHour: 100 } });
    for (const tenant of tenants) stores.put('files', `${tenant}/1`);
    for (const tenant of tenants) await world.close(tenant);
    world.deploy({ resources: { files, notes: bucket('notes') } });
    await world.pass(MINUTE);
    expect(inspections(stores, 'notes')).toBe(20);
    await world.pass(5 * MINUTE);
    expect(inspections(stores, 'notes')).toBe(25);
  });
});

describe('a plan of a certified tenant', () => {
  it('never makes a finished job erase, even under onReturn: erase', async () => {
    const { world, stores, id } = await addedLater({ finished: true, own: bucket('files', { onReturn: 'erase' }) });
    stores.keysOf('notes').delete('acme/1');
    stores.put('files', 'acme/2');
    await plan(world);
    await world.drain();
    expect(await world.job(id)).toMatchObject({ reason: 'came-back', certificate: 'withdrawn' });
    expect(stores.dump().files).toEqual(['acme-test/1', 'acme/2']);
  });

  it('lends a finished job no other aliases than it had, and says so', async () => {
    const { world, id } = await addedLater({ finished: true, request: { aliases: { crm: 'c1x' } } });
    expect((await plan(world, { aliases: { crm: 'c2x' } })).blockers[0].detail).toContain('cannot re-check');
    expect([world.messages, (await world.act(id, 'reveal')).status]).toEqual([[], 410]);
    await plan(world, { aliases: { crm: 'c1x' } });
    await world.drain();
    expect(await world.certificate(id)).toBe(410);
  });

  it('lets a finished job drop its ids again if the data has gone meanwhile', async () => {
    const { world, stores, id } = await addedLater({ finished: true });
    const certificate = await world.certificate(id);
    await plan(world);
    stores.keysOf('notes').delete('acme/1');
    await world.drain();
    expect([await world.certificate(id), (await world.act(id, 'reveal')).status]).toEqual([certificate, 410]);
  });

  it('starts nothing for data that the certificate lists as retained', async () => {
    const retain = { for: '7y', approvedBy: 'finance', inaccessibleBecause: 'Archived.' };
    const { world } = seededWorld({ resources: { files, tax: bucket('tax', { retain }) } });
    await world.close('acme');
    expect([(await plan(world)).blockers, world.messages]).toEqual([[], []]);
  });
});
