import { Fault, refuseFields } from '../core/errors.js';
import type { Cipher, TenantNames, Vault } from '../core/ports.js';
import { digestOf } from '../evidence/audit.js';
import type { Subject } from '../stores/shared/template.js';
import type { Job, Secret } from './model/job.js';
import { secretOf } from './model/stage.js';

export async function sealSubject(vault: Vault, jobId: string, subject: Subject): Promise<Secret> {
  const { wrapped, cipher } = await vault.createKey(`job:${jobId}`);
  return { wrappedKey: wrapped, subject: cipher.seal(subject) };
}

export async function openSubject(
  vault: Vault,
  job: Job,
  secret: Secret | undefined = secretOf(job),
): Promise<{ subject: Subject; cipher: Cipher; secret: Secret }> {
  if (!secret) throw new Fault('refused', "The job no longer holds the tenant's id.");
  const cipher = await vault.openKey(`job:${job.id}`, secret.wrappedKey);
  return { subject: cipher.open(secret.subject) as Subject, cipher, secret };
}

/** The colon is in no tenant id, so this is no tenant's reference. */
export async function aliasSeal(
  names: TenantNames,
  jobId: string,
  aliases: Subject['aliases'],
): Promise<string | undefined> {
  return Object.keys(aliases).length > 0 ? names.refOf(`aliases:${digestOf([jobId, aliases])}`) : undefined;
}

/** Accepting other aliases would tell the caller that the data under them is being erased. */
export async function checkSameAliases(vault: Vault, job: Job, aliases: Subject['aliases']): Promise<void> {
  if (!secretOf(job) || Object.keys(aliases).length === 0) return;
  const { subject } = await openSubject(vault, job);
  const differing = Object.keys(aliases).find((name) => aliases[name] !== subject.aliases[name]);
  if (!differing) return;
  const message = `differs from that of the tenant's job ${job.id}`;
  throw refuseFields('conflict', 'different-aliases', [{ field: `aliases.${differing}`, message }]);
}
