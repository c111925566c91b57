import { describe, expect, it } from 'vitest';
import { DAY } from '../../lib/core/duration.js';
import { Fault } from '../../lib/core/errors.js';
import { bucket, OPERATOR, seededWorld } from '../support/world.js';

const word = { statement: 'Checked by hand, ticket 88.', approvedBy: 'privacy-office' };
const drifting =
  (...matches) =>
  async (operation) =>
    operation === 'drift' ? matches.map((match) => ({ match, why: `${match} is not in the catalog.` })) : undefined;

describe('drift', () => {
  it('blocks until each is attested by name, and the certificate lists them', async () => {
    const { world, stores, untouched, onlyNeighbour } = seededWorld();
    stores.before = drifting('s3:copy-a', 's3:copy-b');
    const { deletionJobId: id, ...job } = await world.close('acme');
    expect(job.reason).toBe('drift');
    expect((await world.act(id, 'reveal')).body.obstacles).toMatchObject([
      { name: 's3:copy-a' },
      { name: 's3:copy-b' },
    ]);

    expect((await world.act(id, 'attest', { name: 'files', ...word })).body.detail).toContain(
      job.obstacles.map(({ name }) => name).join(', '),
    );
    expect((await world.act(id, 'attest', { ...word, name: 's3:copy-a', statement: 'acme has none' })).status).toBe(
      400,
    );
    expect((await world.actAndDrain(id, 'attest', { name: 's3:copy-a', ...word })).state).toBe('BLOCKED');
    expect(stores.dump()).toEqual(untouched);

    await world.actAndDrain(id, 'attest', { name: 's3:copy-b', ...word });
    const listed = { kind: 'attested', approvedBy: word.approvedBy, because: word.statement };
    expect((await world.certificate(id)).exceptions).toMatchObject([
      { name: job.obstacles[0].name, ...listed },
      { name: job.obstacles[1].name, ...listed },
    ]);
    expect((await world.audit(id)).filter(({ action }) => action === 'attest')).toMatchObject([
      { actor: OPERATOR },
      { actor: OPERATOR },
    ]);
    expect(stores.dump()).toEqual(onlyNeighbour);
  });

  it.each([
    [
      '2030-06-01',
      'VERIFIED',
      [{ name: expect.stringMatching(/^sealed:s3:/), kind: 'ignored-drift', because: 'Holds only logs.' }],
    ],
    ['2029-06-01', 'BLOCKED', []],
  ])('that the catalog ignores until %s leaves the job %s', async (until, state, exceptions) => {
    const { world, stores } = seededWorld({
      policy: { ignoreDrift: [{ match: 's3:copy', reason: 'Holds only logs.', until }] },
    });
    stores.before = drifting('s3:copy');
    expect(await world.close('acme')).toMatchObject({ state, exceptions });
    expect(stores.dump().files).toContain('acme-test/1');
  });

  it('blocks at the end if it appears while the job runs', async () => {
    const { world, stores, onlyNeighbour } = seededWorld();
    const id = await world.submit('acme');
    await world.drain(({ queue }) => queue === 'primary');
    stores.before = drifting('s3:copy');
    await world.drain();
    expect(await world.job(id)).toMatchObject({ state: 'BLOCKED', phase: 'verify', reason: 'drift' });
    expect([await world.certificate(id), stores.dump()]).toEqual([404, onlyNeighbour]);
  });

  it.each([
    ['before the survey', () => true],
    ['in the quiet period', ({ delayMs }) => delayMs > 0],
  ])(
    'is data in a resource that was added %s, which is erased only with the catalog that names it',
    async (_, until) => {
      const { world, stores } = seededWorld({ policy: { quietPeriod: '1m' } });
      const id = await world.submit('acme');
      await world.drain(until);
      world.deploy({ resources: { files: bucket('files'), notes: bucket('notes') } });
      stores.put('notes', 'acme/1', 'acme-test/1');
      await world.drain();
      expect(await world.job(id)).toMatchObject({ state: 'BLOCKED', obstacles: [{ name: 'added:notes' }] });
      expect(stores.dump().notes).toEqual(['acme-test/1', 'acme/1']);

      expect((await world.actAndDrain(id, 'resume', { useCurrentCatalog: true })).state).toBe('VERIFIED');
      expect(stores.dump()).toEqual({ files: ['acme-test/1'], notes: ['acme-test/1'] });
    },
  );
});

describe('a resource that is left out', () => {
  const resources = { rows: bucket('rows'), files: bucket('files') };
  const refusing = async (_operation, target) => {
    if (target === 'files') throw new Fault('not-found', 'NoSuchBucket');
  };

  it('by attestation is not touched, and is not certified as absent', async () => {
    const { world, stores } = seededWorld({ resources });
    stores.before = refusing;
    const { deletionJobId: id } = await world.close('acme');
    await world.actAndDrain(id, 'attest', { name: 'files', ...word });
    const certificate = await world.certificate(id);
    expect(Object.fromEntries(certificate.resources.map(({ name, result }) => [name, result]))).toEqual({
      rows: 'absent',
      files: 'excepted',
    });
    expect(certificate.exceptions).toMatchObject([{ kind: 'attested', covers: ['files'] }]);
    expect(stores.dump()).toEqual({ rows: ['acme-test/1'], files: ['acme-test/1', 'acme/1'] });
  });

  it('of a later catalog before it was seen empty is named in the certificate', async () => {
    const { world, stores } = seededWorld({ resources });
    stores.before = refusing;
    const { deletionJobId: id } = await world.close('acme');
    world.deploy({ resources: { rows: resources.rows } });
    await world.actAndDrain(id, 'resume', { useCurrentCatalog: true });
    expect((await world.certificate(id)).exceptions).toMatchObject([{ name: 'files', approvedBy: OPERATOR }]);
    expect(stores.dump().rows).toEqual(['acme-test/1']);
  });
});

