import type { TenantIdFormat } from '../../core/tenant-id.js';
import { tokenFinder } from '../../stores/coverage/tokens.js';
import { anyTenantPattern, written } from '../../stores/shared/template.js';

export function fitsSilo(template: string, schema: string, tenantIds: TenantIdFormat): boolean {
  return new RegExp(`${anyTenantPattern(template, tenantIds).source}$`).test(schema);
}

/** The templates, such as `ws_{tenant}`, that name a schema for each of at least two of these tenants. */
export function siloTemplates(schemas: readonly string[], ids: readonly string[]): Map<string, number> {
  const literal = (text: string): string => written({ type: 'literal', text });
  const counts = new Map<string, number>();
  for (const id of ids) {
    const find = tokenFinder(id);
    for (const schema of schemas.filter((name) => name.includes(id))) {
      for (const { start, end } of find(schema)) {
        const template = `${literal(schema.slice(0, start))}{tenant}${literal(schema.slice(end))}`;
        counts.set(template, (counts.get(template) ?? 0) + 1);
      }
    }
  }
  return new Map([...counts].filter(([, count]) => count > 1));
}
