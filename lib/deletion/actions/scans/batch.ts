import { scanIntervalOf } from '../../../catalog/scan-interval.js';
import { HOUR } from '../../../core/duration.js';
import { inParallel } from '../../../core/in-parallel.js';
import { MAX_DELAY_MS, type WakeUp } from '../../../core/ports.js';
import type { TimeBudget } from '../../../core/runtime.js';
import { errorFields } from '../../../core/telemetry.js';
import { optimistically } from '../../../table/optimistic.js';
import { replace } from '../../../table/records.js';
import type { ScanWait } from '../../../tasks/scan-wait.js';
import { pointerTo, type Task, type TaskPointer, taskWrite } from '../../../tasks/task.js';
import { CLAIM_MS, PAGE_ALLOWANCE_MS, WORKER_LIFETIME_MS } from '../../../tasks/timings.js';
import type { DeletionDeps } from '../../ports.js';
import { type JobClaim, type Loaded, loadTasks, wants } from '../worker.js';
import { GATHER_MS, gatheredAt, isSameTask, lastIn, loadLine, MAX_BATCH, turnAt, type Waiter } from './line.js';
import { Lockstep } from './lockstep.js';
import { loadScanRecord, type ScanRecord } from './record.js';
import type { Seat } from './task-scans.js';

/** How the verifier works on one task. */
export interface Verifier {
  claim(loaded: Loaded): Promise<JobClaim | undefined>;
  /** Releases the claim. If the task now waits for a scan, it answers with that task, and has woken nobody. */
  run(claim: JobClaim, seat?: Seat): Promise<Task | undefined>;
}

const WRITES_IN_FLIGHT = 32;
const MAX_SEATS_AFTER_SCAN = 8;
/** A task that waits for `scanInterval` asks again this often, since a shorter one may have been deployed. */
const INTERVAL_POLL_MS = HOUR;

const wakeUp = ({ jobId, target }: TaskPointer, delayMs?: number): WakeUp => ({
  queue: 'verify',
  jobId,
  target,
  alone: true,
  delayMs,
});

/** For a task that has just joined a line. Among other jobs, nothing can begin before they have gathered. */
export function firstWakeUp(task: Task): WakeUp {
  const { turn, expects } = task.scan as ScanWait;
  return wakeUp(pointerTo(task), turn === 'under-way' || expects ? undefined : GATHER_MS);
}

/**
 * One task may be what kills a worker, or all of them together. So tasks that have lost more than one worker since they
 * last advanced go after the others, in batches that halve each time, and each is alone before its attempts run out.
 */
function fitToShare(members: readonly Loaded[]): Loaded[] {
  const halvings = ({ task }: Loaded): number => (!task || task.fault ? 0 : Math.max(0, task.attempts - 1));
  const fewest = Math.min(...members.map(halvings));
  const fit = members.filter((each) => halvings(each) === fewest);
  return fewest === 0 ? fit : fit.slice(0, Math.max(1, MAX_BATCH >> fewest));
}

/** One worker's attempt to serve all the tasks that wait for a store. A lost message only delays them until they are due. */
export class Batch {
  private readonly deps: DeletionDeps;
  private readonly verifier: Verifier;
  private readonly budget: TimeBudget;
  private readonly task: Task;
  private readonly wait: ScanWait;

  /** `task` is the one whose message this worker has. */
  constructor(deps: DeletionDeps, verifier: Verifier, budget: TimeBudget, task: Task) {
    this.deps = deps;
    this.verifier = verifier;
    this.budget = budget;
    this.task = task;
    this.wait = task.scan as ScanWait;
  }

  async serve(): Promise<void> {
    const { table, clock, queues } = this.deps;
    const caller = { ...pointerTo(this.task), ...this.wait };
    const [record, listed, intervalMs] = await Promise.all([
      loadScanRecord(table, caller.store),
      loadLine(table, caller.store),
      this.deps.currentCatalog().then(scanIntervalOf),
    ]);
    const now = clock.now();
    const isDue = (each: Pick<ScanWait, 'turn' | 'since'>): boolean => turnAt(each, record, intervalMs) <= now;
    if (!isDue(caller)) return this.postpone(turnAt(caller, record, intervalMs));

    const line = [...listed.filter((each) => isDue(each) && !isSameTask(each, caller)), caller];
    // The holder wakes the line when it ends, but the index may not show it a task that has only just come.
    const isHeld = record.heldUntil > now;
    const startsAt = isHeld ? caller.since + GATHER_MS : gatheredAt(line, caller);
    if (startsAt > now && lastIn(line) === caller) await queues.send([wakeUp(caller, startsAt - now)]);
    if (startsAt > now || isHeld) return;

    const members = fitToShare(await this.membersOf(line, isDue));
    if (members.length === 0) return;
    const admits = members.some(({ task }) => task?.scan && turnAt(task.scan, record, intervalMs) > 0);
    const held = await this.hold({ ...record, beganAt: admits || !record.isLarge ? now : record.beganAt });
    if (held) await this.run(members, held);
  }

  /** For a task that is no longer wanted, whose message may have been the only one for its line. */
  async leave(loaded: Loaded): Promise<void> {
    await leaveLine(this.deps, [loaded]);
    await this.wakeNext([]);
  }

