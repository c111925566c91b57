import { randomUUID } from 'node:crypto';
import { SecretsManager } from '@aws-sdk/client-secrets-manager';
import pg from 'pg';
import { afterAll, beforeAll, onTestFinished } from 'vitest';
import { startPostgres } from '../../../cli/local/servers/postgres.js';
import { AWS } from '../sql/closing.js';

export { AWS };

/** Starts a server for the file, and returns a maker of databases in it. Each has two ordinary roles of its own. */
export function usePostgres(options?) {
  let server;
  beforeAll(async () => {
    server = await startPostgres(console.error, options);
  }, 300_000);
  afterAll(() => server?.stop());

  /** A pool of one, which queues calls that overlap. */
  function connect(dbname?) {
    const url = new URL(server.url);
    if (dbname) url.pathname = dbname;
    const client = new pg.Pool({ connectionString: url.href, max: 1, idleTimeoutMillis: 0 });
    client.on('error', () => undefined);
    onTestFinished(() => client.end());
    return client;
  }

  return async function createDatabase(definition) {
    const dbname = `db_${randomUUID().replaceAll('-', '')}`;
    const [eraser, reader] = [`${dbname}_eraser`, `${dbname}_reader`];
    const admin = connect();
    await admin.query(`CREATE DATABASE ${dbname}`);
    onTestFinished(async () => {
      await admin.query(`DROP DATABASE ${dbname} WITH (FORCE)`);
      await admin.query(`DROP ROLE ${eraser}, ${reader}`);
    });
    const owner = connect(dbname);
    const sql = async (text, values?) => (await owner.query(text, values)).rows;
    await sql(`CREATE ROLE ${eraser} LOGIN PASSWORD 'first'; CREATE ROLE ${reader} LOGIN PASSWORD 'first';
      ALTER DEFAULT PRIVILEGES GRANT SELECT, UPDATE, DELETE ON TABLES TO ${eraser};
      ALTER DEFAULT PRIVILEGES GRANT SELECT ON TABLES TO ${reader}; ${definition}`);

    const secrets = new SecretsManager({});
    const { hostname: host, port } = new URL(server.url);
    const secretOf = (username, fields?) =>
      JSON.stringify({ host, port: Number(port), dbname, username, password: 'first', ...fields });
    for (const Name of [eraser, reader]) await secrets.createSecret({ Name, SecretString: secretOf(Name) });

    const resource = (table, fields = {}) => ({
      ...{ kind: 'postgres', secret: eraser, verifySecret: reader, table: `public.${table}`, tls: false },
      ...('through' in fields || 'anyOf' in fields ? {} : { column: 'tenant_id' }),
      ...fields,
    });
    const db = {
      unreachable: {
        errorClass: 'unavailable',
        cause: () =>
          Promise.all([eraser, reader].map((role) => db.changeSecret(role, { port: 1 }))).then(db.disconnect),
      },
      ...{ kind: 'postgres', sql, eraser, reader, resource, server },
      connect: () => connect(dbname),
      store: (table, fields?) => ({ config: resource(table, fields), aws: async () => AWS }),
      changeSecret: (role, fields) => secrets.putSecretValue({ SecretId: role, SecretString: secretOf(role, fields) }),
      disconnect: () =>
        sql('SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE usename = $1', [eraser]),
      /** Writes without checking foreign keys, as a restore does. */
      restore: (text) => sql(`SET session_replication_role = replica; ${text}`),
      /** Every row of every table, after the table's name. */
      async rows() {
        const found = await sql(`SELECT relname, oid::regclass::text AS name FROM pg_class
          WHERE relkind = 'r' AND relnamespace::regnamespace::text !~ '^(pg_|information_schema)' ORDER BY 1`);
        const reads = found.map(({ relname, name }) => `SELECT '${relname}' || t::text AS row FROM ${name} t`);
        return (await sql(`${reads.join(' UNION ALL ')} ORDER BY 1`)).map(({ row }) => row).join(' ');
      },
      /** Every row of the tables, as text. */
      dump: async (...tables) => {
        const reads = tables.map((table, n) => `SELECT '${n}' || t::text AS row FROM ${table} t`);
        return (await sql(`${reads.join(' UNION ALL ')} ORDER BY 1`)).map(({ row }) => row);
      },
    };
    return db;
  };
}
