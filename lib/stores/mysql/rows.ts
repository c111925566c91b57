import type { Cells, RowId, Rows, RowsRead } from '../sql/rows.js';
import type { Table } from '../sql/schema.js';
import type { Bind, Condition, Expression, Query } from '../sql/sql.js';
import type { MysqlTable } from './schema.js';

export interface KeyedRow {
  readonly table: MysqlTable;
  readonly id: RowId;
}

type Values = Readonly<Record<string, string | null>>;

export function keyOf({ table, id }: KeyedRow): string {
  return `${table.oid}:${JSON.stringify(id)}`;
}

/** For a SELECT list. */
export function selecting(expressions: readonly Expression[], alias: string, bind: Bind, prefix: string): string[] {
  return expressions.map((expression, n) => `${expression(alias, bind)} AS ${prefix}${n}`);
}

/** Takes what `selecting` named from a row. */
export function picking(expressions: readonly Expression[], prefix: string): (row: Values) => Cells {
  const names = expressions.map((_, n) => prefix + n);
  return (row) => names.map((name) => row[name] ?? null);
}

export interface Reading {
  readonly table: MysqlTable;
  readonly condition: Condition;
  readonly expressions?: readonly Expression[];
  readonly limit?: number;
  /** Whether the table's key is the index to read. */
  readonly byKey?: boolean;
}

/** Rows by their keys. */
export class KeyedRows implements Rows {
  readonly list: readonly KeyedRow[];

  constructor(list: readonly KeyedRow[]) {
    this.list = list;
  }

  /** The first rows that meet a condition, in order, and the values of `expressions` in each. */
  static async read(query: Query, reading: Reading): Promise<RowsRead & { readonly rows: KeyedRows }> {
    const { table, condition, expressions = [], limit, byKey } = reading;
    const { parts, order, hint } = table.identity;
    const found = await query<Values>((bind) => {
      const list = [...selecting(parts, 't', bind, 'k'), ...selecting(expressions, 't', bind, 'c')];
      return `SELECT ${list.join(', ')} FROM ${table.sql} t ${byKey ? hint : ''} WHERE ${condition('t', bind)}
        ORDER BY ${order('t', bind)} ${limit === undefined ? '' : `LIMIT ${limit}`}`;
    });
    const idOf = picking(parts, 'k');
    return {
      rows: new KeyedRows(found.map((row) => ({ table, id: idOf(row) }))),
      cells: expressions.length > 0 ? found.map(picking(expressions, 'c')) : [],
    };
  }

  get length(): number {
    return this.list.length;
  }

  get last(): RowId | undefined {
    return this.list.at(-1)?.id;
  }

  keyAt(position: number): string {
    return keyOf(this.list[position] as KeyedRow);
  }

  slice(start: number, end?: number): KeyedRows {
    return new KeyedRows(this.list.slice(start, end));
  }

  filter(keeps: (position: number) => boolean): KeyedRows {
    return new KeyedRows(this.list.filter((_, position) => keeps(position)));
  }

  concat(others: readonly KeyedRows[]): KeyedRows {
    return new KeyedRows(this.list.concat(...others.map(({ list }) => list)));
  }

  isAnyIn({ family }: Pick<Table, 'family'>): boolean {
    return this.list.some(({ table }) => family.includes(table));
  }

  includes(source: MysqlTable): Condition {
    return this.among(source, 'includes');
  }

  fetchedFrom(source: MysqlTable): Condition {
    return this.among(source, 'finds');
  }

  reread(query: Query, table: MysqlTable, expressions: readonly Expression[]): Promise<RowsRead> {
    return KeyedRows.read(query, { table, condition: this.fetchedFrom(table), expressions, limit: this.length });
  }

  private among(source: MysqlTable, test: 'includes' | 'finds'): Condition {
    const ids = this.list.filter(({ table }) => table === source).map(({ id }) => id);
    return ids.length > 0 ? source.identity[test](ids) : () => 'FALSE';
  }
}

/** `NO_ROWS` belongs to no dialect. */
export function listOf(rows: Rows): readonly KeyedRow[] {
  return rows instanceof KeyedRows ? rows.list : [];
}
