import { ApiError } from '../api-client.js';
import { CliError } from '../errors.js';
import { type Line, type Output, table } from '../output.js';
import type { Ledger } from './entries.js';
import type { Preview } from './preview.js';
import type { SendResult } from './send.js';

const IDS_SHOWN = 100;

type Refused = Pick<Ledger, 'problems' | 'problemCount'>;

const entryCount = (count: number): string => (count === 1 ? '1 entry' : `${count} entries`);

function showProblems(output: Output, file: string, { problems, problemCount }: Refused): void {
  if (output.json) return;
  output.note(...problems.map(({ line, message }) => `${file}, line ${line}: ${message}`));
  if (problemCount > problems.length) output.note(`${problemCount - problems.length} more.`);
}

export function refuseFile(output: Output, file: string, { problems, problemCount }: Refused): never {
  showProblems(output, file, { problems, problemCount });
  output.result({ valid: false, problems, problemCount }, []);
  const count = problemCount === 1 ? '1 problem' : `${problemCount} problems`;
  throw new CliError(
    `${file} has ${count}, from line ${problems[0]?.line}: ${problems[0]?.message}\nNothing was sent.`,
  );
}

function idList(ids: readonly string[]): string {
  const more = ids.length > IDS_SHOWN ? `, and ${ids.length - IDS_SHOWN} more; --json lists them all` : '';
  return `${ids.slice(0, IDS_SHOWN).join(', ')}${more}`;
}

function previewLine({ tenants, opens }: Preview): Line {
  if (!opens) return `Tenants: ${idList(tenants)}. Pass --api to see which of them have no ledger yet.`;
  return opens.length > 0 ? `It would open a ledger for: ${idList(opens)}.` : 'It would open no ledger.';
}

function rowNotes({ repeats, skipped, notes }: Ledger): Line[] {
  return [
    ...(repeats > 0 ? [`Rows that repeat an earlier row, and count once: ${repeats}.`] : []),
    ...(skipped > 0 ? [`Rows that --only or --skip leaves out: ${skipped}.`] : []),
    ...notes.map(({ note, rows }) => `${note}: ${rows === 1 ? '1 row' : `${rows} rows`}.`),
  ];
}

/** A file in Closeout's own form has neither. */
function exportCounts({ skipped, notes }: Ledger): Partial<Pick<Ledger, 'skipped' | 'notes'>> {
  return notes.length > 0 ? { skipped, notes } : {};
}

function* bodiesOf({ entries }: Ledger): Iterable<unknown> {
  for (const { entry } of entries) yield entry;
}

/** Sums and dates that a person can compare with the source, to see that the file was read as it was meant. */
export async function showDryRun(output: Output, file: string, ledger: Ledger, preview: Preview): Promise<void> {
  const { tenants, opens } = preview;
  const sums = new Map<string, bigint>();
  let [count, from, to] = [0, '', ''];
  for (const { entry } of ledger.entries) {
    const { currency, amount, effectiveAt } = entry;
    sums.set(currency, (sums.get(currency) ?? 0n) + BigInt(amount));
    if (count++ === 0 || effectiveAt < from) from = effectiveAt;
    if (effectiveAt > to) to = effectiveAt;
  }
  const totals = [...sums].map(([currency, sum]) => [currency, String(sum)]).sort();
  const summary = {
    valid: true,
    repeats: ledger.repeats,
    ...exportCounts(ledger),
    totals: Object.fromEntries(totals),
    tenants,
    opens,
  };
  await output.longResult(summary, 'entries', bodiesOf(ledger), [
    `${file} holds ${entryCount(count)}. Nothing was sent.`,
    ...rowNotes(ledger),
    ...(count > 0
      ? [`From ${from} to ${to}.`, previewLine(preview), '', ...table(['currency', 'net in minor units'], totals)]
      : []),
  ]);
}

export function showSent(
  output: Output,
  file: string,
  ledger: Ledger,
  { booked, duplicates, stop }: SendResult,
  { opens = [] }: Preview,
): void {
  const counts = { booked, duplicates, repeats: ledger.repeats, ...exportCounts(ledger) };
  const summary = [`Booked ${entryCount(booked)}; ${duplicates} already in the ledger.`, ...rowNotes(ledger)];
  if (!stop) {
    output.result({ ...counts, opened: opens }, [
      ...summary,
      ...(opens.length > 0 ? [`Opened a ledger for: ${idList(opens)}.`] : []),
    ]);
    return;
  }

  const { error, lines } = stop;
  const { first: problems, count: problemCount } = stop.problems;
  const list = (label: string, ranges: readonly (readonly [number, number])[]): Line[] =>
    ranges.length > 0 ? [`${label}: lines ${ranges.map((ends) => [...new Set(ends)].join('-')).join(', ')}`] : [];
  showProblems(output, file, { problems, problemCount });
  output.result({ ...counts, lines, problems, problemCount }, [
    ...summary,
    ...list('In the ledger', lines.inLedger),
    ...list('Sent with no answer, so perhaps booked', lines.unknown),
    ...list('Not booked by this run', lines.notBooked),
  ]);
  // The API's own text counts entries within a request, which means nothing in a file.
  if (error instanceof ApiError && problems.length > 0) {
    error.message = `The API refused line ${problems[0]?.line} (${error.status} ${error.problem?.code}).`;
  }
  error.message += '\nThe import stopped. It is safe to run it again with the whole file: no entry is booked twice.';
  throw error;
}
