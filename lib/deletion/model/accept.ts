import type { Catalog } from '../../catalog/catalog.js';
import type { TenantRecord } from '../../tenants/records.js';
import { jobKey } from '../records.js';
import { dueByFrom } from './due-by.js';
import type { Job, Secret } from './job.js';

type Submission = Pick<
  Job,
  'id' | 'ref' | 'generation' | 'reference' | 'receivedAt' | 'allowEmpty' | 'aliasSeal' | 'lowerCaseRefs'
> & {
  readonly secret: Secret;
};

/** Both waits count from the freeze. */
export function eraseAfterFrom(now: number, { policy }: Catalog): number {
  return now + Math.max(policy.gracePeriodMs, policy.freezeWaitMs);
}

/** A job's first record. Every later one comes from `transition`. */
export function newJob(
  { secret, receivedAt, ...submission }: Submission,
  catalog: Catalog,
  now: number,
  tenant: TenantRecord,
): Job {
  return {
    ...jobKey(submission.id),
    format: 2,
    version: 0,
    ...submission,
    catalogVersion: catalog.version,
    auditRetentionMs: catalog.policy.auditRetentionMs,
    receivedAt: receivedAt !== undefined && receivedAt < now ? receivedAt : undefined,
    acceptedAt: now,
    dueBy: dueByFrom(Math.min(receivedAt ?? now, now), catalog),
    eraseAfter: eraseAfterFrom(now, catalog),
    followsAbandoned: tenant.abandonedIn === submission.generation || undefined,
    attestations: [],
    stage: { name: 'waiting', secret },
    round: 0,
    cleanPasses: 0,
    dueAt: now,
    outbox: [],
  };
}
