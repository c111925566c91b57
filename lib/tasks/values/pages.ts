import { Fault } from '../../core/errors.js';
import { inParallel } from '../../core/in-parallel.js';
import type { Cipher } from '../../core/ports.js';
import type { Runtime } from '../../core/runtime.js';
import { optimistically } from '../../table/optimistic.js';
import { expiresAt, readRecord } from '../../table/records.js';
import type { Key, Table } from '../../table/table.js';

/** A value, or a value with a note about it. */
export type Entry = string | readonly [value: string, note: string];

/** Sorted, distinct entries in numbered pages. A run never changes once it is written, and this holds no value. */
export type Run = { readonly id: string; readonly pages: number; readonly count: number };

export interface PageStore {
  get(run: string, page: number, signal: AbortSignal): Promise<readonly Entry[]>;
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

/** Pages in the control table, sealed under the key of their owner: a job, or a plan, whose pages expire. */
export function sealedPages(
  deps: { readonly table: Table } & Pick<Runtime, 'clock' | 'random'>,
  owner: string,
  cipher: Cipher,
  endsAt?: number,
): PageStore {
  const keyOf = (run: string, page: number): Key => ({ pk: valuesPartition(owner), sk: `${run}#${page}` });
  return {
    async get(run, page, signal) {
      const record = readRecord<PageRecord>(await deps.table.get(keyOf(run, page), signal), 1);
      if (!record) throw new Fault('unavailable', 'A page of linked values is not in the control table.');
      return cipher.open(record.sealed) as readonly Entry[];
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
  const held = new Map<string, Parameters<PageStore['put']>>();
  let room = maxCharacters;
  return {
    get: async (run, page, signal) => held.get(`${run}#${page}`)?.[2] ?? store.get(run, page, signal),
    async put(run, page, entries) {
      room -= JSON.stringify(entries).length;
      if (room < 0) await store.put(run, page, entries);
      else held.set(`${run}#${page}`, [run, page, entries]);
    },
    async flush() {
      await inParallel([...held.values()], WRITES_IN_FLIGHT, (page) => store.put(...page));
    },
  };
}
