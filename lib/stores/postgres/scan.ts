import {
  type Cutting,
  type Group,
  type Grouping,
  PAGE_ROWS,
  type Place,
  partsIn,
  type Step,
  type StepRequest,
} from '../sql/dialect.js';
import type { RowsRead } from '../sql/rows.js';
import { countOf } from '../sql/scan.js';
import type { Table } from '../sql/schema.js';
import { all, type Condition, type Query } from '../sql/sql.js';
import { arrayOf } from './comparison.js';
import { type Tid, TidRows } from './rows.js';
import { requireUnchanged } from './schema.js';

// Rows are read in the order in which they are stored, so a scan needs no key.

/** The most blocks that one step of a walk reads: 32 MB. */
const WIDEST_RANGE = 4096;
const NARROWEST_RANGE = 64;
/** With more rows than this, an index is too slow to read once for each page. */
const MOST_BY_INDEX = 1_000_000;
const GROUPS_PER_FETCH = 20_000;

/** How many blocks each of its family has. None before PostgreSQL 14, which reads a whole table for any range of it. */
async function lengthsOf(query: Query, { family }: Table): Promise<number[]> {
  const tables = await query<{ blocks: string | null }>(
    (bind) => `SELECT pg_relation_size(member) / current_setting('block_size')::int AS blocks
      FROM unnest(${bind(family.map(({ oid }) => oid))}::oid[]) member
      WHERE current_setting('server_version_num')::int >= 140000`,
  );
  return tables.map(({ blocks }) => Number(blocks));
}

/**
 * All of the rows, if they fit in a page. Otherwise how to read them: an index is read again for each page, and a walk
 * reads each block once, whether or not it holds a wanted row.
 */
async function firstLook(query: Query, request: StepRequest): Promise<RowsRead | 'index' | 'walk'> {
  const { table, isIndexed, condition, expressions } = request;
  const size = async (): Promise<number> => (await lengthsOf(query, table)).reduce((sum, each) => sum + each, 0);
  if (!isIndexed && (await size()) > WIDEST_RANGE) return 'walk';
  const some = await TidRows.read(query, table, condition, expressions, PAGE_ROWS, 'any');
  if (some.rows.length < PAGE_ROWS) return some;
  const blocks = await size();
  const breakEven = Math.min(MOST_BY_INDEX, Math.ceil(Math.sqrt(2 * PAGE_ROWS * blocks)));
  return blocks > 0 && (await countOf(query, table, condition, breakEven)) === breakEven ? 'walk' : 'index';
}

function isAfter([block, offset, table]: Tid): Condition {
  return (alias, bind) => {
    const ctid = `${bind(`(${block},${offset})`)}::tid`;
    return `${alias}.ctid >= ${ctid} AND (${alias}.ctid > ${ctid} OR ${alias}.tableoid > ${bind(table)}::oid)`;
  };
}

function isBefore(block: number): Condition {
  return (alias, bind) => `${alias}.ctid < ${bind(`(${block},0)`)}::tid`;
}

/** A part ends where a block starts. */
const endOf = ({ end }: Place): number | undefined => (end as Tid | undefined)?.[0];

