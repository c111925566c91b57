import type { Catalog, Link, Target } from '../../../catalog/catalog.js';
import { toFault } from '../../../core/classify.js';
import { Fault } from '../../../core/errors.js';
import type { Json } from '../../../core/json.js';
import type { Runtime } from '../../../core/runtime.js';
import type { LinkedValues, LinkReader, SharedPage } from '../../../stores/links.js';
import { Unverifiable } from '../../../stores/store.js';
import type { LinkState } from '../../../tasks/evidence.js';
import type { Entry, PageStore, Run } from '../../../tasks/values/pages.js';
import { CACHED_PAGES, RunReader, textOf } from '../../../tasks/values/reader.js';
import {
  SORT_LIMITS,
  type SorterDeps,
  type Sorting,
  type SortJob,
  type SortLimits,
  sortStep,
} from '../../../tasks/values/sorter.js';
import { linksInto } from '../../model/links.js';
import { DEFERRED } from '../scans/lockstep.js';
import { afterCollecting, afterSharing, NEXT_STAGE, type Stage, type Step, stepsOf, testsOf } from './steps.js';
import { isSafeInPrefix, JobValues, viaNote } from './values.js';

/** Where a refresh stands. It may hold raw values, so it is stored sealed. */
export type Progress = {
  readonly state: LinkState;
  readonly stage: Stage;
  readonly todo: readonly Step[];
  /** Of the first step. */
  readonly sorting?: Sorting;
};

export interface RefreshDeps extends Pick<Runtime, 'clock' | 'random'> {
  readonly catalog: Catalog;
  readonly pages: PageStore;
  readonly limits?: SortLimits;
  openReader(target: Target, links: LinkedValues): LinkReader;
  /** Whether a fault at this source only blocks what is linked to it. Otherwise the fault ends the attempt. */
  tolerates(source: string, fault: Fault): boolean;
  /** Whether new values are read from this source. */
  collects(source: string): boolean;
  /** The ids of the links to collect, if not all are needed. */
  readonly only?: ReadonlySet<string>;
  /** Whether the page must end now, with the steps that it has made. */
  mustYield?(): boolean;
}

const MAX_RUNS = 8;
/** Longer than any store's key. */
const MAX_VALUE_LENGTH = 4096;
const CHECKED_AT_ONCE = 50_000;
const PAGE_MS = 2000;

function pagesIn(runs: readonly Run[] | undefined): number {
  return runs?.reduce((total, run) => total + run.pages, 0) ?? 0;
}

/** Collects a tenant's linked values and tests which are shared, in bounded pages. It changes no store. */
export class Refresh {
  private readonly deps: RefreshDeps;
  private readonly sorter: SorterDeps;
  private readonly values: JobValues;
  private readonly readers = new Map<string, LinkReader>();
  private state: LinkState | undefined;

  constructor(deps: RefreshDeps) {
    this.deps = deps;
    this.sorter = { ...deps, limits: deps.limits ?? SORT_LIMITS, reader: new RunReader(deps.pages) };
    this.values = new JobValues(deps.catalog, this.sorter.reader, () => this.state as LinkState);
  }

  /** With `dropShared`, what `known` has as shared is forgotten first. */
  start({ found, shared }: LinkState, dropShared: boolean): Progress {
    // safeguard: sharing-unknown
    const state = { found, shared: dropShared ? shared : {} };
    return { state, stage: 'drop', todo: stepsOf('drop', this.deps.catalog, state) };
  }

  async page(from: Progress, signal: AbortSignal): Promise<Progress | { readonly done: LinkState }> {
    const { clock, catalog, mustYield } = this.deps;
    const endsAt = clock.monotonic() + PAGE_MS;
    let progress = from;
    // Otherwise two steps that wait for different stores would undo each other for ever.
    const keepIfDeferred = (error: unknown): Progress => {
      if (error !== DEFERRED || progress === from) throw error;
      return progress;
    };
    do {
      const [step] = progress.todo;
      const stage = NEXT_STAGE[progress.stage];
      if (step) progress = await this.advance(progress, step, signal).catch(keepIfDeferred);
      else if (!stage) return { done: progress.state };
      else {
        // safeguard: sharing-afresh
        const state = stage === 'share' ? { ...progress.state, shared: {} } : progress.state;
        progress = { state, stage, todo: stepsOf(stage, catalog, state) };
      }
    } while (clock.monotonic() < endsAt && !mustYield?.());
    return progress;
  }

