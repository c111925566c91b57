import {
  CreateSecretCommand,
  PutSecretValueCommand,
  ResourceExistsException,
  SecretsManagerClient,
} from '@aws-sdk/client-secrets-manager';
import type { CatalogDocument } from '../../lib/catalog/document.js';
import { serverAt } from '../discover/sql.js';
import { misuse } from '../errors.js';
import { isLoopback } from '../loopback.js';
import { emulatorClientConfig } from './clients.js';

/** The JSON of each secret, by its name. */
export type Secrets = ReadonlyMap<string, string>;

// No message quotes a value, which holds a password.
const FORM = '--secret takes NAME=URL, such as db-eraser=postgres://USER:PASSWORD@127.0.0.1/DATABASE, or NAME=JSON.';

function fieldsOf(value: string): { readonly host?: unknown } {
  if (value.startsWith('{')) {
    try {
      return JSON.parse(value);
    } catch {
      throw misuse(FORM);
    }
  }
  if (!/^(postgres|mysql|mariadb)/.test(value)) throw misuse(FORM);
  const { kind, tls, ...login } = serverAt(value.startsWith('postgres') ? 'postgres' : 'mysql', value, '--secret');
  return login;
}

function isThisMachine(host: string): boolean {
  const url = URL.parse(`http://${host === '::1' ? '[::1]' : host}`);
  return url !== null && isLoopback(url);
}

export function parseSecrets(pairs: readonly string[]): Secrets {
  return new Map(
    pairs.map((pair) => {
      const [, name, value = ''] = /^([\w/+.@-]+)=(.*)$/s.exec(pair) ?? [];
      if (name === undefined) throw misuse(FORM);
      const fields = fieldsOf(value);
      if (fields.host !== undefined && !isThisMachine(String(fields.host))) {
        throw misuse(
          `--secret ${name} names another machine, where a trial would really erase. Use a copy on 127.0.0.1.`,
        );
      }
      return [name, JSON.stringify(fields)];
    }),
  );
}

export function missingSecrets({ resources }: CatalogDocument, given: Secrets): string[] {
  const named = Object.values(resources).flatMap((config) =>
    'secret' in config ? [config.secret, config.verifySecret] : [],
  );
  return [...new Set(named)].flatMap((name) => (name === undefined || given.has(name) ? [] : name));
}

/** One that is there already, from the app or an earlier run, gets the new value. */
export async function putSecrets(secrets: Secrets, endpoint: string, region: string): Promise<void> {
  const client = new SecretsManagerClient({ ...emulatorClientConfig(endpoint), region });
  try {
    for (const [Name, SecretString] of secrets) {
      await client.send(new CreateSecretCommand({ Name, SecretString })).catch((error: unknown) => {
        if (!(error instanceof ResourceExistsException)) throw error;
        return client.send(new PutSecretValueCommand({ SecretId: Name, SecretString }));
      });
    }
  } finally {
    client.destroy();
  }
}
