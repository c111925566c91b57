import type { CommonConfig } from '../kind.js';
import type { Values } from '../links.js';
import type { StoreContext } from '../store.js';
import { fitsAnyTenant, type KeyShape } from './key-shapes.js';
import {
  canConflict,
  conflictMessage,
  fitsSubject,
  type ItemShape,
  itemConflictFinder,
  linkValueReader,
  sharedValues,
} from './ownership.js';
import { isPlaceholder, linkIn, parseTemplate, sharedPrefix } from './template.js';

/** How one resource locates items. */
export interface Way<Item> extends ItemShape<Item> {
  readonly resource: string;
  /** Among the resource's ways. By default 0. */
  readonly position?: number;
  /** Ways with an equal space test the same key or attribute. */
  readonly space: string;
  /** One value locates one item at most. */
  readonly isUnique: boolean;
}

export interface Claimed<Item> {
  /** The items that may be erased. */
  readonly own: Item[];
  /** Why some of the others block the job, and the fix. */
  readonly conflict?: string;
}

type Context = Pick<StoreContext<CommonConfig>, 'peers' | 'subject' | 'tenantIds' | 'links' | 'spared' | 'isDeclared'>;

/** `{tenant}:` reads `order:{orders.id}` as a tenant named `order` whatever the value is, so it shows no owner. */
function readsFixedTextAsId(rival: KeyShape, own: KeyShape, { tenantIds }: Context): boolean {
  const startsWithId = rival.match === 'prefix' && parseTemplate(rival.template).slice(0, 1).some(isPlaceholder);
  return startsWithId && fitsAnyTenant(rival, tenantIds)(sharedPrefix(own.template));
}

/** Decides whose the items are that one resource locates, given the other resources of the same table or database. */
export class Claims<Item> {
  /** The other ways that have a say in that. */
  readonly rivals: readonly Way<Item>[];
  private readonly way: Way<Item>;
  private readonly others: readonly Way<Item>[];
  private readonly context: Context;
  private readonly findingName: (item: Item) => string;

  /** `findingName` gives the name by which `noTenantData` would declare an item. */
  constructor(way: Way<Item>, others: readonly Way<Item>[], findingName: (item: Item) => string, context: Context) {
    this.way = way;
    this.others = others;
    this.context = context;
    this.findingName = findingName;
    this.rivals = others.filter((other) => {
      if (!canConflict(way) || (other.space === way.space && readsFixedTextAsId(other, way, context))) return false;
      const namesTenant = parseTemplate(other.template).some(({ type }) => type === 'tenant' || type === 'alias');
      return namesTenant || (this.isLinked && (other.isUnique || this.mustKeep(other)));
    });
  }

  get isLinked(): boolean {
    return linkIn(this.way.template) !== undefined;
  }

  /** The link's values that may be erased. A direct locator has none. */
  ownValues(): Values | undefined {
    return this.valuesOf(this.way);
  }

  sharedValues(way: Way<Item> = this.way): Values {
    return sharedValues(this.context.links, way.resource, way.position ?? 0);
  }

  /** The items that the locator finds for the tenant, with one of `values` if it has a link. */
  async located(
    items: readonly Item[],
    values: Values | undefined,
    signal: AbortSignal,
    way: Way<Item> = this.way,
  ): Promise<Item[]> {
    const keys = items.map((item) => way.keyOf(item));
    if (!values) {
      const fits = fitsSubject(way, this.context.subject);
      return items.filter((_, n) => keys[n] !== undefined && fits(keys[n]));
    }
    const valueIn = linkValueReader(way, this.context.subject);
    const held = keys.map((key) => (key === undefined ? undefined : valueIn(key)));
    const asked = [...new Set(held.flatMap((value) => value ?? []))];
    const known = asked.length > 0 ? await values.has(asked, signal) : new Set<string>();
    return items.filter((_, n) => held[n] !== undefined && known.has(held[n]));
  }

  /** The items that the locator gives to some tenant. */
  anyones(items: readonly Item[]): Item[] {
    const { way, context } = this;
    const fits = fitsAnyTenant(way, context.tenantIds);
    const lookalikes = this.others
      .filter((other) => linkIn(other.template) && other.space === way.space && readsFixedTextAsId(way, other, context))
      .map((other) => fitsAnyTenant(other, context.tenantIds));
    return items.filter((item) => {
      const key = way.keyOf(item) ?? '';
      return fits(key) && !lookalikes.some((isLookalike) => isLookalike(key));
    });
  }

  /** Leaves out the items that a locator with no link gives to the tenant. Only the rest can be shared. */
  foundOnlyByLink(items: readonly Item[]): Item[] {
    const direct = [this.way, ...this.rivals]
      .filter(({ template }) => !linkIn(template))
      .map((way) => ({ way, fits: fitsSubject(way, this.context.subject) }));
    return items.filter((item) => {
      return !direct.some(({ way, fits }) => fits(way.keyOf(item) ?? '') && !way.isOtherGeneration?.(item));
    });
  }

