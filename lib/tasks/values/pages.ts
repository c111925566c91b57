import { Fault } from '../../core/errors.js';
import { inParallel } from '../../core/in-parallel.js';
import type { Cipher } from '../../core/ports.js';
import type { Runtime } from '../../core/runtime.js';
import { optimistically } from '../../table/optimistic.js';
import { expiresAt, readRecord } from '../../table/records.js';
import type { Item, Key, Table } from '../../table/table.js';

/** A value, or a value with a note about it. */
export type Entry = string | readonly [value: string, note: string];

/** Sorted, distinct entries in numbered pages. A run never changes once it is written, and this holds no value. */
export type Run = { readonly id: string; readonly pages: number; readonly count: number };

export type PageId = readonly [run: string, page: number];

export interface PageStore {
  get(run: string, page: number, signal: AbortSignal): Promise<readonly Entry[]>;
  /** In one request, and in the order of `ids`. A page that is not stored is undefined. */
  getMany(ids: readonly PageId[], signal: AbortSignal): Promise<(readonly Entry[] | undefined)[]>;
  /** May be repeated, always with the same entries. */
  put(run: string, page: number, entries: readonly Entry[]): Promise<void>;
}

type PageRecord = Key & { readonly format: 1; readonly sealed: string };

export function valuesPartition(jobId: string): string {
  return `VALUES#${jobId}`;
}

export function runIdOf({ sk }: Key): string {
  return sk.slice(0, sk.indexOf('#'));
}

export function required(page: readonly Entry[] | undefined): readonly Entry[] {
  if (!page) throw new Fault('unavailable', 'A page of linked values is not in the control table.');
  return page;
}

/** Pages in the control table, sealed under the key of their owner: a job, or a plan, whose pages expire. */
export function sealedPages(
  deps: { readonly table: Table } & Pick<Runtime, 'clock' | 'random'>,
  owner: string,
  cipher: Cipher,
  endsAt?: number,
): PageStore {
  const keyOf = (run: string, page: number): Key => ({ pk: valuesPartition(owner), sk: `${run}#${page}` });
  const open = (item: Item | undefined): readonly Entry[] | undefined => {
    const record = readRecord<PageRecord>(item, 1);
    return record && (cipher.open(record.sealed) as readonly Entry[]);
  };
  return {
    get: async (run, page, signal) => required(open(await deps.table.get(keyOf(run, page), signal))),
    async getMany(ids, signal) {
      const keys = ids.map((id) => keyOf(...id));
      return (await deps.table.getMany(keys, signal)).map(open);
    },
    async put(run, page, entries) {
      // safeguard: sealed-values
      const sealed = cipher.seal(entries);
      const put: PageRecord = { ...keyOf(run, page), format: 1, sealed, ...(endsAt && expiresAt(endsAt)) };
      await optimistically(deps, async () => ({ writes: [{ put }], result: undefined }));
    },
  };
}

const WRITES_IN_FLIGHT = 8;

/** Holds the first `maxCharacters` of pages in memory, and stores those only on `flush`. */
export function bufferedPages(store: PageStore, maxCharacters: number): PageStore & { flush(): Promise<void> } {
  const held = new Map<string, readonly Entry[]>();
  const unstored: Parameters<PageStore['put']>[] = [];
  const heldAt = (run: string, page: number): readonly Entry[] | undefined => held.get(`${run}#${page}`);
  let room = maxCharacters;
  return {
    get: async (run, page, signal) => heldAt(run, page) ?? store.get(run, page, signal),
    async getMany(ids, signal) {
      const missing = ids.filter((id) => !heldAt(...id));
      const read = missing.length > 0 ? await store.getMany(missing, signal) : [];
      return ids.map((id) => heldAt(...id) ?? read[missing.indexOf(id)]);
    },
    async put(run, page, entries) {
      if (room >= 0) room -= JSON.stringify(entries).length;
      if (room < 0) return store.put(run, page, entries);
      held.set(`${run}#${page}`, entries);
      unstored.push([run, page, entries]);
    },
    async flush() {
      await inParallel(unstored, WRITES_IN_FLIGHT, (page) => store.put(...page));
      unstored.length = 0;
    },
  };
}
