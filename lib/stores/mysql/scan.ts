import {
  type Cutting,
  type Group,
  type Grouping,
  PAGE_ROWS,
  type Place,
  partsIn,
  type Read,
  type Step,
  type StepRequest,
} from '../sql/dialect.js';
import { concatRows, type RowId, type Rows, type RowsRead } from '../sql/rows.js';
import { countOf } from '../sql/scan.js';
import { all, type Condition, type Query } from '../sql/sql.js';
import { KeyedRows, listOf, picking, selecting } from './rows.js';
import type { MysqlTable } from './schema.js';

// Rows are read in the order of their key, which is how InnoDB stores them.

/** How many rows one step of a walk reads. */
const WIDTH = 200_000;
/** With more rows than this, sorting them for each page is too slow. */
const MOST_SORTED = 1_000_000;
const GROUPS_PER_FETCH = 100_000;

type Request = StepRequest & { readonly table: MysqlTable };

/** An index holds its own columns and then the primary key's. */
export function storedOrderOf({ indexes }: MysqlTable, columns: readonly (string | null)[]): (string | null)[] {
  const primary = indexes.find((index) => index.primary)?.columns ?? [];
  return [...columns, ...primary.filter((name) => !columns.includes(name))];
}

/** Whether an index gives the rows of one value in the order of the key. */
function isInOrder({ table, columns }: Request): boolean {
  const rest = (names: readonly (string | null)[]): string =>
    JSON.stringify(names.filter((name) => !columns.some((column) => column.name === name)));
  return table.indexes.some(
    (index) =>
      columns.some(({ name }) => name === index.columns[0]) &&
      rest(storedOrderOf(table, index.columns)) === rest(table.identity.key?.columns ?? []),
  );
}

/** Where the next range of so many rows ends, unless the table ends first. */
export async function endOfRange(
  query: Query,
  { sql, identity }: MysqlTable,
  isAhead: Condition,
  rows: number,
  hint = identity.hint,
): Promise<RowId | undefined> {
  const { parts, order } = identity;
  const [row] = await query<Record<string, string>>(
    (bind) => `SELECT ${selecting(parts, 't', bind, 'k').join(', ')} FROM ${sql} t ${hint}
      WHERE ${isAhead('t', bind)} ORDER BY ${order('t', bind)} LIMIT 1 OFFSET ${rows - 1}`,
  );
  return row && picking(parts, 'k')(row);
}

/** Without a key, no position lies between rows that are alike, so a page takes all the copies of its last row. */
async function withCopies(query: Query, { table, condition }: Request, { rows, cells }: RowsRead): Promise<RowsRead> {
  const last = rows.slice(rows.length - 1);
  const listed = rows.filter((n) => rows.keyAt(n) === last.keyAt(0)).length;
  const more = (await countOf(query, table, all(condition, last.fetchedFrom(table)), Number.MAX_SAFE_INTEGER)) - listed;
  const repeated = <Item>(items: readonly Item[]): Item[] =>
    items.concat(items.slice(-1).flatMap((item) => new Array<Item>(more).fill(item)));
  return { rows: new KeyedRows(repeated(listOf(rows))), cells: repeated(cells) };
}

const isWalked = ({ table, isIndexed }: Request, { width }: Place): boolean =>
  table.identity.key !== undefined && (width !== undefined || !isIndexed);

const isBetween = ({ identity }: MysqlTable, { row, end }: Place): Condition =>
  all(row && identity.is('>', row), end && identity.is('<=', end));

export async function step(query: Query, request: Request, place: Place): Promise<Step> {
  const { row, width } = place;
  const { table, condition, expressions } = request;
  const { identity } = table;
  const walks = isWalked(request, place);
  const isAhead = isBetween(table, place);
  const end = walks ? await endOfRange(query, table, isAhead, WIDTH) : undefined;
  const remaining = all(condition, isAhead, end && identity.is('<=', end));
  const page = await KeyedRows.read(query, {
    table,
    condition: remaining,
    expressions,
    limit: PAGE_ROWS,
    byKey: walks,
  });
  if (page.rows.length < PAGE_ROWS) return { ...page, here: { width }, next: end && { row: end, width } };

  const next = { row: page.rows.last, width };
  if (!identity.key) return { ...(await withCopies(query, request, page)), here: {}, next };
  const mustSort = !walks && !row && !isInOrder(request);
  const isTooMany = mustSort && (await countOf(query, table, condition, MOST_SORTED)) === MOST_SORTED;
  const here = { width: isTooMany ? WIDTH : width };
  return { ...page, here, next: { ...next, ...here } };
}

/** Without a key, each worker's DELETE would read the others' rows, and wait for their locks. */
export async function cuts(query: Query, request: Request, place: Place, cutting: Cutting): Promise<RowId[]> {
  const { table, condition } = request;
  if (!table.identity.key) return [];
  const walks = isWalked(request, place);
  const after = (row: RowId | undefined): Condition =>
    all(isBetween(table, { ...place, row }), walks ? undefined : condition);
  // Beyond this many, the last part takes the rest, and is cut again.
  const rows = await countOf(query, table, after(place.row), MOST_SORTED);
  const parts = partsIn(rows, cutting);
  const found: RowId[] = [];
  while (found.length < parts - 1) {
    const isAhead = after(found.at(-1) ?? place.row);
    const cut = await endOfRange(query, table, isAhead, Math.floor(rows / parts), walks ? undefined : '');
    if (!cut) break;
    found.push(cut);
  }
  return found;
}

export async function select(query: Query, reads: readonly (Read & { readonly table: MysqlTable })[]): Promise<Rows> {
  const lists: Rows[] = [];
  for (const read of reads) lists.push((await KeyedRows.read(query, read)).rows);
  return concatRows(lists);
}

/** MySQL has no cursor outside a stored program. Each page sees the same snapshot. */
export async function* groups(query: Query, grouping: Grouping): AsyncGenerator<readonly Group[]> {
  const { from, condition, expressions, limit } = grouping;
  const names = expressions.map((_, n) => `c${n}`).join(', ');
  const cellsOf = picking(expressions, 'c');
  for (let offset = 0, more = true; more; offset += GROUPS_PER_FETCH) {
    const found = await query<Record<string, string | null>>(
      (bind) => `SELECT ${names}, count(*) AS count FROM (
        SELECT ${selecting(expressions, 't', bind, 'c').join(', ')} FROM ${from} t WHERE ${condition('t', bind)}
        ${limit === undefined ? '' : `LIMIT ${limit}`}
      ) found GROUP BY ${names} ORDER BY ${names} LIMIT ${GROUPS_PER_FETCH} OFFSET ${offset}`,
    );
    more = found.length === GROUPS_PER_FETCH;
    if (found.length > 0) yield found.map((row) => ({ cells: cellsOf(row), count: Number(row.count) }));
  }
}
