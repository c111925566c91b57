import { describe, expect, test } from 'vitest';
import { dynamoDbKind } from '../../../lib/stores/dynamodb/kind.js';
import { without } from '../aws-access.js';
import {
  countShared,
  coverage,
  erase,
  HOME,
  inspect,
  NEVER,
  stored,
  subjectOf,
  valuesOf,
  withEraser,
  withLinkReader,
} from '../harness.js';
import { eraseWithRestarts, linkedTo } from '../linked.js';
import { blocked, findings, keys, N, peerIn, row, S, sent, tableOf } from './fixture.js';

const byAttribute = (id, n) => row(`${n}/${id}`, 'line', { ref: S(`O#${id}`) });
const TARGETS = {
  partitionKey: [{ partitionKey: 'O#{orders.id}' }, (id, n) => row(`O#${id}`, `${n}`)],
  partitionKeyPrefix: [{ partitionKeyPrefix: 'O#{orders.id}#' }, (id, n) => row(`O#${id}#${n}`, 'line')],
  attribute: [{ attribute: 'ref', value: 'O#{orders.id}' }, byAttribute],
  'attribute with an index': [{ attribute: 'ref', value: 'O#{orders.id}' }, byAttribute, { ref: 'S' }],
  'partitionKey with an index': [{ partitionKey: 'O#{orders.id}' }, byAttribute, { ref: 'S' }],
  'partitionKeyPrefix with an index': [
    { partitionKeyPrefix: 'O#{orders.id}#' },
    (id, n) => row(`${n}/${id}`, 'line', { ref: S(`O#${id}#${n}`) }),
    { ref: 'S' },
  ],
};

describe.each(Object.entries(TARGETS))('a link into %s', (_, [locator, itemOf, index]) => {
  const itemsOf = (ids, each) => ids.flatMap((id) => Array.from({ length: each }, (_, n) => itemOf(id, n)));
  const ids = (count) => Array.from({ length: count }, (_, n) => `o${n}`);

  test("erases the items of the tenant's values from any page, and leaves shared and other values", async () => {
    const store = await tableOf(locator, itemsOf(['joint', 'o1-b', 'O1', 'o100'], 2), { index });
    const others = await store.all();
    await store.put([...itemsOf(ids(20), 2), ...itemsOf(['big'], 23)]);
    const options = linkedTo([...ids(30), 'big'], ['joint']);

    expect(await inspect(store, 'acme', options)).toEqual({ status: 'present', count: 63 });
    expect(await eraseWithRestarts(store, 'acme', 19, options)).toBe(63);
    expect(await inspect(store, 'acme', options)).toEqual({ status: 'absent' });
    expect(await countShared(store, 'acme', options)).toBe(2);
    expect(await store.all()).toEqual(others);
    expect(await findings(store, 'acme', options)).toEqual([]);
  });

  test('queries each value, or scans once for them all', async () => {
    const store = await tableOf(locator, itemsOf([...ids(3), 'other'], 1), { index });
    await erase(store, 'acme', linkedTo(ids(40)));
    const queries = locator.partitionKey || (locator.attribute && index);
    expect([sent(store, 'Query').length, sent(store, 'Scan').length]).toEqual(queries ? [40, 0] : [0, 8]);
    expect(await store.all()).toEqual(itemsOf(['other'], 1));
  });
});

const WHOLE_VALUES = Object.entries(TARGETS).filter(([, [locator]]) => !locator.partitionKeyPrefix);

test.each(WHOLE_VALUES)('a link into %s takes hostile values as text', async (_, [locator, itemOf, index]) => {
  const itemsOf = (ids) => ids.map((id) => itemOf(id, 0));
  const store = await tableOf(locator, itemsOf(['other', '\uFFFD']), { index });
  const others = await store.all();
  const hostile = ['*', ':v0 OR #n0', 'a/b c\n', 'é\u0000', '0'];
  await store.put(itemsOf(hostile));
  expect(await erase(store, 'acme', linkedTo([...hostile, 'é'.repeat(1500), '\uD800']))).toMatchObject({ deleted: 5 });
  expect(await store.all()).toEqual(others);
});

