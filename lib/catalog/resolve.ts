import { isDeepStrictEqual } from 'node:util';
import canonicalize from 'canonicalize';
import type { ExceptionConfig } from '../backups/exception.js';
import { durationMs as ms } from '../core/duration.js';
import type { JsonObject } from '../core/json.js';
import type { SettlementPolicy } from '../core/settlement-policy.js';
import { type CommonConfig, commonFields, type Place } from '../stores/kind.js';
import { keepsItems, kindOf, waysInto } from '../stores/kinds.js';
import { foldOf } from '../stores/shared/template.js';
import { digestOfId } from '../tenants/protection.js';
import type { Folding } from '../tenants/spellings.js';
import type { Catalog, Policy } from './catalog.js';
import { catalogOf } from './content.js';
import type { CatalogDocument, PolicyDocument, SettlementDocument } from './document.js';
import { without } from './fields.js';
import type { Content, Stage } from './format.js';
import { hashOf, identityOf, storeId } from './ids.js';
import { holds, type Linkable, type Linkables, lacking, linksOf, partsOf, sourceTablesOf } from './links.js';
import { orderOf } from './order.js';
import { withStacksLast } from './stack-order.js';

type Resources = CatalogDocument['resources'];

function sortedSet(names: readonly string[]): string[] {
  return [...new Set(names)].sort();
}

function resolvePolicy(policy: PolicyDocument): Policy {
  return {
    gracePeriodMs: ms(policy.gracePeriod),
    auditRetentionMs: ms(policy.auditRetention),
    ...(policy.deadline && { deadline: policy.deadline }),
    freezeWaitMs: ms(policy.freezeWait),
    quietPeriodMs: ms(policy.quietPeriod),
    ...(policy.scanInterval && { scanIntervalMs: ms(policy.scanInterval) }),
    rechecksMs: [...new Set(policy.rechecks.map(ms))].sort((a, b) => a - b),
    maxStartsPerHour: policy.maxStartsPerHour,
    tenantIds: policy.tenantIds,
    protectedTenants: sortedSet(policy.protectedTenants),
    ignoreDrift: policy.ignoreDrift.map((entry) => ({ ...entry, until: Date.parse(entry.until) })),
    ...(policy.workersPerStore && { workersPerStore: policy.workersPerStore }),
    ...(policy.issuer && { issuer: policy.issuer }),
    ...(policy.selfHosted && { selfHosted: sortedSet(policy.selfHosted) }),
  };
}

function resolveSettlement({ retention, provider, ...rest }: SettlementDocument): SettlementPolicy {
  return {
    ...rest,
    retentionMs: ms(retention),
    provider: provider && { function: provider.function, keyLifetimeMs: ms(provider.keyLifetime) },
  };
}

function resolveException({ covers, copies, ...rest }: ExceptionConfig): ExceptionConfig {
  return { ...rest, covers: sortedSet(covers), copies: copies?.length ? copies : undefined };
}

/** Whether the kind makes the same of a resource without this field: an empty list, or a locator's default. */
function isRedundant(config: CommonConfig, field: string, value: unknown): boolean {
  const kind = kindOf(config);
  const locators = kind.locators(config);
  if (!isDeepStrictEqual(value, []) && !locators.some((locator) => locator.field === field)) return false;
  const { data } = kind.schema.safeParse(without({ ...config }, [field]));
  return data !== undefined && !(field in data) && isDeepStrictEqual(kind.locators(data), locators);
}

/** One spelling for each meaning, so that the version does not depend on which was written. */
function withoutDefaults(config: CommonConfig): CommonConfig {
  const { kind, derivedFrom, after, mayBeEmpty, onReturn, ratePerSecond } = config;
  return {
    ...Object.fromEntries(Object.entries(config).filter(([field, value]) => !isRedundant(config, field, value))),
    kind,
    derivedFrom: derivedFrom?.length ? sortedSet(derivedFrom) : undefined,
    after: after?.length ? sortedSet(after) : undefined,
    mayBeEmpty: mayBeEmpty || undefined,
    onReturn: onReturn === 'block' ? undefined : onReturn,
    ratePerSecond: ratePerSecond === kindOf(config).defaultRate ? undefined : ratePerSecond,
  };
}

export function linkableOf(config: CommonConfig): Linkable {
  const kind = kindOf(config);
  const table = kind.sourceTable?.(config);
  return {
    ways: waysInto(config),
    table: table && { kind: config.kind, ...table },
    keepsItems: keepsItems(config),
  };
}

