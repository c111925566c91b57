import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { jobObstacleLines } from '../../cli/jobs/obstacles.js';
import { usePostgres } from '../stores/postgres/fixture.js';
import { realWorld } from '../support/real-world.js';
import { printed } from './support.js';

const createDatabase = usePostgres();

test('the lines that reveal prints for uncatalogued tables make a catalog that closes the tenant', async () => {
  const children = Array.from({ length: 60 }, (_, n) => `child_${n}`);
  const db = await createDatabase(`CREATE TABLE projects (id int PRIMARY KEY, tenant_id text);
    INSERT INTO projects VALUES (1, 'acme'), (2, 'other');
    ${children.map((name) => `CREATE TABLE ${name} (project int REFERENCES projects); INSERT INTO ${name} VALUES (1), (2);`).join('')}
    CREATE TABLE plans (name text); CREATE TABLE countries (name text)`);
  const projects = db.resource('projects');
  const world = await realWorld({ resources: { projects } });
  const blocked = await world.close('acme');
  const lines = printed(jobObstacleLines((await world.act(blocked.deletionJobId, 'reveal')).body));
  expect(lines).toContain('drift: 62 tables are not in the catalog');
  expect(lines).not.toMatch(/attest/i);

  const added = parse(lines.match(/^ +[\w-]+: \{ kind: .*/gm).join('\n'));
  const noTenantData = parse(lines.match(/^ +- \{ match: .*/gm).join('\n'));
  world.deploy({ resources: { projects, ...added }, noTenantData });
  const job = await world.actAndDrain(blocked.deletionJobId, 'resume', { useCurrentCatalog: true });
  expect(job.state).toBe('VERIFIED');
  for (const name of children) expect(await db.sql(`TABLE ${name}`)).toEqual([{ project: 2 }]);
});
