import { describe, expect, test } from 'vitest';
import { realWorld } from '../../support/real-world.js';
import { conformance } from '../conformance.js';
import { erase, inspect, NEVER, withEraser } from '../harness.js';
import { closing } from '../sql/closing.js';
import { usePostgres } from './fixture.js';

const createDatabase = usePostgres();

const PROJECTS = `CREATE TABLE projects (id int PRIMARY KEY, tenant_id text);
  INSERT INTO projects VALUES (1, 'acme'), (2, 'other');`;
const unverifiable = (text) => ({ status: 'unverifiable', why: expect.stringContaining(text) });
const fault = (errorClass, text = '') => ({ errorClass, message: expect.stringContaining(text) });

function conforming(definition) {
  return async () => {
    const db = await createDatabase(definition);
    return {
      ...db.store('notes'),
      seed: (id, count, mark) =>
        db.sql('INSERT INTO notes (tenant_id, body) SELECT $1, $3 FROM generate_series(1, $2)', [id, count, mark]),
      dump: (id) => db.sql('SELECT * FROM notes WHERE tenant_id::text = $1 ORDER BY id', [id]),
      tellsAbsent: true,
      provenWhenEmpty: true,
      faults: [db.unreachable],
    };
  };
}

conformance('postgres', conforming('CREATE TABLE notes (id serial, tenant_id text, body text)'));
conformance(
  'D12: postgres, partitioned,',
  conforming(`CREATE TABLE notes (id serial, tenant_id text, body text) PARTITION BY HASH (id);
    CREATE TABLE n0 PARTITION OF notes FOR VALUES WITH (MODULUS 2, REMAINDER 0);
    CREATE TABLE n1 PARTITION OF notes FOR VALUES WITH (MODULUS 2, REMAINDER 1)`),
);

describe('locators', () => {
  const uuid = '0a000000-0000-4000-8000-000000000000';

  test('D3: compares each type of column exactly, under exact names', async () => {
    const db = await createDatabase(`CREATE DOMAIN a AS varchar(4); CREATE DOMAIN b AS a;
      CREATE COLLATION loose (provider = icu, locale = 'und-u-ks-level1', deterministic = false);
      CREATE SCHEMA ext; CREATE EXTENSION citext SCHEMA ext; GRANT USAGE ON SCHEMA ext TO PUBLIC;
      CREATE TABLE "order" AS SELECT 'acme' AS tenant_id`);
    for (const [type, own, other, stranger] of [
      ['text COLLATE loose', 'acme', 'ACME', 'Acme'],
      ['ext.citext', 'acme', 'ACME', 'Acme'],
      ['char(6)', 'acme', 'acme-t', 'acme-test'],
      ['b', 'acme', 'ACME', 'acme2'],
      ['smallint', '7', '70', '70000'],
      ['numeric', '7', '70', '700'],
      ['uuid', uuid, uuid.replace('a', 'b'), uuid.replace('a', 'c')],
    ]) {
      await db.sql(`DROP TABLE IF EXISTS "Order"; CREATE TABLE "Order" ("Te""n $1" ${type});
        INSERT INTO "Order" VALUES ('${own}'), ('${other}')`);
      const store = db.store('Order', { column: 'Te"n $1' });
      expect(await erase(store, stranger)).toMatchObject({ deleted: 0 });
      expect(await erase(store, own)).toMatchObject({ deleted: 1 });
      expect(await db.sql('SELECT "Te""n $1"::text AS id FROM "Order"')).toEqual([{ id: other }]);
    }
    expect(await db.dump('"order"')).toHaveLength(1);
    await expect(inspect(db.store('ORDER'), 'acme')).rejects.toMatchObject(fault('not-found', 'did you mean'));
  });

  test('refuses an id that the column would read as another', async () => {
    const db = await createDatabase(`CREATE TABLE t AS SELECT 7 AS n, '${uuid}'::uuid AS u, now() AS at`);
    for (const [column, id] of Object.entries({ n: '007', u: uuid.toUpperCase(), at: 'now', missing: '7' })) {
      expect(await inspect(db.store('t', { column }), id)).toEqual(unverifiable(column));
      await expect(erase(db.store('t', { column }), id)).rejects.toMatchObject(fault('refused'));
    }
    expect(await db.dump('t')).toHaveLength(1);
  });

  test('erases one generation by an alias, in heirs too', async () => {
    const db = await createDatabase(`CREATE TABLE t (tenant_id text, gen int); CREATE TABLE heir () INHERITS (t);
      INSERT INTO t VALUES ('org/x', 1), ('org/x', 2), ('org/y', 1); INSERT INTO heir VALUES ('org/y', 1), ('org/x', NULL)`);
    const store = db.store('t', { value: 'org/{alias.org}', generationField: 'gen' });
    const of = (generation) => ({ subject: { tenantId: 'acme', generation, aliases: { org: 'x' } } });
    expect(await inspect(store, 'acme', of(2))).toEqual(unverifiable('gen'));
    await erase(store, 'acme', of(1));
    expect(await db.dump('t')).toEqual(['0(org/x,2)', '0(org/y,1)', '0(org/y,1)']);
  });

  test('through needs to be told which of two foreign keys to follow', async () => {
    const db = await createDatabase(`${PROJECTS}
      CREATE TABLE links (a int REFERENCES projects, b int REFERENCES projects); INSERT INTO links VALUES (1, 2), (2, 2)`);
    const options = { peers: { projects: db.resource('projects') } };
    expect(await inspect(db.store('links', { through: 'projects' }), 'acme', options)).toEqual(unverifiable('links_b'));
    const store = db.store('links', { through: 'projects', foreignKey: 'links_a_fkey' });
    const job = closing({ links: store.config, ...options.peers });
    await job.refresh();
    await job.erase({ members: ['links'] });
    expect(await db.dump('links')).toEqual(['0(2,2)']);
  });
});

