// The built functions' memory at one size, and at ten times that. No latency is added.
import assert from 'node:assert/strict';
import { setTimeout } from 'node:timers/promises';
import { startPostgres } from '../cli/local/servers/postgres.js';
import { createBucket, FILLABLE, fill, hashOf, UPLOADS } from './harness/bucket.js';
import { deploy, MAX_MEMORY_MB, timeErasure } from './harness/erasure.js';
import { atMost, type Benchmark, count, medianOf, type Row, times } from './harness/figures.js';
import { bundleOf, memoryOf, startFunction } from './harness/function-process.js';
import { type ModelledAws, withModelledAws } from './harness/latency.js';
import { closeLinked } from './harness/linked-rows.js';
import { ROLES, run } from './harness/postgres.js';
import { deploySettlement } from './money/deployment.js';
import { seedLedgers } from './money/ledgers.js';

/** Several pages of a shared scan, however many jobs share it. */
const SCANNED_KEYS = 12_000;
/** More than this is growth, and not only fuller pages. */
const FLAT = 1.5;

async function closeResources(aws: ModelledAws, length: number) {
  const bucket = crypto.randomUUID();
  const names = Array.from({ length }, (_, n) => `r${n}`);
  const keysOf = (tenant: string) => names.map((name) => `${name}/${tenant}/1`);
  const checkLeft = await createBucket(keysOf('acme-test'), bucket);
  await fill(keysOf('acme'), bucket);
  const resources = names.map((name) => [name, { kind: 's3', bucket, prefix: `${name}/{tenant}/` }]);
  await timeErasure(aws, Object.fromEntries(resources), 'acme', length);
  await checkLeft();
}

/** One verifier surveys for all the jobs, in one scan. */
async function surveyTogether(aws: ModelledAws, length: number) {
  const bucket = crypto.randomUUID();
  const tenants = Array.from({ length }, (_, n) => `org${n}x`);
  const others = Array.from({ length: SCANNED_KEYS }, (_, n) => `tenants/globex${n % 100}/${hashOf(n)}.pdf`);
  await createBucket([...others, ...tenants.map((tenant) => `tenants/${tenant}/1`)], bucket);
  const catalog = { resources: { uploads: { ...UPLOADS, bucket } }, policy: { maxStartsPerHour: length } };
  const { world, env, collectMessages } = await deploy(aws, catalog);
  const verifier = await startFunction(bundleOf('verifier'), env);
  try {
    for (const tenant of tenants) await world.submit(tenant);
    await world.drain(({ queue }) => queue === 'verify');
    for (let [erasing, polls] = [0, 0]; erasing < length; ) {
      const message = world.messages.shift();
      if (message?.queue === 'primary') erasing++;
      else if (message?.queue === 'coordinator') await world.handle(message);
      else if (message) await verifier.invoke({ Records: [{ messageId: 'only', body: JSON.stringify(message) }] });
      else {
        // The queue holds a message back while the jobs gather.
        assert(polls++ < 100, verifier.log());
        await setTimeout(200).then(collectMessages);
      }
    }
    assert.match(verifier.log(), new RegExp(`"tasks":${length}\\b`));
  } finally {
    await verifier.stop();
  }
}

async function settleLedgers(aws: ModelledAws, ledgers: number) {
  const deployment = await deploySettlement(aws);
  const seeded = await seedLedgers(deployment, ledgers);
  const settlement = await startFunction(bundleOf('settlement'), deployment.env);
  await settlement.invoke({}).finally(settlement.stop);
  await seeded.assertSettled(deployment.tableName);
}

const benchmark: Benchmark = ({ runs, scale, note }) =>
  withModelledAws(async (aws) => {
    aws.slowdown = 0;
    const { url, stop } = await startPostgres(note, { settings: { shared_buffers: '1GB' } });
    const works = [
      ['resources in a job', 200, (size) => closeResources(aws, size)],
      ['jobs in one scan', 250, (size) => surveyTogether(aws, size)],
      ['linked values', 1_000_000, (size) => closeLinked(aws, url, size)],
      ['ledgers in a settlement run', 1000, (size) => settleLedgers(aws, size)],
    ];
    try {
      await run(url, 'postgres', ROLES);
      const rows: Row[] = [];
      for (const [name, most, work] of works) {
        const sizes = [most / 10, most].map((size) => Math.ceil(size * scale));
        const samples = [];
        for (let n = 0; n < runs; n++) {
          samples.push([await memoryOf(() => work(sizes[0])), await memoryOf(() => work(sizes[1]))]);
          note(`${name}: ${JSON.stringify(samples.at(-1))}`);
        }
        const [live, peak] = ['liveMb', 'peakMb'].map((field) =>
          [0, 1].map((size) => medianOf(samples, (pair) => pair[size][field])),
        );
        const range = (values: number[]) => values.map(count).join(' to ');
        rows.push(
          {
            work: `${range(sizes)} ${name}: live heap`,
            figure: `${times(live[1] / live[0])}: ${range(live)} MB`,
            target: atMost(live[1] / live[0], FLAT),
          },
          { work: 'The same: peak memory', figure: `${range(peak)} MB`, target: atMost(peak[1], MAX_MEMORY_MB, ' MB') },
        );
      }
      return rows;
    } finally {
      await stop();
    }
  }, FILLABLE);

export default benchmark;
