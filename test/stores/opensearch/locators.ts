import { randomUUID } from 'node:crypto';
import { expect, test } from 'vitest';
import { conformance } from '../conformance.js';
import { erase, inspect, NEVER, withEraser } from '../harness.js';
import { linkedTo } from '../linked.js';
import { expectVerifies } from '../whole-job.js';
import { ABSENT, doc, expectBlocked, KEYWORD, PAIR, unverifiable } from './fixture.js';

const under = (type, properties = {}) => ({
  mappings: { properties: { tenant_id: KEYWORD, members: { type, properties: { org: KEYWORD } }, ...properties } },
});
const numbers = (count) => Array.from({ length: count }, (_, n) => n);

/** Run by driver.test.ts, which has the server. */
export function locatorTests(holding) {
  const seededWith = (options, fieldsOf) => async () => {
    const store = await holding([], options);
    const seed = (tenantId, count, mark) =>
      store.put(
        '~docs-1',
        numbers(count).map((n) => ({ _id: `${tenantId}/${mark} ${n}`, ...fieldsOf(tenantId, n) })),
      );
    // The faults of a server are the same whatever the locator.
    return { ...store, seed, faults: store.faults.slice(1, 2) };
  };
  const sources = async (store) => (await store.all()).map(({ _source }) => _source);

  conformance(
    'routing',
    seededWith({ field: '_routing', index: { settings: { number_of_shards: 2 } } }, (routing) => ({ routing })),
  );
  conformance(
    'a nested field',
    seededWith({ field: 'members.org', index: under('nested') }, (org) => ({ members: [{ org }] })),
  );
  // The suite's neighbour `ACME` is the same tenant under a fold, so it is given another id.
  conformance(
    'a fold and a range',
    seededWith({ value: '{tenant|upper}#{0..3}' }, (id, n) => ({
      tenant_id: `${id === 'ACME' ? 'SHOUTED' : id.toUpperCase()}#${n % 4}`,
    })),
  );
  conformance('a member', async () => {
    const options = { field: 'members.org', member: '{tenant}', index: under('nested') };
    const store = await seededWith(options, (org, n) => ({
      _id: randomUUID(),
      n,
      members: [{ org }, { org: 'globex' }],
    }))();
    const dump = async (id) =>
      (await store.all()).filter(({ _source }) => _source.members.some(({ org }) => org === id));
    return { ...store, dump };
  });

  test('erases a document by its _id', async () => {
    const store = await holding([{ _id: 'acme' }, { _id: 'acme-test' }], { field: '_id' });
    expect(await erase(store, 'acme')).toMatchObject({ deleted: 1 });
    expect(await store.ids()).toEqual(['acme-test']);
  });

  test.each([
    ['_routing', { routing: 'acme' }],
    ['members.org', { members: [{ org: 'acme' }] }],
  ])('leaves a document that %s finds and a plain field gives to another tenant, and blocks', async (field, found) => {
    const documents = [doc('mine', 'acme', found), doc('nobodys', undefined, found), doc('theirs', 'globex', found)];
    const store = await holding(documents, { field, index: under('nested') });
    const options = { peers: { docs: { ...store.config, field: 'tenant_id' } } };
    expect(await erase(store, 'acme', options)).toMatchObject({ deleted: 2 });
    expect(await inspect(store, 'acme', options)).toEqual(unverifiable(/different tenant/));
    expect(await store.ids()).toEqual(['theirs']);
  });

  test('without member, leaves a document whose nested objects also list another tenant', async () => {
    const store = await holding([{ _id: 'shared', members: [{ org: 'acme' }, { org: 'globex' }] }], {
      field: 'members.org',
      index: under('nested'),
    });
    expect(await erase(store, 'acme')).toMatchObject({ deleted: 0 });
    expect(await inspect(store, 'acme')).toEqual(unverifiable(/Add a resource with member/));
  });

  test.each([
    ['object', { members: [{ org: 'acme', role: 'a' }, { org: 'ACME' }] }, { members: [{ org: 'ACME' }] }],
    ['object', { members: [{ org: ['acme', 'b', 'acme'], role: 'a' }] }, { members: [{ org: ['b'], role: 'a' }] }],
    ['object', { members: { org: 'acme', role: 'a' } }, { members: { role: 'a' } }],
    ['object', { 'members.org': ['acme', 'acme-test'] }, { 'members.org': ['acme-test'] }],
    ['nested', { members: { org: 'acme', role: 'a' }, title: 'acme' }, { title: 'acme' }],
  ])('takes a member out of an %s in %j', async (type, before, after) => {
    const store = await holding([{ _id: 'shared', routing: 'x', ...before }], {
      field: 'members.org',
      member: '{tenant}',
      index: under(type),
    });
    expect(await erase(store, 'acme')).toMatchObject({ deleted: 1 });
    expect(await inspect(store, 'acme')).toEqual(ABSENT);
    expect(await sources(store)).toEqual([after]);
  });

  test("takes a link's numbers out of a list, in a data stream too", async () => {
    const store = await holding([], { field: 'readers', member: '{users.id}' });
    store.config.index = store.named('~events');
    await store.call('PUT', '_index_template/~events', { index_patterns: ['~events'], data_stream: {} });
    await store.put('~events', [{ '@timestamp': 1, readers: [1, 2, 3, 11] }]);
    await erase(store, 'acme', linkedTo(['1', '3'], ['2']));
    expect(await sources(store)).toEqual([{ '@timestamp': 1, readers: [2, 11] }]);
  });

  test('loses no concurrent write to a shared document, and does not bring a deleted one back', async () => {
    const store = await holding([doc('edited', ['acme', 'a']), doc('gone', ['acme', 'a'])], { member: '{tenant}' });
    await withEraser(store, 'acme', async (eraser) => {
      const page = await eraser.list(undefined, 10, NEVER);
      await store.put('~docs-1', [doc('edited', ['acme', 'a', 'b'])]);
      await store.call('DELETE', '~docs-1/_doc/gone');
      expect(await page.erase(NEVER)).toEqual({ deleted: 1, alreadyAbsent: 1 });
    });
    expect(await sources(store)).toEqual([{ tenant_id: ['a', 'b'] }]);
  });

  test("beside a resource with member, deletes what is the tenant's alone, and leaves no document without an owner", async () => {
    const store = await holding([...PAIR, doc('shared', ['acme', 'a']), doc('both', ['acme', 'globex'])]);
    const shares = { ...store, config: { ...store.config, member: '{tenant}' } };
    const options = { peers: { docs: store.config } };
    const race = async (eraser) => {
      const page = await eraser.list(undefined, 10, NEVER);
      expect(page.size).toBe(1);
      await store.put('~docs-1', [doc('both', ['globex'])]);
      expect(await page.erase(NEVER)).toMatchObject({ deleted: 0 });
    };
    await withEraser(shares, 'globex', race, options);

    await expectVerifies({ resources: { shares: shares.config, docs: store.config } });
    expect(await sources(store)).toEqual([['globex'], ['a'], 'acme-test'].map((tenant_id) => ({ tenant_id })));
  });

  test('takes a member out of an index that does not map the field, if another does', async () => {
    const store = await holding([doc('mapped', ['acme', 'a'])], { member: '{tenant}' });
    await store.create('~docs-0', KEYWORD, { mappings: { dynamic: false, properties: {} } });
    await store.put('~docs-0', [doc('listed', ['acme', 'b']), { _id: 'none' }]);
    expect(await erase(store, 'acme')).toMatchObject({ deleted: 2 });
    expect(await sources(store)).toEqual([{ tenant_id: ['b'] }, {}, { tenant_id: ['a'] }]);
  });

  test('changes no document of an index that leaves fields out of its source', async () => {
    const index = { mappings: { properties: { tenant_id: KEYWORD }, _source: { excludes: ['body'] } } };
    await expectBlocked(
      await holding([doc('shared', ['acme', 'a'])], { member: '{tenant}', index }),
      /would lose them/,
    );
  });
}
