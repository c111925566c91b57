import { describe, expect, it } from 'vitest';
import { DAY, HOUR, MINUTE } from '../../lib/core/duration.js';
import { cancel } from '../../lib/deletion/commands/cancel.js';
import { bucket, seededWorld } from '../support/world.js';

describe('a deletion job', () => {
  it('reaches VERIFIED by messages alone, with evidence, and leaves the neighbour', async () => {
    const { world, stores, onlyNeighbour } = seededWorld({ policy: { freezeWait: '10m', quietPeriod: '1m' } });
    const job = await world.close('acme', { reference: 'SUP-1042' });

    expect(job).toMatchObject({ state: 'VERIFIED', cleanPasses: 2, reference: 'SUP-1042', auditRetention: '2y' });
    expect(job.resources).toMatchObject([
      {
        name: 'files',
        state: 'verified',
        deleted: 1,
        evidence: {
          requestedAt: '2030-01-01T00:10:00.000Z',
          lastCheckedAt: '2030-01-01T00:11:00.000Z',
          lastFinding: 'absent',
        },
      },
    ]);
    expect(stores.calls).toEqual(
      ['inspect', 'drift', 'scan', 'list', 'erase', 'inspect', 'inspect', 'drift', 'scan'].map(
        (call) => `${call} files`,
      ),
    );
    expect(world.statesOf(job.deletionJobId)).toEqual(['ACCEPTED', 'RUNNING', 'VERIFIED']);
    expect(stores.dump()).toEqual(onlyNeighbour);
  });

  it.each([
    [{ gracePeriod: '30d', freezeWait: '16m' }, 30 * DAY],
    [{ gracePeriod: '0s', freezeWait: '2d' }, 2 * DAY],
  ])('touches no store until the waits of %j are over', async (policy, waitMs) => {
    const { world, stores, onlyNeighbour } = seededWorld({ policy });
    const id = await world.submit('acme');
    await world.pass(waitMs - 1, 6 * HOUR);
    expect([(await world.job(id)).state, stores.calls]).toEqual(['ACCEPTED', []]);

    await world.pass(MINUTE);
    expect((await world.job(id)).state).toBe('VERIFIED');
    expect(stores.dump()).toEqual(onlyNeighbour);
  });

  it('erases in the order of the catalog, each phase through its own queue', async () => {
    const { world, stores, onlyNeighbour } = seededWorld({
      resources: {
        cache: bucket('cache', { derivedFrom: ['index'] }),
        index: bucket('index', { derivedFrom: ['rows'] }),
        files: bucket('files', { after: ['rows'] }),
        rows: bucket('rows'),
      },
    });
    await world.close('acme');

    const erasing = world.sent.filter(({ queue }) => queue === 'primary' || queue === 'derived');
    expect(erasing.map(({ queue, target }) => `${queue} ${target}`)).toEqual([
      'primary rows',
      'primary files',
      'derived index',
      'derived cache',
    ]);
    expect(stores.dump()).toEqual(onlyNeighbour);
  });

  it('handles 200 resources, which no single transaction can hold', async () => {
    const names = Array.from({ length: 200 }, (_, n) => `r${n}`);
    const { world, stores, onlyNeighbour } = seededWorld({
      resources: Object.fromEntries(names.map((name) => [name, bucket(name)])),
    });
    world.table.pageSize = 1000;
    expect((await world.close('acme')).state).toBe('VERIFIED');
    expect(world.sent.filter(({ queue }) => queue === 'primary')).toHaveLength(200);
    expect(stores.dump()).toEqual(onlyNeighbour);
  });

  it.each([
    ['within an invocation', 120_000],
    ['across invocations', 30_000],
  ])('keeps to ratePerSecond %s', async (_, budgetMs) => {
    const { world, stores, onlyNeighbour } = seededWorld({
      resources: { files: bucket('files', { ratePerSecond: 10 }) },
    });
    world.budgetMs = budgetMs;
    stores.put('files', ...Array.from({ length: 29 }, (_, n) => `acme/more-${n}`));
    const times = [];
    stores.before = async (operation) => void (operation === 'erase' && times.push(world.time.elapsed));
    await world.close('acme');
    expect(times).toEqual([0, 1000, 2000]);
    expect(stores.dump()).toEqual(onlyNeighbour);
  });

  it('blocks on a tenant that is found nowhere, unless the request allows that', async () => {
    const { world, stores, untouched } = seededWorld();
    expect(await world.close('acne')).toMatchObject({ state: 'BLOCKED', reason: 'found-nowhere', phase: 'survey' });
    expect((await world.close('new', { allowEmpty: true })).state).toBe('VERIFIED');
    expect(stores.dump()).toEqual(untouched);
  });

  it('leaves the id in no record, message, event, log or metric, and drops its key after the last re-check', async () => {
    const { world, stores, onlyNeighbour } = seededWorld({
      resources: { files: bucket('files', { ratePerSecond: 1 }) },
    });
    stores.put('files', 'zanzibar/a', 'zanzibar/b', 'zanzibar/c', 'zanzibar/d', 'zanzibar/e');
    stores.keysOf('files').delete('acme/1');
    const seen = [];
    stores.before = async () => {
      if (seen.push(world.table.all()) === 8) throw new Error('could not delete zanzibar/c');
    };
    expect((await world.close('zanzibar')).state).toBe('VERIFIED');
    await world.pass(31 * DAY, DAY);

    const { logs, recorded } = world.runtime;
    expect(JSON.stringify(seen)).toContain('"cursor"');
    expect(JSON.stringify([seen, world.sent, world.events, logs, recorded])).not.toContain('zanzibar');
    expect(JSON.stringify(world.table.all())).not.toMatch(/wrapped|"cursor"/);
    expect(stores.dump()).toEqual(onlyNeighbour);
  });
});

