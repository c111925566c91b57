import { describe, expect, test } from 'vitest';
import { checkCatalog } from '../../../lib/catalog/check.js';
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
