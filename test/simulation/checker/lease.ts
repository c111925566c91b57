import { SECOND } from '../units.js';

/** A replica's clock may run this slowly. */
const SLOWEST_RATE = 1 / 1.28;
/** A request that was lost just before faults stopped still has to time out. */
const REQUESTS_MS = 10 * SECOND;

function needsFence({ before, after }) {
  if (!after) return false;
  if (after.pk === 'RELAY' || after.sk.startsWith('STATEMENT#')) return after.ttl === undefined;
  if (after.sk === 'HEAD') return after.sealedThrough !== before?.sealedThrough;
  return after.pk.startsWith('PAYOUT#') && after.attempts !== before?.attempts;
}

/**
 * P1. Each win raises the term by one. No fenced write commits after a later term was won, or under a paused, revoked
 * or released lease. A commit applies at most once, and has applied if it was acknowledged. A leader is told to stop
 * before its successor wins. Once faults end, a replica commits within 1.5 durations and 10 s.
 */
export class LeaseChecker {
  all = new Map();
  applied = new Set();
  replicas = undefined;

  constructor(sim) {
    this.sim = sim;
  }

  committed(sender, changes) {
    if ((sender.kind === 'settlement' || sender.kind === 'replica') && changes.some(needsFence)) this.fenced(sender);
    for (const { before, after } of changes) {
      if (after?.pk === 'RELAY') this.counted(before, after);
      if ((after ?? before).sk === 'LEASE') this.leaseChanged(before, after);
    }
  }

  fenced({ name, leads }) {
    const { term, paused, revoked, holder } = this.all.get(leads?.lease) ?? {};
    if (!leads || leads.term !== term) {
      this.sim.violate('P1', `A write of ${name} in term ${leads?.term} committed after term ${term} was won.`);
    } else if (paused || revoked || !holder) {
      this.sim.violate('P1', `A write of ${name} committed under a lease that was paused, revoked or released.`);
    }
  }

  leaseChanged(before, after) {
    const won = after?.holder !== undefined && after.holder !== before?.holder;
    if (after?.term !== (before?.term ?? 0) + Number(won)) {
      return this.sim.violate(
        'P1',
        `The term went from ${before?.term} to ${after?.term}, ${won ? 'with' : 'without'} a win.`,
      );
    }
    const name = after.pk.slice('LEASE#'.length);
    const { term, holder, paused, revoked } = after;
    this.all.set(name, { name, term, holder, paused, revoked });
    if (name === this.replicas?.name && (won || revoked !== before?.revoked)) this.replicas.upsetAt = this.sim.time.now;
  }

  counted(before, { count, id }) {
    if (this.applied.has(id)) this.sim.violate('P1', `Commit ${id} applied twice.`);
    if (count !== (before?.count ?? 0) + 1) this.sim.violate('P1', `Commit ${id} overwrote one that it had not read.`);
    this.applied.add(id);
    this.replicas.onCommit?.();
  }

  acknowledged(id) {
    if (!this.applied.has(id)) this.sim.violate('P1', `Commit ${id} was acknowledged, and has not applied.`);
  }

  believesItLeads(name, term) {
    const latest = this.all.get(name).term;
    if (term !== latest) this.sim.violate('P1', `The leader of term ${term} was still at work in term ${latest}.`);
  }

  expectReplicas(name, durationMs) {
    this.replicas = { name, boundMs: (1.5 * durationMs) / SLOWEST_RATE + REQUESTS_MS, upsetAt: 0, recovered: false };
  }

  /** The bound starts again if a dead replica's campaign, or a revoke, lands late. */
  awaitCommit(name, done) {
    const { sim, replicas } = this;
    const check = () => {
      if (replicas.recovered) return;
      const leftMs = replicas.upsetAt + replicas.boundMs - sim.time.now;
      if (leftMs >= 1) sim.time.after(leftMs, check);
      else sim.violate('recovery', `No replica has committed under ${name} for ${Math.round(replicas.boundMs)} ms.`);
    };
    replicas.upsetAt = sim.time.now;
    replicas.onCommit = () => {
      replicas.recovered = true;
      done();
    };
    check();
  }

  hasRecovered() {
    return this.replicas?.recovered ?? true;
  }
}
