import { z } from 'zod';
import { isCurrency } from '../core/currencies.js';
import { idProblem, type TenantIdFormat } from '../core/tenant-id.js';
import type { ResourceConfig } from '../stores/kinds.js';
import { deadlineProblems } from './deadline.js';
import { declaredProblems } from './declared-problems.js';
import {
  type CatalogDocument,
  noTenantDataSchema,
  policySchema,
  settlementSchema,
  tenantIdsField,
} from './document.js';
import { checkExceptions } from './exceptions.js';
import { checkFields, isMapping, type Mapping, wrongType } from './fields.js';
import { MAX_CATALOG_BYTES, MAX_RESOURCES, TOO_LARGE } from './limits.js';
import { CatalogError, type CatalogProblem, type Path, quote } from './problems.js';
import { checkResources } from './resources.js';

export type { CatalogDocument, CatalogInput } from './document.js';
export { CatalogError, type CatalogProblem } from './problems.js';

/** Resources that code adds to a catalog's own, by name. */
export type AddedResources = Readonly<Record<string, ResourceConfig>>;

const section = z.unknown().optional();
const sectionsSchema = z.strictObject({
  policy: section,
  resources: section,
  exceptions: section,
  noTenantData: section,
  settlement: section,
});

function refuse(path: Path, message: string): never {
  throw new CatalogError([{ path, message }]);
}

function refuseUnlessSmallJson(value: unknown): void {
  let json: string;
  try {
    json = JSON.stringify(value);
  } catch {
    refuse([], 'must be plain JSON data, with no bigint and nothing that contains itself');
  }
  if (Buffer.byteLength(json) > MAX_CATALOG_BYTES) refuse([], TOO_LARGE);
}

/** Half of a surrogate pair has no UTF-8 form, so it could be neither hashed nor sent to a store. */
function brokenText(value: unknown, path: Path): CatalogProblem[] {
  if (typeof value === 'string' && /\p{Surrogate}/u.test(value)) {
    return [{ path, message: 'holds half of a Unicode surrogate pair; write the whole character' }];
  }
  if (Array.isArray(value)) return value.flatMap((item, position) => brokenText(item, [...path, position]));
  return isMapping(value) ? Object.entries(value).flatMap(([key, item]) => brokenText(item, [...path, key])) : [];
}

function protectedTenantProblems({ protectedTenants }: Mapping, format: TenantIdFormat): CatalogProblem[] {
  return (Array.isArray(protectedTenants) ? protectedTenants : []).flatMap((id, position) => {
    const problem = typeof id === 'string' && idProblem(id, format);
    return problem ? [{ path: ['policy', 'protectedTenants', position], message: `${quote(id)} ${problem}` }] : [];
  });
}

function currencyProblems(settlement: Mapping): CatalogProblem[] {
  return ['minimumPayout', 'approveAbove'].flatMap((key) =>
    Object.keys(mappingOrEmpty(settlement[key]))
      .filter((code) => !isCurrency(code))
      .map((code) => {
        const fix = isCurrency(code.toUpperCase()) ? `did you mean ${code.toUpperCase()}?` : 'use one such as USD';
        return { path: ['settlement', key, code], message: `is not an ISO 4217 currency code; ${fix}` };
      }),
  );
}

function listingProblems(written: unknown, added: AddedResources): CatalogProblem[] {
  const listed = written ?? {};
  if (!isMapping(listed)) return [{ path: ['resources'], message: wrongType('object', listed) }];
  if (Object.keys({ ...listed, ...added }).length === 0) {
    return [{ path: ['resources'], message: 'must name at least one resource, or there is nothing to erase' }];
  }
  return Object.keys(added)
    .filter((name) => Object.hasOwn(listed, name))
    .map((name) => ({ path: ['resources', name], message: 'is both in the catalog and added in code; rename one' }));
}

function mappingOrEmpty(value: unknown): Mapping {
  return isMapping(value) ? value : {};
}

/** The catalog with its defaults filled in, or a `CatalogError` that lists every problem. */
export function checkCatalog(input: unknown, added: AddedResources = {}): CatalogDocument {
  if (!isMapping(input)) refuse([], 'must be a mapping with the keys policy and resources');
  const inputs = { ...mappingOrEmpty(input.resources), ...added };
  const count = Object.keys(inputs).length;
  if (count > MAX_RESOURCES) refuse(['resources'], `has ${count} resources; the limit is ${MAX_RESOURCES}`);
  refuseUnlessSmallJson({ ...input, resources: inputs });

  const writtenPolicy = mappingOrEmpty(input.policy);
  const tenantIds = tenantIdsField.safeParse(writtenPolicy.tenantIds).data;
  const policy = checkFields(policySchema, input.policy ?? {}, ['policy']);
  // With the format in doubt, the one that asks least of locators blames none wrongly.
  const resources = checkResources(inputs, tenantIds ?? 'uuid');
  const exceptions = checkExceptions(input.exceptions ?? {}, Object.keys(inputs), resources.value);
  const declared = checkFields(noTenantDataSchema, input.noTenantData ?? [], ['noTenantData']);
  const settlement = checkFields(settlementSchema.optional(), input.settlement, ['settlement']);
  const document = {
    policy: policy.value,
    resources: Object.fromEntries(resources.value),
    ...(exceptions.value.size > 0 && { exceptions: Object.fromEntries(exceptions.value) }),
    ...(declared.value?.length && { noTenantData: declared.value }),
    ...(settlement.value && { settlement: settlement.value }),
  };

  const problems = [
    ...checkFields(sectionsSchema, input, []).problems,
    ...policy.problems,
    ...deadlineProblems(policy.value),
    ...protectedTenantProblems(writtenPolicy, tenantIds ?? 'text'),
    ...listingProblems(input.resources, added),
    ...resources.problems,
    ...exceptions.problems,
    ...declared.problems,
    ...declaredProblems(declared.value ?? [], resources.value),
    ...settlement.problems,
    ...currencyProblems(mappingOrEmpty(input.settlement)),
    ...brokenText(document, []),
  ];
  if (problems.length > 0) throw new CatalogError(problems);
  return document as CatalogDocument;
}
