import assert from 'node:assert/strict';
import { DynamoDB, paginateScan } from '@aws-sdk/client-dynamodb';
import { S3 } from '@aws-sdk/client-s3';
import { emulatorClientConfig } from '../cli/local/clients.js';
import { startOpenSearch } from '../cli/local/servers/opensearch.js';
import { inBatches } from '../lib/core/batches.js';
import { inParallel } from '../lib/core/in-parallel.js';
import { BUCKET, createBucket, FILLABLE, fill, hashOf, UPLOADS } from './harness/bucket.js';
import { profileRow, timeErasure, UNPACED_READS } from './harness/erasure.js';
import {
  atMost,
  type Benchmark,
  count,
  duration,
  medianOf,
  type Settings,
  takeTurns,
  times,
} from './harness/figures.js';
import { type ModelledAws, withModelledAws } from './harness/latency.js';
import { call, seed, shardMsOf } from './harness/opensearch.js';
import { withRedis } from './harness/redis.js';
import { createTable } from './harness/table.js';

const SIZES = { S3: 50_000, DynamoDB: 30_000, Redis: 1_000_000, OpenSearch: 200_000 };
const OTHERS = Array.from({ length: 20 }, (_, n) => `globex${n}`);

const tenantOf = (n: number) => OTHERS[n % OTHERS.length];
const numbers = (length: number) => Array.from({ length }, (_, n) => n);

/**
 * Each fills a store with other tenants' items. `addOne` gives it one of the tenant's, and `scan` reads it in the
 * plainest way, answering with how many items there were.
 */
const STORES = {
  async S3(aws: ModelledAws, size: number, _note, compare) {
    await createBucket(numbers(size).map((n) => `tenants/${tenantOf(n)}/${hashOf(n)}.pdf`));
    const s3 = new S3(emulatorClientConfig(aws.endpoint));
    return compare({
      resource: UPLOADS,
      addOne: () => fill(['tenants/acme/one']),
      async scan() {
        let items = 0;
        for (let page = { IsTruncated: true }; page.IsTruncated; items += page.Versions.length) {
          const from = { KeyMarker: page.NextKeyMarker, VersionIdMarker: page.NextVersionIdMarker };
          page = await s3.listObjectVersions({ Bucket: BUCKET, ...from });
        }
        return items;
      },
    });
  },

  async DynamoDB(aws: ModelledAws, size: number, _note, compare) {
    const [TableName, direct] = ['orders', new DynamoDB({})];
    const itemOf = (tenant, n) => ({
      pk: { S: `TENANT#${tenant}` },
      sk: { S: `ORDER#${n}` },
      note: { S: `Order ${n} was placed, paid for and sent on to the warehouse for packing.` },
    });
    await createTable(TableName);
    await inParallel(inBatches(numbers(size), 25), 8, (batch) => {
      const puts = batch.map((n) => ({ PutRequest: { Item: itemOf(tenantOf(n), n) } }));
      return direct.batchWriteItem({ RequestItems: { [TableName]: puts } });
    });
    const client = new DynamoDB(emulatorClientConfig(aws.endpoint));
    return compare({
      resource: { kind: 'dynamodb', table: TableName, partitionKey: 'TENANT#{tenant}' },
      addOne: () => direct.putItem({ TableName, Item: itemOf('acme', 0) }),
      async scan() {
        let items = 0;
        for await (const { Count } of paginateScan({ client }, { TableName, ConsistentRead: true })) items += Count;
        return items;
      },
    });
  },

  Redis: (_aws, size: number, note, compare) =>
    withRedis(note, async ({ client, connection, cpuMs }) => {
      for (const batch of inBatches(numbers(size), 10_000)) {
        await client.mSet(batch.flatMap((n) => [`session:${tenantOf(n)}:${n}`, 'signed in']));
      }
      return compare({
        resource: { ...connection, prefix: 'session:{tenant}:' },
        storeMs: cpuMs,
        addOne: () => client.set('session:acme:1', 'signed in'),
        async scan() {
          let items = 0;
          for await (const keys of client.scanIterator({ COUNT: 1000 })) items += keys.length;
          return items;
        },
      });
    }),

  async OpenSearch(_aws, size: number, note, compare) {
    const { url, stop } = await startOpenSearch(note);
    const index = crypto.randomUUID();
    try {
      await seed(url, index, size / OTHERS.length, OTHERS);
      return await compare({
        resource: { kind: 'opensearch', url, index, field: 'tenant_id' },
        storeMs: () => shardMsOf(url),
        addOne: () => call(url, 'POST', `${index}/_doc?refresh=true`, { tenant_id: 'acme' }),
        async scan() {
          let items = 0;
          let page = await call(url, 'POST', `${index}/_search?scroll=1m`, { size: 2000, sort: ['_doc'] });
          while (page.hits.hits.length > 0) {
            items += page.hits.hits.length;
            page = await call(url, 'POST', '_search/scroll', { scroll: '1m', scroll_id: page._scroll_id });
          }
          return items;
        },
      });
    } finally {
      await call(url, 'DELETE', index).finally(stop);
    }
  },
};

/** The whole survey of a tenant with one item is timed, so the scan's claim, session and checkpoints are in it. */
function rowsFor(kind: string, settings: Settings) {
  const size = OTHERS.length * Math.ceil((SIZES[kind] * settings.scale) / OTHERS.length);
  const compareOn =
    (aws: ModelledAws) =>
    async ({ resource, addOne, scan, storeMs }) => {
      const { survey, bare } = await takeTurns(settings, {
        async survey() {
          await addOne();
          return (await timeErasure(aws, { store: { ...resource, ...UNPACED_READS } }, 'acme', 1, {}, storeMs)).survey;
        },
        bare: () => aws.measure(async () => assert.equal(await scan(), size)),
      });
      const [ours, theirs] = [medianOf(survey, ({ ms }) => ms), medianOf(bare, ({ ms }) => ms)];
      const row = {
        work: `Coverage of ${kind}: ${count(size)} items`,
        figure: `${times(ours / theirs)} the time: ${duration(ours)}, bare ${duration(theirs)}`,
        target: atMost(ours / theirs, 1.3),
      };
      return [row, profileRow(kind, survey, storeMs && { 'the server': ({ inStoreMs }) => inStoreMs })];
    };
  return withModelledAws((aws) => STORES[kind](aws, size, settings.note, compareOn(aws)), FILLABLE);
}

const benchmark: Benchmark = async (settings) => {
  const rows = [];
  for (const kind of Object.keys(STORES)) rows.push(...(await rowsFor(kind, settings)));
  return rows;
};

export default benchmark;
