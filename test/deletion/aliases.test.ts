import { describe, expect, it } from 'vitest';
import { checkCatalog } from '../../lib/catalog/check.js';
import { StoredCatalogs } from '../../lib/catalog/load.js';
import { storeCatalog } from '../../lib/catalog/stored.js';
import { DAY, HOUR } from '../../lib/core/duration.js';
import { upgraded } from '../formats/upgraded.js';
import { bucket, NO_WAITS, World } from '../support/world.js';

const files = bucket('files');
const resources = { files, crm: bucket('crm', { prefix: '{alias.org}/' }) };
const settlement = { period: '1d', timeZone: 'UTC', retention: '7y' };

function aliasWorld(policy = {}, more = {}) {
  const world = new World({ resources, policy, ...more });
  world.stores.put('files', 'acme/1', 'globex/1');
  world.stores.put('crm', 'acme-org/1', 'globex/1');
  return { world, stores: world.stores, untouched: world.stores.dump() };
}

const request = (org, more = {}) => ({ tenantId: 'acme', aliases: { org }, ...more });
const submit = (world, ...fields) => world.call('POST', '/v1/deletions', request(...fields));
const hold = (world, action, tenantId) => world.tenant(action, { tenantId, holdId: 'case-1' });
const REFUSED = { status: 409, body: { code: 'alias-in-use', detail: expect.stringContaining('aliases.org') } };

/** Deploys as the catalog function does, so that protected ids are stored as keyed hashes. */
async function protect(world, ...protectedTenants) {
  const document = checkCatalog({ resources, policy: { ...NO_WAITS, protectedTenants } });
  const version = await world.time.run(storeCatalog(world.as('catalog'), document));
  world.catalog = await new StoredCatalogs(world.table).load(version);
  world.catalogs.set(version, world.catalog);
}

const FIRM = {
  "a held tenant's id": (world, id) => hold(world, 'hold', id),
  "a protected tenant's id": (world, id) => protect(world, id),
  "an alias in another tenant's job": (world, org) => world.submit('initech', { aliases: { org } }),
};
const DOUBTFUL = {
  'the id of a tenant with a job': (world, id) => world.submit(id, { aliases: { org: 'other' } }),
  'the id of a tenant whose job was cancelled': async (world, id) =>
    world.act(await world.submit(id, { aliases: { org: 'other' } }), 'cancel'),
  'the id of a tenant that was once held': async (world, id) => {
    await hold(world, 'hold', id);
    await hold(world, 'release', id);
  },
  'the id of a tenant with a ledger': async (world, tenantId) => {
    const entry = { entryId: 'e-1', tenantId, account: 'sales', currency: 'USD', amount: '5' };
    const entries = [{ ...entry, effectiveAt: new Date(world.now).toISOString() }];
    expect((await world.call('POST', '/v1/ledger/entries', { entries })).status).toBe(200);
  },
};

describe.each(Object.entries(FIRM))('an alias that is %s', (_, arrange) => {
  it.each(['globex', '42'])('is refused by submit and plan, with no override: %s', async (id) => {
    const { world } = aliasWorld();
    await arrange(world, id);
    for (const path of ['/v1/deletions', '/v1/plans']) {
      expect(await world.call('POST', path, request(id))).toMatchObject(REFUSED);
      expect(await world.call('POST', path, request(id, { allowAliasReuse: true }))).toMatchObject(REFUSED);
    }
    expect((await world.tenant('status')).body.status).toBe('open');
  });

  it('is refused when a resume adds it', async () => {
    const { world } = aliasWorld();
    world.deploy({ resources: { files }, policy: { gracePeriod: '30d' } });
    const id = await world.submit('acme');
    world.deploy({ resources });
    await arrange(world, 'globex');
    const resume = (org) => world.act(id, 'resume', { useCurrentCatalog: true, aliases: { org } });
    expect(await resume('globex')).toMatchObject(REFUSED);
    expect((await resume('acme-org')).status).toBe(200);
    expect(await submit(world, 'acme-org', { tenantId: 'hooli' })).toMatchObject(REFUSED);
  });
});

