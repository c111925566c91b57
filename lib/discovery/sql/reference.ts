import { linkIn } from '../../stores/shared/template.js';
import { type Column, type ForeignKey, isUnique, type Schema, type Table } from '../../stores/sql/schema.js';
import { isActor, isPointer, type TableNames } from './conventions.js';
import { type Data, type Row, type Search, tupleOf } from './data.js';

export interface Database {
  readonly schema: Schema;
  /** Those that a resource could name. */
  readonly tables: readonly Table[];
  readonly root: Table;
  readonly names: TableNames;
  readonly data: Data;
}

/**
 * Why a reference is believed, the best first. A `weak` one has a doubtful name, and a `hunch` only values that could
 * fit by chance. Neither is used until the rest of its row bears it out.
 */
export const BASES = ['foreign-key', 'name', 'values', 'weak', 'hunch'] as const;

/** Columns of one table that hold the key of another. */
export interface Reference {
  readonly child: Table;
  readonly columns: readonly Column[];
  readonly parent: Table;
  readonly keys: readonly Column[];
  readonly foreignKey?: ForeignKey;
  /** In a polymorphic pair, the rows that it holds for. */
  readonly type?: Search['type'];
  basis: (typeof BASES)[number];
  evidence: string;
}

export const isBelieved = ({ basis }: Reference): boolean => basis !== 'weak' && basis !== 'hunch';

export const columnName = ({ columns }: Reference): string => columns.map(({ name }) => name).join(', ');

/** Whether its name allows that it says whose the row is. */
export function mayOwn(reference: Reference): boolean {
  return reference.columns.every(({ name }) => !isPointer(name) && !isActor(name));
}

export const isRequired = ({ columns }: Reference): boolean => columns.every(({ notNull }) => notNull);

export const isOneToOne = (reference: Reference): boolean => isUnique(reference.child, columnName(reference));

/** Whether a link can name the column. */
export function isLinkable([column, ...others]: readonly Column[]): boolean {
  return Boolean(column?.idType) && others.length === 0 && linkIn(`{a.${column?.name}}`)?.field === column?.name;
}

/** Undefined if the row refers to nothing. Without a foreign key, many applications write 0 for that. */
export function valueIn({ columns, type, foreignKey }: Reference, row: Row): string | undefined {
  if (type && row.get(type.column.name) !== type.value) return undefined;
  const value = tupleOf(row, columns);
  return !foreignKey && (value === '0' || value === '-1') ? undefined : value;
}

export function valuesIn(reference: Reference, rows: readonly Row[]): string[] {
  return [...new Set(rows.flatMap((row) => valueIn(reference, row) ?? []))];
}

/** Whether its column is filled in every row, as far as the schema or the sample shows. */
export function isFirm(reference: Reference, data: Data): boolean {
  const rows = data.sample(reference.child);
  const anyType = { ...reference, type: undefined };
  return rows.length > 0 ? rows.every((row) => valueIn(anyType, row)) : isRequired(reference);
}

/** For each of the child's rows, the rows that it refers to. */
export async function parentsOf(reference: Reference, rows: readonly Row[], data: Data): Promise<(readonly Row[])[]> {
  const found = await data.find({ table: reference.parent, columns: reference.keys }, valuesIn(reference, rows));
  return rows.map((row) => found.get(valueIn(reference, row) ?? '') ?? []);
}

/** For each of the parent's rows, the rows that refer to it. */
export async function childrenOf(reference: Reference, rows: readonly Row[], data: Data): Promise<(readonly Row[])[]> {
  const { child: table, columns, type, keys } = reference;
  const tuples = rows.map((row) => tupleOf(row, keys) ?? '');
  const found = await data.find({ table, columns, type }, tuples.filter(Boolean));
  return tuples.map((tuple) => found.get(tuple) ?? []);
}
