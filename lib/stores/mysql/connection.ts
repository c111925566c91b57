import { randomUUID } from 'node:crypto';
import { connect as openSocket } from 'node:net';
import { createConnection, type ResultSetHeader } from 'mysql2';
import type { Connection, Login } from '../sql/dialect.js';
import type { Query, Sql } from '../sql/sql.js';
import { errorNumberOf } from './faults.js';
import { literal, toText } from './literals.js';

const CONNECT_TIMEOUT_MS = 10_000;
/** For a server that has gone silent. */
const READ_TIMEOUT_MS = 50_000;
/** MySQL puts no limit of its own on a write. */
const WRITE_TIMEOUT_MS = 15_000;
const KILL_TIMEOUT_MS = 2000;

// Each setting whose server-wide value could change what a statement means or reads. MySQL alone runs the first
// comment, and MariaDB the others. They keep a long list of keys from turning a lookup into a scan of the table.
const SESSION = `SET NAMES utf8mb4, sql_mode = 'ANSI_QUOTES,STRICT_ALL_TABLES', time_zone = '+00:00',
  foreign_key_checks = 1, sql_safe_updates = 0, sql_auto_is_null = 0, sql_big_selects = 1, completion_type = 0,
  sql_select_limit = 18446744073709551615, max_sort_length = 8192, innodb_lock_wait_timeout = 2, lock_wait_timeout = 2
  /*!80000 , max_execution_time = 45000, range_optimizer_max_mem_size = 0 */
  /*M! , max_statement_time = 45, in_predicate_conversion_threshold = 0, optimizer_max_sel_arg_weight = 0 */
  /*M!101106 , optimizer_max_sel_args = 1000000 */`;

/** One socket. Destroying it fails the statement that it waits for. */
interface Line {
  send(sql: string, timeout: number): Promise<unknown>;
  destroy(): void;
}

function dial({ host, port, username, password, tls, access }: Login, connectTimeout: number): Line {
  const socket = openSocket({ host, port, noDelay: true });
  const client = createConnection({
    ...{ host, password, connectTimeout },
    stream: socket,
    user: username,
    ssl: tls ? { rejectUnauthorized: true, verifyIdentity: true } : undefined,
    // Without TLS, the default way to log in encrypts the password under a key that the server sends.
    allowPublicKeyRetrieval: !tls,
    flags: ['-LOCAL_FILES'],
    connectAttributes: { program_name: `closeout-${access}` },
    ...{ supportBigNumbers: true, bigNumberStrings: true, dateStrings: true, jsonStrings: true },
  });
  // A connection that breaks while idle fails its next query. Unheard, the event would end the process.
  client.on('error', () => undefined);
  return {
    send: (sql, timeout) =>
      new Promise((resolve, reject) => {
        client.query({ sql, timeout }, (error, result) => (error ? reject(error) : resolve(result)));
      }),
    destroy: () => void socket.destroy(),
  };
}

/** The server goes on with a statement whose client has gone, and keeps its locks. Any login may end its own. */
async function kill(login: Login, tag: string): Promise<void> {
  const line = dial(login, KILL_TIMEOUT_MS);
  try {
    // By its text, since a reader endpoint may lead to another server, where the same id is another session's.
    const sessions = (await line.send('SHOW PROCESSLIST', KILL_TIMEOUT_MS)) as { Id: string; Info: unknown }[];
    const running = sessions.find(({ Info }) => String(Info).startsWith(tag));
    if (running) await line.send(`KILL ${Number(running.Id)}`, KILL_TIMEOUT_MS);
  } finally {
    line.destroy();
  }
}

function decoded(rows: Record<string, unknown>[]): Record<string, unknown>[] {
  for (const row of rows) {
    for (const name in row) {
      const value = row[name];
      if (Buffer.isBuffer(value)) row[name] = toText(value);
    }
  }
  return rows;
}

export function connect(login: Login): Connection {
  const line = dial(login, CONNECT_TIMEOUT_MS);
  const tag = `/* closeout ${randomUUID()} */`;
  let timeout = READ_TIMEOUT_MS;
  let isRunning = false;
  let dropped: Promise<void> | undefined;

  async function run(sql: Sql): Promise<unknown> {
    const text = `${tag} ${typeof sql === 'string' ? sql : sql(literal)}`;
    isRunning = true;
    try {
      const result = await line.send(text, timeout);
      isRunning = false;
      return result;
    } catch (error) {
      isRunning = errorNumberOf(error) === 0;
      throw error;
    }
  }

  /** The server hangs up on a client that is idle for longer, which frees its locks and its snapshot. */
  const idleFor = (seconds: number): Promise<unknown> => run(`SET wait_timeout = ${seconds}`);

  async function begin(isolation: string, how: string, idleSeconds: number, timeoutMs: number): Promise<void> {
    timeout = timeoutMs;
    await idleFor(idleSeconds);
    await run(`SET TRANSACTION ISOLATION LEVEL ${isolation}`);
    await run(`START TRANSACTION ${how}`);
  }

  const rowsOf = async (sql: Sql): Promise<unknown> => decoded((await run(sql)) as Record<string, unknown>[]);
  return {
    query: Object.assign(rowsOf, {
      changed: async (sql: Sql) => ((await run(sql)) as ResultSetHeader).affectedRows,
    }) as Query,
    opened: line.send(SESSION, CONNECT_TIMEOUT_MS),
    // A read waits between statements while linked values are fetched.
    beginRead: () => begin('REPEATABLE READ', 'WITH CONSISTENT SNAPSHOT, READ ONLY', 60, READ_TIMEOUT_MS),
    beginWrite: (isLong) => begin('READ COMMITTED', 'READ WRITE', 15, isLong ? READ_TIMEOUT_MS : WRITE_TIMEOUT_MS),
    async finish(how) {
      await run(how);
      // What was committed must be reported, and a broken connection fails its next statement anyway.
      await idleFor(900).catch(() => undefined);
    },
    drop() {
      line.destroy();
      // If the server cannot be reached, its own time limits end the statement.
      dropped ??= isRunning ? kill(login, tag).catch(() => undefined) : Promise.resolve();
      return dropped;
    },
  };
}
