import type { Evidence } from '../../tasks/evidence.js';
import { itemsIn } from '../../tasks/pace.js';
import { partId, resultsWithParts } from '../../tasks/parts.js';
import { type Task, taskKey } from '../../tasks/task.js';
import { RESEND_MS } from '../../tasks/timings.js';
import { assignmentOf, evidenceOf } from './evidence.js';
import type { RunFacts, TickFacts } from './facts.js';
import { FREEZE_LINKS_TASK, linksTaskId } from './links.js';
import { actionOf, ruleOf } from './phases.js';
import { type ScopedTarget, taskIdFor } from './scope.js';
import { SIGN_IN_TASK } from './sign-in.js';

function refreshOf({ tasks }: TickFacts, added: true | undefined): number | undefined {
  return tasks.get(linksTaskId(added))?.refresh;
}

export function requeued(facts: TickFacts, task: Task): Task {
  const { now } = facts;
  const refresh = refreshOf(facts, task.added);
  return { ...task, refresh, status: 'queued', claim: undefined, since: now, dueAt: now + RESEND_MS };
}

export function queuedTask(
  { job, tasks, current, now }: TickFacts,
  id: string,
  work: Pick<Task, 'targets' | 'added' | 'queue' | 'action' | 'refresh' | 'runningSince' | 'results'>,
): Task {
  const earlier = tasks.get(id);
  return {
    ...taskKey(job.id, id),
    format: 2,
    version: earlier?.version ?? 0,
    jobId: job.id,
    generation: job.generation,
    round: job.round,
    catalogVersion: work.added ? current.version : job.catalogVersion,
    status: 'queued',
    since: now,
    dueAt: now + RESEND_MS,
    attempts: 0,
    progressAt: now,
    assignedAt: now,
    itemsBefore: itemsIn(work.results),
    mayEraseUntil: earlier?.mayEraseUntil,
    erasedIn: earlier?.erasedIn,
    erasingUntil: earlier?.erasingUntil,
    ...work,
  };
}

/** Kept with the target, since its task goes on to erase others. Once it is seen empty, their deletes do not count. */
function withLateDeletes({ tasks, now }: RunFacts, target: ScopedTarget, evidence: Evidence): Evidence {
  const task = assignmentOf(tasks, target)?.task;
  if (!task || evidence.emptySince !== undefined) return evidence;
  const senders = [task];
  // A part's record outlives its division, and their numbers have no gaps.
  while (tasks.has(partId(task, senders.length))) senders.push(tasks.get(partId(task, senders.length)) as Task);
  const mayLandUntil = Math.max(evidence.mayLandUntil ?? 0, ...senders.map(({ mayEraseUntil = 0 }) => mayEraseUntil));
  return mayLandUntil > now ? { ...evidence, mayLandUntil } : evidence;
}

/** Gives targets of one store to that store's task, which keeps the evidence of its other targets. */
export function storeTask(facts: RunFacts, targets: readonly [ScopedTarget, ...ScopedTarget[]]): Task {
  const { job, tasks, now } = facts;
  const [id, { added }] = [taskIdFor(targets[0]), targets[0]];
  const action = added ? 'inspect' : actionOf(job);
  const assigned = targets.map((target): [string, Evidence] => {
    const evidence = { ...evidenceOf(facts, target), identity: target.identity, round: job.round, finished: undefined };
    const erasing = { requestedAt: evidence.requestedAt ?? now, emptySince: undefined };
    return [target.id, action === 'erase' ? { ...evidence, ...erasing } : withLateDeletes(facts, target, evidence)];
  });
  const earlier = tasks.get(id);
  const kept = earlier && resultsWithParts(tasks, earlier);
  return queuedTask(facts, id, {
    targets: targets.map((target) => target.id),
    added,
    queue: ruleOf(job).queue,
    action,
    refresh: refreshOf(facts, added),
    results: {
      evidence: { ...kept?.evidence, ...Object.fromEntries(assigned) },
      sealed: kept?.sealed,
    },
  });
}

/** The refresh for added resources starts from the job's own values, whose source items may be gone. */
export function refreshTask(facts: RunFacts, added: true | undefined): Task {
  return queuedTask(facts, linksTaskId(added), {
    targets: [],
    added,
    queue: 'verify',
    action: 'refresh',
    refresh: (refreshOf(facts, added) ?? 0) + 1,
    runningSince: facts.job.stage.activity.runningSince,
    results: { evidence: {}, links: facts.tasks.get(linksTaskId(undefined))?.results.links },
  });
}

/** These values serve only the freeze. An item may leave the tenant during the grace period, so erasing collects its own. */
export function freezeLinksTask(facts: TickFacts, pass: number): Task {
  const work = { targets: [], queue: 'verify', action: 'refresh', results: { evidence: {} } } as const;
  return { ...queuedTask(facts, FREEZE_LINKS_TASK, work), round: pass };
}

export function signInTask(
  facts: TickFacts,
  action: 'disable' | 'enable',
  pass: number,
  targets: readonly ScopedTarget[],
): Task {
  const work = { targets: targets.map(({ id }) => id), queue: 'primary', action, results: { evidence: {} } } as const;
  return { ...queuedTask(facts, SIGN_IN_TASK, work), round: pass, signIn: facts.tasks.get(SIGN_IN_TASK)?.signIn };
}
