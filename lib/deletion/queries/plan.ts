import { backupsOf } from '../../catalog/backups.js';
import type { Catalog } from '../../catalog/catalog.js';
import { isoTime } from '../../core/clock.js';
import { formatDuration } from '../../core/duration.js';
import type { RemoteFunction } from '../../core/ports.js';
import { ledgerOutlook } from '../../settlement/outlook.js';
import type { Subject } from '../../stores/shared/template.js';
import { isProtected } from '../../tenants/protection.js';
import { leading, spellingsOf } from '../../tenants/spellings.js';
import type { SurveyedResource, SurveyedSearch } from '../actions/survey/summary.js';
import type { Survey, SurveyRequest } from '../actions/survey.js';
import { checkAliases } from '../commands/claim-aliases.js';
import type { JobRequest, RequestDeps } from '../commands/command.js';
import { brakeStatus } from '../commands/pause.js';
import { type Contradiction, recheckIfContradicted } from '../commands/recheck.js';
import { checkIds, type DeletionRequest } from '../commands/request.js';
import { withCatalogLines } from '../findings/catalog-lines.js';
import { eraseAfterFrom } from '../model/accept.js';
import { RECOVERY_WINDOW } from '../model/exceptions.js';
import type { Stop } from '../model/job.js';
import { FOUND_NOWHERE, HELD, ledgerStop, PROTECTED, pauseStop } from '../model/stops.js';
import { checkSpelling } from '../other-spellings.js';
import { continuationEnd, continuationText, sessionFor } from './continuation.js';
import { type ObstacleView, obstacleView } from './view.js';

export interface PlanDeps extends RequestDeps {
  /** Only the verifier can reach the stores. */
  readonly verifier: RemoteFunction;
}

export type Blocker = Partial<Omit<ObstacleView, 'reason'>> & { readonly reason: string; readonly detail: string };

export interface Plan {
  readonly catalogVersion: string;
  /** If the tenant were submitted now. */
  readonly eraseAfter: string;
  /** Whether every resource is. Otherwise there may be more data, and more blockers. */
  readonly complete: boolean;
  /** There is more to do. The same request with this carries on. */
  readonly next?: string;
  /** Only while they are being collected: how many there are so far. */
  readonly linkedValues?: number;
  /** In the order of erasure. */
  readonly resources: readonly SurveyedResource[];
  readonly searches: readonly SurveyedSearch[];
  readonly exceptions: readonly {
    readonly name: string;
    readonly kind: string;
    readonly covers: readonly string[];
    readonly keptFor: string;
    readonly approvedBy?: string;
  }[];
  /** What would stop a job today. The reasons are those of a stopped job. */
  readonly blockers: readonly Blocker[];
}

function exceptionsIn({ resources, targets, exceptions, settlement }: Catalog): Plan['exceptions'] {
  return [
    ...Object.entries(resources).flatMap(([name, { retain }]) =>
      retain ? { name, kind: 'retain', covers: [name], keptFor: retain.for, approvedBy: retain.approvedBy } : [],
    ),
    ...Object.entries(exceptions).map(([name, { kind, covers, retention: keptFor, approvedBy }]) => ({
      name,
      kind,
      covers,
      keptFor,
      approvedBy,
    })),
    ...targets.flatMap((target) => {
      const days = backupsOf(target).recoveryDays;
      return days
        ? { name: `${RECOVERY_WINDOW}:${target.id}`, kind: RECOVERY_WINDOW, covers: [target.id], keptFor: `${days}d` }
        : [];
    }),
    ...(settlement
      ? [{ name: 'ledger', kind: 'ledger', covers: [], keptFor: formatDuration(settlement.retentionMs) }]
      : []),
  ];
}

const OUTCOMES: Readonly<Record<Contradiction['outcome'], string>> = {
  rechecks: 'The job re-checks now, and its certificate is withdrawn if it sees that data too.',
  withdrawn: 'Its certificate has been withdrawn.',
  stopped: 'The job has stopped, so it cannot re-check, and its certificate still stands.',
  'other-aliases':
    'The job had other aliases, or another spelling of the id, so it cannot re-check, and its certificate still stands.',
};

