import { expect, test } from 'vitest';
import { ApiError } from '../../cli/api-client.js';
import { followJob } from '../../cli/jobs/follow.js';
import { Output } from '../../cli/output.js';
import { DAY, MINUTE } from '../../lib/core/duration.js';
import { VirtualTime } from '../support/virtual-time.js';

const job = (state, phase, { deleted = 0, orders = 'pending', ...rest } = {}) => ({
  deletionJobId: 'job-1',
  state,
  phase,
  eraseAfter: '2030-01-01T00:00:02.000Z',
  cleanPasses: 0,
  resources: [{ name: 'orders', state: orders, deleted }],
  ...rest,
});
const accepted = job('ACCEPTED', 'freeze');
const verified = job('VERIFIED', 'verify', { orders: 'verified', deleted: 1500, cleanPasses: 2 });

/** Follows `accepted`, where `answer(elapsedMs, position)` is what each poll gets. */
function follow(answer) {
  const time = new VirtualTime();
  const seen = { polls: 0, lines: [], time };
  const stream = { write: (text) => seen.lines.push(text.slice(8).trimEnd()) };
  const output = new Output(false, stream, stream);
  const api = { get: async () => answer(time.elapsed, seen.polls++) };
  const result = time.run(followJob(api, accepted, { report: (line) => output.note(line), clock: time.clock() }));
  return { seen, result };
}

function fail(error) {
  throw error;
}

test('each change is reported once, in order', async () => {
  const views = [
    accepted,
    job('RUNNING', 'primary', { orders: 'erasing', deleted: 500 }),
    job('RUNNING', 'primary', { orders: 'erasing', deleted: 1000 }),
    job('WAITING_RETRY', 'primary', {
      orders: 'retrying',
      resource: 'orders',
      deleted: 1000,
      errorClass: 'throttled',
      nextRetryAt: '2030-01-01T00:00:09.000Z',
    }),
    job('RUNNING', 'verify', { orders: 'erased', deleted: 1500 }),
    job('RUNNING', 'verify', { orders: 'erased', deleted: 1500, cleanPasses: 1 }),
    verified,
  ];
  const { seen, result } = follow((_, position) => views[position]);

  expect(await result).toBe(verified);
  expect(seen.lines).toEqual([
    'ACCEPTED       frozen; nothing is erased before 2030-01-01T00:00:02Z',
    '                 orders: 500 deleted so far',
    'RUNNING        primary: erasing rows and objects',
    'WAITING_RETRY  primary: orders: throttled; next try at 2030-01-01T00:00:09Z',
    '                 orders: 1,500 deleted',
    'RUNNING        verify: checking that the data is gone',
    'RUNNING        verify: nothing found; checking again after the quiet period',
    'VERIFIED       2 clean passes',
  ]);
});

test.each(['BLOCKED', 'FAILED', 'CANCELLED'])('it stops following a job that is %s', async (state) => {
  const { seen, result } = follow(() => job(state, 'survey'));
  expect((await result).state).toBe(state);
  expect(seen.polls).toBe(1);
});

test('it outlasts passing faults, and warns once for each', async () => {
  const { seen, result } = follow((elapsed) => {
    if (elapsed < 4 * MINUTE) fail(new ApiError('No answer.'));
    if (elapsed < 5 * MINUTE) return accepted;
    return elapsed < 9 * MINUTE ? fail(new ApiError('Busy.', 503)) : verified;
  });
  expect(await result).toBe(verified);
  expect(seen.lines.filter((line) => line.includes('Still trying'))).toHaveLength(2);
});

test.each([
  ['a lasting outage', new ApiError('No answer.'), 5 * MINUTE, 6 * MINUTE],
  ['a refusal', new ApiError('Forbidden.', 403), 0, 1000],
])('after %s it says how to carry on', async (_, error, least, most) => {
  const { seen, result } = follow(() => fail(error));
  await expect(result).rejects.toThrow('closeout status job-1 --wait');
  expect(seen.time.elapsed).toBeGreaterThan(least);
  expect(seen.time.elapsed).toBeLessThan(most);
});

test('a long grace period costs about two requests a minute', async () => {
  const { seen, result } = follow((elapsed) => (elapsed < DAY ? accepted : verified));
  await result;
  expect(seen.polls).toBeLessThan(2 * 24 * 60 + 100);
});

const blockedFor = (reason, ledger) =>
  job('BLOCKED', 'settle', {
    reason,
    ledger: { lease: { state: 'free' }, balances: [], payouts: [], unresolvedPayouts: 0, ...ledger },
  });
const payout = (state) => ({ unresolvedPayouts: 1, payouts: [{ state, amount: '5', currency: 'USD' }] });

test.each([
  ['debt', {}, { balances: [{ currency: 'USD', debt: '5', credit: '0' }] }],
  ['payout', {}, payout('pending')],
  ['approval', payout('queued'), payout('awaiting-approval')],
])('a job blocked for %s is followed on only once its ledger no longer has that', async (reason, cleared, standing) => {
  const resultAfter = (ledger) => follow((ms) => (ms < MINUTE ? blockedFor(reason, ledger) : verified)).result;
  expect((await resultAfter(cleared)).state).toBe('VERIFIED');
  expect((await resultAfter(standing)).state).toBe('BLOCKED');
  expect((await resultAfter({ ...cleared, lease: { name: 'settlement', state: 'paused' } })).state).toBe('BLOCKED');
});

test('a block that should have cleared is reported after a few minutes', async () => {
  const { seen, result } = follow(() => blockedFor('payout'));
  expect((await result).state).toBe('BLOCKED');
  expect(seen.time.elapsed).toBeLessThan(4 * MINUTE);
});