  /** Sorts items that were located with the tenant's own values. Shared items are neither own nor conflicts. */
  async claim(located: Item[], signal: AbortSignal): Promise<Claimed<Item>> {
    let { own, conflict } = this.withoutDeclared(located);
    if (!canConflict(this.way)) return { own, conflict };
    const { resource } = this.way;
    const leave = (items: readonly Item[], why?: (count: number) => string): void => {
      const left = new Set(items);
      own = own.filter((item) => !left.has(item));
      if (items.length > 0) conflict ??= why?.(items.length);
    };

    for (const rival of this.rivals.filter(({ template, isUnique }) => isUnique && linkIn(template))) {
      leave(await this.located(this.foundOnlyByLink(own), this.sharedValues(rival), signal, rival));
    }
    const rivalOf = itemConflictFinder([this.way, ...this.rivals], this.context);
    const [template = ''] = own.flatMap((item) => rivalOf(item) ?? []);
    leave(
      own.filter((item) => rivalOf(item) !== undefined),
      (count) => conflictMessage({ resource, count, noun: 'item', template }),
    );
    if (!this.isLinked) return { own, conflict };

    // The catalog cannot prove where a link leads, so retained items are protected here.
    const leadsTo = (what: string) => (count: number) =>
      `${resource} leads, through its link, to at least ${count} of the items that ${what}. Correct the link or the catalog, then resume.`;
    for (const rival of this.rivals.filter((each) => this.mustKeep(each))) {
      leave(await this.located(own, this.valuesOf(rival), signal, rival), leadsTo(`${rival.resource} must keep`));
    }
    const { unowned, found } = await this.inOthersFolders(own, signal);
    leave(unowned.filter((item) => found.has(item)));
    leave(
      unowned.filter((item) => !found.has(item)),
      leadsTo("another resource's link puts under someone else's value"),
    );
    return { own, conflict };
  }

  /**
   * A row may name any key, such as `projects/7/a` where `projects/{projects.id}/` gives that to whoever has project 7.
   * `found` holds those whose value is shared with the tenant.
   */
  private async inOthersFolders(items: Item[], signal: AbortSignal): Promise<{ unowned: Item[]; found: Set<Item> }> {
    const { way, context } = this;
    const [unowned, owned, found] = [new Set<Item>(), new Set<Item>(), new Set<Item>()];
    for (const other of this.others) {
      const isNarrower = sharedPrefix(other.template).length > sharedPrefix(way.template).length;
      if (other.match !== 'prefix' || !linkIn(other.template) || !isNarrower) continue;
      const fits = fitsSubject(other, context.subject);
      const inside = this.foundOnlyByLink(items).filter(
        (item) => other.keyOf(item) === way.keyOf(item) && fits(way.keyOf(item) ?? ''),
      );
      for (const item of inside) unowned.add(item);
      for (const item of await this.located(inside, this.valuesOf(other), signal, other)) owned.add(item);
      for (const item of await this.located(inside, this.sharedValues(other), signal, other)) found.add(item);
    }
    return { unowned: [...unowned].filter((item) => !owned.has(item)), found };
  }

  /** A link, an index or an attribute can lead to a declared key, which the catalog cannot foresee. */
  withoutDeclared(items: readonly Item[]): Claimed<Item> {
    const own = items.filter((item) => !this.context.isDeclared(this.findingName(item)));
    if (own.length === items.length) return { own };
    const [route, fix] = this.isLinked ? [', through its link,', 'link'] : ['', 'items'];
    const conflict = `${this.way.resource} leads${route} to at least ${items.length - own.length} of the items that noTenantData declares. Correct the ${fix} or the catalog, then resume.`;
    return { own, conflict };
  }

  /** The verifier's `spared` leaves out what is retained, yet the job must block on that before it erases. */
  private mustKeep({ resource }: Way<Item>): boolean {
    const { spared, peers } = this.context;
    return spared.includes(resource) || Boolean(peers[resource]?.retain && !peers[this.way.resource]?.retain);
  }

  private valuesOf({ resource, position = 0, template }: Way<Item>): Values | undefined {
    return linkIn(template) && this.context.links.own(resource, position);
  }
}

/** Saves a scan for values that do not exist. A set whose first page is empty but not the last counts as having some. */
export async function isEmpty(values: Values, signal: AbortSignal): Promise<boolean> {
  const first = await values.page(undefined, 1, signal);
  return first.values.length === 0 && first.next === undefined;
}

/** Half of a UTF-16 pair would be sent as U+FFFD, and so locate another value's items. */
export function hasUtf8Form(value: string): boolean {
  return !/\p{Surrogate}/u.test(value);
}
