import type { CommonConfig } from '../stores/kind.js';
import { kindOf } from '../stores/kinds.js';
import { fitsAnyTenant } from '../stores/shared/key-shapes.js';
import { testsOf } from '../stores/shared/key-tests.js';
import { formatOf, parseTemplate, written } from '../stores/shared/template.js';
import type { Catalog } from './catalog.js';
import { customerTextOf } from './customer-text.js';
import { deadlineWarnings } from './deadline.js';
import { type DeclaredKeys, declaredKeysIn, keyTestsIn, ownStoresOf } from './declared-keys.js';

/** They test a field or a set that holds nothing but tenants' ids. */
const HOLD_ONLY_IDS = ['value', 'member'];

/** Nothing but the id then keeps a tenant from a folder or key that belongs to everyone. No such name is a UUID. */
function startingWithId({ resources, policy }: Catalog): string[] {
  return Object.entries(resources).flatMap(([name, config]) => {
    const kind = kindOf(config);
    const locator = kind.locators(config).find(({ template, field }) => {
      const first = parseTemplate(template).find((part) => !['*', '/'].includes(written(part)));
      const isId = first?.type === 'tenant' || first?.type === 'alias';
      return kind.isInStore && !HOLD_ONLY_IDS.includes(field) && isId && formatOf(first, policy.tenantIds) !== 'uuid';
    });
    return locator
      ? `${name}: ${locator.template} starts with the id, so closing a tenant named like a shared folder or key would erase that too. Put fixed text first, as in tenants/{tenant}/, or list each shared prefix in noTenantData.`
      : [];
  });
}

function unusedDeclarations({ resources, noTenantData, policy }: Catalog): string[] {
  const couldReach = (config: CommonConfig, declared: DeclaredKeys): boolean =>
    keyTestsIn(declared, config).length > 0 ||
    kindOf(config)
      .locators(config)
      .flatMap(testsOf)
      .some(({ space }) => space === declared.store || space.startsWith(`${declared.store}:`)) ||
    ownStoresOf(config).some((name) => fitsAnyTenant(name, policy.tenantIds)(declared.store));
  return noTenantData.flatMap(({ match }) => {
    const declared = declaredKeysIn(match);
    if (!declared || Object.values(resources).some((config) => couldReach(config, declared))) return [];
    return `noTenantData: no resource here is in ${declared.store}, so ${match} protects nothing. Check its spelling.`;
  });
}

/** Fixed values have no escape, so a `*` there cannot be refused. */
function starsInWhere({ resources }: Catalog): string[] {
  return Object.entries(resources).flatMap(([name, config]) =>
    kindOf(config)
      .locators(config)
      .flatMap(({ where = {} }) => Object.keys(where).filter((field) => String(where[field]).includes('*')))
      .map((field) => `${name}: the * in where.${field} is no wildcard. Only that very text matches.`),
  );
}

/** Only a catalog that is written with customers in mind is told about its reasons. */
function withheldText(catalog: Catalog): string[] {
  const { resources, exceptions, policy } = catalog;
  const { inDescription, inReason } = customerTextOf([catalog]);
  const warning = (field: string, found: string | undefined): string[] =>
    found
      ? [`${field}: "${found}" looks like an internal name, so customers' certificates leave this text out. Reword it.`]
      : [];
  const reasons = [
    ...Object.entries(resources).map(([name, { retain }]) => [`${name}.retain`, retain] as const),
    ...Object.entries(exceptions),
  ];
  return [
    ...Object.entries(resources).flatMap(([name, { description = '' }]) =>
      warning(`${name}.description`, inDescription(description)),
    ),
    ...(policy.issuer ? reasons : []).flatMap(([name, kept]) =>
      warning(`${name}.inaccessibleBecause`, inReason(kept?.inaccessibleBecause ?? '')),
    ),
  ];
}

/** What is valid, and yet may not be what its author meant. */
export function catalogWarnings(catalog: Catalog): string[] {
  return [
    ...startingWithId(catalog),
    ...unusedDeclarations(catalog),
    ...starsInWhere(catalog),
    ...deadlineWarnings(catalog),
    ...withheldText(catalog),
  ];
}
