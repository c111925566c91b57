import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { setTimeout } from 'node:timers/promises';
import { DynamoDB } from '@aws-sdk/client-dynamodb';
import { startPostgres } from '../cli/local/servers/postgres.js';
import { inBatches } from '../lib/core/batches.js';
import { inParallel } from '../lib/core/in-parallel.js';
import { table } from './deployed/product.js';
import { createBucket, FILLABLE, fill, hashOf, keysFor, LAYOUTS, UPLOADS } from './harness/bucket.js';
import {
  atLeast,
  type Benchmark,
  count,
  duration,
  medianOf,
  type Row,
  type Settings,
  times,
} from './harness/figures.js';
import { keysOf, MODEL, type ModelledAws, withModelledAws } from './harness/latency.js';
import { connectionTo, ROLES, run } from './harness/postgres.js';
import { readyToErase } from './harness/workers.js';

// Each store is slowed until latency is the limit, and not the CPU that it shares with the workers. The control table,
// the queues and the keys keep the usual model. A store's `create` gives the tenant one item, and `fill` the rest, so
// that no time goes on surveying them.

const WORKERS = 4;
const ROUND_TRIP_MS = 40;

/** By the name of each store that is being erased, how many times the modelled latency it has. */
const slowed = new Map<string, number>();

const s3 = {
  work: 'S3',
  unit: 'versions',
  items: 960_000,
  slowdown: 6,
  latency: 'latency 6x',
  async create(name) {
    const check = await createBucket(keysFor('acme-test', LAYOUTS.flat, 100), name);
    await fill(['tenants/acme/first'], name);
    return {
      resource: { ...UPLOADS, bucket: name },
      check,
      fill: (items) => fill(keysFor('acme', LAYOUTS.flat, items), name),
    };
  },
};

/** The emulator sorts and tests a whole partition for each Query, so with one key its CPU would be the limit. */
const SHARDS = 64;

const dynamoDb = {
  work: `DynamoDB, in ${SHARDS} shards`,
  unit: 'items',
  items: 64_000,
  slowdown: 15,
  latency: 'latency 15x',
  async create(name) {
    const [store, client] = [table(name, { partitionKey: `TENANT#{tenant}#{0..${SHARDS - 1}}` }), new DynamoDB({})];
    await store.create();
    await store.seed(['acme-test#0'], 100);
    const neighbour = await store.contents();
    await store.seed(['acme#0'], 1);
    const put = (n) => ({
      PutRequest: { Item: { pk: { S: `TENANT#acme#${n % SHARDS}` }, sk: { S: `ORDER#${hashOf(n)}` } } },
    });
    return {
      resource: store.resource,
      check: async () => assert.deepEqual(await store.contents(), neighbour),
      fill: (length) =>
        inParallel(
          inBatches(
            Array.from({ length }, (_, n) => put(n)),
            25,
          ),
          8,
          (puts) => client.batchWriteItem({ RequestItems: { [name]: puts } }),
        ),
    };
  },
};

/** Holds back all that is sent to the server. Timers of one length fire in order. */
async function distantServer(url: string, name: string) {
  const { hostname, port } = new URL(url);
  const proxy = createServer({ noDelay: true }, (client) => {
    const server = connect({ host: hostname, port: Number(port), noDelay: true });
    const later = (act) => setTimeout(slowed.has(name) ? ROUND_TRIP_MS : 0).then(act);
    client.on('data', (chunk) => later(() => server.write(chunk))).on('close', () => later(() => server.end()));
    server.pipe(client).on('error', () => server.destroy());
    server.on('error', () => client.destroy());
  });
  await once(proxy.listen(0, '127.0.0.1').unref(), 'listening');
  return `postgres://127.0.0.1:${proxy.address().port}`;
}

