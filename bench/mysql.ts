import assert from 'node:assert/strict';
import { createConnection } from 'mysql2/promise';
import { startMysql } from '../cli/local/servers/mysql.js';
import { profileRow, scalingRows, timeErasure } from './harness/erasure.js';
import { atMost, type Benchmark, count, duration, medianOf, takeTurns, times } from './harness/figures.js';
import { withModelledAws } from './harness/latency.js';
import { loginsFor, loginsTo } from './harness/mysql.js';

const ROWS = 500_000;
// As on RDS, each commit is logged and flushed.
const SETTINGS = { 'log-bin': 'log', 'innodb-flush-log-at-trx-commit': 1, 'innodb-buffer-pool-size': '2G' };
const CHECKSUM = `SELECT count(*), sum(crc32(concat(id, tenant_id, created_at, payload))) FROM shop.orders`;

/** Runs `erase` on a new table in which every other row is the tenant's, and checks that only the others are left. */
async function onNewTable<Result>(run, rows: number, erase: () => Promise<Result>) {
  await run(`DROP DATABASE IF EXISTS shop; CREATE DATABASE shop; SET sql_log_bin = 0;
    SET /*!80000 cte_max_recursion_depth */ /*M! max_recursive_iterations */ = ${2 * rows};
    CREATE TABLE shop.orders (id bigint PRIMARY KEY, tenant_id varchar(64) NOT NULL, created_at datetime NOT NULL,
      payload varchar(200), KEY (tenant_id));
    INSERT INTO shop.orders WITH RECURSIVE up (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM up WHERE n < ${2 * rows})
      SELECT n, IF(n % 2, IF(n % 1000 = 1, 'acme-test', 'globex'), 'acme'), now(), sha2(n, 512) FROM up;
    ANALYZE TABLE shop.orders; SET sql_log_bin = 1`);
  const neighbours = await run(`${CHECKSUM} WHERE tenant_id <> 'acme'`);
  const result = await erase();
  assert.deepEqual(await run(CHECKSUM), neighbours);
  return result;
}

const benchmark: Benchmark = (settings) =>
  withModelledAws(async (aws) => {
    const { url, stop } = await startMysql(settings.note, { settings: SETTINGS });
    const client = await createConnection({ uri: url, allowPublicKeyRetrieval: true, multipleStatements: true });
    const run = async (sql: string) => (await client.query(sql))[0];
    try {
      await run(loginsFor('shop'));
      const orders = { ...(await loginsTo(url)), table: 'shop.orders', column: 'tenant_id' };
      const rows = Math.round(ROWS * settings.scale);
      const closeout = (size: number) => () => onNewTable(run, size, () => timeErasure(aws, { orders }, 'acme', size));
      const { full, tenth, oneDelete } = await takeTurns(settings, {
        full: closeout(rows),
        tenth: closeout(Math.round(rows / 10)),
        oneDelete: () =>
          onNewTable(run, rows, () => aws.measure(() => run(`DELETE FROM shop.orders WHERE tenant_id = 'acme'`))),
      });
      const [ours, theirs] = [medianOf(full, ({ ms }) => ms), medianOf(oneDelete, ({ ms }) => ms)];
      const { version } = (await run('SELECT version() AS version'))[0];
      return [
        {
          work: `MySQL ${version}: ${count(rows)} rows among ${count(2 * rows)}`,
          figure: `${times(ours / theirs)} the time: ${duration(ours)}, one DELETE ${duration(theirs)}`,
          target: atMost(ours / theirs, 1.5),
        },
        profileRow('MySQL', full),
        ...scalingRows('MySQL', full, tenth),
      ];
    } finally {
      client.destroy();
      await stop();
    }
  });

export default benchmark;