  async close(): Promise<void> {
    await Promise.all([...this.readers.values()].map((reader) => reader.close()));
  }

  private async advance(progress: Progress, step: Step, signal: AbortSignal): Promise<Progress> {
    const { state, stage, sorting } = progress;
    const rest = progress.todo.slice(1);
    this.state = state;
    if (step.do === 'share') {
      const tests = this.candidates(state, step.place).length > 0 ? testsOf(this.deps.catalog, step.place) : [];
      return { state, stage, todo: [...tests, ...rest] };
    }
    const link = step.do === 'collect' || step.do === 'test-source' ? this.linkOf(step.link) : undefined;
    const skipped = link && (state.unreadable?.[link.id] || (step.do === 'collect' && !this.collects(link)));
    if (skipped) return { state, stage, todo: rest };
    try {
      const next = await sortStep(
        this.sorter,
        this.jobOf(state, step, signal),
        sorting ?? startOf(state, step),
        signal,
      );
      if (!('sorted' in next)) return { ...progress, sorting: next };
      return this.finish({ state, stage, todo: rest }, step, next.sorted);
    } catch (error) {
      if (!(error instanceof SourceFault)) throw error;
      const { fault, resource } = error;
      if (!(fault instanceof Unverifiable || this.deps.tolerates(resource, fault)) || signal.aborted) {
        throw new Fault(fault.errorClass, fault.message, fault.resource ?? resource);
      }
      const ids = link ? [link] : linksInto(this.deps.catalog, 'place' in step ? step.place : undefined);
      const unreadable = { ...state.unreadable, ...Object.fromEntries(ids.map(({ id }) => [id, fault.message])) };
      return { state: { ...state, unreadable }, stage, todo: rest };
    }
  }

  private jobOf(state: LinkState, step: Exclude<Step, { do: 'share' }>, signal: AbortSignal): SortJob {
    const { catalog } = this.deps;
    const among = async (entries: readonly Entry[], runs: readonly Run[] | undefined, wanted: boolean) => {
      const held = await this.sorter.reader.has(runs ?? [], entries.map(textOf), signal);
      return entries.filter((entry) => held.has(textOf(entry)) === wanted);
    };
    const testing = (place: string, test: (cursor?: Json) => Promise<SharedPage | undefined>): SortJob => ({
      async read(cursor) {
        const page = await test(cursor);
        return { entries: page?.values.filter((value) => value && fits(value)) ?? [], next: page?.next };
      },
      keep: async (entries) =>
        among(await among(entries, this.candidates(state, place), true), state.shared[place], false),
    });

    switch (step.do) {
      case 'collect':
        return {
          read: (cursor) => this.collect(state, step, cursor, signal),
          keep: (entries) => among(entries, state.found[step.link], false),
        };
      case 'test-source': {
        const { resource, field } = this.linkOf(step.link);
        const candidates = this.values.of(this.candidates(state, step.place));
        return testing(step.place, (cursor) =>
          this.reading(resource, (reader) => reader.heldByOthers({ resource, field }, candidates, cursor, signal)),
        );
      }
      case 'test-references': {
        const { resource, way } = step;
        const candidates = this.values.found(resource, way);
        return testing(step.place, (cursor) =>
          this.reading(resource, async (reader) =>
            reader.referencedByOthers?.({ resource, way }, candidates, cursor, signal),
          ),
        );
      }
      case 'check-prefix':
        return {
          read: async (cursor) => {
            const unshared = this.values.unshared(step.resource, step.way);
            const { values, next } = await unshared.page(cursor as string | undefined, CHECKED_AT_ONCE, signal);
            const unsafe = values.find((value) => !isSafeInPrefix(value));
            return unsafe === undefined ? { entries: [], next } : { entries: [unsafe] };
          },
        };
      case 'drop':
        return {
          // A value stays while any place may still erase by it. Its note goes, since that may name one that does not.
          async keep(entries) {
            let shared = entries;
            for (const { link, place = '' } of catalog.linkUses) {
              if (link === step.link) shared = await among(shared, state.shared[place], true);
            }
            const dropped = new Set(shared);
            return entries.filter((entry) => !dropped.has(entry)).map(textOf);
          },
        };
      case 'compact':
        return {};
    }
  }

