import canonicalize from 'canonicalize';
import type { Catalog, Target } from '../../catalog/catalog.js';
import { digestOf } from '../../evidence/audit.js';
import { kindOf } from '../../stores/kinds.js';

/** One table, bucket or database that coverage reads whole, for all the targets in it. */
export interface Scan {
  /** The same in every catalog that names the store. */
  readonly key: string;
  readonly targets: readonly Target[];
  /** The target whose task makes the scan, and whose evidence holds the result. Absent if all are left alone. */
  readonly scanner?: Target;
}

const scopes = new WeakMap<Catalog, ReadonlyMap<string, Scan>>();

function scopeOf({ config }: Target, place: Target['place']): string | undefined {
  const scope = kindOf(config).scanScope?.(config, place);
  return scope && canonicalize([config.kind, place.region ?? null, place.verifyRoleArn ?? null, scope]);
}

/** By the id of each target that is searched. */
function scopesOf(catalog: Catalog): ReadonlyMap<string, Scan> {
  const known = scopes.get(catalog);
  if (known) return known;
  const byScope = new Map<string, Target[]>();
  for (const target of catalog.targets) {
    const key = scopeOf(target, target.place);
    if (key && !byScope.get(key)?.push(target)) byScope.set(key, [target]);
  }
  const scans = [...byScope].map(([scope, targets]) => ({ key: digestOf(scope), targets }));
  scopes.set(catalog, new Map(scans.flatMap((scan) => scan.targets.map(({ id }) => [id, scan]))));
  return scopesOf(catalog);
}

/** Those that read any of `among`. */
export function scansOf(
  catalog: Catalog,
  isLeftAlone: (target: Target) => boolean = () => false,
  among: readonly Target[] = catalog.targets,
): Scan[] {
  const scans = new Set(among.flatMap(({ id }) => scopesOf(catalog).get(id) ?? []));
  return [...scans].map((scan) => ({ ...scan, scanner: scan.targets.findLast((each) => !isLeftAlone(each)) }));
}

const DEFAULT_READS_PER_SECOND = 50_000;

/** The lowest that any of its resources sets. */
export function readsPerSecondOf({ targets }: Pick<Scan, 'targets'>): number {
  const set = targets.flatMap(({ config }) => config.readsPerSecond ?? []);
  if (set.length > 0) return Math.min(...set);
  return kindOf((targets[0] as Target).config).reads?.perSecond ?? DEFAULT_READS_PER_SECOND;
}

/** A table or bucket whose scans jobs share. */
export interface SharedStore {
  /** The same in every catalog that names the store. */
  readonly key: string;
  readonly targets: readonly Target[];
  readonly readsPerSecond: number;
  /** The cost of one scan from which it is large. */
  readonly largeAt: number;
}

const sharedStores = new WeakMap<Catalog, ReadonlyMap<string, SharedStore>>();

function sharedStoresOf(catalog: Catalog): ReadonlyMap<string, SharedStore> {
  const byKey = new Map<string, { readonly largeAt: number; readonly targets: Target[] }>();
  for (const target of catalog.targets) {
    const { largeAt } = kindOf(target.config).sharedScan?.(target.config, target.place) ?? {};
    if (largeAt === undefined) continue;
    // Coverage may pass over a replica, but its inspection still scans it.
    const key = digestOf(scopeOf(target, target.place) ?? scopeOf(target, { ...target.place, replica: undefined }));
    if (!byKey.get(key)?.targets.push(target)) byKey.set(key, { largeAt, targets: [target] });
  }
  return new Map(
    [...byKey].flatMap(([key, store]) => {
      const shared = { ...store, key, readsPerSecond: readsPerSecondOf(store) };
      return store.targets.map(({ id }) => [id, shared]);
    }),
  );
}

export function sharedStoreOf(catalog: Catalog, { id }: Target): SharedStore | undefined {
  const known = sharedStores.get(catalog) ?? sharedStoresOf(catalog);
  sharedStores.set(catalog, known);
  return known.get(id);
}

/** At most this many of a round's inspections need a scan of the store. One of a survey's also searches it. */
export function tasksThatScan(
  catalog: Catalog,
  { targets }: SharedStore,
  isSurvey: boolean,
  isLeftAlone: (target: Target) => boolean,
): number {
  const scanners = isSurvey ? scansOf(catalog, isLeftAlone, targets).map(({ scanner }) => scanner) : [];
  const scans = (target: Target): boolean | undefined =>
    scanners.includes(target) || kindOf(target.config).sharedScan?.(target.config, target.place)?.findsItems;
  return targets.filter((target) => !isLeftAlone(target) && scans(target)).length;
}