describe('a link into a partition key', () => {
  const LINES = { partitionKey: 'O#{orders.id}' };

  test('queries several values at once, and goes on through pages of values that locate nothing', async () => {
    const store = await tableOf(LINES, [row('O#z', '1'), row('O#other', '1')]);
    let [inFlight, most] = [0, 0];
    store.wire.edit = (request, send) => {
      most = Math.max(most, ++inFlight);
      return send(request).finally(() => inFlight--);
    };
    const own = valuesOf([...Array.from({ length: 50 }, (_, n) => `a${n}`), 'z'], 20);
    const { sizes } = await erase(store, 'acme', { links: { own: () => own, found: () => own } });
    expect([sizes, most]).toEqual([[0, 0, 1], 16]);
    expect(await keys(store)).toEqual(['O#other 1']);
  });

  test('drops an unfinished value that has become shared', async () => {
    const store = await tableOf(LINES, [row('O#a', '1'), row('O#a', '2'), row('O#b', '1')]);
    const first = await withEraser(store, 'acme', (eraser) => eraser.list(undefined, 1, NEVER), linkedTo(['a', 'b']));
    await erase(store, 'acme', { ...linkedTo(['b'], ['a']), from: stored(first.next) });
    expect(await keys(store)).toEqual(['O#a 1', 'O#a 2']);
  });

  test('finds numeric keys exactly, and blocks on another spelling of a number', async () => {
    const numbers = ['7', '-5', '1.5', '9007199254740993', '9007199254740992', '8'];
    const items = numbers.map((pk) => ({ pk: N(pk), sk: S('x') }));
    const store = await tableOf({ partitionKey: '{orders.id}' }, items, { key: { pk: 'N', sk: 'S' } });
    const own = [...numbers.slice(0, 4), 'text', '1'.repeat(39)];
    expect(await erase(store, 'acme', linkedTo([...own, '008']))).toMatchObject({ deleted: 4 });
    expect(await keys(store)).toEqual(['8 x', '9007199254740992 x']);
    expect(await inspect(store, 'acme', linkedTo(own))).toEqual({ status: 'absent' });
    expect(await inspect(store, 'acme', linkedTo(['008']))).toEqual(blocked(/^pk .* is a number/));
  });

  test('erases in a replica', async () => {
    const region = 'eu-west-1';
    const store = await tableOf({ ...LINES, replicas: [{ region }] }, [row('O#a', '1'), row('O#b', '1')]);
    await store.send('updateTable', { ReplicaUpdates: [{ Create: { RegionName: region } }] });
    expect(await erase(store, 'acme', linkedTo(['a'], [], { replica: region }))).toMatchObject({ deleted: 1 });
    expect(await store.all(region)).toEqual([row('O#b', '1')]);
  });

  test('accounts for its keys, unless it is misspelt', async () => {
    const store = await tableOf({ partitionKey: 'T#{tenant}' }, [row('T#acme', '1'), row('T#acme#O#a/b', '1')]);
    const values = { 'lines/0': { own: ['a/b'] } };
    const beside = (partitionKey) =>
      findings(store, 'acme', { values, peers: { lines: peerIn(store, { partitionKey }) } });
    expect(await beside('T#{tenant}#O#{orders.id}')).toEqual([]);
    expect(await beside('T#{tenant}#0#{orders.id}')).toEqual(['T#{tenant}#*']);
  });

  test.each([
    ['O#{orders.id}', 'O#*', 'query'],
    ['{orders.id}#{tenant}', '*#acme', 'query'],
    ['T#{tenant}#{orders.id}', 'T#acme#*', 'iam'],
  ])('narrows the session of %s to %s, which leaves isolation to %s', (partitionKey, pattern, enforcedBy) => {
    const config = { kind: 'dynamodb', table: 'app', partitionKey };
    const request = { place: {}, access: 'erase', home: HOME, subject: subjectOf('acme') };
    expect(dynamoDbKind.statements(config, request)[1]).toMatchObject({
      actions: ['dynamodb:Query', 'dynamodb:BatchWriteItem', 'dynamodb:DeleteItem'],
      conditions: { 'ForAllValues:StringLike': { 'dynamodb:LeadingKeys': [pattern] } },
    });
    expect(dynamoDbKind.isolation(config)).toMatchObject({ enforcedBy });
  });
});

