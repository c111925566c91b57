import { BACKUP_MINUTES, SETTLEMENTS, STRANGER, STRICTER, TENANTS } from './catalogs.js';
import { backupException } from './checker/backups.js';
import { Runaway } from './runaway.js';
import { EPOCH, HOUR, MINUTE, SECOND } from './units.js';

const LEASES = ['settlement', 'settlement', 'settlement-0', 'settlement-1'];

/** Operators who act at the worst moment, for as long as faults last. */
export class Meddler {
  acts = 0;

  constructor(sim) {
    this.sim = sim;
    const { operator, dice, product } = sim;
    const undo = (act) => sim.soon(50, 4 * MINUTE, act);
    const acts = {
      cancel: (job) => operator.cancel(job),
      hold: ({ tenant }) => {
        const holdId = dice.pick(['case-1', 'case-2']);
        operator.hold(tenant, holdId);
        undo(() => this.count('release', () => operator.release(tenant, holdId)));
      },
      pause: () => {
        operator.pause();
        undo(() => operator.unpause(dice.pick([undefined, 1, 5])));
      },
      resume: (job) => operator.resume(job, { useCurrentCatalog: dice.chance(0.5) }),
      attest: (job) => operator.attest(job, job.record.stop?.obstacles?.[0].name ?? 'rows'),
      replay: (job) => operator.replay(job),
      reopen: ({ tenant }) => operator.reopen(tenant),
      'stale submit': ({ tenant }) => operator.submit(tenant, 1),
      revoke: () => operator.lease('revoke', dice.pick(LEASES)),
      'pause lease': () => {
        const name = dice.pick(LEASES);
        operator.lease('pause', name);
        undo(() => operator.lease('resume', name));
      },
      'write off': ({ tenant }) => operator.writeOff(tenant),
      redeploy: () => {
        const changes = [
          { archive: true },
          { settlement: dice.between(0, SETTLEMENTS.length - 1) },
          { protects: true },
        ];
        sim.cloud.deploy({ ...sim.cloud.release.choices, protects: false, ...dice.pick(changes) });
      },
      'stricter redeploy': () => {
        const { choices } = sim.cloud.release;
        if (!choices.stricter) sim.cloud.deploy({ ...choices, stricter: dice.pick(STRICTER) });
      },
      'late entry': ({ tenant }) => product.bill(tenant),
      'late write': ({ tenant }) => product.write(tenant),
    };
    this.runaway = sim.plan.release.runaway ? new Runaway(sim) : undefined;
    // A few habits for each seed go deeper than a little of everything.
    this.habits = Object.entries(acts).filter(() => dice.chance(0.3));
  }

  count(name, act) {
    this.sim.count(`operator: ${name}`);
    act();
  }

  start() {
    const { dice, operator, plan, time } = this.sim;
    const firstAt = dice.between(0, 3 * MINUTE);
    time.after(firstAt, () => operator.submit(TENANTS[0], 1));
    if (this.runaway) return this.runaway.start(firstAt);
    if (!plan.secondTenantCloses) return;
    const secondAt =
      (plan.linked || plan.scans) && dice.chance(0.6) ? firstAt + dice.spread(1, SECOND) : dice.between(0, 5 * MINUTE);
    time.after(secondAt, () => operator.submit(TENANTS[1], 1));
  }

  /** With the chance that the plan gives, and mostly within the time that a request takes. */
  maybe(name, act, weight = 1) {
    const { sim } = this;
    if (!sim.isFaulty || !sim.dice.chance(sim.plan.meddling * weight)) return;
    sim.soon(1, sim.dice.chance(0.7) ? 100 : MINUTE, () => this.count(name, act));
  }

  onJobChange(job, before) {
    const { sim } = this;
    this.runaway?.onJobChange(job, before);
    // Their own changes would otherwise set them off without end.
    if (this.habits.length > 0 && this.acts < 12) {
      const [name, act] = sim.dice.pick(this.habits);
      this.maybe(name, () => {
        this.acts++;
        act(job);
      });
    }
    const isNewlyVerified = job.record.verifiedAt !== before?.verifiedAt;
    if (sim.plan.attests && isNewlyVerified && before.verifiedAt === undefined && job.vouchedFor.size > 0) {
      sim.soon(10, MINUTE, () => this.count('replay', () => sim.operator.replay(job)));
    }
    if (sim.plan.reopens && job.generation === 1 && isNewlyVerified) this.reopen(job, 3);
  }

