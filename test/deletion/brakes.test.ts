import { describe, expect, it } from 'vitest';
import { DAY, HOUR, MINUTE } from '../../lib/core/duration.js';
import { bucket, OPERATOR, seededWorld } from '../support/world.js';

const pause = async (world) => (await world.call('GET', '/v1/pause')).body;

const wasAdmitted = ({ admission }) => admission;

describe('holds', () => {
  it('D14: keep a job until the last is released, and then it carries on unprompted', async () => {
    const { world, stores, untouched, onlyNeighbour } = seededWorld();
    await world.tenant('hold', { holdId: 'case-1' });
    const { deletionJobId: id } = await world.close('acme');
    await world.tenant('hold', { holdId: 'case-2' });
    await world.tenant('release', { holdId: 'case-1' });
    await world.actAndDrain(id, 'resume');
    await world.pass(HOUR);
    expect(await world.job(id)).toMatchObject({ state: 'BLOCKED', reason: 'hold' });
    expect((await world.tenant('status')).body).toMatchObject({
      status: 'frozen',
      holds: [{ holdId: 'case-2', placedBy: OPERATOR }],
    });
    expect(stores.dump()).toEqual(untouched);

    await world.tenant('release', { holdId: 'case-2' });
    await world.drain();
    expect((await world.job(id)).state).toBe('VERIFIED');
    expect((await world.tenant('audit')).body.records.map(({ action }) => action)).toEqual([
      'hold',
      'hold',
      'release',
      'release',
    ]);
    expect(stores.dump()).toEqual(onlyNeighbour);
  });

  it('lift only the block that they caused', async () => {
    const { world, stores, untouched } = seededWorld();
    const { deletionJobId: id } = await world.close('acne');
    await world.tenant('hold', { tenantId: 'acne', holdId: 'case-1' });
    await world.drain();
    await world.tenant('release', { tenantId: 'acne', holdId: 'case-1' });
    await world.drain();
    expect([(await world.job(id)).reason, stores.dump()]).toEqual(['found-nowhere', untouched]);
  });

  it("refuse a release of a hold that does not exist, and an id that holds the tenant's", async () => {
    const { world } = seededWorld();
    expect((await world.tenant('release', { holdId: 'case-1' })).status).toBe(404);
    expect((await world.tenant('hold', { holdId: 'acme-lawsuit' })).status).toBe(400);
  });
});

it.each([
  ['a hold', 'hold', (world) => world.tenant('hold', { holdId: 'case-1' })],
  ['the pause', 'paused', (world) => world.call('POST', '/v1/pause')],
  ['a restored control table', 'paused', (world) => Object.assign(world, { tableId: 'restored' })],
])('%s stops a worker that already has its task', async (_, reason, act) => {
  const { world, stores, untouched } = seededWorld();
  const id = await world.submit('acme');
  await world.drain(({ queue }) => queue === 'primary');
  await act(world);
  await world.drain();
  expect(stores.calls).toContain('list files');
  expect([(await world.job(id)).reason, stores.dump()]).toEqual([reason, untouched]);
});

it('does not erase a tenant that became protected in its grace period', async () => {
  const { world, stores, untouched } = seededWorld({ policy: { gracePeriod: '1d' } });
  const id = await world.submit('acme');
  world.deploy({ resources: { files: bucket('files') }, policy: { protectedTenants: ['acme'] } });
  await world.pass(DAY, DAY);
  expect(await world.job(id)).toMatchObject({ state: 'BLOCKED', reason: 'protected' });
  expect([(await world.act(id, 'cancel')).status, stores.dump()]).toEqual([200, untouched]);
});

