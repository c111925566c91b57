import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { MAX_LINE_LENGTH, parseLedger as parseLines, readLedger } from '../../cli/ledger/file.js';
import { entrySchema } from '../../lib/api/routes/ledger.js';
import { fileWith, runCli, temporaryFolder } from './support.js';

const AT = '2030-01-31T09:30:00.000Z';
const ENTRIES = [
  { entryId: '001', tenantId: 'Acme', account: 'café', currency: 'USD', amount: '1250', effectiveAt: AT },
  { entryId: 'b', tenantId: '007', account: 'fees', currency: 'EUR', amount: '-75', effectiveAt: AT },
];
const [HEADER, A, B] = [Object.keys(ENTRIES[0]), ...ENTRIES.map(Object.values)].map((cells) => cells.join(','));
const CSV = `${HEADER}\n${A}\n${B}\n`;
const JSONL = ENTRIES.map((entry) => JSON.stringify(entry)).join('\n');
const eachLine = (edit) => [HEADER, A, B].map(edit).join('\n');
const parseLedger = (text, options?) => {
  const ledger = parseLines(text.split(/\r\n?|\n/), options);
  return { ...ledger, entries: [...ledger.entries] };
};
const entriesIn = (text, options?) => {
  const { entries, problems } = parseLedger(text, options);
  expect(problems).toEqual([]);
  return entries.map(({ entry }) => entry);
};

test.each(
  Object.entries({
    'nothing unusual': CSV,
    semicolons: CSV.replaceAll(',', ';'),
    tabs: CSV.replaceAll(',', '\t'),
    'a declared separator': `sep=^\n${CSV.replaceAll(',', '^')}`,
    'a space after each comma': CSV.replaceAll(',', ', ').replace('fees', '"fees"').replace(' café', '"café"'),
    CRLF: CSV.replaceAll('\n', '\r\n'),
    'CR alone': CSV.replaceAll('\n', '\r'),
    'a header as people type it': CSV.replace(HEADER, 'Entry ID, tenant_id ,ACCOUNT,Currency,Amount,effective-at'),
    'another column order': eachLine((line) => line.split(',').reverse().join(',')),
    'quotes around everything': eachLine((line) => `"${line.replaceAll(',', '","')}"`),
    'empty rows and columns': `\n${eachLine((line) => `,${line},,\n,,,,,,,,\n  `)}`,
    'a title': `Ledger; 5" disks, January\n,,,,,\n${CSV}`,
    'a column of notes': eachLine((line) => `${line},Notes`),
    'a repeated header and row': `${CSV}${HEADER}\n${A.replace('09:30:00.000Z', '10:30+01:00')}`,
    'a currency in lower case': CSV.replace('USD', ' usd'),
    'JSON Lines': JSONL,
    'JSON numbers, blank lines and other keys': `\n${JSONL.replace('"1250"', '1250').replace('entryId', 'entry_id')}\r\n\r\n`,
  }),
)('a file with %s gives the same entries', (_, text) => {
  expect(entriesIn(text)).toEqual(ENTRIES);
});

