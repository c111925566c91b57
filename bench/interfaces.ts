// Each feature as users call it, on a deployment and on one of ten times the size.
import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { stringify } from 'yaml';
import { ApiClient } from '../cli/api-client.js';
import { startConsole } from '../cli/console/server.js';
import { emulatorEnvironment } from '../cli/local/emulator.js';
import { scratchFolder } from '../cli/local/tethered.js';
import { atMost, type Benchmark, count, duration, medianOf, takeTurns, times } from './harness/figures.js';
import { catalogOf, serveDeployment } from './interfaces/deployment.js';

const DIST = join(import.meta.dirname, '../dist');
const SIZES = {
  small: { resources: 20, jobs: 20, ledgers: 100 },
  large: { resources: 200, jobs: 200, ledgers: 1000 },
};

/** JOB is the job with every resource, NEW a tenant with data and no job, and LAST the job that `delete` made. */
const COMMANDS = [
  'validate closeout.yaml',
  'doctor',
  'plan neighbour',
  'status',
  'status JOB',
  'report --csv',
  'tenant acme',
  'reveal JOB',
  'certificate JOB --html',
  'certificate JOB --html --audience customer',
  'verify certificate.jws --key keys.json --audit audit.json',
  'audit JOB',
  'replay --since 2000-01-01T00:00:00Z --dry-run',
  'pause status',
  'lease status',
  'balances seller1',
  'balances --totals',
  'balances --csv',
  'statements seller1',
  'statements --all --csv',
  'payouts list',
  'payouts preview',
  'reconcile seller1',
  'hold neighbour --id case',
  'release neighbour --id case',
  'delete NEW --yes --json',
  'cancel LAST --yes',
];
const SAVED = {
  'certificate.jws': 'certificate JOB --jws',
  'keys.json': 'keys',
  'audit.json': 'audit JOB --json',
};
const VIEWS = { jobs: '/view?view=jobs', job: '/view?view=job&id=JOB', payouts: '/view?view=payouts' };

/** The console's server, without a browser to draw its pages. */
async function consoleOf(url: string) {
  const { link, stop } = await startConsole(new ApiClient(url));
  const { origin, hash } = new URL(link);
  const send = async (path: string, secret: string, body?: string) => {
    const method = body === undefined ? 'GET' : 'POST';
    const reply = await fetch(origin + path, { method, body, headers: { authorization: `Bearer ${secret}` } });
    assert.equal(reply.status, 200);
    return reply.text();
  };
  const token = await send('/token', hash.replace('#ticket=', ''), '');
  return { open: (path: string, body?: string) => send(path, token, body), stop };
}

async function featuresOf(size, stops: (() => unknown)[]) {
  const [deployment, { path: cwd, remove }] = [await serveDeployment(size), scratchFolder()];
  const pages = await consoleOf(deployment.url);
  stops.push(deployment.stop, pages.stop, remove);
  const env = { ...emulatorEnvironment(deployment.url), CLOSEOUT_API: deployment.url, CDK_OUTDIR: 'cdk.out' };
  const node = async (script: string, args: string[] = []) =>
    (await promisify(execFile)(process.execPath, [join(DIST, script), ...args], { cwd, env, maxBuffer: 1e8 })).stdout;
  const words = { JOB: deployment.job, NEW: '', LAST: '' };
  const filled = (line: string) => line.replace(/JOB|NEW|LAST/, (word) => words[word]);
  const closeout = (line: string) => node('closeout.js', filled(line).split(' '));
  await writeFile(join(cwd, 'closeout.yaml'), stringify(catalogOf(size.resources), { aliasDuplicateObjects: false }));
  for (const [file, line] of Object.entries(SAVED)) await writeFile(join(cwd, file), await closeout(line));

  const command = (line: string) => async () => {
    if (!line.includes('NEW')) return closeout(line);
    words.NEW = crypto.randomUUID();
    deployment.addTenant(words.NEW);
    words.LAST = JSON.parse(await closeout(line)).deletionJobId;
  };
  const features = [
    ['synth', () => node('app.js')],
    ...Object.entries(VIEWS).map(([name, path]) => [`console: ${name}`, () => pages.open(filled(path))]),
    ['console: search', () => pages.open('/search', 'acme')],
    ...COMMANDS.map((line) => [`\`${line}\``, command(line)]),
  ];
  return async () => {
    const started = performance.now();
    const samples = new Map();
    for (const [name, work] of features) samples.set(name, await deployment.measure(work));
    return { ms: performance.now() - started, samples };
  };
}

const benchmark: Benchmark = async (settings) => {
  const stops = [];
  try {
    const sides = { small: await featuresOf(SIZES.small, stops), large: await featuresOf(SIZES.large, stops) };
    const { small, large } = await takeTurns(settings, sides);
    return [...small[0].samples.keys()].map((name) => {
      const both = (field) => [small, large].map((runs) => medianOf(runs, ({ samples }) => samples.get(name)[field]));
      const [ms, apiMs, requests] = ['ms', 'apiMs', 'requests'].map(both);
      const growth = Math.max(ms[1] / ms[0], requests[1] / (requests[0] || 1));
      const inApi = `; in the API ${apiMs.map(duration).join(' to ')}, with ${requests.map(count).join(' to ')} requests`;
      return {
        work: name,
        figure: `${times(growth)}: ${ms.map(duration).join(' to ')}${apiMs[1] > 0 ? inApi : ''}`,
        target: atMost(growth, 12),
      };
    });
  } finally {
    for (const stop of stops) await stop();
  }
};

export default benchmark;
