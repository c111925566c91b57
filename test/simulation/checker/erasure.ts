import { EPOCH, MINUTE } from '../units.js';

/**
 * P5. An erase removes only rows of the named tenant and generation. None lands in the grace period, within `retain`,
 * after a cancel or outside the catalog, by both the job's version and the deployed one. None is sent from a restored
 * table, or under a hold or pause that stood when its page was listed.
 */
export class ErasureChecker {
  /** By reference: the tenant's holds, and since when it has had any. */
  tenants = new Map();
  pausedAt = undefined;

  constructor(sim, jobs, links) {
    this.sim = sim;
    this.jobs = jobs;
    this.links = links;
  }

  fail(jobId, message) {
    this.sim.violate('P5', `Job ${jobId} ${message}.`);
  }

  holdsOn(tenant) {
    return this.tenants.get(this.sim.keys.refOf(tenant))?.holds ?? [];
  }

  heldAt(tenant) {
    return this.tenants.get(this.sim.keys.refOf(tenant))?.heldAt;
  }

  isPaused() {
    return this.pausedAt !== undefined;
  }

  committed(changes) {
    const { now } = this.sim.time;
    for (const { before, after } of changes) {
      if (after?.pk === 'BRAKE') this.pausedAt = after.paused && (this.pausedAt ?? now);
      if (after?.pk.startsWith('TENANT#') && after.sk === 'STATE') {
        const ref = after.pk.slice('TENANT#'.length);
        const heldAt = after.holds.length > 0 ? (this.tenants.get(ref)?.heldAt ?? now) : undefined;
        this.tenants.set(ref, { holds: after.holds, heldAt });
      }
      if (after?.sk !== 'JOB') continue;
      const job = this.jobs.all.get(after.id);
      if (!before && after.generation !== job.generation) {
        this.fail(job.id, `closes generation ${after.generation}, on a request about generation ${job.generation}`);
      }
    }
  }

  /** A page in flight may finish, but none is sent that was listed under a hold or a pause which still stands. */
  sent(order, listedAt) {
    const { jobId } = order;
    if (this.sim.tableIsRestored) return this.fail(jobId, 'erased from a restored table');
    const { heldAt } = this.tenants.get(this.sim.keys.refOf(this.jobs.all.get(jobId).tenant));
    if (heldAt < listedAt) this.fail(jobId, 'erased under a hold');
    if (this.heldAt(this.jobs.all.get(jobId).alias) < listedAt) this.fail(jobId, 'erased while its alias was held');
    if (this.pausedAt < listedAt) this.fail(jobId, 'erased during the pause');
    this.links.sent(this.jobs.all.get(jobId), order);
  }

  landed(order, rows) {
    const { jobId, place } = order;
    if (rows.length === 0) return;
    const { time, plan } = this.sim;
    const job = this.jobs.all.get(jobId);
    job.erased = true;
    for (const row of rows) {
      const { tenant, generation } = row;
      if (row.holders) this.links.erased(job, order, row);
      else if (tenant !== job.tenant || generation > job.generation) {
        this.fail(jobId, `of ${job.tenant} ${job.generation} erased a row of ${tenant} ${generation} from ${place}`);
      }
    }
    const latest = time.now + plan.skewMs;
    this.sim.checker.brakes.landed(job, order);
    for (const [which, release] of Object.entries({ own: order.own, deployed: order.deployed })) {
      const fail = (message) => this.fail(jobId, `erased ${place} ${message} its ${which} catalog`);
      if (!release.places.includes(place)) fail('though it is not in');
      if (latest < job.record.acceptedAt - EPOCH + release.waitMs) fail('in the grace period of');
      if (latest < job.record.erasingSince - EPOCH + release.retainedMs[place]) fail('while it is retained by');
    }
  }

  /** The default freezeWait outlasts the guard's cache, the writer and its request. */
  guardedWrite({ tenant, generation }) {
    for (const job of this.jobs.all.values()) {
      if (job.record.abandoned) continue;
      if (job.tenant === tenant && job.generation === generation && job.erased && job.release.freezeMs >= 16 * MINUTE) {
        this.sim.violate('P4', `A write that obeyed the guard landed after job ${job.id} had begun to erase.`);
      }
    }
  }
}
