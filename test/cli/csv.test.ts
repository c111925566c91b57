import { parse } from 'csv-parse/sync';
import { expect, test } from 'vitest';
import { csvLines } from '../../cli/csv.js';

const COLUMNS = { account: 'text', currency: 'text', carryIn: 'number', net: 'number', payout: 'number' };
const rowOf = (row) => parse(csvLines(COLUMNS, [{ currency: 'USD', ...row }]).join('\n'), { columns: true })[0];

test.each([
  ['sales, "EU"', 'sales, "EU"'],
  ['été', 'été'],
  ['=1+1', "'=1+1"],
  ['+1', "'+1"],
  ['-1', "'-1"],
  ['@SUM(A1)', "'@SUM(A1)"],
  [' =1', "' =1"],
  ['＝1', "'＝1"],
  ['a;=1+1', "a;'=1+1"],
  ['007', "'007"],
  ['1e5', "'1e5"],
  ['1-2', "'1-2"],
  ['123456789012', "'123456789012"],
  ['12345678901234567890e12345678901', "'12345678901234567890e12345678901"],
  ['42', '42'],
  ['12345678901234567890a12345678901', '12345678901234567890a12345678901'],
  ['12345678-1234-4234-8234-123456789012', '12345678-1234-4234-8234-123456789012'],
  ['2030-01-31T09:30:00.000Z', '2030-01-31T09:30:00.000Z'],
  ['MAR1', "'MAR1"],
])('the account %j stays text', (account, cell) => {
  expect(rowOf({ account })).toMatchObject({ account: cell, currency: 'USD' });
});

test('negative amounts stay numbers, and those that a spreadsheet would round become text', () => {
  const amounts = { carryIn: '-75', net: '-999999999999999', payout: '9007199254740993' };
  expect(rowOf(amounts)).toMatchObject({ ...amounts, payout: "'9007199254740993" });
});

test('a missing value is an empty cell, and a formula in a column of numbers is still text', () => {
  expect(rowOf({ net: '=1+1' })).toMatchObject({ account: '', carryIn: '', net: "'=1+1" });
});
