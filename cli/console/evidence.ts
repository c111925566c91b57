// A job's certificate and audit chain, each checked as the CLI checks it.
import { html } from 'hono/html';
import type { ChainHead } from '../../lib/core/chain-head.js';
import type { JobView } from '../../lib/deletion/queries/view.js';
import type { AuditLink } from '../../lib/evidence/audit.js';
import { fetchCertificate, fetchChain } from '../evidence/fetch.js';
import { verdictOf } from '../evidence/render.js';
import { jobChainProblem } from '../jobs/chain.js';
import { counted } from '../jobs/counts.js';
import { command } from './commands.js';
import { facts, folded, type Markup, notice, renderOrError, table, time, type ViewContext } from './parts.js';

const RECORDS_SHOWN = 10;

export interface EvidenceParts {
  /** For the top of the page, if the chain is broken. */
  readonly alert?: Markup;
  readonly certificate: Markup;
  readonly timeline: Markup;
}

async function certificateOf(context: ViewContext, job: JobView): Promise<{ part: Markup; signed?: ChainHead }> {
  if (!job.certificate) return { part: html`<p>None has been issued.</p>` };
  if (job.certificate === 'withdrawn') return { part: html`<p>It has been withdrawn.</p>` };
  let signed: ChainHead | undefined;
  const part = await renderOrError(context, 'the certificate', 'grantRead', async () => {
    const { certificate, keyId } = await fetchCertificate(context.api, job.deletionJobId);
    signed = certificate.audit;
    return html`<p>${verdictOf(certificate)}</p>${facts({
      Issued: time(certificate.issuedAt),
      Serial: String(certificate.serial),
      Signature: `good, by the deployment's key ${keyId}`,
    })}${command(context, ['certificate', job.deletionJobId])}`;
  });
  return { part, signed };
}

function about(record: AuditLink): string {
  const fields = ['phase', 'resource', 'name', 'payoutId', 'reason', 'errorClass', 'deleted', 'serial'];
  return fields.flatMap((field) => (record[field] === undefined ? [] : `${field} ${record[field]}`)).join(', ');
}

function recordTable(records: readonly AuditLink[]): Markup {
  return table('Timeline', records, {
    Action: (record) => `${record.sequence}. ${record.action}`,
    Result: (record) => `${record.result}`,
    At: (record) => time(`${record.at}`),
    About: about,
    Actor: (record) => `${record.actor}`,
  });
}

export async function evidenceParts(context: ViewContext, job: JobView): Promise<EvidenceParts> {
  const { api, signal } = context;
  const { part: certificate, signed } = await certificateOf(context, job);
  let alert: Markup | undefined;
  const timeline = await renderOrError(context, 'the timeline', 'grantAudit', async () => {
    const records = await fetchChain((next) => api.get(`/v1/deletions/${job.deletionJobId}/audit`, { next }, signal));
    const problem = jobChainProblem(records, { signed, last: job.audit });
    if (problem) alert = notice('bad', `The audit chain is broken. ${problem}`, 'Do not rely on the timeline below.');
    const whole = html`<p>${counted(records.length, 'audit record')}, newest first. Each one's hash follows from the one before.</p>`;
    return html`${alert ?? whole}${folded('timeline', records.toReversed(), RECORDS_SHOWN, 'record', recordTable)}`;
  });
  return { alert, certificate, timeline };
}
