import { DynamoDB } from '@aws-sdk/client-dynamodb';
import { marshall, unmarshall } from '@aws-sdk/util-dynamodb';

const POOL = {
  app: { keys: ['pk', 'sk'], indexes: { gsi1: ['gsi1pk', 'gsi1sk'] } },
  billing: { keys: ['pk', 'sk'] },
  docs: { keys: ['id'], indexes: { byTenant: ['tenantId'] } },
  flags: { keys: ['id'] },
};

const schemaOf = (keys) => keys.map((AttributeName, n) => ({ AttributeName, KeyType: n === 0 ? 'HASH' : 'RANGE' }));

export async function openDynamodb() {
  const client = new DynamoDB({});
  function create(TableName, { keys = ['id'], indexes = {} } = {}) {
    const secondary = Object.entries(indexes).map(([IndexName, each]) => ({
      ...{ IndexName, KeySchema: schemaOf(each), Projection: { ProjectionType: 'ALL' } },
    }));
    const attributes = [...keys, ...Object.values(indexes).flat()];
    return client.createTable({
      ...{ TableName, KeySchema: schemaOf(keys), BillingMode: 'PAY_PER_REQUEST' },
      AttributeDefinitions: attributes.map((AttributeName) => ({ AttributeName, AttributeType: 'S' })),
      GlobalSecondaryIndexes: secondary.length > 0 ? secondary : undefined,
    });
  }
  async function write(table, requests) {
    for (let at = 0; at < requests.length; at += 25) {
      await client.batchWriteItem({ RequestItems: { [table]: requests.slice(at, at + 25) } });
    }
  }
  const keyOf = (table, body) => (POOL[table]?.keys ?? ['id']).map((name) => [name, body[name]]);
  const existing = async (tables) => (await client.listTables({})).TableNames.filter((name) => tables.includes(name));
  const scan = async (TableName) => (await client.scan({ TableName })).Items.map((item) => unmarshall(item));
  for (const [name, table] of Object.entries(POOL)) await create(name, table);

  return {
    async fill(at, items) {
      if (!POOL[at]) await create(at);
      await write(
        at,
        items.map(({ body }) => ({ PutRequest: { Item: marshall(body) } })),
      );
    },
    existing,
    async read(at) {
      const name = (body) => keyOf(at, body).map(([, value]) => value);
      return (await scan(at)).map((body) => ({ key: name(body).join(' '), body }));
    },
    async clear(at) {
      if (!POOL[at]) return client.deleteTable({ TableName: at });
      const removal = (body) => ({ DeleteRequest: { Key: marshall(Object.fromEntries(keyOf(at, body))) } });
      await write(at, (await scan(at)).map(removal));
    },
    close: () => client.destroy(),
  };
}
