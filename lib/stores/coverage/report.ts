import { withStoreNames } from '../../core/store-names.js';
import { isSuspect } from './affixes.js';
import { BEYOND_A_SAMPLE, type CoverageReport, type Doubt, type Search, type Suspicion } from './coverage.js';
import type { ItemSource, Rule } from './items.js';
import { cut, isBare, shapeOf } from './shapes.js';
import { likelyId, suggestionFor } from './suggest.js';
import { dropExplained, type Group, MAX_ASKED_CHARACTERS, mergeSmall, type Tally } from './tally.js';

interface Scan {
  readonly source: ItemSource;
  readonly rules: readonly Rule[];
  readonly search: Search;
  readonly tally: Tally;
}

/** Once there are too many shapes, one with less than this share of the findings' items is listed under `*`. */
const SMALLEST_SHARE = 0.05;

const counted = (count: number, noun: string): string =>
  `${count.toLocaleString('en-US')} ${noun}${count === 1 ? '' : 's'}`;

function doubtsOf({ type, longer, samples = [] }: Group): Doubt[] | undefined {
  const named = type === 'linked' ? 'any' : 'all';
  const doubts: Doubt[] = [
    ...(longer?.length ? [{ tenants: longer }] : []),
    ...samples.map((sample): Doubt => ({ named, ...sample })),
  ];
  return doubts.length > 0 ? doubts : undefined;
}

