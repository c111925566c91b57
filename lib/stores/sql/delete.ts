import { withStoreNames } from '../../core/store-names.js';
import { type Erased, Unverifiable } from '../store.js';
import { type Batch, filterBatch, rowsOf } from './batch.js';
import { withReferenced } from './cycles.js';
import type { Read, Write } from './dialect.js';
import type { Layout } from './layout.js';
import { assignmentsOf, holdsLargeObject, isPending } from './overwrite.js';
import { isGivenAway, linkedAmong, type Session } from './owners.js';
import type { Stage } from './plan.js';
import { isAmong, NO_ROWS, type Rows } from './rows.js';
import type { Table } from './schema.js';
import { all, type Condition, not, unindexed } from './sql.js';
import { isDirectWay } from './ways.js';

export function tablesOf(batches: readonly Batch[]): Table[] {
  return [...new Set(batches.map(({ way }) => way.table))];
}

/** A listed row must still meet the condition that found it. Another row may have taken its place. */
function isStillFound(layout: Layout, { way, values }: Batch): Condition {
  const isFound = isDirectWay(way) ? way.isTenants : layout.dialect.isAnyOf(way.value, [...new Set(values)]);
  const isExempt = way.type === 'tenant' || way.resource.config.set;
  const isFree = isExempt ? undefined : not(isGivenAway(layout.owningWays(way.table)));
  return all(isFound, isFree, isPending(way.resource));
}

function readOf({ way: { table }, rows }: Batch, condition: Condition): Read {
  return { table, from: table.sql, condition: all(rows.fetchedFrom(table), unindexed(condition)) };
}

function without(batches: readonly Batch[], rows: Rows): Batch[] {
  if (rows.length === 0) return [...batches];
  return batches.map((batch) => {
    const isLeft = isAmong(batch.rows, rows);
    return filterBatch(batch, (position) => !isLeft(position));
  });
}

/** Sharing was worked out a while ago. A source row that another tenant has gained since then still keeps its value. */
async function withoutNewlyShared({ query, layout }: Session, batch: Batch): Promise<Batch> {
  const { way } = batch;
  if (isDirectWay(way) || !way.source) return batch;
  const place = ({ columns, fixed }: Batch['way']): string => JSON.stringify([columns.map(({ name }) => name), fixed]);
  const ways = way.resource.config.set ? [way] : linkedAmong(layout.owningWays(way.table));
  const held = new Set<string>();
  for (const other of ways.filter((each) => each === way || (each.type === way.type && place(each) === place(way)))) {
    const source = layout.sourceOf(other);
    const sourceWays = source ? layout.owningWays(source.table) : [];
    if (!source || !sourceWays.some(isDirectWay)) continue;
    // Another way into the same column counts only where its own `where` holds.
    const { cells } = other === way ? { cells: [] } : await batch.rows.reread(query, way.table, [other.value]);
    const values = [...new Set(other === way ? batch.values : cells.flatMap(([value]) => value ?? []))];
    const isHeld = all(source.finds(values), isGivenAway(sourceWays));
    const rows = await query<{ value: string }>(
      (bind) =>
        `SELECT DISTINCT ${source.value('t', bind)} AS value FROM ${source.table.sql} t WHERE ${isHeld('t', bind)}`,
    );
    for (const { value } of rows) held.add(value);
  }
  return held.size > 0 ? filterBatch(batch, (position) => !held.has(batch.values[position] ?? '')) : batch;
}

/** Those that hold a large object, or that a row which stays refers to. So no cascade or SET NULL ever acts. */
async function rowsToLeave(session: Session, stage: Stage, batches: readonly Batch[]): Promise<Rows> {
  const { dialect, query } = session;
  const listed = rowsOf(batches);
  const reads = stage.foreignKeys
    .filter(({ parent }) => listed.isAnyIn(parent))
    .map(({ child, parent, joins }): Read => {
      const isReferenced: Condition = (alias, bind) => `EXISTS (SELECT 1 FROM ${child.from} c
        WHERE ${joins('c', alias)} AND NOT ${listed.includes(child.table)('c', bind)})`;
      return { ...parent, condition: all(listed.includes(parent.table), isReferenced) };
    });
  for (const batch of batches) {
    const holds = holdsLargeObject(dialect, batch.way.resource);
    if (holds) reads.push(readOf(batch, holds));
  }
  if (reads.length === 0) return NO_ROWS;
  const staying = await dialect.select(query, reads);
  return staying.length > 0 && stage.cycle.length > 0 ? withReferenced(session, stage, staying, listed) : staying;
}

/** The batches less the rows that must stay, in this transaction's snapshot. */
export async function erasableAmong(session: Session, stage: Stage, listed: readonly Batch[]): Promise<Batch[]> {
  const batches: Batch[] = [];
  for (const batch of listed) batches.push(await withoutNewlyShared(session, batch));
  return without(batches, await rowsToLeave(session, stage, batches)).filter(({ rows }) => rows.length > 0);
}

async function stillPresent({ dialect, query, layout }: Session, batches: readonly Batch[]): Promise<Batch[]> {
  const reads = batches.map((batch) => readOf(batch, isStillFound(layout, batch)));
  const present = await dialect.select(query, reads);
  if (present.length === rowsOf(batches).length) return [...batches];
  return batches.map((batch) => filterBatch(batch, isAmong(batch.rows, present)));
}

function writeOf(layout: Layout, batch: Batch): Write {
  const { table, resource } = batch.way;
  const pending = isPending(resource);
  return {
    table,
    rows: batch.rows,
    condition: isStillFound(layout, batch),
    set: pending && { assignments: assignmentsOf(resource), isPending: pending },
    allowsTriggers: Boolean(resource.config.allowTriggers?.length),
  };
}

/** For a transaction that may write to the batches' tables. */
export async function eraseRows(session: Session, stage: Stage, listed: readonly Batch[]): Promise<Erased> {
  const tables = tablesOf(listed);
  const { dialect, query, layout } = session;
  // In a cycle, a listed row that will not be deleted keeps others. A trigger's effect shows only against a count.
  const isCounted =
    stage.cycle.length > 0 || stage.members.some(({ config }) => config.set || config.allowTriggers?.length);
  const held = listed.map(({ way, rows }) => ({ table: way.table, rows }));
  await dialect.hold(query, { listed: held, keys: stage.foreignKeys, isCounted });
  const present = isCounted ? await stillPresent(session, listed) : listed;
  const batches = await erasableAmong(session, stage, present);
  const writes = batches.map((batch) => writeOf(layout, batch));
  const counts = writes.length > 0 ? await dialect.write(query, writes, stage.cycle) : [];

  const deletedIn: Record<string, number> = Object.fromEntries(listed.map(({ way }) => [way.resource.name, 0]));
  for (const [n, { way }] of batches.entries()) {
    deletedIn[way.resource.name] = (deletedIn[way.resource.name] ?? 0) + (counts[n] ?? 0);
  }
  const deleted = counts.reduce((sum, count) => sum + count, 0);
  const missed = rowsOf(batches).length - deleted;
  if (isCounted && missed > 0) {
    const names = tables.map(({ name }) => name).join(', ');
    throw new Unverifiable(withStoreNames(`A trigger on ${names} kept rows from being erased. Make it let them go.`));
  }
  return { deleted, deletedIn, alreadyAbsent: rowsOf(listed).length - rowsOf(present).length + missed };
}
