import { describe, expect, it, onTestFinished } from 'vitest';
import { SECOND } from '../../lib/core/duration.js';
import { Fault } from '../../lib/core/errors.js';
import { scanItems } from '../../lib/stores/coverage/scan.js';
import { s3Kind } from '../../lib/stores/s3/kind.js';
import { leaksIn } from '../support/leaks.js';
import { bucket, seededWorld, World } from '../support/world.js';

const word = { statement: 'Checked by hand, ticket 88.', approvedBy: 'privacy-office' };
const scansIn = ({ calls }) => calls.filter((call) => call.startsWith('scan')).length;

describe('a wrong catalog', () => {
  it.each([{}, { mayBeEmpty: true }])(
    'blocks a misspelt prefix before any erase, until it is fixed (%o)',
    async (more) => {
      const files = bucket('files', { prefix: 'tenats/{tenant}/', owner: 'storage', ...more });
      const { world, stores, untouched, onlyNeighbour } = seededWorld({ resources: { rows: bucket('rows'), files } });
      const { deletionJobId: id, ...job } = await world.close('acme');
      expect(job).toMatchObject({ state: 'BLOCKED', reason: 'drift', resource: 'files', owner: 'storage' });
      expect((await world.actAndDrain(id, 'resume')).reason).toBe('drift');
      expect(stores.dump()).toEqual(untouched);

      world.deploy({ resources: { rows: bucket('rows'), files: bucket('files') } });
      const fixed = await world.actAndDrain(id, 'resume', { useCurrentCatalog: true });
      expect(fixed).toMatchObject({ state: 'VERIFIED', exceptions: [] });
      expect(stores.dump()).toEqual(onlyNeighbour);
    },
  );

  it('blocks on one stray key late in a scan that takes many invocations', async () => {
    const { world, stores } = seededWorld({ resources: { files: bucket('files', { readsPerSecond: 10 }) } });
    stores.put('files', ...Array.from({ length: 3000 }, (_, n) => `globex/${n}`), 'globex/acme/stray');
    const [before, startedAt] = [stores.dump(), world.now];
    expect(await world.close('acme')).toMatchObject({ state: 'BLOCKED', phase: 'survey', reason: 'drift' });
    expect(stores.dump()).toEqual(before);
    expect([scansIn(stores), world.now - startedAt >= 300 * SECOND]).toEqual([301, true]);
  });

  it('blocks at the end on a stray that appears while the job runs', async () => {
    const { world, stores } = seededWorld();
    const id = await world.submit('acme');
    await world.drain(({ queue }) => queue === 'primary');
    stores.put('files', 'acme.zip');
    await world.drain();
    expect(await world.job(id)).toMatchObject({ state: 'BLOCKED', phase: 'verify', reason: 'drift' });
    expect([await world.certificate(id), stores.dump().files]).toEqual([404, ['acme-test/1', 'acme.zip']]);
  });
});

it('keeps jobs that search for themselves to one rate, and books their small pages together', async () => {
  const [rate, pageSize, tenants] = [500, 10, ['acme', 'globex', 'initech', 'umbrella']];
  const { sharedScan } = s3Kind;
  s3Kind.sharedScan = undefined;
  onTestFinished(() => void Object.assign(s3Kind, { sharedScan }));
  const world = new World({ resources: { files: bucket('files', { readsPerSecond: rate }) } });
  const kept = Array.from({ length: 1000 }, (_, n) => `stays/${n}`).sort();
  world.stores.put('files', ...kept, ...tenants.map((id) => `${id}/1`));
  const readAt = [];
  const { openCoverage } = world.deps;
  world.deps.openCoverage = (...request) => {
    const coverage = openCoverage(...request);
    const page = (cursor, _limit, signal) => readAt.push(world.now) && coverage.page(cursor, pageSize, signal);
    return { ...coverage, page };
  };
  for (const id of tenants) await world.submit(id);
  await world.drainTogether();

  expect(world.stores.dump()).toEqual({ files: kept });
  const busiest = Math.max(...readAt.map((from) => readAt.filter((at) => at >= from && at < from + 4 * SECOND).length));
  expect((busiest * pageSize) / (4 * rate)).toBeCloseTo(1.05, 1);
  expect(world.table.all().find(({ sk }) => sk === 'RATE').version).toBeLessThan(readAt.length / 4);
});

it('does not certify what the eraser and the inspector both miss', async () => {
  const { world, stores, untouched } = seededWorld();
  stores.matching = () => [];
  const job = await world.close('acme', { allowEmpty: true });
  expect([job.state, job.reason, stores.dump()]).toEqual(['FAILED', 'residue', untouched]);
});

