import assert from 'node:assert/strict';
import { DynamoDB } from '@aws-sdk/client-dynamodb';
import { inBatches } from '../lib/core/batches.js';
import { SECOND } from '../lib/core/duration.js';
import { bucket, contentsOf, resourcesOf, table } from './deployed/product.js';
import { type Exchange, withStack } from './deployed/stack.js';
import { atMost, type Benchmark, duration, medianOf, takeTurns, times } from './harness/figures.js';

const TENANTS = 100;
const ITEMS_OF_TENANT = 5;
const ITEMS_OF_NEIGHBOUR = 3000;
const RATES = { dynamodb: 20, s3: 1000 };
/** A page is a second's worth, so a shorter window would show only how pages fall in it. */
const WINDOW_MS = 3 * SECOND;

const documents = {
  ...table('documents', { partitionKey: undefined, attribute: 'tenantId', readsPerSecond: RATES.dynamodb }),
  async seed(tenants: readonly string[], items: number) {
    const puts = tenants.flatMap((tenant) =>
      Array.from({ length: items }, () => ({
        PutRequest: { Item: { pk: { S: `DOC#${crypto.randomUUID()}` }, sk: { S: 'DOC' }, tenantId: { S: tenant } } },
      })),
    );
    for (const batch of inBatches(puts, 25))
      await new DynamoDB({}).batchWriteItem({ RequestItems: { documents: batch } });
  },
};
const STORES = [documents, bucket('uploads', { readsPerSecond: RATES.s3 })];

/** A request that reads the whole store: what it cost, and how many items it read. */
function readIn({ call, reply, at }: Exchange) {
  if (call.operation === 'Scan' && call.body.includes('"documents"')) {
    const { ScannedCount, ConsumedCapacity } = JSON.parse(String(reply.body));
    return { kind: 'dynamodb', at, items: ScannedCount, reads: ConsumedCapacity?.CapacityUnits ?? 0 };
  }
  const query = new URL(call.path, 'http://127.0.0.1').searchParams;
  if (!query.has('versions') || /^tenants\/acme\d+x\//.test(query.get('prefix') ?? '')) return undefined;
  const items = String(reply.body).match(/<DeleteMarker>/g)?.length ?? 0;
  return { kind: 's3', at, items, reads: items };
}

function peakRate(reads) {
  const from = ({ at: start }) => reads.filter(({ at }) => at >= start && at < start + WINDOW_MS);
  return (
    Math.max(...reads.map((first) => from(first).reduce((sum, each) => sum + each.reads, 0))) / (WINDOW_MS / SECOND)
  );
}

const benchmark: Benchmark = (settings) =>
  withStack({ resources: resourcesOf(STORES), policy: { rechecks: [] } }, async (stack) => {
    for (const store of STORES) {
      await store.create();
      await store.seed(['neighbour'], ITEMS_OF_NEIGHBOUR);
    }
    const neighbour = await contentsOf(STORES);
    let closed = 0;

    async function close(count: number) {
      const tenants = Array.from({ length: count }, () => `acme${closed++}x`);
      for (const store of STORES) await store.seed(tenants, ITEMS_OF_TENANT);
      const reads = [];
      const stop = stack.watch((exchange) => reads.push(readIn(exchange)));
      const started = performance.now();
      await stack.closeTogether(tenants);
      const ms = performance.now() - started;
      stop();
      assert.deepEqual(await contentsOf(STORES), neighbour);
      // The store shrinks as tenants go, so this counts in its smallest size, and errs high.
      const of = (kind) => reads.filter((read) => read?.kind === kind);
      const scans = (kind) => Math.floor(of(kind).reduce((sum, { items }) => sum + items, 0) / ITEMS_OF_NEIGHBOUR);
      const rate = Math.max(...Object.entries(RATES).map(([kind, allowed]) => peakRate(of(kind)) / allowed));
      return { ms, table: scans('dynamodb'), bucket: scans('s3'), rate };
    }

    const many = Math.ceil(TENANTS * settings.scale);
    const sides = await takeTurns(settings, { alone: () => close(1), together: () => close(many) });
    const row = (work, runs, limit) => {
      const [table, bucket, ms] = ['table', 'bucket', 'ms'].map((field) => medianOf(runs, (run) => run[field]));
      const figure = `${table} scans of the table and ${bucket} of the bucket, in ${duration(ms)}`;
      return { work, figure, target: atMost(Math.max(table, bucket), limit, '') };
    };
    const rate = medianOf(sides.together, (run) => run.rate);
    return [
      row('Shared scans: one tenant', sides.alone, 3),
      row(`Shared scans: ${many} tenants together`, sides.together, 6),
      {
        work: 'Shared scans: the busiest three seconds',
        figure: `${times(rate)} readsPerSecond`,
        // A window can hold the start of one more page.
        target: atMost(rate, 1.34),
      },
    ];
  });

export default benchmark;
