import { SECOND } from '../core/duration.js';
import type { Queues, RemoteFunction, TableIdentity, TenantRef } from '../core/ports.js';
import type { Runtime, TimeBudget } from '../core/runtime.js';
import type { SettlementPolicy } from '../core/settlement-policy.js';
import { errorFields } from '../core/telemetry.js';
import { type LeaseOutcome, runUnderLease } from '../lease/run.js';
import { BRAKE_KEY, isRestored, readBrake } from '../pause/brake.js';
import type { Table } from '../table/table.js';
import {
  ACCOUNTS_SET_ASIDE,
  LEDGERS_FAILED,
  PAYOUTS_AWAITING_APPROVAL,
  PAYOUTS_STUCK,
  SETTLEMENT_LAG,
  SETTLEMENT_RUNS,
} from './metrics.js';
import { type DispatchDeps, PayoutDispatcher, type PayoutPorts, timeForPayouts } from './payouts/dispatch.js';
import { countAwaitingApproval, countStuck } from './payouts/list.js';
import { payoutKey } from './records.js';
import { bucketsOf, leaseName, type Wake, wakeSettlement } from './shards.js';
import { Sweep } from './sweep.js';

export interface SettlementDeps extends Runtime, PayoutPorts {
  readonly table: Table;
  readonly tableId: TableIdentity;
  readonly queues: Queues;
  /** The function that this run is in. */
  readonly settlement: RemoteFunction;
}

export type RunStatus = LeaseOutcome<unknown>['status'];

/** A wake for one ledger often comes just as the run that notified its job is ending, so it is retried. */
const WAITS_FOR_LEADER_MS = [500, 1500, 4000];

/** Statements and then payouts each get a bounded time, so that neither can hold the other up. */
async function lead(deps: DispatchDeps & SettlementDeps, shard: number, first: TenantRef | undefined, waited: boolean) {
  const spareMs = timeForPayouts(deps);
  // If no payout could be started anyway, statements have all the time.
  const sweep = new Sweep(deps, deps.queues, spareMs > 0 ? spareMs / 2 : Number.POSITIVE_INFINITY);
  if (first) await sweep.settleLedgers(new Map([[first, 0]]));
  // The rest is left to the tick, unless wakes are queueing for the lease: some of those will give up.
  const isDone = first && sweep.closed.has(first) && !sweep.interrupted && sweep.failed.size === 0;
  if (isDone && !(waited && sweep.progressed)) return undefined;
  const own = bucketsOf(shard, deps.policy);
  // Start anywhere, so that the last bucket is not starved while every run ends in a handoff.
  const offset = Math.floor(deps.random.fraction() * own.length);
  const buckets = [...own.slice(offset), ...own.slice(0, offset)];
  for (const bucket of buckets) await sweep.settleBucket(bucket);

  const dispatch = new PayoutDispatcher(deps);
  await dispatch.handle([...sweep.finalPayouts.values()].flat().map(payoutKey));
  for (const bucket of buckets) await dispatch.handleBucket(bucket);
  if (shard === 0) await dispatch.markRestored();
  sweep.removeTimeLimit();
  const awaitingVerdict = [...sweep.finalPayouts.keys(), ...dispatch.closing];
  await sweep.settleLedgers(new Map(awaitingVerdict.map((ref) => [ref, 0])));
  return { sweep, dispatch };
}

/** Campaigns for one shard and, as leader, settles what is due. A tick takes shard 0 and wakes the others. */
export async function runSettlement(
  deps: SettlementDeps,
  policy: SettlementPolicy,
  wake: Wake,
  budget?: TimeBudget,
): Promise<RunStatus> {
  const [brake, tableId] = await Promise.all([deps.table.get(BRAKE_KEY).then(readBrake), deps.tableId()]);
  // A restored table has forgotten payouts that were made, and would make them again.
  if (isRestored(brake, tableId)) {
    deps.log.warn('settlement.restored-table');
    return 'paused';
  }
  // A wake from before `shards` was lowered may name a shard that is gone.
  const shard = (wake.shard ?? 0) % policy.shards;
  if (wake.shard === undefined) {
    const others = Array.from({ length: policy.shards - 1 }, (_, index) => ({ shard: index + 1 }));
    await Promise.all(others.map((other) => wakeSettlement(deps, other)));
  }

  const name = leaseName(shard, policy);
  let term: number | undefined;
  const campaign = (waited: boolean) =>
    runUnderLease(deps, { name, budget }, (leader) => {
      term = leader.term;
      return lead({ ...deps, policy, leader, budget, restoredAt: brake.restoredAt }, shard, wake.ref, waited);
    }).catch((error: unknown) => {
      deps.log.error('settlement.campaign', { lease: name, outcome: 'failed', term, ...errorFields(error) });
      throw error;
    });
  let outcome = await campaign(false);
  for (const waitMs of wake.ref ? WAITS_FOR_LEADER_MS : []) {
    if (outcome.status !== 'held') break;
    await deps.clock.sleep(waitMs);
    outcome = await campaign(true);
  }
  term = 'term' in outcome ? outcome.term : undefined;
  deps.log.info('settlement.campaign', { lease: name, outcome: outcome.status, term });
  if (outcome.status !== 'led' || !outcome.result) return outcome.status;

  const { sweep, dispatch } = outcome.result;
  // After the release, so that the successor finds the lease free. A run that made no progress waits for the next tick.
  if ((sweep.interrupted || dispatch.interrupted) && (sweep.progressed || dispatch.progressed)) {
    await wakeSettlement(deps, { shard });
  }
  deps.metrics.record(ACCOUNTS_SET_ASIDE, sweep.accountsSetAside);
  deps.metrics.record(LEDGERS_FAILED, sweep.failed.size);
  deps.metrics.record(SETTLEMENT_LAG, (await sweep.lagMs(bucketsOf(shard, policy))) / SECOND);
  // safeguard: stuck-metric
  if (shard === 0) deps.metrics.record(PAYOUTS_STUCK, await countStuck(deps));
  if (shard === 0 && policy.approveAbove) {
    deps.metrics.record(PAYOUTS_AWAITING_APPROVAL, await countAwaitingApproval(deps.table));
  }
  // Last, so that a run which cannot measure the above does not pass for healthy.
  deps.metrics.record(SETTLEMENT_RUNS, 1, { Lease: name });
  return outcome.status;
}
