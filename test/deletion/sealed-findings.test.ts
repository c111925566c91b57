import { randomBytes } from 'node:crypto';
import { describe, expect, it } from 'vitest';
import { jobLines } from '../../cli/jobs/render.js';
import { HOUR } from '../../lib/core/duration.js';
import { Fault } from '../../lib/core/errors.js';
import { withStoreNames } from '../../lib/core/store-names.js';
import { printed } from '../cli/support.js';
import { leaksIn } from '../support/leaks.js';
import { seededWorld } from '../support/world.js';

const word = { statement: 'Checked by hand, ticket 88.', approvedBy: 'privacy-office' };
const table = (name) => ({
  match: `postgres:${name}`,
  why: `No resource names ${name}.`,
  suggestion: { kind: 'postgres', table: name, column: 'tenant_id' },
  uncatalogued: true,
});
const answering = (wanted, answer) => async (operation) => (operation === wanted ? answer() : undefined);

async function leaks(world, id, ids = ['acme', 'globex']) {
  const { events, sent, deadLetters, runtime } = world;
  const places = { table: world.table.all(), events, sent, deadLetters, logs: runtime.logs };
  const evidence = { job: await world.job(id), audit: await world.audit(id), certificate: await world.certificate(id) };
  return leaksIn({ ...places, ...evidence }, ids);
}

describe("a finding that quotes a store's name", () => {
  const message = withStoreNames('The trigger copy_to_Globex runs on deletes.');
  const thrown = (errorClass) => () => Promise.reject(new Fault(errorClass, message));

  it.each([
    ['drift', 'drift', () => [{ match: 's3:Globex-copy', why: 'It replicates to Globex-copy.' }]],
    ['unverifiable', 'inspect', () => ({ status: 'unverifiable', why: message })],
    ['refused', 'inspect', thrown('refused')],
    ['refused', 'erase', thrown('refused')],
    ['retries-exhausted', 'erase', thrown('unavailable')],
  ])('is shown by reveal, and kept nowhere in the clear (%s, from %s)', async (reason, operation, answer) => {
    const { world, stores } = seededWorld();
    stores.before = answering(operation, answer);
    const id = await world.submit('acme');
    await world.pass(24 * HOUR, HOUR / 4);
    const job = await world.job(id);
    expect(job).toMatchObject({ reason, resource: 'files', obstacles: [{ sealed: true }] });
    expect(job.nextAction).toMatch(/closeout reveal JOB.*closeout doctor/);
    expect(await leaks(world, job.deletionJobId)).toEqual([]);
    const [obstacle] = (await world.act(job.deletionJobId, 'reveal')).body.obstacles;
    expect(obstacle.detail).toMatch(/^[ -~]*Globex[ -~]*$/);
    expect(obstacle.sealed).toBeUndefined();
  });

  it('is shown whole by doctor and plan', async () => {
    const { world, stores } = seededWorld();
    stores.before = answering('inspect', () => ({ status: 'unverifiable', why: message }));
    const replies = [
      await world.call('POST', '/v1/checks'),
      await world.call('POST', '/v1/plans', { tenantId: 'acme' }),
    ];
    for (const { body } of replies) {
      expect(body.blockers).toMatchObject([{ detail: 'The trigger copy_to_Globex runs on deletes.' }]);
    }
  });

  it("is sealed when it is a backup vault's", async () => {
    const { world, stores } = seededWorld();
    stores.backups.files = [
      { kind: 'aws-backup', what: withStoreNames('a recovery point (vault globex)'), oldestAt: 1 },
    ];
    const { deletionJobId: id } = await world.close('acme');
    expect(await leaks(world, id)).toEqual([]);
    expect((await world.act(id, 'reveal')).body.obstacles[0].detail).toContain(
      'covers a recovery point (vault globex).',
    );
  });
});

it("a message with only the catalog's names stays in the clear", async () => {
  const { world, stores } = seededWorld();
  stores.before = answering('inspect', () => ({ status: 'unverifiable', why: 'MFA Delete is on for files-bucket.' }));
  const job = await world.close('acme');
  expect(job.detail).toBe('MFA Delete is on for files-bucket.');
  expect(job.nextAction).not.toContain('reveal');
});

