import { inParallel } from '../../core/in-parallel.js';
import type { Bucket } from './bucket.js';
import { commonStart, isAfter, LAST_CHARACTER } from './key-order.js';
import { clip, cutAt, fitsMarker, MAX_RANGES, type Range } from './ranges.js';

// S3 cannot say how many keys lie where, so a range is cut where its keys first branch: between folders, or else between
// the characters that they seem to use. The pieces cover the range whatever is guessed, and a bad one costs a request.

/** A branch with fewer versions is a stray, such as one file beside a large folder. */
const STRAY = 100;
/** How many of the characters that vary within one listing are taken to show the alphabet. */
const SAMPLED_CHARACTERS = 3;
const LETTERS = 26;

interface Fork {
  /** What nearly all the keys start with. */
  readonly stem: string;
  /** The characters that follow it in the first branch, and in a later one. */
  readonly first: string;
  readonly later: string;
}

/** At most `count` of the items, which leave about as many before, between and after them. */
export function evenlySpaced<Item>(items: readonly Item[], count: number): Item[] {
  const step = Math.max(1, (items.length + 1) / (count + 1));
  const length = Math.min(count, items.length);
  return Array.from({ length }, (_, n) => items[Math.round((n + 1) * step) - 1] as Item);
}

async function forkOf(bucket: Bucket, path: string, range: Range, signal: AbortSignal): Promise<Fork | undefined> {
  const start = path + range.within;
  const keyAfter = async (after: Range['after']): Promise<string | undefined> =>
    clip(range, await bucket.versions(start, after, STRAY, signal)).next?.key;
  const key = await keyAfter(range.after);
  if (key === undefined) return undefined;
  const characters = [...key];
  let fork: Fork | undefined;
  for (let low = [...start].length, high = characters.length; low < high; ) {
    const middle = (low + high) >> 1;
    const branch = characters.slice(0, middle + 1).join('');
    const beyond = fitsMarker(branch) ? await keyAfter({ key: branch + LAST_CHARACTER }) : undefined;
    if (beyond === undefined) {
      if (fitsMarker(branch)) low = middle + 1;
      else high = middle;
      continue;
    }
    const stem = commonStart(key, beyond);
    const depth = [...stem].length;
    fork = { stem, first: characters[depth] ?? '', later: [...beyond][depth] ?? '' };
    high = Math.min(middle, depth);
  }
  return fork;
}

/** Hashes and numbers have the same characters in every position. Names do not, and are taken to run through an alphabet. */
function alphabetOf({ first, later }: Fork, keys: readonly string[]): string[] {
  const shared = commonStart(keys[0] ?? '', keys.at(-1) ?? '').length;
  const seen = new Set(keys.flatMap((key) => [...key.slice(shared)].slice(0, SAMPLED_CHARACTERS)));
  if (seen.has(later)) return [first, ...seen];
  const letters = Array.from({ length: LETTERS }, (_, n) => Math.min((later.codePointAt(0) ?? 0) + n, 0x10ffff));
  return [first, ...letters.map((code) => String.fromCodePoint(code)).filter((letter) => /\p{L}|\d/u.test(letter))];
}

/** At most `count` ranges, which together are the one given. */
async function piecesOf(
  bucket: Bucket,
  path: string,
  range: Range,
  count: number,
  signal: AbortSignal,
): Promise<Range[]> {
  const fork = await forkOf(bucket, path, range, signal);
  if (!fork) return [range];
  const { folders, keys, next } = await bucket.folders(fork.stem, range.after?.key, signal);
  const isAllListed = next === undefined || (range.until !== undefined && isAfter(next, range.until));
  const branches =
    isAllListed && folders.length > 1
      ? folders
      : alphabetOf(fork, folders.length > keys.length ? folders : keys).map((character) => fork.stem + character);
  const ends = [...new Set(branches.filter(fitsMarker).map((branch) => branch + LAST_CHARACTER))]
    .filter((end) => isAfter(end, range.after?.key ?? '') && (range.until === undefined || isAfter(range.until, end)))
    .sort((a, b) => (isAfter(a, b) ? 1 : -1));
  return cutAt(range, evenlySpaced(ends, count - 1));
}

/** Cuts the widest of a walk's ranges into about `count` in all. The others are each the rest of a group split off those. */
export async function cutRanges(
  bucket: Bucket,
  path: string,
  ranges: readonly Range[],
  count: number,
  signal: AbortSignal,
): Promise<Range[]> {
  const shortest = Math.min(...ranges.map(({ within }) => within.length));
  const widest = ranges.filter(({ within }) => within.length === shortest);
  const each = Math.floor(count / widest.length);
  const cut = await inParallel(ranges, MAX_RANGES, async (range) =>
    each > 1 && widest.includes(range) ? piecesOf(bucket, path, range, each, signal) : [range],
  );
  return cut.sort((a, b) => b.length - a.length).flat();
}
