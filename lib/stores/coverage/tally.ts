import type { JsonObject } from '../../core/json.js';
import type { Field } from './items.js';
import type { Standing } from './standing.js';

// All that a scan remembers. It travels in the cursor, so each list has a bound.

/** Some values of one way's link. */
export type Sample = { readonly resource: string; readonly way: number; values: string[] };

export type Group = {
  /**
   * `unaccounted`: no rule fits them. `linked`: only a link does, and it has yet to be borne out. `mention`: they hold
   * one of the tenant's ids. `case`: they hold it in another letter case.
   */
  readonly type: 'unaccounted' | 'linked' | 'mention' | 'case';
  /** From `shapeNamer`. */
  name: string;
  count: number;
  examples: string[];
  readonly shape: string;
  /** Where the first mention was, and of what. */
  readonly seen?: { readonly on: string; readonly placeholder: string; readonly standing: Standing };
  readonly suggestion?: JsonObject;
  /** The first item, cut short, from which to suggest a resource once more tenants' ids are known. */
  readonly first?: { readonly key: string; readonly keys: readonly Field[]; readonly fields: readonly Field[] };
  /** The longer ids that each of its mentions may be part of. */
  longer?: string[];
  /** The values by which links may give its items to someone. */
  samples?: Sample[];
  /** A link has found one of the tenant's own items among them. */
  isBorneOut?: boolean;
};

/** What the ids that one rule has read have in common, as `.zip` is to `acme.zip` and `globex.zip`. */
export type Affixes = {
  start: string;
  end: string;
  first: string;
  isVaried?: true;
  /** The rule tests a key. No other field is sharded. */
  readonly isInKey: boolean;
  longer?: string;
  around?: string;
  example?: string;
};

export type Tally = {
  items: number;
  declared: number;
  readonly own: Record<string, number>;
  groups: Group[];
  /** There were too many names, so small groups are merged. */
  isCrowded?: true;
  /** The length of all the values whose items mention the tenant. */
  askedCharacters: number;
  /** The names of the shapes that `set` or `member` accounts for. */
  readonly kept: string[];
  /** An item whose whole key is a word or an id has a set that `member` finds in any item. */
  hasBareHolders?: true;
  /** A few tenants' ids, and those that hold one of the subject's as a token. */
  readonly ids: string[];
  readonly longerIds: string[];
  /** By the position of a rule. */
  readonly affixes: Record<string, Affixes>;
  readonly unseen: Record<string, string[]>;
  /** An example, or null once the rule has read some tenant's id. */
  readonly nearMisses: Record<string, string | null>;
  /** True once an item has the rule's set. Until then, the name of another in which the tenant is. */
  readonly sets: Record<string, true | string>;
};

const MAX_GROUPS = 32;
const KEPT_WHEN_CROWDED = 5;
const MAX_EXAMPLES = 3;
const MAX_SAMPLE_CHARACTERS = 1000;
export const MAX_ASKED_CHARACTERS = 30_000;

export function emptyTally(): Tally {
  return {
    items: 0,
    declared: 0,
    own: {},
    groups: [],
    askedCharacters: 0,
    kept: [],
    ids: [],
    longerIds: [],
    affixes: {},
    unseen: {},
    nearMisses: {},
    sets: {},
  };
}

export function remember(list: string[], value: string, most: number): void {
  if (list.length < most && !list.includes(value)) list.push(value);
}

function sampleAlso(into: Group, { samples = [] }: Pick<Group, 'samples'>): void {
  for (const { resource, way, values } of samples) {
    const sample = into.samples?.find((each) => each.resource === resource && each.way === way);
    if (!sample) into.samples?.push({ resource, way, values: [...values] });
    else if (into.type !== 'linked' || sample.values.join().length < MAX_SAMPLE_CHARACTERS) {
      for (const value of values) remember(sample.values, value, MAX_ASKED_CHARACTERS);
    }
  }
}

