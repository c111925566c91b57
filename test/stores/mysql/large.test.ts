import { expect, test } from 'vitest';
import { erase, NEVER, stored, withEraser } from '../harness.js';
import { closing } from '../sql/closing.js';
import { eraseDivided } from '../sql/division.js';
import { numbers, useMysql } from './fixture.js';

const createDatabase = useMysql();

const FAST = { ratePerSecond: 1_000_000 };
const owners = (db) => db.sql('SELECT tenant_id AS id, count(*) AS count FROM t GROUP BY 1');

test.each([
  ['an index', 'id int PRIMARY KEY, tenant_id text, KEY (tenant_id)', 'n'],
  ['a composite key', 'id text, tenant_id text, PRIMARY KEY (tenant_id, id)', `concat('é', n)`],
  ['no key, and rows that are alike', 'id int, tenant_id text', 'n % 3'],
])('counts and erases more than a page of a table with %s', async (_, columns, id) => {
  const db = await createDatabase(`CREATE TABLE t (${columns});
    INSERT INTO t SELECT ${id}, IF(n % 1000, 'acme', 'other') FROM ${numbers(60_000)}`);
  expect(await closing({ t: db.resource('t', FAST) }).close()).toEqual({ t: 59_940 });
  expect(await owners(db)).toEqual([{ id: 'other', count: 60 }]);
});

test.each([
  ['an index', 'PRIMARY KEY (id), KEY (tenant_id)', {}, true],
  ['a composite key', 'PRIMARY KEY (tenant_id, id)', {}, true],
  ['linked values', 'PRIMARY KEY (id)', { column: 'id', value: '{items.id}' }, true],
  ['no key', 'KEY (id)', {}, false],
])('workers share a table with %s only if it has a key, and erase its parent last', async (_, keys, way, isDivided) => {
  const db = await createDatabase(`CREATE TABLE orgs (tenant_id text PRIMARY KEY);
    INSERT INTO orgs VALUES ('acme'), ('other');
    CREATE TABLE t (id int, tenant_id text, ${keys}, FOREIGN KEY (tenant_id) REFERENCES orgs (tenant_id));
    INSERT INTO t SELECT n, IF(n % 2, 'acme', 'other') FROM ${numbers(6000)};
    CREATE TABLE items AS SELECT * FROM t`);
  const job = closing({ orgs: db.resource('orgs'), t: db.resource('t', way), items: db.resource('items') });
  const { counts, parts } = await eraseDivided(job, 100);
  expect([counts, parts > 3]).toEqual([{ t: 3000, items: 3000, orgs: 1 }, isDivided]);
  expect(await owners(db)).toEqual([{ id: 'other', count: 3000 }]);
});

test('walks a table that has no index in ranges, with a new process for each page', async () => {
  const db = await createDatabase(`CREATE TABLE t (id int PRIMARY KEY, tenant_id text);
    INSERT INTO t SELECT n, IF(n % 1000, 'other', 'acme') FROM ${numbers(210_000)}`);
  const places = [];
  let cursor;
  do {
    cursor = await withEraser(db.store('t'), 'acme', async (eraser) => {
      const page = await eraser.list(cursor, 200, NEVER);
      await page.erase(NEVER);
      return stored(page.next);
    });
    places.push(cursor?.at.row?.join());
  } while (cursor);
  expect(places).toEqual(['200000', undefined]);
  expect(await owners(db)).toEqual([{ id: 'other', count: 209_790 }]);
});

test.each([
  ['varchar(36) CHARACTER SET latin1', 't7', (n) => `concat('t', ${n})`],
  ['bigint unsigned', '7', (n) => n],
  ['binary(16)', '00000000-0000-0000-0000-000000000007', (n) => `unhex(lpad(${n}, 32, '0'))`],
])("erases a small tenant by the index on %s, and reads none of its neighbours' rows", async (type, id, idOf) => {
  const db = await createDatabase(`CREATE TABLE t (id int PRIMARY KEY, tenant_id ${type}, KEY (tenant_id));
    INSERT INTO t SELECT n, ${idOf('n % 5000')} FROM ${numbers(20_000)}; ANALYZE TABLE t`);
  const reads = async () =>
    (await db.sql(`SHOW GLOBAL STATUS LIKE 'Handler_read%next'`)).reduce((sum, { Value }) => sum + Number(Value), 0);
  const before = await reads();
  expect(await erase(db.store('t'), id)).toMatchObject({ deleted: 4 });
  await db.disconnect();
  expect((await reads()) - before).toBeLessThan(15_000);
  expect(await db.sql('SELECT count(*) AS count FROM t')).toEqual([{ count: 19_996 }]);
});
