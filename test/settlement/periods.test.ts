import fc from 'fast-check';
import { expect, test } from 'vitest';
import { formatPeriod, periodOf } from '../../lib/settlement/periods.js';

test.each([
  ['a 23-hour day', '1d', 'America/New_York', '2030-03-10T12:00Z', '2030-03-10T05:00/2030-03-11T04:00'],
  ['a 25-hour day', '1d', 'America/New_York', '2030-11-04T04:59Z', '2030-11-03T04:00/2030-11-04T05:00'],
  ['a day with no midnight', '1d', 'America/Sao_Paulo', '2018-11-04T03:00Z', '2018-11-04T03:00/2018-11-05T02:00'],
  ['the day before a skipped one', '1d', 'Pacific/Apia', '2011-12-30T09:00Z', '2011-12-29T10:00/2011-12-30T10:00'],
  ['a week from Monday', '7d', 'Europe/Berlin', '2030-03-31T12:00Z', '2030-03-24T23:00/2030-03-31T22:00'],
  ['a morning that ends at noon', '12h', 'Europe/Berlin', '2030-03-31T05:00Z', '2030-03-30T23:00/2030-03-31T10:00'],
  ['a repeated hour', '1h', 'America/New_York', '2030-11-03T06:30Z', '2030-11-03T06:00/2030-11-03T07:00'],
  ['an hour off the UTC hour', '1h', 'Asia/Kathmandu', '2030-01-01T00:00Z', '2029-12-31T23:15/2030-01-01T00:15'],
  ['a month in which clocks change', '1mo', 'Europe/Berlin', '2030-03-31T21:59Z', '2030-02-28T23:00/2030-03-31T22:00'],
  [
    'a month that has begun only locally',
    '1mo',
    'Asia/Tokyo',
    '2028-01-31T15:00Z',
    '2028-01-31T15:00/2028-02-29T15:00',
  ],
  ['a calendar quarter', '3mo', 'UTC', '2030-12-31T23:59Z', '2030-10-01T00:00/2031-01-01T00:00'],
  ['a calendar year', '12mo', 'UTC', '2030-07-31T12:00Z', '2030-01-01T00:00/2031-01-01T00:00'],
  ['a period from its first instant', '1d', 'UTC', '2030-01-02T00:00Z', '2030-01-02T00:00/2030-01-03T00:00'],
])('finds %s', (_, period, timeZone, instant, expected) => {
  expect(formatPeriod(periodOf(Date.parse(instant), { period, timeZone })).replaceAll(':00.000Z', '')).toBe(expected);
});

test('keeps periods of a second a second long while the clocks go back', () => {
  const start = Date.parse('2030-11-03T06:10:07Z');
  expect(periodOf(start + 400, { period: '1s', timeZone: 'America/New_York' })).toEqual({ start, end: start + 1000 });
});

test('periods tile time around every kind of clock change', () => {
  const change = fc.constantFrom(
    ['America/New_York', '2030-03-10T07:00Z'],
    ['America/New_York', '2030-11-03T06:00Z'],
    ['Australia/Lord_Howe', '2030-04-06T15:00Z'],
    ['Australia/Lord_Howe', '2030-10-05T15:30Z'],
    ['America/Sao_Paulo', '2018-11-04T03:00Z'],
    ['America/Sao_Paulo', '2019-02-17T02:00Z'],
    ['America/St_Johns', '2010-11-07T02:31Z'],
    ['Pacific/Apia', '2011-12-30T10:00Z'],
  );
  const periods = fc.constantFrom('1s', '45m', '1h', '90m', '2h', '12h', '24h', '1d', '7d', '1mo', '3mo');
  const minutes = fc.oneof(fc.integer({ min: -90, max: 90 }), fc.integer({ min: -3000, max: 3000 }));
  const tiles = fc.property(change, periods, minutes, ([timeZone, at], period, offset) => {
    const instant = Date.parse(at) + offset * 60_000;
    const around = (time) => periodOf(time, { period, timeZone });
    const { start, end } = around(instant);
    expect(start <= instant && instant < end).toBe(true);
    expect([around(start), around(end - 1)]).toEqual(Array(2).fill({ start, end }));
    expect([around(start - 1).end, around(end).start]).toEqual([start, end]);
  });
  fc.assert(tiles, { numRuns: 1000 });
});
