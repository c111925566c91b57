import { SecretsManager } from '@aws-sdk/client-secrets-manager';
import pg from 'pg';
import { UNPACED, UNPACED_READS } from './erasure.js';

export const ROLES = `CREATE ROLE eraser LOGIN PASSWORD 'eraser'; CREATE ROLE reader LOGIN PASSWORD 'reader'`;

/** On a new connection, one by one, since some cannot run in a transaction. Gives the last one's result. */
export async function run(url: string, database: string, ...statements: string[]) {
  const client = new pg.Client({ connectionString: new URL(database, url).href });
  await client.connect();
  try {
    let result;
    for (const statement of statements) result = await client.query(statement);
    return result;
  } finally {
    await client.end();
  }
}

/** The keys that every resource of the database has. */
export async function connectionTo(url: string, dbname: string) {
  const { hostname: host, port } = new URL(url);
  for (const username of ['eraser', 'reader']) {
    const SecretString = JSON.stringify({ host, port, dbname, username, password: username });
    await new SecretsManager({}).createSecret({ Name: `${dbname}_${username}`, SecretString });
  }
  const secrets = { secret: `${dbname}_eraser`, verifySecret: `${dbname}_reader` };
  return { kind: 'postgres', ...secrets, tls: false, ...UNPACED, ...UNPACED_READS };
}
