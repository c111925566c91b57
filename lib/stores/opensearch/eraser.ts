import { z } from 'zod';
import { backoffMs } from '../../core/backoff.js';
import { inBatches } from '../../core/batches.js';
import { Fault } from '../../core/errors.js';
import { inParallel } from '../../core/in-parallel.js';
import { ifWithheld } from '../shared/permit.js';
import type { Erased, Eraser } from '../store.js';
import { Client, notOpenSearch } from './client.js';
import { faultOf } from './faults.js';
import { Finder, ownValues, type SearchPosition } from './finder.js';
import { removalOf } from './member.js';
import { isPaired, type PooledContext } from './peers.js';
import { Reader } from './reader.js';
import type { Hit } from './search.js';

/** A document that changes during a sweep is left by it, so a sweep that found anything is followed by another. */
type Progress = { readonly sweep: number; readonly found?: boolean; readonly at?: SearchPosition };

type Version = Pick<Hit, '_index' | '_id' | '_routing' | '_seq_no' | '_primary_term'> & {
  /** Under `member`, the update that is sent in place of a delete. */
  readonly update?: object;
};
type Listed = { readonly hits: readonly Version[]; readonly next?: SearchPosition };

/** Beyond this, something is still writing, which is for the verifier to report. */
const MAX_SWEEPS = 3;
/** A page is made of small searches, so that of each reply only what a delete needs stays in memory. */
const HITS_PER_SEARCH = 4000;
const SEARCHES_IN_PAGE = 8;
const LARGEST_PAGE = 24_000;
const BATCH = 1000;
const REQUESTS_IN_FLIGHT = 4;
const BATCH_ATTEMPTS = 6;
const UPDATE_RETRIES = 3;
const BACKOFF = { baseMs: 100, capMs: 2000 };

const OUTCOME = z.object({ status: z.number(), result: z.string().optional(), error: z.unknown().optional() });
const ITEMS = z.array(
  z.union([
    z.object({ delete: OUTCOME }).transform((item) => item.delete),
    z.object({ update: OUTCOME }).transform((item) => item.update),
  ]),
);
const BULK = z.object({ items: ITEMS });
const FETCHED = z.object({ docs: z.array(z.object({ found: z.boolean().optional() })) });

/** An update of a document that has gone is answered with 404, where a delete gets a conflict. */
function statusOf(outcome: z.infer<typeof OUTCOME> | undefined): number {
  if (outcome?.error === undefined) return outcome?.status ?? 0;
  return JSON.stringify(outcome.error).includes('"document_missing_exception"') ? 409 : outcome.status;
}

