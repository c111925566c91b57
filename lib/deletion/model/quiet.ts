import type { Target } from '../../catalog/catalog.js';
import { TASKS_IN_GROUP } from '../../tasks/messages.js';
import { isOpenAndQuiet, type Task, taskIdOf } from '../../tasks/task.js';
import { evidenceOf } from './evidence.js';
import type { Facts } from './facts.js';
import type { Job } from './job.js';
import { EraseOrder } from './order.js';

/**
 * The coordinator reads every task when it is woken. So in a round of many, a task whose end frees no other work is
 * made quiet: it wakes the coordinator only if it is the last.
 */
export function withQuietTasks(facts: Facts, queued: readonly Task[]): readonly Task[] {
  const { catalog, tasks } = facts;
  const { round } = queued[0] ?? {};
  const earlier = [...tasks.values()].filter((task) => task.round === round && isOpenAndQuiet(task));
  if (queued.length === 0 || earlier.length + queued.length <= TASKS_IN_GROUP) return queued;

  const order = new EraseOrder(catalog, (target) => evidenceOf(facts, target));
  const freesWork = (task: Task): boolean => {
    const ids = new Set(task.targets);
    const own = catalog.targets.filter(({ id }) => ids.has(id));
    const waiters = order.downstreamOf(own);
    // A store does one batch at a time.
    const waits = ({ id, store }: Target): boolean => !ids.has(id) && (waiters.has(id) || store === taskIdOf(task));
    return catalog.targets.some((target) => waits(target) && order.phaseOf(target) === task.queue);
  };
  const isQuiet = (task: Task): boolean =>
    task.action === 'erase' ? task.cursor === undefined && !freesWork(task) : INSPECTIONS.includes(task.action);
  return queued.map((task, position) => ({ ...task, quiet: isQuiet(task) ? earlier.length + position : undefined }));
}

const INSPECTIONS: readonly Task['action'][] = ['inspect', 'recheck', 'survey'];

/** A certificate is withdrawn at the first sight of data, so the coordinator must hear of that at once. */
export function mayWithdraw({ stage }: Job, { action, targets, results }: Task): boolean {
  if (stage.name === 'closing' || action === 'erase') return false;
  return action === 'survey' || targets.some((id) => results.evidence[id]?.lastFinding?.status !== 'absent');
}
