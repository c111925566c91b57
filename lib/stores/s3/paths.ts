import type { ValuePage, Values } from '../links.js';
import { hasUtf8Form, isEmpty } from '../shared/claims.js';
import type { Bucket } from './bucket.js';
import { FolderWalk } from './folders.js';
import { isAfter } from './key-order.js';
import type { Layout } from './layout.js';

const MAX_KEY_BYTES = 1024;

/** The paths of a locator that has many. Each has a name, which a cursor holds. */
export interface Paths {
  /** Names, in an order of their own. A page that is not the last may be empty. */
  page(after: string | undefined, limit: number, signal: AbortSignal): Promise<ValuePage>;
  /** False once its value has left the set, as a value does when it becomes shared. */
  has(name: string, signal: AbortSignal): Promise<boolean>;
  pathOf(name: string): string;
  /** In the order of the pages. Either may be a page's `next`. */
  isAfter(name: string, other: string): boolean;
}

/** Those up to and including `until`. */
export function upTo(paths: Paths, until: string | undefined): Paths {
  if (until === undefined) return paths;
  return {
    ...paths,
    async page(after, limit, signal) {
      const page = await paths.page(after, limit, signal);
      if (page.next !== undefined && paths.isAfter(until, page.next)) return page;
      return { values: page.values.filter((name) => !paths.isAfter(name, until)) };
    },
  };
}

export function canBeKey(text: string): boolean {
  return Buffer.byteLength(text) <= MAX_KEY_BYTES && !text.includes('\0') && hasUtf8Form(text);
}

type Pair = readonly [folder: string, value?: string];

const nameOf = (...pair: Pair): string => JSON.stringify(pair);
const pairOf = (name: string): Pair => JSON.parse(name);

/** Every value in every folder. A name with no value is a position in the walk. */
function valuesInFolders(walk: FolderWalk, values: Values, layout: Layout): Paths {
  const inFolder = (folder: string, page: ValuePage): ValuePage => ({
    values: page.values.map((value) => nameOf(folder, value)),
    next: page.next === undefined ? nameOf(folder) : nameOf(folder, page.next),
  });
  return {
    async page(after, limit, signal) {
      const [folder, value] = after === undefined ? [] : pairOf(after);
      if (folder !== undefined && value !== undefined) return inFolder(folder, await values.page(value, limit, signal));
      if (after === undefined && (await isEmpty(values, signal))) return { values: [] };
      const first = await values.page(undefined, limit, signal);
      const foldersInPage = first.next === undefined ? Math.floor(limit / Math.max(1, first.values.length)) : 1;
      const { values: folders, next } = await walk.page(folder, foldersInPage, signal);
      const pages = folders.map((each) => inFolder(each, first));
      const following = next === undefined ? undefined : nameOf(next);
      return {
        values: pages.flatMap((page) => page.values),
        next: first.next === undefined ? following : (pages[0]?.next ?? following),
      };
    },
    has: async (name, signal) => (await values.has([pairOf(name)[1] ?? ''], signal)).size > 0,
    pathOf(name) {
      const [folder, value] = pairOf(name);
      return layout.pathOf(folder, value);
    },
    isAfter(name, other) {
      const [[folder, value], [otherFolder, otherValue]] = [pairOf(name), pairOf(other)];
      if (folder !== otherFolder) return isAfter(folder, otherFolder);
      return otherValue !== undefined && (value === undefined || value > otherValue);
    },
  };
}

/** For the values of the locator's link, if it has one. The result is undefined if the locator has only one path. */
export function pathFinder(bucket: Bucket, layout: Layout): (values: Values | undefined) => Paths | undefined {
  const walk = layout.levels.length > 0 ? new FolderWalk(bucket, layout.levels) : undefined;
  return (values) => {
    if (values && layout.takesValues) {
      if (walk) return valuesInFolders(walk, values, layout);
      return {
        page: (...args) => values.page(...args),
        has: async (value, signal) => (await values.has([value], signal)).size > 0,
        pathOf: (value) => layout.pathOf('', value),
        isAfter: (value, other) => value > other,
      };
    }
    return (
      walk && {
        page: (...args) => walk.page(...args),
        has: async () => true,
        pathOf: (folder) => layout.pathOf(folder, undefined),
        isAfter,
      }
    );
  };
}
