import { describe, expect, test } from 'vitest';
import { productOn } from './product.js';

const UUID = '0a1b2c3d-0000-4000-8000-00000000abcd';
const HEX = UUID.replaceAll('-', '');

const orgs = (type, ...ids) =>
  `CREATE TABLE orgs (id ${type} PRIMARY KEY); INSERT INTO orgs VALUES ${ids.map((id) => `('${id}')`).join(', ')};`;
const ORGS = { orgs: { column: 'id' } };

/** User 1 is only the tenant's, 2 is shared, and 3 is the neighbour's. */
const PEOPLE = `${orgs('text', 'acme', 'other')} CREATE TABLE users (id int PRIMARY KEY, email text);
  CREATE TABLE members (org_id text, user_id int REFERENCES users); CREATE TABLE projects (id int PRIMARY KEY, org_id text);
  INSERT INTO users VALUES (1, 'al@x.test'), (2, 'bob@acme.test'), (3, 'cy@x.test');
  INSERT INTO members VALUES ('acme', 1), ('acme', 2), ('other', 2), ('other', 3);
  INSERT INTO projects VALUES (1, 'acme'), (2, 'other');`;
const USERS = {
  ...ORGS,
  ...{ members: { column: 'org_id' }, projects: { column: 'org_id' } },
  users: { column: 'id', value: '{members.user_id}' },
};

