import { expect, test } from 'vitest';
import { dateRangeOf } from '../../cli/date-range.js';

test.each([
  ['2030-01-31', '2030-01-31', 'UTC', '2030-01-31T00:00:00.000Z', '2030-02-01T00:00:00.000Z'],
  ['2028-02', '2028-02', 'UTC', '2028-02-01T00:00:00.000Z', '2028-03-01T00:00:00.000Z'],
  ['2030-03-31', '31 March 2030', 'Europe/Berlin', '2030-03-30T23:00:00.000Z', '2030-03-31T22:00:00.000Z'],
  ['2030-01-01T01:00+01:00', '2030-01-02 09:30', 'UTC', '2030-01-01T00:00:00.000Z', '2030-01-02T09:30:00.000Z'],
  ['1970-01-01', '9999-12-31', 'UTC', '1970-01-01T00:00:00.000Z', '9999-12-31T23:59:59.999Z'],
])('--since %s --until %s in %s takes in whole days and months', (since, until, zone, from, to) => {
  expect(dateRangeOf({ since, until }, zone)).toEqual({ since: from, until: to });
});

test.each([
  [{ since: '01/02/2030' }, '--since 01/02/2030 is ambiguous. Write it as'],
  [{ until: '2030-02-30' }, '--until 2030-02-30 is not a day in the calendar.'],
  [{ since: 'yesterday' }, '--since yesterday is not a date and time.'],
  [{ since: '' }, 'is not a date and time.'],
  [{ since: '2030-02-01', until: '2030-01-31' }, '--since 2030-02-01 must be before --until 2030-01-31.'],
])('%j is refused with the reason', (options, message) => {
  expect(() => dateRangeOf(options)).toThrow(message);
});
