import { existsSync } from 'node:fs';
import { cp, readFile, writeFile } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { z } from 'zod';
import { CliError } from '../errors.js';
import { EMULATOR_ACCOUNT, EMULATOR_REGION } from '../loopback.js';
import { emulatorEnvironment, pathWithThisNode } from './emulator.js';
import { runTethered } from './tethered.js';

/** An app reads this context value to leave out what the emulator lacks. */
export const LOCAL_CONTEXT = 'closeout:local';

export interface CdkApp {
  /** For a shell, as in cdk.json, or the folder of a cloud assembly. */
  readonly command: string;
  /** Where it runs, and where its cdk.json and cdk.context.json are. */
  readonly folder: string;
  readonly context?: Readonly<Record<string, string>>;
}

const CONTEXT = z.record(z.string(), z.unknown());
const SETTINGS = z.object({ build: z.string().optional(), context: CONTEXT.optional() });
/** What may hold credentials or choose an account. Older SDKs read AMAZON_ too. */
const AWS_VARIABLE = /^(?:AWS|AMAZON)_/;

async function readSettings<Shape>(file: string, shape: z.ZodType<Shape>): Promise<Shape | undefined> {
  if (!existsSync(file)) return undefined;
  try {
    return shape.parse(JSON.parse(await readFile(file, 'utf8')));
  } catch (error) {
    const why = error instanceof z.ZodError ? z.prettifyError(error) : (error as Error).message;
    throw new CliError(`${file} cannot be read: ${why}`);
  }
}

/** The user's own variables, which an app may need, with the emulator in place of AWS. */
function appEnvironment(endpoint: string): NodeJS.ProcessEnv {
  const inherited = Object.entries(process.env).filter(([name]) => !AWS_VARIABLE.test(name));
  const direct = [process.env.no_proxy ?? process.env.NO_PROXY, new URL(endpoint).hostname].filter(Boolean).join(',');
  return {
    // The CDK's check of the template takes seconds, and only repeats what a real deployment's does.
    CDK_VALIDATION: 'false',
    ...Object.fromEntries(inherited),
    ...emulatorEnvironment(endpoint),
    AWS_DEFAULT_REGION: EMULATOR_REGION,
    CDK_DEFAULT_ACCOUNT: EMULATOR_ACCOUNT,
    CDK_DEFAULT_REGION: EMULATOR_REGION,
    PATH: pathWithThisNode(),
    NO_PROXY: direct,
    no_proxy: direct,
    NO_COLOR: '1',
  };
}

/**
 * Writes the app's cloud assembly into `scratch`, and returns its folder. The app is run directly: `cdk synth` would obey
 * the profile, role and credential plugins of cdk.json, and would save the emulator's answers in cdk.context.json.
 */
export async function synthesize(
  { command, folder, context }: CdkApp,
  { endpoint, scratch, signal }: { readonly endpoint: string; readonly scratch: string; readonly signal?: AbortSignal },
): Promise<string> {
  const assembly = join(scratch, 'cdk.out');
  if (existsSync(resolve(folder, command, 'manifest.json'))) {
    await cp(resolve(folder, command), assembly, { recursive: true });
    return assembly;
  }

  const settings = await readSettings(join(folder, 'cdk.json'), SETTINGS);
  const saved = await readSettings(join(folder, 'cdk.context.json'), CONTEXT);
  const defaults = { 'aws:cdk:enable-path-metadata': true, [LOCAL_CONTEXT]: true };
  // In a file, because saved lookups can outgrow an environment variable.
  const contextFile = join(scratch, 'context.json');
  await writeFile(contextFile, JSON.stringify({ ...defaults, ...saved, ...settings?.context, ...context }));
  const env = {
    ...appEnvironment(endpoint),
    CDK_OUTDIR: assembly,
    CDK_CONTEXT_JSON: '{}',
    CONTEXT_OVERFLOW_LOCATION_ENV: contextFile,
    TMPDIR: scratch,
  };
  const run = (line: string, failure: string): Promise<void> =>
    runTethered({ command: ['/bin/sh', '-c', line], folder: scratch, cwd: folder, env }, failure, signal);

  if (settings?.build) await run(settings.build, `The build command of cdk.json failed: ${settings.build}`);
  await run(command, `The app failed to synthesize: ${command}`);
  if (!existsSync(join(assembly, 'manifest.json'))) {
    throw new CliError(
      `"${command}" ended without writing a cloud assembly. Give --app the command that "app" has in cdk.json. ` +
        'If the app sets `outdir`, remove that, or give --app that folder.',
    );
  }
  return assembly;
}
