import { DAY, SECOND } from '../core/duration.js';
import { Fault } from '../core/errors.js';
import type { Runtime } from '../core/runtime.js';
import { optimistically } from '../table/optimistic.js';
import { expiresAt, readRecord, replace } from '../table/records.js';
import type { Key, Table, Write } from '../table/table.js';

export interface RateDeps extends Pick<Runtime, 'clock' | 'random'> {
  readonly table: Table;
}

/** All of the rate has been taken until `takenUntil`. */
type RateRecord = Key & { readonly format: 1; readonly version: number; readonly takenUntil: number };

/** So that a tiny tenant costs no request. It is less than the time that a worker takes to claim a task. */
const FREE_MS = 10;
/** A slice is what the worker took in this time, so that it asks for one about this often. */
const SLICE_MS = 500;
const SMALLEST_SLICE_MS = 100;
/** What is left of a slice then lapses, or workers could save up for a burst. */
const SLICE_LASTS_MS = SECOND;
/** Leaves time for the work itself in the allowance of a page. */
const LONGEST_WAIT_MS = 30 * SECOND;

/**
 * One worker's use of a rate that every worker of every job shares. Workers book slices of it in the control table,
 * one after another, and each waits for its own to begin. Over any time, they take at most two seconds' worth too much.
 */
export class RateBudget {
  readonly perSecond: number;
  private readonly deps: RateDeps;
  private readonly key: Key;
  private left: number;
  private lapsesAt = Number.POSITIVE_INFINITY;
  private recent: { readonly at: number; readonly units: number }[] = [];
  private turn: Promise<unknown> = Promise.resolve();

  /** `name` is stored as it is, so it must hold no tenant data. */
  constructor(deps: RateDeps, name: string, perSecond: number) {
    this.deps = deps;
    this.key = { pk: `RATE#${name}`, sk: 'RATE' };
    this.perSecond = perSecond;
    this.left = this.worthOf(FREE_MS);
  }

  /**
   * Waits until this many units may be spent, and answers how long others, or its own earlier use, made it wait. Take at
   * most about a second's worth at once. It rejects as `throttled` if the rate is booked for the next half minute.
   */
  take(units: number, signal?: AbortSignal): Promise<number> {
    const taking = this.turn.then(() => this.takeInTurn(units, signal));
    this.turn = taking.catch(() => undefined);
    return taking;
  }

  private worthOf(ms: number): number {
    return Math.floor((this.perSecond * ms) / SECOND);
  }

  private async takeInTurn(units: number, signal: AbortSignal | undefined): Promise<number> {
    const { clock } = this.deps;
    const now = clock.monotonic();
    this.recent = this.recent.filter(({ at }) => now - at < SLICE_MS);
    if (now >= this.lapsesAt) this.left = 0;
    let waitMs = 0;
    if (units > this.left) {
      const lately = this.recent.reduce((sum, each) => sum + each.units, 0);
      const slice = Math.max(units, this.worthOf(SMALLEST_SLICE_MS), Math.min(lately, this.worthOf(SLICE_MS)));
      waitMs = await this.book(slice, signal);
      if (waitMs > 0) await clock.sleep(waitMs, signal);
      this.left = slice;
      this.lapsesAt = clock.monotonic() + SLICE_LASTS_MS;
    }
    this.left -= units;
    this.recent.push({ at: clock.monotonic(), units });
    return waitMs;
  }

  /** Books units that have been spent since `since`, and answers when all that is booked will have been paid for. */
  owe(units: number, since: number, signal: AbortSignal): Promise<number> {
    return optimistically(this.deps, async () => {
      const stored = readRecord<RateRecord>(await this.deps.table.get(this.key, signal), 1);
      const { write, record } = this.booking(stored, Math.max(since, stored?.takenUntil ?? since), units);
      return { writes: [write], result: record.takenUntil };
    });
  }

  private booking(stored: RateRecord | undefined, from: number, units: number): { write: Write; record: RateRecord } {
    const takenUntil = Math.ceil(from + (units / this.perSecond) * SECOND);
    const record: RateRecord = { ...this.key, format: 1, version: stored?.version ?? 0, takenUntil };
    return replace({ ...record, ...expiresAt(takenUntil + DAY) });
  }

  /** Answers how long it is until the slice begins. A lost reply books it twice, which only slows the work. */
  private async book(units: number, signal: AbortSignal | undefined): Promise<number> {
    const { table, clock } = this.deps;
    const beginsAt = await optimistically(this.deps, async () => {
      const stored = readRecord<RateRecord>(await table.get(this.key, signal), 1);
      const now = clock.now();
      // safeguard: shared-rate
      const from = Math.max(now, stored?.takenUntil ?? now);
      if (from - now > LONGEST_WAIT_MS) throw new Fault('throttled', 'Other jobs are using all of the allowed rate.');
      return { writes: [this.booking(stored, from, units).write], result: clock.monotonic() + from - now };
    });
    return Math.max(0, beginsAt - clock.monotonic());
  }
}

/** For one claim: takes one unit of a named budget. */
export function sharedQuotas(deps: RateDeps): (quota: string, perSecond: number) => Promise<unknown> {
  const budgets = new Map<string, RateBudget>();
  return (quota, perSecond) => {
    const known = budgets.get(quota);
    const budget = known?.perSecond === perSecond ? known : new RateBudget(deps, quota, perSecond);
    budgets.set(quota, budget);
    return budget.take(1);
  };
}
