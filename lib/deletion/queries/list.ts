import { isoTime } from '../../core/clock.js';
import { type Item, type Query, queryFirst, type Table } from '../../table/table.js';
import { JOB_STATES, type Job, type JobState } from '../model/job.js';
import { listPosition, readJob, statePartition } from '../records.js';

export interface JobQuery {
  readonly state?: JobState;
  /** The earliest time, which is included. */
  readonly since?: number;
  /** The first time that is left out. */
  readonly until?: number;
  readonly limit: number;
  /** A previous page's `next`. */
  readonly next?: string;
}

export interface JobPage {
  readonly jobs: Job[];
  readonly next?: string;
}

/** One more than a page of a partition that is sorted by `listPosition`, newest first. */
export async function newest(
  table: Table,
  where: Pick<Query, 'index' | 'partition'>,
  { since = 0, until, limit, next = '9' }: JobQuery,
): Promise<Item[]> {
  // A bare time sorts before every position at that time.
  const [from, end] = [isoTime(since), until === undefined ? next : isoTime(until)];
  const to = end < next ? end : next;
  return from > to ? [] : queryFirst(table, { ...where, sort: { from, to }, descending: true }, limit + 1);
}

/** The jobs whose requests were received first. */
export async function oldestJobs(table: Table, state: JobState, limit: number): Promise<Job[]> {
  const items = await queryFirst(table, { index: 'list', partition: statePartition(state) }, limit);
  return items.map((item) => readJob(item) as Job);
}

/** By when the request was received, newest first. It reads an index, so a job may show a moment late. */
export async function listJobs(table: Table, query: JobQuery): Promise<JobPage> {
  const { state, limit } = query;
  const lists = await Promise.all(
    (state ? [state] : JOB_STATES).map((each) =>
      newest(table, { index: 'list', partition: statePartition(each) }, query),
    ),
  );
  // A job that is changing state can be in two lists at once.
  const latest = new Map(
    lists
      .flat()
      .map((item) => readJob(item) as Job)
      .sort((a, b) => a.version - b.version)
      .map((job) => [job.id, job]),
  );
  const jobs = [...latest.values()].sort((a, b) => (listPosition(a) < listPosition(b) ? 1 : -1));
  const following = jobs[limit];
  return { jobs: jobs.slice(0, limit), next: following && listPosition(following) };
}
