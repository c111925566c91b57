import assert from 'node:assert/strict';
import { timeErasure } from './erasure.js';
import type { ModelledAws } from './latency.js';
import { connectionTo, run } from './postgres.js';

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

let databases = 0;

/** Closes a tenant whose rows link to so many others, in a new database. */
export async function closeLinked(aws: ModelledAws, url: string, values: number) {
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
  return erasure;
}
