import { startPostgres } from '../cli/local/servers/postgres.js';
import { createBucket, FILLABLE, fill, hashOf, UPLOADS } from './harness/bucket.js';
import { timeErasure, UNPACED_READS } from './harness/erasure.js';
import { atMost, type Benchmark, count, duration, medianOf, takeTurns, times } from './harness/figures.js';
import { withModelledAws } from './harness/latency.js';
import { connectionTo, ROLES, run } from './harness/postgres.js';

/** A tenth of the target's million, which `--scale 10` gives: the emulator would take most of half an hour over that. */
const OBJECTS = 100_000;

/** The linked keys are scattered among the neighbour's, as a library that stores blobs leaves them. */
const SIDES = {
  prefix: { locator: { prefix: UPLOADS.prefix }, start: (tenant) => `tenants/${tenant}/` },
  linked: { locator: { key: '{blobs.key}' }, start: () => '' },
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
          `SELECT '${tenant}' AS org, left(encode(sha256(('${tenant}' || n)::bytea), 'hex'), 32) AS key FROM generate_series(0, ${objects - 1}) n`;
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
    const { linked, prefix } = await takeTurns(settings, {
      linked: closing(SIDES.linked),
      prefix: closing(SIDES.prefix),
    });
    const ratio = medianOf(linked, ({ ms }) => ms) / medianOf(prefix, ({ ms }) => ms);
    const part = (samples, pick) => duration(medianOf(samples, ({ erasure }) => pick(erasure).ms));
    const parts = (samples) =>
      `erasing ${part(samples, (each) => each)} and verifying ${part(samples, (each) => each.verifier)}`;
    return [
      {
        work: `S3: ${count(objects)} objects through a link, among ${count(2 * objects)}`,
        figure: `${times(ratio)} the time: ${parts(linked)}; under a prefix, ${parts(prefix)}. Collecting the values took ${part(linked, (each) => each.links)} more`,
        target: atMost(ratio, 1.5),
      },
    ];
  } finally {
    await stop();
  }
};

export default benchmark;
