import { EPOCH, MINUTE, SCAN_INTERVAL_MS, SECOND } from '../units.js';
import { backupLooks } from './backups.js';

/** A dead worker's claim, and the tick that follows it. */
const STEP_MS = 2.5 * MINUTE + MINUTE;
const BLOCKED_POLL_MS = 15 * MINUTE;
const LONGEST_BACKOFF_MS = 30 * MINUTE;
const MOST_RESIDUES = 10;
/** The times that planned waits count from. */
const STAMPS = ['acceptedAt', 'erasingSince', 'verifiedAt', 'recheckedAt'];

const isStopped = ({ state }) => state === 'BLOCKED' || state === 'FAILED';
const stopOf = (job) => `${job?.state} ${job?.stop?.reason}`;
const hasMoved = (a, b) =>
  a?.round !== b.round || a.state !== b.state || a.stop?.reason !== b.stop?.reason || a.retry?.at !== b.retry?.at;

/** The next re-check or end of a `retain` or of backups, for a job at rest in VERIFIED. */
function nextLookAt(job, deployed) {
  const { record, release } = job;
  const { verifiedAt, recheckedAt, erasingSince, retiredAt, kept } = record;
  const looks = [
    ...(retiredAt === undefined ? [...release.rechecksMs.map((ms) => verifiedAt + ms), ...backupLooks(job)] : []),
    ...kept.map((place) => erasingSince + (release.retainedMs[place] && deployed.retainMs)),
  ].filter((at) => at > recheckedAt);
  return (looks.length > 0 ? Math.min(...looks) : recheckedAt) - EPOCH;
}

/** The latest that the deployed catalog lets the job's present wait end, whatever its `notBefore` says. */
function waitEndsAt(job, deployed, skewMs) {
  const { state, phase, recheck, cleanPasses, residues, acceptedAt } = job.record;
  const eraseAfter = acceptedAt - EPOCH + deployed.waitMs;
  if (phase === 'freeze') return eraseAfter;
  if (state === 'VERIFIED' && !recheck) return nextLookAt(job, deployed);
  const roundAt = job.roundAt + skewMs / 2;
  if (phase === 'verify' && cleanPasses === 1) return roundAt + job.release.quietMs;
  if (phase === 'verify') return roundAt;
  const backoffMs =
    phase === 'primary' && residues > 0 ? (2 ** (Math.min(residues, MOST_RESIDUES) - 1) - 1) * SECOND : 0;
  return Math.max(roundAt + backoffMs, eraseAfter);
}

/**
 * P3, and what the other checkers know of each job. An accepted job is stored until it has finished, and is either in
 * the due index or stopped with a reason and a next action. Outside the catalog's planned waits it keeps moving.
 */
export class JobChecker {
  /** By a request's reference: whom the caller meant to close. */
  tickets = new Map();
  all = new Map();
  /** The reason for each stop on the way. */
  stops = [];

  constructor(sim, money) {
    this.sim = sim;
    this.money = money;
  }

  fail(job, message) {
    this.sim.violate('P3', `Job ${job.id} ${message}.`);
  }

  accepted(id) {
    if (!this.all.has(id)) this.fail({ id }, 'was accepted, and is not stored');
  }

  committed(changes) {
    const { now } = this.sim.time;
    for (const { before, after } of changes) {
      if (after?.sk === 'JOB') this.changed(before, after);
      else if (before?.sk === 'JOB' && before.finishedAt === undefined) this.fail(before, 'was removed unfinished');
      else if (after?.sk.startsWith('TASK#')) this.taskChanged(this.all.get(after.jobId), after, now);
    }
  }

  taskChanged(job, { sk, status, action, scan, dueAt, mayEraseUntil = EPOCH }, now) {
    job.unanswered.set(sk, mayEraseUntil - EPOCH);
    if (status === 'queued' && action !== 'erase') job.lateUntil = Math.max(job.lateUntil, ...job.unanswered.values());
    if (scan && status === 'retry') job.scanRetryAt = Math.min(dueAt - EPOCH, now + LONGEST_BACKOFF_MS);
    const hasLeftLine = !scan && job.inLine.delete(sk);
    if (scan) job.inLine.add(sk);
    if (status === 'done' || hasLeftLine) job.movedAt = now;
  }

