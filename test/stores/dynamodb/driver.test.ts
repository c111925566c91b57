import { BatchWriteItemCommand, DeleteItemCommand, DynamoDBClient, PutItemCommand } from '@aws-sdk/client-dynamodb';
import { describe, expect, test } from 'vitest';
import { systemClock } from '../../../lib/core/clock.js';
import { dynamoDbKind } from '../../../lib/stores/dynamodb/kind.js';
import { sessionFor, without } from '../aws-access.js';
import { conformance } from '../conformance.js';
import { coverage, drift, erase, HOME, inspect, NEVER, subjectOf, withEraser } from '../harness.js';
import { B, dynamoDbFixture, inputOf, N, operation, S, sent } from './fixture.js';

const byKey = (locator = {}) =>
  dynamoDbFixture(
    { partitionKey: 'TENANT#{tenant}', ...locator },
    { itemOf: (id, name) => ({ pk: S(`TENANT#${id}`), sk: S(name) }) },
  );
const byPrefix = () =>
  dynamoDbFixture(
    { partitionKeyPrefix: 'TENANT#{tenant}#' },
    { itemOf: (id, name) => ({ pk: S(`TENANT#${id}#${name}`), sk: S('item') }) },
  );
const byAttribute = (index?, locator = {}) =>
  dynamoDbFixture(
    { attribute: 'tenantId', ...locator },
    { key: { id: 'S' }, index, itemOf: (id, name) => ({ id: S(`${id}/${name}`), tenantId: S(id), at: S(name) }) },
  );
const byIndexKey = (locator, suffix) =>
  dynamoDbFixture(locator, {
    key: { id: 'S' },
    index: { gsi: 'S', id: 'S' },
    itemOf: (id, name) => ({ id: S(`${id}/${name}`), gsi: S(`T#${id}${suffix}`) }),
  });

const STORES = {
  partitionKey: byKey,
  partitionKeyPrefix: byPrefix,
  attribute: byAttribute,
  'attribute with an index': () => byAttribute({ tenantId: 'S' }),
  'partitionKey with an index': () => byIndexKey({ partitionKey: 'T#{tenant}' }, ''),
  'partitionKeyPrefix with an index': () => byIndexKey({ partitionKeyPrefix: 'T#{tenant}#' }, '#x'),
  'a binary key and 38-digit sort keys, with awkward names': () =>
    dynamoDbFixture(
      { partitionKeyPrefix: '{tenant}#' },
      {
        key: { 'a.b #': 'B', size: 'N' },
        itemOf: (id, _, n) => ({ 'a.b #': B(`${id}#é`), size: N(`${10n ** 37n + BigInt(n)}`) }),
      },
    ),
};

for (const [name, create] of Object.entries(STORES)) conformance(`a table by ${name}`, () => create());

const ids = async (store) => (await store.all()).map(({ id }) => id.S).sort();
const clock = { ...systemClock, sleep: async () => {} };

test('mixes the segments of a scan in each batch, so that no partition takes all the deletes in flight', async () => {
  const store = await byPrefix();
  await Promise.all([store.seed('acme', 400, 'item'), store.seed('acme-test', 2, 'item')]);
  const before = await store.dump('acme-test');
  const segmentOf = new Map();
  store.wire.edit = async (request, send) => {
    const reply = await send(request);
    for (const { pk } of JSON.parse(reply.body).Items ?? []) segmentOf.set(pk.S, inputOf(request).Segment);
    return reply;
  };
  await erase(store, 'acme');
  const [first] = Object.values(sent(store, 'BatchWriteItem')[0].RequestItems);
  expect(new Set(first.map(({ DeleteRequest }) => segmentOf.get(DeleteRequest.Key.pk.S))).size).toBe(8);
  expect([await store.dump('acme'), await store.dump('acme-test')]).toEqual([[], before]);
});

