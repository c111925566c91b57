import { isoTime } from '../../core/clock.js';
import { HOUR } from '../../core/duration.js';
import { Refusal } from '../../core/errors.js';
import type { Runtime } from '../../core/runtime.js';
import { type Attempt, optimistically } from '../../table/optimistic.js';
import { readRecord, replace } from '../../table/records.js';
import type { Table } from '../../table/table.js';
import { bookingWrites, type Posting } from '../booking.js';
import { type Head, headKey, readHead, saveHead, takesEntries, withVerdictReset } from '../head.js';
import { PAYOUTS_REVERSED } from '../metrics.js';
import type { Calendar } from '../periods.js';
import { expiryOf } from '../reconciliation/expiry.js';
import { type Payout, payoutKey } from '../records.js';
import { classifyResult, IN_FLIGHT_MS, isOpen, isReversed, type ReportedStatus, savePayout } from './states.js';

export const PROVIDER = 'provider';

export interface PayoutReport {
  readonly payoutId: string;
  readonly status: ReportedStatus | 'declined';
  /** An IAM caller, or `PROVIDER`. */
  readonly by: string;
  readonly sealedReference?: string;
  /** The history that a restore lost may have approved the payout, and paid it. */
  readonly inDoubt?: boolean;
}

export interface RecordedResult {
  readonly payout: Payout;
  /** Its ledger awaits a new verdict. */
  readonly closing: boolean;
}

export async function readPayout(table: Table, payoutId: string): Promise<Payout> {
  const payout = readRecord<Payout>(await table.get(payoutKey(payoutId)), 1);
  if (!payout) throw new Refusal('not-found', 'no-such-payout', 'There is no such payout.');
  return payout;
}

/**
 * A person who finds nothing at the provider cannot know that a request is not still on its way there, or has not been
 * accepted since they checked.
 */
function checkNotInFlight({ state, sent }: Payout, { status, by }: PayoutReport, now: number): void {
  const mayBeStale = state === 'unknown' || (state === 'accepted' && status === 'failed');
  if (by === PROVIDER || status === 'paid' || !mayBeStale || !sent) return;
  const safeAt = sent.lastAt + IN_FLIGHT_MS;
  // safeguard: payout-in-flight
  if (now >= safeAt) return;
  const message = `A request to pay it may still reach the provider, or have just done so. Check there again after ${isoTime(safeAt)}.`;
  throw new Refusal('conflict', 'payout-in-flight', message);
}

function reversalOf(payout: Payout, now: number): Posting {
  const { payoutId, accountKey, currency, sealedPayee, amount, owedSince } = payout;
  const account = { accountKey, currency, sealedPayee };
  const reversed = { reverses: payoutId, payoutKeptUntil: expiryOf(payout) };
  // It keeps the money's age: a history that was lost may have reversed this payout too, and paid it again.
  return { kind: 'reversal', lineId: payoutId, ...reversed, effectiveAt: now, ...account, amount, owedSince };
}

/** A report that repeats the state can still bring the provider's reference, and a person's can correct it. */
function referenceWrites(head: Head, payout: Payout, { sealedReference, by }: PayoutReport): Attempt<RecordedResult> {
  const closing = head.state === 'closing';
  const known = payout.sealedReference && (by === PROVIDER || payout.sealedReference === sealedReference);
  if (!sealedReference || known) return { writes: [], result: { payout, closing } };
  const { write, record } = replace({ ...payout, sealedReference });
  // Saving the head keeps this from undoing a TTL that is being set.
  return { writes: [write, saveHead(head).write], result: { payout: record, closing } };
}

export function resultWrites(
  head: Head,
  stored: Payout,
  report: PayoutReport,
  calendar: Calendar,
  now: number,
): Attempt<RecordedResult> {
  const { status, by } = report;
  if (stored.state === 'awaiting-approval' && status !== 'declined' && !report.inDoubt) {
    const message = 'The payout awaits approval, so it must not be paid yet. Have it approved or declined.';
    throw new Refusal('conflict', 'awaiting-approval', message);
  }
  const kind = classifyResult(stored, status);
  if (kind === 'duplicate') return referenceWrites(head, stored, report);
  const payout = { ...stored, sealedReference: report.sealedReference ?? stored.sealedReference };
  if (kind === 'contradiction') {
    const hint = payout.state === 'paid' ? ' If the money has come back, report `returned`.' : '';
    throw new Refusal('conflict', 'result-conflict', `The payout is recorded as ${payout.state}.${hint}`);
  }
  checkNotInFlight(payout, report, now);
  if (status === 'accepted') {
    const { write, record } = savePayout({ ...payout, state: status }, now + HOUR / 4);
    return { writes: [write], result: { payout: record, closing: false } };
  }

  const resolved: Payout = { ...payout, state: status, reportedBy: by, reportedAt: now };
  // After a reopen the ledger may be another customer's. After a cancel it is still the payee's.
  if (!takesEntries(head) || payout.generation !== head.generation) {
    // It is due until a run has raised the alarm. Saving the head keeps this from undoing a TTL that is being set.
    const { write, record } = savePayout({ ...resolved, afterClosure: true }, now);
    return { writes: [write, saveHead(head).write], result: { payout: record, closing: false } };
  }

  const reversed = status !== 'paid';
  const closing = head.state !== 'open';
  const { write, record } = savePayout(resolved);
  const next: Head = {
    ...withVerdictReset(head),
    unresolvedPayouts: head.unresolvedPayouts - (isOpen(payout) ? 1 : 0),
    // A closing ledger states a reversal at once, so it would pay and fail without end. Only a person lifts the hold.
    ...(reversed && closing && status !== 'declined' && { holdsPayouts: payout.state !== 'held' }),
  };
  const reversal = bookingWrites(head, reversed ? [reversalOf(payout, now)] : [], calendar);
  return { writes: [write, saveHead(next).write, ...reversal], result: { payout: record, closing } };
}

/**
 * Changes the payout's state and, if the money is owed again, books its one reversal in the same transaction. It
 * needs no fence: a result is true whoever leads.
 */
export async function recordReport(
  deps: { readonly table: Table } & Runtime,
  calendar: Calendar,
  report: PayoutReport,
): Promise<RecordedResult> {
  const { table, clock } = deps;
  const { payoutId } = report;
  const { ref, state: before } = await readPayout(table, payoutId);
  const recorded = await optimistically(deps, async () => {
    // Head first: a payout gets its TTL without a new version, but always with a new head.
    const head = readHead(ref, await table.get(headKey(ref)));
    return resultWrites(head, await readPayout(table, payoutId), report, calendar, clock.now());
  });
  const { state } = recorded.payout;
  if (state === before) return recorded;
  deps.log.info('payout.reported', { payoutId, ref, state });
  if (isReversed(recorded.payout)) deps.metrics.record(PAYOUTS_REVERSED, 1);
  return recorded;
}
