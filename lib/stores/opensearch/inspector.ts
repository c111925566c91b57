import { sharedValues } from '../shared/ownership.js';
import { asInspection } from '../shared/unverifiable.js';
import type { Inspection, Inspector } from '../store.js';
import { Client } from './client.js';
import { Finder, ownValues, type SearchPosition } from './finder.js';
import type { PooledContext } from './peers.js';
import { Reader } from './reader.js';

const PAGE = 5000;

export function openSearchInspector(context: PooledContext): Inspector {
  const { name, links } = context;
  const client = new Client(context, 'inspect');
  const finder = new Finder(new Reader(client, context), context);

  async function inspect(from: SearchPosition | undefined, signal: AbortSignal): Promise<Inspection> {
    const { documents, next } = await finder.page(ownValues(context), from, PAGE, signal);
    const verdicts = documents.map(({ verdict }) => verdict);
    const obstacle = verdicts.find((verdict) => typeof verdict === 'object');
    if (obstacle) return { status: 'unverifiable', why: obstacle.why };
    const count = verdicts.filter((verdict) => verdict === 'erasable').length;
    if (count > 0) return { status: 'present', count, next };
    return next ? { status: 'unfinished', next } : { status: 'absent' };
  }

  return {
    inspect: (cursor, signal) => inspect(cursor as SearchPosition | undefined, signal).catch(asInspection),

    // A shared document may name its other holder, which is no conflict, so `inspect` cannot count these.
    async countShared(cursor, signal) {
      if (!ownValues(context)) return { count: 0 };
      const from = cursor as SearchPosition | undefined;
      const { documents, next } = await finder.page(sharedValues(links, name, 0), from, PAGE, signal);
      return { count: documents.filter(({ verdict }) => verdict !== 'not-theirs').length, next };
    },

    drift: async () => [],
    close: async () => client.close(),
  };
}
