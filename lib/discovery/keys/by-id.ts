// Drafts the resources whose items carry the tenant's id.
import { textsOf } from '../../stores/coverage/fits.js';
import type { Item, Rule } from '../../stores/coverage/items.js';
import { nameOf, WORDS_FOR_TENANT } from '../../stores/coverage/names.js';
import { readerOf } from '../../stores/coverage/reading.js';
import { cut } from '../../stores/coverage/shapes.js';
import { sharedPrefix } from '../../stores/shared/template.js';
import type { Keys } from '../draft.js';
import { isCommon, type KnownIds } from './known-ids.js';
import { type Found, type Placement, SOMEONE } from './placement.js';
import { type Resources, trialRules } from './resources.js';
import { type Sighting, sightingsIn, templatesOf } from './sightings.js';
import { counted } from './wording.js';

export interface Drafting {
  readonly ids: KnownIds;
  readonly resources: Resources;
  /** What this product calls a tenant, if any key or field says. */
  readonly word: string | undefined;
}

/** Each costs a pass over the sample, and a check of the catalog. */
const MAX_TRIALS = 100;
const EXTENSION = /^(?:\.[a-z][a-z\d]{1,6}){1,2}$/i;
const NEARLY_ALL = 0.9;

const readBy = (fits: readonly Found[]): Set<string> => new Set(fits.flatMap(({ ids }) => ids));

function ranked(sightings: Sighting[], { store }: Placement): Sighting[] {
  const orLast = (position: number): number => (position < 0 ? 99 : position);
  const scores = ({ on, word, lead, tail, template, items }: Sighting): number[] => [
    orLast(store.primary.indexOf(on)),
    Number(Boolean(tail)) + Number(Boolean(lead)),
    template.split('*').length,
    // A fold also finds the ids that have only that case.
    Number(template.includes('{tenant}')),
    // An index can be queried, and a field only scanned. OpenSearch's own keys are its last resort.
    Number(Boolean(items[0]?.keys.some(([key]) => key === on)) === (store.primary.length === 0)),
    orLast(WORDS_FOR_TENANT.indexOf(word ?? '')),
    -items.length,
  ];
  return sightings
    .map((sighting) => ({ sighting, score: scores(sighting) }))
    .sort((a, b) => a.score.map((each, n) => each - (b.score[n] ?? 0)).find(Boolean) ?? 0)
    .map(({ sighting }) => sighting);
}

/** Why the text around the id may be part of another tenant's longer one. */
function affixDoubt(sighting: Sighting, fits: readonly Found[], placement: Placement): string | undefined {
  const { on, template, lead, tail, word, ids, shards, match } = sighting;
  if (placement.tenancy.tenantIds === 'uuid') return undefined;
  if (lead && !word && readBy(fits).size < 2) return `"${lead}" may be the start of another tenant's id`;
  if (!tail) return undefined;
  if (shards.size > 0) {
    const bare = readerOf({ template: template.replace(/[-_.]\{0\.\.9\}/, ''), match }, placement.tenancy);
    const isAlsoBare = placement.items.some((item) =>
      textsOf(item, on).some((text) => ids.has(bare(text)?.ids[0] ?? '')),
    );
    return (shards.size > 1 || ids.size > 1) && !isAlsoBare
      ? undefined
      : "the number may be part of another tenant's id";
  }
  if (EXTENSION.test(tail) && match === 'exact' && placement.store.noun === 'object') return undefined;
  return ids.size > 1 && !/\d/.test(tail) ? undefined : `"${tail}" may vary, or be the end of another tenant's id`;
}

/** Why the id may only be mentioned there, or be there by chance. */
function meaningDoubt(
  sighting: Sighting,
  fits: readonly Found[],
  placement: Placement,
  drafting: Drafting,
): string | undefined {
  const { on, template, word, ids, isMember } = sighting;
  const { store, owners, items, rules } = placement;
  const isNamed = word !== undefined && [drafting.word, 'tenant', 't'].includes(word);
  const start = sharedPrefix(template);
  const startsAlike =
    start !== '' && rules.some(({ tests }) => tests.some((test) => sharedPrefix(test.template) === start));
  if (isNamed || startsAlike) return undefined;
  if ([...ids].every(isCommon)) return 'so common an id may be there by chance, and nothing there names a tenant';
  if (ids.size === 1 && !drafting.ids.examples.some((id) => ids.has(id))) return "only one tenant's id was seen there";
  if (isMember || word || store.primary.includes(on) || on === '_routing') return undefined;
  const agrees = fits.some(({ item, ids: [id] }) => owners.get(item) === id?.toLowerCase());
  const isEverywhere = owners.size === 0 && on !== '_id' && fits.length >= items.length * NEARLY_ALL;
  return agrees || isEverywhere ? undefined : `${on} may mention a tenant without saying whose the ${store.noun} is`;
}

