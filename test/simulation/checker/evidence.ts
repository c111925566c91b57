import { EPOCH, MINUTE } from '../units.js';

/** A verifier reads its clock after the look, and within its function's timeout. */
const LONGEST_REPLY_MS = 2 * MINUTE;

const isCertified = ({ certificate }) => certificate !== undefined && certificate.withdrawnAt === undefined;

/** A person asked for it, and the committed job holds it. One that was refused, or that a replay dropped, is none. */
const isAttested = ({ record, vouchedFor }, place, waivers) =>
  record.attestations.some(
    ({ name, added, waives }) =>
      name === place && waivers.includes(waives) && vouchedFor.has(added ? `added:${name}` : name),
  );

/**
 * P4. VERIFIED commits with its certificate, after two looks a quiet period apart. Each `absent` matches a look, in its
 * own round, at a store that truly held nothing of the tenant's; any other resource has a `retain` or an attestation.
 * Unless it is retired, a job finishes only after its last re-check.
 */
export class EvidenceChecker {
  constructor(sim, jobs, links) {
    this.sim = sim;
    this.jobs = jobs;
    this.links = links;
  }

  fail(job, message) {
    this.sim.violate('P4', `Job ${job.id} ${message}.`);
  }

  /** For a linked place, only what has been the tenant's alone since a time. */
  ownedIn(job, place, since) {
    const rows = this.sim.stores.rowsIn(place);
    if (rows[0]?.holders) return this.links.ownedIn(job, place, since);
    return rows.filter(({ tenant, generation }) => tenant === job.tenant && generation === job.generation);
  }

  /**
   * Notes when a look, whatever it reported, was at a place that truly held nothing of the tenant's. A scan is
   * no snapshot, so it answers only for the rows that have been there since its round began.
   */
  looked(jobId, place, how = 'snapshot') {
    if (this.sim.tableIsRestored) return;
    const job = this.jobs.all.get(jobId);
    job.lookedAt.set(place, this.sim.time.now);
    const counts = ({ writtenAt }) => how === 'snapshot' || writtenAt < job.roundAt;
    if (this.ownedIn(job, place, job.roundAt).some(counts)) return;
    job.looks.set(place, [...(job.looks.get(place) ?? []), this.sim.time.now]);
  }

  committed(changes) {
    for (const { before, after } of changes) if (after?.sk.startsWith('TASK#')) this.taskChanged(before, after);
    const change = changes.find(({ after }) => after?.sk === 'JOB');
    if (!change) return;
    const { before, after } = change;
    const job = this.jobs.all.get(after.id);
    const signed = changes.find((each) => each.after?.sk === 'CERTIFICATE')?.after;
    if (signed) this.certified(job, this.sim.keys.reveal(signed.signature));

    const retired = after.retiredAt !== undefined;
    if (
      after.state === 'VERIFIED' &&
      !retired &&
      !(isCertified(after) && job.certificate?.serial === after.certificate.serial)
    ) {
      this.fail(job, 'is VERIFIED without a certificate that stands');
    } else if (!retired && after.recheckedAt !== before?.recheckedAt) {
      this.passed(job, after.verifiedAt !== before.verifiedAt);
    }
    if (after.finishedAt !== before?.finishedAt && after.state === 'VERIFIED') {
      this.finished(job);
      if (!retired) {
        this.rechecked(job);
        this.sim.checker.backups.finished(job);
      }
    }

    const { now } = this.sim.time;
    if (after.round !== before?.round) job.roundAt = now;
    if (after.phase !== before?.phase) job.phaseAt = now;
  }

  /** A verdict answers the round that it is stored under, not one that a slow worker was asked in. */
  taskChanged(before, { sk, jobId, targets, round, status, queue, results }) {
    const job = this.jobs.all.get(jobId);
    if (round !== before?.round) job.askedAt.set(sk, this.sim.time.now);
    if (status !== 'done' || queue !== 'verify') return;
    for (const place of targets) {
      const verdict = results.evidence[place].lastFinding?.status;
      // A later round has other values, and ignores this verdict.
      if (verdict === 'unverifiable' || (round !== job.record.round && this.sim.plan.linked)) continue;
      const lookedAt = verdict === 'absent' ? job.looks.get(place)?.at(-1) : job.lookedAt.get(place);
      if (!(lookedAt >= job.askedAt.get(sk)))
        this.fail(job, `has a verdict on ${place} that no look in its round gave`);
    }
  }

