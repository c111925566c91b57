import type { AttributeValue, DynamoDBClient, ScalarAttributeType } from '@aws-sdk/client-dynamodb';
import { inParallel } from '../../core/in-parallel.js';
import type { ValuePage, Values } from '../links.js';
import { hasUtf8Form } from '../shared/claims.js';
import { linkIn, render, type Subject, shardsOf } from '../shared/template.js';
import type { AttributeTest } from './layout.js';
import { advance, interleaved, type Lane, type Read } from './reader.js';
import { rangeOf, type SortRange } from './sort-ranges.js';
import { loadKey, spellings, type WireItem } from './values.js';

/** One for each of a link's values, and for each shard. */
export interface Partitions {
  readonly values: Pick<Values, 'page' | 'cuts'> & {
    /** Text that sorts as the values come, if they do not themselves. */
    rankOf?(value: string): string;
  };
  /** The name of the partition key. */
  readonly attribute: string;
  /** Undefined if no partition can have that value. */
  keyFor(value: string): AttributeValue | undefined;
}

export interface Queries extends Partitions {
  /** Absent unless it is a single attribute. */
  readonly sortKey?: string;
  query(key: AttributeValue, range?: SortRange): Read;
}

export type PartitionCursor = {
  /** The queries that are unfinished. Each one's place holds its partition key. */
  readonly open: readonly Lane[];
  /** The last value whose query has begun. */
  readonly after?: string;
  /** For a part: the last value that is its own. */
  readonly until?: string;
  readonly allBegun?: boolean;
};

/** With the longest keys, that many unfinished queries still fit in a cursor. */
const QUERIES_IN_FLIGHT = 16;
const VALUES_PER_PAGE = 1000;
const ROUNDS_PER_PAGE = 64;
const MAX_KEY_BYTES = 2048;

/** Each value once for each shard, as `SHARD:VALUE`. Without a link, the values are empty. */
function inEachShard(count: number, values: Values | undefined): Partitions['values'] {
  return {
    async page(after, limit, signal) {
      if (!values) {
        const shards = Array.from({ length: count }, (_, shard) => `${shard}:`);
        return { values: shards.slice(after === undefined ? 0 : shards.indexOf(after) + 1) };
      }
      const [shard, value] = splitShard(after ?? '0:');
      const page = await values.page(value || undefined, limit, signal);
      const nextShard = shard + 1 < count ? `${shard + 1}:` : undefined;
      const next = page.next === undefined ? nextShard : `${shard}:${page.next}`;
      return { values: page.values.map((each) => `${shard}:${each}`), next };
    },
    async cuts(range) {
      const [from, to] = [splitShard(range.after ?? '0:')[0], range.until ? splitShard(range.until)[0] : count];
      const shards = Array.from({ length: range.count }, (_, n) => from + Math.floor((n * (to - from)) / range.count));
      return [...new Set(shards)].slice(1).map((shard) => `${shard}:`);
    },
    rankOf: (value) => value.replace(/^\d+/, (shard) => shard.padStart(String(count).length, '0')),
  };
}

function splitShard(text: string): [shard: number, value: string] {
  return [Number.parseInt(text, 10), text.slice(text.indexOf(':') + 1)];
}

/** The partitions that an exact test of the partition key gives the tenant. `linked` are the locator's values. */
export function partitionsOf(
  { attribute, template }: AttributeTest,
  type: ScalarAttributeType | undefined,
  subject: Subject,
  linked: Values | undefined,
): (Partitions & { readonly only?: AttributeValue }) | undefined {
  const values = linkIn(template) && linked;
  const shards = shardsOf(template);
  const keyIn = (shard: number, value?: string): AttributeValue | undefined => {
    const text = render(shards[shard] as string, subject, value);
    return Buffer.byteLength(text) > MAX_KEY_BYTES || !hasUtf8Form(text)
      ? undefined
      : spellings(text, 'exact', type)[0];
  };
  if (shards.length > 1) {
    return { attribute, values: inEachShard(shards.length, values), keyFor: (each) => keyIn(...splitShard(each)) };
  }
  if (values) return { attribute, values, keyFor: (value) => keyIn(0, value) };
  const only = keyIn(0);
  return only && { attribute, values: inEachShard(1, undefined), keyFor: () => only, only };
}

async function unbegun(
  values: Partitions['values'],
  from: PartitionCursor | undefined,
  signal: AbortSignal,
): Promise<ValuePage> {
  if (from?.allBegun) return { values: [] };
  const page = await values.page(from?.after, VALUES_PER_PAGE, signal);
  const { rankOf = (value) => value } = values;
  const end = from?.until === undefined ? undefined : rankOf(from.until);
  if (end === undefined) return page;
  const next = page.next !== undefined && rankOf(page.next) < end ? page.next : undefined;
  return { values: page.values.filter((value) => rankOf(value) <= end), next };
}

/** At most `limit` items. A page may be empty and yet not the last. */
export async function readPartitions(
  client: DynamoDBClient,
  { values, attribute, sortKey = '', keyFor, query }: Queries,
  from: PartitionCursor | undefined,
  limit: number,
  signal: AbortSignal,
): Promise<{ readonly items: WireItem[]; readonly next?: PartitionCursor }> {
  const page = await unbegun(values, from, signal);
  let open = from?.open ?? [];
  let begun = 0;
  const items: WireItem[] = [];

  for (let round = 0; round < ROUNDS_PER_PAGE && items.length < limit; round++) {
    const width = Math.min(QUERIES_IN_FLIGHT, limit - items.length);
    const queries = open.slice(0, width).map((lane) => ({ lane, key: loadKey(lane.after ?? [])[attribute] }));
    for (; queries.length < width && begun < page.values.length; begun++) {
      const key = keyFor(page.values[begun] as string);
      if (key) queries.push({ key, lane: { segment: 0, sparseness: 1 } });
    }
    if (queries.length === 0) break;
    const share = Math.floor((limit - items.length) / queries.length);
    const replies = await inParallel(queries, QUERIES_IN_FLIGHT, ({ key, lane }) =>
      advance(client, query(key as AttributeValue, rangeOf(lane, sortKey)), lane, share, signal),
    );
    items.push(...interleaved(replies.map((reply) => reply.items)));
    open = [...replies.flatMap((reply) => reply.next), ...open.slice(width)];
    // An unfinished query may have read a megabyte, and another round could read as much again.
    if (open.length > 0) break;
  }

  const after = begun < page.values.length ? (page.values[begun - 1] ?? from?.after) : page.next;
  const allBegun = begun === page.values.length && page.next === undefined;
  return { items, next: allBegun && open.length === 0 ? undefined : { open, after, until: from?.until, allBegun } };
}
