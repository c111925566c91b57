import type { Catalog, Target } from '../../../catalog/catalog.js';
import { backoffMs } from '../../../core/backoff.js';
import { toFault } from '../../../core/classify.js';
import { SECOND } from '../../../core/duration.js';
import type { Fault } from '../../../core/errors.js';
import { inParallel } from '../../../core/in-parallel.js';
import type { Subject } from '../../../stores/shared/template.js';
import type { Cursor } from '../../../stores/store.js';
import { MAX_PAGE_ITEMS, type Paced, readPaced, type Scan } from '../../../stores/whole-store.js';
import type { Evidence, LinkState } from '../../../tasks/evidence.js';
import type { PageStore } from '../../../tasks/values/pages.js';
import { RunReader } from '../../../tasks/values/reader.js';
import { noEvidence } from '../../model/evidence.js';
import { linkedStores, NO_LINKS } from '../../model/links.js';
import { sharedStoreOf } from '../../model/scans.js';
import { Inspection, type InspectionDeps, type StageCursor } from '../inspection.js';
import { type Progress, Refresh } from '../links/refresh.js';
import type { LinkDeps } from '../links/task.js';
import { JobValues } from '../links/values.js';

export type TargetState = {
  readonly evidence: Evidence;
  readonly cursor?: StageCursor;
  readonly count: number;
  readonly counting?: { readonly from: Cursor } | 'done';
  /** The time that the search of its store has taken. */
  readonly searchMs: number;
  /** Absent while there is more to do. */
  readonly end?: 'done' | 'too-slow' | { readonly failure: string };
};

/** Where a survey stands. It holds raw keys and names, so it is stored sealed. */
export type SurveyState = {
  links?: Progress | { readonly done: LinkState } | { readonly tooSlow: true };
  readonly targets: Record<string, TargetState>;
  /** By store, and for the links: how many calls in a row have ended in a page that failed or never came back. */
  readonly setbacks: Record<string, number>;
};

export interface RunContext {
  readonly deps: InspectionDeps & LinkDeps;
  readonly catalog: Catalog;
  readonly subject: Subject;
  /** Otherwise the subject stands for no tenant. */
  readonly forTenant: boolean;
  readonly pages: PageStore;
  /** No page starts after this, on the monotonic clock. */
  readonly lastStartAt: number;
  readonly signal: AbortSignal;
}

const STORES_AT_ONCE = 25;
const MAX_SETBACKS = 3;
/** A page that is cut off sooner than this only started late. */
const STALL_MS = 10 * SECOND;
const RETRY_BACKOFF = { baseMs: 2 * SECOND, capMs: 6 * SECOND };
/** No store has this name. */
const LINKS = '#links';

export function stateOfTarget({ targets }: SurveyState, target: Target): TargetState {
  const known = Object.hasOwn(targets, target.id) ? targets[target.id] : undefined;
  return known ?? { evidence: noEvidence(target), count: 0, searchMs: 0 };
}

/** One call's worth of a survey. It advances `state` a page at a time, so whatever cuts it off loses one page. */
export class SurveyRun {
  private readonly context: RunContext;
  private readonly state: SurveyState;

  constructor(context: RunContext, state: SurveyState) {
    this.context = context;
    this.state = state;
  }

  /** Links come first, since every store is searched for their values. */
  async advance(): Promise<void> {
    const { catalog, forTenant } = this.context;
    if (!forTenant || catalog.links.length === 0) this.state.links = { done: NO_LINKS };
    await this.collectLinks();
    const { links } = this.state;
    if (!links || 'stage' in links) return;

    const stores = new Map<string, Target[]>();
    for (const target of catalog.targets) stores.set(target.store, [...(stores.get(target.store) ?? []), target]);
    const linked = linkedStores(catalog);
    await inParallel([...stores], STORES_AT_ONCE, ([store, targets]) => {
      if ('done' in links) return this.surveyStore(store, targets, forTenant ? links.done : undefined);
      return this.surveyStore(store, targets, linked.has(store) ? undefined : NO_LINKS);
    });
  }

  /** A plan does not wait for other jobs or for `scanInterval`, but it keeps to the rate. */
  private readonly scanFor = (target: Target): Scan | undefined => {
    const { deps, catalog } = this.context;
    const shared = sharedStoreOf(catalog, target);
    const perSecond = shared && { reads: shared.readsPerSecond, items: MAX_PAGE_ITEMS };
    return (
      perSecond &&
      ((store, cursor, signal) => readPaced(deps.clock, store, cursor as Paced | undefined, perSecond, signal))
    );
  };

  private get hasTime(): boolean {
    const { deps, lastStartAt, signal } = this.context;
    return deps.clock.monotonic() < lastStartAt && !signal.aborted;
  }

  private setbacksOf(name: string): number {
    return Object.hasOwn(this.state.setbacks, name) ? (this.state.setbacks[name] as number) : 0;
  }

