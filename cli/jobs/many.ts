import { Option } from 'commander';
import type { QueryOf } from '../../lib/api/client-types.js';
import { inParallel } from '../../lib/core/in-parallel.js';
import type { JobState } from '../../lib/deletion/model/job.js';
import type { ListedJob } from '../../lib/deletion/queries/listed.js';
import type { JobSummary } from '../../lib/deletion/queries/view.js';
import { type ApiClient, ApiError } from '../api-client.js';
import { CliError } from '../errors.js';
import { type Line, type Output, styled, table } from '../output.js';
import { counted, formatCount } from './counts.js';

const PAGE_SIZE = 100;
export const REQUEST_CONCURRENCY = 8;
const REPORT_EVERY = 100;

/** `move` resumes a job with the deployed catalog. */
export type BatchAction = 'cancel' | 'replay' | 'move';

/** A job that a bulk command skipped, or that the API refused. */
export interface SkippedJob {
  readonly deletionJobId: string;
  readonly reference?: string;
  readonly code: string;
  readonly detail: string;
}

export function dryRunOption(): Option {
  return new Option('--dry-run', 'list the jobs, and change nothing');
}

export function skippedJob({ deletionJobId, reference }: JobSummary, code: string, detail: string): SkippedJob {
  return { deletionJobId, reference, code, detail };
}

export function skippedLines(left: readonly SkippedJob[]): Line[] {
  if (left.length === 0) return [];
  const rows = left.map(({ deletionJobId, reference = '', detail }) => [deletionJobId, reference, detail]);
  return [
    styled('yellow', `Left for you: ${counted(left.length, 'job')}.`),
    ...table(['job', 'reference', 'why'], rows),
  ];
}

export async function allJobs(
  api: ApiClient,
  state?: JobState,
  filters: QueryOf<'/v1/deletions'> = {},
): Promise<ListedJob[]> {
  const jobs: ListedJob[] = [];
  let next: string | undefined;
  do {
    const page = await api.get('/v1/deletions', { ...filters, state, limit: PAGE_SIZE, next });
    jobs.push(...page.deletions);
    next = page.next;
  } while (next !== undefined);
  return jobs;
}

export async function pausedJobs(api: ApiClient): Promise<JobSummary[]> {
  return (await allJobs(api, 'BLOCKED')).filter(({ reason }) => reason === 'paused');
}

/** One job's refusal does not stop the rest. Any other error does, since it would recur for every job. */
export async function actOnEach(
  output: Output,
  api: ApiClient,
  action: BatchAction,
  jobs: readonly JobSummary[],
): Promise<{ done: string[]; refused: SkippedJob[] }> {
  const done: string[] = [];
  const refused: SkippedJob[] = [];
  const progress = (): string => `${formatCount(done.length)} of ${counted(jobs.length, 'job')} done.`;
  await inParallel(jobs, REQUEST_CONCURRENCY, async (job) => {
    try {
      const path = `/v1/deletions/${job.deletionJobId}` as const;
      await (action === 'move'
        ? api.post(`${path}/resume`, { useCurrentCatalog: true })
        : api.post(`${path}/${action}`));
      if (done.push(job.deletionJobId) % REPORT_EVERY === 0) output.note(progress());
    } catch (error) {
      if (!(error instanceof ApiError && error.problem) || error.transient) throw error;
      refused.push(skippedJob(job, error.problem.code, error.problem.detail));
    }
  }).catch((error: unknown) => {
    if (error instanceof CliError) error.message += `\nStopped with ${progress()} Repeating the command is safe.`;
    throw error;
  });
  return { done, refused };
}
