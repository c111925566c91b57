import { BRAKE_KEY, readBrake } from '../../pause/brake.js';
import { readStarts, STARTS_KEY } from '../../pause/starts.js';
import { type ClosingDeps, closeLedger } from '../../settlement/closing.js';
import { readTenant, type TenantRecord, tenantKey } from '../../tenants/records.js';
import { anyHeld } from '../aliases.js';
import { loadJobCatalog } from '../job-catalog.js';
import type { TickFacts } from '../model/facts.js';
import type { Job, SignIn } from '../model/job.js';
import { needsLedger } from '../model/tick.js';
import { isHeldInAnyCase } from '../other-spellings.js';
import type { DeletionDeps } from '../ports.js';
import { type JobRecords, jobKey, readJob } from '../records.js';

async function earlierSignIn(
  { table }: DeletionDeps,
  job: Job,
  { enablingJobId }: TenantRecord,
): Promise<SignIn | undefined> {
  if (!enablingJobId || job.stage.name !== 'waiting' || job.signIn) return undefined;
  const signIn = readJob(await table.get(jobKey(enablingJobId)))?.signIn;
  return signIn?.step === 'enabling' ? signIn : undefined;
}

async function readFacts(deps: DeletionDeps, records: JobRecords): Promise<TickFacts> {
  const { aliasRefs = [], ref } = records.job;
  const [[tenant, brake, starts, ...aliased], catalog, current, tableId] = await Promise.all([
    deps.table.getMany([tenantKey(ref), BRAKE_KEY, STARTS_KEY, ...aliasRefs.map(tenantKey)]),
    loadJobCatalog(deps.catalogs, records.job),
    deps.currentCatalog(),
    deps.tableId(),
  ]);
  const read = {
    tenant: readTenant(ref, tenant),
    aliasHeld: anyHeld(aliasRefs, aliased) || (await isHeldInAnyCase(deps.table, records.job, [catalog, current])),
    brake: readBrake(brake),
    starts: readStarts(starts),
  };
  const earlier = await earlierSignIn(deps, records.job, read.tenant);
  return { ...records, ...read, earlier, catalog, current, tableId, now: deps.clock.now() };
}

/** Given the facts of the step that has just stored these records, it reads only what that step did not. */
export async function loadFacts(
  deps: DeletionDeps & ClosingDeps,
  records: JobRecords,
  last: TickFacts | undefined,
): Promise<TickFacts> {
  const { job } = records;
  if (last) {
    const facts = { ...last, ...records, catalog: await loadJobCatalog(deps.catalogs, job), now: deps.clock.now() };
    if (!needsLedger(facts)) return { ...facts, ledger: undefined };
    // Asking again would wake the settlement function again. A first request needs fresh news of holds and the pause.
    if (last.ledger && last.job.round === job.round) return facts;
  }
  const facts = await readFacts(deps, records);
  // The ledger belongs to the deployment, so it is settled by today's catalog, whichever version the job erases by.
  return needsLedger(facts)
    ? { ...facts, ledger: await closeLedger(deps, facts.current.settlement, { ref: job.ref, jobId: job.id }) }
    : facts;
}
