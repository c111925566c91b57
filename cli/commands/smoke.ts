import { randomBytes } from 'node:crypto';
import { GetCallerIdentityCommand, STSClient } from '@aws-sdk/client-sts';
import type { Command } from 'commander';
import { clientTimeouts } from '../../lib/core/aws-clients.js';
import { confirm, requireTerminal, yesOption } from '../confirm.js';
import { outputOf } from '../context.js';
import { Story } from '../demo/story.js';
import { CliError, EXIT } from '../errors.js';
import { requirePeers } from '../local/deploy.js';
import { loopbackEndpoint } from '../local/emulator.js';
import { stopSignal } from '../local/stop-signal.js';
import { isLoopback } from '../loopback.js';
import { columns, type Line, styled } from '../output.js';
import { runSmokeTest } from '../smoke/run.js';
import type { SmokeTarget } from '../smoke/stack.js';

async function findTarget(): Promise<SmokeTarget & { readonly caller: string }> {
  const { AWS_ENDPOINT_URL: endpoint = '' } = process.env;
  const emulator = URL.canParse(endpoint) && isLoopback(new URL(endpoint)) ? loopbackEndpoint(endpoint) : undefined;
  const sts = new STSClient({ ...clientTimeouts(), endpoint: emulator });
  try {
    const region = await sts.config.region();
    const { Account: account = '', Arn: caller = '' } = await sts.send(new GetCallerIdentityCommand());
    return { account, region, caller, emulator, stackName: `CloseoutSmoke-${randomBytes(6).toString('hex')}` };
  } catch (error) {
    throw new CliError(
      `Could not tell which account to use: ${(error as Error).message}\nSet AWS_PROFILE and AWS_REGION.`,
    );
  }
}

function warningOf({ account, region, stackName }: SmokeTarget, caller: string): Line[] {
  return [
    ...columns([
      ['Account', account],
      ['Region', region],
      ['Caller', caller],
      ['Stack', stackName],
    ]),
    'This deploys a table, a bucket and Closeout with its IAM roles, closes a made-up tenant, and deletes the stack.',
    'It erases nothing else. Four KMS keys then await deletion for 30 days, and the CDK keeps the uploaded code.',
  ];
}

const HELP = `
It uses the usual AWS credentials and Region. Run cdk bootstrap there first. You must be allowed to deploy and delete
the stack, use its stores and their key, assume its role and invoke its API.

It tries what an emulator cannot: a table under a customer managed key, sessions narrowed by dynamodb:LeadingKeys, a
listing that starts at U+10FFFF, and a role that has only grantSubmit.

It deletes the stack after a failure or Ctrl-C too. If it is killed, empty the bucket and delete the stack yourself.`;

export function registerSmoke(program: Command): void {
  program
    .command('smoke')
    .description('deploy a small stack to your AWS account, close a made-up tenant, and delete the stack')
    .addOption(yesOption())
    .addHelpText('after', HELP)
    .action(async ({ yes }: { yes?: true }, command: Command) => {
      const output = outputOf(command);
      requirePeers();
      if (!yes) requireTerminal();
      const { caller, ...target } = await findTarget();
      const warning = warningOf(target, caller);
      if (yes) output.note(...warning);
      else await confirm(output, target.account, warning, "the account's id");

      const story = new Story(output);
      await runSmokeTest(story, target, stopSignal());
      const { checks } = story;
      const passed = checks.every((check) => check.passed);
      const verdict = passed ? styled('green', 'The smoke test passed.') : styled('red', 'The smoke test failed.');
      output.result({ passed, ...target, checks }, ['', verdict]);
      if (!passed) process.exitCode = EXIT.failure;
    });
}
