import { inBatches } from '../../core/batches.js';
import { inParallel } from '../../core/in-parallel.js';
import { type Bucket, PAGE, REQUESTS_IN_FLIGHT, type Version } from './bucket.js';
import { commonStart, sortKeyOf } from './key-order.js';
import type { Paths } from './paths.js';
import type { Selection } from './selection.js';

// Paths are listed a batch at a time. The batch is sorted as S3 sorts keys, and cut into lanes that run side by side.
// For a link, one listing in a lane covers as many neighbouring paths as it can, and the next skips ahead to the first
// path that it did not cover. Where that covers too few, and without a link, each path is listed by itself.

/** All the versions of a run of paths. */
export interface PathPage {
  readonly versions: Version[];
  /** Absent on the last page. With `alone`, that path has too many versions for this page, and is walked by itself. */
  readonly next?: { readonly after?: string } | { readonly alone: string };
}

interface Path {
  readonly name: string;
  readonly text: string;
  readonly sortKey: string;
}

interface Batch {
  /** Only the paths whose versions were all listed. */
  readonly byName: Map<string, Version[]>;
  versions: number;
  /** The most requests that a lane made. */
  depth: number;
  /** The entries that its listings had to pass, whoever's they were. */
  listed: number;
}

const MAX_BATCH = 25_000;
const BATCHES_IN_PAGE = 8;
/** A batch is sized so that each lane makes about this many requests, and is cut short at the maximum. */
const USUAL_DEPTH = 4;
const MAX_DEPTH = 16;
/** Lanes stop once a batch holds this many versions, which bounds its memory. */
const MAX_VERSIONS = 30 * PAGE;
const SHORTEST_LISTING = 50;
/** A listing asks for this much more than its paths are likely to need, which saves a second one. */
const MARGIN = 1.15;

/** Says which of the paths a key is, or lies under. */
function namer(paths: readonly Path[], isExact: boolean): (key: string) => string | undefined {
  const names = new Map(paths.map(({ text, name }) => [text, name]));
  if (isExact) return (key) => names.get(key);
  const lengths = [...new Set(paths.map(({ text }) => text.length))];
  return (key) => lengths.map((length) => names.get(key.slice(0, length))).find((name) => name !== undefined);
}

/** Leaves out what a listing ran on into. */
function countUpTo(last: Path | undefined, items: readonly Version[]): number {
  if (!last) return 0;
  return items.filter(({ key }) => sortKeyOf(key) <= last.sortKey || key.startsWith(last.text)).length;
}

/** Lists the versions under many paths. */
export class PathLister {
  private readonly bucket: Bucket;
  private readonly selection: Selection;
  private batchSize = REQUESTS_IN_FLIGHT;
  private versionsPerPath = 1;
  /** Counts other tenants' keys too, where they lie between the paths. */
  private entriesPerPath: number | undefined;

  constructor(bucket: Bucket, selection: Selection) {
    this.bucket = bucket;
    this.selection = selection;
  }

  /** The versions of the paths after `from`, up to a total `costOf` of `limit`. */
  async page(
    source: Paths,
    from: string | undefined,
    limit: number,
    signal: AbortSignal,
    costOf: (version: Version) => number = () => 1,
  ): Promise<PathPage> {
    const versions: Version[] = [];
    let after = from;
    let room = limit;
    for (let round = 0; round < BATCHES_IN_PAGE && (round === 0 || room > this.versionsPerPath); round++) {
      const size = Math.max(1, Math.min(this.batchSize, Math.floor(room / this.versionsPerPath)));
      const page = await source.page(after, size, signal);
      const paths = this.selection.pathsOf(source, page.values);
      const { byName } = await this.listBatch(paths, signal);
      for (const [position, name] of page.values.entries()) {
        const found = paths.has(name) ? byName.get(name) : [];
        const cost = found?.reduce((sum, version) => sum + costOf(version), 0) ?? Number.POSITIVE_INFINITY;
        if (!found || cost > room) {
          // What was listed beyond this path is thrown away, so the next batch is no longer than this run.
          this.batchSize = Math.max(1, position);
          return { versions, next: cost > limit ? { alone: name } : { after } };
        }
        versions.push(...found);
        room -= cost;
        after = name;
      }
      if (page.next === undefined) return { versions };
      after = page.next;
    }
    return { versions, next: { after } };
  }

