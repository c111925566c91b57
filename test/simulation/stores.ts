import { Unverifiable } from '../../lib/stores/store.js';
import { aliasOf, LINKED, PLACES, REFERENCED_BY } from './catalogs.js';
import { allOf, locatorsOf, ownTest } from './locators.js';
import { foreignError, Service } from './network.js';
import { Scans } from './scans.js';
import { MINUTE, SECOND, SECRET } from './units.js';

const PAGE = 2;

const byKey = (a, b) => (a.key < b.key ? -1 : 1);
const heightOf = (table) => Math.max(-1, ...(REFERENCED_BY[table] ?? []).map(heightOf)) + 1;

const between = (rows, after = '', until = undefined) =>
  rows.filter(({ key }) => key > after && !(key > until)).sort(byKey);

function pageOf(rows, after, until = undefined, size = PAGE) {
  const rest = between(rows, after, until);
  return { rows: rest.slice(0, size), next: rest.length > size ? rest[size - 1].key : undefined };
}

/** The product's data. Each row knows whose it is, which the store ports never look at. */
export class Stores {
  places = new Map();
  services = new Map();
  parts = 0;

  constructor(sim) {
    this.sim = sim;
    this.scans = new Scans(sim);
  }

  place(name) {
    if (!this.places.has(name)) {
      const host = LINKED[name]?.kind === 'postgres' ? 'database' : name;
      if (!this.services.has(host)) {
        this.services.set(host, new Service(this.sim, host, { timeoutMs: 30 * SECOND, outage: 'store outage' }));
      }
      this.places.set(name, { rows: new Map(), service: this.services.get(host), blindUntil: 0, unreadableUntil: 0 });
    }
    return this.places.get(name);
  }

  /** Generations use the same names, so that a stale delete can hit a later one's row. */
  put(place, { tenant, generation, name }) {
    const prefix = PLACES[place].prefix
      .replace('{tenant}', tenant)
      .replace('{alias.crm}', aliasOf(tenant))
      .replace('{generation}', generation);
    const key = `${prefix}${SECRET}${name}`;
    this.sim.note?.(place, `takes ${key} of generation ${generation}`);
    this.place(place).rows.set(key, { key, tenant, generation, name, writtenAt: this.sim.time.now });
  }

  rowsIn(place) {
    return [...this.place(place).rows.values()];
  }

  open(process, { target }) {
    const { service } = this.place(target.id);
    const refusing = (answer) => () =>
      this.sim.fault('store refusal', target.id) ? foreignError('AccessDenied') : answer();
    return {
      service,
      read: (answer, signal) => service.read(process, refusing(answer), signal),
      write: (answer, signal) => service.request(process, refusing(answer), signal),
    };
  }

  /** `deployed` is the release that the invocation began with. */
  openEraser(process, request, deployed) {
    const { sim } = this;
    const own = sim.cloud.releases.get(request.catalog.version);
    const { service, read, write } = this.open(process, request);
    const members = request.targets.toSorted((a, b) => heightOf(a.id) - heightOf(b.id));
    const erase = (order, listed) => {
      const { rows } = this.place(order.place);
      const found = listed.filter((key) => rows.has(key));
      sim.note?.(process.name, `erases from ${order.place}: ${found.join(', ') || 'nothing'}`);
      const landed = found.map((key) => rows.get(key));
      sim.checker.erasure.landed(order, landed);
      sim.checker.parts.landed(order, landed);
      for (const key of found) {
        rows.get(key).goneAt = sim.time.now;
        rows.delete(key);
      }
      return { deleted: found.length, alreadyAbsent: listed.length - found.length };
    };
    const nextIsIndependent = sim.dice.chance(0.5);
    let erasedAt = 0;
    const followingOf = ({ at, part }) => (part === undefined && at + 1 < members.length ? { at: at + 1 } : undefined);
    const list = (tests, limit, { at = 0, after, until, part } = {}) => {
      const { id: place, resource } = members[at];
      // The linked places hold only a few rows, and must still be divided.
      const size = Math.min(limit, sim.plan.isLarge && LINKED[place] ? 1 : PAGE);
      const { rows, next } = pageOf(this.rowsIn(place).filter(tests[at]), after, until, size);
      const following = followingOf({ at, part });
      if (rows.length === 0 && following) return list(tests, limit, following);
      if (rows.length === 0) sim.checker.parts.ended.add(part);
      const listedAt = sim.time.now;
      const listed = rows.map(({ key }) => key);
      const attempt = sim.checker.brakes.listed(request.purpose, listed.length);
      const order = {
        jobId: request.purpose,
        place,
        own,
        deployed,
        attempt,
        ...sim.checker.links.dueTests(request.purpose),
      };
      return {
        size: listed.length,
        resources: [resource],
        next: next ? { at, after: next, until, part } : following,
        nextIsIndependent,
        erase: async (signal) => {
          // A page that was listed ahead must be checked after the one before it has been erased.
          sim.checker.erasure.sent(order, Math.max(listedAt, erasedAt));
          if (!sim.tableIsRestored) sim.checker.parts.sent(order, listed.length, listedAt);
          sim.meddler.runaway?.onErase(sim.checker.jobs.all.get(order.jobId));
          // As the SDK does when its first attempt times out.
          const resent = sim.fault('resent delete', process.name);
          if (resent) service.landLate(() => erase(order, listed));
          const erased = await write(() => erase(order, listed), signal);
          if (!next) sim.checker.parts.ended.add(part);
          if (sim.plan.isLarge && sim.dice.chance(part ? 0.4 : 0.9))
            await process.sleep(sim.dice.between(500, 3 * SECOND));
          erasedAt = sim.time.now;
          return resent ? { ...erased, inDoubt: true } : erased;
        },
      };
    };
    /** The cuts fall anywhere, so that parts are uneven, and some are empty. */
    const divide = (tests, { at, after, until, part }, count) => {
      const rows = between(this.rowsIn(members[at].id).filter(tests[at]), after, until);
      if (rows.length === 0) return undefined;
      const cuts = [...new Set(Array.from({ length: count - 1 }, () => sim.dice.pick(rows).key))].sort();
      sim.count(part ? 'division of a part' : 'division', process.name);
      const parts = [after, ...cuts].map((after, n) => ({ at, after, until: cuts[n] ?? until, part: ++this.parts }));
      return { parts, rest: followingOf({ at, part }) };
    };
    const ownTests = (signal) =>
      Promise.all(
        members.map(async ({ resource }) =>
          this.scans.listedOnly(request, await ownTest(request, resource, signal), signal),
        ),
      );
    return {
      divide: async (cursor, count, signal) => {
        const tests = await ownTests(signal);
        return read(() => divide(tests, cursor, count), signal);
      },
      list: async (cursor, limit, signal) => {
        const tests = await ownTests(signal);
        if (cursor === undefined && members.some(({ id }) => LINKED[id]))
          sim.meddler.onValuesRead(request.purpose, process);
        return read(() => list(tests, limit, cursor), signal);
      },
      close: async () => {},
    };
  }

