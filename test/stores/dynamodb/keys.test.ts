import { describe, expect, test } from 'vitest';
import { sessionPolicy } from '../../../lib/aws/store-sessions.js';
import { checkCatalog } from '../../../lib/catalog/check.js';
import { dynamoDbKind } from '../../../lib/stores/dynamodb/kind.js';
import { conformance } from '../conformance.js';
import { coverage, erase, HOME, inspect, NEVER, subjectOf, withEraser } from '../harness.js';
import { eraseWithRestarts, linkedTo } from '../linked.js';
import { blocked, dynamoDbFixture, findings, keys, N, peerIn, row, S, sent, tableOf } from './fixture.js';

const INVERTED = { sk: 'S', pk: 'S' };
const bySort = (id, name) => row(`USER#${name}`, `T#${id}`);

/** Each locator, its items, what its eraser reads by, and its index. */
const LOCATORS = {
  shards: [{ partitionKey: '{tenant}-{0..9}' }, (id, name, n) => row(`${id}-${n % 10}`, name), 'Query'],
  'a sharded prefix': [
    { partitionKeyPrefix: '{00..15}#{tenant}#' },
    (id, name, n) => row(`${String(n % 16).padStart(2, '0')}#${id}#${name}`, 'x'),
    'Scan',
  ],
  sortKey: [{ sortKey: 'T#{tenant}' }, bySort, 'Scan'],
  'sortKey with an inverted index': [{ sortKey: 'T#{tenant}' }, bySort, 'Query', INVERTED],
  sortKeyPrefix: [{ sortKeyPrefix: 'T#{tenant}#' }, (id, name) => row(`USER#${name}`, `T#${id}#role`), 'Scan'],
  'sortKeyPrefix in a fixed partition': [
    { partitionKey: 'EVENTS', sortKeyPrefix: '{tenant}#' },
    (id, name) => row('EVENTS', `${id}#${name}`),
    'Query',
  ],
  'both keys of an index': [
    { partitionKey: 'DUE#{0..1}', sortKeyPrefix: '{tenant}#' },
    (id, name, n) => row(`JOB#${name}`, `${id}`, { due: S(`DUE#${n % 2}`), at: S(`${id}#${name}`) }),
    'Query',
    { due: 'S', at: 'S' },
  ],
  'a nested attribute': [
    { attribute: 'meta.tenantId' },
    (id, name) => row(`DOC#${name}`, id, { meta: { M: { tenantId: S(id) } } }),
    'Scan',
  ],
};

for (const [name, [locator, itemOf, reads, index]] of Object.entries(LOCATORS)) {
  const create = () => dynamoDbFixture(locator, { itemOf, index });
  conformance(`a table by ${name}`, create);

  test(`a table by ${name} is erased by ${reads}`, async () => {
    const store = await create();
    await Promise.all([store.seed('acme', 12), store.seed('acme-1', 2)]);
    const neighbour = await store.dump('acme-1');
    await erase(store, 'acme');
    expect(['Query', 'Scan'].filter((each) => sent(store, each).length > 0)).toEqual([reads]);
    expect(await store.all()).toEqual(neighbour);
  });
}

test('a folded id finds the keys that a data layer wrote, and no others', async () => {
  const locator = { partitionKey: '$app#orgid_{tenant|lower}', sortKeyPrefix: '$task_1#' };
  const items = ['org_2nxacme', 'org_2nxacme2', 'org_2NxAcme'].map((id) => row(`$app#orgid_${id}`, '$task_1#id_1'));
  const store = await tableOf(locator, items);
  await erase(store, 'org_2NxAcme');
  expect(await keys(store)).toEqual(['$app#orgid_org_2NxAcme $task_1#id_1', '$app#orgid_org_2nxacme2 $task_1#id_1']);
});

