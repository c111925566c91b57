import { once } from 'node:events';
import { type Command, Option } from 'commander';
import { readCatalog } from '../../lib/catalog/parse.js';
import { outputOf } from '../context.js';
import { misuse } from '../errors.js';
import { type LocalSource, type LocalStack, withLocalStack } from '../local/local-stack.js';
import { stopSignal } from '../local/stop-signal.js';
import { EMULATOR_CREDENTIALS } from '../loopback.js';
import { type Line, styled } from '../output.js';

interface LocalOptions {
  readonly catalog?: string;
  readonly app?: string;
  readonly stack?: readonly string[];
  readonly context?: readonly string[];
}

function sourceOf({ catalog, app, stack = [], context = [] }: LocalOptions): LocalSource {
  if (catalog !== undefined) {
    // A bad catalog is refused now, not after the bootstrap.
    readCatalog(catalog);
    return { catalogFile: catalog };
  }
  if (!app?.trim()) throw misuse('Give --catalog FILE, or --app COMMAND, such as --app "npx tsx app.ts".');
  const pairs = context.map((pair) => {
    const [, key, value] = /^([^=]+)=(.*)$/s.exec(pair) ?? [];
    if (key === undefined) throw misuse(`--context takes KEY=VALUE, but it is "${pair}".`);
    return [key, value];
  });
  return { app: { command: app, folder: process.cwd(), context: Object.fromEntries(pairs) }, stacks: stack };
}

function usage({ api, endpoint, region }: LocalStack, isApp: boolean): Line[] {
  const { accessKeyId, secretAccessKey } = EMULATOR_CREDENTIALS;
  return [
    '',
    `In another shell, ${isApp ? 'add some data' : "create the catalog's tables and buckets"} at the emulator, and run commands:`,
    `  export CLOSEOUT_API=${api}`,
    `  export AWS_ENDPOINT_URL=${endpoint} AWS_REGION=${region}`,
    `  export AWS_ACCESS_KEY_ID=${accessKeyId} AWS_SECRET_ACCESS_KEY=${secretAccessKey}`,
    '  unset AWS_PROFILE AWS_SESSION_TOKEN',
    '',
    "The catalog's waits apply as written. For a quick trial, set gracePeriod, freezeWait and quietPeriod to 0s.",
    'Press Ctrl-C to stop.',
  ];
}

function outputLines({ outputs }: LocalStack): Line[] {
  return Object.entries(outputs).flatMap(([stack, values]) =>
    Object.entries(values).map(([name, value]) => `${stack}.${name} = ${value}`),
  );
}

function repeatedWithApp(flags: string, description: string): Option {
  return new Option(flags, description)
    .argParser((value: string, earlier: string[] = []) => [...earlier, value])
    .conflicts('catalog');
}

export function registerLocal(program: Command): void {
  program
    .command('local')
    .description('deploy Closeout, or your own CDK app, into an AWS emulator on this machine, and stay up')
    .option('--catalog <file>', 'deploy Closeout alone with this catalog, in YAML or JSON')
    .addOption(new Option('--app <command>', 'deploy your CDK app: its command in cdk.json').conflicts('catalog'))
    .addOption(repeatedWithApp('--stack <name>', 'deploy only this stack or stage, and what it needs; repeatable'))
    .addOption(repeatedWithApp('-c, --context <key=value>', 'a context value for the app; repeatable'))
    .addHelpText('after', '\nIt starts its own emulator, unless AWS_ENDPOINT_URL names one on loopback.')
    .action(async (options: LocalOptions, command: Command) => {
      const output = outputOf(command);
      const source = sourceOf(options);
      const isApp = 'app' in source;
      const stop = stopSignal();
      const report = (message: string): void => output.note(message);
      await withLocalStack({ ...source, endpoint: process.env.AWS_ENDPOINT_URL, report, stop }, async (stack) => {
        const { api, endpoint, region, outputs, signal } = stack;
        signal.throwIfAborted();
        if (isApp) output.narrate(...outputLines(stack));
        const ready = [styled('green', 'Ready.'), ` API ${api}, emulator ${endpoint}`];
        output.result({ api, endpoint, ...(isApp && { region, outputs }) }, [ready]);
        if (!output.json) output.note(...usage(stack, isApp));
        await once(signal, 'abort');
        if (!stop.aborted) throw signal.reason;
      });
    });
}
