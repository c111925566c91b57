import { type Task, taskIdOf } from '../../tasks/task.js';
import { RESEND_MS } from '../../tasks/timings.js';
import { refreshTask, requeued, storeTask } from './assign.js';
import { atWorkOn, divisionStep } from './division.js';
import { type Assignment, assignmentOf, evidenceOf } from './evidence.js';
import type { RunFacts } from './facts.js';
import type { Retry, Stop } from './job.js';
import { linkedStores, linksTaskId } from './links.js';
import { contradictionsIn, type Seen } from './obstacles.js';
import { EraseOrder } from './order.js';
import { actionOf } from './phases.js';
import { isStale, linkedTargets, linkObstacles, refreshStatus } from './refreshes.js';
import { type ScopedTarget, targetsOf, taskIdFor } from './scope.js';
import { attested } from './stage.js';
import { endlessStop, exhaustedStop, faultStop, noProgressStop, stopAtAny } from './stops.js';
import { LONGEST_PASS_MS, MAX_ATTEMPTS, NO_PROGRESS_MS } from './timings.js';

/** Leaves room in the transaction for the job and what is written with it. */
const MAX_QUEUED_AT_ONCE = 80;

/** `results` are those of the targets that are done. */
export type RoundStatus = { readonly results: readonly Seen[] } & (
  | { readonly status: 'done' }
  | { readonly status: 'stopped'; readonly stop: Stop }
  | {
      readonly status: 'working';
      readonly queued: readonly Task[];
      readonly dueAt: number;
      readonly retry: Retry | undefined;
    }
);

/** A task that has not finished, and the target that a stop or a retry of it names. */
export interface Open {
  readonly task: Task;
  readonly target: ScopedTarget;
}

type Batch = [ScopedTarget, ...ScopedTarget[]];

export function stopAt({ task, target }: Open, runningSince: number, now: number): Stop | undefined {
  if (task.status === 'failed') return faultStop(target, task);
  const attemptIsOver = task.status === 'retry' || now >= task.dueAt;
  if (attemptIsOver && task.attempts >= MAX_ATTEMPTS) return exhaustedStop(target, task);
  if (now - Math.max(task.assignedAt, runningSince) >= LONGEST_PASS_MS) return endlessStop(target);
  // A scan that has yet to begin may be waiting for `scanInterval`, or for another that takes days.
  if (task.scan && task.scan.turn !== 'under-way') return undefined;
  const stalledMs = now - Math.max(task.progressAt, runningSince);
  return stalledMs >= NO_PROGRESS_MS ? noProgressStop(target, task) : undefined;
}

function isDue({ job, tasks, now }: RunFacts, task: Task): boolean {
  // safeguard: claim-expiry
  if (now >= task.dueAt) return true;
  // Workers drop the messages of a job that is stopped, and an eraser stops for a refresh, so each is sent again.
  const interrupted = task.refresh !== tasks.get(linksTaskId(task.added))?.refresh;
  return task.status === 'queued' && (interrupted || task.since < job.stage.activity.runningSince);
}

/** Queues the open tasks that are due, and the new ones. `together` are stored with them, all or none. */
function working(
  facts: RunFacts,
  results: readonly Seen[],
  open: readonly Open[],
  more: readonly Task[],
  together: readonly Task[] = [],
): RoundStatus {
  const { runningSince } = facts.job.stage.activity;
  const stop = open.map((each) => stopAt(each, runningSince, facts.now)).find((each) => each !== undefined);
  if (stop) return { status: 'stopped', stop, results };
  const waiting = open.filter(({ task }) => !isDue(facts, task));
  const due = open.filter(({ task }) => isDue(facts, task)).map(({ task }) => requeued(facts, task));
  const queued = [...together, ...due, ...more];
  const [retrying] = waiting.filter(({ task }) => task.status === 'retry').sort((a, b) => a.task.dueAt - b.task.dueAt);
  const fault = retrying?.task.fault;
  const dueTimes = [...queued, ...waiting.map(({ task }) => task)].map(({ dueAt }) => dueAt);
  return {
    status: 'working',
    results,
    queued: queued.slice(0, MAX_QUEUED_AT_ONCE),
    dueAt: dueTimes.length > 0 ? Math.min(...dueTimes) : facts.now + RESEND_MS,
    retry: fault && { at: retrying.task.dueAt, errorClass: fault.errorClass, target: retrying.target.id },
  };
}

