import { describe, expect, test } from 'vitest';
import { NEVER, valuesOf } from '../harness.js';
import { allPages, closing } from './closing.js';
import { saying } from './product.js';

const PROJECTS = `CREATE TABLE projects (id int PRIMARY KEY, tenant_id text);
  INSERT INTO projects VALUES (1, 'acme'), (2, 'other');`;
// Ann is only acme's, Bob is in both tenants, and Cy is only the other's.
const USERS = `CREATE TABLE users (id text PRIMARY KEY); INSERT INTO users VALUES ('ann'), ('bob'), ('cy');
  CREATE TABLE members (tenant_id text, user_id text REFERENCES users);
  INSERT INTO members VALUES ('acme', 'ann'), ('acme', 'bob'), ('other', 'bob'), ('other', 'cy');`;
const usersOf = (db) => ({
  members: db.resource('members'),
  users: db.resource('users', { column: 'id', value: '{members.user_id}' }),
});

/** Links, sharing and `set`, on any SQL server. */
export function linkCases(createDatabase) {
  describe('ways', () => {
    test('follows links with no foreign key, by type, and to the rows that the tenant points at', async () => {
      const db = await createDatabase(`${PROJECTS}
      CREATE TABLE blobs (id bigint PRIMARY KEY); INSERT INTO blobs VALUES (10), (20), (30);
      CREATE TABLE uploads (project text, "blob" bigint REFERENCES blobs);
      INSERT INTO uploads VALUES ('p/1.', 10), ('p/1.', 30), ('p/1.', NULL), ('p/2.', 20), ('p/2.', 30), ('1', NULL);
      CREATE TABLE audits (owner_type text, owner_id int);
      INSERT INTO audits VALUES ('Project', 1), ('Project', 2), ('User', 1)`);
      const job = closing({
        blobs: db.resource('blobs', { column: 'id', value: '{uploads.blob}' }),
        projects: db.resource('projects'),
        uploads: db.resource('uploads', { column: 'project', value: 'p/{projects.id}.' }),
        audits: db.resource('audits', { column: 'owner_id', value: '{projects.id}', where: { owner_type: 'Project' } }),
      });
      expect(await job.close()).toEqual({ projects: 1, uploads: 3, blobs: 1, audits: 1 });
      expect(await job.shared()).toEqual({ blobs: 1 });
      expect((await db.dump('projects', 'blobs', 'uploads', 'audits')).join(' ')).toBe(
        '0(2,other) 1(20) 1(30) 2(1,) 2(p/2.,20) 2(p/2.,30) 3(Project,2) 3(User,1)',
      );
    });

    test('counts a row once, although two ways find it', async () => {
      const db =
        await createDatabase(`${PROJECTS} CREATE TABLE "keys" (tenant_id text, project int REFERENCES projects);
      INSERT INTO "keys" VALUES ('acme', 1), ('acme', NULL), (NULL, 1), (NULL, 2), ('other', 2), (NULL, NULL)`);
      const keys = db.resource('keys', { anyOf: [{ through: 'projects' }, { column: 'tenant_id' }] });
      expect(await closing({ projects: db.resource('projects'), keys }).close()).toEqual({ projects: 1, keys: 3 });
      expect((await db.dump('"keys"')).toSorted()).toEqual(['0(,)', '0(,2)', '0(other,2)']);
    });

    test('follows a link that loops', async () => {
      const db = await createDatabase(`${PROJECTS} CREATE TABLE files (id int, owner_type text, owner_id int);
      INSERT INTO files VALUES (5, 'Project', 1), (6, 'File', 5), (2, 'File', 6), (1, 'Project', 2), (8, 'File', 1)`);
      const way = (type, source) => ({ column: 'owner_id', value: `{${source}.id}`, where: { owner_type: type } });
      const files = db.resource('files', { anyOf: [way('Project', 'projects'), way('File', 'files')] });
      expect(await closing({ projects: db.resource('projects'), files }).close()).toEqual({ projects: 1, files: 3 });
      expect(await db.dump('files')).toEqual(['0(1,Project,2)', '0(8,File,1)']);
    });
  });

  describe('sharing', () => {
    test('keeps a user of two tenants with what hangs off it, until the second has closed', async () => {
      const db = await createDatabase(`${USERS} ${PROJECTS}
      CREATE TABLE sessions (who text REFERENCES users); INSERT INTO sessions SELECT id FROM users;
      CREATE TABLE comments (project int REFERENCES projects, who text REFERENCES users);
      INSERT INTO comments VALUES (1, 'bob'), (2, 'bob'), (NULL, 'ann'), (NULL, 'bob')`);
      const resources = {
        ...usersOf(db),
        projects: db.resource('projects'),
        sessions: db.resource('sessions', { through: 'users' }),
        comments: db.resource('comments', { anyOf: [{ through: 'users' }, { through: 'projects' }] }),
      };
      const job = closing(resources);
      expect(await job.close()).toEqual({ members: 2, users: 1, projects: 1, sessions: 1, comments: 2 });
      expect(await job.shared()).toEqual({ users: 1, sessions: 1, comments: 1 });
      expect((await db.dump('users', 'sessions', 'comments')).toSorted().join(' ')).toBe(
        '0(bob) 0(cy) 1(bob) 1(cy) 2(,bob) 2(2,bob)',
      );
      await closing(resources, 'other').close();
      expect(await db.dump(...Object.keys(resources))).toEqual([]);
    });

    test.each([
      ["another tenant's row", (db) => ({ tasks: db.resource('tasks', { through: 'projects', foreignKey: 'p' }) }), []],
      ['a declared table', () => ({}), ['tasks']],
    ])('a foreign key from %s shares a linked row, unless set detaches it', async (_, tasksOf, declared) => {
      const db = await createDatabase(`${USERS} ${PROJECTS}
      CREATE TABLE sessions (who text REFERENCES users); INSERT INTO sessions VALUES ('ann');
      CREATE TABLE tasks (project int CONSTRAINT p REFERENCES projects, who text REFERENCES users ON DELETE CASCADE);
      INSERT INTO tasks VALUES (2, 'ann')`);
      const sessions = db.resource('sessions', { through: 'users' });
      const resources = { ...usersOf(db), projects: db.resource('projects'), sessions, ...tasksOf(db) };
      const job = closing(resources, 'acme', { declared });
      expect(await job.close()).toEqual({ members: 2, projects: 1 });
      expect(await job.shared()).toEqual({ users: 2, sessions: 1 });
      expect(await db.dump('tasks', 'sessions')).toEqual(['0(2,ann)', '1(ann)']);

      await db.sql(`INSERT INTO members VALUES ('acme', 'ann')`);
      const unassign = db.resource('tasks', { column: 'who', value: '{users.id}', set: { who: null } });
      expect(await closing({ ...resources, unassign }).close()).toEqual({
        members: 1,
        users: 1,
        sessions: 1,
        unassign: 1,
      });
      expect(await db.dump('tasks', 'users')).toEqual(['0(2,)', '1(bob)', '1(cy)']);
    });

    test('shares only the referenced one of the rows that a value finds', async () => {
      const db = await createDatabase(`${PROJECTS} CREATE TABLE files (id int PRIMARY KEY, project int);
      INSERT INTO files VALUES (1, 1), (2, 1), (3, 2);
      CREATE TABLE pages (file int REFERENCES files); INSERT INTO pages VALUES (1), (2), (3);
      CREATE TABLE pins (tenant_id text, file int REFERENCES files); INSERT INTO pins VALUES ('other', 2), ('acme', 1)`);
      const job = closing({
        projects: db.resource('projects'),
        files: db.resource('files', { column: 'project', value: '{projects.id}' }),
        pages: db.resource('pages', { through: 'files' }),
        pins: db.resource('pins'),
      });
      expect(await job.close()).toEqual({ projects: 1, files: 1, pages: 1, pins: 1 });
      expect((await db.dump('files', 'pages', 'pins')).join(' ')).toBe('0(2,1) 0(3,2) 1(2) 1(3) 2(other,2)');
    });

    test("another tenant's source row holds a value only under the same type", async () => {
      const db = await createDatabase(`CREATE TABLE inboxes (tenant_id text, channel_type text, channel_id int);
      INSERT INTO inboxes VALUES ('acme', 'Mail', 1), ('acme', 'Mail', 2), ('other', 'Sms', 1), ('other', 'Mail', 2)`);
      const job = closing({ inboxes: db.resource('inboxes', { where: { channel_type: 'Mail' } }) });
      const held = (reader) => (at) =>
        reader.heldByOthers({ resource: 'inboxes', field: 'channel_id' }, valuesOf(['1', '2', 'x']), at, NEVER);
      expect(await job.reading((reader) => allPages(held(reader)))).toEqual(['2']);
    });

    test('leaves a user who joined a neighbour after sharing was worked out', async () => {
      const db = await createDatabase(`${USERS.replace('REFERENCES users', '')}
      CREATE TABLE invites (tenant_id text, guest text)`);
      const ways = ['{members.user_id}', '{invites.guest}'].map((value) => ({ column: 'id', value }));
      const job = closing({
        ...usersOf(db),
        invites: db.resource('invites'),
        users: db.resource('users', { anyOf: ways }),
      });
      expect(await job.survey()).toEqual({ members: 2, users: 1 });
      await job.erasing(
        async (eraser) => {
          const page = await eraser.list(undefined, 10, NEVER);
          await db.sql(`INSERT INTO invites VALUES ('other', 'ann')`);
          expect([page.size, await page.erase(NEVER)]).toMatchObject([1, { deleted: 0, alreadyAbsent: 0 }]);
        },
        { members: ['users'] },
      );
      expect(await db.dump('users')).toHaveLength(3);
    });
  });

  describe('conflicts', () => {
    test.each([
      ['O3: its tenant column', "'other', NULL", { column: 'tenant_id' }],
      ["another tenant's parent", 'NULL, 20', { through: 'folders' }],
    ])("leaves a row that uses the tenant's template, if %s gives it away", async (_, owner, way) => {
      const db = await createDatabase(`${PROJECTS}
      CREATE TABLE folders (id int PRIMARY KEY, project int REFERENCES projects); INSERT INTO folders VALUES (20, 2);
      CREATE TABLE templates (id int PRIMARY KEY, tenant_id text); INSERT INTO templates VALUES (1, 'acme');
      CREATE TABLE reports (tenant_id text, folder int REFERENCES folders, template int REFERENCES templates ON DELETE CASCADE);
      INSERT INTO reports VALUES (${owner}, 1), (NULL, NULL, 1)`);
      const job = closing({
        projects: db.resource('projects'),
        folders: db.resource('folders', { through: 'projects' }),
        templates: db.resource('templates'),
        owned: db.resource('reports', way),
        reports: db.resource('reports', { through: 'templates' }),
      });
      expect(await job.survey()).toMatchObject({ reports: saying('1 row of public.reports', 'another tenant') });
      expect(await job.erase()).toEqual({ projects: 1, reports: 1 });
      expect(await db.dump('reports', 'templates')).toHaveLength(2);
    });

    test("never erases by an alias a row with another tenant's id", async () => {
      const db = await createDatabase(`CREATE TABLE t (tenant_id text, customer text);
      INSERT INTO t VALUES ('other', 'c1'), (NULL, 'c1'), ('acme', 'c2')`);
      const anyOf = [{ column: 'customer', value: '{alias.c}' }, { column: 'tenant_id' }];
      const subject = { tenantId: 'acme', generation: 1, aliases: { c: 'c1' } };
      const job = closing({ t: db.resource('t', { anyOf }) }, 'acme', { subject });
      expect(await job.survey()).toEqual({ t: saying('1 row', 'by customer') });
      expect(await job.erase()).toEqual({ t: 2 });
      expect(await db.dump('t')).toEqual(['0(other,c1)']);
    });
  });

  describe('set', () => {
    test('neither overwrites nor detaches a user who is shared', async () => {
      const db = await createDatabase(`${USERS} ALTER TABLE users ADD name text DEFAULT 'x';
      CREATE TABLE tasks (who text); INSERT INTO tasks SELECT id FROM users`);
      const byMember = (table, column, set) => db.resource(table, { column, value: '{members.user_id}', set });
      const job = closing({
        members: db.resource('members'),
        users: byMember('users', 'id', { name: null }),
        tasks: byMember('tasks', 'who', { who: null }),
      });
      expect(await job.close()).toEqual({ members: 2, users: 1, tasks: 1 });
      expect((await db.dump('users', 'tasks')).toSorted().join(' ')).toBe('0(ann,) 0(bob,x) 0(cy,x) 1() 1(bob) 1(cy)');
    });
  });

  describe('a link whose source is in another store', () => {
    const TABLES = `CREATE TABLE templates (id int PRIMARY KEY, tenant_id text); INSERT INTO templates VALUES (1, 'acme');
    CREATE TABLE folders (id text PRIMARY KEY, project text); INSERT INTO folders VALUES ('own', 'own'), ('theirs', 'theirs');
    CREATE TABLE reports (parent text, template int); INSERT INTO reports VALUES ('own', 1), (NULL, 1), ('theirs', NULL)`;
    const PROJECT = { value: '{projects.id}' };
    const byTemplate = { column: 'template', value: '{templates.id}' };

    function jobOf(db, anyOf) {
      const values = (resource, way) => valuesOf(resource === 'reports' && way === 0 ? ['1'] : ['own']);
      const resources = {
        templates: db.resource('templates'),
        folders: db.resource('folders', { column: 'project', ...PROJECT }),
        reports: db.resource('reports', { anyOf }),
      };
      return closing(resources, 'acme', { links: { found: values, own: values } });
    }

    test.each([
      ['the row', { column: 'parent', ...PROJECT }],
      ["the row's parent", { column: 'parent', value: '{folders.id}' }],
    ])("leaves a row that another way finds, if %s has a value that is not the tenant's", async (_, way) => {
      const db = await createDatabase(TABLES);
      const job = jobOf(db, [byTemplate, way]);
      expect((await job.inspect()).reports).toBe(2);
      await db.sql(`INSERT INTO reports VALUES ('theirs', 1)`);
      expect((await job.inspect()).reports).toEqual(saying('1 row of public.reports', 'another tenant'));
      await job.erase();
      expect(await db.dump('reports')).toEqual(['0(theirs,)', '0(theirs,1)']);
    });

    test('does not dispute a row that another link finds by the same column', async () => {
      const db = await createDatabase(`${TABLES}; INSERT INTO reports VALUES ('1', NULL)`);
      const job = jobOf(db, [
        { column: 'parent', value: '{templates.id}' },
        { column: 'parent', ...PROJECT },
      ]);
      expect((await job.inspect()).reports).toBe(2);
      await job.erase();
      expect(await db.dump('reports')).toEqual(['0(,1)', '0(theirs,)']);
    });
  });
}
