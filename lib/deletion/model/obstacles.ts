import { OBJECT_LOCK, type Sighting } from '../../backups/exception.js';
import type { Catalog, Target } from '../../catalog/catalog.js';
import { isoTime } from '../../core/clock.js';
import { DAY, durationMs, formatDuration } from '../../core/duration.js';
import { digestOf } from '../../evidence/audit.js';
import { type DriftFinding, detailsOf, type Evidence } from '../../tasks/evidence.js';
import type { Job, Obstacle } from './job.js';
import type { EraseOrder } from './order.js';
import type { ScopedTarget } from './scope.js';
import { attested } from './stage.js';
import { EXPIRY_SLACK_MS } from './timings.js';

export interface Seen {
  readonly target: ScopedTarget;
  readonly evidence: Evidence;
}

/** The name by which a person attests a finding about an added target. */
export function addedName(name: string): string {
  return `added:${name}`;
}

export function addedDetail(name: string): string {
  return `The tenant has data in ${name}, which was added or changed after the job began.`;
}

export function obstacleAt(target: ScopedTarget, reason: Obstacle['reason'], detail: string, name?: string): Obstacle {
  const { id, added, config } = target;
  return { reason, name: name ?? (added ? addedName(id) : id), target: id, added, owner: config.owner, detail };
}

function backupDrift(target: Target, sighting: Sighting, { exceptions }: Catalog, now: number): DriftFinding[] {
  const match = `${sighting.kind}:${target.id}`;
  const declared = sighting.exception === undefined ? undefined : exceptions[sighting.exception];
  if ('unverifiable' in sighting) return [{ match, why: sighting.unverifiable }];
  const { what, oldestAt, keptForMs = 0 } = sighting;
  if (!declared) {
    const { kind } = sighting;
    const retention = keptForMs && keptForMs !== 'unlimited' ? `${Math.ceil(keptForMs / DAY)}d` : 'PERIOD';
    const example = `{ kind: ${kind}, covers: [${target.resource}], retention: ${retention}, approvedBy: WHO, inaccessibleBecause: WHY }`;
    const why = `No exception covers ${what}. Add one of kind ${kind} that covers ${target.resource}, under exceptions: ${example}`;
    return [{ match, why }];
  }
  const retentionMs = durationMs(declared.retention);
  const promise = `The exception ${sighting.exception} says ${declared.retention}, but`;
  if (keptForMs === 'unlimited') return [{ match, why: `${promise} ${what} has no expiry.` }];
  if (keptForMs > retentionMs) return [{ match, why: `${promise} ${what} is set to ${formatDuration(keptForMs)}.` }];
  const tooOld = oldestAt !== undefined && now - oldestAt > retentionMs + EXPIRY_SLACK_MS;
  return tooOld ? [{ match, why: `${promise} ${what} goes back to ${isoTime(oldestAt)}.` }] : [];
}

/** Every sign of tenant data where the job does not look, ignored or not. */
export function driftIn({ target, evidence }: Seen, catalog: Catalog, now: number): DriftFinding[] {
  if (!target.added) {
    return [
      ...(evidence.drift ?? []),
      ...(evidence.backups ?? []).flatMap((seen) => backupDrift(target, seen, catalog, now)),
    ];
  }
  const status = evidence.lastFinding?.status;
  if (status === 'absent' || status === 'unverifiable') return [];
  return [{ match: addedName(target.id), why: addedDetail(target.id) }];
}

/** The catalog's reason for ignoring a drift, until that expires. */
export function ignoreReason({ policy }: Catalog, { match, listedAs }: DriftFinding, now: number): string | undefined {
  const names = (listed: string): boolean =>
    listed === match || (listedAs !== undefined && digestOf(listed) === listedAs);
  return policy.ignoreDrift.find((each) => now < each.until && names(each.match))?.reason;
}

export function unverifiableIn(results: readonly Seen[]): Obstacle[] {
  return results.flatMap(({ target, evidence: { lastFinding } }) =>
    lastFinding?.status === 'unverifiable' ? [obstacleAt(target, 'unverifiable', lastFinding.why)] : [],
  );
}

