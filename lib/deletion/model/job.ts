import type { ChainHead } from '../../core/chain-head.js';
import type { ErrorClass } from '../../core/errors.js';
import type { TenantRef } from '../../core/ports.js';
import type { LedgerBlock } from '../../settlement/closing.js';
import type { Key } from '../../table/table.js';
import type { FindingDetails } from '../../tasks/evidence.js';

/** What the API shows. `stateOf` derives it, and no decision is stored as a state. */
export const JOB_STATES = [
  'ACCEPTED',
  'RUNNING',
  'WAITING_RETRY',
  'BLOCKED',
  'FAILED',
  'VERIFIED',
  'CANCELLED',
] as const;
export type JobState = (typeof JOB_STATES)[number];

export const OPEN_STATES: readonly JobState[] = JOB_STATES.filter(
  (state) => !['VERIFIED', 'CANCELLED'].includes(state),
);

export const PHASES = ['freeze', 'survey', 'settle', 'primary', 'derived', 'verify'] as const;
export type Phase = (typeof PHASES)[number];

export const OBSTACLES = ['unverifiable', 'unproven', 'drift', 'locked', 'refused', 'retries-exhausted'] as const;

/** A finding that keeps a job from VERIFIED, and that a person may attest by its name. */
export type Obstacle = FindingDetails & {
  readonly reason: (typeof OBSTACLES)[number];
  readonly name: string;
  readonly target: string;
  /** The target is the deployed catalog's, and not the job's. */
  readonly added?: true;
  readonly owner?: string;
  readonly detail: string;
  /** A table or key shape that no resource covers, and that `noTenantData` does not declare. */
  readonly uncatalogued?: true;
};

export type StopReason =
  | Obstacle['reason']
  | LedgerBlock
  | 'hold'
  | 'paused'
  | 'sign-in'
  | 'protected'
  | 'alias-in-use'
  | 'found-nowhere'
  | 'catalog-changed'
  | 'redefined'
  | 'came-back'
  | 'residue'
  | 'no-progress';

/** Why a job is BLOCKED or FAILED, and what a person can do about it. */
export type Stop = {
  readonly reason: StopReason;
  readonly detail: string;
  readonly nextAction: string;
  readonly target?: string;
  readonly owner?: string;
  readonly errorClass?: ErrorClass;
  readonly obstacles?: readonly Obstacle[];
  /** How many more there were than would fit. */
  readonly obstaclesOmitted?: number;
};

/** A person's statement in place of the verifier's finding. The certificate lists each. */
export type Attestation = {
  /** `resource` skips a target altogether. `removed` is what a later catalog dropped before it was seen to be gone. */
  readonly waives: 'resource' | 'proof' | 'drift' | 'expiry' | 'removed';
  readonly name: string;
  /** The skipped target is the deployed catalog's, and not the job's. */
  readonly added?: true;
  /** Identifies a removed target, in case a later catalog puts it back. */
  readonly identity?: string;
  readonly statement: string;
  readonly approvedBy: string;
  readonly at: number;
};

/** A change that has been stored and not yet announced. */
export type Notice = {
  readonly about: 'state' | 'withdrawal' | 'overdue';
  readonly at: number;
  readonly state: JobState;
  readonly phase: Phase;
  readonly stop?: Omit<Stop, 'obstacles' | 'obstaclesOmitted'>;
  readonly exceptions?: readonly string[];
};

/** The sealed raw ids, and the key that also seals the tasks' cursors. */
export type Secret = { readonly wrappedKey: string; readonly subject: string };

export type Retry = { readonly at: number; readonly errorClass: ErrorClass; readonly target: string };

