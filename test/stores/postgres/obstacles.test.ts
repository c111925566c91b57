import { expect, test } from 'vitest';
import { closing } from '../sql/closing.js';
import { obstacleCases } from '../sql/obstacles.js';
import { saying } from '../sql/product.js';
import { usePostgres } from './fixture.js';

const createDatabase = usePostgres();

const PROJECTS = `CREATE TABLE projects (id int PRIMARY KEY, tenant_id text);
  INSERT INTO projects VALUES (1, 'acme'), (2, 'other');`;
const RETAINED = { retain: { for: '7y', approvedBy: 'Legal', inaccessibleBecause: 'Archived' } };

obstacleCases(createDatabase);

test('O9: leaves a row with a large object, unless lo_manage unlinks it', async () => {
  const db = await createDatabase(`CREATE EXTENSION lo; CREATE TABLE files (tenant_id text, body lo);
      INSERT INTO files VALUES ('acme', lo_from_bytea(0, 'a')), ('acme', NULL), ('other', lo_from_bytea(0, 'b'))`);
  const job = closing({ files: db.resource('files', { allowTriggers: ['unlink'] }) });
  expect(await job.survey()).toEqual({ files: saying('1 row of public.files', 'large object') });
  expect(await job.erase()).toEqual({ files: 1 });
  await db.sql(`CREATE TRIGGER unlink BEFORE UPDATE OR DELETE ON files FOR EACH ROW EXECUTE FUNCTION lo_manage(body);
      ALTER ROLE ${db.eraser} SET lo_compat_privileges = on`);
  expect(await job.close()).toEqual({ files: 1 });
  expect(await db.sql(`SELECT encode(lo_get(oid), 'escape') AS body FROM pg_largeobject_metadata`)).toEqual([
    { body: 'b' },
  ]);
});

test('O10: blocks on an id that the column holds equal, and does not erase it', async () => {
  const db = await createDatabase(`CREATE EXTENSION citext; CREATE TABLE t (tenant_id citext);
      INSERT INTO t VALUES ('acme'), ('Acme'), ('other')`);
  const job = closing({ t: db.resource('t') });
  expect(await job.erase()).toEqual({ t: 1 });
  expect(await job.survey()).toEqual({ t: saying('1 row', 'letter case') });
  expect(await db.dump('t')).toEqual(['0(Acme)', '0(other)']);
});

test('says which declared table it cannot read', async () => {
  const db = await createDatabase(`${PROJECTS} CREATE TABLE plans (project int REFERENCES projects)`);
  await db.sql(`REVOKE ALL ON plans FROM ${db.reader}`);
  const job = closing({ projects: db.resource('projects') }, 'acme', { declared: ['plans'] });
  expect(await job.survey()).toEqual({ projects: saying('public.plans', 'cannot read') });
});

test('names what is wrong with a resource for every tenant', async () => {
  const db = await createDatabase(`${PROJECTS} CREATE VIEW v AS TABLE projects;
      CREATE TABLE t (tenant_id text, n int NOT NULL, mail text UNIQUE, "ownerId" int, "ownerType" text, tags text[]);
      CREATE TABLE bills (tenant_id text, project int REFERENCES projects);
      CREATE RULE keep AS ON UPDATE TO bills DO INSTEAD NOTHING`);
  for (const [table, fields, problem, more] of [
    ['v', {}, 'a view'],
    ['t', { column: 'missing' }, 'no column named missing'],
    ['t', { where: { missing: 1 } }, 'no column named missing'],
    ['t', { where: { n: 'many' } }, 'does not fit'],
    ['t', { through: 'projects' }, 'no foreign key'],
    ['t', { column: 'ownerId' }, 'where: { ownerType'],
    ['t', { set: { missing: null } }, 'no column named missing'],
    ['t', { set: { n: null } }, 'NOT NULL'],
    ['t', { set: { n: 'many' } }, 'does not fit'],
    ['t', { set: { mail: 'x' } }, 'unique'],
    ['projects', { set: { id: 0 } }, 'a foreign key points at it'],
    ['bills', { set: { project: null } }, 'rule keep rewrites updates'],
    ['bills', RETAINED, 'Retain projects as long'],
    ['t', {}, 'no column named gone', { linkedFields: { it: ['gone'] } }],
    ['t', {}, 'has the type _text', { linkedFields: { it: ['tags'] } }],
    ['t', {}, 'noTenantData declares', { declared: ['t'] }],
  ]) {
    const job = closing({ it: db.resource(table, fields), projects: db.resource('projects') }, 'acme', more);
    expect((await job.describe('it')).problem).toContain(problem);
  }
});

test('O5, O11: every table is covered or declared, and a finding says what to add', async () => {
  const db = await createDatabase(`CREATE TABLE bodies (id int PRIMARY KEY);
    CREATE TABLE docs (id int PRIMARY KEY, tenant_id text, body int REFERENCES bodies) PARTITION BY HASH (id);
    CREATE TABLE docs0 PARTITION OF docs FOR VALUES WITH (MODULUS 1, REMAINDER 0);
    CREATE TABLE later ("tenantId" text) PARTITION BY LIST ("tenantId"); CREATE TABLE rest PARTITION OF later DEFAULT;
    CREATE TABLE notes (doc int REFERENCES docs); CREATE TABLE uploads (doc_id int); INSERT INTO uploads VALUES (1), (2);
    CREATE VIEW plain AS TABLE docs; CREATE MATERIALIZED VIEW report AS SELECT id FROM plain;
    CREATE TABLE plans (id int); CREATE SCHEMA ws_acme; CREATE TABLE ws_acme.people (id int);
    CREATE EXTENSION citext; CREATE TABLE owned (id int); ALTER EXTENSION citext ADD TABLE owned`);
  const found = await closing({ docs: db.resource('docs') }, 'acme', { declared: ['plans'] }).drift();
  const adding = (table, way) => [`postgres:public.${table}`, { kind: 'postgres', table: `public.${table}`, ...way }];
  expect(found.map(({ match, suggestion }) => [match, suggestion])).toEqual([
    adding('bodies', { column: 'id', value: '{docs.body}' }),
    adding('later', { column: 'tenantId' }),
    adding('notes', { through: 'docs' }),
    ['postgres:public.report', undefined],
    adding('uploads', { column: 'doc_id', value: '{docs.id}' }),
    ['postgres:ws_acme.people', { kind: 'postgres', schema: 'ws_{tenant}' }],
  ]);
  expect(found.map(({ count }) => count)).toEqual([0, 0, 0, undefined, 2, undefined]);
  expect(found[2].why).toContain('refers to public.docs. Add one with { table: "public.notes", through: "docs" }');
});

test('a foreign table is a finding until it is declared', async () => {
  const db = await createDatabase(`CREATE TABLE docs (tenant_id text);
    CREATE FOREIGN DATA WRAPPER nowhere; CREATE SERVER archive FOREIGN DATA WRAPPER nowhere;
    CREATE FOREIGN TABLE old_docs (tenant_id text) SERVER archive`);
  const drift = (declared) => closing({ docs: db.resource('docs') }, 'acme', { declared }).drift();
  expect(await drift([])).toEqual([{ match: 'postgres:public.old_docs', why: expect.stringContaining('foreign') }]);
  expect(await drift(['old_docs'])).toEqual([]);
});
