import { describe, expect, test } from 'vitest';
import { conformance } from '../conformance.js';
import { erase, inspect, NEVER, withEraser } from '../harness.js';
import { closing } from '../sql/closing.js';
import { productOn, saying } from '../sql/product.js';
import { usePostgres } from './fixture.js';

const createPlain = usePostgres({ settings: { max_locks_per_transaction: 10, max_connections: 30 } });

/** The eraser owns each schema but `public`, and not its tables. Both roles can read everything. */
async function createDatabase(definition) {
  const db = await createPlain(definition);
  const owned = await db.sql(
    `SELECT oid::regnamespace AS name FROM pg_namespace WHERE nspname !~ '^(pg_|public$|inform)'`,
  );
  await db.sql(`GRANT pg_read_all_data TO ${db.eraser}, ${db.reader};
    ${owned.map(({ name }) => `ALTER SCHEMA ${name} OWNER TO ${db.eraser};`).join('')}`);
  const schemas = async () =>
    (await db.sql(`SELECT nspname FROM pg_namespace WHERE nspname !~ '^(pg_|public$|inform)' ORDER BY 1`)).map(
      ({ nspname }) => nspname,
    );
  return { ...db, schemas };
}
const product = productOn(createDatabase);

const SILO = { table: undefined, column: undefined, schema: 'ws_{tenant}' };
const storeIn = (db, schema = SILO.schema) => db.store('', { ...SILO, schema });
const unverifiable = (text) => ({ status: 'unverifiable', why: expect.stringContaining(text) });
const silo = (id) => `CREATE SCHEMA ws_${id}; CREATE TABLE ws_${id}.people (id int PRIMARY KEY);
  INSERT INTO ws_${id}.people VALUES (1);`;

conformance('postgres, schema,', async () => {
  const db = await createDatabase('');
  return {
    ...storeIn(db),
    // The schema itself is one of the items.
    seed: (id, count, mark) =>
      db.sql(`CREATE SCHEMA "ws_${id}" AUTHORIZATION ${db.eraser};
        ${Array.from({ length: count - 1 }, (_, n) => `CREATE TABLE "ws_${id}".${mark}${n} (id int);`).join('')}`),
    dump: (id) =>
      db.sql(
        `SELECT oid FROM pg_namespace WHERE nspname = $1
        UNION SELECT oid FROM pg_class WHERE relnamespace = (SELECT oid FROM pg_namespace WHERE nspname = $1) ORDER BY 1`,
        [`ws_${id}`],
      ),
    tellsAbsent: true,
    faults: [db.unreachable],
  };
});

test('drops all that a schema holds, in transactions that stay within the lock limit', async () => {
  const db = await createDatabase(`${silo('acme')} ${silo('other')} SET search_path = ws_acme;
    CREATE TYPE mood AS ENUM ('ok'); CREATE SEQUENCE counter; CREATE FUNCTION one() RETURNS int RETURN 1;
    CREATE TABLE a (id serial PRIMARY KEY, person int REFERENCES people, mood mood, n int DEFAULT one(), body text);
    ALTER TABLE people ADD a int REFERENCES a; CREATE VIEW v AS TABLE a; CREATE MATERIALIZED VIEW m AS TABLE v;
    CREATE FUNCTION keep() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NULL; END';
    CREATE TRIGGER keep BEFORE DELETE ON a FOR EACH ROW EXECUTE FUNCTION keep();
    CREATE POLICY mine ON a USING (n = one()); CREATE STATISTICS s ON id, n FROM a;
    CREATE TABLE log (n int PRIMARY KEY, body text) PARTITION BY LIST (n); RESET search_path`);
  for (let n = 0; n < 200; n++)
    await db.sql(`CREATE TABLE ws_acme.log${n} PARTITION OF ws_acme.log FOR VALUES IN (${n})`);
  await expect(db.sql('DROP SCHEMA ws_acme CASCADE')).rejects.toThrow('out of shared memory');
  expect(await inspect(storeIn(db), 'acme')).toEqual({ status: 'present', count: 204 });
  expect(await erase(storeIn(db), 'acme')).toMatchObject({ deleted: 204 });
  expect([await db.schemas(), await db.rows()]).toEqual([['ws_other'], 'people(1)']);
});