/** Work in progress: a series of rounds that ends in a verification. */
export type Run = {
  readonly phase: Exclude<Phase, 'freeze'>;
  /** The current round does not start before this. */
  readonly notBefore: number;
  /** The targets of an erasing round, if it does not erase all of them. */
  readonly only?: readonly string[];
  /** The round is a re-check, during which the job stays VERIFIED. */
  readonly recheck?: true;
  /** A plan has started this re-check of a job that had finished, so it erases nothing, whatever `onReturn` says. */
  readonly readOnly?: true;
  /** The added stores that this re-check could not inspect, and leaves out. */
  readonly unreachable?: readonly string[];
  /** The catalog that was deployed when the last survey or re-check began. Each also inspects what that catalog has added. */
  readonly comparedWith?: string;
  /** How often the verifier has sent the job back to erase again. */
  readonly residues: number;
  /** When the run started, or last resumed after a stop. */
  readonly runningSince: number;
  readonly stop?: Stop;
  readonly retry?: Retry;
};

/** No work is in progress. */
export type Idle = { readonly nextRecheckAt: number };

/** Recorded before the first erase is queued. */
export type Erasure = {
  /** `retain` counts from here. */
  readonly startedAt: number;
  readonly ledgerKeptUntil?: number;
};

export type Verification = {
  readonly verifiedAt: number;
  readonly recheckedAt: number;
  readonly certificate: {
    readonly serial: number;
    /** The digest of the exceptions that it lists. When they change, another certificate is issued. */
    readonly digest: string;
    readonly withdrawnAt?: number;
  };
  /** When the last of the dated exceptions closed. It is absent while one is open. */
  readonly expiriesSeenAt?: number;
  /** Names the targets that the deployed catalog had added when the job last looked. */
  readonly addedSeen?: string;
};

type Verified = {
  readonly erasure: Erasure;
  readonly verification: Verification;
  /**
   * The targets that are known still to hold data, under `retain` or a lock. Data in any other target has come back,
   * and may be a new customer's.
   */
  readonly kept: readonly string[];
};

type Watching<Activity> = Verified & {
  readonly secret: Secret;
  readonly activity: Activity;
  /** The exceptions that were overdue at the last re-check. */
  readonly overdue?: readonly string[];
};

/** The tenant is frozen, and the job waits for `eraseAfter`. */
export type Waiting = {
  readonly name: 'waiting';
  readonly secret: Secret;
  readonly stop?: Stop;
  /** An operator has resumed the job after a stop. */
  readonly resumed?: true;
};

/** The job surveys, settles, erases and verifies, for the first time or in a replay. */
export type Closing = {
  readonly name: 'closing';
  readonly secret: Secret;
  readonly activity: Run;
  readonly erasure?: Erasure;
  /** In a replay, the earlier verification, whose certificate is withdrawn. */
  readonly verification?: Verification;
};

/** The job has been verified. It re-checks the stores, and erases retained data when its time is up. */
export type Certified<Activity = Run | Idle> = Watching<Activity> & { readonly name: 'certified' };

/** The tenant was reopened. The job now touches only what `kept` names, which no later generation shares. */
export type Retired<Activity = Run | Idle> = Watching<Activity> & {
  readonly name: 'retired';
  readonly retiredAt: number;
  /** Until a replay has earned a new certificate, `kept` names every target that tells the generations apart. */
  readonly replaying?: true;
};

/** A person ended the job after it had erased something. */
export type Abandonment = {
  readonly statement: string;
  readonly approvedBy: string;
  readonly at: number;
  /** A worker could still act, so the tenant has yet to be opened. */
  readonly frozen?: true;
};

/** What a replay set aside, and a cancel puts back. */
export type BeforeReplay = {
  readonly replayedAt: number;
  readonly catalogVersion: string;
  readonly kept: readonly string[];
  readonly attestations: readonly Attestation[];
};

/** Nothing is left to do, and the raw ids are gone. The audit retention counts from `finishedAt`. */
export type Finished = {
  readonly name: 'finished';
  readonly finishedAt: number;
  /** The job's records are being removed. */
  readonly expired?: true;
} & (
  | {
      readonly outcome: 'cancelled';
      readonly phase: Phase;
      readonly abandoned?: Abandonment;
      /** If the abandoned job had a certificate, which is now withdrawn. */
      readonly verification?: Verification;
    }
  | ({ readonly outcome: 'verified'; readonly retiredAt?: number } & Verified)
);

export type Stage = Waiting | Closing | Certified | Retired | Finished;

