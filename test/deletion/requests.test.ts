import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { MINUTE } from '../../lib/core/duration.js';
import { advance } from '../../lib/deletion/coordinator/coordinator.js';
import { bucket, seededWorld } from '../support/world.js';

const TEN = Object.fromEntries([...'abcdefghij'].map((name) => [name, bucket(name)]));

/** Lists the calls to the ports that stand for AWS. Each first waits for `delayMs()`. */
function tap({ deps, runtime }, delayMs = () => 0) {
  const calls = [];
  const methods = {
    table: ['get', 'getMany', 'query', 'transact'],
    names: ['refOf'],
    vault: ['createKey'],
    queues: ['send'],
  };
  for (const [port, names] of Object.entries(methods)) {
    const real = deps[port];
    deps[port] = Object.create(real);
    for (const name of names) {
      deps[port][name] = async (...args) => {
        calls.push({ name, args });
        await runtime.clock.sleep(delayMs());
        return real[name](...args);
      };
    }
  }
  return calls;
}

const namesOf = (calls) => calls.splice(0).map(({ name }) => name);
const together = (world, messages) => world.time.run(Promise.all(messages.map((message) => world.handle(message))));

describe('submit', () => {
  it('makes four requests for a tenant with no record, and for a duplicate', async () => {
    const { world } = seededWorld();
    const calls = tap(world);
    const id = await world.submit('acme');
    expect(namesOf(calls)).toEqual(['refOf', 'createKey', 'transact', 'send']);
    const again = await world.call('POST', '/v1/deletions', { tenantId: 'acme' });
    expect([again.status, again.body.deletionJobId]).toEqual([200, id]);
    expect(namesOf(calls)).toEqual(['refOf', 'createKey', 'transact', 'query']);
  });

  it('makes one more for a tenant with a record, and keeps its hold', async () => {
    const { world, stores, untouched } = seededWorld();
    await world.tenant('hold', { holdId: 'case-1' });
    const calls = tap(world);
    const id = await world.submit('acme');
    expect(namesOf(calls)).toEqual(['refOf', 'createKey', 'transact', 'transact', 'send']);
    await world.drain();
    expect([(await world.job(id)).reason, stores.dump()]).toEqual(['hold', untouched]);
  });
});

describe('the coordinator', () => {
  async function surveying() {
    const { world } = seededWorld({ resources: TEN });
    const id = await world.submit('acme');
    await world.drain(({ queue }) => queue === 'verify');
    return { world, id, tasks: world.messages.splice(0) };
  }

  it('does not write a job only to put off its due time, until that time has come', async () => {
    const { world, id, tasks } = await surveying();
    world.stores.before = () => world.runtime.clock.sleep(100_000);
    const working = tasks.map((task) => world.handle(task));
    await world.time.advance(MINUTE);
    const stored = () => world.table.get({ pk: `JOB#${id}`, sk: 'JOB' });
    const before = await stored();
    await together(world, [{ queue: 'coordinator', jobId: id }]);
    expect(await stored()).toEqual(before);

    await world.time.advance(MINUTE);
    world.messages.length = 0;
    await together(world, [{ queue: 'coordinator', jobId: id }]);
    expect((await stored()).version).toBe(before.version + 1);
    await world.time.run(Promise.all(working));
  });

  it('reads the job and its tasks once, however many steps it takes', async () => {
    const { world, tasks } = await surveying();
    await together(world, tasks);
    const calls = tap(world);
    await together(world, world.messages.splice(0).slice(0, 1));
    expect(namesOf(calls).filter((name) => name === 'query')).toHaveLength(2);
    expect(world.messages.map(({ queue }) => queue)).toEqual(Array(10).fill('primary'));
  });

  it('queues each task once, when ten tasks end together', async () => {
    const { world, tasks } = await surveying();
    await together(world, tasks);
    tap(world, () => 20);
    await together(world, world.messages.splice(0));
    expect(world.messages.map(({ queue }) => queue)).toEqual(Array(10).fill('primary'));
  });

  it('fails, and does not come back for ever, if the same record refuses its write every time', async () => {
    const { world, id, tasks } = await surveying();
    const copy = await world.table.get({ pk: `JOB#${id}`, sk: 'JOB' });
    await together(world, tasks);
    await together(world, world.messages.splice(0));
    world.messages.length = 0;
    // As if copied back from a backup: its next audit record exists already.
    await world.table.transact([{ put: { ...copy, stage: { name: 'waiting', secret: copy.stage.secret } } }]);
    await expect(world.time.run(advance(world.deps, id))).rejects.toThrow('did not take a write');
    expect(world.messages).toEqual([]);
  });

  it('needs no tick, however the calls for a job overlap', async () => {
    const delays = fc.infiniteStream(fc.integer({ min: 0, max: 200 }));
    const finishes = fc.asyncProperty(delays, async (ms) => {
      const resources = { ...TEN, b: bucket('b', { after: ['a'] }), c: bucket('c', { derivedFrom: ['b'] }) };
      const { world, stores, onlyNeighbour } = seededWorld({ resources });
      tap(world, () => ms.next().value);
      const running = [];
      world.enqueue = (wakeUps) => running.push(...wakeUps.map((message) => world.handle(message)));
      const id = await world.submit('acme');
      while (running.length > 0) await world.time.run(running.shift());
      expect([(await world.job(id)).state, stores.dump()]).toEqual(['VERIFIED', onlyNeighbour]);
    });
    await fc.assert(finishes, { numRuns: 30 });
  });
});
