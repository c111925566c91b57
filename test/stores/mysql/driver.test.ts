import { describe, expect, test } from 'vitest';
import { conformance } from '../conformance.js';
import { erase, inspect, NEVER, withEraser } from '../harness.js';
import { closing } from '../sql/closing.js';
import { saying } from '../sql/product.js';
import { numbers, useMysql } from './fixture.js';

// The server's defaults are the ones most likely to change what a statement means.
const createDatabase = useMysql({
  settings: { 'sql-mode': 'NO_BACKSLASH_ESCAPES,NO_ZERO_DATE,PAD_CHAR_TO_FULL_LENGTH', 'default-time-zone': '+09:00' },
});

const PROJECTS = `CREATE TABLE projects (id int PRIMARY KEY, tenant_id text);
  INSERT INTO projects VALUES (1, 'acme'), (2, 'other');`;
const UUID = '0a000001-0002-4003-8000-000000000000';
const unverifiable = (...parts) => ({ status: 'unverifiable', why: saying(...parts) });
const fault = (errorClass, text = '') => ({ errorClass, message: expect.stringContaining(text) });

function conforming(definition) {
  return async () => {
    const db = await createDatabase(definition);
    const both = (change) => Promise.all([db.eraser, db.reader].map(change)).then(db.disconnect);
    return {
      ...db.store('notes'),
      seed: (id, count, mark) =>
        db.sql(`INSERT INTO notes (tenant_id, body) SELECT ?, ? FROM ${numbers(count)}`, [id, mark]),
      dump: (id) => db.sql('SELECT * FROM notes WHERE tenant_id = ? ORDER BY 1', [id]),
      tellsAbsent: true,
      faults: [{ errorClass: 'unavailable', cause: () => both((login) => db.changeSecret(login, { port: 1 })) }],
    } as const;
  };
}

// In a column that ignores letter case, the neighbour ACME would block.
const EXACT = 'tenant_id varbinary(100), body text';
conformance(
  'mysql',
  conforming(`CREATE TABLE notes (id serial PRIMARY KEY, ${EXACT}) PARTITION BY HASH (id) PARTITIONS 2`),
);
conformance('mysql, with no key,', conforming(`CREATE TABLE notes (id int AUTO_INCREMENT, ${EXACT}, KEY (id))`));

