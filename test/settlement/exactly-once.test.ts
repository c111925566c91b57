import fc from 'fast-check';
import { expect, test } from 'vitest';
import { HOUR } from '../../lib/core/duration.js';
import { Fault, Refusal } from '../../lib/core/errors.js';
import { ledgerCiphers, payeeOf } from '../../lib/settlement/payouts/payees.js';
import { refOfLedger } from '../../lib/settlement/records.js';
import { writeOff } from '../../lib/settlement/write-off.js';
import { seededRandom } from '../support/runtime.js';
import { PROVIDER } from './bank.js';
import { day, intercepted, World } from './support.js';

const TENANTS = ['acme', 'acme-test'];
const tenantId = fc.constantFrom(...TENANTS);
const kind = (name, fields = {}) => fc.record({ kind: fc.constant(name), ...fields });

const entry = fc.record({
  tenantId,
  account: fc.constantFrom('sales', 'tips'),
  currency: fc.constantFrom('USD', 'JPY'),
  amount: fc.oneof(fc.bigInt(-200n, 300n), fc.bigInt(-(2n ** 70n), 2n ** 70n)),
  effectiveAt: fc.integer({ min: -48, max: 200 }).map((hours) => day(0) + hours * HOUR),
});
/** The process dies at this request, which may or may not reach the table. */
const death = fc.option(fc.record({ request: fc.nat(45), lands: fc.boolean() }));

const action = fc.oneof(
  { weight: 5, arbitrary: kind('book', { entries: fc.array(entry, { minLength: 1, maxLength: 5 }), death }) },
  { weight: 5, arbitrary: kind('run', { shard: fc.nat(2), death }) },
  { weight: 3, arbitrary: kind('wait', { hours: fc.oneof(fc.nat(40), fc.constantFrom(0.25, 23.25, 25)) }) },
  { weight: 2, arbitrary: kind('close', { tenantId }) },
  kind('cancel', { tenantId }),
  kind('repeat'),
  { weight: 2, arbitrary: kind('attend', { death }) },
  kind('return', { death }),
  kind('write-off', { tenantId, death }),
  kind('redeploy', {
    period: fc.constantFrom('1s', '6h', '1d', '7d'),
    timeZone: fc.constantFrom('UTC', 'Asia/Kathmandu'),
    shards: fc.integer({ min: 1, max: 3 }),
    provider: fc.constantFrom(PROVIDER, undefined),
  }),
);

/** One process's table: requests take a random time, so that those of a step's processes interleave. */
function connection(world, random, death) {
  let requests = 0;
  return intercepted(world.table, async (_method, _arg, send) => {
    const request = requests++;
    await world.time.sleep(random.fraction() ** 3 * 200);
    if (!death || request < death.request) return send();
    if (request === death.request && death.lands) await send();
    throw new Fault('refused', 'killed');
  });
}

const sum = (amounts) => amounts.reduce((total, amount) => total + BigInt(amount), 0n);
const accountOf = ({ account, currency }) => `${account} ${currency}`;

async function play(steps, seed) {
  const world = new World(undefined, { minimumPayout: { USD: '100' }, provider: PROVIDER });
  const { bank } = world;
  const random = seededRandom(seed);
  const anyOf = (...choices) => choices[Math.floor(random.fraction() * choices.length)];
  bank.outcome = () => anyOf('paid', 'paid', 'accepted', 'failed');
  // Requests and replies go missing, and a lookup can overlook a payment.
  const call = async (request) => {
    const fate = anyOf('answered', 'answered', 'request lost', 'reply lost', 'overlooked');
    await world.time.sleep(random.fraction() * 300);
    if (fate === 'request lost') throw new Error('lost');
    const reply = bank.answer(request);
    if (fate === 'reply lost') throw new Error('lost');
    return fate === 'overlooked' ? { ...reply, status: 'not-found' } : reply;
  };
  /** What docs/payouts.md asks of a person. Their own payments never reach the provider's store of keys. */
  const attend = async (table) => {
    for (const payout of await world.payouts()) {
      const { payoutId, state } = payout;
      if (['pending', 'held'].includes(state) && !byHand.has(payoutId)) {
        byHand.add(payoutId);
        bank.transfer(payout, anyOf('paid', 'paid', 'failed'));
      }
      const status = bank.find(payoutId)?.status ?? (state === 'unknown' ? 'failed' : undefined);
      if (status && status !== 'accepted') await world.report(payout, status, { table }).catch(expected);
    }
  };
  const byHand = new Set();
  const requests = [];
  const expected = (error) => {
    if (!(error instanceof Refusal) && error.message !== 'killed') throw error;
  };
  const act = async ({ kind, death, ...action }) => {
    const table = connection(world, random, death);
    if (kind === 'wait') world.goTo(world.now() + action.hours * HOUR);
    if (kind === 'redeploy') world.policy = { ...world.policy, ...action };
    if (kind === 'run') await world.run({ table, wake: { shard: action.shard }, openProvider: () => ({ call }) });
    if (kind === 'attend') await attend(table);
    if (kind === 'return') {
      const transfer = anyOf(...bank.transfers.filter(({ status }) => status === 'paid'));
      if (transfer) await world.report(Object.assign(transfer, { status: 'returned' }), 'returned', { table });
    }
    if (kind === 'write-off') {
      const approval = { approvedBy: 'finance', reason: random.id(), actor: 'operator' };
      await writeOff({ ...world.deps, table }, world.policy, (await world.head(action.tenantId)).ref, approval);
    }
    if (kind === 'book') requests.push(action.entries.map((fields) => world.entry(0, fields)));
    if (kind === 'book' || (kind === 'repeat' && requests.length > 0)) await world.book(requests.at(-1), { table });
    if (kind === 'cancel') await table.transact(await world.cancelWrites(action.tenantId));
    if (kind === 'close') {
      const jobId = (await world.head(action.tenantId)).jobId ?? random.id();
      await world.freeze(jobId, action.tenantId);
      await world.ask(jobId, action.tenantId, { table });
    }
  };
  for (const step of steps) {
    await world.finish(Promise.resolve().then(() => Promise.all(step.map((each) => act(each).catch(expected)))));
  }

  // Faults stop, and every client sends its request again, as one does that was not sure of the answer.
  for (const id of TENANTS) await world.cancel(id);
  for (const request of requests) await world.book(request);
  bank.outcome = () => 'paid';
  world.policy = { ...world.policy, provider: PROVIDER };
  for (const transfer of bank.transfers) if (transfer.status === 'accepted') transfer.status = 'paid';
  // One run opens a period for whatever a cancelled closure had withheld, and the first may find the lease held.
  for (const _ of [1, 2]) await world.settle(world.now() + HOUR);
  for (let reversals = -1; reversals < world.stored('LINE#').filter(({ reverses }) => reverses).length; ) {
    reversals = world.stored('LINE#').filter(({ reverses }) => reverses).length;
    await world.settle(world.now() + 1000 * HOUR);
    await world.finish(Promise.resolve().then(() => attend(world.table)));
  }
  return { world, entries: requests.flat() };
}

