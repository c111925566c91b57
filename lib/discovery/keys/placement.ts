import type { TenantIdFormat } from '../../core/tenant-id.js';
import { type Fit, fitterOf, keepsItem } from '../../stores/coverage/fits.js';
import type { Item, Rule } from '../../stores/coverage/items.js';
import type { Tenancy } from '../../stores/coverage/reading.js';
import { shapeNamer } from '../../stores/coverage/shapes.js';
import type { Keys } from '../draft.js';
import { type KeyStore, NOBODY } from './store.js';

export interface Found extends Fit {
  readonly item: Item;
}

/** A resource that the data suggests, and why it was not added. */
export interface Doubt {
  readonly keys?: Keys;
  readonly why: string;
}

/** Stands for the owner where a locator reads only an alias, or a link's source was not read. */
export const SOMEONE = '';

/** Which of one store's items the resources so far account for. */
export class Placement {
  readonly store: KeyStore;
  /** All but those that `noTenantData` declares. */
  items: readonly Item[];
  readonly rules: Rule[] = [];
  /** The tenant that a locator without a link gives each item to, in lower case. */
  readonly owners = new Map<Item, string>();
  /** The tenants whose source items name each item. None, for an orphan among items that are named. */
  readonly linked = new Map<Item, ReadonlySet<string>>();
  /** Only a link with no text around it fits them, and its source was not read. */
  readonly assumed = new Set<Item>();
  /** The sets of each item that `member` covers. An item under `set` has none. */
  readonly kept = new Map<Item, string[]>();
  /** The items that each resource erases. */
  readonly found = new Map<string, Item[]>();
  readonly doubts = new Map<Item, Doubt>();
  readonly tenancy: Tenancy;

  constructor(store: KeyStore, tenantIds: TenantIdFormat) {
    this.store = store;
    this.items = store.items;
    this.tenancy = { subject: NOBODY, tenantIds };
  }

  fitting(rule: Rule): Found[] {
    const fitter = fitterOf(rule, this.tenancy);
    return this.items.flatMap((item) => {
      const fit = fitter(item);
      return fit ? { ...fit, item } : [];
    });
  }

  isPlaced(item: Item): boolean {
    return this.owners.has(item) || this.linked.has(item);
  }

  tenantsOf(item: Item): readonly string[] {
    const owner = this.owners.get(item);
    return owner === undefined ? [...(this.linked.get(item) ?? [])] : [owner];
  }

  /** For a rule without a link, or one that keeps its items. */
  add(rule: Rule): void {
    this.rules.push(rule);
    const fits = this.fitting(rule);
    if (keepsItem(rule)) {
      for (const { item } of fits) this.kept.set(item, [...(this.kept.get(item) ?? []), rule.member?.on ?? '']);
      return;
    }
    const byAlias = rule.tests.some(({ template }) => template.includes('{alias.'));
    for (const { item, ids } of fits) {
      if (!this.owners.has(item)) this.owners.set(item, byAlias ? SOMEONE : (ids[0] ?? SOMEONE).toLowerCase());
    }
    this.found.set(
      rule.resource,
      fits.map(({ item }) => item),
    );
  }

  /** The first doubt about an item is the best suggestion for it. */
  doubt(items: readonly Item[], doubt: Doubt): void {
    for (const item of items) {
      const earlier = this.doubts.get(item);
      if (!earlier || (doubt.keys && !earlier.keys)) this.doubts.set(item, doubt);
    }
  }

  /** What `noTenantData` would declare an item by. */
  keyOf(item: Item): string {
    return this.store.naming?.(item, this.rules).key ?? item.key;
  }

  /** Names shapes as coverage does, by the resources so far. */
  namer(): (item: Item) => string {
    const byKey = shapeNamer(this.rules, this.tenancy);
    return (item) => this.store.naming?.(item, this.rules).name ?? byKey(item);
  }
}
