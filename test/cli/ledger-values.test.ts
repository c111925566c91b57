import fc from 'fast-check';
import { expect, test } from 'vitest';
import { readAmount } from '../../cli/ledger/amount.js';
import { readInstant } from '../../cli/ledger/instant.js';

const major = { amounts: 'major' };
const utc = { timeZone: 'UTC' };
const berlin = { timeZone: 'Europe/Berlin' };

test.each([
  ['1250', '1250'],
  [' +0012 ', '12'],
  ['-0', '0'],
  ['\u2212500', '-500'],
  ['(500)', '-500'],
  ['500-', '-500'],
  ['1 234', '1234'],
  ['1\u202f234', '1234'],
  ['1’234', '1234'],
  ['1,234,567', '1234567'],
  ['1.234.567', '1234567'],
  ['12,34,567', '1234567'],
  ['0.00', '0'],
  ['1.250E+03', '1250'],
  ['9007199254740993', '9007199254740993'],
  ['1,234', '1234', { decimalMark: 'point' }],
  ['1.234', '1234', { decimalMark: 'comma' }],
  ['1.00', '1', { amounts: 'minor' }],
  ['1.00', '100', major],
  ['5', '500', major],
  ['19.99', '1999', major],
  ['12,5', '1250', major],
  ['($1,234.50)', '-123450', major],
  ['-1.234,50 €', '-123450', major, 'EUR'],
  ['90071992547409.93', '9007199254740993', major],
  ['1.234', '1234', { ...major, decimalMark: 'point' }, 'KWD'],
  ['1', '1000', major, 'IQD'],
  ['¥500', '500', {}, 'JPY'],
] as [string, string, object?, string?][])(
  'reads the amount %j as %s',
  (text, units, options = {}, currency = 'USD') => {
    expect(readAmount(text, currency, options)).toBe(units);
  },
);

test.each([
  ['12.50', '--amounts major to book 1250'],
  ['1.00', '--amounts minor to book 1, or --amounts major to book 100'],
  ['$5', '--amounts minor to book 5, or --amounts major to book 500'],
  ['(20.00)', '--amounts minor to book -20, or --amounts major to book -2000'],
  ['1,234', '--decimal-mark point if its comma groups thousands'],
  ['1.234', '--decimal-mark comma if its point groups thousands'],
  ['1.234', 'ambiguous', major, 'KWD'],
  ['12.50', '--amounts major', { amounts: 'minor' }],
  ['12.50', 'not a number with a decimal comma', { ...major, decimalMark: 'comma' }],
  ['0.005', 'Nothing is rounded', major],
  ['1.23E+17', 'scientific notation'],
  ['1.250E+03', 'scientific notation', major],
  ['€5', 'not a symbol of USD', major],
  ['500 CR', 'not a symbol of USD'],
  ['5', 'ISO 4217 does not list ZZZ', major, 'ZZZ'],
  ['(-5)', 'not an amount'],
  ['12 34', 'not an amount'],
  ['0x10', 'not an amount'],
] as [string, string, object?, string?][])('refuses the amount %j: %s', (text, why, options = {}, currency = 'USD') => {
  expect(readAmount(text, currency, options)).toEqual({ problem: expect.stringContaining(why) });
});

test('an amount that a locale has formatted is read exactly, or not at all', () => {
  const locales = fc.constantFrom('en-US', 'de-DE', 'fr-FR', 'de-CH', 'sv-SE', 'en-IN');
  fc.assert(
    fc.property(fc.oneof(fc.bigInt(-99_999n, 99_999n), fc.bigInt(-(10n ** 30n), 10n ** 30n)), locales, (n, locale) => {
      expect([String(n), { problem: expect.stringContaining('--decimal-mark') }]).toContainEqual(
        readAmount(n.toLocaleString(locale), 'USD', {}),
      );
      expect(readAmount(n.toLocaleString(locale, { minimumFractionDigits: 2 }), 'USD', major)).toBe(String(n * 100n));
    }),
    { numRuns: 500 },
  );
});

