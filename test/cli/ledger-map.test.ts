import { expect, test } from 'vitest';
import { parseLedger } from '../../cli/ledger/file.js';
import { PAYPAL, PAYPAL_GERMAN, STRIPE_BALANCE, STRIPE_ITEMISED, STRIPE_PAYMENTS } from './ledger-exports.js';
import { servedWorld } from './served-world.js';
import { fileWith, runCli } from './support.js';

const set = { tenantId: 'acme', account: 'sales' };
const balance = {
  map: { entryId: 'id', amount: 'Net', effectiveAt: 'Created (UTC)', tenantId: 'tenant (metadata)' },
  set: { account: 'sales' },
  skip: [['type', 'PAYOUT']],
};
const itemised = { map: { entryId: 'balance_transaction_id', amount: 'net', effectiveAt: 'created' }, set };
const payments = { map: { entryId: 'id', effectiveAt: 'Created date (UTC)' }, set, only: [['Status', 'Paid']] };
const paypal = {
  map: { entryId: 'Transaction ID', amount: 'Net', effectiveAt: 'Date+Time+TimeZone' },
  set,
  dateOrder: 'mdy',
  only: [['Status', 'Completed']],
  skip: [['Balance Impact', 'Memo']],
};
const german = {
  map: { entryId: 'Transaktionscode', amount: 'Netto', effectiveAt: 'Datum', currency: 'Währung' },
  set,
};

const read = (text, options) => parseLedger(text.split(/\r?\n/), options);
const mapping = (options, map) => ({ ...options, map: { ...options.map, ...map } });
const BALANCE_ENTRIES = ['116490 USD 2020-01-31T09:30', '-2000 USD 2020-02-01T10:00', '4820 JPY 2020-02-02T23:59'];

test.each([
  ["Stripe's balance transactions", STRIPE_BALANCE, balance, BALANCE_ENTRIES],
  [
    'a heading that says UTC, whatever --time-zone says',
    STRIPE_BALANCE,
    { ...balance, timeZone: 'Asia/Tokyo' },
    BALANCE_ENTRIES,
  ],
  [
    "Stripe's itemised report",
    STRIPE_ITEMISED,
    { ...itemised, timeZone: 'Europe/Berlin' },
    ['9835 EUR 2020-07-01T00:00', '-50 EUR 2020-07-02T10:00'],
  ],
  [
    "a time's heading that says UTC, whatever --time-zone says",
    'id,Date,Time (UTC),Amount,Currency\na,2020-01-31,23:30,5,usd',
    { map: { entryId: 'id', effectiveAt: 'Date+Time (UTC)' }, set, timeZone: 'Asia/Tokyo' },
    ['5 USD 2020-01-31T23:30'],
  ],
  [
    'a date beside a duration, once that is ignored',
    'id,Date,Duration,Amount,Currency\na,2020-01-31,00:05,5,usd',
    { map: { entryId: 'id', effectiveAt: 'Date' }, set, timeZone: 'UTC', ignoreOtherColumns: true },
    ['5 USD 2020-01-31T00:00'],
  ],
  ["Stripe's payments", STRIPE_PAYMENTS, payments, ['5000 EUR 2020-01-31T09:30']],
  ["PayPal's activity", PAYPAL, paypal, ['145620 USD 2020-03-08T07:30', '-1942 USD 2020-03-09T15:00']],
  [
    "PayPal's activity in German, by its date alone",
    PAYPAL_GERMAN,
    german,
    ['116977 EUR 2020-07-14T08:00', '-500 EUR 2020-12-15T09:00'],
  ],
  [
    'JSON Lines in minor units',
    '{"id":"txn_1","net":970,"currency":"usd","created":1580463000,"status":"available","source":{"id":"x"},"fee":null}',
    { map: { entryId: 'id', amount: 'net', effectiveAt: 'created' }, set, dateNumbers: 'unix' },
    ['970 USD 2020-01-31T09:30'],
  ],
])('reads %s', (_, text, options, expected) => {
  const { entries, problems } = read(text, options);
  expect(problems).toEqual([]);
  expect(
    [...entries].map(({ entry }) => `${entry.amount} ${entry.currency} ${entry.effectiveAt.slice(0, 16)}`),
  ).toEqual(expected);
});

const apart = 'id,Date,Amount,Currency,Time,Direction\na,2020-01-31,5,usd,09:30,credit';
const own = { map: { entryId: 'id', effectiveAt: 'Date' }, set, timeZone: 'UTC' };

