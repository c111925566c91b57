import { isoTime } from '../../core/clock.js';
import { Refusal } from '../../core/errors.js';
import { checkNotAbandoned } from './cancel.js';
import { mayEraseUntil } from './erased.js';
import type { Facts, Step } from './facts.js';
import { checkNothingInherited, replayRetired, replayScope } from './generations.js';
import type { Certified, Closing, Erasure, Job, Run, Secret, Verification } from './job.js';
import { withLinkedLate } from './links.js';
import { scheduleRecheck } from './rechecks.js';
import { newRun, resumed, startRun, withdrawn } from './run.js';
import {
  attested,
  erasureOf,
  hasRun,
  isExpired,
  isIn,
  isWorking,
  keptBy,
  phaseOf,
  retiredAtOf,
  secretOf,
  stateOf,
  stopOf,
  verificationOf,
} from './stage.js';

export type Resume = { readonly type: 'resume'; readonly allowEmpty?: boolean };

/** `secret` is the job's own, or the same ids sealed again if the job has dropped them. */
export type Replay = { readonly type: 'replay'; readonly secret: Secret };

/** A plan that began at `since` has seen the tenant's data. `secret` is as for a replay. */
export type Recheck = { readonly type: 'recheck'; readonly secret: Secret; readonly since: number };

export type Retire = { readonly type: 'retire'; readonly allowAttested?: boolean };

export function resume({ job: before, now }: Facts, { allowEmpty }: Resume): Step | undefined {
  const job: Job = { ...before, allowEmpty: allowEmpty ?? before.allowEmpty };
  const details = { allowEmpty };
  if (stopOf(job)) {
    if (hasRun(job)) return { job: resumed(job, now), details };
    if (isIn(job, 'waiting')) {
      return { job: { ...job, stage: { ...job.stage, stop: undefined, resumed: true }, dueAt: now }, details };
    }
  }
  if (job.allowEmpty !== before.allowEmpty) return { job, details };
  const state = stateOf(job);
  if (state === 'RUNNING' || isWorking(job)) return undefined;
  throw new Refusal('conflict', 'not-stopped', `The job is ${state}; only a BLOCKED or FAILED job is resumed.`);
}

/** Returns what a replay carries over, and refuses a job that cannot be replayed. */
export function checkReplayable(facts: Facts): { erasure: Erasure; verification: Verification } {
  const { job } = facts;
  if (retiredAtOf(job) !== undefined) replayScope(facts);
  const [erasure, verification] = [erasureOf(job), verificationOf(job)];
  if (erasure && verification) return { erasure, verification };
  const message = `The job is ${stateOf(job)}; only one that has been VERIFIED is replayed.`;
  throw new Refusal('conflict', 'not-verified', message);
}

export function replay(facts: Facts, { secret }: Replay): Step | undefined {
  const { job, catalog, now } = facts;
  const { erasure, verification } = checkReplayable(facts);
  const retiredAt = retiredAtOf(job);
  if (retiredAt !== undefined) return replayRetired(facts, { secret, erasure, verification, retiredAt });
  if (isWorking(job) && phaseOf(job) === 'survey') return undefined;
  // An attestation of what a store held says nothing of what a restore has put there since.
  const attestations = job.attestations.filter(({ waives }) => waives === 'proof' || waives === 'removed');
  // The job went on without these, whether or not it had their values.
  const skipped = catalog.linkUses.map(({ resource }) => resource).filter((name) => attested(job, 'resource', name));
  // safeguard: linked-late
  const linkedLate = withLinkedLate(job, catalog, skipped);
  const stage: Closing = {
    name: 'closing',
    secret,
    activity: newRun('survey', now),
    erasure,
    verification: withdrawn(verification, now),
  };
  return { job: startRun({ ...job, stage, attestations, linkedLate, cleanPasses: 0, dueAt: now }, stage.activity) };
}

/** Re-checks a certified job at once, unless it is at work or has looked since. One that has finished is taken up again. */
export function recheck({ job, now }: Facts, { secret, since }: Recheck): Step | undefined {
  const { stage } = job;
  if (!('kept' in stage) || hasRun(job) || retiredAtOf(job) !== undefined || isExpired(job)) return undefined;
  const { erasure, verification, kept } = stage;
  if (verification.recheckedAt > since) return undefined;
  const activity: Run = { ...newRun('verify', now), recheck: true, readOnly: stage.name === 'finished' || undefined };
  const overdue = 'overdue' in stage ? stage.overdue : undefined;
  const certified: Certified = { name: 'certified', secret, erasure, verification, kept, overdue, activity };
  return { job: startRun({ ...job, stage: certified, dueAt: now }, activity) };
}

/** Refuses while the old job could still reach the next generation's data. */
function checkRetirable({ job, tasks, catalog, now }: Facts): void {
  const busyUntil = mayEraseUntil({ tasks });
  // safeguard: reopen-wait
  if (now < busyUntil) {
    const message = `A worker of the old job did not end cleanly, and could erase until ${isoTime(busyUntil)}. Reopen after that.`;
    throw new Refusal('conflict', 'worker-may-be-alive', message);
  }
  const shared = catalog.targets.find(({ id, generational }) => keptBy(job)?.includes(id) && !generational);
  if (shared) {
    const message = `${shared.id} still holds data of the old generation, which could not be told from the new one's.`;
    throw new Refusal('conflict', 'retained-data', message);
  }
}

export function retire(facts: Facts, { allowAttested }: Retire): Step {
  const { job, now } = facts;
  const { stage } = job;
  const state = stateOf(job);
  checkNotAbandoned(job);
  if (!('kept' in stage) || (state !== 'VERIFIED' && stopOf(job)?.reason !== 'came-back')) {
    throw new Refusal('conflict', 'not-erased', `The tenant's job is ${state}. It must be VERIFIED first.`);
  }
  checkRetirable(facts);
  if (!allowAttested) checkNothingInherited(facts);
  if (stage.name === 'finished') return { job: { ...job, stage: { ...stage, retiredAt: now } } };
  // The round rises, so that the results of a re-check in progress do not count.
  const round = job.round + 1;
  return {
    job: scheduleRecheck({ ...facts, job: { ...job, round, stage: { ...stage, name: 'retired', retiredAt: now } } }),
  };
}

/** The job does not change, but the audit trail records who asked. */
export function reveal({ job }: Facts): Step {
  checkHoldsIds(job);
  return { job };
}

export function checkHoldsIds(job: Job): void {
  if (!secretOf(job)) throw new Refusal('gone', 'id-forgotten', "The job no longer holds the tenant's id.");
}