describe('shards', () => {
  test('are each queried once, from any page, and none outside the range', async () => {
    const items = [0, 17, 17, 39, 40].map((shard, n) => row(`acme-${shard}`, `${n}`));
    const store = await tableOf({ partitionKey: '{tenant}-{0..39}' }, items);
    expect(await inspect(store, 'acme')).toEqual({ status: 'present', count: 4 });
    expect(sent(store, 'Query')).toHaveLength(40);
    expect(await eraseWithRestarts(store, 'acme', 1)).toBe(4);
    expect(await keys(store)).toEqual(['acme-40 4']);
    expect(await findings(store, 'acme')).toHaveLength(1);
  });

  test("are queried for each of a link's values", async () => {
    const items = ['a', 'b:c', 'other'].flatMap((id) => [0, 1, 2].map((shard) => row(`O#${id}#${shard}`, 'x')));
    const store = await tableOf({ partitionKey: 'O#{orders.id}#{0..2}' }, items);
    expect(await eraseWithRestarts(store, 'acme', 1, linkedTo(['a', 'b:c'], ['other']))).toBe(6);
    expect(await keys(store)).toEqual(['O#other#0 x', 'O#other#1 x', 'O#other#2 x']);
    expect(sent(store, 'Scan')).toEqual([]);
  });

  const statementsFor = (partitionKey, tenantId, table = 'app') =>
    dynamoDbKind.statements(
      { kind: 'dynamodb', table, partitionKey },
      { place: {}, access: 'erase', home: HOME, subject: subjectOf(tenantId) },
    );
  const leadingKeys = (...args) =>
    statementsFor(...args)[1].conditions['ForAllValues:StringLike']['dynamodb:LeadingKeys'];

  test('are listed in the session policy, or become a pattern where they would not fit', () => {
    expect(leadingKeys('{tenant}-{0..2}', 'acme')).toEqual(['acme-0', 'acme-1', 'acme-2']);
    expect(leadingKeys('{tenant}#{000..999}', 'acme')).toEqual(['acme#???']);
    for (let length = 1; length <= 128; length++) {
      const statements = statementsFor('{tenant}#{orders.id}#{0..9}', 'a'.repeat(length), 't'.repeat(255));
      expect(sessionPolicy(statements).length).toBeLessThanOrEqual(2048);
    }
  });
});

