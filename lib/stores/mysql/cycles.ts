import { withStoreNames } from '../../core/store-names.js';
import type { Rows } from '../sql/rows.js';
import type { ForeignKey } from '../sql/schema.js';
import { type Query, quoted, unindexed } from '../sql/sql.js';
import { Unverifiable } from '../store.js';
import { isKeptByReference } from './faults.js';
import { type Edge, edgesFrom } from './references.js';
import { type KeyedRow, KeyedRows, keyOf, listOf } from './rows.js';
import type { MysqlTable } from './schema.js';

// MySQL checks a foreign key after each row, so rows that refer to each other must go in order.

/** Each row of a statement is compared with each of its layers. */
const LAYERS_PER_STATEMENT = 100;

/** From a child to its parent. */
type Reference = Edge & { readonly key: ForeignKey };

/** Rows that nothing refers to, then those that only they refer to, and so on. What a ring refers to is `left`. */
function layersOf(
  rows: readonly KeyedRow[],
  references: readonly Reference[],
): { layers: KeyedRow[][]; left: KeyedRow[] } {
  const nodes = new Map(rows.map((row) => [keyOf(row), { row, referrers: 0, parents: [] as string[] }]));
  for (const { from, to } of references) {
    const [child, parent] = [nodes.get(keyOf(from)), nodes.get(keyOf(to))];
    if (!child || !parent) continue;
    child.parents.push(keyOf(to));
    parent.referrers++;
  }
  const layers: KeyedRow[][] = [];
  for (let layer = [...nodes.values()].filter(({ referrers }) => referrers === 0); layer.length > 0; ) {
    layers.push(layer.map(({ row }) => row));
    layer = layer
      .flatMap(({ parents }) => parents.flatMap((key) => nodes.get(key) ?? []))
      .filter((parent) => --parent.referrers === 0);
  }
  return { layers, left: [...nodes.values()].filter(({ referrers }) => referrers > 0).map(({ row }) => row) };
}

/** A column that can be cleared to undo the reference. Without a key, the row could not be found afterwards. */
function clearable({ child }: ForeignKey): string | undefined {
  if (!(child.table as MysqlTable).identity.key) return undefined;
  const free = child.columns.filter(({ notNull, generated }) => !notNull && !generated);
  // Of (tenant_id, parent_id), the last is the one that nothing else uses.
  return free.at(-1)?.name;
}

async function deleteLayers(query: Query, layers: readonly KeyedRow[][]): Promise<void> {
  const runs: { table: MysqlTable; layers: KeyedRows[] }[] = [];
  for (const layer of layers) {
    for (const table of new Set(layer.map((row) => row.table))) {
      const rows = new KeyedRows(layer.filter((row) => row.table === table));
      const run = runs.at(-1);
      if (run?.table === table && run.layers.length < LAYERS_PER_STATEMENT) run.layers.push(rows);
      else runs.push({ table, layers: [rows] });
    }
  }
  for (const { table, layers: run } of runs) {
    // Only the form without an alias takes ORDER BY in MariaDB.
    const { sql } = table;
    await query.changed((bind) => {
      const cases = run.map((rows, n) => `WHEN ${rows.includes(table)(sql, bind)} THEN ${n}`).join(' ');
      const order = run.length > 1 ? `ORDER BY CASE ${cases} END` : '';
      return `DELETE FROM ${sql} WHERE ${new KeyedRows([]).concat(run).fetchedFrom(table)(sql, bind)} ${order}`;
    });
  }
}

function unbreakable(keys: readonly ForeignKey[]): Unverifiable {
  const names = [...new Set(keys.map(({ name, child }) => `${name} of ${child.table.name}`))].join(', ');
  return new Unverifiable(
    withStoreNames(
      `The tenant's rows refer to each other in a ring by columns that cannot be cleared (${names}), so MySQL lets none go first. Let one of those columns be NULL, then resume.`,
    ),
  );
}

/** Deletes rows that this transaction has locked and tested, and that no other row refers to. */
export async function deleteInOrder(query: Query, rows: Rows, cycle: readonly ForeignKey[]): Promise<void> {
  let references: Reference[] = [];
  for (const key of cycle) {
    const condition = unindexed(rows.includes(key.parent.table));
    const edges = await edgesFrom(query, rows, { key, to: 'parent', condition });
    references = references.concat(edges.map((edge) => ({ ...edge, key })));
  }
  const free = layersOf(listOf(rows), references);
  const firm = references.filter(({ key }) => !clearable(key));
  const ringed = layersOf(
    free.left,
    firm.filter(({ from, to }) => keyOf(from) !== keyOf(to)),
  );

  await deleteLayers(query, free.layers);
  const left = new KeyedRows(free.left);
  for (const key of cycle) {
    const [column, table] = [clearable(key), key.child.table as MysqlTable];
    if (!column || !left.isAnyIn(table)) continue;
    await query.changed(
      (bind) => `UPDATE ${table.sql} t ${table.identity.hint} SET t.${quoted(column)} = NULL
        WHERE ${left.fetchedFrom(table)('t', bind)}`,
    );
  }
  // What is still in a ring, or refers to itself, can go only if its keys cascade. They reach no row but these.
  await deleteLayers(query, [...ringed.layers, ringed.left]).catch((error: unknown) => {
    const stuck = new Set(ringed.left.map(keyOf));
    const rings = firm.filter(({ from, to }) => stuck.has(keyOf(from)) || keyOf(from) === keyOf(to));
    throw isKeptByReference(error) && rings.length > 0 ? unbreakable(rings.map(({ key }) => key)) : error;
  });
}
