import { expect, test } from 'vitest';
import { DAY, HOUR, MINUTE } from '../../lib/core/duration.js';
import { markTable } from '../../lib/deletion/commands/pause.js';
import { OPERATOR, seededWorld } from '../support/world.js';
import { Bank } from './bank.js';

const provider = { function: 'pay', keyLifetime: '24h' };

async function setUp(settlement = { provider }) {
  const seeded = seededWorld({
    settlement: { period: '1d', retention: '7y', approveAbove: { USD: 1000 }, ...settlement },
  });
  const { world } = seeded;
  const bank = new Bank(() => world.now);
  world.deps.openProvider = () => ({ call: async (request) => bank.answer(request) });
  await world.time.run(markTable(world.deps));
  const post = async (path, body = {}) => {
    const reply = await world.call('POST', path, body);
    await world.drain();
    return reply.body;
  };
  return {
    ...seeded,
    bank,
    post,
    book: (amount, fields = {}) => {
      const usual = {
        tenantId: 'acme',
        account: 'sales',
        currency: 'USD',
        effectiveAt: new Date(world.now).toISOString(),
      };
      return post('/v1/ledger/entries', {
        entries: [{ entryId: world.runtime.random.id(), ...usual, amount, ...fields }],
      });
    },
    settleAfter: async (ms) => {
      await world.pass(ms, ms);
      await world.time.run(world.settle());
    },
    waiting: async () => (await world.call('GET', '/v1/approvals')).body.payouts,
    approve: ({ payoutId, amount }) => post(`/v1/payouts/${payoutId}/approve`, { amount }),
    decline: ({ payoutId }) => post(`/v1/payouts/${payoutId}/decline`),
    report: ({ payoutId }, result) => post(`/v1/payouts/${payoutId}/result`, { result }),
    sent: () => bank.transfers.map(({ amount }) => amount).sort(),
  };
}

test('only a payout above the limit of its own currency waits, until its very amount is approved', async () => {
  const { book, settleAfter, waiting, approve, decline, post, sent } = await setUp();
  await book('1001');
  await book('1000', { account: 'tips' });
  await book('9000', { currency: 'JPY' });
  for (const _ of [1, 2]) await settleAfter(DAY);
  const [payout, ...others] = await waiting();
  expect([payout, others, sent()]).toMatchObject([{ amount: '1001', tenantId: 'acme' }, [], ['1000', '9000']]);

  expect(await approve({ ...payout, amount: '1002' })).toMatchObject({ status: 409, code: 'amount-differs' });
  expect(await approve(payout)).toMatchObject({ state: 'queued', approvedBy: OPERATOR, stuck: false });
  expect(await approve(payout)).toMatchObject({ state: 'paid' });
  expect(await decline(payout)).toMatchObject({ status: 409, code: 'not-awaiting-approval' });
  expect(sent()).toEqual(['1000', '1001', '9000']);
  const { records } = await post('/v1/tenants/audit', { tenantId: 'acme' });
  expect(records).toMatchObject([{ action: 'approve-payout', actor: OPERATOR, payoutId: payout.payoutId }]);
});

test('without a provider it is not announced, and no result is taken, before it is approved', async () => {
  const { world, book, settleAfter, waiting, approve, report } = await setUp({});
  const announced = () => world.events.filter(({ type }) => type === 'Payout requested').length;
  await book('5000');
  await settleAfter(DAY);
  const [payout] = await waiting();
  for (const result of ['paid', 'failed', 'returned', 'unpaid'])
    expect(await report(payout, result)).toMatchObject({ status: 409 });
  expect(announced()).toBe(0);
  expect(await approve(payout)).toMatchObject({ state: 'pending' });
  expect(announced()).toBe(1);
});

test('a payout that failed needs a new approval, and a declined one is stated again with its correction', async () => {
  const { bank, book, settleAfter, waiting, approve, decline, report, sent } = await setUp();
  await book('5000');
  await settleAfter(DAY);
  bank.outcome = () => 'failed';
  await approve((await waiting())[0]);
  bank.outcome = () => 'paid';
  await settleAfter(DAY);
  const [again] = await waiting();
  expect([again.amount, sent()]).toEqual(['5000', ['5000']]);

  await book('-4500');
  for (const _ of [1, 2]) expect(await decline(again)).toMatchObject({ state: 'declined', reportedBy: OPERATOR });
  expect([await approve(again), await report(again, 'paid')]).toMatchObject([{ status: 409 }, { status: 409 }]);
  await settleAfter(DAY);
  expect(sent()).toEqual(['500', '5000']);
});

test('a deletion says that its final payout awaits approval, and erases nothing until that has been paid', async () => {
  const { world, stores, untouched, onlyNeighbour, book, waiting, approve, decline, post, sent } = await setUp();
  await book('5000');
  expect(JSON.stringify(await post('/v1/plans', { tenantId: 'acme' }))).toContain('"reason":"approval"');
  const { deletionJobId, ...job } = await world.close('acme');
  expect(job).toMatchObject({ state: 'BLOCKED', reason: 'approval' });
  await decline((await waiting())[0]);
  expect(await world.job(deletionJobId)).toMatchObject({ state: 'BLOCKED', reason: 'approval' });
  expect([stores.dump(), sent()]).toEqual([untouched, []]);

  await approve((await waiting())[0]);
  expect([(await world.job(deletionJobId)).state, stores.dump(), sent()]).toEqual([
    'VERIFIED',
    onlyNeighbour,
    ['5000'],
  ]);
  const { records } = (await world.call('GET', `/v1/deletions/${deletionJobId}/audit`)).body;
  expect(records.map(({ action }) => action)).toEqual(expect.arrayContaining(['decline-payout', 'approve-payout']));
});

test.each([
  ['before it was stated', 0],
  ['while it waited', DAY],
])(
  'after a restore to %s, a payout cannot be approved while in doubt, and is not paid by being released',
  async (_, ms) => {
    const { world, book, settleAfter, waiting, approve, post, report, sent } = await setUp();
    await book('5000');
    if (ms) await settleAfter(ms);
    world.tableId = 'restored';
    await settleAfter(2 * DAY);
    await post('/v1/resume');
    await settleAfter(HOUR);
    const [payout] = (await world.call('GET', '/v1/payouts?state=unknown')).body.payouts;
    expect([await waiting(), await approve(payout)]).toMatchObject([[], { status: 409 }]);

    expect(await report(payout, 'unpaid')).toMatchObject({ state: 'awaiting-approval' });
    await settleAfter(MINUTE);
    expect(sent()).toEqual([]);
    await approve(payout);
    expect(sent()).toEqual(['5000']);
  },
);