  openInspector(process, request) {
    const { sim } = this;
    const { read } = this.open(process, request);
    const nameOf = (resource) => request.targets.find((target) => target.resource === resource).id;
    const inspect = (name, isOwn, cursor) => {
      const place = this.place(name);
      if (sim.fault('store unverifiable', name)) place.blindUntil = sim.disturb(sim.dice.spread(SECOND, 5 * MINUTE));
      if (sim.time.now < place.blindUntil) return { status: 'unverifiable', why: 'The index is closed.' };
      if (cursor === undefined && sim.dice.chance(0.1)) return { status: 'unfinished', next: `${SECRET}cursor` };
      const rows = this.rowsIn(name);
      const count = rows.filter(isOwn).length;
      sim.note?.(process.name, `sees ${count} in ${name}`);
      sim.checker.evidence.looked(request.purpose, name);
      return count > 0 ? { status: 'present', count } : { status: 'absent' };
    };
    const describe = async (_signal, table) => ({ referencedBy: REFERENCED_BY[table] ?? [] });
    return {
      inspect: async (cursor, signal, resource) => {
        if (this.scans.covers(request)) return this.scans.inspect(process, request, cursor, signal);
        const isOwn = await ownTest(request, resource, signal);
        return read(() => inspect(nameOf(resource), isOwn, cursor), signal);
      },
      describe: request.target.config.kind === 'postgres' ? describe : undefined,
      drift: (signal) => read(() => [], signal),
      close: async () => {},
    };
  }

  openCoverage(process, request) {
    const { read } = this.open(process, request);
    const report = () => {
      const items = request.targets.flatMap(({ id }) => this.rowsIn(id)).length;
      return { reads: items, report: { findings: [], items, hasStructure: true, own: {}, notSearched: [] } };
    };
    const page = async (cursor, _limit, signal) => {
      if (!this.scans.covers(request)) return read(report, signal);
      const { reads, next } = await this.scans.page(process, request, cursor, signal);
      return next === undefined ? report() : { reads, next };
    };
    return { page, close: async () => {} };
  }

  openLinkReader(process, request) {
    const { sim } = this;
    const { read } = this.open(process, request);
    const select = (table, test, cursor, signal) =>
      read(() => {
        const place = this.place(table);
        if (sim.fault('unreadable source', table)) place.unreadableUntil = sim.disturb(sim.dice.spread(20, 5 * MINUTE));
        if (sim.time.now < place.unreadableUntil) return new Unverifiable('The column is missing.');
        const { rows, next } = pageOf(this.rowsIn(table).filter(test), cursor);
        return { rows: rows.map(({ key, fields }) => ({ key, fields: { ...fields } })), next };
      }, signal);
    return {
      async collect({ resource, field = 'id', way, input }, cursor, signal) {
        sim.checker.links.collected(request.purpose, process);
        const { finder } = locatorsOf(request.catalog.resources[resource])[way];
        const inputs = input ? await allOf(input, signal) : [undefined];
        const finds = (row) => (value) => finder(request.subject, value)(row);
        const { rows, next } = await select(resource, (row) => inputs.some(finds(row)), cursor, signal);
        return { values: rows.map((row) => ({ value: row.fields[field], via: inputs.find(finds(row)) })), next };
      },
      async heldByOthers({ resource, field = 'id' }, candidates, cursor, signal) {
        const [values, isOwn] = [await allOf(candidates, signal), await ownTest(request, resource, signal)];
        const isOthers = (row) => values.includes(row.fields[field]) && !isOwn(row);
        const { rows, next } = await select(resource, isOthers, cursor, signal);
        return { values: rows.map(({ fields }) => fields[field]), next };
      },
      close: async () => {},
    };
  }
}
