import { randomUUID } from 'node:crypto';
import { DynamoDB } from '@aws-sdk/client-dynamodb';
import { S3 } from '@aws-sdk/client-s3';
import pMap from 'p-map';
import { inBatches } from '../../../lib/core/batches.js';
import { refusals, wiredAccess } from '../aws-access.js';
import { HOME } from '../harness.js';

const client = new S3({});

export const times = (count, work) => pMap(Array(count).keys(), work, { concurrency: 8 });

export const keysIn = async ({ bucket }) => (await bucket.contents()).map(({ Key }) => Key).sort();
export const putAll = ({ bucket }, keys) => times(keys.length, (n) => bucket.put(keys[n]));

/** Delete markers, which can be made a thousand at a time. */
export async function markAll({ bucket }, keys) {
  for (const batch of inBatches(keys, 1000)) {
    await bucket.send('deleteObjects', { Delete: { Objects: batch.map((Key) => ({ Key })), Quiet: true } });
  }
}

/** The resource of a new table that has one item, with a field `path`, for each `[tenant, path]`. */
export async function createRows(rows) {
  const dynamo = new DynamoDB({});
  const TableName = randomUUID();
  await dynamo.createTable({
    TableName,
    BillingMode: 'PAY_PER_REQUEST',
    AttributeDefinitions: ['pk', 'sk'].map((AttributeName) => ({ AttributeName, AttributeType: 'S' })),
    KeySchema: [
      { AttributeName: 'pk', KeyType: 'HASH' },
      { AttributeName: 'sk', KeyType: 'RANGE' },
    ],
  });
  for (const [n, [pk, path]] of rows.entries()) {
    await dynamo.putItem({ TableName, Item: { pk: { S: pk }, sk: { S: `row-${n}` }, path: { S: path } } });
  }
  return { kind: 'dynamodb', table: TableName, partitionKey: '{tenant}' };
}

export async function createBucket({
  versioned = true,
  locking = false,
  name: Bucket = `bucket-${randomUUID()}`,
} = {}) {
  const send = (method, input = {}) => client[method]({ Bucket, ...input });
  const setVersioning = (Status) => send('putBucketVersioning', { VersioningConfiguration: { Status } });
  await send('createBucket', { ObjectLockEnabledForBucket: locking || undefined });
  if (versioned && !locking) await setVersioning('Enabled');

  async function contents(Prefix) {
    const { Versions = [], DeleteMarkers = [] } = await send('listObjectVersions', { Prefix });
    const { Uploads = [] } = await send('listMultipartUploads', { Prefix });
    return [...Versions, ...DeleteMarkers, ...Uploads];
  }

  const put = (Key, input = {}) => send('putObject', { Key, Body: `contents of ${Key}`, ...input });
  return { name: Bucket, send, setVersioning, contents, put };
}

const errorBody = (code, quote) => `<Error><Code>${code}</Code><Message>${quote}</Message><Key>${quote}</Key></Error>`;

export const s3Refusals = (wire) =>
  refusals(wire, errorBody, {
    'access-denied': ['AccessDenied', 403],
    throttled: ['SlowDown', 503],
    unavailable: ['InternalError', 500],
    'credentials-expired': ['ExpiredToken', 400],
  });

export async function s3Fixture({ config = {}, ...options } = {}) {
  const bucket = await createBucket(options);
  const { wire, aws } = wiredAccess();
  const removeBucket = async () => {
    for (const { Key, VersionId } of await bucket.contents()) await bucket.send('deleteObject', { Key, VersionId });
    await bucket.send('deleteBucket');
  };
  return {
    bucket,
    wire,
    aws,
    config: { kind: 's3', bucket: bucket.name, prefix: 'tenants/{tenant}/', ...config },
    async seed(tenantId, count, mark = 'file') {
      const versionsOfKey = options.versioned === false ? 1 : 3;
      await times(count, (n) => bucket.put(`tenants/${tenantId}/${mark}-${Math.floor(n / versionsOfKey)}`));
    },
    dump: (tenantId) => bucket.contents(`tenants/${tenantId}/`),
    tellsAbsent: false,
    faults: [{ errorClass: 'not-found', cause: removeBucket }, ...s3Refusals(wire)],
  };
}

/** `pathsOf` gives the value of the link for an item, if there is a link, and its key. */
export async function pathsFixture(config, pathsOf) {
  const store = await s3Fixture({ config: { prefix: undefined, ...config } });
  const seeded = new Map();
  return {
    ...store,
    async seed(tenantId, count, mark) {
      const paths = Array.from({ length: count }, (_, n) => pathsOf(tenantId, mark, n));
      seeded.set(tenantId, paths);
      await putAll(
        store,
        paths.map(([, key]) => key),
      );
    },
    dump: async (tenantId) =>
      (await store.bucket.contents()).filter(({ Key }) => seeded.get(tenantId).some(([, key]) => key === Key)),
    valuesFor: (tenantId) => ({ 'it/0': { own: (seeded.get(tenantId) ?? []).map(([value]) => value) } }),
  };
}

export async function bucketExists(name) {
  const { Buckets = [] } = await client.listBuckets({ Prefix: name });
  return Buckets.some(({ Name }) => Name === name);
}

export const replicateTo = (source, replica, Prefix = '') =>
  source.send('putBucketReplication', {
    ReplicationConfiguration: {
      Role: `arn:aws:iam::${HOME.account}:role/replication`,
      Rules: [
        {
          Status: 'Enabled',
          Priority: 1,
          Filter: { Prefix },
          DeleteMarkerReplication: { Status: 'Disabled' },
          Destination: { Bucket: `arn:aws:s3:::${replica.name}` },
        },
      ],
    },
  });
