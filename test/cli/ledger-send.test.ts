import { expect, test } from 'vitest';
import { ApiError } from '../../cli/api-client.js';
import { entriesOf } from '../../cli/demo/ledger.js';
import { sendEntries } from '../../cli/ledger/send.js';
import { systemRandom } from '../../lib/core/random.js';
import { VirtualTime } from '../support/virtual-time.js';

const fileOf = (tenants) => tenants.map((id, index) => ({ line: index + 2, entry: entriesOf(id, index, [1], 0)[0] }));
const refusal = (status, errors?) => new ApiError('Refused.', status, { errors } as never);

/** `faultOf(entries, position)` may give an error to answer a request with. */
async function send(entries, faultOf) {
  const time = new VirtualTime();
  const reports = [];
  let requests = 0;
  const post = async (_path, body) => {
    await time.sleep(1000);
    const fault = faultOf(body.entries, requests++);
    if (fault) throw fault;
    return { booked: body.entries.length, duplicates: 0 };
  };
  const deps = { api: { post } as never, clock: time.clock(), random: systemRandom, report: (m) => reports.push(m) };
  return { ...(await time.run(sendEntries(deps, entries))), reports };
}

const sixty = fileOf(Array(60).fill('acme'));

test('outlasts passing faults, and shows progress', async () => {
  const sent = await send(sixty, (_, position) => [refusal(undefined), refusal(429), refusal(503)][position]);
  expect(sent).toEqual({ booked: 60, duplicates: 0, reports: expect.arrayContaining(['Still trying. Refused.']) });
  expect(sent.reports).toContain('25 of 60 entries are in the ledger.');
});

test.each([
  ['a refusal', () => refusal(403), 0],
  ['endless throttling', () => refusal(429), 0],
  ['an endless outage', () => refusal(503), 25],
  ['a lost answer, then expired credentials', (position) => refusal(position === 1 ? undefined : 403), 25],
  ['a lost answer, then a conflict', (position) => (position === 1 ? refusal(undefined) : refusal(409, [])), 0],
])('after %s, it tells apart what is booked, unknown and not booked', async (_, fault, unknown) => {
  const { stop } = await send(sixty, (_entries, position) => position > 0 && fault(position));
  expect(stop.lines).toEqual({
    inLedger: [[2, 26]],
    unknown: unknown ? [[27, 51]] : [],
    notBooked: [[27 + unknown, 61]],
  });
});

test("books nothing if the deployment's rule refuses a tenant id late in the file, and names every such line", async () => {
  const integersOnly = (entries) => {
    const index = entries.findIndex(({ tenantId }) => /\D/.test(tenantId));
    return index >= 0 && refusal(400, [{ field: `entries[${index}].tenantId`, message: 'must be digits' }]);
  };
  const { booked, stop } = await send(fileOf([...Array(60).fill('42'), 'acme', '43', 'globex']), integersOnly);
  expect(booked).toBe(0);
  expect(stop.problems.first).toMatchObject([
    { line: 62, message: 'tenantId "acme" must be digits.' },
    { line: 64, message: 'tenantId "globex" must be digits.' },
  ]);
});

test('after a stop, a late line that went in the first request is among those booked', async () => {
  const { stop } = await send(fileOf([...Array(60).fill('42'), 'acme']), (_, position) => position > 0 && refusal(403));
  expect(stop.lines).toEqual({
    inLedger: [
      [2, 25],
      [62, 62],
    ],
    unknown: [],
    notBooked: [[26, 61]],
  });
});