test.each([
  [
    'each status in doubt, once',
    PAYPAL,
    { ...paypal, only: [] },
    ['--skip "Status=Pending"', '--skip "Status=Denied"'],
  ],
  ['a row that moves no money', PAYPAL, { ...paypal, skip: [] }, ['--skip "Balance Impact=Memo"']],
  ['a payment that was not captured', STRIPE_PAYMENTS.replace('true', 'false'), payments, ['"Captured=false"']],
  [
    'a refund that the amount hides',
    STRIPE_PAYMENTS.replace('50.00,0.00', '50.00,10.00'),
    payments,
    ['10.00 of this payment was refunded'],
  ],
  ['gross or net left unsaid', STRIPE_BALANCE, mapping(balance, { amount: undefined }), ['or --map "amount=Net"']],
  [
    "another amount's currency",
    STRIPE_PAYMENTS,
    mapping(payments, { amount: 'Converted Amount' }),
    ['--map "currency=Converted Currency"'],
  ],
  [
    'a currency that the file contradicts',
    STRIPE_BALANCE,
    { ...balance, set: { account: 'a', currency: 'USD' } },
    ['but Currency is "jpy"'],
  ],
  ['a bare number of dollars', STRIPE_BALANCE.replaceAll('-20.00', '-20'), balance, ['--amounts major to book -2000']],
  ['dollars called cents', STRIPE_PAYMENTS, { ...payments, amounts: 'minor' }, ['pass --amounts major']],
  ['a fraction of a yen', STRIPE_BALANCE.replace('4820', '4820.50'), balance, ['finer than the minor unit of JPY']],
  ['a debit without a sign', apart.replace('credit', 'debit'), own, ['no minus sign']],
  ['a time that would be dropped', apart, own, ['--map "effectiveAt=Date+Time"']],
  ['a time under any heading', apart.replace('Time', 'Booked (UTC)'), own, ['"effectiveAt=Date+Booked (UTC)"']],
  ...['-08:00', 'PST', 'GMT+9', 'Asia/Tokyo'].map((zone) => [
    `the zone ${zone} under any heading`,
    `id,Date,Time,Amount,Currency,Offset\na,2020-01-31,09:30,5,usd,${zone}`,
    own,
    ['--map "effectiveAt=Date+Time+Offset"'],
  ]),
  ...['Ccy', 'Payment currency'].map((heading) => [
    `a currency that ${heading} contradicts`,
    `id,Date,Amount,${heading}\na,2020-01-31,5,EUR`,
    { ...own, set: { ...set, currency: 'USD' } },
    [`--map "currency=${heading}"`],
  ]),
  ...['tenant_id (metadata)', 'payment_metadata[tenant_id]'].map((heading) => [
    `a tenant that ${heading} contradicts`,
    `id,Date,Amount,Currency,${heading}\na,2020-01-31,5,EUR,globex`,
    own,
    [`--map "tenantId=${heading}"`],
  ]),
  [
    'a day or a month',
    PAYPAL,
    { ...paypal, dateOrder: undefined },
    ['--date-order dmy for 2020-07-03, or --date-order mdy for 2020-03-07', '--date-order'],
  ],
  ['a local time', STRIPE_ITEMISED, itemised, ['--time-zone', '--time-zone']],
  [
    'an id that a refund shares',
    STRIPE_BALANCE,
    mapping(balance, { entryId: 'Source' }),
    ['--map entryId=COLUMN+COLUMN'],
  ],
  [
    'two payments that map to one entry',
    `${STRIPE_BALANCE}${STRIPE_BALANCE.split('\n')[2].replace('ch_1', 'ch_9')}`,
    balance,
    ['other columns differ'],
  ],
  ["a row that is no tenant's", STRIPE_BALANCE, { ...balance, skip: [] }, ['--skip "tenant (metadata)="']],
  [
    'a misspelt column',
    PAYPAL,
    mapping(paypal, { amount: 'Nett' }),
    ['no column is named "Nett". There are: "Date", "Time"'],
  ],
  ['a misspelt filter', PAYPAL, { ...paypal, skip: [['Impact', 'Memo']] }, ['--skip: no column is named "Impact"']],
  ['an export without --map', PAYPAL, {}, ['--map FIELD=COLUMN']],
])('refuses %s, and says what to type', (_, text, options, advice) => {
  expect(read(text, options).problems.map(({ message }) => message)).toEqual(
    advice.map((each) => expect.stringContaining(each)),
  );
});

test('joins columns into an id, counts a joined download once, and notes fees and payouts', () => {
  const options = { map: { entryId: 'Source+Type', amount: 'Amount', effectiveAt: 'Created (UTC)' }, set };
  const { entries, repeats, notes } = read(STRIPE_BALANCE + STRIPE_BALANCE, options);
  expect([...entries].map(({ entry }) => entry.entryId)).toEqual([
    'ch_1:charge',
    'ch_1:refund',
    'ch_2:charge',
    'po_1:payout',
  ]);
  expect(repeats).toBe(4);
  expect(notes.map(({ note }) => note)).toEqual([
    expect.stringContaining('before the fee'),
    expect.stringContaining('"payout"'),
  ]);
});

test('one command books a PayPal download once, and says what it left out; without a decision it books nothing', async () => {
  const { world, closeout, json } = await servedWorld({ settlement: { period: '1d', retention: '7y' } });
  const command = [
    ...['ledger', 'import', fileWith(`\ufeff${PAYPAL}`), '--set', 'account=sales', '--date-order', 'mdy'],
    ...['entryId=Transaction ID', 'tenantId=Custom Number', 'amount=Net', 'effectiveAt=Date+Time+TimeZone'].flatMap(
      (each) => ['--map', each],
    ),
  ];
  const before = world.table.all();
  expect(await closeout(...command)).toMatchObject({ code: 1, stderr: expect.stringContaining('Nothing was sent') });
  expect(world.table.all()).toEqual(before);

  command.push('--only', 'Status=Completed', '--skip', 'Balance Impact=Memo');
  expect((await closeout(...command)).stdout).toMatch(
    /Booked 2 entries.*Status "Pending": 2 rows.*ledger for: acme\./s,
  );
  expect(await json(...command)).toMatchObject({ booked: 0, duplicates: 2, skipped: 4 });
});

test.each([
  [['--map', 'tenant=Name'], 'FIELD is one of'],
  [['--map', 'amount=Net', '--set', 'amount=1'], 'both --map and --set'],
  [['--set', 'entryId=1'], 'an id of its own'],
])('%j is a misuse', async (options, why) => {
  const result = await runCli(['ledger', 'import', fileWith(PAYPAL), '--dry-run', ...options]);
  expect(result).toMatchObject({ code: 2, stderr: expect.stringContaining(why) });
});
