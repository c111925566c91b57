import { SECOND } from '../units.js';

const FRESH_MS = SECOND;
const FRESH_FOR_DURATIONS = 5;

const exists = ({ goneAt }) => goneAt === undefined;
const existedSince = ({ goneAt }, since) => goneAt === undefined || goneAt >= since;
const rootsOf = (item) => (item.tenant ? [item] : item.holders.flatMap(rootsOf));
const isOf = (item, job) =>
  rootsOf(item).some(({ tenant, generation }) => tenant === job.tenant && generation === job.generation);

/** Handing out a division's parts, and what follows them, is no new start. Queueing a part again is. */
function goesOn(before, after) {
  if (before?.round !== after.round && !after.partOf) return false;
  const isOver = !before || before.division !== after.division || before.status === 'done';
  return before?.status === 'divided' || (after.partOf !== undefined && isOver);
}

/** Since when an unbroken chain of items has led to this one from another tenant, or from a later generation. */
function neighboursSince(item, job) {
  if (!exists(item)) return Number.POSITIVE_INFINITY;
  if (!item.tenant)
    return Math.max(item.writtenAt, Math.min(...item.holders.map((each) => neighboursSince(each, job))));
  return item.tenant !== job.tenant || item.generation > job.generation ? item.writtenAt : Number.POSITIVE_INFINITY;
}

/**
 * P4 and P5 for the items that links find. It knows whose each one is, and none of a job's values. A test of sharing
 * and an erase are not one transaction, so a shared item may go if it became shared after the round began, the job last
 * resumed and the latest test was queued. An item may stay if it was written and lost its source within one round, was
 * shared at an earlier certification, or had a value that the job could not know.
 */
export class LinkChecker {
  constructor(sim, jobs) {
    this.sim = sim;
    this.jobs = jobs;
  }

  fail(promise, job, message) {
    this.sim.violate(promise, `Job ${job.id} ${message}.`);
  }

  /** Keeps `testFrom`, the earliest that the test of sharing behind the job's next erase may have begun. */
  committed(sender, changes) {
    const { now } = this.sim.time;
    for (const { before, after } of changes) {
      if (after?.sk === 'JOB') this.jobChanged(this.jobs.all.get(after.id), before, after);
      if (!after?.sk.startsWith('TASK#')) continue;
      const job = this.jobs.all.get(after.jobId);
      if (after.sk === 'TASK#LINKS#job') {
        if (after.refresh !== before?.refresh) Object.assign(job, { testFrom: now, test: undefined });
        else if (after.status === 'done' && before.status !== 'done')
          job.test = { endedAt: now, tookMs: after.results.links.tookMs };
      } else if (after.action === 'erase' && sender.kind !== 'eraser' && job.test && !goesOn(before, after)) {
        this.queued(job, after, sender.process);
      }
    }
  }

  jobChanged(job, before, after) {
    if (after.round !== before?.round || (before.stop && !after.stop)) job.testFrom = this.sim.time.now;
    if (before?.finishedAt !== undefined && after.finishedAt === undefined) job.lacksValues = true;
    const isAbandoned = (other) =>
      other.tenant === job.tenant && other.generation === job.generation && other.record.abandoned;
    if (!before && [...this.jobs.all.values()].some(isAbandoned)) {
      Object.assign(job, { lacksValues: true, followsAbandonedAt: this.sim.time.now });
    }
    if (after.verifiedAt === before?.verifiedAt) return;
    // What is shared at certification is no longer the job's concern.
    for (const item of this.sim.linked.items) if (this.wasShared(item, job, job.roundAt)) job.released.add(item);
  }

  /** A coordinator decides no earlier than it starts. A test that no task has used is fresh at any age. */
  queued(job, { targets, round }, { bornAt }) {
    const { test, release } = job;
    const freshFrom = bornAt - Math.max(FRESH_MS, FRESH_FOR_DURATIONS * test.tookMs) - this.sim.plan.skewMs;
    const usesLinks = targets.some((place) => release.linked.includes(place));
    if (usesLinks && test.usedAt < bornAt && test.endedAt < freshFrom && round === job.record.round) {
      job.testFrom = Math.max(job.testFrom, freshFrom);
    }
    test.usedAt ??= this.sim.time.now;
  }

  /** As they stand when a page is listed. */
  dueTests(jobId) {
    const { testFrom, roundAt, record } = this.jobs.all.get(jobId) ?? {};
    return { testFrom, roundAt, only: record?.only };
  }

