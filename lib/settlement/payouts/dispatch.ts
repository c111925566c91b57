import { backoffMs } from '../../core/backoff.js';
import { inBatches } from '../../core/batches.js';
import { isoTime } from '../../core/clock.js';
import { HOUR, MINUTE, SECOND } from '../../core/duration.js';
import { Refusal } from '../../core/errors.js';
import { inParallel } from '../../core/in-parallel.js';
import type { Events, RemoteFunction, TenantRef, Vault } from '../../core/ports.js';
import type { TimeBudget } from '../../core/runtime.js';
import { errorFields } from '../../core/telemetry.js';
import { readRecord } from '../../table/records.js';
import { type Item, type Key, type Position, queryAll, type Write } from '../../table/table.js';
import { PAYOUTS_CONTRADICTED, PAYOUTS_RETURNED_AFTER_CLOSURE } from '../metrics.js';
import { dueBy, type Payout, payoutsIn } from '../records.js';
import type { LedgerSessionDeps } from '../session.js';
import { type LedgerCiphers, ledgerCiphers, payeeOf } from './payees.js';
import { CALL_TIMEOUT_MS, callProvider, type PayoutRequest } from './provider.js';
import { afterRestore, isInDoubt } from './restore.js';
import { PROVIDER, recordReport } from './results.js';
import {
  IN_FLIGHT_MS,
  isOpen,
  maySend,
  type Provider,
  type ReportedStatus,
  SEND_WITHIN_MS,
  savePayout,
} from './states.js';

export interface PayoutPorts {
  readonly vault: Vault;
  readonly events: Events;
  /** `call` must send its request once: only this module knows whether a second is safe. */
  openProvider(name: string): Pick<RemoteFunction, 'call'>;
}

export type DispatchDeps = LedgerSessionDeps & PayoutPorts & { readonly budget: TimeBudget | undefined };

export const PAYOUT_EVENT = 'Payout requested';

const PAGE = 50;
const CALL_CONCURRENCY = 8;
/** With the last call's timeout, this frees the lease before the next tick. */
const WINDOW_MS = 20 * SECOND;
const BACKOFF = { baseMs: MINUTE, capMs: 4 * HOUR };

/** For how long a call may still be started, so that it can time out and be recorded before the deadline. */
export function timeForPayouts({ budget, policy }: DispatchDeps): number {
  const leftMs = budget?.getRemainingTimeInMillis() ?? Number.POSITIVE_INFINITY;
  return leftMs - (policy.provider ? 2 * CALL_TIMEOUT_MS : 0);
}

/** One leader's pass over the payouts that are due. */
export class PayoutDispatcher {
  /** It stopped early, so work may remain. */
  interrupted = false;
  progressed = false;
  /** Closing ledgers that have had a result, and await a new verdict. */
  readonly closing: Set<TenantRef> = new Set();
  private readonly deps: DispatchDeps;
  private readonly cipherOf: LedgerCiphers;
  private readonly stopAt: number;
  /** Results of one ledger all save its head, so they are recorded one at a time. */
  private readonly queueTails = new Map<TenantRef, Promise<unknown>>();

  constructor(deps: DispatchDeps) {
    this.deps = deps;
    this.cipherOf = ledgerCiphers(deps);
    this.stopAt = deps.clock.monotonic() + Math.min(WINDOW_MS, timeForPayouts(deps));
  }

  async handleBucket(bucket: number): Promise<void> {
    const { table, clock, leader } = this.deps;
    const query = { ...dueBy('PAYOUT', bucket, clock.now()), limit: PAGE };
    let after: Position | undefined;
    do {
      if (this.mustStop()) return;
      const page = await table.query({ ...query, after }, leader.signal);
      await this.handle(page.items.map(({ pk, sk }) => ({ pk, sk })));
      after = page.next;
    } while (after);
  }

  async handle(keys: readonly Key[]): Promise<void> {
    const { table, clock, leader } = this.deps;
    for (const batch of inBatches(keys, PAGE)) {
      if (this.mustStop()) return;
      const items = await table.getMany(batch, leader.signal);
      // The index may lag, so the record itself says whether it is due.
      const due = items.filter((item): item is Item => Number(item?.dueSk) <= clock.now());
      const pending: Payout[] = [];
      const advance = async (item: Item): Promise<void> => {
        if (this.mustStop()) return;
        const payout = afterRestore(readRecord<Payout>(item, 1), this.deps.restoredAt);
        if (payout.state === 'pending') pending.push(payout);
        else await this.advance(payout);
      };
      await inParallel(due, CALL_CONCURRENCY, (item) =>
        advance(item).catch((error) => this.recordFailure(error, item)),
      );
      await this.publishPending(pending).catch((error) => this.recordFailure(error));
    }
  }