const postgres = (url: string) => ({
  work: 'PostgreSQL',
  unit: 'rows',
  items: 4_000_000,
  slowdown: 1,
  latency: `${ROUND_TRIP_MS} ms away`,
  async create(name) {
    await run(url, 'postgres', `CREATE DATABASE ${name}`);
    await run(
      url,
      name,
      'CREATE TABLE orders (id bigint PRIMARY KEY, tenant_id text NOT NULL); CREATE INDEX ON orders (tenant_id)',
      `INSERT INTO orders SELECT -n, 'acme-test' FROM generate_series(1, 100) n UNION ALL SELECT 0, 'acme'`,
      'GRANT SELECT, DELETE ON orders TO eraser; GRANT SELECT ON orders TO reader',
    );
    const connection = await connectionTo(await distantServer(url, name), name);
    const left = 'SELECT tenant_id, count(*)::int FROM orders GROUP BY 1';
    return {
      resource: { ...connection, table: 'public.orders', column: 'tenant_id' },
      check: async () => assert.deepEqual((await run(url, name, left)).rows, [{ tenant_id: 'acme-test', count: 100 }]),
      fill: (rows) =>
        run(url, name, `INSERT INTO orders SELECT n, 'acme' FROM generate_series(1, ${rows}) n`, 'ANALYZE'),
    };
  },
});

async function compare(aws: ModelledAws, { runs, scale, note }: Settings, store): Promise<Row> {
  const items = Math.round(store.items * scale);

  async function prepare(workers: number) {
    const name = `store${randomUUID().replaceAll('-', '')}`;
    const { resource, fill, check } = await store.create(name);
    const job = await readyToErase(aws, resource, 'acme', workers);
    await fill(items);
    return async () => {
      slowed.set(name, store.slowdown);
      const sample = await job.erase().finally(() => slowed.delete(name));
      note(`${store.work}, ${workers} at once: ${duration(sample.ms)}, ${sample.invocations} invocations`);
      await job.verify(items + 1);
      await check();
      return sample;
    };
  }

  // The runs on one worker are the long ones, and together need less CPU than one run on four.
  const ready = await Promise.all(Array.from({ length: runs }, () => prepare(1)));
  const one = await Promise.all(ready.map((erase) => erase()));
  const several = [];
  while (several.length < runs) several.push(await (await prepare(WORKERS))());
  const [oneMs, severalMs] = [one, several].map((samples) => medianOf(samples, ({ ms }) => ms));
  const cpu = medianOf(several, ({ cpuMs }) => cpuMs);
  return {
    work: `${store.work}: ${count(items)} ${store.unit} on ${WORKERS} workers, ${store.latency}`,
    figure: `${times(oneMs / severalMs)} as fast: ${duration(severalMs)} with ${duration(cpu)} of CPU and ${duration(medianOf(several, ({ busyMs }) => busyMs))} in handlers, one worker ${duration(oneMs)}`,
    target: atLeast(oneMs / severalMs, 3),
  };
}

const benchmark: Benchmark = (settings) =>
  withModelledAws(async (aws) => {
    aws.slowdown = 0;
    aws.hook = async (call, forward) => {
      const reply = await forward();
      const name = /store[0-9a-f]{32}/.exec(call.service === 's3' ? call.path : String(call.body))?.[0];
      const isStore = name && (call.service === 's3' || /^(Query|Scan|BatchWriteItem)$/.test(call.operation));
      const { listed, deleted } = keysOf(call, reply);
      const modelledMs = MODEL.requestMs + listed * MODEL.listedMs + deleted * MODEL.deletedMs;
      await setTimeout(modelledMs * (isStore ? (slowed.get(name) ?? 0) : 1));
      return reply;
    };
    const { url, stop } = await startPostgres(settings.note);
    try {
      await run(url, 'postgres', ROLES);
      const rows = [];
      for (const store of [s3, dynamoDb, postgres(url)]) rows.push(await compare(aws, settings, store));
      return rows;
    } finally {
      await stop();
    }
  }, FILLABLE);

export default benchmark;