it('takes the aliases that a newer catalog needs, but changes none', async () => {
  const { world, stores } = seededWorld({ policy: { gracePeriod: '1d' } });
  const id = await world.submit('acme', { aliases: { crm: 'c1' } });
  world.deploy({ resources: { files: bucket('files'), org: bucket('org', { prefix: '{alias.org}/' }) } });
  stores.put('org', 'o1/1', 'o2/1');
  const resume = async (aliases) => (await world.act(id, 'resume', { useCurrentCatalog: true, aliases })).body;

  expect((await resume()).errors).toMatchObject([{ field: 'aliases.org' }]);
  expect((await resume({ org: 'o1', crm: 'c2' })).code).toBe('different-aliases');
  expect((await resume({ org: 'o1' })).state).toBe('ACCEPTED');
  await world.pass(DAY, DAY);
  expect(stores.dump()).toEqual({ files: ['acme-test/1'], org: ['o2/1'] });
});

describe('a plan', () => {
  const retain = { for: '7y', approvedBy: 'finance', inaccessibleBecause: 'Only the tax role can read it.' };
  const resources = { index: bucket('index', { derivedFrom: ['files'] }), files: bucket('files', { retain }) };
  const plan = async (world, tenantId) => (await world.call('POST', '/v1/plans', { tenantId })).body;

  it('gives counts, order, isolation and exceptions, and changes nothing', async () => {
    const { world, stores } = seededWorld({ resources });
    stores.put('index', 'acme/2');
    const before = stores.dump();
    expect(await plan(world, 'acme')).toMatchObject({
      resources: [
        { name: 'files', count: 1, complete: true, isolation: { enforcedBy: 'iam' } },
        { name: 'index', count: 2, phase: 'derived', waitsFor: ['files'] },
      ],
      exceptions: [{ name: 'files', kind: 'retain', keptFor: '7y' }],
      blockers: [],
    });
    expect([world.table.all(), world.sent, stores.dump()]).toEqual([[], [], before]);
  });

  it('names all that would block', async () => {
    const { world, stores } = seededWorld({
      policy: { protectedTenants: ['acme'] },
      settlement: { period: '1d', retention: '7y' },
    });
    const fee = {
      entryId: 'e',
      tenantId: 'acme',
      account: 'a',
      currency: 'USD',
      amount: '-1',
      effectiveAt: '2030-01-01T00:00:00Z',
    };
    await world.call('POST', '/v1/ledger/entries', { entries: [fee] });
    await world.tenant('hold', { holdId: 'case-1' });
    const reasons = async (tenantId) => (await plan(world, tenantId)).blockers.map(({ reason }) => reason);
    expect(await reasons('acne')).toEqual(['found-nowhere']);
    stores.before = drifting('s3:copy');
    expect(await reasons('acme')).toEqual(['protected', 'hold', 'debt', 'drift']);
  });

  it('says so when a store is too slow to count, and does not call the tenant absent', async () => {
    const { world, stores } = seededWorld();
    stores.before = (_operation, _target, signal) => world.time.sleep(DAY, signal);
    expect(await plan(world, 'acme')).toMatchObject({ resources: [{ complete: false }], blockers: [] });
  });

  it('for no tenant finds a misspelt prefix and a store that refuses', async () => {
    const { world, stores } = seededWorld({
      resources: { a: bucket('a', { prefix: 'x/{tenant}/' }), b: bucket('b'), c: bucket('c') },
    });
    stores.before = async (_operation, target) => {
      if (target === 'b') throw new Fault('access-denied', 'AccessDenied');
    };
    const { body } = await world.call('POST', '/v1/checks');
    expect(body.blockers).toMatchObject([
      { reason: 'refused', resource: 'b' },
      { reason: 'drift', resource: 'a' },
      { reason: 'drift', resource: 'a' },
    ]);
  });
});

it('blocks a misspelt id although its alias is right, until a person allows that', async () => {
  const resources = { files: bucket('files'), org: bucket('org', { prefix: '{alias.org}/' }) };
  const { world, stores } = seededWorld({ resources });
  stores.put('org', 'org-81/1');
  const untouched = stores.dump();
  const { deletionJobId: id, reason } = await world.close('acne', { aliases: { org: 'org-81' } });
  expect([reason, stores.dump()]).toEqual(['found-nowhere', untouched]);
  expect((await world.actAndDrain(id, 'resume', { allowEmpty: true })).state).toBe('VERIFIED');
  expect(stores.dump()).toEqual({ files: untouched.files, org: ['acme-test/1', 'acme/1'] });
});

it('takes allowEmpty for a job that has not been surveyed yet', async () => {
  const { world, stores, untouched } = seededWorld();
  const id = await world.submit('new');
  expect((await world.actAndDrain(id, 'resume', { allowEmpty: true })).state).toBe('VERIFIED');
  expect(stores.dump()).toEqual(untouched);
});