describe('comparison', () => {
  test.each([
    ['varchar(9) COLLATE utf8mb4_general_ci', 'ACME'],
    ['varchar(9) COLLATE utf8mb4_unicode_ci', 'ácme'],
    ['varchar(9) COLLATE utf8mb4_bin', 'acme '],
    ['char(9) CHARACTER SET latin1', 'Acme'],
    ['tinytext CHARACTER SET utf16', 'ACME'],
  ])('O10: in a column of %s, %j blocks and is not erased', async (type, twin) => {
    const db = await createDatabase(`CREATE TABLE t (id int PRIMARY KEY, tenant_id ${type});
      INSERT INTO t VALUES (1, 'acme'), (2, '${twin}'), (3, 'other')`);
    const job = closing({ t: db.resource('t') });
    expect(await job.survey()).toEqual({ t: saying('1 row', 'to MySQL', 'letter case') });
    expect(await job.erase()).toEqual({ t: 1 });
    expect(await db.dump('t')).toEqual([`0(2,${twin})`, '0(3,other)']);
  });

  test.each([
    ['varchar(9)', '7', "'7'", "'7abc'), ('07'), ('7.0'"],
    ['varchar(9)', '0', "'0'", "'acme'"],
    ['bigint', '9007199254740993', '9007199254740993', '9007199254740992'],
    ['bigint unsigned', '18446744073709551615', '18446744073709551615', '18446744073709551614'],
    ['decimal(30)', '100000000000000000000001', '100000000000000000000001', '100000000000000000000000'],
    ['int(5) zerofill', '7', '7', '70'],
    ["enum('2', '1')", '1', "'1'", "'2'"],
    ['binary(8)', 'acme', "'acme'", "'ACME'), ('acme '"],
    ['char(36)', UUID, `'${UUID}'`, `'${UUID.replace('a', 'b')}'`],
    ['binary(16)', UUID, `X'${UUID.replaceAll('-', '')}'`, `X'${UUID.replaceAll('-', '').replace('a', 'b')}'`],
  ])('D3: in a column of %s, erases %s and nothing that a cast would make equal', async (type, id, own, others) => {
    const db = await createDatabase(`CREATE TABLE "Or""d\`er?" ("Te""n ?" ${type} PRIMARY KEY);
      INSERT INTO "Or""d\`er?" VALUES (${others})`);
    const dump = () => db.dump('"Or""d`er?"');
    const before = await dump();
    await db.sql(`INSERT INTO "Or""d\`er?" VALUES (${own})`);
    expect(await closing({ t: db.resource('Or"d`er?', { column: 'Te"n ?' }) }, id).close()).toEqual({ t: 1 });
    expect(await dump()).toEqual(before);
  });

  test('refuses an id that the column would read as another', async () => {
    const db = await createDatabase(`CREATE TABLE t (n int, u binary(16), f double);
      INSERT INTO t VALUES (0, NULL, 7), (7, X'${UUID.replaceAll('-', '')}', 7)`);
    for (const [column, id] of [
      ['n', 'acme'],
      ['n', '7abc'],
      ['n', '007'],
      ['u', UUID.toUpperCase()],
      ['f', '7'],
    ]) {
      expect(await inspect(db.store('t', { column }), id)).toEqual(unverifiable(`${column} in public.t`));
      await expect(erase(db.store('t', { column }), id)).rejects.toMatchObject(fault('refused'));
    }
    expect(await db.dump('t')).toHaveLength(2);
  });

  test('blocks on a UUID that is stored with its time swapped, which it would otherwise miss', async () => {
    const db = await createDatabase(`CREATE TABLE t (tenant_id binary(16));
      INSERT INTO t VALUES (X'400300020a0000018000000000000000')`);
    expect(await inspect(db.store('t'), UUID)).toEqual(unverifiable('1 row', 'not spelt the same'));
    expect(await erase(db.store('t'), UUID)).toMatchObject({ deleted: 0 });
  });

  test('a linked value stays text, and one that the column cannot hold finds nothing', async () => {
    const db =
      await createDatabase(`CREATE TABLE t (id int PRIMARY KEY, n int, s text, l varchar(9) CHARACTER SET latin1);
      INSERT INTO t VALUES (1, 0, 'x', '?'), (2, 7, 'x', 'é'), (3, 1000, X'5c27292023', 'x')`);
    const given = (column, ...own) =>
      [db.store('t', { column, value: '{s.f}' }), 'acme', { values: { 'it/0': { own } } }] as const;
    const junk = ['\0y', '1e3', '7abc', 'acme', 'NULL', '%', "' OR ''='", '\\', '😀', '9'.repeat(80)];
    for (const column of ['n', 's', 'l'])
      expect(await inspect(...given(column, ...junk))).toEqual({ status: 'absent' });
    expect(await inspect(...given('n', '007'))).toEqual(unverifiable('not spelt the same'));
    expect(await erase(...given('s', "\\') #", ...junk))).toMatchObject({ deleted: 1 });
    expect(await erase(...given('l', 'é', ...junk))).toMatchObject({ deleted: 1 });
    expect(await db.dump('t')).toEqual(['0(1,0,x,?)']);
  });

  test('follows links between binary columns, and from a binary UUID to its text', async () => {
    const db = await createDatabase(`CREATE TABLE docs (id binary(16) PRIMARY KEY, tenant_id text, digest binary(3));
      INSERT INTO docs VALUES (X'${UUID.replaceAll('-', '')}', 'acme', X'ff8000'), (X'00', 'other', X'fe8000');
      CREATE TABLE blobs (digest varbinary(3) PRIMARY KEY); INSERT INTO blobs VALUES (X'ff80'), (X'fe80');
      CREATE TABLE notes (doc text); INSERT INTO notes VALUES ('é/${UUID}'), ('é/0')`);
    const job = closing({
      docs: db.resource('docs'),
      blobs: db.resource('blobs', { column: 'digest', value: '{docs.digest}' }),
      notes: db.resource('notes', { column: 'doc', value: 'é/{docs.id}' }),
    });
    expect(await job.close()).toEqual({ docs: 1, blobs: 1, notes: 1 });
    expect(await db.dump('blobs', 'notes')).toEqual(['0(fe80)', '1(é/0)']);
  });

  test('erases one generation by an alias, and only where fixed values hold', async () => {
    const db = await createDatabase(`CREATE TABLE t (tenant_id text, gen int, live boolean, kind text);
      INSERT INTO t VALUES ('org/x', 1, 1, 'a'), ('org/x', NULL, 1, 'a'), ('org/x', 2, 1, 'a'), ('org/y', 1, 1, 'a'),
        ('org/x', 1, 0, 'a'), ('org/x', 1, 1, 'A')`);
    const store = db.store('t', { value: 'org/{alias.org}', generationField: 'gen', where: { live: true, kind: 'a' } });
    const of = (generation) => ({ subject: { tenantId: 'acme', generation, aliases: { org: 'x' } } });
    expect(await inspect(store, 'acme', of(2))).toEqual(unverifiable('gen'));
    expect(await erase(store, 'acme', of(1))).toMatchObject({ deleted: 2 });
    expect(await db.rows()).toBe('t(org/x,1,0,a) t(org/x,1,1,A) t(org/x,2,1,a) t(org/y,1,1,a)');
  });

  test('set overwrites only the rows that differ, in each type', async () => {
    const db =
      await createDatabase(`CREATE TABLE t (tenant_id text, name text, data json, owed decimal(4, 2), live boolean, at datetime);
      INSERT INTO t VALUES ('acme', 'ERASED', '{}', 0, 0, '2020-01-01'), ('acme', 'erased', '{}', 0, 0, '2020-01-01'),
        ('acme', 'Ann', '[1]', 1, 1, NULL), ('other', 'Cy', '[2]', 2, 1, NULL)`);
    const set = { name: 'erased', data: '{}', owed: 0, live: false, at: '2020-01-01T00:00:00Z' };
    expect(await closing({ t: db.resource('t', { set }) }).close()).toEqual({ t: 2 });
    expect(await db.dump('t')).toEqual([
      ...new Array(3).fill('0(acme,erased,{},0.00,0,2020-01-01 00:00:00)'),
      '0(other,Cy,[2],2.00,1,)',
    ]);
    await expect(erase(db.store('t', { set: { name: 'x'.repeat(101) } }), 'acme')).rejects.toMatchObject(
      fault('refused', 'does not fit'),
    );
  });
});

