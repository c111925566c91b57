import type { Fault } from '../../core/errors.js';
import type { Access } from '../kind.js';
import type { StoreContext } from '../store.js';
import type { SqlConfig } from './config.js';
import type { Searching } from './coverage/searching.js';
import type { List, Silos } from './offers.js';
import type { Cells, RowId, Rows, RowsRead } from './rows.js';
import type { Column, ForeignKey, KeyEnd, Reference, Schema, Table } from './schema.js';
import type { Condition, Expression, Query } from './sql.js';

/** The most rows that one step of a scan returns. */
export const PAGE_ROWS = 50_000;

export interface Login {
  readonly host: string;
  readonly port: number;
  readonly dbname?: string;
  readonly username: string;
  readonly password: string;
  readonly tls: boolean;
  readonly access: Access;
}

export interface Connection {
  readonly query: Query;
  /** Resolves once it has logged in. */
  readonly opened: Promise<unknown>;
  /** Every statement then sees one snapshot, and none can write. */
  beginRead(): Promise<unknown>;
  /** `isLong` is for a statement that cannot be done in smaller parts, such as dropping a database. */
  beginWrite(isLong: boolean): Promise<unknown>;
  finish(how: 'COMMIT' | 'ROLLBACK'): Promise<unknown>;
  /** Fails the running statement at once. The server rolls back whatever was not committed. It never rejects. */
  drop(): Promise<void>;
}

/** Where a scan stands in one table. */
export type Place = {
  /** The last row that has been passed. */
  readonly row?: RowId;
  /** In a walk, how much of the table to read next. Without it, rows are found by an index. */
  readonly width?: number;
  /** In a part of a divided scan, the last row that belongs to it. */
  readonly end?: RowId;
};

/** How finely what is left of a scan may be divided. */
export interface Cutting {
  /** The most parts. */
  readonly count: number;
  readonly fewestRows: number;
}

/** How many parts so many rows make. */
export function partsIn(rows: number, { count, fewestRows }: Cutting): number {
  return Math.max(1, Math.min(count, Math.floor(rows / fewestRows)));
}

export interface Step extends RowsRead {
  /** With any of `rows` as its `row`, it carries on after that one. */
  readonly here: Place;
  readonly next?: Place;
}

export interface StepRequest {
  readonly table: Table;
  /** The columns by which `condition` finds rows, and whether an index serves them. */
  readonly columns: readonly Column[];
  readonly isIndexed: boolean;
  readonly condition: Condition;
  readonly expressions: readonly Expression[];
}

/** Some rows of one table. */
export interface Read extends Pick<KeyEnd, 'table' | 'from'> {
  readonly condition: Condition;
}

export interface Group {
  readonly cells: Cells;
  readonly count: number;
}

export interface Grouping {
  /** For a FROM clause. */
  readonly from: string;
  readonly condition: Condition;
  readonly expressions: readonly Expression[];
  /** The most rows to read. */
  readonly limit?: number;
}

/** From a row to those at one end of a foreign key that meet a condition. */
export interface Hop {
  readonly key: ForeignKey;
  readonly to: keyof Reference;
  readonly condition: Condition;
}

export interface Assignment {
  readonly column: Column;
  readonly value: string | null;
  /** Takes the place of `value`. Only a dialect with `listOf` is given one. */
  readonly computed?: Expression;
}

/** The deletion of listed rows, or with `set` their overwriting. */
export interface Write {
  readonly table: Table;
  readonly rows: Rows;
  /** What a row must still meet. */
  readonly condition: Condition;
  readonly set?: { readonly assignments: readonly Assignment[]; readonly isPending: Condition };
  readonly allowsTriggers: boolean;
}

export interface Holding {
  readonly listed: readonly Pick<Write, 'table' | 'rows'>[];
  /** All that point at them. */
  readonly keys: readonly ForeignKey[];
  /** The rows are to be tested before they are written, and must not change in between. */
  readonly isCounted: boolean;
}

/** The key at one end of a reference, as text that is the same at both ends. */
export interface KeyText {
  /** Only for a row in which no part of it is NULL. */
  readonly text: Expression;
  finds(keys: readonly string[]): Condition;
}

/** All that differs between SQL servers. The tables, columns and rows that it is given are those that it made. */
export interface Dialect {
  /** As a catalog names it. */
  readonly kind: string;
  /** As messages do. */
  readonly title: string;
  readonly defaultPort: number;
  /** Whether a login must name a database. */
  readonly needsDbname: boolean;
  /** Ends the advice to grant SELECT on a table. */
  readonly alsoGrant: string;

  readonly searching: Searching;

  connect(login: Login): Connection;
  /** Keeps nothing of the server's message, which may quote values. */
  fault(error: unknown): Fault;
  /** Whether the same transaction may succeed if it is run again at once. */
  isConflict(error: unknown): boolean;

  /** Of the schemas in `silos`, it need give only the tables that refer to others outside their own. */
  readSchema(query: Query, context: StoreContext<SqlConfig>, silos: readonly string[]): Promise<Schema>;
  /** Throws on a replica that may lack rows which the primary has. */
  requireCurrent(query: Query): Promise<void>;

  /** Tests whether a row is in one of these tables, where one table is part of another. */
  within(place: Pick<Table, 'family'>): Condition;
  /** Tests a text expression letter for letter, in rows already in hand. */
  isAnyOf(text: Expression, values: readonly string[]): Condition;
  keyText(reference: Reference, end: keyof Reference, prefix: string): KeyText;

  /** One short step through a table. It needs no key, resumes anywhere, and always ends. */
  step(query: Query, request: StepRequest, place: Place): Promise<Step>;
  /** Ascending places between `row` and `end`, which cut what is left of a scan into roughly equal parts. */
  cuts(query: Query, request: StepRequest, place: Place, cutting: Cutting): Promise<RowId[]>;
  select(query: Query, reads: readonly Read[]): Promise<Rows>;
  /** The distinct values of some expressions, with how many rows have each, in batches. */
  groups(query: Query, grouping: Grouping): AsyncGenerator<readonly Group[]>;
  /** The seeds, then the rows that the hops lead to, breadth first. */
  closure(query: Query, seeds: Rows, hops: readonly Hop[], limit: number): Promise<Rows>;

  /** Where a write has one snapshot, this comes before it reads anything, for every table that it will change. */
  lock?(query: Query, tables: readonly Table[]): Promise<unknown>;
  /**
   * Comes before rows are tested or written. From then on, no new row or table that refers to these rows can be changed by deleting
   * them. Throws unless their tables' fingerprints are as they were read.
   */
  hold(query: Query, holding: Holding): Promise<void>;
  /** How many rows of each were erased. They may refer to each other by the keys of `cycle`, and no others to them. */
  write(query: Query, writes: readonly Write[], cycle: readonly ForeignKey[]): Promise<number[]>;

  /** For a kind that offers `schema`. */
  readonly silos?: Silos;
  /** For a kind that offers `member`. Undefined for a column that is no array. */
  listOf?(column: Column): List | undefined;
  /** Where an update can move a row to a part of its table that a scan has passed. */
  readonly moves?: {
    mark(query: Query): Promise<string | undefined>;
    /** The rows that were written after a mark was made. */
    since(mark: string): Condition;
  };
  /** The rows that hold, in these columns, the only record of whose a large object is. Undefined if none can. */
  holdsLargeObject?(columns: readonly Column[]): Condition | undefined;
}
