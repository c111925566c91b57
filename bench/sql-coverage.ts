// The bare scan is SELECT * of the same tables into this process, by the same client library, with nothing searched.
import assert from 'node:assert/strict';
import { createConnection } from 'mysql2';
import pg from 'pg';
import { startMysql } from '../cli/local/servers/mysql.js';
import { startPostgres } from '../cli/local/servers/postgres.js';
import { closing } from '../test/stores/sql/closing.js';
import { atMost, type Benchmark, count, duration, medianOf, type Row, takeTurns, times } from './harness/figures.js';
import { withModelledAws } from './harness/latency.js';
import { loginsFor, loginsTo } from './harness/mysql.js';
import { connectionTo, ROLES, run } from './harness/postgres.js';

const ROWS = 200_000;
const TENANT = 'org_k3x9q7';
/** The closing tenant has one row in a thousand. */
const OWNER = `CASE n % 1000 WHEN 0 THEN '${TENANT}' ELSE concat('org_', n % 1000 * 7919) END`;
const TEXT = `concat('Order ', n, ' was sent to the address on file, and nobody has asked about it since. ', n * 31)`;
const FACTS = 'made timestamp DEFAULT current_timestamp, amount int DEFAULT 1999';
const orders = (name: string, key: string) =>
  `CREATE TABLE ${name} (id bigint ${key}, tenant_id varchar(64), note varchar(200), ${FACTS});
  INSERT INTO ${name} (id, tenant_id, note) SELECT n, ${OWNER}, ${TEXT} FROM numbers`;
const ORDERS = { orders: { column: 'tenant_id' } };

/** Each has `orders`, and searches the `tables` that the catalog names or declares. */
const SHAPES = {
  'a tenant column': { sql: orders('orders', 'PRIMARY KEY'), ways: ORDERS },
  'no key': { sql: orders('orders', ''), ways: ORDERS },
  'a table found only by a link': {
    sql: `${orders('orders', 'PRIMARY KEY')};
      CREATE TABLE parcels (id bigint PRIMARY KEY, order_id bigint, note varchar(200), ${FACTS});
      INSERT INTO parcels (id, order_id, note) SELECT n, n, ${TEXT} FROM numbers`,
    ways: { ...ORDERS, parcels: { column: 'order_id', value: '{orders.id}' } },
  },
  'a declared table whose JSON has ids': {
    sql: `${orders('orders', 'PRIMARY KEY')}; CREATE TABLE events (id bigint PRIMARY KEY, body json, ${FACTS});
      INSERT INTO events (id, body) SELECT n, CAST(concat('{"order_id": ', n, ', "text": "', ${TEXT}, '"}') AS json)
      FROM numbers WHERE n % 1000 > 0`,
    ways: ORDERS,
    declared: ['events'],
  },
};

async function postgres(note, rows: number) {
  const { url, stop } = await startPostgres(note, { settings: { autovacuum: 'off' } });
  await run(url, 'postgres', ROLES, 'ALTER DEFAULT PRIVILEGES GRANT SELECT ON TABLES TO reader');
  const client = new pg.Client({ connectionString: url });
  await client.connect();
  await client.query(`CREATE TEMP VIEW numbers AS SELECT generate_series(1, ${rows}) AS n`);
  return {
    name: 'PostgreSQL',
    keys: await connectionTo(url, 'postgres'),
    load: (sql) => client.query(sql).then(() => client.query('VACUUM ANALYZE')),
    stream: (sql) => client.query(new pg.Query(sql)).on('row', () => undefined),
    stop: () => client.end().finally(stop),
  };
}

async function mysql(note, rows: number) {
  const { url, stop } = await startMysql(note, { settings: { 'innodb-buffer-pool-size': '1G' } });
  const client = createConnection({ uri: url, allowPublicKeyRetrieval: true, multipleStatements: true });
  const load = (sql) => client.promise().query(sql);
  await load(`CREATE DATABASE public; USE public; ${loginsFor('public')};
    SET /*!80000 cte_max_recursion_depth */ /*M! max_recursive_iterations */ = ${rows};
    CREATE TEMPORARY TABLE numbers
      WITH RECURSIVE up (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM up WHERE n < ${rows}) SELECT n FROM up`);
  return {
    name: 'MySQL',
    keys: await loginsTo(url),
    load: (sql) => load(`${sql}; ANALYZE TABLE orders`),
    stream: (sql) => client.query(sql).on('result', () => undefined),
    stop: () => client.promise().end().finally(stop),
  };
}

async function compare(server, shape: string, { sql, ways, declared = [] }, settings): Promise<Row> {
  await server.load(`DROP TABLE IF EXISTS orders, parcels, events; ${sql}`);
  const resources = Object.entries(ways).map(([name, way]) => [
    name,
    { ...server.keys, table: `public.${name}`, ...way },
  ]);
  const job = closing(Object.fromEntries(resources), TENANT, { declared });
  await job.refresh();
  const timed = async (work) => {
    const started = performance.now();
    const result = await work();
    return { result, ms: performance.now() - started };
  };
  const readWhole = (table) =>
    new Promise((resolve, reject) => server.stream(`SELECT * FROM ${table}`).on('end', resolve).on('error', reject));
  const { coverage, bare } = await takeTurns(settings, {
    coverage: () => timed(() => job.scan({ limit: Number.MAX_SAFE_INTEGER, staysOpen: true })),
    bare: () =>
      timed(async () => {
        for (const table of [...Object.keys(ways), ...declared]) await readWhole(table);
      }),
  });
  const [{ result: report }] = coverage;
  assert.deepEqual([report.findings, Object.keys(report.own)], [[], Object.keys(ways)]);
  const [ours, theirs] = [medianOf(coverage, ({ ms }) => ms), medianOf(bare, ({ ms }) => ms)];
  return {
    work: `${server.name} coverage, with ${shape}: ${count(report.items)} rows`,
    figure: `${times(ours / theirs)} the time: ${duration(ours)}, SELECT * ${duration(theirs)}`,
    target: atMost(ours / theirs, 1.3),
  };
}

const benchmark: Benchmark = (settings) =>
  withModelledAws(async () => {
    const rows: Row[] = [];
    for (const start of [postgres, mysql]) {
      const server = await start(settings.note, Math.round(ROWS * settings.scale));
      try {
        for (const [name, shape] of Object.entries(SHAPES)) rows.push(await compare(server, name, shape, settings));
      } finally {
        await server.stop();
      }
    }
    return rows;
  });

export default benchmark;