describe('a sort key', () => {
  const MEMBERSHIPS = [
    row('U#ann', 'PROFILE'),
    row('U#ann', 'T#acme'),
    row('U#ann', 'T#globex'),
    row('U#bob', 'T#acme'),
  ];

  test("keeps to a part of the tenant's partition", async () => {
    const items = [row('T#acme', 'DOC#1'), row('T#acme', 'INVOICE#1'), row('T#globex', 'DOC#1')];
    const store = await tableOf({ partitionKey: 'T#{tenant}', sortKeyPrefix: 'DOC#' }, items);
    await erase(store, 'acme');
    expect(await keys(store)).toEqual(['T#acme INVOICE#1', 'T#globex DOC#1']);
    expect(sent(store, 'Query')[0].KeyConditionExpression).toContain('begins_with');
  });

  test('names the tenant in the partitions of a link', async () => {
    const store = await tableOf({ partitionKey: 'U#{members.id}', sortKey: 'T#{tenant}' }, MEMBERSHIPS);
    await erase(store, 'acme', linkedTo(['ann']));
    expect(await keys(store)).toEqual(['U#ann PROFILE', 'U#ann T#globex', 'U#bob T#acme']);
    expect(sent(store, 'Scan')).toEqual([]);
  });

  test('holds a link in a fixed partition, where shared values stay', async () => {
    const items = [...['ann', 'bob', 'cy'].map((id) => row('USERS', `U#${id}`)), row('OTHERS', 'U#ann')];
    const store = await tableOf({ partitionKey: 'USERS', sortKey: 'U#{members.id}' }, items);
    await erase(store, 'acme', linkedTo(['ann'], ['bob']));
    expect(await keys(store)).toEqual(['OTHERS U#ann', 'USERS U#bob', 'USERS U#cy']);
  });

  test.each([{ sortKey: 'T#{tenant}' }, { partitionKeyPrefix: 'U#', sortKey: 'T#{tenant}' }])(
    "shows that an item in a link's partition is another tenant's: %j",
    async (peer) => {
      const store = await tableOf({ partitionKey: 'U#{members.id}' }, MEMBERSHIPS);
      const options = linkedTo(['ann'], [], { peers: { members: peerIn(store, peer) } });
      expect(await inspect(store, 'acme', options)).toEqual(blocked(/different tenant/));
      await erase(store, 'acme', options);
      expect(await keys(store)).toEqual(['U#ann T#globex', 'U#bob T#acme']);
    },
  );

  test("blocks both tenants on an item with one in each key, and takes no plain word for a tenant's id", async () => {
    const items = [row('T#globex', 'T#acme'), row('U#ann', 'T#acme'), row('T#globex', 'PROFILE')];
    const store = await tableOf({ sortKey: 'T#{tenant}' }, items);
    const byPartition = { ...store, config: peerIn(store, { partitionKey: 'T#{tenant}' }) };
    for (const [tenant, own, peer] of [
      ['acme', store, byPartition],
      ['globex', byPartition, store],
    ]) {
      const options = { peers: { peer: peer.config } };
      expect(await inspect(own, tenant, options)).toEqual(blocked(/^it finds at least 1 .* peer gives to a different/));
      await erase(own, tenant, options);
    }
    expect(await keys(store)).toEqual(['T#globex T#acme']);
    const peers = { peer: peerIn(store, { sortKey: '{tenant}' }) };
    await store.put([row('T#initech', 'PROFILE')]);
    expect(await inspect(byPartition, 'initech', { peers })).toEqual({ status: 'present', count: 1 });
  });

  test('can be a number, which has no prefix', async () => {
    const items = ['7', '70'].map((id) => ({ pk: S('TENANTS'), sk: N(id) }));
    const store = await tableOf({ partitionKey: 'TENANTS', sortKey: '{tenant}' }, items, { key: { pk: 'S', sk: 'N' } });
    const byPrefix = { ...store, config: peerIn(store, { sortKeyPrefix: '{tenant}#' }) };
    expect(await inspect(byPrefix, '7')).toEqual(blocked(/has no prefix. Use sortKey\./));
    await erase(store, '7');
    expect(await keys(store)).toEqual(['TENANTS 70']);
  });

  test('blocks in a table that has none', async () => {
    const store = await tableOf({ sortKey: '{tenant}' }, [{ pk: S('acme') }], { key: { pk: 'S' } });
    expect(await inspect(store, 'acme')).toEqual(blocked(/has no sort key/));
    await expect(erase(store, 'acme')).rejects.toMatchObject({ errorClass: 'refused' });
  });
});

describe('C6: a name with dots', () => {
  const nested = (tenantId, more = {}) => ({ meta: { M: { tenantId: S(tenantId), ...more } } });

  test('means the attribute of that name, and where there is none, the path into maps', async () => {
    const store = await tableOf({ attribute: 'meta.tenantId' }, [
      row('flat', 'x', { 'meta.tenantId': S('acme') }),
      row('nested', 'x', nested('acme')),
      row('both', 'x', { 'meta.tenantId': S('globex'), ...nested('acme') }),
      row('text', 'x', { meta: S('acme') }),
    ]);
    await erase(store, 'acme');
    expect(await keys(store)).toEqual(['both x', 'text x']);
  });

  test('spares an item that passed to another tenant after it was listed', async () => {
    const store = await tableOf({ attribute: 'meta.tenantId' }, [row('1', 'x', nested('acme'))]);
    await withEraser(store, 'acme', async (eraser) => {
      const page = await eraser.list(undefined, 10, NEVER);
      await store.put([row('1', 'x', nested('globex'))]);
      expect(await page.erase(NEVER)).toEqual({ deleted: 0, alreadyAbsent: 0 });
    });
    expect(await keys(store)).toEqual(['1 x']);
  });

  test('reaches into maps in where and set too', async () => {
    const locator = {
      sortKey: '{tenant}',
      where: { 'meta.kind': 'payer' },
      set: { 'meta.name': 'erased', 'meta.mail': null },
    };
    const payer = { kind: S('payer'), name: S('Ann'), mail: S('ann@example.com') };
    const neighbour = row('2', 'globex', nested('globex', payer));
    const store = await tableOf(locator, [row('1', 'acme', nested('acme', payer)), neighbour]);
    await erase(store, 'acme');
    const overwritten = row('1', 'acme', nested('acme', { kind: payer.kind, name: S('erased') }));
    expect(await store.all()).toEqual(expect.arrayContaining([overwritten, neighbour]));
    expect(await inspect(store, 'acme')).toEqual({ status: 'absent' });
  });

  test('that leads through a list finds nothing, and leaves its items unaccounted for', async () => {
    const store = await tableOf({ attribute: 'meta.tenantId' }, [
      row('DOC#1', 'x', { meta: { L: [nested('acme').meta] } }),
    ]);
    expect(await coverage(store, 'acme')).toMatchObject({ findings: [{ count: 1 }], own: {} });
  });
});

