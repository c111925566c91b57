import { describe, expect, it } from 'vitest';
import { checkCatalog } from '../../lib/catalog/check.js';
import { StoredCatalogs } from '../../lib/catalog/load.js';
import { storeCatalog } from '../../lib/catalog/stored.js';
import { DAY, HOUR } from '../../lib/core/duration.js';
import { GuardCheck, TenantClosedError } from '../../lib/tenants/guard-check.js';
import { bucket, NO_WAITS, World } from '../support/world.js';

const exact = { files: bucket('files') };
const folded = { files: bucket('files', { prefix: '{tenant|lower}/' }) };
const withAlias = { ...folded, crm: bucket('crm', { prefix: '{alias.org|lower}/' }) };
const GRACE = { gracePeriod: '30d' };
const HELD = { state: 'BLOCKED', reason: 'hold' };
const OTHER_SPELLING = { status: 409, body: { code: 'other-spelling' } };

function worldWith(resources, policy = {}, more = {}) {
  const world = new World({ resources, policy, ...more });
  world.stores.put('files', 'acme/1', 'globex/1');
  if (resources.crm) world.stores.put('crm', 'org_x/1', 'org_y/1');
  return { world, stores: world.stores, untouched: world.stores.dump() };
}

const hold = (world, action, tenantId) => world.tenant(action, { tenantId, holdId: 'case-1' });
const submit = (world, tenantId, more = {}) => world.call('POST', '/v1/deletions', { tenantId, ...more });

/** Leaves the table as a release that listed no spellings would have. */
async function forgetSpellings(world) {
  const lists = world.table.all().filter(({ sk }) => sk === 'SPELLINGS');
  expect(lists).toHaveLength(1);
  await world.table.transact(lists.map(({ pk, sk }) => ({ delete: { pk, sk } })));
}

describe('with a fold, a hold', () => {
  it.each([
    ['aCmE', 'ACME'],
    ['acme', 'AcmE'],
    ['AcMe', 'acme'],
  ])('placed on %s before the fold stops a job for %s until it is released', async (held, closed) => {
    const { world, stores, untouched } = worldWith(exact);
    await hold(world, 'hold', held);
    world.deploy({ resources: folded });
    const plan = await world.call('POST', '/v1/plans', { tenantId: closed });
    expect(plan.body.blockers).toMatchObject([{ reason: 'hold' }]);
    const id = await world.submit(closed);
    await world.pass(2 * HOUR, HOUR);
    expect([await world.job(id), stores.dump()]).toMatchObject([HELD, untouched]);
    expect((await world.tenant('status', { tenantId: closed })).body.holds).toMatchObject([{ holdId: 'case-1' }]);

    expect((await hold(world, 'release', 'acmE')).body.holds).toEqual([]);
    await world.drain();
    expect([(await world.job(id)).state, stores.dump()]).toEqual(['VERIFIED', { files: ['globex/1'] }]);
  });

  it('on another spelling stops an eraser that has started', async () => {
    const { world, stores, untouched } = worldWith(folded);
    await world.submit('ACME');
    let view;
    stores.before = async (operation) => {
      if (operation !== 'list' || view) return;
      const body = JSON.stringify({ tenantId: 'aCme', holdId: 'case-1' });
      const request = new Request('https://api.invalid/v1/tenants/hold', { method: 'POST', body });
      view = await (await world.api.fetch(request, { actor: 'a' })).json();
    };
    await world.drain();
    expect([view.status, stores.dump()]).toEqual(['frozen', untouched]);
  });

  it.each([
    ['Acme', false],
    ['aCmE', true],
  ])('from before spellings were listed, on %s, stops a job; placed again: %s', async (held, again) => {
    const { world, stores, untouched } = worldWith(exact);
    await hold(world, 'hold', held);
    await forgetSpellings(world);
    if (again) await hold(world, 'hold', held);
    world.deploy({ resources: folded });
    expect([await world.close('acme'), stores.dump()]).toMatchObject([HELD, untouched]);
  });

  it('stops a job that was accepted before the fold and has moved to it', async () => {
    const { world, stores, untouched } = worldWith(exact, GRACE);
    const id = await world.submit('ACME');
    await hold(world, 'hold', 'aCme');
    world.deploy({ resources: folded, policy: GRACE });
    await world.actAndDrain(id, 'resume', { useCurrentCatalog: true });
    await world.pass(40 * DAY, 10 * DAY);
    expect([await world.job(id), stores.dump()]).toMatchObject([HELD, untouched]);
  });
});

it('without a fold, ids that differ by case stay different tenants', async () => {
  const { world, stores } = worldWith(exact, { protectedTenants: ['ACME'] });
  await hold(world, 'hold', 'Acme');
  expect((await world.close('acme')).state).toBe('VERIFIED');
  expect(stores.dump()).toEqual({ files: ['globex/1'] });
  expect((await world.tenant('status', { tenantId: 'Acme' })).body.status).toBe('open');
});

