import { type EntryBody, entrySchema } from '../../lib/api/routes/ledger.js';
import { idProblem } from '../../lib/core/tenant-id.js';
import { readAmount, readExportedAmount } from './amount.js';
import { type DamageCheck, damageCheck } from './damage.js';
import { EntryList, type FileEntry } from './entry-list.js';
import { readInstant } from './instant.js';
import {
  type Cell,
  FIELDS,
  type Field,
  isProblem,
  type LineProblem,
  type ParseResult,
  Problems,
  quoted,
  type ReadOptions,
  type Row,
  type RowReader,
} from './parsing.js';

export interface Ledger {
  /** The first of each id, in the file's order. They may be more than memory holds. */
  readonly entries: Iterable<FileEntry>;
  /** Rows that repeat an earlier one, and are not sent. */
  readonly repeats: number;
  /** Rows that `--only` or `--skip` left out. */
  readonly skipped: number;
  readonly notes: readonly { readonly note: string; readonly rows: number }[];
  /** The first, in the order of their lines. If there are any, nothing may be sent. */
  readonly problems: readonly LineProblem[];
  readonly problemCount: number;
}

const MAX_VALUE_LENGTH = 256;
const NOTES_KEPT = 30;
const JOIN_ADVICE = ' If both are to be booked, pass --map entryId=COLUMN+COLUMN with columns that tell them apart.';
/** Stands in for a currency that is wrong, so that the row's amount is still checked. */
const ANY_CURRENCY = 'USD';

function readCell(field: Field, cell: Cell, currency: string, options: ReadOptions): ParseResult {
  const { text, source } = cell;
  const isNumber = source === 'json-number';
  switch (field) {
    case 'tenantId': {
      if (isNumber) return { problem: 'is a JSON number, and a tenant id is never cast. Put it in quotes.' };
      const problem = idProblem(text, options.tenantIds ?? 'text');
      return problem ? { problem: `${problem}. A tenant id is never trimmed or changed.` } : text;
    }
    case 'currency':
      return text.trim().replace(/[a-z]/g, (letter) => letter.toUpperCase());
    case 'amount': {
      const read = cell.isInMajorUnits ? readExportedAmount : readAmount;
      return read(text, currency, isNumber ? { ...options, decimalMark: 'point' } : options);
    }
    case 'effectiveAt':
      return readInstant(text, cell.isInUtc ? { ...options, timeZone: 'UTC' } : options);
    default:
      return isNumber && /\D/.test(text) ? { problem: 'is a JSON number. Put it in quotes.' } : text;
  }
}

function readField(
  field: Field,
  cell: Cell,
  currency: string,
  damageOf: DamageCheck,
  options: ReadOptions,
): ParseResult {
  if (cell.text.length > MAX_VALUE_LENGTH) return { problem: `has over ${MAX_VALUE_LENGTH} characters.` };
  const value = readCell(field, cell, currency, options);
  const damage = field === 'currency' || field === 'effectiveAt' ? undefined : damageOf(field, cell);
  if (isProblem(value)) return damage && field === 'tenantId' ? { problem: `${damage}. It ${value.problem}` } : value;
  const issue = entrySchema.shape[field].safeParse(value).error?.issues[0];
  if (issue) return { problem: `${issue.message}.` };
  return damage && !options.asWritten ? { problem: `${damage}. Fix it or, if it is right, pass --as-written.` } : value;
}

function readRow({ line, cells }: Row, damageOf: DamageCheck, options: ReadOptions): EntryBody | LineProblem[] {
  const entry: Partial<EntryBody> = {};
  const problems: LineProblem[] = [];
  for (const field of FIELDS) {
    const cell = cells[field];
    if (!cell?.text.trim()) {
      const column = options.map?.[field];
      const advice =
        field === 'tenantId' && column && !column.includes('+')
          ? ` To leave such rows out, pass --skip ${quoted(`${column}=`)}.`
          : '';
      problems.push({ line, field, message: `${field} is missing.${advice}` });
      continue;
    }
    const value = readField(field, cell, entry.currency ?? ANY_CURRENCY, damageOf, options);
    if (isProblem(value)) problems.push({ line, field, message: `${field} ${quoted(cell.text)} ${value.problem}` });
    else entry[field] = value;
  }
  return problems.length > 0 ? problems : (entry as EntryBody);
}

export function readEntries(readRows: RowReader, options: ReadOptions): Ledger {
  const damageOf = damageCheck(readRows);
  const problems = new Problems();
  const entries = new EntryList();
  const counts = new Map<string, number>();
  let skipped = 0;
  readRows((row) => {
    for (const note of row.notes ?? []) {
      // A filter on a column with many values must leave room for the notes on what is booked.
      if (counts.has(note) || counts.size < NOTES_KEPT * (row.skipped ? 1 : 2))
        counts.set(note, (counts.get(note) ?? 0) + 1);
    }
    if (row.skipped) {
      skipped++;
      return;
    }
    const entry = readRow(row, damageOf, options);
    if (Array.isArray(entry)) problems.add(...entry);
    else entries.add({ line: row.line, entry }, row.digest);
  }, problems);
  const repeats = entries.dropRepeats(problems, options.map ? JOIN_ADVICE : '');
  const notes = [...counts].map(([note, rows]) => ({ note, rows }));
  return { entries, repeats, skipped, notes, problems: problems.first, problemCount: problems.count };
}
