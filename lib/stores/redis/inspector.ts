import { Fault } from '../../core/errors.js';
import { inParallel } from '../../core/in-parallel.js';
import type { Cursor, Inspector, StoreContext } from '../store.js';
import { Database } from './database.js';
import type { RedisConfig } from './kind.js';
import { Members } from './members.js';
import { Selection } from './selection.js';
import { NODES_AT_ONCE, NotPrimary, type Primary, replicationOf, type Topology } from './topology.js';

interface Counted {
  readonly count: number;
  readonly next?: Cursor;
}

/** Finds the tenant's keys, or its members. */
interface Selector {
  own(
    from: Cursor | undefined,
    limit: number,
    signal: AbortSignal,
  ): Promise<Counted & { readonly topology: Topology; readonly conflict?: string }>;
  shared(from: Cursor | undefined, limit: number, signal: AbortSignal): Promise<Counted>;
}

const PAGE = 10_000;
/** A replica acknowledges once a second. */
const REPLICA_POLLS = 12;
const REPLICA_POLL_MS = 250;

export function redisInspector(context: StoreContext<RedisConfig>): Inspector {
  const { clock } = context;
  const database = new Database(context, 'inspect');
  const { member } = context.config;
  const selection: Selector = member ? new Members(context, database, member) : new Selection(context, database);

  /** Until then a replica may still serve the keys, and a failover would bring them back. */
  async function awaitReplicas(primary: Primary, signal: AbortSignal): Promise<void> {
    let { acknowledged } = primary;
    for (let polls = 0; acknowledged.some((offset) => offset < primary.offset); polls++) {
      if (polls === REPLICA_POLLS) {
        throw new Fault('unavailable', `A replica of ${primary.connection.name} is behind, and may still hold keys.`);
      }
      await clock.sleep(REPLICA_POLL_MS, signal);
      ({ acknowledged } = await replicationOf(primary.connection));
    }
  }

  return {
    async inspect(cursor, signal) {
      try {
        const { topology, count, next, conflict } = await selection.own(cursor, PAGE, signal);
        if (conflict) return { status: 'unverifiable', why: conflict };
        if (count > 0) return { status: 'present', count, next };
        if (next) return { status: 'unfinished', next };
        await database.read(signal, () =>
          inParallel(topology.primaries, NODES_AT_ONCE, (primary) => awaitReplicas(primary, signal)),
        );
        return { status: 'absent' };
      } catch (error) {
        if (error instanceof NotPrimary) return { status: 'unverifiable', why: error.message };
        throw error;
      }
    },

    countShared: (cursor, signal) => selection.shared(cursor, PAGE, signal),

    drift: async () => [],
    close: async () => database.close(),
  };
}
