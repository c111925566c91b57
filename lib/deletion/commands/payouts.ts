import type { TenantRef } from '../../core/ports.js';
import type { SettlementPolicy } from '../../core/settlement-policy.js';
import { type Decision, decisionWrites } from '../../settlement/payouts/approval.js';
import type { RequestDeps } from './command.js';
import { editTenant } from './tenants.js';

/** Approves or declines a payout, in one transaction with its record in the audit chains of the tenant and its job. */
export async function decidePayout(
  deps: RequestDeps,
  policy: SettlementPolicy,
  ref: TenantRef,
  decision: Decision,
): Promise<void> {
  const { payoutId, verdict, by } = decision;
  // Without the amount, since a tenant's chain outlives its ledger.
  await editTenant(deps, ref, { actor: by, action: `${verdict}-payout`, details: { payoutId } }, async ({ tenant }) => {
    const also = await decisionWrites(deps, policy, decision);
    return also.length > 0 ? { tenant, also } : undefined;
  });
  deps.log.info('payout.decided', { payoutId, ref, verdict });
}
