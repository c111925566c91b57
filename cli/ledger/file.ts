import { createReadStream } from 'node:fs';
import { CliError } from '../errors.js';
import { readCsvRows } from './csv-rows.js';
import { type Ledger, readEntries } from './entries.js';
import { readJsonRows } from './json-rows.js';
import type { ReadOptions } from './parsing.js';
import { Spool } from './spool.js';

export const MAX_LINE_LENGTH = 20_000;
/** A CR at the end of a chunk waits, since an LF may follow it. */
const LINE_END = /\r\n|\r(?!$)|\n/;

const UNREADABLE: Readonly<Record<string, string>> = {
  ENOENT: 'does not exist',
  EISDIR: 'is a folder',
  ERR_ENCODING_INVALID_ENCODED_DATA: 'is not UTF-8 text. Save it again as "CSV UTF-8", or as JSON Lines in UTF-8',
};

function refused(line: number, message: string): Ledger {
  return { entries: [], repeats: 0, skipped: 0, notes: [], problems: [{ line, message }], problemCount: 1 };
}

/** CSV or JSON Lines, told apart by content. Whatever is wrong with the lines is among the problems. */
export function parseLedger(lines: Iterable<string>, options: ReadOptions = {}): Ledger {
  const opening: string[] = [];
  let [line, first] = [0, 0];
  for (const text of lines) {
    line++;
    if (opening.length < 5 && (first > 0 || text.trim() !== '')) {
      first ||= line;
      opening.push(text);
      if (/^\s*\[\s*\{/.test(opening.join(''))) {
        return refused(first, "This is a JSON array. Put one entry on each line, as jq -c '.[]' does.");
      }
    }
    if (text.length > MAX_LINE_LENGTH) return refused(line, `A line may have ${MAX_LINE_LENGTH} characters.`);
  }
  if (first === 0) return refused(1, 'The file is empty.');
  const readRows = opening.some((text) => /^\s*\{/.test(text)) ? readJsonRows : readCsvRows;
  return readEntries((takeRow, problems) => readRows(lines, options, takeRow, problems), options);
}

/** A copy, because it is read several times, and a pipe can be read only once. It ends at a line that is too long. */
async function linesOf(file: string): Promise<Spool> {
  const lines = new Spool();
  const decoder = new TextDecoder('utf-8', { fatal: true });
  let rest = '';
  for await (const chunk of createReadStream(file)) {
    const whole = (rest + decoder.decode(chunk, { stream: true })).split(LINE_END);
    rest = whole.pop() ?? '';
    for (const line of whole) lines.add(line);
    if (rest.length > MAX_LINE_LENGTH + 1) break;
  }
  if (rest.length <= MAX_LINE_LENGTH) decoder.decode();
  if (rest !== '') lines.add(rest.replace(/\r$/, ''));
  return lines;
}

export async function readLedger(file: string, options: ReadOptions): Promise<Ledger> {
  const lines = await linesOf(file).catch((error: NodeJS.ErrnoException) => {
    if (error instanceof CliError) throw error;
    throw new CliError(`${file} ${UNREADABLE[error.code ?? ''] ?? `cannot be read: ${error.message}`}.`);
  });
  return parseLedger(lines, options);
}
