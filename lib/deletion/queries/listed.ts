import { inParallel } from '../../core/in-parallel.js';
import type { Job } from '../model/job.js';
import type { DeletionDeps } from '../ports.js';
import { loadJob } from '../records.js';
import { type ExceptionView, type JobSummary, loadView, summaryOf } from './view.js';

const READS_IN_FLIGHT = 16;

export type OpenException = Pick<ExceptionView, 'name' | 'kind' | 'state' | 'until'>;

export interface ListedJob extends JobSummary {
  /** Only if the list was asked for them. */
  readonly openExceptions?: readonly OpenException[];
}

async function openExceptionsOf(deps: DeletionDeps, { id }: Job): Promise<OpenException[]> {
  const records = await loadJob(deps.table, id);
  const exceptions = records ? (await loadView(deps, records)).exceptions : [];
  return exceptions
    .filter(({ state }) => state !== 'closed')
    .map(({ name, kind, state, until }) => ({ name, kind, state, until }));
}

/** Exceptions follow from a job's evidence, so they cost further reads for each job. */
export async function listed(deps: DeletionDeps, jobs: readonly Job[], withExceptions: boolean): Promise<ListedJob[]> {
  const current = await deps.currentCatalog();
  return inParallel(jobs, READS_IN_FLIGHT, async (job) => ({
    ...summaryOf(job, current, deps.clock.now()),
    openExceptions: withExceptions ? await openExceptionsOf(deps, job) : undefined,
  }));
}
