// A locator with a fold gives `Acme` and `ACME` the same keys, so they are then one tenant. Each spelling keeps its own
// reference and record, and the lower-case one lists the others. They are listed with or without a fold, since one may
// be deployed after a hold was placed.
import { inParallel } from '../core/in-parallel.js';
import type { TenantNames, TenantRef } from '../core/ports.js';
import type { Runtime } from '../core/runtime.js';
import { optimistically } from '../table/optimistic.js';
import { readRecord, replace } from '../table/records.js';
import type { Key, Table, Write } from '../table/table.js';
import { readTenant, type TenantRecord, tenantKey } from './records.js';

const LISTS_AT_ONCE = 8;

export interface Folding {
  /** Some locator has `|lower` or `|upper`. */
  readonly foldsIds?: boolean;
}

interface Deps {
  readonly table: Pick<Table, 'get'>;
  readonly names: TenantNames;
}

type SpellingList = Key & { readonly format: 1; readonly version: number; readonly refs: readonly TenantRef[] };

export interface Spelling {
  readonly ref: TenantRef;
  readonly tenant: TenantRecord;
}

async function readList(table: Deps['table'], lowerCaseRef: TenantRef): Promise<SpellingList> {
  const key = { pk: tenantKey(lowerCaseRef).pk, sk: 'SPELLINGS' };
  return readRecord<SpellingList>(await table.get(key), 1) ?? { ...key, format: 1, version: 0, refs: [] };
}

function withRecords(table: Deps['table'], refs: Iterable<TenantRef>): Promise<Spelling[]> {
  return Promise.all(
    [...new Set(refs)].map(async (ref) => ({ ref, tenant: readTenant(ref, await table.get(tenantKey(ref))) })),
  );
}

/** These, and every spelling that one of them lists. */
export async function listedSpellings(table: Deps['table'], refs: readonly TenantRef[]): Promise<Spelling[]> {
  const lists = await Promise.all([...new Set(refs)].map((ref) => readList(table, ref)));
  return withRecords(table, [...refs, ...lists.flatMap((list) => list.refs)]);
}

/** `acme-co` as `Acme-co`, `Acme-Co` and `ACME-CO`. */
export function usualCapitals(lowerCaseId: string): string[] {
  return [/^./, /(?<![a-z0-9])[a-z]/g, /.+/].map((part) => lowerCaseId.replace(part, (text) => text.toUpperCase()));
}

/** Records from before spellings were listed can be found only by guessing. */
async function unlistedSpellings({ table, names }: Deps, id: string): Promise<Spelling[]> {
  const refs = await Promise.all(usualCapitals(id.toLowerCase()).map((guess) => names.refOf(guess)));
  return (await withRecords(table, refs)).filter(({ tenant }) => tenant.version > 0);
}

/** The spellings that are one tenant with this id, its own first. */
export async function spellingsOf(deps: Deps, { foldsIds }: Folding, id: string): Promise<[Spelling, ...Spelling[]]> {
  const ref = await deps.names.refOf(id);
  const found = await Promise.all(
    foldsIds
      ? [listedSpellings(deps.table, [ref, await deps.names.refOf(id.toLowerCase())]), unlistedSpellings(deps, id)]
      : [withRecords(deps.table, [ref])],
  );
  return [...new Map(found.flat().map((each) => [each.ref, each])).values()] as [Spelling, ...Spelling[]];
}

/** The one whose record says how the tenant stands: the first that is closed, or else in the latest generation. */
export function leading<Each extends Spelling>(spellings: readonly Each[]): Each {
  const latest = Math.max(...spellings.map(({ tenant }) => tenant.generation));
  const closed = spellings.find(({ tenant }) => tenant.activeJobId);
  return closed ?? (spellings.find(({ tenant }) => tenant.generation === latest) as Each);
}

async function listWith(deps: Deps, { foldsIds }: Folding, id: string): Promise<{ write: Write; isNew: boolean }> {
  const lowerCase = id.toLowerCase();
  const list = await readList(deps.table, await deps.names.refOf(lowerCase));
  const own = id === lowerCase ? [] : [await deps.names.refOf(id)];
  const guessed = foldsIds ? (await unlistedSpellings(deps, id)).map(({ ref }) => ref) : [];
  const refs = [...new Set([...list.refs, ...own, ...guessed])];
  return { write: replace({ ...list, refs }).write, isNew: refs.length > list.refs.length };
}

/** Call it before storing a hold, a job or a claim under these ids, so that none exists unlisted. */
export async function listSpellings(
  deps: Deps & { readonly table: Table } & Runtime,
  folding: Folding,
  ids: readonly string[],
): Promise<void> {
  const wanted = new Set(ids.filter((id) => folding.foldsIds || id !== id.toLowerCase()));
  await inParallel([...wanted], LISTS_AT_ONCE, (id) =>
    optimistically(deps, async () => {
      const { write, isNew } = await listWith(deps, folding, id);
      return { writes: isNew ? [write] : [], result: undefined };
    }),
  );
}

/** Call it before `spellingsOf`. Of two transactions that each saw no job under another spelling, only one commits. */
export async function exclusiveWrites(deps: Deps, folding: Folding, id: string): Promise<Write[]> {
  return folding.foldsIds ? [(await listWith(deps, folding, id)).write] : [];
}

/** For a job, so that what cannot read its ids still finds their lists. */
export async function lowerCaseRefsOf(names: TenantNames, ids: readonly string[]): Promise<TenantRef[] | undefined> {
  const lowered = new Set(ids.filter((id) => id !== id.toLowerCase()).map((id) => id.toLowerCase()));
  return lowered.size > 0 ? Promise.all([...lowered].map((id) => names.refOf(id))) : undefined;
}
