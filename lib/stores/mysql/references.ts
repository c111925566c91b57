import type { Hop } from '../sql/dialect.js';
import type { Rows } from '../sql/rows.js';
import type { Query } from '../sql/sql.js';
import { type KeyedRow, KeyedRows, keyOf, listOf, picking, selecting } from './rows.js';
import type { MysqlTable } from './schema.js';

export interface Edge {
  readonly from: KeyedRow;
  readonly to: KeyedRow;
}

/** Where one hop leads from each of the rows. */
export async function edgesFrom(
  query: Query,
  rows: Rows,
  { key, to, condition }: Hop,
  limit?: number,
): Promise<Edge[]> {
  const [start, end] = (to === 'child' ? [key.parent, key.child] : [key.child, key.parent]).map(
    ({ table }) => table,
  ) as [MysqlTable, MysqlTable];
  if (!rows.isAnyIn(start)) return [];
  const found = await query<Record<string, string | null>>((bind) => {
    const list = [...selecting(start.identity.parts, 's', bind, 's'), ...selecting(end.identity.parts, 'e', bind, 'e')];
    return `SELECT ${list.join(', ')} FROM ${start.sql} s ${start.identity.hint}
      STRAIGHT_JOIN ${end.sql} e ON ${to === 'child' ? key.joins('e', 's') : key.joins('s', 'e')}
      WHERE ${rows.fetchedFrom(start)('s', bind)} AND ${condition('e', bind)} ${limit === undefined ? '' : `LIMIT ${limit}`}`;
  });
  const [startOf, endOf] = [picking(start.identity.parts, 's'), picking(end.identity.parts, 'e')];
  return found.map((row) => ({ from: { table: start, id: startOf(row) }, to: { table: end, id: endOf(row) } }));
}

/** One level at a time, because a recursive query's columns could not hold the keys of several tables. */
export async function closure(query: Query, seeds: Rows, hops: readonly Hop[], limit: number): Promise<Rows> {
  const reached = new Map(listOf(seeds).map((row) => [keyOf(row), row]));
  for (let level = [...reached.values()]; level.length > 0 && reached.size < limit; ) {
    const from = new KeyedRows(level);
    level = [];
    for (const hop of hops) {
      // A row has one parent by each key, so a list of children repeats none but those already reached.
      for (const { to } of await edgesFrom(query, from, hop, hop.to === 'child' ? limit : undefined)) {
        if (reached.has(keyOf(to))) continue;
        reached.set(keyOf(to), to);
        level.push(to);
      }
    }
  }
  return new KeyedRows([...reached.values()].slice(0, limit));
}
