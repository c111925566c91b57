import { Command, Help, Option } from 'commander';
import manifest from '../package.json' with { type: 'json' };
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
import { EXIT } from './errors.js';
import { printable } from './output.js';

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

/** Commander quotes an argument that it does not know, which may be a database's URL. */
const withoutLogin = (text: string): string => text.replace(/(?<=:\/\/).*@|(?<=[?&]password=)[^&'\n]*/g, '***');

export function createProgram(): Command {
  const program = new Command('closeout')
    .description(manifest.description)
    .version(manifest.version)
    .option('--json', 'print the result as JSON')
    .addOption(new Option('--api <url>', "the deployment's API").env('CLOSEOUT_API'))
    .addHelpText('after', EXIT_CODES)
    .configureHelp({ showGlobalOptions: true, optionDescription })
    .configureOutput({ outputError: (text, write) => write(withoutLogin(text).split('\n').map(printable).join('\n')) })
    .showHelpAfterError('Add --help to see how it is used.')
    .exitOverride();
  for (const register of COMMANDS) register(program);
  return program;
}
