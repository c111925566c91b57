import { expect, test } from 'vitest';
import { postgresDialect } from '../../../lib/stores/postgres/dialect.js';
import { PAGE_ROWS } from '../../../lib/stores/sql/dialect.js';
import { Reader } from '../../../lib/stores/sql/reader.js';
import { scan } from '../../../lib/stores/sql/scan.js';
import { erase, inspect, NEVER, stored, subjectOf, valuesOf, withEraser } from '../harness.js';
import { allPages, closing } from '../sql/closing.js';
import { eraseDivided } from '../sql/division.js';
import { AWS, usePostgres } from './fixture.js';

const createDatabase = usePostgres();

// Four rows fill a block, so 20,000 make a table that is walked for want of an index.
const ROOMY = 'WITH (fillfactor = 10, autovacuum_enabled = false)';
const COLUMNS = `(id int PRIMARY KEY, tenant_id text, body text DEFAULT repeat('x', 150))`;
const fill = (count = 20_000, owner = `CASE n % 2 WHEN 0 THEN 'acme' ELSE 'other' END`) =>
  `INSERT INTO t SELECT n, ${owner} FROM generate_series(1, ${count}) n; ANALYZE t;`;
const PLAIN = `CREATE TABLE t ${COLUMNS} ${ROOMY};`;
// Of unequal length, and with different tenants at the same ctids.
const PARTITIONED = `CREATE TABLE t ${COLUMNS} PARTITION BY RANGE (id);
  CREATE TABLE t1 PARTITION OF t FOR VALUES FROM (1) TO (3002) ${ROOMY}; CREATE TABLE t2 PARTITION OF t DEFAULT ${ROOMY};`;
const ORGS = `CREATE TABLE orgs (tenant_id text PRIMARY KEY); INSERT INTO orgs VALUES ('acme'), ('other');`;
const FAST = { ratePerSecond: 1_000_000 };

const others = async (db) => (await db.dump('t')).filter((row) => row.includes(',other'));

test.each([
  ['a table', PLAIN],
  ['partitions', PARTITIONED],
])('walks %s once, listing each page before the last is erased', async (_, definition) => {
  const db = await createDatabase(definition + fill());
  const neighbours = await others(db);
  const pages = await withEraser(db.store('t'), 'acme', async (eraser) => {
    const listed = [await eraser.list(undefined, 1500, NEVER)];
    while (listed.at(-1).nextIsIndependent) listed.push(await eraser.list(stored(listed.at(-1).next), 1500, NEVER));
    for (const page of listed) expect(await page.erase(NEVER)).toMatchObject({ deleted: page.size, alreadyAbsent: 0 });
    return listed;
  });
  expect(pages[0].next.at.width).toBeGreaterThan(0);
  expect(pages.at(-1).next).toBeUndefined();
  expect(Math.max(...pages.map(({ size }) => size))).toBeLessThanOrEqual(1500);
  expect(await db.dump('t')).toEqual(neighbours);
});

test('takes up a walk in a new process without going back, wherever a page ended', async () => {
  const db = await createDatabase(PARTITIONED + fill());
  const neighbours = await others(db);
  const blocks = [];
  let cursor;
  do {
    cursor = await withEraser(db.store('t'), 'acme', async (eraser) => {
      let next = cursor;
      for (let pages = 0; pages < 3 && (pages === 0 || next); pages++) {
        const page = await eraser.list(next, 900, NEVER);
        await page.erase(NEVER);
        next = stored(page.next);
        if (next) blocks.push(next.at.row[0]);
      }
      return next;
    });
  } while (cursor);
  expect(blocks).toEqual(blocks.toSorted((a, b) => a - b));
  expect(blocks.at(-1)).toBeGreaterThan(3000);
  expect(await db.dump('t')).toEqual(neighbours);
});

test("O8: erases a child before its parent, and keeps each table's count and rate", async () => {
  const db = await createDatabase(`${ORGS} ${PLAIN} ${fill()}
    ALTER TABLE t ADD FOREIGN KEY (tenant_id) REFERENCES orgs ON DELETE CASCADE`);
  const neighbours = await others(db);
  const job = closing({ orgs: db.resource('orgs'), t: db.resource('t', { through: 'orgs', ratePerSecond: 70 }) });
  await job.refresh();
  expect(await job.erasing((eraser) => eraser.list(undefined, 1000, NEVER))).toMatchObject({
    size: 70,
    resources: ['t'],
  });
  expect(await job.close()).toEqual({ t: 10_000, orgs: 1 });
  expect([await db.dump('t'), await db.dump('orgs')]).toEqual([neighbours, ['0(other)']]);
});

