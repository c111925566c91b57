import type { Subject } from '../../stores/shared/template.js';
import { loadJobCatalog } from '../job-catalog.js';
import type { Job, Secret } from '../model/job.js';
import { addedName } from '../model/obstacles.js';
import { isExcepted } from '../model/scope.js';
import { attested, hasValidCertificate, keptBy, secretOf, stopOf } from '../model/stage.js';
import { jobKey, readJob } from '../records.js';
import { aliasSeal, sealSubject } from '../secret.js';
import { type JobRequest, type RequestDeps, runCommand } from './command.js';

/** What a plan has seen of a tenant that has a job. */
export interface Sighting {
  readonly subject: Subject;
  /** The targets in which it counted items. */
  readonly targets: readonly string[];
  /** When the plan began. A job that has looked since then knows better. */
  readonly since: number;
}

export interface Contradiction {
  /** The targets whose items the certificate does not account for. */
  readonly targets: readonly string[];
  /** `other-aliases`: the job has dropped its ids, and the plan's are not those that it had. */
  readonly outcome: 'rechecks' | 'withdrawn' | 'stopped' | 'other-aliases';
}

/** A job that has dropped its ids takes the plan's, if they are the same. A newer catalog may need more aliases. */
async function secretFor(deps: RequestDeps, job: Job, subject: Subject): Promise<Secret | undefined> {
  const known = secretOf(job);
  if (known) return known;
  // Where the catalog folds ids, another spelling leads to the same job.
  if ((await deps.names.refOf(subject.tenantId)) !== job.ref) return undefined;
  const { aliases: needed } = await loadJobCatalog(deps.catalogs, job);
  const fewer = Object.fromEntries(Object.entries(subject.aliases).filter(([name]) => needed.includes(name)));
  for (const aliases of [subject.aliases, fewer]) {
    if ((await aliasSeal(deps.names, job.id, aliases)) !== job.aliasSeal) continue;
    return sealSubject(deps.vault, job.id, { ...subject, generation: job.generation, aliases });
  }
  return undefined;
}

/** If a plan contradicts the job's certificate, starts a re-check. Only what that finds withdraws the certificate. */
export async function recheckIfContradicted(
  deps: RequestDeps,
  request: JobRequest,
  { subject, targets: counted, since }: Sighting,
): Promise<Contradiction | undefined> {
  const job = counted.length > 0 ? readJob(await deps.table.get(jobKey(request.jobId))) : undefined;
  if (!job || !keptBy(job)) return undefined;
  const targets = counted.filter((id) => !isExcepted(job, id) && !attested(job, 'drift', addedName(id)));
  if (targets.length === 0) return undefined;
  if (!hasValidCertificate(job)) return { targets, outcome: 'withdrawn' };
  if (stopOf(job)) return { targets, outcome: 'stopped' };
  const secret = await secretFor(deps, job, subject);
  if (secret)
    await runCommand(deps, request, { action: 'recheck', prepare: () => ({ type: 'recheck', secret, since }) });
  return { targets, outcome: secret ? 'rechecks' : 'other-aliases' };
}
