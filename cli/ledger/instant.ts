import { isoTime } from '../../lib/core/clock.js';
import { DAY, SECOND } from '../../lib/core/duration.js';
import { NOT_A_DATE, readDate } from './calendar-date.js';
import { isProblem, type ParseResult, type ReadOptions } from './parsing.js';
import { inNamedZone, inWrittenZone } from './zones.js';

const END_OF_TIME = Date.UTC(10_000, 0, 1);
const OUT_OF_RANGE = { problem: 'is not in the years 1970 to 9999.' };
/** Day 0 of a spreadsheet's two date systems. The first allows for the 29 February 1900 that they count. */
const SERIAL_ORIGINS = { 1900: Date.UTC(1899, 11, 30), 1904: Date.UTC(1904, 0, 1) };

const DATE_AND_TIME = /^(.+?)(?:T| at | )(\d\d?):(\d\d)(?::(\d\d)(?:[.,](\d+))?)? ?(?:([ap])\.?m\b\.?)? ?(.*)$/i;
const COMPACT = /^(\d{8}T\d\d)(\d\d)(\d\d)/i;

const isInRange = (epochMs: number): boolean => epochMs >= 0 && epochMs < END_OF_TIME;

/** `local` is a date, which stands for the start of that day, or a date and a time. */
function inZone(local: string, { timeZone }: ReadOptions): ParseResult<number> {
  if (timeZone) return inNamedZone(local, timeZone);
  const lack = local.includes('T')
    ? 'has no time zone.'
    : 'has no time or time zone, so its day could start at any hour.';
  return { problem: `${lack} Pass --time-zone, such as --time-zone UTC or --time-zone Europe/Berlin.` };
}

function readNumber(number: number, options: ReadOptions): ParseResult<number> {
  const { dateNumbers } = options;
  if (!dateNumbers) {
    return {
      problem:
        "is a number. Pass --date-numbers 1900 or 1904 for a spreadsheet's date system, or unix or unix-ms for Unix time.",
    };
  }
  if (dateNumbers === 'unix') return Math.round(number * SECOND);
  if (dateNumbers === 'unix-ms') return Math.floor(number);
  const wallClock = SERIAL_ORIGINS[dateNumbers] + Math.round(number * DAY);
  if (!isInRange(wallClock)) return OUT_OF_RANGE;
  return inZone(isoTime(wallClock).slice(0, Number.isInteger(number) ? 10 : -1), options);
}

function readText(text: string, options: ReadOptions): ParseResult<number> {
  const [, day = text, hours, minutes = '', seconds = '00', fraction = '', half, zone] =
    DATE_AND_TIME.exec(text.replace(COMPACT, '$1:$2:$3')) ?? [];
  const date = readDate(day, options);
  if (isProblem(date)) return date;
  if (hours === undefined) return inZone(date, options);

  if (Number(hours) > (half ? 12 : 23) || minutes > '59' || seconds > '59') return NOT_A_DATE;
  const hour = half ? (Number(hours) % 12) + (half.toLowerCase() === 'p' ? 12 : 0) : Number(hours);
  const local = `${date}T${String(hour).padStart(2, '0')}:${minutes}:${seconds}.${fraction.padEnd(3, '0').slice(0, 3)}`;
  return zone ? inWrittenZone(local, zone, options.timeZone) : inZone(local, options);
}

/** An instant in UTC, to the millisecond. This machine's zone and locale play no part. */
export function readInstant(written: string, options: ReadOptions): ParseResult {
  const text = written.trim().replace(/\s+/g, ' ').replaceAll('\u2212', '-');
  const isCompactDate = !options.dateNumbers && /^(?:19|20)\d{6}$/.test(text);
  const isNumber = /^\d+(?:[.,]\d+)?$/.test(text) && !isCompactDate;
  const epochMs = isNumber ? readNumber(Number(text.replace(',', '.')), options) : readText(text, options);
  if (isProblem(epochMs)) return epochMs;
  return isInRange(epochMs) ? isoTime(epochMs) : OUT_OF_RANGE;
}
