export const SECOND = 1000;
export const MINUTE: number = 60 * SECOND;
export const HOUR: number = 60 * MINUTE;
export const DAY: number = 24 * HOUR;
export const YEAR: number = 365.25 * DAY;

const UNITS = { y: YEAR, d: DAY, h: HOUR, m: MINUTE, s: SECOND };

const WORDS = { y: 'year', mo: 'month', d: 'day', h: 'hour', min: 'minute', m: 'minute', s: 'second' };
/** The months from one leap day to the next. */
const LEAP_CYCLE = 48;

export const DURATION_PATTERN: RegExp = /^(\d{1,9})(s|min|m|h|d|mo|y)$/;

function partsOf(text: string): { readonly count: number; readonly unit: keyof typeof WORDS } | undefined {
  const match = DURATION_PATTERN.exec(text);
  return match ? { count: Number(match[1]), unit: match[2] as keyof typeof WORDS } : undefined;
}

/** How long so many calendar months last, for each month in which they may start. */
function monthSpans(count: number): number[] {
  const rest = count % LEAP_CYCLE;
  const cycles = ((count - rest) / 12) * YEAR;
  return Array.from({ length: LEAP_CYCLE }, (_, from) => cycles + Date.UTC(2024, from + rest) - Date.UTC(2024, from));
}

function calendarMonths(text: string): number | undefined {
  const parts = partsOf(text);
  if (parts?.unit === 'y') return parts.count * 12;
  return parts?.unit === 'mo' ? parts.count : undefined;
}

/** Milliseconds in a text such as `30d`, or undefined if it is not a whole number and a unit. */
export function parseDuration(text: string): number | undefined {
  const parts = partsOf(text);
  if (!parts) return undefined;
  const { count, unit } = parts;
  // The longest, so that a wait or a retention is never cut short.
  if (unit === 'mo') return Math.max(...monthSpans(count));
  const ms = count * UNITS[unit === 'min' ? 'm' : unit];
  // Years round up to whole days, so that a retention is never cut short by the leap days that it spans.
  return unit === 'y' ? Math.ceil(ms / DAY) * DAY : ms;
}

/** The number of calendar months in a text such as `3mo`, or undefined if it has another unit. */
export function monthsIn(text: string): number | undefined {
  const parts = partsOf(text);
  return parts?.unit === 'mo' ? parts.count : undefined;
}

/** Milliseconds in a duration that a schema has already accepted. */
export function durationMs(text: string): number {
  const ms = parseDuration(text);
  if (ms === undefined) throw new RangeError('Not a duration.');
  return ms;
}

/** Months and years follow the calendar in UTC, and end on the last day of a month that is too short. */
export function addDuration(epochMs: number, text: string): number {
  const months = calendarMonths(text);
  if (months === undefined) return epochMs + durationMs(text);
  const from = new Date(epochMs);
  const [year, month] = [from.getUTCFullYear(), from.getUTCMonth() + months];
  return Math.min(Date.UTC(year, month, from.getUTCDate()), Date.UTC(year, month + 1, 0)) + (epochMs % DAY);
}

/** The least that `addDuration` can add. */
export function shortestMs(text: string): number {
  const months = calendarMonths(text);
  return months === undefined ? durationMs(text) : Math.min(...monthSpans(months));
}

/** The shortest text that `parseDuration` reads back, rounded up to a second. */
export function formatDuration(ms: number): string {
  const texts = Object.entries(UNITS).map(([unit, size]) => `${Math.floor(ms / size)}${unit}`);
  return texts.find((text) => ms > 0 && parseDuration(text) === ms) ?? `${Math.ceil(ms / SECOND)}s`;
}

/** Such as `84 months`, for a duration that a schema has already accepted. */
export function durationInWords(text: string): string {
  const parts = partsOf(text);
  if (!parts) throw new RangeError('Not a duration.');
  return `${parts.count} ${WORDS[parts.unit]}${parts.count === 1 ? '' : 's'}`;
}