  collected(jobId, { bornAt }) {
    const job = this.jobs.all.get(jobId);
    if (!this.sim.tableIsRestored && job.retiredAt < bornAt) this.fail('P5', job, "read the next customer's items");
  }

  /** No source item led to it when the job could have collected its value. */
  isUnknowable(item, job) {
    const mayBeNew = !item.initial || job.lacksValues;
    const isTooLate = job.retiredAt !== undefined && item.writtenAt >= job.cleanAt;
    const isForgotten = job.lacksValues && item.writtenAt < (job.finishedAt ?? job.followsAbandonedAt);
    return (mayBeNew && (item.stray || isTooLate)) || isForgotten || this.wasSkipped(job, item.place);
  }

  /** Its sources were erased while it was attested, or while all that shares its link was. */
  wasSkipped({ skipped, firstRelease }, place) {
    return skipped.has(place) || (skipped.size > 0 && !firstRelease.places.includes(place));
  }

  wasShared(item, job, since) {
    const isOthers = (holder) =>
      !isOf(holder, job) ||
      job.released.has(holder) ||
      this.isUnknowable(holder, job) ||
      this.wasShared(holder, job, since);
    return item.holders.some((holder) => existedSince(holder, since) && isOthers(holder));
  }

  /** The items in a place that have been the tenant's alone ever since a time, whether or not their sources remain. */
  ownedIn(job, place, since) {
    const isOwned = (item) =>
      item.writtenAt < since &&
      !job.released.has(item) &&
      !this.isUnknowable(item, job) &&
      !this.wasShared(item, job, since);
    return this.sim.stores.rowsIn(place).filter((item) => isOf(item, job) && (item.tenant || isOwned(item)));
  }

  sent(job, { place, roundAt, only }) {
    for (const earlier of job.release.erasedAfter[place] ?? []) {
      const isLeftAlone = job.vouchedFor.has(earlier) || (only && !only.includes(earlier));
      if (!isLeftAlone && this.ownedIn(job, earlier, roundAt).length > 0) {
        this.fail('P5', job, `erased from ${place} before ${earlier} was empty`);
      }
    }
  }

  erased(job, { place, testFrom, roundAt }, item) {
    if (!rootsOf(item).some(({ tenant, generation }) => tenant === job.tenant && generation <= job.generation)) {
      this.fail('P5', job, `erased a neighbour's item from ${place}`);
    } else if (neighboursSince(item, job) < testFrom) {
      this.fail('P5', job, `erased an item from ${place} that was shared before the last test that was due`);
    }
    for (const { name, waives, added } of job.record.attestations) {
      if (waives === 'resource' && !added && job.release.linked.includes(name)) job.skipped.add(name);
    }
    this.strand(item, item.writtenAt >= roundAt, roundAt);
  }

  /** An item that was written after the round collected its values may lose its source before the next does. */
  strand(source, isLate, roundAt) {
    for (const item of this.sim.linked.items.filter(({ holders }) => holders.includes(source))) {
      const late = isLate || item.writtenAt >= roundAt;
      item.stray ||= late;
      this.strand(item, late, roundAt);
    }
  }

  certified(job, { exceptions }) {
    const covered = (wanted) => exceptions.filter(({ kind }) => kind === wanted).flatMap(({ covers }) => covers);
    const [admitted, attested] = [covered('links-collected-afresh'), covered('attested')];
    if (admitted.length > 0 && !job.lacksValues && job.vouchedFor.size === 0) {
      this.fail('P4', job, 'says that it lacks values which it should have kept');
    }
    for (const place of job.release.linked.filter((each) => ![...admitted, ...attested].includes(each))) {
      if (job.lacksValues || job.skipped.has(place))
        this.fail('P4', job, `does not say that it may lack values for ${place}`);
    }
  }

  /** At the end. Each of two tenants may have left an item to the other. */
  noneLeftBehind() {
    const jobs = [...this.jobs.all.values()].filter(({ record }) => record.state === 'VERIFIED');
    for (const item of this.sim.linked.items.filter((each) => exists(each) && each.writtenAt === 0)) {
      const owners = rootsOf(item).map((root) => jobs.find((job) => isOf(root, job)));
      const answersFor = (job) =>
        job?.release.places.includes(item.place) && job.vouchedFor.size === 0 && !this.sim.linked.wasRestored;
      if (new Set(owners).size > 1 && owners.every(answersFor)) {
        this.fail('P4', owners[0], `and another left an item in ${item.place} that only their tenants had`);
      }
    }
  }
}
