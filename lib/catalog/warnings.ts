import { kindOf } from '../stores/kinds.js';
import { formatOf, parseTemplate } from '../stores/shared/template.js';
import type { Catalog } from './catalog.js';
import { declaredKeysIn, keyTestsIn } from './declared-keys.js';

/** Nothing but the id then keeps a tenant from a folder or key that belongs to everyone. No such name is a UUID. */
function startingWithId({ resources, policy }: Catalog): string[] {
  return Object.entries(resources).flatMap(([name, config]) => {
    const kind = kindOf(config);
    const locator = kind.locators(config).find(({ template, field }) => {
      const [first] = parseTemplate(template);
      const isId = first?.type === 'tenant' || first?.type === 'alias';
      // A `value` is that of a field which holds nothing but tenants' ids.
      return kind.isInStore && field !== 'value' && isId && formatOf(first, policy.tenantIds) !== 'uuid';
    });
    return locator
      ? `${name}: ${locator.template} starts with the id, so closing a tenant named like a shared folder or key would erase that too. Put fixed text first, as in tenants/{tenant}/, or list each shared prefix in noTenantData.`
      : [];
  });
}

function unusedDeclarations({ resources, noTenantData }: Catalog): string[] {
  return noTenantData.flatMap(({ match }) => {
    const declared = declaredKeysIn(match);
    if (!declared || Object.values(resources).some((config) => keyTestsIn(declared, config).length > 0)) return [];
    return `noTenantData: no resource here is in ${declared.store}, so ${match} protects nothing. Check its spelling.`;
  });
}

/** What is valid, and yet may not be what its author meant. */
export function catalogWarnings(catalog: Catalog): string[] {
  return [...startingWithId(catalog), ...unusedDeclarations(catalog)];
}