  /** A job in the line for a scan waits for anyone's scan, or its retries. A large store may then rest for its interval. */
  scannedAt({ inLine }) {
    if (inLine.size === 0) return 0;
    const retries = [...this.all.values()].map(({ scanRetryAt = 0 }) => scanRetryAt);
    const restMs = this.sim.plan.scans.isLarge ? SCAN_INTERVAL_MS : 0;
    return Math.max(this.sim.stores.scans.lastReadAt + restMs, ...retries);
  }

  changed(before, record) {
    const { now } = this.sim.time;
    const { id, state, stop } = record;
    if (!before) {
      const known = { id, vouchedFor: new Set(), askedAt: new Map(), lookedAt: new Map(), looks: new Map() };
      this.all.set(id, {
        ...known,
        released: new Set(),
        skipped: new Set(),
        pages: new Map(),
        inLine: new Set(),
        /** By task, until when its deletes may land; and the latest of those when an inspection was queued. */
        unanswered: new Map(),
        lateUntil: 0,
        ...this.tickets.get(record.reference),
      });
    }
    const job = this.all.get(id);
    job.record = record;
    job.release = this.sim.cloud.releases.get(record.catalogVersion);
    job.firstRelease ??= job.release;
    if (record.retiredAt !== undefined) job.retiredAt ??= now;
    if (hasMoved(before, record)) job.movedAt = now;
    if (stopOf(before) !== stopOf(record)) {
      Object.assign(job, { told: false, deadLettered: false });
      if (stop) this.stops.push(stop.reason);
    }
    if (record.erasingSince !== undefined && job.erasingAt === undefined) {
      job.erasingAt = now;
      this.money.erasingBegins(job.tenant);
    }

    for (const stamp of STAMPS) {
      if (record[stamp] - EPOCH > now + this.sim.plan.skewMs / 2) this.fail(job, `has its ${stamp} in the future`);
    }
    if (before?.state === 'CANCELLED' && state !== 'CANCELLED') this.fail(job, 'came back from CANCELLED');
    if (isStopped(record) && !(stop?.reason && stop.detail && stop.nextAction))
      this.fail(job, 'stopped without a reason');
    if (!isStopped(record) && record.duePk === undefined) this.fail(job, `is ${state}, and no sweep will find it`);
    if (record.finishedAt !== undefined && state !== 'VERIFIED' && state !== 'CANCELLED')
      this.fail(job, `finished ${state}`);
  }

  deadLettered(id) {
    const job = this.all.get(id);
    if (job) job.deadLettered = true;
  }

  announced({ deletionJobId, state, reason }) {
    const job = this.all.get(deletionJobId);
    if (job && stopOf(job.record) === `${state} ${reason}`) job.told = true;
  }

  hasRecovered() {
    let ended = true;
    for (const job of this.all.values()) {
      const { id, record, movedAt, told, deadLettered } = job;
      if (!told || (record.state === 'FAILED' && !deadLettered)) {
        ended = false;
        this.sim.expectWithin(STEP_MS, movedAt, `Nobody has been told that job ${id} is ${record.state}`);
      }
      if (record.finishedAt !== undefined) continue;
      ended = false;
      const waitMs = isStopped(record) ? BLOCKED_POLL_MS : record.retry ? LONGEST_BACKOFF_MS : 0;
      const payoutsAt = ['payout', 'approval'].includes(record.stop?.reason) ? this.money.unresolvedAt : 0;
      const plannedAt = Math.min(
        record.notBefore - EPOCH,
        waitEndsAt(job, this.sim.cloud.release, this.sim.plan.skewMs),
      );
      const since = Math.max(movedAt, plannedAt, payoutsAt, this.scannedAt(job));
      this.sim.expectWithin(STEP_MS + waitMs, since, `Job ${id} stands still: ${stopOf(record)} in ${record.phase}`);
    }
    return ended;
  }
}
