import { BatchGetItemCommand, type DynamoDBClient } from '@aws-sdk/client-dynamodb';
import { inBatches } from '../../core/batches.js';
import { inParallel } from '../../core/in-parallel.js';
import { Placeholders } from '../../table/expressions.js';
import type { Cursor, Division, Listed } from '../store.js';
import { REQUESTS_IN_FLIGHT, untilProcessed } from './batch-delete.js';
import { projectionOf } from './paths.js';
import type { Selection } from './selection.js';
import type { Context } from './tables.js';
import { loadKey, pick, type SavedKey, saveKey, type WireItem } from './values.js';

/** The listing's pages from `page` up to `end` are left, less the first `skip` items. */
export type ListedCursor = { readonly page: number; readonly skip: number; readonly end: number };

const KEYS_PER_GET = 100;

/** A page of a listing names several hundred items. */
const FEWEST_PAGES_IN_A_PART = 4;

export function isListed(cursor: Cursor): cursor is ListedCursor {
  return (cursor as Partial<ListedCursor>).page !== undefined;
}

export function divideListed({ page, skip, end }: ListedCursor, most: number): Division | undefined {
  const count = Math.min(most, Math.floor((end - page) / FEWEST_PAGES_IN_A_PART));
  const cut = (n: number): number => page + Math.floor(((end - page) * n) / count);
  const parts = Array.from({ length: count }, (_, n) => ({ page: cut(n), skip: n === 0 ? skip : 0, end: cut(n + 1) }));
  return count > 1 ? { parts } : undefined;
}

export function addressOf(item: WireItem, { layout }: Selection): string {
  return JSON.stringify(saveKey(pick(item, layout.key)));
}

/** The next items that a scan listed, as they are now. Those that the locator no longer finds are left out. */
export async function readListed(
  { client, context, selection }: { client: DynamoDBClient; context: Context; selection: Selection },
  listed: Listed,
  from: ListedCursor | undefined,
  limit: number,
  abortSignal: AbortSignal,
): Promise<{ readonly items: WireItem[]; readonly next?: ListedCursor }> {
  let { page, skip, end } = from ?? { page: 0, skip: 0, end: listed.pages };
  const addresses: string[] = [];
  while (page < end && addresses.length < limit) {
    const rest = (await listed.page(page, abortSignal)).slice(skip);
    const room = limit - addresses.length;
    addresses.push(...rest.slice(0, room));
    [page, skip] = rest.length > room ? [page, skip + room] : [page + 1, 0];
  }

  const { table } = selection.config;
  const use = new Placeholders();
  const ProjectionExpression = projectionOf([...selection.layout.key, ...selection.tested], use);
  const items: WireItem[] = [];
  const get = async (Keys: WireItem[]): Promise<WireItem[]> => {
    const RequestItems = { [table]: { Keys, ConsistentRead: true, ProjectionExpression, ...use.used() } };
    const reply = await client.send(new BatchGetItemCommand({ RequestItems }), { abortSignal });
    items.push(...Object.values(reply.Responses ?? {}).flat());
    return Object.values(reply.UnprocessedKeys ?? {}).flatMap(({ Keys = [] }) => Keys);
  };
  const keys = [...new Set(addresses)].map((address) => loadKey(JSON.parse(address) as SavedKey));
  await inParallel(inBatches(keys, KEYS_PER_GET), REQUESTS_IN_FLIGHT, (batch) =>
    untilProcessed(batch, get, context, abortSignal),
  );
  const own = await selection.pending(items, selection.claims.ownValues(), abortSignal);
  return { items: own, next: page < end ? { page, skip, end } : undefined };
}
