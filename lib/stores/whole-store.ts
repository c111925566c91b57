import type { Clock } from '../core/clock.js';
import { SECOND } from '../core/duration.js';
import type { Json as Cursor } from '../core/json.js';

// A read of everything in a store. It is the same for every tenant, so one page can serve many jobs.

export interface ScanPage<Item> {
  /** Other jobs may be given the same objects, so they must not be changed. */
  readonly items: readonly Item[];
  /** What the page cost, in the unit of `readsPerSecond`. */
  readonly reads: number;
  /** Absent on the last page. */
  readonly next?: Cursor;
}

/** About the most that a page may cost, and hold. */
export interface PageSize {
  readonly reads: number;
  readonly items: number;
}

export interface WholeStore<Item> {
  /** Stores of the same name give the same pages, whoever opened them. */
  readonly name: string;
  page(cursor: Cursor | undefined, size: PageSize, signal: AbortSignal): Promise<ScanPage<Item>>;
}

/**
 * Reads the page that follows `cursor`, which is the `next` of one of its own pages. It paces the reads, so a page may be
 * empty. For a job, asking for the same page twice in a row reads it once. Make one call at a time.
 */
export type Scan = <Item>(
  store: WholeStore<Item>,
  cursor: Cursor | undefined,
  signal: AbortSignal,
) => Promise<ScanPage<Item>>;

export const MAX_PAGE_ITEMS = 40_000;

/** Without a `Scan`, the caller does its own pacing, and a page costs about `reads`. */
export function scanOf({ scan }: { readonly scan?: Scan }, reads: number): Scan {
  return scan ?? ((store, cursor, signal) => store.page(cursor, { reads, items: MAX_PAGE_ITEMS }, signal));
}

/** The cursor of a paced read. `reads` is the cost so far. */
export type Paced = {
  readonly from?: Cursor;
  readonly reads: number;
  readonly notBefore: number;
  readonly waits?: number;
};

/** A longer wait is spread over several pages, so that none outlasts its invocation. */
const LONGEST_WAIT_MS = 5 * SECOND;

/** One page of at most a second's reads, once the last has been paid for. */
export async function readPaced<Item>(
  clock: Clock,
  store: Pick<WholeStore<Item>, 'page'>,
  cursor: Paced | undefined,
  perSecond: PageSize,
  signal: AbortSignal,
): Promise<Omit<ScanPage<Item>, 'next'> & { readonly next?: Paced }> {
  const at = cursor ?? { reads: 0, notBefore: 0 };
  const waitMs = at.notBefore - clock.now();
  if (waitMs > 0) await clock.sleep(Math.min(waitMs, LONGEST_WAIT_MS), signal);
  if (waitMs > LONGEST_WAIT_MS) return { items: [], reads: 0, next: { ...at, waits: (at.waits ?? 0) + 1 } };
  const startedAt = clock.now();
  const { items, reads, next } = await store.page(at.from, perSecond, signal);
  const notBefore = startedAt + Math.ceil((reads / perSecond.reads) * SECOND);
  return { items, reads, next: next === undefined ? undefined : { from: next, reads: at.reads + reads, notBefore } };
}
