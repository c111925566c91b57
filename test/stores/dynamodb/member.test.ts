import { expect, test } from 'vitest';
import { dynamoDbKind } from '../../../lib/stores/dynamodb/kind.js';
import { conformance } from '../conformance.js';
import { erase, HOME, inspect, NEVER, withEraser } from '../harness.js';
import { linkedTo } from '../linked.js';
import { B, blocked, dynamoDbFixture, findings, N, operation, row, S, sent, tableOf } from './fixture.js';

const TENANTS = { attribute: 'tenants', member: '{tenant}' };
const list = (...ids) => ({ L: ids.map(S) });
const set = (...ids) => ({ SS: ids });
const user = (name, tenants) => row(`USER#${name}`, 'x', tenants && { tenants });
const FORMS = { set, list };

async function membersBy(store) {
  const items = await store.all();
  return Object.fromEntries(items.map(({ pk, tenants }) => [pk.S.slice(5), tenants?.SS?.toSorted() ?? tenants]));
}

for (const [name, form] of Object.entries(FORMS)) {
  conformance(`the members of a ${name}`, async () => {
    const itemOf = (id, name) => user(`${name}/${Buffer.from(id).toString('hex')}`, form(id, 'globex'));
    const store = await dynamoDbFixture(TENANTS, { itemOf });
    const holds = (id) => (item) => (item.tenants.SS ?? item.tenants.L.map(({ S }) => S)).includes(id);
    return { ...store, dump: async (id) => (await store.dump(id)).filter(holds(id)) };
  });
}

test('removes the id from sets and lists of any type, and nothing else', async () => {
  const store = await tableOf(TENANTS, [
    user('strings', set('7', '70', '007')),
    user('numbers', { NS: ['7', '70'] }),
    user('bytes', { BS: [B('7').B, B('70').B] }),
    user('last', set('7')),
    user('repeats', { L: [S('7'), S('a'), N('7'), { L: [S('7')] }, ...Array(25).fill(S('7')), S('70')] }),
    user('text', S('7')),
  ]);
  expect(await inspect(store, '7')).toEqual({ status: 'present', count: 5 });
  expect(await erase(store, '7')).toMatchObject({ deleted: 5 });
  expect(await membersBy(store)).toEqual({
    strings: ['007', '70'],
    numbers: { NS: ['70'] },
    bytes: { BS: [B('70').B] },
    last: undefined,
    repeats: { L: [S('a'), { L: [S('7')] }, S('70')] },
    text: S('7'),
  });
  expect(await inspect(store, '7')).toEqual({ status: 'absent' });
});

test.each([
  ['a member is added to a set', set('acme', 'b'), set('acme', 'b', 'c'), ['b', 'c']],
  ['a list shifts', list('a', 'acme'), list('new', 'a', 'acme', 'z'), list('new', 'a', 'z')],
  ['another member takes its place', list('acme', 'b'), list('b'), list('b')],
  ['a set becomes a list', set('acme', 'b'), list('b', 'acme'), list('b')],
  ['a set becomes a text', set('acme'), S('acme'), S('acme')],
])('loses no other member if %s after the listing', async (_, listed, changed, left) => {
  const store = await tableOf(TENANTS, [user('ann', listed)]);
  await withEraser(store, 'acme', async (eraser) => {
    const page = await eraser.list(undefined, 10, NEVER);
    await store.put([user('ann', changed)]);
    await page.erase(NEVER);
  });
  expect(await membersBy(store)).toEqual({ ann: left });
});

test.each(Object.entries(FORMS))('does not bring back a deleted item with a %s', async (_, form) => {
  const store = await tableOf(TENANTS, [user('ann', form('acme')), user('bob', form('globex'))]);
  await withEraser(store, 'acme', async (eraser) => {
    const page = await eraser.list(undefined, 10, NEVER);
    await store.send('deleteItem', { Key: user('ann') });
    expect(await page.erase(NEVER)).toEqual({ deleted: 0, alreadyAbsent: 1 });
  });
  expect(await store.all()).toEqual([user('bob', form('globex'))]);
});

test('takes nothing more from a list when an update that landed is sent again', async () => {
  const store = await tableOf(TENANTS, [user('ann', list('acme', 'globex'))]);
  store.wire.edit = async (request, send) => {
    if (operation(request) === 'UpdateItem') await send(request);
    return send(request);
  };
  await erase(store, 'acme');
  expect(await membersBy(store)).toEqual({ ann: list('globex') });
});

test("removes a link's values, but for those that are shared", async () => {
  const members = ['P#1', 'P#2', 'P#joint', 'P#other', '1'];
  const store = await tableOf({ attribute: 'tenants', member: 'P#{projects.id}' }, [
    user('ann', set(...members)),
    user('bob', list(...members)),
  ]);
  await erase(store, 'acme', linkedTo(['1', '2'], ['joint']));
  expect(await membersBy(store)).toEqual({ ann: ['1', 'P#joint', 'P#other'], bob: list('P#joint', 'P#other', '1') });
});

test('keeps to the items of a key, which it queries', async () => {
  const flags = (...ids) => ({ on: { M: { tenants: set(...ids) } } });
  const items = ['FLAGS', 'OTHER'].map((pk) => row(pk, 'beta', flags('acme', 'globex')));
  const store = await tableOf({ partitionKey: 'FLAGS', attribute: 'on.tenants', member: '{tenant}' }, items);
  await erase(store, 'acme');
  expect(await store.all()).toEqual(expect.arrayContaining([row('FLAGS', 'beta', flags('globex')), items[1]]));
  expect(sent(store, 'Scan')).toEqual([]);
  expect(await findings(store, 'acme', { search: { hasErased: true } })).toHaveLength(1);
});

test('leaves a finding if the name of the set is misspelt, although a key places the item', async () => {
  const items = [row('FLAGS', 'beta', { enabledFor: set('acme') }), row('FLAGS', 'new')];
  const store = await tableOf({ partitionKey: 'FLAGS', attribute: 'enabledFor', member: '{tenant}' }, items);
  expect(await findings(store, 'acme')).toEqual([]);
  expect(await findings({ ...store, config: { ...store.config, attribute: 'enabled' } }, 'acme')).toEqual(['id:FLAGS']);
});

test('blocks on a key attribute, and on a declared item', async () => {
  const store = await tableOf(TENANTS, [user('ann', set('acme'))]);
  const byKey = { ...store, config: { ...store.config, attribute: 'sk' } };
  expect(await inspect(byKey, 'acme')).toEqual(blocked(/^sk is a key/));
  const isDeclared = (name) => name.endsWith(':USER#ann');
  expect(await inspect(store, 'acme', { isDeclared })).toEqual(blocked(/noTenantData declares/));
  await erase(store, 'acme', { isDeclared });
  expect(await membersBy(store)).toEqual({ ann: ['acme'] });
});

test('is granted no delete', () => {
  const [{ actions }] = dynamoDbKind.statements(
    { table: 'app', ...TENANTS },
    { place: {}, access: 'erase', home: HOME },
  );
  expect(actions).toEqual(['dynamodb:DescribeTable', 'dynamodb:UpdateItem', 'dynamodb:BatchGetItem', 'dynamodb:Scan']);
});