describe('pages and batches', () => {
  /** Keeps the last five deletes of a batch from DynamoDB, and hands them back as unprocessed. */
  const leaveUnprocessed = (store, times) => async (request, send) => {
    if (operation(request) !== 'BatchWriteItem' || times-- <= 0) return send(request);
    const [[table, writes]] = Object.entries(inputOf(request).RequestItems);
    if (writes.length > 5) await store.send('batchWriteItem', { RequestItems: { [table]: writes.slice(0, -5) } });
    return { statusCode: 200, headers: {}, body: JSON.stringify({ UnprocessedItems: { [table]: writes.slice(-5) } }) };
  };

  test('D7: sends unprocessed deletes again, and reports throttling if they never go', async () => {
    const store = await byKey();
    await Promise.all([store.seed('acme', 25), store.seed('acme-test', 2)]);
    const neighbour = await store.dump('acme-test');

    store.wire.edit = leaveUnprocessed(store, Number.POSITIVE_INFINITY);
    await expect(erase(store, 'acme', { clock })).rejects.toMatchObject({ errorClass: 'throttled' });
    expect(await store.dump('acme')).toHaveLength(5);

    await store.seed('acme', 25);
    store.wire.edit = leaveUnprocessed(store, 2);
    expect(await erase(store, 'acme', { clock })).toMatchObject({ deleted: 25 });
    expect(await store.all()).toEqual(neighbour);
  });

  test('D7: carries on past filtered pages that are empty', async () => {
    const store = await byPrefix();
    await Promise.all([store.seed('acme', 3), store.seed('ACME', 400)]);
    const neighbour = await store.dump('ACME');
    const { deleted, sizes } = await erase(store, 'acme', { limit: 8 });
    expect([deleted, sizes[0]]).toEqual([3, 0]);
    expect(await store.all()).toEqual(neighbour);
  });

  test('D7: does not take an empty page for absence', async () => {
    const store = await byPrefix();
    await Promise.all([store.seed('acme', 1), store.seed('ACME', 80)]);
    store.wire.edit = async (request, send) => {
      if (operation(request) !== 'Scan') return send(request);
      const shortPage = await store.send('scan', { ...inputOf(request), Limit: 2 });
      return { statusCode: 200, headers: {}, body: JSON.stringify(shortPage) };
    };
    expect(await inspect(store, 'acme')).toEqual({ status: 'present', count: 1 });
  });

  test('writes once for each item, in full batches, several at a time', async () => {
    const store = await byPrefix();
    await Promise.all([store.seed('acme', 200), store.seed('acme-test', 2)]);
    const neighbour = await store.dump('acme-test');
    let [inFlight, most] = [0, 0];
    store.wire.edit = async (request, send) => {
      if (operation(request) !== 'BatchWriteItem') return send(request);
      most = Math.max(most, ++inFlight);
      return send(request).finally(() => inFlight--);
    };
    await erase(store, 'acme');
    expect(sent(store, 'BatchWriteItem').map(({ RequestItems }) => RequestItems[store.config.table].length)).toEqual(
      Array(8).fill(25),
    );
    expect(most).toBeGreaterThan(1);
    expect(await store.all()).toEqual(neighbour);
  });
});

describe('numbers', () => {
  const BIG = '9007199254740993';

  test.each([
    ['7', ['B:7', 'N:7', 'S:7']],
    ['007', ['S:007']],
    ['1e3', []],
    [BIG, [`N:${BIG}`]],
  ])('tenant %s has exactly the items that spell it, as a string, a number or bytes', async (tenantId, own) => {
    const store = await byAttribute();
    const all = ['B:7', 'N:7', 'S:7', 'S:007', 'N:1000', `N:${BIG}`, 'N:9007199254740992'];
    await store.put(all.map((id) => ({ id: S(id), tenantId: { S, N, B }[id[0]](id.slice(2)) })));
    expect((await inspect(store, tenantId)).count ?? 0).toBe(own.length);
    await erase(store, tenantId);
    expect(await ids(store)).toEqual(all.filter((id) => !own.includes(id)).sort());
  });

  test('a numeric key is queried exactly, and an id that is no plain number stops', async () => {
    const store = await dynamoDbFixture({ attribute: 'org' }, { key: { org: 'N' }, itemOf: (id) => ({ org: N(id) }) });
    for (const id of ['7', BIG, '9007199254740992']) await store.seed(id, 1);

    expect(await inspect(store, '007')).toEqual({
      status: 'unverifiable',
      why: expect.stringMatching(/^org .* is a number/),
    });
    await expect(erase(store, '007')).rejects.toMatchObject({ errorClass: 'refused' });
    await erase(store, BIG);
    expect((await store.all()).map(({ org }) => org.N).sort()).toEqual(['7', '9007199254740992']);
    expect(sent(store, 'Scan')).toEqual([]);
  });
});