test.each([
  ['2030-01-31T09:30:00Z'],
  ['2030-01-31t09:30:00.000999z'],
  ['2030-01-31 10:30+01'],
  ['2030/1/31 4:00:00 -0530'],
  ['20300131T093000Z'],
  ['31.01.2030 09:30 UTC'],
  ['1/31/2030 9:30\u202fAM GMT'],
  ['Thu, 31 Jan 2030 09:30:00 GMT'],
  ['January 31st, 2030 at 12:30 p.m. UTC+3'],
  ['31-Jan-2030 10:30', berlin],
  ['01/31/2030 01:30:00 PST'],
  ['01/31/2030 02:30:00 PDT'],
  ['31.01.2030 10:30:00 CET'],
  ['31.01.2030 10:30:00 GMT+1'],
  ['31/01/2030 20:00:00 Australia/Adelaide'],
  ['01/31/2030 01:30:00 America/Los_Angeles', berlin],
  ['01/31/2030 03:30:00 CST', { timeZone: 'America/Chicago' }],
  ['31/01/2030 15:00:00 IST', { timeZone: 'Asia/Kolkata' }],
  ['2030-01-31T09:30:00Z', { ...berlin, dateOrder: 'dmy' }],
  ['1/31/30 9:30', { ...utc, dateOrder: 'mdy' }],
  ['47514.3958333333', { ...utc, dateNumbers: '1900' }],
  ['46052.3958333333', { ...utc, dateNumbers: '1904' }],
  ['1896082200', { dateNumbers: 'unix' }],
  ['1896082200000', { dateNumbers: 'unix-ms' }],
] as [string, object?][])('reads the time %j', (text, options = {}) => {
  expect(readInstant(text, options)).toBe('2030-01-31T09:30:00.000Z');
});

test.each([
  ['2030-07-01', berlin, '2030-06-30T22:00:00.000Z'],
  ['20300701', utc, '2030-07-01T00:00:00.000Z'],
  ['01/02/2030', { ...utc, dateOrder: 'dmy' }, '2030-02-01T00:00:00.000Z'],
  ['01/02/2030', { ...utc, dateOrder: 'mdy' }, '2030-01-02T00:00:00.000Z'],
  ['02/02/2030 12:05 am', utc, '2030-02-02T00:05:00.000Z'],
  // This day has no midnight.
  ['2018-11-04', { timeZone: 'America/Sao_Paulo' }, '2018-11-04T03:00:00.000Z'],
])('reads the date %j with %j', (text, options, instant) => {
  expect(readInstant(text, options)).toBe(instant);
});

test.each([
  ['01/02/2030', '--date-order dmy for 2030-02-01, or --date-order mdy for 2030-01-02', utc],
  ['15-Jan-30', '--date-order', utc],
  ['31/01/2030', 'not a date in the order mdy', { ...utc, dateOrder: 'mdy' }],
  ['2030-01-31', '--time-zone'],
  ['2030-01-31T09:30:00', '--time-zone'],
  ['2030-01-31 09:30 CST', 'several zones', utc],
  ['2030-01-31 09:30 Europe/Berlim', 'unknown time zone'],
  ['2030-01-31 09:30 XYZ', 'known zone'],
  ['2030-03-31 02:30', 'clocks changed', berlin],
  ['2030-10-27 02:30', 'clocks changed', berlin],
  ['47514', '--date-numbers', utc],
  ['47514', '--time-zone', { dateNumbers: '1900' }],
  ['2030-02-30T00:00:00Z', 'not a day'],
  ['2030-13-01T00:00:00Z', 'not a day'],
  ['2030-01-31T25:00:00Z', 'not a date'],
  ['1969-12-31T23:59:59Z', '1970'],
  ['1896082200000', '9999', { dateNumbers: 'unix' }],
] as [string, string, object?][])('refuses the time %j: %s', (text, why, options = {}) => {
  expect(readInstant(text, options)).toEqual({ problem: expect.stringContaining(why) });
});
