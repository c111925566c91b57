import type { Catalog } from '../../catalog/catalog.js';
import { invalidFields, Refusal } from '../../core/errors.js';
import type { RemoteFunction, TableIdentity } from '../../core/ports.js';
import type { SettlementPolicy } from '../../core/settlement-policy.js';
import { idProblem, type TenantIdFormat } from '../../core/tenant-id.js';
import type { IngestDeps } from '../../settlement/ingest.js';

export interface LedgerDeps extends IngestDeps {
  readonly settlement: RemoteFunction;
  readonly tableId: TableIdentity;
  currentCatalog(): Promise<Catalog>;
}

export interface ReportRouteDeps extends LedgerDeps {
  readonly reconciliation: RemoteFunction;
}

export async function requireSettlement(
  deps: LedgerDeps,
): Promise<{ settlement: SettlementPolicy; tenantIds: TenantIdFormat }> {
  const { settlement, policy } = await deps.currentCatalog();
  if (settlement) return { settlement, tenantIds: policy.tenantIds };
  throw new Refusal('conflict', 'settlement-off', 'Settlement is off: add a `settlement` block to the catalog.');
}

export function checkTenantIds(format: TenantIdFormat, idsByField: readonly (readonly [string, string])[]): void {
  const fields = idsByField.flatMap(([field, id]) => {
    const message = idProblem(id, format);
    return message ? [{ field, message }] : [];
  });
  if (fields.length > 0) throw invalidFields(fields);
}
