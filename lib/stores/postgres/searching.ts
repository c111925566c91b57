import type { Drift } from '../coverage/coverage.js';
import type { Content, Range, RangeSize, Searching } from '../sql/coverage/searching.js';
import { type Column, isUnique, type Schema, type Table } from '../sql/schema.js';
import { columnOf, type Query, quoted } from '../sql/sql.js';
import { comparesAlike, type PostgresColumn } from './comparison.js';

/** `files` changes when a table is rewritten, which moves all of its rows. */
type Place = { readonly block: number; readonly files: string };

interface Size {
  readonly blocks: number;
  /** With the values that are stored out of line. */
  readonly allBlocks: number;
  readonly rowsPerBlock: number | null;
  readonly file: number;
}

/** The most that one range reads: 32 MB. */
const WIDEST_RANGE = 4096;
const USUAL_ROWS_PER_BLOCK = 100;

/** Any other type, such as an enum, `xml` or `hstore`, is read as text. */
const HOLDS_NO_ID =
  /^(?:bool|bytea|bit|varbit|float[48]|money|oid|date|time(?:stamp)?(?:tz)?|interval|inet|cidr|macaddr8?|(?:int[48]|num|ts|tstz|date)(?:multi)?range|point|line|lseg|box|path|polygon|circle|geometry|geography|raster|vector|halfvec|sparsevec)$/;

function contentOf({ type, idType }: Column): Content | undefined {
  if (HOLDS_NO_ID.test(type.replace(/^_/, ''))) return undefined;
  if (type.startsWith('_')) return 'list';
  return idType ?? (type === 'json' || type === 'jsonb' ? 'json' : 'text');
}

async function range(
  query: Query,
  tables: readonly Table[],
  from: unknown,
  { rows }: RangeSize,
): Promise<Range | undefined> {
  const sizes = await query<Size>(
    (bind) => `SELECT (pg_relation_size(oid) / size)::float8 AS blocks, pg_relation_filenode(oid) AS file,
        ((pg_relation_size(oid) + coalesce(pg_relation_size(nullif(reltoastrelid, 0)), 0)) / size)::float8 AS "allBlocks",
        CASE WHEN relpages > 0 AND reltuples > 0 THEN reltuples / relpages END AS "rowsPerBlock"
      FROM pg_class, CAST(current_setting('block_size') AS int) size
      WHERE oid = ANY(${bind(tables.map(({ oid }) => oid))}::oid[])`,
  );
  const files = String(sizes.reduce((sum, { file }) => sum + file, 0));
  const place = from as Place | undefined;
  const start = place?.files === files ? place.block : 0;
  const unread = sizes.filter(({ blocks }) => blocks > start);
  if (unread.length === 0) return undefined;
  const total = (each: (size: Size) => number): number => unread.reduce((sum, size) => sum + each(size), 0);
  const byRows = rows / total(({ rowsPerBlock }) => rowsPerBlock ?? USUAL_ROWS_PER_BLOCK);
  const byBytes = WIDEST_RANGE / total(({ blocks, allBlocks }) => allBlocks / blocks);
  const end = start + Math.max(1, Math.floor(Math.min(byRows, byBytes)));
  return {
    condition: (t, bind) => `${t}.ctid >= ${bind(`(${start},0)`)}::tid AND ${t}.ctid < ${bind(`(${end},0)`)}::tid`,
    next: unread.some(({ blocks }) => blocks > end) ? { block: end, files } : undefined,
  };
}

/** Nothing says whose a large object is, unless a row names it. */
async function strays(query: Query, { tables }: Schema): Promise<Drift[]> {
  const [some] = await query('SELECT FROM pg_largeobject_metadata LIMIT 1');
  if (!some) return [];
  const unnamed = tables
    .filter(({ kind, readable, hidesRows }) => ['table', 'partitioned'].includes(kind) && readable && !hidesRows)
    .flatMap(({ sql, columns }) => columns.filter(({ type }) => type === 'oid').map(({ name }) => ({ sql, name })))
    .map(({ sql, name }) => `NOT EXISTS (SELECT FROM ${sql} t WHERE t.${quoted(name)} = object.oid)`);
  const [{ count = 0 } = {}] = await query<{ count: number }>(
    `SELECT count(*)::int FROM pg_largeobject_metadata object WHERE ${unnamed.join(' AND ') || 'TRUE'}`,
  );
  const why = `No row names ${count} of the database's large objects, so they could be any tenant's. Remove them with vacuumlo. If they are no tenant's, declare them in noTenantData.`;
  return count > 0 ? [{ match: 'postgres:pg_catalog.pg_largeobject', why, count, uncatalogued: true }] : [];
}

function firstWith(source: Table, key: PostgresColumn, column: PostgresColumn): ReturnType<Searching['firstWith']> {
  if (!comparesAlike(key, column)) return undefined;
  return (s, t) => {
    const [ours, theirs] = [columnOf(s, key.name), columnOf(t, column.name)];
    // Otherwise a planner that expects many such rows would read the table until it met one.
    return isUnique(source, key.name) ? `${ours} = ${theirs}` : `${ours} = ANY(ARRAY[${theirs}]) ORDER BY ${ours}`;
  };
}

export const searching: Searching = {
  ...{ contentOf, firstWith, range, strays },
  async schemaNames(query) {
    const rows = await query<{ name: string }>(
      `SELECT nspname AS name FROM pg_namespace WHERE nspname !~ '^(pg_|information_schema$)'`,
    );
    return rows.map(({ name }) => name);
  },
  text: (column) =>
    contentOf(column) === 'list'
      ? (t) => `(to_json(${columnOf(t, column.name)}::text[])::text COLLATE "C")`
      : column.text,
  lower: (text) => (t, bind) => `lower(${text(t, bind)})`,
  matches: (text, pattern) => (t, bind) => `${text(t, bind)} ~ ${bind(pattern)}`,
  excerpts: (text, pattern) => (t, bind) =>
    `(SELECT string_agg(DISTINCT hit[1], chr(10)) FROM regexp_matches(${text(t, bind)}, ${bind(pattern)}, 'gi') hit)`,
};
