import { type Entry, isAt, type Listing, PAGE, type Version } from './bucket.js';
import { commonStart, isAfter, LAST_CHARACTER } from './key-order.js';

/** The keys after `after`, up to and including `until`, that begin with the tenant's prefix and then `within`. */
export type Range = {
  readonly within: string;
  readonly after?: { readonly key: string; readonly id?: string };
  readonly until?: string;
  /** The version at `after`. It is deleted only once the next listing has begun there: "null" marks no position. */
  readonly spared?: Version;
};

/** What is left of a walk through one tenant's versions. Its ranges can be listed side by side. */
export type Walk = {
  readonly ranges: readonly Range[];
  /** How many more versions could have been listed for the same requests, before splitting stops. */
  readonly slack: number;
  /** It has been cut where its keys branch, which is done once. */
  readonly isCut?: true;
  /** How many versions must still be listed before it may be cut. */
  readonly cutAfter?: number;
};

/** A walk with this many is split no further, so that its cursor stays small. Its one cut may add more. */
export const MAX_RANGES = 8;
/** Each range ends in a short listing. Splitting may cost a few of those, and a tenth more requests in the long run. */
const FIRST_SLACK = 4 * PAGE;
const SLACK_FOR_EACH_VERSION = 0.1;
const FEW_CHARACTERS = 4;
/** Leaves room for the last character within S3's 1,024 bytes. */
const MAX_GROUP_BYTES = 1000;

export const WHOLE_PREFIX: Walk = { ranges: [{ within: '' }], slack: FIRST_SLACK };

/**
 * A start of `last` that several more pages probably share: a folder, or the leading digits of a number or a hash.
 * It is one step wider than what these keys share, unless they have barely begun that.
 */
function groupOf(keys: readonly string[], last: string): string {
  const shared = keys.reduce((start, key) => (key.startsWith(start) ? start : commonStart(start, key)), last);
  const following = new Set(keys.map((key) => key.codePointAt(shared.length)));
  return following.size <= FEW_CHARACTERS ? shared : [...shared].slice(0, -1).join('');
}

/** Whether S3 takes a marker that lies past all the keys which start so. */
export function fitsMarker(group: string): boolean {
  return Buffer.byteLength(group) <= MAX_GROUP_BYTES;
}

/** The ranges between `ends`, which lie inside the one given, in order. */
export function cutAt(range: Range, ends: readonly string[]): Range[] {
  const { within, until } = range;
  const later = ends.map((key, n) => ({ within, after: { key }, until: ends[n + 1] ?? until }));
  return [{ ...range, until: ends[0] ?? until }, ...later];
}

/** S3 takes no end for a listing, so the last of a range runs on into the next. */
export function clip({ until }: Range, listing: Listing<Version>): Listing<Version> {
  if (until === undefined || (listing.next && !isAfter(listing.next.key, until))) return listing;
  return { items: listing.items.filter(({ key }) => !isAfter(key, until)) };
}

/** The rest of the group that a listing ended in, and all that follows it. A bad guess costs one request. */
function split(prefix: string, rest: Range, items: readonly Version[], last: Entry): Range[] {
  const group = groupOf(
    items.map(({ key }) => key),
    last.key,
  );
  const within = group.slice(prefix.length);
  if (within.length <= rest.within.length || !fitsMarker(group)) return [rest];
  // What follows the group would begin behind this listing.
  if (last.key.startsWith(group + LAST_CHARACTER)) return [rest];
  const end = group + LAST_CHARACTER;
  if (rest.until !== undefined && !isAfter(rest.until, end)) return [{ ...rest, within }];
  return cutAt(rest, [end]).map((range, n) => (n === 0 ? { ...range, within } : range));
}

/** Takes in the next listing of one range, clipped, and says which versions may now be deleted. */
export function advance(
  prefix: string,
  { ranges, slack, isCut, cutAfter = 0 }: Walk,
  range: Range,
  { items, next }: Listing<Version>,
): { readonly walk: Walk; readonly passed: Version[] } {
  const others = ranges.filter((other) => other !== range);
  const known = range.spared ? [range.spared, ...items] : items;
  const slackLeft = slack + Math.floor(items.length * SLACK_FOR_EACH_VERSION) - (PAGE - items.length);
  const walk = { slack: slackLeft, isCut, cutAfter: Math.max(0, cutAfter - items.length) || undefined };
  if (!next) return { walk: { ...walk, ranges: others }, passed: known };
  const rest = { ...range, after: next, spared: known.find((version) => isAt(version, next)) };
  const splits = items.length === PAGE && slackLeft > 0 && ranges.length < MAX_RANGES;
  return {
    walk: { ...walk, ranges: [...others, ...(splits ? split(prefix, rest, items, next) : [rest])] },
    passed: known.filter((version) => version !== rest.spared),
  };
}
