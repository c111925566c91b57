// Real installs from the registry, in empty projects outside the checkout.
import { execFile } from 'node:child_process';
import { cpSync, existsSync, mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { promisify } from 'node:util';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { scratchFolder } from '../../cli/local/tethered.js';
import lock from '../../package-lock.json' with { type: 'json' };

const SLOW = 900_000;
const PEERS = ['aws-cdk', 'aws-cdk-lib', 'constructs'];
const scratch = scratchFolder();
const [source, leaseOnly, fromTarball, fromGit] = ['source', 'lease', 'tarball', 'git'].map((name) =>
  join(scratch.path, name),
);
const tarball = join(scratch.path, `cdk-closeout-${lock.version}.tgz`);
const locked = (name) => `${name}@${lock.packages[`node_modules/${name}`].version}`;

async function run(cwd, command, ...args) {
  // Without the checkout's own programs, esbuild among them.
  const PATH = process.env.PATH.split(':').filter((folder) => !folder.includes('node_modules'));
  const env = { ...process.env, PATH: PATH.join(':'), CDK_VALIDATION: 'false', npm_config_update_notifier: 'false' };
  const { stdout } = await promisify(execFile)(command, args, { cwd, env }).catch((error) => {
    throw new Error(`${error.message}${error.stdout}`);
  });
  return stdout;
}

async function install(project, ...specs) {
  mkdirSync(project, { recursive: true });
  if (!existsSync(join(project, 'package.json'))) writeFileSync(join(project, 'package.json'), '{}');
  await run(project, 'npm', 'install', '--no-audit', '--no-fund', ...specs);
}

/** Compiles `code` as an ES module and as CommonJS, with the package's own declarations checked too. */
function compile(project, code, ...options) {
  const files = ['app.mts', 'app.cts'];
  for (const file of files) writeFileSync(join(project, file), code);
  const tsc = resolve('node_modules/typescript/bin/tsc');
  return run(project, process.execPath, tsc, '--strict', '--module', 'node16', '--types', 'node', ...options, ...files);
}

beforeAll(async () => {
  // A repository of the working tree, so that the git install sees uncommitted changes too.
  const files = (await run('.', 'git', 'ls-files', '-z', '--cached', '--others', '--exclude-standard')).split('\0');
  for (const file of files.filter((file) => file !== 'node_modules' && existsSync(file))) {
    cpSync(file, join(source, file));
  }
  const git = (...args) => run(source, 'git', '-c', 'user.name=Test', '-c', 'user.email=test@example.invalid', ...args);
  await git('init', '--quiet');
  await git('add', '.');
  await git('commit', '--quiet', '--no-gpg-sign', '--message=Snapshot');
  symlinkSync(resolve('node_modules'), join(source, 'node_modules'));
  await run(source, 'npm', 'pack', '--pack-destination', scratch.path);
}, SLOW);
afterAll(() => scratch.remove());

describe('for the lease alone', { timeout: SLOW }, () => {
  beforeAll(() => install(leaseOnly, tarball), SLOW);

  test('nothing else is installed', () => {
    expect(readdirSync(join(leaseOnly, 'node_modules')).filter((name) => name[0] !== '.')).toEqual(['cdk-closeout']);
  });

  test('the demo names the peers that it lacks', async () => {
    await expect(run(leaseOnly, 'npx', '--no', 'closeout', 'demo')).rejects.toThrow(`npm i -D ${PEERS.join(' ')}\n`);
  });

  test('the schema, the example, the docs and the licences of what is bundled come with it', () => {
    const read = (file) => readFileSync(join(leaseOnly, 'node_modules/cdk-closeout', file), 'utf8');
    for (const file of ['LICENSE', 'schema/closeout.schema.json', 'examples/closeout.example.yaml', 'docs/deploy.md']) {
      expect(read(file)).not.toBe('');
    }
    const notices = read('dist/THIRD-PARTY-LICENSES.txt').split(/^={80}\n/m);
    for (const name of ['zod', 'pg', '@redis/client', 'commander', '@aws-sdk/client-s3']) {
      expect(notices.find((notice) => notice.startsWith(`${name} `))).toMatch(/Permission is hereby|Apache License/);
    }
  });

  test('the lease, the guard and the store contract type-check and load with only the SDK', async () => {
    await install(leaseOnly, ...['@aws-sdk/client-dynamodb', '@aws-sdk/client-kms', '@types/node'].map(locked));
    const code = `
      import type { VerifyHandler } from 'cdk-closeout/custom-store';
      import { TenantGuard } from 'cdk-closeout/guard';
      import { Lease, leasedHandler } from 'cdk-closeout/lease';
      export const verify: VerifyHandler = async () => ({ status: 'absent' });
      // @ts-expect-error
      export const misuse = () => leasedHandler(({ commit }) => commit('no items'));
      console.log(typeof Lease, typeof TenantGuard);`;
    await compile(leaseOnly, code);
    for (const app of ['app.mjs', 'app.cjs']) expect(await run(leaseOnly, 'node', app)).toBe('function function\n');
  });
});

const APP = `
  import { App, Stack } from 'aws-cdk-lib';
  import { Closeout } from 'cdk-closeout';
  const app = new App({ outdir: 'cdk.out' });
  const closeout = new Closeout(new Stack(app, 'App'), 'Closeout', {
    catalog: 'node_modules/cdk-closeout/examples/closeout.example.yaml',
  });
  closeout.addResource('exports', { kind: 's3', bucket: 'exports', prefix: '{tenant}/' });
  // @ts-expect-error
  export const misuse = () => closeout.addResource('wrong', { kind: 's3', table: 'app' });
  console.log(JSON.stringify(app.synth().stacks[0]?.template));`;

describe.each([
  // Checking all of the CDK's declarations is slow, so only one of the two does.
  ['the tarball', fromTarball, tarball, []],
  ['a git URL', fromGit, `git+file://${source}`, ['--skipLibCheck']],
])('from %s, with the CDK', { timeout: SLOW }, (_, project, spec, options) => {
  beforeAll(() => install(project, spec, ...[...PEERS, '@types/node'].map(locked)), SLOW);

  test('the construct type-checks and synthesizes from ESM and CommonJS, with no esbuild, zod or SDK', async () => {
    expect(['esbuild', 'zod', '@aws-sdk'].filter((name) => existsSync(join(project, 'node_modules', name)))).toEqual(
      [],
    );
    await compile(project, APP, ...options);
    const template = await run(project, 'node', 'app.mjs');
    expect(template).toContain('AWS::Lambda::Function');
    expect(await run(project, 'node', 'app.cjs')).toBe(template);
    expect(JSON.parse(readFileSync(join(project, 'cdk.out/App.assets.json'), 'utf8')).dockerImages).toEqual({});
  });
});

test('both installs hold the same files, and the demo passes', { timeout: SLOW }, async () => {
  // A chunk's hash depends on the paths of its sources, and the tarball is built through a link to node_modules.
  const filesOf = (project) =>
    readdirSync(join(project, 'node_modules/cdk-closeout'), { recursive: true })
      .map((name) => name.replace(/-[A-Z\d]{8}\.js$/, '.js'))
      .sort();
  expect(filesOf(fromGit)).toEqual(filesOf(fromTarball));
  expect(JSON.parse(await run(fromGit, 'npx', '--no', '--', 'closeout', 'demo', '--json')).passed).toBe(true);
});
