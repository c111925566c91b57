import { startsLeft } from '../../pause/starts.js';
import { hasErased } from './erased.js';
import type { RunFacts, Step, TickFacts } from './facts.js';
import type { Job, RunningJob, Waiting } from './job.js';
import { stopped } from './run.js';
import { hasValidCertificate, verificationOf } from './stage.js';
import { pauseStop } from './stops.js';
import { ADMISSION_MS } from './timings.js';

/** Whether erasing now would be a start that the brake has not counted. */
export function needsAdmission(facts: RunFacts): boolean {
  const { job, now } = facts;
  const { admission } = job;
  if (!admission || admission.catalogVersion !== job.catalogVersion) return true;
  // Jobs that were counted over days, and stuck behind one cause, would otherwise all start when it is fixed.
  if (job.stage.name === 'closing') return !hasErased(facts) && now - admission.at >= ADMISSION_MS;
  // Data has come back. The end of a `retain` leaves the certificate standing, and was counted with the job.
  return !hasValidCertificate(job) && admission.serial !== verificationOf(job)?.certificate.serial;
}

/** Counts the job against `maxStartsPerHour` and lets it become `next`, or trips the brake. */
export function admit({ job, current, starts, now }: TickFacts<RunningJob | Job<Waiting>>, next: Job): Step {
  if (startsLeft(starts, current.policy.maxStartsPerHour, now) <= 0) {
    return { job: stopped(job, pauseStop('too-many-starts'), now), admission: 'tripped' };
  }
  const admission = { at: now, catalogVersion: job.catalogVersion, serial: verificationOf(job)?.certificate.serial };
  return { job: { ...next, admission }, admission: 'counted' };
}
