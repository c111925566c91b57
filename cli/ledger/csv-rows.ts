import { CsvError, parse } from 'csv-parse/sync';
import { type Columns, columnsOf, MAP_ADVICE } from './columns.js';
import {
  FIELDS,
  headingOf,
  IGNORE_ADVICE,
  isProblem,
  type LineProblem,
  type Problems,
  quoted,
  type ReadOptions,
  type Row,
} from './parsing.js';

const SEPARATORS = [',', ';', '\t', '|'];
const HEADER_WITHIN = 50;
/** In characters: how much is parsed at once, and how far a quoted value may run. */
const BATCH = 32_000;
const LONGEST_RECORD = 1_000_000;

interface Header {
  readonly line: number;
  readonly separator: string;
  readonly names: readonly string[];
  readonly columns: Columns;
}

const isBlank = (cell: string): boolean => cell.trim() === '';

function cellsOf(line: string, delimiter: string): string[] {
  try {
    return parse(line, { delimiter, trim: true })[0] ?? [];
  } catch (error) {
    if (error instanceof CsvError) return [];
    throw error;
  }
}

/** The first of the lines that name most fields. The header decides the separator, so no value can mislead it. */
function findHeader(lines: readonly string[], options: ReadOptions): Header {
  const declared = /^"?sep=([^"])/i.exec(lines[0] ?? '')?.[1];
  const candidates = lines.flatMap((text, index) =>
    [...(declared ? [declared] : []), ...SEPARATORS].map((separator): Header => {
      const names = cellsOf(text, separator);
      return { line: index + 1, separator, names, columns: columnsOf(names, options) };
    }),
  );
  // Where no line names a field, the widest is the one whose headings are worth showing.
  const rank = ({ columns, names }: Header): number =>
    columns.used.length > 0 ? 1e6 * columns.used.length : names.length;
  return candidates.reduce((best, each) => (rank(each) > rank(best) ? each : best));
}

function headerProblems(
  { line, separator, columns }: Header,
  lines: readonly string[],
  { map }: ReadOptions,
): LineProblem[] {
  if (columns.used.length === 0 && !map) {
    return [
      { line: 1, message: `None of the first ${HEADER_WITHIN} lines is a header: ${FIELDS.join(',')}. ${MAP_ADVICE}` },
    ];
  }
  const lacking = columns.missing.filter((field) => !map?.[field]);
  const lack = lacking.length > 0 ? [`The header lacks ${lacking.join(', ')}. ${MAP_ADVICE}`] : [];
  const messages = lack.length > 0 && !map ? lack : [...lack, ...columns.problems];
  // Sorting a sheet can move its header down among the entries, and those above it are no title.
  const misplaced = lines.slice(0, line - 1).flatMap((text, index) => {
    const filled = cellsOf(text, separator).filter((cell) => !isBlank(cell));
    const isEntry = filled.length >= FIELDS.length - 1 && filled.some((cell) => /\d/.test(cell));
    return isEntry
      ? [{ line: index + 1, message: `This looks like an entry, but the header is on line ${line}.` }]
      : [];
  });
  return [...misplaced, ...messages.map((message) => ({ line, message }))];
}

/** In "a, b, c" on every line, the space is part of the separator. Any other space belongs to its value. */
function separatorsOf({ line, separator, names }: Header, lines: Iterable<string>): string[] {
  const isSpaced = (text: string): boolean => {
    const [, ...rest] = text.replace(/"[^"]*"/g, '""').split(separator);
    return rest.slice(0, names.length - 1).every((cell) => /^(?:$| |")/.test(cell));
  };
  const spaced = `${separator} `;
  let at = 0;
  for (const text of lines) {
    at++;
    if (at >= line && !(isSpaced(text) && (at > line || text.includes(spaced)))) return [separator];
  }
  return [spaced, separator];
}

function shapeProblem(record: readonly string[], { names, columns }: Header): string | undefined {
  // Where columns are ignored, a value that has been split could spill into one unseen.
  const exact = columns.ignoresOthers || names.some((name, column) => !isBlank(name) && !columns.used.includes(column));
  const spare = record.slice(names.length);
  const tooLong = exact ? spare.length > 0 : !spare.every(isBlank);
  if (tooLong || record.length < (exact ? names.length : Math.max(...columns.used) + 1)) {
    const advice = tooLong ? ' Put quotes around a value that holds the separator.' : '';
    return `The header has ${names.length} columns, but this row has ${record.length}.${advice}`;
  }
  if (columns.ignoresOthers) return undefined;
  const unlabelled = record.find((cell, column) => isBlank(names[column] ?? '') && !isBlank(cell));
  if (unlabelled === undefined) return undefined;
  return `${quoted(unlabelled)} is in a column with no heading. ${IGNORE_ADVICE}`;
}

/** The text from line `from` on, in pieces that end between records: where the quotes so far are even. */
function* batchesOf(lines: Iterable<string>, from: number): Iterable<string> {
  let [at, batch, inQuotes] = [0, '', false];
  for (const line of lines) {
    if (++at < from) continue;
    batch += `${line}\n`;
    for (let quote = line.indexOf('"'); quote >= 0; quote = line.indexOf('"', quote + 1)) inQuotes = !inQuotes;
    if (batch.length < (inQuotes ? LONGEST_RECORD : BATCH)) continue;
    yield batch;
    batch = '';
  }
  yield batch;
}

export function readCsvRows(
  lines: Iterable<string>,
  options: ReadOptions,
  takeRow: (row: Row) => void,
  problems: Problems,
): void {
  const opening: string[] = [];
  for (const line of lines) if (opening.push(line) === HEADER_WITHIN) break;
  const header = findHeader(opening, options);
  const inHeader = headerProblems(header, opening, options);
  problems.add(...inHeader);
  if (inHeader.length > 0) return;

  const { names, columns } = header;
  const headings = names.map(headingOf);
  let nextLine = header.line;
  const take = (record: string[]): undefined => {
    const line = nextLine++;
    for (const cell of record) if (cell.includes('\n')) nextLine += cell.split('\n').length - 1;
    // Files that have been joined repeat their header.
    if (record.every(isBlank) || columns.used.every((column) => headingOf(record[column] ?? '') === headings[column]))
      return;
    const problem = shapeProblem(record, header);
    const row = problem ? { problem } : columns.rowOf(line, record);
    if (isProblem(row)) problems.add({ line, message: row.problem });
    else takeRow(row);
  };

  try {
    const format = { delimiter: separatorsOf(header, lines), record_delimiter: '\n', relax_column_count: true };
    for (const batch of batchesOf(lines, header.line)) parse(batch, { ...format, on_record: take });
  } catch (error) {
    if (!(error instanceof CsvError)) throw error;
    const cause = error.code === 'CSV_QUOTE_NOT_CLOSED' ? 'is never closed' : 'is out of place';
    const advice = 'Put quotes around the whole value, and double each quote inside it.';
    problems.add({ line: nextLine, message: `A quote ${cause}, so the rest cannot be read. ${advice}` });
  }
}