describe('cancel', () => {
  it("D19: lets the tenant be submitted again, and the old job's messages do nothing", async () => {
    const { world, stores, untouched, onlyNeighbour } = seededWorld();
    const first = await world.submit('acme');
    await world.drain(({ queue }) => queue === 'verify');
    expect((await world.act(first, 'cancel')).body.state).toBe('CANCELLED');

    world.deploy({ resources: { files: bucket('files') }, policy: { gracePeriod: '1h' } });
    const second = await world.submit('acme');
    world.enqueue(
      ['primary', 'derived', 'verify', 'coordinator'].map((queue) => ({ queue, jobId: first, target: 'files' })),
    );
    await world.pass(30 * MINUTE);
    expect(second).not.toBe(first);
    expect([stores.calls, stores.dump()]).toEqual([[], untouched]);

    // Cancelling the old job again must not thaw the tenant under the new one.
    expect((await world.act(first, 'cancel')).status).toBe(200);
    await world.pass(HOUR);
    expect([(await world.job(first)).state, (await world.job(second)).state]).toEqual(['CANCELLED', 'VERIFIED']);
    expect(stores.dump()).toEqual(onlyNeighbour);
  });

  it('is refused once something has been erased', async () => {
    const { world, stores, onlyNeighbour } = seededWorld();
    const id = await world.submit('acme');
    await world.drain(({ queue }) => queue === 'primary');
    await world.drain(({ queue }) => queue === 'coordinator');
    expect(await world.act(id, 'cancel')).toMatchObject({ status: 409, body: { code: 'already-erasing' } });
    await world.drain();
    expect(stores.dump()).toEqual(onlyNeighbour);
  });

  it('wins over a coordinator that had decided to start erasing', async () => {
    const { world, stores, untouched } = seededWorld();
    const id = await world.submit('acme');
    const transact = world.table.transact.bind(world.table);
    world.table.transact = async (writes) => {
      if (writes[0].put?.stage?.erasure) await cancel(world.deps, { jobId: id, actor: 'operator' });
      return transact(writes);
    };
    await world.drain();
    expect((await world.job(id)).state).toBe('CANCELLED');
    expect(stores.dump()).toEqual(untouched);
  });
});
