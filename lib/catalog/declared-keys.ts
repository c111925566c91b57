import type { CommonConfig, KeyTest } from '../stores/kind.js';
import { kindOf } from '../stores/kinds.js';
import { testsOf } from '../stores/shared/key-tests.js';
import { fitsSubject } from '../stores/shared/ownership.js';
import { linkIn, parseTemplate, type Subject, shardsOf, valueFor } from '../stores/shared/template.js';
import type { Catalog } from './catalog.js';

/** A `match` of the form `STORE:KEY`, whose key may end in `*`. */
export interface DeclaredKeys {
  readonly store: string;
  readonly key: string;
  readonly isPrefix: boolean;
}

const FORM =
  /^((?:s3|dynamodb|cognito|opensearch):[^:]+|redis:[^/]+:\d+\/\d+|secrets|parameters|log-groups|stack):(.+)$/s;

export function declaredKeysIn(match: string): DeclaredKeys | undefined {
  const [, store, key] = FORM.exec(match) ?? [];
  return store && key ? { store, key: key.replace(/\*$/, ''), isPrefix: key.endsWith('*') } : undefined;
}

/** The resource's tests of that store's keys. A member is no key. */
export function keyTestsIn({ store }: DeclaredKeys, config: CommonConfig): KeyTest[] {
  const kind = kindOf(config);
  const tests = kind.locators(config).flatMap(testsOf);
  return tests.filter((test) => test.field !== 'member' && kind.isInStore?.(config, test, store));
}

const CONTAINER_FIELD = /(^|\.)(table|bucket|index)$/;

/** The names that the resource gives to a container for each tenant, each written as a declaration's store is. */
export function ownStoresOf(config: CommonConfig): KeyTest[] {
  return kindOf(config)
    .locators(config)
    .filter(({ field, template }) => CONTAINER_FIELD.test(field) && !linkIn(template))
    .map((locator) => ({ ...locator, template: `${config.kind}:${locator.template}` }));
}

/** Whether every key that starts with `start` is declared. */
export function declaresAllUnder({ key, isPrefix }: DeclaredKeys, start: string): boolean {
  return isPrefix && start.startsWith(key);
}

/** Where a link or a wildcard leads is known only later, and the drivers test each item then. */
function reaches(declared: DeclaredKeys, { template, match }: KeyTest, subject: Subject): boolean {
  return shardsOf(template).some((shard) => {
    let start = '';
    for (const part of parseTemplate(shard)) {
      if (part.type === 'link' || part.type === 'wildcard') return declaresAllUnder(declared, start);
      start += part.type === 'literal' ? part.text : valueFor(part, subject);
    }
    return (
      declaresAllUnder(declared, start) ||
      (match === 'prefix' ? declared.key.startsWith(start) : declared.key === start)
    );
  });
}

export interface Trespass {
  readonly resource: string;
  readonly match: string;
  /** The request's field whose value leads there. */
  readonly field: string;
}

/** The first of the tenant's locators that reaches into what `noTenantData` declares. */
export function firstTrespass({ resources, noTenantData }: Catalog, subject: Subject): Trespass | undefined {
  for (const { match } of noTenantData) {
    const declared = declaredKeysIn(match);
    if (!declared) continue;
    for (const [resource, config] of Object.entries(resources)) {
      const locator =
        keyTestsIn(declared, config).find((each) => reaches(declared, each, subject)) ??
        ownStoresOf(config).find((each) => fitsSubject(each, subject)(declared.store));
      if (!locator) continue;
      const id = parseTemplate(locator.template).find(({ type }) => type === 'tenant' || type === 'alias');
      return { resource, match, field: id?.type === 'alias' ? `aliases.${id.name}` : 'tenantId' };
    }
  }
  return undefined;
}
