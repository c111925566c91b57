import type { Catalog } from '../../catalog/catalog.js';
import { addDuration, DAY } from '../../core/duration.js';
import type { Job } from './job.js';
import { hasValidCertificate, stateOf, stopOf, verificationOf } from './stage.js';

/** `withdrawn`: the job was on time, but its certificate no longer stands. `cancelled`: it ended before it was due. */
export const DEADLINE_STATES = ['on-track', 'at-risk', 'missed', 'met', 'withdrawn', 'cancelled'] as const;
export type DeadlineState = (typeof DEADLINE_STATES)[number];

const LONGEST_WARNING_MS = 7 * DAY;
/** A job whose waits leave less than this share of its time to erase in is at risk from the start. */
const LEAST_ROOM = 0.01;

export function receivedAtOf(job: Job): number {
  return job.receivedAt ?? job.acceptedAt;
}

/** When the tenant was verified as gone. Only a certificate that is withdrawn before `dueBy` lets it move. */
export function completedAtOf(job: Job): number | undefined {
  return job.completedAt ?? verificationOf(job)?.verifiedAt;
}

export function dueByFrom(receivedAt: number, { policy }: Catalog): number | undefined {
  return policy.deadline ? addDuration(receivedAt, policy.deadline) : undefined;
}

/** A deploy can give an open job a deadline, or an earlier one. It cannot extend one, or judge a closed job afresh. */
export function withDeployedDeadline<J extends Job>(job: J, current: Catalog): J {
  const dueBy = dueByFrom(receivedAtOf(job), current);
  const isOpen = job.stage.name !== 'finished' && !verificationOf(job);
  return isOpen && dueBy !== undefined && dueBy < (job.dueBy ?? Infinity) ? { ...job, dueBy } : job;
}

/** A certificate that was withdrawn before the job was due does not meet the deadline. */
function wasUndone(job: Job): boolean {
  const withdrawnAt = verificationOf(job)?.certificate.withdrawnAt;
  return withdrawnAt !== undefined && job.dueBy !== undefined && withdrawnAt <= job.dueBy;
}

/** What a job that is about to be verified, for the first time or again, keeps for its record. */
export function completion(job: Job, current: Catalog): Pick<Job, 'dueBy' | 'completedAt'> {
  const { dueBy } = withDeployedDeadline(job, current);
  return { dueBy, completedAt: wasUndone(job) ? undefined : completedAtOf(job) };
}

/** A job at work is at risk once half of its room is gone, but not before the last week. A stopped one always is. */
function isAtRisk(job: Job, dueBy: number, { policy }: Catalog, now: number): boolean {
  const erasedBy = dueBy - policy.quietPeriodMs;
  const room = erasedBy - job.eraseAfter;
  if (stopOf(job) || room <= (dueBy - receivedAtOf(job)) * LEAST_ROOM) return true;
  return now >= erasedBy - Math.min(room / 2, LONGEST_WARNING_MS);
}

/** Undefined for a job without a deadline. `job` has the deployed wait and deadline. */
export function deadlineStateOf(job: Job, current: Catalog, now: number): DeadlineState | undefined {
  const { dueBy, stage } = job;
  if (dueBy === undefined) return undefined;
  const completedAt = completedAtOf(job);
  if (completedAt !== undefined && (!wasUndone(job) || stateOf(job) === 'VERIFIED')) {
    if (completedAt > dueBy) return 'missed';
    return hasValidCertificate(job) ? 'met' : 'withdrawn';
  }
  if (stage.name === 'finished') return stage.finishedAt > dueBy ? 'missed' : 'cancelled';
  if (now > dueBy) return 'missed';
  return isAtRisk(job, dueBy, current, now) ? 'at-risk' : 'on-track';
}

/** Whether the job has yet to do what its deadline is for. */
export function isOutstanding(job: Job): boolean {
  return job.stage.name !== 'finished' && (!verificationOf(job) || wasUndone(job));
}
