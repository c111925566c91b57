import { writeFile } from 'node:fs/promises';
import { createRequire } from 'node:module';
import { join, resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { CloudFormationClient, paginateDescribeStacks } from '@aws-sdk/client-cloudformation';
import { DeleteBucketPolicyCommand, S3Client } from '@aws-sdk/client-s3';
import { CliError } from '../errors.js';
import { EMULATOR_ACCOUNT } from '../loopback.js';
import { API_OUTPUT, adaptStacks } from './adapt.js';
import { type AppStack, DEFAULT_QUALIFIER, readJson, readStacks } from './assembly.js';
import { emulatorClientConfig } from './clients.js';
import { isolatedEnvironment } from './emulator.js';
import { requireSupported } from './supported.js';
import { type CdkApp, synthesize } from './synthesize.js';
import { runTethered, scratchFolder } from './tethered.js';

const PEERS = { 'aws-cdk': 'aws-cdk/bin/cdk', 'aws-cdk-lib': 'aws-cdk-lib', constructs: 'constructs' };

const locate = createRequire(import.meta.url).resolve;

export interface DeployOptions {
  readonly endpoint: string;
  readonly report: (message: string) => void;
  readonly signal?: AbortSignal;
}

export interface Deployment {
  readonly api: string;
  /** Of the stack that holds Closeout. */
  readonly region: string;
  /** By stack, those that the app declares. */
  readonly outputs: Readonly<Record<string, Readonly<Record<string, string>>>>;
}

/** The CDK is an optional peer, so that those who only want the lease do not install it. */
export function requirePeers(): void {
  const missing = Object.entries(PEERS).flatMap(([name, entry]) => {
    try {
      locate(entry);
      return [];
    } catch {
      return [name];
    }
  });
  if (missing.length > 0) {
    throw new CliError(`This command deploys with the AWS CDK. Install what is missing: npm i -D ${missing.join(' ')}`);
  }
}

/** The CDK runs in `scratch`, where it finds no cdk.json, profile or cache of the user's, and leaves none behind. */
function cdk({ endpoint, signal }: DeployOptions, scratch: string, action: string, ...rest: string[]): Promise<void> {
  const env = {
    ...isolatedEnvironment(endpoint, scratch),
    CDK_DISABLE_CLI_TELEMETRY: 'true',
    CDK_DISABLE_VERSION_CHECK: 'true',
    NO_COLOR: '1',
  };
  const command = [process.execPath, locate(PEERS['aws-cdk']), action, ...rest, '--no-notices'];
  return runTethered({ command, folder: scratch, env }, `cdk ${action} failed.`, signal);
}

async function bootstrap({ region, qualifier }: AppStack, options: DeployOptions, scratch: string): Promise<void> {
  const named = [`--qualifier=${qualifier}`, `--toolkit-stack-name=CDKToolkit-${qualifier}`];
  const target = `aws://${EMULATOR_ACCOUNT}/${region}`;
  await cdk(options, scratch, 'bootstrap', target, ...(qualifier === DEFAULT_QUALIFIER ? [] : named));
  // That policy admits only TLS, and the emulator speaks plain HTTP.
  const Bucket = `cdk-${qualifier}-assets-${EMULATOR_ACCOUNT}-${region}`;
  const s3 = new S3Client({ ...emulatorClientConfig(options.endpoint), region });
  await s3.send(new DeleteBucketPolicyCommand({ Bucket }), { abortSignal: options.signal }).finally(() => s3.destroy());
}

/** Every stack is searched, because Closeout may be in a nested one. */
async function apiIdOf(client: CloudFormationClient, home: AppStack): Promise<string> {
  for await (const { Stacks = [] } of paginateDescribeStacks({ client }, {})) {
    for (const { OutputKey, OutputValue, Description } of Stacks.flatMap(({ Outputs = [] }) => Outputs)) {
      if (OutputKey === API_OUTPUT && Description === home.name && OutputValue) return OutputValue;
    }
  }
  throw new CliError(`${home.id} was deployed without Closeout's API. Check the conditions on its resources.`);
}

/** Synthesizes an app, adapts it to the emulator, and deploys the chosen stacks, or all. One that is there is updated. */
export async function deployApp(app: CdkApp, chosen: readonly string[], options: DeployOptions): Promise<Deployment> {
  const { endpoint, report, signal } = options;
  const scratch = scratchFolder();
  let client: CloudFormationClient | undefined;
  try {
    report('Synthesizing the app');
    const stacks = readStacks(await synthesize(app, { endpoint, scratch: scratch.path, signal }), chosen);
    const home = adaptStacks(stacks);
    client = new CloudFormationClient({ ...emulatorClientConfig(endpoint), region: home.region });
    await requireSupported(client, stacks, signal);

    report('Running cdk bootstrap');
    const environments = new Map(stacks.map((stack) => [`${stack.region} ${stack.qualifier}`, stack]));
    for (const stack of environments.values()) await bootstrap(stack, options, scratch.path);

    report('Running cdk deploy');
    const flags = ['--app=cdk.out', '--require-approval=never', '--outputs-file=outputs.json'];
    await cdk(options, scratch.path, 'deploy', ...stacks.map(({ id }) => id), ...flags);
    const outputs = readJson<Record<string, Record<string, string>>>(join(scratch.path, 'outputs.json'));
    delete outputs[home.name]?.[API_OUTPUT];
    const api = pathStyleApi(endpoint, await apiIdOf(client, home));
    for (const values of Object.values(outputs)) {
      for (const [name, value] of Object.entries(values)) {
        // So that the app's own ApiUrl can be used as it is on AWS.
        if (/^https?:\/\/[^/]+\/?$/.test(value) && pathStyleApi(endpoint, value) === api) values[name] = api;
      }
    }
    return { api, region: home.region, outputs };
  } finally {
    client?.destroy();
    await scratch.remove();
  }
}

/** Deploys the package's own app, which holds only Closeout. */
export async function deploy({
  catalogFile,
  stackName = 'Closeout',
  ...options
}: DeployOptions & { readonly catalogFile: string; readonly stackName?: string }): Promise<
  Deployment & { readonly tableName: string }
> {
  const folder = scratchFolder();
  try {
    // A shell runs the command, so the app's path goes into a file, where none of its characters is special.
    const entry = new URL('dist/app.js', pathToFileURL(locate('cdk-closeout/package.json')));
    await writeFile(join(folder.path, 'app.mjs'), `import ${JSON.stringify(entry)};\n`);
    const app = { command: 'node app.mjs', folder: folder.path, context: { catalog: resolve(catalogFile), stackName } };
    const deployment = await deployApp(app, [], options);
    return { ...deployment, tableName: `${deployment.outputs[stackName]?.TableName}` };
  } finally {
    await folder.remove();
  }
}

/** An API's own host name, ID.execute-api.…, leads nowhere locally. The emulator also serves it under a path. */
export function pathStyleApi(endpoint: string, apiUrl: string): string {
  const [apiId] = apiUrl.replace(/^https?:\/\//, '').split('.');
  return `${endpoint}/_aws/execute-api/${apiId}`;
}