/** Merged mentions are excused only by what would excuse each of them. */
function merge(into: Group, more: Group): void {
  into.count += more.count;
  into.isBorneOut ||= more.isBorneOut;
  for (const example of more.examples) remember(into.examples, example, MAX_EXAMPLES);
  into.longer &&= into.longer.filter((id) => more.longer?.includes(id));
  if (more.samples) sampleAlso(into, more);
  else into.samples = undefined;
}

type Identity = Pick<Group, 'type' | 'name' | 'longer' | 'samples' | 'isBorneOut'>;

function isLike(a: Identity, b: Identity): boolean {
  const isExcusedAlike = a.longer?.join() === b.longer?.join() && !a.samples === !b.samples;
  return a.type === b.type && a.name === b.name && isExcusedAlike;
}

function regroup(groups: readonly Group[]): Group[] {
  const merged: Group[] = [];
  for (const group of groups) {
    const like = merged.find((each) => isLike(each, group));
    if (like) merge(like, group);
    else merged.push(group);
  }
  return merged;
}

/** Gives the name `*` to the groups of all but the largest shapes. */
export function mergeSmall(tally: Tally, isLarge: (count: number, rank: number) => boolean): void {
  const totals = new Map<string, number>();
  for (const { name, count } of tally.groups) totals.set(name, (totals.get(name) ?? 0) + count);
  const ranked = [...totals].sort(([, a], [, b]) => b - a);
  const large = new Set(ranked.filter(([, count], rank) => isLarge(count, rank)).map(([name]) => name));
  tally.isCrowded = large.size < totals.size || tally.isCrowded;
  tally.groups = regroup(tally.groups.map((group) => (large.has(group.name) ? group : { ...group, name: '*' })));
}

/** Each step loses detail, and can only make a mention harder to excuse. */
function makeRoom(tally: Tally): void {
  const steps = [
    () => dropExplained(tally),
    () => {
      tally.groups = regroup(tally.groups.map((group) => ({ ...group, longer: group.longer?.slice(0, 2) })));
    },
    () => {
      tally.groups = regroup(tally.groups.map((group) => ({ ...group, longer: group.longer?.slice(0, 1) })));
    },
    () => mergeSmall(tally, (_, rank) => rank < KEPT_WHEN_CROWDED),
    () => {
      tally.groups = regroup(tally.groups.map((group) => ({ ...group, longer: undefined })));
    },
  ];
  for (const step of steps) if (tally.groups.length > (MAX_GROUPS * 3) / 4) step();
}

/** Drops the mentions that have turned out to lie inside another tenant's id. */
export function dropExplained(tally: Tally): void {
  tally.groups = tally.groups.filter(({ longer }) => !longer?.some((id) => tally.longerIds.includes(id.toLowerCase())));
}

/** Counts one item. `describe` is called only for the first of a group. */
export function count(
  tally: Tally,
  identity: Identity,
  example: () => string,
  describe: () => Pick<Group, 'shape' | 'seen' | 'suggestion' | 'first'>,
): void {
  const group = tally.groups.find((each) => isLike(each, identity));
  const isAsked = identity.type !== 'linked' && identity.samples !== undefined;
  if (!group) {
    tally.groups.push({ ...identity, ...describe(), count: 1, examples: [example()] });
    if (tally.groups.length > MAX_GROUPS) makeRoom(tally);
    return;
  }
  group.count++;
  if (group.examples.length < MAX_EXAMPLES) remember(group.examples, example(), MAX_EXAMPLES);
  group.isBorneOut ||= identity.isBorneOut;
  if (isAsked) tally.askedCharacters += JSON.stringify(identity.samples?.map(({ values }) => values)).length;
  // To bear out a link, the first few values and then ever fewer, so that the sample is spread over the store.
  const isSampled = group.count <= 8 || Number.isInteger(Math.log2(group.count));
  if (isAsked ? tally.askedCharacters <= MAX_ASKED_CHARACTERS : isSampled) sampleAlso(group, identity);
}
