import { expect, test } from 'vitest';
import { conformance } from '../conformance.js';
import { erase, inspect } from '../harness.js';
import { closing } from '../sql/closing.js';
import { productOn, saying } from '../sql/product.js';
import { usePostgres } from './fixture.js';

const createDatabase = usePostgres();
const product = productOn(createDatabase);

const MEMBER = { column: 'tenant_ids', member: '{tenant}' };
const [A, B] = ['a', 'b'].map((digit) => `${digit}0000000-0000-4000-8000-000000000000`);

conformance('postgres, member,', async () => {
  const db = await createDatabase('CREATE TABLE users (id serial, tenant_ids text[], bio text)');
  return {
    ...db.store('users', MEMBER),
    seed: (id, count, mark) =>
      db.sql(`INSERT INTO users (tenant_ids, bio) SELECT ARRAY['x', $1], $3 FROM generate_series(1, $2)`, [
        id,
        count,
        mark,
      ]),
    dump: (id) => db.sql('SELECT * FROM users WHERE $1 = ANY(tenant_ids) ORDER BY id', [id]),
    tellsAbsent: true,
    faults: [db.unreachable],
  };
});

test.each([
  ['text[]', 'acme', '{b,acme,NULL,ACME,acme,a}', '{b,NULL,ACME,a}', '{acme-eu}'],
  ['varchar(10)[]', 'acme', '{acme}', '{}', '{}'],
  ['citext[]', 'acme', '{Acme,acme}', '{Acme}', '{ACME}'],
  ['label[]', 'acme', '{other,acme}', '{other}', '{other}'],
  ['uuid[]', A, `{${B},${A}}`, `{${B}}`, `{${B}}`],
  ['int[]', '7', '{70,7,1}', '{70,1}', '{17}'],
  ['jsonb', '7', '["a", 7, null, "7", {"b": 7}, [7]]', '["a", null, {"b": 7}, [7]]', '{"7": "7"}'],
])('takes every copy of the id out of %s, and keeps the rest in order', async (type, id, before, after, other) => {
  const db = await createDatabase(`CREATE EXTENSION citext; CREATE TYPE label AS ENUM ('acme', 'other');
    CREATE TABLE users (id int, tenant_ids ${type}); INSERT INTO users VALUES (1, '${before}'), (2, '${other}'), (3, NULL)`);
  const store = db.store('users', MEMBER);
  expect(await erase(store, id)).toMatchObject({ deleted: 1 });
  expect(await inspect(store, id)).toEqual({ status: 'absent' });
  const rows = await db.sql('SELECT tenant_ids::text FROM users ORDER BY id');
  expect(rows.map((row) => row.tenant_ids)).toEqual([after, other, null]);
});

test('refuses a column that is no array, an id that the array would read as another, and a trigger', async () => {
  const db = await createDatabase(`CREATE TABLE users (tenant_ids int[], name text); INSERT INTO users VALUES ('{7}')`);
  const why = async (fields, id) => (await inspect(db.store('users', { ...MEMBER, ...fields }), id)).why;
  expect(await why({ column: 'name' }, '7')).toContain('member needs an array');
  expect(await why({}, '007')).toContain('is not how PostgreSQL writes');
  await db.sql(
    'CREATE TRIGGER same BEFORE UPDATE ON users FOR EACH ROW EXECUTE FUNCTION suppress_redundant_updates_trigger()',
  );
  expect((await closing({ it: db.resource('users', MEMBER) }).describe('it')).problem).toContain('allowTriggers');
});

test('a job blocks on the id in an array, and then takes it and its linked values out', async () => {
  const app = await product(
    `CREATE TABLE projects (id int PRIMARY KEY, tenant_id text); INSERT INTO projects VALUES (1, 'acme'), (2, 'other'), (3, 'acme');
    CREATE TABLE users (email text PRIMARY KEY, tenant_id text, tenant_ids text[], project_ids int[]);
    INSERT INTO users VALUES ('al@acme.com', NULL, '{acme,other}', '{3,2,1}'), ('bo', 'other', '{other}', '{2}'), ('cy', 'acme', '{acme}', '{1}')`,
    { projects: {}, users: {} },
  );
  const job = await app.blocked();
  const suggestions = job.obstacles.flatMap(({ suggestion }) => suggestion ?? []);
  expect(suggestions.map(({ member }) => member)).toEqual(['{tenant}', '{projects.id}']);
  const lists = suggestions.map(({ table, column, member }) => [column, { table, column, member }]);
  expect(await app.fix(job, Object.fromEntries(lists))).toBe(
    'projects(2,other) users(al@acme.com,,{other},{2}) users(bo,other,{other},{2})',
  );
});

test.each([
  ['in another letter case', `'{other,ACME}'`, 'case:postgres:public.users.tenant_ids'],
  ['behind a prefix', `'{other,org:acme}'`, 'id:postgres:public.users.tenant_ids'],
  ['behind a prefix that every member has', `'{org_other,org_acme}'`, 'misread:postgres:users'],
])('a job blocks on a member that is %s', async (_, members, name) => {
  const app = await product(`CREATE TABLE users (tenant_ids text[]); INSERT INTO users VALUES (${members})`, {
    users: MEMBER,
  });
  expect((await app.blocked()).obstacles).toMatchObject([{ name }]);
});

test('a job blocks on folded ids, and erases them once value and member fold too', async () => {
  const app = await product(
    `CREATE TABLE docs (tenant_id text); INSERT INTO docs VALUES ('org_2nxacme'), ('org_other');
    CREATE TABLE users (tenant_ids text[]); INSERT INTO users VALUES ('{ORG_2NXACME,ORG_OTHER}')`,
    { docs: {}, users: MEMBER },
  );
  const job = await app.blocked('org_2NxAcme');
  expect(job.detail).toEqual(saying('letter case', 'tenant\\|lower'));
  const folded = { docs: { value: '{tenant|lower}' }, users: { ...MEMBER, member: '{tenant|upper}' } };
  expect(await app.fix(job, folded)).toBe('docs(org_other) users({ORG_OTHER})');
});

test('a job takes a common id out of a jsonb list, after it blocks on one that is nested', async () => {
  const app = await product(
    `CREATE TABLE users (tenant_ids jsonb); INSERT INTO users VALUES ('[17, 7]'), ('[70]'), ('[{"id": 7}]')`,
    { users: MEMBER },
  );
  const job = await app.blocked('7');
  expect(job.obstacles).toMatchObject([{ name: 'id:postgres:public.users.tenant_ids', count: 1 }]);
  await app.db.sql(`DELETE FROM users WHERE tenant_ids @> '[{}]'`);
  expect(await app.fix(job, {})).toBe('users([17]) users([70])');
});
