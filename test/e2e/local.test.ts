import { execFileSync } from 'node:child_process';
import { cpSync, mkdirSync, readdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { ApiClient } from '../../cli/api-client.js';
import { CATALOG, createStores, readTenants, seedTenants } from '../../cli/demo/product.js';
import { emulatorClientConfig } from '../../cli/local/clients.js';
import { loopbackEndpoint } from '../../cli/local/emulator.js';
import { KINDS } from '../../lib/stores/kinds.js';
import { BIN, descendantsOf, eventually, ROOT, serve, start, survivorsOf, temporaryFolder } from '../cli/support.js';
import { outcomeOf } from './harness.js';

const CATALOG_FILE = "my catalog's $1.json";
const LOCAL = ['local', '--catalog', CATALOG_FILE, '--json'];

/** Runs the CLI in a working folder and a TMPDIR of its own. Its AWS files are pipes, so reading one would hang. */
function launch(args = LOCAL, { env = {}, catalog = CATALOG, command = [process.execPath, BIN] } = {}) {
  const [cwd, tmp, aws] = [temporaryFolder(), temporaryFolder(), join(temporaryFolder(), 'aws')];
  writeFileSync(join(cwd, CATALOG_FILE), JSON.stringify(catalog));
  execFileSync('mkfifo', [aws]);
  const user = { AWS_PROFILE: 'production', AWS_CONFIG_FILE: aws, AWS_SHARED_CREDENTIALS_FILE: aws };
  const cli = start([...command, ...args], { cwd, env: { ...user, AWS_ENDPOINT_URL: undefined, TMPDIR: tmp, ...env } });
  let started = [];
  return {
    ...cli,
    async ready() {
      await cli.printed('stdout', /\n/);
      return JSON.parse(cli.seen.stdout);
    },
    /** Waits for a process that it has started, and notes all the others. */
    running: (pattern) =>
      eventually(() => {
        started = descendantsOf(cli.child.pid);
        return started.find(({ command }) => pattern.test(command)) ?? expect.unreachable(cli.seen.stderr);
      }),
    leftNothing: () =>
      eventually(() => {
        expect(survivorsOf(started)).toEqual([]);
        expect([readdirSync(cwd), readdirSync(tmp)]).toEqual([[CATALOG_FILE], []]);
      }),
  };
}

const EMULATOR = /^(?!\/bin\/sh).*-m ministack$/;

test('local serves a catalog, is updated by a second run, and leaves nothing after Ctrl-C', async () => {
  const first = launch();
  const ready = await first.ready();
  expect(Object.keys(ready)).toEqual(['api', 'endpoint']);
  const aws = emulatorClientConfig(ready.endpoint);
  await createStores(aws);
  await seedTenants(aws, ['acme', 'acme-test']);
  const before = await readTenants(aws, ['acme-test']);

  const catalog = { ...CATALOG, policy: { ...CATALOG.policy, gracePeriod: '0s', auditRetention: '3y' } };
  const second = launch(LOCAL, { catalog, env: { AWS_ENDPOINT_URL: ready.endpoint } });
  expect(await second.ready()).toEqual(ready);
  const api = new ApiClient(ready.api);
  const job = await outcomeOf(await api.post('/v1/deletions', { tenantId: 'acme' }), api);
  expect(job).toMatchObject({ state: 'VERIFIED', auditRetention: '3y' });
  expect(await readTenants(aws, ['acme-test'])).toEqual(before);

  await first.running(EMULATOR);
  first.child.kill('SIGINT');
  expect(await first.ended).toMatchObject({ code: 0, stdout: `${JSON.stringify(ready)}\n` });
  await first.leftNothing();
  expect(await second.ended).toMatchObject({ code: 1, stderr: expect.stringMatching(/emulator at .* has stopped/) });
  await second.leftNothing();
});

test.each([
  ['SIGTERM', /cdk deploy/, 1],
  ['SIGHUP', /cdk bootstrap/, 1],
  ['SIGINT', EMULATOR, 1],
  ['SIGKILL', /cdk bootstrap/, null],
])('%s while %s runs leaves nothing behind', async (signal, pattern, code) => {
  const local = launch();
  await local.running(pattern);
  local.child.kill(signal);
  expect(await local.ended).toMatchObject({ code, stdout: '' });
  await local.leftNothing();
});

test('it stops when the process that started it is killed', async () => {
  const local = launch(LOCAL, { command: ['/bin/sh', '-c', '"$@"; true', 'parent', process.execPath, BIN] });
  await local.running(/cdk bootstrap/);
  local.child.kill('SIGKILL');
  expect((await local.ended).stderr).toContain('the process that started it has ended');
  await local.leftNothing();
});

test('it says so and exits when its emulator dies', async () => {
  const local = launch();
  await local.running(/cdk bootstrap/);
  process.kill((await local.running(EMULATOR)).pid, 'SIGKILL');
  expect(await local.ended).toMatchObject({ code: 1, stderr: expect.stringContaining('The emulator has stopped') });
  await local.leftNothing();
});

test.each(['SIGINT', 'SIGKILL'])('%s during the install leaves no process and no half-made install', async (signal) => {
  const [bin, cache] = [temporaryFolder(), temporaryFolder()];
  writeFileSync(join(bin, 'python3'), '#!/bin/sh\n[ "$1" = -c ] || { mkdir "$3"; sleep 170; }\n', { mode: 0o755 });
  const local = launch(LOCAL, { env: { PATH: `${bin}:${process.env.PATH}`, XDG_CACHE_HOME: cache } });
  await local.running(/^sleep 170/);
  local.child.kill(signal);
  await local.leftNothing();
  await eventually(() => expect(readdirSync(join(cache, 'closeout'))).toEqual([]));
});

test('it names Python when that is missing', async () => {
  const { code, stderr } = await launch(LOCAL, { env: { PATH: temporaryFolder(), XDG_CACHE_HOME: temporaryFolder() } })
    .ended;
  expect(code).toBe(1);
  expect(stderr).toContain('needs Python 3.10 or later');
});

test('it names the peers that are missing', async () => {
  const project = temporaryFolder();
  cpSync(BIN, join(project, 'closeout.mjs'));
  cpSync(join(ROOT, 'dist', 'cli'), join(project, 'cli'), { recursive: true });
  writeFileSync(join(project, 'package.json'), '{ "type": "module" }');
  mkdirSync(join(project, 'node_modules'));
  symlinkSync(join(ROOT, 'node_modules', 'constructs'), join(project, 'node_modules', 'constructs'));
  const command = [process.execPath, join(project, 'closeout.mjs')];
  const { code, stderr } = await launch(LOCAL, { command, env: { NODE_PATH: undefined } }).ended;
  expect(code).toBe(1);
  expect(JSON.parse(stderr).error).toMatch(/npm i -D aws-cdk aws-cdk-lib$/);
});

test('a bad catalog is refused before anything starts', async () => {
  const { code, stderr } = await launch(LOCAL, { catalog: { ...CATALOG, policy: { gracePeriod: 'soon' } } }).ended;
  expect(code).toBe(1);
  expect(JSON.parse(stderr).error).toMatch(/json:1:\d+: policy\.gracePeriod/);
});

test('a loopback server that is not the emulator gets no deployment', async () => {
  const { url, requests } = await serve(() => ({ status: 404, body: {} }));
  const { code, stderr } = await launch(LOCAL, { env: { AWS_ENDPOINT_URL: url } }).ended;
  expect([code, requests.map((request) => request.url)]).toEqual([1, ['/_ministack/health']]);
  expect(stderr).toContain('No MiniStack answers');
});

test('an endpoint must be on loopback', async () => {
  expect(loopbackEndpoint('http://localhost:4566/')).toBe('http://127.0.0.1:4566');
  for (const text of ['http://emulator.example:4566', 'http://127.0.0.1.example']) {
    expect(() => loopbackEndpoint(text)).toThrow('only to an emulator on loopback');
  }
  expect((await launch(LOCAL, { env: { AWS_ENDPOINT_URL: 'not a URL' } }).ended).code).toBe(2);
});

test('the demo passes its checks, and leaves nothing behind', async () => {
  const demo = launch(['demo']);
  await demo.running(/cdk deploy/);
  const { code, stdout, stderr } = await demo.ended;
  expect({ code, stderr }, stdout).toEqual({ code: 0, stderr: '' });
  expect(stdout).toMatch(/\bled\b.*ACCEPTED.*VERIFIED.*✓ acme is gone.*✓ acme-test is unchanged.*checks passed/s);
  expect(stdout).toMatch(/people +dynamodb +verified +3 +1 shared.*✓ The shared person and their avatar stayed/s);
  await demo.leftNothing();
});

test('the demo closes a tenant across every kind of store, and leaves nothing behind', async () => {
  const demo = launch(['demo', '--all-stores', '--json']);
  await demo.running(/cdk deploy/);
  const { code, stdout, stderr } = await demo.ended;
  expect(code, stdout + stderr).toBe(0);
  const erased = JSON.parse(stdout).job.resources.filter(({ deleted }) => deleted > 0);
  expect(new Set(erased.map(({ kind }) => kind))).toEqual(new Set(Object.keys(KINDS)));
  await demo.leftNothing();
}, 900_000);
