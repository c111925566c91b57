// Loading a format 1 catalog needs this, so it must not import the kinds.
import type { JsonObject } from '../core/json.js';
import type { Locator, Way } from '../stores/kind.js';
import type { LinkSource } from '../stores/links.js';
import { testsOf } from '../stores/shared/key-tests.js';
import { linkIn, type Part, parseTemplate } from '../stores/shared/template.js';
import type { LinkUse } from './catalog.js';
import type { Content, StoredLink } from './format.js';
import { hashOf } from './ids.js';

/** What links need to know of a resource. */
export interface Linkable {
  readonly ways: readonly Way[];
  /** Absent if its kind cannot be a source. */
  readonly table?: JsonObject;
  /** It has `set` or `member`. */
  readonly keepsItems?: boolean;
}

export type Linkables = ReadonlyMap<string, Linkable>;

const ID_LENGTH = 12;

/** Undefined for a direct way. */
export function sourceOf(way: Way): LinkSource | undefined {
  if ('through' in way) return { resource: way.through };
  const link = linkIn(way.template);
  return link && { resource: link.resource, field: link.field };
}

export function partsOf(locator: Locator): Part[] {
  return testsOf(locator).flatMap(({ template }) => parseTemplate(template));
}

export function holds(way: Way, type: Part['type']): boolean {
  return 'template' in way && partsOf(way).some((part) => part.type === type);
}

export function sourceTablesOf({ ways }: Linkable, resources: Linkables): JsonObject[] {
  return ways.map((way) => resources.get(sourceOf(way)?.resource ?? '')?.table).filter((table) => table !== undefined);
}

/** For each resource, the resources with a way that it is the source of. */
export function dependantsOf(resources: Linkables, counts: (way: Way) => boolean): Map<string, string[]> {
  const dependants = new Map([...resources.keys()].map((name): [string, string[]] => [name, []]));
  for (const [name, { ways }] of resources) {
    for (const way of ways.filter(counts)) dependants.get(sourceOf(way)?.resource ?? '')?.push(name);
  }
  return dependants;
}

/** `start`, and all that depend on them, directly or not. */
export function reachedFrom(start: Iterable<string>, dependants: ReadonlyMap<string, readonly string[]>): Set<string> {
  const reached = new Set(start);
  for (const name of reached) for (const dependant of dependants.get(name) ?? []) reached.add(dependant);
  return reached;
}

/** The resources with a way that does not `have` something itself, and whose source, if any, lacks it too. */
export function lacking(resources: Linkables, have: (way: Way) => boolean): Set<string> {
  const roots = [...resources].filter(([, { ways }]) => ways.some((way) => !have(way) && !sourceOf(way)));
  return reachedFrom(
    roots.map(([name]) => name),
    dependantsOf(resources, (way) => !have(way)),
  );
}

function placeOf(way: Way, link: string): string | undefined {
  if ('through' in way) return hashOf({ through: link }, ID_LENGTH);
  if (holds(way, 'tenant') || holds(way, 'alias')) return undefined;
  const { space, parts, match, where } = way;
  const template = parseTemplate(way.template).map((part) => (part.type === 'link' ? 'link' : part));
  const and = way.and?.map((test) => ({
    space: test.space,
    template: parseTemplate(test.template),
    match: test.match,
  }));
  return hashOf({ space, parts: parts && [...parts].sort(), template, match, where, and }, ID_LENGTH);
}

export function linksOf(resources: Linkables): Pick<Content, 'links' | 'linkUses' | 'placeLists'> {
  const sources = new Map<string, LinkSource>();
  const linkUses: LinkUse[] = [];
  const inputs = new Map<string, (string | null)[]>();
  const placesInto = new Map<string, Set<string>>();
  const tableKey = (name: string): string => hashOf(resources.get(name)?.table ?? null, 32);

  for (const resource of [...resources.keys()].sort()) {
    const { ways, keepsItems } = resources.get(resource) as Linkable;
    const places = placesInto.get(tableKey(resource)) ?? new Set();
    placesInto.set(tableKey(resource), places);
    const used = ways.map((way, position) => {
      const source = sourceOf(way);
      if (!source) return null;
      const link = hashOf({ ...source, table: resources.get(source.resource)?.table }, ID_LENGTH);
      const located = placeOf(way, link);
      // A shared value is not overwritten either. Such a way says nothing of ownership, so its place is its own.
      const place = located && keepsItems ? hashOf({ resource, located }, ID_LENGTH) : located;
      sources.set(link, source);
      if (place && !keepsItems) places.add(place);
      linkUses.push({ resource, way: position, link, place, match: 'through' in way ? 'through' : way.match });
      return link;
    });
    inputs.set(resource, used);
  }

  const tables = [...new Set([...sources.values()].map(({ resource }) => tableKey(resource)))];
  const links = [...sources].map(
    ([id, source]): StoredLink => ({
      id,
      ...source,
      inputs: inputs.get(source.resource) ?? [],
      placeList: tables.indexOf(tableKey(source.resource)),
    }),
  );
  return { links, linkUses, placeLists: tables.map((table) => [...(placesInto.get(table) ?? [])].sort()) };
}
