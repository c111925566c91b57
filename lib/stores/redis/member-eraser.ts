import { inBatches } from '../../core/batches.js';
import type { Eraser, StoreContext } from '../store.js';
import { Database } from './database.js';
import type { RedisConfig } from './kind.js';
import { Members, type Membership } from './members.js';
import { removeAll, type Step } from './removal.js';
import type { SweepPosition } from './sweep.js';

const MEMBERS_PER_STEP = 1000;

function stepsFor(found: readonly Membership[]): Step[] {
  return [...new Set(found.map(({ primary }) => primary))].flatMap((primary) =>
    inBatches(
      found.filter((each) => each.primary === primary),
      MEMBERS_PER_STEP,
    ).map((batch) => ({
      primary,
      size: batch.length,
      // LREM counts each copy of an element.
      send: async () =>
        (await Promise.all(batch.map(({ removal }) => primary.connection.send<number>(...removal)))).filter(Boolean)
          .length,
    })),
  );
}

export function memberEraser(context: StoreContext<RedisConfig>, template: string): Eraser {
  const database = new Database(context, 'erase');
  const members = new Members(context, database, template);
  return {
    async list(cursor, limit, signal) {
      const from = (cursor ?? {}) as SweepPosition;
      const { found, next } = await members.own(from, limit, signal);
      // Repeated after this page is erased, the same stretch finds the members that did not fit.
      const fits = found.length <= limit;
      const listed = found.slice(0, limit);
      return {
        size: listed.length,
        next: fits ? next : from,
        nextIsIndependent: fits,
        erase: (signal) => database.write(signal, () => removeAll(stepsFor(listed), context.permit)),
      };
    },
    close: async () => database.close(),
  };
}
