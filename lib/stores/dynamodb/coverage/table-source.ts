import { DynamoDBClient, ScanCommand } from '@aws-sdk/client-dynamodb';
import { inParallel } from '../../../core/in-parallel.js';
import type { ItemSource } from '../../coverage/items.js';
import { type Context, describe, peersInTable } from '../tables.js';
import { loadKey, type SavedKey, saveKey } from '../values.js';
import { itemOf } from './items.js';
import { type KeySchema, keySchemasOf } from './keys.js';
import { ruleOf } from './rules.js';
import { locatorFor } from './suggest.js';

type Segment = { readonly segment: number; readonly after?: SavedKey };
/** A Scan is limited in items and paid for in bytes, so each page is sized by the last. */
type ScanCursor = { readonly segments: readonly Segment[]; readonly itemsPerUnit: number };

const SEGMENTS = 8;
/** A reply ends at 1 MB, which costs this much. */
const UNITS_PER_REPLY = 256;
const MAX_ITEMS_PER_UNIT = 64;
const MAX_ITEMS_PER_REPLY = 5000;

const START: ScanCursor = {
  segments: Array.from({ length: SEGMENTS }, (_, segment) => ({ segment })),
  itemsPerUnit: 1,
};

/** Every attribute of every item, by a strongly consistent Scan. */
export function tableSource(context: Context): ItemSource {
  const { config, linkedFields, aws } = context;
  const client = new DynamoDBClient({ ...aws });
  let schemas: readonly KeySchema[] = [];
  let expected: readonly string[] = [];

  return {
    store: `dynamodb:${config.table}`,
    noun: 'item',
    notSearched: ['binary values that are not UTF-8 text'],

    async rules(signal) {
      const described = keySchemasOf(await describe(client, config.table, signal));
      const rules = peersInTable(config, context).flatMap(([name, peer]) => {
        const linked = Object.hasOwn(linkedFields, name) ? linkedFields[name] : undefined;
        return ruleOf(name, peer, described, linked ?? []) ?? [];
      });
      schemas = described;
      expected = [...new Set(rules.flatMap(({ expects = [] }) => expects))];
      return rules;
    },

    async page(cursor, { limit }, abortSignal) {
      const { segments, itemsPerUnit } = (cursor as ScanCursor | undefined) ?? START;
      // Items of unforeseen size then cost little more than the limit.
      const active = segments.slice(0, Math.ceil(limit / UNITS_PER_REPLY));
      const Limit = Math.min(MAX_ITEMS_PER_REPLY, Math.ceil((limit * itemsPerUnit) / active.length));
      const replies = await inParallel(active, SEGMENTS, ({ segment, after }) => {
        const part = { Segment: segment, TotalSegments: SEGMENTS, ExclusiveStartKey: after && loadKey(after), Limit };
        const input = { TableName: config.table, ConsistentRead: true, ReturnConsumedCapacity: 'TOTAL' as const };
        return client.send(new ScanCommand({ ...input, ...part }), { abortSignal });
      });

      const keyNames = [...new Set(schemas.flatMap(({ partition, sort }) => [...partition, ...sort]))];
      const items = replies.flatMap(({ Items = [] }) => Items.map((each) => itemOf(each, keyNames, expected)));
      const reads = Math.ceil(replies.reduce((sum, each) => sum + (each.ConsumedCapacity?.CapacityUnits ?? 0), 0));
      const unfinished = active.flatMap(({ segment }, n) => {
        const last = replies[n]?.LastEvaluatedKey;
        return last ? { segment, after: saveKey(last) } : [];
      });
      // The segments take turns, which spreads the reads over the table's partitions.
      const rest = [...segments.slice(active.length), ...unfinished];
      const density = items.length > 0 ? Math.min(MAX_ITEMS_PER_UNIT, items.length / reads) : itemsPerUnit;
      return { items, reads, next: rest.length > 0 ? { segments: rest, itemsPerUnit: density } : undefined };
    },

    suggest(place) {
      const locator = locatorFor(place, schemas);
      const { table, region, roleArn, verifyRoleArn, replicas } = config;
      const placing = Object.entries({ region, roleArn, verifyRoleArn, replicas }).filter(([, value]) => value);
      return locator && { kind: 'dynamodb', table, ...locator, ...Object.fromEntries(placing) };
    },
    close: async () => client.destroy(),
  };
}
