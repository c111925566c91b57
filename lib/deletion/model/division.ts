import type { Catalog } from '../../catalog/catalog.js';
import { type Evidence, type Results, withEvidence } from '../../tasks/evidence.js';
import { isPartOf, partId, partsOf, resultsWithParts } from '../../tasks/parts.js';
import { type Task, taskIdOf } from '../../tasks/task.js';
import { RESEND_MS } from '../../tasks/timings.js';
import { queuedTask, requeued } from './assign.js';
import type { RunFacts } from './facts.js';

// A worker only offers parts, by ending its claim. The coordinator queues them, in a write of the job, so a cancel or an
// abandon that is conditional on the job has seen every task that could erase. Each part is then a task like any other.

const DEFAULT_WORKERS = 4;

export function workersPerStore({ policy }: Catalog): number {
  return policy.workersPerStore ?? DEFAULT_WORKERS;
}

/** The task itself or, once it is divided, its parts that have yet to end. */
export function atWorkOn(tasks: RunFacts['tasks'], task: Task): Task[] {
  const all = [task, ...partsOf(tasks, task)];
  return all.filter((each) => each.status !== 'divided' && (each === task || each.status !== 'done'));
}

export function withFinished(results: Results, ids: readonly string[], changes: Partial<Evidence>): Results {
  return ids.reduce((all, id) => withEvidence(all, id, { ...changes, finished: true }), results);
}

/** A record serves one part after another, and keeps their counts until the division ends. */
function partTask(facts: RunFacts, task: Task, id: string, cursor: string): Task {
  const { targets, queue, action, division, assignedAt, round } = task;
  const earlier = facts.tasks.get(id);
  const nothing = targets.map((target): [string, Evidence] => {
    const { identity, listing } = task.results.evidence[target] as Evidence;
    return [target, { identity, listing, round, deleted: 0, alreadyAbsent: 0 }];
  });
  const results = earlier && isPartOf(task, earlier) ? earlier.results : { evidence: Object.fromEntries(nothing) };
  const part = queuedTask(facts, id, { targets, queue, action, results });
  return requeued(facts, { ...part, partOf: taskIdOf(task), division, assignedAt, cursor });
}

/** The task takes its parts' counts, and goes on from where they were cut, if anything follows them. */
function joined(facts: RunFacts, task: Task): Task {
  const { tasks, now } = facts;
  const results = resultsWithParts(tasks, task);
  const { division, spare, idleWorkers, queuedAfter, ...whole } = task;
  const queued = requeued(facts, { ...whole, results, progressAt: now });
  if (task.cursor !== undefined) return queued;
  return { ...queued, status: 'done', results: withFinished(results, task.targets, { erasedAt: now }) };
}

/** What a divided task needs next: the records to store together, if any. */
export function divisionStep(facts: RunFacts, task: Task): Task[] {
  const { tasks, current, now } = facts;
  // A query is no snapshot, so it can show the task without the parts that were stored with it.
  if (Object.entries(task.queuedAfter ?? {}).some(([id, version]) => (tasks.get(id)?.version ?? 0) <= version))
    return [];
  const parts = partsOf(tasks, task);
  // One part's cursors at a time, so that they fit in the task's record.
  const redivided = task.spare?.length ? undefined : parts.find(({ status }) => status === 'divided');
  const spare = (redivided ?? task).spare ?? [];
  const unended = parts.filter((part) => part.status !== 'done' && part !== redivided);
  // safeguard: wait-for-parts
  if (spare.length + unended.length === 0) return [joined(facts, task)];

  const free = Math.max(0, workersPerStore(current) - atWorkOn(tasks, task).length);
  const taken = new Set(unended.map(taskIdOf));
  const ids = Array.from({ length: taken.size + free }, (_, n) => partId(task, n + 1)).filter((id) => !taken.has(id));
  const queued = spare.slice(0, free).map((cursor, n) => partTask(facts, task, ids[n] as string, cursor));
  const idleWorkers = unended.some(({ status }) => status === 'divided') ? 0 : free - queued.length;
  if (queued.length === 0 && !redivided && idleWorkers === task.idleWorkers) return [];

  const dueAt = now + RESEND_MS;
  const isReused = queued.some(({ sk }) => sk === redivided?.sk);
  const ended: Task[] = redivided && !isReused ? [{ ...redivided, status: 'done', spare: undefined, dueAt }] : [];
  const queuedAfter = {
    ...task.queuedAfter,
    ...Object.fromEntries(queued.map((part) => [taskIdOf(part), part.version])),
  };
  return [{ ...task, spare: spare.slice(free), idleWorkers, queuedAfter, dueAt }, ...ended, ...queued];
}
