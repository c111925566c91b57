import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { startPostgres } from '../cli/local/servers/postgres.js';
import { profileRow, scalingRows, timeErasure } from './harness/erasure.js';
import { atMost, type Benchmark, count, duration, medianOf, takeTurns, times } from './harness/figures.js';
import { withModelledAws } from './harness/latency.js';
import { connectionTo, ROLES, run } from './harness/postgres.js';

const ROWS = 1_000_000;
const SETTINGS = {
  fsync: 'on',
  logging_collector: 'on',
  log_rotation_age: 0,
  log_rotation_size: 0,
  log_line_prefix: '%n %p %d %u ',
  log_min_duration_statement: 0,
  log_parameter_max_length: 0,
};
const NEIGHBOURS = `SELECT count(*)::int, sum(hashtext(orders::text))::text FROM orders`;

/** A database to copy, in which every other row is the tenant's. */
async function seed(url: string, rows: number) {
  const name = `seed_${rows}`;
  await run(url, 'postgres', `CREATE DATABASE ${name}`);
  const { rows: neighbours } = await run(
    url,
    name,
    'CREATE TABLE orders (id bigint, tenant_id text NOT NULL, created_at timestamptz NOT NULL, payload text)',
    `INSERT INTO orders SELECT n, CASE WHEN n % 2 = 0 THEN 'acme' WHEN n % 1000 = 1 THEN 'acme-test' ELSE 'globex' END,
        now(), repeat(md5(n::text), 4)
      FROM generate_series(1, ${2 * rows}) n`,
    'ALTER TABLE orders ADD PRIMARY KEY (id)',
    'CREATE INDEX ON orders (tenant_id)',
    'GRANT SELECT, DELETE ON orders TO eraser; GRANT SELECT ON orders TO reader',
    'VACUUM ANALYZE orders',
    `${NEIGHBOURS} WHERE tenant_id <> 'acme'`,
  );
  return { name, rows, neighbours };
}

/** Runs `erase` on a new copy, just after a checkpoint, and checks that only the neighbour's rows are left. */
async function onCopy<Result>(url: string, { name, neighbours }, erase: (database: string) => Promise<Result>) {
  const database = `copy_${randomUUID().replaceAll('-', '')}`;
  await run(url, 'postgres', `CREATE DATABASE ${database} TEMPLATE ${name} STRATEGY file_copy`, 'CHECKPOINT');
  const result = await erase(database);
  assert.deepEqual((await run(url, database, NEIGHBOURS)).rows, neighbours);
  await run(url, 'postgres', `DROP DATABASE ${database} WITH (FORCE)`);
  return result;
}

/** How long each of the eraser's transactions lasted, from the start of BEGIN to the end of COMMIT in the server's log. */
async function transactionsIn(url: string, database: string) {
  const [{ log }] = (await run(url, 'postgres', 'SELECT pg_read_file(pg_current_logfile()) AS log')).rows;
  const line = new RegExp(
    `^(\\S+) (\\d+) ${database} eraser LOG:  duration: (\\S+) ms  statement: (BEGIN|COMMIT)`,
    'gm',
  );
  const open = new Map<string, number>();
  const lengths: number[] = [];
  for (const [, seconds, process, ms, word] of log.matchAll(line)) {
    if (word === 'BEGIN') open.set(process, seconds * 1000 - ms);
    else {
      lengths.push(seconds * 1000 - open.get(process));
      open.delete(process);
    }
  }
  assert(lengths.length > 0 && open.size === 0 && lengths.every(Number.isFinite), 'The log lacks a transaction.');
  return lengths;
}

const benchmark: Benchmark = (settings) =>
  withModelledAws(async (aws) => {
    const { url, stop } = await startPostgres(settings.note, { settings: SETTINGS });
    try {
      await run(url, 'postgres', ROLES);
      const rows = Math.round(ROWS * settings.scale);
      const [large, small] = [await seed(url, rows), await seed(url, Math.round(rows / 10))];
      const closeout = (seeded) => () =>
        onCopy(url, seeded, async (database) => ({
          ...(await timeErasure(
            aws,
            { orders: { ...(await connectionTo(url, database)), table: 'public.orders', column: 'tenant_id' } },
            'acme',
            seeded.rows,
          )),
          transactions: await transactionsIn(url, database),
        }));
      const { full, tenth, oneDelete } = await takeTurns(settings, {
        full: closeout(large),
        tenth: closeout(small),
        oneDelete: () =>
          onCopy(url, large, (database) =>
            aws.measure(() => run(url, database, `DELETE FROM orders WHERE tenant_id = 'acme'`)),
          ),
      });
      const [ours, theirs] = [medianOf(full, ({ ms }) => ms), medianOf(oneDelete, ({ ms }) => ms)];
      const longest = Math.max(...[...full, ...tenth].flatMap(({ transactions }) => transactions));
      const [{ server_version }] = (await run(url, 'postgres', 'SHOW server_version')).rows;
      return [
        {
          work: `PostgreSQL ${server_version.split(' ')[0]}: ${count(rows)} rows among ${count(2 * rows)}`,
          figure: `${times(ours / theirs)} the time: ${duration(ours)}, one DELETE ${duration(theirs)}`,
          target: atMost(ours / theirs, 1.25),
        },
        {
          work: 'PostgreSQL: the longest transaction of any run',
          figure: `${duration(longest)}; a run has ${medianOf(full, ({ transactions }) => transactions.length)}, and ${medianOf(full, ({ tally }) => tally.sum('requests'))} AWS requests`,
          target: atMost(longest, 1000, ' ms'),
        },
        profileRow('PostgreSQL', full, {
          'all transactions': ({ transactions }) => transactions.reduce((sum, ms) => sum + ms),
        }),
        ...scalingRows('PostgreSQL', full, tenth),
      ];
    } finally {
      await stop();
    }
  });

export default benchmark;