export async function step(query: Query, request: StepRequest, position: Place): Promise<Step> {
  const { table, condition, expressions } = request;
  const row = position.row as Tid | undefined;
  const method = row ? undefined : await firstLook(query, request);
  if (typeof method === 'object') return { ...method, here: {} };
  const width = method === 'walk' ? NARROWEST_RANGE : position.width;
  const end = endOf(position);
  const remaining = all(condition, row && isAfter(row));
  if (width === undefined) {
    const inPart = all(remaining, end === undefined ? undefined : isBefore(end));
    const page = await TidRows.read(query, table, inPart, expressions, PAGE_ROWS);
    return { ...page, here: {}, next: page.rows.length < PAGE_ROWS ? undefined : { row: page.rows.last } };
  }

  // A walk would stop short of the end of a new partition.
  await requireUnchanged(query, [table]);
  const lengths = (await lengthsOf(query, table)).map((length) => Math.min(length, end ?? length));
  const partitionsAt = (block: number): number => lengths.filter((length) => length > block).length;
  const from = row?.[0] ?? 0;
  const to = from + Math.ceil(width / Math.max(1, partitionsAt(from)));
  const isInRange = isBefore(Math.min(to, end ?? to));
  const page = await TidRows.read(query, table, all(remaining, isInRange), expressions, PAGE_ROWS);
  // The next range is sized to come just short of a page, so that it need not be read twice.
  const fitting = Math.ceil((0.9 * width * PAGE_ROWS) / Math.max(1, page.rows.length));
  const here = { width: Math.max(NARROWEST_RANGE, Math.min(WIDEST_RANGE, fitting)) };
  if (page.rows.length === PAGE_ROWS) return { ...page, here, next: { ...here, row: page.rows.last } };
  return { ...page, here, next: partitionsAt(to) > 0 ? { ...here, row: [to, 0, 0] } : undefined };
}

/** The block at each of some even steps through the rows that an index finds. */
async function blocksByIndex(query: Query, request: StepRequest, place: Place, cutting: Cutting): Promise<number[]> {
  const { table, condition } = request;
  const end = endOf(place);
  const remaining = all(condition, isAfter(place.row as Tid), end === undefined ? undefined : isBefore(end));
  const parts = partsIn(await countOf(query, table, remaining, cutting.count * cutting.fewestRows), cutting);
  if (parts < 2) return [];
  const firsts = await query<{ block: number }>(
    (bind) => `SELECT (min(ctid)::text::point)[0] AS block FROM (
      SELECT t.ctid, ntile(${parts}) OVER (ORDER BY t.ctid) AS part FROM ${table.sql} t WHERE ${remaining('t', bind)}
    ) found WHERE part > 1 GROUP BY part ORDER BY part`,
  );
  return firsts.map(({ block }) => block);
}

/** Even steps through the blocks. A walk's width holds about a page of rows, or takes as long to read. */
async function blocksByLength(query: Query, { table }: StepRequest, place: Place, cutting: Cutting): Promise<number[]> {
  const [from] = place.row as Tid;
  const left = (await lengthsOf(query, table)).map((length) => Math.min(length, endOf(place) ?? length) - from);
  const blocks = left.reduce((sum, each) => sum + Math.max(0, each), 0);
  const parts = partsIn((blocks / (place.width ?? 1)) * PAGE_ROWS, cutting);
  return Array.from({ length: parts - 1 }, (_, n) => from + Math.floor((Math.max(...left) * (n + 1)) / parts));
}

export async function cuts(query: Query, request: StepRequest, place: Place, cutting: Cutting): Promise<Tid[]> {
  const blocks = await (place.width === undefined ? blocksByIndex : blocksByLength)(query, request, place, cutting);
  return [...new Set(blocks)].filter((block) => block > (place.row as Tid)[0]).map((block) => [block, 0, 0]);
}

let cursors = 0;

export async function* groups(query: Query, grouping: Grouping): AsyncGenerator<readonly Group[]> {
  const { from, condition, expressions, limit = 'ALL' } = grouping;
  const cursor = `groups_${cursors++}`;
  await query(
    (bind) => `DECLARE ${cursor} NO SCROLL CURSOR FOR SELECT to_json(cells) AS cells, count(*)::int FROM (
      SELECT ${arrayOf(expressions)('t', bind)} AS cells FROM ${from} t WHERE ${condition('t', bind)} LIMIT ${limit}
    ) found GROUP BY found.cells`,
  );
  for (let more = true; more; ) {
    const found = await query<Group>(`FETCH ${GROUPS_PER_FETCH} FROM ${cursor}`);
    more = found.length === GROUPS_PER_FETCH;
    if (found.length > 0) yield found;
  }
  await query(`CLOSE ${cursor}`);
}
