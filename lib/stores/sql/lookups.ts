import type { Dialect } from './dialect.js';
import type { Column, Reference, Table } from './schema.js';
import { all, type Condition, columnOf, type Expression, when } from './sql.js';

/** How to find a table's rows by a value, and to read that value from a row. */
export interface Lookup {
  readonly table: Table;
  /** The columns that hold the value. */
  readonly columns: readonly Column[];
  /** The columns that it fixes besides. */
  readonly fixed: readonly string[];
  /** As text. NULL in a row that no value finds. */
  readonly value: Expression;
  /** By the columns' own equality, so it may also find a row whose `value` is spelt otherwise. */
  finds(values: readonly string[]): Condition;
}

/** The column holds the value between two fixed texts. */
export function columnLookup(table: Table, column: Column, { before = '', after = '' } = {}): Lookup {
  return {
    table,
    columns: [column],
    fixed: [],
    value: before || after ? column.textBetween(before, after) : column.text,
    finds: (values) => column.equalsAny(values.map((value) => before + value + after)),
  };
}

export function narrowed(lookup: Lookup, condition: Condition, fixed: readonly string[] = []): Lookup {
  return {
    ...lookup,
    fixed: [...lookup.fixed, ...fixed],
    value: when(condition, lookup.value),
    finds: (values) => all(lookup.finds(values), condition),
  };
}

/** Starts each key, so that one list of values can hold the keys of several references. */
export function keyPrefix({ parent }: Reference): string {
  const names = parent.columns.map(({ name }) => name);
  return JSON.stringify(parent.table.isHeir ? [parent.table.name, names] : names);
}

/** The key at one end of a reference, written the same at both. */
export function keyLookup(dialect: Dialect, table: Table, reference: Reference, end: keyof Reference): Lookup {
  const { columns } = reference[end];
  const prefix = keyPrefix(reference);
  const { text, finds } = dialect.keyText(reference, end, prefix);
  const isWhole: Condition = (alias) => columns.map(({ name }) => `${columnOf(alias, name)} IS NOT NULL`).join(' AND ');
  return {
    table,
    columns,
    fixed: [],
    value: when(isWhole, text),
    finds: (values) =>
      finds(values.filter((value) => value.startsWith(prefix)).map((value) => value.slice(prefix.length))),
  };
}

/** The referenced key, in those rows of `table` that the reference can point at. */
export function referencedKey(dialect: Dialect, table: Table, reference: Reference): Lookup {
  const lookup = keyLookup(dialect, table, reference, 'parent');
  const isAll = table.family.every((member) => reference.parent.family.includes(member));
  return isAll ? lookup : narrowed(lookup, dialect.within(reference.parent));
}

export function isIndexed({ table, columns, fixed }: Pick<Lookup, 'table' | 'columns' | 'fixed'>): boolean {
  const serves = ({ indexes, kind }: Table): boolean =>
    kind === 'partitioned' ||
    indexes.some((index) => {
      const first = index.columns.find((name) => name === null || !fixed.includes(name));
      return columns.some(({ name }) => name === first);
    });
  return table.family.every(serves);
}
