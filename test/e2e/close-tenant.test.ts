import { beforeAll, expect, test } from 'vitest';
import { entriesOf } from '../../cli/demo/ledger.js';
import { statementsOf } from '../../cli/ledger/statements.js';
import { DAY } from '../../lib/core/duration.js';
import { eventually } from '../cli/support.js';
import {
  allLogs,
  api,
  controlItems,
  holdings,
  newTenant,
  outcomeOf,
  recordCount,
  seed,
  TENANT_MARK,
} from './harness.js';

const tenantId = newTenant();
const neighbours = [`${tenantId}-test`, `${tenantId}.eu`, tenantId.toUpperCase()];
const submit = (body) => api.send('POST', '/v1/deletions', { body: JSON.stringify(body) });
const book = (tenant, batch, cents) =>
  api.post('/v1/ledger/entries', { entries: entriesOf(tenant, batch, cents, Date.now() + DAY) });

let before;
let accepted;
let blocked;
let heldWhileBlocked;
let job;

beforeAll(async () => {
  before = await seed(tenantId, ...neighbours);
  await book(tenantId, 'trade', [700, -700]);
  accepted = await submit({ tenantId, reference: 'TICKET-1' });
  blocked = await outcomeOf(await accepted.json());
  heldWhileBlocked = await holdings(tenantId, ...neighbours);
  for (const { name } of blocked.obstacles) {
    const attestation = { name, statement: 'The id in capitals is another customer.', approvedBy: 'support' };
    job = await api.post(`/v1/deletions/${blocked.deletionJobId}/attest`, attestation);
  }
  job = await outcomeOf(job);
});

test("a neighbour's id that differs only by letter case blocks the job, until a person says whose it is", () => {
  expect(blocked).toMatchObject({ state: 'BLOCKED', phase: 'survey', reason: 'drift' });
  expect(heldWhileBlocked).toEqual(before);
});

test('a request is accepted at once, and its job ends VERIFIED with evidence for every resource', () => {
  expect(accepted.status).toBe(202);
  expect(accepted.headers.get('location')).toBe(`/v1/deletions/${job.deletionJobId}`);
  expect(job).toMatchObject({ state: 'VERIFIED', cleanPasses: 2, reference: 'TICKET-1', auditRetention: '2y' });
  expect(Object.fromEntries(job.resources.map(({ name, deleted }) => [name, deleted]))).toEqual({
    profile: 3,
    orders: 40,
    users: 12,
    uploads: 14,
    exports: 8,
  });
  for (const { evidence } of job.resources) {
    expect(evidence.lastFinding).toBe('absent');
    expect(Date.parse(evidence.lastCheckedAt) - Date.parse(evidence.erasedAt)).toBeGreaterThanOrEqual(1000);
  }
});

test('D3: the tenant is gone from every store, and those with ids like its own are unchanged', async () => {
  expect(await recordCount(tenantId)).toBe(0);
  expect(await recordCount(neighbours[0])).toBe(77);
  expect(before).toMatchObject(await holdings(...neighbours));
});

test('a derived resource is erased only after its source', () => {
  const { orders, exports } = Object.fromEntries(job.resources.map(({ name, evidence }) => [name, evidence]));
  expect(Date.parse(exports.requestedAt)).toBeGreaterThanOrEqual(Date.parse(orders.erasedAt));
});

test("its ledger ends in a final statement and is closed, while a neighbour's stays open", async () => {
  expect(await statementsOf(api, tenantId)).toMatchObject([{ deletionJobId: job.deletionJobId, carryOut: '0' }]);
  await expect(book(tenantId, 'late', [1])).rejects.toMatchObject({ problem: { code: 'ledger-closed' } });
  expect(await book(neighbours[0], 'late', [1])).toEqual({ booked: 1, duplicates: 0 });
});

test('the same request again answers with the same job', async () => {
  const again = await submit({ tenantId });
  expect(again.status).toBe(200);
  expect(await again.json()).toMatchObject({ deletionJobId: job.deletionJobId, state: 'VERIFIED' });
});

test('a debt blocks erasure until it is repaid, and the job then carries on unprompted', async () => {
  const debtor = newTenant();
  const seeded = await seed(debtor);
  await book(debtor, 'fee', [-500]);

  const inDebt = await outcomeOf(await api.post('/v1/deletions', { tenantId: debtor }));
  expect(inDebt).toMatchObject({ state: 'BLOCKED', reason: 'debt' });
  expect(await holdings(debtor)).toEqual(seeded);

  await book(debtor, 'repayment', [500]);
  await eventually(async () => expect((await api.get(`/v1/deletions/${inDebt.deletionJobId}`)).state).toBe('VERIFIED'));
  expect(await recordCount(debtor)).toBe(0);
  expect(before).toMatchObject(await holdings(...neighbours));
});

test('the logs name the job, and neither they nor the control table name any tenant', async () => {
  // Ids where they do not belong must not be logged either.
  await api.send('GET', `/v1/deletions/${tenantId}`);
  await api.send('GET', `/v1/${tenantId}`, { query: { tenantId } });
  await submit({ tenantId: `${tenantId}/*`, [tenantId]: 1 });
  const namesTenant = (text) => text.toLowerCase().includes(TENANT_MARK);

  const logs = await allLogs();
  const groups = new Set(logs.filter(({ message }) => message.includes(job.deletionJobId)).map(({ group }) => group));
  for (const name of [/Coordinator/, /Eraser/, /Verifier/]) expect([...groups].join()).toMatch(name);
  expect(logs.filter(({ message }) => namesTenant(message))).toEqual([]);

  const items = (await controlItems()).map((item) => JSON.stringify(item));
  expect(items.some((item) => item.includes(job.deletionJobId))).toBe(true);
  expect(items.filter(namesTenant)).toEqual([]);
});