describe('foreign keys', () => {
  test('D12: erases nested children, composite keys and a cycle in one pass', async () => {
    const db = await createDatabase(`
      CREATE TABLE orgs (tenant_id text PRIMARY KEY, owner int NOT NULL);
      CREATE TABLE users (id int PRIMARY KEY, tenant_id text REFERENCES orgs ON DELETE RESTRICT);
      CREATE TABLE tasks (author int REFERENCES users, n int, PRIMARY KEY (author, n)) PARTITION BY LIST (n);
      CREATE TABLE t1 PARTITION OF tasks FOR VALUES IN (1); CREATE TABLE t2 PARTITION OF tasks DEFAULT;
      CREATE TABLE notes (n int, author int, FOREIGN KEY (author, n) REFERENCES tasks ON DELETE SET NULL);
      CREATE TABLE logins (tenant_id text, who int REFERENCES users);
      INSERT INTO orgs VALUES ('ACME', 1), ('acme', 2);
      INSERT INTO users SELECT n, CASE n WHEN 1 THEN 'ACME' ELSE 'acme' END FROM generate_series(1, 300) n;
      INSERT INTO tasks SELECT id, n FROM users, generate_series(1, 2) n;
      INSERT INTO notes SELECT n, author FROM tasks; INSERT INTO logins SELECT tenant_id, id FROM users;
      ALTER TABLE orgs ADD FOREIGN KEY (owner) REFERENCES users ON DELETE RESTRICT`);
    const resources = {
      orgs: db.resource('orgs'),
      users: db.resource('users'),
      tasks: db.resource('tasks', { through: 'users' }),
      notes: db.resource('notes', { through: 'tasks' }),
      logins: db.resource('logins'),
    };
    expect(await closing(resources).close()).toEqual({ orgs: 1, users: 299, tasks: 598, notes: 598, logins: 299 });
    expect((await db.dump(...Object.keys(resources))).join(' ')).toBe(
      '0(ACME,1) 1(1,ACME) 2(1,1) 2(1,2) 3(1,1) 3(2,1) 4(ACME,1)',
    );
  });

  test.each([
    ['a chain', 'nullif(n - 1, 0)', 12_000],
    ['a wide tree', '1', 3000],
    ['pairs', 'n + 1 - (n + 1) % 2 * 2', 3000],
    ['a ring', 'n % 3000 + 1', 3000],
  ])('erases %s of self-references, with two erasers at once', async (_, up, count) => {
    const db = await createDatabase(`CREATE TABLE t (id int PRIMARY KEY, tenant_id text, up int REFERENCES t);
      CREATE INDEX ON t (up); INSERT INTO t VALUES (0, 'other', 0);
      INSERT INTO t SELECT n, 'acme', ${up} FROM generate_series(1, ${count}) n; ANALYZE t`);
    const retried = () => erase(db.store('t'), 'acme').catch((error) => (error.retryable ? retried() : error));
    await Promise.all([retried(), retried()]);
    expect(await db.dump('t')).toEqual(['0(0,other,0)']);
  });

  test('in a cycle, leaves what a staying row refers to at any distance, and erases the rest', async () => {
    const db =
      await createDatabase(`CREATE TABLE t (id int PRIMARY KEY, tenant_id text, up int REFERENCES t ON DELETE CASCADE);
      CREATE INDEX ON t (up); INSERT INTO t SELECT n, 'acme', nullif(n - 1, 0) FROM generate_series(1, 500) n;
      INSERT INTO t VALUES (0, 'other', 300)`);
    expect(await erase(db.store('t'), 'acme')).toMatchObject({ deleted: 200, alreadyAbsent: 0 });
    expect(await db.dump('t')).toContain('0(0,other,300)');
    expect(await inspect(db.store('t'), 'acme')).toEqual(unverifiable("another tenant's"));
  });

  test('erases members after those that their after names, and touches no other table', async () => {
    const db = await createDatabase(`${PROJECTS} CREATE TABLE a AS TABLE projects; CREATE TABLE b AS TABLE projects`);
    const job = closing({
      a: db.resource('a', { after: ['b'] }),
      b: db.resource('b'),
      projects: db.resource('projects'),
    });
    expect(Object.keys(await job.erase({ members: ['a', 'b'] }))).toEqual(['b', 'a']);
    expect(await db.dump('a', 'b', 'projects')).toEqual(['0(2,other)', '1(2,other)', '2(1,acme)', '2(2,other)']);
  });

  test('refuses a ring that is too large for one short transaction', async () => {
    const db = await createDatabase(`CREATE TABLE t (id int PRIMARY KEY, tenant_id text, up int REFERENCES t);
      CREATE INDEX ON t (up); INSERT INTO t SELECT n, 'acme', n % 10001 + 1 FROM generate_series(1, 10001) n; ANALYZE t`);
    await expect(erase(db.store('t'), 'acme')).rejects.toMatchObject(fault('refused', 'ring'));
    expect(await db.dump('t')).toHaveLength(10_001);
  });

  test('follows a foreign key that points at one partition, from a table with the same ctids', async () => {
    const db = await createDatabase(`CREATE TABLE t (id int PRIMARY KEY, tenant_id text) PARTITION BY LIST (id);
      CREATE TABLE t1 PARTITION OF t FOR VALUES IN (1); CREATE TABLE t2 PARTITION OF t DEFAULT;
      CREATE TABLE pins (id int REFERENCES t2 ON DELETE CASCADE);
      INSERT INTO t VALUES (1, 'acme'), (2, 'other'); INSERT INTO pins VALUES (2)`);
    await erase(db.store('t'), 'acme');
    expect(await erase(db.store('t'), 'other')).toMatchObject({ deleted: 0 });
    expect(await db.dump('t', 'pins')).toEqual(['0(2,other)', '1(2)']);
  });

  test.each([
    ['CASCADE', 'other', {}],
    ['SET NULL', 'other', {}],
    ['CASCADE', 'acme', { retain: { for: '7y' } }],
  ])(
    'never lets ON DELETE %s act on a row of %s %j, even one written after the listing',
    async (action, owner, fields) => {
      const db = await createDatabase(`${PROJECTS}
      CREATE TABLE bills (tenant_id text, project int REFERENCES projects ON DELETE ${action})`);
      const [store, options] = [db.store('projects'), { peers: { bills: db.resource('bills', fields) } }];
      const late = async (eraser) => {
        const page = await eraser.list(undefined, 10, NEVER);
        await db.sql('INSERT INTO bills VALUES ($1, 1)', [owner]);
        expect(await page.erase(NEVER)).toMatchObject({ deleted: 0, alreadyAbsent: 0 });
      };
      await withEraser(store, 'acme', late, options);
      expect(await inspect(store, 'acme', options)).toEqual(unverifiable('public.bills'));
      expect(await db.dump('projects', 'bills')).toEqual(['0(1,acme)', '0(2,other)', `1(${owner},1)`]);
    },
  );

  test.each([
    ['a row', 'INSERT INTO bills VALUES (1)', 'bills'],
    ['a row that forbids it', 'INSERT INTO fees VALUES (1)', 'fees'],
    ['a table', 'CREATE TABLE late (p int REFERENCES projects ON DELETE CASCADE); INSERT INTO late VALUES (1)', 'late'],
  ])('does not cascade into %s that commits while the delete waits', async (_, change, table) => {
    const db = await createDatabase(`${PROJECTS} CREATE TABLE bills (p int REFERENCES projects ON DELETE CASCADE);
      CREATE TABLE fees (p int REFERENCES projects)`);
    const writer = db.connect();
    await withEraser(db.store('projects'), 'acme', async (eraser) => {
      const page = await eraser.list(undefined, 10, NEVER);
      await writer.query(`BEGIN; ${change}`);
      const outcome = page.erase(NEVER).catch((error) => error);
      const waiting = () => db.sql('SELECT FROM pg_locks WHERE NOT granted');
      await expect.poll(waiting, { timeout: 20_000 }).not.toEqual([]);
      await writer.query('COMMIT');
      expect(await outcome).toMatchObject(table === 'late' ? fault('unavailable') : { deleted: 0 });
    });
    expect(await db.dump('projects', table)).toEqual(['0(1,acme)', '0(2,other)', '1(1)']);
  });

  test('D11: blocks on a child table that the catalog lacks, before anything is erased', async () => {
    const db = await createDatabase(`${PROJECTS} CREATE TABLE files AS SELECT 'acme' AS tenant_id;
      CREATE TABLE tasks (project int REFERENCES projects ON DELETE RESTRICT); INSERT INTO tasks VALUES (1)`);
    const world = await realWorld({ resources: { files: db.resource('files'), projects: db.resource('projects') } });
    const job = await world.close('acme');
    expect(job).toMatchObject({ state: 'BLOCKED', phase: 'survey' });
    expect(JSON.stringify((await world.act(job.deletionJobId, 'reveal')).body)).toContain('public.tasks');
    expect(await db.dump('projects', 'files', 'tasks')).toHaveLength(4);
  });
});

