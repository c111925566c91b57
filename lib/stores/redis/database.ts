import { Fault } from '../../core/errors.js';
import type { Access } from '../kind.js';
import type { StoreContext } from '../store.js';
import { type Address, addressOf, type Endpoint, nameOf } from './address.js';
import { type Connection, connectionTo } from './connection.js';
import type { RedisConfig } from './kind.js';
import { freshLogin, type Login } from './login.js';
import type { Key, Search } from './search.js';
import { type Primary, survey, type Topology } from './topology.js';

export type Position = { readonly fingerprint: string; readonly primary: number; readonly cursor: string };

/** The keys of one step. */
export interface Found {
  readonly primary: Primary;
  readonly keys: readonly Key[];
}

export interface Stretch {
  readonly topology: Topology;
  readonly found: readonly Found[];
  readonly count: number;
  /** Where the last step began. The steps before it found fewer keys than were wanted. */
  readonly lastStep: Position;
  /** Absent only once every primary has been walked, and the topology is still the one that the walk began with. */
  readonly next?: Position;
}

const STEPS_PER_CALL = 250;

function startOf({ fingerprint }: Topology): Position {
  return { fingerprint, primary: 0, cursor: '0' };
}

/** One numbered database, across all of its primaries. */
export class Database {
  private readonly context: StoreContext<RedisConfig>;
  private readonly access: Access;
  private readonly address: Address;
  private readonly connections = new Map<string, Connection>();
  private known: Topology | undefined;

  constructor(context: StoreContext<RedisConfig>, access: Access, database?: number) {
    const address = addressOf(context.config.url);
    this.context = context;
    this.access = access;
    this.address = { ...address, database: database ?? address.database };
  }

  /** For work that only reads. Its failure leaves the connections, on which a page may be being erased. */
  async read<Result>(signal: AbortSignal, work: () => Promise<Result>): Promise<Result> {
    const close = (): void => this.close();
    signal.addEventListener('abort', close);
    try {
      signal.throwIfAborted();
      return await work();
    } catch (error) {
      this.known = undefined;
      throw signal.aborted ? new Fault('timeout', 'Time ran out while waiting for Redis.') : error;
    } finally {
      signal.removeEventListener('abort', close);
    }
  }

  /** A command that has been sent cannot be recalled, so any failure, like an abort, drops the connections. */
  write<Result>(signal: AbortSignal, work: () => Promise<Result>): Promise<Result> {
    return this.read(signal, work).catch((error: unknown) => {
      this.close();
      throw error;
    });
  }

  /** Call it within `read`. */
  async topology(signal: AbortSignal): Promise<Topology> {
    const intact = this.known?.primaries.every(({ connection }) => connection.isOpen());
    return (intact && this.known) || this.survey(signal);
  }

  /** Goes on until it has about `wanted` keys, or has done one call's share of work. */
  walk(search: Search, from: Position | undefined, wanted: number, signal: AbortSignal): Promise<Stretch> {
    return this.read(signal, async () => {
      const topology = await this.topology(signal);
      const found: Found[] = [];
      let count = 0;
      let next = from?.fingerprint === topology.fingerprint ? from : startOf(topology);
      for (let steps = 1; ; steps++) {
        const lastStep = next;
        const primary = topology.primaries[lastStep.primary] as Primary;
        const [cursor, keys] = await search(primary.connection, lastStep.cursor);
        found.push({ primary, keys });
        count += keys.length;
        next = { ...lastStep, primary: lastStep.primary + Number(cursor === '0'), cursor };
        if (next.primary === topology.primaries.length) {
          const now = await this.survey(signal);
          if (now.fingerprint === topology.fingerprint) return { topology: now, found, count, lastStep };
          return { topology: now, found: [], count: 0, lastStep: startOf(now), next: startOf(now) };
        }
        const anotherMayNotFit = count + keys.length >= wanted;
        if (anotherMayNotFit || steps === STEPS_PER_CALL) return { topology, found, count, lastStep, next };
      }
    });
  }

  close(): void {
    for (const connection of this.connections.values()) connection.close();
    this.connections.clear();
  }

  private async survey(signal: AbortSignal): Promise<Topology> {
    let login: Promise<Login> | undefined;
    this.known = await survey(this.address, async (endpoint: Endpoint) => {
      const existing = this.connections.get(nameOf(endpoint));
      if (existing?.isOpen()) return existing;
      existing?.close();
      login ??= freshLogin(this.context, this.access, signal);
      const credentials = await login;
      signal.throwIfAborted();
      const connection = connectionTo(endpoint, this.address, credentials, this.context.config.ca);
      this.connections.set(connection.name, connection);
      await connection.open();
      return connection;
    });
    return this.known;
  }
}