test.each([
  ['a walk', PLAIN, {}],
  ['a walk of partitions', PARTITIONED, {}],
  ['an index', `${PLAIN} CREATE INDEX ON t (tenant_id);`, {}],
  ["one linked value's rows", `${PLAIN} CREATE INDEX ON t (tenant_id);`, { through: 'orgs' }],
  ['linked values', PLAIN, { column: 'id', value: '{items.id}' }],
])('divides %s among workers, and erases the parent after them all', async (_, definition, way) => {
  const db = await createDatabase(`${ORGS} ${definition} ${fill()} CREATE TABLE items AS SELECT id, tenant_id FROM t;
    ALTER TABLE t ADD FOREIGN KEY (tenant_id) REFERENCES orgs ON DELETE CASCADE`);
  const neighbours = await others(db);
  const job = closing({ orgs: db.resource('orgs'), t: db.resource('t', way), items: db.resource('items') });
  const { counts, parts } = await eraseDivided(job, 300);
  expect([counts, await db.dump('t')]).toEqual([{ t: 10_000, items: 10_000, orgs: 1 }, neighbours]);
  // `items` alone makes 12 at most.
  expect(parts).toBeGreaterThan(12);
});

test('small tables share a page, which is erased whole or not at all, and a failure names its own table', async () => {
  const names = ['a', 'b', 'c'];
  const table = (name) => `CREATE TABLE ${name} (tenant_id text REFERENCES orgs); INSERT INTO ${name} TABLE orgs;`;
  const db = await createDatabase(ORGS + names.map(table).join(''));
  const job = closing(Object.fromEntries(['orgs', ...names].map((name) => [name, db.resource(name)])));
  const before = await db.rows();
  for (const revoked of ['DELETE', 'UPDATE']) {
    await db.sql(`REVOKE ${revoked} ON b FROM ${db.eraser}`);
    await expect(job.erase()).rejects.toMatchObject({ errorClass: 'access-denied', resource: 'b' });
  }
  expect(await db.rows()).toBe(before);
  await db.sql(`GRANT DELETE ON b TO ${db.eraser}`);
  const erased = await job.erasing(async (eraser) => (await eraser.list(undefined, 10, NEVER)).erase(NEVER));
  expect([erased.deletedIn, await db.rows()]).toEqual([
    { a: 1, b: 1, c: 1, orgs: 1 },
    'a(other) b(other) c(other) orgs(other)',
  ]);
});

test('a table of large values starts with small pages', async () => {
  const db = await createDatabase(`${PLAIN} ALTER TABLE t ALTER body SET STORAGE EXTERNAL;
    ALTER TABLE t ALTER body SET DEFAULT repeat('x', 1000000); ${fill(111, `CASE n WHEN 1 THEN 'other' ELSE 'acme' END`)}`);
  await db.sql('VACUUM t');
  const page = await withEraser(db.store('t'), 'acme', (eraser) => eraser.list(undefined, 1000, NEVER));
  expect(page.size).toBe(100);
});

test.each(['(item) WHERE item > 7', 'USING brin (item)', '(label COLLATE "POSIX")'])(
  'a parent starts with small pages if a foreign key to it has only the index %s',
  async (index) => {
    const column = index.includes('label') ? 'label' : 'item';
    const db = await createDatabase(`${PLAIN} ALTER TABLE t ADD label text UNIQUE; ${fill(1000)}
    CREATE TABLE notes (${column === 'label' ? 'label text REFERENCES t (label)' : 'item int REFERENCES t'});
    CREATE INDEX ON notes ${index}`);
    const firstPage = () => withEraser(db.store('t'), 'acme', (eraser) => eraser.list(undefined, 1000, NEVER));
    expect(await firstPage()).toMatchObject({ size: 100 });
    await db.sql(`CREATE INDEX ON notes (${column})`);
    expect(await firstPage()).toMatchObject({ size: 500 });
  },
);

