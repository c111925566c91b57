import type { Catalog, Target } from '../../catalog/catalog.js';
import type { Task } from '../../tasks/task.js';
import { atWorkOn } from '../model/division.js';
import { type Assignment, assignmentOf } from '../model/evidence.js';
import { linksTaskId } from '../model/links.js';
import { sharedStoreOf } from '../model/scans.js';
import { attested, hasValidCertificate, isWorking, keptBy, phaseOf, stateOf, stopOf } from '../model/stage.js';
import type { JobRecords } from '../records.js';

/** `present`: it was erased, and the verifier has seen the tenant's data there since. */
export const RESOURCE_STATES = [
  'pending',
  'erasing',
  'erased',
  'present',
  'retrying',
  'stopped',
  'verified',
  'excepted',
] as const;
export type ResourceState = (typeof RESOURCE_STATES)[number];

/** What the verifier has seen since the last erase, if it has looked. */
function findingSinceErase({ task, evidence }: Assignment): string | undefined {
  const { lastFinding, lastCheckedAt = 0, erasedAt = 0, finished, round } = evidence;
  const isLatest = (finished && round === task.round && task.action !== 'erase') || lastCheckedAt > erasedAt;
  return isLatest ? lastFinding?.status : undefined;
}

export function resourceState({ job, tasks }: JobRecords, target: Target): ResourceState {
  if (attested(job, 'resource', target.id) || job.unchecked?.includes(target.id)) return 'excepted';
  const [state, isKept] = [stateOf(job), keptBy(job)?.includes(target.id)];
  const assignment = assignmentOf(tasks, target);
  const finding = assignment && findingSinceErase(assignment);
  const holdsData = finding === 'present' || finding === 'locked';
  if (state === 'VERIFIED') {
    if (isKept) return 'excepted';
    // Reopening a tenant whose data came back ends the job's stop, and erases nothing.
    if (hasValidCertificate(job)) return 'verified';
    return holdsData ? 'present' : 'erased';
  }
  if (stopOf(job)?.target === target.id) return 'stopped';
  if (!assignment) return 'pending';
  const { task, evidence } = assignment;
  const atWork = !evidence.finished && evidence.round === task.round;
  if (atWork && state === 'CANCELLED') return evidence.deleted > 0 ? 'stopped' : 'pending';
  if (atWork && atWorkOn(tasks, task).some(({ status }) => status === 'retry')) return 'retrying';
  if (atWork && task.action === 'erase') return 'erasing';
  if (isKept && holdsData) return 'excepted';
  if (evidence.erasedAt === undefined) return 'pending';
  if (holdsData) return 'present';
  // A replay follows a restore, which may have undone any erase from before it.
  const { beforeReplay } = job;
  const isUndone = beforeReplay && (evidence.erasedAt < beforeReplay.replayedAt || phaseOf(job) === 'survey');
  return isUndone ? 'pending' : 'erased';
}

/** When the next scan of the target's large store begins, while it waits for that. */
export function scanAt({ job, tasks }: JobRecords, catalog: Catalog, target: Target): number | undefined {
  const isWaiting = (task: Task | undefined): boolean =>
    task?.round === job.round &&
    task.status === 'queued' &&
    task.scan?.until !== undefined &&
    task.scan.store === sharedStoreOf(catalog, target)?.key;
  // The round's other tasks are queued only once its links have been collected.
  const waiting = [assignmentOf(tasks, target)?.task, tasks.get(linksTaskId(undefined))].find(isWaiting);
  return isWorking(job) ? waiting?.scan?.until : undefined;
}
