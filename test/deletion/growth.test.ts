import { describe, expect, it } from 'vitest';
import { Fault } from '../../lib/core/errors.js';
import { GROUP_TURN_MS } from '../../lib/tasks/timings.js';
import { closeOne, meteredWorld, sweepOnce } from './growth.js';

/** The counts that are more than twelve times as high. */
const outgrown = ({ cpuMs, ...small }, large) => Object.keys(small).filter((name) => large[name] > 12 * small[name]);

describe('ten times', () => {
  it('the resources cost a job at most twelve times the requests, reads and writes', async () => {
    expect(outgrown(await closeOne(20), await closeOne(200))).toEqual([]);
  });

  it('the jobs cost a sweep at most twelve times the requests and reads', async () => {
    expect(outgrown(await sweepOnce(5, 3), await sweepOnce(50, 3))).toEqual([]);
  });
});

const idsIn = ({ target, others = [] }) => [target, ...others];

async function about(queue: string, resources: number) {
  const seeded = meteredWorld(resources);
  const id = await seeded.world.submit('acme');
  await seeded.world.drain((message) => message.queue === queue);
  const deliver = (message) => seeded.world.time.run(seeded.world.handle(message));
  return { ...seeded, id, deliver, messages: seeded.world.messages.splice(0) };
}

describe('tasks that start together', () => {
  it('share one read, claim, key, look for other jobs, report and wake-up', async () => {
    const { world, messages, deliver } = await about('verify', 10);
    const { vault } = world.deps;
    let opened = 0;
    world.deps.vault = { ...vault, openKey: (...key) => ++opened && vault.openKey(...key) };
    world.table.takeUsed();
    await deliver(messages[0]);
    expect([messages.length, world.table.takeUsed().requests, opened, world.messages.length]).toEqual([1, 4, 1, 1]);
  });

  it('move to workers of their own if they prove large', async () => {
    const { world, stores, messages, deliver, id, onlyNeighbour } = await about('primary', 10);
    for (const large of ['r1', 'r2', 'r3']) stores.put(large, ...Array.from({ length: 9000 }, (_, n) => `acme/${n}`));
    stores.before = (operation) => (operation === 'erase' ? world.time.sleep(GROUP_TURN_MS / 3) : undefined);
    await deliver(messages[0]);
    const moved = world.messages.filter(({ queue }) => queue === 'primary').map(idsIn);
    expect(moved.length).toBeGreaterThanOrEqual(2);
    expect(moved.flat()).toHaveLength(moved.length);
    await world.drain();
    expect([(await world.job(id)).state, stores.dump()]).toEqual(['VERIFIED', onlyNeighbour]);
  });

  it('go on when one has lost its claim and another fails, which is then retried alone', async () => {
    const { world, stores, messages, deliver, id } = await about('verify', 4);
    const [lost, failing] = idsIn(messages[0]);
    const tasks = () => world.table.all().filter(({ pk }) => pk === `TASKS#${id}`);
    stores.before = async (_, target) => {
      const task = tasks().find(({ targets }) => targets.includes(target));
      if (task.sk === `TASK#${failing}`) throw new Fault('unavailable', 'Down.');
      if (task.sk === `TASK#${lost}`) await world.table.transact([{ put: { ...task, claim: 'other', version: 99 } }]);
    };
    await deliver(messages[0]);
    expect(tasks().map(({ status }) => status)).toEqual(['running', 'retry', 'done', 'done']);
    await world.drain(({ queue }) => queue === 'verify');
    expect(world.messages[0]).toMatchObject({ target: failing, alone: true });
  });
});

describe('in a round of many tasks', () => {
  it.each([
    [
      'in order',
      (messages, deliver) => messages.reduce((last, each) => last.then(() => deliver(each)), Promise.resolve()),
    ],
    ['together', (messages, _, world) => world.time.run(Promise.all(messages.map((each) => world.handle(each))))],
  ])('the job goes on without a tick when they end %s', async (_, end) => {
    const { world, messages, deliver, id } = await about('verify', 30);
    await end(messages, deliver, world);
    await world.drain();
    expect((await world.job(id)).state).toBe('VERIFIED');
  });

  it('only the last wakes the coordinator', async () => {
    const { world, messages, deliver } = await about('verify', 30);
    const woken = [];
    for (const message of messages.toReversed()) woken.push(await deliver(message).then(() => world.messages.length));
    expect(woken).toEqual([0, 0, 1]);
  });

  it('one that another waits for wakes it at once', async () => {
    const { world, messages, deliver } = await about('primary', 30);
    await deliver(messages[0]);
    await world.drain(({ queue }) => queue === 'primary');
    expect(world.messages.map(idsIn)).toEqual([[world.catalog.targets.find(({ id }) => id === 'r28').store]]);
  });

  it('data that came back withdraws the certificate before the round has ended', async () => {
    const { world, stores } = meteredWorld(30);
    const { deletionJobId: id } = await world.close('acme');
    stores.put('r0', 'acme/again');
    world.drop = ({ queue, target }) => queue === 'verify' && target !== world.catalog.targets[0].store;
    const { nextRecheckAt } = await world.job(id);
    await world.pass(Date.parse(nextRecheckAt) - world.now, Number.POSITIVE_INFINITY);
    expect(world.events.map(({ type }) => type)).toContain('Certificate withdrawn');
  });
});