describe('what would hide or keep rows', () => {
  const trigger = (body) => `CREATE FUNCTION f() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN ${body}; END $$;
    CREATE TRIGGER soft BEFORE DELETE ON projects FOR EACH ROW EXECUTE FUNCTION f()`;

  test.each([
    ['Row-level security', 'projects', 'ALTER TABLE projects ENABLE ROW LEVEL SECURITY'],
    ['a view', 'v', 'CREATE VIEW v AS TABLE projects'],
    ['rule keep', 'projects', 'CREATE RULE keep AS ON DELETE TO projects DO INSTEAD NOTHING'],
    ['trigger soft', 'projects', trigger('RETURN NULL')],
    [
      'a foreign table',
      'projects',
      `CREATE FOREIGN DATA WRAPPER w; CREATE SERVER s FOREIGN DATA WRAPPER w;
        CREATE FOREIGN TABLE far () INHERITS (projects) SERVER s`,
    ],
  ])('D12: %s is unverifiable, and nothing is erased', async (why, table, definition) => {
    const db = await createDatabase(PROJECTS + definition);
    expect(await inspect(db.store(table), 'acme')).toEqual(unverifiable(why));
    await expect(erase(db.store(table), 'acme')).rejects.toMatchObject(fault('refused', why));
    expect(await db.dump('ONLY projects')).toHaveLength(2);
  });

  test('an allowed trigger may run, under BYPASSRLS, but may neither keep a row nor leak one', async () => {
    const db = await createDatabase(`${PROJECTS} ALTER TABLE projects ENABLE ROW LEVEL SECURITY`);
    await db.sql(`ALTER ROLE ${db.eraser} BYPASSRLS`);
    const eraseWith = async (body) => {
      await db.sql(`DROP FUNCTION IF EXISTS f CASCADE; ${trigger(body)}`);
      return erase(db.store('projects', { allowTriggers: ['soft'] }), 'acme');
    };
    await expect(eraseWith('RETURN NULL')).rejects.toMatchObject(fault('refused', 'kept rows'));
    await expect(eraseWith(`RAISE '%', OLD`)).rejects.toMatchObject({ message: expect.not.stringContaining('acme') });
    await eraseWith('RETURN OLD');
    expect(await db.dump('projects')).toEqual(['0(2,other)']);
  });
});

