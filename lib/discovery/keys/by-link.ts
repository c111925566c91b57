// Drafts the resources whose items carry no tenant id, only a value that a tenant's own items name.
import type { Item, Rule, Test } from '../../stores/coverage/items.js';
import { followsName } from '../../stores/coverage/mentions.js';
import { nameOf, wordsOf } from '../../stores/coverage/names.js';
import { locatorAround, shapeNamer } from '../../stores/coverage/shapes.js';
import type { Span } from '../../stores/coverage/tokens.js';
import { linkIn, sharedPrefix, written } from '../../stores/shared/template.js';
import { isCommon } from './known-ids.js';
import type { LinkSource } from './link-sources.js';
import { type Found, type Placement, SOMEONE } from './placement.js';
import { type Resources, trialRules } from './resources.js';
import { NOBODY } from './store.js';
import { counted } from './wording.js';

interface Lead extends Test {
  readonly source: LinkSource;
  /** The field, or the text before the value, is named as the source's field is. */
  readonly isNamed: boolean;
  readonly items: Set<Item>;
}

const MAX_TRIALS = 50;
const ENDS_IN_ID = /(?:[_-]id|Id|ID)$/;
const PEOPLE = ['user', 'member', 'person', 'people', 'profile', 'login'];
/** Of the values that are named, more than this shared between tenants means a common list, such as of plans. */
const MOST_SHARED = 0.2;
const ENOUGH_IN_A_SAMPLE = 3;

