import { type Command, Option } from 'commander';
import type { Plan } from '../../lib/deletion/queries/plan.js';
import { type Aliases, aliasOption, aliasReuseOption, duration } from '../arguments.js';
import { apiOf, outputOf } from '../context.js';
import { followPlan } from '../jobs/follow-plan.js';
import { exitCodeOf, planLines } from '../jobs/plan.js';

function maxTimeOption(): Option {
  const description = 'stop after about this long, such as 10min, and show what has been found; by default, finish';
  return new Option('--max-time <duration>', description).argParser(duration);
}

async function showPlan(command: Command, call: (next?: string) => Promise<Plan>): Promise<void> {
  const output = outputOf(command);
  const plan = await followPlan(output, call, command.opts<{ maxTime?: number }>().maxTime);
  output.result(plan, planLines(plan));
  process.exitCode = exitCodeOf(plan);
}

interface Options {
  readonly alias?: Aliases;
  readonly allowAliasReuse?: true;
}

export function registerPlan(program: Command): void {
  program
    .command('plan')
    .description('show what closing a tenant would erase and keep, and what would block it; changes no store')
    .argument('<tenant>', "the tenant's id, exactly as your stores spell it")
    .addOption(aliasOption())
    .addOption(aliasReuseOption())
    .addOption(maxTimeOption())
    .action(async (tenantId: string, { alias: aliases, allowAliasReuse }: Options, command: Command) =>
      showPlan(command, (next) => apiOf(command).post('/v1/plans', { tenantId, aliases, allowAliasReuse, next })),
    );

  program
    .command('doctor')
    .description('check the deployed catalog against the stores, for no tenant; exits with 0 only if all is well')
    .addOption(maxTimeOption())
    .action((_options: unknown, command: Command) =>
      showPlan(command, (next) => apiOf(command).post('/v1/checks', { next })),
    );
}
