import type { Entry } from './bucket.js';
import { type Walk, WHOLE_PREFIX } from './ranges.js';

/** What one of several workers is to erase. With neither field, all that the locator finds. */
type Share = {
  readonly isPart?: true;
  /** The name of its last path, if the locator has many. */
  readonly until?: string;
};

/**
 * Under Object Lock, delete markers and overwriting versions wait for the `markers` stage, when it is known which older
 * versions stayed. Deleting what lies over a locked version would let the product read that version again.
 */
export type InVersions = Share & {
  readonly stage: 'versions' | 'markers';
  readonly walk: Walk;
  readonly markersWait?: boolean;
  /** The name of the one path, of many, that is being walked. */
  readonly value?: string;
  /** The walk is a piece of another, and what follows that is left to others. */
  readonly isPiece?: true;
};

/** Among a link's values or a wildcard's folders, many to a page. */
export type InValues = Share & { readonly stage: 'values'; readonly after?: string };

/** An eraser's cursor. Uploads go first, because one that completes becomes a version. */
export type Position = (Share & { readonly stage: 'uploads'; readonly after?: Entry }) | InVersions | InValues;

export const VERSIONS: InVersions = { stage: 'versions', walk: WHOLE_PREFIX };

/** Where to go on once the walk has ended. */
export function afterWalk({ markersWait, value, isPiece, isPart, until }: InVersions): Position | undefined {
  if (isPiece) return undefined;
  if (markersWait) return { stage: 'markers', walk: WHOLE_PREFIX, value, isPart, until };
  return value === undefined ? undefined : { stage: 'values', after: value, isPart, until };
}
