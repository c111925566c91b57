import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { jobObstacleLines } from '../../cli/jobs/obstacles.js';
import { planLines } from '../../cli/jobs/plan.js';
import { Progress } from '../../cli/jobs/progress.js';
import { exceptionLines, jobLines } from '../../cli/jobs/render.js';
import { exception } from '../evidence/certificates.js';
import { bucket, seededWorld } from '../support/world.js';
import { printed } from './support.js';

const numbered = (count, prefix) => Array.from({ length: count }, (_, n) => `${prefix}_${n}`);
const widthOf = (text) => Math.max(...text.split('\n').map(({ length }) => length));

function finding(table, way?) {
  const suggestion = way && { kind: 'postgres', table, ...parse(`{ ${way} }`) };
  return { match: `postgres:${table}`, why: `No resource names ${table}.`, uncatalogued: true, suggestion };
}

async function blockedBy(findings) {
  const { world, stores } = seededWorld();
  stores.before = async (operation) => (operation === 'drift' ? findings : undefined);
  const job = await world.close('acme');
  const reveal = printed(jobObstacleLines((await world.act(job.deletionJobId, 'reveal')).body));
  return {
    status: printed(jobLines(job)),
    reveal,
    doctor: printed(planLines((await world.call('POST', '/v1/checks')).body)),
  };
}

test('each of 150 uncatalogued tables gets one line to paste, and nobody is told to attest', async () => {
  const way = 'column: "project_id", value: "{projects.id}"';
  const [linked, unknown] = [[...numbered(99, 'public.child'), 'public."a }. b"'], numbered(50, 'public.lookup')];
  const { status, reveal, doctor } = await blockedBy([
    ...linked.map((table) => finding(table, way)),
    ...unknown.map((table) => finding(table)),
  ]);
  for (const text of [reveal, doctor]) {
    expect(text).toContain('drift: 150 tables are not in the catalog');
    for (const table of linked)
      expect(text).toContain(`: { kind: "postgres", table: ${JSON.stringify(table)}, ${way} }\n`);
    for (const table of unknown) expect(text).toContain(`  - { match: "postgres:${table}", reason: WHY }\n`);
    expect(text.split('\n').length).toBeLessThan(185);
    expect(text).not.toMatch(/attest/i);
  }
  expect(widthOf(status)).toBeLessThanOrEqual(120);
  expect(status).not.toMatch(/attest|child_/i);
  expect(status).toMatch(
    /150 .* not in the catalog.*closeout reveal .*noTenantData, and deploy.*closeout doctor.*closeout resume \S+ --use-current-catalog\n$/s,
  );
});

test('a few tables, and any other finding among many tables, keep their whole explanation', async () => {
  const one = finding('public.tasks', 'through: "projects"');
  expect((await blockedBy([one])).reveal).toContain(one.why);

  const view = { match: 'postgres:public.totals', why: 'public.totals is a materialised view.' };
  const { reveal } = await blockedBy([...numbered(9, 'public.t').map((table) => finding(table)), view]);
  expect(reveal).toContain(view.why);
});

test('many obstacles share one attest command', async () => {
  const { status } = await blockedBy(numbered(30, 's3:copy').map((match) => ({ match, why: 'A stray copy.' })));
  expect(status.match(/^drift: sealed:s3:/gm)).toHaveLength(30);
  expect(status.match(/closeout attest .*/g)).toEqual([expect.stringMatching(/--name "\$\{OBSTACLE:\?\}"/)]);
});

test("a resource that was added after the job began is attested by its obstacle's name", async () => {
  const { world, stores } = seededWorld();
  const id = await world.submit('acme');
  world.deploy({ resources: { files: bucket('files'), notes: bucket('notes') } });
  stores.put('notes', 'acme/1');
  await world.drain();
  expect(printed(jobLines(await world.job(id)))).toMatch(
    /drift: added:notes \(not in the job's catalog\).*covers that data too:\n.*--use-current-catalog.*--name=added:notes/s,
  );
});

test('a plan of 1,000 resources has a short line for each, and few others', () => {
  const names = numbered(1000, 'customer_table');
  const resources = names.map((name, n) => ({
    name,
    location: `postgres:public.${name}`,
    phase: 'primary',
    step: n === 999 ? 2 : 1,
    waitsFor: n === 999 ? names.slice(0, 999) : [],
    isolation: { enforcedBy: 'query', detail: 'Every statement names the tenant.' },
    count: 1,
    complete: n < 500,
  }));
  const exceptions = [{ name: 'snapshots', kind: 'declared', covers: names, keptFor: '35d' }];
  const text = printed(
    planLines({ catalogVersion: 'v', eraseAfter: '', resources, searches: [], exceptions, blockers: [] }),
  );
  expect(text.match(/postgres:public\.\w+$/gm)).toHaveLength(1000);
  expect(text.split('\n').length).toBeLessThan(1020);
  expect(widthOf(text)).toBeLessThanOrEqual(120);
});

test('an exception names all that it covers, on short lines', () => {
  const covers = numbered(300, 'table');
  const text = printed(exceptionLines({ exceptions: [exception({ covers })] }));
  expect(text.match(/table_\d+/g)).toEqual(covers);
  expect(widthOf(text)).toBeLessThanOrEqual(120);
});

test('the progress of a large job leaves out the resources that held nothing', () => {
  const resources = numbered(200, 'table').map((name, n) => ({ name, state: 'erased', deleted: n === 7 ? 4 : 0 }));
  const text = printed(new Progress().linesFor({ state: 'RUNNING', phase: 'primary', resources }, 0));
  expect(text.match(/table_.*/g)).toEqual(['table_7: 4 deleted']);
});
