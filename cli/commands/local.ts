import { once } from 'node:events';
import { type Command, Option } from 'commander';
import { readCatalog } from '../../lib/catalog/parse.js';
import { outputOf } from '../context.js';
import { misuse } from '../errors.js';
import { type LocalSource, type LocalStack, withLocalStack } from '../local/local-stack.js';
import { missingSecrets, parseSecrets, type Secrets } from '../local/secrets.js';
import { copyWithoutWaits } from '../local/skip-waits.js';
import { stopSignal } from '../local/stop-signal.js';
import { scratchFolder } from '../local/tethered.js';
import { EMULATOR_CREDENTIALS } from '../loopback.js';
import { type Line, type Output, styled } from '../output.js';

interface LocalOptions {
  readonly catalog?: string;
  readonly app?: string;
  readonly stack?: readonly string[];
  readonly context?: readonly string[];
  readonly secret?: readonly string[];
  readonly skipWaits?: true;
}

function sourceOf(
  { catalog, app, stack = [], context = [], skipWaits }: LocalOptions,
  secrets: Secrets,
  folder: string,
  report: (message: string) => void,
): LocalSource {
  if (catalog !== undefined) {
    // A bad catalog is refused now, not after the bootstrap.
    const document = readCatalog(catalog);
    for (const name of missingSecrets(document, secrets)) {
      report(`The catalog needs the secret ${name}. Add --secret ${name}=URL, or create it at the emulator.`);
    }
    return { catalogFile: skipWaits ? copyWithoutWaits(document, folder) : catalog };
  }
  if (!app?.trim()) throw misuse('Give --catalog FILE, or --app COMMAND, such as --app "npx tsx app.ts".');
  const pairs = context.map((pair) => {
    const [, key, value] = /^([^=]+)=(.*)$/s.exec(pair) ?? [];
    if (key === undefined) throw misuse(`--context takes KEY=VALUE, but it is "${pair}".`);
    return [key, value];
  });
  return { app: { command: app, folder: process.cwd(), context: Object.fromEntries(pairs) }, stacks: stack };
}

function usage({ api, endpoint, region }: LocalStack, { app, skipWaits }: LocalOptions): Line[] {
  const { accessKeyId, secretAccessKey } = EMULATOR_CREDENTIALS;
  return [
    '',
    'In another shell, run commands with:',
    `  export CLOSEOUT_API=${api}`,
    `To ${app ? 'add data to' : 'create'} DynamoDB tables and buckets at the emulator, also:`,
    `  export AWS_ENDPOINT_URL=${endpoint} AWS_REGION=${region}`,
    `  export AWS_ACCESS_KEY_ID=${accessKeyId} AWS_SECRET_ACCESS_KEY=${secretAccessKey}`,
    '  unset AWS_PROFILE AWS_SESSION_TOKEN',
    '',
    skipWaits
      ? 'The waits are skipped, so closeout delete erases at once.'
      : `The catalog's waits apply as written. For a quick trial, ${app ? 'set gracePeriod, freezeWait and quietPeriod to 0s' : 'add --skip-waits'}.`,
    'Press Ctrl-C to stop.',
  ];
}

function outputLines({ outputs }: LocalStack): Line[] {
  return Object.entries(outputs).flatMap(([stack, values]) =>
    Object.entries(values).map(([name, value]) => `${stack}.${name} = ${value}`),
  );
}

function repeated(flags: string, description: string): Option {
  return new Option(flags, `${description}; repeatable`).argParser((value: string, earlier: string[] = []) => [
    ...earlier,
    value,
  ]);
}

async function serve(options: LocalOptions, output: Output, folder: string): Promise<void> {
  const report = (message: string): void => output.note(message);
  const secrets = parseSecrets(options.secret ?? []);
  const source = sourceOf(options, secrets, folder, report);
  const isApp = 'app' in source;
  const stop = stopSignal();
  await withLocalStack({ ...source, secrets, endpoint: process.env.AWS_ENDPOINT_URL, report, stop }, async (stack) => {
    const { api, endpoint, region, outputs, signal } = stack;
    signal.throwIfAborted();
    if (isApp) output.narrate(...outputLines(stack));
    const ready = [styled('green', 'Ready.'), ` API ${api}, emulator ${endpoint}`];
    output.result({ api, endpoint, ...(isApp && { region, outputs }) }, [ready]);
    if (!output.json) output.note(...usage(stack, options));
    await once(signal, 'abort');
    if (!stop.aborted) throw signal.reason;
  });
}

export function registerLocal(program: Command): void {
  program
    .command('local')
    .description('deploy Closeout, or your own CDK app, into an AWS emulator on this machine, and stay up')
    .option('--catalog <file>', 'deploy Closeout alone with this catalog, in YAML or JSON')
    .addOption(new Option('--app <command>', 'deploy your CDK app: its command in cdk.json').conflicts('catalog'))
    .addOption(repeated('--stack <name>', 'deploy only this stack or stage, and what it needs').conflicts('catalog'))
    .addOption(repeated('-c, --context <key=value>', 'a context value for the app').conflicts('catalog'))
    .addOption(repeated('--secret <name=value>', "create this secret, from a local database's URL or from JSON"))
    .addOption(new Option('--skip-waits', "erase at once, whatever the catalog's waits").conflicts('app'))
    .addHelpText('after', '\nIt starts its own emulator, unless AWS_ENDPOINT_URL names one on loopback.')
    .action(async (options: LocalOptions, command: Command) => {
      const scratch = scratchFolder();
      await serve(options, outputOf(command), scratch.path).finally(scratch.remove);
    });
}
