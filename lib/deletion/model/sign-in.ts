import type { Catalog, Target } from '../../catalog/catalog.js';
import type { Task } from '../../tasks/task.js';
import { taskIdOf } from '../../tasks/task.js';
import type { Job } from './job.js';
import { FREEZE_LINKS_TASK } from './links.js';

/** One task both disables and enables, so that the two can never run at once. */
export const SIGN_IN_TASK = 'SIGN-IN#job';

/** Claims of enabling that may fail before a person is told. */
const QUIET_ATTEMPTS = 3;

export function signInTargets({ targets }: Catalog): Target[] {
  return targets.filter(({ signIn }) => signIn);
}

/** Its `round` is a pass of the job's `signIn`, and not a round of the job. */
export function isSignInTask(task: Task): boolean {
  return [SIGN_IN_TASK, FREEZE_LINKS_TASK].includes(taskIdOf(task));
}

export function wantsForSignIn({ signIn }: Job, { action, round }: Task): boolean {
  return round === signIn?.pass && signIn.step === (action === 'enable' ? 'enabling' : 'disabling');
}

export function isAtWork({ status, dueAt }: Task, now: number): boolean {
  return status === 'running' && now < dueAt;
}

export function hasFailedRepeatedly({ attempts }: Task): boolean {
  return attempts >= QUIET_ATTEMPTS;
}

/** Stops any disabling, and has the job enable the users that it disabled. */
export function withEnabling(job: Job, now: number): Job {
  const { signIn } = job;
  if (signIn?.step !== 'disabling' && signIn?.step !== 'disabled') return job;
  return { ...job, signIn: { ...signIn, step: 'enabling', pass: signIn.pass + 1, dueAt: now } };
}
