import { optionalIsoTime } from '../../core/clock.js';
import { queryAll } from '../../table/table.js';
import { CLAIM_MS } from '../../tasks/timings.js';
import { jobsWithAlias } from '../../tenants/alias-claims.js';
import type { Spelling } from '../../tenants/spellings.js';
import type { BrakeView } from '../commands/pause.js';
import { isErasing, mayEraseUntil } from '../model/erased.js';
import type { DeletionDeps } from '../ports.js';
import { loadJob, readJob, statePartition } from '../records.js';

export interface ErasingView {
  /** A worker has begun to erase, and has yet to report that it has stopped. */
  readonly erasing: boolean;
  /** No worker is erasing, but one sent a request that went unanswered. It could take effect until then. */
  readonly lateRequestsUntil?: string;
}

/** Call it after the hold is stored. A worker that it does not see will then see the hold. */
export async function tenantErasing(
  { table, clock }: DeletionDeps,
  spellings: readonly Spelling[],
): Promise<ErasingView> {
  const own = spellings.flatMap(({ tenant }) => [tenant.activeJobId ?? [], tenant.retiredJobIds ?? []].flat());
  const ids = [...own, ...(await Promise.all(spellings.map(({ ref }) => jobsWithAlias(table, ref)))).flat()];
  const jobs = (await Promise.all(ids.map((id) => loadJob(table, id)))).filter((records) => records !== undefined);
  const now = clock.now();
  if (jobs.some((records) => isErasing(records, now))) return { erasing: true };
  const begun = jobs.map(({ tasks }) => new Map([...tasks].filter(([, { erasedIn }]) => erasedIn !== undefined)));
  const until = Math.max(0, ...begun.map((tasks) => mayEraseUntil({ tasks })));
  return { erasing: false, lateRequestsUntil: optionalIsoTime(now < until ? until : undefined) };
}

async function isAnyErasing({ table, clock }: DeletionDeps): Promise<boolean> {
  for (const state of ['RUNNING', 'WAITING_RETRY', 'BLOCKED', 'FAILED'] as const) {
    for await (const item of queryAll(table, { index: 'list', partition: statePartition(state) })) {
      const job = readJob(item);
      // The brake counts a job well before it erases, which leaves time for the index to catch up.
      const records = job && (job.admission || job.beforeReplay) && (await loadJob(table, job.id));
      if (records && isErasing(records, clock.now())) return true;
    }
  }
  return false;
}

/** While the pause is on, adds whether a worker has yet to stop. None outlives its claim. */
export async function withErasing(deps: DeletionDeps, pause: BrakeView): Promise<BrakeView> {
  if (!pause.paused) return pause;
  const isRecent = pause.since !== undefined && deps.clock.now() < Date.parse(pause.since) + CLAIM_MS;
  return { ...pause, erasing: isRecent && (await isAnyErasing(deps)) };
}
