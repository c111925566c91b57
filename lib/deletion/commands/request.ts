import type { Catalog } from '../../catalog/catalog.js';
import { firstTrespass } from '../../catalog/declared-keys.js';
import { type FieldProblem, invalidFields, Refusal, refuseFields } from '../../core/errors.js';
import type { TenantNames } from '../../core/ports.js';
import { idProblem } from '../../core/tenant-id.js';
import { mentions } from '../../tenants/mentions.js';
import { isProtected } from '../../tenants/protection.js';
import { FIRST_GENERATION } from '../../tenants/records.js';
import { idsIn } from '../known-ids.js';

export interface DeletionRequest {
  readonly tenantId: string;
  readonly generation?: number;
  readonly aliases?: Readonly<Record<string, string>>;
  readonly reference?: string;
  /** When the request to erase was received, in ISO 8601. The deadline counts from it. By default, now. */
  readonly receivedAt?: string;
  readonly allowEmpty?: boolean;
  /** The aliases are this tenant's, although one is or was also another's id, or was erased as another's alias. */
  readonly allowAliasReuse?: boolean;
}

function leaks(texts: Readonly<Record<string, string | undefined>>, ids: readonly string[]): FieldProblem[] {
  return Object.entries(texts)
    .filter(([, text]) => text && ids.some((id) => mentions(text, id)))
    .map(([field]) => ({
      field,
      message: "must not hold the tenant's id or an alias, even inside a word, because it is kept after erasure",
    }));
}

/** For free text that goes into the audit trail or the certificate. */
export function checkNoIdIn(texts: Readonly<Record<string, string>>, ids: readonly string[]): void {
  const fields = leaks(texts, ids);
  if (fields.length > 0) throw invalidFields(fields);
}

/** Refuses, naming every field at fault, a request that the catalog could not carry out exactly. */
export function checkIds(request: DeletionRequest, catalog: Catalog): void {
  const { tenantId, generation = FIRST_GENERATION, aliases = {}, reference } = request;
  const missing = catalog.aliases.filter((name) => !Object.hasOwn(aliases, name));
  const fields = [
    { field: 'tenantId', message: idProblem(tenantId, catalog.policy.tenantIds) },
    ...Object.entries(aliases).map(([name, id]) => ({ field: `aliases.${name}`, message: idProblem(id, 'text') })),
    ...missing.map((name) => ({ field: `aliases.${name}`, message: 'is required, because the catalog uses it' })),
    ...leaks({ reference }, idsIn({ tenantId, aliases })),
  ].filter((problem): problem is FieldProblem => problem.message !== undefined);
  if (fields.length > 0) throw invalidFields(fields);

  const trespass = firstTrespass(catalog, { tenantId, generation, aliases });
  if (!trespass) return;
  const { field, resource, match } = trespass;
  const message = `leads ${resource} into ${match}, which noTenantData declares and which is never erased. Check the id. If it is right, move the shared data and remove that entry.`;
  throw refuseFields('forbidden', 'declared-keys', [{ field, message }]);
}

export async function checkRequest(names: TenantNames, request: DeletionRequest, catalog: Catalog): Promise<void> {
  checkIds(request, catalog);
  if (await isProtected(names, catalog.policy, request.tenantId)) {
    throw new Refusal('forbidden', 'protected-tenant', 'tenantId: the catalog lists this tenant in protectedTenants.');
  }
}
