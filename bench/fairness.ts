import assert from 'node:assert/strict';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { emulatorClientConfig } from '../cli/local/clients.js';
import { startEmulator } from '../cli/local/emulator.js';
import { SECOND } from '../lib/core/duration.js';
import { sendAsRoot } from './deployed/as-root.js';
import { bucket, createWithNeighbour, resourcesOf } from './deployed/product.js';
import { type Stack, withStack } from './deployed/stack.js';
import {
  atMost,
  type Benchmark,
  count,
  duration,
  median,
  medianOf,
  type Settings,
  takeTurns,
  times,
} from './harness/figures.js';
import { keysOf } from './harness/latency.js';

const SMALL_TENANTS = 100;
const SMALL_VERSIONS = 10;
/** Enough to outlast the small ones, at any scale. */
const HUGE_VERSIONS = 400_000;
/** Its prefix takes no more deletes than this, so that its several workers stay busy, and leave the CPU to the rest. */
const HUGE_PER_SECOND = 5000;
/** A longer silence means that the huge tenant was not being erased. */
const LONGEST_GAP_MS = 10 * SECOND;
const HUGE = { tenantId: 'huge' };

const files = bucket('files');

/**
 * One job, which a hold stops between runs. What it has erased is put back, so every run starts from the same data.
 * It shares the queues, the workers and the control table, but its prefix is served by an emulator of its own: one
 * emulator answers one request at a time, whereas S3 scales each prefix by itself.
 */
class HugeTenant {
  private readonly erasures: { at: number; deleted: number }[] = [];
  private readonly files;
  private neighbour: string[] | undefined;
  private seeded = 0;
  private id: string | undefined;

  constructor(
    private readonly stack: Stack,
    endpoint: string,
  ) {
    this.files = bucket(files.name, {}, emulatorClientConfig(endpoint));
    const isOwn = ({ service, path, body }) =>
      service === 's3' && [decodeURIComponent(path), body].some((text) => text.includes(`tenants/${HUGE.tenantId}/`));
    let freeAt = 0;
    stack.route = async (call, forward) => {
      if (!isOwn(call)) return forward();
      const { deleted } = keysOf(call, { status: 200, headers: {}, body: '' });
      if (deleted > 0) {
        const turnAt = Math.max(freeAt, performance.now());
        freeAt = turnAt + (deleted / HUGE_PER_SECOND) * SECOND;
        await setTimeout(turnAt - performance.now());
      }
      return sendAsRoot(endpoint, call);
    };
    stack.watch(({ call, reply, at }) => {
      const { deleted } = keysOf(call, reply);
      if (deleted > 0 && isOwn(call)) this.erasures.push({ at, deleted });
    });
  }

  private get erased() {
    return this.erasures.reduce((sum, { deleted }) => sum + deleted, 0);
  }

  async refill() {
    const missing = HUGE_VERSIONS - (this.seeded - this.erased);
    this.neighbour ??= (await createWithNeighbour([this.files], 'huge-test'))[0];
    await this.files.seed([HUGE.tenantId], missing, this.seeded);
    this.seeded += missing;
  }

  private async until(what: string, holds: () => boolean | Promise<boolean>) {
    for (let polls = 0; !(await holds()); polls++) {
      assert(polls < 300, `The huge tenant did not ${what}.`);
      await setTimeout(200);
    }
  }

  /** Fails unless it was being erased from before `work` until after it. */
  async erasingDuring<Result>(work: () => Promise<Result>) {
    const { api } = this.stack;
    const erasesAgain = (known = this.erasures.length) => this.until('go on', () => this.erasures.length > known);
    if (this.id) await api.post('/v1/tenants/release', { ...HUGE, holdId: 'rest' });
    else this.id = (await api.post('/v1/deletions', { ...HUGE, reference: 'T-1' })).deletionJobId;
    await erasesAgain();

    const [first, before] = [this.erasures.length - 1, this.erased];
    const result = await work();
    assert(this.erased < this.seeded, 'The huge tenant was gone before the small ones had finished.');
    await erasesAgain();
    const moments = this.erasures.slice(first).map(({ at }) => at);
    const gapMs = Math.max(...moments.slice(1).map((at, earlier) => at - moments[earlier]));
    assert(gapMs < LONGEST_GAP_MS, `The huge tenant stood still for ${duration(gapMs)}.`);
    const perSecond = ((this.erased - before) * SECOND) / (moments.at(-1) - moments[0]);

    await api.post('/v1/tenants/hold', { ...HUGE, holdId: 'rest' });
    await this.until('stop', async () => {
      const { state, resources } = await api.get(`/v1/deletions/${this.id}`);
      return (
        state === 'BLOCKED' &&
        resources[0].deleted === this.erased &&
        performance.now() - this.erasures.at(-1).at > 2 * SECOND
      );
    });
    assert.deepEqual(await this.files.contents('tenants/huge-'), this.neighbour);
    await this.refill();
    return { ...result, perSecond };
  }
}

async function compare(settings: Settings, stack: Stack, huge: HugeTenant) {
  const smallTenants = Math.ceil(SMALL_TENANTS * settings.scale);
  const [neighbour] = await createWithNeighbour([files], 'small0-test');
  let closed = 0;

  /** Seeds now, and answers with what submits them all at once. */
  async function smallOnes(length: number) {
    const tenants = Array.from({ length }, () => `small${closed++}`);
    await files.seed(tenants, SMALL_VERSIONS);
    return async () => {
      const jobs = await stack.closeTogether(tenants);
      return { jobs, ms: median(jobs.map(({ ms }) => ms)), slowestMs: Math.max(...jobs.map(({ ms }) => ms)) };
    };
  }
  async function run(length: number, around = (work) => work()) {
    const sample = await around(await smallOnes(length));
    for (const { id } of sample.jobs) assert.equal(await stack.erasedBy(id), SMALL_VERSIONS);
    assert.deepEqual(await files.contents('tenants/small'), neighbour);
    return sample;
  }

  // Starts the functions' processes, which would otherwise count against whichever side went first.
  for (const length of [2, 6, 12]) await run(length);
  await huge.refill();
  const { alone, beside } = await takeTurns(settings, {
    alone: () => run(smallTenants),
    beside: () => run(smallTenants, (work) => huge.erasingDuring(work)),
  });
  const both = (field) => [alone, beside].map((runs) => medianOf(runs, (sample) => sample[field]));
  const [aloneMs, besideMs] = both('ms');
  return [
    {
      work: `${smallTenants} small tenants at once, beside a huge one: median time to VERIFIED`,
      figure: `${times(besideMs / aloneMs)}: ${duration(besideMs)}, alone ${duration(aloneMs)}`,
      target: atMost(besideMs / aloneMs, 2),
    },
    {
      work: "The slowest of them; the huge one's pace meanwhile",
      figure: `${duration(both('slowestMs')[1])}, alone ${duration(both('slowestMs')[0])}; ${count(medianOf(beside, ({ perSecond }) => perSecond))} versions a second`,
    },
  ];
}

const benchmark: Benchmark = async (settings) => {
  const entry = [join(import.meta.dirname, 'deployed/indexed-listing.py')];
  const { endpoint, stop } = await startEmulator(console.error, undefined, entry);
  return withStack({ resources: resourcesOf([files]) }, (stack) =>
    compare(settings, stack, new HugeTenant(stack, endpoint)),
  ).finally(stop);
};

export default benchmark;
