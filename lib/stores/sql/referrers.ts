import type { Layout } from './layout.js';
import { keyLookup, referencedKey } from './lookups.js';
import { factsOf, isTenantsById, judge, judgeRows, linkedAmong, type Session, type Verdict } from './owners.js';
import { canBeSharedByReference } from './ownership.js';
import type { Rows } from './rows.js';
import { requireReadable } from './safeguards.js';
import type { ForeignKey, Reference, Table } from './schema.js';
import { all, type Condition, not } from './sql.js';
import type { Way } from './ways.js';

/** Rows that refer to the same key, and are alike in whose they are. */
export interface Referrers extends Verdict {
  readonly key: string;
  readonly count: number;
}

/** The key that each reference could point at in each of the rows, which must be in order. */
export async function keysOf(
  { dialect, query }: Session,
  table: Table,
  rows: Rows,
  references: readonly Reference[],
): Promise<(reference: Reference) => (string | null)[]> {
  const names = ({ parent }: Reference): string =>
    JSON.stringify([parent.table.oid, parent.columns.map(({ name }) => name)]);
  const ends = new Map(
    references.map((reference) => [names(reference), referencedKey(dialect, table, reference).value]),
  );
  const { cells } = await rows.reread(query, table, [...ends.values()]);
  return (reference) => {
    const column = [...ends.keys()].indexOf(names(reference));
    return cells.map((row) => row[column] ?? null);
  };
}

/** The rows that refer to any of `keys` and that no `set` detaches, in batches. */
export async function* referrersOf(
  session: Session,
  reference: Reference,
  keys: readonly (string | null)[],
  { filter, limit }: { readonly filter?: Condition; readonly limit?: number },
): AsyncGenerator<Referrers[]> {
  const { dialect, layout, query } = session;
  const { table, from } = reference.child;
  const detachers = layout.detachersOf(reference).filter(({ name }) => !layout.context.spared.includes(name));
  const ways = [...layout.owningWays(table), ...layout.waysInto(table, detachers)];
  const lookup = keyLookup(dialect, table, reference, 'child');
  const condition = all(lookup.finds(keys.filter((key) => key !== null)), filter);
  for await (const groups of dialect.groups(query, {
    from,
    condition,
    limit,
    expressions: [...factsOf(ways), lookup.value],
  })) {
    const rows = groups.map(({ cells }) => cells);
    const verdicts = await judge(session, ways, rows);
    yield verdicts
      .map((verdict, n) => ({ ...verdict, key: rows[n]?.at(-1) ?? '', count: groups[n]?.count ?? 0 }))
      .filter(({ overwritten }) => !overwritten);
  }
}

/** Whether the way finds every row that refers, by this key, to a row of its parent. */
export function follows(way: Way, key: ForeignKey): boolean {
  return way.fixed.length === 0 && way.table === key.child.table && linkedAmong([way])[0]?.key === key;
}

/** The foreign keys by which a declared row, or another tenant's, can point at a row that was found for this one. */
export function sharingKeysTo(layout: Layout, table: Table): ForeignKey[] {
  return layout.foreignKeysTo(table).filter((key) => {
    if (layout.isDeclared(key.child.table) || layout.isNeighbours(key.child.table)) return true;
    const ways = layout.owningWays(key.child.table);
    const isAlwaysFound = layout.resourcesIn(table).length === 1 && ways.some((way) => follows(way, key));
    return ways.length > 0 && !isAlwaysFound;
  });
}

/** For each of the rows, which must be in order: whether a declared row or another tenant's refers to it. */
export async function hasForeignReferences(session: Session, table: Table, rows: Rows): Promise<boolean[]> {
  const { layout } = session;
  const referenced = new Array<boolean>(rows.length).fill(false);
  const foreignKeys = rows.length > 0 ? sharingKeysTo(layout, table) : [];
  if (foreignKeys.length === 0) return referenced;
  const keysFor = await keysOf(session, table, rows, foreignKeys);
  for (const foreignKey of foreignKeys) {
    requireReadable(layout, foreignKey);
    const isAllForeign = layout.isDeclared(foreignKey.child.table) || layout.isNeighbours(foreignKey.child.table);
    const keys = keysFor(foreignKey).map((key, n) => (referenced[n] ? null : key));
    const filter = not(isTenantsById(layout.owningWays(foreignKey.child.table)));
    const foreign = new Set<string | null>();
    for await (const batch of referrersOf(session, foreignKey, keys, { filter })) {
      for (const { isNeighbours, key } of batch) if (isAllForeign || isNeighbours) foreign.add(key);
    }
    for (const [n, key] of keys.entries()) referenced[n] ||= foreign.has(key);
  }
  return referenced;
}

/** Whose each of the rows is, by every rule. They must have been read in this transaction, in order. */
export async function verdictsOn(session: Session, table: Table, listed: Rows): Promise<Verdict[]> {
  const { rows, verdicts } = await judgeRows(session, table, listed);
  const isOpen = verdicts.map(({ owner, claims }) => owner !== 'shared' && canBeSharedByReference(claims));
  const open = rows.filter((n) => isOpen[n] === true);
  const referenced = (await hasForeignReferences(session, table, open)).values();
  return verdicts.map((verdict, n) =>
    isOpen[n] && referenced.next().value ? { ...verdict, owner: 'shared' } : verdict,
  );
}
