import type { CommonConfig } from '../kind.js';
import type { LinkedValues, Values } from '../links.js';
import type { StoreContext } from '../store.js';
import { fitsAnyTenant, type KeyShape, linkValuePattern } from './key-shapes.js';
import {
  isPlaceholder,
  linkIn,
  mapTemplate,
  parseTemplate,
  patternOf,
  regExpLiteral,
  type Subject,
  valueFor,
} from './template.js';

type Tenancy = Pick<StoreContext<CommonConfig>, 'subject' | 'tenantIds'>;

const uses = ({ template }: KeyShape, type: 'tenant' | 'alias'): boolean =>
  parseTemplate(template).some((part) => part.type === type);

/** Whether the locator's keys come from a link or an alias, and so may turn out to be another tenant's. */
export function canConflict(shape: KeyShape): boolean {
  return linkIn(shape.template) !== undefined || !uses(shape, 'tenant');
}

/** Matches the subject's keys. Its one group is the value of the link, if there is one. */
function subjectPattern(shape: KeyShape, subject: Subject): RegExp {
  const source = mapTemplate(shape.template, regExpLiteral, (part) => {
    if (part.type === 'link') return `(${linkValuePattern(shape)})`;
    return isPlaceholder(part) ? regExpLiteral(valueFor(part, subject)) : patternOf(part, 'text');
  });
  return new RegExp(`^${source}${shape.match === 'exact' ? '$' : ''}`);
}

/** Reads the value of the locator's link out of a key. Returns undefined if no value locates that key for the subject. */
export function linkValueReader(shape: KeyShape, subject: Subject): (key: string) => string | undefined {
  const pattern = subjectPattern(shape, subject);
  return (key) => pattern.exec(key)?.[1];
}

/** Tests whether the locator finds a key for the subject, in any shard, and with some value of its link if it has one. */
export function fitsSubject(shape: KeyShape, subject: Subject): (key: string) => boolean {
  const pattern = subjectPattern(shape, subject);
  return (key) => pattern.test(key);
}

/**
 * Finds the template that gives a key to a different tenant, or to another generation of this one. `locators` are all
 * those of the key's space. The tenant's id outranks an alias, which a request supplies. A link never proves that a
 * key is the subject's, because its values are untrusted.
 */
export function conflictFinder(locators: readonly KeyShape[], tenancy: Tenancy): (key: string) => string | undefined {
  return itemConflictFinder(
    locators.map((shape) => ({ ...shape, keyOf: (key: string) => key })),
    tenancy,
  );
}

/** A locator that tests one part of an item. */
export interface ItemShape<Item> extends KeyShape {
  /** Undefined if the locator does not apply to the item. */
  keyOf(item: Item): string | undefined;
  /** Whether the item says, outside that part, that it belongs to another generation than the subject's. */
  isOtherGeneration?(item: Item): boolean;
  /** Any text in that part names a tenant, even one that breaks the rule for ids. */
  readonly holdsOnlyIds?: boolean;
}

/** `conflictFinder` for locators that may each test a different part of an item. */
export function itemConflictFinder<Item>(
  locators: readonly ItemShape<Item>[],
  { subject, tenantIds }: Tenancy,
): (item: Item) => string | undefined {
  const ranks = [
    locators.filter((shape) => uses(shape, 'tenant')),
    locators.filter((shape) => !uses(shape, 'tenant') && uses(shape, 'alias')),
  ].map((shapes) =>
    shapes.map((shape) => {
      const [fitsOwn, fitsAnyone] = [fitsSubject(shape, subject), fitsAnyTenant(shape, tenantIds)];
      return {
        template: shape.template,
        isDirect: !linkIn(shape.template),
        isOwn: (item: Item) => fitsOwn(shape.keyOf(item) ?? '') && !shape.isOtherGeneration?.(item),
        isAnyones: (item: Item) =>
          shape.holdsOnlyIds ? Boolean(shape.keyOf(item)) : fitsAnyone(shape.keyOf(item) ?? ''),
      };
    }),
  );
  return (item) => {
    for (const rank of ranks) {
      if (rank.some(({ isDirect, isOwn }) => isDirect && isOwn(item))) return undefined;
      const rival = rank.find(({ isOwn, isAnyones }) => isAnyones(item) && !isOwn(item));
      if (rival) return rival.template;
    }
    return undefined;
  };
}

/** The values of one way that were collected, and are not the tenant's own. */
export function sharedValues(links: LinkedValues, resource: string, way: number): Values {
  const found = links.found(resource, way);
  async function withoutOwn(values: readonly string[], signal: AbortSignal): Promise<string[]> {
    const own = await links.own(resource, way).has(values, signal);
    return values.filter((value) => !own.has(value));
  }
  return {
    async page(after, limit, signal) {
      const { values, next } = await found.page(after, limit, signal);
      return { values: await withoutOwn(values, signal), next };
    },
    has: async (values, signal) => new Set(await withoutOwn([...(await found.has(values, signal))], signal)),
  };
}

export interface Conflict {
  readonly resource: string;
  /** How many were seen before the search stopped. */
  readonly count: number;
  /** The store's word for one item, such as `key` or `document`. */
  readonly noun: string;
  /** From `conflictFinder`. */
  readonly template: string;
}

/** Why a conflict blocks the job, and the fix. */
export function conflictMessage({ resource, count, noun, template }: Conflict): string {
  const [first, second] = parseTemplate(template);
  const ambiguity =
    first && isPlaceholder(first) && second
      ? ` That locator starts with an id, so a plain word in the same position also reads as a tenant. If that is the case here, keep the two layouts apart, or set policy.tenantIds to uuid or integer.`
      : '';
  return `${resource} leads, through a link or an alias, to at least ${count} ${noun}${count === 1 ? '' : 's'} that the locator ${template} gives to a different tenant. Closeout never erases those. Correct the link or the alias, or move or delete what it leads to, then resume.${ambiguity}`;
}
