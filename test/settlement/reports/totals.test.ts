import fc from 'fast-check';
import { expect, test } from 'vitest';
import { DAY, HOUR } from '../../../lib/core/duration.js';
import { periodOf } from '../../../lib/settlement/periods.js';
import { readAccounts } from '../../../lib/settlement/reports/accounts.js';
import { MemoryTable } from '../../support/memory-table.js';
import { day } from '../support.js';
import { Books, sum } from './support.js';

const TENANTS = ['acme', 'acme-test', '007'];
const POLICY = { minimumPayout: { USD: '100' }, approveAbove: { USD: '250' }, retentionMs: 9000 * DAY };
const tenantId = fc.constantFrom(...TENANTS);
const kind = (name, fields = {}) => fc.record({ kind: fc.constant(name), ...fields });

const entry = fc.record({
  tenantId,
  account: fc.constantFrom('sales', 'tips'),
  currency: fc.constantFrom('USD', 'USD', 'JPY'),
  amount: fc.oneof(fc.bigInt(-200n, 400n), fc.bigInt(-(2n ** 69n), 2n ** 70n)),
  hours: fc.constantFrom(-900, -30, 0, 0, 30, 900),
});
const book = kind('book', { entries: fc.array(entry, { minLength: 2, maxLength: 6 }) });
const action = fc.oneof(
  { weight: 3, arbitrary: book },
  { weight: 4, arbitrary: kind('settle') },
  { weight: 5, arbitrary: kind('attend', { pick: fc.nat(), result: fc.constantFrom('paid', 'paid', 'failed') }) },
  kind('return', { pick: fc.nat() }),
  kind('submit', { tenantId }),
  { weight: 2, arbitrary: kind('close', { tenantId, writesOff: fc.boolean() }) },
  kind('cancel', { tenantId }),
  {
    weight: 2,
    arbitrary: kind('redeploy', {
      period: fc.constantFrom('1d', '1mo', '3mo'),
      timeZone: fc.constantFrom('UTC', 'Asia/Tokyo'),
    }),
  },
);

/** Books of its own, which know nothing of periods, statements or carries: all that was booked, less all that arrived. */
class Bookkeeper {
  accounts = new Map();
  booked = 0n;
  paid = 0n;
  writtenOff = 0n;

  move({ tenantId, account, currency }, amount) {
    const name = JSON.stringify([tenantId, account, currency]);
    const { balance = 0n } = this.accounts.get(name) ?? {};
    this.accounts.set(name, { tenantId, currency, balance: balance + amount });
  }

  totals(tenantId?) {
    const accounts = [...this.accounts.values()].filter((each) => each.tenantId === (tenantId ?? each.tenantId));
    return ['JPY', 'USD'].flatMap((currency) => {
      const balances = accounts.filter((each) => each.currency === currency).map(({ balance }) => balance);
      const [owed, due] = [sum(balances.filter((each) => each > 0n)), -sum(balances.filter((each) => each < 0n))];
      return owed || due ? [{ currency, owed: String(owed), due: String(due) }] : [];
    });
  }
}

const paymentsOf = (rows) =>
  rows.map((each) => [each.tenantId, each.account, each.currency, each.amount, each.needsApproval].join()).sort();