describe('the catalog', () => {
  const retain = { for: '7y', approvedBy: 'Legal', inaccessibleBecause: 'No sign-in.' };
  const check = (...locators) =>
    checkCatalog({
      policy: { gracePeriod: '1d', auditRetention: '1y' },
      resources: Object.fromEntries(locators.map((each, n) => [`r${n}`, { kind: 'dynamodb', table: 'app', ...each }])),
    });

  test.each([
    [[{ partitionKey: 'TENANTS', sortKey: 'PROFILE' }], /has no \{tenant\}/],
    [[{ sortKeyPrefix: 'T#{tenant}' }], /must be followed by/],
    [[{ sortKey: '{tenant}', sortKeyPrefix: '{tenant}#' }], /cannot be used with sortKey/],
    [[{ sortKey: '{tenant}', attribute: 'org' }], /cannot be used with sortKey/],
    [[{ partitionKey: '{tenant}{0..9}' }], /has nothing between/],
    [[{ partitionKey: '{tenant}-{0..9}' }, { partitionKey: '{tenant}' }], /another tenant's data/],
    [[{ member: '{tenant}' }], /needs attribute/],
    [[{ attribute: 'orgs', member: '{tenant}', set: { a: 1 } }], /cannot be used with set/],
    [[{ attribute: 'orgs', member: '{tenant}', index: 'byOrg' }], /cannot find the members/],
    [[{ table: 'orders-{tenant}', partitionKey: '{tenant}' }], /deleted whole/],
    [[{ table: 'orders-{tenat}' }], /did you mean \{tenant\}/],
    [[{ table: 'orders/{tenant}' }], /must be the name of a table/],
    [[{ table: 'orders-{tenant}-{0..3}' }], /cannot take a range/],
    [[{ attribute: 'org' }, { table: 'orders-{r0.id}' }], /cannot hold a link/],
    [[{ table: 'orders-{tenant}' }, { table: 'orders-{tenant}-old' }], /another tenant's data/],
    [[{ partitionKey: 'T#{tenant}', retain }, { sortKey: 'T#{tenant}' }], /could erase early/],
    [
      [{ partitionKey: 'T#{tenant}', sortKeyPrefix: 'INV#', retain }, { partitionKey: 'T#{tenant}' }],
      /would erase what/,
    ],
  ])('refuses %j', (locators, why) => {
    expect(() => check(...locators)).toThrow(why);
  });

  test('lets sort keys part what is retained from what is not', () => {
    const [invoices, documents] = ['INV#', 'DOC#'].map((sortKeyPrefix) => ({
      partitionKey: 'T#{tenant}',
      sortKeyPrefix,
    }));
    expect(Object.keys(check({ ...invoices, retain }, documents).resources)).toEqual(['r0', 'r1']);
  });

  test('tells each locator from the others', () => {
    const locators = [
      { partitionKey: '{tenant}' },
      { sortKey: '{tenant}' },
      { partitionKey: '{tenant}', sortKey: 'A' },
      { partitionKey: '{tenant}', sortKeyPrefix: 'A' },
      { partitionKey: 'A', sortKey: '{tenant}' },
      { attribute: 'org' },
      { attribute: 'org', member: '{tenant}' },
    ];
    const identities = locators.map((each) => JSON.stringify(dynamoDbKind.identity({ table: 'app', ...each }, {})));
    expect(new Set(identities).size).toBe(locators.length);
  });
});
