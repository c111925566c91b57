import { describe, expect, test } from 'vitest';
import { DAY } from '../../../lib/core/duration.js';
import { serve } from '../../cli/support.js';
import { deployFunction } from '../lambda/fixture.js';
import { productOn, saying } from './product.js';

// Whole jobs. `acme` closes, and `other` is its neighbour.

const ORGS = `CREATE TABLE orgs (id text PRIMARY KEY); INSERT INTO orgs VALUES ('acme'), ('other');`;
const DOCS = `CREATE TABLE docs (id int PRIMARY KEY, tenant_id text); INSERT INTO docs VALUES (1, 'acme'), (2, 'other');`;
const RETAINED = { retain: { for: '7y', approvedBy: 'Legal', inaccessibleBecause: 'Archived' } };

/** Whose each row is, on any SQL server. */
export function ownershipCases(createDatabase) {
  const product = productOn(createDatabase);

  describe('a function that finds its items by rows', () => {
    const FILES = `${ORGS} CREATE TABLE files (tenant_id text REFERENCES orgs, "key" text);
    INSERT INTO files VALUES ('acme', 'a1'), ('acme', 'a2'), ('other', 'o1')`;

    /** The user's two functions pass each request to this process, and see an object only while a row names it. */
    async function withBlobs(files, fields = {}) {
      const objects = new Set(['a1', 'a2', 'o1']);
      const { url } = await serve(async ({ body }) => {
        const { action, tenantId, items: doomed } = JSON.parse(body);
        const named = await app.db.sql(`SELECT "key" FROM files WHERE tenant_id = '${tenantId}'`);
        const items = named.map(({ key }) => key).filter((key) => objects.has(key));
        const deleted = doomed?.filter((key) => objects.delete(key)).length;
        const replies = {
          list: { status: 'listed', items },
          erase: { status: 'erased', deleted, alreadyAbsent: 0 },
          verify: items.length > 0 ? { status: 'present', count: items.length } : { status: 'absent' },
        };
        return { body: replies[action] };
      });
      const code = `exports.handler = async (event) =>
      (await fetch('${url}', { method: 'POST', body: JSON.stringify(event) })).json();`;
      const functions = { function: await deployFunction(code), verifyFunction: await deployFunction(code) };
      const others = { blobs: { kind: 'lambda', ...functions, ...fields } };
      const app = await product(FILES, { orgs: { column: 'id' }, files }, { others });
      return { ...app, objects };
    }

    test.each([{}, { through: 'orgs' }])(
      'runs before rows (%j) that wait for it, and before their parent',
      async (way) => {
        const app = await withBlobs({ ...way, after: ['blobs'] });
        expect(await app.close()).toBe('files(other,o1) orgs(other)');
        expect([...app.objects]).toEqual(['o1']);
      },
    );

    test('blocks the job if the rows went first, and the items that it had counted cannot be found', async () => {
      const app = await withBlobs({}, { after: ['files'] });
      expect(await app.world.close('acme')).toMatchObject({
        state: 'BLOCKED',
        resource: 'blobs',
        detail: saying('could not find 2'),
      });
      expect(await app.rows()).toBe('files(other,o1) orgs(other)');
    });
  });

  describe('rows that no way finds', () => {
    test.each([
      ['tenant_id', { through: 'docs' }],
      ['"tenantId"', { column: 'doc_id', value: '{docs.id}' }],
    ])('a row with the id in %s and no parent blocks, until anyOf finds it', async (column, way) => {
      const app = await product(
        `${DOCS} CREATE TABLE trail (${column} text NOT NULL, doc_id int REFERENCES docs);
      INSERT INTO trail VALUES ('acme', 1), ('acme', NULL), ('other', 2), ('other', NULL)`,
        { docs: {}, trail: way },
      );
      const job = await app.blocked();
      expect(job).toMatchObject({ detail: saying('1 row of public.trail', 'anyOf') });
      expect(await app.fix(job, { trail: { anyOf: [way, { column: column.replaceAll('"', '') }] } })).toBe(
        'docs(2,other) trail(other,) trail(other,2)',
      );
    });

    test.each([
      ['REFERENCES docs', { through: 'docs' }],
      ['', { column: 'doc_id', value: '{docs.id}' }],
    ])("rows with no tenant that refer to the tenant's (%s) are counted, and anyOf is suggested", async (key, way) => {
      const app = await product(
        `${DOCS} CREATE TABLE "keys" (tenant_id text, doc_id int ${key});
      INSERT INTO "keys" VALUES (NULL, 1), (NULL, 1), ('acme', NULL), (NULL, 2), ('other', NULL)`,
        { docs: {}, keys: {} },
      );
      const job = await app.blocked();
      expect(job.detail).toEqual(saying('2 rows of public.keys', 'No locator gives them', 'anyOf'));
      expect(await app.fix(job, { keys: { anyOf: [{ column: 'tenant_id' }, way] } })).toBe(
        'docs(2,other) keys(,2) keys(other,)',
      );
    });

    test('each table that the catalog lacks is named before anything is erased', async () => {
      const app = await product(
        `CREATE TABLE bodies (id int PRIMARY KEY); INSERT INTO bodies VALUES (7), (8); ${DOCS}
      ALTER TABLE docs ADD body_id int; ALTER TABLE docs ADD FOREIGN KEY (body_id) REFERENCES bodies;
      UPDATE docs SET body_id = id + 6;
      CREATE TABLE uploads (doc_id int); INSERT INTO uploads VALUES (1), (2);
      CREATE TABLE log ("tenantId" text); INSERT INTO log VALUES ('acme'), ('other')`,
        { docs: {} },
      );
      const job = await app.blocked();
      expect(job.obstacles.map(({ reason, name }) => `${reason} ${name}`)).toEqual(
        ['bodies', 'log', 'uploads'].map((table) => `drift ${app.db.kind}:public.${table}`),
      );
      const covered = {
        bodies: { column: 'id', value: '{docs.body_id}' },
        uploads: { column: 'doc_id', value: '{docs.id}' },
        log: { column: 'tenantId' },
      };
      expect(await app.fix(job, covered)).toBe('bodies(8) docs(2,other,8) log(other) uploads(2)');
    });

    test.each([
      ['a replay', (world, id) => world.actAndDrain(id, 'replay'), 'VERIFIED', ''],
      ['a re-check', (world) => world.pass(DAY, DAY), 'BLOCKED', 'notes(1) '],
    ])('%s finds a child that was restored without its parent', async (_, look, state, orphan) => {
      const { db, world, rows } = await product(
        `${DOCS} CREATE TABLE notes (doc_id int REFERENCES docs); INSERT INTO notes VALUES (1), (2)`,
        { docs: {}, notes: { through: 'docs' } },
      );
      const { deletionJobId: id } = await world.close('acme');
      await db.restore('INSERT INTO notes VALUES (1)');
      await look(world, id);
      expect([(await world.job(id)).state, await rows()]).toEqual([state, `docs(2,other) ${orphan}notes(2)`]);
    });
  });

  describe("a neighbour's rows", () => {
    test.each([
      ['its tenant column', { column: 'tenant_id' }],
      ['its parent', { through: 'orgs' }],
    ])("a row that uses the tenant's template blocks if %s says that it is a neighbour's", async (_, way) => {
      const app = await product(
        `${ORGS} ${DOCS} CREATE TABLE reports (tenant_id text REFERENCES orgs, template int REFERENCES docs);
      INSERT INTO reports VALUES ('acme', 1), ('other', 1)`,
        { orgs: { column: 'id' }, docs: {}, reports: { anyOf: [way, { through: 'docs' }] } },
      );
      const job = await app.blocked();
      expect(job.obstacles).toContainEqual(
        expect.objectContaining({ name: 'reports', detail: saying('1 row of public.reports', 'another tenant') }),
      );
      const detach = { table: 'public.reports', through: 'docs', set: { template: null } };
      expect(await app.fix(job, { reports: way, detach })).toBe('docs(2,other) orgs(other) reports(other,)');
    });

    test.each([
      ['owner_type', 'owner_id'],
      ['ownerType', 'ownerId'],
    ])('a column with %s beside it blocks, until where picks one type', async (type, column) => {
      const app = await product(
        `CREATE TABLE audits ("${type}" text, "${column}" int); INSERT INTO audits VALUES ('Org', 5), ('User', 5), ('Org', 6)`,
        { audits: { column } },
      );
      const job = await app.blocked('5');
      expect(job.detail).toContain(`where: { ${type}`);
      expect(await app.fix(job, { audits: { column, where: { [type]: 'Org' } } })).toBe('audits(Org,6) audits(User,5)');
    });

    test('a link from a column with a type beside it blocks, until its source has one type', async () => {
      const app = await product(
        `CREATE TABLE inboxes (tenant_id text, channel_type text, channel_id int); CREATE TABLE mail (id int PRIMARY KEY);
      INSERT INTO inboxes VALUES ('acme', 'Mail', 1), ('acme', 'Chat', 2), ('other', 'Chat', 1), ('other', 'Mail', 2);
      INSERT INTO mail VALUES (1), (2)`,
        { inboxes: {}, mail: { column: 'id', value: '{inboxes.channel_id}' } },
      );
      const job = await app.blocked();
      expect(job.detail).toContain('where: { channel_type');
      const typed = {
        mailboxes: { table: 'public.inboxes', where: { channel_type: 'Mail' } },
        mail: { column: 'id', value: '{mailboxes.channel_id}' },
      };
      expect(await app.fix(job, typed)).toBe('inboxes(other,Chat,1) inboxes(other,Mail,2) mail(2)');
    });

    describe('that are found by way of a shared user', () => {
      // Ada is in both tenants, and leads a team in each.
      const TEAMS = `CREATE TABLE users (id text PRIMARY KEY); INSERT INTO users VALUES ('ada'), ('bob');
      CREATE TABLE members (tenant_id text, user_id text REFERENCES users);
      INSERT INTO members VALUES ('acme', 'ada'), ('other', 'ada'), ('acme', 'bob');
      CREATE TABLE teams (id int PRIMARY KEY, tenant_id text, "lead" text REFERENCES users);
      INSERT INTO teams VALUES (1, 'acme', 'ada'), (2, 'other', 'ada');`;
      const teams = {
        members: {},
        users: { column: 'id', value: '{members.user_id}' },
        teams: { anyOf: [{ column: 'tenant_id' }, { through: 'users' }] },
      };
      const through = (...parents) => ({ anyOf: parents.map((parent) => ({ through: parent })) });

      test('stay, although they refer to each other in a ring', async () => {
        const app = await product(
          `${TEAMS} CREATE TABLE pages (id int PRIMARY KEY, team int REFERENCES teams, author text REFERENCES users, head int);
        CREATE TABLE versions (id int PRIMARY KEY, page int REFERENCES pages);
        INSERT INTO pages VALUES (1, 1, 'ada', 1), (2, 2, 'ada', 2); INSERT INTO versions VALUES (1, 1), (2, 2);
        ALTER TABLE pages ADD FOREIGN KEY (head) REFERENCES versions`,
          { ...teams, pages: through('teams', 'users', 'versions'), versions: through('pages') },
        );
        expect(await app.close()).toBe(
          'members(other,ada) pages(2,2,ada,2) teams(2,other,ada) users(ada) versions(2,2)',
        );
      });

      test.each([
        [
          'a ring',
          'head int',
          through('users', 'versions'),
          'ALTER TABLE pages ADD FOREIGN KEY (head) REFERENCES versions',
        ],
        ['a row that names itself', 'root int REFERENCES pages', through('users', 'pages'), ''],
      ])("leave the user's own rows in %s, until the user's last tenant closes", async (_, column, pages, key) => {
        const app = await product(
          `${TEAMS} CREATE TABLE pages (id int PRIMARY KEY, author text REFERENCES users, ${column});
        CREATE TABLE versions (id int PRIMARY KEY, page int REFERENCES pages, editor text REFERENCES users);
        INSERT INTO pages VALUES (1, 'bob', 1), (2, 'ada', 2);
        INSERT INTO versions VALUES (1, 1, 'ada'), (2, 2, 'ada'); ${key}`,
          { ...teams, pages, versions: through('pages', 'users') },
        );
        expect(await app.close()).toBe(
          'members(other,ada) pages(2,ada,2) teams(2,other,ada) users(ada) versions(2,2,ada)',
        );
        expect(await app.close('other')).toBe('');
      });

      test("block if they also use the tenant's rows", async () => {
        const app = await product(
          `${TEAMS} ${DOCS} CREATE TABLE reports (team int REFERENCES teams, template int REFERENCES docs);
        INSERT INTO reports VALUES (1, 1), (2, 1)`,
          { ...teams, docs: {}, reports: through('teams', 'docs') },
        );
        expect((await app.blocked()).obstacles).toContainEqual(
          expect.objectContaining({ name: 'reports', detail: saying('1 row of public.reports', 'another tenant') }),
        );
      });

      test('are not counted as shared, as the user is', async () => {
        const { world, rows } = await product(TEAMS, teams);
        const { resources } = await world.close('acme');
        expect(resources.filter(({ shared }) => shared)).toMatchObject([{ name: 'users', shared: 1 }]);
        expect(await rows()).toBe('members(other,ada) teams(2,other,ada) users(ada)');
      });

      test('keep a former member whom they name', async () => {
        const app = await product(
          `${TEAMS} CREATE TABLE tasks (team int REFERENCES teams, doer text REFERENCES users);
        INSERT INTO tasks VALUES (1, 'bob'), (2, 'bob')`,
          { ...teams, tasks: through('teams') },
        );
        expect(await app.close()).toBe('members(other,ada) tasks(2,bob) teams(2,other,ada) users(ada) users(bob)');
      });
    });
  });

  test.each([
    ['through', { through: 'docs' }],
    ['a link', { column: 'doc_id', value: '{docs.id}' }],
  ])("the certificate has each table's own count, and a child found by %s keeps its own rate", async (_, way) => {
    const { world, db } = await product(
      `${DOCS} INSERT INTO docs VALUES (3, 'acme'); CREATE TABLE "lines" (doc_id int REFERENCES docs ON DELETE CASCADE);
    INSERT INTO "lines" VALUES ${Array.from({ length: 3000 }, (_, n) => `(${(n % 3) + 1})`)}`,
      { docs: { ratePerSecond: 2 }, lines: way },
    );
    const { deletionJobId: id } = await world.close('acme');
    // At its parent's rate, the child would outlast the test.
    const { resources } = await world.certificate(id);
    expect(Object.fromEntries(resources.map(({ name, deleted }) => [name, deleted]))).toEqual({ docs: 2, lines: 2000 });
    expect(await db.dump('"lines"')).toEqual(new Array(1000).fill('0(2)'));
  });

  describe('the check for no tenant', () => {
    const check = async ({ world }) => (await world.call('POST', '/v1/checks', {})).body;

    test('fails on a retained child whose parent is not retained, and so does a job', async () => {
      const app = await product(
        `${DOCS} CREATE TABLE bills (tenant_id text, doc_id int REFERENCES docs); INSERT INTO bills VALUES ('acme', 1)`,
        { docs: {}, bills: RETAINED },
      );
      expect((await check(app)).blockers).toMatchObject([{ detail: saying('Retain docs as long') }]);
      await app.blocked();
    });

    test('passes an empty table and a numeric alias, and so does a job', async () => {
      const app = await product(
        `${DOCS} CREATE TABLE unused (tenant_id text); CREATE TABLE legacy (org int); INSERT INTO legacy VALUES (7), (8)`,
        { docs: {}, unused: {}, legacy: { column: 'org', value: '{alias.org}' } },
      );
      expect((await check(app)).blockers).toEqual([]);
      expect(await app.world.close('acme', { aliases: { org: '7' } })).toMatchObject({ state: 'VERIFIED' });
      expect(await app.rows()).toBe('docs(2,other) legacy(8)');
    });
  });

  test.each([
    ['through', { through: 'legacy' }],
    ['a link', { column: 'org', value: '{legacy.id}' }],
  ])('a misspelt id is found nowhere, although its alias leads to rows by %s', async (_, way) => {
    const app = await product(
      `${DOCS} CREATE TABLE legacy (id int PRIMARY KEY); CREATE TABLE notes (org int REFERENCES legacy);
    INSERT INTO legacy VALUES (7), (8); INSERT INTO notes VALUES (7), (8)`,
      { docs: {}, legacy: { column: 'id', value: '{alias.org}' }, notes: way },
    );
    expect(await app.blocked('acmee', { aliases: { org: '7' } })).toMatchObject({ reason: 'found-nowhere' });
  });
}