describe('structure', () => {
  test('names what is wrong with a resource for every tenant', async () => {
    const db = await createDatabase(`${PROJECTS} CREATE VIEW v AS SELECT * FROM projects;
      CREATE TABLE old (tenant_id text) ENGINE = MyISAM;
      CREATE TABLE t (tenant_id text, n int NOT NULL, twice int AS (n * 2), at date)`);
    for (const [table, fields, problem] of [
      ['v', {}, 'a view'],
      ['old', {}, 'ENGINE = InnoDB'],
      ['t', { column: 'TENANT_ID' }, 'no column named TENANT_ID'],
      ['t', { where: { n: 'many' } }, 'does not fit'],
      ['t', { where: { at: 'soon' } }, 'does not fit'],
      ['t', { set: { n: 'many' } }, 'does not fit'],
      ['t', { set: { n: null } }, 'NOT NULL'],
      ['t', { set: { twice: 0 } }, 'generated'],
    ]) {
      expect((await closing({ it: db.resource(table, fields) }).describe('it')).problem).toContain(problem);
    }
    await expect(inspect(db.store('Projects'), 'acme')).rejects.toMatchObject(fault('not-found', 'did you mean'));
  });

  test('O5: every table of the database is covered or declared, but no view and no other database', async () => {
    const db = await createDatabase(`${PROJECTS} CREATE TABLE notes (project int REFERENCES projects);
      CREATE TABLE plans (id int); CREATE VIEW v AS SELECT * FROM projects;
      CREATE DATABASE elsewhere; CREATE TABLE elsewhere.unrelated (id int)`);
    await db.sql(`GRANT SELECT ON *.* TO ${db.reader}`);
    expect(await closing({ projects: db.resource('projects') }, 'acme', { declared: ['plans'] }).drift()).toMatchObject(
      [{ match: 'mysql:public.notes', suggestion: { kind: 'mysql', table: 'public.notes', through: 'projects' } }],
    );
  });

  test('refuses a login that could be missing a table of the database', async () => {
    const db = await createDatabase(`${PROJECTS} CREATE TABLE unseen (p int REFERENCES projects ON DELETE CASCADE);
      INSERT INTO unseen VALUES (1)`);
    for (const login of [db.eraser, db.reader]) {
      await db.sql(`REVOKE ALL ON public.* FROM ${login}; GRANT SELECT, DELETE ON public.projects TO ${login}`);
    }
    await expect(inspect(db.store('projects'), 'acme')).rejects.toMatchObject(fault('access-denied', 'ON public.*'));
    await expect(erase(db.store('projects'), 'acme')).rejects.toMatchObject(fault('access-denied', 'ON public.*'));
    expect(await db.rows()).toBe('projects(1,acme) projects(2,other) unseen(1)');
  });

  test.each([
    ['', 'nothing', 'cannot see refers to'],
    ['ON DELETE CASCADE', 'REFERENCES', 'elsewhere.pins refers to public.projects'],
  ])('keeps a row that another database refers to (%s), given %s there', async (action, privilege, why) => {
    const db = await createDatabase(`${PROJECTS} CREATE DATABASE elsewhere;
      CREATE TABLE elsewhere.pins (p int REFERENCES public.projects ${action}); INSERT INTO elsewhere.pins VALUES (1)`);
    if (privilege !== 'nothing') await db.sql(`GRANT ${privilege} ON *.* TO ${db.eraser}`);
    await expect(erase(db.store('projects'), 'acme')).rejects.toMatchObject(fault('refused', why));
    expect(await db.dump('projects', 'elsewhere.pins')).toEqual(['0(1,acme)', '0(2,other)', '1(1)']);
  });

  test.each([
    ['that the eraser can list', 'TRIGGER', 'The trigger keep'],
    ['that is hidden from it', 'SELECT', 'trigger'],
  ])('D12: a trigger %s may not copy rows until it is allowed', async (_, privilege, why) => {
    const db = await createDatabase(`${PROJECTS} CREATE TABLE trash (id int);
      CREATE TRIGGER keep AFTER DELETE ON projects FOR EACH ROW INSERT INTO trash VALUES (OLD.id)`);
    await db.sql(`GRANT ${privilege} ON public.* TO ${db.eraser}`);
    await expect(erase(db.store('projects'), 'acme')).rejects.toMatchObject(fault('refused', why));
    expect(await db.rows()).toBe('projects(1,acme) projects(2,other)');
    await erase(db.store('projects', { allowTriggers: ['keep'] }), 'acme');
    expect(await db.rows()).toBe('projects(2,other) trash(1)');
  });

  test('an allowed trigger may neither keep a value nor leak one', async () => {
    const db = await createDatabase(`${PROJECTS}
      CREATE TRIGGER undo_it BEFORE UPDATE ON projects FOR EACH ROW SET NEW.tenant_id = OLD.tenant_id;
      CREATE TRIGGER forbid BEFORE DELETE ON projects FOR EACH ROW SIGNAL SQLSTATE '45000' SET MESSAGE_TEXT = 'acme'`);
    const eraseWith = (fields) =>
      erase(db.store('projects', { allowTriggers: ['undo_it', 'forbid'], ...fields }), 'acme');
    await expect(eraseWith({ set: { tenant_id: null } })).rejects.toMatchObject(fault('refused', 'kept rows'));
    await expect(eraseWith({})).rejects.toMatchObject({
      errorClass: 'refused',
      message: expect.not.stringContaining('acme'),
    });
    expect(await db.rows()).toBe('projects(1,acme) projects(2,other)');
  });
});

