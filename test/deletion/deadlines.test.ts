import { describe, expect, test } from 'vitest';
import { DAY, HOUR, MINUTE } from '../../lib/core/duration.js';
import { upgraded } from '../formats/upgraded.js';
import { bucket, seededWorld } from '../support/world.js';

const resources = { files: bucket('files') };
const midnight = (day) => `${day}T00:00:00.000Z`;
const withDeadline = (policy = {}) => seededWorld({ policy: { deadline: '1mo', ...policy } });

/** What the next sweep counts. */
async function gauges(world) {
  const seen = {};
  world.deps.metrics.record = ({ name }, value) => Object.assign(seen, { [name]: value });
  await world.pass(MINUTE);
  return { atRisk: seen.JobsAtRisk, late: seen.JobsLate };
}

describe('receivedAt', () => {
  test('is the acceptance unless the request gives it, and a repeated request changes nothing', async () => {
    const { world } = withDeadline({ gracePeriod: '1d' });
    const plain = await world.job(await world.submit('acme-test'));
    expect(plain).toMatchObject({ receivedAt: plain.acceptedAt, dueBy: midnight('2030-02-01'), deadline: 'on-track' });

    const id = await world.submit('acme', { receivedAt: '2029-12-31T10:00:00+01:00' });
    const dates = { receivedAt: '2029-12-31T09:00:00.000Z', dueBy: '2030-01-31T09:00:00.000Z' };
    const again = await world.call('POST', '/v1/deletions', { tenantId: 'acme', receivedAt: '2030-01-01' });
    expect(again).toMatchObject({ status: 200, body: { deletionJobId: id, ...dates } });
    expect(JSON.stringify((await world.audit(id))[0])).toContain(dates.dueBy);
  });

  test.each(['2030-01-02', '2029-12-31T10:00:00', '2029-02-30', '31/12/2029', '0029-12-31', '', 1893456000, null])(
    'is refused as %j, and the tenant stays open',
    async (receivedAt) => {
      const { world } = withDeadline();
      const reply = await world.call('POST', '/v1/deletions', { tenantId: 'acme', receivedAt });
      expect(reply).toMatchObject({ status: 400, body: { errors: [{ field: 'receivedAt' }] } });
      expect((await world.tenant('status')).body.status).toBe('open');
    },
  );

  test("is each generation's own", async () => {
    const { world, stores } = withDeadline();
    const first = await world.close('acme', { receivedAt: '2029-12-10' });
    await world.tenant('reopen');
    stores.put('files', 'acme/2');
    await world.pass(40 * DAY, 10 * DAY);
    const second = await world.close('acme', { generation: 2, receivedAt: '2030-01-31' });
    expect(second).toMatchObject({ dueBy: midnight('2030-02-28'), deadline: 'met' });
    expect(await world.job(first.deletionJobId)).toMatchObject({ dueBy: midnight('2030-01-10'), deadline: 'met' });
  });
});

describe('the gauges', () => {
  test('are not emitted without a deadline', async () => {
    const { world } = seededWorld();
    expect(await world.close('acme')).not.toHaveProperty('deadline');
    expect(await gauges(world)).toEqual({});
  });

  test('count a job whose workers never run in its last week, then as late until it is verified', async () => {
    const { world, stores, onlyNeighbour } = withDeadline();
    world.drop = () => true;
    const id = await world.submit('acme');
    await world.time.advance(23 * DAY);
    expect(await gauges(world)).toEqual({ atRisk: 0, late: 0 });
    await world.time.advance(DAY);
    expect(await gauges(world)).toEqual({ atRisk: 1, late: 0 });
    await world.time.advance(7 * DAY);
    expect(await gauges(world)).toEqual({ atRisk: 0, late: 1 });
    world.drop = () => false;
    await world.pass(MINUTE);
    expect(await gauges(world)).toEqual({ atRisk: 0, late: 0 });
    expect(await world.job(id)).toMatchObject({ state: 'VERIFIED', deadline: 'missed' });
    expect(stores.dump()).toEqual(onlyNeighbour);
  });

  test('do not count a job in a grace period that ends just before the deadline', async () => {
    const { world } = withDeadline({ gracePeriod: '29d', deadline: '30d' });
    await world.submit('acme');
    await world.pass(29 * DAY - HOUR, 10 * DAY);
    expect(await gauges(world)).toEqual({ atRisk: 0, late: 0 });
  });

  test.each([
    ['blocked', (world) => world.close('acne')],
    ['held', (world) => world.tenant('hold', { holdId: 'case-1' }).then(() => world.close('acme'))],
    ['paused', (world) => world.call('POST', '/v1/pause').then(() => world.close('acme'))],
  ])('count a job that is %s at once', async (_, stage) => {
    const { world } = withDeadline();
    expect(await stage(world)).toMatchObject({ state: 'BLOCKED', deadline: 'at-risk' });
    expect(await gauges(world)).toEqual({ atRisk: 1, late: 0 });
  });

  test('count at once an old request whose waits leave no room, and the waits stand', async () => {
    const { world, stores, untouched } = withDeadline({ gracePeriod: '7d', quietPeriod: '2d' });
    const job = await world.close('acme', { receivedAt: '2029-12-09' });
    expect(job).toMatchObject({
      eraseAfter: midnight('2030-01-08'),
      dueBy: midnight('2030-01-09'),
      deadline: 'at-risk',
    });
    expect(await gauges(world)).toEqual({ atRisk: 1, late: 0 });
    expect(stores.dump()).toEqual(untouched);
  });

  test('count a held job as late for a day, so that it hides no other', async () => {
    const { world } = withDeadline({ deadline: '2d' });
    await world.tenant('hold', { holdId: 'case-1' });
    const { deletionJobId: id } = await world.close('acme');
    await world.time.advance(2 * DAY);
    expect(await gauges(world)).toEqual({ atRisk: 0, late: 1 });
    await world.time.advance(DAY);
    expect(await gauges(world)).toEqual({ atRisk: 0, late: 0 });
    expect((await world.job(id)).deadline).toBe('missed');
  });
});

