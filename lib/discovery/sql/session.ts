import { mysqlDialect } from '../../stores/mysql/dialect.js';
import { postgresDialect } from '../../stores/postgres/dialect.js';
import type { Dialect, Login } from '../../stores/sql/dialect.js';
import type { Schema } from '../../stores/sql/schema.js';
import type { Sql } from '../../stores/sql/sql.js';
import type { Context } from '../../stores/sql/ways.js';

export type SqlKind = 'postgres' | 'mysql';

export interface Server extends Omit<Login, 'access'> {
  readonly kind: SqlKind;
  readonly dbname: string;
}

export interface Session {
  readonly dialect: Dialect;
  readonly schema: Schema;
  /** In MySQL, of the server's other databases too. */
  readonly schemaNames: readonly string[];
  read<Row extends object>(sql: Sql): Promise<Row[]>;
}

const DIALECTS: Readonly<Record<SqlKind, Dialect>> = { postgres: postgresDialect, mysql: mysqlDialect };

/** A transaction keeps a lock on each table that it has read, which a migration would wait for. */
const READS_PER_TRANSACTION = 20;

/** Runs `work` on one connection, in transactions that cannot write. The server's errors become a `Fault`. */
export async function withSession<Result>(
  server: Server,
  work: (session: Session) => Promise<Result>,
): Promise<Result> {
  const dialect = DIALECTS[server.kind];
  const connection = dialect.connect({ ...server, access: 'inspect' });
  const asFault = (error: unknown): never => {
    throw dialect.fault(error);
  };
  let reads = 0;
  async function read<Row extends object>(sql: Sql): Promise<Row[]> {
    if (++reads % READS_PER_TRANSACTION === 0) await connection.finish('COMMIT').then(connection.beginRead);
    return connection.query<Row>(sql);
  }
  try {
    // MySQL reads the databases that a catalog's tables name.
    const catalog = { config: { table: `${server.dbname}.` }, peers: {} } as Context;
    await connection.opened.then(connection.beginRead).catch(asFault);
    const schema = await dialect.readSchema(connection.query, catalog, []).catch(asFault);
    const schemaNames = await dialect.searching.schemaNames(connection.query).catch(asFault);
    return await work({
      dialect,
      schema,
      schemaNames,
      read: <Row extends object>(sql: Sql) => read<Row>(sql).catch(asFault),
    });
  } finally {
    await connection.drop();
  }
}
