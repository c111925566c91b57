import canonicalize from 'canonicalize';
import type { Catalog, Target } from '../../catalog/catalog.js';
import { kindOf } from '../../stores/kinds.js';

/** One table, bucket or database that coverage reads whole, for all the targets in it. */
export interface Scan {
  readonly targets: readonly Target[];
  /** The target whose task makes the scan, and whose evidence holds the result. Absent if all are left alone. */
  readonly scanner?: Target;
}

const scopes = new WeakMap<Catalog, readonly (readonly Target[])[]>();

function scopesOf(catalog: Catalog): readonly (readonly Target[])[] {
  const known = scopes.get(catalog);
  if (known) return known;
  const byScope = new Map<string | undefined, Target[]>();
  for (const target of catalog.targets) {
    const { config, place } = target;
    const scope = kindOf(config).scanScope?.(config, place);
    const key = scope && canonicalize([config.kind, place.region ?? null, place.verifyRoleArn ?? null, scope]);
    if (key) byScope.set(key, [...(byScope.get(key) ?? []), target]);
  }
  scopes.set(catalog, [...byScope.values()]);
  return scopesOf(catalog);
}

export function scansOf(catalog: Catalog, isLeftAlone: (target: Target) => boolean = () => false): Scan[] {
  return scopesOf(catalog).map((targets) => ({ targets, scanner: targets.findLast((each) => !isLeftAlone(each)) }));
}

const DEFAULT_READS_PER_SECOND = 50_000;

/** The lowest that any of its resources sets. */
export function readsPerSecondOf({ targets }: Scan): number {
  const set = targets.flatMap(({ config }) => config.readsPerSecond ?? []);
  if (set.length > 0) return Math.min(...set);
  return kindOf((targets[0] as Target).config).reads?.perSecond ?? DEFAULT_READS_PER_SECOND;
}
