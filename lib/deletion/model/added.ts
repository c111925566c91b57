import type { Catalog } from '../../catalog/catalog.js';
import { digestOf } from '../../evidence/audit.js';
import type { RunFacts } from './facts.js';
import type { Job, Obstacle, RunningJob, Stop } from './job.js';
import { type Seen, surveyObstacles } from './obstacles.js';
import { startRun } from './run.js';
import { addedSince } from './scope.js';

// What a certified job does about the resources that the deployed catalog has added.

/** Names the added targets, if there are any. */
export function addedDigest(catalog: Catalog, current: Catalog): string | undefined {
  const identities = addedSince(catalog, current).map(({ identity }) => identity);
  return identities.length > 0 ? digestOf(identities.toSorted()).slice(0, 16) : undefined;
}

/** Whether a deploy has added targets since the job last looked, so that its re-check should not wait. */
export function hasUnseenTargets({ stage }: Job, catalog: Catalog, current: Catalog): boolean {
  if (stage.name !== 'certified') return false;
  const digest = addedDigest(catalog, current);
  return digest !== undefined && digest !== stage.verification.addedSeen;
}

/** The tenant's data in added targets, unless a person has accepted it. */
export function dataInAdded({ job, catalog, now }: RunFacts, results: readonly Seen[]): Obstacle[] {
  const added = results.filter(({ target }) => target.added);
  return surveyObstacles(added, job, catalog, now).filter(({ reason }) => reason === 'drift');
}

/**
 * The re-check again, without the added store that has stopped it. The certificate says nothing of that store, and
 * otherwise one wrong deploy would stop every certified job.
 */
export function withoutUnreachable(job: RunningJob, { targets }: Catalog, stop: Stop): RunningJob | undefined {
  const { activity } = job.stage;
  const [{ added, target } = {}] = stop.obstacles ?? [];
  const store = activity.recheck && added && targets.find(({ id }) => id === target)?.store;
  if (!store) return undefined;
  return startRun(job, { ...activity, retry: undefined, unreachable: [...(activity.unreachable ?? []), store] });
}