export function openSearchEraser(context: PooledContext): Eraser {
  const { clock, random } = context;
  const client = new Client(context, 'erase');
  // If the last other member has left meanwhile, the document is now to be deleted, and must keep its owner.
  const mustNotOrphan = isPaired(context);
  const finder = new Finder(new Reader(client, context), context);

  /** A conflict is the answer both for a document that has changed and for one that has gone. */
  async function countGone(index: string, conflicts: readonly Version[], signal: AbortSignal): Promise<number> {
    if (conflicts.length === 0) return 0;
    const body = { docs: conflicts.map(({ _id, _routing }) => ({ _id, routing: _routing, _source: false })) };
    const { docs } = await client.call({ path: [index, '_mget'], body }, FETCHED, signal);
    return docs.filter(({ found }) => found === false).length;
  }

  /**
   * Each delete names the version that was judged, so a document that has changed hands since is left. An update needs
   * none: it takes only the tenant's values out of whatever the document then holds.
   */
  async function eraseBatch(index: string, hits: readonly Version[], signal: AbortSignal): Promise<Erased> {
    const query = { filter_path: 'items.*.status,items.*.result,items.*.error', timeout: '20s' };
    const conflicts: Version[] = [];
    let pending = hits;
    let unchanged = 0;
    for (let attempt = 1; pending.length > 0; attempt++) {
      if (attempt > BATCH_ATTEMPTS) throw new Fault('throttled', 'OpenSearch kept rejecting deletes.');
      if (attempt > 1) await clock.sleep(backoffMs(BACKOFF, attempt - 1, random), signal);
      const lines = pending.flatMap(({ _id, _routing, _seq_no, _primary_term, update }) => {
        const document = { _id, routing: _routing };
        const version = { ...document, if_seq_no: _seq_no, if_primary_term: _primary_term };
        if (!update) return [{ delete: version }];
        return [{ update: mustNotOrphan ? version : { ...document, retry_on_conflict: UPDATE_RETRIES } }, update];
      });
      const answer = await client
        .call({ path: [index, '_bulk'], query, lines }, BULK, signal)
        .catch(ifWithheld(undefined));
      if (!answer) break;
      const { items } = answer;
      if (items.length !== pending.length) throw notOpenSearch();
      const failed = items.find((item) => ![200, 409, 429].includes(statusOf(item)));
      if (failed) throw faultOf(failed.status, JSON.stringify(failed));
      unchanged += items.filter(({ result }) => result === 'noop').length;
      conflicts.push(...pending.filter((_, position) => statusOf(items[position]) === 409));
      pending = pending.filter((_, position) => statusOf(items[position]) === 429);
    }
    return {
      deleted: hits.length - conflicts.length - pending.length - unchanged,
      alreadyAbsent: unchanged + (await countGone(index, conflicts, signal)),
    };
  }

  async function erase(hits: readonly Version[], signal: AbortSignal): Promise<Erased> {
    const batches = [...new Set(hits.map(({ _index }) => _index))].flatMap((index) => {
      const own = hits.filter(({ _index }) => _index === index);
      return inBatches(own, BATCH).map((batch) => ({ index, batch }));
    });
    const each = await inParallel(batches, REQUESTS_IN_FLIGHT, ({ index, batch }) => eraseBatch(index, batch, signal));
    return {
      deleted: each.reduce((sum, { deleted }) => sum + deleted, 0),
      alreadyAbsent: each.reduce((sum, { alreadyAbsent }) => sum + alreadyAbsent, 0),
    };
  }

  async function erasable(from: SearchPosition | undefined, limit: number, signal: AbortSignal): Promise<Listed> {
    const values = ownValues(context);
    const hits: Version[] = [];
    let next = from;
    let room = Math.min(limit, LARGEST_PAGE);
    for (let searches = 0; searches < SEARCHES_IN_PAGE && room >= Math.min(limit, BATCH); searches++) {
      const page = await finder.page(values, next, Math.min(room, HITS_PER_SEARCH), signal);
      room -= page.documents.length;
      for (const { hit, index, own } of page.documents.filter(({ verdict }) => verdict === 'erasable')) {
        const { _id, _routing, _seq_no, _primary_term } = hit;
        const update = context.config.member ? removalOf(own, index.shape) : undefined;
        hits.push({ _index: index.name, _id, _routing, _seq_no, _primary_term, update });
      }
      next = page.next;
      if (!next) break;
    }
    if (!values) return { hits, next };
    // A document with several of a link's values is found once for each batch that has one.
    return { hits: [...new Map(hits.map((hit) => [JSON.stringify(hit), hit])).values()], next };
  }

  return {
    async list(cursor, limit, signal) {
      const from = (cursor ?? { sweep: 1 }) as Progress;
      const { hits, next } = await erasable(from.at, limit, signal);
      const found = from.found || hits.length > 0;
      const again = found && from.sweep < MAX_SWEEPS ? { sweep: from.sweep + 1 } : undefined;
      return {
        size: hits.length,
        next: next ? { sweep: from.sweep, found, at: next } : again,
        // A new sweep would find again what this page has yet to delete.
        nextIsIndependent: next !== undefined,
        erase: (signal) => erase(hits, signal),
      };
    },
    close: async () => client.close(),
  };
}
