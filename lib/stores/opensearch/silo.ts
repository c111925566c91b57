import { z } from 'zod';
import { Fault } from '../../core/errors.js';
import { inParallel } from '../../core/in-parallel.js';
import { ifWithheld } from '../shared/permit.js';
import { render, shardsOf } from '../shared/template.js';
import { asInspection } from '../shared/unverifiable.js';
import { type Erased, type Eraser, type Inspection, type Inspector, Unverifiable } from '../store.js';
import { Client } from './client.js';
import { coldIndexes, describe, type Index, lookUp } from './indexes.js';
import { isUnreadable } from './layout.js';
import { familyOf, fittingOneUrl, inUrls, isIndexName, listOf } from './names.js';
import type { Context } from './peers.js';
import { refresh } from './search.js';
import { type Silo, siloProblem } from './silo-guard.js';

const COUNTED = z.object({ count: z.number() });
const ACKNOWLEDGED = z.object({ acknowledged: z.boolean() });

/** An id that makes no legal name has no index. */
function namesOf({ config, subject }: Context): string[] {
  return shardsOf(config.index)
    .map((shard) => render(shard, subject))
    .filter(isIndexName);
}

/** What has one of the tenant's names now. It throws `Unverifiable` if that may not be dropped. */
async function findSilo(
  client: Client,
  context: Context,
  name: string,
  signal: AbortSignal,
): Promise<Silo | undefined> {
  const { indices, aliases, data_streams } = await lookUp(client, name, signal);
  const [[index], [alias], [stream]] = [indices, aliases, data_streams];
  const refuse = (why: string): Unverifiable =>
    new Unverifiable(`The tenant's ${context.config.index} ${why}, then resume.`, context.name);
  if ((await coldIndexes(client, signal))?.some((cold) => cold === name || (stream && familyOf(cold) === name))) {
    throw refuse('is in cold storage. Move it to hot storage or delete it');
  }
  if (!index && !alias && !stream) return undefined;

  const indexes = await describe(client, alias?.indices ?? stream?.backing_indices ?? [name], [], signal);
  const silo: Silo = { name, type: alias ? 'alias' : stream ? 'stream' : 'index', indexes };
  const problem = await siloProblem(client, context, silo, signal);
  if (problem) throw refuse(problem);
  return silo;
}

/** Its documents. One that is empty or closed, like an alias, counts as one item. */
async function itemsIn(client: Client, { type, indexes }: Silo, signal: AbortSignal): Promise<number> {
  const count = async (batch: Index[]): Promise<number> => {
    await refresh(client, batch, signal);
    return (await client.call({ path: [listOf(batch), '_count'] }, COUNTED, signal)).count;
  };
  const readable = type === 'alias' ? [] : indexes.filter((index) => !isUnreadable(index));
  return (await inParallel(inUrls(readable), 1, count)).reduce((sum, each) => sum + each, 0) || 1;
}

function pathOf({ name, type, indexes }: Silo): string[] {
  // An alias of more indexes than one URL can name is still present afterwards, and takes another round.
  return { index: [name], stream: ['_data_stream', name], alias: [listOf(fittingOneUrl(indexes)), '_alias', name] }[
    type
  ];
}

/** A cursor is a position among the tenant's names. There are several if `index` has a range. */
export function siloEraser(context: Context): Eraser {
  const client = new Client(context, 'erase');

  /** It looks again, because the name may have passed to something else since it was listed. */
  async function drop(name: string, signal: AbortSignal): Promise<Erased> {
    const silo = await findSilo(client, context, name, signal);
    if (!silo) return { deleted: 0, alreadyAbsent: 1 };
    const deleted = await itemsIn(client, silo, signal);
    const { acknowledged } = await client.call({ path: pathOf(silo), isDelete: true }, ACKNOWLEDGED, signal);
    if (!acknowledged) throw new Fault('timeout', 'OpenSearch did not confirm a drop in time.');
    return { deleted, alreadyAbsent: 0 };
  }

  return {
    async list(cursor, _limit, signal) {
      const at = Number(cursor ?? 0);
      const [name, following] = namesOf(context).slice(at);
      const silo = name === undefined ? undefined : await findSilo(client, context, name, signal);
      const nothing = { deleted: 0, alreadyAbsent: 0 };
      return {
        size: silo ? 1 : 0,
        next: following === undefined ? undefined : at + 1,
        erase: async (signal) => (silo ? drop(silo.name, signal).catch(ifWithheld(nothing)) : nothing),
      };
    },
    close: async () => client.close(),
  };
}

export function siloInspector(context: Context): Inspector {
  const client = new Client(context, 'inspect');

  async function inspect(at: number, signal: AbortSignal): Promise<Inspection> {
    const [name, following] = namesOf(context).slice(at);
    const silo = name === undefined ? undefined : await findSilo(client, context, name, signal);
    const next = following === undefined ? undefined : at + 1;
    if (silo) return { status: 'present', count: await itemsIn(client, silo, signal), next };
    return next === undefined ? { status: 'absent' } : { status: 'unfinished', next };
  }

  return {
    inspect: (cursor, signal) => inspect(Number(cursor ?? 0), signal).catch(asInspection),
    drift: async () => [],
    close: async () => client.close(),
  };
}