  private async listBatch(paths: ReadonlyMap<string, string>, signal: AbortSignal): Promise<Batch> {
    const batch: Batch = { byName: new Map(), versions: 0, depth: 0, listed: 0 };
    if (paths.size === 0) {
      // Names that locate nothing cost no request, so a long run of them is read in ever larger pages.
      this.batchSize = Math.min(MAX_BATCH, this.batchSize * USUAL_DEPTH);
      return batch;
    }
    const sorted = [...paths]
      .map(([name, text]) => ({ name, text, sortKey: sortKeyOf(text) }))
      .sort((a, b) => (a.sortKey < b.sortKey ? -1 : 1));
    const lanes = inBatches(sorted, Math.max(this.pathsInListing(), Math.ceil(sorted.length / REQUESTS_IN_FLIGHT)));
    await inParallel(lanes, REQUESTS_IN_FLIGHT, (lane) => this.listLane(lane, batch, signal));
    const pathsInRound = ((paths.size / lanes.length) * REQUESTS_IN_FLIGHT) / Math.max(1, batch.depth);
    this.batchSize = Math.min(MAX_BATCH, Math.ceil(pathsInRound * USUAL_DEPTH));
    // A listing of one path shows nothing of what lies between it and the next.
    const hasSpanned = batch.byName.size > lanes.length * batch.depth;
    this.entriesPerPath = hasSpanned ? batch.listed / batch.byName.size : undefined;
    // Never zero, because the room in a page is divided by it.
    this.versionsPerPath = Math.max(1, batch.versions) / Math.max(1, batch.byName.size);
    return batch;
  }

  /** No lane is shorter, so that its requests are full ones. */
  private pathsInListing(): number {
    if (this.entriesPerPath === undefined) return 1;
    return Math.floor(PAGE / Math.max(MARGIN * this.entriesPerPath, PAGE / MAX_BATCH));
  }

  private async listLane(lane: readonly Path[], batch: Batch, signal: AbortSignal): Promise<void> {
    const { takesValues, isExact } = this.selection.layout;
    let rest = lane;
    let spansPaths = takesValues;
    let entriesPerPath = this.entriesPerPath ?? 2;
    for (let depth = 1; rest.length > 0 && depth <= MAX_DEPTH && batch.versions < MAX_VERSIONS; depth++) {
      batch.depth = Math.max(batch.depth, depth);
      const run: readonly Path[] = spansPaths ? rest : rest.slice(0, 1);
      const size = run.length > 1 ? Math.max(SHORTEST_LISTING, Math.ceil(MARGIN * run.length * entriesPerPath)) : PAGE;
      const { items, covered } = await this.listRun(run, size, signal);
      const needed = countUpTo(covered.at(-1), items);
      batch.listed += needed;

      const byName = new Map(covered.map(({ name }): [string, Version[]] => [name, []]));
      const nameOf = namer(covered, isExact);
      for (const item of items) byName.get(nameOf(item.key) ?? '')?.push(item);
      for (const [name, versions] of byName) {
        batch.byName.set(name, versions);
        batch.versions += versions.length;
      }
      // A path that overflows a listing of its own stays out of the batch.
      rest = rest.slice(run.length === 1 ? 1 : covered.length);
      spansPaths = takesValues && covered.length > 1;
      entriesPerPath = needed / Math.max(1, covered.length);
    }
  }

  /** One listing that starts at the first of `run`, and the paths that it covered to their end. */
  private async listRun(
    run: readonly Path[],
    size: number,
    signal: AbortSignal,
  ): Promise<{ readonly items: Version[]; readonly covered: readonly Path[] }> {
    const first = run[0]?.text ?? '';
    const prefix = commonStart(first, run.at(-1)?.text ?? '');
    // A marker is exclusive, so it stands one character short of the path.
    const key = [...first].slice(0, -1).join('');
    const { items, next } = await this.bucket.versions(
      prefix,
      key.length > prefix.length ? { key } : undefined,
      size,
      signal,
    );
    if (!next) return { items, covered: run };
    const end = sortKeyOf(next.key);
    const isPrefix = !this.selection.layout.isExact;
    const open = run.findIndex(({ text, sortKey }) => sortKey >= end || (isPrefix && next.key.startsWith(text)));
    return { items, covered: open < 0 ? run : run.slice(0, open) };
  }
}
