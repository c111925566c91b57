import { Option } from 'commander';
import { misuse } from './errors.js';
import type { Output } from './output.js';

/** `number` is for whole numbers that are to be summed, and `text` for all else. */
export type CsvColumns<Row> = { readonly [Name in keyof Row & string]?: 'text' | 'number' };

type Value = string | number | bigint | boolean | undefined;

/** A spreadsheet keeps 15 digits of a number. */
const EXACT_NUMBER = /^-?\d{1,15}$/;
/** What a spreadsheet could run as a formula, or turn into a number, a date or a truth value. */
const NOT_PLAIN_TEXT = /^(?!\p{L})|^(?:true|false)$|^(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\W*\d/iu;
const INSTANT = String.raw`\d{4}-\d\d-\d\dT[\d:.]+Z`;
/** These may start with a digit, and are still shown as they are written. */
const SHOWN_AS_WRITTEN = [
  /^(?:0|[1-9]\d{0,10})$/,
  /^[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}$/i,
  /^(?!\d+(?:e\d+)?$)[\da-z]{16,}$/i,
  new RegExp(`^${INSTANT}(?:/${INSTANT})?$`),
];
/** A spreadsheet that splits at semicolons starts a new cell here, in spite of the quotes. */
const INNER_FORMULA = /(?<=;)(?=[\s"]*[-=+@])/g;

function textCell(text: string): string {
  const needsGuard = NOT_PLAIN_TEXT.test(text) && !SHOWN_AS_WRITTEN.some((pattern) => pattern.test(text));
  const safe = (needsGuard ? `'${text}` : text).replace(INNER_FORMULA, "'");
  return /[",;\s]/.test(safe) ? `"${safe.replaceAll('"', '""')}"` : safe;
}

function cell(value: Value, kind: 'text' | 'number' | undefined): string {
  const text = String(value ?? '');
  const isSafe = text === '' || typeof value === 'boolean' || (kind === 'number' && EXACT_NUMBER.test(text));
  return isSafe ? text : textCell(text);
}

/**
 * A heading and a line for each row, safe to open in a spreadsheet: what it would run or alter follows a `'`. The lines
 * are for `Output`, which spells out tabs and line breaks, so that neither can start a cell.
 */
export function csvLines<Row extends object>(columns: CsvColumns<NoInfer<Row>>, rows: readonly Row[]): string[] {
  const names = Object.keys(columns) as (keyof Row & string)[];
  const cells = rows.map((row) => names.map((name) => cell(row[name] as Value, columns[name])));
  return [names, ...cells].map((line) => line.join(','));
}

export function csvOption(): Option {
  return new Option('--csv', 'print CSV that is safe to open in a spreadsheet');
}

/** Call it before any request, so that a wrong command line does nothing. */
export function checkOneFormat(csv: boolean | undefined, { json }: Output): void {
  if (csv && json) throw misuse('Leave out either --csv or --json.');
}