  /** Stores the doubt of payouts that waited for a person. They are not due, so nothing else would reach them. */
  async markRestored(): Promise<void> {
    const { table, clock, leader, restoredAt } = this.deps;
    if (restoredAt === undefined) return;
    for (const state of ['awaiting-approval', 'pending', 'held'] as const) {
      for await (const item of queryAll(table, payoutsIn(state, restoredAt + IN_FLIGHT_MS), leader.signal)) {
        if (this.mustStop()) return;
        const payout = readRecord<Payout>(item, 1);
        if (!isInDoubt(payout, restoredAt)) continue;
        if (await this.commit([savePayout(afterRestore(payout, restoredAt), clock.now()).write]))
          this.progressed = true;
      }
    }
  }

  private mustStop(): boolean {
    this.interrupted ||= this.deps.leader.shouldHandOff() || this.deps.clock.monotonic() >= this.stopAt;
    return this.interrupted;
  }

  /** The payout stays due, and in time counts as stuck. */
  private recordFailure(error: unknown, item?: Item): void {
    this.deps.log.warn('payout.unresolved', { payoutId: item?.payoutId, ...errorFields(error) });
  }

  /** Fenced. False if a result has come in since the payout was read. */
  private async commit(writes: readonly Write[]): Promise<boolean> {
    return (await this.deps.leader.commit(writes)).status === 'committed';
  }

  /** They stay due until the events have gone, so an event may be repeated but is never lost. */
  private async publishPending(payouts: readonly Payout[]): Promise<void> {
    if (payouts.length === 0) return;
    const events = payouts.map(({ payoutId, currency, amount }) => ({
      type: PAYOUT_EVENT,
      detail: { payoutId, currency, amount },
    }));
    await this.deps.events.publish(events);
    if (await this.commit(payouts.map((payout) => savePayout(payout).write))) this.progressed = true;
  }

  private async advance(payout: Payout): Promise<void> {
    const { policy, clock, log, metrics } = this.deps;
    const { payoutId, ref } = payout;
    if (!isOpen(payout)) {
      log.error('payout.returned-after-closure', { payoutId, ref });
      metrics.record(PAYOUTS_RETURNED_AFTER_CLOSURE, 1);
      // Not a put, which could undo a TTL that has been set since the read.
      const done = { duePk: undefined, dueSk: undefined };
      await this.commit([{ update: { pk: payout.pk, sk: payout.sk }, set: done, if: { equals: { payoutId } } }]);
    } else if (policy.provider) {
      await this.payOrLookUp(policy.provider, payout);
    } else if (payout.state === 'queued') {
      // The provider has been removed, and was never sent this payout.
      const { write, record } = savePayout({ ...payout, state: 'pending' }, clock.now());
      if (await this.commit([write])) await this.publishPending([record]);
    } else {
      // The provider may have paid it, so it waits for a person, or for a provider that can look it up.
      await this.commit([savePayout(payout, clock.now() + HOUR).write]);
    }
  }

  private async payOrLookUp(provider: Provider, payout: Payout): Promise<void> {
    const { clock, random, leader, log } = this.deps;
    const { payoutId, currency, amount } = payout;
    const cipher = await this.cipherOf(payout.ref);
    const payment = { payoutId, ...payeeOf(cipher, payout), currency, amount };
    const now = clock.now();
    const sending = !isInDoubt(payout, this.deps.restoredAt) && maySend(payout, provider, now);
    const attempts = (payout.attempts ?? 0) + 1;
    const sent = { ...(payout.sent ?? { ...provider, firstAt: now }), lastAt: now };
    const next: Payout = sending ? { ...payout, attempts, state: 'unknown', sent } : { ...payout, attempts };
    // Before the call, so that whoever comes after a crash knows that money may have moved, and since when.
    if (!(await this.commit([savePayout(next, now + backoffMs(BACKOFF, attempts, random)).write]))) return;

    const request: PayoutRequest = sending
      ? { action: 'pay', ...payment, sendBy: isoTime(now + SEND_WITHIN_MS) }
      : { action: 'lookup', ...payment };
    const answer = await callProvider(this.deps.openProvider(provider.function), request, clock, leader.signal);
    // The id of a statement that was written again may have been paid with other entries in it.
    const status = payout.restated && answer.amount !== amount ? 'unknown' : answer.status;
    const sealedReference = answer.reference ? cipher.seal(answer.reference) : undefined;
    this.progressed = true;
    // "Not found" may only mean forgotten, or not yet visible.
    if (status === 'unknown' || status === 'not-found') log.warn('payout.unresolved', { payoutId, status });
    else await this.enqueue(payout.ref, () => this.record(payout, status, sealedReference));
  }

  private async record({ payoutId, ref }: Payout, status: ReportedStatus, sealedReference?: string): Promise<void> {
    const { policy, log, metrics } = this.deps;
    try {
      const { closing } = await recordReport(this.deps, policy, { payoutId, status, by: PROVIDER, sealedReference });
      if (closing) this.closing.add(ref);
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      log.error('payout.contradicted', { payoutId, ref, status });
      metrics.record(PAYOUTS_CONTRADICTED, 1);
    }
  }

  private enqueue(ref: TenantRef, task: () => Promise<void>): Promise<void> {
    const queued = (this.queueTails.get(ref) ?? Promise.resolve()).then(task, task);
    this.queueTails.set(ref, queued);
    return queued;
  }
}
