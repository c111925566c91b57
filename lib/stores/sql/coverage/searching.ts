import type { Json } from '../../../core/json.js';
import type { Drift } from '../../coverage/coverage.js';
import type { Column, Schema, Table } from '../schema.js';
import type { Condition, Expression, Query } from '../sql.js';

/** A `list` is an array. It and `json` are read as JSON. */
export type Content = 'text' | 'integer' | 'uuid' | 'list' | 'json';

/** Some of a table's rows. */
export interface Range {
  readonly condition: Condition;
  /** Absent on the last. */
  readonly next?: Json;
}

/** About so many rows, or fewer if they are large. */
export interface RangeSize {
  readonly rows: number;
  /** Otherwise there may be more, if a smaller range would take as long to read. */
  readonly isFirm: boolean;
}

/** What coverage needs of a dialect. */
export interface Searching {
  /** What it leaves out in every database, for the certificate. */
  readonly notSearched?: readonly string[];
  /** The names of all but the system's, empty ones included. */
  schemaNames(query: Query): Promise<string[]>;
  /** Undefined for a column that cannot hold an id. */
  contentOf(column: Column): Content | undefined;
  /** The column as text that is compared letter for letter. */
  text(column: Column): Expression;
  lower(text: Expression): Expression;
  /** True of every text that a regular expression matches part of, in exact letter case, and of few others. */
  matches(text: Expression, pattern: string): Condition;
  /** Every match in any letter case, one on each line, or else the whole text. The pattern has no capturing group. */
  excerpts(text: Expression, pattern: string): Expression;
  /**
   * What goes between WHERE and LIMIT 1, to find a row of `source` whose indexed `key` equals another row's `column`.
   * Undefined if the two are not compared in a way that the index serves.
   */
  firstWith(source: Table, key: Column, column: Column): ((source: string, other: string) => string) | undefined;
  /** Undefined if there are no rows left. There are several tables only if they are partitions of one. */
  range(query: Query, tables: readonly Table[], from: Json | undefined, size: RangeSize): Promise<Range | undefined>;
  /** What the database holds outside its tables. */
  strays?(query: Query, schema: Schema): Promise<Drift[]>;
}
