import { inParallel } from '../../core/in-parallel.js';
import type { ValueRange } from '../../stores/links.js';
import { type Entry, type PageId, type PageStore, type Run, required } from './pages.js';

/** Enough for a page of every run in a merge, and some for lookups beside it. */
export const CACHED_PAGES = 96;
const READS_IN_FLIGHT = 8;
/** The most pages of one run that one request fetches, when the run is being read in order. */
const PAGES_AHEAD = 8;
/** The most runs of one page that one request fetches. */
const SHORT_RUNS_AT_ONCE = 32;

export function textOf(entry: Entry): string {
  return typeof entry === 'string' ? entry : entry[0];
}

export function byText(a: Entry, b: Entry): number {
  const [x, y] = [textOf(a), textOf(b)];
  return x < y ? -1 : Number(x > y);
}

/** The position of the first entry above `value`. */
function positionAbove(entries: readonly Entry[], value: string): number {
  let [low, high] = [0, entries.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (textOf(entries[middle] as Entry) > value) high = middle;
    else low = middle + 1;
  }
  return low;
}

function lastOf(entries: readonly Entry[]): string {
  return textOf(entries.at(-1) as Entry);
}

/** Reads several runs as one sorted set, holding a bounded number of pages. */
export class RunReader {
  private readonly store: PageStore;
  private readonly cache = new Map<string, Promise<readonly Entry[] | undefined>>();
  /** The last value of each page that has been read, so that a search reads a page only once. */
  private readonly lasts = new Map<string, string[]>();
  /** For each run, the page that was used last. */
  private readonly places = new Map<string, number>();
  private expected: () => readonly Run[] = () => [];

  constructor(store: PageStore) {
    this.store = store;
  }

  /** Names the runs that are likely to be read, so that the short ones are fetched together. */
  expect(runs: () => readonly Run[]): void {
    this.expected = runs;
  }

  /** The next entries above `after`: at most a page of each run, and none only at the end. */
  async next(runs: readonly Run[], after: string | undefined, signal: AbortSignal): Promise<readonly Entry[]> {
    const floor = after ?? '';
    const found = await inParallel(runs, READS_IN_FLIGHT, (run) =>
      this.pageReaching(run, `${floor}\0`, runs.length, signal),
    );
    const pages = found.filter((page) => page !== undefined);
    const [only] = pages;
    if (!only || pages.length === 1) return only?.slice(positionAbove(only, floor)) ?? [];
    // Beyond the lowest end of a page, that run has entries that are not in hand.
    const ceiling = pages.map(lastOf).sort()[0] as string;
    return pages
      .flatMap((page) => page.slice(positionAbove(page, floor), positionAbove(page, ceiling)))
      .sort(byText)
      .filter((entry, at, all) => at === 0 || textOf(entry) !== textOf(all[at - 1] as Entry));
  }

  /** Those of `values` that any run holds. */
  async has(runs: readonly Run[], values: readonly string[], signal: AbortSignal): Promise<Set<string>> {
    const held = new Set<string>();
    const sorted = runs.length > 0 ? values.toSorted() : [];
    for (const run of runs) {
      let page: readonly Entry[] | undefined;
      for (const value of sorted) {
        if (!page || value > lastOf(page)) page = await this.pageReaching(run, value, runs.length, signal);
        if (!page) break;
        const nearest = page[positionAbove(page, value) - 1];
        if (nearest !== undefined && textOf(nearest) === value) held.add(value);
      }
    }
    return held;
  }

  /** Even steps through the longest run, which stands for all. Each is the last value of a page. */
  async cuts(
    runs: readonly Run[],
    { after, until, count, fewest }: ValueRange,
    signal: AbortSignal,
  ): Promise<string[]> {
    const [run] = runs.toSorted((a, b) => b.count - a.count);
    if (!run) return [];
    const first = await this.numberReaching(run, `${after ?? ''}\0`, signal);
    const pages = (until === undefined ? run.pages : await this.numberReaching(run, until, signal)) - first;
    const parts = Math.max(1, Math.min(count, pages, Math.floor((pages * run.count) / run.pages / fewest)));
    const numbers = Array.from({ length: parts - 1 }, (_, n) => first + Math.floor((pages * (n + 1)) / parts) - 1);
    return inParallel(numbers, READS_IN_FLIGHT, (page) => this.lastIn(run, page, 1, signal));
  }

