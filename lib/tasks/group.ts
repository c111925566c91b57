import type { Clock } from '../core/clock.js';
import { coalesced, deduplicated } from '../core/coalesce.js';
import type { Item, Key, Outcome, Query, Table, Write } from '../table/table.js';
import { GROUP_TURN_MS, GROUP_WRITE_WAIT_MS } from './timings.js';

interface WaitingWrite {
  readonly write: Write;
  settle(outcome: Promise<Outcome>): void;
}

/**
 * The tasks that one invocation runs side by side. Each keeps its own claim and its own conditions. What they share is
 * requests to the table, and the worker until `GROUP_TURN_MS` has passed.
 */
export class TaskGroup {
  private readonly table: Table;
  private readonly clock: Clock;
  private readonly startedAt: number;
  private readonly read: (keys: readonly Key[]) => Promise<ReadonlyMap<Key, Item | undefined>>;
  private readonly query: Table['query'];
  private running: number;
  private waiting: WaitingWrite[] = [];
  private timer: AbortController | undefined;

  constructor({ table, clock }: { readonly table: Table; readonly clock: Clock }, size: number) {
    this.table = table;
    this.clock = clock;
    this.startedAt = clock.monotonic();
    this.running = size;
    this.query = deduplicated((query: Query) => table.query(query));
    this.read = coalesced(async (requests) => {
      const keys = requests.flat();
      const items = await table.getMany(keys);
      return new Map(keys.map((key, position) => [key, items[position]]));
    });
  }

  /** A task that is still running has proved large, and should move to a worker of its own. */
  get isTurnOver(): boolean {
    return this.running > 1 && this.clock.monotonic() - this.startedAt >= GROUP_TURN_MS;
  }

  /** The table as one task sees it. A request with a signal is not shared, since it must be free to abort. */
  tableFor(task: Key): Table {
    const getMany = async (keys: readonly Key[]): Promise<(Item | undefined)[]> => {
      const items = await this.read(keys);
      return keys.map((key) => items.get(key));
    };
    const isOwn = (write: Write): boolean => 'put' in write && write.put.pk === task.pk && write.put.sk === task.sk;
    return {
      get: async (key, signal) => (signal ? this.table.get(key, signal) : (await getMany([key]))[0]),
      getMany: (keys, signal) => (signal ? this.table.getMany(keys, signal) : getMany(keys)),
      query: (query, signal) => (signal ? this.table.query(query, signal) : this.query(query)),
      transact: (writes, signal) => {
        const [write] = writes;
        const shares = write && writes.length === 1 && !signal && isOwn(write);
        return shares ? this.write(write) : this.table.transact(writes, signal);
      },
    };
  }

  /** One of the tasks has ended. */
  leave(): void {
    this.running--;
    if (this.waiting.length >= this.running) this.flush();
  }

  /** Waits, briefly, until every running task has a write to make. */
  private write(write: Write): Promise<Outcome> {
    return new Promise((settle) => {
      this.waiting.push({ write, settle });
      if (this.waiting.length >= this.running) return this.flush();
      if (this.timer) return;
      this.timer = new AbortController();
      this.clock.sleep(GROUP_WRITE_WAIT_MS, this.timer.signal).then(
        () => this.flush(),
        () => undefined,
      );
    });
  }

  private flush(): void {
    const batch = this.waiting.splice(0);
    this.timer?.abort();
    this.timer = undefined;
    if (batch.length === 0) return;
    const together = this.table.transact(batch.map(({ write }) => write));
    for (const { write, settle } of batch) {
      const alone = (): Promise<Outcome> => this.table.transact([write]);
      // One task's lost claim, or its oversized item, must not fail the others.
      const own = (outcome: Outcome): Outcome | Promise<Outcome> =>
        outcome.status === 'condition-failed' ? alone() : outcome;
      settle(batch.length === 1 ? together : together.then(own, alone));
    }
  }
}