describe.each(Object.entries(DOUBTFUL))('an alias that is %s', (_, arrange) => {
  it('is refused, unless the caller overrides that, which is audited', async () => {
    const { world } = aliasWorld({}, { settlement });
    await arrange(world, 'globex');
    expect(await submit(world, 'globex')).toMatchObject(REFUSED);
    const { body } = await submit(world, 'globex', { allowAliasReuse: true });
    expect(JSON.stringify((await world.audit(body.deletionJobId))[0])).toContain('"allowAliasReuse":true');
  });

  it('is accepted if it is a short number', async () => {
    const { world } = aliasWorld({}, { settlement });
    await arrange(world, '42');
    expect((await submit(world, '42')).status).toBe(202);
  });
});

describe('a claim', () => {
  it('covers every name of a distinctive value, and one name of a short number', async () => {
    const { world } = aliasWorld();
    await world.submit('initech', { aliases: { org: 'x', billing: 'acme-org', seat: '7' } });
    expect(await submit(world, 'acme-org')).toMatchObject(REFUSED);
    expect((await submit(world, '7')).status).toBe(202);
  });

  it("allows the tenant's own id, one value under two names, and the most aliases that a request may have", async () => {
    const { world } = aliasWorld();
    await hold(world, 'hold', 'acme');
    const many = Object.fromEntries(Array.from({ length: 48 }, (_, n) => [`a${n}`, `value-${n}`]));
    const id = await world.submit('acme', { aliases: { org: 'acme', same: 'acme', ...many } });
    await hold(world, 'hold', 'value-1');
    expect(await submit(world, 'acme')).toMatchObject({ status: 200, body: { deletionJobId: id } });
  });

  it('goes to only one of two requests that race for it', async () => {
    const { world } = aliasWorld();
    const post = (tenantId) => {
      const body = JSON.stringify(request('acme-org', { tenantId }));
      return world.api.fetch(new Request('https://api.invalid/v1/deletions', { method: 'POST', body }), { actor: 'a' });
    };
    const replies = await world.time.run(Promise.all(['acme', 'globex'].map(post)));
    expect(replies.map(({ status }) => status).sort()).toEqual([202, 409]);
  });

  it.each([
    ['a cancel', (world, id) => world.act(id, 'cancel')],
    ['a reopen', (world) => world.pass(3 * DAY, DAY).then(() => world.tenant('reopen'))],
    ['the audit retention', (world) => world.pass(100 * DAY, 10 * DAY)],
  ])('ends with %s', async (_, end) => {
    const { world } = aliasWorld({ rechecks: ['1d'], auditRetention: '40d' });
    await end(world, await world.submit('acme', { aliases: { org: 'acme-org' } }));
    expect((await submit(world, 'acme-org', { tenantId: 'globex' })).status).toBe(202);
  });

  it("of a reopened tenant's next job outlasts a replay of its last", async () => {
    const { world } = aliasWorld();
    const byGeneration = { ...resources, files: bucket('files', { prefix: '{tenant}/{generation}/' }) };
    world.deploy({ resources: byGeneration, policy: { rechecks: [] } });
    world.stores.keysOf('files').clear();
    world.stores.put('files', 'acme/1/a');
    const { deletionJobId: id } = await world.close('acme', { aliases: { org: 'acme-org' } });
    await world.tenant('reopen');
    world.deploy({ resources: byGeneration, policy: { rechecks: [], gracePeriod: '30d' } });
    await world.submit('acme', { aliases: { org: 'acme-org' }, generation: 2 });
    await world.actAndDrain(id, 'replay', request('acme-org'));
    await world.pass(DAY, 6 * HOUR);
    const { body } = await submit(world, 'acme-org', { tenantId: 'globex', allowAliasReuse: true });
    expect(body.code).toBe('alias-in-use');
  });

  it('of a verified job can be taken over, and that job is then not replayed', async () => {
    const { world } = aliasWorld();
    const { deletionJobId: id } = await world.close('acme', { aliases: { org: 'acme-org' } });
    expect(await submit(world, 'acme-org', { tenantId: 'globex' })).toMatchObject(REFUSED);
    expect((await submit(world, 'acme-org', { tenantId: 'globex', allowAliasReuse: true })).status).toBe(202);
    expect(await world.act(id, 'replay')).toMatchObject(REFUSED);
  });
});