describe('whose an item is', () => {
  const of = (tenantId) => ({ tenantId: S(tenantId) });
  const beside = (store, peer, own, shared = []) => linkedTo(own, shared, { peers: { peer: peerIn(store, peer) } });

  test.each([
    ['a link', { partitionKey: 'O#{orders.id}' }],
    ['an alias', { partitionKey: 'O#{alias.order}' }],
  ])("blocks on an item that %s finds and another tenant's attribute claims", async (_, locator) => {
    const store = await tableOf(locator, [row('O#a', '1', of('acme')), row('O#a', '2'), row('O#a', '3', of('globex'))]);
    const subject = { ...subjectOf('acme'), aliases: { order: 'a' } };
    const { aws } = store;
    store.aws = (config, request) => aws(config, { ...request, subject });
    const options = { ...beside(store, { attribute: 'tenantId' }, ['a']), subject };
    const seen = await inspect(store, 'acme', options);
    expect(seen).toEqual(blocked(/^it leads.* 1 item that the locator \{tenant\} gives to a different tenant/));
    expect(seen.why).not.toContain('globex');
    expect(await erase(store, 'acme', options)).toMatchObject({ deleted: 2 });
    expect(await keys(store)).toEqual(['O#a 3']);
  });

  test("blocks on a value that is another tenant's key, unless the value is shared", async () => {
    const store = await tableOf({ partitionKey: '{orders.key}' }, [row('T#globex', '1'), row('T#acme', '1')]);
    const peer = { partitionKey: 'T#{tenant}' };
    expect(await inspect(store, 'acme', beside(store, peer, ['T#globex']))).toEqual(blocked(/different tenant/));
    expect(await inspect(store, 'acme', beside(store, peer, [], ['T#globex']))).toEqual({ status: 'absent' });
    await erase(store, 'acme', beside(store, peer, ['T#globex', 'T#acme']));
    expect(await keys(store)).toEqual(['T#globex 1']);
  });

  test('does not trust an index that lacks the attribute that shows the owner', async () => {
    const items = [row('1', 'x', { ref: S('a') }), row('2', 'x', { ref: S('a'), ...of('globex') })];
    const store = await tableOf({ attribute: 'ref', value: '{orders.id}' }, items, { index: { ref: 'S' } });
    await erase(store, 'acme', beside(store, { attribute: 'tenantId' }, ['a']));
    expect(await keys(store)).toEqual(['2 x']);
  });

  test('spares an item that another tenant took after it was listed', async () => {
    const store = await tableOf({ partitionKey: 'O#{orders.id}' }, [row('O#a', '1'), row('O#a', '2')]);
    const race = async (eraser) => {
      const page = await eraser.list(undefined, 10, NEVER);
      await store.put([row('O#a', '2', of('globex'))]);
      return page.erase(NEVER);
    };
    const erased = await withEraser(store, 'acme', race, beside(store, { attribute: 'tenantId' }, ['a']));
    expect([erased.deleted, await keys(store)]).toEqual([1, ['O#a 2']]);
  });

  test.each([
    ['a bare id, which the key does not fit', { partitionKey: '{tenant}' }],
    ["a prefix that reads the link's own fixed text as an id", { partitionKeyPrefix: '{tenant}#' }],
    ['a resource with set', { attribute: 'tenantId', set: { tenantId: null } }],
    ['a resource whose where the item fails', { attribute: 'tenantId', where: { type: 'Org' } }],
    ['a resource of another table', { attribute: 'tenantId', table: 'another' }],
  ])('sees no other owner in %s', async (_, peer) => {
    const store = await tableOf({ partitionKey: 'O#{orders.id}' }, [row('O#a', '1', of('globex')), row('O#b', '1')]);
    expect(await inspect(store, 'acme', beside(store, peer, ['a']))).toEqual({ status: 'present', count: 1 });
    await erase(store, 'acme', beside(store, peer, ['a']));
    expect(await keys(store)).toEqual(['O#b 1']);
  });

  test('blocks on items that are retained, declared, or of a later generation', async () => {
    const store = await tableOf({ partitionKey: 'O#{orders.id}' }, [row('O#a', '1', { ...of('acme'), gen: N('2') })]);
    const retain = { for: '7y', approvedBy: 'Legal', inaccessibleBecause: 'No sign-in' };
    for (const [options, why] of [
      [beside(store, { attribute: 'tenantId', retain }, ['a']), /peer must keep/],
      [beside(store, { attribute: 'tenantId', generationField: 'gen' }, ['a']), /different tenant/],
      [linkedTo(['a'], [], { isDeclared: (name) => name.endsWith(':O#a') }), /noTenantData declares/],
    ]) {
      expect(await inspect(store, 'acme', options)).toEqual(blocked(why));
      await erase(store, 'acme', options);
    }
    expect(await keys(store)).toEqual(['O#a 1']);
  });

  test('leaves an item whose own key is a shared value, although another link finds it', async () => {
    const items = ['ann', 'bob'].map((pk) => ({ pk: S(pk), home: S('p1') }));
    const store = await tableOf({ attribute: 'home', value: '{projects.id}' }, items, { key: { pk: 'S' } });
    const peers = { users: peerIn(store, { partitionKey: '{members.user}' }) };
    const options = linkedTo(['p1'], [], { peers, values: { 'users/0': { own: ['ann'], shared: ['bob'] } } });
    await erase(store, 'acme', options);
    expect(await inspect(store, 'acme', options)).toEqual({ status: 'absent' });
    expect(await store.all()).toEqual([items[1]]);
  });
});

