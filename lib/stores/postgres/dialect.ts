import { Fault } from '../../core/errors.js';
import type { Dialect, Hop, Read } from '../sql/dialect.js';
import type { Rows } from '../sql/rows.js';
import type { Bind, Query } from '../sql/sql.js';
import { holdsLargeObject } from './comparison.js';
import { connect } from './connection.js';
import { isConflict, postgresFault } from './faults.js';
import { keyText } from './keys.js';
import { listOf } from './lists.js';
import { TidRows } from './rows.js';
import { cuts, groups, step } from './scan.js';
import { readSchema, requireUnchanged, within } from './schema.js';
import { searching } from './searching.js';
import { silos } from './silos.js';
import { write } from './write.js';

/** Aurora's replicas share the primary's storage, and have no WAL receiver. */
async function requireCurrent(query: Query): Promise<void> {
  const [standby] = await query(`SELECT WHERE pg_is_in_recovery() AND to_regproc('aurora_version') IS NULL`);
  if (!standby) return;
  const [current] = await query(`SELECT FROM pg_stat_wal_receiver WHERE NOT pg_is_wal_replay_paused()
    AND (pg_last_wal_replay_lsn() >= pg_last_wal_receive_lsn() OR pg_last_xact_replay_timestamp() > now() - interval '30s')`);
  if (!current) throw new Fault('unavailable', 'The read replica is disconnected, paused or over 30 seconds behind.');
}

function select(query: Query, reads: readonly Read[]): Promise<Rows> {
  return TidRows.select(query, (bind) =>
    reads
      .map(({ from, condition }) => `SELECT t.tableoid, t.ctid FROM ${from} t WHERE ${condition('t', bind)}`)
      .join(' UNION ALL '),
  );
}

function hopOf({ key: { child, parent, joins }, to, condition }: Hop, bind: Bind): string {
  const [start, end] = to === 'child' ? (['p', 'c'] as const) : (['c', 'p'] as const);
  return `SELECT ${end}.tableoid, ${end}.ctid FROM ${parent.from} p JOIN ${child.from} c ON ${joins('c', 'p')}
    WHERE ${start}.tableoid = walk.relation AND ${start}.ctid = walk.place AND ${condition(end, bind)}`;
}

/** PostgreSQL stops the recursion at the limit. */
function closure(query: Query, seeds: TidRows, hops: readonly Hop[], limit: number): Promise<Rows> {
  return TidRows.select(
    query,
    (bind) => `WITH RECURSIVE walk(relation, place) AS (
        SELECT * FROM ${seeds.asTable(bind)}
        UNION SELECT step.* FROM walk, LATERAL (${hops.map((hop) => hopOf(hop, bind)).join(' UNION ALL ')} OFFSET 0) step
      ) SELECT relation AS tableoid, place AS ctid FROM walk LIMIT ${limit}`,
  );
}

/** A mark is the oldest transaction that the snapshot cannot see. */
const moves: Dialect['moves'] = {
  async mark(query) {
    const [row] = await query<{ xid: string }>(
      'SELECT (txid_snapshot_xmin(txid_current_snapshot()) % 4294967296)::text AS xid',
    );
    return row?.xid;
  },
  since: (mark) => (alias, bind) => `age(${alias}.xmin) <= age(${bind(mark)}::xid)`,
};

export const postgresDialect: Dialect = {
  kind: 'postgres',
  title: 'PostgreSQL',
  defaultPort: 5432,
  needsDbname: true,
  alsoGrant: ', and USAGE on its schema',
  fault: postgresFault,
  isAnyOf: (text, values) => (alias, bind) => `(${text(alias, bind)}) = ANY(${bind(values)}::text[])`,
  // Nothing can then add a foreign key, trigger or rule to the tables.
  lock: (query, tables) => query(`LOCK ${tables.map(({ sql }) => sql).join(', ')} IN ROW EXCLUSIVE MODE`),
  // The transaction began by locking the tables, and its snapshot keeps a cascade from rows that it cannot see.
  hold: (query, { listed }) => requireUnchanged(query, [...new Set(listed.map(({ table }) => table))]),
  ...{ connect, isConflict, readSchema, requireCurrent, within, keyText },
  ...{ step, cuts, select, groups, closure, write, moves, holdsLargeObject, searching, silos, listOf },
};
