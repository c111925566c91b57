import type { Command } from 'commander';
import type { ChainHead } from '../../lib/core/chain-head.js';
import { type AuditLink, chainProblem } from '../../lib/evidence/audit.js';
import { EvidenceError } from '../../lib/evidence/verify.js';
import { type ApiClient, ApiError } from '../api-client.js';
import { jobId } from '../arguments.js';
import { apiOf, outputOf } from '../context.js';
import { misuse } from '../errors.js';
import { fetchCertificate, fetchChain } from '../evidence/fetch.js';
import { chainLines } from '../evidence/render.js';
import { jobChainProblem } from '../jobs/chain.js';

const NO_CERTIFICATE = ['no-certificate', 'certificate-withdrawn'];

interface Options {
  readonly tenant?: string;
  readonly pause?: true;
}

async function anchorOf(api: ApiClient, id: string): Promise<ChainHead | undefined> {
  try {
    return (await fetchCertificate(api, id)).certificate.audit;
  } catch (error) {
    if (error instanceof ApiError && NO_CERTIFICATE.includes(error.problem?.code ?? '')) return undefined;
    throw error;
  }
}

function readChain(api: ApiClient, id: string | undefined, tenantId: string | undefined): Promise<AuditLink[]> {
  if (tenantId !== undefined) return fetchChain((next) => api.post('/v1/tenants/audit', { tenantId, next }));
  return fetchChain((next) => api.get(id ? `/v1/deletions/${id}/audit` : '/v1/pause/audit', { next }));
}

export function registerAudit(program: Command): void {
  program
    .command('audit')
    .description('show the audit chain of a job, a tenant or the global pause, and check its hashes')
    .argument('[job]', "a job's id", jobId)
    .option('--tenant <id>', "show a tenant's holds and reopenings")
    .option('--pause', "show the global pause's history")
    .action(async (id: string | undefined, { tenant, pause }: Options, command: Command) => {
      if ([id, tenant, pause].filter((given) => given !== undefined).length !== 1) {
        throw misuse('Name exactly one of a job, --tenant and --pause.');
      }
      const output = outputOf(command);
      const api = apiOf(command);
      // The certificate first, so that the chain is at least as long as the part that it covers.
      const anchor = id ? await anchorOf(api, id) : undefined;
      const last = id ? (await api.get(`/v1/deletions/${id}`)).audit : undefined;
      const records = await readChain(api, id, tenant);
      output.result({ records }, records.length > 0 ? chainLines(records) : ['There are no records.']);

      const problem = id ? jobChainProblem(records, { signed: anchor, last }) : chainProblem(records);
      if (problem) throw new EvidenceError(`The chain is broken. ${problem}`);
      if (records.length === 0) return;
      const coverage = anchor
        ? `The certificate covers it up to record ${anchor.sequence}.`
        : `No certificate covers it, so a chain that was ${last ? '' : 'cut short or '}rewritten whole would pass too.`;
      output.note('', `Every hash in the chain is right. ${coverage}`);
    });
}
