import { isDeclared } from '../../catalog/declared.js';
import { keepsItem } from '../../stores/coverage/fits.js';
import type { Rule } from '../../stores/coverage/items.js';
import { WORDS_FOR_TENANT } from '../../stores/coverage/names.js';
import { linkIn, written } from '../../stores/shared/template.js';
import type { Draft, DraftContext } from '../draft.js';
import { learnIds, placeById } from './by-id.js';
import { addLink, placeByLink } from './by-link.js';
import { askAboutCopies } from './copies.js';
import { formatOf, KnownIds } from './known-ids.js';
import { sourcesIn } from './link-sources.js';
import { Placement } from './placement.js';
import { questionsAbout } from './questions.js';
import { Resources } from './resources.js';
import { sightingsIn } from './sightings.js';
import { withoutSilos } from './silos.js';
import type { KeyStore, Reach } from './store.js';

/** How many links in a row are followed. */
const LINK_DEPTH = 4;

function linkOf(rule: Rule): string | undefined {
  const [link] = keepsItem(rule) ? [] : rule.tests.flatMap(({ template }) => linkIn(template) ?? []);
  return link && written(link);
}

/** Applies what the catalog has already, and returns its links, which need the other stores. */
function applyCatalog(placement: Placement, { existing }: DraftContext): Rule[] {
  const { store } = placement;
  const rules = Object.entries(existing?.resources ?? {}).flatMap(([name, config]) => store.rulesOf(name, config));
  const noTenantData = existing?.noTenantData ?? [];
  placement.items = store.items.filter((item) => {
    const key = store.naming?.(item, rules).key ?? item.key;
    return !isDeclared({ noTenantData }, `${store.store}:${key}`);
  });
  for (const rule of rules.filter((each) => !linkOf(each))) placement.add(rule);
  return rules.filter(linkOf);
}

/** Of `TENANT#42` and `CUSTOMER#42`, only one can mean the tenant. */
function wordForTenant(placements: readonly Placement[], ids: KnownIds): string | undefined {
  const seen = placements.flatMap(({ store, items, tenancy }) => sightingsIn(store, items, ids, tenancy.tenantIds));
  return WORDS_FOR_TENANT.find((word) => word !== 't' && seen.some((each) => each.word === word));
}

export interface KeyStores {
  readonly stores: readonly KeyStore[];
  /** The ids of some tenants that have data. */
  readonly examples: readonly string[];
  /** What this run has drafted of a database. */
  readonly database?: Draft;
}

/** `answered` are the database's questions about object keys that this draft settles. */
export async function draftKeys(
  { stores, examples, database }: KeyStores,
  context: DraftContext,
  reach: Reach,
): Promise<Draft & { readonly answered: readonly string[] }> {
  const { existing, names } = context;
  const tenantIds = existing?.policy.tenantIds ?? (database ? (database.tenantIds ?? 'text') : formatOf(examples));
  const resources = new Resources(context, database?.resources ?? [], tenantIds);
  const ids = new KnownIds(examples);
  const all = stores.map((store) => new Placement(store, tenantIds));
  const links = all.flatMap((placement) => applyCatalog(placement, context).map((rule) => ({ placement, rule })));
  const sourcesNow = (): ReturnType<typeof sourcesIn> => sourcesIn(all, database?.objectKeys ?? [], ids);
  for (const { placement, rule } of links) addLink(placement, rule, sourcesNow().get(linkOf(rule) ?? ''));

  const placements = withoutSilos(all, ids, resources);
  // The examples show the first locators, and those show every other tenant, who may have keys of other shapes.
  for (const each of existing ? placements : []) learnIds(each, ids);
  const drafting = { ids, resources, word: wordForTenant(placements, ids) };
  for (const each of placements) placeById(each, drafting, 'owners');
  for (const each of placements) learnIds(each, ids);
  for (const each of placements) placeById(each, drafting, 'owners');

  const answered: string[] = [];
  for (let depth = 0; depth < LINK_DEPTH; depth++) {
    const sources = [...sourcesNow().values()];
    const used = placements.flatMap((each) => placeByLink(each, sources, resources));
    answered.push(...used.flatMap(({ column }) => column ?? []));
    if (used.length === 0) break;
  }
  for (const each of placements) placeById(each, drafting, 'members');

  const asked = placements.map((each) => questionsAbout(each, ids, names));
  for (const each of placements) asked.push(await askAboutCopies(each, resources, reach, existing));
  return {
    resources: resources.added,
    open: asked.flatMap(({ open }) => open),
    advice: [...stores.flatMap(({ advice }) => advice ?? []), ...asked.flatMap(({ advice }) => advice)],
    tenantIds: tenantIds === 'text' ? undefined : tenantIds,
    answered,
  };
}
