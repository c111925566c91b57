import { describe, expect, test } from 'vitest';
import { coverage } from '../harness.js';
import { closing } from './closing.js';
import { productOn } from './product.js';

const RETAINED = { retain: { for: '7y', approvedBy: 'Legal', inaccessibleBecause: 'Archived' } };

/** The tenant, a neighbour, and one whose id extends the tenant's. They have the projects 1, 2 and 3. */
const base = (id) => `CREATE TABLE orgs (id text PRIMARY KEY); CREATE TABLE projects (id int PRIMARY KEY, org_id text);
  INSERT INTO orgs VALUES ('${id}'), ('other'), ('${id}-eu');
  INSERT INTO projects VALUES (1, '${id}'), (2, 'other'), (3, '${id}-eu');`;

export const summary = ({ findings }) =>
  findings.map(({ match, count }) => `${match.replace(/(postgres|mysql):(public.)?/, '')} ${count ?? ''}`.trim());

export const holding = (column, ...values) =>
  `CREATE TABLE it (${column}); INSERT INTO it VALUES ${values.map((value) => `(${value})`).join(', ')};`;
const LINKED = { column: 'project_id', value: '{projects.id}' };

export function scansOn(createDatabase) {
  /** `it` is the table under test. Without `fields` it is declared. */
  async function jobFor(definition, fields, { id = 'acme', more = {} } = {}) {
    const db = await createDatabase(`${base(id)} ${definition}`);
    const resources = {
      orgs: db.resource('orgs', { column: 'id' }),
      projects: db.resource('projects', { column: 'org_id' }),
      ...(fields && { it: db.resource('it', fields) }),
      ...Object.fromEntries(Object.entries(more).map(([name, { table, ...rest }]) => [name, db.resource(table, rest)])),
    };
    const job = closing(resources, id, { declared: fields ? [] : ['it'] });
    await job.refresh();
    return { db, job };
  }

  /** The findings before the erase. Where there are none, there must be none after it, nor any own row. */
  async function findingsFor(...given) {
    const { job } = await jobFor(...given);
    const before = summary(await job.scan());
    if (before.length > 0) return before;
    await job.close();
    const after = await job.scan({ hasErased: true });
    expect([after.findings, after.own]).toEqual([[], {}]);
    return before;
  }

  return { jobFor, findingsFor };
}

