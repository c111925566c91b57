import type { Catalog, Target } from '../../catalog/catalog.js';
import { firstConflict } from '../../catalog/stricter.js';
import { pauseCause } from '../../pause/brake.js';
import type { Task } from '../../tasks/task.js';
import { admit } from './admission.js';
import { freezeLinksTask, requeued, signInTask } from './assign.js';
import type { Step, TickFacts } from './facts.js';
import type { Job, SignIn, Stop, Waiting } from './job.js';
import { FREEZE_LINKS_TASK, linkProblem, linksNeededBy } from './links.js';
import { obstacleAt } from './obstacles.js';
import { stopAt } from './round.js';
import { polling, stopped } from './run.js';
import { isInScope } from './scope.js';
import { isAtWork, SIGN_IN_TASK, signInTargets } from './sign-in.js';
import { awaitsPerson } from './stage.js';
import { ALIAS_HELD, catalogChangedStop, EARLIER_NOT_ENABLED, pauseStop, stopAtAny } from './stops.js';
import { SIGN_IN_POLL_MS } from './timings.js';

// A job disables its tenant's users as soon as it is accepted, and stays in the freeze phase until it has.

type WaitingFacts = TickFacts<Job<Waiting>>;

/** A hold on the tenant keeps its data, and the tenant is frozen all the same, so that does not stop this. */
function haltOf(facts: WaitingFacts, targets: readonly Target[]): Stop | undefined {
  const { catalog, current, brake, tableId, aliasHeld, earlier } = facts;
  const cause = pauseCause(brake, tableId);
  if (cause) return pauseStop(cause);
  if (aliasHeld) return ALIAS_HELD;
  const conflict = firstConflict(catalog, current, targets);
  if (conflict) return catalogChangedStop(conflict.target, conflict.why);
  return earlier?.problem ? EARLIER_NOT_ENABLED : undefined;
}

/** A stop ends the pass, so that its workers stop, and what follows reads everything afresh. */
function halted({ job, now }: WaitingFacts, stop: Stop): Step {
  const { signIn, stage } = job;
  const next = signIn && !stage.stop ? { ...signIn, pass: signIn.pass + 1 } : signIn;
  return { job: stopped({ ...job, signIn: next }, stop, now) };
}

function queue({ job }: WaitingFacts, task: Task): Step {
  return { job: { ...job, dueAt: task.dueAt, wakeAt: undefined }, queued: [task] };
}

/** Follows one task of the pass. Undefined once it is done. */
function follow(facts: WaitingFacts, task: Task | undefined, create: () => Task, blamed: Target): Step | undefined {
  const { job, catalog, now } = facts;
  if (!task || task.round !== job.signIn?.pass) {
    return task && isAtWork(task, now)
      ? { job: { ...job, dueAt: task.dueAt, wakeAt: undefined } }
      : queue(facts, create());
  }
  if (task.status === 'done') return undefined;
  const target = catalog.targets.find(({ id }) => id === task.fault?.resource) ?? blamed;
  const stop = stopAt({ task, target }, task.assignedAt, now);
  if (stop) return halted(facts, stop);
  if (now >= task.dueAt) return queue(facts, requeued(facts, task));
  return { job: { ...job, dueAt: task.dueAt, wakeAt: task.status === 'retry' ? task.dueAt : undefined } };
}

function unreadableLinks(catalog: Catalog, targets: readonly Target[], task: Task | undefined): Stop | undefined {
  const links = task?.results.links;
  return stopAtAny(
    targets.flatMap((target) => {
      const why = links && linkProblem(catalog, links, target.resource);
      return why ? obstacleAt(target, 'unverifiable', why) : [];
    }),
  );
}

function continuePass(facts: WaitingFacts, signIn: SignIn, targets: readonly Target[]): Step {
  const { job, catalog, tasks, now } = facts;
  const [first] = targets;
  if (first && linksNeededBy(catalog, targets).size > 0) {
    const task = tasks.get(FREEZE_LINKS_TASK);
    const collecting = follow(facts, task, () => freezeLinksTask(facts, signIn.pass), first);
    if (collecting) return collecting;
    const stop = unreadableLinks(catalog, targets, task);
    if (stop) return halted(facts, stop);
  }
  const task = tasks.get(SIGN_IN_TASK);
  const disabling = first && follow(facts, task, () => signInTask(facts, 'disable', signIn.pass, targets), first);
  const done: Job = { ...job, signIn: { ...signIn, step: 'disabled' }, dueAt: now, wakeAt: undefined };
  return disabling || { job: done, details: { signIn: 'disabled', users: task?.signIn?.disabled ?? 0 } };
}

/** Undefined if the job has no users to disable, or has disabled them by its present catalog. */
export function disableSignIn(facts: WaitingFacts): Step | undefined {
  const { job, catalog, earlier, now } = facts;
  const { signIn, stage, catalogVersion } = job;
  const targets = signInTargets(catalog).filter((target) => isInScope(job, target));
  const isBegun = signIn?.catalogVersion === catalogVersion;
  if (signIn ? isBegun && signIn.step === 'disabled' : targets.length === 0) return undefined;
  if (awaitsPerson(job)) return { job };
  const halt = haltOf(facts, targets);
  if (halt) return halted(facts, halt);

  const going: Job<Waiting> = { ...job, stage: { ...stage, stop: undefined } };
  // The tenant's last job would enable users that this one had found disabled, and so had left alone.
  if (earlier) return { job: polling(going, now, SIGN_IN_POLL_MS) };
  if (signIn && isBegun) return continuePass({ ...facts, job: going }, signIn, targets);
  // Wrong submits would lock tenants out at once, so the brake counts this as it counts a start of erasing.
  const begun: SignIn = { step: 'disabling', pass: (signIn?.pass ?? 0) + 1, catalogVersion, secret: stage.secret };
  return admit(facts, { ...going, signIn: begun, dueAt: now, wakeAt: undefined });
}
