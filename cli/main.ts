#!/usr/bin/env node
import { Command, CommanderError, Help, Option } from 'commander';
import { CatalogError } from '../lib/catalog/problems.js';
import { EvidenceError } from '../lib/evidence/verify.js';
import manifest from '../package.json' with { type: 'json' };
import { ApiError } from './api-client.js';
import { registerAbandon } from './commands/abandon.js';
import { registerAttest } from './commands/attest.js';
import { registerAudit } from './commands/audit.js';
import { registerCancel } from './commands/cancel.js';
import { registerCertificate } from './commands/certificate.js';
import { registerConsole } from './commands/console.js';
import { registerDelete } from './commands/delete.js';
import { registerDemo } from './commands/demo.js';
import { registerDiscover } from './commands/discover.js';
import { registerKeys } from './commands/keys.js';
import { registerLease } from './commands/lease.js';
import { registerLedger } from './commands/ledger.js';
import { registerLocal } from './commands/local.js';
import { registerOpenEvent } from './commands/open-event.js';
import { registerPause } from './commands/pause.js';
import { registerPayouts } from './commands/payouts.js';
import { registerPlan } from './commands/plan.js';
import { registerReconcile } from './commands/reconcile.js';
import { registerReplay } from './commands/replay.js';
import { registerResume } from './commands/resume.js';
import { registerReveal } from './commands/reveal.js';
import { registerSettle } from './commands/settle.js';
import { registerSmoke } from './commands/smoke.js';
import { registerStatements } from './commands/statements.js';
import { registerStatus } from './commands/status.js';
import { registerTenant } from './commands/tenant.js';
import { registerValidate } from './commands/validate.js';
import { registerVerify } from './commands/verify.js';
import { registerWriteOff } from './commands/write-off.js';
import { outputOf } from './context.js';
import { CliError, EXIT } from './errors.js';
import { printable, styled } from './output.js';

/** One for each file of cli/commands/. A command fails by throwing a `CliError`, or by setting `process.exitCode`. */
const COMMANDS: readonly ((program: Command) => void)[] = [
  registerDemo,
  registerLocal,
  registerSmoke,
  registerDiscover,
  registerValidate,
  registerPlan,
  registerDelete,
  registerStatus,
  registerCancel,
  registerAbandon,
  registerResume,
  registerAttest,
  registerReplay,
  registerReveal,
  registerOpenEvent,
  registerTenant,
  registerPause,
  registerCertificate,
  registerKeys,
  registerVerify,
  registerAudit,
  registerLedger,
  registerSettle,
  registerStatements,
  registerPayouts,
  registerWriteOff,
  registerReconcile,
  registerLease,
  registerConsole,
];

const EXIT_CODES = `
Exit codes:
  ${EXIT.success}  success
  ${EXIT.failure}  failure
  ${EXIT.misuse}  misuse: the command line was wrong, and nothing was done
  ${EXIT.jobStopped}  the job is BLOCKED or FAILED, or would be
  ${EXIT.incomplete}  incomplete: a check did not reach its end, or some jobs are left for you`;

/** Commander's own help does not say which options are required. */
function optionDescription(option: Option): string {
  return `${option.mandatory ? 'required: ' : ''}${new Help().optionDescription(option)}`;
}

function createProgram(): Command {
  const program = new Command('closeout')
    .description(manifest.description)
    .version(manifest.version)
    .option('--json', 'print the result as JSON')
    .addOption(new Option('--api <url>', "the deployment's API").env('CLOSEOUT_API'))
    .addHelpText('after', EXIT_CODES)
    .configureHelp({ showGlobalOptions: true, optionDescription })
    .configureOutput({ outputError: (text, write) => write(text.split('\n').map(printable).join('\n')) })
    .showHelpAfterError('Add --help to see how it is used.')
    .exitOverride();
  for (const register of COMMANDS) register(program);
  return program;
}

function report(error: unknown, program: Command): number {
  // Commander has already said what was wrong.
  if (error instanceof CommanderError) return error.exitCode === 0 ? EXIT.success : EXIT.misuse;

  const output = outputOf(program);
  const expected = error instanceof CliError || error instanceof CatalogError || error instanceof EvidenceError;
  const message = expected ? error.message : ((error as Error).stack ?? String(error));
  if (output.json) {
    output.note(JSON.stringify({ error: message, problem: error instanceof ApiError ? error.problem : undefined }));
  } else {
    const [first = '', ...rest] = message.split('\n');
    output.note([styled('red', 'error: '), first], ...rest);
  }
  return error instanceof CliError ? error.exitCode : EXIT.failure;
}

// `npm run closeout` moves to the checkout's root, but file arguments are relative to where it was typed.
const { npm_package_name: packageName, npm_lifecycle_event: script, INIT_CWD: typedIn } = process.env;
if (packageName === manifest.name && script === 'closeout' && typedIn) process.chdir(typedIn);

// The SDK is bundled, so its notice about Node versions is nothing that a user can act on.
process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED = 'true';

// A reader that has seen enough, such as `head`, or a terminal that has closed, must not cut a command short.
for (const stream of [process.stdout, process.stderr]) {
  stream.on('error', (error: NodeJS.ErrnoException) => {
    if (error.code !== 'EPIPE' && error.code !== 'EIO') throw error;
  });
}

const program = createProgram();
program.parseAsync().catch((error: unknown) => {
  process.exitCode = report(error, program);
});
