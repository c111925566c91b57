import { inParallel } from '../../core/in-parallel.js';
import type { Json } from '../../core/json.js';
import type { Runtime } from '../../core/runtime.js';
import type { Entry, PageStore, Run } from './pages.js';
import { byText, type RunReader, textOf } from './reader.js';

// An external merge sort in resumable steps: entries are gathered in memory, spilled as sorted runs, and merged.

export interface SortLimits {
  readonly pageBytes: number;
  /** What is held in memory before a spill, and what one step of a merge reads. */
  readonly stepCharacters: number;
  /** The most runs that are merged at once. */
  readonly fanIn: number;
}

export const SORT_LIMITS: SortLimits = { pageBytes: 100_000, stepCharacters: 4_000_000, fanIn: 64 };

/** A source that yields slowly is still checkpointed this often. */
const STEP_MS = 5000;
const WRITES_IN_FLIGHT = 8;
/** Counted for each entry beside its text, so that short values do not fill the heap. */
const ENTRY_OVERHEAD = 16;

type Merge = { readonly inputs: readonly Run[]; readonly output: Run; readonly after?: string; readonly last: boolean };

/** Where a sort stands. It may hold raw values, so it is stored sealed. */
export type Sorting = {
  /** Absent once the source has ended. */
  readonly reading?: { readonly cursor?: Json };
  readonly spills: readonly Run[];
  readonly merge?: Merge;
};

export interface SortJob {
  read?(cursor: Json | undefined): Promise<{ readonly entries: readonly Entry[]; readonly next?: Json }>;
  /** Chooses among sorted entries. It must give the same answer whenever a step is repeated. */
  keep?(entries: readonly Entry[]): Promise<readonly Entry[]>;
}

export interface SorterDeps extends Pick<Runtime, 'clock' | 'random'> {
  readonly pages: PageStore;
  readonly reader: RunReader;
  readonly limits: SortLimits;
  /** Whether the source has nothing more for this worker. A step then keeps what it has read. */
  mustYield?(): boolean;
}

function weightOf(entry: Entry): number {
  return ENTRY_OVERHEAD + (typeof entry === 'string' ? entry.length : entry[0].length + entry[1].length);
}

function newRun({ random }: SorterDeps): Run {
  return { id: random.id().replaceAll('-', '').slice(-16), pages: 0, count: 0 };
}

async function append({ pages, limits }: SorterDeps, run: Run, entries: readonly Entry[]): Promise<Run> {
  const starts: number[] = [];
  let room = 0;
  entries.forEach((entry, at) => {
    const bytes = Buffer.byteLength(JSON.stringify(entry)) + 1;
    if (bytes > room) {
      starts.push(at);
      room = limits.pageBytes;
    }
    room -= bytes;
  });
  await inParallel([...starts.keys()], WRITES_IN_FLIGHT, (page) =>
    pages.put(run.id, run.pages + page, entries.slice(starts[page], starts[page + 1])),
  );
  return { id: run.id, pages: run.pages + starts.length, count: run.count + entries.length };
}

/** A step ends by size and never by time, so a stale worker that repeats it writes the very same pages. */
async function mergeStep(
  deps: SorterDeps,
  merge: Merge,
  { keep }: SortJob,
  signal: AbortSignal,
): Promise<Merge | { readonly merged: Run }> {
  const read: (readonly Entry[])[] = [];
  let { after } = merge;
  let ended = false;
  for (let weight = 0; weight < deps.limits.stepCharacters && !ended; ) {
    const entries = await deps.reader.next(merge.inputs, after, signal);
    ended = entries.length === 0;
    read.push(entries);
    for (const entry of entries) {
      weight += weightOf(entry);
      after = textOf(entry);
    }
  }
  const output = await append(deps, merge.output, merge.last && keep ? await keep(read.flat()) : read.flat());
  return ended ? { merged: output } : { ...merge, output, after };
}

async function readStep(
  { clock, limits, mustYield }: SorterDeps,
  { read }: SortJob,
  from: Json | undefined,
): Promise<{ readonly entries: readonly Entry[]; readonly cursor?: Json }> {
  const gathered = new Map<string, Entry>();
  const endsAt = clock.monotonic() + STEP_MS;
  let cursor = from;
  let weight = 0;
  do {
    const page = await read?.(cursor).catch((error: unknown) => {
      if (cursor === from || !mustYield?.()) throw error;
      return { entries: [], next: cursor };
    });
    for (const entry of page?.entries ?? []) {
      if (!gathered.has(textOf(entry))) weight += weightOf(entry);
      gathered.set(textOf(entry), entry);
    }
    cursor = page?.next;
  } while (cursor !== undefined && weight < limits.stepCharacters && clock.monotonic() < endsAt && !mustYield?.());
  return { entries: [...gathered.values()].sort(byText), cursor };
}

/** One bounded step towards a run of all that `job` reads and keeps. The run may be empty. */
export async function sortStep(
  deps: SorterDeps,
  job: SortJob,
  { reading, spills, merge }: Sorting,
  signal: AbortSignal,
): Promise<Sorting | { readonly sorted: Run }> {
  if (merge) {
    const next = await mergeStep(deps, merge, job, signal);
    if (!('merged' in next)) return { reading, spills, merge: next };
    return merge.last ? { sorted: next.merged } : { reading, spills: [...spills, next.merged] };
  }
  if (!reading) return { spills: [], merge: { inputs: spills, output: newRun(deps), last: true } };
  if (spills.length >= deps.limits.fanIn) {
    // The largest are left out, so that no value is written again at every merge.
    const bySize = spills.toSorted((a, b) => a.count - b.count);
    const inputs = bySize.splice(0, Math.ceil(deps.limits.fanIn * 0.75));
    return { reading, spills: bySize, merge: { inputs, output: newRun(deps), last: false } };
  }

  const { entries, cursor } = await readStep(deps, job, reading.cursor);
  if (cursor === undefined && spills.length === 0) {
    return { sorted: await append(deps, newRun(deps), job.keep ? await job.keep(entries) : entries) };
  }
  const spill = await append(deps, newRun(deps), entries);
  return {
    reading: cursor === undefined ? undefined : { cursor },
    spills: spill.count > 0 ? [...spills, spill] : spills,
  };
}