describe("a link's source", () => {
  function readAll(store, read, options?) {
    const pass = async (reader) => {
      const values = [];
      let cursor;
      do {
        const page = await read(reader, cursor);
        values.push(...page.values);
        cursor = stored(page.next);
      } while (cursor !== undefined);
      return values;
    };
    return withLinkReader(store, 'acme', pass, options);
  }
  const collect = (store, field, input?) =>
    readAll(store, (reader, cursor) => reader.collect({ resource: 'it', field, way: 0, input }, cursor, NEVER));
  const collected = async (store, field) => (await collect(store, field)).map(({ value }) => value).sort();
  const held = async (store, field, candidates, options?) => {
    const source = { resource: 'it', field };
    const read = (reader, cursor) => reader.heldByOthers(source, valuesOf(candidates, 1), cursor, NEVER);
    return (await readAll(store, read, options)).filter((value) => candidates.includes(value)).sort();
  };
  const MEMBERS = { partitionKey: 'T#{tenant}' };

  test("gives the strings and numbers of the tenant's items, those in sets, lists and keys too", async () => {
    const values = [S('a'), N('9007199254740993'), { SS: ['b', 'c'] }, { NS: ['1'] }, { L: [S('d'), N('2'), S('')] }];
    const store = await tableOf(MEMBERS, [
      ...[...values, { NULL: true }, S('')].map((user, n) => row('T#acme', `${n}`, { user })),
      row('T#acme', '7'),
      row('T#acme-test', '8', { user: S('z') }),
    ]);
    expect(await collected(store, 'user')).toEqual(['1', '2', '9007199254740993', 'a', 'b', 'c', 'd']);
    expect(await collected(store, 'sk')).toEqual([...'01234567']);
    expect(await collected(store, 'constructor')).toEqual([]);
  });

  test('blocks on a value that has no text', async () => {
    const store = await tableOf(MEMBERS, [row('T#acme', '1', { user: { L: [{ M: { id: S('a') } }] } })]);
    await expect(collect(store, 'user')).rejects.toMatchObject({ message: expect.stringContaining('{it.user}') });
  });

  test('says which value located each item of a linked source', async () => {
    const items = ['a', 'b'].map((id) => row(`P#${id}#1`, 'x', { blob: S(`blob-${id}`) }));
    const store = await tableOf({ partitionKeyPrefix: 'P#{projects.id}#' }, items);
    expect(await collect(store, 'blob', valuesOf(['a']))).toEqual([{ value: 'blob-a', via: 'a' }]);
  });

  test('finds, with consistent reads, the values that the locator gives to another tenant too', async () => {
    const store = await tableOf(MEMBERS, [
      row('T#acme', '1', { user: { SS: ['ann', 'bob', 'cy'] } }),
      row('T#globex', '1', { user: { SS: ['bob', 'di'] } }),
      row('AUDIT#1', '1', { user: S('cy') }),
    ]);
    expect(await held(store, 'user', ['ann', 'bob', 'cy'])).toEqual(['bob']);
    expect(sent(store, 'Scan').map(({ ConsistentRead }) => ConsistentRead)).toEqual([true]);
  });

  test("does not take a link's fixed text for another tenant's id", async () => {
    const items = ['acme#1', 'U#ann'].map((pk) => row(pk, 'x', { user: S('ann') }));
    const store = await tableOf({ partitionKeyPrefix: '{tenant}#' }, [
      ...items,
      row('globex#1', 'x', { user: S('bob') }),
    ]);
    const peers = { users: peerIn(store, { partitionKey: 'U#{it.user}' }) };
    expect(await held(store, 'user', ['ann', 'bob'], { peers })).toEqual(['bob']);
  });

  test('passes sharing down from a linked source', async () => {
    const items = ['own', 'joint', 'other'].map((id) => row(`U#${id}`, '1', { avatar: S(`${id}.png`) }));
    const store = await tableOf({ partitionKey: 'U#{members.user}' }, items);
    const avatars = ['own.png', 'joint.png', 'other.png'];
    expect(await held(store, 'avatar', avatars, linkedTo(['own'], ['joint']))).toEqual(['joint.png', 'other.png']);
  });

  test("does not take an item that another link gives to the tenant for someone else's", async () => {
    const items = ['own', 'guest', 'joint', 'other'].map((id) => row(`U#${id}`, '1', { avatar: S(`${id}.png`) }));
    const store = await tableOf({ partitionKey: 'U#{members.user}' }, items);
    const peers = { guests: peerIn(store, { partitionKey: 'U#{invites.user}' }) };
    const options = linkedTo(['own'], [], { peers, values: { 'guests/0': { own: ['guest'], shared: ['joint'] } } });
    const avatars = ['own.png', 'guest.png', 'joint.png', 'other.png'];
    expect(await held(store, 'avatar', avatars, options)).toEqual(['joint.png', 'other.png']);
  });

  test('does not scan for values that name the tenant', async () => {
    const store = await tableOf({ partitionKeyPrefix: 'T#{tenant}#' }, [row('T#acme#1', 'x'), row('T#globex#1', 'x')]);
    expect(await held(store, 'pk', ['T#acme#1', 'T#acme#2'])).toEqual([]);
    expect(sent(store, 'Scan')).toEqual([]);
    expect(await held(store, 'pk', ['T#acme#1', 'T#globex#1'])).toEqual(['T#globex#1']);
  });

  test("is proven only if some tenant's item has each linked field", async () => {
    const store = await tableOf(MEMBERS, [row('T#globex', '1', { user: S('a') }), row('X', '1', { usr: S('a') })]);
    await store.put([row('T#globex', '2', { ids: { SS: ['a'] }, gone: { NULL: true } })]);
    const unproven = async (...fields) => (await coverage(store, 'acme', { linkedFields: { it: fields } })).unproven;
    expect(await unproven('user', 'sk', 'ids', 'gone')).toEqual({});
    expect(await unproven('user', 'usr')).toEqual({ it: expect.stringContaining('named usr.') });
  });
});

