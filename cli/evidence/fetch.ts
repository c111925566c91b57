import type { AuditPage, KeySet } from '../../lib/api/routes/evidence.js';
import type { AuditLink } from '../../lib/evidence/audit.js';
import { type Audience, audienceOf, type PublicKey } from '../../lib/evidence/certificate.js';
import {
  type CheckedCertificate,
  type CheckedEither,
  checkEither,
  EvidenceError,
  requireFull,
} from '../../lib/evidence/verify.js';
import type { ApiClient } from '../api-client.js';

export function fetchKeys(api: ApiClient): Promise<KeySet> {
  return api.get('/v1/keys');
}

/** A job's current certificate for an audience, checked against `keys` or else the deployment's own. */
export async function fetchCertificateFor(
  api: ApiClient,
  jobId: string,
  audience: Audience,
  keys?: readonly PublicKey[],
): Promise<CheckedEither> {
  const { jws } = await api.get(`/v1/deletions/${jobId}/certificate`, audience === 'full' ? {} : { audience });
  const checked = await checkEither(jws, keys ?? (await fetchKeys(api)).keys);
  if (checked.certificate.deletionJobId !== jobId) throw new EvidenceError("The certificate is another job's.");
  // An earlier release ignores the query, and its answer names every store.
  if (audienceOf(checked.certificate) !== audience) {
    throw new EvidenceError(`The API did not give the ${audience} certificate. Deploy this release of Closeout.`);
  }
  return checked;
}

export async function fetchCertificate(api: ApiClient, jobId: string): Promise<CheckedCertificate> {
  return requireFull(await fetchCertificateFor(api, jobId, 'full'));
}

export async function fetchChain(readPage: (next: number | undefined) => Promise<AuditPage>): Promise<AuditLink[]> {
  const records: AuditLink[] = [];
  let next: number | undefined;
  do {
    const page = await readPage(next);
    records.push(...page.records);
    next = page.next;
  } while (next !== undefined);
  return records;
}