  /** Something becomes shared once an eraser has its values. The eraser then dies, or stalls through a short hold. */
  onValuesRead(jobId, worker) {
    const { sim } = this;
    if (!sim.isFaulty) return;
    const { tenant } = sim.checker.jobs.all.get(jobId);
    if (tenant !== TENANTS[0] || !sim.dice.chance(2 * sim.plan.meddling)) return;
    sim.linked.share();
    if (sim.dice.chance(0.4)) return this.count('kill', () => worker.kill('was killed'));
    sim.count('pause', worker.name);
    worker.pausedUntil = sim.disturb(sim.dice.spread(2 * SECOND, MINUTE));
    this.count('hold', () => sim.operator.hold(tenant, 'case-1'));
    sim.soon(200, 2 * SECOND, () => this.count('release', () => sim.operator.release(tenant, 'case-1')));
  }

  /** A source cannot be read just when erasing depends on it. */
  onRefresh({ record, release }) {
    const { sim } = this;
    if (record.phase !== 'primary' || !sim.isFaulty || !sim.dice.chance(sim.plan.meddling / 2)) return;
    const source = release.places.includes('members') ? 'members' : 'attachments';
    sim.count('unreadable source', source);
    sim.stores.place(source).unreadableUntil = sim.disturb(sim.dice.spread(100, MINUTE));
  }

  /** Moves the job to a new round under a worker that stalls. */
  onClaim(job, worker) {
    const { sim } = this;
    if (!sim.isFaulty || !sim.dice.chance(sim.plan.meddling / 8)) return;
    sim.count('pause', worker.name);
    worker.pausedUntil = sim.disturb(sim.dice.spread(100, MINUTE));
    const settlement = sim.dice.between(0, SETTLEMENTS.length - 1);
    this.count('redeploy', () => sim.cloud.deploy({ ...sim.cloud.release.choices, settlement }));
    this.count('resume', () => sim.operator.resume(job, { useCurrentCatalog: true }));
  }

  /** Tries as soon as it can, and again if it is refused. */
  reopen(job, tries) {
    const { sim } = this;
    if (tries === 0) return;
    sim.soon(10, tries === 3 ? 10 * SECOND : 18 * MINUTE, async () => {
      sim.count('operator: reopen');
      const { refusal, failed } = await sim.operator.reopen(job.tenant);
      if (failed || (refusal && refusal !== 'already-open')) this.reopen(job, tries - 1);
    });
  }

  /** The id's next customer arrives, and so do requests that were meant for the last. */
  onReopened(tenant, generation) {
    const { sim } = this;
    const old = [...sim.checker.jobs.all.values()].findLast((job) => job.tenant === tenant);
    const stale = (name, act) => sim.dice.chance(0.3) && sim.soon(1, MINUTE, () => this.count(name, act));
    stale('stale submit', () => sim.operator.submit(tenant, old.generation));
    stale('replay', () => {
      if (old.release.places.includes('invoices')) {
        sim.stores.put('invoices', { tenant, generation: old.generation, name: 'a' });
      }
      sim.operator.replay(old);
    });
    sim.soon(1, SECOND, () => sim.product.write(tenant));
    if (!sim.isFaulty) return;
    if (sim.dice.chance(0.5)) sim.soon(1, MINUTE, () => sim.product.bill(tenant));
    if (sim.dice.chance(0.3)) sim.soon(SECOND, 5 * MINUTE, () => sim.operator.submit(tenant, generation));
  }

  onPayoutChange(payoutId) {
    this.maybe('report payout', () => this.sim.operator.resolvePayout(payoutId), 2);
  }

  /** An entry, just as a run is about to seal. */
  onCampaignWon() {
    if (this.sim.product.entries < 7) this.maybe('late entry', () => this.sim.product.bill(TENANTS[0], -12));
  }
}

/**
 * A person who attends to a stopped job, or to a pending, held or unknown payout, only when an event or the metric says
 * so. Unasked, they undo the meddling, and pass on what the bank shows of a payout that it has accepted or returned.
 */