/** For each resource, those that it directly waits for. A link implies no order. */
function waitsOf(resources: Resources): Map<string, string[]> {
  const entries = Object.entries(resources);
  const waits = new Map(entries.map(([name, { derivedFrom = [], after = [] }]) => [name, [...derivedFrom, ...after]]));
  for (const [name, config] of entries) {
    for (const waiter of kindOf(config).precedes?.(config) ?? []) waits.get(waiter)?.push(name);
  }
  return waits;
}

/** Format 1 remembered under this name that a locator had matched data, which may since have been erased. */
function formerIdentityOf(config: CommonConfig, { replica, location, region }: Place): string {
  const where = without({ ...withoutDefaults(config) }, [...Object.keys(commonFields), 'replicas']) as JsonObject;
  return hashOf({ where, replica, location, region }, 32);
}

function stagesOf(resources: Resources, linkables: Linkables): Stage[] {
  const configOf = (name: string): CommonConfig => resources[name] as CommonConfig;
  const statesGeneration = (name: string): boolean =>
    Boolean(kindOf(configOf(name)).statesGeneration?.(configOf(name)));
  const byAlias = lacking(linkables, (way) => holds(way, 'tenant'));
  const anyGeneration = lacking(new Map([...linkables].filter(([name]) => !statesGeneration(name))), (way) =>
    holds(way, 'generation'),
  );
  const waits = waitsOf(resources);
  return orderOf(waits).order.map((resource): Stage => {
    const config = configOf(resource);
    const kind = kindOf(config);
    const linkable = linkables.get(resource) as Linkable;
    const sources = sourceTablesOf(linkable, linkables);
    const places = kind.places(config);
    const connection = kind.connection?.(config);
    return {
      resource,
      places,
      identities: places.map((place) =>
        identityOf({ kind: config.kind, region: place.region, data: kind.identity(config, place), sources }),
      ),
      formerIdentities: places.map((place) => formerIdentityOf(config, place)),
      store: connection && storeId(config.kind, connection),
      anonymises: kind.overwrites?.(config) !== undefined || undefined,
      opaque: kind.opaque,
      signIn: kind.signIn,
      generational: linkable.ways.length > 0 && !anyGeneration.has(resource),
      usesTenantId: !byAlias.has(resource),
      after: sortedSet(waits.get(resource) ?? []),
      ratePerSecond: config.ratePerSecond ?? kind.defaultRate,
    };
  });
}

function aliasesIn(config: CommonConfig): string[] {
  const kind = kindOf(config);
  const parts = kind.locators(config).flatMap(partsOf);
  return [...parts.flatMap((part) => (part.type === 'alias' ? [part.name] : [])), ...(kind.aliases?.(config) ?? [])];
}

export function foldingOf({ resources }: CatalogDocument): Folding {
  const parts = Object.values(resources).flatMap((config) => kindOf(config).locators(config).flatMap(partsOf));
  return parts.some(foldOf) ? { foldsIds: true } : {};
}

/** Stands in for `protectedTenants` wherever the ids must not be kept. */
export function protectedDigests(document: CatalogDocument): string[] {
  const folding = foldingOf(document);
  return document.policy.protectedTenants.map((id) => digestOfId(id, folding));
}

/** The resolved content as RFC 8785 JSON. `protectedHashes` take the place of the protected ids. */
export function canonicalContent(document: CatalogDocument, protectedHashes?: readonly string[]): string {
  const { policy, exceptions = {}, noTenantData = [], settlement } = document;
  const resources = withStacksLast(document.resources);
  const entries = Object.entries(resources);
  const linkables = new Map(entries.map(([name, config]) => [name, linkableOf(config)]));
  const content: Content = {
    format: 2,
    templateSyntax: 2,
    policy: {
      ...resolvePolicy(policy),
      ...foldingOf(document),
      ...(protectedHashes && { protectedTenants: [], protectedHashes }),
    },
    resources: Object.fromEntries(entries.map(([name, config]) => [name, withoutDefaults(config)])),
    stages: stagesOf(resources, linkables),
    ...linksOf(linkables),
    noTenantData: [...noTenantData].sort((a, b) => (a.match < b.match ? -1 : 1)),
    exceptions: Object.fromEntries(Object.entries(exceptions).map(([name, each]) => [name, resolveException(each)])),
    aliases: sortedSet(Object.values(resources).flatMap(aliasesIn)),
    settlement: settlement && resolveSettlement(settlement),
  };
  return canonicalize(content) as string;
}

export function resolveCatalog(document: CatalogDocument): Catalog {
  return catalogOf(canonicalContent(document));
}