  /** The first page that ends at or above `value`. The cache is shared among `beside` runs. */
  private async pageReaching(
    run: Run,
    value: string,
    beside: number,
    signal: AbortSignal,
  ): Promise<readonly Entry[] | undefined> {
    const place = this.places.get(run.id) ?? -1;
    const isPassed = async (page: number, ahead: number): Promise<boolean> =>
      page < run.pages && (await this.lastIn(run, page, ahead, signal)) < value;
    const ahead = Math.max(1, Math.min(PAGES_AHEAD, Math.floor(CACHED_PAGES / 4 / beside)));
    // Most values come in order, so the page after the last one is tried before any search.
    const isNext = (place < 0 || (await isPassed(place, 1))) && !(await isPassed(place + 1, place < 0 ? 1 : ahead));
    const page = isNext ? place + 1 : await this.numberReaching(run, value, signal);
    if (page === run.pages) return undefined;
    this.places.set(run.id, page);
    return this.page(run, page, isNext && place >= 0 ? ahead : 1, signal);
  }

  private async numberReaching(run: Run, value: string, signal: AbortSignal): Promise<number> {
    let [low, high] = [0, run.pages];
    this.lasts.get(run.id)?.forEach((last, page) => {
      if (last >= value) high = Math.min(high, page);
      else low = page + 1;
    });
    while (low < high) {
      const middle = (low + high) >> 1;
      if ((await this.lastIn(run, middle, 1, signal)) >= value) high = middle;
      else low = middle + 1;
    }
    return low;
  }

  private async lastIn(run: Run, page: number, ahead: number, signal: AbortSignal): Promise<string> {
    const lasts = this.lasts.get(run.id) ?? [];
    this.lasts.set(run.id, lasts);
    lasts[page] ??= lastOf(await this.page(run, page, ahead, signal));
    return lasts[page];
  }

  /** If it must be fetched, `ahead` pages of its run are, or else the other short runs. */
  private async page(run: Run, page: number, ahead: number, signal: AbortSignal): Promise<readonly Entry[]> {
    const key = `${run.id}#${page}`;
    if (!this.cache.has(key)) {
      const count = Math.min(ahead, run.pages - page);
      const following = Array.from({ length: count }, (_, n): PageId => [run.id, page + n]);
      this.fetch([...following, ...(run.pages === 1 ? this.shortRunsBeside(run) : [])], signal);
    }
    const entries = this.cache.get(key) as Promise<readonly Entry[] | undefined>;
    this.cache.delete(key);
    this.cache.set(key, entries);
    for (const oldest of this.cache.keys()) {
      if (this.cache.size <= CACHED_PAGES) break;
      this.cache.delete(oldest);
    }
    return required(await entries);
  }

  private shortRunsBeside(run: Run): PageId[] {
    const unread = this.expected().filter(({ id, pages }) => pages === 1 && id !== run.id && !this.lasts.has(id));
    return unread.slice(0, SHORT_RUNS_AT_ONCE - 1).map(({ id }) => [id, 0]);
  }

  private fetch(wanted: readonly PageId[], signal: AbortSignal): void {
    const ids = wanted.filter((id) => !this.cache.has(id.join('#')));
    const fetched = this.store.getMany(ids, signal);
    for (const [n, key] of ids.map((id) => id.join('#')).entries()) {
      const entries = fetched.then((pages) => pages[n]);
      this.cache.set(key, entries);
      // Whoever awaits it hears of the failure, and the next to ask tries again.
      entries.catch(() => this.cache.delete(key));
    }
  }
}
