import { Command, Help, Option } from 'commander';
import manifest from '../package.json' with { type: 'json' };
import { EXIT } from './errors.js';
import { printable } from './output.js';

type Register = (program: Command) => void;

/**
 * One for each file of cli/commands/, by the name of its command, in the order of the help.
 * A command fails by throwing a `CliError`, or by setting `process.exitCode`.
 */
const COMMANDS: Readonly<Record<string, () => Promise<Register>>> = {
  demo: async () => (await import('./commands/demo.js')).registerDemo,
  local: async () => (await import('./commands/local.js')).registerLocal,
  smoke: async () => (await import('./commands/smoke.js')).registerSmoke,
  discover: async () => (await import('./commands/discover.js')).registerDiscover,
  validate: async () => (await import('./commands/validate.js')).registerValidate,
  plan: async () => (await import('./commands/plan.js')).registerPlan,
  delete: async () => (await import('./commands/delete.js')).registerDelete,
  status: async () => (await import('./commands/status.js')).registerStatus,
  report: async () => (await import('./commands/report.js')).registerReport,
  cancel: async () => (await import('./commands/cancel.js')).registerCancel,
  abandon: async () => (await import('./commands/abandon.js')).registerAbandon,
  resume: async () => (await import('./commands/resume.js')).registerResume,
  attest: async () => (await import('./commands/attest.js')).registerAttest,
  replay: async () => (await import('./commands/replay.js')).registerReplay,
  reveal: async () => (await import('./commands/reveal.js')).registerReveal,
  'open-event': async () => (await import('./commands/open-event.js')).registerOpenEvent,
  tenant: async () => (await import('./commands/tenant.js')).registerTenant,
  pause: async () => (await import('./commands/pause.js')).registerPause,
  certificate: async () => (await import('./commands/certificate.js')).registerCertificate,
  keys: async () => (await import('./commands/keys.js')).registerKeys,
  verify: async () => (await import('./commands/verify.js')).registerVerify,
  audit: async () => (await import('./commands/audit.js')).registerAudit,
  ledger: async () => (await import('./commands/ledger.js')).registerLedger,
  settle: async () => (await import('./commands/settle.js')).registerSettle,
  balances: async () => (await import('./commands/balances.js')).registerBalances,
  statements: async () => (await import('./commands/statements.js')).registerStatements,
  payouts: async () => (await import('./commands/payouts.js')).registerPayouts,
  'write-off': async () => (await import('./commands/write-off.js')).registerWriteOff,
  reconcile: async () => (await import('./commands/reconcile.js')).registerReconcile,
  lease: async () => (await import('./commands/lease.js')).registerLease,
  console: async () => (await import('./commands/console.js')).registerConsole,
};

/** The commands that are in another's file. */
const FILES: Readonly<Record<string, string>> = { doctor: 'plan', hold: 'tenant', release: 'tenant', reopen: 'tenant' };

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

/** Has no commands until `addCommands` is called. */
export function createProgram(): Command {
  return new Command('closeout')
    .description(manifest.description)
    .version(manifest.version)
    .option('--json', 'print the result as JSON')
    .addOption(new Option('--api <url>', "the deployment's API").env('CLOSEOUT_API'))
    .addHelpText('after', EXIT_CODES)
    .configureHelp({ showGlobalOptions: true, optionDescription })
    .configureOutput({ outputError: (text, write) => write(withoutLogin(text).split('\n').map(printable).join('\n')) })
    .showHelpAfterError('Add --help to see how it is used.')
    .exitOverride();
}

/** Loading every command is slow, so this loads only the one that `args` name. If they name none, it loads all. */
export async function addCommands(program: Command, args: readonly string[] = []): Promise<Command> {
  const [name = ''] = program.parseOptions([...args]).operands;
  const all = Object.entries(COMMANDS);
  const named = all.filter(([each]) => each === (FILES[name] ?? name));
  const registers = await Promise.all((named.length > 0 ? named : all).map(([, load]) => load()));
  for (const register of registers) register(program);
  return program;
}