describe('connections', () => {
  test('D17: carries on with a password that was rotated between pages', async () => {
    const db = await createDatabase(PROJECTS);
    await withEraser(db.store('projects'), 'acme', async (eraser) => {
      const page = await eraser.list(undefined, 10, NEVER);
      await db.sql(`ALTER ROLE ${db.eraser} PASSWORD 'second'`);
      await db.disconnect();
      await expect(page.erase(NEVER)).rejects.toMatchObject(fault('unavailable'));
      await expect(page.erase(NEVER)).rejects.toMatchObject(fault('credentials-expired'));
      await db.changeSecret(db.eraser, { password: 'second' });
      await page.erase(NEVER);
    });
    expect(await db.dump('projects')).toEqual(['0(2,other)']);
  });

  test('gives way to a lock, stops on abort, and reports a missing grant', async () => {
    const db = await createDatabase(PROJECTS);
    const holder = db.connect();
    await holder.query('BEGIN; SELECT FROM projects FOR UPDATE');
    await withEraser(db.store('projects'), 'acme', async (eraser) => {
      const page = await eraser.list(undefined, 10, NEVER);
      await expect(page.erase(NEVER)).rejects.toMatchObject(fault('throttled'));
      await expect(page.erase(AbortSignal.timeout(200))).rejects.toMatchObject(fault('timeout'));
    });
    await holder.query(`REVOKE ALL ON projects FROM ${db.reader}; COMMIT`);
    await expect(inspect(db.store('projects'), 'acme')).rejects.toMatchObject(fault('access-denied', 'projects'));
    expect(await db.dump('projects')).toHaveLength(2);
  });
});

test("the catalog gives the address that a secret lacks, and never overrides the secret's own", async () => {
  const db = await createDatabase(`CREATE TABLE notes (tenant_id text); INSERT INTO notes VALUES ('acme'), ('other')`);
  const { hostname: host, port } = new URL(db.server.url);
  const [{ dbname }] = await db.sql('SELECT current_database() AS dbname');
  const overridden = db.store('notes', { host, port: 1, dbname: 'missing' });
  expect(await inspect(overridden, 'acme')).toMatchObject({ status: 'present', count: 1 });

  await db.changeSecret(db.eraser, { host: undefined, port: undefined, dbname: undefined });
  await expect(erase(db.store('notes'), 'acme')).rejects.toMatchObject(fault('refused', 'host, dbname'));
  await erase(db.store('notes', { host, port, dbname }), 'acme');
  expect(await db.sql('SELECT * FROM notes')).toEqual([{ tenant_id: 'other' }]);
});
