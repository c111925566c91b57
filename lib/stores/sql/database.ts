import { z } from 'zod';
import { backoffMs } from '../../core/backoff.js';
import type { Access } from '../kind.js';
import type { Permit } from '../shared/permit.js';
import { readSecret } from '../shared/secret.js';
import { secretOf } from '../shared/secret-grant.js';
import type { StoreContext } from '../store.js';
import { addressAmong, type DatabaseAddress } from './address.js';
import { type SqlConfig, sameDatabase } from './config.js';
import type { Connection, Dialect, Login } from './dialect.js';
import type { Query, Sql } from './sql.js';

/** The secret's own values come first, since the verifier's may name a replica. Its host goes with its port. */
function loginShape(
  { defaultPort, needsDbname }: Dialect,
  { host, port, dbname }: DatabaseAddress,
): z.ZodType<Omit<Login, 'tls' | 'access'>> {
  const filledIn = (secret: unknown): object => {
    const fields: object = Object(secret);
    return { ...(!('host' in fields) && { host, port }), dbname, ...fields };
  };
  const text = z.string().min(1);
  const shape = z.object({
    host: text,
    port: z.coerce.number().int().min(1).max(65_535).default(defaultPort),
    dbname: needsDbname ? text : z.string().optional(),
    username: text,
    password: text,
  });
  return z.preprocess(filledIn, shape);
}

const CONFLICT_ATTEMPTS = 5;
const BACKOFF = { baseMs: 10, capMs: 200 };

/** A connection for each transaction in progress, kept for the next unless it failed. Its calls reject only with a `Fault`. */
export class Database {
  private readonly dialect: Dialect;
  private readonly context: StoreContext<SqlConfig>;
  private readonly access: Access;
  private readonly connections = new Set<Connection>();
  private readonly idle: Connection[] = [];

  constructor(dialect: Dialect, context: StoreContext<SqlConfig>, access: Access) {
    this.dialect = dialect;
    this.context = context;
    this.access = access;
  }

  read<Result>(signal: AbortSignal, work: (query: Query) => Promise<Result>): Promise<Result> {
    return this.transaction((connection) => connection.beginRead(), signal, work);
  }

  write<Result>(signal: AbortSignal, work: (query: Query) => Promise<Result>): Promise<Result> {
    // Nothing is erased until the commit, so a transaction that is stopped leaves every row.
    return this.transaction((connection) => connection.beginWrite(false), signal, work, this.context.permit);
  }

  /** For work whose last statement cannot be rolled back, so that the permit is not asked for after it. */
  writeAtOnce<Result>(signal: AbortSignal, work: (query: Query) => Promise<Result>): Promise<Result> {
    const { permit } = this.context;
    return this.transaction(
      (connection) => connection.beginWrite(true),
      signal,
      (query) => work(permit ? permitted(query, permit) : query),
    );
  }

  async close(): Promise<void> {
    this.idle.length = 0;
    await Promise.all([...this.connections].map((connection) => this.drop(connection)));
  }

  private drop(connection: Connection): Promise<void> {
    this.connections.delete(connection);
    return connection.drop();
  }

  private async connect(signal: AbortSignal): Promise<Connection> {
    const { dialect, access } = this;
    const { aws, config, peers } = this.context;
    const address = addressAmong([config, ...Object.values(peers).filter((peer) => sameDatabase(peer, config))]);
    const login = await readSecret(aws, secretOf(config, access), loginShape(dialect, address), signal);
    signal.throwIfAborted();
    const connection = dialect.connect({ ...login, tls: config.tls !== false, access });
    this.connections.add(connection);
    return connection;
  }

  private async transaction<Result>(
    begin: (connection: Connection) => Promise<unknown>,
    signal: AbortSignal,
    work: (query: Query) => Promise<Result>,
    permit?: Permit,
  ): Promise<Result> {
    let connection = this.idle.pop();
    const hangUp = (): void => void connection?.drop();
    signal.addEventListener('abort', hangUp);
    try {
      for (let attempt = 1; ; attempt++) {
        signal.throwIfAborted();
        connection ??= await this.connect(signal);
        await connection.opened;
        try {
          await begin(connection);
          const result = await work(permit ? permitted(connection.query, permit) : connection.query);
          await permit?.();
          await connection.finish('COMMIT');
          this.idle.push(connection);
          return result;
        } catch (error) {
          if (!this.dialect.isConflict(error) || attempt === CONFLICT_ATTEMPTS) throw error;
          await connection.finish('ROLLBACK');
          await this.context.clock.sleep(backoffMs(BACKOFF, attempt, this.context.random), signal);
        }
      }
    } catch (error) {
      const fault = this.dialect.fault(signal.aborted ? { name: 'AbortError' } : error);
      if (connection) await this.drop(connection);
      throw fault;
    } finally {
      signal.removeEventListener('abort', hangUp);
    }
  }
}

function permitted(query: Query, permit: Permit): Query {
  return Object.assign(<Row extends object>(sql: Sql) => permit().then(() => query<Row>(sql)), {
    changed: (sql: Sql) => permit().then(() => query.changed(sql)),
  });
}
