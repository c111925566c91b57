import type { Catalog } from '../catalog/catalog.js';
import { type Refusal, refuseFields } from '../core/errors.js';
import { checkLedgers } from '../settlement/similar.js';
import type { Table } from '../table/table.js';
import { leading, listedSpellings, type Spelling, spellingsOf } from '../tenants/spellings.js';
import type { Job } from './model/job.js';
import { isIn } from './model/stage.js';
import type { KeyedDeps } from './ports.js';
import { jobKey, readJob } from './records.js';

/** Whether, with a fold in one of the catalogs, any spelling of one of the job's ids is under a hold. */
export async function isHeldInAnyCase(table: Table, job: Job, catalogs: readonly Catalog[]): Promise<boolean> {
  if (!catalogs.some(({ policy }) => policy.foldsIds)) return false;
  const { ref, aliasRefs = [], lowerCaseRefs = [] } = job;
  const spellings = await listedSpellings(table, [ref, ...aliasRefs, ...lowerCaseRefs]);
  return spellings.some(({ tenant }) => tenant.holds.length > 0);
}

function refusal(what: string): Refusal {
  const message = `the catalog folds ids, and in another letter case this one ${what}`;
  return refuseFields('conflict', 'other-spelling', [{ field: 'tenantId', message }]);
}

/** Refuses a spelling whose job would miss the tenant's generation or its ledger, each of which is kept by spelling. */
export async function checkSpelling(
  deps: KeyedDeps,
  { policy, settlement }: Catalog,
  tenantId: string,
  spellings: readonly [Spelling, ...Spelling[]],
): Promise<void> {
  const [own] = spellings;
  if (leading(spellings).tenant.generation > own.tenant.generation) {
    throw refusal('was closed and reopened. Spell it as it was then.');
  }
  if (!policy.foldsIds || !settlement) return;
  const { statuses } = await checkLedgers(deps, new Map([[tenantId, own.ref]]));
  if (statuses.some(({ similar }) => similar)) {
    throw refusal('seems to have a ledger, which this job would not settle. Spell it as its entries do.');
  }
}

/** Two jobs that were accepted before the fold must not both come to erase the same keys. */
export async function checkOnlyJob(deps: KeyedDeps, { policy }: Catalog, tenantId: string): Promise<void> {
  const [, ...others] = await spellingsOf(deps, policy, tenantId);
  for (const { tenant } of others) {
    const job = tenant.activeJobId ? readJob(await deps.table.get(jobKey(tenant.activeJobId))) : undefined;
    if (job && isIn(job, 'waiting', 'closing')) {
      throw refusal(`has the job ${job.id} too. Cancel or abandon one of them, or let that one finish.`);
    }
  }
}
