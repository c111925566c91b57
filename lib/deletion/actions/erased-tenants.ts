import { readTenant, tenantKey } from '../../tenants/records.js';
import { hasValidCertificate, keptBy } from '../model/stage.js';
import type { KeyedDeps } from '../ports.js';
import { jobKey, readJob } from '../records.js';

/** Whether a tenant has been certified with nothing kept or attested, and has been neither reopened nor held since. */
export async function isErased({ table, names }: KeyedDeps, tenantId: string): Promise<boolean> {
  const ref = await names.refOf(tenantId);
  const { activeJobId, holds } = readTenant(ref, await table.get(tenantKey(ref)));
  const job = activeJobId && holds.length === 0 ? readJob(await table.get(jobKey(activeJobId))) : undefined;
  return job !== undefined && hasValidCertificate(job) && keptBy(job)?.length === 0 && job.attestations.length === 0;
}
