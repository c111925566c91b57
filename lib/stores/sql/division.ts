import type { Cutting } from './dialect.js';
import { PAGE_VALUES, type Position, requestOf, type Scanner, type Search, valuesAt } from './scan.js';

/** By ranges of the linked values that have yet to be looked up. The first part finishes the lookup in hand. */
async function byValues({ signal }: Scanner, { values }: Search, at: Position, count: number): Promise<Position[]> {
  const { lastValue } = at;
  const after = at.row ? at.until : at.after;
  // A part that ends at a row has no further values.
  if (after === undefined || at.end) return [];
  const cuts = (await values?.cuts?.({ after, until: lastValue, count, fewest: PAGE_VALUES }, signal)) ?? [];
  return [...cuts, lastValue].map((end, n) => ({ ...(n === 0 ? at : { after: cuts[n - 1] }), lastValue: end }));
}

/** By ranges of the rows that the lookup in hand finds. The last part goes on to any further values. */
async function byRows(scanner: Scanner, search: Search, at: Position, cutting: Cutting): Promise<Position[]> {
  const { dialect, query, signal } = scanner;
  if (!at.row) return [];
  const [wanted] = search.values ? await valuesAt(search.values, at, signal) : [['']];
  const cuts = wanted.length > 0 ? await dialect.cuts(query, requestOf(search, wanted), at, cutting) : [];
  return [...cuts, at.end].map((end, n) => ({ ...at, row: cuts[n - 1] ?? at.row, end }));
}

/** Positions that between them lead to all that `at` does, and to no row twice. Fewer than two if it cannot be cut. */
export async function divideScan(
  scanner: Scanner,
  search: Search,
  at: Position,
  cutting: Cutting,
): Promise<Position[]> {
  const parts = await byValues(scanner, search, at, cutting.count);
  return parts.length > 1 ? parts : byRows(scanner, search, at, cutting);
}
