import type { TenantRef } from '../core/ports.js';
import type { Runtime } from '../core/runtime.js';
import type { SettlementPolicy } from '../core/settlement-policy.js';
import { type LeaseStatus, readLease } from '../lease/operator.js';
import { type CurrencyBalance, headKey, readHead } from './head.js';
import { afterRestore, isInDoubt, type RestoreDeps, readRestoredAt } from './payouts/restore.js';
import { unpaidPayouts } from './payouts/unpaid.js';
import type { Payout } from './records.js';
import { leaseName, wakeFor } from './shards.js';

/** What a closing ledger waits for. It names no account. Amounts are whole minor units. */
export interface LedgerWait {
  /** Only the holder of this lease can close the ledger. */
  readonly lease: Pick<LeaseStatus, 'name' | 'state'>;
  /** With a debt: what the tenant owes, and what is withheld from it, by currency. */
  readonly balances: readonly CurrencyBalance[];
  readonly unresolvedPayouts: number;
  /** The first ten of them. */
  readonly payouts: readonly (Pick<Payout, 'payoutId' | 'state' | 'currency' | 'amount'> & {
    readonly afterRestore?: true;
  })[];
}

const MAX_PAYOUTS = 10;

export async function ledgerWait(
  deps: RestoreDeps & Runtime,
  policy: SettlementPolicy,
  ref: TenantRef,
): Promise<LedgerWait> {
  const { table } = deps;
  const [item, { name, state }] = await Promise.all([
    table.get(headKey(ref)),
    readLease(deps, leaseName(wakeFor(ref, policy).shard ?? 0, policy)),
  ]);
  const head = readHead(ref, item);
  const payouts = (await unpaidPayouts(table, head)).slice(0, MAX_PAYOUTS);
  const restoredAt = payouts.length > 0 ? await readRestoredAt(deps) : undefined;
  return {
    lease: { name, state },
    balances: head.state === 'debt' ? (head.balances ?? []) : [],
    unresolvedPayouts: head.unresolvedPayouts,
    payouts: payouts.map((stored) => {
      const payout = afterRestore(stored, restoredAt);
      const { payoutId, currency, amount } = payout;
      return {
        payoutId,
        state: payout.state,
        currency,
        amount,
        afterRestore: isInDoubt(payout, restoredAt) || undefined,
      };
    }),
  };
}