function cameBack(jobId: string, { targets, outcome }: Contradiction): Pick<Stop, 'reason' | 'detail'> {
  return {
    reason: 'came-back',
    detail: `Job ${jobId} certified this tenant, which has data in ${targets.join(', ')}. ${OUTCOMES[outcome]} To erase it, move the job to the current catalog and replay it.`,
  };
}

async function planFor(
  deps: PlanDeps,
  catalog: Catalog,
  { subject, next, job }: { readonly subject?: Subject; readonly next?: string; readonly job?: JobRequest },
  stops: readonly Stop[],
): Promise<Plan> {
  const session = await sessionFor(deps, catalog, subject, next);
  const endsAt = continuationEnd(deps, session);
  const request: SurveyRequest = { survey: { subject, session, checkpointEndsAt: endsAt } };
  const survey = (await deps.verifier.call(request)) as Survey;
  const { resources, searches, obstacles, foundNowhere, linkedValues, checkpoint } = survey;
  const { cause } = await brakeStatus(deps);
  const counted = resources.filter(({ count }) => count).map(({ name }) => name);
  const contradiction =
    job && subject && (await recheckIfContradicted(deps, job, { subject, targets: counted, since: session.startedAt }));
  const all = [
    ...(contradiction ? [cameBack(job.jobId, contradiction)] : []),
    ...stops,
    ...(cause ? [pauseStop(cause)] : []),
    ...(foundNowhere ? [FOUND_NOWHERE] : []),
  ];
  return {
    catalogVersion: catalog.version,
    eraseAfter: isoTime(eraseAfterFrom(deps.clock.now(), catalog)),
    complete: resources.every(({ complete }) => complete),
    next: checkpoint && (await continuationText(deps, { session: { ...session, checkpoint }, endsAt }, subject)),
    linkedValues,
    resources,
    searches,
    exceptions: exceptionsIn(catalog),
    blockers: [
      ...all.map(({ reason, detail }) => ({ reason, detail })),
      ...withCatalogLines(obstacles.map(obstacleView), catalog),
    ],
  };
}

/** What closing the tenant would do today. It changes no store, but may start a re-check of a certified job. */
export async function plan(
  deps: PlanDeps,
  request: Pick<DeletionRequest, 'tenantId' | 'aliases' | 'allowAliasReuse'> & Pick<Plan, 'next'>,
  actor: string,
): Promise<Plan> {
  const { tenantId, aliases = {}, next } = request;
  const catalog = await deps.currentCatalog();
  checkIds(request, catalog);
  const ref = await deps.names.refOf(tenantId);
  await checkAliases(deps, { ref, allowAliasReuse: request.allowAliasReuse }, aliases);
  const spellings = await spellingsOf(deps, catalog.policy, tenantId);
  const { generation, activeJobId } = leading(spellings).tenant;
  if (!activeJobId) await checkSpelling(deps, catalog, tenantId, spellings);
  const holds = spellings.flatMap(({ tenant }) => tenant.holds);
  const ledgerBlocks = await ledgerOutlook(deps.table, catalog.settlement, ref);
  const job = activeJobId === undefined ? undefined : { jobId: activeJobId, actor };
  return planFor(deps, catalog, { subject: { tenantId, generation, aliases }, next, job }, [
    ...((await isProtected(deps.names, catalog.policy, tenantId)) ? [PROTECTED] : []),
    ...(holds.length > 0 ? [HELD] : []),
    ...ledgerBlocks.map(ledgerStop),
  ]);
}

/** The part of a plan that holds for every tenant. */
export async function check(deps: PlanDeps, { next }: Pick<Plan, 'next'>): Promise<Plan> {
  return planFor(deps, await deps.currentCatalog(), { next }, []);
}