  /**
   * Does one page. `later` leaves it to the next call, and a fault ends the work that it is part of. `isUnderWay`
   * says that a temporary error is worth a retry, since the store has answered before.
   */
  private async attempt(
    name: string,
    isUnderWay: boolean,
    page: () => Promise<void>,
  ): Promise<'ok' | 'later' | 'too-slow' | Fault> {
    const { deps, signal } = this.context;
    const [startedAt, setbacks] = [deps.clock.monotonic(), this.setbacksOf(name)];
    try {
      await page();
      delete this.state.setbacks[name];
      return 'ok';
    } catch (error) {
      const fault = toFault(error);
      if (signal.aborted && deps.clock.monotonic() - startedAt < STALL_MS) return 'later';
      const isTemporary = fault.errorClass === 'throttled' || (fault.retryable && isUnderWay);
      if (!signal.aborted && !isTemporary) return fault;
      if (setbacks >= MAX_SETBACKS) return signal.aborted ? 'too-slow' : fault;
      this.state.setbacks[name] = setbacks + 1;
      await deps.clock.sleep(backoffMs(RETRY_BACKOFF, setbacks + 1, deps.random), signal).catch(() => undefined);
      return 'later';
    }
  }

  private async collectLinks(): Promise<void> {
    const { deps, catalog, subject, pages, signal } = this.context;
    const refresh = new Refresh({
      ...deps,
      limits: deps.sortLimits,
      catalog,
      pages,
      collects: () => true,
      // What is tolerated blocks the resources that are linked to the source.
      tolerates: (_, { errorClass }) => errorClass !== 'throttled' || this.setbacksOf(LINKS) >= MAX_SETBACKS,
      openReader: (target, links) =>
        deps.openLinkReader({
          catalog,
          target,
          targets: [target],
          subject,
          links,
          purpose: 'plan',
          scanFor: this.scanFor,
        }),
    });
    try {
      while (this.hasTime) {
        const from = this.state.links ?? refresh.start(NO_LINKS, false);
        if (!('stage' in from)) return;
        const outcome = await this.attempt(LINKS, true, async () => {
          this.state.links = await refresh.page(from, signal);
        });
        if (outcome === 'too-slow') this.state.links = { tooSlow: true };
        // The fault is the control table's, and no store's.
        if (typeof outcome !== 'string') throw outcome;
        if (outcome !== 'ok') return;
      }
    } finally {
      await refresh.close();
    }
  }

  /** Without `known`, the store is checked for no tenant. */
  private async surveyStore(store: string, targets: Target[], known: LinkState | undefined): Promise<void> {
    const { deps, catalog, subject, pages } = this.context;
    const open = targets.filter((target) => !stateOfTarget(this.state, target).end);
    if (open.length === 0 || !this.hasTime) return;
    const links = new JobValues(catalog, new RunReader(pages), () => known ?? NO_LINKS);
    const request = {
      catalog,
      target: targets[0] as Target,
      targets,
      subject,
      links,
      purpose: 'plan',
      scanFor: this.scanFor,
    };
    const inspection = new Inspection(deps, request, known ?? NO_LINKS, known ? 'survey' : 'check');
    try {
      for (const target of open) {
        while (!stateOfTarget(this.state, target).end) {
          if (!this.hasTime || !(await this.step(store, inspection, target))) return;
        }
      }
    } finally {
      await inspection.close();
    }
  }

  /** False if the store is left to the next call, which connects afresh. */
  private async step(store: string, inspection: Inspection, target: Target): Promise<boolean> {
    const before = stateOfTarget(this.state, target);
    const isUnderWay = before.cursor?.from !== undefined || typeof before.counting === 'object';
    const outcome = await this.attempt(store, isUnderWay, async () => {
      this.state.targets[target.id] = await this.page(inspection, target, before);
    });
    if (outcome === 'ok' || outcome === 'later') return outcome === 'ok';
    const failure = ({ retryable, message }: Fault): string =>
      `${target.place.location} ${retryable ? 'failed' : 'refused'}: ${message}`;
    this.state.targets[target.id] = {
      ...before,
      end: outcome === 'too-slow' ? outcome : { failure: failure(outcome) },
    };
    return true;
  }

  /** Items are counted as soon as some are seen, so that a plan which is cut short has counts. */
  private async page(inspection: Inspection, target: Target, before: TargetState): Promise<TargetState> {
    const { deps, signal } = this.context;
    const status = before.evidence.lastFinding?.status;
    if (inspection.depth === 'survey' && (status === 'present' || status === 'locked') && before.counting !== 'done') {
      const seen = await inspection.inspector.inspect(before.counting?.from, signal, target.resource);
      const from = 'next' in seen ? seen.next : undefined;
      const count = before.count + ('count' in seen ? seen.count : 0);
      return { ...before, count, counting: from === undefined ? 'done' : { from } };
    }
    const startedAt = deps.clock.monotonic();
    const { cursor, evidence } = await inspection.page(target, before.cursor, before.evidence, signal);
    const searchMs = before.searchMs + (before.cursor?.stage === 'coverage' ? deps.clock.monotonic() - startedAt : 0);
    return { ...before, cursor, evidence, searchMs, end: cursor ? undefined : 'done' };
  }
}
