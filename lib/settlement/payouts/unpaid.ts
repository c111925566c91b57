import type { SettlementPolicy } from '../../core/settlement-policy.js';
import { readRecord } from '../../table/records.js';
import type { Position, Table } from '../../table/table.js';
import type { Head } from '../head.js';
import { ledgerPartition, type Payout, payoutKey, STATEMENTS } from '../records.js';
import { isOpen } from './states.js';

const SMALLEST_PAGE = 10;
const LARGEST_PAGE = 2000;

/**
 * A ledger's payouts that have no result. It goes back through the statements until it has as many as the head counts,
 * so the list is exact if the head has not changed meanwhile.
 */
export async function unpaidPayouts(table: Table, { ref, unresolvedPayouts }: Head): Promise<Payout[]> {
  const query = { partition: ledgerPartition(ref), sort: { prefix: STATEMENTS }, descending: true };
  const unpaid: Payout[] = [];
  let after: Position | undefined;
  for (let limit = Math.max(SMALLEST_PAGE, unresolvedPayouts); unpaid.length < unresolvedPayouts; limit *= 4) {
    const page = await table.query({ ...query, limit: Math.min(limit, LARGEST_PAGE), after });
    const keys = page.items.flatMap(({ payoutId }) => (typeof payoutId === 'string' ? payoutKey(payoutId) : []));
    const payouts = (await table.getMany(keys)).flatMap((item) => readRecord<Payout>(item, 1) ?? []);
    unpaid.push(...payouts.filter(isOpen));
    after = page.next;
    if (!after) break;
  }
  return unpaid;
}

export async function hasPayoutAwaitingApproval(table: Table, policy: SettlementPolicy, head: Head): Promise<boolean> {
  if (!policy.approveAbove) return false;
  return (await unpaidPayouts(table, head)).some(({ state }) => state === 'awaiting-approval');
}
