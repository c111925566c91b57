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
import type { RequestDeps } from '../commands/command.js';
import { brakeStatus } from '../commands/pause.js';
import { checkIds, type DeletionRequest } from '../commands/request.js';
import { withCatalogLines } from '../findings/catalog-lines.js';
import { eraseAfterFrom } from '../model/accept.js';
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

function exceptionsIn({ resources, exceptions, settlement }: Catalog): Plan['exceptions'] {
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
    ...(settlement
      ? [{ name: 'ledger', kind: 'ledger', covers: [], keptFor: formatDuration(settlement.retentionMs) }]
      : []),
  ];
}

async function planFor(
  deps: PlanDeps,
  catalog: Catalog,
  { subject, next }: { readonly subject?: Subject; readonly next?: string },
  stops: readonly Stop[],
): Promise<Plan> {
  const session = await sessionFor(deps, catalog, subject, next);
  const endsAt = continuationEnd(deps, session);
  const request: SurveyRequest = { survey: { subject, session, checkpointEndsAt: endsAt } };
  const survey = (await deps.verifier.call(request)) as Survey;
  const { resources, searches, obstacles, foundNowhere, linkedValues, checkpoint } = survey;
  const { cause } = await brakeStatus(deps);
  const all = [...stops, ...(cause ? [pauseStop(cause)] : []), ...(foundNowhere ? [FOUND_NOWHERE] : [])];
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

/** What closing the tenant would do today. It changes nothing of the tenant's. */
export async function plan(
  deps: PlanDeps,
  request: Pick<DeletionRequest, 'tenantId' | 'aliases' | 'allowAliasReuse'> & Pick<Plan, 'next'>,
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
  return planFor(deps, catalog, { subject: { tenantId, generation, aliases }, next }, [
    ...((await isProtected(deps.names, catalog.policy, tenantId)) ? [PROTECTED] : []),
    ...(holds.length > 0 ? [HELD] : []),
    ...ledgerBlocks.map(ledgerStop),
  ]);
}

/** The part of a plan that holds for every tenant. */
export async function check(deps: PlanDeps, { next }: Pick<Plan, 'next'>): Promise<Plan> {
  return planFor(deps, await deps.currentCatalog(), { next }, []);
}
