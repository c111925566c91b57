import { execFile } from 'node:child_process';
import { cpSync, mkdirSync, mkdtempSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { promisify } from 'node:util';
import { DeleteBucketPolicyCommand, S3Client } from '@aws-sdk/client-s3';
import { fromTemporaryCredentials } from '@aws-sdk/credential-providers';
import { Aspects, CfnOutput } from 'aws-cdk-lib';
import { allowPlainHttp } from '../../cdk/apps/plain-http.js';
import { ApiClient } from '../../cli/api-client.js';
import { emulatorClientConfig } from '../../cli/local/clients.js';
import { isolatedEnvironment } from '../../cli/local/emulator.js';
import { EMULATOR_REGION } from '../../cli/loopback.js';
import { scratch } from './synth.js';

export const NO_WAITS = { gracePeriod: '0s', freezeWait: '0s', quietPeriod: '0s', auditRetention: '2y' };

function cdk(endpoint, cwd, ...args) {
  const quiet = { CDK_DISABLE_CLI_TELEMETRY: 'true', CDK_DISABLE_VERSION_CHECK: 'true', CDK_VALIDATION: 'false' };
  return promisify(execFile)(process.execPath, [resolve('node_modules/aws-cdk/bin/cdk'), ...args, '--no-notices'], {
    cwd,
    env: { ...isolatedEnvironment(endpoint, scratch), ...quiet },
  });
}

export async function cdkBootstrap(endpoint) {
  await cdk(endpoint, scratch, 'bootstrap', `aws://000000000000/${EMULATOR_REGION}`);
  // That policy admits only TLS.
  const Bucket = `cdk-hnb659fds-assets-000000000000-${EMULATOR_REGION}`;
  await new S3Client(emulatorClientConfig(endpoint)).send(new DeleteBucketPolicyCommand({ Bucket }));
}

/** Deploys an app to a bootstrapped emulator, and returns the outputs of all its stacks. */
export async function cdkDeploy(endpoint, app, cwd = mkdtempSync(join(scratch, 'deploy-'))) {
  await cdk(
    endpoint,
    cwd,
    'deploy',
    '--all',
    `--app=${app}`,
    '--require-approval=never',
    '--outputs-file=outputs.json',
  );
  return Object.assign({}, ...Object.values(JSON.parse(readFileSync(join(cwd, 'outputs.json'), 'utf8'))));
}

/** Deploys a copy of an example, which uses the built package. `code` adds the example's stacks to `app`. */
export function deployExample(endpoint, example, code) {
  const project = join(scratch, example);
  cpSync(join('examples', example), project, {
    recursive: true,
    filter: (path) => !/node_modules|cdk\.out/.test(path),
  });
  for (const name of ['cdk-closeout', '@aws-sdk', 'aws-cdk-lib', 'constructs', 'esbuild', 'tsx', '.bin/esbuild']) {
    const link = join(project, 'node_modules', name);
    mkdirSync(dirname(link), { recursive: true });
    symlinkSync(name === 'cdk-closeout' ? resolve('.') : resolve('node_modules', name), link);
  }
  writeFileSync(join(project, 'package-lock.json'), '{}');
  writeFileSync(
    join(project, 'local.ts'),
    `import { App, Aspects } from 'aws-cdk-lib';
     import { allowPlainHttp } from ${JSON.stringify(resolve('cdk/apps/plain-http.ts'))};
     const app = new App();
     ${code}
     Aspects.of(app).add(allowPlainHttp);`,
  );
  return cdkDeploy(endpoint, 'node --import=tsx local.ts', project);
}

export function deployWithOutputs(endpoint, stack, outputs) {
  for (const [name, value] of Object.entries(outputs)) new CfnOutput(stack, name, { value });
  Aspects.of(stack).add(allowPlainHttp);
  return cdkDeploy(endpoint, stack.node.root.synth().directory);
}

/** A client's configuration, with the credentials of a role that trusts the emulator's account. */
export async function asRole(endpoint, RoleArn) {
  const config = emulatorClientConfig(endpoint);
  const assume = { params: { RoleArn }, masterCredentials: config.credentials, clientConfig: config };
  return { ...config, credentials: await fromTemporaryCredentials(assume)() };
}

export function apiAs({ endpoint, credentials }, apiUrl) {
  return new ApiClient(`${endpoint}/_aws/execute-api/${/\/\/(\w+)/.exec(apiUrl)[1]}`, { credentials });
}
