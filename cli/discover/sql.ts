import { Fault } from '../../lib/core/errors.js';
import type { Draft, DraftContext } from '../../lib/discovery/draft.js';
import { draftSql } from '../../lib/discovery/sql/draft.js';
import type { Server, SqlKind } from '../../lib/discovery/sql/session.js';
import { CliError, misuse } from '../errors.js';
import { isLoopback } from '../loopback.js';

export interface SqlFlags {
  readonly postgres?: string;
  readonly mysql?: string;
  readonly root?: string;
  readonly secret?: string;
  readonly verifySecret?: string;
}

const URLS = {
  postgres: { schemes: ['postgres:', 'postgresql:'], port: 5432, variable: 'PGPASSWORD' },
  mysql: { schemes: ['mysql:', 'mysql2:', 'mariadb:'], port: 3306, variable: 'MYSQL_PWD' },
} as const;

/** No message quotes the URL, which may hold a password anywhere if it is mistyped. */
export function serverAt(kind: SqlKind, text: string, flag: string = `--${kind}`): Server {
  const { schemes, port, variable } = URLS[kind];
  const wrong = misuse(
    `${flag} must be a URL such as ${kind}://USER:PASSWORD@HOST:${port}/DATABASE, with any @, /, # or % in the password percent-encoded.`,
  );
  const url = URL.parse(text);
  if (!url?.hostname || !url.username || url.hash || !schemes.some((each) => each === url.protocol)) throw wrong;
  let parts: string[];
  try {
    parts = [url.username, url.password, url.pathname.slice(1)].map(decodeURIComponent);
  } catch {
    throw wrong;
  }
  const [username = '', password, dbname] = parts;
  if (!dbname || url.pathname.includes('@')) throw wrong;
  const mode = url.searchParams.get('sslmode') ?? url.searchParams.get('ssl-mode');
  return {
    ...{ kind, username, dbname },
    host: url.hostname.replace(/^\[|\]$/g, ''),
    port: Number(url.port || port),
    password: password || url.searchParams.get('password') || process.env[variable] || '',
    tls: mode === null ? !isLoopback(url) : !/^disabled?$/i.test(mode),
  };
}

/** A driver's messages speak of a catalog's secret and keys. */
function inTermsOfUrl(message: string): string {
  return message
    .replace("secret's dbname", 'name in the URL')
    .replace("secret's", "URL's")
    .replace('set tls: false', 'add ?sslmode=disable to the URL');
}

/** Undefined if no database is named. */
export async function draftDatabase(flags: SqlFlags, context: DraftContext): Promise<Draft | undefined> {
  const { postgres, mysql, root, secret, verifySecret } = flags;
  if (postgres !== undefined && mysql !== undefined) {
    throw misuse('Give --postgres or --mysql. Add the second database in another run, with --catalog.');
  }
  const url = postgres ?? mysql;
  if (url === undefined) {
    if (root ?? secret ?? verifySecret)
      throw misuse('--root, --secret and --verify-secret need --postgres or --mysql.');
    return undefined;
  }
  if (root === undefined && !context.existing) throw misuse('Name the table of tenants with --root TABLE.');
  if (secret && secret === verifySecret)
    throw misuse('--verify-secret must differ from --secret: its login only reads.');
  const server = serverAt(postgres === undefined ? 'mysql' : 'postgres', url);
  return draftSql({ server, root, secret, verifySecret }, context).catch((error: unknown) => {
    if (!(error instanceof Fault)) throw error;
    const isDriversOwn = /^\w+$/.test(error.message);
    throw new CliError(
      isDriversOwn
        ? `The database could not be reached (${error.message}). Check the URL's host and port.`
        : inTermsOfUrl(error.message),
    );
  });
}