describe('the brake', () => {
  async function tripped(tenants, maxStartsPerHour) {
    const { world, stores } = seededWorld({ policy: { maxStartsPerHour } });
    const ids = [];
    for (let n = 0; n < tenants; n++) {
      stores.put('files', `t${n}/1`);
      ids.push(await world.submit(`t${n}`));
      await world.drain();
    }
    return { world, ids, left: () => stores.dump().files.filter((key) => key.startsWith('t')).length, stores };
  }

  it('D18: trips at the cap when a script submits 900 tenants, and the rest can be cancelled whole', async () => {
    const { world, ids, left, stores } = await tripped(900, 20);
    expect(await pause(world)).toMatchObject({ paused: true, cause: 'too-many-starts' });
    for (const id of ids.slice(20)) expect((await world.act(id, 'cancel')).body.state).toBe('CANCELLED');
    await world.call('POST', '/v1/resume');
    await world.drain();
    expect(left()).toBe(880);
    expect((await world.tenant('status', { tenantId: 't899' })).body.status).toBe('open');
    expect(stores.dump().files).toContain('acme-test/1');
  });

  it('counts jobs that reach it together', async () => {
    const { world, stores } = seededWorld({ policy: { maxStartsPerHour: 2 } });
    for (let n = 0; n < 6; n++) {
      stores.put('files', `t${n}/1`);
      await world.submit(`t${n}`);
    }
    while (world.messages.length > 0) {
      await world.time.advance(Math.max(0, world.messages.at(-1).at - world.now));
      await world.time.run(Promise.all(world.messages.splice(0).map((message) => world.handle(message))));
    }
    const jobs = world.table.all().filter(({ sk }) => sk === 'JOB');
    expect(jobs.filter(wasAdmitted)).toHaveLength(2);
    expect(stores.dump().files).toContain('acme-test/1');
  });

  it('stays on until a person lifts it, and then allows just the stated number of starts', async () => {
    const { world, left } = await tripped(8, 2);
    await world.pass(3 * HOUR, 10 * MINUTE);
    expect([left(), world.runtime.recorded.findLast(({ name }) => name === 'Paused').value]).toEqual([6, 1]);

    await world.call('POST', '/v1/resume', { allow: 3 });
    await world.call('POST', '/v1/resume', { allow: 100 });
    await world.drain();
    const admitted = world.table.all().filter(wasAdmitted);
    expect([admitted.length, (await pause(world)).paused]).toEqual([5, true]);
    const { records } = (await world.call('GET', '/v1/pause/audit')).body;
    expect(records).toMatchObject([
      { action: 'trip' },
      { action: 'resume', actor: OPERATOR, allow: 3 },
      { action: 'trip' },
    ]);
  });

  /** Runs `interlude` before each write that `matches`, as if another process had got in first. */
  function interpose(world, matches, interlude) {
    const transact = world.table.transact.bind(world.table);
    world.table.transact = async (writes) => (matches(writes) && (await interlude(writes))) || transact(writes);
  }
  const counts = (writes) => writes.some(({ put }) => put?.pk === 'STARTS');
  const post = (world, path, body = {}) =>
    world.api.fetch(new Request(`https://api.invalid${path}`, { method: 'POST', body: JSON.stringify(body) }), {
      actor: OPERATOR,
    });

  it('takes a pause at the first try, although a job is counted between its read and its write', async () => {
    const { world, stores, left } = await tripped(1, 1000);
    stores.put('files', 't1/1');
    await world.submit('t1');
    await world.drain(({ queue }) => queue === 'verify');
    await world.drain(({ queue }) => queue === 'coordinator');
    let tries = 0;
    interpose(
      world,
      (writes) => writes.some(({ put }) => put?.paused),
      async () => {
        if (tries++ === 0) await world.handle(world.messages.shift());
      },
    );
    expect((await world.call('POST', '/v1/pause')).body).toMatchObject({ paused: true, cause: 'operator' });
    await world.drain();
    expect([tries, world.table.all().filter(wasAdmitted).length, left()]).toEqual([1, 2, 1]);
  });

  it('stops a job that is counted just after a pause has landed, before its ledger is closed', async () => {
    const { world, stores, left } = await tripped(1, 1000);
    interpose(world, counts, async () => void (await post(world, '/v1/pause')));
    stores.put('files', 't1/1');
    const job = await world.close('t1');
    expect([job.reason, (await pause(world)).paused, left()]).toEqual(['paused', true, 1]);
    expect(world.table.all().filter(({ pk }) => pk === `LEDGER#${job.tenantRef}`)).toEqual([]);
  });

  it('does not count a job against an allowance that a resume has since replaced', async () => {
    const { world, stores, left } = await tripped(1, 1000);
    interpose(
      world,
      (writes) => counts(writes) && writes.some(({ put }) => put?.admission),
      async () => {
        await post(world, '/v1/pause');
        await post(world, '/v1/resume', { allow: 0 });
      },
    );
    stores.put('files', 't1/1');
    expect([(await world.close('t1')).reason, (await pause(world)).cause, left()]).toEqual([
      'paused',
      'too-many-starts',
      1,
    ]);
  });

  it('brings back, with no tick, a job that keeps losing the race to be counted', async () => {
    const { world, stores, onlyNeighbour } = seededWorld();
    let losses = 25;
    interpose(world, counts, () => losses-- > 0 && { status: 'conflict' });
    expect([(await world.close('acme')).state, stores.dump()]).toEqual(['VERIFIED', onlyNeighbour]);
  });

  it('brings back a job whose count other jobs keep changing', async () => {
    const { world, stores, onlyNeighbour } = seededWorld();
    let version = 0;
    const overtake = () => ({ status: 'condition-failed', failed: [{ index: 0, current: { pk: 'STARTS', version } }] });
    interpose(world, counts, () => version++ < 25 && overtake());
    expect([(await world.close('acme')).state, stores.dump()]).toEqual(['VERIFIED', onlyNeighbour]);
  });

  it('forgets starts after an hour', async () => {
    const { world, stores } = await tripped(2, 2);
    await world.pass(61 * MINUTE);
    expect((await world.close('acme')).state).toBe('VERIFIED');
    expect(stores.dump()).toEqual({ files: ['acme-test/1'] });
  });

  it('is on in a restored copy of the control table until a person lifts it', async () => {
    const { world, stores, untouched, onlyNeighbour } = seededWorld({ policy: { gracePeriod: '1h' } });
    await world.submit('acme');
    await world.pass(MINUTE);
    world.tableId = 'restored';
    await world.pass(2 * HOUR, 10 * MINUTE);
    expect([(await pause(world)).cause, stores.dump()]).toEqual(['restored-table', untouched]);
    await world.call('POST', '/v1/resume');
    await world.drain();
    expect(stores.dump()).toEqual(onlyNeighbour);
  });
});
