import { emulatorEnvironment, startEmulator } from '../../cli/local/emulator.js';
import { nameOf } from './app.js';
import { openDynamodb } from './stores/dynamodb.js';
import { openOpenSearch } from './stores/opensearch.js';
import { openRedis } from './stores/redis.js';
import { openS3 } from './stores/s3.js';
import { openMysql, openPostgres } from './stores/sql.js';

const OPEN = {
  dynamodb: openDynamodb,
  s3: openS3,
  redis: openRedis,
  postgres: openPostgres,
  mysql: openMysql,
  opensearch: openOpenSearch,
};

/** The tables, buckets and indexes of a layout, parents first, with the columns or fields that each is made with. */
function containersOf({ catalog, items, tables }) {
  const resources = Object.values(catalog.resources);
  const sql = resources.find(({ kind }) => kind === 'postgres' || kind === 'mysql')?.kind;
  const searched = resources.filter(({ field }) => field);
  const all = [
    ...Object.keys(tables).map((at) => ({ kind: sql, at })),
    ...searched.map(({ kind, index }) => ({ kind, at: index })),
    ...items.map(({ kind, at }) => ({ kind, at })),
  ];
  const shapeOf = (at) => tables[at] ?? searched.filter(({ index }) => index === at).map(({ field }) => field);
  return [...new Map(all.map((each) => [nameOf(each), { ...each, shape: shapeOf(each.at) }])).values()];
}

/**
 * The stores, which hold one layout at a time. The emulator is its own, because the names of other tests' tables and
 * buckets would be searched for the tenant.
 */
export async function openRig({ servers }) {
  const emulator = await startEmulator(console.error);
  for (const name of Object.keys(process.env)) if (name.startsWith('AWS_')) delete process.env[name];
  Object.assign(process.env, emulatorEnvironment(emulator.endpoint));
  const stores = {};
  let containers = [];

  /** A job may have dropped some. */
  async function existing() {
    const found = [];
    for (const [kind, store] of Object.entries(stores)) {
      const names = containers.filter((each) => each.kind === kind).map(({ at }) => at);
      if (names.length > 0) found.push(...(await store.existing(names)).map((at) => ({ kind, at })));
    }
    return found;
  }

  async function clear() {
    for (const { kind, at } of (await existing()).reverse()) await stores[kind].clear(at);
  }

  return {
    hasServers: servers,
    /** Starts those that are not running yet, and gives the URLs that a catalog needs. */
    async start(kinds) {
      for (const kind of kinds) stores[kind] ??= await OPEN[kind]();
      return { redis: stores.redis?.url, opensearch: stores.opensearch?.url };
    },
    async load(layout) {
      await clear();
      containers = containersOf(layout);
      for (const { kind, at, shape } of containers) {
        const items = layout.items.filter((item) => item.kind === kind && item.at === at);
        await stores[kind].fill(at, items, shape);
      }
    },
    /** The body of every item by its name, straight from the stores. */
    async read() {
      const bodies = new Map();
      for (const { kind, at } of await existing()) {
        for (const { key, body } of await stores[kind].read(at)) bodies.set(nameOf({ kind, at, key }), body);
      }
      return bodies;
    },
    async close() {
      // An OpenSearch that the environment names outlives the run.
      await clear();
      await Promise.all(Object.values(stores).map((store) => store.close()));
      await emulator.stop();
    },
  };
}
