import type { TenantRef } from '../core/ports.js';
import type { SettlementPolicy } from '../core/settlement-policy.js';
import type { Table } from '../table/table.js';
import type { BlockedLedger } from './closing.js';
import { figuresOf } from './figures.js';
import { headKey, readHead, takesEntries } from './head.js';
import { hasPayoutAwaitingApproval } from './payouts/unpaid.js';
import { readAccounts, unstatedOf } from './reports/accounts.js';
import { CurrencyTotals } from './totals.js';

/** What would block closing the ledger. This is an estimate: it reads unsealed periods, so it is no snapshot. */
export async function ledgerOutlook(
  table: Table,
  policy: SettlementPolicy | undefined,
  ref: TenantRef,
): Promise<BlockedLedger[]> {
  const head = readHead(ref, await table.get(headKey(ref)));
  if (!head.wrappedKey || !takesEntries(head)) return [];
  if (!policy) return [{ reason: 'settlement-off' }];

  const { accounts } = await readAccounts(table, head, { mustStop: () => false });
  const totals = new CurrencyTotals();
  let needsApproval = await hasPayoutAwaitingApproval(table, policy, head);
  for (const sums of accounts) {
    if (!sums.account || sums.unreadable) continue;
    const { account } = sums;
    const balance = sums.carried + unstatedOf(sums);
    totals.add({ account, amount: balance });
    needsApproval ||= figuresOf(policy, {
      currency: account.currency,
      balance,
      isFinal: true,
      withholding: false,
    }).needsApproval;
  }

  const blocks: BlockedLedger[] = totals.has('debt') ? [{ reason: 'debt', balances: totals.list() }] : [];
  if (needsApproval) blocks.push({ reason: 'approval' });
  // Without a provider, every new payout waits for a person.
  if (head.unresolvedPayouts > 0 || (totals.has('credit') && !policy.provider)) blocks.push({ reason: 'payout' });
  if (Object.keys(head.setAside).length > 0 || accounts.some((each) => each.unreadable))
    blocks.push({ reason: 'set-aside' });
  return blocks;
}
