import { type Command, Option } from 'commander';
import { isoTime } from '../../lib/core/clock.js';
import type { ReplayRequest } from '../../lib/deletion/commands/controls.js';
import { type Aliases, aliasOption, aliasReuseOption, jobId, pastTime } from '../arguments.js';
import { confirm, requireTerminal, yesOption } from '../confirm.js';
import { apiOf, outputOf } from '../context.js';
import { misuse } from '../errors.js';
import { type BatchOptions, runBatch } from '../jobs/batch.js';
import { allJobs, dryRunOption } from '../jobs/many.js';
import { jobTable, shortTime } from '../jobs/render.js';
import { jobsAffectedByRestore } from '../jobs/restore.js';
import { showJob, waitOption } from '../jobs/show.js';

const WARNING = [
  "A replay erases all that is stored under the tenant's id now, with no grace period, even if the id is in use again.",
  'If the id was reopened, it erases only what names the old generation.',
  'The certificate is withdrawn until the job has earned a new one. Wait until the restore has finished.',
];

interface Options extends BatchOptions {
  readonly since?: number;
  readonly tenant?: string;
  readonly alias?: Aliases;
  readonly allowAliasReuse?: true;
  readonly wait?: true;
}

async function replayOne(
  command: Command,
  id: string,
  { tenant, alias, allowAliasReuse, yes, wait }: Options,
): Promise<void> {
  const output = outputOf(command);
  const api = apiOf(command);
  if (!yes) {
    const job = await api.get(`/v1/deletions/${id}`);
    await confirm(output, 'replay', [...jobTable([job]), '', ...WARNING, `Deployment: ${api.base}`]);
  }
  const request: ReplayRequest = { tenantId: tenant, aliases: alias, allowAliasReuse };
  await showJob(output, api, await api.post(`/v1/deletions/${id}/replay`, request), wait);
}

async function replaySince(command: Command, since: number, options: Options): Promise<void> {
  const output = outputOf(command);
  const api = apiOf(command);
  output.note(`Finding the jobs that a backup of ${shortTime(isoTime(since))} could have undone.`);
  const { replay: jobs, left } = jobsAffectedByRestore(since, await allJobs(api));
  await runBatch(output, api, { action: 'replay', jobs, left, warning: WARNING }, options);
}

const SINCE_HELP = `
It erases whatever is under the tenant's id, with no grace period, and withdraws the certificate until the job has
earned a new one.

--since starts a replay of each job that was last verified at that time or later, and does not wait. It exits with 4
if it leaves any for you:
  id-forgotten, retired   replay it alone, with --tenant and the same aliases as before
  verifying               replay it once it is VERIFIED
  came-back               it was blocked already, and this backup is not the cause
--json gives {done, left: [{deletionJobId, code, detail}]}; a dry run has jobs in place of done.`;

export function registerReplay(program: Command): void {
  program
    .command('replay')
    .description('erase a certified tenant again after a restore, or all that a backup could have brought back')
    .argument('[job]', "a job's id", jobId)
    .addOption(
      new Option('--since <time>', 'when the restored backup was begun, such as 2030-01-31T09:30:00Z')
        .argParser(pastTime)
        .conflicts(['tenant', 'alias', 'allowAliasReuse', 'wait']),
    )
    .option('--tenant <id>', "the tenant's id, for a job that no longer holds it")
    .addOption(aliasOption())
    .addOption(aliasReuseOption())
    .addOption(waitOption())
    .addOption(dryRunOption())
    .addHelpText('after', SINCE_HELP)
    .addOption(yesOption())
    .action(async (id: string | undefined, options: Options, command: Command) => {
      const { since, yes, dryRun } = options;
      if (!id === (since === undefined)) throw misuse('Name either a job or --since.');
      if (id && dryRun) throw misuse('--dry-run needs --since.');
      if (!yes && !dryRun) requireTerminal();
      await (id ? replayOne(command, id, options) : replaySince(command, since as number, options));
    });
}
