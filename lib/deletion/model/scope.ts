import type { Catalog, Target } from '../../catalog/catalog.js';
import { durationMs } from '../../core/duration.js';
import type { Job, RunningJob } from './job.js';
import type { EraseOrder } from './order.js';
import { actionOf } from './phases.js';
import { attested, erasureOf, isReplayCancelled, keptBy, runOf } from './stage.js';

export interface ScopedTarget extends Target {
  /** The deployed catalog has the target and the job's lacks it. It is inspected, and never erased. */
  readonly added?: true;
}

/** An added target can share its name with the one that it replaced, so it has a task of its own. */
export function taskIdFor({ store, added }: ScopedTarget): string {
  return added ? `ADDED#${store}` : store;
}

/** Undefined if the target has no `retain`. Before erasing has begun, the date is still moving. */
export function retainedUntil(job: Job, { config }: Target, now: number): number | undefined {
  return config.retain && (erasureOf(job)?.startedAt ?? now) + durationMs(config.retain.for);
}

export function isRetained(job: Job, target: Target, now: number): boolean {
  return now < (retainedUntil(job, target, now) ?? 0);
}

/** Once a tenant has been certified its id may be in use again, so data that comes back is not erased unasked. */
export function ownsDataIn(job: Job, { id, config }: Target): boolean {
  const kept = keptBy(job);
  const erasesOnReturn = config.onReturn === 'erase' && !isReplayCancelled(job) && !runOf(job)?.readOnly;
  // safeguard: returned-data
  return !kept || kept.includes(id) || erasesOnReturn;
}

export function isInScope(job: Job, { id, added }: ScopedTarget): boolean {
  const { stage } = job;
  // safeguard: retired-scope
  if (stage.name === 'retired' && (added || !stage.kept.includes(id))) return false;
  return !attested(job, 'resource', id, added);
}

export function mayErase(job: Job, target: Target, now: number): boolean {
  return isInScope(job, target) && ownsDataIn(job, target) && !isRetained(job, target, now);
}

/** Whether the certificate already says that the resource of this name may hold data. */
export function isExcepted(job: Job, id: string): boolean {
  return (keptBy(job)?.includes(id) ?? false) || attested(job, 'resource', id);
}

export function addedSince(catalog: Catalog, current: Catalog): ScopedTarget[] {
  const known = new Set(catalog.targets.map(({ identity }) => identity));
  return current.targets.filter(({ identity }) => !known.has(identity)).map((target) => ({ ...target, added: true }));
}

/** The targets of the job's current round. */
export function targetsOf(
  { job, catalog, current, now }: { job: RunningJob; catalog: Catalog; current: Catalog; now: number },
  order: EraseOrder,
): readonly ScopedTarget[] {
  const { phase, only, unreachable } = job.stage.activity;
  const action = actionOf(job);
  if (action === 'erase') {
    return catalog.targets.filter(
      (target) => order.phaseOf(target) === phase && (only?.includes(target.id) ?? true) && mayErase(job, target, now),
    );
  }
  const isDue = ({ id, store }: Target): boolean =>
    action === 'survey' || (action === 'recheck' && !isExcepted(job, id) && !unreachable?.includes(store));
  const added = addedSince(catalog, current).filter(isDue);
  return [...catalog.targets, ...added].filter((target) => isInScope(job, target));
}

/** For an eraser, all that the job may not erase now. A verifier looks ahead, to when only attested ones are left. */
export function sparedBy(job: RunningJob, catalog: Catalog, now: number): string[] {
  const isSpared = (target: Target): boolean =>
    actionOf(job) === 'erase' ? !mayErase(job, target, now) : attested(job, 'resource', target.id);
  return catalog.targets.filter(isSpared).map(({ resource }) => resource);
}
