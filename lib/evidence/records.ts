import { deflateSync, inflateSync } from 'node:zlib';
import type { ChainHead } from '../core/chain-head.js';
import { readRecord } from '../table/records.js';
import { ABSENT, type Key, type Table, type Write } from '../table/table.js';
import { type AuditEntry, type AuditLink, nextLink } from './audit.js';
import type { Audience } from './certificate.js';

type LinkRecord = Key & { readonly format: 1; readonly link: AuditLink };

/** The payload is deflated, so that a certificate of any catalog within the limits fits in an item. */
type CertificateRecord = Key & {
  readonly format: 1;
  readonly header: string;
  readonly payload: string;
  readonly signature: string;
};

const LINK_PREFIX = 'LINK#';
const LINKS_IN_PAGE = 100;

/** One job's, one tenant's or the global pause's evidence. */
export function evidencePartition(subject: string): string {
  return `EVIDENCE#${subject}`;
}

function linkKey(subject: string, sequence: number): Key {
  return { pk: evidencePartition(subject), sk: LINK_PREFIX + String(sequence).padStart(10, '0') };
}

function certificateKey(jobId: string, audience: Audience): Key {
  return { pk: evidencePartition(jobId), sk: audience === 'full' ? 'CERTIFICATE' : 'CUSTOMER-CERTIFICATE' };
}

/** For the transaction that makes the change, whose record takes the new head. */
export function appendAudit(
  subject: string,
  head: ChainHead | undefined,
  entry: AuditEntry,
): { write: Write; head: ChainHead } {
  const link = nextLink(head, entry);
  const record: LinkRecord = { ...linkKey(subject, link.sequence), format: 1, link };
  return { write: { put: record, if: ABSENT }, head: { sequence: link.sequence, hash: link.hash } };
}

/** A page of the chain, from sequence `from` on. */
export async function readAudit(
  table: Table,
  subject: string,
  from = 1,
): Promise<{ records: AuditLink[]; next?: number }> {
  const { pk, sk } = linkKey(subject, from);
  const page = await table.query({ partition: pk, sort: { from: sk, to: `${LINK_PREFIX}~` }, limit: LINKS_IN_PAGE });
  const records = page.items.map((item) => readRecord<LinkRecord>(item, 1).link);
  return { records, next: page.next && from + records.length };
}

export function certificateWrite(jobId: string, audience: Audience, jws: string): Write {
  const [header = '', payload = '', signature = ''] = jws.split('.');
  const deflated = deflateSync(Buffer.from(payload, 'base64url')).toString('base64');
  const record: CertificateRecord = {
    ...certificateKey(jobId, audience),
    format: 1,
    header,
    payload: deflated,
    signature,
  };
  return { put: record };
}

/** The latest one issued, as a compact JWS. The job records whether it has been withdrawn. */
export async function readCertificate(table: Table, jobId: string, audience: Audience): Promise<string | undefined> {
  const record = readRecord<CertificateRecord>(await table.get(certificateKey(jobId, audience)), 1);
  if (!record) return undefined;
  const payload = inflateSync(Buffer.from(record.payload, 'base64')).toString('base64url');
  return [record.header, payload, record.signature].join('.');
}
