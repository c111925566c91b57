import { SECOND } from '../../core/duration.js';
import { errorFields } from '../../core/telemetry.js';
import type { Cursor, Division, Eraser } from '../../stores/store.js';
import { type Task, taskKey } from '../../tasks/task.js';
import { DIVIDE_EVERY_MS } from '../../tasks/timings.js';
import { workersPerStore } from '../model/division.js';
import type { DeletionDeps } from '../ports.js';
import { readTask } from '../records.js';

/** Decides when one claim's work is worth cutting up for more workers. */
export class Divider {
  private readonly deps: DeletionDeps;
  private readonly task: Task;
  private readonly eraser: Eraser;
  private since: number;
  private items = 0;
  private rate = Number.POSITIVE_INFINITY;
  private hasWaited = false;
  private hasFailed = false;

  constructor(deps: DeletionDeps, task: Task, eraser: Eraser) {
    this.deps = deps;
    this.task = task;
    this.eraser = eraser;
    this.since = deps.clock.monotonic();
  }

  /** Notes a page: its size, its `ratePerSecond`, and how long it waited for that. */
  record(items: number, rate: number, waitedMs: number): void {
    this.items += items;
    this.rate = rate;
    this.hasWaited ||= waitedMs > 0;
  }

  async divide(cursor: Cursor, signal: AbortSignal): Promise<Division | undefined> {
    const now = this.deps.clock.monotonic();
    if (!this.eraser.divide || this.items === 0 || now - this.since < DIVIDE_EVERY_MS) return undefined;
    // Where the rate is the limit, more workers would only wait for it.
    const roomFor = this.hasWaited ? 1 : Math.floor((this.rate * (now - this.since)) / (this.items * SECOND));
    [this.since, this.items, this.hasWaited] = [now, 0, false];
    if (roomFor < 2 || this.hasFailed) return undefined;
    // One worker can do it all, and a cut may be slow to fail, so only a later claim tries again.
    return this.cut(cursor, roomFor, signal).catch((error: unknown) => {
      this.hasFailed = true;
      this.deps.log.warn('deletion.divide', errorFields(error));
      return undefined;
    });
  }

  private async cut(cursor: Cursor, roomFor: number, signal: AbortSignal): Promise<Division | undefined> {
    const count = Math.min(roomFor, await this.workers(signal));
    const division = count < 2 ? undefined : await this.eraser.divide?.(cursor, count, signal);
    // Nothing waits for a part's own parts, so what must follow them cannot be cut off.
    return this.task.partOf && division?.rest !== undefined ? undefined : division;
  }

  /** This one, and those that could join it. */
  private async workers(signal: AbortSignal): Promise<number> {
    const { jobId, partOf } = this.task;
    if (!partOf) return workersPerStore(await this.deps.currentCatalog());
    return 1 + (readTask(await this.deps.table.get(taskKey(jobId, partOf), signal))?.idleWorkers ?? 0);
  }
}
