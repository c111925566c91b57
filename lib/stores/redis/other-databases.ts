import type { Coverage, Drift } from '../coverage/coverage.js';
import { readerOf } from '../coverage/reading.js';
import { parseTemplate } from '../shared/template.js';
import type { StoreContext } from '../store.js';
import { Database, type Position } from './database.js';
import { keyTestOf, type RedisConfig, storeOf } from './kind.js';
import { scanFor } from './search.js';

type Progress = {
  /** Those still to be read. `at` is within the first. */
  readonly databases: readonly number[];
  readonly at?: Position;
  /** Each database and template that a key was seen to fit. */
  readonly seen: readonly (readonly [number, string])[];
};

/**
 * Looks for keys of a locator's shape in the server's databases that no resource names. Those may be another
 * application's, so nothing else in them has to be accounted for.
 */
export function otherDatabases(context: StoreContext<RedisConfig>): Coverage {
  const { config, peers, isDeclared } = context;
  const catalogued = new Set(Object.values(peers).map((peer) => storeOf(peer)));
  const shapes = Object.values(peers)
    .filter((peer) => !peer.member && storeOf(peer) === storeOf(config))
    .map(keyTestOf)
    // A link with no text around it fits every key.
    .filter(({ template }) => parseTemplate(template).some(({ type }) => type !== 'link'))
    .map((locator) => ({ template: locator.template, read: readerOf(locator, context) }));
  const opened = new Map<number | undefined, Database>();

  function open(number?: number): Database {
    const database = opened.get(number) ?? new Database(context, 'inspect', number);
    opened.set(number, database);
    return database;
  }

  async function start(signal: AbortSignal): Promise<Progress> {
    const { primaries } = await open().read(signal, () => open().topology(signal));
    const inUse = new Set(primaries.flatMap(({ databases }) => databases));
    return { databases: [...inUse].filter((number) => !catalogued.has(storeOf(config, number))), seen: [] };
  }

  function findingOf([number, template]: readonly [number, string]): Drift {
    const store = storeOf(config, number);
    const why = `The database ${store} also has keys of the shape ${template}. Add a resource for them, or list this in policy.ignoreDrift.`;
    return { match: `${store}:${template}`, why, shape: template, catalogNamesOnly: true };
  }

  return {
    async page(cursor, limit, signal) {
      const { databases, at, seen } = (cursor as Progress | undefined) ?? (await start(signal));
      const [number, ...later] = databases;
      if (number === undefined) {
        return { reads: 0, report: { findings: seen.map(findingOf), items: 0, own: {}, notSearched: [] } };
      }
      const { found, count, next } = await open(number).walk(scanFor('*'), at, limit, signal);
      const keys = found.flatMap((step) => step.keys.map(String));
      const fitting = shapes
        .filter(({ template }) => !seen.some(([each, known]) => each === number && known === template))
        .filter(({ read }) => keys.some((key) => read(key) && !isDeclared(`${storeOf(config, number)}:${key}`)))
        .map(({ template }) => [number, template] as const);
      return { reads: count, next: { databases: next ? databases : later, at: next, seen: [...seen, ...fitting] } };
    },
    async close() {
      for (const database of opened.values()) database.close();
    },
  };
}