export class Caretaker {
  constructor(sim) {
    this.sim = sim;
  }

  /** Each minute. While faults last they are often away. */
  doRounds() {
    const { sim } = this;
    if (sim.isFaulty && !sim.dice.chance(0.4)) return;
    if (!sim.isFaulty) this.undoMeddling();
    for (const job of sim.checker.jobs.all.values()) if (job.record.stop && job.told) this.attend(job);
    if (sim.plan.backups?.attested) for (const job of sim.checker.jobs.all.values()) this.attestExpiry(job);
    for (const payout of sim.checker.money.payouts.values()) {
      if (this.needsPerson(payout)) sim.operator.resolvePayout(payout.record.payoutId);
    }
  }

  /** They go by the date on the certificate. */
  attestExpiry(job) {
    const { state, recheck, finishedAt } = job.record;
    const exception = backupException(job);
    if (state !== 'VERIFIED' || recheck || finishedAt !== undefined || !exception || exception.state === 'closed')
      return;
    if (Date.parse(exception.until) + MINUTE < EPOCH + this.sim.time.now) this.sim.operator.attest(job, exception.name);
  }

  coverBackups() {
    const { cloud, plan } = this.sim;
    cloud.deploy({ ...cloud.release.choices, exception: { kind: plan.backups.kind, minutes: BACKUP_MINUTES } });
  }

  undoMeddling() {
    const { sim } = this;
    const { operator, checker, cloud } = sim;
    for (const { name, paused } of checker.lease.all.values()) {
      if (paused) sim.soon(1, 2, () => operator.lease('resume', name));
    }
    if (cloud.release.choices.protects) cloud.deploy({ ...cloud.release.choices, protects: false });
  }

  attend(job) {
    const { operator, checker, linked, plan } = this.sim;
    const { reason, obstacles } = job.record.stop;
    const isUnsafe = obstacles?.[0].detail.includes('prefix');
    if (isUnsafe) linked.fixSlugs();
    if (reason === 'drift' && plan.backups) this.coverBackups();
    const attests = isUnsafe ? job.erasingAt !== undefined : plan.attests;
    if (job.tenant === STRANGER) this.sim.wrongAliases.cancel(job);
    else if (reason === 'hold') this.release(job.tenant, job.alias);
    else if (reason === 'paused') checker.erasure.isPaused() && operator.unpause(5);
    else if (reason === 'unverifiable' && attests) operator.attest(job, obstacles[0].name);
    else if (reason === 'debt') operator.writeOff(job.tenant);
    else if (reason === 'came-back') this.replay(job);
    else if (reason === 'found-nowhere') operator.resume(job, { allowEmpty: true });
    else if (reason !== 'payout' && reason !== 'approval')
      operator.resume(job, { useCurrentCatalog: ['drift', 'catalog-changed'].includes(reason) });
  }

  release(...ids) {
    const { operator, checker } = this.sim;
    for (const id of ids) for (const { holdId } of checker.erasure.holdsOn(id)) operator.release(id, holdId);
  }

  /** A replay is refused while the alias is held. */
  replay(job) {
    this.release(job.alias);
    this.sim.operator.replay(job);
  }

  isOld({ createdAt }) {
    return EPOCH + this.sim.time.now - createdAt >= HOUR;
  }

  isStuck(record) {
    return record.state === 'held' || (record.state === 'unknown' && this.isOld(record));
  }

  awaitsAlarm() {
    const { cloud, checker } = this.sim;
    const stuck = [...checker.money.payouts.values()].some(({ record }) => this.isStuck(record));
    // The metric must also fall again, or an old value would speak for the next payout.
    return stuck !== cloud.payoutsStuck > 0;
  }

  needsPerson({ record, announced }) {
    const { time, bank, cloud } = this.sim;
    const { state, payoutId } = record;
    if (state === 'awaiting-approval') return true;
    if (state === 'pending') return announced;
    if (state === 'paid') return bank.statusOf(payoutId) === 'returned';
    if (state !== 'held' && time.now % (10 * MINUTE) >= MINUTE) return false;
    return state === 'accepted' ? this.isOld(record) : cloud.payoutsStuck > 0 && this.isStuck(record);
  }
}
