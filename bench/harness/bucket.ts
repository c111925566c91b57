import assert from 'node:assert/strict';
import { createHash } from 'node:crypto';
import { join } from 'node:path';
import { S3 } from '@aws-sdk/client-s3';
import { inBatches } from '../../lib/core/batches.js';

/** Starts the emulator that `fill` needs. */
export const FILLABLE = [join(import.meta.dirname, '../s3-filled.py')];

export const BUCKET = 'uploads';
export const UPLOADS = { kind: 's3', bucket: BUCKET, prefix: 'tenants/{tenant}/' };

const VERSIONS_OF_KEY = 2;
const FOLDERS = 20;

export const hashOf = (n) => createHash('sha256').update(String(n)).digest('hex').slice(0, 32);

/** Neither lets a range end on a full page, as round numbers of sequential names would. */
export const LAYOUTS = {
  flat: (n) => `${hashOf(n)}.pdf`,
  [`in ${FOLDERS} folders`]: (n) => `project-${n % FOLDERS}/${hashOf(n)}.pdf`,
};

/** A key for each version. */
export const keysFor = (tenant: string, keyOf, versions: number) =>
  Array.from({ length: versions }, (_, n) => `tenants/${tenant}/${keyOf(Math.floor(n / VERSIONS_OF_KEY))}`);

export async function fill(keys: readonly string[], Bucket = BUCKET) {
  const s3 = new S3({});
  for (const batch of inBatches(keys, 20_000)) await s3.putObject({ Bucket, Key: 'FILL', Body: batch.join('\n') });
}

/** Makes a versioned bucket of keys that are to stay. Answers with a function that checks that just those are left. */
export async function createBucket(neighbours: readonly string[], Bucket = BUCKET) {
  const s3 = new S3({});
  await s3.createBucket({ Bucket });
  await s3.putBucketVersioning({ Bucket, VersioningConfiguration: { Status: 'Enabled' } });
  await fill(neighbours, Bucket);
  return async () => {
    const left = [];
    for (let page = { IsTruncated: true }; page.IsTruncated; ) {
      const from = { KeyMarker: page.NextKeyMarker, VersionIdMarker: page.NextVersionIdMarker };
      page = await s3.listObjectVersions({ Bucket, ...from });
      left.push(...[...(page.Versions ?? []), ...(page.DeleteMarkers ?? [])].map(({ Key }) => Key));
    }
    assert.deepEqual(left, neighbours.toSorted());
  };
}

export const createWithNeighbours = () =>
  createBucket(['acme-test', 'acme2'].flatMap((tenant) => keysFor(tenant, LAYOUTS.flat, 100)));
