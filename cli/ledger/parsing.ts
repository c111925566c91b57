import type { EntryBody } from '../../lib/api/routes/ledger.js';
import type { TenantIdFormat } from '../../lib/core/tenant-id.js';

export const AMOUNT_UNITS = ['minor', 'major'] as const;
export const DECIMAL_MARKS = ['point', 'comma'] as const;
export const DATE_ORDERS = ['dmy', 'mdy', 'ymd'] as const;
export const DATE_NUMBERS = ['1900', '1904', 'unix', 'unix-ms'] as const;

/** What the user has said about a file. Each settles one kind of ambiguity, and none has a default that guesses. */
export interface ReadOptions {
  readonly amounts?: (typeof AMOUNT_UNITS)[number];
  readonly decimalMark?: (typeof DECIMAL_MARKS)[number];
  readonly dateOrder?: (typeof DATE_ORDERS)[number];
  readonly dateNumbers?: (typeof DATE_NUMBERS)[number];
  readonly timeZone?: string;
  readonly tenantIds?: TenantIdFormat;
  readonly asWritten?: boolean;
  readonly ignoreOtherColumns?: boolean;
  /** By field, the heading of its column, or several with + between them. */
  readonly map?: Readonly<Partial<Record<Field, string>>>;
  readonly set?: Readonly<Partial<Record<Field, string>>>;
  readonly only?: readonly (readonly [column: string, value: string])[];
  readonly skip?: readonly (readonly [column: string, value: string])[];
}

export type Field = keyof EntryBody;

export const FIELDS: readonly Field[] = ['entryId', 'tenantId', 'account', 'currency', 'amount', 'effectiveAt'];

export interface Cell {
  /** Exactly what the file holds: a JSON number keeps its digits. */
  readonly text: string;
  readonly source: 'csv' | 'json-string' | 'json-number' | 'json-other' | 'option';
  /** What the file's headings say of the value. */
  readonly isInUtc?: boolean;
  readonly isInMajorUnits?: boolean;
}

export interface Row {
  readonly line: number;
  readonly cells: Readonly<Partial<Record<Field, Cell>>>;
  /** It is no entry. */
  readonly skipped?: true;
  /** Of all its columns, where they matter. */
  readonly digest?: number;
  /** What the user should know of it. Rows with the same note are counted together. */
  readonly notes?: readonly string[];
}

export interface LineProblem {
  readonly line: number;
  readonly field?: Field;
  readonly message: string;
}

export const PROBLEMS_KEPT = 100;

/** Counts every problem and keeps the first by line, so that a file of nothing but mistakes takes no more memory. */
export class Problems {
  count = 0;
  readonly first: LineProblem[] = [];

  add(...problems: readonly LineProblem[]): void {
    for (const problem of problems) {
      this.count++;
      this.first.splice(this.first.findLastIndex(({ line }) => line <= problem.line) + 1, 0, problem);
      this.first.splice(PROBLEMS_KEPT);
    }
  }
}

/** Reads the file afresh at each call, and keeps no row. */
export type RowReader = (takeRow: (row: Row) => void, problems: Problems) => void;

/** A value, or why there is none. The reason completes a sentence that starts with the value. */
export type ParseResult<Value = string> = Value | { readonly problem: string };

export function isProblem<Value>(reading: ParseResult<Value>): reading is { readonly problem: string } {
  return typeof reading === 'object' && reading !== null && 'problem' in reading;
}

const FIELD_BY_NAME = new Map(FIELDS.map((field) => [field.toLowerCase(), field]));

/** A heading or key without what does not count in it: case, spaces, hyphens and underscores. */
export function headingOf(name: string): string {
  return name
    .normalize()
    .toLowerCase()
    .replace(/[\s\p{Cf}_-]/gu, '');
}

export function fieldNamed(name: string): Field | undefined {
  return FIELD_BY_NAME.get(headingOf(name));
}

export function quoted(text: string): string {
  return JSON.stringify(text.length > 60 ? `${text.slice(0, 60)}…` : text);
}

export const IGNORE_ADVICE = 'If it has no bearing on the entries, pass --ignore-other-columns.';