it('with a fold, protectedTenants covers every spelling, as read from the file and as stored', async () => {
  const policy = { ...NO_WAITS, protectedTenants: ['Acme'] };
  const { world } = worldWith(folded, policy);
  expect((await submit(world, 'aCME')).body.code).toBe('protected-tenant');
  const version = await world.time.run(storeCatalog(world.as('catalog'), checkCatalog({ resources: folded, policy })));
  world.catalog = await new StoredCatalogs(world.table).load(version);
  world.catalogs.set(version, world.catalog);
  for (const id of ['Acme', 'acme', 'aCME']) expect((await submit(world, id)).body.code).toBe('protected-tenant');
  expect((await submit(world, 'Acme2')).status).toBe(202);
});

describe('with a fold, all spellings share one job', () => {
  it('when their requests race', async () => {
    const { world } = worldWith(folded, GRACE);
    const post = (tenantId) => {
      const body = JSON.stringify({ tenantId });
      return world.api.fetch(new Request('https://api.invalid/v1/deletions', { method: 'POST', body }), { actor: 'a' });
    };
    const replies = await world.time.run(Promise.all(['aCme', 'acme', 'ACME'].map(post)));
    const jobs = await Promise.all(replies.map(async (reply) => (await reply.json()).deletionJobId));
    expect([replies.map(({ status }) => status).sort(), new Set(jobs).size]).toEqual([[200, 200, 202], 1]);
  });

  it('which closes them for the guard too, until it is cancelled', async () => {
    const { world } = worldWith(folded, GRACE);
    const guard = new GuardCheck({ ...world.deps, policy: world.catalog.policy });
    const write = async (id) => world.table.transact([await guard.condition(id)]);
    const id = await world.submit('aCme');
    await expect(guard.assertOpen('ACME')).rejects.toThrow(TenantClosedError);
    expect((await write('ACME')).status).toBe('condition-failed');
    expect(await guard.assertOpen('Globex')).toEqual({ generation: 1 });
    await world.act(id, 'cancel');
    expect(await guard.assertOpen('ACME')).toEqual({ generation: 1 });
    expect((await write('ACME')).status).toBe('committed');
  });

  it('and one generation, so that a late request cannot erase a reopened tenant', async () => {
    const { world } = worldWith(folded, { rechecks: [] });
    await world.close('aCme');
    expect((await world.tenant('reopen', { tenantId: 'ACME' })).body).toMatchObject({ status: 'open', generation: 2 });
    expect((await submit(world, 'acme')).body.code).toBe('wrong-generation');
    expect(await submit(world, 'acme', { generation: 2 })).toMatchObject(OTHER_SPELLING);
    expect((await submit(world, 'aCme', { generation: 2 })).status).toBe(202);
  });

  it('so of two that were accepted before it, neither moves to it while the other is open', async () => {
    const { world } = worldWith(exact, GRACE);
    const [one, other] = [await world.submit('aCme'), await world.submit('acme')];
    world.deploy({ resources: folded, policy: GRACE });
    const move = (id) => world.act(id, 'resume', { useCurrentCatalog: true });
    expect([await move(one), await move(other)]).toMatchObject([OTHER_SPELLING, OTHER_SPELLING]);
    await world.act(other, 'cancel');
    expect((await move(one)).status).toBe(200);
  });

  it('which must be spelt as the ledger is', async () => {
    const { world } = worldWith(folded, {}, { settlement: { period: '1d', retention: '7y' } });
    const entry = { entryId: 'e-1', tenantId: 'aCme', account: 'sales', currency: 'USD', amount: '5' };
    await world.call('POST', '/v1/ledger/entries', {
      entries: [{ ...entry, effectiveAt: new Date(world.now).toISOString() }],
    });
    expect(await submit(world, 'acme')).toMatchObject(OTHER_SPELLING);
    expect(await world.call('POST', '/v1/plans', { tenantId: 'acme' })).toMatchObject(OTHER_SPELLING);
    expect((await submit(world, 'aCme')).status).toBe(202);
  });
});

describe('with a fold, an alias', () => {
  it.each([
    ["another tenant's alias", (world) => world.submit('globex', { aliases: { org: 'oRg_x' } })],
    ["a held tenant's id", (world) => hold(world, 'hold', 'oRg_x')],
    ['a protected id', (world) => world.deploy({ resources: withAlias, policy: { protectedTenants: ['oRg_x'] } })],
  ])('is refused if in another case it is %s', async (_, arrange) => {
    const { world } = worldWith(withAlias, GRACE);
    await arrange(world);
    const reply = await submit(world, 'acme', { aliases: { org: 'ORG_x' }, allowAliasReuse: true });
    expect(reply.body.code).toBe('alias-in-use');
    expect((await submit(world, 'acme', { aliases: { org: 'ACME' } })).status).toBe(202);
  });

  it('stops its job when it is held in another case', async () => {
    const { world, stores, untouched } = worldWith(withAlias);
    const id = await world.submit('acme', { aliases: { org: 'ORG_x' } });
    await hold(world, 'hold', 'oRg_x');
    await world.pass(2 * HOUR, HOUR);
    expect([await world.job(id), stores.dump()]).toMatchObject([HELD, untouched]);
  });

  it('can be one of as many as a request takes', async () => {
    const { world } = worldWith(folded);
    const aliases = Object.fromEntries(Array.from({ length: 50 }, (_, n) => [`a${n}`, `Value-${n}`]));
    expect((await submit(world, 'Acme', { aliases })).status).toBe(202);
  });
});
