import { MINUTE } from '../units.js';

/** A dead coordinator's timeout, and the tick that follows it. */
const CLEANUP_MS = 3.5 * MINUTE;
const PARTITION = 'VALUES#';

/** The pages that hold a job's linked values last as long as it needs them, and no longer. */
export class PageChecker {
  constructor(sim, jobs) {
    this.sim = sim;
    this.jobs = jobs;
  }

  fail(job, message) {
    this.sim.violate('P4', `Job ${job.id} ${message}.`);
  }

  committed(sender, changes) {
    const { now } = this.sim.time;
    const touched = new Set();
    for (const { before, after } of changes) {
      const { pk, sk, jobId } = after ?? before;
      // A scan's listings expire by themselves.
      if (pk.startsWith(`${PARTITION}listed:`)) continue;
      if (pk.startsWith(PARTITION)) {
        const job = this.jobs.all.get(pk.slice(PARTITION.length));
        if (after) job.pages.set(sk, now);
        else if (job.pages.delete(sk)) touched.add(job);
      } else if (sk === 'JOB' && before?.finishedAt === undefined && after?.finishedAt !== undefined) {
        Object.assign(this.jobs.all.get(after.id), { finishedAt: now, needs: undefined });
      } else if (after && sk.startsWith('TASK#')) {
        const job = this.jobs.all.get(jobId);
        this.taskChanged(job, sender, after);
        if (sk === 'TASK#LINKS#job') touched.add(job);
      }
    }
    for (const job of touched) {
      if (job.needs?.some((page) => !job.pages.has(page))) this.fail(job, 'lacks a page of its linked values');
    }
  }

  taskChanged(job, { kind, process }, { sk, status, round, results, fault }) {
    const isWanted = round === job.record.round && job.record.finishedAt === undefined;
    if (isWanted && fault?.message.includes('page of')) this.fail(job, 'lacks a page that a worker was reading');
    if (sk !== 'TASK#LINKS#job' || status !== 'done' || kind !== 'verifier') return;
    if (!results.links) return this.fail(job, 'has a refresh that is done, and has no result');
    // A worker that outlived the job sealed its pages under a key that has gone.
    const runs = process.bornAt <= job.finishedAt ? [] : [results.links.found, results.links.shared];
    job.needs = runs
      .flatMap((lists) => Object.values(lists).flatMap((list) => list ?? []))
      .flatMap(({ id, pages }) => Array.from({ length: pages }, (_, page) => `${id}#${page}`));
  }

  /** A page that lands after the job has finished is unreadable, and goes with the job's record. */
  hasRecovered() {
    const unclean = [...this.jobs.all.values()].filter(
      ({ record, pages, finishedAt }) =>
        record.finishedAt !== undefined && [...pages.values()].some((at) => at < finishedAt),
    );
    for (const { id, finishedAt } of unclean) {
      this.sim.expectWithin(CLEANUP_MS, finishedAt, `Job ${id} has finished, and keeps pages of linked values`);
    }
    return unclean.length === 0;
  }
}
