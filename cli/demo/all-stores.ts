import { join } from 'node:path';
import { startMysql } from '../local/servers/mysql.js';
import { startOpenSearch } from '../local/servers/opensearch.js';
import { startPostgres } from '../local/servers/postgres.js';
import { startRedis } from '../local/servers/redis.js';
import { DEMO_STORES } from './product.js';
import { sampleCrm } from './stores/crm.js';
import { mysqlStore } from './stores/mysql.js';
import { namedResources } from './stores/named.js';
import { sampleSearch } from './stores/opensearch.js';
import { postgresStore } from './stores/postgres.js';
import { sampleCache } from './stores/redis.js';
import type { SampleStore } from './stores/store.js';
import { sampleUserPool } from './stores/user-pool.js';
import type { Story } from './story.js';

const SERVED = [
  { name: 'PostgreSQL', start: startPostgres, store: postgresStore },
  { name: 'MySQL', start: startMysql, store: mysqlStore },
  { name: 'Redis', start: startRedis, store: sampleCache },
  { name: 'OpenSearch', start: startOpenSearch, store: sampleSearch },
];

/** Starts a real server for each kind of store that the emulator lacks, runs `use`, and stops them. */
export async function withAllStores<Result>(
  { story, folder, signal }: { readonly story: Story; readonly folder: string; readonly signal: AbortSignal },
  use: (stores: readonly SampleStore[]) => Promise<Result>,
): Promise<Result> {
  story.step(`Start ${SERVED.map(({ name }) => name).join(', ')}`);
  const starts = SERVED.map(async ({ name, start, store }) => {
    const server = await start((message) => story.say(message), { signal });
    story.say(`${name} is at ${new URL(server.url).host}`);
    return { server, store: store(server.url) };
  });
  try {
    const served = (await Promise.all(starts)).map(({ store }) => store);
    return await use([...DEMO_STORES, ...served, sampleUserPool(), namedResources, sampleCrm(join(folder, 'crm'))]);
  } finally {
    await Promise.allSettled(starts.map(async (starting) => (await starting).server.stop()));
  }
}
