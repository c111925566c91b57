import { Dice } from '../simulation/dice.js';
import { App } from './app.js';
import { addDynamodb } from './parts/dynamodb.js';
import { addOpenSearch } from './parts/opensearch.js';
import { addRedis } from './parts/redis.js';
import { addS3 } from './parts/s3.js';
import { addSql } from './parts/sql.js';
import { spoil } from './spoil.js';

const PARTS = {
  postgres: (app) => addSql(app, 'postgres'),
  mysql: (app) => addSql(app, 'mysql'),
  dynamodb: addDynamodb,
  s3: addS3,
  redis: addRedis,
  opensearch: addOpenSearch,
};

/** Sources of links come first. MySQL and OpenSearch are slow, so they take turns in the first 50 seeds of each 1,000. */
export function kindsOf(seed, hasServers) {
  const dice = new Dice(seed + 2 ** 32);
  if (!hasServers) return dice.pick([['dynamodb'], ['s3'], ['dynamodb', 's3']]);
  const heavy = seed % 1000 < 50 && (seed % 2 === 1 ? 'mysql' : 'opensearch');
  const source = heavy === 'mysql' ? heavy : dice.pick(['dynamodb', 'dynamodb', 'postgres', false, false]);
  const others = [dice.chance(0.45) && 's3', dice.chance(0.35) && 'redis', heavy === 'opensearch' && heavy];
  const kinds = [source, ...others].filter(Boolean);
  return kinds.length > 0 ? kinds : [dice.pick(['s3', 'redis'])];
}

/** An app with its correct catalog and data, and the same with one mistake. */
export function generate(seed, kinds, urls) {
  const app = new App(new Dice(seed), urls);
  for (const kind of kinds) PARTS[kind](app);
  const items = [...app.items.values()];
  const filled = new Set(items.map(({ resource }) => app.storeOf[resource]));
  for (const [name, config] of Object.entries(app.resources)) {
    if (!filled.has(app.storeOf[name])) config.mayBeEmpty = true;
  }
  const catalog = { policy: { tenantIds: app.rule }, resources: app.resources, noTenantData: app.noTenantData };
  const correct = { catalog, items, tables: app.tables };
  return { seed, kinds, tenantId: app.tenant.id, format: app.format, correct, spoilt: spoil(app, correct) };
}
