import { toFault } from '../../lib/core/classify.js';
import { MemoryTable } from '../support/memory-table.js';
import { denial } from '../support/table-writes.js';
import { foreignError, Service } from './network.js';
import { EPOCH, MINUTE, SECOND } from './units.js';

const EMPTY_PAGE = { items: [] };
/** By kind of process. The others stand for the user's own code. */
const ROLES = {
  api: 'api',
  coordinator: 'coordinator',
  sweep: 'coordinator',
  eraser: 'eraser',
  verifier: 'verifier',
  settlement: 'settlement',
};

const idOf = (write) => {
  const { pk, sk } = write.put ?? write.update ?? write.delete ?? write.check;
  return `${pk}\0${sk}`;
};
/** The product's types keep it from changing a record that it has read, so a copy would only cost time. */
const asStored = (item) => item;
const isIndexed = (item) => item !== undefined && (item.duePk !== undefined || item.listPk !== undefined);
const outcomeOf = ({ errorClass }) => ({ status: errorClass === 'throttled' ? 'unavailable' : 'unknown' });

/** `MemoryTable` behind the network, with a second one as its lagging indexes. */
export class ControlTable {
  id = 'original';
  /** By item: when its latest change reaches the indexes. */
  indexedAt = new Map();
  glanced = undefined;

  constructor(sim) {
    this.sim = sim;
    this.base = new MemoryTable(sim.plan.pageSize, asStored);
    this.indexes = new MemoryTable(sim.plan.pageSize, asStored);
    const failure = (name) => toFault(foreignError(name));
    this.service = new Service(sim, 'table', { timeoutMs: 9 * SECOND, outage: 'table outage', failure });
  }

  connect(process) {
    const { sim, service, base, indexes } = this;
    const get = (key, signal) => service.read(process, () => base.get(key), signal);
    const getSoon = (key, signal) => process.sleep(sim.dice.spread(1, 100)).then(() => get(key, signal));
    return {
      get,
      getMany: (keys, signal) =>
        keys.length > 1 && sim.fault('torn read', process.name)
          ? Promise.all(keys.map((key) => getSoon(key, signal)))
          : keys.length === 0
            ? Promise.resolve([])
            : service.read(process, () => base.getMany(keys), signal),
      query: (query, signal) =>
        this.isSkipped(query)
          ? Promise.resolve(EMPTY_PAGE)
          : service.read(process, () => (query.index ? indexes : base).query(query), signal),
      transact: (writes, signal) => {
        const sender = { name: process.name, kind: process.kind, leads: process.leads, process };
        return service.request(process, () => this.apply(sender, writes), signal).catch(outcomeOf);
      },
    };
  }

  /** Half of all requests are for an empty partition of an index. Most of those are answered at once, without faults. */
  isSkipped({ index, partition }) {
    return index && !this.glance().partitions.has(partition) && !(this.sim.isFaulty && this.sim.dice.chance(0.03));
  }

  apply(sender, writes) {
    const { sim, base } = this;
    const denied = ROLES[sender.kind] && denial(ROLES[sender.kind], writes);
    if (denied) sim.violate('defect', denied);
    if (sim.fault('transaction conflict', sender.name)) return { status: 'conflict' };
    const ids = writes.map(idOf);
    const befores = ids.map((id) => base.items.get(id));
    const outcome = base.transact(writes);
    outcome.catch(() => sim.violate('defect', `${sender.name} sent a transaction that DynamoDB would refuse.`));
    const changes = ids
      .map((id, index) => ({ id, before: befores[index], after: base.items.get(id) }))
      .filter(({ before, after }) => before !== after);
    sim.note?.(sender.name, changes.length > 0 ? 'commits' : 'fails a condition', changes);
    for (const { id, before, after } of changes) if (isIndexed(before) || isIndexed(after)) this.index(id, after);
    if (changes.length > 0) sim.committed(sender, changes);
    return outcome;
  }

  index(id, item) {
    const { sim } = this;
    const { time } = sim;
    const show = () => {
      if (isIndexed(item)) this.indexes.items.set(id, item);
      else this.indexes.items.delete(id);
      this.glanced = undefined;
    };
    const lagsUntil = sim.fault('index lag', 'table') ? sim.disturb(sim.dice.spread(50, 3 * MINUTE)) : -1;
    const at = Math.max(lagsUntil, this.indexedAt.get(id) ?? -1);
    if (at < time.now) return show();
    sim.note?.('table', `indexes ${id.replace('\0', ' ')} in ${at - time.now} ms`);
    this.indexedAt.set(id, at);
    time.after(at - time.now, show);
  }

  /** The partitions that the indexes have, and when each function's tick first has something due. */
  glance() {
    if (this.glanced) return this.glanced;
    const partitions = new Set();
    const due = { sweep: Number.POSITIVE_INFINITY, settlement: Number.POSITIVE_INFINITY };
    for (const { duePk, dueSk, listPk } of this.indexes.items.values()) {
      partitions.add(duePk).add(listPk);
      if (duePk?.startsWith('JOBS')) due.sweep = Math.min(due.sweep, Date.parse(dueSk) - EPOCH);
      else if (duePk && !duePk.startsWith('TASKS')) due.settlement = Math.min(due.settlement, Number(dueSk) - EPOCH);
    }
    this.glanced = { partitions, due };
    return this.glanced;
  }

  backUp() {
    return new Map(this.base.items);
  }

  restore(backup) {
    this.id = 'restored';
    this.base.items = backup;
    this.indexes.items = new Map([...backup].filter(([, item]) => isIndexed(item)));
    this.glanced = undefined;
  }
}