/** The disabling of the tenant's users, and its undoing, which goes on whatever the job's stage. */
export type SignIn = {
  readonly step: 'disabling' | 'disabled' | 'enabling' | 'ended';
  /** Rises whenever the work starts again. A task counts only in the pass that asked for it. */
  readonly pass: number;
  /** The version by which users were last disabled. */
  readonly catalogVersion: string;
  /** It opens the list of users, so it outlives a cancel, until they are enabled. */
  readonly secret?: Secret;
  /** While enabling: when the sweep wakes the job, and why it is failing. */
  readonly dueAt?: number;
  readonly problem?: string;
};

export type Job<S extends Stage = Stage> = Key & {
  readonly format: 2;
  readonly version: number;
  readonly id: string;
  readonly ref: TenantRef;
  readonly generation: number;
  readonly catalogVersion: string;
  /** Versions deployed since then, whose stricter settings the job keeps until it is moved. */
  readonly limitedBy?: readonly string[];
  /** For each target that a move has renamed or given another secret, where its evidence was. */
  readonly formerly?: readonly { readonly target: string; readonly id: string; readonly round: number }[];
  /** The targets that took another's place after the job was certified, and that it has yet to verify. */
  readonly redefined?: readonly string[];
  /** The targets that a replay could not reach, because the tenant had been reopened. */
  readonly unchecked?: readonly string[];
  readonly auditRetentionMs: number;
  readonly reference?: string;
  readonly allowEmpty: boolean;
  /** When the request to erase was received, if that was before `acceptedAt`. */
  readonly receivedAt?: number;
  readonly acceptedAt: number;
  /** The legal deadline. Until the job is verified, a deployed catalog may bring it forward. */
  readonly dueBy?: number;
  /** The verification that is held against the deadline, if `verifiedAt` is a later one. */
  readonly completedAt?: number;
  readonly eraseAfter: number;
  /** What `eraseAfter` was at submit, if a longer wait has been deployed since. */
  readonly acceptedEraseAfter?: number;
  /** A keyed hash of the aliases, if there are any. It outlives the secret, so that a replay can be checked. */
  readonly aliasSeal?: string;
  /** Set once the aliases are claimed: the references that tenants with those ids have. Their holds stop the job. */
  readonly aliasRefs?: readonly TenantRef[];
  /** The references of those ids and aliases that have capitals, in lower case. They lead to the other spellings. */
  readonly lowerCaseRefs?: readonly TenantRef[];
  readonly allowAliasReuse?: boolean;
  /** The resources that the job began to answer for only after it may have erased their source items. */
  readonly linkedLate?: readonly string[];
  /** An abandoned job may have erased source items of this generation, and its linked values went with it. */
  readonly followsAbandoned?: true;
  readonly attestations: readonly Attestation[];

  readonly stage: S;
  /** Present once the job has begun to disable users. */
  readonly signIn?: SignIn;
  /** When the brake last counted the job, with the catalog and the certificate that it then had. */
  readonly admission?: { readonly at: number; readonly catalogVersion: string; readonly serial?: number };
  /** No erase of the job, or of its latest replay, was queued before this round. */
  readonly erasesFrom?: number;
  /** Present while a replay is under way. */
  readonly beforeReplay?: BeforeReplay;
  /** The serial of the withdrawn certificate when a replay was last cancelled. */
  readonly replayCancelledFor?: number;
  /** Rises whenever the job queues a new set of tasks. A task's result counts only in the round that asked for it. */
  readonly round: number;
  /** How many passes in a row the verifier has found clean. */
  readonly cleanPasses: number;

  /** When the sweep wakes the job, if no message does. */
  readonly dueAt?: number;
  /** The end of a planned wait, for which a delayed message is sent. */
  readonly wakeAt?: number;
  readonly outbox: readonly Notice[];
  readonly audit?: ChainHead;
  /** The id of the last command, by which its sender recognises its own write after a lost reply. */
  readonly lastCommand?: string;
};

/** A job with a run in progress, whether or not the run is stopped. */
export type RunningJob = Job<Closing | Certified<Run> | Retired<Run>>;
