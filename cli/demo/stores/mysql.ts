import { randomUUID } from 'node:crypto';
import { CreateSecretCommand, SecretsManagerClient } from '@aws-sdk/client-secrets-manager';
import { createConnection } from 'mysql2/promise';
import type { Holding, SampleStore } from './store.js';

/** In a new database on the server at `url`, which is an administrator's. */
export function mysqlStore(url: string): SampleStore {
  const database = `demo_${randomUUID().slice(0, 8)}`;
  const [secret, verifySecret] = [`${database}_eraser`, `${database}_reader`];
  const table = `${database}.carts`;

  async function run(sql: string, values?: unknown[]): Promise<unknown> {
    const client = await createConnection({ uri: url, allowPublicKeyRetrieval: true, multipleStatements: true });
    const [rows] = await client.query(sql, values).finally(() => client.end());
    return rows;
  }

  return {
    name: 'MySQL',
    unit: 'rows',
    resources: { carts: { kind: 'mysql', secret, verifySecret, tls: false, table, column: 'tenant_id' } },
    async create(aws) {
      await run(`CREATE DATABASE ${database};
        CREATE TABLE ${table} (id serial PRIMARY KEY, tenant_id varchar(64) NOT NULL, KEY (tenant_id))`);
      const { hostname: host, port } = new URL(url);
      for (const [username, rights] of Object.entries({ [secret]: 'SELECT, DELETE', [verifySecret]: 'SELECT' })) {
        const password = randomUUID();
        await run(
          `CREATE USER ${username} IDENTIFIED BY '${password}'; GRANT ${rights} ON ${database}.* TO ${username}`,
        );
        const SecretString = JSON.stringify({ host, port: port || undefined, username, password });
        await new SecretsManagerClient(aws).send(new CreateSecretCommand({ Name: username, SecretString }));
      }
    },
    async seed(_aws, tenant) {
      await run(`INSERT INTO ${table} (tenant_id) VALUES ?`, [Array.from({ length: 6 }, () => [tenant])]);
    },
    read: async () => (await run(`SELECT tenant_id AS tenant, CAST(id AS char) AS content FROM ${table}`)) as Holding[],
  };
}
