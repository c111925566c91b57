import { Annotations, CfnResource, Reference, Stack, Stage, Token, Tokenization } from 'aws-cdk-lib';
import { Construct } from 'constructs';
import { DECLARED } from '../../lib/backups/exception.js';
import type { Original } from '../../lib/backups/kind.js';
import { EXCEPTION_KINDS } from '../../lib/backups/kinds.js';
import { originalOf } from '../../lib/catalog/backups.js';
import type { Catalog } from '../../lib/catalog/catalog.js';
import { isDeclared } from '../../lib/catalog/declared.js';
import { addressesIn, leadTo } from '../../lib/stores/named/addresses.js';
import { fitsAnyTenant } from '../../lib/stores/shared/key-shapes.js';
import { parseTemplate } from '../../lib/stores/shared/template.js';
import { holdsNoTenantData } from '../no-tenant-data.js';
import type { TokenMasks } from '../stores/tokens.js';
import { propertyOf, reachedFrom, targetsOf } from './referred.js';
import { STORE_TYPES, type StoreType } from './store-types.js';
import { copiesKeptBy } from './table-copies.js';
import { fixToGoWithStack, rootStackOf } from './tenant-stacks.js';

type Named = Original & { readonly resource: string };

function mayEqual(a: string, b: string): boolean {
  return a === b || Token.isUnresolved(a) || Token.isUnresolved(b);
}

/** Fails synth for each store of the app that no catalog names and nobody has marked. */
export class Coverage extends Construct {
  private readonly catalog: Catalog;
  /** The catalog's tables and buckets. Any field here may be a token, and a name may be a template. */
  private readonly named: readonly Named[];
  private readonly addresses: readonly string[];
  /** The names of the stacks that are deleted with a tenant. */
  private readonly stacks: readonly string[];

  constructor(
    scope: Construct,
    id: string,
    catalog: Catalog,
    masks: TokenMasks,
    hosts: readonly (string | undefined)[],
  ) {
    super(scope, id);
    const home = Stack.of(this);
    this.catalog = catalog;
    this.named = catalog.targets.flatMap((target) => {
      const original = originalOf(target, home);
      if (!original) return [];
      const role = target.place.roleArn && masks.unmask(target.place.roleArn);
      const account = role ? (role.split(':')[4] ?? role) : home.account;
      const [name, region] = [masks.unmask(original.name), masks.unmask(original.region)];
      return { ...original, name, region, account, resource: target.resource };
    });
    const configs = Object.values(catalog.resources);
    const texts = addressesIn([...configs, ...Object.values(catalog.exceptions)]);
    this.addresses = [...new Set([...texts, ...hosts])].flatMap((text) => (text ? masks.unmask(text) : []));
    this.stacks = configs.flatMap((config) =>
      config.kind === 'stack' && 'name' in config ? masks.unmask(String(config.name)) : [],
    );
    this.node.addValidation({ validate: () => this.problems() });
  }

  private problems(): string[] {
    // A stage is one copy of the product, and each copy has its own Closeout.
    const constructs = (Stage.of(this) ?? this.node.root).node.findAll();
    const resources = constructs.filter(CfnResource.isCfnResource);
    const catalogs = constructs.filter((each) => each instanceof Coverage);
    const reached = reachedFrom(
      catalogs.flatMap((each) => each.connectsTo(resources)),
      resources,
    );
    const isPooled = (store: CfnResource): boolean => catalogs.some((each) => each.namesForAll(store));
    // A job refuses to delete such a stack, whatever its name.
    const sharedStacks = new Set([...catalogs, ...reached, ...resources.filter(isPooled)].map(rootStackOf));
    return resources.flatMap((store) => {
      const type = STORE_TYPES[store.cfnResourceType];
      if (!type || type.partOf?.some((property) => propertyOf(store, property))) return [];
      if (type.original === 'table') this.warnOfCopies(store, type);
      const isCovered = (each: Coverage): boolean => each.namesOf(store, type).length > 0;
      if (holdsNoTenantData(store) || (!type.original && reached.has(store)) || catalogs.some(isCovered)) return [];
      const stack = rootStackOf(store);
      const isInSilo = !sharedStacks.has(stack) && catalogs.some((each) => each.deletes(stack));
      const fix = isInSilo ? fixToGoWithStack(store) : undefined;
      if (isInSilo && !fix) return [];
      return (
        `${store.node.path} is not in the catalog, so closing a tenant would leave its data there. ` +
        `Add it with ${type.method}, or say why it needs no erasing with markNoTenantData(construct, reason).` +
        (fix ? ` To have it go with the tenant's stack, ${fix}.` : '')
      );
    });
  }

  /** The stores and secrets that the catalog's addresses name, by a token or by their physical names. */
  private connectsTo(resources: readonly CfnResource[]): CfnResource[] {
    const byName = resources.filter((resource) => {
      const isSecret = resource.cfnResourceType === 'AWS::SecretsManager::Secret';
      const name = propertyOf(resource, isSecret ? 'name' : STORE_TYPES[resource.cfnResourceType]?.nameProperty);
      return typeof name === 'string' && leadTo(this.addresses, resource.cfnResourceType, name);
    });
    return [...byName, ...targetsOf(this.addresses, this)];
  }

  private namesOf(store: CfnResource, { original, nameProperty }: StoreType): Named[] {
    const stack = Stack.of(store);
    const physicalName = propertyOf(store, nameProperty);
    return this.named.filter(({ type, name, region, account }) => {
      if (type !== original) return false;
      // A bucket's name is global. A table's is not, so one in another account or Region is a different table.
      if (type === 'table' && !(mayEqual(region, stack.region) && mayEqual(account, stack.account))) return false;
      const token = Tokenization.reverse(name, { failConcat: false });
      if (token && Reference.isReference(token) && token.target === store) return true;
      return physicalName !== undefined && this.fits(name, physicalName);
    });
  }

  private namesForAll(store: CfnResource): boolean {
    const type = STORE_TYPES[store.cfnResourceType];
    const isFixed = ({ name }: Named): boolean => parseTemplate(name).every(({ type }) => type === 'literal');
    return type !== undefined && this.namesOf(store, type).some(isFixed);
  }

  private deletes({ stackName }: Stack): boolean {
    return !isDeclared(this.catalog, `stack:${stackName}`) && this.stacks.some((name) => this.fits(name, stackName));
  }

  /** Compares as JSON, because either may hold tokens. */
  private fits(template: string, resolvedName: unknown): boolean {
    const shape = { template: JSON.stringify(Stack.of(this).resolve(template)), match: 'exact' } as const;
    return fitsAnyTenant(shape, this.catalog.policy.tenantIds)(JSON.stringify(resolvedName));
  }

  private warnOfCopies(table: CfnResource, type: StoreType): void {
    const resources = [...new Set(this.namesOf(table, type).map(({ resource }) => resource))];
    const exceptions = Object.values(this.catalog.exceptions);
    for (const { what, kind } of copiesKeptBy(table)) {
      const serving: string[] = EXCEPTION_KINDS[kind].orDeclared ? [kind, DECLARED] : [kind];
      const open = resources.filter(
        (name) => !exceptions.some((each) => serving.includes(each.kind) && each.covers.includes(name)),
      );
      if (open.length === 0) continue;
      Annotations.of(table).addWarningV2(
        `closeout:${kind}`,
        `This table has ${what}, which keeps a tenant's data after it is erased, so every job will block. ` +
          `Add an exception to the catalog with kind: ${kind} and covers: [${open.join(', ')}].`,
      );
    }
  }
}
