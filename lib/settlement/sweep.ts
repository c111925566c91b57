import { SECOND } from '../core/duration.js';
import { Fault } from '../core/errors.js';
import { inParallel } from '../core/in-parallel.js';
import type { Queues, TenantRef } from '../core/ports.js';
import { errorFields } from '../core/telemetry.js';
import { LeaseLostError } from '../lease/run.js';
import type { Item, Key, Position } from '../table/table.js';
import { readTenant, tenantKey } from '../tenants/records.js';
import { headKey, readHead } from './head.js';
import { dueBy, refOfLedger } from './records.js';
import { HandoffRequested, LedgerSession, type LedgerSessionDeps, VersionConflict } from './session.js';
import { settleLedger } from './settle.js';

/** Commits go one at a time, so this only overlaps the reads. */
const LEDGER_CONCURRENCY = 8;
const DUE_PAGE = 100;
/** After this, a ledger checkpoints its work and lets the others go on. */
const LONGEST_TURN_MS = 10 * SECOND;
const MAX_CONFLICTS_WITHOUT_PROGRESS = 5;

const keysOf = (ref: TenantRef): Key[] => [headKey(ref), tenantKey(ref)];

/** One leader's pass over the ledgers that are due. */
export class Sweep {
  /** It stopped early, so work may remain. */
  interrupted = false;
  progressed = false;
  readonly failed: Set<TenantRef> = new Set();
  readonly closed: Set<TenantRef> = new Set();
  /** By ledger, the payouts that the provider is to be asked for before the verdict. */
  readonly finalPayouts: Map<TenantRef, readonly string[]> = new Map();
  private readonly setAside = new Map<TenantRef, number>();
  private readonly deps: LedgerSessionDeps;
  private readonly queues: Queues;
  private readonly turnMs: number;
  private stopAt: number;
  private lostLease = false;

  /** It starts no ledger after `withinMs`, until `removeTimeLimit`. */
  constructor(deps: LedgerSessionDeps, queues: Queues, withinMs: number) {
    this.stopAt = deps.clock.monotonic() + withinMs;
    this.turnMs = Math.min(LONGEST_TURN_MS, withinMs / 4);
    this.deps = deps;
    this.queues = queues;
  }

  get accountsSetAside(): number {
    return [...this.setAside.values()].reduce((total, count) => total + count, 0);
  }

  removeTimeLimit(): void {
    this.stopAt = Number.POSITIVE_INFINITY;
  }

  async settleBucket(bucket: number): Promise<void> {
    const { table, clock, leader } = this.deps;
    const query = { ...dueBy('LEDGER', bucket, clock.now()), limit: DUE_PAGE };
    let after: Position | undefined;
    do {
      if (this.mustStop()) return;
      const page = await table.query({ ...query, after }, leader.signal);
      // The page is oldest first, so each ledger is left with its latest ended period.
      await this.settleLedgers(new Map(page.items.map((item) => [refOfLedger(item), Number(item.dueSk)])));
      after = page.next;
    } while (after);
  }

  /** Never rejects while a ledger is still being worked on, so the lease is not released under one. */
  async settleLedgers(endedBy: ReadonlyMap<TenantRef, number>): Promise<void> {
    const due = [...endedBy].filter(([ref]) => !this.failed.has(ref));
    const items = await this.deps.table.getMany(
      due.flatMap(([ref]) => keysOf(ref)),
      this.deps.leader.signal,
    );
    const settleOne = async ([index, [ref, end]]: [number, [TenantRef, number]]): Promise<void> => {
      const stored = items.slice(2 * index, 2 * index + 2);
      if (!this.mustStop()) await this.settle(ref, stored, end).catch((error) => this.recordFailure(ref, error));
    };
    await inParallel([...due.entries()], LEDGER_CONCURRENCY, settleOne);
  }

  /** How long ago the oldest period that it has left unsettled ended. */
  async lagMs(buckets: readonly number[]): Promise<number> {
    // Besides saving the queries, this keeps an index that lags from reporting what has just been settled.
    if (!this.interrupted && this.failed.size === 0) return 0;
    const { table, clock } = this.deps;
    const now = clock.now();
    // From 1, since heads are due at 0.
    const oldest = buckets.map((bucket) => table.query({ ...dueBy('LEDGER', bucket, now, 1), limit: 1 }));
    const ends = (await Promise.all(oldest)).flatMap(({ items }) => items.map(({ dueSk }) => Number(dueSk)));
    return now - Math.min(now, ...ends);
  }

  private mustStop(): boolean {
    const { leader, clock } = this.deps;
    const stops = this.lostLease || leader.shouldHandOff() || clock.monotonic() >= this.stopAt;
    this.interrupted ||= stops;
    return stops;
  }

  private async settle(ref: TenantRef, read: (Item | undefined)[], endedBy: number): Promise<void> {
    const { table, leader, clock } = this.deps;
    const yieldAt = clock.monotonic() + this.turnMs;
    let stored = read;
    for (let conflicts = 0; conflicts < MAX_CONFLICTS_WITHOUT_PROGRESS; conflicts++) {
      const head = readHead(ref, stored[0]);
      const session = new LedgerSession(this.deps, head, readTenant(ref, stored[1]), yieldAt);
      try {
        return await settleLedger(session, this.queues, endedBy);
      } catch (error) {
        if (!(error instanceof VersionConflict)) throw error;
      } finally {
        this.progressed ||= session.head !== head;
        if (session.head.state === 'closed') this.closed.add(ref);
        if (session.finalPayouts.length > 0) this.finalPayouts.set(ref, session.finalPayouts);
        const count = Object.keys(session.head.setAside).length;
        if (count > 0) this.setAside.set(ref, count);
        else this.setAside.delete(ref);
      }
      if (this.mustStop()) return;
      if (session.head !== head) conflicts = -1;
      stored = await table.getMany(keysOf(ref), leader.signal);
    }
    throw new Fault('unavailable', 'A condition of the commit kept failing.');
  }

  /** A ledger that fails stays due, and the next run tries it again. */
  private recordFailure(ref: TenantRef, error: unknown): void {
    this.lostLease ||= error instanceof LeaseLostError || this.deps.leader.signal.aborted;
    if (error instanceof HandoffRequested || this.lostLease) {
      this.interrupted = true;
      return;
    }
    this.failed.add(ref);
    this.deps.log.error('settlement.ledger-failed', { ref, ...errorFields(error) });
  }
}