describe('indexes', () => {
  /** As DynamoDB describes an index whose key has one more attribute. */
  const withKeyPart = (AttributeName, KeyType) => async (request, send) => {
    const reply = await send(request);
    if (operation(request) !== 'DescribeTable') return reply;
    const body = JSON.parse(reply.body);
    body.Table.GlobalSecondaryIndexes[0].KeySchema.push({ AttributeName, KeyType });
    const { 'x-amz-crc32': _stale, ...headers } = reply.headers;
    return { ...reply, headers, body: JSON.stringify(body) };
  };

  test('will not test one part of a partition key that has several', async () => {
    const store = await byIndexKey({ partitionKeyPrefix: 'T#{tenant}#' }, '#x');
    await store.seed('acme', 2);
    store.wire.edit = withKeyPart('region', 'HASH');
    expect(await inspect(store, 'acme')).toEqual({
      status: 'unverifiable',
      why: expect.stringContaining('several attributes (gsi, region)'),
    });
    await expect(erase(store, 'acme')).rejects.toMatchObject({ errorClass: 'refused' });
    expect(await store.all()).toHaveLength(2);
  });

  test('scans the table too if items may lack a later part of the sort key', async () => {
    const store = await byAttribute({ tenantId: 'S', id: 'S' });
    await Promise.all([store.seed('acme', 2), store.seed('acme-test', 1)]);
    store.wire.edit = withKeyPart('at', 'RANGE');
    await erase(store, 'acme');
    expect(sent(store, 'Scan')).not.toEqual([]);
    expect(await ids(store)).toEqual(['acme-test/row-0']);
  });

  test('spares an item that passed to another tenant after it was listed', async () => {
    const store = await byAttribute({ tenantId: 'S' });
    await store.seed('acme', 2);
    const moved = { id: S('acme/row-0'), tenantId: S('acme-test') };
    await withEraser(store, 'acme', async (eraser) => {
      const page = await eraser.list(undefined, 10, NEVER);
      await store.put([moved]);
      expect(await page.erase(NEVER)).toEqual({ deleted: 1, alreadyAbsent: 0 });
    });
    expect(await store.all()).toEqual([moved]);
  });

  test('erases the items that a sparse index leaves out', async () => {
    const store = await byAttribute({ tenantId: 'S', at: 'S' });
    await Promise.all([
      store.seed('acme', 2),
      store.seed('acme-test', 1),
      store.put([{ id: S('undated'), tenantId: S('acme') }]),
    ]);
    expect(await erase(store, 'acme')).toMatchObject({ deleted: 3 });
    expect(await ids(store)).toEqual(['acme-test/row-0']);
  });

  test('verifies on the table with consistent reads, and erases there what a lagging index hides', async () => {
    const store = await byAttribute({ tenantId: 'S' });
    await Promise.all([store.seed('acme', 2), store.seed('acme-test', 1)]);
    store.wire.edit = async (request, send) => {
      const reply = await send(request);
      return inputOf(request).IndexName ? { ...reply, body: '{"Items":[]}' } : reply;
    };
    expect(await inspect(store, 'acme')).toEqual({ status: 'present', count: 2 });
    expect(new Set(sent(store, 'Scan').map(({ ConsistentRead }) => ConsistentRead))).toEqual(new Set([true]));
    await erase(store, 'acme');
    expect(await ids(store)).toEqual(['acme-test/row-0']);
  });

  test.each([
    [{ index: 'byTennant' }, /no index named byTennant/],
    [{ attribute: 'orgId' }, /is tenantId, not orgId/],
  ])('stops at %j, with the mend', async (mistake, why) => {
    const store = await byAttribute({ tenantId: 'S' });
    const mistaken = { ...store, config: { ...store.config, ...mistake } };
    expect(await inspect(mistaken, 'acme')).toEqual({ status: 'unverifiable', why: expect.stringMatching(why) });
    await expect(erase(mistaken, 'acme')).rejects.toMatchObject({ errorClass: 'refused' });
  });
});

