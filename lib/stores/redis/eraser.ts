import { inBatches } from '../../core/batches.js';
import type { Eraser, StoreContext } from '../store.js';
import { Database, type Found, type Position } from './database.js';
import type { RedisConfig } from './kind.js';
import { removeAll, type Step, sum } from './removal.js';
import { Selection } from './selection.js';

/** The server is idle while the worker checks its claim between pages, so they are few. */
const PAGE = 100_000;
const KEYS_PER_UNLINK = 1000;

function unlinking({ primary, keys }: Found, clustered: boolean): Step {
  // A cluster refuses a command whose keys are in different slots, so there each key has its own, in one pipeline.
  const unlink = (): Promise<number>[] =>
    inBatches(keys, clustered ? 1 : KEYS_PER_UNLINK).map((batch) => primary.connection.send('UNLINK', ...batch));
  return { primary, size: keys.length, send: async () => sum(await Promise.all(unlink())) };
}

export function redisEraser(context: StoreContext<RedisConfig>): Eraser {
  const database = new Database(context, 'erase');
  const selection = new Selection(context, database);
  return {
    async list(cursor, limit, signal) {
      const from = cursor as Position | undefined;
      const { topology, found, count, lastStep, next } = await selection.own(from, Math.min(limit, PAGE), signal);
      // SCAN takes no limit. Repeated after this page is erased, its last step finds the keys that did not fit.
      const excess = Math.max(0, count - limit);
      const listed = found.map((step) =>
        step === found.at(-1) ? { ...step, keys: step.keys.slice(0, step.keys.length - excess) } : step,
      );
      const steps = listed.map((step) => unlinking(step, topology.clustered));
      return {
        size: count - excess,
        next: excess > 0 ? lastStep : next,
        nextIsIndependent: excess === 0,
        erase: (signal) => database.write(signal, () => removeAll(steps, context.permit)),
      };
    },
    close: async () => database.close(),
  };
}
