import type { Catalog, Target } from '../../catalog/catalog.js';
import { declaredKeysIn, keyTestsIn } from '../../catalog/declared-keys.js';
import { isoTime } from '../../core/clock.js';
import { kindOf } from '../../stores/kinds.js';
import { evidenceOf } from '../model/evidence.js';
import { scansOf } from '../model/scans.js';
import type { JobRecords } from '../records.js';

/** One table, bucket, database or the like, with the resources that are in it. */
export interface StoreView {
  /** From the catalog. A database goes by the name of its secret. */
  readonly name: string;
  readonly kind: string;
  readonly resources: readonly string[];
  /** The entries of `noTenantData` that apply to it. */
  readonly declared: readonly { readonly match: string; readonly reason: string }[];
  /** The last search of the whole store. `ownerless` counts the items that no locator gives to anyone. */
  readonly search?: { readonly at: string; readonly items: number; readonly ownerless?: number };
}

function nameOf({ config, place, id }: Target): string {
  const kind = kindOf(config);
  const scope = kind.scanScope?.(config, place);
  if (!scope) return id;
  const [name = config.kind] = Object.values(scope).filter((value) => typeof value === 'string');
  const short = name.replace(/^arn:.*:secret:/, '').replace(new RegExp(`^${config.kind}:(?=.)`), '');
  return place.region ? `${short} in ${place.region}` : short;
}

function declares(match: string, { config }: Target): boolean {
  const keys = declaredKeysIn(match);
  if (keys) return keyTestsIn(keys, config).length > 0;
  // A table's name does not say which database it is in.
  return kindOf(config).findingName !== undefined && match.startsWith(`${config.kind}:`);
}

/** Each target is in exactly one. */
export function storesOf(records: JobRecords, catalog: Catalog): StoreView[] {
  const scanOf = new Map(scansOf(catalog).flatMap(({ targets }) => targets.map((target) => [target, targets])));
  return [...new Set(catalog.targets.map((target) => scanOf.get(target) ?? [target]))].map((targets) => {
    const first = targets[0] as Target;
    const searched = targets.flatMap((target) => evidenceOf(records, target).searched ?? []).at(-1);
    return {
      name: nameOf(first),
      kind: first.config.kind,
      resources: targets.map(({ id }) => id),
      declared: catalog.noTenantData.filter(({ match }) => targets.some((target) => declares(match, target))),
      search:
        searched && 'items' in searched
          ? { at: isoTime(searched.at), items: searched.items, ownerless: searched.ownerless || undefined }
          : undefined,
    };
  });
}
