import { optimistically } from '../../table/optimistic.js';
import { readRecord } from '../../table/records.js';
import type { Key } from '../../table/table.js';
import { hasUnseenTargets } from '../model/added.js';
import type { DeletionDeps } from '../ports.js';
import { listJobs } from '../queries/list.js';
import { listPosition } from '../records.js';

/** How far the sweeps have gone through the verified jobs since this version was deployed. */
type Progress = Key & { readonly format: 1; readonly catalogVersion: string; readonly next?: string };

const PROGRESS_KEY: Key = { pk: 'DEPLOYED', sk: 'RECHECKS' };
const READ_IN_A_SWEEP = 200;
/** Their re-checks share the verifier's queue with the jobs that are closing. */
const WOKEN_IN_A_SWEEP = 20;

/** After a deploy, wakes the certified jobs that have yet to inspect a resource which it added, newest first. */
export async function wakeCertified(deps: DeletionDeps): Promise<void> {
  const { table, catalogs, queues } = deps;
  const current = await deps.currentCatalog();
  const stored = readRecord<Progress>(await table.get(PROGRESS_KEY), 1);
  const progress = stored?.catalogVersion === current.version ? stored : undefined;
  if (progress && !progress.next) return;

  const page = await listJobs(table, { state: 'VERIFIED', limit: READ_IN_A_SWEEP, next: progress?.next });
  if (!progress && page.jobs.length === 0) return;
  const due = [];
  for (const job of page.jobs.filter(({ stage }) => stage.name === 'certified')) {
    if (hasUnseenTargets(job, await catalogs.load(job.catalogVersion), current)) due.push(job);
  }
  await queues.send(due.slice(0, WOKEN_IN_A_SWEEP).map(({ id }) => ({ queue: 'coordinator', jobId: id })));
  const waiting = due[WOKEN_IN_A_SWEEP];
  const next = waiting ? listPosition(waiting) : page.next;
  const put: Progress = { ...PROGRESS_KEY, format: 1, catalogVersion: current.version, next };
  await optimistically(deps, async () => ({ writes: [{ put }], result: undefined }));
}
