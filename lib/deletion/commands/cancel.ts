import { reopenLedgerWrites } from '../../settlement/closing.js';
import { replace, unchanged } from '../../table/records.js';
import type { Write } from '../../table/table.js';
import { readTenant, tenantKey } from '../../tenants/records.js';
import { idsOfJob } from '../known-ids.js';
import type { Abandon } from '../model/cancel.js';
import type { Step } from '../model/facts.js';
import { abandonmentOf } from '../model/stage.js';
import type { JobRecords } from '../records.js';
import { type JobRequest, type RequestDeps, runCommand } from './command.js';
import { checkNoIdIn } from './request.js';

export type AbandonRequest = Omit<Abandon, 'type'>;

async function writesFor(deps: RequestDeps, { job, relied = [], opensTenant }: Step): Promise<Write[]> {
  const checks = relied.map((task): Write => ({ check: { pk: task.pk, sk: task.sk }, if: unchanged(task) }));
  if (!opensTenant) return checks;
  const tenant = readTenant(job.ref, await deps.table.get(tenantKey(job.ref)));
  const abandonedIn = abandonmentOf(job) ? job.generation : tenant.abandonedIn;
  const enablingJobId = job.signIn?.step === 'enabling' ? job.id : tenant.enablingJobId;
  const opened = replace({
    ...tenant,
    activeJobId: undefined,
    cancelledJobId: job.id,
    abandonedIn,
    enablingJobId,
  }).write;
  return [...checks, opened, ...(await reopenLedgerWrites(deps, job.ref))];
}

/** Ends a job that has erased nothing, and opens the tenant and its ledger again. Of a replay, it ends only that. */
export function cancel(deps: RequestDeps, request: JobRequest): Promise<JobRecords> {
  return runCommand(deps, request, {
    action: 'cancel',
    prepare: () => ({ type: 'cancel' }),
    beforeCommit: (_, step) => writesFor(deps, step),
  });
}

/** Ends a job that has erased something, with no certificate. The tenant keeps its generation and what is left. */
export function abandon(deps: RequestDeps, request: JobRequest, reason: AbandonRequest): Promise<JobRecords> {
  const { statement, approvedBy } = reason;
  return runCommand(deps, request, {
    action: 'abandon',
    prepare: () => ({ type: 'abandon', statement, approvedBy }),
    async beforeCommit(job, step) {
      // A repeated request finds the ids gone, and stores neither text.
      checkNoIdIn({ statement, approvedBy }, await idsOfJob(deps.vault, job));
      return writesFor(deps, step);
    },
  });
}