const shapeName = shapeNamer([], { subject: NOBODY, tenantIds: 'text' });
/** Keys of one segment are all of one shape. */
const shapeOf = (item: Item): string => (/[/#:=]/.test(item.key) ? shapeName(item) : '*');
const looksGenerated = (value: string): boolean => value.includes('/') || (value.length >= 8 && /\d/.test(value));

/** Each segment, with and without its label and its extension, and all the rest of the key from each. */
function spansOf(text: string): Span[] {
  return Array.from(text.matchAll(/[^/#:=]+/g)).flatMap(({ 0: segment, index }) => {
    const [label = ''] = /^\$?[A-Za-z]+[_-]/.exec(segment) ?? [];
    const ends = [index + segment.length, index + segment.replace(/\..*/, '').length, text.length];
    return [...new Set([index, index + label.length])].flatMap((start) =>
      [...new Set(ends)].map((end) => ({ start, end })),
    );
  });
}

function leadsIn(placement: Placement, sources: readonly LinkSource[]): Lead[] {
  const { store } = placement;
  const byValue = new Map<string, LinkSource[]>();
  for (const source of sources.filter(({ column }) => !column || store.noun === 'object')) {
    for (const value of source.values.keys()) if (!byValue.get(value)?.push(source)) byValue.set(value, [source]);
  }
  const leads = new Map<string, Lead>();
  for (const item of placement.items.filter((each) => !placement.isPlaced(each))) {
    for (const [on, text] of [...item.keys, ...(item.fields ?? [])]) {
      const isKey = on === store.primary[0];
      if (store.isSet(on)) continue;
      for (const span of isKey ? spansOf(text) : [{ start: 0, end: text.length }]) {
        const value = text.slice(span.start, span.end);
        for (const source of byValue.get(value) ?? []) {
          const isWhole = value === text;
          const isNamed =
            source.name !== '' && (isWhole ? nameOf(on) === source.name : followsName(text, span, [source.name]));
          // Records have many fields in common, such as a status, that link nothing.
          if (!isKey && !(isNamed && ENDS_IN_ID.test(on) && source.keyed.has(value))) continue;
          const test = locatorAround(text, span, source.link);
          const key = JSON.stringify([on, test]);
          const lead = leads.get(key) ?? { on, ...test, source, isNamed, items: new Set() };
          leads.set(key, lead);
          lead.items.add(item);
        }
      }
    }
  }
  const rank = ({ on, template, isNamed }: Lead): number =>
    Number(on !== store.primary[0]) * 4 + Number(!isNamed) * 2 + Number(!sharedPrefix(template));
  return [...leads.values()].sort((a, b) => b.items.size - a.items.size || rank(a) - rank(b));
}

/** Why the items may not be the tenant's. `named` are the values that were seen on both sides, out of `all`. */
function doubtOf(
  { source, isNamed, items }: Lead,
  named: readonly string[],
  all: number,
  { store }: Placement,
): string | undefined {
  if (source.column)
    return named.some((value) => !isCommon(value)) ? undefined : 'such short values may agree by chance';
  if (source.isComplete ? named.length * 2 < all : named.length < ENOUGH_IN_A_SAMPLE) return 'too few agree to be sure';
  if (!isNamed && named.some(isCommon)) return 'such short values may agree by chance';

  const [first] = items;
  const isPeople = [source.name, ...wordsOf(shapeOf(first as Item))].some((word) => PEOPLE.includes(word));
  const isKeyed = named.every((value) => source.keyed.has(value));
  // A person belongs to the tenants that they are a member of, and the job leaves those who have another.
  if (isPeople && isKeyed && !named.some((value) => PEOPLE.includes(nameOf(value)))) return undefined;
  const tenants = named.map((value) => [...(source.values.get(value) ?? [])]);
  const shared = tenants.filter(({ length }) => length > 1).length;
  if (shared > (store.isSource ? 0 : named.length * MOST_SHARED))
    return 'several tenants name the same one, so it may be a common list';
  const areMany = named.length >= 4 && named.length >= 2 * new Set(tenants.flat()).size;
  const isOwned = isKeyed
    ? areMany || named.every((value) => /\d/.test(value))
    : !store.isSource && named.every(looksGenerated);
  return isOwned ? undefined : 'a tenant may only refer to them, as to a plan';
}

/** Each shape that the link fits is placed if the source names some item of it. Without a source, all are. */
export function addLink(placement: Placement, rule: Rule, source: LinkSource | undefined): void {
  placement.rules.push(rule);
  const fits = placement.fitting(rule);
  const tenantsOf = ({ linked = '' }: Found): ReadonlySet<string> | undefined => source?.values.get(linked);
  const named = fits.filter(tenantsOf);
  const shapes = new Set(named.map(({ item }) => shapeOf(item)));
  const hasText = rule.tests.some(({ template }) => template !== written(linkIn(template) ?? { type: 'wildcard' }));
  for (const fit of fits) {
    if (shapes.has(shapeOf(fit.item)) || (hasText && !source?.isComplete)) {
      placement.linked.set(fit.item, new Set([...(placement.linked.get(fit.item) ?? []), ...(tenantsOf(fit) ?? [])]));
    } else if (!source) placement.assumed.add(fit.item);
  }
  placement.found.set(
    rule.resource,
    named.map(({ item }) => item),
  );
}

/** Returns the sources of the links that it adds. */
export function placeByLink(placement: Placement, sources: readonly LinkSource[], resources: Resources): LinkSource[] {
  const { store, owners } = placement;
  const used: LinkSource[] = [];
  let trials = 0;
  for (const lead of leadsIn(placement, sources)) {
    const { on, template, match, source } = lead;
    const open = [...lead.items].filter((each) => !placement.isPlaced(each));
    const [item] = open;
    const [keys] = item ? store.locators({ on, template, match, isMember: false, item }) : [];
    const [rule] = keys ? trialRules(store, keys) : [];
    if (!keys || !rule || trials++ >= MAX_TRIALS) continue;

    const fits = placement.fitting(rule);
    const shapes = new Set(open.map(shapeOf));
    const among = fits.filter((fit) => !placement.isPlaced(fit.item) && shapes.has(shapeOf(fit.item)));
    const values = new Set(among.map(({ linked = '' }) => linked));
    const named = [...values].filter((value) => source.values.has(value));
    if (named.length === 0) continue;
    const isDisputed = fits.some(({ item: each, linked = '' }) => {
      const [owner, tenants] = [owners.get(each), source.values.get(linked)];
      return owner && tenants && !tenants.has(owner) && !tenants.has(SOMEONE);
    });
    const evidence = `${source.link} names ${named.length} of ${counted(values.size, 'value')} in ${on}`;
    const why =
      (isDisputed ? "it would also reach other tenants' data" : doubtOf(lead, named, values.size, placement)) ??
      resources.problemWith({ connection: store.connection, keys });
    if (why) placement.doubt(open, { keys, why: `${evidence}, but ${why}.` });
    else {
      for (const each of resources.addTo(store, keys, evidence)) addLink(placement, each, source);
      used.push(source);
    }
  }
  return used;
}
