import type { Target } from '../../catalog/catalog.js';
import type { Evidence } from '../../tasks/evidence.js';
import { resultsWithParts } from '../../tasks/parts.js';
import type { Task } from '../../tasks/task.js';
import type { ScopedTarget } from './scope.js';

type Tasks = ReadonlyMap<string, Task>;

export interface Assignment {
  readonly task: Task;
  readonly evidence: Evidence;
}

const indexes = new WeakMap<Tasks, ReadonlyMap<string, Assignment>>();

function keyOf(id: string, added: true | undefined): string {
  return added ? `${id} added` : id;
}

/** A target's evidence can be in several tasks, if it has moved to another store's. The latest counts. */
function indexOf(tasks: Tasks): ReadonlyMap<string, Assignment> {
  const known = indexes.get(tasks);
  if (known) return known;
  const index = new Map<string, Assignment>();
  for (const task of tasks.values()) {
    if (task.partOf) continue;
    for (const [id, evidence] of Object.entries(resultsWithParts(tasks, task).evidence)) {
      const key = keyOf(id, task.added);
      if (evidence.round > (index.get(key)?.evidence.round ?? -1)) index.set(key, { task, evidence });
    }
  }
  indexes.set(tasks, index);
  return index;
}

export function hasIdentity({ identity, formerIdentity }: Target, recorded: string | undefined): boolean {
  return recorded !== undefined && (recorded === identity || recorded === formerIdentity);
}

/** The task that was last given the target, unless the target's name has since passed to other data. */
export function assignmentOf(tasks: Tasks, target: ScopedTarget): Assignment | undefined {
  const { id, added, formerly } = target;
  const named = indexOf(tasks).get(keyOf(id, added));
  const assignment = hasIdentity(target, named?.evidence.identity) ? named : undefined;
  if (!formerly || (assignment?.evidence.round ?? -1) > formerly.round) return assignment;
  const former = indexOf(tasks).get(formerly.id);
  return former?.evidence.round === formerly.round ? former : assignment;
}

export function noEvidence({ identity }: Target): Evidence {
  return { identity, round: 0, deleted: 0, alreadyAbsent: 0 };
}

export function evidenceOf({ tasks }: { readonly tasks: Tasks }, target: ScopedTarget): Evidence {
  return assignmentOf(tasks, target)?.evidence ?? noEvidence(target);
}

/** As the API and the certificate give them. */
export function countsOf(
  { anonymises }: Target,
  { deleted, shared = 0, released = 0 }: Evidence,
): { readonly deleted: number; readonly anonymised?: number; readonly shared?: number } {
  return {
    ...(anonymises ? { deleted: 0, anonymised: deleted } : { deleted }),
    shared: shared + released || undefined,
  };
}
