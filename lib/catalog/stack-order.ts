import { kindOf } from '../stores/kinds.js';
import { ownStoresOf } from './declared-keys.js';
import type { CatalogDocument } from './document.js';

type Resources = CatalogDocument['resources'];

function awaitedBy(name: string, resources: Resources): Set<string> {
  const awaited = new Set([name]);
  for (const each of awaited) {
    const { after = [], derivedFrom = [] } = resources[each] ?? {};
    for (const earlier of [...after, ...derivedFrom]) awaited.add(earlier);
  }
  return awaited;
}

/**
 * Puts each stack after the tenant's own tables, buckets and indexes, unless the catalog says the opposite. A stack
 * cannot delete a bucket that holds objects, and the backup that DynamoDB takes of a deleted table should be empty.
 */
export function withStacksLast(written: Resources): Resources {
  const resources = { ...written };
  const names = Object.keys(written).sort();
  const silos = names.filter((name) => written[name] && !written[name].retain && ownStoresOf(written[name]).length > 0);
  for (const name of names) {
    const config = written[name];
    if (!config || !kindOf(config).holdsStores) continue;
    const earlier = silos.filter((silo) => !awaitedBy(silo, resources).has(name));
    resources[name] = { ...config, after: [...(config.after ?? []), ...earlier] };
  }
  return resources;
}
