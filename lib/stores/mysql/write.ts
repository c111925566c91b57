import { withStoreNames } from '../../core/store-names.js';
import type { Holding, Write } from '../sql/dialect.js';
import { concatRows, type Rows } from '../sql/rows.js';
import { countOf } from '../sql/scan.js';
import type { ForeignKey } from '../sql/schema.js';
import { all, type Bind, columnOf, type Query, quoted, type Sql } from '../sql/sql.js';
import { Unverifiable } from '../store.js';
import { fixedLiteral, type MysqlColumn } from './comparison.js';
import { deleteInOrder } from './cycles.js';
import { storedOrderOf } from './scan.js';
import { type MysqlTable, requireUnchanged } from './schema.js';

// A write runs at READ COMMITTED, which takes no gap locks. At any level a cascade acts on the latest rows, so the
// parents are locked before anything is read: a row that comes to refer to one must then wait for the commit.

const WRITE_COUNTERS = [
  'insert',
  'insert_select',
  'replace',
  'replace_select',
  'update',
  'update_multi',
  'delete',
  'delete_multi',
].map((statement) => `Com_${statement}`);

type MysqlWrite = Write & { readonly table: MysqlTable };

/** A new child locks only the entry that it finds in the referenced index, and not the parent's row. */
function locksOn(table: MysqlTable, rows: Rows, keys: readonly ForeignKey[]): Sql[] {
  const { key, hint } = table.identity;
  const locking = (join: string) => (bind: Bind) =>
    `SELECT count(*) FROM ${table.sql} t ${hint} ${join} WHERE ${rows.fetchedFrom(table)('t', bind)} FOR UPDATE`;
  const joins = keys
    .filter(({ parent }) => parent.table === table)
    .flatMap(({ parent: { columns } }) => {
      const names = [...columns.map(({ name }) => name), ...(key?.columns ?? [])].filter((name) => name !== null);
      const isSame = [...new Set(names)].map((name) => `${columnOf('entry', name)} = ${columnOf('t', name)}`);
      return table.indexes
        .filter(
          (index) => index !== key && columns.every(({ name }, n) => storedOrderOf(table, index.columns)[n] === name),
        )
        .map(({ name }) => `STRAIGHT_JOIN ${table.sql} entry FORCE INDEX (${quoted(name)}) ON ${isSame.join(' AND ')}`);
    });
  return ['', ...new Set(joins)].map(locking);
}

export async function hold(query: Query, { listed, keys, isCounted }: Holding): Promise<void> {
  const tables = [...new Set(listed.map(({ table }) => table as MysqlTable))];
  for (const table of tables) {
    const rows = concatRows(listed.filter((each) => each.table === table).map((each) => each.rows));
    // Even a statement that reads no row keeps triggers and foreign keys from being added.
    const locks =
      keys.length > 0 || isCounted ? locksOn(table, rows, keys) : [`SELECT 1 FROM ${table.sql} LIMIT 0 FOR UPDATE`];
    for (const lock of locks) await query(lock);
  }
  await requireUnchanged(query, tables);
}

/** Without a key, a page may hold only some copies of its first and last rows, and takes only so many. */
function piecesOf({ table, rows }: MysqlWrite): { rows: Rows; limit: string }[] {
  if (table.identity.key) return [{ rows, limit: '' }];
  const ends = [...new Set([rows.keyAt(0), rows.keyAt(rows.length - 1)])];
  const copies = ends.map((key) => rows.filter((n) => rows.keyAt(n) === key));
  const between = rows.filter((n) => !ends.includes(rows.keyAt(n)));
  return [...copies.map((each) => ({ rows: each, limit: `LIMIT ${each.length}` })), { rows: between, limit: '' }];
}

function statementOf({ table, condition, set }: MysqlWrite, rows: Rows, bind: Bind): string {
  const { sql, identity } = table;
  const isListed = rows.fetchedFrom(table);
  if (set) {
    const assignments = set.assignments.map(
      ({ column, value }) =>
        `${columnOf('t', column.name)} = ${value === null ? 'NULL' : fixedLiteral(column as MysqlColumn, value)}`,
    );
    // The rows are locked and tested. Testing again might read the table, which MySQL refuses in an UPDATE of it.
    return `UPDATE ${sql} t ${identity.hint} SET ${assignments.join(', ')} WHERE ${isListed('t', bind)}`;
  }
  // One form of DELETE takes an index hint, and the other a LIMIT. An alias would need a default database.
  return identity.key
    ? `DELETE ${sql} FROM ${sql} ${identity.hint} WHERE ${all(isListed, condition)(sql, bind)}`
    : `DELETE FROM ${sql} WHERE ${all(condition, isListed)(sql, bind)}`;
}

async function writeOne(query: Query, write: MysqlWrite): Promise<number> {
  const { table, rows, set } = write;
  let changed = 0;
  for (const piece of piecesOf(write)) {
    changed += await query.changed((bind) => `${statementOf(write, piece.rows, bind)} ${piece.limit}`);
  }
  if (!set || !table.identity.key) return changed;
  return changed - (await countOf(query, table, all(rows.fetchedFrom(table), set.isPending), rows.length));
}

async function statementsWritten(query: Query): Promise<number> {
  const counters = await query<{ Value: string }>(
    (bind) => `SHOW SESSION STATUS WHERE Variable_name IN (${bind(WRITE_COUNTERS)})`,
  );
  return counters.reduce((sum, { Value }) => sum + Number(Value), 0);
}

/** Only a login that may create triggers can list them. But any can see that more statements ran than it sent. */
export async function write(
  query: Query,
  writes: readonly MysqlWrite[],
  cycle: readonly ForeignKey[],
): Promise<number[]> {
  let expected = await statementsWritten(query);
  const counting: Query = Object.assign(<Row extends object>(sql: Sql) => query<Row>(sql), {
    changed: (sql: Sql) => query.changed(sql).finally(() => expected++),
  });
  const counts: number[] = [];
  if (cycle.length > 0) await deleteInOrder(counting, concatRows(writes.map(({ rows }) => rows)), cycle);
  for (const each of writes) counts.push(cycle.length > 0 ? each.rows.length : await writeOne(counting, each));

  if (writes.some(({ allowsTriggers }) => allowsTriggers) || (await statementsWritten(query)) <= expected)
    return counts;
  const names = [...new Set(writes.map(({ table }) => table.name))].join(', ');
  throw new Unverifiable(
    withStoreNames(
      `A trigger on ${names} writes to a table when rows are erased, so the change was rolled back. SHOW TRIGGERS names it. If it neither copies rows nor changes another tenant's, list it in allowTriggers.`,
    ),
  );
}
