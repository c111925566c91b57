import { deduplicated } from '../../core/coalesce.js';
import type { WakeUp } from '../../core/ports.js';
import type { TimeBudget } from '../../core/runtime.js';
import { TaskGroup } from '../../tasks/group.js';
import type { TaskBudget } from '../../tasks/runner.js';
import { type TaskPointer, taskKey } from '../../tasks/task.js';
import type { KeyedDeps } from '../ports.js';

/** Runs each task that a message names. They keep in step, so they share most requests. No answer is kept. */
export async function runGroup<Deps extends KeyedDeps>(
  deps: Deps,
  message: TaskPointer,
  budget: TimeBudget,
  run: (deps: Deps, pointer: TaskPointer, budget: TaskBudget) => Promise<void>,
): Promise<void> {
  const { jobId, target, others = [] } = message;
  if (others.length === 0) return run(deps, message, budget);

  const { vault, names, catalogs, queues } = deps;
  const ids = [...new Set([target, ...others])];
  const group = new TaskGroup(deps, ids.length);
  const shared: Partial<KeyedDeps> = {
    tableId: deduplicated(() => deps.tableId()),
    currentCatalog: deduplicated(() => deps.currentCatalog()),
    catalogs: { load: deduplicated((version: string) => catalogs.load(version)) },
    names: { refOf: deduplicated((id: string) => names.refOf(id)) },
    vault: {
      createKey: (owner) => vault.createKey(owner),
      openKey: deduplicated((owner: string, wrapped: string) => vault.openKey(owner, wrapped)),
    },
    queues: {
      send: deduplicated((wakeUps: readonly WakeUp[]) => queues.send(wakeUps)),
      deadLetter: (wakeUps) => queues.deadLetter(wakeUps),
    },
  };
  const turn: TaskBudget = {
    getRemainingTimeInMillis: () => budget.getRemainingTimeInMillis(),
    isTurnOver: () => group.isTurnOver,
  };
  const runs = ids.map((id) => {
    const own = { ...deps, ...shared, table: group.tableFor(taskKey(jobId, id)) };
    return run(own, { jobId, target: id, others: ids }, turn).finally(() => group.leave());
  });
  // Lambda freezes the process when the handler ends, so one task's error waits for the rest.
  await Promise.allSettled(runs);
  await Promise.all(runs);
}
