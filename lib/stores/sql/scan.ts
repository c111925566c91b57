import type { Values } from '../links.js';
import type { Dialect, Place, Step, StepRequest } from './dialect.js';
import { isIndexed, type Lookup } from './lookups.js';
import { type Cells, NO_ROWS, type Rows } from './rows.js';
import type { Table } from './schema.js';
import { all, type Condition, type Expression, type Query } from './sql.js';

export const PAGE_VALUES = 10_000;

/** Where a scan carries on. */
export type Position = Place & {
  /** The values that are being looked up are those above `after`, and up to `until`. */
  readonly after?: string;
  readonly until?: string;
  /** In a part of a divided scan, the last value that belongs to it. */
  readonly lastValue?: string;
};

/** One transaction of one call. */
export interface Scanner {
  readonly dialect: Dialect;
  readonly query: Query;
  readonly signal: AbortSignal;
}

export interface Search {
  readonly lookup: Lookup;
  /** Absent for a direct way. */
  readonly values?: Values;
  readonly filter?: Condition;
  /** More to read from each row. */
  readonly expressions?: readonly Expression[];
}

export interface Found {
  readonly rows: Rows;
  /** The lookup's value in each row. */
  readonly values: readonly string[];
  /** The search's `expressions` in each row. */
  readonly cells: readonly Cells[];
  /** The values of the rows that were left out, because they equal a wanted one but are spelt otherwise. */
  readonly misspelt: readonly (string | null)[];
  readonly wanted: readonly string[];
  /** With any of `rows` as its `row`, it carries on after that one. */
  readonly here: Position;
  readonly next?: Position;
}

export async function countOf(query: Query, table: Table, condition: Condition, most: number): Promise<number> {
  const [{ count = 0 } = {}] = await query<{ count: number | string }>(
    (bind) =>
      `SELECT count(*) AS count FROM (SELECT 1 FROM ${table.sql} t WHERE ${condition('t', bind)} LIMIT ${most}) found`,
  );
  return Number(count);
}

/** The set may have changed since `position` was saved, and no value may join a lookup that is half done. */
export async function valuesAt(
  values: Values,
  { after, lastValue, until = lastValue }: Position,
  signal: AbortSignal,
): Promise<[string[], Position]> {
  const page = await values.page(after, PAGE_VALUES, signal);
  const end = until === undefined || (page.next !== undefined && page.next < until) ? page.next : until;
  const range = { ...(after !== undefined && { after }), ...(end !== undefined && { until: end }) };
  return [page.values.filter((value) => end === undefined || value <= end), range];
}

export function requestOf({ lookup, filter, expressions = [] }: Search, wanted: readonly string[]): StepRequest {
  const { table, columns } = lookup;
  return { table, columns, isIndexed: isIndexed(lookup), condition: all(lookup.finds(wanted), filter), expressions };
}

/** One short step. A row that is written or moved behind the position is left for the next scan. */
export async function scan({ dialect, query, signal }: Scanner, search: Search, position: Position): Promise<Found> {
  const { lookup, expressions = [] } = search;
  const { end, lastValue } = position;
  const [wanted, range] = search.values ? await valuesAt(search.values, position, signal) : [[''], {}];
  const isExact = !search.values && !lookup.columns.some(({ isLoose }) => isLoose);
  const read = isExact ? expressions : [...expressions, lookup.value];
  const { rows, cells, here, next }: Step =
    wanted.length > 0
      ? await dialect.step(query, { ...requestOf(search, wanted), expressions: read }, position)
      : { rows: NO_ROWS, cells: [], here: {} };

  const bounds = { ...(end && { end }), ...(lastValue !== undefined && { lastValue }) };
  const isLastLookup = range.until === undefined || range.until === lastValue || end !== undefined;
  const nextValues = isLastLookup ? undefined : { ...bounds, after: range.until };
  const within = (place: Place): Position => ({ ...bounds, ...range, ...place });
  const progress = { wanted, here: within(here), next: next ? within(next) : nextValues };
  if (isExact) return { ...progress, rows, cells, values: new Array(rows.length).fill(''), misspelt: [] };
  const asked = new Set<string | null>(wanted);
  const values = cells.map((row) => row.at(-1) ?? null);
  const isAsked = (n: number): boolean => asked.has(values[n] ?? null);
  return {
    ...progress,
    rows: rows.filter(isAsked),
    cells: cells.filter((_, n) => isAsked(n)),
    values: values.filter((value): value is string => asked.has(value)),
    misspelt: values.filter((value) => !asked.has(value)),
  };
}
