import { inBatches } from '../core/batches.js';
import { inParallel } from '../core/in-parallel.js';
import type { Item, Key, Table } from './table.js';

const KEYS_PER_REQUEST = 100;
const CONCURRENCY = 8;

interface Waiting {
  readonly keys: readonly Key[];
  resolve(items: (Item | undefined)[]): void;
  reject(error: unknown): void;
}

/** Gathers the gets that arrive while one is in flight into the next request. None is read before it was asked for. */
export function withBatchedGets(table: Table): Table {
  let waiting: Waiting[] = [];
  let busy = false;

  const send = async (batch: readonly Waiting[]): Promise<void> => {
    const requests = inBatches(
      batch.flatMap(({ keys }) => keys),
      KEYS_PER_REQUEST,
    );
    const items = (await inParallel(requests, CONCURRENCY, (keys) => table.getMany(keys))).flat();
    for (const { keys, resolve } of batch) resolve(items.splice(0, keys.length));
  };
  const drain = async (): Promise<void> => {
    busy = true;
    while (waiting.length > 0) {
      const batch = waiting;
      waiting = [];
      await send(batch).catch((error) => {
        for (const { reject } of batch) reject(error);
      });
    }
    busy = false;
  };
  const getMany = (keys: readonly Key[]): Promise<(Item | undefined)[]> =>
    new Promise((resolve, reject) => {
      waiting.push({ keys, resolve, reject });
      if (!busy) void drain();
    });

  return {
    getMany,
    get: async (key) => (await getMany([key]))[0],
    query: (query, signal) => table.query(query, signal),
    transact: (writes, signal) => table.transact(writes, signal),
  };
}
