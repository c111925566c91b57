import { describe, expect, test } from 'vitest';
import { checkCatalog } from '../../../lib/catalog/check.js';
import { addressesIn, leadTo } from '../../../lib/stores/named/addresses.js';
import { NO_WAITS } from '../../support/world.js';
import { conformance } from '../conformance.js';
import { erase, inspect } from '../harness.js';
import { namedFixture, SERVICES } from './fixture.js';

for (const kind of Object.keys(SERVICES)) conformance(kind, () => namedFixture(kind));

describe('a locator is refused', () => {
  test.each([
    [{ kind: 'secrets' }, /needs prefix or name/],
    [{ kind: 'stack', name: '{tenant}' }, /could be any stack/],
    [{ kind: 'stack', name: 'tenant_{tenant}' }, /no stack's name can have/],
    [{ kind: 'parameters', prefix: 'tenants/{tenant}/' }, /must start with \//],
    [{ kind: 'log-groups', prefix: '/tenants/{tenant}' }, /prefix/],
  ])('%o', (it, message) => expect(() => checkCatalog({ policy: NO_WAITS, resources: { it } })).toThrow(message));
});

test('a prefix that holds a retained one is refused, though only one of them states its Region', () => {
  const retain = { for: '7y', approvedBy: 'finance', inaccessibleBecause: 'Nothing reads it.' };
  const all = { kind: 'secrets', prefix: 'tenants/{tenant}/' };
  const tax = { ...all, prefix: 'tenants/{tenant}/tax/', region: 'us-east-1', retain };
  expect(() => checkCatalog({ policy: NO_WAITS, resources: { all, tax } })).toThrow(/would erase what tax retains/);
});

test('a tenant without the secret of one name is absent', async () => {
  const store = await namedFixture('secrets');
  await store.seed('globex', 1, 'key');
  store.config = { ...store.config, prefix: undefined, name: `${store.config.prefix}key-0` };
  await erase(store, 'acme');
  expect([await inspect(store, 'acme'), await inspect(store, 'globex')]).toMatchObject([
    { status: 'absent' },
    { status: 'present' },
  ]);
});

test.each([
  ['AWS::RDS::DBCluster', 'shared', 'shared.cluster-c1.eu-west-1.rds.amazonaws.com', true],
  ['AWS::RDS::DBCluster', 'shared', 'shared-2.cluster-c1.eu-west-1.rds.amazonaws.com', false],
  ['AWS::ElastiCache::ReplicationGroup', 'hot', 'rediss://master.hot.ab12.euw1.cache.amazonaws.com', true],
  ['AWS::OpenSearchService::Domain', 'docs', 'https://vpc-docs-ab12.eu-west-1.es.amazonaws.com', true],
])('the %s %s is known by the address %s: %s', (type, name, host, isKnown) =>
  expect(leadTo(addressesIn([{ host }]), type, name)).toBe(isKnown),
);

test('a protected log group blocks, and stays', async () => {
  const store = await namedFixture('log-groups');
  await store.seed('acme', 1, 'app');
  store.wire.edit = async (request, send) => {
    const reply = await send(request);
    return { ...reply, body: reply.body.replace('"logGroupName"', '"deletionProtectionEnabled":true,"logGroupName"') };
  };
  expect(await inspect(store, 'acme')).toMatchObject({ why: expect.stringContaining('deletion protection') });
  await expect(erase(store, 'acme')).rejects.toMatchObject({ errorClass: 'refused' });
  expect(await store.dump('acme')).toHaveLength(1);
});

test('an id that can be part of no name has nothing, and asks nothing', async () => {
  const store = await namedFixture('parameters');
  expect([await inspect(store, 'auth0|7'), store.wire.requests]).toEqual([{ status: 'absent' }, []]);
});

test('a link deletes only the names that its own values give', async () => {
  const store = await namedFixture('secrets');
  for (const id of ['p1', 'p2', 'p3']) await store.seed(id, 1, 'key');
  store.config.prefix = store.config.prefix.replace('{tenant}', '{projects.id}');
  await erase(store, 'acme', { values: { 'it/0': { own: ['p1'], shared: ['p2'] } } });
  expect(await Promise.all(['p1', 'p2', 'p3'].map(async (id) => (await store.dump(id)).length))).toEqual([0, 1, 1]);
});
