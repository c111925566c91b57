import { Fault } from '../../core/errors.js';
import type { Dialect } from '../sql/dialect.js';
import { all, type Query } from '../sql/sql.js';
import { connect } from './connection.js';
import { isConflict, isDenied, mysqlFault } from './faults.js';
import { keyText } from './keys.js';
import { closure } from './references.js';
import { cuts, groups, select, step } from './scan.js';
import { readSchema } from './schema.js';
import { searching } from './searching.js';
import { silos } from './silos.js';
import { hold, write } from './write.js';

const MAX_LAG_SECONDS = 30;

/** MariaDB keeps the older name. It is NULL while either of a replica's threads is stopped. */
type ReplicaStatus = Partial<Record<'Seconds_Behind_Source' | 'Seconds_Behind_Master', string | null>>;

/** Aurora's replicas share the primary's storage, and are read-only in InnoDB itself. */
async function requireCurrent(query: Query): Promise<void> {
  const [standby] = await query(`SELECT 1 FROM DUAL WHERE @@read_only NOT IN ('0', 'OFF') AND NOT @@innodb_read_only`);
  if (!standby) return;
  const channels = await query<ReplicaStatus>('SHOW REPLICA STATUS').catch((error: unknown) => {
    if (!isDenied(error)) throw error;
    throw new Fault(
      'access-denied',
      'The verifier cannot tell how far behind the read replica is. Grant it REPLICATION CLIENT (in MariaDB, REPLICA MONITOR).',
    );
  });
  const lags = channels.map((each) => Number(each.Seconds_Behind_Source ?? each.Seconds_Behind_Master ?? Number.NaN));
  if (lags.length > 0 && lags.every((lag) => lag <= MAX_LAG_SECONDS)) return;
  throw new Fault('unavailable', `The read replica is disconnected, paused or over ${MAX_LAG_SECONDS} seconds behind.`);
}

export const mysqlDialect: Dialect = {
  kind: 'mysql',
  title: 'MySQL',
  defaultPort: 3306,
  // Each table's name holds its database.
  needsDbname: false,
  alsoGrant: '',
  fault: mysqlFault,
  within: () => all(),
  isAnyOf: (text, values) => (alias, bind) => `(${text(alias, bind)}) IN (${bind(values)})`,
  ...{ connect, isConflict, readSchema, requireCurrent, keyText },
  ...{ step, cuts, select, groups, closure, hold, write, searching, silos },
};
