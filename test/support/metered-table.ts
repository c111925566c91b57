import { MemoryTable } from './memory-table.js';

/** As DynamoDB counts it. */
export function sizeOf(value): number {
  if (typeof value === 'string') return Buffer.byteLength(value);
  if (typeof value === 'number') return Math.ceil(String(value).length / 2) + 1;
  if (typeof value !== 'object' || value === null) return 1;
  const nameBytes = (name: string) => (Array.isArray(value) ? 0 : name.length);
  return Object.entries(value).reduce((sum, [name, each]) => sum + 1 + nameBytes(name) + sizeOf(each), 3);
}

export const unitsOf = (bytes: number, unit: number) => Math.max(1, Math.ceil(bytes / unit));

const READ_UNIT = 4096;
/** About what fits in DynamoDB's page of 1 MB. */
const PAGE = 500;

/** Counts what is asked of it. */
export class MeteredTable extends MemoryTable {
  used = { requests: 0, itemsRead: 0, readUnits: 0, itemsWritten: 0 };

  partitions = new Map();

  constructor() {
    super(PAGE);
  }

  /** What has been used since the last call. */
  takeUsed() {
    const { used } = this;
    this.used = { requests: 0, itemsRead: 0, readUnits: 0, itemsWritten: 0 };
    return used;
  }

  read(items: number, units: number) {
    this.used.requests++;
    this.used.itemsRead += items;
    this.used.readUnits += units;
  }

  async get(key) {
    return (await this.getMany([key]))[0];
  }

  async getMany(keys) {
    const items = await super.getMany(keys);
    const distinct = [...new Map(keys.map(({ pk, sk }, n) => [`${pk} ${sk}`, items[n]])).values()];
    this.read(
      distinct.length,
      distinct.reduce((sum, item) => sum + unitsOf(sizeOf(item), READ_UNIT), 0),
    );
    return items;
  }

  async query(query) {
    const page = await super.query(query);
    this.read(page.items.length, unitsOf(sizeOf(page.items), READ_UNIT) / (query.index ? 2 : 1));
    return page;
  }

  /** Spares each query a pass over the whole table, which would count as the caller's CPU. */
  membersOf(partition, by) {
    if (!this.partitions.has(by.partition)) {
      const members = new Map();
      for (const item of this.items.values()) {
        const key = item[by.partition];
        if (item[by.sort] !== undefined)
          members
            .set(key, members.get(key) ?? [])
            .get(key)
            .push(item);
      }
      this.partitions.set(by.partition, members);
    }
    return this.partitions.get(by.partition).get(partition) ?? [];
  }

  transact(writes) {
    this.partitions.clear();
    this.used.requests++;
    this.used.itemsWritten += writes.length;
    return super.transact(writes);
  }
}