/** Whole jobs, on any SQL server: catalogs that are subtly wrong, and right ones beside data that looks wrong. */
export function mistakeCases(createDatabase, kind) {
  const product = productOn(createDatabase);
  const declaring = (...tables) => ({
    noTenantData: tables.map((table) => ({ match: `${kind}:public.${table}`, reason: 'Shared.' })),
  });
  const namesOf = ({ obstacles }) => obstacles.map(({ name }) => name.replace(`${kind}:public.`, ''));

  describe('a job blocks before it erases', () => {
    test("on a shared user's row that names the tenant, and erases that row once anyOf finds it", async () => {
      const app = await product(
        `${PEOPLE} CREATE TABLE alerts (user_id int REFERENCES users, org_id text);
        INSERT INTO alerts VALUES (1, 'acme'), (2, 'acme'), (2, 'other')`,
        { alerts: { through: 'users' }, ...USERS },
      );
      const job = await app.blocked();
      expect([namesOf(job), job.resource]).toEqual([['id:alerts.org_id'], 'alerts']);
      expect(await app.fix(job, { alerts: { anyOf: [{ through: 'users' }, { column: 'org_id' }] } })).toMatch(
        /^alerts\(2,other\) members\(other,2\) members\(other,3\)/,
      );
    });

    test("on a shared user's row whose key holds one of the tenant's", async () => {
      const app = await product(
        `${PEOPLE} CREATE TABLE stars (user_id int REFERENCES users, project_id int, PRIMARY KEY (user_id, project_id));
        INSERT INTO stars VALUES (2, 1), (2, 2)`,
        { ...USERS, stars: { through: 'users' } },
      );
      expect(namesOf(await app.blocked())).toEqual(['id:stars.project_id']);
    });

    test.each([
      ['the id where the catalog says an alias', 'acme', '{alias.billing}'],
      ['an alias beside the id', 'cus_81kq', '{tenant}'],
    ])('on a column that holds %s', async (_, held, value) => {
      const app = await product(
        `${orgs('text', 'acme', 'other')} CREATE TABLE cards (customer text); CREATE TABLE bills (payer text);
        INSERT INTO cards VALUES ('cus_81kq'); INSERT INTO bills VALUES ('acme'), ('${held}'), ('other')`,
        { ...ORGS, cards: { column: 'customer', value: '{alias.billing}' }, bills: { column: 'payer', value } },
      );
      expect(namesOf(await app.blocked('acme', { aliases: { billing: 'cus_81kq' } }))).toEqual(['id:bills.payer']);
    });

    test('on a link that reads text beside the foreign key, though one of its values names a row', async () => {
      const app = await product(
        `${PEOPLE} ALTER TABLE members ADD COLUMN note text; UPDATE members SET note = '3' WHERE org_id = 'other'`,
        { ...USERS, users: { column: 'id', value: '{members.note}' } },
      );
      expect(namesOf(await app.blocked())).toContain(`misread:${kind}:users`);
    });

    test('on a UUID that is stored without its hyphens', async () => {
      const app = await product(
        `${orgs('text', UUID)} CREATE TABLE docs (org_id text); INSERT INTO docs VALUES ('${HEX}'), ('${'f'.repeat(32)}')`,
        { ...ORGS, docs: { column: 'org_id' } },
      );
      expect(namesOf(await app.blocked(UUID))).toEqual(['id:docs.org_id']);
    });

    test.each([
      ['its name', 'orgs', ''],
      ['a foreign key', 'firms', 'REFERENCES firms'],
    ])('on a declared table of tenants with integer ids, which is known by %s', async (_, table, reference) => {
      const app = await product(
        `CREATE TABLE ${table} (id int PRIMARY KEY); CREATE TABLE docs (org_id int ${reference});
        INSERT INTO ${table} VALUES (7), (8); INSERT INTO docs VALUES (7), (8)`,
        { docs: { column: 'org_id' } },
        declaring(table),
      );
      expect(namesOf(await app.blocked('7'))).toEqual([`id:${table}.id`]);
    });

    test('on a declared row that refers to the anonymised tenant by a column of any name', async () => {
      const app = await product(
        `CREATE TABLE orgs (id int PRIMARY KEY, name text); CREATE TABLE themes (maker int REFERENCES orgs);
        INSERT INTO orgs VALUES (7, 'A'), (8, 'B'); INSERT INTO themes VALUES (7), (8)`,
        { orgs: { column: 'id', set: { name: 'erased' } } },
        declaring('themes'),
      );
      expect(namesOf(await app.blocked('7'))).toEqual(['id:themes.maker']);
    });

    test("on a linked address in a declared column that has its field's name", async () => {
      const app = await product(
        `${PEOPLE} CREATE TABLE resets (email text); CREATE TABLE bounces (email text);
        INSERT INTO bounces VALUES ('al@x.test'), ('cy@x.test')`,
        { ...USERS, resets: { column: 'email', value: '{users.email}' } },
        declaring('bounces'),
      );
      expect((await app.blocked()).obstacles).toMatchObject([{ name: `id:${kind}:public.bounces.email`, count: 1 }]);
    });
  });

  describe('a right catalog verifies', () => {
    test("beside a column that has a tenant column's name and refers to users", async () => {
      const app = await product(
        `${orgs('int', 7, 8)} CREATE TABLE users (id int PRIMARY KEY, org_id int); CREATE TABLE repos (owner_id int);
        CREATE TABLE tasks (org_id int, owner_id int REFERENCES users);
        INSERT INTO users VALUES (7, 8), (8, 7); INSERT INTO repos VALUES (7); INSERT INTO tasks VALUES (8, 7), (7, 8)`,
        { ...ORGS, users: { column: 'org_id' }, tasks: { column: 'org_id' }, repos: { column: 'owner_id' } },
      );
      expect(await app.close('7')).toBe('orgs(8) tasks(8,7) users(7,8)');
    });

    test("beside rows that a word such as global makes nobody's, and counts them", async () => {
      const app = await product(
        `${orgs('text', 'acme', 'other')} CREATE TABLE settings (scope text);
        INSERT INTO settings VALUES ('org:acme'), ('global'), ('*')`,
        { ...ORGS, settings: { column: 'scope', value: 'org:{tenant}' } },
      );
      const { deletionJobId } = await app.world.close('acme');
      expect((await app.world.certificate(deletionJobId)).searches).toMatchObject([{ ownerless: 2 }]);
      expect(await app.rows()).toBe('orgs(other) settings(*) settings(global)');
    });

    test('for a second tenant, when the first had the only polymorphic rows of a type', async () => {
      const app = await product(
        `${PEOPLE} CREATE TABLE plans (id int PRIMARY KEY); CREATE TABLE audits (owner_type text, owner_id int);
        INSERT INTO audits VALUES ('Project', 1), ('Plan', 1), ('Plan', 2)`,
        { ...USERS, audits: { column: 'owner_id', value: '{projects.id}', where: { owner_type: 'Project' } } },
        declaring('plans'),
      );
      expect(await app.close()).toContain('users(2,bob@acme.test) users(3,cy@x.test)');
      expect(await app.close('other')).toBe('audits(Plan,1) audits(Plan,2)');
    });

    test('for a second tenant, when all the rows that a link overwrites are those of the first', async () => {
      const app = await product(
        `${PEOPLE} CREATE TABLE payers (project_id int, name text); INSERT INTO payers VALUES (1, 'Al')`,
        { ...USERS, payers: { column: 'project_id', value: '{projects.id}', set: { name: 'erased' } } },
      );
      await app.close();
      expect(await app.close('other')).toBe('payers(1,erased)');
    });

    test('again when a retention ends, and on a replay', async () => {
      const retain = { for: '1d', approvedBy: 'Legal', inaccessibleBecause: 'Archived' };
      const app = await product(
        `${PEOPLE} CREATE TABLE bills (project_id int, note text); INSERT INTO bills VALUES (1, 'for acme'), (2, 'as acme')`,
        { ...USERS, bills: { column: 'project_id', value: '{projects.id}', retain } },
      );
      const { deletionJobId, state } = await app.world.close('acme');
      expect([state, await app.rows()]).toEqual(['VERIFIED', expect.stringContaining('for acme')]);
      await app.world.pass(2 * 86_400_000, 86_400_000);
      const left = await app.rows();
      expect([(await app.world.job(deletionJobId)).state, left.match(/\w+ acme/g)]).toEqual(['VERIFIED', ['as acme']]);
      await app.db.sql(`INSERT INTO projects VALUES (1, 'acme')`);
      const replayed = await app.world.actAndDrain(deletionJobId, 'replay');
      expect([replayed.state, await app.rows()]).toEqual(['VERIFIED', left]);
    });
  });
}
