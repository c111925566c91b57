import { Fault } from '../../lib/core/errors.js';
import { INDEXES, MAX_WRITES, type Table } from '../../lib/table/table.js';

const MAX_ITEM_BYTES = 400_000;
const idOf = ({ pk, sk }) => `${pk}\0${sk}`;
const keyOf = (write) => write.put ?? write.update ?? write.delete ?? write.check;
const pick = (item, names) => Object.fromEntries(names.map((name) => [name, item[name]]));

/** Of what has been through JSON once, and many times as fast as going through it again. */
function copy(value) {
  if (typeof value !== 'object' || value === null) return value;
  if (Array.isArray(value)) return value.map(copy);
  const result = { ...value };
  for (const name in result) if (typeof result[name] === 'object') result[name] = copy(result[name]);
  return result;
}

function holds(condition, item) {
  if (condition.anyOf) return condition.anyOf.some((each) => holds(each, item));
  return Object.entries(condition.equals).every(([name, value]) => item?.[name] === value);
}

function inRange(value, sort) {
  if (!sort) return true;
  return 'prefix' in sort ? value.startsWith(sort.prefix) : sort.from <= value && value <= sort.to;
}

/** The table port in memory. test/table/contract.test.ts holds it to DynamoDB's behaviour. */
export class MemoryTable implements Table {
  items = new Map();

  /** Small pages by default, so that code which forgets `next` fails. `handOut` makes what a read answers. */
  constructor(
    public pageSize = 25,
    private handOut = copy,
  ) {}

  all() {
    return [...this.items.values()].map(copy);
  }

  async get(key) {
    return this.handOut(this.items.get(idOf(key)));
  }

  async getMany(keys) {
    return keys.map((key) => this.handOut(this.items.get(idOf(key))));
  }

  membersOf(partition, by) {
    const members = [];
    for (const item of this.items.values()) {
      if (item[by.partition] === partition && item[by.sort] !== undefined) members.push(item);
    }
    return members;
  }

  async query({ index, partition, sort, descending, limit = Infinity, after }) {
    const by = index ? INDEXES[index] : { partition: 'pk', sort: 'sk' };
    const keys = ['pk', 'sk', by.partition, by.sort];
    const rank = (item) => `${item[by.sort]}\0${idOf(item)}`;
    const follows = (a, b) => (descending ? rank(a) < rank(b) : rank(a) > rank(b));
    const size = Math.min(limit, this.pageSize);
    const page = this.membersOf(partition, by)
      .filter((item) => inRange(item[by.sort], sort) && (!after || follows(item, after)))
      .sort((a, b) => (follows(a, b) ? 1 : -1))
      .slice(0, size);
    return {
      items: page.map((item) => (by.keysOnly ? pick(item, keys) : this.handOut(item))),
      next: page.length === size ? pick(page.at(-1), keys) : undefined,
    };
  }

  async transact(writes) {
    const ids = writes.map((write) => idOf(keyOf(write)));
    if (ids.length === 0 || ids.length > MAX_WRITES || new Set(ids).size < ids.length) {
      throw new Fault('refused', 'ValidationException');
    }
    const failed = writes.flatMap((write, index) => {
      const current = this.items.get(ids[index]);
      return write.if && !holds(write.if, current) ? [{ index, current: copy(current) }] : [];
    });
    if (failed.length > 0) return { status: 'condition-failed', failed };

    const results = writes.map((write, index) =>
      JSON.stringify(
        write.update ? { ...this.items.get(ids[index]), ...pick(write.update, ['pk', 'sk']), ...write.set } : write.put,
      ),
    );
    if (results.some((text) => text?.length > MAX_ITEM_BYTES)) {
      throw new Fault('refused', 'ValidationException');
    }
    writes.forEach((write, index) => {
      if (write.delete) this.items.delete(ids[index]);
      else if (results[index]) this.items.set(ids[index], JSON.parse(results[index]));
    });
    return { status: 'committed' };
  }
}