test('P2: every entry is settled exactly once and paid at most once, whatever races, dies, closes or is redeployed', async () => {
  const steps = fc.array(fc.array(action, { minLength: 1, maxLength: 3 }), { minLength: 6, maxLength: 16 });
  const seen = { paid: 0, carried: 0, final: 0, reversed: 0, askedAgain: 0 };
  const property = fc.asyncProperty(steps, fc.nat(), async (steps, seed) => {
    const { world, entries } = await play(steps, seed);
    const paid = [];
    const payouts = await world.payouts();
    const writtenOff = await Promise.all(
      world
        .stored('LINE#')
        .filter(({ kind }) => kind === 'write-off')
        .map(async (line) => ({ ...line, ...payeeOf(await ledgerCiphers(world.deps)(refOfLedger(line)), line) })),
    );
    const transfers = world.bank.transfers.map(({ payoutId }) => payoutId);
    expect(new Set(transfers).size).toBe(transfers.length);
    for (const { payoutId, state } of payouts) expect(state).toBe(world.bank.find(payoutId)?.status ?? 'failed');
    for (const id of TENANTS) expect((await world.head(id)).unresolvedPayouts).toBe(0);
    seen.reversed += payouts.filter(({ state }) => state !== 'paid').length;
    seen.askedAgain += world.stored('PAYOUT#').filter(({ attempts }) => attempts > 1).length;
    for (const id of TENANTS) {
      const statements = await world.statements(id);
      const own = entries.filter((each) => each.tenantId === id);
      for (const account of new Set([...own, ...statements].map(accountOf))) {
        const chain = statements.filter((each) => accountOf(each) === account);
        const amounts = own.filter((each) => accountOf(each) === account).map(({ amount }) => amount);
        const ofAccount = (each) => each.tenantId === id && accountOf(each) === account;
        const arrived = world.bank.transfers.filter((each) => ofAccount(each) && each.status === 'paid');
        const owedOutside = payouts.filter((each) => ofAccount(each) && each.afterClosure);
        const forgiven = writtenOff.filter(ofAccount);
        const [left, given] = [[...arrived, ...owedOutside], forgiven].map((all) =>
          sum(all.map((each) => each.amount)),
        );
        expect(left + BigInt(chain.at(-1).carryOut)).toBe(sum(amounts) + given);
        chain.forEach(({ carryIn, net, payout, carryOut, period }, index) => {
          expect(sum([carryIn, net])).toBe(sum([payout, carryOut]));
          expect(carryIn).toBe(chain[index - 1]?.carryOut ?? '0');
          expect(period.split('/')[0] >= (chain[index - 1]?.period.split('/')[1] ?? '')).toBe(true);
        });
      }
      paid.push(...statements.filter(({ payout }) => payout !== '0').map((s) => `${s.payoutId} ${s.payout}`));
      seen.carried += statements.filter(({ carryIn }) => carryIn !== '0').length;
      seen.final += statements.filter(({ deletionJobId }) => deletionJobId).length;
    }
    const intents = world.stored('PAYOUT#').map(({ payoutId, amount }) => `${payoutId} ${amount}`);
    expect(intents.sort()).toEqual(paid.sort());
    expect(world.table.all().filter(({ duePk }) => duePk?.startsWith('LEDGER#'))).toEqual([]);
    seen.paid += paid.length;
  });
  await fc.assert(property, { numRuns: 160 });
  expect(Math.min(...Object.values(seen))).toBeGreaterThan(10);
}, 120_000);
