import { Temporal } from 'temporal-polyfill';
import { isoTime } from '../lib/core/clock.js';
import { misuse } from './errors.js';
import { readDate } from './ledger/calendar-date.js';
import { readInstant } from './ledger/instant.js';
import { isProblem } from './ledger/parsing.js';

/** `--since` and `--until`, as typed. */
export interface DateRangeOptions {
  readonly since?: string;
  readonly until?: string;
}

/** ISO times in UTC. The range holds `since`, but not `until`. */
export type DateRange = { readonly since?: string; readonly until?: string };

type Bound = keyof DateRange;

const MONTH = /^\d{4}-(?:0[1-9]|1[0-2])$/;
/** The last instant that an ISO time can write with four digits for its year. */
const LATEST = Date.UTC(10_000, 0, 1) - 1;

function readBound(bound: Bound, written: string, timeZone: string): string {
  const isMonth = MONTH.test(written.trim());
  const text = isMonth ? `${written.trim()}-01` : written.trim();
  const time = readInstant(text, { timeZone });
  if (isProblem(time)) {
    // The rest of the problem names options of `ledger import`.
    const [cause] = time.problem.split(/\.(?: |$)/);
    throw misuse(`--${bound} ${written} ${cause}. Write it as 2030-01-31, 2030-01 or 2030-01-31T09:30:00Z.`);
  }
  const day = readDate(text, {});
  if (bound === 'since' || isProblem(day)) return time;
  const next = Temporal.PlainDate.from(day).add(isMonth ? { months: 1 } : { days: 1 });
  return isoTime(Math.min(next.toZonedDateTime(timeZone).epochMilliseconds, LATEST));
}

/** A day or a month in `--until` is included whole. `timeZone` is for those, and for a time without an offset. */
export function dateRangeOf(options: DateRangeOptions, timeZone = 'UTC'): DateRange {
  const [since, until] = (['since', 'until'] as const).map((bound) => {
    const written = options[bound];
    return written === undefined ? undefined : readBound(bound, written, timeZone);
  });
  if (since && until && since >= until)
    throw misuse(`--since ${options.since} must be before --until ${options.until}.`);
  return { since, until };
}