describe('where', () => {
  test('keeps to the items that have every value, in a key or an attribute', async () => {
    const where = { sk: 'PROFILE', kind: 1, live: true, parent: null };
    const match = { kind: N('1'), live: { BOOL: true } };
    const store = await tableOf({ partitionKeyPrefix: 'T#{tenant}#', where }, [
      row('T#acme#1', 'OTHER', match),
      row('T#acme#2', 'PROFILE', { ...match, kind: N('2') }),
      row('T#acme#3', 'PROFILE', { ...match, live: S('true') }),
      row('T#acme#4', 'PROFILE', { ...match, parent: S('x') }),
      row('T#globex#1', 'PROFILE', match),
    ]);
    const others = await store.all();
    await store.put([
      row('T#acme#5', 'PROFILE', match),
      row('T#acme#6', 'PROFILE', { ...match, parent: { NULL: true } }),
    ]);
    expect(await inspect(store, 'acme')).toEqual({ status: 'present', count: 2 });
    await erase(store, 'acme');
    expect(await store.all()).toEqual(others);
  });

  test('leaves the items unaccounted for if a value is misspelt', async () => {
    const store = await tableOf({ partitionKey: 'T#{tenant}', where: { sk: 'PROFIL' } }, [row('T#acme', 'PROFILE')]);
    expect(await findings(store, 'acme')).toEqual(['T#{tenant}']);
  });
});

