import pg from 'pg';
import type { Connection, Login } from '../sql/dialect.js';
import type { Bind, Query, Sql } from '../sql/sql.js';

const CONNECT_TIMEOUT_MS = 10_000;
/** For a server that has gone silent. The statement timeouts are shorter. */
const REPLY_TIMEOUT_MS = 50_000;

// With row_security off, a policy that would hide rows raises an error instead.
const LIMITS = `SET LOCAL row_security = off; SET LOCAL lock_timeout = '2s'; SET LOCAL jit = off`;
// Collected keys are text, which both roles must write and parse alike.
const FORMATS = `SET LOCAL TimeZone = 'UTC'; SET LOCAL DateStyle = 'ISO'; SET LOCAL IntervalStyle = 'postgres';
  SET LOCAL bytea_output = 'hex'; SET LOCAL extra_float_digits = 3`;
// A read waits between statements while linked values are fetched.
const READ = `BEGIN ISOLATION LEVEL REPEATABLE READ, READ ONLY; ${LIMITS}; ${FORMATS}; SET LOCAL cursor_tuple_fraction = 1;
  SET LOCAL statement_timeout = '45s'; SET LOCAL idle_in_transaction_session_timeout = '60s'`;
// At this level, a cascade that meets a row which the transaction cannot see fails, and does not delete it.
const WRITE = `BEGIN ISOLATION LEVEL REPEATABLE READ; ${LIMITS}; ${FORMATS};
  SET LOCAL statement_timeout = '10s'; SET LOCAL idle_in_transaction_session_timeout = '15s'`;

function queryOn(client: pg.Client): Query {
  const run = async (sql: Sql): Promise<pg.QueryResult> => {
    const values: unknown[] = [];
    // A list that a statement uses several times is sent once.
    const bind: Bind = (value) => `$${(typeof value === 'object' && values.indexOf(value) + 1) || values.push(value)}`;
    const text = typeof sql === 'string' ? sql : sql(bind);
    return client.query(text, values);
  };
  return Object.assign(async (sql: Sql) => (await run(sql)).rows, {
    changed: async (sql: Sql) => (await run(sql)).rowCount ?? 0,
  });
}

export function connect({ host, port, dbname, username, password, tls, access }: Login): Connection {
  const client = new pg.Client({
    ...{ host, port, password },
    database: dbname,
    user: username,
    ssl: tls && { rejectUnauthorized: true, host },
    application_name: `closeout-${access}`,
    connectionTimeoutMillis: CONNECT_TIMEOUT_MS,
    query_timeout: REPLY_TIMEOUT_MS,
  });
  // A connection that breaks while idle fails its next query. Unheard, the event would end the process.
  client.on('error', () => undefined);
  return {
    query: queryOn(client),
    opened: client.connect(),
    beginRead: () => client.query(READ),
    beginWrite: () => client.query(WRITE),
    finish: (how) => client.query(how),
    async drop() {
      // Saying goodbye would wait for a server that may be gone.
      client.connection.stream.destroy();
    },
  };
}
