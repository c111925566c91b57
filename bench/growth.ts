// On the in-memory table and stores, so the counts are exact and the time is the engine's own CPU.
import assert from 'node:assert/strict';
import { stringify } from 'yaml';
import { parseCatalog } from '../lib/catalog/parse.js';
import { resolveCatalog } from '../lib/catalog/resolve.js';
import { closeOne, manyBuckets, meteredWorld, sweepOnce } from '../test/deletion/growth.js';
import { NO_WAITS } from '../test/support/world.js';
import { atMost, type Benchmark, count, medianOf, type Row, times } from './harness/figures.js';

const NAMES = {
  requests: 'requests to the control table',
  itemsRead: 'items read',
  readUnits: 'read units',
  itemsWritten: 'items written',
  messages: 'messages',
  cpuMs: 'ms of CPU',
};

async function cpuOf(work: () => unknown) {
  const before = process.cpuUsage();
  await work();
  return { cpuMs: process.cpuUsage(before).user / 1000 };
}

function validate(resources: number) {
  const text = stringify({ policy: NO_WAITS, resources: manyBuckets(resources) }, { aliasDuplicateObjects: false });
  return cpuOf(() => assert.equal(resolveCatalog(parseCatalog(text, 'bench')).targets.length, resources));
}

function plan(resources: number) {
  const { world } = meteredWorld(resources);
  return cpuOf(async () => {
    const { body } = await world.call('POST', '/v1/plans', { tenantId: 'acme' });
    assert.deepEqual([body.resources.length, body.next], [resources, undefined]);
  });
}

const WORK = {
  'A job, from 20 to 200 resources': closeOne,
  'Validating, from 20 to 200 resources': validate,
  'A plan, from 20 to 200 resources': plan,
  'A sweep, from 20 to 200 jobs at work': (jobs: number) => sweepOnce(jobs, 5),
};

const benchmark: Benchmark = async ({ runs }) => {
  const rows: Row[] = [];
  for (const [work, run] of Object.entries(WORK)) {
    // Compiles the code, which would otherwise count against the smaller size.
    await run(200);
    const samples = [];
    for (let n = 0; n < runs; n++) samples.push([await run(20), await run(200)]);
    for (const name of Object.keys(samples[0][0])) {
      const [small, large] = [0, 1].map((size) => medianOf(samples, (pair) => pair[size][name]));
      const figure = `${times(large / small)}: ${count(small)} to ${count(large)} ${NAMES[name]}`;
      rows.push({ work, figure, target: atMost(large / small, 12) });
    }
  }
  return rows;
};

export default benchmark;
