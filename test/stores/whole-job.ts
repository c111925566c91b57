import { expect } from 'vitest';
import { realWorld } from '../support/real-world.js';

/** The job blocks with the store as `read` first saw it. Returns its revealed obstacles. */
export async function expectBlocks(catalog, read, tenantId = 'acme') {
  const before = await read();
  const world = await realWorld(catalog);
  const job = await world.close(tenantId);
  expect(job.state).toBe('BLOCKED');
  expect(await read()).toEqual(before);
  return (await world.act(job.deletionJobId, 'reveal')).body.obstacles;
}

export async function expectVerifies(catalog, tenantId = 'acme') {
  const world = await realWorld(catalog);
  const job = await world.close(tenantId);
  const obstacles = job.state === 'VERIFIED' ? [] : (await world.act(job.deletionJobId, 'reveal')).body.obstacles;
  expect({ state: job.state, obstacles }).toEqual({ state: 'VERIFIED', obstacles: [] });
  return job;
}
