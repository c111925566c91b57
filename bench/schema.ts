// Closes tenants in a whole product's schema, with the catalog that `closeout discover` drafts for it.
// BENCH_SCHEMA names a folder that replaces the generated schema. It holds:
//   small.sql, large.sql  each makes the tables, with a few rows for each tenant and with many
//   erase.sql             deletes the rows of `:tenant` in order. Closeout must leave exactly what this leaves
//   schema.json           { "root": the table of tenants, "tenants": an id for each run }
import assert from 'node:assert/strict';
import { execFile, execFileSync } from 'node:child_process';
import { readFileSync, realpathSync } from 'node:fs';
import { basename, join } from 'node:path';
import { promisify } from 'node:util';
import { postgresFolder, startPostgres } from '../cli/local/servers/postgres.js';
import { parseCatalog } from '../lib/catalog/parse.js';
import { withStack } from './deployed/stack.js';
import { profileRow, timeErasure, UNPACED, UNPACED_READS } from './harness/erasure.js';
import { atMost, type Benchmark, count, duration, medianOf, type Row, takeTurns, times } from './harness/figures.js';
import { withModelledAws } from './harness/latency.js';
import { connectionTo, ROLES, run } from './harness/postgres.js';
import { generatedSchema } from './schemas/generated.js';

const LARGE_ROWS = 250_000;
/** Each run gets a new copy of a database under this name. */
const COPY = 'product';
const CLI = join(import.meta.dirname, '../dist/closeout.js');

function schemaIn(folder: string) {
  const read = (file: string) => readFileSync(join(folder, file), 'utf8');
  const scripts = { small: read('small.sql'), large: read('large.sql'), erase: read('erase.sql') };
  return { name: basename(folder), ...JSON.parse(read('schema.json')), ...scripts };
}

async function load(url: string, name: string, input: string) {
  await run(url, 'postgres', `CREATE DATABASE ${name}`);
  const psql = join(realpathSync(join(await postgresFolder(console.error), 'postgres')), '../psql');
  execFileSync(psql, ['-Xq', '--set=ON_ERROR_STOP=1', '--single-transaction', '--file=-', new URL(name, url).href], {
    input,
  });
  const grant = (what: string, role: string) => `GRANT ${what} ON ALL TABLES IN SCHEMA public TO ${role}`;
  await run(url, name, grant('SELECT, UPDATE, DELETE', 'eraser'), grant('SELECT', 'reader'), 'VACUUM ANALYZE');
}

/** Every open question is answered with "no tenant's data". */
async function draft(url: string, root: string) {
  const source = ['--postgres', `postgres://reader:reader@${new URL(url).host}/small`, '--root', root];
  const secrets = ['--secret', `${COPY}_eraser`, '--verify-secret', `${COPY}_reader`];
  const { stdout } = await promisify(execFile)(process.execPath, [CLI, 'discover', '--json', ...source, ...secrets]);
  const { catalog, open } = JSON.parse(stdout);
  const { resources, policy } = parseCatalog(catalog, 'draft');
  const noTenantData = open.map(({ match }) => ({ match, reason: 'The same for all.' }));
  return { resources, policy: { tenantIds: policy.tenantIds }, noTenantData };
}

async function contentsOf(url: string, database: string) {
  const { rows: tables } = await run(url, database, 'SELECT relid::regclass AS name FROM pg_stat_user_tables');
  const sums = tables.map(
    ({ name }) => `SELECT '${name}' AS name, count(*)::int, sum(hashtext(t::text)) FROM ${name} t`,
  );
  const { rows } = await run(url, database, `${sums.join(' UNION ALL ')} ORDER BY 1`);
  return { tables: rows, rows: rows.reduce((sum, table) => sum + table.count, 0) };
}

async function onCopy<Result>(url: string, template: string, erase: () => Promise<Result>) {
  await run(url, 'postgres', `CREATE DATABASE ${COPY} TEMPLATE ${template} STRATEGY file_copy`);
  const result = await erase();
  const left = await contentsOf(url, COPY);
  await run(url, 'postgres', `DROP DATABASE ${COPY} WITH (FORCE)`);
  return { ...result, left };
}

