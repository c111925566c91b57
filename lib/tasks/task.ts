import type { ErrorClass } from '../core/errors.js';
import type { Json } from '../core/json.js';
import type { WakeUp, WorkQueue } from '../core/ports.js';
import { replace } from '../table/records.js';
import type { Key, Write } from '../table/table.js';
import type { Results } from './evidence.js';
import type { Pace } from './pace.js';
import { pack, unpack } from './packing.js';
import { type ScanWait, scanEntry } from './scan-wait.js';

/** `inspect` looks for the tenant's data. `recheck` also inspects backups, and `survey` every blind spot. */
export type Action = 'erase' | 'inspect' | 'recheck' | 'survey';

/** Which users a job has disabled. Only a write that also stores the page changes it, so it is never behind. */
export type SignInRecord = {
  /** How many sealed pages name them. */
  readonly pages: number;
  readonly disabled: number;
  readonly enabled: number;
  /** The pages for which a request to disable may still land, and until when. */
  readonly doubt?: { readonly pages: readonly number[]; readonly until: number };
  /** Every page has been enabled once, so only those in doubt are left. */
  readonly isSwept?: true;
};

export const NOTHING_DISABLED: SignInRecord = { pages: 0, disabled: 0, enabled: 0 };

/** One job's work in one store. The coordinator queues it; only the worker that claimed it reports on it. */
export type Task = Key & {
  readonly format: 2;
  readonly version: number;
  readonly jobId: string;
  /** The ids of the targets to work on now. A task that refreshes links has none. */
  readonly targets: readonly string[];
  /** The targets are the deployed catalog's, and not the job's. */
  readonly added?: true;
  readonly generation: number;
  readonly round: number;
  readonly queue: WorkQueue;
  readonly action: Action | 'refresh' | 'disable' | 'enable';
  /** Numbers the refreshes of a job's links. Any other task holds the number of the one that it was queued after. */
  readonly refresh?: number;
  /** For a refresh, the time at which the job had last resumed. */
  readonly runningSince?: number;
  /** For a refresh, how far the pages that it no longer needs have been deleted. */
  readonly cleanup?: { readonly for: string; readonly from?: string };
  /** The catalog version that names the targets. */
  readonly catalogVersion: string;
  /** A task is `divided` from when its worker cuts up what remains until every part has ended. */
  readonly status: 'queued' | 'running' | 'retry' | 'divided' | 'done' | 'failed';
  /** When the status was set. */
  readonly since: number;
  /** When the coordinator queues it again, unless it is done or failed by then. */
  readonly dueAt: number;
  readonly claim?: string;
  /** Claims since it last made progress. */
  readonly attempts: number;
  readonly progressAt: number;
  readonly assignedAt: number;
  /** Its `itemsIn` when it was assigned. */
  readonly itemsBefore?: number;
  readonly pace?: Pace;
  /** Sealed. */
  readonly cursor?: string;
  /** While it waits for a scan that jobs share, or has a part in one. */
  readonly scan?: ScanWait;
  /** The stores whose shared scans have served it. */
  readonly scanned?: readonly string[];
  /** For a part: the id of the task whose work it shares. Its results count only what it has erased itself. */
  readonly partOf?: string;
  /** Names one division of a task. A part of any other has been counted already, or is no longer wanted. */
  readonly division?: string;
  /** The sealed cursors of the parts that have yet to be queued. */
  readonly spare?: readonly string[];
  /** For a divided task: how many more parts could be at work, if one would divide again. */
  readonly idleWorkers?: number;
  /** For a divided task: by id, the version that each part's record had before it was last queued. */
  readonly queuedAfter?: Readonly<Record<string, number>>;
  readonly fault?: {
    readonly errorClass: ErrorClass;
    readonly message: string;
    readonly code?: string;
    readonly resource?: string;
    /** The whole message, if it quotes a store's names. */
    readonly sealed?: string;
  };
  /** Until when a worker that did not finish cleanly, or a request that it sent, could still erase something. */
  readonly mayEraseUntil?: number;
  /** The last round in which a worker erased something, or was about to. */
  readonly erasedIn?: number;
  /** While such a worker has yet to report: when it must be dead. */
  readonly erasingUntil?: number;
  readonly signIn?: SignInRecord;
  /** Of the round's quiet tasks, only the last to end wakes the coordinator. This is its place in their queue. */
  readonly quiet?: number;
  readonly results: Results;
};

export type StoredTask = Omit<Task, 'results'> & { readonly results: Results | string };

export function unpacked(task: StoredTask): Task {
  return { ...task, results: unpack(task.results) };
}

/** In the due index, the quiet tasks of one round that have yet to end. */
export function quietPartition({ jobId, round }: Task): string {
  return `${tasksPartition(jobId)}#${round}`;
}

export function isOpenAndQuiet({ quiet, status, scan }: Pick<Task, 'quiet' | 'status' | 'scan'>): boolean {
  return quiet !== undefined && !scan && (status === 'queued' || status === 'running');
}

/** Compare-and-set, as `replace` is. */
export function taskWrite(task: Task): { readonly write: Write; readonly record: Task } {
  const index = isOpenAndQuiet(task)
    ? { duePk: quietPartition(task), dueSk: String(task.quiet).padStart(6, '0') }
    : scanEntry(task.scan);
  const { write, record } = replace<StoredTask>({ ...task, ...index, results: pack(task.results) });
  return { write, record: { ...record, results: task.results } };
}

/** Where a task stands. After a page, no cursor means that the task is done. */
export interface TaskProgress {
  readonly cursor: Json | undefined;
  readonly results: Results;
  /** The page was stopped part-way. `results` count what it did, and `cursor` has not moved. */
  readonly halted?: true;
  /** Other workers are to take these cursors. The task goes on from `cursor`, if there is one, when all have ended. */
  readonly parts?: readonly Json[];
  /** The task goes to the back of its queue, so that others get a worker. */
  readonly yields?: true;
  /** Other tasks are at the same page. None saves a checkpoint, so that after a crash they all go back to the same one. */
  readonly isInStep?: true;
}

/** What a work queue's message holds. `target` is the task's id. */
export interface TaskPointer {
  readonly jobId: string;
  readonly target: string;
  /** The ids of the tasks that start with it. */
  readonly others?: readonly string[];
}

const TASK_PREFIX = 'TASK#';

/** Apart from the job's own partition, so that IAM can let a worker write its tasks and not the job. */
export function tasksPartition(jobId: string): string {
  return `TASKS#${jobId}`;
}

export function taskKey(jobId: string, taskId: string): Key {
  return { pk: tasksPartition(jobId), sk: TASK_PREFIX + taskId };
}

export function taskIdOf({ sk }: Key): string {
  return sk.slice(TASK_PREFIX.length);
}

export function pointerTo(key: Key): TaskPointer {
  return { jobId: key.pk.slice(tasksPartition('').length), target: taskIdOf(key) };
}

/**
 * A task that is part-way has proved large, and one that has been tried before may be what killed its worker. One that
 * waits for a scan may bring a whole batch with it.
 */
export function wakeUpFor(task: Task): WakeUp {
  const alone = task.cursor !== undefined || task.attempts > 0 || task.scan !== undefined || undefined;
  return { queue: task.queue, jobId: task.jobId, target: taskIdOf(task), alone };
}
