import { describe, expect, test } from 'vitest';
import { closing } from './closing.js';
import { saying } from './product.js';

const PROJECTS = `CREATE TABLE projects (id int PRIMARY KEY, tenant_id text);
  INSERT INTO projects VALUES (1, 'acme'), (2, 'other');`;
const RETAINED = { retain: { for: '7y', approvedBy: 'Legal', inaccessibleBecause: 'Archived' } };

/** What blocks an erasure, on any SQL server. */
export function obstacleCases(createDatabase) {
  describe("a tenant's rows", () => {
    test('O2: blocks on a row that holds the id where no way looks, and closes once anyOf does', async () => {
      const db =
        await createDatabase(`${PROJECTS} CREATE TABLE trail ("tenantId" text, project int REFERENCES projects);
      INSERT INTO trail VALUES ('acme', 1), ('acme', NULL), ('acme', NULL), ('other', NULL), ('acme', 2)`);
      const jobWith = (way) => closing({ projects: db.resource('projects'), trail: db.resource('trail', way) });
      const job = jobWith({ through: 'projects' });
      await job.refresh();
      expect((await job.scan()).findings).toMatchObject([{ count: 3, suggestion: { column: 'tenantId' } }]);
      await jobWith({ anyOf: [{ through: 'projects' }, { column: 'tenantId' }] }).close();
      expect(await db.dump('trail')).toEqual(['0(other,)']);
    });

    test.each([
      ['NULL', {}, [], 'No locator gives them.*through: projects.*anyOf'],
      ["'other'", {}, [], "another tenant's"],
      ["'acme'", RETAINED, [], 'retained'],
      ["'acme'", { set: { note: null } }, [], 'under set'],
      ['NULL', undefined, [], 'No resource with the same secret'],
      ['NULL', undefined, ['keys'], 'noTenantData'],
    ])(
      'O6: says why referring rows of %s would stay, under %j %j, and leaves both',
      async (owner, fields, declared, why) => {
        const db = await createDatabase(`${PROJECTS} INSERT INTO projects VALUES (3, 'acme');
      CREATE TABLE "keys" (tenant_id text, project int REFERENCES projects ON DELETE CASCADE, note text);
      INSERT INTO "keys" (tenant_id, project) VALUES (${owner}, 1), (${owner}, 1), ('other', 2)`);
        const before = await db.dump('"keys"');
        const resources = { projects: db.resource('projects'), ...(fields && { keys: db.resource('keys', fields) }) };
        const job = closing(resources, 'acme', { declared });
        expect(await job.survey()).toMatchObject({ projects: saying('2 rows of public.keys', why) });
        expect(await job.erase({ members: ['projects'] })).toEqual({ projects: 1 });
        expect(await db.dump('"keys"', 'projects')).toEqual([...before, '1(1,acme)', '1(2,other)']);
      },
    );

    test("blocks on nobody's row that names one of the tenant's in a column with no foreign key", async () => {
      const db = await createDatabase(`${PROJECTS} CREATE TABLE hooks (tenant_id text, project_id int);
      CREATE TABLE links (tenant_id text, project_id int, project_type text);
      INSERT INTO hooks VALUES ('other', 1), (NULL, 2), (NULL, NULL); INSERT INTO links VALUES (NULL, 1, 'Old')`);
      const job = closing(Object.fromEntries(['projects', 'hooks', 'links'].map((name) => [name, db.resource(name)])));
      expect(await job.scan()).toMatchObject({ findings: [], ownerless: 3 });
      await db.sql('INSERT INTO hooks VALUES (NULL, 1)');
      expect((await job.scan()).findings).toMatchObject([
        { count: 1, suggestion: { table: 'public.hooks', column: 'project_id', value: '{projects.id}' } },
      ]);
    });
  });

  describe('structure', () => {
    test('O12: passes a numeric alias, an empty table, and a retained child that set detaches', async () => {
      const db = await createDatabase(`${PROJECTS} CREATE TABLE legacy (org int);
      CREATE TABLE bills (tenant_id text, project int REFERENCES projects);
      CREATE TABLE tasks (project int REFERENCES projects); INSERT INTO tasks VALUES (NULL)`);
      const resources = {
        projects: db.resource('projects'),
        legacy: db.resource('legacy', { column: 'org', value: '{alias.org}' }),
        bills: db.resource('bills', RETAINED),
        detach: db.resource('bills', { through: 'projects', set: { project: null } }),
        tasks: db.resource('tasks', { through: 'projects' }),
      };
      const job = closing(resources);
      for (const name of Object.keys(resources)) {
        expect(await job.describe(name)).toEqual({ referencedBy: name === 'projects' ? ['detach', 'tasks'] : [] });
      }
    });
  });
}
