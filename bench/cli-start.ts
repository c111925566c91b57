import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { atMost, type Benchmark, duration, medianOf, takeTurns, times } from './harness/figures.js';

const STARTS_IN_A_RUN = 5;
const CLI = join(import.meta.dirname, '../dist/closeout.js');

const start = (args: string[], expected: RegExp) => async () => {
  const began = performance.now();
  const { stdout } = await promisify(execFile)(process.execPath, args, { env: {} });
  const ms = performance.now() - began;
  assert.match(stdout, expected);
  return { ms };
};

/** The API is a stand-in that answers at once, so that only the CLI's own time counts. */
const benchmark: Benchmark = async (settings) => {
  const api = createServer((_, response) => response.end('{"deletions":[]}')).listen(0, '127.0.0.1');
  await once(api, 'listening');
  try {
    const samples = await takeTurns(
      { ...settings, runs: settings.runs * STARTS_IN_A_RUN },
      {
        bare: start(['--eval', ''], /^$/),
        version: start([CLI, '--version'], /^\d+\.\d+/),
        status: start([CLI, 'status', '--api', `http://127.0.0.1:${api.address().port}`], /There are no jobs/),
      },
    );
    const row = (command: string, starts, limit: number) => {
      const [ours, bare] = [starts, samples.bare].map((each) => medianOf(each, ({ ms }) => ms));
      return {
        work: `\`closeout ${command}\``,
        figure: `${times(ours / bare)}: ${duration(ours)}, bare node ${duration(bare)}`,
        target: atMost(ours / bare, limit),
      };
    };
    return [row('--version', samples.version, 3), row('status', samples.status, 5)];
  } finally {
    api.close();
  }
};

export default benchmark;