  private async postpone(until: number): Promise<void> {
    const { table, clock, queues } = this.deps;
    const { task, wait } = this;
    // If this write fails, the task is only woken sooner.
    const dueAt = Math.min(until, clock.now() + INTERVAL_POLL_MS);
    if (task.dueAt !== dueAt) await table.transact([taskWrite({ ...task, dueAt, scan: { ...wait, until } }).write]);
    const delayMs = until - clock.now();
    if (delayMs <= MAX_DELAY_MS) await queues.send([wakeUp(pointerTo(task), Math.max(0, delayMs))]);
  }

  /** Those that are part-way through a scan come first, and go on only all together, or each would read for itself. */
  private async membersOf(line: readonly Waiter[], isDue: (wait: ScanWait) => boolean): Promise<Loaded[]> {
    const loaded = await loadTasks(this.deps, line);
    const waiting = loaded.filter(({ task }) => task?.scan?.store === this.wait.store && isDue(task.scan));
    await leaveLine(this.deps, waiting);
    const wanted = waiting.filter(({ job, task }) => wants(job, task));
    const underWay = wanted.filter(({ task }) => task?.scan?.turn === 'under-way');
    const isQueued = ({ task }: Loaded): boolean => task?.status === 'queued';
    if (underWay.length === 0) return wanted.filter(isQueued);
    return underWay.every(isQueued) ? underWay : [];
  }

  /** Undefined if another worker has held the store since `record` was read. */
  private hold(record: ScanRecord): Promise<ScanRecord | undefined> {
    const { table, clock, random } = this.deps;
    const { write, record: held } = replace({ ...record, holder: random.id(), heldUntil: clock.now() + CLAIM_MS });
    let tries = 0;
    return optimistically(this.deps, async () => {
      const current = tries++ === 0 ? record : await loadScanRecord(table, this.wait.store);
      if (current.version === record.version) return { writes: [write], result: held };
      return { writes: [], result: current.holder === held.holder ? held : undefined };
    });
  }

  private async run(members: readonly Loaded[], held: ScanRecord): Promise<void> {
    const { clock, log } = this.deps;
    const { store } = this.wait;
    const endsAt = clock.monotonic() + Math.min(WORKER_LIFETIME_MS, this.budget.getRemainingTimeInMillis());
    // One task's trouble with the control table leaves only that task to the coordinator.
    const passOver = (error: unknown): undefined => void log.warn('deletion.scan', errorFields(error));
    const taken = await inParallel(members, WRITES_IN_FLIGHT, (each) => this.verifier.claim(each).catch(passOver));
    const claims = taken.filter((claim) => claim !== undefined);
    const lockstep = new Lockstep(clock, claims.length, () => endsAt - clock.monotonic() >= PAGE_ALLOWANCE_MS);
    const seat = { store, lockstep, leavesAfterScan: claims.length > MAX_SEATS_AFTER_SCAN };
    const ended = await Promise.all(claims.map((claim) => this.verifier.run(claim, seat).catch(passOver)));
    log.info('deletion.scan', { store, tasks: claims.length });
    await this.release({ ...held, isLarge: lockstep.isLarge ?? held.isLarge });
    await this.wakeNext(ended.filter((task) => task !== undefined));
  }

  private async release(held: ScanRecord): Promise<void> {
    const { write } = replace({ ...held, holder: undefined, heldUntil: 0 });
    let tries = 0;
    await optimistically(this.deps, async () => {
      const current = tries++ === 0 ? held : await loadScanRecord(this.deps.table, this.wait.store);
      return { writes: current.version === held.version ? [write] : [], result: undefined };
    });
  }

  /** One message carries this store's line on. A task that has turned to another store needs its own. */
  private async wakeNext(waiting: readonly Task[]): Promise<void> {
    const { store } = this.wait;
    const here = waiting.filter(({ scan }) => scan?.store === store);
    const own = here.map((task) => ({ ...pointerTo(task), ...(task.scan as ScanWait) }));
    const next = own.find(({ turn }) => turn === 'under-way') ?? lastIn(own) ?? (await this.nextInLine());
    const others = waiting.filter((task) => !here.includes(task)).map(pointerTo);
    await this.deps.queues.send([...(next ? [next] : []), ...others].map((each) => wakeUp(each)));
  }

  /** The index may still list the tasks that have just been served, and a message for one of those would be dropped. */
  private async nextInLine(): Promise<Waiter | undefined> {
    const line = await loadLine(this.deps.table, this.wait.store);
    if (line.length === 0) return undefined;
    const loaded = await loadTasks(this.deps, line);
    const waiting = line.filter((_, n) => {
      const { job, task } = loaded[n] as Loaded;
      return task?.scan && task.status === 'queued' && wants(job, task);
    });
    return lastIn(waiting.filter(({ turn }) => turn !== 'new')) ?? lastIn(waiting);
  }
}

/** Takes the tasks whose jobs have stopped or moved on out of their lines. Any that this misses goes the next time. */
async function leaveLine({ table }: DeletionDeps, loaded: readonly Loaded[]): Promise<void> {
  const unwanted = loaded.flatMap(({ job, task }) => (task?.scan && !wants(job, task) ? task : []));
  await inParallel(unwanted, WRITES_IN_FLIGHT, (task) =>
    table.transact([taskWrite({ ...task, scan: undefined }).write]),
  );
}
