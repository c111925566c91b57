import { DAY, SECOND } from '../../core/duration.js';
import type { RemoteFunction } from '../../core/ports.js';
import type { Runtime, TimeBudget } from '../../core/runtime.js';
import type { SettlementPolicy } from '../../core/settlement-policy.js';
import { type Leader, type LeaseOutcome, runUnderLease } from '../../lease/run.js';
import { readRecord } from '../../table/records.js';
import { queryAll, type Table, type Write } from '../../table/table.js';
import { classifyKeys } from './classify-keys.js';
import type { KeyScan } from './key-scan.js';
import { checkLedger } from './ledger-check.js';
import type { Checkpoint } from './ledger-scan.js';
import { RECONCILIATION_AGE, RECONCILIATION_DIFFERENCES } from './metrics.js';
import { listOldLedgers } from './old-ledgers.js';
import {
  LATEST_KEY,
  type LatestRun,
  RECONCILIATION_LEASE,
  type ReconciliationTask,
  TASKS,
  taskKey,
} from './records.js';
import { addTally, findingsOf } from './report.js';
import { reportOf, requestReconciliation, saveReport } from './requests.js';

export interface ReconciliationDeps extends Runtime {
  readonly table: Table;
  readonly scanKeys: KeyScan;
  /** The function that this run is in. */
  readonly reconciliation: RemoteFunction;
}

export type ReconciliationStatus = LeaseOutcome<unknown>['status'] | 'idle';

type Run = ReconciliationTask<Checkpoint>;
type Policy = Pick<SettlementPolicy, 'retentionMs'>;

/** The most work that a crash loses, and about the longest that one tenant's run waits behind the daily one. */
const SLICE_MS = 10 * SECOND;

class TimeSliceExpired extends Error {
  readonly checkpoint: Checkpoint;

  constructor(checkpoint: Checkpoint) {
    super();
    this.checkpoint = checkpoint;
  }
}

const isFinished = ({ ledgers, search }: Run): boolean => ledgers.length === 0 && search === 'done';

async function nextTask(table: Table): Promise<Run | undefined> {
  for await (const item of queryAll(table, { ...TASKS, limit: 1 })) return readRecord<Run>(item, 1);
  return undefined;
}

/** Checks the next ledger, or as much of it as time allows, or else scans for more ledgers. */
async function step(
  deps: ReconciliationDeps,
  { retentionMs }: Policy,
  task: Run,
  timeIsUp: () => boolean,
): Promise<Run> {
  const [ref, ...rest] = task.ledgers;
  if (ref === undefined) {
    const { keys, next } = await deps.scanKeys(task.search === 'done' ? undefined : task.search.after);
    const { ledgers, orphans } = await classifyKeys(deps.table, keys, deps.clock.now());
    return {
      ...task,
      ledgers,
      search: next ? { after: next } : 'done',
      tally: addTally(task.tally, findingsOf(...orphans)),
    };
  }
  const stopIfTimeIsUp = (checkpoint: () => Checkpoint): void => {
    if (timeIsUp()) throw new TimeSliceExpired(checkpoint());
  };
  try {
    const tally = await checkLedger({ ...deps, retentionMs, stopIfTimeIsUp }, ref, task.checkpoint);
    return { ...task, ledgers: rest, checkpoint: undefined, tally: addTally(task.tally, tally) };
  } catch (error) {
    if (error instanceof TimeSliceExpired) return { ...task, checkpoint: error.checkpoint };
    throw error;
  }
}

async function finish({ clock, log, metrics }: Runtime, leader: Leader, task: Run): Promise<void> {
  const { reconciliationId, tenantRef, requestedAt, tally } = task;
  const { differences, ...counts } = tally;
  const finishedAt = clock.now();
  const latest: LatestRun = {
    ...LATEST_KEY,
    format: 1,
    requestedAt,
    finishedAt,
    differenceCount: tally.differenceCount,
  };
  const writes: Write[] = [{ delete: taskKey(tenantRef) }, saveReport(reportOf(task, finishedAt))];
  await leader.commit(tenantRef ? writes : [...writes, { put: latest }]);
  for (const { tenantRef: ref, kind, record } of differences) {
    log.error('reconciliation.difference', { reconciliationId, ref, kind, record });
  }
  log.info('reconciliation.finished', { reconciliationId, ref: tenantRef, ...counts });
  metrics.record(RECONCILIATION_DIFFERENCES, tally.differenceCount);
}

/** Returns whether it made progress. */
async function lead(deps: ReconciliationDeps, policy: Policy, leader: Leader): Promise<boolean> {
  let progressed = false;
  while (!leader.shouldHandOff()) {
    let task = await nextTask(deps.table);
    if (!task) break;
    const sliceEnd = deps.clock.monotonic() + SLICE_MS;
    const timeIsUp = (): boolean => leader.shouldHandOff() || deps.clock.monotonic() >= sliceEnd;
    do task = await step(deps, policy, task, timeIsUp);
    while (!isFinished(task) && !timeIsUp());
    if (isFinished(task)) await finish(deps, leader, task);
    else await leader.commit([{ put: task }, saveReport(reportOf(task))]);
    progressed = true;
  }
  return progressed;
}

/** Starts the daily run when it is due, and emits the gauges, so that a difference alarms until a run finds none. */
async function scheduleDailyRun(deps: ReconciliationDeps): Promise<void> {
  const now = deps.clock.now();
  const latest = readRecord<LatestRun>(await deps.table.get(LATEST_KEY), 1);
  const due = !latest || Math.abs(now - latest.requestedAt) >= DAY;
  const unfinished = due ? (await requestReconciliation(deps)).report : undefined;
  const since = latest?.finishedAt ?? Date.parse(unfinished?.requestedAt ?? '');
  deps.metrics.record(RECONCILIATION_AGE, Math.max(0, now - since) / SECOND);
  if (latest) deps.metrics.record(RECONCILIATION_DIFFERENCES, latest.differenceCount);
}

/** Every tick and wake does the same: whatever has been asked for, or is due. */
export async function runReconciliation(
  deps: ReconciliationDeps,
  policy: Policy,
  budget?: TimeBudget,
): Promise<ReconciliationStatus> {
  await listOldLedgers(deps);
  await scheduleDailyRun(deps);
  if (!(await nextTask(deps.table))) return 'idle';
  const outcome = await runUnderLease(deps, { name: RECONCILIATION_LEASE, budget }, (leader) =>
    lead(deps, policy, leader),
  );
  deps.log.info('reconciliation.campaign', { lease: RECONCILIATION_LEASE, outcome: outcome.status });
  // After the release, which also covers a request whose own wake found the lease held.
  if (outcome.status === 'led' && outcome.result && (await nextTask(deps.table))) await deps.reconciliation.wake({});
  return outcome.status;
}
