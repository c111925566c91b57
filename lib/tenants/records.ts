import type { ChainHead } from '../core/chain-head.js';
import type { TenantRef } from '../core/ports.js';
import { readRecord } from '../table/records.js';
import type { Item, Key, Write } from '../table/table.js';

export type Hold = { readonly holdId: string; readonly since: number; readonly placedBy: string };

export type TenantRecord = Key & {
  readonly format: 1;
  readonly version: number;
  readonly generation: number;
  /** Set from submit until cancel, abandon or reopen. While it is set, the tenant is frozen. */
  readonly activeJobId?: string;
  /** The last jobs of earlier generations. They may still erase what they kept, so a hold waits for them too. */
  readonly retiredJobIds?: readonly string[];
  /** The last job that was cancelled or abandoned. */
  readonly cancelledJobId?: string;
  /** The last generation in which a job was abandoned, having erased part of it. */
  readonly abandonedIn?: number;
  /** The last job that had users to enable when it opened the tenant. The next job waits until it has. */
  readonly enablingJobId?: string;
  readonly holds: readonly Hold[];
  /** Holds, releases, reopenings and decisions on payouts, whether or not a job exists. */
  readonly audit?: ChainHead;
};

export const FIRST_GENERATION = 1;

export function tenantKey(ref: TenantRef): Key {
  return { pk: `TENANT#${ref}`, sk: 'STATE' };
}

/** A tenant with no record is open, in its first generation. */
export function readTenant(ref: TenantRef, item: Item | undefined): TenantRecord {
  return (
    readRecord<TenantRecord>(item, 1) ?? {
      ...tenantKey(ref),
      format: 1,
      version: 0,
      generation: FIRST_GENERATION,
      holds: [],
    }
  );
}

/** Holds and releases each add to the audit chain, so any other write was for a job. */
export function hasHadJob({ version, audit }: TenantRecord): boolean {
  return version > (audit?.sequence ?? 0);
}

/** Fails a transaction once the job has been cancelled or retired. */
export function stillClosedBy(ref: TenantRef, jobId: string): Write {
  return { check: tenantKey(ref), if: { equals: { activeJobId: jobId } } };
}

const MAX_RETIRED_JOBS = 20;

export function withRetiredJob(tenant: TenantRecord, jobId: string): TenantRecord {
  return { ...tenant, retiredJobIds: [...(tenant.retiredJobIds ?? []), jobId].slice(-MAX_RETIRED_JOBS) };
}
