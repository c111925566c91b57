import { expect, test } from 'vitest';
import { inBatches } from '../../../lib/core/batches.js';
import { DAY, HOUR } from '../../../lib/core/duration.js';
import { createControlTable } from '../../support/control-table.js';
import { MemoryTable } from '../../support/memory-table.js';
import { day, intercepted, puts } from '../support.js';
import { Books, sum } from './support.js';

const usd = (owed, due = 0) => [{ currency: 'USD', owed: String(owed), due: String(due) }];
const iso = (instant) => new Date(instant).toISOString();

async function bookMany(world, count, fieldsOf) {
  const entries = Array.from({ length: count }, (_, n) => world.entry(1, fieldsOf(n)));
  for (const batch of inBatches(entries, 100)) await world.book(batch);
}

/** Each read takes so long that a request runs out of time. */
function slow(world, ms) {
  world.apiTable = intercepted(world.table, async (_method, _arg, send) => {
    await world.time.sleep(ms);
    return send();
  });
}

test('ledgers that take many requests give no totals until all have been read, and each row once', async () => {
  const world = new Books();
  await bookMany(world, 60, (n) => ({ tenantId: `tenant-${n}`, amount: 2n ** 53n + 1n }));
  await world.settle(day(1));
  await bookMany(world, 60, (n) => ({ tenantId: `tenant-${n}`, account: 'fees', amount: -3n }));
  slow(world, 3000);
  expect(await world.totals()).toEqual(usd(60n * (2n ** 53n + 1n), 180));
  expect(world.replies).toBeGreaterThan(2);
  for (const rows of [await world.balances(), await world.exported()]) {
    expect([rows.length, new Set(rows.map(({ tenantId }) => tenantId)).size]).toEqual([60, 60]);
  }
});

test('one account with more lines than a request can read is summed over several, though it is settled meanwhile', async () => {
  const world = new Books(new MemoryTable(100));
  await bookMany(world, 1300, (n) => ({ effectiveAt: day(n % 2) }));
  slow(world, 3000);
  const { status, body } = await world.call('GET', 'balances');
  expect(status).toBe(202);
  expect((await world.call('GET', `balances?next=${body.next}`)).body).toMatchObject({ totals: usd(1300) });
  expect(JSON.parse(Buffer.from(body.next, 'base64url')).start.within).toHaveProperty('begun');
  await world.settle(day(1));
  world.apiTable = undefined;
  expect((await world.call('GET', `balances?next=${body.next}`)).body.totals).toEqual(usd(1300));
  expect(await world.entriesBehind((await world.exported())[0])).toHaveLength(650);
});

test('money is counted once while its period is half stated, or is stated between two reads', async () => {
  const world = new Books(undefined, { minimumPayout: { USD: '2' } });
  await bookMany(world, 120, (n) => ({ account: `a${n % 80}` }));
  world.goTo(day(1));
  const seen = [];
  const table = intercepted(world.table, async (method, writes, send) => {
    if (method === 'transact' && puts('STATEMENT#')(writes)) seen.push(await world.totals());
    return send();
  });
  await world.run({ table });
  expect(seen).toEqual(Array(3).fill(usd(120)));

  await bookMany(world, 5, () => ({}));
  world.apiTable = intercepted(world.table, async (_method, query, send) => {
    if (query.sort?.from?.startsWith('BALANCE#')) await world.settle(day(2));
    return send();
  });
  expect(await world.balances()).toMatchObject([{ owed: '125', open: '0', carried: '40', unpaid: '85' }]);
});

test('an account that cannot be read is counted as left out, and the others are summed', async () => {
  const world = new Books();
  await world.book([world.entry(5), world.entry(7, { account: 'tips' })]);
  await world.change(
    world.stored('LINE#').find(({ amount }) => amount === '5'),
    { amount: '5.0' },
  );
  for (const instant of [day(0), day(1)]) {
    await world.settle(instant);
    expect((await world.call('GET', 'balances')).body).toMatchObject({ totals: usd(7), unreadableAccounts: 1 });
  }
});

test('finds the ledgers of 0.1.0, even one that only carries a debt, and sums their statements', async () => {
  const world = new Books();
  await world.book([world.entry(100), world.entry(-30, { tenantId: 'debtor' }), world.entry(-9, { tenantId: 'gone' })]);
  await world.settle(day(1));
  await world.report((await world.payouts())[0], 'failed');
  await world.close('job-1', 'gone');
  await world.call('POST', 'tenants/write-off', { tenantId: 'gone', approvedBy: 'finance', reason: 'Insolvent' });
  await world.settle(day(2));
  const statements = await world.exported();
  expect(['earned', 'writtenOff', 'unpaid'].map((name) => sum(statements.map((each) => each[name])))).toEqual([
    70n,
    9n,
    100n,
  ]);

  world.downgrade();
  await world.remove(world.stored('OLD_LEDGERS')[0]);
  expect([await world.totals(), await world.exported()]).toEqual([usd(100, 30), statements]);
  await world.report((await world.payouts('pending'))[0], 'failed');
  expect(await world.totals()).toEqual(usd(100, 30));
});

