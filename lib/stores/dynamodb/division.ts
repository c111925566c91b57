import type { AttributeValue, DynamoDBClient } from '@aws-sdk/client-dynamodb';
import { inParallel } from '../../core/in-parallel.js';
import type { PartitionCursor, Queries } from './partitions.js';
import { cutLane } from './sort-ranges.js';
import { loadKey } from './values.js';

/** Several for each part, so that large and small ones even out. */
const LANES_IN_PART = 4;
const LARGEST_PROBE = 200;
const MAX_BYTES = 90_000;

/**
 * Cuts a read of partitions into at most `count`: by the values whose queries have yet to begin or, if there are too few
 * of those, by sort key. `limit` is the size of a page, and less than that is not worth cutting. Empty if it cannot.
 */
export async function dividePartitions(
  client: DynamoDBClient,
  { values, attribute, sortKey, query }: Queries,
  from: PartitionCursor,
  { count, limit }: { readonly count: number; readonly limit: number },
  signal: AbortSignal,
): Promise<PartitionCursor[]> {
  const probeSize = Math.min(limit, LARGEST_PROBE);
  const range = { after: from.after, until: from.until, count, fewest: probeSize };
  const cuts = (!from.allBegun && (await values.cuts?.(range, signal))) || [];
  const unbegun = from.allBegun
    ? []
    : [from.after, ...cuts].map((after, n) => ({ after, until: cuts[n] ?? from.until }));

  const each = Math.floor((count * LANES_IN_PART) / from.open.length);
  const cut = await inParallel(from.open, count, async (lane) => {
    if (!sortKey || cuts.length > 0 || each < LANES_IN_PART) return [lane];
    const key = loadKey(lane.after ?? [])[attribute] as AttributeValue;
    return cutLane(
      client,
      { sortKey, query: (within) => query(key, within) },
      lane,
      { count: each, probeSize },
      signal,
    );
  });
  const lanes = cut.flat();
  const length = Math.min(count, Math.max(unbegun.length, lanes.length));
  const parts = Array.from({ length }, (_, part) => ({
    open: lanes.filter((_, n) => n % length === part),
    ...(unbegun[part] ?? { allBegun: true }),
  }));
  return length > 1 && Buffer.byteLength(JSON.stringify(parts)) <= MAX_BYTES ? parts : [];
}
