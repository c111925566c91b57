import type { Suspicion } from '../../coverage/coverage.js';

// All that a scan remembers. It travels in the cursor, so each list has a bound.

/** Rows that hold the same thing in the same column. */
export type Sighting = {
  /** `id`: an id, or a key of the tenant's. `case`: its id in another letter case. `unfit`: no tenant's id. */
  readonly type: 'id' | 'case' | 'unfit';
  readonly table: string;
  readonly column: string;
  /** The first that names the table. */
  readonly resource?: string;
  /** What they hold, such as `{tenant}` or `{projects.id}`. For `unfit`, the template that they do not fit. */
  readonly placeholder: string;
  readonly among: 'declared' | 'nobody' | 'others' | 'unread' | 'swapped';
  /** The keys of a way that would find them. */
  readonly way?: Suspicion['suggestion'];
  /** The longer ids that each of the matches may be part of. */
  longer?: string[];
  /** Some of the values by which a link from another store may give the rows to another tenant. */
  linked?: { readonly resource: string; readonly way: number; values: string[] };
  count: number;
  examples: string[];
};

/** What one rule has been seen to read. */
export type RuleTally = {
  /** Some row has its columns filled in, and fits its `where`. */
  isFilled?: true;
  /** One of those rows is some tenant's. */
  isBorneOut?: true;
  /** It finds a row by the tenant's id. */
  hasOwn?: true;
  /** Another column of its table holds just that id. */
  isIdElsewhere?: true;
  /** Rows that are nobody's: those that it reads, and those that only its `where` leaves out. */
  stray?: number;
  excluded?: number;
  /** Some values of a link from another store. */
  sample?: string[];
  /** A text that it reads as another tenant's id, and the tenant's own id in it. */
  longer?: { readonly text: string; readonly start: number; readonly end: number };
};

export type Tally = {
  items: number;
  declared: number;
  ownerless: number;
  readonly own: Record<string, number>;
  readonly rules: Record<string, RuleTally>;
  sightings: Sighting[];
  /** The rows of the sightings that there was no room for. */
  unlisted: number;
  /** Some rows were passed over, because it took too much to say whose they are. */
  isUntraced?: true;
};

const MAX_SIGHTINGS = 40;
/** How many different longer ids may excuse the matches in one column. */
const MAX_DOUBTED = 8;
const MAX_EXAMPLES = 3;
const MAX_SAMPLE_CHARACTERS = 500;

export const isFullSample = (values: readonly string[]): boolean => values.join().length >= MAX_SAMPLE_CHARACTERS;

export function emptyTally(): Tally {
  return { items: 0, declared: 0, ownerless: 0, own: {}, rules: {}, sightings: [], unlisted: 0 };
}

const placeOf = ({ type, table, column }: Sighting): string => `${type}:${table}.${column}`;

const linkOf = ({ linked }: Sighting): string | undefined => linked && `${linked.resource}/${linked.way}`;

function merge(into: Sighting, more: Sighting): Sighting {
  into.count += more.count;
  into.examples = [...new Set([...into.examples, ...more.examples])].slice(0, MAX_EXAMPLES);
  const [ours, theirs] = [into.linked, more.linked];
  if (!ours || !theirs || linkOf(into) !== linkOf(more)) into.linked = undefined;
  else if (!isFullSample(ours.values)) ours.values = [...new Set([...ours.values, ...theirs.values])];
  // It is excused only by what would excuse each of its parts.
  const longer = into.longer?.filter((id) => more.longer?.includes(id));
  into.longer = longer?.length ? longer : undefined;
  return into;
}

export function record(tally: Tally, sighting: Sighting): void {
  const here = tally.sightings.filter((each) => placeOf(each) === placeOf(sighting));
  const sharesLonger = ({ longer }: Sighting): boolean =>
    longer && sighting.longer ? longer.some((id) => sighting.longer?.includes(id)) : longer === sighting.longer;
  const like =
    here.find((each) => sharesLonger(each) && linkOf(each) === linkOf(sighting)) ??
    (here.length >= MAX_DOUBTED ? here[0] : undefined);
  if (like) merge(like, sighting);
  else if (tally.sightings.length < MAX_SIGHTINGS) tally.sightings.push(sighting);
  else tally.unlisted += sighting.count;
}
