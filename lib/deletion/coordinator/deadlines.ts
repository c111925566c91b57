import { optionalIsoTime } from '../../core/clock.js';
import { DAY } from '../../core/duration.js';
import { JOBS_AT_RISK, JOBS_LATE } from '../metrics.js';
import { asDeployed } from '../model/deployed.js';
import { deadlineStateOf, isOutstanding } from '../model/due-by.js';
import { type Job, OPEN_STATES } from '../model/job.js';
import { stopOf } from '../model/stage.js';
import type { DeletionDeps } from '../ports.js';
import { oldestJobs } from '../queries/list.js';

/** This bounds the cost of a sweep. The requests that were received first are the first to be due. */
const MAX_JOBS_IN_A_STATE = 1000;
const MAX_JOBS_LOGGED = 20;
/** A hold can last for years, and an alarm that stayed on for it would say nothing of the next late job. */
const HELD_COUNTS_FOR_MS = DAY;

function isLongHeld(job: Job, now: number): boolean {
  return stopOf(job)?.reason === 'hold' && now > Math.max(job.dueBy ?? 0, job.eraseAfter) + HELD_COUNTS_FOR_MS;
}

/** Emits the gauges of jobs that are at risk or late. The index is read, since a stopped job may never wake. */
export async function measureDeadlines(deps: DeletionDeps): Promise<void> {
  const { table, metrics, log, clock } = deps;
  const current = await deps.currentCatalog();
  if (!current.policy.deadline) return;
  const lists = await Promise.all(OPEN_STATES.map((state) => oldestJobs(table, state, MAX_JOBS_IN_A_STATE)));
  const now = clock.now();
  const jobs = lists
    .flat()
    .map((job) => asDeployed(job, current, now))
    .filter((job) => isOutstanding(job) && !isLongHeld(job, now));
  for (const [state, metric] of [
    ['at-risk', JOBS_AT_RISK],
    ['missed', JOBS_LATE],
  ] as const) {
    const counted = jobs.filter((job) => deadlineStateOf(job, current, now) === state);
    metrics.record(metric, counted.length);
    for (const { id, dueBy } of counted.slice(0, MAX_JOBS_LOGGED)) {
      log.warn(`deletion.deadline-${state}`, { jobId: id, dueBy: optionalIsoTime(dueBy) });
    }
  }
}
