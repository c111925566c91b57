import { Refusal } from '../../core/errors.js';
import { backfillLookups } from '../coordinator/backfill.js';
import { jobIdOfLookup, referencePartition, VERIFIED_PARTITION } from '../lookups.js';
import { completedAtOf } from '../model/due-by.js';
import type { Job } from '../model/job.js';
import { isExpired, stateOf } from '../model/stage.js';
import type { DeletionDeps } from '../ports.js';
import { jobKey, readJob } from '../records.js';
import { type JobPage, type JobQuery, listJobs, newest } from './list.js';

export const JOB_DATES = ['received', 'verified'] as const;
export type JobDate = (typeof JOB_DATES)[number];

export interface JobSearch extends JobQuery {
  readonly reference?: string;
  /** The date that `since` and `until` are about. By default, `received`. */
  readonly by?: JobDate;
}

function matches(job: Job, { state, by, since = 0, until = Infinity }: JobSearch): boolean {
  if (isExpired(job) || (state && stateOf(job) !== state)) return false;
  const verifiedAt = completedAtOf(job);
  return by !== 'verified' || (verifiedAt !== undefined && since <= verifiedAt && verifiedAt < until);
}

/** Reads only the jobs with the reference, or else those within the dates. Further filters can leave a page short. */
export async function findJobs(deps: DeletionDeps, search: JobSearch): Promise<JobPage> {
  const { table } = deps;
  const { reference, by, limit, next } = search;
  if (reference === undefined && by !== 'verified') return listJobs(table, search);
  if (!(await backfillLookups(deps))) {
    throw new Refusal('conflict', 'still-indexing', 'Older jobs are still being indexed. Try again in a minute.');
  }
  const partition = reference === undefined ? VERIFIED_PARTITION : referencePartition(reference);
  // A reference's jobs are sorted by when they were received.
  const range = reference !== undefined && by === 'verified' ? { limit, next } : search;
  const lookups = await newest(table, { partition }, range);
  const items = await table.getMany(lookups.slice(0, limit).map((lookup) => jobKey(jobIdOfLookup(lookup))));
  const jobs = items.flatMap((item) => readJob(item) ?? []);
  return { jobs: jobs.filter((job) => matches(job, search)), next: lookups[limit]?.sk };
}