test('collects, counts and erases several pages of a table that has no primary key', async () => {
  const db = await createDatabase(`CREATE TABLE t (id int, tenant_id text); CREATE INDEX ON t (tenant_id);
    ${fill(120_000, `CASE n % 1000 WHEN 0 THEN 'other' ELSE 'acme' END`)}`);
  const neighbours = await others(db);
  const job = closing({ t: db.resource('t', FAST) });
  const collected = await allPages(async (cursor) => {
    const page = await job.reading((reader) => reader.collect({ resource: 't', field: 'id', way: 0 }, cursor, NEVER));
    expect(page.values.length).toBeLessThanOrEqual(PAGE_ROWS);
    return page;
  });
  expect([collected.length, new Set(collected.map(({ value }) => value)).size]).toEqual([119_880, 119_880]);
  expect(await job.close()).toEqual({ t: 119_880 });
  expect(await db.dump('t')).toEqual(neighbours);
});

test('a value that joins a page of values midway is looked up from the start', async () => {
  const db = await createDatabase(PLAIN + fill(20_000, `chr(97 + n % 3)`));
  const job = closing({ t: db.resource('t', { value: '{source.id}' }) });
  const request = (cursor) => ({
    resource: 't',
    field: 'id',
    way: 0,
    input: valuesOf(cursor ? ['b', 'c'] : ['a', 'b', 'c'], 2),
  });
  const collected = await job.reading((reader) => allPages((cursor) => reader.collect(request(cursor), cursor, NEVER)));
  expect(collected.filter(({ via }) => via === 'c')).toHaveLength(6667);
});

test('a pass goes on past rows that it must leave, even with a new process for each page', async () => {
  const db = await createDatabase(`CREATE TABLE t ${COLUMNS}; ${fill(40)}
    CREATE TABLE bills (item int REFERENCES t ON DELETE CASCADE); INSERT INTO bills SELECT generate_series(1, 30)`);
  let cursor;
  do {
    cursor = await withEraser(db.store('t'), 'acme', async (eraser) => {
      const page = await eraser.list(cursor, 4, NEVER);
      expect(await page.erase(NEVER)).toMatchObject({ alreadyAbsent: 0 });
      return stored(page.next);
    });
  } while (cursor);
  expect([await db.dump('bills'), await db.dump('t'), await others(db)].map(({ length }) => length)).toEqual([
    30, 35, 20,
  ]);
  expect(await inspect(db.store('t'), 'acme')).toMatchObject({
    why: expect.stringContaining('15 rows of public.bills'),
  });
});

test("leaves a neighbour's row that has taken the place of a listed one", async () => {
  const db = await createDatabase(`CREATE TABLE t (tenant_id text); INSERT INTO t VALUES ('acme'), ('acme')`);
  for (const value of ['{tenant}', '{source.id}']) {
    const replacing = async (eraser) => {
      const page = await eraser.list(undefined, 10, NEVER);
      await db.sql(`TRUNCATE t; INSERT INTO t VALUES ('other'), ('other'), ('acme'), ('acme')`);
      expect(await page.erase(NEVER)).toMatchObject({ deleted: 0, alreadyAbsent: 2 });
    };
    await withEraser(db.store('t', { value }), 'acme', replacing, { values: { 'it/0': { own: ['acme'] } } });
    expect(await db.dump('t')).toHaveLength(4);
    await db.sql(`TRUNCATE t; INSERT INTO t VALUES ('acme'), ('acme')`);
  }
});

test.each(['text', 'varchar(9)', 'char(9)', 'citext', 'smallint', 'int', 'numeric', 'uuid'])(
  "finds a small tenant's rows by the index on %s, and fetches them by position",
  async (type) => {
    const idOf = (n) =>
      type === 'uuid' ? `'0a000000-0000-4000-8000-' || lpad((${n})::text, 12, '0')` : `(${n})::text`;
    const db = await createDatabase(`CREATE EXTENSION citext; CREATE TABLE t (id int, tenant_id ${type});
      CREATE INDEX ON t (tenant_id); ${fill(20_000, `(${idOf('n % 5000')})::${type}`)}`);
    const [{ id }] = await db.sql(`SELECT ${idOf(7)} AS id`);
    const peers = { direct: db.resource('t'), linked: db.resource('t', { value: '{source.id}' }) };
    const reader = new Reader(postgresDialect, {
      config: peers.direct,
      peers,
      subject: subjectOf(id),
      tenantIds: 'text',
      aws: AWS,
    } as never);
    await reader.read(NEVER, async ({ query, layout }) => {
      const planOf = async (sql) => JSON.stringify(await query((bind) => `EXPLAIN ${sql(bind)}`));
      const explaining = async (sql) => {
        expect(await planOf(sql)).toContain('Index Cond');
        return query(sql);
      };
      for (const name of Object.keys(peers)) {
        const search = { lookup: layout.way(name, 0), values: name === 'linked' ? valuesOf([id, 'x']) : undefined };
        const { rows } = await scan(
          { dialect: postgresDialect, query: explaining as never, signal: NEVER },
          search,
          {},
        );
        expect(rows).toHaveLength(4);
        const fetched = rows.fetchedFrom(search.lookup.table);
        expect(await planOf((bind) => `SELECT FROM t WHERE ${fetched('t', bind)}`)).toContain('Tid Scan');
      }
    });
    await reader.close();
  },
);

