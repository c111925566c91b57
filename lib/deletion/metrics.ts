import type { Metric } from '../core/telemetry.js';

function count(name: string): Metric {
  return { name, unit: 'Count', dimensions: [] };
}

function countByKind(name: string): Metric<'Kind'> {
  return { name, unit: 'Count', dimensions: ['Kind'] };
}

/** One for each finished sweep, so its absence means that the minute tick has stopped. */
export const SWEEPS: Metric = count('Sweeps');

// Gauges, emitted by every sweep.
export const JOBS_RUNNING: Metric = count('JobsRunning');
export const JOBS_RETRYING: Metric = count('JobsRetrying');
export const JOBS_FAILED: Metric = count('JobsFailed');
/** A BLOCKED job is in one of these three. It waits when there is nothing for an operator to do to the job itself. */
export const JOBS_WAITING: Metric = count('JobsWaiting');
export const JOBS_CAME_BACK: Metric = count('JobsCameBack');
export const JOBS_BLOCKED: Metric = count('JobsBlocked');
/** Jobs that are not yet due, and may not be verified in time. */
export const JOBS_AT_RISK: Metric = count('JobsAtRisk');
/** Jobs that are past `dueBy` and not verified. A job that is verified late emits 1 too, since no sweep may have seen it. */
export const JOBS_LATE: Metric = count('JobsLate');
/** Jobs that a fault of this kind of store is holding up. One may be the tenant's trouble; several are the store's. */
export const JOBS_FAILING_ON_STORE: Metric<'Kind'> = countByKind('JobsFailingOnStore');
/** What the jobs in progress have still to erase. */
export const RESOURCES_REMAINING: Metric = count('ResourcesRemaining');
/** How long the job that is most overdue has waited for the coordinator. */
export const COORDINATOR_LAG: Metric = { name: 'CoordinatorLag', unit: 'Seconds', dimensions: [] };
/** 1 while the global pause is on. */
export const PAUSED: Metric = count('Paused');
/** 1 while it is on and no operator set it. */
export const BRAKE_TRIPPED: Metric = count('BrakeTripped');

export const JOBS_ACCEPTED: Metric = count('JobsAccepted');
export const JOBS_VERIFIED: Metric = count('JobsVerified');
/** From the end of the grace period. */
export const TIME_TO_VERIFIED: Metric = { name: 'TimeToVerified', unit: 'Seconds', dimensions: [] };

export const ITEMS_ERASED: Metric<'Kind'> = countByKind('ItemsErased');
export const STORE_FAULTS: Metric<'Kind'> = countByKind('StoreFaults');
export const STORE_THROTTLES: Metric<'Kind'> = countByKind('StoreThrottles');

/** Emitted by each failed attempt to enable a job's users, but for the first few that a retry may mend. */
export const ENABLING_FAILURES: Metric = count('EnablingFailures');

/** A replay withdraws one too. */
export const CERTIFICATES_WITHDRAWN: Metric = count('CertificatesWithdrawn');
/** Emitted by each daily look at an exception that is past its date. */
export const EXCEPTIONS_OVERDUE: Metric = count('ExceptionsOverdue');