/** What coverage finds and lets be, on any SQL server. */
export function coverageCases(createDatabase) {
  const { jobFor, findingsFor } = scansOn(createDatabase);

  describe('a declared table', () => {
    test("may hold longer words, and another tenant's longer id", async () => {
      const values = [`'acmes éacme acme2'`, `'ACME-EU'`, `'x/acme-eu.zip'`, `repeat('acme-eu ', 5000)`];
      expect(await findingsFor(holding('body text', ...values))).toEqual([]);
    });

    test('counts every row that holds the id, where they are more than the server may send at once', async () => {
      const digits = Array.from({ length: 30 }, (_, n) => `(${n})`).join(', ');
      const { job } = await jobFor(`CREATE TABLE d (n int); INSERT INTO d VALUES ${digits};
        CREATE TABLE it (id int PRIMARY KEY, body text);
        INSERT INTO it SELECT a.n * 900 + b.n * 30 + c.n, 'acme' FROM d a, d b, d c; DROP TABLE d`);
      const report = await job.scan({ limit: 50_000 });
      expect([summary(report), report.declared]).toEqual([['id:it.body 27000'], 27_000]);
    });

    test('leaves a longer id that this database does not know to the other stores', async () => {
      const { job } = await jobFor(holding('body text', `'acme-us'`));
      expect((await job.scan()).findings).toMatchObject([{ unless: [{ tenants: ['acme-us'] }] }]);
    });

    test('gives the key of a row and a way to it, and no other value', async () => {
      const { job } = await jobFor(
        holding('id int PRIMARY KEY, owner text, note text', `5, 'org:ACME', 'acme is secret'`),
      );
      const report = await job.scan();
      expect(report).toMatchObject({ items: 7, declared: 1, own: { orgs: 1, projects: 1 }, hasStructure: true });
      expect(report.findings[0]).toMatchObject({
        examples: ['5'],
        suggestion: { table: 'public.it', column: 'owner', value: 'org:{tenant|upper}' },
      });
      expect(JSON.stringify(report)).not.toContain('secret');
    });
  });

  describe('a catalogued table', () => {
    const NOTES = 'id text PRIMARY KEY, tenant_id text, project_id int, body text';

    test.each([
      ["a neighbour's ordinary column", `'a', 'other', 1, 'moved from acme'`, []],
      ["a longer id in a neighbour's key", `'acme-eu:1', 'acme-eu', 3, NULL`, []],
      ["its own row's key", `'acme:1', 'acme', 1, 'acme'`, []],
      ["a neighbour's key", `'acme:1', 'other', 2, NULL`, ['id:it.id 1']],
      ["nobody's row", `'a', NULL, NULL, 'for acme'`, ['id:it.body 1']],
      ["nobody's row, by one of its keys", `'a', NULL, 1, NULL`, ['id:it.project_id 1']],
      ["nobody's row, by a neighbour's key", `'a', '', 2, NULL`, []],
      ['the tenant column, in another letter case', `'a', 'Acme', NULL, NULL`, ['case:it.tenant_id 1']],
      ['a tenant column that fits no id', `'a', 'org:other', NULL, NULL`, ['unfit:it.tenant_id 1']],
    ])('judges %s', async (_, row, expected) => {
      expect(await findingsFor(holding(NOTES, row, `'z', 'other', 2, NULL`), {})).toEqual(expected);
    });

    test("counts the rows that are nobody's, and follows links and keys up to a tenant to say so", async () => {
      const { job } = await jobFor(
        `INSERT INTO projects VALUES (4, NULL); ${holding('id int PRIMARY KEY, project_id int, body text', `1, 1, 'acme'`, `2, 2, 'acme'`, `4, 4, ''`, `5, 9, ''`)}
      CREATE TABLE parts (it int REFERENCES it, body text); INSERT INTO parts VALUES (1, 'acme'), (2, 'acme'), (4, 'acme')`,
        LINKED,
        { more: { parts: { table: 'parts', through: 'it' } } },
      );
      const report = await job.scan();
      expect([summary(report), report.ownerless]).toEqual([['id:parts.body 1'], 4]);
    });

    test('counts the rows that a link still finds once their source is gone', async () => {
      const { db, job } = await jobFor(holding('project_id int', 1, 1, 2), LINKED);
      await job.erase();
      await db.sql('INSERT INTO it VALUES (1)');
      expect(await job.scan({ hasErased: true })).toMatchObject({ findings: [], own: { it: 1 } });
    });

    test.each([
      ['overwritten', { set: { name: 'erased' } }],
      ['detached', { set: { tenant_id: null } }],
      ['retained', RETAINED],
    ])('lets %s rows keep the id, before and after the erase', async (name, fields) => {
      const rows = [`'bob@acme.com', 'acme', 'Bob'`, `'eve', 'other', 'from acme'`];
      const { job } = await jobFor(holding('email text PRIMARY KEY, tenant_id text, name text', ...rows), fields);
      expect((await job.scan()).findings).toEqual([]);
      await job.erase(name === 'retained' ? { members: ['orgs', 'projects'] } : {});
      const { findings, own } = await job.scan({ hasErased: true });
      expect([findings, own]).toEqual([[], {}]);
    });

    test('lets a shared row keep the id, even in its key', async () => {
      const definition = `${holding('email text PRIMARY KEY, bio text', `'bob@acme.com', 'acme'`, `'al@acme.com', ''`)}
      CREATE TABLE members (tenant_id text, email text REFERENCES it (email));
      INSERT INTO members VALUES ('acme', 'bob@acme.com'), ('other', 'bob@acme.com'), ('acme', 'al@acme.com')`;
      const more = { members: { table: 'members' } };
      expect(await findingsFor(definition, { column: 'email', value: '{members.email}' }, { more })).toEqual([]);
    });

    test("lets another generation's rows keep the id", async () => {
      const definition = holding(
        'id text PRIMARY KEY, tenant_id text, gen int',
        `'acme:1', 'acme', 1`,
        `'acme:2', 'acme', 2`,
      );
      expect(await findingsFor(definition, { generationField: 'gen' })).toEqual([]);
    });
  });

  test('follows indexed links on the server, and still counts own rows, orphans and keys that hold the id', async () => {
    const { job } = await jobFor(
      `CREATE TABLE it (id int PRIMARY KEY, project_id int); INSERT INTO it VALUES (1, 1), (2, 2), (3, 3), (4, 9);
      CREATE TABLE parts (name text PRIMARY KEY, it_id int, body text);
      INSERT INTO parts VALUES ('a', 1, 'acme'), ('b', 1, ''), ('c', 2, 'acme'), ('acme/d', 2, ''), ('e', 4, 'acme');
      CREATE TABLE seats (tenant_id text, login text); CREATE INDEX seats_login ON seats (login);
      INSERT INTO seats VALUES ('other', 'both'), ('acme', 'both'), ('acme', 'ours'), ('other', 'theirs');
      CREATE TABLE people (login text, bio text);
      INSERT INTO people VALUES ('both', 'acme'), ('ours', 'acme'), ('theirs', 'acme'), ('gone', 'acme');`,
      LINKED,
      {
        more: {
          parts: { table: 'parts', column: 'it_id', value: '{it.id}' },
          seats: { table: 'seats' },
          people: { table: 'people', column: 'login', value: '{seats.login}' },
        },
      },
    );
    const report = await job.scan();
    expect(summary(report).sort()).toEqual(['id:parts.body 1', 'id:parts.name 1', 'id:people.bio 1']);
    expect(report).toMatchObject({ own: { parts: 2, people: 1 }, ownerless: 3 });
  });

  test('asks another store whose a row is, and whether its link is borne out', async () => {
    const db = await createDatabase(holding('login text, bio text', `'eve', 'from acme'`));
    const store = db.store('it', { column: 'login', value: '{people.username}' });
    const doubt = { resource: 'it', way: 0, values: ['eve'] };
    const report = await coverage(store, 'acme');
    expect(summary(report)).toEqual(['id:it.bio 1', 'misread:it 1']);
    expect(report.findings.map(({ unless }) => unless)).toEqual([
      [{ named: 'all', ...doubt }],
      [{ named: 'any', ...doubt }],
    ]);
    expect((await coverage(store, 'acme', { values: { 'it/0': { own: ['eve'] } } })).findings).toEqual([]);
  });

  describe('a misspelt resource', () => {
    test.each([
      [
        'value',
        'tenant_id text',
        [`'org:acme'`, `'org:other'`],
        { value: 'orgs:{tenant}' },
        ['unfit:it.tenant_id 2', 'id:it.tenant_id 1'],
      ],
      ['value that lacks a prefix', 'tenant_id text', [`'org_acme'`, `'org_other'`], {}, ['misread:it']],
      ['where', 'ref int, kind text', [`1, 'a'`], { ...LINKED, column: 'ref', where: { kind: 'b' } }, ['misread:it 1']],
      ['link', 'ref int', [8, 9], { ...LINKED, column: 'ref' }, ['misread:it 2']],
      [
        'column, beside one named for tenants',
        'author text, org_id text',
        [`'bob', 'acme'`],
        { column: 'author' },
        ['id:it.org_id 1'],
      ],
      [
        'column, which names no tenant',
        'author text, firm text',
        [`'bob', 'acme'`],
        { column: 'author' },
        ['misread:it'],
      ],
      ['column', 'tenant_id text, owner text', [`NULL, 'acme'`], {}, ['id:it.owner 1']],
    ])('is found by its %s', async (_, columns, rows, fields, expected) => {
      expect(await findingsFor(holding(columns, ...rows), fields)).toEqual(expected);
    });

    test.each([
      ["only a longer id's rows", 'tenant_id text', [`'acme-eu'`], {}],
      ["only a neighbour's row about the tenant", 'tenant_id text, org text', [`'other', 'acme'`], {}],
      ["only nobody's rows", 'tenant_id text', ['NULL'], {}],
      [
        "only the tenant's rows that fit",
        'ref int, kind text',
        [`1, 'a'`, `1, 'b'`],
        { ...LINKED, column: 'ref', where: { kind: 'a' } },
      ],
      ['a few orphans', 'project_id int', [1, 9], LINKED],
    ])('is not suspected of a table with %s', async (_, columns, rows, fields) => {
      expect(await findingsFor(holding(columns, ...rows), fields)).toEqual([]);
    });
  });

  test('O2: a job blocks on a row that holds the id where no way looks, and closes once anyOf does', async () => {
    const app = await productOn(createDatabase)(
      `${base('acme')} CREATE TABLE trail ("orgId" text, project int REFERENCES projects);
    INSERT INTO trail VALUES ('acme', 1), ('acme', NULL), ('other', NULL)`,
      { orgs: { column: 'id' }, projects: { column: 'org_id' }, trail: { through: 'projects' } },
    );
    const job = await app.blocked();
    expect(job.obstacles).toMatchObject([
      { name: `id:${app.db.kind}:public.trail.orgId`, suggestion: { column: 'orgId' } },
    ]);
    expect(await app.fix(job, { trail: { anyOf: [{ through: 'projects' }, { column: 'orgId' }] } })).toBe(
      'orgs(acme-eu) orgs(other) projects(2,other) projects(3,acme-eu) trail(other,)',
    );
  });
}