/** What a survey found that would make a later "absent" worth nothing. */
function blindSpotsIn(
  results: readonly Seen[],
  job: Pick<Job, 'attestations'>,
  catalog: Catalog,
  now: number,
): Obstacle[] {
  // One target holds the findings of its whole store.
  const atFault = ({ target: scanner }: Seen, resource: string | undefined): ScopedTarget =>
    catalog.targets.find((each) => each.resource === resource && resource !== scanner.resource) ?? scanner;
  const unproven = results.flatMap((seen) => {
    const { unproven: why, searched } = seen.evidence;
    const misspelt = Object.entries((searched && 'own' in searched && searched.misspelt) || {});
    return [...(why ? [[seen.target.resource, why] as const] : []), ...misspelt].flatMap(([resource, detail]) => {
      const target = atFault(seen, resource);
      return attested(job, 'proof', target.id) ? [] : obstacleAt(target, 'unproven', detail);
    });
  });
  const drift = results.flatMap((seen) =>
    driftIn(seen, catalog, now)
      .filter((each) => ignoreReason(catalog, each, now) === undefined && !attested(job, 'drift', each.match))
      .map((finding) => ({
        ...obstacleAt(atFault(seen, finding.resource), 'drift', finding.why, finding.match),
        uncatalogued: finding.uncatalogued,
        ...detailsOf(finding),
      })),
  );
  // Resources that share a store all see its drift.
  return [...unproven, ...new Map(drift.map((obstacle) => [obstacle.name, obstacle])).values()];
}

export function contradictionsIn(order: EraseOrder, job: Pick<Job, 'attestations'>): Obstacle[] {
  return order
    .contradictions()
    .filter(({ target }) => !attested(job, 'resource', target.id))
    .map(({ target, awaited }) => {
      const detail = `The catalog erases ${target.id} after ${awaited.id}, but foreign keys make ${awaited.id} wait for ${target.id}. Remove ${awaited.resource} from its after or derivedFrom.`;
      return obstacleAt(target, 'unverifiable', detail);
    });
}

/** All that a survey blocks on. Drift comes first, since a table that the catalog lacks often causes the rest. */
export function surveyObstacles(
  results: readonly Seen[],
  job: Pick<Job, 'attestations'>,
  catalog: Catalog,
  now: number,
): Obstacle[] {
  const all = [...unverifiableIn(results), ...blindSpotsIn(results, job, catalog, now)];
  return [...all.filter(({ reason }) => reason === 'drift'), ...all.filter(({ reason }) => reason !== 'drift')];
}

/** A function that finds items by way of erased data finds none, and so would its verifier. */
export function vanishedIn(results: readonly Seen[]): Obstacle[] {
  return results.flatMap(({ target, evidence: { unlisted, lastFinding } }) => {
    if (!unlisted || lastFinding?.status !== 'absent') return [];
    const detail = `The survey counted items in ${target.id}, and the eraser could not find ${unlisted} of them. If its function finds them by way of other data, restore that, and give its resource after: [${target.resource}].`;
    return obstacleAt(target, 'unverifiable', detail);
  });
}

/**
 * The exception under which a lock may stand: one that covers the resource, for at least that long. It counts from
 * the first attempt to erase, or a lock that is extended again and again would never be questioned.
 */
export function lockException({ target, evidence }: Seen, catalog: Catalog, now: number): string | undefined {
  const { lastFinding, requestedAt = now } = evidence;
  const until = lastFinding?.status === 'locked' ? lastFinding.until : undefined;
  if (until === undefined) return undefined;
  return Object.entries(catalog.exceptions).find(
    ([, { kind, covers, retention }]) =>
      kind === OBJECT_LOCK && covers.includes(target.resource) && until <= requestedAt + durationMs(retention),
  )?.[0];
}

export function locksIn(results: readonly Seen[], catalog: Catalog, now: number): Obstacle[] {
  return results.flatMap((seen) => {
    const { target } = seen;
    const { lastFinding } = seen.evidence;
    if (lastFinding?.status !== 'locked' || target.added || lockException(seen, catalog, now)) return [];
    const lock = lastFinding.until === undefined ? 'under a hold' : `until ${isoTime(lastFinding.until)}`;
    return [
      obstacleAt(
        target,
        'locked',
        `${lastFinding.count} of the tenant's items are locked ${lock}, and no exception allows that.`,
      ),
    ];
  });
}

/** A right alias must not hide a misspelt id, so data that is found only through aliases does not count. */
export function isFoundNowhere(results: readonly Seen[], { targets }: Catalog): boolean {
  const allAbsent = (some: readonly Seen[]): boolean =>
    some.every(({ evidence }) => evidence.lastFinding?.status === 'absent');
  const byId = results.filter(({ target }) => target.usesTenantId);
  // By the catalog, since a resource that has been attested is not among the results.
  return allAbsent(targets.some(({ usesTenantId, config }) => usesTenantId && !config.mayBeEmpty) ? byId : results);
}
