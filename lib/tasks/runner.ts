import { backoffMs } from '../core/backoff.js';
import { withDeadline } from '../core/deadline.js';
import { type ErrorClass, Fault } from '../core/errors.js';
import { sameJson } from '../core/json.js';
import type { Cipher, Queues } from '../core/ports.js';
import type { Runtime, TimeBudget } from '../core/runtime.js';
import { errorFields } from '../core/telemetry.js';
import type { Claim } from './claim.js';
import { INTERRUPTION_MS, paceAfterPage } from './pace.js';
import { type Task, type TaskProgress, wakeUpFor } from './task.js';
import { PAGE_ALLOWANCE_MS, RESEND_MS, RETRY_BACKOFF } from './timings.js';

export interface RunnerDeps extends Runtime {
  readonly queues: Queues;
}

export interface TaskBudget extends TimeBudget {
  /** Whether the task should leave a worker that it shares. */
  isTurnOver?(): boolean;
}

/** What a task does, in pages. */
export interface Work {
  /**
   * Does one bounded page. It returns undefined if the claim no longer holds, and then has changed nothing.
   * `lowOnTime` says that the invocation began with too little time for a full page.
   */
  page(from: TaskProgress, signal: AbortSignal, lowOnTime: boolean): Promise<TaskProgress | undefined>;
  close(): Promise<void>;
}

/** An error whose `code` is stored with the task, so that its owner can tell it from a store's errors. */
export class CodedFault extends Fault {
  readonly code: string;

  constructor(errorClass: ErrorClass, message: string, code: string) {
    super(errorClass, message);
    this.code = code;
  }
}

/** An error whose own message quotes a store's names, and is kept only in `sealed`. */
export class SealedFault extends Fault {
  readonly sealed: string;

  constructor({ errorClass, resource }: Fault, message: string, sealed: string) {
    super(errorClass, message, resource);
    this.sealed = sealed;
  }
}

export type Outcome = 'done' | 'more' | 'divided' | 'halted';

/** Kept back from a page that overruns, to record that it did. */
const REPORT_ALLOWANCE_MS = 10_000;
const CHECKPOINT_EVERY_MS = 2000;

/** One claim's worth of pages, and the record of how they went. */
export class TaskRun {
  private readonly deps: RunnerDeps;
  private readonly claim: Claim;
  private readonly budget: TaskBudget;
  private unsaved: Partial<Task> = {};

  constructor(deps: RunnerDeps, claim: Claim, budget: TaskBudget) {
    this.deps = deps;
    this.claim = claim;
    this.budget = budget;
  }

  private get remainingMs(): number {
    return Math.min(this.budget.getRemainingTimeInMillis(), this.claim.remainingMs);
  }

  /** Does pages while there is time, and closes the work. `cipher` seals the cursor, which may hold raw keys. */
  async perform(work: Work, cipher: Cipher): Promise<Outcome> {
    try {
      return await withDeadline(this.deps.clock, this.remainingMs - REPORT_ALLOWANCE_MS, (signal) =>
        this.pages(work, cipher, signal),
      );
    } finally {
      await work.close().catch((error: unknown) => this.deps.log.warn('deletion.close', errorFields(error)));
    }
  }

  private async pages(work: Work, cipher: Cipher, signal: AbortSignal): Promise<Outcome> {
    const { clock } = this.deps;
    const { cursor, results } = this.claim.task;
    let progress: TaskProgress = { cursor: cursor === undefined ? undefined : cipher.open(cursor), results };
    let pace = clock.now() - this.claim.task.progressAt < INTERRUPTION_MS ? this.claim.task.pace : undefined;
    let savedAt = clock.monotonic();
    const lowOnTime = this.remainingMs < PAGE_ALLOWANCE_MS;
    for (;;) {
      const next = await work.page(progress, signal, lowOnTime);
      if (next?.halted) this.unsaved = { ...this.unsaved, results: next.results };
      if (!next || next.halted) return 'halted';
      if (next.cursor !== undefined && sameJson(next, progress)) {
        throw new Fault('unavailable', 'The store is not ready to go on.');
      }
      pace = paceAfterPage(pace, next.results, clock.now());
      progress = next;
      this.unsaved = {
        cursor: next.cursor === undefined ? undefined : cipher.seal(next.cursor),
        results: next.results,
        pace,
        attempts: 0,
        progressAt: clock.now(),
        fault: undefined,
      };
      if (next.parts) {
        const { division, claim } = this.claim.task;
        const spare = next.parts.map((part) => cipher.seal(part));
        this.unsaved = { ...this.unsaved, spare, division: division ?? claim };
        return 'divided';
      }
      if (next.cursor === undefined) return 'done';
      if (next.yields || this.remainingMs < PAGE_ALLOWANCE_MS) return 'more';
      if (!next.isInStep && clock.monotonic() - savedAt >= CHECKPOINT_EVERY_MS) {
        if (this.budget.isTurnOver?.()) return 'more';
        if (!(await this.claim.save(this.unsaved))) return 'halted';
        savedAt = clock.monotonic();
      }
    }
  }

  /** Releases the claim with the result. Returns false if it had been lost. */
  async release(outcome: Outcome | Fault, changes: Partial<Task> = {}): Promise<boolean> {
    const { clock, random } = this.deps;
    const { task, unclaimed } = this.claim;
    const now = clock.now();
    const released = {
      ...this.unsaved,
      ...changes,
      claim: undefined,
      since: now,
      erasingUntil: unclaimed.erasingUntil,
    };
    if (outcome instanceof Fault) {
      const { errorClass, message, retryable, resource } = outcome;
      const code = outcome instanceof CodedFault ? outcome.code : undefined;
      const sealed = outcome instanceof SealedFault ? outcome.sealed : undefined;
      const fault = { errorClass, message, resource, code, sealed };
      const dueAt = now + backoffMs(RETRY_BACKOFF, Math.max(1, this.unsaved.attempts ?? task.attempts), random);
      return this.claim.save({ ...released, status: retryable ? 'retry' : 'failed', fault, dueAt });
    }
    // If every request of this claim has been answered, none can land later.
    const { mayEraseUntil } = this.claim.mayLandLate ? task : unclaimed;
    const clean = { attempts: unclaimed.attempts, ...released, mayEraseUntil };
    const status = outcome === 'done' || outcome === 'divided' ? outcome : 'queued';
    return this.claim.save({ ...clean, status, dueAt: now + RESEND_MS });
  }

  /** Releases the claim, and wakes the next worker or the coordinator. */
  async report(
    outcome: Outcome | Fault,
    mayStayQuiet?: () => Promise<boolean>,
    changes?: Partial<Task>,
  ): Promise<void> {
    await this.release(outcome, changes);
    const { task } = this.claim;
    if (outcome === 'done' && (await mayStayQuiet?.())) return;
    await this.deps.queues.send([outcome === 'more' ? wakeUpFor(task) : { queue: 'coordinator', jobId: task.jobId }]);
  }
}