test('finds a ledger that 0.1.0 opened while the upgrade was rolling out', async () => {
  const world = new Books();
  await world.tick();
  await world.book(world.entry(100));
  world.downgrade();
  world.goTo(world.now() + HOUR + 1000);
  await world.tick();
  expect(await world.totals()).toEqual(usd(100));
});

test("a closed tenant's statements and late return are shown until its retention ends, and no longer", async () => {
  const world = new Books();
  await world.book(world.entry(100));
  await world.close();
  await world.resolvePayouts();
  await world.settle();
  expect([await world.totals(), await world.exported()]).toMatchObject([[], [{ tenantId: 'acme', paid: '100' }]]);
  const [statement] = await world.exported();

  await world.report((await world.payouts())[0], 'returned');
  expect(await world.balances()).toMatchObject([{ tenantId: 'acme', owed: '100', returnedAfterClosure: '100' }]);
  world.goTo(world.now() + 31 * DAY);
  expect([await world.balances(), await world.exported()]).toEqual([[], []]);
  const { tenantId, account, currency, period } = statement;
  expect((await world.call('POST', 'statements/entries', { tenantId, account, currency, period })).status).toBe(404);
});

test('a change from days to months and back, with periods open, settles each entry once', async () => {
  const world = new Books();
  await world.book(world.entry(1));
  world.policy.period = '1mo';
  await world.book(world.entry(20));
  await world.settle(day(30));
  await world.book(world.entry(300));
  world.policy.period = '1d';
  expect(await world.preview()).toMatchObject([{ amount: '320', at: iso(day(31)) }]);
  await world.book(world.entry(4000, { effectiveAt: day(31) }));
  await world.settle(day(32));
  expect((await world.statements()).map(({ period, net }) => [period.replaceAll(/T.*?Z/g, ''), net])).toEqual([
    ['2030-01-01/2030-01-02', '1'],
    ['2030-01-02/2030-02-01', '320'],
    ['2030-02-01/2030-02-02', '4000'],
  ]);
  expect(await world.exported({ since: iso(day(1)), until: iso(day(31)) })).toMatchObject([{ net: '320' }]);
  expect(await world.kinds()).toEqual([]);
});

test("the provider's reference is sealed in the table, shown on the statement, and can be corrected", async () => {
  const world = new Books(undefined, { provider: { function: 'pay', keyLifetimeMs: DAY } });
  await world.book(world.entry(100));
  world.goTo(day(1));
  const call = async ({ payoutId }) => ({ payoutId, status: 'paid', reference: 'tr_acme_1' });
  await world.run({ openProvider: () => ({ call }) });
  const [{ payoutId, providerReference }] = await world.exported();
  expect([providerReference, JSON.stringify(world.table.all()).includes('tr_acme')]).toEqual(['tr_acme_1', false]);
  await world.call('POST', `payouts/${payoutId}/result`, { result: 'paid', reference: 'tr_2' });
  await world.call('POST', `payouts/${payoutId}/result`, { result: 'returned' });
  expect(await world.exported()).toMatchObject([{ payoutState: 'returned', providerReference: 'tr_2' }]);
});

test.each([
  ['balances/search', { next: 'e30' }, 'next'],
  ['payouts/preview', { tenantId: 'no spaces' }, 'tenantId'],
  ['statements/export', { since: '2030-01-01' }, 'since'],
  ['statements/export', { since: iso(day(1)), until: iso(day(0)) }, 'until'],
  [
    'statements/entries',
    { tenantId: 'a', account: 'a', currency: 'USD', period: `2030-13-01T00:00:00Z/${iso(day(0))}` },
    'period',
  ],
])('%s refuses %j', async (path, body, field) => {
  expect(await new Books().call('POST', path, body)).toMatchObject({ status: 400, body: { errors: [{ field }] } });
});

test('on DynamoDB, every report reads what was settled', async () => {
  const world = new Books((await createControlTable()).table);
  world.scanKeys = async () => ({ keys: [] });
  await world.book([
    world.entry(100),
    world.entry(-30, { tenantId: 'debtor' }),
    world.entry(7, { effectiveAt: day(1) }),
  ]);
  await world.settle(day(1));
  expect(await world.totals()).toEqual(usd(107, 30));
  expect(await world.preview()).toMatchObject([{ tenantId: 'acme', amount: '7' }]);
  await world.close();
  const statements = await world.exported({ since: iso(day(0)) });
  const entries = await Promise.all(statements.map((statement) => world.entriesBehind(statement)));
  expect(
    entries
      .flat()
      .map(({ entryId }) => entryId)
      .sort(),
  ).toEqual(['entry-0', 'entry-1', 'entry-2']);
});
