import type { Column, Table } from '../schema.js';
import { all, type Condition, columnOf, type Expression, type Query, when } from '../sql.js';
import type { Equalities, Rule } from './rules.js';
import type { Searching } from './searching.js';

/** Rows that are alike in the texts that were read from them, which are by name. NULL is left out. */
export interface Group {
  readonly cells: ReadonlyMap<string, string>;
  readonly count: number;
  /** The primary key of one of them. */
  readonly example?: string;
}

export type Cells = Map<string, Expression>;

/** A cell that is there only if the test holds. */
export const flag = (test: Condition): Expression => when(test, () => `'y'`);

export const isPresent =
  ({ name }: Column): Condition =>
  (t) =>
    `${columnOf(t, name)} IS NOT NULL`;

export const textCell = ({ name }: Pick<Column, 'name'>): string => `text:${name}`;
export const ruleName = ({ resource, way }: Rule): string => `${resource}/${way}`;
export const scopeCell = (rule: Rule): string => `scope:${ruleName(rule)}`;

export function primaryKeyOf({ indexes, columns }: Table): Column[] {
  const names = indexes.find(({ primary }) => primary)?.columns ?? [];
  return names.flatMap((name) => columns.find((column) => column.name === name) ?? []);
}

export function haveValues(equalities: Equalities): Condition {
  const tests = equalities.map(([column, value]): Condition => {
    if (value === null) return (t) => `${columnOf(t, column.name)} IS NULL`;
    if (column.idType !== 'text') return column.equalsFixed(String(value));
    return (t, bind) => `${column.text(t, bind)} = ${bind(String(value))}`;
  });
  return all(...tests);
}

export function textCells(searching: Searching, columns: readonly Column[]): [string, Expression][] {
  return columns.map((column) => [textCell(column), searching.text(column)]);
}

/** What it takes to say whose a row is by these rules. */
export function ruleCells(searching: Searching, rules: readonly Rule[]): Cells {
  return new Map(
    rules.flatMap((rule): [string, Expression][] => [
      ...textCells(searching, rule.generation ? [...rule.columns, rule.generation] : rule.columns),
      ...(rule.where.length > 0 ? [[scopeCell(rule), flag(haveValues(rule.where))] as [string, Expression]] : []),
    ]),
  );
}

/** The texts and numbers at the top level of a JSON list, or one such value. A number is not parsed, since it may be too long for JavaScript. */
export function membersOf(list: string): string[] {
  const members: string[] = [];
  let depth = list.trimStart().startsWith('[') ? -1 : 0;
  for (const [token] of list.matchAll(/"(?:[^"\\]|\\.)*"|-?[\d.]+|[[\]{}]/g)) {
    if ('[{'.includes(token)) depth++;
    else if (']}'.includes(token)) depth--;
    else if (depth === 0) members.push(token.startsWith('"') ? JSON.parse(token) : token);
  }
  return members;
}

export interface Reading {
  /** For a FROM clause. */
  readonly from: string;
  readonly where: Condition;
  readonly cells: Cells;
  readonly example?: Expression;
  /** The most rows to read. */
  readonly limit?: number;
}

export async function readGroups(query: Query, { from, where, cells, example, limit }: Reading): Promise<Group[]> {
  const names = [...cells.keys()];
  const aliases = names.map((_, n) => `c${n}`).join(', ');
  const rows = await query<Record<string, string | null>>((bind) => {
    const read = [...cells.values()].map((sql, n) => `${sql('t', bind)} AS c${n}`);
    return `SELECT ${aliases}, COUNT(*) AS total, MIN(example) AS example FROM (
      SELECT ${read.join(', ')}, ${example?.('t', bind) ?? `''`} AS example FROM ${from} t WHERE ${where('t', bind)}
      ${limit === undefined ? '' : `LIMIT ${limit}`}) matched GROUP BY ${aliases}`;
  });
  return rows.map((row) => {
    const texts = new Map<string, string>();
    for (const [n, name] of names.entries()) {
      const text = row[`c${n}`];
      if (text) texts.set(name, text);
    }
    return { cells: texts, count: Number(row.total), example: row.example || undefined };
  });
}

/** How many rows pass each test. */
export async function countRows(
  query: Query,
  from: string,
  where: Condition,
  tests: readonly Condition[],
): Promise<number[]> {
  const [row] = await query<Record<string, string>>((bind) => {
    const counts = tests.map((test, n) => `COUNT(${flag(test)('t', bind)}) AS c${n}`);
    return `SELECT ${counts.join(', ')} FROM ${from} t WHERE ${where('t', bind)}`;
  });
  return tests.map((_, n) => Number(row?.[`c${n}`]));
}
