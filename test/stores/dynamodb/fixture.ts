import { randomUUID } from 'node:crypto';
import { DynamoDB } from '@aws-sdk/client-dynamodb';
import { expect } from 'vitest';
import { inBatches } from '../../../lib/core/batches.js';
import { ifMissing } from '../../../lib/stores/dynamodb/silo.js';
import { refusals, wiredAccess } from '../aws-access.js';
import { coverage } from '../harness.js';

export const S = (text) => ({ S: text });
export const N = (text) => ({ N: text });
export const B = (text) => ({ B: Uint8Array.from(Buffer.from(text)) });
export const row = (pk, sk, more = {}) => ({ pk: S(pk), sk: S(sk), ...more });
export const keys = async (store) => (await store.all()).map(({ pk, sk }) => `${pk.S ?? pk.N} ${sk.S ?? sk.N}`).sort();
export const peerIn = (store, config) => ({ kind: 'dynamodb', table: store.config.table, ...config });
export const blocked = (why) => ({ status: 'unverifiable', why: expect.stringMatching(why) });

export const operation = (request) => request.headers['x-amz-target'].split('.')[1];
export const inputOf = (request) => JSON.parse(new TextDecoder().decode(request.body));
export const sent = ({ wire }, name) => wire.requests.filter((request) => operation(request) === name).map(inputOf);

/** The names of the findings that no other store could excuse, without that of the table. */
export async function findings(store, tenantId, options?) {
  const report = await coverage(store, tenantId, options);
  const certain = report.findings.filter(({ unless }) => !unless);
  return certain.map(({ match }) => match.replace(`dynamodb:${store.config.table}:`, '')).sort();
}

const errorBody = (code, message) => JSON.stringify({ __type: `com.amazonaws.dynamodb.v20120810#${code}`, message });
const faultsOn = (wire) =>
  refusals(wire, errorBody, {
    'access-denied': ['AccessDeniedException', 400],
    throttled: ['ProvisionedThroughputExceededException', 400],
    unavailable: ['InternalServerError', 500],
    'credentials-expired': ['ExpiredTokenException', 400],
  });

const keySchema = (key) =>
  Object.keys(key).map((AttributeName, n) => ({ AttributeName, KeyType: n ? 'RANGE' : 'HASH' }));

/** `key` and `index` give the type of each key attribute, the partition key first. */
export async function dynamoDbFixture(
  locator,
  { key = { pk: 'S', sk: 'S' }, index, itemOf, TableName = `table-${randomUUID()}` } = {},
) {
  const send = (method, input = {}, region?) => new DynamoDB({ region })[method]({ TableName, ...input });
  await send('createTable', {
    BillingMode: 'PAY_PER_REQUEST',
    KeySchema: keySchema(key),
    AttributeDefinitions: Object.entries({ ...key, ...index }).map(([AttributeName, AttributeType]) => ({
      AttributeName,
      AttributeType,
    })),
    GlobalSecondaryIndexes: index && [
      { IndexName: 'byTenant', KeySchema: keySchema(index), Projection: { ProjectionType: 'KEYS_ONLY' } },
    ],
  });

  async function put(items, region?) {
    for (const batch of inBatches(items, 25)) {
      await send(
        'batchWriteItem',
        { RequestItems: { [TableName]: batch.map((Item) => ({ PutRequest: { Item } })) } },
        region,
      );
    }
  }

  const all = async (region?) => (await send('scan', { ConsistentRead: true }, region)).Items;
  const { wire, aws } = wiredAccess();
  return {
    send,
    put,
    all,
    wire,
    aws,
    config: { kind: 'dynamodb', table: TableName, ...locator, ...(index && { index: 'byTenant' }) },
    seed: (tenantId, count, mark = 'row') =>
      put(
        Array.from({ length: count }, (_, n) => ({
          ...itemOf(tenantId, `${mark}-${n}`, n),
          seededFor: { S: tenantId },
          body: { S: mark },
        })),
      ),
    dump: async (tenantId, region?) => (await all(region)).filter(({ seededFor }) => seededFor?.S === tenantId),
    tellsAbsent: Boolean(locator.attribute || index),
    faults: [{ errorClass: 'not-found', cause: () => send('deleteTable') }, ...faultsOn(wire)],
  };
}

export async function tableOf(locator, items, options?) {
  const store = await dynamoDbFixture(locator, options);
  await store.put(items);
  return store;
}

/** A table for each tenant, which `of` creates on first use. */
export async function siloFixture() {
  const stem = `silo-${randomUUID().slice(0, 8)}`;
  const tables = new Map();
  const itemOf = (_, name) => row(name, 'x');
  const of = (id, options = {}) => {
    if (!tables.has(id)) tables.set(id, dynamoDbFixture({}, { itemOf, TableName: `${stem}.${id}`, ...options }));
    return tables.get(id);
  };
  const exists = (id, region?) =>
    new DynamoDB({ region }).describeTable({ TableName: `${stem}.${id}` }).then(Boolean, ifMissing(false));
  const { wire, aws } = wiredAccess();
  return {
    stem,
    of,
    exists,
    wire,
    aws,
    config: { kind: 'dynamodb', table: `${stem}.{tenant}` },
    seed: async (id, count, mark?) => (await of(id)).seed(id, count, mark),
    dump: async (id) => ((await exists(id)) ? (await of(id)).all() : []),
    tellsAbsent: true,
    faults: faultsOn(wire),
  };
}
