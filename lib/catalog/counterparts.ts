import { sameJson } from '../core/json.js';
import type { Catalog, Link, LinkUse, Target } from './catalog.js';

/** By the id of each target of one version: the targets of another that pick out the same data, its namesake first. */
export type Counterparts = ReadonlyMap<string, readonly Target[]>;

/** What may differ between two resources that are read through the same `verifySecret`. */
const NOT_ABOUT_DATA = new Set([
  ...['owner', 'derivedFrom', 'after', 'retain', 'mayBeEmpty', 'onReturn', 'ratePerSecond', 'readsPerSecond'],
  ...['description', 'secret', 'roleArn', 'tls', 'allowTriggers'],
]);

/** A database is known by its eraser's secret. If only that changes, the verifier still reads the same rows. */
function keysOf({ identity, config, place }: Target): string[] {
  if (!('verifySecret' in config)) return [identity];
  return [
    identity,
    JSON.stringify([place.replica, Object.entries(config).filter(([key]) => !NOT_ABOUT_DATA.has(key))]),
  ];
}

/** A table's or a function's name means something else in another account. */
function inOtherAccounts(a: Target, b: Target): boolean {
  const [one, other] = [a, b].map(({ place }) => place.roleArn?.split(':')[4]);
  return one !== undefined && other !== undefined && one !== other;
}

/** By resource, its uses of links in the order of its ways, each with its link. */
export function sourcesIn({ links, linkUses }: Catalog): Map<string, { use: LinkUse; link: Link }[]> {
  const byId = new Map(links.map((link) => [link.id, link]));
  const sources = new Map<string, { use: LinkUse; link: Link }[]>();
  for (const use of linkUses) {
    sources.set(use.resource, [...(sources.get(use.resource) ?? []), { use, link: byId.get(use.link) as Link }]);
  }
  return sources;
}

function match(from: Catalog, to: Catalog): Counterparts {
  const byKey = new Map<string, Target[]>();
  for (const target of to.targets) {
    for (const key of keysOf(target)) byKey.set(key, [...(byKey.get(key) ?? []), target]);
  }
  const pairs = new Map(
    from.targets.map((target) => {
      const alike = [...new Set(keysOf(target).flatMap((key) => byKey.get(key) ?? []))];
      const namesakeFirst = alike.sort((a, b) => Number(b.id === target.id) - Number(a.id === target.id));
      return [target.id, namesakeFirst.filter((other) => !inOtherAccounts(target, other))];
    }),
  );

  // A linked resource names the same data only if its sources do. Links can loop, so pairs are struck out until none fails.
  const [before, after] = [sourcesIn(from), sourcesIn(to)];
  const sameSources = (target: Target, other: Target): boolean =>
    (before.get(target.resource) ?? []).every(({ use, link }, position) => {
      const theirs = after.get(other.resource)?.[position];
      return (
        sameJson([use.way, link.field ?? null], [theirs?.use.way ?? null, theirs?.link.field ?? null]) &&
        pairs.get(link.resource)?.some(({ id }) => id === theirs?.link.resource)
      );
    });
  for (let struck = true; struck; ) {
    struck = false;
    for (const target of from.targets) {
      const candidates = pairs.get(target.id) ?? [];
      const left = candidates.filter((other) => sameSources(target, other));
      struck ||= left.length < candidates.length;
      pairs.set(target.id, left);
    }
  }
  return pairs;
}

const matched = new WeakMap<Catalog, WeakMap<Catalog, Counterparts>>();

export function counterpartsOf(from: Catalog, to: Catalog): Counterparts {
  const known = matched.get(from) ?? new WeakMap<Catalog, Counterparts>();
  const pairs = known.get(to) ?? match(from, to);
  matched.set(from, known.set(to, pairs));
  return pairs;
}

/** The link of `from` that collects the same values as this link of `to`. */
export function sameLinkIn(from: Catalog, to: Catalog, { resource, field }: Link): Link | undefined {
  const sources = counterpartsOf(to, from).get(resource) ?? [];
  return sources.flatMap(({ id }) => from.links.filter((link) => link.resource === id && link.field === field))[0];
}
