import { Fault } from '../../core/errors.js';
import { withStoreNames } from '../../core/store-names.js';
import type { TenantIdFormat } from '../../core/tenant-id.js';
import { all, type Condition, type Expression } from './sql.js';

/** How one column is read and compared. Every text is exact: no server's cast or collation widens what it matches. */
export interface Comparison {
  /** Undefined for a type that cannot hold an id. */
  readonly idType: TenantIdFormat | undefined;
  /** Whether `equals` holds for text that is not the same letter for letter. */
  readonly isLoose: boolean;
  /** As text that is compared letter for letter. */
  readonly text: Expression;
  /** What `text` holds between two fixed texts. NULL if it does not start and end with them. */
  textBetween(before: string, after: string): Expression;
  /** Whether the server would write this id back as it is given. It would take 007 for another tenant's 7. */
  spells(id: string): boolean;
  /** By the column's own equality, which its index serves. A text that its type cannot hold equals nothing. */
  equals(text: string): Condition;
  equalsAny(texts: readonly string[]): Condition;
  /** By a regular expression that heeds letter case. */
  matches(pattern: string): Condition;
  /** For a value from `where`, in a column of any type but text. One that does not fit the type is an error. */
  equalsFixed(text: string): Condition;
  /** Whether writing this value from `set` would change the column. */
  differsFrom(text: string | null): Condition;
}

export interface Column extends Comparison {
  readonly name: string;
  /** As the server names it. */
  readonly type: string;
  readonly notNull: boolean;
  readonly generated: boolean;
}

export interface Index {
  /** Null stands for an expression. */
  readonly columns: readonly (string | null)[];
  readonly unique: boolean;
  readonly primary: boolean;
  /** A plain `=` cannot go straight to its rows by it: it is partial, in another collation, or such as BRIN. */
  readonly isSpecial?: boolean;
}

export interface Hook {
  readonly type: 'trigger' | 'rule';
  readonly name: string;
  readonly on: 'delete' | 'update';
}

export interface Table {
  /** Tells it from the schema's other tables, and holds no name. */
  readonly oid: number;
  /** As a catalog writes it. */
  readonly name: string;
  /** As SQL does. */
  readonly sql: string;
  /** The same, without the tables that inherit from it. */
  readonly alone: string;
  readonly schema: string;
  readonly bareName: string;
  /** A `partitioned` one has no rows but those of its family. */
  readonly kind: 'table' | 'partitioned' | 'view' | 'materialised' | 'foreign';
  readonly readable: boolean;
  /** Why this login may not see all of its rows, and the fix. */
  readonly hidesRows?: string;
  /** Why its rows cannot be erased safely, and the fix. */
  readonly keepsRows?: string;
  /** It belongs to the server or to an extension, so no catalog need name it. */
  readonly isBuiltIn: boolean;
  /** It is a partition of another table, or inherits from one. */
  readonly isHeir: boolean;
  /** As last estimated, and without its heirs. */
  readonly bytes: number;
  /** On average, as last estimated, with the values that are stored apart. */
  readonly rowBytes: number;
  readonly hooks: readonly Hook[];
  readonly columns: readonly Column[];
  readonly indexes: readonly Index[];
  /** It changes whenever what a write to the table sets off may have. */
  readonly fingerprint: string;
  /** Itself, its partitions and the tables that inherit from it, at any depth. */
  readonly family: readonly Table[];
}

export interface KeyEnd {
  readonly table: Table;
  /** For a FROM clause. A foreign key applies to partitions, but not to heirs. */
  readonly from: string;
  readonly family: readonly Table[];
  /** In the same order at both ends. */
  readonly columns: readonly Column[];
}

export interface Reference {
  readonly child: KeyEnd;
  readonly parent: KeyEnd;
}

export interface ForeignKey extends Reference {
  readonly name: string;
  /** The condition on which two aliases join, compared as the constraint itself compares. */
  joins(child: string, parent: string): string;
}

export interface Schema {
  readonly tables: readonly Table[];
  readonly foreignKeys: readonly ForeignKey[];
}

/** Whether they can hold the same row. */
export function overlap(a: Pick<Table, 'family'>, b: Pick<Table, 'family'>): boolean {
  return a.family.some((table) => b.family.includes(table));
}

export function isUnique({ indexes }: Table, column: string): boolean {
  return indexes.some(({ unique, columns }) => unique && columns.length === 1 && columns[0] === column);
}

/** The primary key, if it is one column. */
export function keyColumnOf({ indexes, columns }: Table): Column | undefined {
  const key = indexes.find(({ primary }) => primary)?.columns;
  return columns.find(({ name }) => key?.length === 1 && name === key[0]);
}

export function keyEnd(table: Table, names: readonly string[]): KeyEnd {
  const columns = names.flatMap((name) => table.columns.find((column) => column.name === name) ?? []);
  return table.kind === 'partitioned'
    ? { table, columns, from: table.sql, family: table.family }
    : { table, columns, from: table.alone, family: [table] };
}

export function changedMeanwhile(tables: readonly Table[]): Fault {
  return new Fault(
    'unavailable',
    withStoreNames(`The definition of ${tables.map(({ name }) => name).join(', ')} changed meanwhile.`),
  );
}

/** Letter for letter, and still by the column's index. */
export function equalsExactly(column: Column, text: string): Condition {
  if (!column.isLoose) return column.equals(text);
  return all(column.equals(text), (alias, bind) => `${column.text(alias, bind)} = ${bind(text)}`);
}
