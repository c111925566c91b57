import { DATE_ORDERS, type ParseResult, type ReadOptions } from './parsing.js';

const MONTHS = 'january february march april may june july august september october november december'.split(' ');
const WEEKDAY = /^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*[.,]* /i;

export const NOT_A_DATE: { readonly problem: string } = {
  problem: 'is not a date and time. Write one such as 2030-01-31T09:30:00Z.',
};

function monthOf(word: string): number {
  if (/^\d\d?$/.test(word)) return Number(word);
  return word.length < 3 ? 0 : MONTHS.findIndex((name) => name.startsWith(word.toLowerCase())) + 1;
}

function dateIn(order: string, words: readonly string[]): string | undefined {
  const [year = '', month = '', day = ''] = [...'ymd'].map((part) => words[order.indexOf(part)]);
  if (!/^(\d\d){1,2}$/.test(year) || !/^\d\d?$/.test(day)) return undefined;
  // The ledger starts in 1970.
  const century = year.length === 4 ? '' : year < '70' ? '20' : '19';
  const date = `${century}${year}-${String(monthOf(month)).padStart(2, '0')}-${day.padStart(2, '0')}`;
  // Date.parse rolls 30 February over into March.
  return new Date(`${date}T00:00Z`).getUTCDate() === Number(day) ? date : undefined;
}

function parseDate(text: string, dateOrder: ReadOptions['dateOrder']): ParseResult {
  const words = text
    .replace(WEEKDAY, '')
    .replace(/^(\d{4})(\d\d)(\d\d)$/, '$1-$2-$3')
    .replace(/(?<=\d)(?:st|nd|rd|th)\b/i, '')
    .split(/[ ,./-]+/)
    .filter(Boolean);
  if (words.length !== 3) return NOT_A_DATE;
  const readings = DATE_ORDERS.flatMap((order) => {
    const date = dateIn(order, words);
    return date ? [{ order, date }] : [];
  });
  const [first] = readings;
  if (!first) return { problem: 'is not a day in the calendar.' };

  const chosen = readings.find(({ order }) => order === dateOrder);
  if (chosen) return chosen.date;
  const hasExplicitOrder = /^\d{4}$/.test(words[0] ?? '') || words.some((word) => /\D/.test(word));
  if (dateOrder && !hasExplicitOrder) return { problem: `is not a date in the order ${dateOrder}.` };
  if (readings.every(({ date }) => date === first.date)) return first.date;
  const choices = readings.map(({ order, date }) => `--date-order ${order} for ${date}`);
  return { problem: `is ambiguous. Pass ${choices.join(', or ')}.` };
}

/** Most rows of a file have the date of the row before. */
let last: { readonly text: string; readonly dateOrder?: string; readonly date: ParseResult } | undefined;

/** A date as YYYY-MM-DD, if every order in which it could have been written gives the same one. */
export function readDate(text: string, { dateOrder }: ReadOptions): ParseResult {
  if (last?.text !== text || last.dateOrder !== dateOrder) last = { text, dateOrder, date: parseDate(text, dateOrder) };
  return last.date;
}
