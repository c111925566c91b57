import { isoTime } from '../core/clock.js';
import { Refusal } from '../core/errors.js';
import { readRecord, replace } from '../table/records.js';
import { type Item, type Key, queryAll, type Table, type Write } from '../table/table.js';
import { type StoredTask, type Task, taskIdOf, tasksPartition, unpacked } from '../tasks/task.js';
import { JOB_MIGRATIONS, TASK_MIGRATIONS } from './migrations.js';
import { receivedAtOf } from './model/due-by.js';
import type { Job, JobState } from './model/job.js';
import { isExpired, stateOf } from './model/stage.js';

const JOB_PREFIX = 'JOB#';

export const DUE_PARTITIONS: readonly string[] = [...'01234567'].map((shard) => `JOBS-DUE#${shard}`);

export function jobKey(jobId: string): Key {
  return { pk: JOB_PREFIX + jobId, sk: 'JOB' };
}

export function jobIdOf({ pk }: Key): string {
  return pk.slice(JOB_PREFIX.length);
}

export function statePartition(state: JobState): string {
  return `JOBS#${state}`;
}

export function listPosition(job: Job, at: number = receivedAtOf(job)): string {
  return `${isoTime(at)}_${job.id}`;
}

export function readJob(item: Item | undefined): Job | undefined {
  return readRecord<Job>(item, 2, JOB_MIGRATIONS);
}

export function readTask(item: Item | undefined): Task | undefined {
  return item && unpacked(readRecord<StoredTask>(item, 2, TASK_MIGRATIONS));
}

export interface JobRecords {
  readonly job: Job;
  /** By task id. */
  readonly tasks: ReadonlyMap<string, Task>;
}

/** The job is read first, so its tasks are never older than it. Format 1 kept them in the job's partition. */
export async function loadJob(table: Table, jobId: string): Promise<JobRecords | undefined> {
  const key = jobKey(jobId);
  let job: Job | undefined;
  const tasks = new Map<string, Task>();
  for await (const item of queryAll(table, { partition: key.pk })) {
    if (item.sk === key.sk) job = readJob(item);
    else tasks.set(taskIdOf(item), readTask(item) as Task);
  }
  if (!job) return undefined;
  // Tasks are first queued in round 1, but for those that disable users.
  const items = job.round === 0 && !job.signIn ? [] : queryAll(table, { partition: tasksPartition(jobId) });
  for await (const item of items) tasks.set(taskIdOf(item), readTask(item) as Task);
  return { job, tasks };
}

export async function requireJob(table: Table, jobId: string): Promise<JobRecords> {
  const records = await loadJob(table, jobId);
  if (!records || isExpired(records.job))
    throw new Refusal('not-found', 'no-such-job', 'There is no deletion job with that id.');
  return records;
}

/** Compare-and-set, with the index entries that follow from the job. A job with notices to send is due at once. */
export function jobWrite(job: Job): { readonly write: Write; readonly record: Job } {
  const [soonest] = [job.dueAt, job.signIn?.dueAt].filter((at) => at !== undefined).sort((a, b) => a - b);
  const dueAt = job.outbox[0]?.at ?? soonest;
  const shard = DUE_PARTITIONS[Number.parseInt(job.id.slice(0, 2), 16) % DUE_PARTITIONS.length];
  return replace({
    ...job,
    duePk: dueAt === undefined ? undefined : shard,
    dueSk: dueAt === undefined ? undefined : isoTime(dueAt),
    listPk: statePartition(stateOf(job)),
    listSk: listPosition(job),
  });
}
