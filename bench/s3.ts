import assert from 'node:assert/strict';
import { type Stack, withStack } from './deployed/stack.js';
import { BUCKET, createWithNeighbours, FILLABLE, fill, keysFor, LAYOUTS, UPLOADS } from './harness/bucket.js';
import { atLeast, type Benchmark, count, duration, medianOf, type Row, takeTurns, times } from './harness/figures.js';
import { installS3rm } from './harness/s3rm.js';

const VERSIONS = 100_000;

/** `ms` runs from the first call of any eraser to the last, so it has their claims, checkpoints and division. */
async function close(stack: Stack, tenant: string, versions: number) {
  const calls = [];
  const stopWatching = stack.watch(({ call, at }) => call.worker?.name.includes('Eraser') && calls.push({ call, at }));
  const { id, ms: closureMs } = await stack.close(tenant);
  stopWatching();
  assert.equal(await stack.erasedBy(id), versions);
  const toS3 = calls.filter(({ call }) => call.service === 's3');
  return {
    ms: calls.at(-1).at - calls[0].at,
    closureMs,
    requests: toS3.length,
    workers: new Set(toS3.map(({ call }) => call.worker.pid)).size,
  };
}

/** The deployed stack beside s3rm, with every modelled latency times `slowdown`. */
export const besideS3rm =
  (slowdown: number, target: number): Benchmark =>
  async (settings) => {
    const versions = Math.round(VERSIONS * settings.scale);
    const s3rm = await installS3rm(settings.note);
    const compare = async (stack: Stack) => {
      const { aws } = stack;
      const checkLeft = await createWithNeighbours();
      let tenants = 0;
      const onNewTenant = (keyOf, erase) => async () => {
        const tenant = `acme${String(tenants++).padStart(3, '0')}`;
        await fill(keysFor(tenant, keyOf, versions));
        const result = await erase(tenant);
        await checkLeft();
        return result;
      };
      aws.slowdown = slowdown;
      const rows: Row[] = [];
      for (const [name, keyOf] of Object.entries(LAYOUTS)) {
        const { ours, theirs } = await takeTurns(settings, {
          ours: onNewTenant(keyOf, (tenant) => close(stack, tenant, versions)),
          theirs: onNewTenant(keyOf, (tenant) => aws.measure(() => s3rm(aws.endpoint, BUCKET, `tenants/${tenant}/`))),
        });
        const our = (figure: string) => medianOf(ours, (sample) => sample[figure]);
        const peerMs = medianOf(theirs, ({ ms }) => ms);
        const peerRequests = medianOf(theirs, ({ tally }) => tally.sum('requests', 's3'));
        rows.push({
          work: `S3 ${name}: ${count(versions)} versions, deployed, latency ${slowdown}x`,
          figure: `${times(peerMs / our('ms'))} as fast: ${duration(our('ms'))} and ${our('requests')} requests on ${our('workers')} workers; s3rm ${duration(peerMs)} and ${peerRequests}. With coverage, ${duration(our('closureMs'))} to VERIFIED`,
          target: atLeast(peerMs / our('ms'), target),
        });
      }
      return rows;
    };
    return withStack({ resources: { uploads: UPLOADS } }, compare, FILLABLE);
  };

export default besideS3rm(1, 1.3);
