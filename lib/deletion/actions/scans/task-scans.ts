import type { Target } from '../../../catalog/catalog.js';
import type { Clock } from '../../../core/clock.js';
import { Fault } from '../../../core/errors.js';
import { MAX_PAGE_ITEMS, type Paced, readPaced, type Scan, type ScanPage } from '../../../stores/whole-store.js';
import type { Outcome, Work } from '../../../tasks/runner.js';
import type { ScanWait, Turn } from '../../../tasks/scan-wait.js';
import { type Task, taskKey } from '../../../tasks/task.js';
import type { Job } from '../../model/job.js';
import { linksTaskId } from '../../model/links.js';
import { actionOf } from '../../model/phases.js';
import { type SharedStore, sharedStoreOf, tasksThatScan } from '../../model/scans.js';
import { isInScope } from '../../model/scope.js';
import { hasRun } from '../../model/stage.js';
import type { DeletionDeps } from '../../ports.js';
import { oldestJobs } from '../../queries/list.js';
import { readTask } from '../../records.js';
import type { Assigned } from '../worker.js';
import { DEFERRED, type Lockstep, type PageRequest, pageName } from './lockstep.js';
import { loadScanRecord } from './record.js';

/** A task's part in a batch. */
export interface Seat {
  readonly store: string;
  readonly lockstep: Lockstep;
  /** The batch is too large for one worker to do what follows the scan, such as listing backups. */
  readonly leavesAfterScan: boolean;
}

/** By a process's clock: the last round that it has asked about, so that the round's other tasks need not. */
const loneRounds = new WeakMap<Clock, { readonly round: string; readonly hasCompany: Promise<boolean> }>();

/** Whether other jobs may want the same scans. Re-checks come in bunches, are not listed as running, and can wait. */
async function hasCompany({ table, clock }: DeletionDeps, job: Job): Promise<boolean> {
  if (hasRun(job) && job.stage.activity.recheck) return true;
  const round = `${job.id} ${job.round}`;
  const known = loneRounds.get(clock);
  // Only "alone" is kept: company may leave, and a failed read is tried again.
  if (known?.round === round && !(await known.hasCompany.catch(() => true))) return false;
  const asked = oldestJobs(table, 'RUNNING', 2).then((jobs) => jobs.some(({ id }) => id !== job.id));
  loneRounds.set(clock, { round, hasCompany: asked });
  return asked;
}

/**
 * One claim's reads of whole stores. A job that is alone reads a first page at once. For anything more the task stops,
 * and waits to be run in a batch with all the others that want that store.
 */
export class TaskScans {
  private readonly deps: DeletionDeps;
  private readonly seat: Seat | undefined;
  private readonly firstPages = new Map<string, ScanPage<unknown>>();
  private company: Promise<boolean> | undefined;
  /** The page that it was not given. */
  private deferred: (Pick<PageRequest, 'shared' | 'cursor'> & { readonly assigned: Assigned }) | undefined;
  /** What the batch last gave it. */
  private served: 'page' | 'last-page' | 'fault' | undefined;

  constructor(deps: DeletionDeps, seat?: Seat) {
    this.deps = deps;
    this.seat = seat;
  }

  /** Starts a task's work, with its scans going through this. */
  async start(assigned: Assigned, begin: (assigned: Assigned) => Promise<Work>): Promise<Work> {
    const scanFor = (target: Target): Scan | undefined => {
      const shared = sharedStoreOf(assigned.catalog, target);
      return (
        shared &&
        (((store, cursor, signal) =>
          this.page(assigned, { shared, store, cursor: cursor as Paced | undefined, signal })) as Scan)
      );
    };
    const mustYield = (): boolean =>
      this.deferred !== undefined || (this.served === 'last-page' && this.seat?.leavesAfterScan === true);
    const request: Assigned['request'] = (...args) => ({ ...assigned.request(...args), scanFor });
    const work = await begin({ ...assigned, request, mustYield });
    return {
      // A driver may have caught the deferral, so that page is dropped, unless the work itself stopped before it.
      page: async (...args) => {
        const next = await work.page(...args).catch((error: unknown) => {
          if (!this.deferred) throw error;
        });
        if (!next || (this.deferred && !next.yields)) return undefined;
        if (this.served === 'page') return { ...next, isInStep: true };
        return mustYield() ? { ...next, yields: true } : next;
      },
      close: () => work.close(),
    };
  }

