import { sameJson } from '../../core/json.js';
import { MAX_DELAY_MS, type WakeUp } from '../../core/ports.js';
import { isRestored } from '../../pause/brake.js';
import type { Task } from '../../tasks/task.js';
import { requeued, signInTask } from './assign.js';
import type { Step, TickFacts } from './facts.js';
import type { Job, SignIn } from './job.js';
import { hasFailedRepeatedly, isAtWork, SIGN_IN_TASK, signInTargets, withEnabling } from './sign-in.js';
import { abandonmentOf, attested, hasValidCertificate, keptBy } from './stage.js';
import { MAX_ATTEMPTS, SIGN_IN_POLL_MS } from './timings.js';

// Enabling goes on beside whatever else the job does, and is never given up: nobody else knows whom to enable.

const RESTORED = 'The control table is a restored copy, which may lack a later job for this tenant. Lift the pause.';

/** Once the tenant's own users are seen to be gone, any that the job disabled and that remain are someone else's. */
function leavesOnlyOthers({ job, catalog }: TickFacts): boolean {
  const targets = signInTargets(catalog);
  const isLeft = (id: string): boolean => Boolean(keptBy(job)?.includes(id)) || attested(job, 'resource', id);
  const dropped = job.attestations.some(({ waives }) => waives === 'removed');
  return hasValidCertificate(job) && targets.length > 0 && !dropped && !targets.some(({ id }) => isLeft(id));
}

function ended({ job, tenant, tasks }: TickFacts, { pass, catalogVersion }: SignIn): Step {
  const { activeJobId } = tenant;
  return {
    job: { ...job, signIn: { step: 'ended', pass, catalogVersion } },
    details: { signIn: 'ended', enabled: tasks.get(SIGN_IN_TASK)?.signIn?.enabled ?? 0 },
    wakeUps: activeJobId && activeJobId !== job.id ? [{ queue: 'coordinator', jobId: activeJobId }] : [],
  };
}

function problemOf({ catalog }: TickFacts, task: Task): string | undefined {
  if (task.status !== 'failed' && !hasFailedRepeatedly(task)) return undefined;
  const where = catalog.targets.find(({ id }) => id === task.fault?.resource)?.place.location ?? 'The store';
  return `${where} failed: ${task.fault?.message ?? 'the worker did not report back'}`;
}

function enable(facts: TickFacts, signIn: SignIn): Step {
  const { job, tasks, brake, tableId, now } = facts;
  const task = tasks.get(SIGN_IN_TASK);
  const due = (dueAt: number, changes: Partial<SignIn> = {}): Job => ({
    ...job,
    signIn: { ...signIn, dueAt, ...changes },
  });
  const queue = (queued: Task): Step => ({ job: due(queued.dueAt, { pass: queued.round }), queued: [queued] });
  if (task && isAtWork(task, now)) return { job: due(task.dueAt) };
  if (!task?.signIn) return ended(facts, signIn);
  if (isRestored(brake, tableId)) {
    const { dueAt = now } = signIn;
    return { job: due(now < dueAt ? dueAt : now + SIGN_IN_POLL_MS, { problem: RESTORED }) };
  }
  if (task.round !== signIn.pass) return queue(signInTask(facts, 'enable', signIn.pass, []));

  if (task.status === 'done') {
    // A request to disable that went unanswered may have landed after its user was enabled.
    const { doubt } = task.signIn;
    if (!doubt || task.assignedAt >= doubt.until) return ended(facts, signIn);
    if (now < doubt.until) return { job: due(doubt.until, { problem: undefined }) };
    return queue({ ...signInTask(facts, 'enable', signIn.pass + 1, []), signIn: { ...task.signIn, isSwept: true } });
  }
  const dueAt = task.status === 'failed' ? task.since + SIGN_IN_POLL_MS : task.dueAt;
  if (now >= dueAt) return queue(requeued(facts, task));
  const delayMs = dueAt - now;
  const isSoon = task.status === 'retry' && task.attempts < MAX_ATTEMPTS && delayMs <= MAX_DELAY_MS;
  const wakeUps: WakeUp[] = isSoon ? [{ queue: 'coordinator', jobId: job.id, delayMs }] : [];
  return {
    job: due(dueAt, { problem: task.status === 'queued' && task.fault ? signIn.problem : problemOf(facts, task) }),
    wakeUps,
  };
}

/** Undefined if there is nothing to change. */
export function enableSignIn(facts: TickFacts): Step | undefined {
  const { job, now } = facts;
  const { signIn } = job;
  if (signIn?.step === 'enabling') {
    const step = enable(facts, signIn);
    return step.queued || !sameJson(step.job, job) ? step : undefined;
  }
  if (signIn?.step !== 'disabled') return undefined;
  if (leavesOnlyOthers(facts)) return { job: withEnabling(job, now) };
  // Its users were left under an attestation, and stay disabled.
  return job.stage.name === 'finished' && !abandonmentOf(job)?.frozen ? ended(facts, signIn) : undefined;
}
