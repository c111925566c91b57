import { randomUUID } from 'node:crypto';
import { DynamoDB } from '@aws-sdk/client-dynamodb';
import { marshall, unmarshall } from '@aws-sdk/util-dynamodb';
import pMap from 'p-map';
import { expect } from 'vitest';
import { parse } from 'yaml';
import { withKeyStores } from '../../../cli/discover/keys.js';
import { checkCatalog } from '../../../lib/catalog/check.js';
import { Names } from '../../../lib/discovery/draft.js';
import { catalogText } from '../../../lib/discovery/yaml.js';
import { createBucket } from '../../stores/s3/fixture.js';
import { realWorld } from '../../support/real-world.js';

export const dynamo = new DynamoDB({});

/** `indexes` are the partition keys of global indexes, each named after its key. */
export async function tableOf(items, { key = ['pk', 'sk'], indexes = [], name = `t${randomUUID()}`, ...rest } = {}) {
  const schemaOf = (names) => names.map((AttributeName, n) => ({ AttributeName, KeyType: n ? 'RANGE' : 'HASH' }));
  const indexOf = (IndexName) => ({
    IndexName,
    KeySchema: schemaOf([IndexName]),
    Projection: { ProjectionType: 'ALL' },
  });
  await dynamo.createTable({
    TableName: name,
    BillingMode: 'PAY_PER_REQUEST',
    AttributeDefinitions: [...key, ...indexes].map((AttributeName) => ({ AttributeName, AttributeType: 'S' })),
    KeySchema: schemaOf(key),
    GlobalSecondaryIndexes: indexes.length > 0 ? indexes.map(indexOf) : undefined,
    ...rest,
  });
  const put = (item) => dynamo.putItem({ TableName: name, Item: marshall(item) });
  await pMap(items, put, { concurrency: 8 });
  const left = async () => (await dynamo.scan({ TableName: name })).Items.map((item) => unmarshall(item));
  return { name, put, left };
}

export async function bucketOf(keys, options = {}) {
  const bucket = await createBucket({ versioned: false, ...options });
  await pMap(keys, (key) => bucket.put(key), { concurrency: 8 });
  return { ...bucket, left: async () => (await bucket.contents()).map(({ Key }) => Key) };
}

/** The draft, and the catalog that its YAML gives once each open question is declared. */
export async function discover(flags, { existing, database } = {}) {
  const draft = await withKeyStores(flags, database, { existing, names: new Names(existing) });
  const text = catalogText(draft);
  const noTenantData = draft.open.filter(({ answer }) => !answer).map(({ match }) => ({ match, reason: 'Reviewed.' }));
  return {
    ...draft,
    text,
    locators: draft.resources.map(({ keys }) => keys),
    asked: draft.open
      .map(({ match }) => match.replace(/^(redis:[^/]+\/\d+|(s3|dynamodb):[^:]+|opensearch):/, ''))
      .sort(),
    catalog: () => checkCatalog({ ...parse(text, { merge: true }), noTenantData }),
  };
}

/** Runs a whole job under the draft. */
export async function close({ catalog }, tenantId) {
  const { policy, ...rest } = catalog();
  const world = await realWorld({ ...rest, policy: { tenantIds: policy.tenantIds } });
  const job = await world.close(tenantId);
  expect(job.state, JSON.stringify(job)).toBe('VERIFIED');
}

export function expectSame(actual, expected) {
  expect(new Set(actual)).toEqual(new Set(expected));
}