describe('locks', () => {
  test("gives way to a lock on the tenant's row, and leaves no statement running when it is aborted", async () => {
    const db = await createDatabase(PROJECTS);
    const holder = await db.connect('USE public; BEGIN; SELECT 1 FROM projects WHERE id = 1 FOR UPDATE');
    const deleting = async () =>
      (await db.sessions()).filter(({ Info, Command }) => /DELETE/.test(Info) && Command !== 'Killed');
    await withEraser(db.store('projects'), 'acme', async (eraser) => {
      const page = await eraser.list(undefined, 10, NEVER);
      await expect(page.erase(NEVER)).rejects.toMatchObject(fault('throttled'));
      const controller = new AbortController();
      const outcome = page.erase(controller.signal).catch((error) => error);
      await expect.poll(deleting, { timeout: 20_000 }).toHaveLength(1);
      controller.abort();
      expect([await outcome, await deleting()]).toMatchObject([fault('timeout'), []]);
    });
    await holder('COMMIT');
    expect(await db.dump('projects')).toHaveLength(2);
  });

  test("waits for no neighbour's row, and keeps no neighbour from inserting beside the tenant's", async () => {
    const db = await createDatabase(`${PROJECTS} CREATE INDEX by_tenant ON projects (tenant_id)`);
    const neighbour = await db.connect('USE public; BEGIN; SELECT 1 FROM projects WHERE id = 2 FOR UPDATE');
    let id = 0;
    // The permit is asked for before each statement and before the commit.
    const permit = () => neighbour(`SET innodb_lock_wait_timeout = 1; INSERT INTO projects VALUES (${id--}, 'acme0')`);
    expect(await erase(db.store('projects'), 'acme', { permit })).toMatchObject({ deleted: 1 });
    await neighbour('ROLLBACK');
    expect(await db.rows()).toBe('projects(2,other)');
  });
});
