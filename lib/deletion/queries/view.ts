import type { Catalog, Target } from '../../catalog/catalog.js';
import { stricterOf } from '../../catalog/stricter.js';
import type { ChainHead } from '../../core/chain-head.js';
import { isoTime, optionalIsoTime } from '../../core/clock.js';
import { formatDuration } from '../../core/duration.js';
import { unmarked } from '../../core/store-names.js';
import type { CertifiedException } from '../../evidence/certificate.js';
import { type LedgerWait, ledgerWait } from '../../settlement/waiting.js';
import type { CatalogLines } from '../findings/catalog-lines.js';
import { labelsIn } from '../findings/labels.js';
import { loadJobCatalog } from '../job-catalog.js';
import { certified } from '../model/certify.js';
import { asDeployed } from '../model/deployed.js';
import { completedAtOf, type DeadlineState, deadlineStateOf, receivedAtOf } from '../model/due-by.js';
import { isCancellable, isErasing, mayEraseUntil } from '../model/erased.js';
import { countsOf, evidenceOf } from '../model/evidence.js';
import { exceptionsOf } from '../model/exceptions.js';
import type { Job, JobState, Obstacle, Phase } from '../model/job.js';
import { EraseOrder } from '../model/order.js';
import {
  abandonmentOf,
  hasValidCertificate,
  phaseOf,
  retiredAtOf,
  runOf,
  stateOf,
  stopOf,
  verificationOf,
} from '../model/stage.js';
import { withoutOfferToCancel } from '../model/stops.js';
import type { DeletionDeps } from '../ports.js';
import type { JobRecords } from '../records.js';
import { outlinesOf, type ResourceOutline } from './outline.js';
import { type ProgressView, progressOf } from './progress.js';
import { type ResourceState, resourceState, scanAt } from './resource-state.js';
import { type SignInView, signInView } from './sign-in-view.js';
import { type StoreView, storesOf } from './stores.js';

export interface ResourceView extends ResourceOutline {
  readonly description?: string;
  readonly state: ResourceState;
  readonly deleted: number;
  /** Under `set`: the items that were overwritten, and stay. */
  readonly anonymised?: number;
  /** Items that stay because another tenant has them too. */
  readonly shared?: number;
  readonly alreadyAbsent: number;
  /** When the next scan of its large store begins, while it waits for that. */
  readonly scanAt?: string;
  readonly evidence: {
    readonly requestedAt?: string;
    readonly erasedAt?: string;
    readonly lastSeen?: string;
    readonly lastCheckedAt?: string;
    /** What the verifier saw at `lastCheckedAt`. */
    readonly lastFinding?: 'absent' | 'present' | 'locked' | 'unverifiable';
  };
}

export type ExceptionView = CertifiedException;

export type ObstacleView = Omit<Obstacle, 'target' | 'added'> & {
  readonly resource: string;
  /** Its name or its detail stands for one that quotes a store's names, which `reveal` shows. */
  readonly sealed?: true;
  /** Only in a plan, and from `reveal`. */
  readonly catalogLines?: CatalogLines;
};

/** A job without its resources, as lists show it. Times are ISO 8601, in UTC. */
export interface JobSummary {
  readonly deletionJobId: string;
  readonly state: JobState;
  readonly phase: Phase;
  readonly tenantRef: string;
  readonly generation: number;
  readonly catalogVersion: string;
  readonly auditRetention: string;
  readonly reference?: string;
  /** When the request to erase was received. */
  readonly receivedAt: string;
  readonly acceptedAt: string;
  readonly dueBy?: string;
  /** How the job stands against `dueBy`. */
  readonly deadline?: DeadlineState;
  /** The verification that is held against `dueBy`. `verifiedAt` is the latest one. */
  readonly completedAt?: string;
  readonly eraseAfter: string;
  readonly verifiedAt?: string;
  readonly cleanPasses: number;
  readonly certificate?: 'issued' | 'withdrawn';
  readonly nextRecheckAt?: string;
  /** The tenant was reopened. */
  readonly retiredAt?: string;
  /** Once nothing is left to do: when the job, its audit trail and its certificate are removed. */
  readonly recordsKeptUntil?: string;
  /** When the replay that is under way was asked for. */
  readonly replayedAt?: string;
  /** The job is CANCELLED, but had erased something. */
  readonly abandonedAt?: string;
  readonly reason?: string;
  readonly detail?: string;
  readonly resource?: string;
  readonly owner?: string;
  readonly errorClass?: string;
  readonly nextRetryAt?: string;
  readonly nextAction?: string;
}

export interface AbandonedView {
  readonly statement: string;
  readonly approvedBy: string;
  /** The tenant is still frozen. From this time at the latest, abandoning the job again opens it. */
  readonly frozenUntil?: string;
}

export interface JobView extends JobSummary {
  /** The job, or the replay that is under way, has erased nothing. */
  readonly cancellable: boolean;
  /** A worker has begun to erase, and has yet to report that it has stopped. */
  readonly erasing: boolean;
  readonly abandoned?: AbandonedView;
  readonly signIn?: SignInView;
  /** While the job waits for its ledger to close. */
  readonly ledger?: LedgerWait;
  /** The last record of its audit chain, by which a chain that was cut short shows. */
  readonly audit?: ChainHead;
  readonly progress: readonly ProgressView[];
  /** In the order of erasure. */
  readonly resources: readonly ResourceView[];
  readonly stores: readonly StoreView[];
  readonly exceptions: readonly ExceptionView[];
  /** What can be attested, by `name`. */
  readonly obstacles: readonly ObstacleView[];
  /** Further obstacles that the job had no room to list. */
  readonly obstaclesOmitted?: number;
}

