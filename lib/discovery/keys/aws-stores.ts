import { DynamoDBClient } from '@aws-sdk/client-dynamodb';
import { shapeNamer } from '../../stores/coverage/shapes.js';
import type { DynamoDbConfig } from '../../stores/dynamodb/config.js';
import { MEMBERS } from '../../stores/dynamodb/coverage/items.js';
import { keySchemasOf } from '../../stores/dynamodb/coverage/keys.js';
import { ruleOf } from '../../stores/dynamodb/coverage/rules.js';
import { locatorFor } from '../../stores/dynamodb/coverage/suggest.js';
import { tableSource } from '../../stores/dynamodb/coverage/table-source.js';
import { describe } from '../../stores/dynamodb/tables.js';
import type { CommonConfig } from '../../stores/kind.js';
import type { S3Config } from '../../stores/s3/copies.js';
import { objectSource, rulesIn } from '../../stores/s3/coverage.js';
import { sharedPrefix, written } from '../../stores/shared/template.js';
import type { Keys } from '../draft.js';
import { contextFor, type KeyStore, MAX_ITEMS, NOBODY, omit, pick, type Reach, sampleOf } from './store.js';

const PLACING = ['region', 'roleArn', 'verifyRoleArn'];
/** 25,000 read units are 100 MB. */
const TABLE_BUDGET = { items: MAX_ITEMS, reads: 25_000, readsPerSecond: 1000 };
const BUCKET_BUDGET = { items: MAX_ITEMS, reads: 2 * MAX_ITEMS, readsPerSecond: 50_000 };

const shapeName = shapeNamer([], { subject: NOBODY, tenantIds: 'text' });

/** A sort key is narrowed to partitions like this one where, by itself, it would read every word as an id. */
function withPartition(locator: Keys, template: string, partition: string): Keys[] {
  if (locator.index || !(locator.sortKey || locator.sortKeyPrefix)) return [locator];
  const name = shapeName({ key: partition, keys: [] });
  const start = written({ type: 'literal', text: name.replace(/\*$/, '') });
  if (!start) return [locator];
  const narrowed = { [name.endsWith('*') ? 'partitionKeyPrefix' : 'partitionKey']: start, ...locator };
  return sharedPrefix(template) ? [locator, narrowed] : [narrowed];
}

export async function readTable(table: string, reach: Reach): Promise<KeyStore> {
  const isHere = (config: CommonConfig): config is DynamoDbConfig =>
    config.kind === 'dynamodb' && (config as DynamoDbConfig).table === table;
  const placing = pick(Object.values(reach.resources).find(isHere), PLACING);
  const context = contextFor<DynamoDbConfig>({ kind: 'dynamodb', table, partitionKey: '{tenant}', ...placing }, reach);
  const client = new DynamoDBClient({ ...context.aws });
  const description = await describe(client, table, reach.signal).finally(() => client.destroy());
  const schemas = keySchemasOf(description);
  const replicas = (description.Replicas ?? [])
    .filter(({ RegionName }) => RegionName !== context.aws.region)
    .map(({ RegionName }) => ({ region: RegionName }));
  const keys = { kind: 'dynamodb', table, ...placing, ...(replicas.length > 0 && { replicas }) };
  return {
    ...(await sampleOf(tableSource(context), TABLE_BUDGET, reach.signal)),
    ...{ store: `dynamodb:${table}`, label: table, noun: 'item', isSource: true },
    connection: { anchor: 'table', keys },
    container: { field: 'table', names: [table], keys: omit(keys, ['table']) },
    primary: [...schemas[0].partition, ...schemas[0].sort],
    rulesOf: (resource, config) => (isHere(config) ? [ruleOf(resource, config, schemas, []) ?? []].flat() : []),
    locators(place) {
      const locator = locatorFor(place, schemas);
      return locator ? withPartition(locator, place.template, place.item.key) : [];
    },
    isSet: (field) => field.endsWith(MEMBERS),
  };
}

export async function readBucket(bucket: string, reach: Reach): Promise<KeyStore> {
  const sibling = Object.values(reach.resources).find((each) => (each as S3Config).bucket === bucket);
  const keys = { kind: 's3', bucket, ...pick(sibling, PLACING) } as const;
  const source = objectSource(contextFor<S3Config>({ ...keys, prefix: '{tenant}/' }, reach));
  return {
    ...(await sampleOf(source, BUCKET_BUDGET, reach.signal)),
    ...{ store: source.store, label: bucket, noun: source.noun, primary: ['key'] },
    connection: { anchor: 'bucket', keys },
    container: { field: 'bucket', names: [bucket], keys: omit(keys, ['bucket']) },
    rulesOf: (resource, config) => (config.kind === 's3' ? rulesIn(bucket, { [resource]: config as S3Config }) : []),
    locators: (place) => [omit(source.suggest(place) ?? {}, ['kind', 'bucket'])],
    isSet: () => false,
  };
}
