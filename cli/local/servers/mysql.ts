import { randomUUID } from 'node:crypto';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { createConnection } from 'mysql2/promise';
import { freePort } from '../emulator.js';
import { issueCertificate } from './certificate.js';
import { findOrInstall, type Program, type Report } from './programs.js';
import { existingServer, HOST, type Server, Workspace } from './server.js';

const MYSQL: Program = {
  files: ['mysqld'],
  usualFolders: ['/usr/sbin', '/usr/libexec', '/opt/homebrew/opt/*/bin', '/usr/local/opt/*/bin'],
  conda: { name: 'mysql-server', version: '9.6.0', folder: 'bin' },
  advice:
    'Install MySQL or MariaDB (Debian: apt-get install mariadb-server; macOS: brew install mysql), ' +
    'or set CLOSEOUT_MYSQL_URL.',
};

/** A server with TLS or settings is always a new one, whatever the environment names. */
export interface MysqlOptions {
  /** Return `caFile`, which signs the certificate that the server shows. */
  readonly tls?: boolean;
  /** As in my.cnf. Commits are neither flushed nor logged unless that is set here. */
  readonly settings?: Readonly<Record<string, string | number>>;
  readonly signal?: AbortSignal;
}

/** An empty MySQL or MariaDB on loopback, or the one at CLOSEOUT_MYSQL_URL. The URL is an administrator's. */
export async function startMysql(report: Report, { tls, settings, signal }: MysqlOptions = {}): Promise<Server> {
  const existing = !tls && !settings && existingServer('CLOSEOUT_MYSQL_URL', ['mysql']);
  if (existing) return existing;

  const bin = await findOrInstall(MYSQL, report, signal);
  return Workspace.open('MySQL', signal, async (workspace) => {
    const mysqld = join(bin, 'mysqld');
    const given = Object.entries(settings ?? {}).map(([name, value]) => `--${name}=${value}`);
    const own = ['--no-defaults', `--datadir=${workspace.path('data')}`, '--innodb-flush-log-at-trx-commit=0'];
    const isMariadb = existsSync(join(bin, 'mariadbd'));
    await workspace.run(
      isMariadb
        ? [join(bin, '../bin/mariadb-install-db'), ...own, `--basedir=${join(bin, '..')}`, '--skip-test-db', ...given]
        : [mysqld, ...own, '--initialize-insecure', ...given],
    );
    // A replica takes no longer one.
    const password = randomUUID().replaceAll('-', '');
    const administrator = `CREATE USER admin IDENTIFIED BY '${password}';
      GRANT ALL ON *.* TO admin WITH GRANT OPTION;
      DROP USER root@localhost;\n`;
    const certificate = tls ? await issueCertificate(workspace) : undefined;
    const port = await freePort();
    await workspace.start([
      ...[mysqld, ...own, `--bind-address=${HOST}`, `--port=${port}`, `--socket=${workspace.path('socket')}`],
      ...['--loose-mysqlx=OFF', '--skip-log-bin', '--skip-name-resolve', '--performance-schema=OFF'],
      `--init-file=${await workspace.write('init.sql', administrator)}`,
      ...(certificate ? [`--ssl-cert=${certificate.certificateFile}`, `--ssl-key=${certificate.keyFile}`] : []),
      ...given,
    ]);
    const url = `mysql://admin:${password}@${HOST}:${port}`;
    await workspace.waitUntil(async () => {
      await (await createConnection({ uri: url, allowPublicKeyRetrieval: true })).end();
      return true;
    });
    return { url, caFile: certificate?.caFile };
  });
}
