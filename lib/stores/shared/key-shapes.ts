import { ID_RULES, type TenantIdFormat } from '../../core/tenant-id.js';
import type { CommonConfig, Locator } from '../kind.js';
import type { Drift, StoreContext } from '../store.js';
import {
  anyTenantPattern,
  formatOf,
  isPlaceholder,
  mapTemplate,
  parseTemplate,
  patternOf,
  regExpLiteral,
  render,
  sharedPrefix,
} from './template.js';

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

/** A template up to the end of its first id or link: `tenants/{tenant}` of `tenants/{tenant}/uploads/`. */
export function stemOf(template: string): string {
  for (const { index } of template.matchAll(/\}/g)) {
    const stem = template.slice(0, index + 1);
    if (parseTemplate(stem).some((part) => isPlaceholder(part) && part.type !== 'generation')) return stem;
  }
  return template;
}

export interface Sample {
  /** Names the store, such as `s3:uploads`. */
  readonly store: string;
  readonly template: string;
  /** Keys that no locator finds. */
  readonly strays: readonly string[];
}

/** Describes those strays that name a tenant as the template does. Of a key, only one punctuation mark is quoted. */
export function strayKeyDrift(
  { store, template, strays }: Sample,
  { subject, tenantIds, isDeclared }: Pick<StoreContext<CommonConfig>, 'subject' | 'tenantIds' | 'isDeclared'>,
): Drift[] {
  const stem = stemOf(template);
  const id = parseTemplate(stem).at(-1);
  if (!id || !isPlaceholder(id)) return [];
  const format = formatOf(id, tenantIds);
  const startsLikeStem = anyTenantPattern(stem, tenantIds);
  // With no text before it, any word such as `static` passes for an id, so only this tenant's id is a sign.
  const ownOnly = sharedPrefix(stem) === '' && format !== 'uuid';
  if (ownOnly && id.type === 'link') return [];

  const shapes = strays.flatMap((key) => {
    if (isDeclared(`${store}:${key}`)) return [];
    const start = startsLikeStem.exec(key)?.[0];
    if (start === undefined || (ownOnly && start !== render(stem, subject))) return [];
    const next = key.charAt(start.length);
    if (ID_RULES[format].continuation?.test(next)) return [];
    return [next ? `${stem}${/[!-/:-@[-`{-~]/.test(next) ? next : ''}…` : stem];
  });
  return [...new Set(shapes)].sort().map((shape) => ({
    match: `${store}:${shape.replace(/…$/, '*')}`,
    why: `Some keys in ${store} have the shape ${shape} and no resource finds them. Add a resource for them, or list this in policy.ignoreDrift.`,
    catalogNamesOnly: true,
  }));
}
