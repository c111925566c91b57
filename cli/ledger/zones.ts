import { Temporal } from 'temporal-polyfill';
import { HOUR, MINUTE } from '../../lib/core/duration.js';
import type { ParseResult } from './parsing.js';

const OFFSET = /^(?:UTC|GMT)? ?([+-])([01]?\d|2[0-3])(?::?([0-5]\d))?$/i;

/** Hours ahead of UTC, as payment providers use these names. One with several meanings is settled by `--time-zone`. */
const ABBREVIATIONS = new Map<string, number | readonly number[]>(
  Object.entries({
    ...{
      Z: 0,
      UT: 0,
      UTC: 0,
      GMT: 0,
      WET: 0,
      WEST: 1,
      BST: 1,
      CET: 1,
      CEST: 2,
      MEZ: 1,
      MESZ: 2,
      EET: 2,
      EEST: 3,
      MSK: 3,
    },
    ...{ HST: -10, AKST: -9, AKDT: -8, PST: -8, PDT: -7, MST: -7, MDT: -6, CDT: -5, EST: -5, EDT: -4, BRT: -3 },
    ...{ HKT: 8, SGT: 8, JST: 9, KST: 9, AWST: 8, ACST: 9.5, ACDT: 10.5, AEST: 10, AEDT: 11, NZST: 12, NZDT: 13 },
    ...{ CST: [-6, -5, 8], IST: [1, 2, 5.5], AST: [-4, 3] },
  }),
);

const DAYS_KEPT = 10_000;
const steadyOffsets = new Map<string, number | undefined>();

/** The zone's offset on a day on which its clocks do not change. Temporal is too slow to ask for each row. */
function steadyOffsetMs(date: string, zone: string): number | undefined {
  const key = `${date} ${zone}`;
  if (!steadyOffsets.has(key)) {
    if (steadyOffsets.size >= DAYS_KEPT) steadyOffsets.clear();
    const noon = Temporal.PlainDateTime.from(`${date}T12:00`).toZonedDateTime(zone);
    const offsets = [-24, 0, 24].map((hours) => noon.add({ hours }).offsetNanoseconds / 1e6);
    steadyOffsets.set(key, new Set(offsets).size === 1 ? offsets[0] : undefined);
  }
  return steadyOffsets.get(key);
}

/** `local` is a date, which stands for the start of that day, or a date and a time. `zone` is an IANA name or an offset. */
export function inNamedZone(local: string, zone: string): ParseResult<number> {
  const hasTime = local.includes('T');
  let offsetMs: number | undefined;
  try {
    offsetMs = steadyOffsetMs(local.slice(0, 10), zone);
  } catch (error) {
    if (!(error instanceof RangeError)) throw error;
    return {
      problem: 'ends in an unknown time zone. Write an offset such as +01:00, or a name such as Europe/Berlin.',
    };
  }
  if (offsetMs !== undefined) return Date.parse(`${local}${hasTime ? '' : 'T00:00'}Z`) - offsetMs;
  try {
    const zoned = hasTime
      ? Temporal.PlainDateTime.from(local).toZonedDateTime(zone, { disambiguation: 'reject' })
      : Temporal.PlainDate.from(local).toZonedDateTime(zone);
    return zoned.epochMilliseconds;
  } catch (error) {
    if (!(error instanceof RangeError)) throw error;
    return { problem: `came twice or never in ${zone}, because the clocks changed. Add its offset to it.` };
  }
}

/** The instant of a local date and time in the zone that is written beside it. */
export function inWrittenZone(local: string, written: string, timeZone: string | undefined): ParseResult<number> {
  const wallClock = Date.parse(`${local}Z`);
  const hours = ABBREVIATIONS.get(written.toUpperCase());
  if (typeof hours === 'number') return wallClock - hours * HOUR;
  if (hours) {
    const instant = timeZone && inNamedZone(local, timeZone);
    if (typeof instant === 'number' && hours.includes((wallClock - instant) / HOUR)) return instant;
    return {
      problem: `ends in ${written}, which means several zones. Pass --time-zone with the one that is meant, such as America/Chicago for CST or Asia/Kolkata for IST.`,
    };
  }
  const [, sign, wholeHours, minutes = 0] = OFFSET.exec(written) ?? [];
  if (sign) return wallClock - Number(`${sign}1`) * (Number(wholeHours) * HOUR + Number(minutes) * MINUTE);
  if (/^[a-z]+(?:\/[\w+-]+)+$/i.test(written)) return inNamedZone(local, written);
  return { problem: 'does not end in a known zone. Write one such as Z, +01:00, PST or Europe/Berlin.' };
}