describe.each([undefined, { tenantId: 'S' }])('generationField, with index %j', (index) => {
  async function generations() {
    const store = await byAttribute(index, { generationField: 'gen' });
    const item = (id, gen) => ({ id: S(id), tenantId: S('acme'), ...(gen && { gen }) });
    await store.put([item('1n', N('1')), item('1s', S('1')), item('2n', N('2')), item('none')]);
    await store.seed('acme-test', 1);
    return { store, item };
  }

  test('erases one generation, and counts an item that names none as the first', async () => {
    const { store } = await generations();
    expect(await inspect(store, 'acme')).toEqual({ status: 'present', count: 3 });
    await erase(store, 'acme');
    expect(await inspect(store, 'acme')).toEqual({ status: 'absent' });
    expect(await ids(store)).toEqual(['2n', 'acme-test/row-0']);
  });

  test('will not guess at such an item in a later generation', async () => {
    const { store } = await generations();
    await erase(store, 'acme', { generation: 2 });
    expect(await ids(store)).toEqual(['1n', '1s', 'acme-test/row-0', 'none']);
    expect(await inspect(store, 'acme', { generation: 2 })).toMatchObject({ status: 'unverifiable' });
  });

  test("D9: the table refuses a stale worker's delete of the next generation's item", async () => {
    const { store, item } = await generations();
    await withEraser(store, 'acme', async (eraser) => {
      const page = await eraser.list(undefined, 100, NEVER);
      await store.put([item('1n', N('2'))]);
      await page.erase(NEVER);
    });
    expect(await ids(store)).toEqual(['1n', '2n', 'acme-test/row-0']);
  });
});

describe('the survey', () => {
  test('each Region of a global table is a place, and one that the catalog lacks is drift', async () => {
    const region = 'eu-west-1';
    const store = await byKey({ replicas: [{ region }] });
    await Promise.all([store.seed('acme', 3), store.seed('acme-test', 2)]);
    const neighbour = await store.dump('acme-test');
    await store.send('updateTable', { ReplicaUpdates: [{ Create: { RegionName: region } }] });

    expect(await drift(store, 'acme')).toEqual([]);
    const unnamed = { ...store, config: { ...store.config, replicas: undefined } };
    expect(await drift(unnamed, 'acme')).toMatchObject([{ match: `dynamodb:${store.config.table}@${region}` }]);

    store.wire.requests.length = 0;
    expect(await erase(store, 'acme', { replica: region })).toMatchObject({ deleted: 3 });
    expect(await inspect(store, 'acme', { replica: region })).toEqual({ status: 'absent' });
    expect(store.wire.requests.every(({ headers }) => headers.authorization.includes(`/${region}/`))).toBe(true);
    expect(await store.all(region)).toEqual(neighbour);
  });
});

describe('permissions', () => {
  test("an inspector's session changes nothing", async () => {
    const store = await byKey();
    const [place] = dynamoDbKind.places(store.config);
    const client = new DynamoDBClient(
      await sessionFor(store.config, { place, access: 'inspect', home: HOME, subject: subjectOf('acme') }),
    );
    const [TableName, Key] = [store.config.table, { pk: S('TENANT#acme'), sk: S('x') }];
    for (const command of [
      new DeleteItemCommand({ TableName, Key }),
      new PutItemCommand({ TableName, Item: Key }),
      new BatchWriteItemCommand({ RequestItems: { [TableName]: [{ DeleteRequest: { Key } }] } }),
    ]) {
      await expect(client.send(command)).rejects.toMatchObject({ name: 'AccessDeniedException' });
    }
  });

  test.each([
    ['partitionKey', 'erase'],
    ['partitionKey', 'inspect'],
    ['partitionKeyPrefix', 'erase'],
    ['partitionKeyPrefix', 'inspect'],
    ['attribute with an index', 'erase'],
  ])('by %s, every action granted to %s is needed', async (name, access) => {
    const store = await STORES[name]();
    const run = async () => {
      await store.seed('acme', 1);
      const listed = { pages: 1, page: async () => ['[["pk","S","gone"],["sk","S","gone"]]'] };
      const fromListing = (...args) => erase(...args, name === 'partitionKey' ? {} : { listed });
      const steps = access === 'erase' ? [erase, erase, fromListing] : [inspect, coverage];
      for (const step of steps) await step(store, 'acme');
    };
    const [place] = dynamoDbKind.places(store.config);
    const granted = dynamoDbKind
      .statements(store.config, { place, access, home: HOME })
      .flatMap(({ actions }) => actions);
    // The emulator does not ask for a table's key.
    for (const action of granted.filter((each) => each !== 'kms:Decrypt')) {
      store.wire.editPolicy = without(action);
      await expect(run(), action).rejects.toMatchObject({ errorClass: 'access-denied' });
    }
  });
});