describe('a store that is wholly empty', () => {
  const resources = { rows: bucket('rows'), files: bucket('files') };

  it.each([
    [undefined, { state: 'BLOCKED', reason: 'unproven', resource: 'files' }],
    [true, { state: 'VERIFIED' }],
  ])('with mayBeEmpty %s leaves the job %o', async (mayBeEmpty, job) => {
    const { world, stores } = seededWorld({ resources: { ...resources, files: bucket('files', { mayBeEmpty }) } });
    stores.keysOf('files').clear();
    expect(await world.close('acme')).toMatchObject(job);
    expect(stores.dump().rows).toContain('acme-test/1');
  });

  it('does not block the job that emptied it', async () => {
    const { world, stores } = seededWorld({ resources });
    stores.keysOf('files').delete('acme-test/1');
    expect((await world.close('acme')).state).toBe('VERIFIED');
    expect(stores.dump()).toEqual({ rows: ['acme-test/1'], files: [] });
  });
});

it("asks other stores whether a longer id is a tenant's", async () => {
  const resources = { rows: bucket('rows'), files: bucket('files', { prefix: 't/{tenant}/' }) };
  const noTenantData = [{ match: 's3:files-bucket:logs/*', reason: 'Access logs.' }];
  for (const [key, state] of [
    ['logs/acme-test.gz', 'VERIFIED'],
    ['logs/acme-2030.gz', 'BLOCKED'],
  ]) {
    const { world, stores } = seededWorld({ resources, noTenantData });
    stores.keysOf('files').clear();
    stores.put('files', key);
    expect((await world.close('acme')).state).toBe(state);
    expect(stores.dump().rows).toContain('acme-test/1');
  }
});

it('seals the name of the field in which a search found the tenant', async () => {
  const { world, stores, untouched } = seededWorld();
  const member = { on: 'tenats', template: '{tenant}', couldBe: () => true };
  const items = [{ key: 'globex/1', keys: [['key', 'globex/1']], fields: [['shares.zanzibar', 'acme']] }];
  const source = {
    ...{ store: 's3:files', noun: 'item', notSearched: [], suggest: () => undefined, close: async () => {} },
    rules: async () => [
      { resource: 'files', tests: [], member },
      { resource: 'files', tests: [{ on: 'key', template: '{tenant}/', match: 'prefix' }] },
    ],
    page: async () => ({ items }),
  };
  world.deps.openCoverage = ({ subject, links }, search) =>
    scanItems(source, { subject, links, tenantIds: 'text', isDeclared: () => false }, search);
  const job = await world.close('acme');
  expect([job.reason, stores.dump()]).toEqual(['unproven', untouched]);
  expect(leaksIn({ job, table: world.table.all(), events: world.events }, ['zanzibar'])).toEqual([]);
  expect((await world.act(job.deletionJobId, 'reveal')).body.obstacles[0].detail).toContain('shares.zanzibar');
});

describe('the certificate', () => {
  it('states what was searched and declared, after one scan of a store before the erase and one after', async () => {
    const resources = {
      files: bucket('files', { prefix: 't/{tenant}/' }),
      thumbs: bucket('files', { prefix: 'thumbs/{tenant}/' }),
    };
    const noTenantData = [{ match: 's3:files-bucket:public/*', reason: 'Logos of our own.' }];
    const { world, stores } = seededWorld({ resources, noTenantData });
    stores.places.clear();
    stores.put('files', 't/7/a', 't/77/7', 'public/7.png');
    const certificate = await world.certificate((await world.close('7')).deletionJobId);
    expect(certificate).toMatchObject({
      declared: noTenantData,
      searches: [
        { resources: ['files', 'thumbs'], result: 'searched', items: 2, declared: 1, onlyWhereNamed: ['{tenant}'] },
      ],
    });
    expect([scansIn(stores), stores.dump().files]).toEqual([2, ['public/7.png', 't/77/7']]);
  });

  it('says that a store refused the search, once a person has attested that', async () => {
    const { world, stores, untouched, onlyNeighbour } = seededWorld();
    stores.before = async (operation) => {
      if (operation === 'scan') throw new Fault('access-denied', 'AccessDenied');
    };
    const { deletionJobId: id, obstacles } = await world.close('acme');
    expect([obstacles, stores.dump()]).toMatchObject([[{ reason: 'drift', name: 'unsearched:files' }], untouched]);
    await world.actAndDrain(id, 'attest', { name: 'unsearched:files', ...word });
    expect(await world.certificate(id)).toMatchObject({
      resources: [{ result: 'absent' }],
      searches: [{ result: 'not-searched' }],
      exceptions: [{ kind: 'attested', name: 'unsearched:files' }],
    });
    expect(stores.dump()).toEqual(onlyNeighbour);
  });
});
