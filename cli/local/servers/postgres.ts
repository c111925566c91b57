import { randomUUID } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { freePort } from '../emulator.js';
import { issueCertificate } from './certificate.js';
import { findOrInstall, type Program, type Report } from './programs.js';
import { existingServer, HOST, type Server, Workspace } from './server.js';

const POSTGRES: Program = {
  files: ['postgres', 'initdb', 'pg_ctl'],
  usualFolders: ['/usr/lib/postgresql/*/bin', '/usr/*/bin', '/opt/homebrew/opt/*/bin', '/usr/local/opt/*/bin'],
  conda: { name: 'postgresql', version: '18.4', folder: 'bin' },
  advice:
    'Install PostgreSQL (Debian: apt-get install postgresql; macOS: brew install postgresql@18), ' +
    'or set CLOSEOUT_POSTGRES_URL.',
};

/** A server with TLS or settings is always a new one, whatever the environment names. */
export interface PostgresOptions {
  /** Also accept TLS, and return `caFile`. */
  readonly tls?: boolean;
  /** As in postgresql.conf. `fsync` is off unless it is set here. */
  readonly settings?: Readonly<Record<string, string | number>>;
  readonly signal?: AbortSignal;
}

/** Where the server's programs are, with `psql` beside them. */
export function postgresFolder(report: Report, signal?: AbortSignal): Promise<string> {
  return findOrInstall(POSTGRES, report, signal);
}

/** An empty PostgreSQL on loopback, or the one at CLOSEOUT_POSTGRES_URL. The URL is a superuser's, with a password. */
export async function startPostgres(report: Report, { tls, settings, signal }: PostgresOptions = {}): Promise<Server> {
  const existing = !tls && !settings && existingServer('CLOSEOUT_POSTGRES_URL', ['postgres', 'postgresql']);
  if (existing) return existing;

  const bin = await postgresFolder(report, signal);
  return Workspace.open('PostgreSQL', signal, async (workspace) => {
    const data = workspace.path('data');
    const password = randomUUID();
    await workspace.run([
      ...[join(bin, 'initdb'), `--pgdata=${data}`, '--encoding=UTF8', '--no-locale', '--no-sync'],
      ...['--username=postgres', '--auth=scram-sha-256', `--pwfile=${await workspace.write('password', password)}`],
    ]);
    const certificate = tls ? await issueCertificate(workspace) : undefined;
    const port = await freePort();
    const all = {
      listen_addresses: HOST,
      port,
      unix_socket_directories: '',
      fsync: 'off',
      // In the data folder, so that a server that is killed leaves nothing in /dev/shm.
      dynamic_shared_memory_type: 'mmap',
      ...(certificate && { ssl: 'on', ssl_cert_file: certificate.certificateFile, ssl_key_file: certificate.keyFile }),
      ...settings,
    };
    const options = Object.entries(all).map(([name, value]) => `--${name}=${value}`);
    await workspace.start([join(bin, 'postgres'), '-D', data, ...options]);
    // Killed outright, it would leave a System V memory segment behind, and macOS allows only 32.
    workspace.beforeStop = [join(bin, 'pg_ctl'), 'stop', `--pgdata=${data}`, '--mode=immediate', '--timeout=10'];
    await workspace.waitUntil(async () => /^ready/m.test(await readFile(join(data, 'postmaster.pid'), 'utf8')));
    return { url: `postgres://postgres:${password}@${HOST}:${port}/postgres`, caFile: certificate?.caFile };
  });
}
