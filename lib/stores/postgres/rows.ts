import type { Cells, Rows, RowsRead } from '../sql/rows.js';
import { changedMeanwhile, type Table } from '../sql/schema.js';
import type { Bind, Condition, Expression, Query } from '../sql/sql.js';
import { arrayOf } from './comparison.js';

/** Where one row is. Tables are read in the order of block, offset and then table. */
export type Tid = readonly [block: number, offset: number, table: number];

const OID_BYTES = 4;
const TID_BYTES = 6;
const ROW_BYTES = OID_BYTES + TID_BYTES;
const TID_TYPE = 27;
const HEADER_BYTES = 20;
const PACKED = `encode(string_agg(oidsend(tableoid) || tidsend(ctid), ''), 'base64') AS packed`;

/** A `tid[]` as `array_send` writes one. After the header, each element has its length where a row has its oid. */
function tidArray(runs: readonly Buffer[]): Buffer {
  const array = Buffer.concat([Buffer.alloc(HEADER_BYTES), ...runs]);
  const [dimensions, hasNulls, length, lowerBound] = [1, 0, (array.length - HEADER_BYTES) / ROW_BYTES, 1];
  let at = 0;
  for (const word of [dimensions, hasNulls, TID_TYPE, length, lowerBound]) at = array.writeInt32BE(word, at);
  for (; at < array.length; at += ROW_BYTES) array.writeInt32BE(TID_BYTES, at);
  return array;
}

/**
 * Where some rows are: for each, its table's oid and then its `ctid`, which alone repeats across partitions. They stay
 * in PostgreSQL's binary form, because writing and parsing them as text costs as much as deleting them.
 */
export class TidRows implements Rows {
  private readonly packed: Buffer;
  private lists: ReadonlyMap<number, Buffer> | undefined;

  private constructor(packed: Buffer) {
    this.packed = packed;
  }

  /** Those of a query with the columns `tableoid` and `ctid`, in its order. */
  static async select(query: Query, sql: (bind: Bind) => string): Promise<Rows> {
    const [found] = await query<{ packed: string | null }>((bind) => `SELECT ${PACKED} FROM (${sql(bind)}) found`);
    return new TidRows(Buffer.from(found?.packed ?? '', 'base64'));
  }

  /** Rows that meet a condition, in order, and the values of `expressions` in each. To find the `first`, it reads all. */
  static async read(
    query: Query,
    table: Table,
    condition: Condition,
    expressions: readonly Expression[],
    limit: number,
    which: 'first' | 'any' = 'first',
  ): Promise<RowsRead> {
    const [found] = await query<{ packed: string | null; cells: Cells[] | null }>((bind) => {
      const [cells, list] = expressions.length > 0 ? [arrayOf(expressions)('t', bind), 'json_agg(cells)'] : [];
      const rows = `SELECT t.tableoid, t.ctid, ${cells ?? 'NULL'} AS cells FROM ${table.sql} t WHERE ${condition('t', bind)}`;
      return `SELECT ${PACKED}, ${list ?? 'NULL'} AS cells FROM (
        ${which === 'first' ? rows : `SELECT * FROM (${rows} LIMIT ${limit}) t`}
        ORDER BY t.ctid, t.tableoid LIMIT ${limit}) found`;
    });
    const rows = new TidRows(Buffer.from(found?.packed ?? '', 'base64'));
    // The rows of a partition that is newer than the schema could not be read again.
    const known = table.family.filter(({ oid }) => rows.byTable().has(oid));
    if (known.length < rows.byTable().size) throw changedMeanwhile([table]);
    return { rows, cells: found?.cells ?? [] };
  }

  concat(others: readonly TidRows[]): Rows {
    return new TidRows(Buffer.concat([this, ...others].map(({ packed }) => packed)));
  }

  get length(): number {
    return this.packed.length / ROW_BYTES;
  }

  get last(): Tid | undefined {
    const row = this.packed.subarray(-ROW_BYTES);
    return row.length > 0
      ? [row.readUInt32BE(OID_BYTES), row.readUInt16BE(OID_BYTES + 4), row.readUInt32BE()]
      : undefined;
  }

  reread(query: Query, table: Table, expressions: readonly Expression[]): Promise<RowsRead> {
    return TidRows.read(query, table, this.fetchedFrom(table), expressions, this.length);
  }

  slice(start: number, end = this.length): Rows {
    return new TidRows(this.packed.subarray(start * ROW_BYTES, end * ROW_BYTES));
  }

  filter(keeps: (position: number) => boolean): Rows {
    const kept = Buffer.alloc(this.packed.length);
    let end = 0;
    for (let start = 0; start < this.packed.length; start += ROW_BYTES) {
      if (keeps(start / ROW_BYTES)) end += this.packed.copy(kept, end, start, start + ROW_BYTES);
    }
    return new TidRows(kept.subarray(0, end));
  }

  isAnyIn({ family }: Pick<Table, 'family'>): boolean {
    return family.some(({ oid }) => this.byTable().has(oid));
  }

  includes(source: Table): Condition {
    return this.among(source, (ctids) => ctids);
  }

  /** A planner that could count the rows would read the whole table instead. */
  fetchedFrom(source: Table): Condition {
    // Of several lists, each row is compared with its own again, and only a list that the planner sees is hashed.
    const oneList = this.byTable().size === 1;
    return this.among(source, (ctids) => (oneList ? `(SELECT ${ctids})::tid[]` : ctids));
  }

  /** For a FROM clause. */
  asTable(bind: Bind): string {
    const oids = Array.from({ length: this.length }, (_, position) => this.packed.readUInt32BE(position * ROW_BYTES));
    return `unnest(${bind(oids)}::oid[], ${bind(tidArray([this.packed]))}::tid[])`;
  }

  private among(source: Table, wrap: (ctids: string) => string): Condition {
    const lists = [...this.byTable()].filter(([oid]) => source.family.some((table) => table.oid === oid));
    return (alias, bind) => {
      const tests = lists.map(
        ([oid, ctids]) => `${alias}.tableoid = ${oid} AND ${alias}.ctid = ANY(${wrap(`${bind(ctids)}::tid[]`)})`,
      );
      return `(${tests.join(' OR ') || 'FALSE'})`;
    };
  }

  keyAt(position: number): string {
    return this.packed.toString('latin1', position * ROW_BYTES, (position + 1) * ROW_BYTES);
  }

  /** A `tid[]` for each table. */
  private byTable(): ReadonlyMap<number, Buffer> {
    if (this.lists) return this.lists;
    const { packed } = this;
    const runs = new Map<number, Buffer[]>();
    for (let start = 0, end = 0; start < packed.length; start = end) {
      const oid = packed.readUInt32BE(start);
      while (end < packed.length && packed.readUInt32BE(end) === oid) end += ROW_BYTES;
      if (!runs.has(oid)) runs.set(oid, []);
      runs.get(oid)?.push(packed.subarray(start, end));
    }
    this.lists = new Map([...runs].map(([oid, list]) => [oid, tidArray(list)]));
    return this.lists;
  }
}