describe('a deploy', () => {
  test('gives an open job a deadline, which it keeps once verified, and leaves a closed job without', async () => {
    const { world } = seededWorld();
    const closed = await world.close('acme-test');
    const id = await world.submit('acme');
    world.deploy({ resources, policy: { deadline: '10d' } });
    expect((await world.job(id)).dueBy).toBe(midnight('2030-01-11'));
    await world.drain();
    world.deploy({ resources, policy: { deadline: '1d' } });
    expect(await world.job(id)).toMatchObject({ dueBy: midnight('2030-01-11'), deadline: 'met' });
    expect(await world.actAndDrain(closed.deletionJobId, 'replay')).not.toHaveProperty('dueBy');
  });

  test.each([
    ['10d', '2030-01-11'],
    ['3mo', '2030-02-01'],
    [undefined, '2030-02-01'],
  ])('of the deadline %s leaves a job of one month due on %s', async (deadline, day) => {
    const { world } = withDeadline();
    const id = await world.submit('acme');
    world.deploy({ resources, policy: { deadline } });
    expect((await world.job(id)).dueBy).toBe(midnight(day));
  });

  test("gives a released job that is open a deadline from the job's acceptance", async () => {
    const { world, stored, id } = await upgraded('under a hold');
    const before = await world.job(id);
    expect([before.receivedAt, before.dueBy]).toEqual([before.acceptedAt, undefined]);
    world.deploy({ ...stored.document, policy: { ...stored.document.policy, deadline: '45d' } });
    expect(Date.parse((await world.job(id)).dueBy) - Date.parse(before.acceptedAt)).toBe(45 * DAY);
    expect(await gauges(world)).toEqual({ atRisk: 1, late: 0 });
  });
});

describe('the verdict', () => {
  test('stands after a later replay, and is withheld while the certificate is withdrawn', async () => {
    const { world, stores, onlyNeighbour } = withDeadline({ deadline: '2d', rechecks: ['7d'] });
    const { deletionJobId: id, verifiedAt } = await world.close('acme');
    stores.put('files', 'acme/1');
    await world.pass(8 * DAY, DAY);
    expect(await world.job(id)).toMatchObject({ reason: 'came-back', deadline: 'withdrawn' });
    expect(await gauges(world)).toEqual({ atRisk: 0, late: 0 });
    expect(await world.actAndDrain(id, 'replay')).toMatchObject({ deadline: 'met', completedAt: verifiedAt });
    expect(stores.dump()).toEqual(onlyNeighbour);
  });

  test('is undone by data that comes back before the job is due', async () => {
    const { world, stores } = withDeadline({ deadline: '5d', rechecks: ['1d'] });
    const { deletionJobId: id } = await world.close('acme');
    stores.put('files', 'acme/1');
    await world.pass(2 * DAY, DAY);
    expect(await gauges(world)).toEqual({ atRisk: 1, late: 0 });
    await world.pass(4 * DAY, DAY);
    const job = await world.actAndDrain(id, 'replay');
    expect(job).toMatchObject({ state: 'VERIFIED', deadline: 'missed', completedAt: job.verifiedAt });
    expect((await world.call('GET', '/v1/deletions?by=verified')).body.deletions).toHaveLength(1);
  });

  test('is none for a job that is cancelled in time, and a later cancel hides no miss', async () => {
    const { world } = withDeadline({ deadline: '2d' });
    const [early, late] = [await world.close('acne'), await world.close('akme')];
    await world.act(early.deletionJobId, 'cancel');
    await world.pass(3 * DAY, DAY);
    expect((await world.actAndDrain(late.deletionJobId, 'cancel')).deadline).toBe('missed');
    expect((await world.job(early.deletionJobId)).deadline).toBe('cancelled');
    expect(await gauges(world)).toEqual({ atRisk: 0, late: 0 });
  });
});