  private async collect(
    state: LinkState,
    { link, way, input }: Extract<Step, { do: 'collect' }>,
    cursor: Json | undefined,
    signal: AbortSignal,
  ): Promise<{ entries: Entry[]; next?: Json }> {
    const { resource, field, inputs } = this.linkOf(link);
    const from = inputs[way] ?? '';
    const request = { resource, field, way, input: input && this.values.of(input) };
    const { values, next } = await this.reading(resource, async (reader) => {
      const page = await reader.collect(request, cursor, signal);
      if (page.values.every(({ value }) => fits(value))) return page;
      throw new Unverifiable(
        `A value of ${field ?? 'its key'} has over ${MAX_VALUE_LENGTH} characters, so it is no key.`,
      );
    });
    // A list that fits in the cache is searched at no cost.
    const notes = pagesIn(state.found[from]) > CACHED_PAGES / 4;
    const entries = values
      .filter(({ value }) => value)
      .map(({ value, via }): Entry => (notes && via ? [value, viaNote(from, via)] : value));
    return { entries, next };
  }

  private finish({ state, stage, todo }: Progress, step: Exclude<Step, { do: 'share' }>, run: Run): Progress {
    const { catalog } = this.deps;
    const withList = (list: 'found' | 'shared', id: string, runs: readonly Run[], rest: readonly Step[]): Progress => ({
      state: { ...state, [list]: { ...state[list], [id]: runs.length > 0 ? runs : undefined } },
      stage,
      todo: runs.length > MAX_RUNS ? [{ do: 'compact', list, id }, ...rest] : rest,
    });
    if (step.do === 'drop') return withList('found', step.link, run.count > 0 ? [run] : [], todo);
    if (step.do === 'compact') return withList(step.list, step.id, [largestFirst(state, step)[0] as Run, run], todo);
    if (run.count === 0) return { state, stage, todo };
    if (step.do === 'check-prefix') {
      return { state: { ...state, unsafe: [...(state.unsafe ?? []), step.resource] }, stage, todo };
    }
    if (step.do === 'collect') {
      // safeguard: link-chains
      const rest = afterCollecting(catalog, todo, step.link, run);
      return withList('found', step.link, [...(state.found[step.link] ?? []), run], rest);
    }
    const rest = afterSharing(catalog, todo, step.place);
    // safeguard: shared-values
    return withList('shared', step.place, [...(state.shared[step.place] ?? []), run], rest);
  }

  /** The values of every link into a place. */
  private candidates({ found }: LinkState, place: string): Run[] {
    return linksInto(this.deps.catalog, place).flatMap(({ id }) => found[id] ?? []);
  }

  private collects({ id, resource }: Link): boolean {
    return this.deps.collects(resource) && (this.deps.only?.has(id) ?? true);
  }

  private linkOf(id: string): Link {
    return this.deps.catalog.links.find((link) => link.id === id) as Link;
  }

  private async reading<Result>(resource: string, read: (reader: LinkReader) => Promise<Result>): Promise<Result> {
    const target = this.deps.catalog.targets.find(({ id }) => id === resource) as Target;
    const reader = this.readers.get(target.store) ?? this.deps.openReader(target, this.values);
    this.readers.set(target.store, reader);
    return read(reader).catch((error: unknown) => {
      throw error === DEFERRED ? error : new SourceFault(resource, toFault(error));
    });
  }
}

/** Tells a store's fault from one of the control table. */
class SourceFault extends Error {
  readonly resource: string;
  readonly fault: Fault;

  constructor(resource: string, fault: Fault) {
    super(fault.message);
    this.resource = resource;
    this.fault = fault;
  }
}

function fits(value: string): boolean {
  return value.length <= MAX_VALUE_LENGTH;
}

function largestFirst(state: LinkState, { list, id }: Extract<Step, { do: 'compact' }>): Run[] {
  return (state[list][id] ?? []).toSorted((a, b) => b.count - a.count);
}

function startOf(state: LinkState, step: Step): Sorting {
  if (step.do === 'drop') return { spills: state.found[step.link] ?? [] };
  return step.do === 'compact' ? { spills: largestFirst(state, step).slice(1) } : { reading: {}, spills: [] };
}
