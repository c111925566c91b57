import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { findOrInstall } from '../cli/local/servers/programs.js';
import { REDIS } from '../cli/local/servers/redis.js';
import { profileRow, scalingRows, timeErasure, UNPACED_READS } from './harness/erasure.js';
import { atLeast, type Benchmark, count, duration, medianOf, takeTurns, times } from './harness/figures.js';
import { withModelledAws } from './harness/latency.js';
import { withRedis } from './harness/redis.js';

const KEYS = 1_000_000;
const KEYS_PER_SCRIPT = 50_000;
const SEED = `for n = ARGV[1], ARGV[2] do
    local value = string.format('%064d', n)
    redis.call('MSET', 'session:acme:' .. n, value, 'session:acme-test:' .. n, value)
  end return 0`;
const COUNT_INTACT = `local intact = 0
  for n = ARGV[1], ARGV[2] do
    if redis.call('GET', 'session:acme-test:' .. n) == string.format('%064d', n) then intact = intact + 1 end
  end return intact`;
const PIPELINE = `"$0" -p "$1" --scan --pattern 'session:acme:*' --count 1000 | xargs "$0" -p "$1" unlink`;
/** Debian's redis-cli 7.0 has no `--count`. */
const CLI = { ...REDIS, minimum: { ...REDIS.minimum, major: 8 } };

/** Runs `erase` on a database that is half the tenant's, and checks that just the other half is left. */
async function onNewKeys<Result>(client, keys: number, erase: () => Promise<Result>) {
  async function sumOf(script: string) {
    let sum = 0;
    for (let first = 1; first <= keys; first += KEYS_PER_SCRIPT) {
      sum += await client.eval(script, { arguments: [first, Math.min(keys, first + KEYS_PER_SCRIPT - 1)].map(String) });
    }
    return sum;
  }
  await client.sendCommand(['FLUSHALL', 'SYNC']);
  await sumOf(SEED);
  assert.equal(await client.dbSize(), 2 * keys);
  const result = await erase();
  assert.deepEqual([await client.dbSize(), await sumOf(COUNT_INTACT)], [keys, keys]);
  return result;
}

const benchmark: Benchmark = (settings) =>
  withModelledAws((aws) =>
    withRedis(settings.note, async ({ client, port, password, connection, cpuMs }) => {
      const sessions = { ...connection, prefix: 'session:{tenant}:', ...UNPACED_READS };
      const cli = join(await findOrInstall(CLI, settings.note), 'redis-cli');
      const env = { PATH: process.env.PATH, REDISCLI_AUTH: password };
      const keys = Math.round(KEYS * settings.scale);
      const closeout = (size) => () =>
        onNewKeys(client, size, () => timeErasure(aws, { sessions }, 'acme', size, {}, cpuMs));
      const pipeline = () => promisify(execFile)('/bin/sh', ['-c', PIPELINE, cli, port], { env });
      const { full, tenth, peer } = await takeTurns(settings, {
        full: closeout(keys),
        tenth: closeout(Math.round(keys / 10)),
        peer: () => onNewKeys(client, keys, () => aws.measure(pipeline)),
      });
      const [ours, theirs] = [medianOf(full, ({ ms }) => ms), medianOf(peer, ({ ms }) => ms)];
      const [, version] = /redis_version:(\S+)/.exec(await client.info('server'));
      const requests = medianOf(full, ({ tally }) => tally.sum('requests'));
      return [
        {
          work: `Redis ${version}: ${count(keys)} keys among ${count(2 * keys)}`,
          figure: `${times(theirs / ours)} as fast: ${duration(ours)} with ${requests} AWS requests, redis-cli --scan --count 1000 ${duration(theirs)}`,
          target: atLeast(theirs / ours, 1),
        },
        profileRow('Redis', full, { "the server's CPU": ({ inStoreMs }) => inStoreMs }),
        ...scalingRows('Redis', full, tenth),
      ];
    }),
  );

export default benchmark;
