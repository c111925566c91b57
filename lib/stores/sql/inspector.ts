import { type Cursor, type Inspection, type Inspector, type Structure, Unverifiable } from '../store.js';
import { blaming } from './blame.js';
import { waysOf } from './config.js';
import { type Dialect, PAGE_ROWS } from './dialect.js';
import { driftOf } from './drift.js';
import type { Layout } from './layout.js';
import { holdersAt, listOf } from './members.js';
import {
  requireDated,
  requireExactSpelling,
  requireNoLargeObjects,
  requireUndisputed,
  requireUnreferenced,
} from './obstacles.js';
import { isPending } from './overwrite.js';
import { claimBy, isConclusive, linkedAmong, type Session } from './owners.js';
import { type Member, referrersBefore } from './plan.js';
import { Reader } from './reader.js';
import { verdictsOn } from './referrers.js';
import type { Rows } from './rows.js';
import { requireErasable, requireRetainable } from './safeguards.js';
import { countOf, type Position, scan } from './scan.js';
import { inspectSilo } from './silos.js';
import { all } from './sql.js';
import { type Context, type Resource, scopeOf, type Way } from './ways.js';

/** `seen` is how many rows earlier calls have counted. */
type Checkpoint = { readonly leg: number; readonly at: Position; readonly seen: number };
/** One step of one of the scans that make up an inspection. */
type Leg = (at: Position, seen: number) => Promise<{ readonly count: number; readonly next?: Position }>;

/** How many rows are checked for references in advance. The eraser checks every row as it deletes it. */
const MAX_CHECKED = 100_000;
const STEPS_PER_CALL = 20;

async function run(legs: readonly Leg[], cursor: Cursor | undefined): Promise<{ count: number; next?: Checkpoint }> {
  let { leg, at, seen } = { leg: 0, at: {}, seen: 0, ...(cursor as Checkpoint | undefined) };
  let count = 0;
  for (let steps = 0, step = legs[leg]; step; steps++, step = legs[leg]) {
    if (steps === STEPS_PER_CALL || count >= PAGE_ROWS) return { count, next: { leg, at, seen: seen + count } };
    const found = await step(at, seen + count);
    count += found.count;
    [leg, at] = found.next ? [leg, found.next] : [leg + 1, {}];
  }
  return { count };
}

/** Those of a way's rows that it is to erase. */
async function ownAmong(session: Session, way: Way, rows: Rows): Promise<Rows> {
  if (way.resource.config.set || isConclusive(session.layout, way)) return rows;
  const verdicts = await verdictsOn(session, way.table, rows);
  const isThisWays = verdicts.map((verdict) => claimBy(verdict, [way.resource])?.way === way);
  requireUndisputed(
    way,
    verdicts.filter((_, n) => isThisWays[n]),
  );
  return rows.filter((n) => isThisWays[n] === true && verdicts[n]?.owner === 'own');
}

function countingOwn(session: Session, way: Way): Leg {
  const { layout } = session;
  const { resource } = way;
  return async (at, seen) => {
    if (!at.row) await requireDated(session, way);
    const search = { lookup: way, values: layout.valuesOf(way, 'own'), filter: isPending(resource) };
    const found = await scan(session, search, at);
    await requireExactSpelling(session, way, found);
    const rows = await ownAmong(session, way, found.rows);
    if (rows.length > 0) await requireNoLargeObjects(session, resource, rows);
    if (rows.length > 0 && !resource.config.set && seen < MAX_CHECKED)
      await requireUnreferenced(session, resource, rows);
    return { count: rows.length, next: found.next };
  };
}

function countingShared(session: Session, way: Way): Leg {
  const { layout } = session;
  return async (at) => {
    const { rows, next } = await scan(session, { lookup: way, values: layout.valuesOf(way, 'found') }, at);
    const shared = (await verdictsOn(session, way.table, rows)).filter(
      ({ owner, claims, isNeighbours }) =>
        // A neighbour's row is not shared merely because it mentions a shared user.
        (!isNeighbours || claims.some((claim) => claim.way.unique)) &&
        owner === 'shared' &&
        claims.find((claim) => claim.way.resource === way.resource)?.way === way,
    );
    return { count: shared.length, next };
  };
}

function countingIn(session: Session, resource: Resource): Leg[] {
  if (resource.config.member) {
    return [(at) => holdersAt(session, resource, at).then(({ rows, next }) => ({ count: rows.length, next }))];
  }
  requireErasable(session.layout, resource);
  return session.layout.waysOf(resource).map((way) => countingOwn(session, way));
}

async function inspect(session: Session, resource: Member, cursor: Cursor | undefined): Promise<Inspection> {
  const { dialect, query, layout } = session;
  await dialect.requireCurrent(query);
  if (!('table' in resource)) return inspectSilo(dialect, query, layout.context, resource);
  const { count, next } = await run(countingIn(session, resource), cursor);
  if (count > 0) return { status: 'present', count, ...(next && { next }) };
  return next ? { status: 'unfinished', next } : { status: 'absent' };
}

async function requireSound(reader: Reader, layout: Layout, resource: Resource, signal: AbortSignal): Promise<void> {
  if (resource.config.member) listOf(layout, resource);
  else for (const check of [requireErasable, requireRetainable]) check(layout, resource);
  const wheres = waysOf(resource.config).map(({ where = {} }) => where);
  if (!resource.config.set && wheres.every((where) => Object.keys(where).length === 0)) return;
  // The server parses each fixed value in its column's type, even though it reads no row.
  const fixed = all(...wheres.map((where) => scopeOf(layout.dialect, resource, where)), isPending(resource));
  await reader.read(signal, ({ query }) => countOf(query, resource.table, fixed, 0));
}

function whyOf(error: unknown): string {
  if (error instanceof Unverifiable) return error.message;
  throw error;
}

export function sqlInspector(dialect: Dialect, context: Context): Inspector {
  const reader = new Reader(dialect, context);
  const read = <Result>(
    signal: AbortSignal,
    name: string,
    work: (session: Session, resource: Member) => Promise<Result>,
  ): Promise<Result> =>
    reader
      .read(signal, (session) => work(session, session.layout.silo(name) ?? session.layout.resource(name)))
      .catch(blaming(name));

  return {
    inspect: (cursor, signal, name) =>
      read(signal, name, (session, resource) => inspect(session, resource, cursor)).catch((error) => ({
        status: 'unverifiable',
        why: whyOf(error),
      })),

    countShared: (cursor, signal, name) =>
      read(signal, name, async (session, resource) => {
        const { set, member } = resource.config;
        const ways = 'table' in resource && !set && !member ? linkedAmong(session.layout.waysOf(resource)) : [];
        const legs = ways.map((way) => countingShared(session, way));
        return run(legs, cursor);
      }),

    async describe(signal, name): Promise<Structure> {
      let referencedBy: string[] = [];
      const checking = reader.layoutNow(signal).then((layout) => {
        if (layout.silo(name)) return;
        const resource = layout.resource(name);
        referencedBy = referrersBefore(layout, resource).map((referrer) => referrer.name);
        return requireSound(reader, layout, resource, signal);
      });
      const problem = await checking.catch(blaming(name)).catch(whyOf);
      return problem ? { problem, referencedBy } : { referencedBy };
    },

    drift: (signal) => reader.read(signal, ({ layout, query }) => driftOf(layout, query)),
    close: () => reader.close(),
  };
}
