import { DynamoDBClient } from '@aws-sdk/client-dynamodb';
import { inParallel } from '../../core/in-parallel.js';
import { ifWithheld, requirePermit } from '../shared/permit.js';
import { watchUnanswered } from '../shared/unanswered.js';
import type { Erased, ErasePage, Eraser } from '../store.js';
import { deleteInBatches, MAX_PAGE, REQUESTS_IN_FLIGHT } from './batch-delete.js';
import { deletesInBatches } from './config.js';
import { dividePartitions } from './division.js';
import { divideListed, isListed, readListed } from './listed.js';
import { type ReadCursor, Selection } from './selection.js';
import { type Context, describe } from './tables.js';
import { pick, type WireItem } from './values.js';
import { eraseItem, type Outcome } from './writes.js';

type Position = {
  readonly source: 'index' | 'table';
  readonly lanes?: ReadCursor;
  readonly found?: boolean;
  readonly isPart?: boolean;
};

/** Pages double from two rounds of batches, since other workers can join in only between pages. */
const FIRST_PAGE = 1600;

/** The verifier reads the table. What it sends back although the index shows nothing must be found there too. */
function following({ source, found, isPart }: Position, selection: Selection): Position | undefined {
  return source === 'table' || isPart || (found && !selection.indexCanHideItems) ? undefined : { source: 'table' };
}

export function dynamoDbEraser(context: Context): Eraser {
  const { config, aws } = context;
  const client = new DynamoDBClient({ ...aws });
  const withDoubt = watchUnanswered(client.middlewareStack);
  requirePermit(client.middlewareStack, context.permit);
  let known: Selection | undefined;
  let lastLimit = 0;

  /** An item that has passed to another tenant or generation is left, and counts as neither. */
  async function erase(selection: Selection, items: readonly WireItem[], signal: AbortSignal): Promise<Erased> {
    const { key } = selection.layout;
    if (deletesInBatches(config) && selection.deciding.every((name) => key.includes(name))) {
      const keys = items.map((item) => pick(item, key));
      return { deleted: await deleteInBatches(client, config.table, keys, context, signal), alreadyAbsent: 0 };
    }
    const outcomes = await inParallel(items, REQUESTS_IN_FLIGHT, (item) =>
      eraseItem(client, selection, item, signal).catch(ifWithheld(undefined)),
    );
    const count = (outcome: Outcome): number => outcomes.filter((each) => each === outcome).length;
    return { deleted: count('erased'), alreadyAbsent: count('absent') };
  }

  function pageOf(selection: Selection, items: readonly WireItem[], next: Position | undefined): ErasePage {
    return {
      size: items.length,
      next,
      // A lane goes on from a key whether or not its item is still there.
      nextIsIndependent: next?.lanes !== undefined,
      erase: async (signal) => withDoubt(await erase(selection, items, signal)),
    };
  }

  return {
    async list(cursor, limit, signal) {
      known ??= new Selection(await describe(client, config.table, signal), context);
      const selection = known;
      if (context.listed && (cursor === undefined || isListed(cursor))) {
        const reading = { client, context, selection };
        lastLimit = Math.min(limit, MAX_PAGE, Math.max(FIRST_PAGE, 2 * lastLimit));
        const { items, next } = await readListed(reading, context.listed, cursor, lastLimit, signal);
        const { own } = await selection.claim(items, signal);
        return { ...pageOf(selection, own, undefined), next, nextIsIndependent: true };
      }
      const saved = cursor as Position | undefined;
      const source: Position['source'] = saved?.source !== 'table' && selection.usesIndex ? 'index' : 'table';
      const from = saved?.source === source ? saved : undefined;
      const search = { source, values: selection.claims.ownValues() };
      lastLimit = Math.min(limit, MAX_PAGE, selection.queries(search) ? Math.max(FIRST_PAGE, 2 * lastLimit) : MAX_PAGE);
      const { items, next: lanes } = await selection.read(client, search, from?.lanes, lastLimit, signal);
      const { own } = await selection.claim(items, signal);
      const position = { ...from, source, lanes, ...(source === 'index' && own.length > 0 && { found: true }) };
      return pageOf(selection, own, lanes ? position : following(position, selection));
    },
    async divide(cursor, count, signal) {
      if (isListed(cursor)) return divideListed(cursor, count);
      const from = cursor as Position;
      const queries = from.lanes && known?.queries({ source: from.source, values: known.claims.ownValues() });
      if (!known || !from.lanes || !queries) return undefined;
      const whole = 'open' in from.lanes ? from.lanes : { open: from.lanes, allBegun: true };
      const cut = await dividePartitions(client, queries, whole, { count, limit: lastLimit }, signal);
      const parts = cut.map((lanes): Position => ({ source: from.source, lanes, isPart: true }));
      return parts.length > 0 ? { parts, rest: following(from, known) } : undefined;
    },
    close: async () => client.destroy(),
  };
}
