import { describe, expect, it } from 'vitest';
import { Fault } from '../../lib/core/errors.js';
import { actorWithout, mentions } from '../../lib/tenants/mentions.js';
import { leaksIn } from '../support/leaks.js';
import { bucket, seededWorld } from '../support/world.js';

const session = (name) => `arn:aws:sts::111122223333:assumed-role/Support/${name}`;

it.each([
  ['acme', 'AcmeCorp has left'],
  ['acme', 'theacmecorp'],
  ['acme', 'ＡＣＭＥ'],
  ['acme-corp', 'AcmeCorp'],
  ['acmecorp', 'Acme Corp'],
  ['org_2NxAcme', 'see ORG-2NXACME'],
  ['ibm', 'IbmArchive'],
  ['a-1', 'A1 has left'],
  ['48213907', 'tenant48213907'],
  ['48213907', 'OPS-0048213907'],
  ['48213', 'OPS-48213'],
  ['7', 'close tenant 7'],
  ['7', 'Org#7'],
  ['test', 'close Test'],
  ['0b9f6a1e-77c2-4c0e-9d55-1f2e3d4c5b6a', '0B9F6A1E77C24C0E9D551F2E3D4C5B6A'],
])('the id %s is mentioned by %s', (id, text) => expect(mentions(text, id)).toBe(true));

it.each([
  ['7', 'TICKET-7'],
  ['7', 'tenant 77'],
  ['1042', 'SUP-1042'],
  ['48213', 'OPS-482130'],
  ['test', 'Attested from the latest backup.'],
  ['ibm', 'calibmeter'],
  ['cafe', '0b9fcafe-cafe-4c0e-9d55-1f2e3d4c5b6a'],
])('the id %s is not mentioned by %s', (id, text) => expect(mentions(text, id)).toBe(false));

it("keeps the parts of a caller's ARN that hold no id", () => {
  expect(actorWithout(session('7'), ['7'])).toBe(session('{tenant}'));
  expect(actorWithout(session('ana@example.com'), ['7', '111122223333'])).toBe(session('ana@example.com'));
  expect(actorWithout('arn:aws:sts::1:assumed-role/AcmeAdmin/ana', ['acme'])).toBe(
    'arn:aws:sts::1:assumed-role/{tenant}/ana',
  );
});

// The id is long, since random ciphertext spells a short one now and then.
describe('a job with an alias', () => {
  const aliases = { org: 'org48213907' };
  async function stopped(options = {}) {
    const resources = { files: bucket('files'), org: bucket('org', { prefix: '{alias.org}/' }), old: bucket('old') };
    const { world, stores } = seededWorld({ resources, ...options });
    stores.put('old', 'zanzibar/1');
    stores.before = async (_operation, target) => {
      if (target === 'files') throw new Fault('access-denied', 'AccessDenied');
    };
    const { body } = await world.call('POST', '/v1/deletions', { tenantId: 'zanzibar', aliases }, session('ZANZIBAR'));
    await world.drain();
    return { world, resources, id: body.deletionJobId };
  }

  it('refuses a hold id, a statement or an approver that holds either, inside a word', async () => {
    const { world, id } = await stopped();
    const word = { name: 'files', statement: 'Checked.', approvedBy: 'legal' };
    const replies = [
      await world.tenant('hold', { tenantId: 'zanzibar', holdId: 'ORG48213907-dispute' }),
      await world.tenant('hold', { tenantId: 'zanzibar', holdId: 'ZanzibarDispute' }),
      await world.act(id, 'attest', { ...word, statement: 'xorg48213907x has none.' }),
      await world.act(id, 'attest', { ...word, approvedBy: 'dpo@zanzibarcorp.example' }),
    ];
    expect(replies.map(({ body }) => body.errors[0].field)).toEqual(['holdId', 'holdId', 'statement', 'approvedBy']);
  });

  it("stores no caller's session name that holds either", async () => {
    const { world, resources, id } = await stopped();
    const post = async (path, body, name) =>
      expect((await world.call('POST', path, body, session(name))).status).toBe(200);
    await post('/v1/tenants/hold', { tenantId: 'zanzibar', holdId: 'case-1' }, 'for-org48213907');
    const held = world.table.all();
    await post('/v1/tenants/release', { tenantId: 'zanzibar', holdId: 'case-1' }, 'zanzibar');
    await post(`/v1/deletions/${id}/reveal`, {}, 'ZanzibarCorp');
    world.deploy({ resources: { org: resources.org, old: resources.old } });
    await post(`/v1/deletions/${id}/resume`, { useCurrentCatalog: true }, 'zanzibar');
    await world.drain();
    const certificate = await world.certificate(id);
    expect(certificate.exceptions).toMatchObject([{ approvedBy: session('{tenant}') }]);
    await post('/v1/tenants/reopen', { tenantId: 'zanzibar', allowAttested: true }, 'zanzibar');
    expect(leaksIn({ held, table: world.table.all(), certificate }, ['zanzibar', aliases.org])).toEqual([]);
  });
});

it("a write-off and a payout's result store no session name that holds the id", async () => {
  const { world, stores } = seededWorld({ settlement: { period: '1d', retention: '7y' } });
  stores.put('files', 'zanzibar/1');
  const entry = { tenantId: 'zanzibar', account: 'sales', effectiveAt: '2030-01-01T12:00:00Z' };
  const entries = [
    { ...entry, entryId: '1', currency: 'USD', amount: '100' },
    { ...entry, entryId: '2', currency: 'EUR', amount: '-100' },
  ];
  await world.call('POST', '/v1/ledger/entries', { entries });
  await world.close('zanzibar');
  const approval = { tenantId: 'zanzibar', approvedBy: 'finance', reason: 'Insolvent.' };
  const written = await world.call('POST', '/v1/tenants/write-off', approval, session('zanzibar'));
  await world.drain();
  const [{ payoutId }] = (await world.call('GET', '/v1/payouts')).body.payouts;
  const paid = await world.call('POST', `/v1/payouts/${payoutId}/result`, { result: 'paid' }, session('ZanzibarPay'));
  expect([written.body.actor, paid.body.reportedBy]).toEqual([session('{tenant}'), session('{tenant}')]);
  expect(leaksIn({ table: world.table.all(), logs: world.runtime.logs }, ['zanzibar'])).toEqual([]);
});
