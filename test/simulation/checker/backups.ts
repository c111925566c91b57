import { EPOCH, HOUR, MINUTE } from '../units.js';

const OVERDUE_POLL_MS = 24 * HOUR;
const LONGEST_REPLY_MS = 2 * MINUTE;
/** A claim's length, and then the longest that a request may take to land. */
const LATEST_DELETE_MS = 17.5 * MINUTE;

/** The exception for the backups of `rows` in the job's latest certificate. */
export const backupException = ({ certificate }) =>
  certificate?.exceptions.find(
    ({ kind, covers }) => ['aws-backup', 'declared'].includes(kind) && covers.includes('rows'),
  );

/** When a job at rest must look again because of backups. */
export function backupLooks(job) {
  const { recheckedAt, expiriesSeenAt } = job.record;
  const exception = backupException(job);
  if (!exception) return [];
  if (exception.state === 'closed') return job.release.rechecksMs.map((ms) => expiriesSeenAt + ms);
  const until = Date.parse(exception.until);
  return [until > recheckedAt ? until : recheckedAt + OVERDUE_POLL_MS];
}

const attestationsOf = ({ record, vouchedFor }, waiver, name) =>
  record.attestations.filter((each) => each.waives === waiver && each.name === name && vouchedFor.has(name));

/**
 * P4, for backups. A certificate lists an exception for each backup that holds the tenant's erased rows, and it closes
 * only when no such backup is left or a person has attested its end.
 */
export class BackupChecker {
  constructor(sim, jobs) {
    this.sim = sim;
    this.jobs = jobs;
  }

  fail(job, message) {
    this.sim.violate('P4', `Job ${job.id} ${message}.`);
  }

  /** Those with rows that the job has since seen gone. It cannot date a backup more exactly than its clock allows. */
  holding(job) {
    const { backups, plan } = this.sim;
    if (attestationsOf(job, 'resource', 'rows').length > 0) return [];
    return [...backups.kept].filter(
      ({ takenAt, rows }) =>
        rows.some(({ tenant, generation }) => tenant === job.tenant && generation === job.generation) &&
        job.looks.get('rows')?.find((at) => at > takenAt) > takenAt + plan.skewMs / 2,
    );
  }

  /** An attestation says nothing of a backup that was taken after it. */
  unattested(job) {
    const attestedAt = Math.max(...attestationsOf(job, 'expiry', 'nightly').map(({ at }) => at - EPOCH));
    return this.holding(job).filter(({ takenAt }) => takenAt > attestedAt + this.sim.plan.skewMs / 2);
  }

  certified(job) {
    const { plan, time } = this.sim;
    if (!plan.backups || job.record.retiredAt !== undefined) return;
    const exception = backupException(job);
    const lateMs = Math.min(LATEST_DELETE_MS, Math.max(0, job.lateUntil - time.now));
    if (!exception) {
      const isWaived = attestationsOf(job, 'drift', 'aws-backup:rows').length > 0;
      // The pass that verifies a job is a survey too.
      const isKnown = ({ takenAt }) => job.release.backupsMs || (!isWaived && takenAt < (job.cleanAt ?? job.roundAt));
      if (this.holding(job).some(isKnown)) this.fail(job, 'certifies no exception for a backup that holds its data');
    } else if (
      Date.parse(exception.until) - EPOCH >
      time.now + job.release.backupsMs + plan.skewMs + LONGEST_REPLY_MS + lateMs
    ) {
      this.fail(job, 'expects its backups to outlast their retention');
    } else if (exception.state === 'closed') {
      if (this.unattested(job).length > 0) this.fail(job, 'closed an exception while a backup holds its data');
      if (exception.kind === 'declared' && attestationsOf(job, 'expiry', 'nightly').length === 0)
        this.fail(job, 'closed a declared exception that nobody attested');
    }
  }

  finished(job) {
    if (!job.release.backupsMs) return;
    if (this.unattested(job).length > 0) this.fail(job, 'finished while a backup holds its data');
    if ((backupException(job)?.state ?? 'closed') !== 'closed') this.fail(job, 'finished with an open exception');
  }
}