/** Undefined once the round has the linked values that it needs. Until then, no other task is queued. */
function refreshing(
  facts: RunFacts,
  targets: readonly ScopedTarget[],
  results: readonly Seen[],
): RoundStatus | undefined {
  const { job, tasks, catalog } = facts;
  for (const added of [undefined, true] as const) {
    const status = refreshStatus(facts, targets, added);
    if (status === 'due') return working(facts, results, [], [refreshTask(facts, added)]);
    if (status !== 'running') continue;
    const task = tasks.get(linksTaskId(added)) as Task;
    const source = catalog.targets.find(({ id }) => id === task.fault?.resource && !attested(job, 'resource', id));
    const target = (!added && source) || (linkedTargets(facts, targets, added)[0] as ScopedTarget);
    return working(facts, results, [{ task, target }], []);
  }
  // A source must not be erased before its values have been read.
  // safeguard: links-before-erasing
  const stop = actionOf(job) === 'erase' && targets.length > 0 ? stopAtAny(linkObstacles(facts)) : undefined;
  return stop && { status: 'stopped', stop, results };
}

/** Reports where the job's current round stands, and which tasks to queue now. */
export function roundStatus(facts: RunFacts): RoundStatus {
  const { job, tasks, catalog } = facts;
  const erases = actionOf(job) === 'erase';
  const order = new EraseOrder(catalog, (target) => evidenceOf(facts, target));
  const targets = targetsOf(facts, order);
  const inRound = (target: ScopedTarget): Assignment | undefined => {
    const assignment = assignmentOf(tasks, target);
    // safeguard: round-number
    return assignment?.evidence.round === job.round ? assignment : undefined;
  };
  const unfinished = targets.filter((target) => !inRound(target)?.evidence.finished);
  const results = targets
    .filter((target) => inRound(target)?.evidence.finished)
    .map((target) => ({ target, evidence: evidenceOf(facts, target) }));
  if (unfinished.length === 0) return { status: 'done', results };
  const refresh = refreshing(facts, unfinished, results);
  if (refresh) return refresh;

  const assigned = new Map<Task, ScopedTarget[]>();
  const batches = new Map<string, Batch>();
  const heldUp = erases ? order.heldUpBy(unfinished) : undefined;
  for (const target of unfinished) {
    const task = inRound(target)?.task;
    const batch = batches.get(taskIdFor(target));
    if (task) {
      const own = assigned.get(task) ?? [];
      own.push(target);
      assigned.set(task, own);
    } else if (!heldUp?.has(target.id)) {
      if (batch) batch.push(target);
      else batches.set(taskIdFor(target), [target]);
    }
  }
  // A store does one batch at a time.
  for (const [target] of assigned.values()) batches.delete(taskIdFor(target as ScopedTarget));
  if (assigned.size + batches.size === 0) {
    return { status: 'stopped', stop: stopAtAny(contradictionsIn(order, { attestations: [] })) as Stop, results };
  }

  const open = [...assigned].flatMap(([whole, own]) =>
    atWorkOn(tasks, whole).map((task): Open => {
      const target = own.findLast(({ resource }) => resource === task.fault?.resource) ?? own[0];
      return { task, target: target as ScopedTarget };
    }),
  );
  const divided = [...assigned.keys()].filter(({ status }) => status === 'divided');
  const step = divided.map((task) => divisionStep(facts, task)).find(({ length }) => length > 0);
  const status = working(
    facts,
    results,
    open,
    [...batches.values()].map((batch) => storeTask(facts, batch)),
    step,
  );
  if (!erases || status.status !== 'working') return status;
  const stores = linkedStores(catalog);
  const linked = open.filter(({ target }) => stores.has(target.store)).map(({ task }) => task);
  const starts =
    linked.some((task) => isDue(facts, task)) || [...batches.values()].some(([{ store }]) => stores.has(store));
  const handsOn = step?.some((task) => task.status === 'queued' && stores.has(task.partOf ?? taskIdOf(task)));
  const goesOn = handsOn || linked.some((task) => task.status !== 'retry');
  // safeguard: fresh-sharing
  const stale = (starts && isStale(facts, 'start')) || (goesOn && isStale(facts, 'go-on'));
  return stale ? working(facts, results, [], [refreshTask(facts, undefined)]) : status;
}
