import type { Command } from 'commander';
import { MINUTE } from '../../lib/core/duration.js';
import type { DeletionRequest } from '../../lib/deletion/commands/request.js';
import type { Plan } from '../../lib/deletion/queries/plan.js';
import { type ApiClient, ApiError } from '../api-client.js';
import { type Aliases, aliasOption, aliasReuseOption, pastDayOrTime, positiveInteger } from '../arguments.js';
import { confirmTenant, requireTerminal } from '../confirm.js';
import { apiOf, outputOf } from '../context.js';
import { deadlineWarnings } from '../jobs/deadline.js';
import { followPlan } from '../jobs/follow-plan.js';
import { planLines } from '../jobs/plan.js';
import { aliasFacts, factLines } from '../jobs/render.js';
import { showJob, waitOption } from '../jobs/show.js';
import { type Line, type Output, paragraphs, styled } from '../output.js';

interface Options
  extends Pick<DeletionRequest, 'generation' | 'reference' | 'receivedAt' | 'allowEmpty' | 'allowAliasReuse'> {
  readonly alias?: Aliases;
  readonly wait?: true;
  readonly yes?: true;
}

/** A whole plan can take hours, and the job repeats its checks before it erases anything. */
const PREVIEW_MS = MINUTE;
const UNFINISHED = [
  'The job checks every store to the end before it erases anything, and blocks on what it finds.',
  'To see all of that first, run closeout plan.',
];

/** A caller who may submit need not be allowed to plan. A request that is wrong in itself ends here. */
async function preview(
  output: Output,
  api: ApiClient,
  { tenantId, aliases, allowAliasReuse }: DeletionRequest,
): Promise<Line[]> {
  try {
    const call = (next?: string): Promise<Plan> => api.post('/v1/plans', { tenantId, aliases, allowAliasReuse, next });
    const plan = await followPlan(output, call, PREVIEW_MS);
    return paragraphs(planLines(plan), plan.next === undefined ? [] : UNFINISHED);
  } catch (error) {
    if (!(error instanceof ApiError && (error.transient || error.status === 403))) throw error;
    return [styled('yellow', 'There is no plan to show, so nothing has been counted.'), ...error.message.split('\n')];
  }
}

async function confirmDeletion(output: Output, api: ApiClient, request: DeletionRequest): Promise<void> {
  const { tenantId, aliases = {} } = request;
  requireTerminal();
  output.note('Checking what would be erased…');
  const warning = paragraphs(await preview(output, api, request), [
    [
      'This freezes the tenant ',
      styled('bold', tenantId),
      ' now, and erases its data for good after the grace period.',
    ],
    ...(Object.keys(aliases).length > 0 ? ['Data under each alias is erased too, whoever it belongs to.'] : []),
    ...factLines([...aliasFacts(aliases), ['Deployment', api.base.href]]),
  ]);
  await confirmTenant(output, tenantId, warning);
}

function addRetryAdvice(error: unknown): never {
  if (error instanceof ApiError && error.transient) {
    error.message += '\nThe job may have been accepted. Repeating the command is safe: it returns the same job.';
  }
  throw error;
}

export function registerDelete(program: Command): void {
  program
    .command('delete')
    .description('close a tenant: freeze it, settle its ledger, erase its data and verify that')
    .argument('<tenant>', "the tenant's id, exactly as your stores spell it")
    .addOption(waitOption())
    .option('--yes', 'do not show the plan, or ask for the id to be typed again')
    .addOption(aliasOption())
    .addOption(aliasReuseOption())
    .option('--generation <n>', 'which generation to close, for an id that has been reopened', positiveInteger)
    .option('--reference <text>', 'a ticket number, kept with the job')
    .option(
      '--received-at <date>',
      'when the request came, from which the deadline counts (default: now)',
      pastDayOrTime,
    )
    .option('--allow-empty', 'go on even if no resource holds data for the tenant')
    .action(async (tenantId: string, options: Options, command: Command) => {
      const { alias: aliases, wait, yes, ...fields } = options;
      const output = outputOf(command);
      const api = apiOf(command);
      const request: DeletionRequest = { tenantId, aliases, ...fields };
      if (!yes) await confirmDeletion(output, api, request);
      const job = await api.post('/v1/deletions', request).catch(addRetryAdvice);
      output.note(...deadlineWarnings(job, request.receivedAt));
      await showJob(output, api, job, wait);
    });
}
