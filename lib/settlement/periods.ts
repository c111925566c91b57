import { Temporal } from 'temporal-polyfill';
import { isoTime } from '../core/clock.js';
import { DAY, HOUR, monthsIn, parseDuration } from '../core/duration.js';
import { Fault } from '../core/errors.js';
import type { SettlementPolicy } from '../core/settlement-policy.js';

/** Epoch milliseconds; holds `start` but not `end`. */
export type Period = { readonly start: number; readonly end: number };

export type Calendar = Pick<SettlementPolicy, 'period' | 'timeZone'>;

/** Periods of several days count from a Monday, so that `7d` is a calendar week. */
const FIRST_DAY = '1970-01-05';

function startOf(day: Temporal.PlainDate, timeZone: string): number {
  return day.toZonedDateTime(timeZone).epochMilliseconds;
}

function dayOf(instant: number, timeZone: string): Temporal.PlainDate {
  const day = Temporal.Instant.fromEpochMilliseconds(instant).toZonedDateTimeISO(timeZone).toPlainDate();
  const next = day.add({ days: 1 });
  // Clocks that go back across midnight show a date again after the next one has begun.
  return instant < startOf(next, timeZone) ? day : next;
}

function daysAround(day: Temporal.PlainDate, days: number, timeZone: string): Period {
  const sinceFirst = day.since(FIRST_DAY).days;
  const first = day.subtract({ days: sinceFirst - Math.floor(sinceFirst / days) * days });
  return { start: startOf(first, timeZone), end: startOf(first.add({ days }), timeZone) };
}

/** They count from January, so that `3mo` is a calendar quarter. */
function monthsAround(day: Temporal.PlainDate, months: number, timeZone: string): Period {
  const first = day.with({ month: day.month - ((day.month - 1) % months), day: 1 });
  return { start: startOf(first, timeZone), end: startOf(first.add({ months }), timeZone) };
}

export function periodOf(instant: number, { period, timeZone }: Calendar): Period {
  const length = parseDuration(period);
  if (!length) throw new Fault('refused', 'The settlement period is not a duration.');
  const day = dayOf(instant, timeZone);
  const months = monthsIn(period);
  if (months) return monthsAround(day, months, timeZone);
  if (length >= DAY) return daysAround(day, length / DAY, timeZone);

  const today = daysAround(day, 1, timeZone);
  // Short periods count elapsed time, so a repeated hour is settled in periods of the usual length.
  if (length <= HOUR) {
    const start = instant - ((instant - today.start) % length);
    return { start, end: Math.min(start + length, today.end) };
  }
  // Longer ones follow the wall clock, so that 12h still turns at noon on the day that clocks change.
  const midnight = day.toPlainDateTime();
  const turns = Array.from(
    { length: DAY / length },
    (_, index) => midnight.add({ milliseconds: index * length }).toZonedDateTime(timeZone).epochMilliseconds,
  );
  return {
    start: Math.max(today.start, ...turns.filter((turn) => turn <= instant)),
    end: Math.min(today.end, ...turns.filter((turn) => turn > instant)),
  };
}

/** An entry's own period or, if that is sealed, the first that is not. */
export function bookingPeriod(effectiveAt: number, sealedThrough: number, calendar: Calendar): Period {
  return periodOf(Math.max(effectiveAt, sealedThrough), calendar);
}

/** An ISO 8601 interval. */
export function formatPeriod({ start, end }: Period): string {
  return `${isoTime(start)}/${isoTime(end)}`;
}