function unaccounted({ source, search, tally }: Scan, group: Group, mentions: readonly Group[]): Suspicion {
  const { store, noun } = source;
  const { name, count, first } = group;
  // An item of this tenant's shows best where the id is.
  const [own] = mentions.filter(({ longer }) => !longer).concat(mentions);
  const likely = first && !own?.suggestion ? likelyId(first, tally.ids, search) : undefined;
  const holding = mentions.reduce((sum, each) => sum + each.count, 0);
  const isDeclarable = !/\{(tenant|alias\.)/.test(name);
  const problem = `No resource finds ${counted(count, noun)} in ${store}${holding ? `, and the tenant's id is in ${Math.min(holding, count)} of them` : ''}.`;
  const declare = isDeclarable && !holding ? " If they are no tenant's, declare them in noTenantData." : '';
  return {
    match: `${store}:${name}`,
    why: `${problem} Add a resource for them, or correct a locator.${declare}`,
    shape: own?.shape ?? (first && likely ? shapeOf(first, likely) : group.shape),
    count,
    examples: [...new Set([...(own?.examples ?? []), ...group.examples])].slice(0, 3),
    suggestion: own?.suggestion ?? (first && likely && suggestionFor(source, first, likely)),
    uncatalogued: (isDeclarable && !holding) || undefined,
  };
}

function described({ source: { store, noun } }: Scan, group: Group): Pick<Suspicion, 'match' | 'why' | 'uncatalogued'> {
  const { type, name, count, seen, samples = [] } = group;
  const items = `${counted(count, noun)} in ${store}`;
  if (type === 'linked') {
    const resources = [...new Set(samples.map(({ resource }) => resource))].join(' or ');
    const why = `Only the link of ${resources} could find ${items}, and no tenant's source item names any of a sample. Correct the link, or add a resource for them. If they are no tenant's, declare them in noTenantData.`;
    return { match: `${store}:${name}`, why, uncatalogued: true };
  }
  if (type === 'case') {
    const why = `The tenant's id is in ${items}, in another letter case. If your data layer folds ids, write {tenant|lower} or {tenant|upper} in the locator. If the id was mistyped, cancel. If they are another tenant's, attest that.`;
    return { match: `case:${store}:${name}`, why };
  }
  const what = seen?.placeholder.startsWith('{tenant') ? "The tenant's id" : `The tenant's ${seen?.placeholder}`;
  const fix =
    seen?.standing === 'declared'
      ? 'noTenantData declares them. Narrow that entry, and add a resource for them'
      : 'No resource finds them for this tenant. Add one';
  const why = `${what} is in ${seen?.on} of ${items}. ${fix}; set and member keep what others share. If they are not the tenant's, attest that.`;
  return { match: `id:${store}:${name}`, why };
}

function misread({ source: { store, namesOnly }, rules, tally }: Scan): Suspicion[] {
  return Object.entries(tally.affixes).flatMap(([position, affixes]) => {
    const { resource, tests } = rules[Number(position)] as Rule;
    const { longer = '', example = '' } = affixes;
    // With no fixed text, a locator reads every name in the account as a tenant's, so they have no affix in common.
    const readsAll = namesOnly && longer !== '' && tests.every(({ template }) => /^\{[^{}]+\}$/.test(template));
    if (tally.own[resource] || !(readsAll || isSuspect(affixes))) return [];
    return {
      match: `misread:${store}:${resource}`,
      resource,
      why: `${resource} finds nothing of the tenant's, and reads ${longer} as another tenant's id. Its locator may lack the text around the id, or a range such as {0..9}. Correct it. If that is another tenant, attest so.`,
      examples: [cut(example)],
      unless: [{ tenants: [longer], besideSubject: true }],
    };
  });
}

function nearlyMet({ source: { store, noun }, rules, tally }: Scan): Suspicion[] {
  return Object.entries(tally.nearMisses).flatMap(([position, example]) => {
    const { resource } = rules[Number(position)] as Rule;
    if (example === null) return [];
    return {
      match: `misread:${store}:${resource}`,
      resource,
      why: `${resource} finds nothing of any tenant's, yet the tenant's id is in one ${noun} that nearly fits. Correct its locator. If that is not the tenant's, attest so.`,
      examples: [example],
    };
  });
}

function findingsOf(scan: Scan): Suspicion[] {
  const { tally, search } = scan;
  dropExplained(tally);
  // DynamoDB drops a set with its last member, so the items of one shape need not all have it.
  const isKept = (name: string): boolean =>
    tally.kept.includes(name) || (tally.hasBareHolders === true && isBare(name));
  const isAccounted = ({ type, name, isBorneOut }: Group): boolean =>
    type === 'linked' ? Boolean(isBorneOut) : type === 'unaccounted' && isKept(name);
  tally.groups = tally.groups.filter((group) => !isAccounted(group));
  const total = tally.groups.reduce((sum, { count }) => sum + count, 0);
  if (tally.isCrowded) mergeSmall(tally, (count) => count >= total * SMALLEST_SHARE);

  const groups = tally.groups.toSorted((a, b) => b.count - a.count);
  const shapes = groups.filter(({ type }) => type === 'unaccounted');
  const isWithin = (group: Group, shape: Group): boolean =>
    group.name === shape.name && group.seen?.standing === 'unaccounted';
  const others = groups.filter((group) => !shapes.some((shape) => group === shape || isWithin(group, shape)));
  return [
    ...shapes.map((shape) =>
      unaccounted(
        scan,
        shape,
        groups.filter((group) => isWithin(group, shape)),
      ),
    ),
    ...others.map((group) => {
      const { shape, count, examples, suggestion } = group;
      return { ...described(scan, group), shape, count, examples, suggestion, unless: doubtsOf(group) };
    }),
    ...(search.hasErased ? [] : [...misread(scan), ...nearlyMet(scan)]),
  ];
}

export function reportOf(scan: Scan): CoverageReport {
  const { source, rules, tally } = scan;
  const unproven = Object.entries(tally.unseen).flatMap(([position, fields]) => {
    const { resource } = rules[Number(position)] as Rule;
    const why = `No ${source.noun} of ${resource} has a field named ${fields.join(' or ')}. Correct the name in its set, or in the link to it.`;
    return fields.length > 0 ? [[resource, why] as const] : [];
  });
  const misspelt = Object.entries(tally.sets).flatMap(([position, other]) => {
    const { resource } = rules[Number(position)] as Rule;
    const why = `No ${source.noun} has the set or list that ${resource} names, and the tenant is in ${other}. Correct the name.`;
    return other === true ? [] : [[resource, withStoreNames(why)] as const];
  });
  const isSampled = tally.askedCharacters > MAX_ASKED_CHARACTERS;
  return {
    findings: findingsOf(scan),
    items: tally.items,
    // No tenant may have a container of its own just now. A misspelt name shows in the search.
    hasStructure: source.namesOnly,
    own: source.mayLag ? {} : tally.own,
    unproven: Object.fromEntries([...unproven, ...misspelt]),
    declared: tally.declared || undefined,
    notSearched: [...source.notSearched, ...(isSampled ? [BEYOND_A_SAMPLE] : [])],
  };
}