describe('a schema is not dropped while something outside depends on it', () => {
  const INSIDE = `${silo('acme')} CREATE TYPE ws_acme.mood AS ENUM ('ok'); CREATE SEQUENCE ws_acme.counter;
    CREATE FUNCTION ws_acme.noop() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NEW; END';
    CREATE TABLE ws_acme.log (n int) PARTITION BY LIST (n); CREATE TABLE t (id int); CREATE TABLE parts (n int) PARTITION BY LIST (n);`;

  test.each([
    'CREATE VIEW v AS TABLE ws_acme.people',
    'ALTER TABLE t ADD FOREIGN KEY (id) REFERENCES ws_acme.people',
    'ALTER TABLE t ADD mood ws_acme.mood',
    'ALTER TABLE t ADD moods ws_acme.mood[]',
    `ALTER TABLE t ALTER id SET DEFAULT nextval('ws_acme.counter')`,
    'CREATE TRIGGER noop BEFORE INSERT ON t FOR EACH ROW EXECUTE FUNCTION ws_acme.noop()',
    'CREATE TABLE log1 PARTITION OF ws_acme.log DEFAULT',
    'CREATE TABLE ws_acme.part PARTITION OF parts DEFAULT',
    'CREATE TABLE heir () INHERITS (ws_acme.people)',
    'ALTER TABLE ws_acme.people INHERIT t',
  ])('%s', async (statement) => {
    const db = await createDatabase(INSIDE + statement);
    expect(await inspect(storeIn(db), 'acme')).toEqual(unverifiable('outside it'));
    await expect(erase(storeIn(db), 'acme')).rejects.toThrow('outside it');
    expect(await db.dump('ws_acme.people')).toEqual(['0(1)']);
  });

  test('even if that is made just before the drop', async () => {
    const db = await createDatabase(
      `CREATE SCHEMA ws_acme; CREATE TYPE ws_acme.mood AS ENUM ('ok'); CREATE TABLE t AS SELECT 1 AS id`,
    );
    let statements = 0;
    // The transaction has its snapshot by its second statement.
    const permit = async () => {
      if (++statements === 2) await db.sql(`ALTER TABLE t ADD mood ws_acme.mood DEFAULT 'ok'`);
    };
    const onePage = async (eraser) => (await eraser.list(undefined, 1000, NEVER)).erase(NEVER);
    await expect(withEraser(storeIn(db), 'acme', onePage, { permit })).rejects.toThrow('outside it');
    expect([await db.schemas(), await db.rows()]).toEqual([['ws_acme'], 't(1,ok)']);
  });
});

test.each([
  ['large objects', `ALTER TABLE ws_acme.people ADD photo oid DEFAULT lo_from_bytea(0, 'a')`],
  [
    'foreign table',
    'CREATE FOREIGN DATA WRAPPER w; CREATE SERVER s FOREIGN DATA WRAPPER w; CREATE FOREIGN TABLE ws_acme.f () SERVER s',
  ],
])('a schema is not dropped if it would leave its %s behind', async (what, statement) => {
  const db = await createDatabase(silo('acme') + statement);
  expect(await inspect(storeIn(db), 'acme')).toEqual(unverifiable(what));
});

test("a name that is too long is not cut into another tenant's", async () => {
  const [short, long] = ['a'.repeat(60), 'a'.repeat(61)];
  const db = await createDatabase(silo(short));
  await expect(erase(storeIn(db), long)).rejects.toThrow('longer than PostgreSQL allows');
  expect(await inspect(storeIn(db), 'b'.repeat(61))).toEqual({ status: 'absent' });
  expect(await db.schemas()).toEqual([`ws_${short}`]);
  expect(await erase(storeIn(db), short)).toMatchObject({ deleted: 2 });
});

