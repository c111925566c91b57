import { nameOf } from '../../stores/coverage/names.js';
import { linkIn } from '../../stores/shared/template.js';
import type { ObjectKeyColumn } from '../draft.js';
import type { KnownIds } from './known-ids.js';
import { type Placement, SOMEONE } from './placement.js';

/** One field of one resource, which a link could read. */
export interface LinkSource {
  /** Such as `{orders.orderId}`. */
  readonly link: string;
  /** From `nameOf`, such as `order`. */
  readonly name: string;
  /** Each value that was read, with the tenants whose items have it. */
  readonly values: Map<string, Set<string>>;
  /** The values that are part of their own item's key: the item is that thing, and does not just refer to it. */
  readonly keyed: Set<string>;
  readonly isComplete: boolean;
  /** The question that a link to this column answers. */
  readonly column?: string;
}

export function sourcesIn(
  placements: readonly Placement[],
  columns: readonly ObjectKeyColumn[],
  ids: KnownIds,
): Map<string, LinkSource> {
  const sources = new Map<string, LinkSource>();
  for (const { link, samples, match } of columns) {
    const values = new Map(samples.map((value) => [value, new Set([SOMEONE])]));
    sources.set(link, { link, name: '', values, keyed: new Set(), isComplete: false, column: match });
  }
  for (const placement of placements.filter(({ store }) => store.isSource)) {
    const { primary, isComplete } = placement.store;
    for (const [resource, items] of placement.found) {
      for (const item of items) {
        const key = item.keys.flatMap(([on, text]) => (primary.includes(on) ? [text, ...text.split(/[/#:=]/)] : []));
        for (const [on, text] of [...(item.fields ?? []), ...item.keys]) {
          if (!text || ids.has(text)) continue;
          const link = `{${resource}.${on}}`;
          if (!sources.has(link) && linkIn(link)?.field !== on) continue;
          const source = sources.get(link) ?? {
            link,
            name: nameOf(on),
            values: new Map(),
            keyed: new Set(),
            isComplete,
          };
          sources.set(link, source);
          const tenants = source.values.get(text) ?? new Set();
          source.values.set(text, tenants);
          for (const tenant of placement.tenantsOf(item)) tenants.add(tenant);
          if (key.some((part) => part === text || part.endsWith(`_${text}`))) source.keyed.add(text);
        }
      }
    }
  }
  return sources;
}
