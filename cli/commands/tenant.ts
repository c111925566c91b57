import type { Command } from 'commander';
import type { TenantView } from '../../lib/deletion/commands/tenants.js';
import { confirmTenant, yesOption } from '../confirm.js';
import { apiOf, outputOf } from '../context.js';
import { factLines, shortTime } from '../jobs/render.js';
import { untilStopped } from '../jobs/stopping.js';
import { paragraphs, styled, table } from '../output.js';
import { commandFormatterFor } from '../shell.js';

const ID = "the tenant's id, exactly as your stores spell it";
const NEVER_SEEN = [
  'Closeout has no job, hold or ledger under this id, so it has deleted nothing under it.',
  'Check the spelling, letter case included.',
];

function showTenant(command: Command, tenantId: string, tenant: TenantView): void {
  const { status, generation, tenantRef, deletionJobId, jobState, holds, erasing, lateRequestsUntil } = tenant;
  // The CLI is upgraded before the deployment is, and must not then call a tenant unknown.
  const { seen = true, earlierJobIds = [], aliasOfJobIds = [] } = tenant;
  const facts = factLines([
    ['Tenant', tenantId],
    ['Status', styled('bold', seen ? status : 'never seen')],
    ['Generation', `${generation}`],
    ['Code', tenantRef],
    ['Job', deletionJobId && `${deletionJobId} (${jobState ?? 'its records have expired'})`],
    ['Earlier jobs', earlierJobIds.join(', ')],
    ['Alias in jobs', aliasOfJobIds.join(', ')],
    ['Erasing', erasing ? styled('red', 'a worker is erasing now') : deletionJobId && 'no worker is erasing'],
    [
      'Late requests',
      lateRequestsUntil && `one went unanswered, and could take effect until ${shortTime(lateRequestsUntil)}`,
    ],
  ]);
  const rows = holds.map((hold) => [hold.holdId, shortTime(hold.since), hold.placedBy]);
  const held = rows.length > 0 ? table(['hold', 'since', 'placed by'], rows) : ['It has no holds.'];
  outputOf(command).result(tenant, paragraphs(facts, seen ? held : NEVER_SEEN));
}

async function hold(tenantId: string, { id }: { id: string }, command: Command): Promise<void> {
  const api = apiOf(command);
  const held = await api.post('/v1/tenants/hold', { tenantId, holdId: id });
  const tenant = await untilStopped(outputOf(command), held, () => api.post('/v1/tenants/status', { tenantId }));
  showTenant(command, tenantId, tenant);
  const { status } = tenant;
  const output = outputOf(command);
  if (status === 'erased') output.note('', 'This tenant has been erased already. The hold keeps only what is left.');
  if (status === 'open') {
    const plan = commandFormatterFor(apiOf(command))('plan', tenantId);
    output.note('', 'A hold on a misspelt id protects nothing. To see that this id has data:', `  ${plan}`);
  }
}

async function reopen(
  tenantId: string,
  { yes, allowAttested }: { yes?: true; allowAttested?: true },
  command: Command,
): Promise<void> {
  const { base } = apiOf(command);
  if (!yes) {
    await confirmTenant(outputOf(command), tenantId, [
      ['This lets ', styled('bold', tenantId), ' be used again, in a new generation.'],
      'Its old job is retired for good: it makes no more re-checks, and a replay reaches only what names its generation.',
      `Deployment: ${base}`,
    ]);
  }
  showTenant(command, tenantId, await apiOf(command).post('/v1/tenants/reopen', { tenantId, allowAttested }));
}

export function registerTenant(program: Command): void {
  program
    .command('tenant')
    .description("show a tenant's status, generation, job and holds")
    .argument('<tenant>', ID)
    .action(async (tenantId: string, _options: unknown, command: Command) => {
      showTenant(command, tenantId, await apiOf(command).post('/v1/tenants/status', { tenantId }));
    });

  // The hold's id is an option, since two bare ids could be swapped, and would then hold the wrong tenant.
  program
    .command('hold')
    .description('keep a tenant from being erased, before or after it is submitted')
    .argument('<tenant>', ID)
    .requiredOption('--id <hold>', 'a name for this hold, such as a case number')
    .action(hold);

  program
    .command('release')
    .description("end one of a tenant's holds; after the last, its job carries on")
    .argument('<tenant>', ID)
    .requiredOption('--id <hold>', "the hold's name")
    .action(async (tenantId: string, { id }: { id: string }, command: Command) => {
      showTenant(command, tenantId, await apiOf(command).post('/v1/tenants/release', { tenantId, holdId: id }));
    });

  program
    .command('reopen')
    .description('let an erased id be used again, in a new generation')
    .argument('<tenant>', ID)
    .option('--allow-attested', 'reopen even though a resource was attested and not erased')
    .addOption(yesOption())
    .action(reopen);
}
