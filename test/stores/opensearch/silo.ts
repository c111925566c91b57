import { expect, test } from 'vitest';
import { conformance } from '../conformance.js';
import { coverage, erase, inspect, NEVER, withEraser } from '../harness.js';
import { expectBlocks, expectVerifies } from '../whole-job.js';
import { ABSENT, doc, expectBlocked, KEYWORD, PAIR, present } from './fixture.js';

/** Run by driver.test.ts, which has the server. */
export function siloTests(empty) {
  async function silos(index = '~own-{tenant}') {
    const store = await empty({ index, field: undefined });
    const names = async () => {
      const all = await store.call('GET', '_resolve/index/~*?expand_wildcards=all');
      return [...all.indices, ...all.aliases, ...all.data_streams]
        .map(({ name }) => name.replace(store.named('~'), '~'))
        .sort();
    };
    const pool = (index) => ({ ...store.config, field: 'tenant_id', index: store.named(index) });
    return { ...store, names, pool };
  }

  conformance('an index', async () => {
    const store = await silos();
    // No index has capitals in its name.
    const indexOf = (tenantId) => `~own-${tenantId === 'ACME' ? 'shouted' : tenantId}`;
    return {
      ...store,
      seed: (tenantId, count, mark) =>
        store.put(
          indexOf(tenantId),
          Array.from({ length: count }, (_, n) => ({ _id: `${tenantId}/${n}`, mark })),
        ),
      faults: store.faults.slice(0, 2),
    };
  });

  test('drops an empty or a closed index and a data stream, in each shard', async () => {
    const store = await silos('~own-{tenant}={0..3}');
    for (const name of ['~own-acme=0', '~own-acme=1', '~own-acme=4']) await store.create(name);
    await store.call('POST', '~own-acme=1/_close');
    await store.call('PUT', '_index_template/~own', { index_patterns: ['~own-acme=3'], data_stream: {} });
    await store.put('~own-acme=3', [{ '@timestamp': 1 }, { '@timestamp': 2 }]);
    expect(await inspect(store, 'acme')).toEqual(present(4));
    expect(await erase(store, 'acme')).toMatchObject({ deleted: 4 });
    expect(await inspect(store, 'acme')).toEqual(ABSENT);
    expect(await store.names()).toEqual(['~own-acme=4']);
  });

  test('an id that makes no legal name has no index, and one in capitals needs a fold', async () => {
    const store = await silos();
    await store.create('~own-acme');
    for (const id of ['Acme', 'acme|x']) {
      expect(await erase(store, id)).toMatchObject({ deleted: 0 });
      expect(await inspect(store, id)).toEqual(ABSENT);
    }
    expect((await coverage(store, 'Acme')).findings).toMatchObject([{ match: expect.stringMatching(/^case:/) }]);
    store.config.index = store.named('~own-{tenant|lower}');
    expect(await erase(store, 'Acme')).toMatchObject({ deleted: 1 });
    expect(await store.names()).toEqual([]);
  });

  test('never drops an index that is pooled, declared, protected, or shared with another tenant by an alias', async () => {
    const store = await silos();
    await store.create('~own-acme', KEYWORD, { aliases: { '~all': {} } });
    await store.put('~own-acme', PAIR);
    for (const index of ['~own-*', '~all']) {
      await expectBlocked(store, /among the indexes of docs/, 'acme', { peers: { docs: store.pool(index) } });
    }
    await expectBlocked(store, /declared/, 'acme', {
      isDeclared: (match) => match.startsWith(store.named('opensearch:~own-acme:')),
    });
    await store.call('PUT', '~own-acme/_settings', { 'index.blocks.read_only': true });
    await expectBlocked(store, /index.blocks.read_only set/).finally(() =>
      store.call('PUT', '~own-acme/_settings', { 'index.blocks.read_only': false }),
    );
    await store.call('PUT', '~own-acme/_alias/~own-globex');
    await expectBlocked(store, /named for a different tenant/);
  });

  test("a pooled resource blocks if it reaches a tenant's own index that is retained", async () => {
    const store = await silos();
    await store.create('~own-acme');
    await store.put('~own-acme', PAIR);
    const peers = { own: { ...store.config, retain: { for: '7y' } } };
    await expectBlocked({ ...store, config: store.pool('~own-*') }, /what own retains/, 'acme', { peers });
  });

  test("never drops one of OpenSearch's own indexes", async () => {
    const store = await silos('{tenant}');
    const name = store.named('security-auditlog-~1');
    await store.create(name);
    await expectBlocked(store, /OpenSearch's own/, name).finally(() => store.call('DELETE', name));
  });

  test('drops nothing through an alias, even one that takes the name after the listing', async () => {
    const store = await silos();
    await store.create('~own-acme');
    await store.put('~docs-1', PAIR);
    await withEraser(store, 'acme', async (eraser) => {
      const page = await eraser.list(undefined, 10, NEVER);
      await store.call('DELETE', '~own-acme');
      await store.call('PUT', '~docs-1/_alias/~own-acme');
      await expect(page.erase(NEVER)).rejects.toThrow('is an alias');
    });
    await expectBlocked(store, /is an alias of an index that no resource covers/);
    expect(await store.ids()).toEqual(['mine', 'theirs']);
  });

  test('closes pooled and siloed tenants with one catalog, and removes the alias of a pooled one', async () => {
    const store = await silos();
    const aliases = Object.fromEntries(
      ['acme', 'acme-test'].map((id) => [`~own-${id}`, { filter: { term: { tenant_id: id } } }]),
    );
    await store.create('~docs-1', KEYWORD, { aliases });
    await store.put('~docs-1', PAIR);
    await store.create('~own-globex', KEYWORD, { aliases: { '~globex': {} } });
    await store.put('~own-globex', [doc('siloed', 'globex', { note: 'acme' })]);
    await expectBlocks({ resources: { docs: store.pool('~docs-*') } }, store.all);

    const catalog = { resources: { docs: store.pool('~docs-*'), own: store.config } };
    await expectVerifies(catalog);
    expect(await store.ids()).toEqual(['theirs', 'siloed']);
    await expectVerifies(catalog, 'globex');
    expect(await store.names()).toEqual(['~docs-1', '~own-acme-test']);
    expect(await store.ids()).toEqual(['theirs']);
  });
}
