import { DAY, HOUR, MINUTE } from '../../core/duration.js';
import type { SettlementPolicy } from '../../core/settlement-policy.js';
import { replace } from '../../table/records.js';
import type { Write } from '../../table/table.js';
import { dueAt, listedAt, type Payout, type PayoutResult, type PayoutState } from '../records.js';

export type Provider = NonNullable<SettlementPolicy['provider']>;

/** What a provider or a caller can report. `accepted`: the provider has it, and its result is still to come. */
export type ReportedStatus = PayoutResult | 'accepted';

/** The provider's function must not begin a `pay` later than this after it was recorded, so a frozen sender is harmless. */
export const SEND_WITHIN_MS: number = 5 * MINUTE;
const CLOCK_DRIFT_MS = 10 * MINUTE;
const LONGEST_LAMBDA_MS = 15 * MINUTE;
/** How long after it was recorded a `pay` may still take effect. */
export const IN_FLIGHT_MS: number = SEND_WITHIN_MS + CLOCK_DRIFT_MS + LONGEST_LAMBDA_MS;

/** The states that have no result yet, and the age at which each counts as stuck. */
export const STUCK_AFTER_MS: ReadonlyMap<PayoutState, number> = new Map([
  ['awaiting-approval', 3 * DAY],
  ['queued', HOUR],
  ['pending', 3 * DAY],
  ['held', 0],
  ['unknown', HOUR],
  ['accepted', 7 * DAY],
]);

export function isOpen({ state }: Pick<Payout, 'state'>): boolean {
  return STUCK_AFTER_MS.has(state);
}

/** A line books its amount as owed again. */
export function isReversed({ state, afterClosure }: Payout): boolean {
  return (state === 'failed' || state === 'returned' || state === 'declined') && !afterClosure;
}

/** The time that it has waited for approval does not count against the states that follow. */
export function waitingSince({ createdAt, approvedAt }: Payout): number {
  return approvedAt ?? createdAt;
}

export function isStuck(payout: Payout, now: number): boolean {
  const { state } = payout;
  return now - waitingSince(payout) >= (STUCK_AFTER_MS.get(state) ?? Number.POSITIVE_INFINITY);
}

/** Compare-and-set. Without `due`, no run processes the payout again. */
export function savePayout(next: Payout, due?: number): { readonly write: Write; readonly record: Payout } {
  const schedule = due === undefined ? { duePk: undefined, dueSk: undefined } : dueAt('PAYOUT', next.ref, due);
  return replace({ ...next, ...listedAt(next.state, waitingSince(next), next.payoutId), ...schedule });
}

/** The only way for a payout to become payable, so that nothing gets past approval. `hold` leaves it to a person. */
export function saveToPay(
  payout: Omit<Payout, 'state'>,
  { provider }: SettlementPolicy,
  now: number,
  hold = false,
): ReturnType<typeof savePayout> {
  // safeguard: approval-gate
  if (payout.needsApproval && !payout.approvedBy) return savePayout({ ...payout, state: 'awaiting-approval' });
  if (hold) return savePayout({ ...payout, state: 'held' });
  return savePayout({ ...payout, state: provider ? 'queued' : 'pending' }, now);
}

/** Whether a `pay` sent now cannot pay twice: it is the first, or will land while the same provider knows the key. */
export function maySend({ state, sent }: Payout, provider: Provider, now: number): boolean {
  if (state === 'queued') return true;
  if (state !== 'unknown' || sent?.function !== provider.function) return false;
  // A clock that is behind the last sender's cannot tell how old the key is.
  if (now < sent.lastAt) return false;
  // safeguard: key-lifetime
  return now + IN_FLIGHT_MS < sent.firstAt + Math.min(sent.keyLifetimeMs, provider.keyLifetimeMs);
}

/** Reports come late and twice, so one that the state has already passed through is no contradiction. */
export function classifyResult(
  payout: Payout,
  status: ReportedStatus | 'declined',
): 'new' | 'duplicate' | 'contradiction' {
  const { state } = payout;
  if (state === status) return 'duplicate';
  if (isOpen(payout) || (state === 'paid' && status === 'returned')) return 'new';
  if (state === 'failed' || state === 'declined') return 'contradiction';
  return status === 'failed' ? 'contradiction' : 'duplicate';
}
