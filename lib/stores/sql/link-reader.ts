import type { Collected, CollectRequest, LinkReader, LinkSource, SharedPage, Values } from '../links.js';
import type { Cursor } from '../store.js';
import { blaming } from './blame.js';
import type { Dialect } from './dialect.js';
import type { Lookup } from './lookups.js';
import { factsOf, isTenantsById, judge, judgeRows, type Session } from './owners.js';
import { canBeSharedByReference } from './ownership.js';
import { Reader } from './reader.js';
import { hasForeignReferences, sharingKeysTo, verdictsOn } from './referrers.js';
import { requireVisible } from './safeguards.js';
import { type Position, scan } from './scan.js';
import { all, type Condition, not } from './sql.js';
import { type Context, isDirectWay } from './ways.js';

type Target = { readonly resource: string; readonly way: number };
type Checkpoint = {
  /** Counts the keys of a source that has several. */
  readonly lookup?: number;
  readonly at?: Position;
  /** Part-way through the rows of some values: the dialect's mark, made in the first step. */
  readonly since?: string;
};

const NO_VALUES: Values = { page: async () => ({ values: [] }), has: async () => new Set() };

async function collect(session: Session, request: CollectRequest, at: Position): Promise<Collected> {
  const { layout } = session;
  const way = layout.way(request.resource, request.way);
  const input = isDirectWay(way) ? undefined : (request.input ?? NO_VALUES);
  const expressions = layout.lookupsOf(request).map(({ value }) => value);
  const found = await scan(session, { lookup: way, values: input, expressions }, at);
  const values = found.cells.flatMap((cells, n) =>
    cells
      .slice(0, expressions.length)
      .flatMap((value) => (value ? { value, ...(input && { via: found.values[n] }) } : [])),
  );
  return { values, next: found.next && { at: found.next } };
}

/** Other tenants go on writing, and an update can move a row to a part of the table that the scan has passed. */
async function heldInNewRows(session: Session, lookup: Lookup, among: Condition): Promise<string[]> {
  const ways = session.layout.owningWays(lookup.table);
  const expressions = [...factsOf(ways), lookup.value];
  const batches = session.dialect.groups(session.query, { from: lookup.table.sql, condition: among, expressions });
  const held = new Set<string>();
  for await (const groups of batches) {
    const rows = groups.map(({ cells }) => cells);
    const verdicts = await judge(session, ways, rows);
    for (const [n, { owner }] of verdicts.entries()) if (owner !== 'own') held.add(rows[n]?.at(-1) ?? '');
  }
  return [...held];
}

async function heldByOthers(
  session: Session,
  source: LinkSource,
  candidates: Values,
  { lookup: position = 0, at = {}, since }: Checkpoint,
): Promise<SharedPage> {
  const { query, layout } = session;
  const { moves } = session.dialect;
  const lookups = layout.lookupsOf(source);
  const lookup = lookups[position];
  if (!lookup) return { values: [] };
  const filter = not(isTenantsById(layout.owningWays(lookup.table)));
  const found = await scan(session, { lookup, values: candidates, filter }, at);
  const verdicts = await verdictsOn(session, lookup.table, found.rows);
  const held = found.values.filter((_, n) => verdicts[n]?.owner !== 'own');
  // To a column that ignores letter case, a value in another case is the same value.
  const folded = new Set(found.misspelt.map((value) => value?.toLowerCase()));
  const respelt = found.wanted.filter((value) => folded.has(value.toLowerCase()));
  const goesOn = found.next?.row !== undefined;
  const among = all(lookup.finds(found.wanted), filter);
  const moved = moves && since && !goesOn ? await heldInNewRows(session, lookup, all(among, moves.since(since))) : [];
  const values = [...new Set([...held, ...respelt, ...moved])];
  if (found.next) {
    const begun = goesOn ? (since ?? (await moves?.mark(query))) : undefined;
    return { values, next: { lookup: position, at: found.next, since: begun } };
  }
  return { values, next: position + 1 < lookups.length ? { lookup: position + 1 } : undefined };
}

async function referencedByOthers(
  session: Session,
  target: Target,
  candidates: Values,
  at: Position,
): Promise<SharedPage> {
  const { layout } = session;
  if (layout.resource(target.resource).config.member) return { values: [] };
  const way = layout.way(target.resource, target.way);
  // Clearing the column that found a row only detaches it, which harms no row that refers to it.
  const detaches = way.columns.some(({ name }) => Object.hasOwn(way.resource.config.set ?? {}, name));
  if (way.type !== 'link' || detaches || sharingKeysTo(layout, way.table).length === 0) return { values: [] };
  const { rows, values, here, next } = await scan(session, { lookup: way, values: candidates }, at);
  const nextValues = here.until === undefined ? undefined : { at: { after: here.until } };
  // One page cannot speak for all of a value's rows. Each of them is still found to be shared when it is judged.
  if (next?.row) return { values: [], next: nextValues };

  const { verdicts } = await judgeRows(session, way.table, rows);
  const referenced = await hasForeignReferences(session, way.table, rows);
  // The candidates may be another link's, which this way has not collected.
  const claim = { way, own: true };
  const isShared = verdicts.map(({ claims }, n) => referenced[n] && canBeSharedByReference([claim, ...claims]));
  const unshared = new Set(values.filter((_, n) => !isShared[n]));
  return { values: [...new Set(values)].filter((value) => !unshared.has(value)), next: nextValues };
}

export function sqlLinkReader(dialect: Dialect, context: Context): LinkReader {
  const reader = new Reader(dialect, context);

  function read<Result>(
    resource: string,
    cursor: Cursor | undefined,
    signal: AbortSignal,
    work: (session: Session, checkpoint: Checkpoint) => Promise<Result>,
  ): Promise<Result> {
    const checked = async (session: Session): Promise<Result> => {
      await dialect.requireCurrent(session.query);
      requireVisible(session.layout, session.layout.resource(resource));
      return work(session, (cursor ?? {}) as Checkpoint);
    };
    return reader.read(signal, checked).catch(blaming(resource));
  }

  return {
    collect: (request, cursor, signal) =>
      read(request.resource, cursor, signal, (session, { at = {} }) => collect(session, request, at)),
    heldByOthers: (source, candidates, cursor, signal) =>
      read(source.resource, cursor, signal, (session, at) => heldByOthers(session, source, candidates, at)),
    referencedByOthers: (target, candidates, cursor, signal) =>
      read(target.resource, cursor, signal, (session, { at = {} }) =>
        referencedByOthers(session, target, candidates, at),
      ),
    close: () => reader.close(),
  };
}
