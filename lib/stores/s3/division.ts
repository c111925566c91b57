import type { Division } from '../store.js';
import type { Bucket } from './bucket.js';
import { cutRanges, evenlySpaced } from './cuts.js';
import { type Paths, upTo } from './paths.js';
import { afterWalk, type InValues, type InVersions, type Position } from './position.js';
import { WHOLE_PREFIX } from './ranges.js';

/** Several for each part, so that it lists them side by side, and so that large and small ones even out. */
const PIECES_IN_PART = 5;
/** A part cuts its pieces again only once it has listed this many versions, so that a small one is spared the requests. */
const LARGE_PART = 30_000;
/** The last part takes all the names beyond those that were read, and is cut again as the others end. */
const NAMES_AHEAD = 200_000;
const READS_AHEAD = 32;
const MAX_BYTES = 90_000;

function divisionOf(parts: readonly Position[], rest?: Position): Division | undefined {
  const fits = Buffer.byteLength(JSON.stringify([parts, rest])) <= MAX_BYTES;
  return parts.length > 1 && fits ? { parts, rest } : undefined;
}

/** Cuts the keys under one path. A key's versions stay together. */
export async function divideWalk(
  bucket: Bucket,
  path: string,
  from: InVersions,
  count: number,
  signal: AbortSignal,
): Promise<Division | undefined> {
  if (from.stage === 'markers') return undefined;
  // No part can tell the others that its markers wait.
  const following = afterWalk({ ...from, markersWait: await bucket.usesObjectLock(signal) });
  // A part's division has no `rest`.
  if (from.isPart && following?.stage === 'markers') return undefined;
  const [beside, rest] = from.isPart && following ? [[following], undefined] : [[], following];
  const walkers = count - beside.length;

  const pieces = await cutRanges(bucket, path, from.walk.ranges, walkers * PIECES_IN_PART, signal);
  const parts = Array.from({ length: Math.min(walkers, pieces.length) }, (_, part): Position => {
    const walk = { ...WHOLE_PREFIX, ranges: pieces.filter((_, n) => n % walkers === part), cutAfter: LARGE_PART };
    return { stage: 'versions', walk, value: from.value, isPart: true, isPiece: true };
  });
  return divisionOf([...parts, ...beside], rest);
}

/** Cuts the paths into runs of neighbours, since one listing covers many of those. */
export async function dividePaths(
  all: Paths,
  from: InValues,
  count: number,
  signal: AbortSignal,
): Promise<Division | undefined> {
  const paths = upTo(all, from.until);
  let names: readonly string[] = [];
  let { after } = from;
  for (let reads = 0; reads < READS_AHEAD && names.length < NAMES_AHEAD; reads++) {
    const page = await paths.page(after, NAMES_AHEAD - names.length, signal);
    names = names.concat(page.values);
    after = page.next;
    if (after === undefined) break;
  }
  const ends = evenlySpaced(names.slice(0, -1), count - 1);
  return divisionOf(
    [from.after, ...ends].map((after, n) => ({ stage: 'values', after, until: ends[n] ?? from.until, isPart: true })),
  );
}
