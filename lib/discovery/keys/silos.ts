// A table, a bucket or an index that is named after one tenant, and holds no other's data.
import { textsOf } from '../../stores/coverage/fits.js';
import { readerOf, type Tenancy } from '../../stores/coverage/reading.js';
import type { Keys } from '../draft.js';
import { isCommon, type KnownIds } from './known-ids.js';
import type { Placement } from './placement.js';
import type { Resources } from './resources.js';
import { sightingsIn } from './sightings.js';

const idIn = (name: string, template: string, tenancy: Tenancy): string | undefined =>
  readerOf({ template, match: 'exact' }, tenancy)(name)?.ids[0];

/** Whether some place that says whose an item is holds the id of any tenant but this one. */
function isPooled({ store, items, tenancy }: Placement, own: string, ids: KnownIds): boolean {
  return sightingsIn(store, items, ids, tenancy.tenantIds)
    .filter(({ on, word, isMember }) => !isMember && (word || store.primary.includes(on)))
    .some((test) => {
      const read = readerOf(test, tenancy);
      const others = (text: string): boolean =>
        read(text)?.ids.some((id) => id.toLowerCase() !== own.toLowerCase()) ?? false;
      return items.some((item) => textsOf(item, test.on).some(others));
    });
}

function isCovered(placement: Placement, ids: KnownIds, { configs }: Resources): boolean {
  const { field = '', names = [], keys } = placement.store.container ?? {};
  return (Object.values(configs) as unknown as Keys[]).some((config) => {
    if (config.kind !== keys?.kind || config.url !== keys?.url) return false;
    const found = names.map((name) => idIn(name, String(config[field]), placement.tenancy));
    return found.every(Boolean) && (found.length > 1 || !isPooled(placement, found[0] ?? '', ids));
  });
}

function addSilo(placement: Placement, all: readonly Placement[], ids: KnownIds, resources: Resources): void {
  const { store, tenancy, rules } = placement;
  const { field = '', names: [name = '', second] = [], keys: common } = store.container ?? {};
  const [at] = ids.in(name);
  if (!at || second || rules.length > 0 || isPooled(placement, at.id, ids)) return;

  const [before, after] = [name.slice(0, at.start), name.slice(at.end)];
  // These names cannot hold a capital, so the ids that have one are folded.
  const isFolded = field !== 'table' && ids.examples.some((id) => id !== id.toLowerCase());
  const template = before + (isFolded ? '{tenant|lower}' : at.placeholder) + after;
  const keys = { ...common, [field]: template };
  const alike = all
    .flatMap(({ store: { container } }) => (container?.field === field ? container.names : []))
    .filter((each) => idIn(each, template, tenancy));
  const isDoubtful =
    (before + after === '' || isCommon(at.id) || (after !== '' && alike.length < 2)) &&
    'nothing else shows that each tenant has one';
  const why = isDoubtful || resources.problemWith({ keys });
  const evidence = `one ${field} is named after a known tenant, and no other was seen in it`;
  if (why) {
    const suggestion = {
      keys: { [field]: template },
      why: `This ${field} is named after a tenant, but ${why}. This resource would drop it whole.`,
    };
    placement.doubt(placement.items, suggestion);
    return;
  }
  resources.add(`${before}${after}`.replace(/[-_.]{2}/, '-'), { keys, evidence: `${evidence}; it is dropped whole` });
}

/** Adds a resource for each family of them, and returns the other stores. */
export function withoutSilos(placements: readonly Placement[], ids: KnownIds, resources: Resources): Placement[] {
  const nameOf = ({ store }: Placement): string => store.container?.names[0] ?? '';
  // The shortest first, so that `docs-acme-test` is read by `docs-{tenant}`.
  for (const each of placements.toSorted((a, b) => nameOf(a).length - nameOf(b).length)) {
    if (!isCovered(each, ids, resources)) addSilo(each, placements, ids, resources);
  }
  return placements.filter((each) => each.rules.length > 0 || !isCovered(each, ids, resources));
}
