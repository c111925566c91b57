import type { Content, Range, RangeSize, Searching } from '../sql/coverage/searching.js';
import type { RowId } from '../sql/rows.js';
import { countOf } from '../sql/scan.js';
import { all, columnOf, type Expression, type Query } from '../sql/sql.js';
import type { MysqlColumn } from './comparison.js';
import { endOfRange } from './scan.js';
import type { MysqlTable } from './schema.js';
import { isSystemDatabase } from './silos.js';

/** The most that one range reads, by the server's estimate. */
const RANGE_BYTES = 16 * 2 ** 20;
/** MySQL fails a statement whose pattern takes over a few milliseconds, and a session cannot raise that limit. */
const LONGEST_MATCHED = 2000;
/** Each range of a table without a key reads all of it, so it has few ranges. */
const SHARES = 4;
/** But a statement must end in time, so a range holds at most this many times the usual rows. */
const MOST_WIDENED = 10;
const CHECKSUMS = 2 ** 32;

/** How far a table without a key has been read, and how many rows it had. */
type Share = { readonly checksum: number; readonly total: number };

function contentOf({ type, idType, collation }: MysqlColumn): Content | undefined {
  // The second is what MariaDB makes of JSON.
  if (type === 'json' || (type === 'longtext' && collation === 'utf8mb4_bin')) return 'json';
  return type.endsWith('blob') ? undefined : idType;
}

function characters(text: Expression): Expression {
  return (alias, bind) => `CONVERT(${text(alias, bind)} USING utf8mb4) COLLATE utf8mb4_bin`;
}

async function byKey(query: Query, table: MysqlTable, from: RowId | undefined, rows: number): Promise<Range> {
  const isAhead = all(from && table.identity.is('>', from));
  const next = await endOfRange(query, table, isAhead, rows);
  return { condition: all(isAhead, next && table.identity.is('<=', next)), next };
}

/** The whole table is read for each range, but only the range is searched. */
async function byChecksum(query: Query, table: MysqlTable, from: Share | undefined, size: RangeSize): Promise<Range> {
  const { checksum: start, total } = from ?? {
    checksum: 0,
    total: await countOf(query, table, all(), Number.MAX_SAFE_INTEGER),
  };
  const rows = size.isFirm ? size.rows : Math.min(Math.max(size.rows, total / SHARES), MOST_WIDENED * size.rows);
  if (start === 0 && total <= rows) return { condition: all() };
  const end = start + Math.ceil((CHECKSUMS * rows) / total);
  const cells = (alias: string): string[] => table.columns.map(({ name }) => `CRC32(${columnOf(alias, name)})`);
  return {
    condition: (alias) => `CRC32(CONCAT_WS(',', ${cells(alias).join(', ')})) BETWEEN ${start} AND ${end - 1}`,
    next: end < CHECKSUMS ? { checksum: end, total } : undefined,
  };
}

export const searching: Searching = {
  notSearched: ['the tables of databases that the catalog does not name'],
  contentOf,
  async schemaNames(query) {
    const rows = await query<{ name: string }>('SELECT SCHEMA_NAME AS name FROM information_schema.SCHEMATA');
    return rows.map(({ name }) => name).filter((name) => !isSystemDatabase(name));
  },
  text: ({ text }) => text,
  lower: (text) => (alias, bind) => `LOWER(${characters(text)(alias, bind)})`,
  matches: (text, pattern) => (alias, bind) =>
    `(LENGTH(${text(alias, bind)}) > ${LONGEST_MATCHED} OR ${characters(text)(alias, bind)} REGEXP ${bind(pattern)})`,
  excerpts: (text) => text,
  firstWith(_, key: MysqlColumn, column: MysqlColumn) {
    const kindOf = ({ type, idType, collation }: MysqlColumn): string =>
      collation ?? (idType === 'integer' ? idType : type);
    if (kindOf(key) !== kindOf(column) || key.idType !== column.idType) return undefined;
    return (s, t) => `${columnOf(s, key.name)} = ${columnOf(t, column.name)}`;
  },
  async range(query, [table]: readonly MysqlTable[], from, { rows: most, isFirm }) {
    if (!table) return undefined;
    const rows = Math.max(1, Math.min(most, Math.floor(RANGE_BYTES / (table.rowBytes || 1))));
    // A table may gain or lose its key between two pages, and is then read from the start.
    if (table.identity.key) return byKey(query, table, Array.isArray(from) ? from : undefined, rows);
    return byChecksum(query, table, Array.isArray(from) ? undefined : (from as Share | undefined), { rows, isFirm });
  },
};
