import type { Runtime } from '../core/runtime.js';
import { optimistically } from '../table/optimistic.js';
import type { Item, Table, Write } from '../table/table.js';
import { type Task, taskWrite } from './task.js';
import { CLAIM_MS, LATE_REQUEST_MS, WORKER_LIFETIME_MS } from './timings.js';

export interface ClaimDeps extends Pick<Runtime, 'clock' | 'random'> {
  readonly table: Table;
}

/** How a claim reads one task. The owner is whatever queued the task, and decides whether it is still wanted. */
export interface TaskSource<Owner> {
  /** Reads both afresh. `owner` is undefined unless the task is wanted, and is this worker's to do. */
  load(): Promise<{ readonly task: Task | undefined; readonly owner: Owner | undefined }>;
  readTask(item: Item | undefined): Task | undefined;
}

/** One worker's hold on a task. Every write is conditional on it, so a stale worker cannot overwrite a newer result. */
export class Claim<Owner = unknown> {
  readonly owner: Owner;
  /** The task as it was before this claim. */
  readonly unclaimed: Task;
  /** A request of this claim went unanswered, though its work went on. */
  mayLandLate = false;
  private readonly deps: ClaimDeps;
  private readonly source: TaskSource<Owner>;
  private readonly takenAt: { readonly wall: number; readonly monotonic: number };
  private stored: Task;

  private constructor(
    deps: ClaimDeps,
    source: TaskSource<Owner>,
    taken: { owner: Owner; unclaimed: Task; stored: Task; takenAt: Claim['takenAt'] },
  ) {
    this.deps = deps;
    this.source = source;
    this.owner = taken.owner;
    this.unclaimed = taken.unclaimed;
    this.stored = taken.stored;
    this.takenAt = taken.takenAt;
  }

  /** Returns undefined if there is nothing to do: the message is a duplicate, or its task is no longer wanted. */
  static take<Owner>(deps: ClaimDeps, source: TaskSource<Owner>): Promise<Claim<Owner> | undefined> {
    const token = deps.random.id();
    const takenAt = { wall: deps.clock.now(), monotonic: deps.clock.monotonic() };
    let attempted: Claim<Owner> | undefined;
    return optimistically(deps, async () => {
      const { task, owner } = await source.load();
      if (task?.claim === token) return { writes: [], result: attempted };
      if (owner === undefined || task?.status !== 'queued') return { writes: [], result: undefined };
      const dueAt = takenAt.wall + CLAIM_MS;
      const { write, record } = taskWrite({
        ...task,
        status: 'running',
        claim: token,
        since: takenAt.wall,
        dueAt,
        attempts: task.attempts + 1,
        // A task that has erased in this round is not marked again, so the claim says that a worker is at it.
        erasingUntil: task.erasedIn === task.round ? dueAt : task.erasingUntil,
        mayEraseUntil: task.action === 'erase' ? dueAt + LATE_REQUEST_MS : task.mayEraseUntil,
      });
      attempted = new Claim(deps, source, { owner, unclaimed: task, stored: record, takenAt });
      return { writes: [write], result: attempted };
    });
  }

  get task(): Task {
    return this.stored;
  }

  /** Uses whichever clock has run further, since the monotonic one can stand still while a process is suspended. */
  get remainingMs(): number {
    const { clock } = this.deps;
    return WORKER_LIFETIME_MS - Math.max(clock.now() - this.takenAt.wall, clock.monotonic() - this.takenAt.monotonic);
  }

  /** Whether the claim still holds, given a fresh read of its task. */
  holds(task: Task | undefined): boolean {
    return task?.claim === this.stored.claim && this.remainingMs > 0;
  }

  /** Returns false if the claim has been lost, or was ended by a write whose reply was lost. `others` land with it. */
  async save(changes: Partial<Task>, others: readonly Write[] = []): Promise<boolean> {
    const { claim } = this.stored;
    let attempts = 0;
    const saved = await optimistically(this.deps, async () => {
      const current = attempts++ === 0 ? this.stored : this.source.readTask(await this.deps.table.get(this.stored));
      // safeguard: claim-token
      if (!current || current.claim !== claim) return { writes: [], result: undefined };
      const { write, record } = taskWrite({ ...current, ...changes });
      return { writes: [write, ...others], result: record };
    });
    this.stored = saved ?? this.stored;
    return saved !== undefined;
  }
}
