import { type DynamoDBClient, ScanCommand, type TableDescription } from '@aws-sdk/client-dynamodb';
import { inParallel } from '../../core/in-parallel.js';
import type { WholeStore } from '../whole-store.js';
import { loadKey, type SavedKey, saveKey, type WireItem } from './values.js';

type Segment = { readonly segment: number; readonly after?: SavedKey };
/** A Scan is limited in items and paid for in bytes, so each page is sized by the last. */
type ScanCursor = { readonly total: number; readonly segments: readonly Segment[]; readonly itemsPerUnit: number };

const MAX_SEGMENTS = 8;
/** A reply ends at 1 MB, which costs this much. */
const UNITS_PER_REPLY = 256;
const BYTES_PER_REPLY = 1024 * 1024;
const MAX_ITEMS_PER_UNIT = 64;
const MAX_ITEMS_PER_REPLY = 5000;

/** The size that DynamoDB reports is hours old. If it is too low, the scan is only slower. */
function startOf({ TableSizeBytes = 0 }: TableDescription): ScanCursor {
  const total = Math.max(1, Math.min(MAX_SEGMENTS, Math.ceil(TableSizeBytes / BYTES_PER_REPLY)));
  return { total, segments: Array.from({ length: total }, (_, segment) => ({ segment })), itemsPerUnit: 1 };
}

/** Every attribute of every item, by a strongly consistent Scan. A filter would save no read units. */
export function wholeTable(client: DynamoDBClient, table: TableDescription): WholeStore<WireItem> {
  const input = { TableName: table.TableName, ConsistentRead: true, ReturnConsumedCapacity: 'TOTAL' as const };
  return {
    name: `dynamodb:${table.TableName}`,
    async page(cursor, size, abortSignal) {
      const { total, segments, itemsPerUnit } = (cursor as ScanCursor | undefined) ?? startOf(table);
      // Items of unforeseen size then cost little more than was allowed.
      const active = segments.slice(0, Math.ceil(size.reads / UNITS_PER_REPLY));
      const wanted = Math.min(
        size.items,
        size.reads >= UNITS_PER_REPLY * active.length ? Infinity : size.reads * itemsPerUnit,
      );
      const Limit = Math.min(MAX_ITEMS_PER_REPLY, Math.ceil(wanted / active.length));
      const replies = await inParallel(active, MAX_SEGMENTS, ({ segment, after }) => {
        const part = { Segment: segment, TotalSegments: total, ExclusiveStartKey: after && loadKey(after), Limit };
        return client.send(new ScanCommand({ ...input, ...part }), { abortSignal });
      });

      const items = replies.flatMap(({ Items = [] }) => Items);
      const reads = Math.ceil(replies.reduce((sum, each) => sum + (each.ConsumedCapacity?.CapacityUnits ?? 0), 0));
      const unfinished = active.flatMap(({ segment }, n) => {
        const last = replies[n]?.LastEvaluatedKey;
        return last ? { segment, after: saveKey(last) } : [];
      });
      // The segments take turns, which spreads the reads over the table's partitions.
      const rest = [...segments.slice(active.length), ...unfinished];
      const density = items.length > 0 ? Math.min(MAX_ITEMS_PER_UNIT, items.length / reads) : itemsPerUnit;
      return { items, reads, next: rest.length > 0 ? { total, segments: rest, itemsPerUnit: density } : undefined };
    },
  };
}
