import { expect, test } from 'vitest';
import { erase, inspect, NEVER, withEraser } from '../harness.js';
import { closing } from '../sql/closing.js';
import { saying } from '../sql/product.js';
import { numbers, useMysql } from './fixture.js';

const createDatabase = useMysql();

const PROJECTS = `CREATE TABLE projects (id int PRIMARY KEY, tenant_id text, code int UNIQUE);
  INSERT INTO projects VALUES (1, 'acme', 1), (2, 'other', 2);`;
const TREE = 'CREATE TABLE t (id int PRIMARY KEY, tenant_id text, up int REFERENCES t)';

test('D12: erases nested children, composite keys and a cycle in one pass', async () => {
  const db = await createDatabase(`CREATE TABLE orgs (id text PRIMARY KEY, owner int);
    CREATE TABLE users (id int PRIMARY KEY, tenant_id text NOT NULL REFERENCES orgs);
    CREATE TABLE tasks (author int REFERENCES users, n int, PRIMARY KEY (author, n));
    CREATE TABLE notes (n int, author int, FOREIGN KEY (author, n) REFERENCES tasks (author, n) ON DELETE SET NULL);
    ALTER TABLE orgs ADD FOREIGN KEY (owner) REFERENCES users`);
  await db.restore(`INSERT INTO orgs VALUES ('other', 1), ('acme', 2);
    INSERT INTO users SELECT n, IF(n = 1, 'other', 'acme') FROM ${numbers(300)};
    INSERT INTO tasks SELECT id, n FROM users, ${numbers(2)}; INSERT INTO notes SELECT n, author FROM tasks`);
  const job = closing({
    orgs: db.resource('orgs', { column: 'id' }),
    users: db.resource('users'),
    tasks: db.resource('tasks', { through: 'users' }),
    notes: db.resource('notes', { through: 'tasks' }),
  });
  expect(await job.close()).toEqual({ orgs: 1, users: 299, tasks: 598, notes: 598 });
  expect(await db.rows()).toBe('notes(1,1) notes(2,1) orgs(other,1) tasks(1,1) tasks(1,2) users(1,other)');
});

test.each([
  ['a chain', 'nullif(n - 1, 0)'],
  ['a wide tree', '1'],
  ['pairs', 'n + 1 - (n + 1) % 2 * 2'],
  ['a ring', 'n % 600 + 1'],
])('erases %s of self-references, with two erasers at once', async (_, up) => {
  const db = await createDatabase(TREE);
  await db.restore(`INSERT INTO t VALUES (0, 'other', 0); INSERT INTO t SELECT n, 'acme', ${up} FROM ${numbers(600)}`);
  const retried = () => erase(db.store('t'), 'acme').catch((error) => (error.retryable ? retried() : error));
  await Promise.all([retried(), retried()]);
  expect(await db.dump('t')).toEqual(['0(0,other,0)']);
});

test('erases a chain that is deeper than a cascade may go, but for what a staying row refers to', async () => {
  const db = await createDatabase(`${TREE.replace('REFERENCES t', '$& ON DELETE CASCADE')};
    INSERT INTO t SELECT n, 'acme', nullif(n - 1, 0) FROM ${numbers(80)}; INSERT INTO t VALUES (0, 'other', 30)`);
  expect(await erase(db.store('t'), 'acme')).toMatchObject({ deleted: 50, alreadyAbsent: 0 });
  expect(await db.dump('t')).toContain('0(0,other,30)');
  expect(await inspect(db.store('t'), 'acme')).toMatchObject({ why: saying("another tenant's") });
});

test('refuses a ring that no NULL can undo, and says which key to change', async () => {
  const db = await createDatabase(TREE.replace('up int', '$& NOT NULL CONSTRAINT firm'));
  await db.restore(`INSERT INTO t VALUES (1, 'acme', 2), (2, 'acme', 1), (3, 'other', 3)`);
  await expect(erase(db.store('t'), 'acme')).rejects.toMatchObject({ message: saying('firm of public.t', 'NULL') });
  expect(await db.dump('t')).toHaveLength(3);
});

