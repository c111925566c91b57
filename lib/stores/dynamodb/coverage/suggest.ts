import type { JsonObject } from '../../../core/json.js';
import type { Place } from '../../coverage/items.js';
import { parseTemplate } from '../../shared/template.js';
import { isPlain, MEMBERS } from './items.js';
import type { KeySchema } from './keys.js';

/** The keys of a resource that finds what is there. No locator has a `*`, reads a map's keys, or looks into a list. */
export function locatorFor({ on, template, match }: Place, schemas: readonly KeySchema[]): JsonObject | undefined {
  if (parseTemplate(template).some(({ type }) => type === 'wildcard')) return undefined;
  const suffix = match === 'prefix' ? 'Prefix' : '';
  const [table] = schemas;
  const isOnly = (names: readonly string[]): boolean => names.length === 1 && names[0] === on;
  const byPartition = schemas.find(({ partition }) => isOnly(partition));
  if (table?.sort[0] === on)
    return { [`sortKey${suffix}`]: template, ...(byPartition && { index: byPartition.index }) };
  if (byPartition)
    return { [`partitionKey${suffix}`]: template, ...(byPartition.index && { index: byPartition.index }) };
  if (match === 'prefix') {
    const bySort = schemas.find(
      ({ partition, sort }) => isOnly(sort) && partition.length === 1 && partition[0] !== table?.sort[0],
    );
    return bySort && { sortKeyPrefix: template, index: bySort.index };
  }
  const attribute = on.endsWith(MEMBERS) ? on.slice(0, -MEMBERS.length) : on;
  if (!isPlain(attribute)) return undefined;
  if (attribute !== on) return { attribute, member: template };
  return { attribute, ...(template !== '{tenant}' && { value: template }) };
}
