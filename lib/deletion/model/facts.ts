import type { Catalog } from '../../catalog/catalog.js';
import type { JsonObject } from '../../core/json.js';
import type { WakeUp } from '../../core/ports.js';
import type { Brake } from '../../pause/brake.js';
import type { Starts } from '../../pause/starts.js';
import type { LedgerClosure } from '../../settlement/closing.js';
import type { Action, Task } from '../../tasks/task.js';
import type { TenantRecord } from '../../tenants/records.js';
import type { Job, RunningJob, SignIn } from './job.js';
import type { Seen } from './obstacles.js';

/** What every decision about a job rests on. */
export interface Facts<J extends Job = Job> {
  readonly job: J;
  /** By task id. They hold the workers' results. */
  readonly tasks: ReadonlyMap<string, Task>;
  /** The version that the job erases by. */
  readonly catalog: Catalog;
  readonly now: number;
}

/** What the coordinator reads besides, each time it is woken. */
export interface Environment {
  /** The version that is deployed now. */
  readonly current: Catalog;
  readonly tenant: TenantRecord;
  /** One of the job's aliases is the id of a tenant that is under a hold. */
  readonly aliasHeld: boolean;
  /** For a job that has yet to disable users: that of the tenant's last job, while it is still enabling them. */
  readonly earlier?: SignIn;
  readonly brake: Brake;
  readonly starts: Starts;
  readonly tableId: string;
  /** Given when `needsLedger` says so. */
  readonly ledger?: LedgerClosure;
}

export type TickFacts<J extends Job = Job> = Facts<J> & Environment;
export type RunFacts = TickFacts<RunningJob>;

/** The job was counted against `maxStartsPerHour`, or it was one too many and pauses every job. */
export type Admission = 'counted' | 'tripped';

/** A job's next record, and what to store with it. */
export interface Step {
  readonly job: Job;
  readonly queued?: readonly Task[];
  /** Sent besides those for its tasks and for its own wait. */
  readonly wakeUps?: readonly WakeUp[];
  readonly admission?: Admission;
  /** The step holds only if these tasks are as they were read. */
  readonly relied?: readonly Task[];
  readonly opensTenant?: boolean;
  /** The round that this step ended, for the audit trail. */
  readonly ended?: { readonly action: Action; readonly results: readonly Seen[] };
  /** What the audit trail says of a command, or of new limits. */
  readonly details?: JsonObject;
}
