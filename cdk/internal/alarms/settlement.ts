import { HOUR, MINUTE, SECOND } from '../../../lib/core/duration.js';
import type { SettlementPolicy } from '../../../lib/core/settlement-policy.js';
import {
  ACCOUNTS_SET_ASIDE,
  LEDGERS_FAILED,
  PAYOUTS_AWAITING_APPROVAL,
  PAYOUTS_CONTRADICTED,
  PAYOUTS_RETURNED_AFTER_CLOSURE,
  PAYOUTS_REVERSED,
  PAYOUTS_STUCK,
  SETTLEMENT_LAG,
  SETTLEMENT_RUNS,
} from '../../../lib/settlement/metrics.js';
import { RECONCILIATION_AGE, RECONCILIATION_DIFFERENCES } from '../../../lib/settlement/reconciliation/metrics.js';
import { leaseName } from '../../../lib/settlement/shards.js';
import type { Settlement } from '../settlement.js';
import type { Alarms } from './alarms.js';
import { addLeaseAlarms } from './lease.js';
import { orSilent, whenAny, whenNotEmpty, whenSilent, whenStays } from './triggers.js';

const ALARM_WINDOW_MS = 15 * MINUTE;

export function leasesOf(policy: SettlementPolicy): string[] {
  return Array.from({ length: policy.shards }, (_, shard) => leaseName(shard, policy));
}

function addPayoutAlarms(alarms: Alarms): void {
  alarms.page(
    'PayoutsContradicted',
    whenAny(alarms.emitted(PAYOUTS_CONTRADICTED)),
    'The provider disagrees with a result that was reported, so the next statement may pay the wrong amount.',
  );
  alarms.ticket('PayoutsStuck', whenAny(alarms.emitted(PAYOUTS_STUCK)), 'A payout has had no result for too long.');
  alarms.ticket(
    'PayoutsAwaitingApproval',
    whenAny(alarms.emitted(PAYOUTS_AWAITING_APPROVAL)),
    'A payout is above approveAbove, and waits for a person.',
  );
  alarms.ticket(
    'PayoutsReversed',
    whenAny(alarms.emitted(PAYOUTS_REVERSED)),
    "A payout failed or came back, and will be part of the account's next statement.",
  );
  alarms.ticket(
    'PayoutsReturnedAfterClosure',
    whenAny(alarms.emitted(PAYOUTS_RETURNED_AFTER_CLOSURE)),
    'A payout came back after its ledger had closed. The money is still owed, and Closeout will not pay it.',
  );
}

function addReconciliationAlarms(alarms: Alarms): void {
  alarms.page(
    'ReconciliationDiffers',
    whenAny(alarms.emitted(RECONCILIATION_DIFFERENCES)),
    'A ledger does not add up, so payouts may be wrong.',
  );
  alarms.ticket(
    'ReconciliationOverdue',
    orSilent(whenStays(alarms.emitted(RECONCILIATION_AGE), (36 * HOUR) / SECOND, ALARM_WINDOW_MS), ALARM_WINDOW_MS),
    'No reconciliation has finished for 36 hours, or its function has been silent for 15 minutes.',
  );
}

export function addSettlementAlarms(alarms: Alarms, settlement: Settlement, policy: SettlementPolicy): void {
  // For each lease, since healthy shards would hide a dead one in a sum.
  for (const Lease of leasesOf(policy)) {
    alarms.page(
      `SettlementNotSucceeding-${Lease}`,
      // Not the lease's own successes, which stop while runs are handing a backlog on.
      whenSilent(alarms.emitted(SETTLEMENT_RUNS, { Lease }), ALARM_WINDOW_MS),
      `No run under the lease ${Lease} has succeeded for 15 minutes.`,
    );
    addLeaseAlarms(alarms, Lease, `-${Lease}`);
  }
  alarms.ticket(
    'SettlementNotInvoked',
    whenSilent(settlement.function.metricInvocations(), ALARM_WINDOW_MS),
    'Nothing has started settlement for 15 minutes.',
  );
  alarms.ticket(
    'SettlementLag',
    // It must last, so that an import of old entries does not trip it.
    whenStays(alarms.emitted(SETTLEMENT_LAG), HOUR / SECOND, ALARM_WINDOW_MS),
    'Runs keep leaving periods unsettled that ended over an hour ago.',
  );
  alarms.ticket(
    'AccountsSetAside',
    whenAny(alarms.emitted(ACCOUNTS_SET_ASIDE)),
    'Settlement cannot read a record of one account, and goes on without that account.',
  );
  alarms.ticket(
    'LedgersFailed',
    // The next run retries, so a temporary error does not raise the alarm.
    whenStays(alarms.emitted(LEDGERS_FAILED), 1, ALARM_WINDOW_MS),
    "For 15 minutes, runs have failed on a tenant's ledger.",
  );
  alarms.ticket(
    'DeadLetters-settlement',
    whenNotEmpty(settlement.deadLetters),
    'A settlement tick was not delivered, or its run kept failing.',
  );
  addPayoutAlarms(alarms);
  addReconciliationAlarms(alarms);
}
