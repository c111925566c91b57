import { type Evidence, type Results, withEvidence } from './evidence.js';
import { type Task, taskIdOf } from './task.js';

type Tasks = ReadonlyMap<string, Task>;

export function partId(task: Task, number: number): string {
  return `PART#${number}#${taskIdOf(task)}`;
}

export function isPartOf(task: Task, part: Task | undefined): boolean {
  // safeguard: own-division
  return part?.partOf === taskIdOf(task) && part.division === task.division;
}

/** Those that have ended included. A task that is not divided has none. */
export function partsOf(tasks: Tasks, task: Task): Task[] {
  return task.status === 'divided' ? [...tasks.values()].filter((part) => isPartOf(task, part)) : [];
}

/** The evidence of a target, once this much more has been erased from it. */
export function withErased(
  { deleted, alreadyAbsent, lastSeen, shared = 0, released = 0 }: Evidence,
  more: Pick<Evidence, 'deleted' | 'alreadyAbsent' | 'released' | 'lastSeen'>,
): Partial<Evidence> {
  return {
    deleted: deleted + more.deleted,
    alreadyAbsent: alreadyAbsent + more.alreadyAbsent,
    ...(more.released && { shared: Math.max(0, shared - more.released), released: released + more.released }),
    lastSeen: more.lastSeen ?? lastSeen,
  };
}

/** A task's results, with all that its parts have counted so far. */
export function resultsWithParts(tasks: Tasks, task: Task): Results {
  // safeguard: part-counts
  const counted = partsOf(tasks, task).flatMap(({ results }) => Object.entries(results.evidence));
  return counted.reduce(
    (results, [id, more]) => withEvidence(results, id, withErased(results.evidence[id] as Evidence, more)),
    task.results,
  );
}
