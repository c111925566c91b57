import { createHash } from 'node:crypto';
import { expect, test } from 'vitest';
import { coverage } from '../harness.js';
import { expectBlocks, expectVerifies } from '../whole-job.js';
import { doc, editReplies, KEYWORD, PAIR } from './fixture.js';

const findingsOf = async (...all) => (await coverage(...all)).findings;
const nested = { members: { type: 'nested', properties: { org: KEYWORD } } };
const withMembers = { index: { mappings: { properties: { tenant_id: KEYWORD, ...nested } } } };

/** Run by driver.test.ts, which has the server. */
export function coverageTests(holding) {
  test('reads every shard of aliases and data streams in pages, and finds one stray document', async () => {
    const store = await holding([], { index: { settings: { number_of_shards: 3 }, aliases: { '~current': {} } } });
    store.config.index = store.named('~current,~events');
    await store.call('PUT', '_index_template/~events', {
      index_patterns: ['~events'],
      data_stream: {},
      template: { mappings: { properties: { tenant_id: KEYWORD } } },
    });
    await Promise.all([store.seed('acme', 20), store.seed('globex', 130)]);
    await store.put('~events', [{ '@timestamp': 1, tenant_id: 'acme' }]);
    await store.call('POST', '~events/_rollover');
    await store.put('~events', [{ '@timestamp': 1, deep: [{ tenantID: 'acme' }] }]);
    expect(await coverage(store, 'acme', { limit: 40 })).toMatchObject({
      items: 152,
      own: { it: 21 },
      findings: [
        { match: store.named('opensearch:~events:_id=*'), count: 1, suggestion: { field: 'deep.tenantID.keyword' } },
      ],
    });
  });

  test('reads doc values where an index keeps no source, and a long number exactly', async () => {
    const mappings = { _source: { enabled: false }, properties: { tenant_id: { type: 'long' }, org: KEYWORD } };
    const id = '9007199254740993';
    const store = await holding([doc('a', id), doc('b', '9007199254740992'), { _id: 'c', org: id }], {
      index: { mappings },
    });
    expect(await coverage(store, id)).toMatchObject({
      own: { it: 1 },
      findings: [{ count: 1, suggestion: { field: 'org' } }],
    });
  });

  test('a document that no locator fits is a finding until it is declared, and is searched even then', async () => {
    const store = await holding([...PAIR, { _id: 'help-1', title: 'Welcome' }, doc('flags', '*')]);
    const matches = (await findingsOf(store, 'acme')).map(({ match }) => match).sort();
    expect(matches).toEqual(['opensearch:~docs-*:*', 'opensearch:~docs-*:_id=*'].map(store.named));

    await store.call('DELETE', '~docs-1/_doc/flags');
    await store.put('~docs-1', [doc('template', 'global', { title: 'For acme' })]);
    const noTenantData = [matches[1], store.named('opensearch:~docs-1:global')].map((match) => ({
      match,
      reason: 'Ours.',
    }));
    const catalog = { resources: { search: store.config }, noTenantData };
    expect(await expectBlocks(catalog, store.all)).toHaveLength(1);
    await store.put('~docs-1', [doc('template', 'global', { title: 'For all' })]);
    await expectVerifies(catalog);
    expect(await store.ids()).toEqual(['help-1', 'template', 'theirs']);
  });

  test('never takes a partial answer for the whole index', async () => {
    const store = await holding(PAIR);
    editReplies(store, '_search', (reply) => ({ ...reply, _shards: { total: 2, successful: 1, failed: 0 } }));
    await expect(coverage(store, 'acme')).rejects.toMatchObject({ errorClass: 'unavailable' });
  });

  test('names each index outside the catalog that holds the tenant, or might, as the last release did', async () => {
    const store = await holding(PAIR);
    const outside = {
      '~archive-2026.01': KEYWORD,
      '~archive-2026.02': KEYWORD,
      '~notes': { type: 'text' },
      '~peer': KEYWORD,
    };
    for (const [name, mapping] of Object.entries(outside))
      await store.create(name, mapping).then(() => store.put(name, PAIR));
    await store.create('~others', { type: 'text' });
    await store.put('~others', [doc('theirs', 'acme-test')]);
    await store.put('~unrelated', [{ title: 'acme' }]);
    await store.put('~spelt', [{ tenantId: 'ACME' }]);
    await store.put('~routed', [{ routing: 'acme' }]);
    await store.create('~copy-acme');
    await store.create('~globex');
    await store.call('POST', '~globex/_close');

    const found = await findingsOf(store, 'acme', {
      peers: { peer: { ...store.config, index: store.named('~peer') } },
    });
    const digest = (name) => createHash('sha256').update(store.named(name)).digest('hex').slice(0, 12);
    const families = ['~copy-{tenant}', '~archive-*', '~globex', '~notes', '~routed', '~spelt'];
    expect(found.map(({ match }) => match)).toEqual(families.map((name) => `opensearch:${digest(name)}`));
    expect(found[2].why).toContain(store.named('~globex'));
  });

  test("asks an index outside the catalog for every one of a link's values", async () => {
    const store = await holding([], { value: '{projects.id}' });
    const own = Array.from({ length: 1500 }, (_, n) => `p${1000 + n}`);
    await store.put('~copy', [doc('last', own.at(-1))]);
    expect(await findingsOf(store, 'acme', { values: { 'it/0': { own: own.slice(0, -1) } } })).toEqual([]);
    expect(await findingsOf(store, 'acme', { values: { 'it/0': { own } } })).toHaveLength(1);
  });

  /** The job blocks, and with the resource that it suggests, verifies. */
  async function closeAsSuggested(store, expected) {
    const obstacles = await expectBlocks({ resources: { search: store.config } }, store.all);
    expect(obstacles).toMatchObject([{ suggestion: expected }]);
    await expectVerifies({ resources: { search: store.config, more: obstacles[0].suggestion } });
  }

  test('C8: a document that is only routed by tenant blocks, and is erased by _routing', async () => {
    const store = await holding([...PAIR, { _id: 'r1', routing: 'acme' }, { _id: 'r2', routing: 'acme-test' }]);
    await closeAsSuggested(store, { field: '_routing' });
    expect(await store.ids()).toEqual(['r2', 'theirs']);
  });

  test("C8: a document that is the tenant's by a nested field blocks, and is erased by that field", async () => {
    const owned = ['acme', 'acme-test'].map((org) => ({ _id: `n${org.length}`, members: [{ org }] }));
    const store = await holding([...PAIR, ...owned], withMembers);
    await closeAsSuggested(store, { field: 'members.org' });
    expect(await store.ids()).toEqual(['n9', 'theirs']);
  });

  test('C8: a shared document that lists the tenant blocks, and loses only that member', async () => {
    const members = ['acme', 'acme-test'].map((org) => ({ org, role: `${org.length}` }));
    const store = await holding([...PAIR, { _id: 'shared', title: 'Joint', members }], withMembers);
    await closeAsSuggested(store, { field: 'members.org', member: '{tenant}' });
    const sources = (await store.all()).map(({ _source }) => _source);
    expect(sources).toEqual([{ title: 'Joint', members: members.slice(1) }, { tenant_id: 'acme-test' }]);
  });

  test('C8: an index named after the tenant blocks, and is dropped by its template', async () => {
    const store = await holding(PAIR);
    for (const tenant of ['acme', 'acme-test']) await store.put(`~logs-${tenant}`, [{ _id: `l${tenant.length}` }]);
    await closeAsSuggested(store, { index: store.named('~logs-{tenant}') });
    expect(Object.keys(await store.call('GET', '~logs-*'))).toEqual([store.named('~logs-acme-test')]);
    expect(await store.ids()).toEqual(['theirs', 'l9']);
  });

  test.each(['acme', '7', 'test'])(
    'verifies %s beside neighbours who mention it, or whose ids extend it',
    async (id) => {
      const store = await holding([
        doc('mine', id),
        doc(`${id}-eu:1`, `${id}-eu`, { routing: `${id}-eu` }),
        doc('7', 'globex', { note: `moved from ${id}`, stage: 'test', retries: 7, tags: [id] }),
      ]);
      await store.put('~test-7', [{ title: id, days: 7 }]);
      await store.put(`~logs-${id}-eu`, [doc('theirs', `${id}-eu`)]);
      const others = (await store.all()).filter(({ _id }) => _id !== 'mine');
      await expectVerifies({ resources: { search: store.config } }, id);
      expect(await store.all()).toEqual(others);
    },
  );
}