async function play(actions, seen) {
  const world = new Books(new MemoryTable(4), POLICY);
  const keeper = new Bookkeeper();
  const count = (name) => {
    seen[name]++;
  };
  const decide = async ({ payoutId }, what, body) =>
    expect((await world.call('POST', `payouts/${payoutId}/${what}`, body)).status).toBe(200);

  /** Runs at the end of every period that has begun, and compares the new payouts with the preview. */
  const settle = async () => {
    const foreseen = (await world.preview()).filter(({ amount }) => amount !== '0');
    const before = (await world.payouts()).map(({ payoutId }) => payoutId);
    const begun = world.stored('OPEN#').filter(({ start }) => start <= world.now());
    const end = Math.max(periodOf(world.now(), world.policy).end, ...begun.map((period) => period.end));
    const overtaken = world.stored('OPEN#').some((period) => period.start > world.now() && period.end <= end);
    await world.settle();
    await world.settle(end);
    const made = (await world.payouts()).filter(({ payoutId }) => !before.includes(payoutId));
    const actual = made.map((payout) => ({ ...payout, needsApproval: payout.state === 'awaiting-approval' }));
    if (!overtaken) expect(paymentsOf(foreseen)).toEqual(paymentsOf(actual));
    if (!overtaken && made.length > 0) count('previewed');
  };

  const acts = {
    settle,
    redeploy: ({ period, timeZone }) => Object.assign(world.policy, { period, timeZone }),
    book: async ({ entries }) => {
      for (const { amount, hours, ...account } of entries) {
        if ((await world.head(account.tenantId)).state === 'closed') continue;
        await world.book(world.entry(amount, { ...account, effectiveAt: world.now() + hours * HOUR }));
        keeper.move(account, amount);
        keeper.booked += amount;
      }
    },
    attend: async ({ pick, result }) => {
      const open = (await world.payouts()).filter(({ state }) => /awaiting|pending|held/.test(state));
      for (const [index, payout] of open.entries()) {
        const roll = (pick >> (2 * index)) % 4;
        if (roll === 0) continue;
        if (payout.state === 'awaiting-approval') {
          await (roll === 1 ? decide(payout, 'decline', {}) : decide(payout, 'approve', { amount: payout.amount }));
          count(roll === 1 ? 'declined' : 'approved');
          if (roll < 3) continue;
        }
        await decide(payout, 'result', { result });
        count(result);
        if (result === 'failed') continue;
        keeper.move(payout, -BigInt(payout.amount));
        keeper.paid += BigInt(payout.amount);
      }
    },
    return: async ({ pick }) => {
      const paid = await world.payouts('paid');
      const payout = paid[pick % paid.length];
      if (!payout) return;
      await decide(payout, 'result', { result: 'returned' });
      keeper.move(payout, BigInt(payout.amount));
      keeper.paid -= BigInt(payout.amount);
      count('returned');
    },
    submit: ({ tenantId }) => world.freeze(`job-${tenantId}`, tenantId),
    cancel: async ({ tenantId }) => (await world.head(tenantId)).state === 'closed' || world.cancel(tenantId),
    close: async ({ tenantId, writesOff }) => {
      const jobId = (await world.head(tenantId)).jobId ?? world.deps.random.id();
      await world.freeze(jobId, tenantId);
      await world.ask(jobId, tenantId);
      await settle();
      if (!writesOff || (await world.head(tenantId)).state !== 'debt') return;
      const debts = (await world.statements(tenantId)).reduce(
        (last, each) => last.set(each.account + each.currency, each),
        new Map(),
      );
      const approval = { tenantId, approvedBy: 'finance', reason: world.deps.random.id() };
      expect((await world.call('POST', 'tenants/write-off', approval)).status).toBe(200);
      for (const { carryOut, ...account } of debts.values()) {
        if (BigInt(carryOut) >= 0n) continue;
        keeper.move({ tenantId, ...account }, -BigInt(carryOut));
        keeper.writtenOff -= BigInt(carryOut);
      }
      count('writtenOff');
    },
  };
  for (const each of actions) {
    if (each.kind === 'submit' && (await world.head(each.tenantId)).jobId) continue;
    await acts[each.kind](each);
    expect(await world.totals()).toEqual(keeper.totals());
  }
  return { world, keeper };
}

/** Stopping after every record must give what one pass does. */
async function expectResumable(world, tenantId) {
  const head = await world.head(tenantId);
  const scan = { withUnpaid: true, byPeriod: true };
  const pieces = [];
  let from;
  do {
    const { accounts, rest } = await readAccounts(world.table, head, { ...scan, from, mustStop: () => true });
    pieces.push(...accounts);
    from = rest;
  } while (from);
  const figures = (accounts) => accounts.map(({ account, ...sums }) => ({ ...sums, currency: account.currency }));
  expect(figures(pieces)).toEqual(
    figures((await readAccounts(world.table, head, { ...scan, mustStop: () => false })).accounts),
  );
}

test('balances, statements and previews equal independent sums, whatever fails, returns, waits or is written off', async () => {
  const seen = { paid: 0, failed: 0, returned: 0, approved: 0, declined: 0, writtenOff: 0, previewed: 0 };
  const actions = fc.tuple(book, fc.array(action, { minLength: 10, maxLength: 18 }));
  const property = fc.asyncProperty(actions, async ([first, rest]) => {
    const { world, keeper } = await play([first, ...rest], seen);
    const balances = await world.balances();
    for (const tenantId of TENANTS) {
      const own = balances.filter((each) => each.tenantId === tenantId && (each.owed !== '0' || each.due !== '0'));
      expect(own).toMatchObject(keeper.totals(tenantId));
      await expectResumable(world, tenantId);
    }
    for (const { owed, due, open, carried, unpaid, returnedAfterClosure } of balances) {
      expect(BigInt(owed) - BigInt(due)).toBe(sum([open, carried, unpaid, returnedAfterClosure]));
    }

    await world.settle(world.now() + 200 * DAY);
    const statements = await world.exported();
    const total = (column) => sum(statements.map((statement) => statement[column]));
    expect(['earned', 'writtenOff', 'paid'].map(total)).toEqual([
      keeper.booked + keeper.writtenOff,
      keeper.writtenOff,
      keeper.paid,
    ]);
    for (const statement of statements) {
      expect(sum((await world.entriesBehind(statement)).map(({ amount }) => amount))).toBe(BigInt(statement.net));
    }
    const split = new Date(day(31)).toISOString();
    expect((await world.exported({ until: split })).length + (await world.exported({ since: split })).length).toBe(
      statements.length,
    );
    expect(await world.kinds()).toEqual([]);
  });
  await fc.assert(property, { numRuns: 25, seed: 18, endOnFailure: true });
  expect(Object.entries(seen).filter(([, times]) => times < 3)).toEqual([]);
});