it('attest takes the real name or the sealed one, twice over, and the certificate lists only sealed names', async () => {
  const ignoreDrift = [{ match: 'postgres:ws_acme.totals', reason: 'Refreshed nightly.', until: '2031-01-01' }];
  const { world, stores, onlyNeighbour } = seededWorld({ policy: { ignoreDrift } });
  stores.before = answering('drift', () => ['ws_globex.a', 'ws_globex.b', 'ws_acme.totals'].map(table));
  const { deletionJobId: id, obstacles } = await world.close('acme');
  for (const name of ['postgres:ws_globex.a', 'postgres:ws_globex.a', obstacles[0].name, obstacles[1].name]) {
    await world.actAndDrain(id, 'attest', { name, ...word });
  }
  const { exceptions } = await world.certificate(id);
  const { sealedNames } = (await world.act(id, 'reveal')).body;
  expect(exceptions.map(({ kind, name }) => [kind, sealedNames[name]])).toEqual([
    ['attested', 'postgres:ws_globex.a'],
    ['attested', 'postgres:ws_globex.b'],
    ['ignored-drift', 'postgres:ws_acme.totals'],
  ]);
  expect([await leaks(world, id), stores.dump()]).toEqual([[], onlyNeighbour]);
});

it('two jobs know one finding by different names, so a guess at the name cannot be tested', async () => {
  const { world, stores } = seededWorld();
  stores.before = answering('drift', () => [table('ws_globex.a')]);
  const [first, second] = [await world.close('acme'), await world.close('acme-test')];
  expect(first.obstacles[0].name).not.toBe(second.obstacles[0].name);
});

it('an uncatalogued table comes with its suggestion as data, and nobody is told to attest it', async () => {
  const { world, stores } = seededWorld();
  const { suggestion } = table('public.notes');
  stores.before = answering('drift', () => [table('public.notes')]);
  const job = await world.close('acme');
  expect(job.nextAction).not.toMatch(/attest/i);
  expect(job.obstacles[0].suggestion).toBeUndefined();
  expect((await world.act(job.deletionJobId, 'reveal')).body.obstacles).toMatchObject([{ suggestion }]);
  expect((await world.call('POST', '/v1/checks')).body.blockers).toMatchObject([{ suggestion, uncatalogued: true }]);
});

it('a job with more findings than it can list says how many are left out', async () => {
  const { world, stores } = seededWorld();
  stores.before = answering('drift', () => Array.from({ length: 1200 }, (_, n) => table(`globex_${n}.people`)));
  const job = await world.close('acme');
  expect(job.detail).toContain('200 more findings');
  expect(job.obstacles.length + job.obstaclesOmitted).toBe(1001);
  expect(printed(jobLines(job))).toContain(`no room to list ${job.obstaclesOmitted} more obstacles`);
  // This much base64 spells four given letters now and then.
  expect(await leaks(world, job.deletionJobId, ['globex'])).toEqual([]);
});

const shape = (name, examples) => ({
  match: `s3:files-bucket:${name}/*`,
  why: `No resource finds 7 objects under ${name}.`,
  shape: `${name}/{tenant}/*`,
  count: 7,
  examples,
  suggestion: { kind: 's3', bucket: 'files-bucket', prefix: `${name}/{tenant}/` },
});

it("a finding's shape, count and examples are shown by reveal and plan, and by nothing else", async () => {
  const { world, stores } = seededWorld();
  const { match, why: _, ...details } = shape('globex-thumbs', ['globex-thumbs/acme/1.png']);
  stores.before = answering('drift', () => [{ match, why: 'Unknown.', ...details }]);
  const { deletionJobId: id, obstacles } = await world.close('acme');
  expect(Object.keys(obstacles[0]).sort()).toEqual(['detail', 'name', 'reason', 'resource', 'sealed']);
  expect(await leaks(world, id)).toEqual([]);
  expect((await world.act(id, 'reveal')).body.obstacles).toMatchObject([details]);
  expect((await world.call('POST', '/v1/plans', { tenantId: 'acme' })).body.blockers).toMatchObject([details]);
});

it("900 findings with long examples fit a task's item, and reveal still names each that the job lists", async () => {
  const { world, stores } = seededWorld();
  const noise = (bytes) => randomBytes(bytes).toString('hex');
  const findings = Array.from({ length: 900 }, () => shape(noise(30), [noise(100), noise(100), noise(100)]));
  stores.before = answering('drift', () => findings);
  const { deletionJobId: id, reason } = await world.close('acme');
  expect(reason).toBe('drift');
  expect(Math.max(...world.table.all().map((item) => JSON.stringify(item).length))).toBeLessThan(200_000);
  const { obstacles } = (await world.act(id, 'reveal')).body;
  expect(obstacles.map(({ name }) => name)).toEqual(findings.slice(0, obstacles.length).map(({ match }) => match));
  expect(obstacles[0].suggestion).toEqual(findings[0].suggestion);
});
