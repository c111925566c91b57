import { areDisjoint } from '../shared/field-values.js';
import { outlives, waysOf } from './config.js';
import type { Layout } from './layout.js';
import type { Lookup } from './lookups.js';
import { type Claim, type Owner, ownerOf } from './ownership.js';
import { type Sources, withoutCircularClaims } from './rings.js';
import type { Cells, Rows } from './rows.js';
import type { Scanner } from './scan.js';
import { isUnique, type Table } from './schema.js';
import { all, type Condition, type Expression, not, some, when } from './sql.js';
import { isDirectWay, type LinkedWay, type Resource, type Way } from './ways.js';

// SQL tests the direct ways and reads the values of the others. The job's lists of values then say whose a row is.

/** What one call has to work with, in one transaction. */
export interface Session extends Scanner {
  readonly layout: Layout;
}

export interface Match extends Claim {
  readonly way: Way;
  readonly value: string;
}

export interface Verdict {
  readonly owner: Owner;
  /** The ways without `set` that find the row for this tenant. */
  readonly claims: readonly Match[];
  /** It is another tenant's, even if a shared value also finds it. */
  readonly isNeighbours: boolean;
  /** Whether one of the given ways with `set` finds it. */
  readonly overwritten: boolean;
}

/** How many links are followed in search of another tenant. Links may loop. */
const MAX_LINK_DEPTH = 10;

interface Search {
  readonly depth: number;
  readonly onlyParents: boolean;
  /** A source in another store cannot be asked, so a value of it that is not this tenant's counts as another's. */
  readonly presumes?: boolean;
}

/** The tenant's by its own id, which nothing overrules. */
export function isTenantsById(ways: readonly Way[]): Condition {
  return some(ways.filter(isDirectWay).flatMap((way) => (way.type === 'tenant' ? [way.isTenants] : [])));
}

/** A direct way gives the row to another tenant or another generation, and the tenant's own id does not claim it. */
export function isGivenAway(ways: readonly Way[]): Condition {
  const direct = ways.filter(isDirectWay);
  const tests = direct.map(({ column, isSomeones }) => {
    const onColumn = direct.filter((way) => way.column.name === column.name);
    return all(isSomeones, not(some(onColumn.map(({ isTenants }) => isTenants))));
  });
  return all(some(tests), not(isTenantsById(ways)));
}

export function linkedAmong(ways: readonly Way[]): LinkedWay[] {
  return ways.filter((way): way is LinkedWay => !isDirectWay(way));
}

/** What `judge` needs to know of a row. More expressions may follow them. */
export function factsOf(ways: readonly Way[]): Expression[] {
  const owning = ways.filter(({ resource }) => !resource.config.set);
  return [when(isGivenAway(owning)), ...ways.map(({ value }) => value)];
}

function distinct(values: readonly (string | null | undefined)[]): string[] {
  return [...new Set(values.filter((value): value is string => Boolean(value)))];
}

/** Whether the row points at its one source row. In the other direction, the sources may be of several tenants. */
function leadsToParent(way: LinkedWay, { table, columns }: Lookup): boolean {
  return way.type === 'through' || (!way.unique && columns.every(({ name }) => isUnique(table, name)));
}

/** Whether the column names the row's parent, and no other way could find that parent for this tenant. */
function namesParentAlone(way: LinkedWay, ways: readonly Way[]): boolean {
  const whereOf = ({ resource, index }: Way) => waysOf(resource.config)[index]?.where;
  const competes = (other: Way): boolean =>
    other !== way && other.columns[0]?.name === way.columns[0]?.name && !areDisjoint(whereOf(way), whereOf(other));
  return !way.unique && !ways.some(competes);
}

async function notFoundAmong({ layout, signal }: Session, way: Way, values: readonly string[]): Promise<Set<string>> {
  const found = await layout.valuesOf(way, 'found')?.has(values, signal);
  return new Set(values.filter((value) => !found?.has(value)));
}

/** Which of `rows` another tenant has, directly or by a way whose source row is another tenant's. */
async function givenAwayAmong(
  session: Session,
  ways: readonly Way[],
  rows: readonly Cells[],
  search: Search,
): Promise<boolean[]> {
  const { depth, onlyParents, presumes } = search;
  const givenAway = rows.map((cells) => cells[0] !== null);
  for (const way of depth < MAX_LINK_DEPTH ? linkedAmong(ways) : []) {
    const column = ways.indexOf(way) + 1;
    const values = distinct(rows.map((cells, n) => (givenAway[n] ? null : cells[column])));
    if (values.length === 0 || way.resource.config.set || !way.source) continue;
    const source = session.layout.sourceOf(way);
    const counts = source ? !onlyParents || leadsToParent(way, source) : presumes && namesParentAlone(way, ways);
    if (!counts) continue;
    const held: ReadonlySet<string | null> = source
      ? await heldByAnotherTenant(session, source, values, { ...search, depth: depth + 1 })
      : await notFoundAmong(session, way, values);
    for (const [n, cells] of rows.entries()) givenAway[n] ||= held.has(cells[column] ?? null);
  }
  return givenAway;
}

async function heldByAnotherTenant(
  session: Session,
  source: Lookup,
  values: readonly string[],
  search: Search,
): Promise<ReadonlySet<string | null>> {
  const ways = session.layout.owningWays(source.table);
  const held = new Set<string | null>();
  const batches = session.dialect.groups(session.query, {
    from: source.table.sql,
    condition: all(source.finds(values), not(isTenantsById(ways))),
    expressions: [...factsOf(ways), source.value],
  });
  for await (const groups of batches) {
    const rows = groups.map(({ cells }) => cells);
    const givenAway = await givenAwayAmong(session, ways, rows, search);
    for (const value of distinct(rows.map((cells, n) => (givenAway[n] ? cells.at(-1) : null)))) held.add(value);
  }
  return held;
}

