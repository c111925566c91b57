import { isoTime, optionalIsoTime } from '../../core/clock.js';
import type { Announcement, Events } from '../../core/ports.js';
import type { Metrics } from '../../core/telemetry.js';
import {
  CERTIFICATES_WITHDRAWN,
  EXCEPTIONS_OVERDUE,
  JOBS_ACCEPTED,
  JOBS_LATE,
  JOBS_VERIFIED,
  TIME_TO_VERIFIED,
} from '../metrics.js';
import { completedAtOf } from '../model/due-by.js';
import type { Job, Notice } from '../model/job.js';
import { PHASE_RULES } from '../model/phases.js';
import { abandonmentOf, verificationOf } from '../model/stage.js';
import type { DeletionDeps } from '../ports.js';

export const STATE_CHANGED = 'Deletion state changed';

export const EVENT_TYPES: Readonly<Record<Notice['about'], string>> = {
  state: STATE_CHANGED,
  withdrawal: 'Certificate withdrawn',
  overdue: 'Exception overdue',
};

function eventFor(job: Job, { about, at, stop, ...status }: Notice): Announcement {
  const { target, ...why } = stop ?? {};
  const which = { deletionJobId: job.id, tenantRef: job.ref, generation: job.generation, reference: job.reference };
  const abandonedAt = status.state === 'CANCELLED' ? optionalIsoTime(abandonmentOf(job)?.at) : undefined;
  return {
    type: EVENT_TYPES[about],
    detail: { ...which, at: isoTime(at), ...status, abandonedAt, resource: target, ...why },
  };
}

function measure(metrics: Metrics, job: Job, { about, at, state, exceptions = [] }: Notice): void {
  const verification = verificationOf(job);
  if (state === 'VERIFIED' && at === completedAtOf(job) && at > (job.dueBy ?? Infinity)) metrics.record(JOBS_LATE, 1);
  if (about === 'withdrawal') metrics.record(CERTIFICATES_WITHDRAWN, 1);
  else if (about === 'overdue') metrics.record(EXCEPTIONS_OVERDUE, exceptions.length);
  else if (state === 'ACCEPTED') metrics.record(JOBS_ACCEPTED, 1);
  else if (at === verification?.verifiedAt && verification.certificate.serial === 1) {
    metrics.record(JOBS_VERIFIED, 1);
    metrics.record(TIME_TO_VERIFIED, (at - job.eraseAfter) / 1000);
  }
}

/** Sends what the job's outbox holds. At least once: the caller empties the outbox afterwards. */
export async function announce(deps: DeletionDeps & { readonly events: Events }, job: Job): Promise<void> {
  const failures = job.outbox.filter(({ about, state }) => about === 'state' && state === 'FAILED');
  await deps.queues.deadLetter(
    failures.map((notice) => ({ queue: PHASE_RULES[notice.phase].queue, jobId: job.id, target: notice.stop?.target })),
  );
  await deps.events.publish(job.outbox.map((notice) => eventFor(job, notice)));

  for (const notice of job.outbox) {
    const { about, state, phase, stop, exceptions } = notice;
    const fields = { jobId: job.id, tenantRef: job.ref, state, phase, exceptions, ...stop };
    deps.log[stop || about !== 'state' ? 'warn' : 'info'](`deletion.${about}`, fields);
    measure(deps.metrics, job, notice);
  }
}