  /** What to store with the outcome. The task waits if that has a `scan`. */
  async changes(task: Task, outcome: Outcome | Fault): Promise<Partial<Task>> {
    const now = this.deps.clock.now();
    const { seat, served } = this;
    const scanned = seat && served ? [...new Set([...(task.scanned ?? []), seat.store])] : task.scanned;
    // After a failed read the batch goes on together. A task with a fault of its own does not hold up the others.
    const staysOn =
      outcome instanceof Fault ? served === 'fault' && outcome.retryable : outcome === 'more' && served === 'page';
    const scan =
      seat && staysOn ? { store: seat.store, turn: 'under-way' as const, since: now } : await this.wait(scanned);
    const hasWaited = task.scan !== undefined && task.scan.turn !== 'under-way';
    return {
      scan: outcome instanceof Fault && !staysOn ? undefined : scan,
      scanned,
      ...(hasWaited && { progressAt: now }),
    };
  }

  private async wait(scanned: Task['scanned']): Promise<ScanWait | undefined> {
    if (!this.deferred) return undefined;
    const { shared, cursor, assigned } = this.deferred;
    const turn = cursor ? 'under-way' : await this.turnFor(assigned, shared, scanned);
    const isAlone = !cursor && !(await this.hasCompany(assigned));
    const expects = isAlone ? this.tasksFor(assigned, shared) : undefined;
    return { store: shared.key, turn, since: this.deps.clock.now(), expects };
  }

  /** A round waits for `scanInterval` once. One that erases never does, since its test of sharing must be recent. */
  private async turnFor({ claim, catalog }: Assigned, { key }: SharedStore, scanned: Task['scanned']): Promise<Turn> {
    const { owner: job, task } = claim;
    if (scanned?.includes(key) || !hasRun(job) || actionOf(job) === 'erase') return 'follow-up';
    if (catalog.links.length === 0 || task.action === 'refresh') return 'new';
    const links = readTask(await this.deps.table.get(taskKey(job.id, linksTaskId(task.added))));
    return links?.round === task.round && links.scanned?.includes(key) ? 'follow-up' : 'new';
  }

  private hasCompany({ claim }: Assigned): Promise<boolean> {
    this.company ??= hasCompany(this.deps, claim.owner);
    return this.company;
  }

  private tasksFor({ claim: { owner: job, task }, catalog }: Assigned, shared: SharedStore): number {
    if (task.action === 'refresh') return 1;
    return tasksThatScan(catalog, shared, task.action === 'survey', (target) => !isInScope(job, target));
  }

  private async page(assigned: Assigned, request: PageRequest): Promise<ScanPage<unknown>> {
    const seat = this.seat?.store === request.shared.key ? this.seat : undefined;
    try {
      const page = await (seat ? seat.lockstep.page(request) : this.firstPage(assigned, request));
      if (seat) this.served = page.next === undefined ? 'last-page' : 'page';
      return page;
    } catch (error) {
      if (error === DEFERRED) this.deferred = { ...request, assigned };
      else if (seat) this.served = 'fault';
      throw error;
    }
  }

  private async firstPage(assigned: Assigned, request: PageRequest): Promise<ScanPage<unknown>> {
    const { table, clock } = this.deps;
    const { shared, store, cursor, signal } = request;
    // Tables in two Regions or accounts may have one name.
    const name = shared.key + pageName(request);
    const known = this.firstPages.get(name);
    if (known) return known;
    if (cursor || this.tasksFor(assigned, shared) > 1 || (await this.hasCompany(assigned))) throw DEFERRED;
    const perSecond = { reads: shared.readsPerSecond, items: MAX_PAGE_ITEMS };
    const page = await readPaced(clock, store, undefined, perSecond, signal);
    // Most stores are small, and this page has been paid for.
    if (page.next !== undefined && (await loadScanRecord(table, shared.key)).isLarge) throw DEFERRED;
    this.firstPages.set(name, page);
    return page;
  }
}
