import { type Column, keyColumnOf, type Table } from '../../stores/sql/schema.js';
import { all, type Bind, type Condition, columnOf } from '../../stores/sql/sql.js';
import { isSecret } from './conventions.js';
import type { Session } from './session.js';

// Every read has a limit, and a table that is larger than its sample is only ever searched by an index.

/** The text of each column that is not NULL, by name. */
export type Row = ReadonlyMap<string, string>;

const SAMPLE_ROWS = 400;
const MAX_FOUND_ROWS = 2000;
const MAX_TEXT_LENGTH = 255;
/** How much of a table is read in search of the types that its sample lacks. */
const MAX_SCANNED_ROWS = 100_000;
const MAX_TYPES = 100;
const ROWS_PER_TYPE = 20;
const SEPARATOR = '\0';

/** The values of some columns as one text. Undefined if one is NULL or empty, since that refers to nothing. */
export function tupleOf(row: Row, columns: readonly Column[]): string | undefined {
  const values = columns.map(({ name }) => row.get(name));
  return values.every(Boolean) ? values.join(SEPARATOR) : undefined;
}

/** Whether an index starts with one of the columns, or does once `fixed` is given. */
export function isIndexed({ indexes }: Table, columns: readonly Column[], fixed?: Column): boolean {
  return indexes.some((index) => {
    const first = index.columns.find((name) => name !== fixed?.name);
    return columns.some(({ name }) => name === first);
  });
}

export function canRead({ readable, hidesRows, family }: Table): boolean {
  return readable && !hidesRows && family.every(({ kind }) => kind === 'table' || kind === 'partitioned');
}

export interface Search {
  readonly table: Table;
  readonly columns: readonly Column[];
  readonly type?: { readonly column: Column; readonly value: string };
}

export class Data {
  private readonly session: Session;
  private readonly samples = new Map<Table, Row[]>();
  /** Those whose sample is not all of their rows. */
  private readonly large = new Set<Table>();
  private readonly searches = new Map<string, Map<string, Row[]>>();

  constructor(session: Session) {
    this.session = session;
  }

  /** The oldest rows are often one tenant's, so half come from each end of the key. */
  async load(table: Table): Promise<void> {
    if (!canRead(table)) return;
    const first = await this.select(table, () => `${table.sql} t LIMIT ${SAMPLE_ROWS + 1}`);
    this.samples.set(table, first);
    if (first.length <= SAMPLE_ROWS) return;
    this.large.add(table);
    const key = keyColumnOf(table);
    if (!key) return;
    const end = (order: string): Promise<Row[]> =>
      this.select(table, () => `${table.sql} t ORDER BY ${columnOf('t', key.name)} ${order} LIMIT ${SAMPLE_ROWS / 2}`);
    this.samples.set(table, [...(await end('ASC')), ...(await end('DESC'))]);
  }

  sample(table: Table): readonly Row[] {
    return this.samples.get(table) ?? [];
  }

  /** The distinct values of a column in the sample. */
  values(table: Table, column: Column): string[] {
    return [...new Set(this.sample(table).flatMap((row) => tupleOf(row, [column]) ?? []))];
  }

  /** The values of a polymorphic pair's type, or none if it has too many to be one. The sample gains rows of each. */
  async types(table: Table, column: Column): Promise<string[]> {
    const seen = this.values(table, column);
    if (seen.length > MAX_TYPES) return [];
    if (!this.large.has(table)) return seen;
    const names = this.columnsOf(table).map(({ name }) => columnOf('t', name));
    const start = `(SELECT ${names.join(', ')} FROM ${table.sql} t LIMIT ${MAX_SCANNED_ROWS}) t`;
    const listed = await this.session.read<{ v: string | null }>(
      (bind) => `SELECT DISTINCT ${column.text('t', bind)} AS v FROM ${start} LIMIT ${MAX_TYPES}`,
    );
    for (const { v: type } of listed) {
      if (!type || seen.includes(type)) continue;
      const from = (bind: Bind): string =>
        `${start} WHERE ${column.text('t', bind)} = ${bind(type)} LIMIT ${ROWS_PER_TYPE}`;
      this.samples.get(table)?.push(...(await this.select(table, from)));
    }
    return this.values(table, column);
  }

  /** The rows that hold each of the tuples. Where very many do, or no index serves, only some. */
  async find(search: Search, tuples: readonly string[]): Promise<ReadonlyMap<string, readonly Row[]>> {
    const { table, columns, type } = search;
    const id = JSON.stringify([table.oid, columns.map(({ name }) => name), type?.column.name, type?.value]);
    const found = this.searches.get(id) ?? new Map<string, Row[]>();
    this.searches.set(id, found);
    const wanted = new Map(tuples.filter((tuple) => !found.has(tuple)).map((tuple) => [tuple, [] as Row[]]));
    if (wanted.size === 0) return found;

    const isLookedUp = this.large.has(table) && isIndexed(table, columns, type?.column);
    const looked = isLookedUp ? await this.lookUp(search, [...wanted.keys()]) : [];
    for (const row of [...looked, ...this.sample(table)]) {
      if (!type || row.get(type.column.name) === type.value) wanted.get(tupleOf(row, columns) ?? '')?.push(row);
    }
    for (const [tuple, rows] of wanted) found.set(tuple, rows);
    return found;
  }

  private lookUp({ table, columns, type }: Search, tuples: readonly string[]): Promise<Row[]> {
    if (!columns.every(({ idType }) => idType)) return Promise.resolve([]);
    const parts = tuples.map((tuple) => tuple.split(SEPARATOR));
    const tests: Condition[] = columns.map((column, n) => column.equalsAny(parts.map((part) => part[n] ?? '')));
    const condition = all(...tests, type?.column.equalsFixed(type.value));
    const limit = Math.max(MAX_FOUND_ROWS, tuples.length);
    return this.select(table, (bind) => `${table.sql} t WHERE ${condition('t', bind)} LIMIT ${limit}`);
  }

  private columnsOf({ columns }: Table): Column[] {
    const { searching } = this.session.dialect;
    return columns.filter((each) => (each.idType || searching.contentOf(each) === 'text') && !isSecret(each.name));
  }

  private async select(table: Table, from: (bind: Bind) => string): Promise<Row[]> {
    const columns = this.columnsOf(table);
    const cells = (bind: Bind): string[] =>
      columns.map((column, n) => `LEFT(${column.text('t', bind)}, ${MAX_TEXT_LENGTH}) AS _${n}`);
    const rows = await this.session.read<Record<string, string | null>>(
      (bind) => `SELECT ${cells(bind).join(', ') || '1'} FROM ${from(bind)}`,
    );
    return rows.map((row) => {
      const values = new Map<string, string>();
      for (const [n, { name }] of columns.entries()) {
        const value = row[`_${n}`];
        if (typeof value === 'string') values.set(name, value);
      }
      return values;
    });
  }
}
