import { Refusal } from '../../core/errors.js';
import type { SettlementPolicy } from '../../core/settlement-policy.js';
import type { Write } from '../../table/table.js';
import { headKey, readHead, saveHead, withVerdictReset } from '../head.js';
import { afterRestore, type RestoreDeps, readRestoredAt } from './restore.js';
import { readPayout, resultWrites } from './results.js';
import { saveToPay } from './states.js';

export type Decision = { readonly payoutId: string; readonly by: string } & (
  | { readonly verdict: 'approve'; readonly amount: string }
  | { readonly verdict: 'decline' }
);

/** Conditional on what it read, so call it again for each attempt. There are none if the decision stands already. */
export async function decisionWrites(
  deps: RestoreDeps,
  policy: SettlementPolicy,
  decision: Decision,
): Promise<readonly Write[]> {
  const { table, clock } = deps;
  const { payoutId, by } = decision;
  const { ref } = await readPayout(table, payoutId);
  const head = readHead(ref, await table.get(headKey(ref)));
  const payout = afterRestore(await readPayout(table, payoutId), await readRestoredAt(deps));

  // A statement that is written again after a restore can give the same id another amount.
  if (decision.verdict === 'approve' && decision.amount !== payout.amount) {
    const message = `The payout is for ${payout.amount} minor units of ${payout.currency}, not ${decision.amount}. Nothing was approved.`;
    throw new Refusal('conflict', 'amount-differs', message);
  }
  if (decision.verdict === 'approve' ? payout.approvedBy : payout.state === 'declined') return [];
  if (payout.state !== 'awaiting-approval') {
    const message = `The payout is recorded as ${payout.state}. Only one that is awaiting-approval can be approved or declined.`;
    throw new Refusal('conflict', 'not-awaiting-approval', message);
  }

  const now = clock.now();
  if (decision.verdict === 'decline') {
    return resultWrites(head, payout, { payoutId, status: 'declined', by }, policy, now).writes;
  }
  const hold = head.jobId !== undefined && head.holdsPayouts;
  const { write } = saveToPay({ ...payout, approvedBy: by, approvedAt: now }, policy, now, hold);
  return [write, saveHead(withVerdictReset(head)).write];
}