async function byScript(url: string, { erase }, tenant: string) {
  const started = performance.now();
  await run(url, COPY, 'BEGIN', erase.replaceAll(':tenant', tenant), 'COMMIT');
  return { ms: performance.now() - started };
}

/** From submit to VERIFIED on the deployed stack. The catalog is as drafted, with its default rates. */
function smallTenant(url: string, schema, catalog, settings): Promise<Row[]> {
  return withStack(catalog, async (stack) => {
    await connectionTo(url, COPY);
    const before = await contentsOf(url, 'small');
    const tenants = [...schema.tenants];
    async function close() {
      const tenant = tenants.shift() ?? assert.fail('The schema has fewer tenants than there are runs.');
      const { left } = await onCopy(url, 'small', () => byScript(url, schema, tenant));
      const closed = await onCopy(url, 'small', async () => {
        const { id, ms } = await stack.close(tenant);
        const { rows } = await run(url, 'postgres', `SELECT sessions FROM pg_stat_database WHERE datname = '${COPY}'`);
        return { ms, erased: await stack.erasedBy(id), connections: Number(rows[0].sessions) };
      });
      assert.deepEqual([closed.left, closed.erased], [left, before.rows - left.rows]);
      return closed;
    }
    const { small } = await takeTurns(settings, { small: close });
    const [ms, connections] = [medianOf(small, (each) => each.ms), medianOf(small, (each) => each.connections)];
    const tenant = `${count(medianOf(small, ({ erased }) => erased))} rows in ${before.tables.length} tables`;
    return [
      {
        work: `PostgreSQL, ${schema.name}: ${tenant}, from submit to VERIFIED`,
        figure: `${duration(ms)}; ${duration(small[0].ms)} with every function cold`,
        target: atMost(ms / 1000, 15, ' s'),
      },
      { work: 'The same: connections opened in all', figure: count(connections), target: atMost(connections, 20, '') },
    ];
  });
}

function largeTenant(url: string, schema, { resources, ...rest }, settings): Promise<Row[]> {
  return withModelledAws(async (aws) => {
    await connectionTo(url, COPY);
    const [tenant] = schema.tenants;
    const before = await contentsOf(url, 'large');
    const lifted = { ...UNPACED, ...UNPACED_READS };
    const unpaced = Object.fromEntries(Object.entries(resources).map(([name, each]) => [name, { ...each, ...lifted }]));
    let expected;
    const { script, closeout } = await takeTurns(settings, {
      async script() {
        expected = await onCopy(url, 'large', () => byScript(url, schema, tenant));
        return expected;
      },
      async closeout() {
        const rows = before.rows - expected.left.rows;
        const erasure = await onCopy(url, 'large', () => timeErasure(aws, unpaced, tenant, rows, rest));
        assert.deepEqual(erasure.left, expected.left);
        return erasure;
      },
    });
    const [ours, theirs] = [medianOf(closeout, ({ ms }) => ms), medianOf(script, ({ ms }) => ms)];
    const others = ['links', 'survey', 'verifier'].map((part) => duration(medianOf(closeout, (run) => run[part].ms)));
    return [
      {
        work: `PostgreSQL, ${schema.name}: erasing ${count(before.rows - expected.left.rows)} rows`,
        figure: `${times(ours / theirs)} the time: ${duration(ours)}, an ordered script ${duration(theirs)}`,
        target: atMost(ours / theirs, 1.5),
      },
      profileRow('The same', closeout),
      { work: 'The same: links; surveys with coverage; verification', figure: others.join('; ') },
    ];
  });
}

const benchmark: Benchmark = async (settings) => {
  const folder = process.env.BENCH_SCHEMA;
  const schema = folder ? schemaIn(folder) : generatedSchema(LARGE_ROWS * settings.scale);
  const { url, stop } = await startPostgres(settings.note, { settings: { fsync: 'on', autovacuum: 'off' } });
  try {
    await run(url, 'postgres', ROLES);
    await load(url, 'small', schema.small);
    const catalog = await draft(url, schema.root);
    const small = await smallTenant(url, schema, catalog, settings);
    await load(url, 'large', schema.large);
    return [...small, ...(await largeTenant(url, schema, catalog, settings))];
  } finally {
    await stop();
  }
};

export default benchmark;
