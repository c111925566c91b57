import type { Json as Cursor } from '../core/json.js';

// A link stands for the values that one field has in a tenant's items of another resource. The engine collects and
// keeps them. A driver reads them through `LinkedValues`, and supplies them through a `LinkReader`.

/** Where a link's values come from. */
export interface LinkSource {
  readonly resource: string;
  /** Absent for the keys that `through` follows, which only the store knows. Their driver chooses how to write them. */
  readonly field?: string;
}

export interface ValuePage {
  /** Ascending, as JavaScript compares strings. May be empty on a page that is not the last. */
  readonly values: readonly string[];
  /** The `after` of the next page. Absent on the last. */
  readonly next?: string;
}

/** The values above `after` and up to `until`, to be divided into at most `count` parts of at least about `fewest`. */
export interface ValueRange {
  readonly after?: string;
  readonly until?: string;
  readonly count: number;
  readonly fewest: number;
}

/** A set of non-empty strings, which may be far larger than memory. The values are untrusted, and are tenant data. */
export interface Values {
  /** Those above `after`, which need not be in the set. */
  page(after: string | undefined, limit: number, signal: AbortSignal): Promise<ValuePage>;
  /** Those of `values` that are in the set. Ask for many at once. */
  has(values: readonly string[], signal: AbortSignal): Promise<ReadonlySet<string>>;
  /** The last value of each part but the last, ascending and inside the range. It reads only a few pages. */
  cuts?(range: ValueRange, signal: AbortSignal): Promise<string[]>;
}

/** The values of one locator's link. `way` is its position among the `ways` of the resource's kind. */
export interface LinkedValues {
  /** All that were collected, the shared ones included. */
  found(resource: string, way: number): Values;
  /** Those that are not shared. In a prefix, only those that obey the rule for ids. Only these may be erased. */
  own(resource: string, way: number): Values;
}

export interface CollectRequest extends LinkSource {
  /** The one way into the source to read by. */
  readonly way: number;
  /** For a way that has a link itself: read the items that these locate, shared or not. */
  readonly input?: Values;
}

export interface Collected {
  /** In any order, and with repeats. `via` is the value of `input` that located the item. */
  readonly values: readonly { readonly value: string; readonly via?: string }[];
  readonly next?: Cursor;
}

export interface SharedPage {
  /** In any order, and with repeats. */
  readonly values: readonly string[];
  readonly next?: Cursor;
}

/** Reads links from a store, in pages of at most about 50,000 values. It cannot change the store. */
export interface LinkReader {
  /** The field's values in the tenant's items. NULL and empty values are left out. */
  collect(request: CollectRequest, cursor: Cursor | undefined, signal: AbortSignal): Promise<Collected>;
  /**
   * The field's values in items that are not the tenant's, or that the tenant shares. It must return every one that
   * is among `candidates`. A store that has to scan may return others too.
   */
  heldByOthers(
    source: LinkSource,
    candidates: Values,
    cursor: Cursor | undefined,
    signal: AbortSignal,
  ): Promise<SharedPage>;
  /** For a linked resource: those of `candidates` whose items exist, and are all shared by a foreign key. */
  referencedByOthers?(
    target: { readonly resource: string; readonly way: number },
    candidates: Values,
    cursor: Cursor | undefined,
    signal: AbortSignal,
  ): Promise<SharedPage>;
  close(): Promise<void>;
}
