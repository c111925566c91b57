import { Refusal } from '../../core/errors.js';
import { isCancellable, mayEraseUntil, openEraseTasks } from './erased.js';
import type { Facts, Step } from './facts.js';
import type { Abandonment, BeforeReplay, Certified, Job, Retired } from './job.js';
import { finish, startRecheck, withdrawn } from './run.js';
import { withEnabling } from './sign-in.js';
import {
  abandonmentOf,
  isIn,
  isReplayCancelled,
  keptBy,
  phaseOf,
  retiredAtOf,
  stateOf,
  verificationOf,
} from './stage.js';

export type Abandon = Pick<Abandonment, 'statement' | 'approvedBy'> & { readonly type: 'abandon' };

/** Leaves room in the transaction for the job, the tenant and its ledger. */
const MAX_CHECKED_TASKS = 60;

/** Remembers what a cancel needs to undo the replay that `step` starts, and has the brake count it. */
export function asReplay({ job: before, now }: Facts, step: Step | undefined): Step | undefined {
  if (!step) return undefined;
  const { job } = step;
  const dropped = before.attestations.filter((each) => !job.attestations.includes(each));
  const earlier = before.beforeReplay;
  const beforeReplay: BeforeReplay = {
    replayedAt: now,
    catalogVersion: earlier?.catalogVersion ?? before.catalogVersion,
    kept: earlier?.kept ?? keptBy(before) ?? [],
    attestations: [...(earlier?.attestations ?? []), ...dropped],
  };
  // A replay of a replay that is still under way goes on from where that one began.
  const erasesFrom = earlier || isIn(before, 'closing') ? before.erasesFrom : job.round;
  // safeguard: replay-counted
  const admission = undefined;
  return { ...step, job: { ...job, beforeReplay, erasesFrom, admission } };
}

/** The certificate stays withdrawn. The job inspects the stores, and earns another only if they are empty. */
function cancelReplay({ job, catalog, now }: Facts, before: BeforeReplay): Job {
  const { secret, erasure, verification, activity } = job.stage as Certified;
  // A move may have ended a `retain`, or given an attested name to other data. A cancel must not lead to an erase.
  const moved = before.catalogVersion !== job.catalogVersion;
  const isRetained = (name: string): boolean => catalog.targets.some(({ id, config }) => id === name && config.retain);
  const watching = {
    secret,
    erasure,
    verification,
    activity,
    kept: moved ? before.kept.filter(isRetained) : before.kept,
  };
  const retiredAt = retiredAtOf(job);
  const stage: Certified | Retired =
    retiredAt === undefined ? { name: 'certified', ...watching } : { name: 'retired', ...watching, retiredAt };
  const undone = {
    ...job,
    stage,
    attestations: moved ? job.attestations : [...before.attestations, ...job.attestations],
    beforeReplay: undefined,
    replayCancelledFor: verification.certificate.serial,
    cleanPasses: 0,
    dueAt: now,
  };
  return startRecheck(undone, now);
}

export function cancel(facts: Facts): Step | undefined {
  const { job, now } = facts;
  if (stateOf(job) === 'CANCELLED' && !abandonmentOf(job)) return undefined;
  if (!job.beforeReplay && isReplayCancelled(job)) return undefined;
  // safeguard: late-cancel
  if (!isCancellable(facts)) {
    const instead = isIn(job, 'finished') || stateOf(job) === 'VERIFIED' ? '' : ' To stop it for good, abandon it.';
    const message = `Erasing has begun, so the job can no longer be cancelled.${instead}`;
    throw new Refusal('conflict', 'already-erasing', message);
  }
  const relied = openEraseTasks(facts);
  if (relied.length > MAX_CHECKED_TASKS) {
    const message = `More than ${MAX_CHECKED_TASKS} workers are about to start. Place a hold, then cancel the job.`;
    throw new Refusal('conflict', 'too-many-workers', message);
  }
  if (job.beforeReplay) return { job: cancelReplay(facts, job.beforeReplay), relied };
  const stage = { name: 'finished', outcome: 'cancelled', finishedAt: now, phase: phaseOf(job) } as const;
  return { job: withEnabling(finish(facts, stage), now), relied, opensTenant: true };
}

/** Ends the job at once. Its tenant is opened only when no worker can act, which may take a second request. */
export function abandon(facts: Facts, { statement, approvedBy }: Abandon): Step | undefined {
  const { job, now } = facts;
  const relied = openEraseTasks(facts);
  const isQuiet = now >= mayEraseUntil(facts) && relied.length <= MAX_CHECKED_TASKS;
  const earlier = abandonmentOf(job);
  if (earlier && isIn(job, 'finished') && job.stage.outcome === 'cancelled') {
    if (!earlier.frozen || !isQuiet) return undefined;
    const stage = { ...job.stage, finishedAt: now, abandoned: { ...earlier, frozen: undefined } };
    return { job: withEnabling(finish(facts, stage), now), opensTenant: true, details: { opened: true } };
  }
  const state = stateOf(job);
  if (isIn(job, 'finished') || state === 'VERIFIED') {
    throw new Refusal('conflict', 'already-ended', `The job is ${state}, so there is nothing to abandon.`);
  }
  if (isCancellable(facts)) throw new Refusal('conflict', 'nothing-erased', 'The job has erased nothing. Cancel it.');

  // A retired job's tenant is the next generation's.
  const ownsTenant = retiredAtOf(job) === undefined;
  const opensTenant = ownsTenant && isQuiet;
  const verification = verificationOf(job);
  const abandoned = finish(
    { ...facts, job: { ...job, beforeReplay: undefined } },
    {
      name: 'finished',
      outcome: 'cancelled',
      finishedAt: now,
      phase: phaseOf(job),
      abandoned: { statement, approvedBy, at: now, frozen: (ownsTenant && !isQuiet) || undefined },
      verification: verification && withdrawn(verification, now),
    },
  );
  const details = { statement, approvedBy, opened: opensTenant };
  return {
    job: opensTenant ? withEnabling(abandoned, now) : abandoned,
    relied: opensTenant ? relied : [],
    opensTenant,
    details,
  };
}

/** Refuses a request about the tenant of an abandoned job that has yet to open it. */
export function checkNotAbandoned(job: Job): void {
  if (!abandonmentOf(job)) return;
  const message = `Job ${job.id} was abandoned while a worker could still act. Abandon it again to open the tenant.`;
  throw new Refusal('conflict', 'worker-may-be-alive', message);
}
