import type { Catalog, Target } from '../../../catalog/catalog.js';
import { SECOND } from '../../../core/duration.js';
import type { Kind } from '../../../stores/kind.js';
import { kindOf } from '../../../stores/kinds.js';
import { noEvidence } from '../../model/evidence.js';
import type { Obstacle } from '../../model/job.js';
import { contradictionsIn, isFoundNowhere, locksIn, obstacleAt, surveyObstacles } from '../../model/obstacles.js';
import { EraseOrder } from '../../model/order.js';
import { readsPerSecondOf, type Scan, scansOf } from '../../model/scans.js';
import { outlinesOf, type ResourceOutline } from '../../queries/outline.js';
import { type SurveyState, stateOfTarget } from './run.js';

export type SurveyedResource = ResourceOutline & {
  readonly isolation: ReturnType<Kind<Target['config']>['isolation']>;
  /** The tenant's items, as far as they were counted. */
  readonly count?: number;
  /** Items that would stay because another tenant has them too. */
  readonly shared?: number;
  /** Its items would be overwritten, and stay. */
  readonly anonymises?: boolean;
  /** False if it or the search of its store is unfinished, so that `count` is a floor and obstacles may be missing. */
  readonly complete: boolean;
};

/** The search of one whole store. */
export type SurveyedSearch = {
  /** Names of the resources in it. */
  readonly resources: readonly string[];
  readonly complete: boolean;
  /** So far, in `unit`. */
  readonly reads: number;
  readonly unit: string;
  readonly readsPerSecond: number;
  /** For all the searches of one job, once this one is complete. Dollars are at AWS's list price, where it has one. */
  readonly estimate?: { readonly reads: number; readonly seconds: number; readonly dollars?: number };
};

export type SurveySummary = {
  /** In the order of erasure. */
  readonly resources: readonly SurveyedResource[];
  readonly searches: readonly SurveyedSearch[];
  readonly obstacles: readonly Obstacle[];
  readonly foundNowhere: boolean;
};

/** Before the first erase and in the last pass; and in the first pass too, if only a scan finds some resource's items. */
function scansInAJob({ targets }: Scan): number {
  return targets.some(({ config, place }) => kindOf(config).sharedScan?.(config, place)?.findsItems) ? 3 : 2;
}

function searchOf(state: SurveyState, scan: Scan): SurveyedSearch {
  const scanner = scan.scanner as Target;
  const { evidence, searchMs } = stateOfTarget(state, scanner);
  const total = evidence.searched && 'reads' in evidence.searched ? evidence.searched.reads : undefined;
  const { unit = 'items', dollarsPerMillion } = kindOf(scanner.config).reads ?? {};
  const readsPerSecond = readsPerSecondOf(scan);
  const reads = Math.ceil(total ?? evidence.scanned ?? 0);
  const scans = scansInAJob(scan);
  const estimate = {
    reads: scans * reads,
    seconds: Math.ceil(scans * Math.max(reads / readsPerSecond, searchMs / SECOND)),
    dollars: dollarsPerMillion && (scans * reads * dollarsPerMillion) / 1e6,
  };
  const complete = total !== undefined;
  const resources = scan.targets.map(({ id }) => id);
  return { resources, complete, reads, unit, readsPerSecond, estimate: complete ? estimate : undefined };
}

/** What has been found so far. Without `forTenant`, it has no counts. */
export function summaryOf(state: SurveyState, catalog: Catalog, forTenant: boolean, now: number): SurveySummary {
  const results = catalog.targets.map((target) => ({ target, ...stateOfTarget(state, target) }));
  const evidence = new Map(results.map((result) => [result.target, result.evidence]));
  const order = new EraseOrder(catalog, (target) => evidence.get(target) ?? noEvidence(target));
  const scans = scansOf(catalog);
  // A scanner that failed is a blocker, and one that is slow would otherwise leave its store's other resources clean.
  const unsearched = new Set(
    scans.flatMap(({ scanner, targets }) => {
      const { end = 'too-slow' } = stateOfTarget(state, scanner as Target);
      return end === 'too-slow' ? targets : [];
    }),
  );
  const hasLinks = state.links !== undefined && 'done' in state.links;
  const unattested = { attestations: [] };
  return {
    resources: [...outlinesOf(catalog, order)].map(([target, outline]) => {
      const {
        evidence: { shared, lastFinding },
        count,
        end,
      } = stateOfTarget(state, target);
      return {
        ...outline,
        isolation: kindOf(target.config).isolation(target.config),
        count: forTenant ? count : undefined,
        shared,
        anonymises: target.anonymises || undefined,
        complete: end === 'done' && lastFinding?.status !== 'unverifiable' && hasLinks && !unsearched.has(target),
      };
    }),
    searches: scans.map((scan) => searchOf(state, scan)),
    foundNowhere: forTenant && hasLinks && isFoundNowhere(results, catalog),
    obstacles: [
      ...results.flatMap(({ target, end }) =>
        typeof end === 'object' ? obstacleAt(target, 'refused', end.failure) : [],
      ),
      ...surveyObstacles(results, unattested, catalog, now),
      ...contradictionsIn(order, unattested),
      ...locksIn(
        results.filter(({ target }) => !target.config.retain),
        catalog,
        now,
      ),
    ],
  };
}
