import { inParallel } from '../../core/in-parallel.js';
import type { ValuePage } from '../links.js';
import { type Bucket, REQUESTS_IN_FLIGHT } from './bucket.js';
import { isAfter, LAST_CHARACTER } from './key-order.js';
import type { Level } from './layout.js';

/** At the last level it is a result. Above that it has yet to be listed, from `marker` if there is one. */
interface Folder {
  readonly path: string;
  readonly depth: number;
  readonly marker?: string;
  /** The marker is a folder, and so stands for all that is in it. */
  readonly isPastFolder?: boolean;
}

/** Bounds the time of a page: each step is one request deep. */
const STEPS_IN_PAGE = 4;

/**
 * Finds the folders that fit a locator's open segments, by delimiter, in S3's order. One text is a whole position:
 * every result up to it has been given.
 */
export class FolderWalk {
  private readonly bucket: Bucket;
  private readonly levels: readonly Level[];
  /** What is known to lie after `from`, in order. It saves listing the upper levels again for each page. */
  private pending: readonly Folder[] = [];
  private from: string | undefined;

  constructor(bucket: Bucket, levels: readonly Level[]) {
    this.bucket = bucket;
    this.levels = levels;
  }

  async page(after: string | undefined, limit: number, signal: AbortSignal): Promise<ValuePage> {
    this.skipTo(after);
    const firstUnlisted = (): number => this.pending.findIndex(({ depth }) => depth < this.levels.length);
    for (let step = 0; step < STEPS_IN_PAGE + this.levels.length; step++) {
      if (firstUnlisted() < 0 || firstUnlisted() >= limit) break;
      await this.listNearest(Math.max(limit, REQUESTS_IN_FLIGHT), signal);
    }
    const count = Math.min(limit, firstUnlisted() < 0 ? limit : firstUnlisted());
    const values = this.pending.slice(0, count).map(({ path }) => path);
    const following = this.pending[count];
    return { values, next: following && (values.at(-1) ?? positionBefore(following)) };
  }

  private skipTo(after: string | undefined): void {
    const { from, levels } = this;
    const isKnown = after !== undefined && from !== undefined && !isAfter(from, after);
    const pending: readonly Folder[] = isKnown ? this.pending : [{ path: '', depth: 0 }];
    this.pending = after === undefined ? pending : pending.flatMap((folder) => restOf(folder, after, levels));
    this.from = after ?? '';
  }

  /** Looks only among the first `reach` folders, which bounds the memory. */
  private async listNearest(reach: number, signal: AbortSignal): Promise<void> {
    const unlisted = this.pending.slice(0, reach).filter(({ depth }) => depth < this.levels.length);
    const listed = new Map(
      await inParallel(unlisted.slice(0, REQUESTS_IN_FLIGHT), REQUESTS_IN_FLIGHT, async (folder) => {
        return [folder, await this.list(folder, signal)] as const;
      }),
    );
    this.pending = this.pending.flatMap((folder) => listed.get(folder) ?? folder);
  }

  private async list({ path, depth, marker }: Folder, signal: AbortSignal): Promise<Folder[]> {
    const level = this.levels[depth] as Level;
    const prefix = path + level.start;
    const { folders, next } = await this.bucket.folders(prefix, marker, signal);
    const children = folders
      .filter((child) => (marker === undefined || isAfter(child, marker)) && level.fits(child.slice(path.length)))
      .map((child) => ({ path: child, depth: depth + 1 }));
    if (next === undefined) return children;
    return [...children, { path, depth, marker: next, isPastFolder: next.includes('/', prefix.length) }];
  }
}

function positionBefore({ path, marker = path, isPastFolder }: Folder): string {
  return isPastFolder ? marker + LAST_CHARACTER : marker;
}

/** What is left of a folder after a position. The folders on the way down to it are read from the position itself. */
function restOf(folder: Folder, after: string, levels: readonly Level[]): Folder[] {
  const { path, depth } = folder;
  const level = levels[depth];
  if (!level) return isAfter(path, after) ? [folder] : [];
  if (!isAfter(after, positionBefore(folder))) return [folder];
  const prefix = path + level.start;
  if (!after.startsWith(prefix)) return isAfter(prefix, after) ? [folder] : [];
  const child = after.slice(0, after.indexOf('/', prefix.length) + 1);
  if (!child) return [{ path, depth, marker: after }];
  const isOpen = level.fits(child.slice(path.length)) && after !== child + LAST_CHARACTER;
  const inside = isOpen ? restOf({ path: child, depth: depth + 1 }, after, levels) : [];
  return [...inside, { path, depth, marker: child, isPastFolder: true }];
}