export function obstacleView({ target, added: _, ...obstacle }: Obstacle): ObstacleView {
  const detail = unmarked(obstacle.detail);
  return { ...obstacle, detail, resource: target, sealed: labelsIn(detail).length > 0 || undefined };
}

/** During a re-check, this is when it began. */
function nextRecheckAt(job: Job): number | undefined {
  if (!('activity' in job.stage) || stateOf(job) !== 'VERIFIED') return undefined;
  const { activity } = job.stage;
  return 'phase' in activity ? activity.notBefore : activity.nextRecheckAt;
}

export function summaryOf(stored: Job, current: Catalog, now: number): JobSummary {
  const job = asDeployed(stored, current, now);
  const { stage } = job;
  const [stop, retry, verification] = [stopOf(job), runOf(job)?.retry, verificationOf(job)];
  return {
    deletionJobId: job.id,
    state: stateOf(job),
    phase: phaseOf(job),
    tenantRef: job.ref,
    generation: job.generation,
    catalogVersion: job.catalogVersion,
    auditRetention: formatDuration(job.auditRetentionMs),
    reference: job.reference,
    receivedAt: isoTime(receivedAtOf(job)),
    acceptedAt: isoTime(job.acceptedAt),
    dueBy: optionalIsoTime(job.dueBy),
    deadline: deadlineStateOf(job, current, now),
    completedAt: optionalIsoTime(completedAtOf(job)),
    eraseAfter: isoTime(job.eraseAfter),
    verifiedAt: optionalIsoTime(verification?.verifiedAt),
    cleanPasses: job.cleanPasses,
    certificate: verification && (hasValidCertificate(job) ? 'issued' : 'withdrawn'),
    nextRecheckAt: optionalIsoTime(nextRecheckAt(job)),
    retiredAt: optionalIsoTime(retiredAtOf(job)),
    recordsKeptUntil: optionalIsoTime(stage.name === 'finished' ? stage.finishedAt + job.auditRetentionMs : undefined),
    replayedAt: optionalIsoTime(job.beforeReplay?.replayedAt),
    abandonedAt: optionalIsoTime(abandonmentOf(job)?.at),
    reason: stop?.reason,
    detail: stop?.detail,
    resource: stop?.target ?? retry?.target,
    owner: stop?.owner,
    errorClass: stop?.errorClass ?? retry?.errorClass,
    nextRetryAt: optionalIsoTime(retry?.at),
    nextAction: stop?.nextAction,
  };
}

function resourceView(
  { job, tasks }: JobRecords,
  catalog: Catalog,
  target: Target,
  outline: ResourceOutline,
): ResourceView {
  const evidence = evidenceOf({ tasks }, target);
  return {
    ...outline,
    description: target.config.description,
    state: resourceState({ job, tasks }, target),
    ...countsOf(target, evidence),
    alreadyAbsent: evidence.alreadyAbsent,
    scanAt: optionalIsoTime(scanAt({ job, tasks }, catalog, target)),
    evidence: {
      requestedAt: optionalIsoTime(evidence.requestedAt),
      erasedAt: optionalIsoTime(evidence.erasedAt),
      lastSeen: evidence.lastSeen,
      lastCheckedAt: optionalIsoTime(evidence.lastCheckedAt),
      lastFinding: evidence.lastFinding?.status,
    },
  };
}

function abandonedView(records: JobRecords): AbandonedView | undefined {
  const abandonment = abandonmentOf(records.job);
  if (!abandonment) return undefined;
  const { statement, approvedBy, at, frozen } = abandonment;
  return { statement, approvedBy, frozenUntil: frozen && isoTime(Math.max(at, mayEraseUntil(records))) };
}

function leaseAction(ledger: LedgerWait | undefined): string | undefined {
  if (ledger?.lease.state !== 'paused') return undefined;
  return `Resume the lease ${ledger.lease.name}. The job then carries on by itself.`;
}

/** It shows the deployed catalog's limits at once, although a job that is asleep has yet to store them. */
export async function loadView(deps: DeletionDeps, { job: stored, tasks }: JobRecords): Promise<JobView> {
  const { catalogs, clock } = deps;
  const [own, current] = await Promise.all([loadJobCatalog(catalogs, stored), deps.currentCatalog()]);
  const job = asDeployed(stored, current, clock.now());
  const catalog = job.stage.name === 'finished' ? own : stricterOf(own, current);
  const order = new EraseOrder(catalog, (target) => evidenceOf({ tasks }, target));
  const [stop, cancellable] = [stopOf(job), isCancellable({ job, tasks })];
  const settlement = runOf(job)?.phase === 'settle' ? current.settlement : undefined;
  const ledger = settlement && (await ledgerWait(deps, settlement, job.ref));
  return {
    ...summaryOf(job, current, clock.now()),
    nextAction: stop ? (cancellable ? stop : withoutOfferToCancel(stop)).nextAction : leaseAction(ledger),
    cancellable,
    erasing: isErasing({ tasks }, clock.now()),
    abandoned: abandonedView({ job, tasks }),
    signIn: signInView({ job, tasks }, catalog),
    ledger,
    audit: job.audit,
    progress: progressOf({ job, tasks }, catalog, clock.now()),
    resources: [...outlinesOf(catalog, order)].map(([target, outline]) =>
      resourceView({ job, tasks }, catalog, target, outline),
    ),
    stores: storesOf({ job, tasks }, catalog),
    exceptions:
      stateOf(job) === 'CANCELLED' ? [] : exceptionsOf({ job, tasks, catalog, now: clock.now() }).map(certified),
    obstacles: (stop?.obstacles ?? []).map(obstacleView),
    obstaclesOmitted: stop?.obstaclesOmitted,
  };
}
