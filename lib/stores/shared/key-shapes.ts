import { ID_RULES, type TenantIdFormat } from '../../core/tenant-id.js';
import type { Locator } from '../kind.js';
import { mapTemplate, patternOf, regExpLiteral } from './template.js';

export type KeyShape = Pick<Locator, 'template' | 'match'>;

/** Regular expression source for a link's value: any text in a whole key, and an id in a prefix. */
export function linkValuePattern({ match }: KeyShape): string {
  return match === 'exact' ? '[^]+' : ID_RULES.text.pattern;
}

/** Tests whether a key is one that the locator would find for some tenant, with some value of its link. */
export function fitsAnyTenant(shape: KeyShape, tenantIds: TenantIdFormat): (key: string) => boolean {
  const source = mapTemplate(shape.template, regExpLiteral, (part) =>
    part.type === 'link' ? linkValuePattern(shape) : patternOf(part, tenantIds),
  );
  const pattern = new RegExp(`^${source}${shape.match === 'exact' ? '$' : ''}`);
  return (key) => pattern.test(key);
}