describe('after the submit', () => {
  it('a hold on an alias stops the job, which carries on at the release', async () => {
    const { world, stores, untouched } = aliasWorld();
    const id = await world.submit('acme', { aliases: { org: 'acme-org' } });
    await hold(world, 'hold', 'acme-org');
    await world.pass(2 * HOUR, HOUR);
    expect([await world.job(id), stores.dump()]).toMatchObject([{ state: 'BLOCKED', reason: 'hold' }, untouched]);
    await hold(world, 'release', 'acme-org');
    await world.drain();
    expect([(await world.job(id)).state, stores.dump()]).toEqual([
      'VERIFIED',
      { files: ['globex/1'], crm: ['globex/1'] },
    ]);
  });

  it('a hold on an alias stops an eraser that has started', async () => {
    const { world, stores, untouched } = aliasWorld();
    await world.submit('acme', { aliases: { org: 'globex' } });
    await world.drain(({ queue }) => queue === 'primary');
    await hold(world, 'hold', 'globex');
    await world.drain();
    expect(stores.dump()).toEqual(untouched);
  });

  it.each([
    ['is protected', 'protected', FIRM["a protected tenant's id"]],
    ['gets a job of its own', 'alias-in-use', DOUBTFUL['the id of a tenant whose job was cancelled']],
  ])('the job stops if its alias %s', async (_, reason, arrange) => {
    const { world, stores, untouched } = aliasWorld();
    const id = await world.submit('acme', { aliases: { org: 'globex' } });
    await arrange(world, 'globex');
    await world.drain();
    expect([await world.job(id), stores.dump()]).toMatchObject([{ state: 'BLOCKED', reason }, untouched]);
    expect(await world.actAndDrain(id, 'resume')).toMatchObject({ reason });
  });

  it('a person can say that the alias is right after all', async () => {
    const { world, stores } = aliasWorld();
    const id = await world.submit('acme', { aliases: { org: 'acme-org' } });
    await DOUBTFUL['the id of a tenant whose job was cancelled'](world, 'acme-org');
    await world.drain();
    expect((await world.actAndDrain(id, 'resume', { allowAliasReuse: true })).state).toBe('VERIFIED');
    expect(stores.dump()).toEqual({ files: ['globex/1'], crm: ['globex/1'] });
  });

  it('a replay is refused once the alias is a held tenant, even when the job has forgotten its ids', async () => {
    const { world } = aliasWorld({ rechecks: ['1d'] });
    const { deletionJobId: id } = await world.close('acme', { aliases: { org: 'acme-org' } });
    await hold(world, 'hold', 'acme-org');
    expect(await world.act(id, 'replay')).toMatchObject(REFUSED);
    await world.pass(3 * DAY, DAY);
    expect(await world.act(id, 'replay', request('acme-org'))).toMatchObject(REFUSED);
  });
});

describe('a job of the released version, which claimed nothing', () => {
  it("keeps its alias from another tenant's request", async () => {
    const { world } = await upgraded('with aliases');
    expect(await submit(world, 'acme-org', { tenantId: 'globex' })).toMatchObject(REFUSED);
  });

  it('stops when its alias is held', async () => {
    const { world, stored, id } = await upgraded('with aliases');
    await hold(world, 'hold', 'acme-org');
    await world.pass(40 * DAY, 5 * DAY);
    expect([(await world.job(id)).state, world.stores.dump()]).toEqual(['BLOCKED', stored.places]);
  });
});

describe('protected ids', () => {
  it('are stored as keyed hashes, and still refuse a request for exactly those ids', async () => {
    const { world } = aliasWorld();
    await protect(world, 'our-own-account');
    const parts = world.table.all().map(({ bytes = '' }) => Buffer.from(bytes, 'base64'));
    expect(Buffer.concat(parts).toString()).toContain('protectedHashes');
    expect(Buffer.concat(parts).toString()).not.toMatch(/our-own-account|sha256:/);
    expect((await submit(world, 'a', { tenantId: 'our-own-account' })).body.code).toBe('protected-tenant');
    expect((await submit(world, 'a', { tenantId: 'our-own-account2' })).status).toBe(202);
  });

  it('in a catalog that the released version stored still protect', async () => {
    const { world, stored } = await upgraded('on a catalog of every kind');
    world.catalog = await world.deps.catalogs.load(stored.catalogVersion);
    const aliases = Object.fromEntries(world.catalog.aliases.map((name) => [name, `own-${name}`]));
    const { body } = await world.call('POST', '/v1/deletions', { tenantId: 'internal', aliases });
    expect(body.code).toBe('protected-tenant');
  });
});