/** Why the locator would give some item to the wrong tenant. */
function disputeOf(
  { on, template, match }: Sighting,
  fits: readonly Found[],
  placement: Placement,
  { ids, word }: Drafting,
): string | undefined {
  // A locator with no text of its own reads any word as an id, so a field that names the tenant is believed before it.
  const stated = ({ fields = [], keys }: Item): string | undefined =>
    sharedPrefix(template)
      ? undefined
      : [...keys, ...fields].find(([name, text]) => ids.has(text) && nameOf(name) === word)?.[1];
  const disputed = fits.find(({ item, ids: [id = SOMEONE] }) => {
    const owner = placement.owners.get(item) || stated(item)?.toLowerCase();
    return owner && id !== SOMEONE && owner !== id.toLowerCase();
  });
  if (disputed) return `it would give ${cut(disputed.item.key)} to a second tenant`;
  if (template.includes('{tenant}')) return undefined;
  const unfolded = readerOf({ template: template.replace(/\|(?:lower|upper)\}/, '}'), match }, placement.tenancy);
  const folded = new Set(fits.map(({ item }) => item));
  const hasBothCases = placement.items.some(
    (item) => !folded.has(item) && textsOf(item, on).some((text) => unfolded(text)?.ids.some((id) => ids.has(id))),
  );
  return hasBothCases ? "other ids there keep their letter case, so this may be another tenant's" : undefined;
}

/** It quotes no id and no key, because the catalog is committed and outlives the tenant. */
function evidenceOf({ on, isMember, ids, shards }: Sighting, fits: readonly Found[], { store }: Placement): string {
  const [known, found] = [counted(ids.size, 'known id'), counted(fits.length, store.noun)];
  if (isMember) return `${known} among the members of ${found}; only the member is removed`;
  const highest = shards.size > 0 ? `; the highest shard seen is ${Math.max(...[...shards].map(Number))}` : '';
  return `${known} in ${on}; it fits ${found} of ${counted(readBy(fits).size, 'tenant')}${highest}`;
}

function attempt(sighting: Sighting, open: readonly Item[], placement: Placement, drafting: Drafting): void {
  const { store } = placement;
  const { resources } = drafting;
  const { on, match, isMember } = sighting;
  const item = open[0] as Item;
  const choices = templatesOf(sighting).flatMap((template) => store.locators({ on, template, match, isMember, item }));
  const holds = `A tenant's id is in ${on}`;
  const judge = (keys: Keys, rule: Rule | undefined): string | undefined => {
    const fits = rule ? placement.fitting(rule) : [];
    if (!fits.some((fit) => fit.item === item)) return 'this locator does not read it';
    const why =
      affixDoubt(sighting, fits, placement) ??
      meaningDoubt(sighting, fits, placement, drafting) ??
      (isMember ? undefined : disputeOf(sighting, fits, placement, drafting)) ??
      resources.problemWith({ connection: store.connection, keys });
    if (!why)
      for (const each of resources.addTo(store, keys, evidenceOf(sighting, fits, placement))) placement.add(each);
    return why;
  };
  for (const keys of choices) {
    const why = judge(keys, trialRules(store, keys)[0]);
    if (!why) return;
    placement.doubt(open, { keys, why: `${holds}, but ${why}.` });
  }
  if (choices.length === 0) placement.doubt(open, { why: `${holds}, where no locator of this kind can read it.` });
}

/** Adds a resource for each place where ids say whose the items are, or with `members`, for each set that holds them. */
export function placeById(placement: Placement, drafting: Drafting, what: 'owners' | 'members'): void {
  const { store, tenancy, kept, owners } = placement;
  const isMembers = what === 'members';
  const unplaced = placement.items.filter((item) => (isMembers ? !owners.has(item) : !placement.isPlaced(item)));
  const sightings = sightingsIn(store, unplaced, drafting.ids, tenancy.tenantIds);
  let trials = 0;
  for (const sighting of ranked(sightings, placement).filter(({ isMember }) => isMember === isMembers)) {
    const open = sighting.items.filter((item) =>
      isMembers ? !kept.get(item)?.includes(sighting.on) : !placement.isPlaced(item) && !kept.get(item)?.includes(''),
    );
    if (open.length > 0 && trials++ < MAX_TRIALS) attempt(sighting, open, placement, drafting);
  }
}

/** The ids that the store's locators read. One with a fold has lost their spelling, and a bare one reads any word. */
export function learnIds(placement: Placement, ids: KnownIds): void {
  const { rules, store, tenancy } = placement;
  for (const rule of rules.filter(({ member, isOverwritten }) => !member && !isOverwritten)) {
    const test = rule.tests.find(({ template }) => template.includes('{tenant}'));
    if (!test || rule.tests.some(({ template }) => template.includes('{alias.'))) continue;
    const isBare = !sharedPrefix(test.template) && store.primary.includes(test.on) && !store.isSource;
    if (!isBare || tenancy.tenantIds !== 'text') for (const id of readBy(placement.fitting(rule))) ids.learn(id);
  }
}
