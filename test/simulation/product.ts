import { ingest } from '../../lib/settlement/ingest.js';
import { wakeFor, wakeSettlement } from '../../lib/settlement/shards.js';
import { GuardCheck, TenantClosedError } from '../../lib/tenants/guard-check.js';
import { LAYOUTS, PLACES, TENANTS } from './catalogs.js';
import { EPOCH, MINUTE, SECOND, SECRET } from './units.js';

const ROW_NAMES = ['a', 'b', 'c'];
/** From asking the guard to sending the write. */
const WRITE_TIMEOUT_MS = 10 * SECOND;

/** The SaaS product: it writes its tenants' data, copies it about, and bills them. */
export class Product {
  entries = 0;

  constructor(sim) {
    this.sim = sim;
    this.places = [...LAYOUTS[sim.plan.release.layout].filter((place) => PLACES[place]), 'archive'];
  }

  start() {
    const { dice, time, plan, stores } = this.sim;
    for (const tenant of TENANTS.slice(plan.startsEmpty ? 1 : 0)) {
      for (const place of this.places) {
        for (const name of ROW_NAMES.slice(0, dice.between(1, 3))) stores.put(place, { tenant, generation: 1, name });
      }
    }
    for (const tenant of plan.isLarge ? TENANTS.slice(plan.startsEmpty ? 1 : 0, 2) : []) {
      for (let n = dice.between(4, 24); n > 0; n--) stores.put('rows', { tenant, generation: 1, name: `bulk-${n}` });
    }
    this.sim.linked.start();
    // As they were at the start, for a restore.
    this.backup = stores.rowsIn('rows');
    const sometime = (act) => time.after(dice.spread(10 * SECOND, plan.faultsUntil) - 10 * SECOND, act);
    time.after(0, () => this.bill(TENANTS[0]));
    for (let left = dice.between(1, 3); left > 0; left--) sometime(() => this.bill(this.anyTenant()));
    for (let left = dice.between(0, 3); left > 0; left--) sometime(() => this.write(this.anyTenant()));
  }

  anyTenant() {
    return this.sim.dice.chance(0.6) ? TENANTS[0] : this.sim.dice.pick(TENANTS);
  }

  /** A server that keeps one guard. While faults last it writes again, both within the guard's cache and long after. */
  write(tenant) {
    const { sim } = this;
    const { dice } = sim;
    const handler = async (deps, _budget, process) => {
      const { policy } = await deps.currentCatalog();
      const guard = new GuardCheck({ ...deps, policy });
      await this.writeThrough(guard, tenant, process);
      for (let left = dice.between(0, 3); left > 0; left--) {
        await process.sleep(dice.chance(0.6) ? dice.spread(20, 6 * SECOND) : dice.between(SECOND, 25 * MINUTE));
        if (!sim.isFaulty) return;
        await this.writeThrough(guard, tenant, process);
      }
    };
    return sim.cloud.invoke('product', handler, Number.POSITIVE_INFINITY);
  }

  async writeThrough(guard, tenant, process) {
    const { sim } = this;
    const deadline = sim.time.now + WRITE_TIMEOUT_MS;
    const open = await guard.assertOpen(tenant).catch((error) => {
      if (!(error instanceof TenantClosedError)) throw error;
    });
    if (!open || sim.time.now > deadline) return;
    const rows = ROW_NAMES.map((name) => ({ tenant, generation: open.generation, name }));
    await sim.stores.place('rows').service.request(process, () => {
      sim.checker.erasure.guardedWrite(rows[0]);
      for (const row of rows) this.store(row);
      sim.linked.write(rows[0]);
    });
  }

  store(row) {
    const { sim } = this;
    for (const place of this.places) {
      if (place.includes('@') && sim.fault('late replica', place)) this.copyLater(place, [row], 20 * MINUTE);
      else sim.stores.put(place, row);
    }
  }

  copyLater(place, rows, longestMs) {
    const { sim } = this;
    const ms = sim.dice.spread(20, longestMs);
    sim.disturb(ms);
    sim.time.after(ms, () => {
      for (const row of rows) sim.stores.put(place, row);
    });
  }

  /** Whatever brings data back does so best while a job is at work. */
  onJobChange(job) {
    const { sim, places } = this;
    const { tenant, generation } = job;
    if (sim.plan.linked) sim.linked.onJobChange(job);
    const own = (rows) => rows.filter((row) => row.tenant === tenant);
    const source = () => own(sim.stores.rowsIn('rows'));
    if (places.includes('search') && sim.fault('index rebuild', 'search'))
      this.copyLater('search', source(), 10 * MINUTE);
    if (places.includes('cache') && sim.fault('cache refill', 'cache')) this.copyLater('cache', source(), 10 * MINUTE);
    if (sim.fault('store restore', 'rows'))
      this.copyLater('rows', own(sim.plan.backups ? sim.backups.restorable() : this.backup), 20 * MINUTE);
    if (sim.plan.stubbornWriter && sim.isFaulty) sim.stores.put('rows', { tenant, generation, name: 'late' });
    if (sim.fault('unguarded write', 'product')) {
      const ms = sim.dice.spread(20, 3 * MINUTE);
      sim.disturb(ms);
      sim.time.after(ms, () => {
        this.store({ tenant, generation, name: 'late' });
        sim.linked.write(job);
      });
    }
  }

  newEntry(tenantId, minutesAhead = this.sim.dice.pick([0, 0, 0, -12, -12, -70, 12])) {
    const { dice, time } = this.sim;
    const id = ++this.entries;
    return {
      entryId: `${SECRET}entry-${id}`,
      tenantId,
      account: `${SECRET}${dice.pick(['sales', 'sales', 'sales', 'fees'])}`,
      currency: dice.chance(0.9) ? 'USD' : 'EUR',
      amount:
        BigInt(dice.between(1, 1000) * (id > 1 && dice.chance(0.2) ? -1 : 1)) * (dice.chance(0.05) ? 10n ** 20n : 1n),
      effectiveAt: EPOCH + time.now + minutesAhead * MINUTE,
    };
  }

  bill(tenant, minutesAhead = undefined) {
    const { dice } = this.sim;
    const entries = [
      this.newEntry(tenant, minutesAhead),
      ...(dice.chance(0.3) ? [this.newEntry(this.anyTenant())] : []),
    ];
    this.sim.checker.money.offered(entries);
    this.send(entries);
  }

  /** Sends again until it has an answer, and sometimes after that. */
  async send(entries) {
    const { sim } = this;
    const { value, failed } = await sim.cloud.api(`book ${entries.map(({ entryId }) => entryId)}`, async (deps) => {
      const { settlement } = await deps.currentCatalog();
      const result = await ingest(deps, settlement, entries);
      await Promise.all(result.closing.map((ref) => wakeSettlement(deps, wakeFor(ref, settlement))));
      return result;
    });
    if (value) sim.checker.money.acknowledged(entries);
    if (!failed && !(sim.isFaulty && sim.dice.chance(0.1))) return;
    const ms = sim.dice.spread(100, 5 * MINUTE);
    sim.disturb(ms);
    sim.time.after(ms, () => this.send(entries));
  }
}