test('a table that is rewritten during a walk keeps its parent until the next pass', async () => {
  const db = await createDatabase(`${ORGS} ${PLAIN} ${fill()}
    ALTER TABLE t ADD FOREIGN KEY (tenant_id) REFERENCES orgs ON DELETE CASCADE`);
  const neighbours = await others(db);
  const options = { peers: { t: db.resource('t') }, members: ['it', 't'] };
  const halfWay = async (eraser) => {
    let cursor;
    while (!(cursor?.at.row[0] > 1000)) {
      const page = await eraser.list(cursor, 500, NEVER);
      await page.erase(NEVER);
      cursor = stored(page.next);
    }
    return cursor;
  };
  const from = await withEraser(db.store('orgs'), 'acme', halfWay, options);
  await db.sql('ALTER TABLE t RESET (fillfactor)');
  await db.sql('VACUUM FULL t');
  expect(await erase(db.store('orgs'), 'acme', { from, ...options })).toMatchObject({ deleted: 0 });
  await erase(db.store('orgs'), 'acme', options);
  expect([await db.dump('t'), await db.dump('orgs')]).toEqual([neighbours, ['0(other)']]);
});

test('walks on one connection if the role may have no second', async () => {
  const db = await createDatabase(PLAIN + fill());
  const neighbours = await others(db);
  await db.sql(`ALTER ROLE ${db.eraser} CONNECTION LIMIT 1`);
  await withEraser(db.store('t'), 'acme', async (eraser) => {
    for (let page = await eraser.list(undefined, 1000, NEVER); page; ) {
      const erasing = page.erase(NEVER);
      if (!page.nextIsIndependent) await erasing;
      [page] = await Promise.all([page.next && eraser.list(page.next, 1000, NEVER), erasing]);
    }
  });
  expect(await db.dump('t')).toEqual(neighbours);
});

test("finds a neighbour's source row that an update moves behind the test of sharing", async () => {
  const db = await createDatabase(`${ORGS}
    CREATE TABLE t (org text, blob text, body text) WITH (autovacuum_enabled = false);
    INSERT INTO t SELECT 'gone', 'k' FROM generate_series(1, 1000);
    INSERT INTO t SELECT CASE n WHEN ${PAGE_ROWS + 500} THEN 'other' ELSE 'acme' END, 'k'
      FROM generate_series(1, ${PAGE_ROWS + 1000}) n;
    DELETE FROM t WHERE org = 'gone'`);
  await db.sql('VACUUM t');
  const job = closing({
    orgs: db.resource('orgs'),
    t: db.resource('t', { column: 'org', value: '{orgs.tenant_id}' }),
  });
  await job.refresh();
  const heldIf = (between) =>
    job.reading((reader) =>
      allPages(async (at) => {
        if (at) await db.sql(between);
        return reader.heldByOthers({ resource: 't', field: 'blob' }, valuesOf(['k']), at, NEVER);
      }),
    );
  expect(await heldIf(`UPDATE t SET body = repeat('x', 1000) WHERE org = 'other'`)).toEqual(['k']);
  expect(await db.sql('SELECT org FROM t ORDER BY ctid LIMIT 1')).toEqual([{ org: 'other' }]);
  await db.sql(`DELETE FROM t WHERE org = 'other'`);
  expect(await heldIf(`INSERT INTO t VALUES ('acme', 'k')`)).toEqual([]);
});
