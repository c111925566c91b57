// What the engine asks of the control table, for growth.test.ts and bench/growth.ts.
import assert from 'node:assert/strict';
import { MINUTE } from '../../lib/core/duration.js';
import { sweep } from '../../lib/deletion/coordinator/sweep.js';
import { MeteredTable } from '../support/metered-table.js';
import { bucket, seededWorld } from '../support/world.js';

/** One in five is derived from the first, and the last of the rest waits for it. */
export function manyBuckets(count: number) {
  const fields = (n: number) => (n % 5 === 4 ? { derivedFrom: ['r0'] } : n === count - 2 ? { after: ['r0'] } : {});
  return Object.fromEntries(Array.from({ length: count }, (_, n) => [`r${n}`, bucket(`r${n}`, fields(n))]));
}

export function meteredWorld(resources: number, policy = {}) {
  const seeded = seededWorld({ resources: manyBuckets(resources), policy, table: new MeteredTable() });
  seeded.world.groupsTasks = true;
  return seeded;
}

/** The coordinator hears of each result before the next worker ends, which is when it has most to read. */
async function drainEagerly(world) {
  while (world.messages.length > 0) {
    const next = world.messages.findIndex(({ queue }) => queue === 'coordinator');
    await world.time.run(world.handle(world.messages.splice(Math.max(0, next), 1)[0]));
  }
}

/** From submit to VERIFIED, with no tick. */
export async function closeOne(resources: number) {
  const { world, stores, onlyNeighbour } = meteredWorld(resources);
  const startedAt = process.cpuUsage();
  const id = await world.submit('acme');
  await drainEagerly(world);
  const used = {
    ...world.table.takeUsed(),
    messages: world.sent.length,
    cpuMs: process.cpuUsage(startedAt).user / 1000,
  };
  assert.equal((await world.job(id)).state, 'VERIFIED');
  assert.deepEqual(stores.dump(), onlyNeighbour);
  return used;
}

/** One sweep, with its census, while every job is at work and has lost its messages. */
export async function sweepOnce(jobs: number, resources: number) {
  const { world } = meteredWorld(resources);
  world.drop = ({ queue }) => queue !== 'coordinator';
  for (let n = 0; n < jobs; n++) await world.submit(`tenant${n}`);
  await world.drain();
  await world.time.advance(5 * MINUTE);
  world.table.takeUsed();
  const startedAt = process.cpuUsage();
  await world.time.run(sweep(world.as('coordinator'), world.budget()));
  assert.equal(world.messages.length, jobs);
  return { ...world.table.takeUsed(), cpuMs: process.cpuUsage(startedAt).user / 1000 };
}
