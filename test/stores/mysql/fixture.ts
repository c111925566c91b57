import { randomUUID } from 'node:crypto';
import { SecretsManager } from '@aws-sdk/client-secrets-manager';
import { createConnection } from 'mysql2/promise';
import { afterAll, beforeAll, onTestFinished } from 'vitest';
import { startMysql } from '../../../cli/local/servers/mysql.js';
import { AWS } from '../sql/closing.js';

/** The cases that every SQL server shares use `text` as a key, and name a parent, keyed by `id`, after the column. */
function inMysql(definition) {
  return definition
    .replaceAll(/\bbody text\b/g, 'body mediumtext')
    .replaceAll(/\btext\b/g, 'varchar(100)')
    .replaceAll(
      /("?\w+"?) (\w+(?:\(\d+\))?(?: NOT NULL)?) (CONSTRAINT \w+ )?REFERENCES/g,
      '$1 $2, $3FOREIGN KEY ($1) REFERENCES',
    )
    .replaceAll(/(REFERENCES [\w.]+)\b(?![\w.]| \()/g, '$1 (id)');
}

/**
 * Starts a server for the file, and returns a maker of its one database, which is named `public` as PostgreSQL's
 * schema is. Its two logins have privileges on that database alone.
 */
export function useMysql(options?) {
  let server;
  beforeAll(async () => {
    server = await startMysql(console.error, { settings: {}, ...options });
  }, 300_000);
  afterAll(() => server?.stop());

  async function connect(setUp = 'USE public', uri = server.url) {
    const client = await createConnection({
      ...{ uri, allowPublicKeyRetrieval: true, multipleStatements: true },
      ...{ supportBigNumbers: true, dateStrings: true, jsonStrings: true },
    });
    onTestFinished(() => client.destroy());
    await client.query(`SET sql_mode = 'ANSI_QUOTES,STRICT_ALL_TABLES', sql_select_limit = 1000000, sql_safe_updates = 0,
      /*!80000 cte_max_recursion_depth */ /*M! max_recursive_iterations */ = 1000000; ${setUp}`);
    return async (text, values?) => Object((await client.query(text, values))[0]);
  }

  const databases = async (sql) =>
    (await sql('SHOW DATABASES'))
      .map((row) => row.Database)
      .filter((name) => !/^(mysql|sys)$|_schema$/.test(name))
      .sort();

  return async function createDatabase(definition) {
    const name = randomUUID().slice(0, 8);
    const [eraser, reader] = [`eraser_${name}`, `reader_${name}`];
    const dropped = (await databases(await connect(''))).map((each) => `DROP DATABASE "${each}";`);
    const sql =
      await connect(`SET foreign_key_checks = 0; ${dropped.join('')} SET foreign_key_checks = 1; CREATE DATABASE public;
      USE public; CREATE USER ${eraser} IDENTIFIED BY 'first', ${reader} IDENTIFIED BY 'first';
      GRANT SELECT, UPDATE, DELETE ON public.* TO ${eraser}; GRANT SELECT ON public.* TO ${reader}`);
    await sql(inMysql(definition));

    const secrets = new SecretsManager({});
    const { hostname: host, port } = new URL(server.url);
    const secretOf = (username, fields?) =>
      JSON.stringify({ engine: 'mysql', host, port: Number(port), username, password: 'first', ...fields });
    for (const Name of [eraser, reader]) await secrets.createSecret({ Name, SecretString: secretOf(Name) });

    const resource = (table, fields = {}) => ({
      ...{ kind: 'mysql', secret: eraser, verifySecret: reader, table: `public.${table}`, tls: false },
      ...('through' in fields || 'anyOf' in fields ? {} : { column: 'tenant_id' }),
      ...fields,
    });
    const sessions = async () => (await sql('SHOW PROCESSLIST')).filter(({ User }) => [eraser, reader].includes(User));
    /** Each row as its label and then its values, as PostgreSQL writes a row. */
    async function labelled(tables) {
      const rows = [];
      for (const [label, table] of tables) {
        const cell = (value) => (Buffer.isBuffer(value) ? value.toString('hex') : (value ?? ''));
        for (const row of await sql(`SELECT * FROM ${table}`)) rows.push(`${label}(${Object.values(row).map(cell)})`);
      }
      return rows.sort();
    }
    return {
      ...{ kind: 'mysql', sql, eraser, reader, resource, server, connect, sessions },
      databases: () => databases(sql),
      store: (table, fields?) => ({ config: resource(table, fields), aws: async () => AWS }),
      changeSecret: (role, fields) => secrets.putSecretValue({ SecretId: role, SecretString: secretOf(role, fields) }),
      async disconnect() {
        for (const { Id } of await sessions()) await sql(`KILL ${Id}`).catch(() => undefined);
      },
      restore: (text) => sql(`SET foreign_key_checks = 0; ${text}; SET foreign_key_checks = 1`),
      async rows() {
        const names = (await sql(`SHOW FULL TABLES WHERE Table_type <> 'VIEW'`)).map((row) => row.Tables_in_public);
        return (await labelled(names.map((each) => [each, `"${each}"`]))).join(' ');
      },
      dump: (...tables) => labelled(tables.entries()),
    };
  };
}

/** For a FROM clause: the numbers from 1, as `n`. */
export const numbers = (count) =>
  `(WITH RECURSIVE up (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM up WHERE n < ${count}) SELECT n FROM up) numbers`;
