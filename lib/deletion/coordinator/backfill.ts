import { inBatches } from '../../core/batches.js';
import { SECOND } from '../../core/duration.js';
import { optimistically } from '../../table/optimistic.js';
import { readRecord } from '../../table/records.js';
import { type Key, MAX_WRITES } from '../../table/table.js';
import { lookupWrites } from '../lookups.js';
import { isExpired } from '../model/stage.js';
import type { DeletionDeps } from '../ports.js';
import { listJobs } from '../queries/list.js';

/** Without `next`, every job has its lookups. */
type Progress = Key & { readonly format: 1; readonly next?: string };

const PROGRESS_KEY: Key = { pk: 'LOOKUP#backfill', sk: 'PROGRESS' };
const PAGE_SIZE = 200;
const LONGEST_RUN_MS = 5 * SECOND;

/** Writes the lookups of jobs that were stored without them, for a few seconds. Returns whether all have them. */
export async function backfillLookups(deps: DeletionDeps): Promise<boolean> {
  const { table, clock } = deps;
  const endsAt = clock.monotonic() + LONGEST_RUN_MS;
  let progress = readRecord<Progress>(await table.get(PROGRESS_KEY), 1);
  while (!progress || progress.next) {
    if (clock.monotonic() > endsAt) return false;
    const { jobs, next } = await listJobs(table, { limit: PAGE_SIZE, next: progress?.next });
    if (!progress && jobs.length === 0) break;
    progress = { ...PROGRESS_KEY, format: 1, next };
    const lookups = jobs.filter((job) => !isExpired(job)).flatMap((job) => lookupWrites(undefined, job));
    for (const writes of inBatches([...lookups, { put: progress }], MAX_WRITES)) {
      await optimistically(deps, async () => ({ writes, result: undefined }));
    }
  }
  return true;
}
