import { isoTime } from '../../core/clock.js';
import { SECOND } from '../../core/duration.js';
import type { TimeBudget } from '../../core/runtime.js';
import type { Position } from '../../table/table.js';
import { brakeStatus, markTable } from '../commands/pause.js';
import { BRAKE_TRIPPED, COORDINATOR_LAG, PAUSED, SWEEPS } from '../metrics.js';
import type { DeletionDeps } from '../ports.js';
import { DUE_PARTITIONS, jobIdOf } from '../records.js';
import { backfillLookups } from './backfill.js';
import { takeCensus } from './census.js';
import { measureDeadlines } from './deadlines.js';
import { wakeCertified } from './wake-certified.js';

const RESERVE_MS = 15_000;

/** Returns how long the oldest job had been due. The coordinator moves a job's due time on, so this stays small. */
async function wakeDue({ table, queues, clock }: DeletionDeps, partition: string, budget: TimeBudget): Promise<number> {
  const now = clock.now();
  const sort = { from: isoTime(0), to: isoTime(now) };
  let oldest: string | undefined;
  let after: Position | undefined;
  do {
    const page = await table.query({ index: 'due', partition, sort, limit: 200, after });
    oldest ??= page.items[0]?.dueSk as string | undefined;
    await queues.send(page.items.map((key) => ({ queue: 'coordinator', jobId: jobIdOf(key) })));
    after = page.next;
  } while (after && budget.getRemainingTimeInMillis() > RESERVE_MS);
  return oldest ? now - Date.parse(oldest) : 0;
}

/** The minute tick: wakes every job that is due, oldest first. It covers lost messages, dead workers and long waits. */
export async function sweep(deps: DeletionDeps, budget: TimeBudget): Promise<void> {
  const { metrics } = deps;
  const shards = await Promise.allSettled(DUE_PARTITIONS.map((partition) => wakeDue(deps, partition, budget)));
  await markTable(deps);
  const { paused, cause } = await brakeStatus(deps);
  metrics.record(PAUSED, Number(paused));
  metrics.record(BRAKE_TRIPPED, Number(paused && cause !== 'operator'));
  await takeCensus(deps);
  await measureDeadlines(deps);
  await wakeCertified(deps);
  await backfillLookups(deps);
  const lagsMs = shards.map((shard) => {
    if (shard.status === 'rejected') throw shard.reason;
    return shard.value;
  });
  metrics.record(COORDINATOR_LAG, Math.max(...lagsMs) / SECOND);
  // Last, so that a sweep which cannot measure the above does not pass for healthy.
  metrics.record(SWEEPS, 1);
}
