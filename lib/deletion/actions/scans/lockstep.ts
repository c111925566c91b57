import type { Clock } from '../../../core/clock.js';
import { Fault } from '../../../core/errors.js';
import { digestOf } from '../../../evidence/audit.js';
import { MAX_PAGE_ITEMS, type Paced, readPaced, type ScanPage, type WholeStore } from '../../../stores/whole-store.js';
import type { SharedStore } from '../../model/scans.js';

// Each task judges every page for itself, from its own cursor, exactly as if it were alone. Sharing only saves reads.
// A page is read after every task here was claimed, so no job is answered from a read that began before it was ready.

/** The page is for a later batch. */
export const DEFERRED: Fault = new Fault('unavailable', 'The task is waiting for a scan of the store.');

/** Every task judges every item, so pages shrink as the batch grows. */
const JUDGEMENTS_PER_PAGE = 1_000_000;

export interface PageRequest {
  readonly shared: SharedStore;
  readonly store: WholeStore<unknown>;
  readonly cursor: Paced | undefined;
  readonly signal: AbortSignal;
}

interface Waiter extends PageRequest {
  readonly name: string;
  settle(page: Promise<ScanPage<unknown>>): void;
}

/** Its first caller reads a page, and those who ask for the same get that. */
export function pageName({ store, cursor }: Pick<PageRequest, 'store' | 'cursor'>): string {
  return digestOf([store.name, cursor ?? null]);
}

/** Keeps the tasks of one batch on the same page of a store: it reads once all of them have asked, or have left. */
export class Lockstep {
  /** Whether the store has turned out to be large. Undefined until a scan shows it. */
  isLarge: boolean | undefined;
  private readonly clock: Clock;
  private readonly hasTime: () => boolean;
  private members: number;
  private waiters: Waiter[] = [];
  private last: Map<string, Promise<ScanPage<unknown>>> | undefined;

  constructor(clock: Clock, members: number, hasTime: () => boolean) {
    this.clock = clock;
    this.members = members;
    this.hasTime = hasTime;
  }

  page(request: PageRequest): Promise<ScanPage<unknown>> {
    const name = pageName(request);
    return (
      this.last?.get(name) ??
      new Promise((settle) => {
        this.waiters.push({ ...request, name, settle });
        this.readIfAllWait();
      })
    );
  }

  /** Each member calls this once, when it will ask for no more. */
  leave(): void {
    this.members--;
    this.readIfAllWait();
  }

  private readIfAllWait(): void {
    if (this.waiters.length < Math.max(1, this.members)) return;
    const all = this.waiters;
    this.waiters = [];
    // All stop at the same page, and a new scan does not begin beside one that is under way.
    const underWay = all.filter(({ cursor }) => cursor !== undefined);
    const served = new Set(this.last && !this.hasTime() ? [] : underWay.length > 0 ? underWay : all);
    const readers = new Map([...served].map((waiter) => [waiter.name, waiter]));
    const perSecond = {
      reads: Math.ceil(Math.min(...all.map(({ shared }) => shared.readsPerSecond)) / readers.size),
      items: Math.min(MAX_PAGE_ITEMS, Math.ceil(JUDGEMENTS_PER_PAGE / served.size)),
    };
    const pages = new Map([...readers].map(([name, reader]) => [name, this.read(reader, perSecond)]));
    this.last = pages;
    for (const waiter of all) waiter.settle((served.has(waiter) && pages.get(waiter.name)) || Promise.reject(DEFERRED));
  }

  private async read(
    { shared, store, cursor, signal }: PageRequest,
    perSecond: { readonly reads: number; readonly items: number },
  ): Promise<ScanPage<unknown>> {
    const page = await readPaced(this.clock, store, cursor, perSecond, signal);
    const isLarge = (cursor?.reads ?? 0) + page.reads >= shared.largeAt;
    if (isLarge || page.next === undefined) this.isLarge ||= isLarge;
    return page;
  }
}
