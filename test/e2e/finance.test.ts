import { parse } from 'csv-parse/sync';
import { beforeAll, expect, test } from 'vitest';
import { ApiClient } from '../../cli/api-client.js';
import { eventually, runCli } from '../cli/support.js';
import { allLogs, endpoint, newTenant } from './harness.js';
import { deployStack } from './stacks.js';

const [seller, whale, debtor] = ['a', 'b', 'c'].map((letter) => letter + newTenant());
const LARGE = '9007199254740993';
let api;
let env;

async function closeout(...args) {
  const { code, stdout, stderr } = await runCli(args, { env });
  expect(code, stderr).toBe(0);
  return stdout;
}
const json = async (...args) => JSON.parse(await closeout(...args, '--json'));
const csv = async (...args) => parse(await closeout(...args, '--csv'), { columns: true });

beforeAll(async () => {
  const settlement = {
    period: '1mo',
    timeZone: 'Europe/Berlin',
    minimumPayout: { EUR: 100 },
    approveAbove: { EUR: 10_000 },
  };
  const stack = await deployStack(endpoint, 'Finance', {}, settlement);
  [api, env] = [new ApiClient(stack.api), { CLOSEOUT_API: stack.api }];
});

test("each of finance's questions is answered by one command", async () => {
  const book = (...rows) => {
    const entries = rows.map(([entryId, tenantId, amount, effectiveAt]) => ({
      entryId,
      tenantId,
      amount,
      effectiveAt,
      account: 'sales',
      currency: 'EUR',
    }));
    return api.post('/v1/ledger/entries', { entries });
  };
  await book(
    ['=sale', seller, '900', '2020-01-15T12:00:00Z'],
    ['refund', seller, '-200', '2020-01-31T22:59:00Z'],
    ['february-in-berlin', seller, '50', '2020-01-31T23:00:00Z'],
    ['large', whale, LARGE, '2020-02-10T12:00:00Z'],
    ['fee', debtor, '-75', '2020-01-10T12:00:00Z'],
  );
  await eventually(async () => {
    await api.post('/v1/settlements');
    expect((await api.post('/v1/statements/export')).statements).toHaveLength(4);
  });
  await book(['open', seller, '60', new Date().toISOString()]);

  // What do we owe, and what is due to us?
  const totals = [{ currency: 'EUR', owed: String(BigInt(LARGE) + 810n), due: '75' }];
  expect((await json('balances', '--totals')).totals).toEqual(totals);
  expect(await json('balances')).toMatchObject({
    totals,
    tenants: [{ tenantId: seller }, { tenantId: whale }, { due: '75' }],
  });
  expect((await csv('balances'))[0]).toMatchObject({ owed: '810', open: '60', carried: '50', unpaid: '700' });
  expect(await closeout('balances', debtor)).toMatch(/EUR +0 +75 +0 +-75 +0\n/);

  // What will be paid next?
  expect(await csv('payouts', 'preview')).toMatchObject([{ tenantId: seller, amount: '110', needsApproval: 'false' }]);

  // What waits for me?
  const [waiting] = (await json('payouts', '--state', 'awaiting-approval')).payouts;
  expect(await runCli(['payouts', 'approve', waiting.payoutId, '--amount', '9007199254740992'], { env })).toMatchObject(
    {
      code: 1,
      stderr: expect.stringContaining('Nothing was approved'),
    },
  );
  expect(await json('payouts', 'approve', waiting.payoutId, '--amount', LARGE)).toMatchObject({ state: 'pending' });

  // What was settled in January, and what became of it?
  const { payoutId } = (await api.get('/v1/payouts')).payouts.find(({ tenantId }) => tenantId === seller);
  await closeout('payouts', 'result', payoutId, 'paid', '--reference', 'tr_1042');
  expect(await csv('statements', '--all', '--since', '2020-01-01', '--until', '2020-01-31')).toMatchObject([
    { tenantId: seller, earned: '700', paid: '700', payoutState: 'paid', providerReference: 'tr_1042' },
    { tenantId: debtor, earned: '-75', paid: '0', period: '2019-12-31T23:00:00.000Z/2020-01-31T23:00:00.000Z' },
  ]);
  expect(await closeout('statements', '--all', '--since', '2020-02')).toMatch(
    /EUR +9007199254741043 +0 +0 +9007199254740993\n/,
  );

  // Which entries make up that statement?
  expect(await csv('statements', seller, '--until', '2020-01', '--entries')).toMatchObject([
    { entryId: "'=sale", amount: '900', payoutId },
    { entryId: 'refund', amount: '-200', payoutId },
  ]);
  expect((await allLogs()).filter(({ message }) => [seller, whale, debtor].some((id) => message.includes(id)))).toEqual(
    [],
  );
});

test.each([
  [['statements'], 'Name either a tenant or --all.'],
  [['statements', '--all', '--since', '01/02/2020'], 'is ambiguous'],
  [['statements', '--all', '--since', '2020-03', '--until', '2020-02'], 'must be before --until'],
  [['balances', '--csv', '--json'], 'Leave out either --csv or --json.'],
  [['payouts', 'approve', 'a'.repeat(32), '--amount', '12.50'], 'whole minor units'],
])('%j is refused as misuse', async (args, message) => {
  expect(await runCli(args, { env })).toMatchObject({ code: 2, stderr: expect.stringContaining(message) });
});
