import assert from 'node:assert/strict';
import { startPostgres } from '../cli/local/servers/postgres.js';
import { timeErasure } from './harness/erasure.js';
import { atMost, type Benchmark, count, duration, medianOf, takeTurns, times } from './harness/figures.js';
import { withModelledAws } from './harness/latency.js';
import { connectionTo, ROLES, run } from './harness/postgres.js';

const VALUES = 200_000;
const MAX_MEMORY_MB = 256;
/** One blob in this many is a neighbour's too, and as many again are only the neighbour's. */
const SHARED_EVERY = 1000;

/** Ids are scattered, so that the order of the values is neither that of the rows nor that of the index. */
async function seed(url: string, name: string, values: number) {
  const shared = Math.floor(values / SHARED_EVERY);
  const blobId = (n: string) => `(${n} * 2654435761::bigint) % 4294967296`;
  await run(url, 'postgres', `CREATE DATABASE ${name}`);
  await run(
    url,
    name,
    `CREATE UNLOGGED TABLE uploads AS SELECT 'acme' AS org, ${blobId('n')} AS blob_id FROM generate_series(1, ${values}) n`,
    `INSERT INTO uploads SELECT 'acme-test', ${blobId('n')} FROM generate_series(${values - shared + 1}, ${values + shared}) n`,
    `CREATE UNLOGGED TABLE blobs AS SELECT ${blobId('n')} AS id FROM generate_series(1, ${values + shared}) n`,
    'ALTER TABLE blobs ADD PRIMARY KEY (id); CREATE INDEX ON uploads (org); CREATE INDEX ON uploads (blob_id)',
    'GRANT SELECT, DELETE ON uploads, blobs TO eraser; GRANT SELECT ON uploads, blobs TO reader',
    'VACUUM ANALYZE',
  );
  return shared;
}

const benchmark: Benchmark = (settings) =>
  withModelledAws(async (aws) => {
    const { url, stop } = await startPostgres(settings.note, { settings: { shared_buffers: '1GB' } });
    try {
      await run(url, 'postgres', ROLES);
      let databases = 0;
      const closing = (values: number) => async () => {
        const name = `links_${databases++}`;
        const shared = await seed(url, name, values);
        const db = await connectionTo(url, name);
        const resources = {
          uploads: { ...db, table: 'public.uploads', column: 'org' },
          blobs: { ...db, table: 'public.blobs', column: 'id', value: '{uploads.blob_id}' },
        };
        const erasure = await timeErasure(aws, resources, 'acme', 2 * values - shared);
        const left = await run(url, name, 'SELECT count(*)::int FROM uploads JOIN blobs ON id = blob_id');
        assert.equal(left.rows[0].count, 2 * shared);
        await run(url, 'postgres', `DROP DATABASE ${name} WITH (FORCE)`);
        const { links, survey, verifier } = erasure;
        return {
          ms: links.ms + survey.ms + erasure.ms + verifier.ms,
          erasure,
          requests: [links, survey, erasure, verifier].reduce((sum, { tally }) => sum + tally.sum('requests'), 0),
          peakMb: Math.max(erasure.peakMb, links.peakMb, verifier.peakMb),
        };
      };
      const values = Math.round(VALUES * settings.scale);
      const { tenth, full } = await takeTurns(settings, {
        tenth: closing(Math.round(values / 10)),
        full: closing(values),
      });
      const both = (pick) => [medianOf(tenth, pick), medianOf(full, pick)];
      const [[shortMs, longMs], [smallMb, largeMb]] = [both(({ ms }) => ms), both(({ peakMb }) => peakMb)];
      const [few, many] = both(({ requests }) => requests);
      const part = (pick) => duration(medianOf(full, ({ erasure }) => pick(erasure).ms));
      return [
        {
          work: `Links: ${count(values)} values, from survey to VERIFIED`,
          figure: `${duration(longMs)}: refreshes ${part((each) => each.links)}, survey ${part((each) => each.survey)}, erasing ${part((each) => each)}, verifying ${part((each) => each.verifier)}`,
        },
        {
          work: 'Links: time, from a tenth of the size',
          figure: `${times(longMs / shortMs)}: ${duration(shortMs)} to ${duration(longMs)}`,
          target: atMost(longMs / shortMs, 12),
        },
        {
          work: 'Links: AWS requests, from a tenth',
          figure: `${times(many / few)}: ${count(few)} to ${count(many)}`,
          target: atMost(many / few, 12),
        },
        {
          work: "Links: the larger worker's peak memory, from a tenth",
          figure: `${times(largeMb / smallMb)}: ${count(smallMb)} to ${count(largeMb)} MB`,
          target: atMost(largeMb, MAX_MEMORY_MB, ' MB'),
        },
      ];
    } finally {
      await stop();
    }
  });

export default benchmark;
