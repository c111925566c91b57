import { ownTest } from './locators.js';
import { SECOND } from './units.js';

/** The place whose inspection has to scan, in the runs that have scans. */
const SCANNED = 'rows';
/** At the default rate such a page takes 8 s, and three make the store large. */
const LARGE_PAGE_READS = 400_000;

/** Reads of a whole place, through the product's shared scans. Rows may be written behind the cursor, as on AWS. */
export class Scans {
  readers = new WeakMap();
  lastReadAt = 0;

  constructor(sim) {
    this.sim = sim;
  }

  covers({ target }) {
    return this.sim.plan.scans !== undefined && target.id === SCANNED;
  }

  async page(process, request, cursor, signal) {
    const { sim } = this;
    const { pageRows, isLarge, isSlow } = sim.plan.scans;
    const { read } = sim.stores.open(process, request);
    const store = {
      name: SCANNED,
      async page(after = '', _size, signal) {
        if (isSlow) await process.sleep(sim.dice.spread(SECOND, 25 * SECOND));
        return read(() => {
          sim.stores.scans.lastReadAt = sim.time.now;
          const rest = sim.stores.rowsIn(SCANNED).filter(({ key }) => key > after);
          const items = rest.sort((a, b) => (a.key < b.key ? -1 : 1)).slice(0, pageRows);
          const next = rest.length > pageRows ? items.at(-1).key : undefined;
          return { items, reads: isLarge ? LARGE_PAGE_READS : items.length, next };
        }, signal);
      },
    };
    const page = await request.scanFor(request.target)(store, cursor, signal);
    if (page.items.length > 0 && (this.readers.get(page.items) ?? request.purpose) !== request.purpose) {
      sim.count('shared page');
    }
    this.readers.set(page.items, request.purpose);
    return page;
  }

  async inspect(process, request, cursor, signal) {
    const isOwn = await ownTest(request, request.target.resource, signal);
    const { items, next } = await this.page(process, request, cursor, signal);
    const listed = items.filter(isOwn).map(({ key }) => key);
    if (next === undefined) this.sim.checker.evidence.looked(request.purpose, SCANNED, 'scan');
    if (listed.length > 0) return { status: 'present', count: listed.length, next, listed };
    return next === undefined ? { status: 'absent', listed } : { status: 'unfinished', next, listed };
  }

  /** Narrows an eraser's test to the rows that the last scan listed, if it was given any. */
  async listedOnly({ listed }, isOwn, signal) {
    if (!listed) return isOwn;
    const keys = new Set();
    for (let page = 0; page < listed.pages; page++) for (const key of await listed.page(page, signal)) keys.add(key);
    return (row) => keys.has(row.key) && isOwn(row);
  }
}
