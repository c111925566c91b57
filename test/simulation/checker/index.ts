import { AliasChecker } from './aliases.js';
import { BackupChecker } from './backups.js';
import { BrakeChecker } from './brakes.js';
import { ErasureChecker } from './erasure.js';
import { EvidenceChecker } from './evidence.js';
import { flatJob } from './job-record.js';
import { JobChecker } from './jobs.js';
import { LeaseChecker } from './lease.js';
import { LinkChecker } from './links.js';
import { MoneyChecker } from './money.js';
import { PageChecker } from './pages.js';
import { PartChecker } from './parts.js';
import { SecretChecker } from './secrets.js';

/**
 * Sees every commit, look, erase, payment and message at the true time that it happens. It reads records, but imports
 * nothing from lib/: its numbers are those of the docs. Each of its parts states what it asserts.
 */
export class Checker {
  constructor(sim) {
    this.lease = new LeaseChecker(sim);
    this.money = new MoneyChecker(sim);
    this.jobs = new JobChecker(sim, this.money);
    this.links = new LinkChecker(sim, this.jobs);
    this.pages = new PageChecker(sim, this.jobs);
    this.backups = new BackupChecker(sim, this.jobs);
    this.evidence = new EvidenceChecker(sim, this.jobs, this.links);
    this.erasure = new ErasureChecker(sim, this.jobs, this.links);
    this.aliases = new AliasChecker(sim, this.jobs, this.erasure);
    this.brakes = new BrakeChecker(sim, this.jobs);
    this.parts = new PartChecker(sim);
    this.secrets = new SecretChecker(sim);
  }

  committed(sender, stored) {
    for (const { after } of stored) this.secrets.inspect('A stored record', after);
    const changes = stored.map((change) => ({
      ...change,
      before: flatJob(change.before),
      after: flatJob(change.after),
    }));
    this.lease.committed(sender, changes);
    this.money.committed(changes);
    this.jobs.committed(changes);
    this.links.committed(sender, changes);
    this.pages.committed(sender, changes);
    this.evidence.committed(changes);
    this.erasure.committed(changes);
    this.aliases.committed(changes);
    this.brakes.committed(changes);
    this.parts.committed(sender, changes);
  }

  published({ detail }) {
    if (detail.payoutId) this.money.announced(detail.payoutId);
    else this.jobs.announced(detail);
  }

  /** Asserts the bounds on recovery, and answers whether everything has ended. */
  hasRecovered() {
    return [this.lease, this.money, this.jobs, this.pages].map((each) => each.hasRecovered()).every(Boolean);
  }
}
