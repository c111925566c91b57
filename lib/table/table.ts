import type { Json, JsonObject, Scalar } from '../core/json.js';

export type Key = { readonly pk: string; readonly sk: string };

/** Declare records with `type`, not `interface`, and they are assignable to this. Undefined attributes are left out. */
export type Item = Key & JsonObject;

/** All of the named attributes have these values; undefined means that the attribute, or the item, is missing. */
export type Equals = { readonly equals: Readonly<Record<string, Scalar | undefined>> };
export type Condition = Equals | { readonly anyOf: readonly Equals[] };

/** There is no such item. */
export const ABSENT: Equals = { equals: { pk: undefined } };

export type Write =
  | { readonly put: Item; readonly if?: Condition }
  /** Creates the item if need be. An undefined value removes that attribute. */
  | { readonly update: Key; readonly set: Readonly<Record<string, Json | undefined>>; readonly if?: Condition }
  | { readonly delete: Key; readonly if?: Condition }
  | { readonly check: Key; readonly if: Condition };

export const MAX_WRITES = 100;

export interface FailedCondition {
  /** The position of the write. */
  readonly index: number;
  readonly current: Item | undefined;
}

export type Outcome =
  | { readonly status: 'committed' }
  | { readonly status: 'condition-failed'; readonly failed: readonly FailedCondition[] }
  /** Another transaction held one of the items. Nothing was written. */
  | { readonly status: 'conflict' }
  /** Throttled. Nothing was written. */
  | { readonly status: 'unavailable' }
  /** No clear answer: it may have committed, and may yet. */
  | { readonly status: 'unknown' };

/**
 * Sparse, eventually consistent indexes, which may say when to look but never what is true. An item is in one while
 * it has both attributes. `due` returns only the keys; `list` returns whole items.
 */
export const INDEXES = {
  due: { partition: 'duePk', sort: 'dueSk', keysOnly: true },
  list: { partition: 'listPk', sort: 'listSk', keysOnly: false },
} as const;

export type IndexName = keyof typeof INDEXES;

/** Epoch seconds after which DynamoDB may remove the item, some days late. */
export const TTL_ATTRIBUTE = 'ttl';

export interface Query {
  /** Without one, the read is strongly consistent. */
  readonly index?: IndexName;
  readonly partition: string;
  /** `from` and `to` are both included. */
  readonly sort?: { readonly prefix: string } | { readonly from: string; readonly to: string };
  readonly descending?: boolean;
  readonly limit?: number;
  /** A previous page's `next`. */
  readonly after?: Position;
}

export type Position = Readonly<Record<string, string>>;

export interface Page {
  readonly items: readonly Item[];
  /** Only its absence ends a query: a page may be short or empty. */
  readonly next?: Position;
}

/**
 * The control table. Reads reject with a `Fault`. So does `transact`, but only for what no retry can fix, such as
 * a denied or malformed request. `Foreign` is a further form of write that an implementation passes through.
 */
export interface Table<Foreign = never> {
  /** Strongly consistent. */
  get(key: Key, signal?: AbortSignal): Promise<Item | undefined>;
  /** Strongly consistent for each item, but no snapshot. Answers in the order of `keys`. */
  getMany(keys: readonly Key[], signal?: AbortSignal): Promise<(Item | undefined)[]>;
  query(query: Query, signal?: AbortSignal): Promise<Page>;
  /** All or nothing: 1 to `MAX_WRITES` writes, each to a different item. */
  transact(writes: readonly (Write | Foreign)[], signal?: AbortSignal): Promise<Outcome>;
}

export async function* queryAll(table: Table, query: Query, signal?: AbortSignal): AsyncGenerator<Item> {
  let after = query.after;
  do {
    const page = await table.query({ ...query, after }, signal);
    yield* page.items;
    after = page.next;
  } while (after);
}

/** The first `limit` items, however short the pages are. */
export async function queryFirst(table: Table, query: Query, limit: number): Promise<Item[]> {
  const items: Item[] = [];
  for await (const item of queryAll(table, { ...query, limit })) {
    if (items.push(item) === limit) break;
  }
  return items;
}
