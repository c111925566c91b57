import { optionalIsoTime } from '../../core/clock.js';
import { inParallel } from '../../core/in-parallel.js';
import { loadJobCatalog } from '../job-catalog.js';
import { exceptionsOf } from '../model/exceptions.js';
import type { Job } from '../model/job.js';
import { stateOf } from '../model/stage.js';
import type { DeletionDeps } from '../ports.js';
import { loadJob } from '../records.js';
import { type ExceptionView, type JobSummary, summaryOf } from './view.js';

const READS_IN_FLIGHT = 16;

export type OpenException = Pick<ExceptionView, 'name' | 'kind' | 'state' | 'until'>;

export interface ListedJob extends JobSummary {
  /** Only if the list was asked for them. */
  readonly openExceptions?: readonly OpenException[];
}

async function openExceptionsOf(deps: DeletionDeps, listedJob: Job): Promise<OpenException[]> {
  const records = stateOf(listedJob) === 'CANCELLED' ? undefined : await loadJob(deps.table, listedJob.id);
  if (!records) return [];
  const catalog = await loadJobCatalog(deps.catalogs, records.job);
  return exceptionsOf({ ...records, catalog, now: deps.clock.now() })
    .filter(({ state }) => state !== 'closed')
    .map(({ name, kind, state, until }) => ({ name, kind, state, until: optionalIsoTime(until) }));
}

/** Exceptions follow from a job's evidence, so they cost further reads for each job. */
export async function listed(deps: DeletionDeps, jobs: readonly Job[], withExceptions: boolean): Promise<ListedJob[]> {
  const current = await deps.currentCatalog();
  return inParallel(jobs, READS_IN_FLIGHT, async (job) => ({
    ...summaryOf(job, current, deps.clock.now()),
    openExceptions: withExceptions ? await openExceptionsOf(deps, job) : undefined,
  }));
}
