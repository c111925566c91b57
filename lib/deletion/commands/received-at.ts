import { isoTime } from '../../core/clock.js';
import { DATE_OR_TIME_HELP, dateOrTime } from '../../core/date-or-time.js';
import { MINUTE } from '../../core/duration.js';
import { invalidField } from '../../core/errors.js';

/** The caller's clock may be a little ahead. */
const CLOCK_SKEW_MS = MINUTE;
/** An earlier time is a slip in the year, or a zero that stood for none. */
const EARLIEST = '2000-01-01';

/** Epoch milliseconds. A date stands for the start of that day in UTC. `field` names it in a refusal. */
export function readReceivedAt(text: string, now: number, field = 'receivedAt'): number {
  if (!dateOrTime.safeParse(text).success) throw invalidField(field, DATE_OR_TIME_HELP);
  const receivedAt = Date.parse(text);
  if (receivedAt > now + CLOCK_SKEW_MS)
    throw invalidField(field, `must not be in the future; it is now ${isoTime(now)}`);
  if (receivedAt < Date.parse(EARLIEST)) throw invalidField(field, `must not be before ${EARLIEST}; check the year`);
  return receivedAt;
}
