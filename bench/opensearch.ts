import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { startOpenSearch } from '../cli/local/servers/opensearch.js';
import { profileRow, scalingRows, timeErasure, UNPACED, UNPACED_READS } from './harness/erasure.js';
import { atMost, type Benchmark, count, duration, medianOf, takeTurns, times } from './harness/figures.js';
import { withModelledAws } from './harness/latency.js';
import { call, seed, shardMsOf } from './harness/opensearch.js';

const DOCUMENTS = 200_000;

/** Runs `erase` on a new index, and checks that only the neighbour's documents are left. One kept to clone would be drift. */
async function onNewIndex<Result>(url: string, documents: number, erase: (index: string) => Promise<Result>) {
  const index = randomUUID();
  try {
    await seed(url, index, documents);
    const result = await erase(index);
    await call(url, 'POST', `${index}/_refresh`);
    const aggs = { left: { terms: { field: 'tenant_id' }, aggs: { numbers: { sum: { field: 'number' } } } } };
    const { aggregations } = await call(url, 'POST', `${index}/_search`, { size: 0, aggs });
    assert.deepEqual(aggregations.left.buckets, [
      { key: 'acme-test', doc_count: documents, numbers: { value: (documents * (documents - 1)) / 2 } },
    ]);
    return result;
  } finally {
    await call(url, 'DELETE', index);
  }
}

const benchmark: Benchmark = (settings) =>
  withModelledAws(async (aws) => {
    const { url, stop } = await startOpenSearch(settings.note);
    try {
      const documents = Math.round(DOCUMENTS * settings.scale);
      const closeout = (size) => () =>
        onNewIndex(url, size, (index) => {
          const search = { kind: 'opensearch', url, index, field: 'tenant_id', ...UNPACED, ...UNPACED_READS };
          return timeErasure(aws, { search }, 'acme', size, {}, () => shardMsOf(url));
        });
      const query = { term: { tenant_id: 'acme' } };
      const byQuery = (size) => () =>
        onNewIndex(url, size, (index) => aws.measure(() => call(url, 'POST', `${index}/_delete_by_query`, { query })));
      // Untimed, so that neither side pays for the JVM's compiling.
      for (const side of [closeout, byQuery]) await side(Math.round(documents / 2))();
      const { full, tenth, peer } = await takeTurns(settings, {
        full: closeout(documents),
        tenth: closeout(Math.round(documents / 10)),
        peer: byQuery(documents),
      });
      const [ours, theirs] = [medianOf(full, ({ ms }) => ms), medianOf(peer, ({ ms }) => ms)];
      const { version } = await call(url, 'GET', '');
      const requests = medianOf(full, ({ tally }) => tally.sum('requests'));
      return [
        {
          work: `OpenSearch ${version.number}: ${count(documents)} documents among ${count(2 * documents)}`,
          figure: `${times(ours / theirs)} the time: ${duration(ours)} with ${requests} AWS requests, _delete_by_query ${duration(theirs)}`,
          target: atMost(ours / theirs, 1.5),
        },
        profileRow('OpenSearch', full, { "the shard's searches and deletes": ({ inStoreMs }) => inStoreMs }),
        ...scalingRows('OpenSearch', full, tenth),
      ];
    } finally {
      await stop();
    }
  });

export default benchmark;
