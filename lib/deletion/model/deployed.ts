import type { Catalog } from '../../catalog/catalog.js';
import { firstConflict, stricterOf } from '../../catalog/stricter.js';
import { eraseAfterFrom } from './accept.js';
import { withDeployedDeadline } from './due-by.js';
import type { Facts, Step } from './facts.js';
import type { Job, Stop } from './job.js';
import { restartRound, updateRun } from './run.js';
import { isInScope, mayErase } from './scope.js';
import { awaitsPerson, hasRun, isIn, phaseOf } from './stage.js';
import { catalogChangedStop } from './stops.js';

// A job never erases more, or sooner, than the deployed catalog allows.

type Deployed = Pick<Facts, 'job' | 'catalog' | 'now'> & { readonly current: Catalog };

/** Whether the job is on its way to erasing, or erasing now. */
export function headsForErasing(job: Job): boolean {
  return job.stage.name !== 'finished' && phaseOf(job) !== 'verify';
}

/** The job with the deployed catalog's wait, if that is longer and has not passed. */
export function withDeployedWait(job: Job, current: Catalog, now: number): Job {
  const eraseAfter = eraseAfterFrom(job.acceptedAt, current);
  if (!headsForErasing(job) || eraseAfter <= Math.max(job.eraseAfter, now)) return job;
  return { ...job, eraseAfter, acceptedEraseAfter: job.acceptedEraseAfter ?? job.eraseAfter };
}

/** The job as the deployed catalog has it, although one that is asleep has yet to store that. */
export function asDeployed(job: Job, current: Catalog, now: number): Job {
  return withDeployedDeadline(withDeployedWait(job, current, now), current);
}

/**
 * Records what the deployed catalog makes stricter, so that a later, looser deploy does not undo it. Undefined if
 * there is nothing new.
 */
export function adoptLimits({ job: before, catalog, current, now }: Deployed): Step | undefined {
  if (before.stage.name === 'finished') return undefined;
  const waiting = withDeployedWait(before, current, now);
  const isStricter = stricterOf(catalog, current) !== catalog;
  // safeguard: deployed-limits
  if (waiting === before && !isStricter) return undefined;
  const limitedBy = isStricter ? [...(before.limitedBy ?? []), current.version] : before.limitedBy;
  const job: Job = { ...waiting, limitedBy };
  const details = { limitedBy: current.version };
  if (isIn(job, 'waiting') && now < job.eraseAfter) {
    return { job: { ...job, stage: { ...job.stage, stop: undefined } }, details };
  }
  if (!hasRun(job) || !headsForErasing(job) || awaitsPerson(job)) return { job, details };
  // The round's tasks were handed out under the old limits.
  const notBefore = Math.max(now, job.stage.activity.notBefore);
  return { job: updateRun(restartRound(job, now), { notBefore }), details };
}

/** Stops a job that would erase by a definition which the deployed catalog has dropped or changed. */
export function catalogStop({ job, catalog, current, now }: Deployed): Stop | undefined {
  if (!hasRun(job) || !headsForErasing(job)) return undefined;
  const { name, activity } = job.stage;
  const targets = catalog.targets.filter((target) =>
    name === 'closing'
      ? isInScope(job, target)
      : mayErase(job, target, now) && (activity.only?.includes(target.id) ?? true),
  );
  // safeguard: deployed-resources
  const conflict = firstConflict(catalog, current, targets);
  return conflict && catalogChangedStop(conflict.target, conflict.why);
}

/** Whether the job may erase as it stands. If not, its next tick limits it or stops it. */
export function obeysDeployed(facts: Deployed): boolean {
  return !adoptLimits(facts) && !catalogStop(facts);
}
