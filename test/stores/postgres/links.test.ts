import { expect, test } from 'vitest';
import { erase, inspect, NEVER, valuesOf } from '../harness.js';
import { closing } from '../sql/closing.js';
import { linkCases } from '../sql/links.js';
import { saying } from '../sql/product.js';
import { usePostgres } from './fixture.js';

const createDatabase = usePostgres();

const PROJECTS = `CREATE TABLE projects (id int PRIMARY KEY, tenant_id text);
  INSERT INTO projects VALUES (1, 'acme'), (2, 'other');`;

linkCases(createDatabase);

test('O7: finds an orphan by the keys of a parent that is gone, composite ones included', async () => {
  const db = await createDatabase(`CREATE EXTENSION citext;
      CREATE TABLE days (tenant_id text, at timestamptz, name citext, code int UNIQUE, PRIMARY KEY (at, name));
      INSERT INTO days VALUES ('acme', '2020-01-01', 'a",b', 1), ('other', '2020-01-01', 'c', 2), ('other', '2020-01-02', 'a",b', 3);
      CREATE TABLE notes (name citext, at timestamptz, FOREIGN KEY (at, name) REFERENCES days);
      CREATE TABLE tags (code bigint REFERENCES days (code));
      INSERT INTO notes SELECT upper(name), at FROM days; INSERT INTO tags SELECT code FROM days`);
  await db.sql(`ALTER ROLE ${db.eraser} SET TimeZone = 'Asia/Tokyo'`);
  const children = {
    notes: db.resource('notes', { through: 'days' }),
    tags: db.resource('tags', { through: 'days' }),
  };
  const job = closing({ days: db.resource('days'), ...children });
  expect(await job.close()).toEqual({ days: 1, notes: 1, tags: 1 });
  const neighbours = await db.dump('days', 'notes', 'tags');
  expect(neighbours).toHaveLength(6);
  await db.sql(`SET session_replication_role = replica; INSERT INTO notes VALUES ('a",b', '2020-01-01')`);
  expect(await job.close()).toEqual({ notes: 1 });
  expect(await db.dump('days', 'notes', 'tags')).toEqual(neighbours);
});

test('reads the schema again when a source gains a partition', async () => {
  const db = await createDatabase(`CREATE TABLE members (tenant_id text, user_id text) PARTITION BY LIST (tenant_id)`);
  await closing({ members: db.resource('members') }).reading(async (reader) => {
    const held = () =>
      reader.heldByOthers({ resource: 'members', field: 'user_id' }, valuesOf(['bob']), undefined, NEVER);
    expect(await held()).toEqual({ values: [] });
    await db.sql(`CREATE TABLE late PARTITION OF members DEFAULT; INSERT INTO members VALUES ('other', 'bob')`);
    await expect(held()).rejects.toMatchObject({ retryable: true });
    expect(await held()).toEqual({ values: ['bob'] });
  });
});

test('overwrites only the rows that differ, and detaches before the parent goes', async () => {
  const db =
    await createDatabase(`CREATE TABLE orgs (tenant_id text PRIMARY KEY); INSERT INTO orgs VALUES ('acme'), ('other');
      CREATE TABLE users (name text, last text REFERENCES orgs ON DELETE CASCADE); INSERT INTO users VALUES ('bob', 'acme'), ('cy', 'other');
      CREATE TABLE payers (tenant_id text, name varchar(9), data json, owed numeric(4, 2), live boolean);
      INSERT INTO payers VALUES ('acme', 'Ann', '[1]', 1, true), ('acme', 'erased', '{}', 0, NULL), ('other', 'Cy', '[2]', 2, true)`);
  const job = closing({
    orgs: db.resource('orgs'),
    last: db.resource('users', { column: 'last', set: { last: null } }),
    payers: db.resource('payers', { set: { name: 'erased', data: '{}', owed: 0, live: null } }),
  });
  expect(await job.describe('orgs')).toEqual({ referencedBy: ['last'] });
  expect(await job.close()).toEqual({ orgs: 1, last: 1, payers: 1 });
  expect((await db.dump('orgs', 'users', 'payers')).join(' ')).toBe(
    '0(other) 1(bob,) 1(cy,other) 2(acme,erased,{},0.00,) 2(acme,erased,{},0.00,) 2(other,Cy,[2],2.00,t)',
  );
});

test('rolls back if an allowed trigger keeps the old value', async () => {
  const db = await createDatabase(`${PROJECTS}
      CREATE FUNCTION f() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN OLD; END';
      CREATE TRIGGER undo BEFORE UPDATE ON projects FOR EACH ROW EXECUTE FUNCTION f()`);
  const job = closing({ it: db.resource('projects', { set: { tenant_id: null }, allowTriggers: ['undo'] }) });
  await expect(job.erase()).rejects.toMatchObject({ resource: 'it', message: saying('kept rows') });
  expect(await db.dump('projects')).toEqual(['0(1,acme)', '0(2,other)']);
});

test('a value that the column cannot hold finds nothing, and one that it would respell blocks', async () => {
  const uuid = '0a000000-0000-4000-8000-000000000000';
  const db = await createDatabase(`CREATE TABLE t (n smallint, u uuid, s text);
      INSERT INTO t VALUES (7, '${uuid}', 'x'), (8, NULL, '"}''); --')`);
  const given = (column, ...own) => [
    db.store('t', { column, value: '{s.f}' }),
    'acme',
    { values: { 'it/0': { own } } },
  ];
  const junk = ['\0', '1e3', '99999', 'NULL', '%', '{'];
  for (const column of ['n', 'u', 's']) expect(await inspect(...given(column, ...junk))).toEqual({ status: 'absent' });
  for (const misspelt of [given('n', '007'), given('u', uuid.toUpperCase())]) {
    expect(await inspect(...misspelt)).toEqual({
      status: 'unverifiable',
      why: saying('1 row', 'not spelt the same'),
    });
    expect(await erase(...misspelt)).toMatchObject({ deleted: 0 });
  }
  expect(await erase(...given('s', `"}'); --`, ...junk))).toMatchObject({ deleted: 1 });
  expect(await db.dump('t')).toEqual([`0(7,${uuid},x)`]);
});