test('erases a ring, and a row that refers to itself, by keys that cascade', async () => {
  const db = await createDatabase(
    TREE.replace('up int REFERENCES t', 'up int NOT NULL REFERENCES t ON DELETE CASCADE'),
  );
  await db.restore(
    `INSERT INTO t VALUES (1, 'acme', 2), (2, 'acme', 1), (3, 'other', 3), (4, 'acme', 4), (5, 'acme', 4)`,
  );
  expect(await erase(db.store('t'), 'acme')).toMatchObject({ deleted: 4, alreadyAbsent: 0 });
  expect(await db.dump('t')).toEqual(['0(3,other,3)']);
});

test('O7: through follows a key in any spelling that the constraint accepts, and finds an orphan', async () => {
  const db = await createDatabase(`CREATE TABLE days (tenant_id text, at timestamp, name text, PRIMARY KEY (at, name));
    INSERT INTO days VALUES ('acme', '2020-01-01', 'a",é'), ('other', '2020-01-01', 'c'), ('other', '2020-01-02', 'a",é');
    CREATE TABLE notes (id text PRIMARY KEY, name text, at timestamp NULL, up text REFERENCES notes,
      FOREIGN KEY (at, name) REFERENCES days (at, name));
    INSERT INTO notes SELECT concat(tenant_id, day(at)), upper(name), at, NULL FROM days;
    INSERT INTO notes (id, up) VALUES ('reply', 'ACME1')`);
  const notes = db.resource('notes', { anyOf: [{ through: 'days' }, { through: 'notes' }] });
  const job = closing({ days: db.resource('days'), notes });
  expect(await job.close()).toEqual({ days: 1, notes: 2 });
  const neighbours = await db.dump('days', 'notes');
  expect(neighbours).toHaveLength(4);
  await db.restore(`INSERT INTO notes VALUES ('late', 'a",é', '2020-01-01', NULL)`);
  expect(await job.close()).toEqual({ notes: 1 });
  expect(await db.dump('days', 'notes')).toEqual(neighbours);
});

test.each(['id', 'code'])(
  'never cascades into a row that comes to refer to %s, at any point of the delete',
  async (column) => {
    const db = await createDatabase(
      `${PROJECTS} CREATE TABLE bills (p int REFERENCES projects (${column}) ON DELETE CASCADE)`,
    );
    const writer = await db.connect('USE public; SET innodb_lock_wait_timeout = 1');
    const outcomes = new Set();
    for (let statement = 0, isReached = true; isReached; statement++) {
      let [asked, isWritten] = [0, false];
      const permit = async () => {
        if (asked++ === statement) isWritten = await writer('INSERT INTO bills VALUES (1)').then(Boolean, () => false);
      };
      await erase(db.store('projects'), 'acme', { permit });
      isReached = asked > statement;
      outcomes.add(isWritten);
      expect(await db.rows()).toBe(`${isWritten ? 'bills(1) projects(1,acme,1) ' : ''}projects(2,other,2)`);
      await db.sql(`DELETE FROM bills; INSERT IGNORE INTO projects VALUES (1, 'acme', 1)`);
    }
    expect(outcomes).toEqual(new Set([true, false]));
  },
);

test('does not cascade into a table that is created after the listing', async () => {
  const db = await createDatabase(PROJECTS);
  await withEraser(db.store('projects'), 'acme', async (eraser) => {
    const page = await eraser.list(undefined, 10, NEVER);
    await db.sql(`CREATE TABLE late (p int, FOREIGN KEY (p) REFERENCES projects (id) ON DELETE CASCADE);
      INSERT INTO late VALUES (1)`);
    await expect(page.erase(NEVER)).rejects.toMatchObject({ errorClass: 'unavailable' });
  });
  expect(await db.rows()).toBe('late(1) projects(1,acme,1) projects(2,other,2)');
});
