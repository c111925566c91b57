import { Refusal } from '../../core/errors.js';
import type { Subject } from '../../stores/shared/template.js';
import { replace } from '../../table/records.js';
import type { Write } from '../../table/table.js';
import { readTenant, tenantKey, withRetiredJob } from '../../tenants/records.js';
import { type RevealedFindings, revealFindings } from '../findings/reveal.js';
import { checkHoldsIds, checkReplayable } from '../model/controls.js';
import type { Facts } from '../model/facts.js';
import type { Job, Secret } from '../model/job.js';
import { retiredAtOf, secretOf } from '../model/stage.js';
import type { JobRecords } from '../records.js';
import { aliasSeal, checkSameAliases, openSubject, sealSubject } from '../secret.js';
import { claimOwnAliases } from './claim-aliases.js';
import { type JobRequest, type RequestDeps, runCommand } from './command.js';
import { checkRequest, type DeletionRequest } from './request.js';

export type ReplayRequest = Partial<Pick<DeletionRequest, 'tenantId' | 'aliases' | 'allowAliasReuse'>>;

async function secretForReplay(
  deps: RequestDeps,
  { job, catalog }: Facts,
  { tenantId, aliases = {} }: ReplayRequest,
): Promise<Secret> {
  if (tenantId !== undefined && (await deps.names.refOf(tenantId)) !== job.ref) {
    throw new Refusal('conflict', 'wrong-tenant', 'tenantId: is not the tenant of this job.');
  }
  const secret = secretOf(job);
  if (secret) {
    await checkSameAliases(deps.vault, job, aliases);
    return secret;
  }
  if (tenantId === undefined) {
    const message = "tenantId: is required, because the job no longer holds the tenant's id.";
    throw new Refusal('conflict', 'id-forgotten', message);
  }
  await checkRequest(deps.names, { tenantId, aliases }, catalog);
  // A wrong alias could be another tenant's, so the aliases are checked as well as the id.
  if ((await aliasSeal(deps.names, job.id, aliases)) !== job.aliasSeal) {
    throw new Refusal('conflict', 'different-aliases', 'aliases: are not those that the job had.');
  }
  return sealSubject(deps.vault, job.id, { tenantId, generation: job.generation, aliases });
}

/** A hold waits only for the old jobs that its tenant lists, and the list may not reach back to this one. */
async function listingWrites({ table }: RequestDeps, job: Job): Promise<Write[]> {
  if (retiredAtOf(job) === undefined) return [];
  const tenant = readTenant(job.ref, await table.get(tenantKey(job.ref)));
  return tenant.retiredJobIds?.includes(job.id) ? [] : [replace(withRetiredJob(tenant, job.id)).write];
}

/** Erases a certified tenant again, as after a restore. The certificate is withdrawn until the job verifies again. */
export function replay(deps: RequestDeps, request: JobRequest, ids: ReplayRequest): Promise<JobRecords> {
  return runCommand(deps, request, {
    action: 'replay',
    async prepare(facts) {
      // A job that cannot be replayed says so before it asks for ids.
      checkReplayable(facts);
      return { type: 'replay', secret: await secretForReplay(deps, facts, ids) };
    },
    claim: (job) => claimOwnAliases(deps, job, ids.allowAliasReuse),
    beforeCommit: (job) => listingWrites(deps, job),
  });
}

/** Returns the raw ids and the sealed findings, but only after the audit trail says who asked. */
export async function reveal(deps: RequestDeps, request: JobRequest): Promise<Subject & RevealedFindings> {
  const records = await runCommand(deps, request, { action: 'reveal', prepare: () => ({ type: 'reveal' }) });
  // After a lost reply the job is read again, and may have finished since.
  checkHoldsIds(records.job);
  const { subject, cipher } = await openSubject(deps.vault, records.job);
  return { ...subject, ...revealFindings(records, cipher, await deps.currentCatalog()) };
}