  certified(job, certificate) {
    const { skewMs } = this.sim.plan;
    job.certificate = certificate;
    this.sim.checker.secrets.inspect('A certificate', certificate);
    this.links.certified(job, certificate);
    this.sim.checker.backups.certified(job);
    for (const place of job.release.places) {
      const { result, checkedAt } = certificate.resources.find(({ name }) => name === place) ?? {};
      const statedAt = Date.parse(checkedAt) - EPOCH;
      const isThatLook = (at) => at - skewMs / 2 <= statedAt && statedAt <= at + LONGEST_REPLY_MS + skewMs / 2;
      const excuses = ({ kind, covers }) =>
        covers.includes(place) &&
        (kind === 'retain'
          ? job.release.retainedMs[place] > 0
          : kind === 'attested' && isAttested(job, place, ['resource', 'proof']));
      const isUnreachable = ({ kind, covers }) =>
        kind === 'reopened' && covers.includes(place) && job.retiredAt !== undefined && place !== 'invoices';
      const isExcepted = certificate.exceptions.some((each) => excuses(each) || isUnreachable(each));
      if (result === 'absent' ? !job.looks.get(place)?.some(isThatLook) : !isExcepted) {
        this.fail(job, `certifies ${place} as ${result}, which no look or exception bears out`);
      }
    }
  }

  /** A re-check takes one look, in the round that asked for it. VERIFIED takes another, a quiet period before. */
  passed(job, isVerification) {
    const leastApartMs = job.release.quietMs - this.sim.plan.skewMs;
    for (const { name, result } of job.certificate.resources) {
      // What is retained may be empty in one pass and not in the other, since nothing is claimed of it yet.
      if (result !== 'absent' || this.mayBeRetained(job, name)) continue;
      const looks = job.looks.get(name).filter((at) => at >= job.phaseAt);
      if (!(looks.at(-1) >= job.roundAt)) this.fail(job, `counts a look at ${name} from before its round`);
      if (isVerification && (looks.length < 2 || looks.at(-1) - looks[0] < leastApartMs)) {
        this.fail(job, `was VERIFIED without two clean looks at ${name}, a quiet period apart`);
      }
    }
    if (isVerification) Object.assign(job, { cleanAt: job.roundAt, verifiedAt: this.sim.time.now });
  }

  mayBeRetained({ release, phaseAt, erasingAt }, place) {
    const { cloud, plan } = this.sim;
    return release.retainedMs[place] > 0 && phaseAt < erasingAt + cloud.release.retainMs + plan.skewMs;
  }

  /** Whatever is left, retained data included, must have been written since the job verified. */
  finished(job) {
    const isOld = ({ writtenAt }) => writtenAt < job.cleanAt;
    for (const { name } of job.certificate.resources.filter((each) => job.release.places.includes(each.name))) {
      if (!isAttested(job, name, ['resource']) && this.ownedIn(job, name, job.cleanAt).some(isOld))
        this.fail(job, `finished with data in ${name}`);
    }
  }

  rechecked(job) {
    const { places, rechecksMs } = job.release;
    if (rechecksMs.length === 0) return;
    const lastDueAt = job.cleanAt + Math.max(...rechecksMs) - this.sim.plan.skewMs;
    for (const place of places) {
      // However large the skew, the look that verified it is no re-check.
      const lookedAt = job.lookedAt.get(place);
      if (!isAttested(job, place, ['resource']) && !(lookedAt >= Math.max(lastDueAt, job.verifiedAt)))
        this.fail(job, `finished without its last re-check of ${place}`);
    }
  }
}