test.each([
  [CSV.replace('Acme', ' Acme'), 2, 'never trimmed'],
  [CSV.replace('007', '1.23E+17'), 3, 'scientific notation'],
  [CSV.replace('007', '42.0'), 3, 'formatted as a number'],
  [CSV.replace('007', '123456789012345000'), 3, 'rounded'],
  [CSV.replace('1250', '9007199254740990'), 2, 'rounded'],
  [CSV.replace('001', '2-Jan'), 2, 'turned into a date'],
  [CSV.replace('001', '#REF!'), 2, "spreadsheet's error"],
  [CSV.replace('fees', 'fees '), 3, 'start or end with a space'],
  [CSV.replace('1250', '1,250'), 2, 'this row has 7'],
  [CSV.replace('1250', '9'.repeat(39)), 2, '38 digits'],
  [CSV.replace('fees', '"fees'), 3, 'never closed'],
  [`${CSV}${A.replace('1250', '1251')}`, 4, 'also on line 2, with another amount'],
  [`${A}\n${HEADER}\n${B}`, 1, 'the header is on line 2'],
  [`title\r\n${HEADER},memo\r\n${A},"two\r\nlines"\r\n\r\n${B.replace('EUR', 'EURO')},`, 6, 'three capital letters'],
  [eachLine((line) => `${line},debit`), 1, '--ignore-other-columns'],
  [eachLine((line) => `${line},amount`), 1, 'amount is given twice'],
  [CSV.replace('currency', 'ccy'), 1, 'lacks currency'],
  ['a,b\n1,2', 1, 'header'],
  [' \n', 1, 'empty'],
  [JSONL.replace('"007"', '7'), 2, 'never cast'],
  [JSONL.replace('"1250"', '9007199254740993'), 1, 'past 2^53'],
  [JSONL.replace('"1250"', '1.0'), 1, '--amounts'],
  [JSONL.replace('"1250"', '"1","amount":"2"'), 1, 'given twice'],
  [JSONL.replace('"1250"', '{"amount":"1"}'), 1, 'amount must be a string'],
  [JSONL.slice(0, -5), 2, 'not JSON'],
  [`# export\n${JSONL}`, 1, 'not JSON'],
  [JSON.stringify(ENTRIES), 1, 'JSON array'],
])('fault %# is named with its line', (text, line, why) => {
  expect(parseLedger(text).problems).toMatchObject([{ line, message: expect.stringContaining(why) }]);
});

test('options settle what was in doubt, and keep every digit', () => {
  const [{ amount }] = entriesIn(JSONL.replace('"1250"', '9007199254740993'), { asWritten: true });
  expect(amount).toBe('9007199254740993');
  const withIndex = eachLine((line, index) => `${index || ''},${line}`);
  expect(entriesIn(withIndex, { ignoreOtherColumns: true })).toEqual(ENTRIES);
  expect(parseLedger(CSV, { tenantIds: 'integer' }).problems.map(({ line }) => line)).toEqual([2, 3]);
});

test('a long id may end in zeros where its column has kept other long ids whole', () => {
  expect(entriesIn(CSV.replace('Acme', '1234567890123456').replace('007', '1234567890123460'))).toHaveLength(2);
});

test('any text gives entries that the API takes, or problems with their lines', () => {
  const junk = fc.oneof(
    fc.string({ unit: 'binary', maxLength: 8 }),
    fc.string({ unit: fc.constantFrom(...'0123456789",;.:-+/ \n\r{}[]\\eETZ$('), maxLength: 12 }),
  );
  const edits = fc.array(fc.tuple(fc.nat(300), fc.nat(24), junk), { maxLength: 3 });
  const options = fc.record(
    {
      amounts: fc.constantFrom('minor', 'major'),
      timeZone: fc.constant('Europe/Berlin'),
      dateNumbers: fc.constantFrom('1900', 'unix'),
      asWritten: fc.boolean(),
    },
    { requiredKeys: [] },
  );
  const seen = { editedButRead: 0, refused: 0 };
  fc.assert(
    fc.property(fc.constantFrom(CSV, JSONL, ''), edits, options, (clean, changes, chosen) => {
      const text = changes.reduce((all, [at, cut, put]) => all.slice(0, at) + put + all.slice(at + cut), clean);
      const { entries, problems } = parseLedger(text, chosen);
      if (problems.length > 0) seen.refused++;
      if (entries.length > 0 && text !== clean) seen.editedButRead++;
      // A file's rows never all vanish without a word.
      if (text.includes(AT)) expect(entries.length + problems.length).toBeGreaterThan(0);
      for (const { entry } of entries) {
        expect(entrySchema.parse(entry)).toEqual(entry);
        expect(text).toContain(entry.tenantId);
      }
      for (const { line, message } of problems) {
        expect(text.split(/\r\n?|\n/)[line - 1]).toBeDefined();
        expect(message).toMatch(/\w+ \w+/);
      }
    }),
    { numRuns: 3000 },
  );
  expect(Math.min(seen.editedButRead, seen.refused)).toBeGreaterThan(100);
});

