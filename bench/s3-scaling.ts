import { type Hook, throttled } from '../test/support/aws-proxy.js';
import { createWithNeighbours, FILLABLE, fill, keysFor, LAYOUTS, UPLOADS } from './harness/bucket.js';
import { scalingRows, timeErasure } from './harness/erasure.js';
import { type Benchmark, count, medianOf, takeTurns } from './harness/figures.js';
import { keysOf, withModelledAws } from './harness/latency.js';

const VERSIONS = 100_000;
const PREFIX_LIMIT = 3500;

function eraseOnNewBucket(versions: number, hook?: Hook) {
  return withModelledAws(async (aws) => {
    const checkLeft = await createWithNeighbours();
    await fill(keysFor('acme', LAYOUTS.flat, versions));
    if (hook) aws.hook = hook;
    const erasure = await timeErasure(aws, { uploads: UPLOADS }, 'acme', versions);
    await checkLeft();
    return erasure;
  }, FILLABLE);
}

/** Lets through a second's worth of deletes at once, and answers SlowDown to a batch that does not fit. */
function limitedTo(perSecond: number): Hook {
  let [allowance, at] = [perSecond, performance.now()];
  return async (call, forward) => {
    if (call.operation !== 'POST delete') return forward();
    const now = performance.now();
    [allowance, at] = [Math.min(perSecond, allowance + ((now - at) / 1000) * perSecond), now];
    const { deleted } = keysOf(call, { status: 200, headers: {}, body: '' });
    if (deleted > allowance) return throttled(call);
    allowance -= deleted;
    return forward();
  };
}

const benchmark: Benchmark = async (settings) => {
  const versions = Math.round(VERSIONS * settings.scale);
  const half = Math.round(versions / 2);
  const { full, tenth, slowed } = await takeTurns(settings, {
    full: () => eraseOnNewBucket(versions),
    tenth: () => eraseOnNewBucket(Math.round(versions / 10)),
    slowed: () => eraseOnNewBucket(half, limitedTo(PREFIX_LIMIT)),
  });
  const rate = medianOf(slowed, ({ ms }) => (half / ms) * 1000);
  return [
    ...scalingRows('S3', full, tenth),
    {
      work: `S3: ${count(half)} versions, slowed above ${count(PREFIX_LIMIT)} a second`,
      figure: `${count(rate)} a second, in ${medianOf(slowed, ({ tally }) => tally.sum('requests', 's3'))} requests`,
    },
  ];
};

export default benchmark;
