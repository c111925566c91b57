import { startPostgres } from '../cli/local/servers/postgres.js';
import { createBucket, FILLABLE, fill, hashOf, UPLOADS } from './harness/bucket.js';
import { timeErasure, UNPACED_READS } from './harness/erasure.js';
import { atMost, type Benchmark, count, duration, medianOf, takeTurns, times } from './harness/figures.js';
import { withModelledAws } from './harness/latency.js';
import { connectionTo, ROLES, run } from './harness/postgres.js';

/** `--scale 20` gives the target's million, over which the emulator takes most of an hour. */
const OBJECTS = 50_000;

const inFolder = (tenant) => `tenants/${tenant}/`;
const LINK = { key: '{blobs.key}' };

const SIDES = {
  prefix: { locator: { prefix: UPLOADS.prefix }, start: inFolder },
  'side by side': { locator: LINK, start: inFolder },
  // As a library that stores blobs leaves them. No listing can then pass over the neighbour's keys.
  "scattered among a neighbour's": { locator: LINK, start: () => '' },
};

const benchmark: Benchmark = async (settings) => {
  const objects = Math.round(OBJECTS * settings.scale);
  const { url, stop } = await startPostgres(settings.note);
  let databases = 0;

  // Both sides erase the same rows too, so that only the way to the objects differs.
  const closing =
    ({ locator, start }) =>
    async () =>
      withModelledAws(async (aws) => {
        const name = `blobs_${databases++}`;
        const keysOf = (tenant) => Array.from({ length: objects }, (_, n) => start(tenant) + hashOf(`${tenant}${n}`));
        const rowsOf = (tenant) =>
          `SELECT '${tenant}' AS org, '${start(tenant)}' || left(encode(sha256(('${tenant}' || n)::bytea), 'hex'), 32) AS key FROM generate_series(0, ${objects - 1}) n`;
        await run(url, 'postgres', `CREATE DATABASE ${name}`);
        await run(
          url,
          name,
          `CREATE UNLOGGED TABLE blobs AS ${rowsOf('acme')} UNION ALL ${rowsOf('globex')}`,
          'ALTER TABLE blobs ADD PRIMARY KEY (key); CREATE INDEX ON blobs (org)',
          'GRANT SELECT, DELETE ON blobs TO eraser; GRANT SELECT ON blobs TO reader',
          'VACUUM ANALYZE',
        );
        const checkLeft = await createBucket(keysOf('globex'));
        await fill(keysOf('acme'));
        const resources = {
          blobs: { ...(await connectionTo(url, name)), table: 'public.blobs', column: 'org', ...UNPACED_READS },
          files: { kind: 's3', bucket: UPLOADS.bucket, ...locator, ...UNPACED_READS },
        };
        const erasure = await timeErasure(aws, resources, 'acme', 2 * objects);
        await checkLeft();
        return { erasure, ms: erasure.ms + erasure.verifier.ms };
      }, FILLABLE);

  try {
    await run(url, 'postgres', ROLES);
    const sides = Object.entries(SIDES).map(([name, side]) => [name, closing(side)]);
    const { prefix, ...linked } = await takeTurns(settings, Object.fromEntries(sides));
    const part = (samples, pick) => {
      const of = (figure) => medianOf(samples, ({ erasure }) => figure(pick(erasure)));
      return `${duration(of(({ ms }) => ms))} (${of(({ tally }) => tally.sum('requests', 's3'))} S3 requests, ${duration(of(({ cpuMs }) => cpuMs))} of CPU)`;
    };
    const parts = (samples) =>
      `erasing ${part(samples, (each) => each)}, verifying ${part(samples, (each) => each.verifier)}`;
    return [
      { work: `S3: ${count(objects)} objects under a prefix, among ${count(2 * objects)}`, figure: parts(prefix) },
      ...Object.entries(linked).map(([name, samples]) => {
        const ratio = medianOf(samples, ({ ms }) => ms) / medianOf(prefix, ({ ms }) => ms);
        return {
          work: `S3: as many through a link, ${name}`,
          figure: `${times(ratio)} the time: ${parts(samples)}. Collecting took ${duration(medianOf(samples, ({ erasure }) => erasure.links.ms))} more`,
          target: atMost(ratio, 1.5),
        };
      }),
    ];
  } finally {
    await stop();
  }
};

export default benchmark;
