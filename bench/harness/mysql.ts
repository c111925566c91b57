import { randomUUID } from 'node:crypto';
import { SecretsManager } from '@aws-sdk/client-secrets-manager';
import { UNPACED, UNPACED_READS } from './erasure.js';

export const loginsFor = (
  database: string,
) => `CREATE USER eraser IDENTIFIED BY 'eraser', reader IDENTIFIED BY 'reader';
  GRANT SELECT, DELETE ON ${database}.* TO eraser; GRANT SELECT ON ${database}.* TO reader`;

/** The keys that every resource of the server has. */
export async function loginsTo(url: string) {
  const { hostname: host, port } = new URL(url);
  const [secret, verifySecret] = [randomUUID(), randomUUID()];
  for (const [username, Name] of Object.entries({ eraser: secret, reader: verifySecret })) {
    const SecretString = JSON.stringify({ host, port, username, password: username });
    await new SecretsManager({}).createSecret({ Name, SecretString });
  }
  return { kind: 'mysql', secret, verifySecret, tls: false, ...UNPACED, ...UNPACED_READS };
}