test.each(['public', 'pg_catalog', 'information_schema', 'ext', 'app', 'reference'])(
  "%s is never a tenant's",
  async (id) => {
    const db = await createDatabase(`CREATE SCHEMA ext; CREATE EXTENSION citext SCHEMA ext;
    CREATE SCHEMA app; CREATE TABLE app.docs (tenant_id text); CREATE SCHEMA reference; CREATE TABLE reference.plans ()`);
    const options = {
      peers: { docs: db.resource('docs', { table: 'app.docs', secret: 'another-login' }) },
      isDeclared: (match) => match === 'postgres:reference.plans',
    };
    expect(await inspect(storeIn(db, '{tenant}'), id, options)).toEqual(unverifiable('never dropped'));
    await expect(erase(storeIn(db, '{tenant}'), id, options)).rejects.toThrow('never dropped');
    expect(await db.schemas()).toEqual(['app', 'ext', 'reference']);
  },
);

test('an eraser that does not own the schema says what to grant', async () => {
  const db = await createDatabase(silo('acme'));
  await db.sql('ALTER SCHEMA ws_acme OWNER TO CURRENT_USER');
  await expect(erase(storeIn(db), 'acme')).rejects.toThrow('GRANT');
});

test.each([
  ['in another letter case', 'Acme', SILO.schema, 'case:postgres:ws_acme'],
  ['with underscores for hyphens', 'acme-eu', SILO.schema, 'misread:postgres:it'],
  ['behind a prefix that the template lacks', 'acme', '{tenant}', 'misread:postgres:it'],
])("a schema with the tenant's id %s is a finding", async (_, id, schema, match) => {
  const db = await createDatabase(['acme', 'acme_eu', 'other'].map(silo).join(''));
  expect((await closing({ it: storeIn(db, schema).config }, id).scan()).findings).toMatchObject([{ match }]);
});

test('O11: a job blocks on a schema for each tenant, and then drops it before the pooled rows that it refers to', async () => {
  const tenant = (id, user) => `CREATE SCHEMA ws_${id};
    CREATE TABLE ws_${id}.notes (org text REFERENCES orgs, author text REFERENCES users);
    INSERT INTO ws_${id}.notes VALUES ('${id}', '${user}');`;
  const app = await product(
    `CREATE TABLE orgs (id text PRIMARY KEY); INSERT INTO orgs VALUES ('acme'), ('acme_eu'), ('pooled');
    CREATE TABLE users (id text PRIMARY KEY); INSERT INTO users VALUES ('ada'), ('bob');
    CREATE TABLE members (tenant_id text, user_id text REFERENCES users); INSERT INTO members VALUES ('acme', 'ada'), ('acme', 'bob');
    ${tenant('acme', 'ada')} ${tenant('acme_eu', 'bob')}`,
    { orgs: { column: 'id' }, members: {}, users: { column: 'id', value: '{members.user_id}' } },
  );
  const job = await app.blocked();
  expect(job.obstacles[0]).toMatchObject({ detail: saying('ws_acme.notes'), suggestion: { schema: 'ws_{tenant}' } });
  expect(await app.fix(job, { silos: SILO })).toBe('notes(acme_eu,bob) orgs(acme_eu) orgs(pooled) users(bob)');
  expect(await app.close('pooled')).toBe('notes(acme_eu,bob) orgs(acme_eu) users(bob)');
  expect(await app.db.schemas()).toEqual(['ws_acme_eu']);
});

test("a job blocks on a shared schema that a bare {tenant} takes for a tenant's, until the catalog has its table", async () => {
  const app = await product(
    `${['acme', 'other'].map((id) => `CREATE SCHEMA ${id}; CREATE TABLE ${id}.people AS SELECT 1;`).join('')}
    CREATE SCHEMA audit; CREATE TABLE audit.log (tenant_id text); INSERT INTO audit.log VALUES ('acme'), ('other')`,
    { own: { ...SILO, schema: '{tenant}' } },
  );
  const job = await app.blocked();
  expect(job.obstacles).toMatchObject([{ name: 'postgres:audit.*' }]);
  expect(await app.fix(job, { log: { table: 'audit.log' } })).toBe('log(other) people(1)');
});