test('any entries, written in any of the formats, are read back exactly', () => {
  const entry = fc.record({
    tenantId: fc.stringMatching(/^[g-z][A-Za-z0-9_.@|-]{0,12}x$/),
    account: fc.string({ unit: fc.constantFrom(...'aé,;"\' |'), maxLength: 6 }).map((text) => `x${text}x`),
    currency: fc.constantFrom('USD', 'JPY', 'KWD'),
    amount: fc.bigInt(1n - 10n ** 38n, 10n ** 38n - 1n).map(String),
    effectiveAt: fc.integer({ min: 0, max: 4e12 }).map((ms) => new Date(ms).toISOString()),
  });
  const columns = fc.shuffledSubarray(HEADER.split(','), { minLength: 6 });
  const quoted = (cell) => `"${cell.replaceAll('"', '""')}"`;
  const formats = fc.tuple(columns, fc.constantFrom(',', ';', '\t', 'JSON'), fc.constantFrom('\n', '\r\n'));
  fc.assert(
    fc.property(fc.array(entry, { minLength: 1, maxLength: 5 }), formats, (drawn, [order, separator, end]) => {
      const entries = drawn.map((fields, position) => ({ entryId: `entry-${position}`, ...fields }));
      const rows = [order, ...entries.map((each) => order.map((column) => quoted(each[column])))];
      const lines =
        separator === 'JSON'
          ? entries.map((each) => JSON.stringify(each, order))
          : rows.map((cells) => cells.join(separator));
      // Without the option, a long amount that ends in zeros is refused: a spreadsheet may have rounded it.
      expect(entriesIn(lines.join(end), { asWritten: true })).toEqual(entries);
    }),
    { numRuns: 500 },
  );
});

function dryRun(bytes) {
  const file = join(temporaryFolder(), 'ledger.csv');
  writeFileSync(file, bytes);
  return runCli(['ledger', 'import', file, '--dry-run']);
}

test('a dry run needs no API, skips a byte-order mark, and shows totals', async () => {
  const { code, stdout } = await dryRun(`\ufeff"entryId"${CSV.slice(7)}`);
  expect(code).toBe(0);
  expect(stdout).toMatch(/2 entries.*EUR +-75\nUSD +1250/s);
});

test.each([
  ['not UTF-8', () => Buffer.from(CSV, 'latin1')],
  ['not UTF-8', () => Buffer.from(`\ufeff${CSV}`, 'utf16le')],
  [`${MAX_LINE_LENGTH} characters`, () => CSV + ','.repeat(MAX_LINE_LENGTH + 1)],
])('refuses a whole file: %s', async (why, bytes) => {
  expect(await dryRun(bytes())).toMatchObject({ code: 1, stdout: '', stderr: expect.stringContaining(why) });
});

test('a file of many blocks keeps its line numbers, its values and its repeats, whatever falls on an edge', async () => {
  const row = (n) => `é${n},acme,"a ""${'ü'.repeat(n % 7)}"" b",USD,${n},${AT},"two\r\nlines"`;
  const rows = Array.from({ length: 5000 }, (_, n) => row(n));
  const text = [`${HEADER},memo`, ...rows, row(3), row(4).replace(',4,', ',5,'), 'x,acme,"open'].join('\r\n');
  const { entries, repeats, problems } = await readLedger(fileWith(text), {});
  expect([...entries].map(({ line, entry }) => [line, entry.entryId, entry.account])).toEqual(
    rows.map((_, n) => [2 + 2 * n, `é${n}`, `a "${'ü'.repeat(n % 7)}" b`]),
  );
  expect(repeats).toBe(1);
  expect(problems).toMatchObject([
    { line: 10_004, message: expect.stringContaining('also on line 10,') },
    { line: 10_006, message: expect.stringContaining('never closed') },
  ]);
});