async function matcherFor(
  { layout, signal }: Session,
  way: Way,
  values: readonly (string | null | undefined)[],
): Promise<(value: string | null | undefined) => Match | undefined> {
  if (isDirectWay(way)) return (value) => (value === '' ? { way, value, own: true } : undefined);
  const among = async (which: 'found' | 'own', asked: string[]): Promise<ReadonlySet<string>> =>
    (asked.length > 0 && (await layout.valuesOf(way, which)?.has(asked, signal))) || new Set();
  const own = await among('own', distinct(values));
  const shared = await among('found', distinct(values.filter((value) => value && !own.has(value))));
  return (value) => (value && (own.has(value) || shared.has(value)) ? { way, value, own: own.has(value) } : undefined);
}

/** For each row, from its `factsOf` the same ways: the ways that find it. */
async function matchesOf(session: Session, ways: readonly Way[], rows: readonly Cells[]): Promise<Match[][]> {
  const matches = rows.map((): Match[] => []);
  for (const [position, way] of ways.entries()) {
    const values = rows.map((cells) => cells[position + 1]);
    const matchOf = await matcherFor(session, way, values);
    for (const [n, value] of values.entries()) {
      const match = matchOf(value);
      if (match) matches[n]?.push(match);
    }
  }
  return matches;
}

function sourcesIn(session: Session): Sources<Match> {
  const { layout, query } = session;
  return {
    loops: (way) => layout.loops(way),
    async *holders(way, values) {
      const source = !isDirectWay(way) && layout.sourceOf(way);
      if (!source) return;
      const ways = layout.owningWays(source.table);
      const expressions = [...factsOf(ways), source.value];
      const batches = session.dialect.groups(query, {
        from: source.table.sql,
        condition: source.finds(values),
        expressions,
      });
      for await (const groups of batches) {
        const rows = groups.map(({ cells }) => cells);
        const matches = await matchesOf(session, ways, rows);
        yield* matches.map((claims, n) => ({ value: rows[n]?.at(-1) ?? '', claims }));
      }
    },
  };
}

/** Whose each row is, from its `factsOf` the same ways. It does not look at the foreign keys that point at a row. */
export async function judge(session: Session, ways: readonly Way[], rows: readonly Cells[]): Promise<Verdict[]> {
  const matches = await matchesOf(session, ways, rows);
  const owning = matches.map((list) => list.filter(({ way }) => !way.resource.config.set));
  const claims = await withoutCircularClaims(owning, sourcesIn(session));

  // Any source row can give a row to someone else by a value that was not found for this tenant.
  const unmatched = claims.map((list, n) => {
    if (ownerOf(list, true) === ownerOf(list, false)) return [null];
    return (rows[n] ?? []).map((cell, column) => (list.some(({ way }) => way === ways[column - 1]) ? null : cell));
  });
  // Only a row that would be erased is presumed to be another's. One that is nobody's must still be reported as such.
  const givenAwayIf = (presumes: boolean): Promise<boolean[]> => {
    const asked = unmatched.map((cells, n) => (Boolean(claims[n]?.length) === presumes ? cells : [null]));
    return givenAwayAmong(session, ways, asked, { depth: 0, onlyParents: false, presumes });
  };
  const [disputed, unclaimed] = [await givenAwayIf(true), await givenAwayIf(false)];
  // A shared value may name a user of both tenants, or a neighbour's team that this user leads. Only parents tell which.
  const withShared = claims.map((list, n) => (list.some(({ own }) => !own) ? (rows[n] ?? []) : [null]));
  const underOthers = await givenAwayAmong(session, ways, withShared, { depth: 0, onlyParents: true });

  return claims.map((list, n) => {
    const owner = ownerOf(
      list,
      [disputed, unclaimed, underOthers].some((each) => each[n]),
    );
    return {
      owner,
      claims: list,
      isNeighbours: owner === 'others' || (owner === 'shared' && underOthers[n] === true),
      overwritten: list.length < (matches[n]?.length ?? 0),
    };
  });
}

/** The rows that the table still holds, in order, and whose each is. */
export async function judgeRows(
  session: Session,
  table: Table,
  listed: Rows,
): Promise<{ readonly rows: Rows; readonly verdicts: Verdict[] }> {
  if (listed.length === 0) return { rows: listed, verdicts: [] };
  const ways = session.layout.owningWays(table);
  const { rows, cells } = await listed.reread(session.query, table, factsOf(ways));
  return { rows, verdicts: await judge(session, ways, cells) };
}

/** Whether all that the way finds is for its resource to erase, so that no row need be judged. */
export function isConclusive(layout: Layout, way: Way): boolean {
  const { resource, table } = way;
  if (layout.waysOf(resource)[0] !== way) return false;
  if (layout.resourcesIn(table).some(({ config }) => !config.set && outlives(config, resource.config))) return false;
  return way.type === 'tenant' || (way.type !== 'link' && layout.owningWays(table).length === 1);
}

/** The first way of these resources that finds the row, which is the one that erases and counts it. */
export function claimBy({ claims }: Verdict, resources: readonly Resource[]): Match | undefined {
  return claims.find(({ way, own }) => own && resources.includes(way.resource));
}

/** Another resource that also finds the row, and keeps it for longer. */
export function retainerOf({ claims }: Verdict, { config }: Resource): Resource | undefined {
  return claims.find(({ way, own }) => own && outlives(way.resource.config, config))?.way.resource;
}