describe('set', () => {
  const PAYERS = { partitionKey: 'T#{tenant}', set: { name: 'erased', age: 0, email: null } };
  const person = { name: S('Ann'), age: N('40'), email: S('ann@example.com'), total: N('5') };
  const overwritten = { name: S('erased'), age: N('0'), total: N('5') };

  test('overwrites and removes attributes, and then finds nothing left to do', async () => {
    const store = await tableOf(PAYERS, [row('T#acme', '1', person), row('T#acme-test', '1', person)]);
    await store.put([row('T#acme', '2', { ...overwritten, email: person.email }), row('T#acme', '3', overwritten)]);
    expect(await inspect(store, 'acme')).toEqual({ status: 'present', count: 2 });
    expect(await eraseWithRestarts(store, 'acme', 1)).toBe(2);
    expect(await inspect(store, 'acme')).toEqual({ status: 'absent' });
    const expected = [...[...'123'].map((sk) => row('T#acme', sk, overwritten)), row('T#acme-test', '1', person)];
    expect(await store.all()).toEqual(expect.arrayContaining(expected));
    expect(await findings(store, 'acme', { search: { hasErased: true } })).toEqual([]);
  });

  test('does not bring back an item that was deleted after it was listed', async () => {
    const store = await tableOf(PAYERS, [row('T#acme', '1', person), row('T#globex', '1', person)]);
    await withEraser(store, 'acme', async (eraser) => {
      const page = await eraser.list(undefined, 10, NEVER);
      await store.send('deleteItem', { Key: row('T#acme', '1') });
      expect(await page.erase(NEVER)).toEqual({ deleted: 0, alreadyAbsent: 1 });
    });
    expect(await store.all()).toEqual([row('T#globex', '1', person)]);
  });

  test("detaches a neighbour's item from a linked value", async () => {
    const items = ['p1', 'p2'].map((id) => row('T#globex', id, { last: S(id) }));
    const store = await tableOf({ attribute: 'last', value: '{projects.id}', set: { last: null } }, items);
    const options = linkedTo(['p1'], [], { peers: { own: peerIn(store, { partitionKey: 'T#{tenant}' }) } });
    expect(await inspect(store, 'acme', options)).toEqual({ status: 'present', count: 1 });
    await erase(store, 'acme', options);
    expect(await store.all()).toEqual([row('T#globex', 'p1'), items[1]]);
  });

  test('blocks on a key attribute, and does not prove a misspelt one', async () => {
    const store = await tableOf({ ...PAYERS, set: { sk: 'erased' } }, [row('T#acme', '1', person)]);
    expect(await inspect(store, 'acme')).toEqual(blocked(/^sk is part of the key/));
    await expect(erase(store, 'acme')).rejects.toMatchObject({ errorClass: 'refused' });
    const misspelt = { ...store, config: { ...store.config, set: { emial: null } } };
    expect((await coverage(misspelt, 'acme')).unproven).toEqual({ it: expect.stringContaining('named emial') });
  });

  test('needs UpdateItem, and is granted no delete', async () => {
    const store = await tableOf(PAYERS, [row('T#acme', '1', person)]);
    const granted = dynamoDbKind.statements(store.config, { place: {}, access: 'erase', home: HOME });
    expect(JSON.stringify(granted)).not.toMatch(/DeleteItem|BatchWriteItem/);
    store.wire.editPolicy = without('dynamodb:UpdateItem');
    await expect(erase(store, 'acme')).rejects.toMatchObject({ errorClass: 'access-denied' });
  });
});
