import type { Table } from './schema.js';
import type { Condition, Expression, Query } from './sql.js';

/** The values of some text expressions in one row. */
export type Cells = readonly (string | null)[];

/** Where one row is, in its dialect's terms. A table is read in this order. */
export type RowId = readonly (string | number | null)[];

export interface RowsRead {
  readonly rows: Rows;
  readonly cells: readonly Cells[];
}

/** A list of rows, of one table or several, by which they can be found again. */
export interface Rows {
  readonly length: number;
  readonly last: RowId | undefined;
  /** Equal for the same row in any list. */
  keyAt(position: number): string;
  slice(start: number, end?: number): Rows;
  filter(keeps: (position: number) => boolean): Rows;
  /** None of `others` is empty. */
  concat(others: readonly Rows[]): Rows;
  isAnyIn(place: Pick<Table, 'family'>): boolean;
  /** Tests a row that is read from `source`. */
  includes(source: Table): Condition;
  /** The same test, to find the rows by. */
  fetchedFrom(source: Table): Condition;
  /** Reads them again from a table that holds them. Those that are gone are left out, and the rest come in order. */
  reread(query: Query, table: Table, expressions: readonly Expression[]): Promise<RowsRead>;
}

export const NO_ROWS: Rows = {
  length: 0,
  last: undefined,
  keyAt: () => '',
  slice: () => NO_ROWS,
  filter: () => NO_ROWS,
  concat: concatRows,
  isAnyIn: () => false,
  includes: () => () => 'FALSE',
  fetchedFrom: () => () => 'FALSE',
  reread: async () => ({ rows: NO_ROWS, cells: [] }),
};

export function concatRows(lists: readonly Rows[]): Rows {
  const [first = NO_ROWS, ...rest] = lists.filter(({ length }) => length > 0);
  return rest.length > 0 ? first.concat(rest) : first;
}

/** Tests whether the row at a position in `rows` is one of `others`. */
export function isAmong(rows: Rows, others: Rows): (position: number) => boolean {
  const keys = new Set(Array.from({ length: others.length }, (_, position) => others.keyAt(position)));
  return (position) => keys.has(rows.keyAt(position));
}
