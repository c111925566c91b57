import type { Client } from './client.js';
import type { Index } from './indexes.js';
import { type Hit, refresh, search } from './search.js';

// Pages follow sequence numbers, which survive merges and are the same on every copy of a shard. So a position
// needs no scroll on the server, never expires, and is not disturbed by deletes, refreshed or not.

const MAX_PAGE = 5000;

export function shardCount({ settings }: Index): number {
  return Number(settings['index.number_of_shards']);
}

/** Each shard counts by itself, so hits can share a number. A page never ends between two that do. */
function wholeNumbers(hits: readonly Hit[], limit: number): readonly Hit[] {
  const [first, beyond] = [hits[0], hits[limit]];
  if (!first || !beyond) return hits;
  return hits.filter(({ _seq_no }) => _seq_no < beyond._seq_no || _seq_no === first._seq_no);
}

/** About `limit` hits, and the number to carry on after if there are more. The first page refreshes the indexes. */
export async function hitsAfter(
  client: Client,
  indexes: readonly Index[],
  request: { readonly query: object },
  after: number | undefined,
  limit: number,
  signal: AbortSignal,
): Promise<{ readonly hits: readonly Hit[]; readonly seqNo?: number }> {
  if (after === undefined) await refresh(client, indexes, signal);
  const windows = indexes.map(({ settings }) => Number(settings['index.max_result_window'] ?? 10_000) - 1);
  const wanted = Math.min(limit, MAX_PAGE, ...windows);
  const shards = indexes.reduce((sum, index) => sum + shardCount(index), 0);
  const query = { bool: { filter: [request.query, { range: { _seq_no: { gt: after ?? -1 } } }] } };
  const page = { ...request, size: Math.max(wanted, shards) + 1, query, sort: ['_seq_no'] };
  const all = await search(client, indexes, page, signal);
  const hits = wholeNumbers(all, wanted);
  return { hits, seqNo: hits.length < all.length ? hits.at(-1)?._seq_no : undefined };
}
