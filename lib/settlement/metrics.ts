import type { Metric } from '../core/telemetry.js';

function count(name: string): Metric {
  return { name, unit: 'Count', dimensions: [] };
}

/** One for each run that led to the end or handed off, so its absence means that its shard is not being settled. */
export const SETTLEMENT_RUNS: Metric<'Lease'> = { name: 'SettlementRuns', unit: 'Count', dimensions: ['Lease'] };
/** Gauges, emitted by every such run for its own shard. */
export const ACCOUNTS_SET_ASIDE: Metric = count('AccountsSetAside');
export const LEDGERS_FAILED: Metric = count('LedgersFailed');
/** How long ago the oldest period that the run left unsettled ended. */
export const SETTLEMENT_LAG: Metric = { name: 'SettlementLag', unit: 'Seconds', dimensions: [] };
/** A gauge for the whole deployment, emitted by the runs of shard 0. */
export const PAYOUTS_STUCK: Metric = count('PayoutsStuck');
/** The same, while the catalog has `approveAbove`. */
export const PAYOUTS_AWAITING_APPROVAL: Metric = count('PayoutsAwaitingApproval');

export const ENTRIES_BOOKED: Metric = count('EntriesBooked');
export const STATEMENTS_WRITTEN: Metric = count('StatementsWritten');
/** A payout failed or came back, and its amount is owed again. */
export const PAYOUTS_REVERSED: Metric = count('PayoutsReversed');
export const PAYOUTS_RETURNED_AFTER_CLOSURE: Metric = count('PayoutsReturnedAfterClosure');
/** The provider answered with a result other than the one that is recorded. */
export const PAYOUTS_CONTRADICTED: Metric = count('PayoutsContradicted');
