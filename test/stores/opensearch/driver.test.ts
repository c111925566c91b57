import { randomUUID } from 'node:crypto';
import { SecretsManager } from '@aws-sdk/client-secrets-manager';
import { beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { sampleSearch } from '../../../cli/demo/stores/opensearch.js';
import { startOpenSearch } from '../../../cli/local/servers/opensearch.js';
import { MINUTE } from '../../../lib/core/duration.js';
import { realWorld } from '../../support/real-world.js';
import { conformance } from '../conformance.js';
import { countShared, coverage, erase, inspect, NEVER, stored, subjectOf, withEraser } from '../harness.js';
import { coverageTests } from './coverage.js';
import {
  ABSENT,
  doc,
  editReplies,
  errorBody,
  expectBlocked,
  fixtureHolding,
  KEYWORD,
  openSearchFixture,
  PAIR,
  present,
  signatureOf,
  unverifiable,
} from './fixture.js';
import { locatorTests } from './locators.js';
import { siloTests } from './silo.js';

// One file, because the server is slow to start.
let url;
beforeAll(async () => {
  const server = await startOpenSearch(console.error);
  url = server.url;
  return server.stop;
});

const drift = async (...all) => (await coverage(...all)).findings;
const empty = (fields?) => openSearchFixture(url, fields);
const holding = (documents, options?) => fixtureHolding(url, documents, options);

describe('coverage', () => coverageTests(holding));
describe('locators', () => locatorTests(holding));
describe('an index for each tenant', () => siloTests(empty));

conformance('opensearch', () => holding([], { index: { settings: { number_of_shards: 2 } } }));

conformance('opensearch, through a link', async () => {
  const store = await holding([], { value: 'p:{projects.id}' });
  const projectsOf = (tenantId) => [0, 1, 2].map((n) => `${n}/${tenantId}`);
  const seed = (tenantId, count, mark) =>
    store.put(
      '~docs-1',
      Array.from({ length: count }, (_, n) => doc(`${tenantId}/${mark} ${n}`, `p:${projectsOf(tenantId)[n % 3]}`)),
    );
  return { ...store, seed, valuesFor: (tenantId) => ({ 'it/0': { own: projectsOf(tenantId) } }) };
});

describe('a link', () => {
  const own = (values, shared = []) => ({ values: { 'it/0': { own: values, shared } } });
  const inProject = (_id, project, rest?) => ({ _id, project, ...rest });
  const byProject = (documents, project = KEYWORD, mappings = {}) =>
    holding(documents, {
      field: 'project',
      value: '{projects.id}',
      index: { mappings: { properties: { tenant_id: KEYWORD, project }, ...mappings } },
    });
  const direct = ({ config }, fields = {}) => ({ ...config, field: 'tenant_id', value: undefined, ...fields });

  test('is searched for in batches, and reads the documents without the field only once', async () => {
    const values = Array.from({ length: 2500 }, (_, n) => `p${n}`);
    const store = await byProject([
      ...values.map((value) => inProject(value, value)),
      inProject('both', ['p0', 'p999']),
      inProject('none', undefined),
      inProject('shared', 'common'),
      inProject('theirs', 'p2500'),
    ]);
    const options = own(values, ['common']);
    expect(await erase(store, 'acme', { limit: 8000, ...options })).toMatchObject({ deleted: 2501, alreadyAbsent: 0 });

    store.wire.requests.length = 0;
    expect(await inspect(store, 'acme', options)).toEqual(ABSENT);
    const asking = (word) => store.wire.requests.filter(({ body }) => body.includes(word));
    expect([asking('"terms"').length, asking('"exists"').length]).toEqual([3, 1]);
    expect(await countShared(store, 'acme', options)).toBe(1);
    expect(await store.ids()).toEqual(['none', 'shared', 'theirs']);
  });

  test('starts a batch again if its values have changed', async () => {
    const store = await byProject(['new', 'a', 'a', 'a', 'z'].map((project, n) => inProject(`${n}`, project)));
    const firstPage = (eraser) => eraser.list(undefined, 1, NEVER);
    const from = stored((await withEraser(store, 'acme', firstPage, own(['a']))).next);
    const resumed = await withEraser(store, 'acme', (eraser) => eraser.list(from, 1000, NEVER), own(['a', 'new']));
    expect(resumed.size).toBe(4);
  });

  test('takes its values as text, and finds those that were too long to index', async () => {
    const long = 'x'.repeat(40_000);
    const store = await byProject(
      [
        inProject('long', long),
        inProject('mine', 'a" OR *'),
        inProject('t1', 'a'),
        inProject('t2', '\ufffd'),
        inProject('t3', `${long}y`),
      ],
      { type: 'keyword', ignore_above: 20 },
    );
    const options = own(['*', 'A', 'a" OR *', '\ud800', '\0', long]);
    expect(await erase(store, 'acme', options)).toMatchObject({ deleted: 2 });
    expect(await store.ids()).toEqual(['t1', 't2', 't3']);
  });

  test('blocks on a value too long to index, if the source does not keep it', async () => {
    const store = await byProject(
      [inProject('mine', 'long')],
      { type: 'keyword', ignore_above: 3 },
      { _source: { enabled: false } },
    );
    await expectBlocked(store, /ignores values over 3 characters/, 'acme', own(['long']));
  });

  test('into a number passes over values that cannot be one, and blocks on another spelling', async () => {
    const big = '9007199254740993';
    const store = await byProject(
      [
        inProject('a', 7),
        inProject('b', -3),
        inProject('c', big),
        inProject('t1', 8),
        inProject('t2', '9007199254740992'),
      ],
      { type: 'long' },
    );
    await expectBlocked(store, /not a plain whole number/, 'acme', own(['7', '008']));
    const options = own(['7', '-3', big, 'seven', '9'.repeat(30)]);
    expect(await erase(store, 'acme', options)).toMatchObject({ deleted: 3 });
    expect(await store.ids()).toEqual(['t1', 't2']);
  });

  test.each([['rival'], ['Not an id'], [['acme', 'rival']]])(
    'leaves a document whose tenant field holds %j, and blocks',
    async (tenant_id) => {
      const store = await byProject([
        inProject('mine', 'p', { tenant_id: 'acme' }),
        inProject('nobodys', 'p'),
        inProject('theirs', 'p', { tenant_id }),
      ]);
      const options = { ...own(['p']), peers: { docs: direct(store) } };
      const found = await inspect(store, 'acme', options);
      expect(found).toEqual(unverifiable(/^it leads.* 1 document that the locator \{tenant\} gives/));
      expect(found.why).not.toMatch(/acme|rival/);
      expect(await erase(store, 'acme', options)).toMatchObject({ deleted: 2 });
      expect(await store.ids()).toEqual(['theirs']);
      expect(await countShared(store, 'acme', { ...options, ...own([], ['p']) })).toBe(1);

      const elsewhere = { docs: direct(store, { index: store.named('~other-*') }) };
      expect(await inspect(store, 'acme', { ...options, peers: elsewhere })).toEqual(present(1));
    },
  );

  test('blocks if it reaches an index that another resource retains, even by the same field', async () => {
    const store = await byProject([inProject('invoice', 'p')]);
    const retain = { for: '7y', approvedBy: 'legal', inaccessibleBecause: 'archived' };
    const peers = { invoices: { ...store.config, value: '{invoices.id}', retain } };
    await expectBlocked(store, /also reaches what invoices retains/, 'acme', { ...own(['p']), peers });
  });

  test("an alias also leaves another tenant's document", async () => {
    const store = await byProject([
      inProject('mine', 'p', { tenant_id: 'acme' }),
      inProject('theirs', 'p', { tenant_id: 'rival' }),
    ]);
    store.config.value = '{alias.project}';
    const options = { subject: { ...subjectOf('acme'), aliases: { project: 'p' } }, peers: { docs: direct(store) } };
    await erase(store, 'acme', options);
    expect(await inspect(store, 'acme', options)).toEqual(unverifiable(/different tenant/));
    expect(await store.ids()).toEqual(['theirs']);
  });

  test('reports an index that no resource names, if it holds one of the values', async () => {
    const store = await byProject([]);
    await store.put('~copy', [inProject('copy', store.named('~p'))]);
    expect(await drift(store, 'acme', own([store.named('~q')]))).toEqual([]);
    expect(await drift(store, 'acme', own([store.named('~p')]))).toHaveLength(1);
  });
});

describe('indexes', () => {
  test('looks behind filtered and routed aliases, and into hidden indexes and data streams', async () => {
    const store = await empty({ index: '~visible, ~docs-*, ~events' });
    const aliases = { '~visible': { filter: { term: { tenant_id: 'nobody' } }, routing: '1' } };
    await store.create('~aliased', KEYWORD, { aliases, settings: { number_of_shards: 2 } });
    await store.create('~docs-hidden', KEYWORD, { settings: { hidden: true } });
    const template = { mappings: { properties: { tenant_id: KEYWORD } } };
    await store.call('PUT', '_index_template/~events', { index_patterns: ['~events'], data_stream: {}, template });
    const documents = ['acme', 'acme', 'acme', 'ACME'].map((tenant_id) => ({ tenant_id, '@timestamp': 1 }));
    for (const index of ['~aliased', '~docs-hidden', '~events']) await store.put(index, documents);
    await store.call('POST', '~events/_rollover');
    await store.put('~events', documents);

    expect(await inspect(store, 'acme')).toEqual(present(12));
    expect(await erase(store, 'acme', { limit: 2 })).toMatchObject({ deleted: 12, alreadyAbsent: 0 });
    expect((await store.all()).map(({ _source }) => _source.tenant_id)).toEqual(Array(4).fill('ACME'));
    expect(await drift(store, 'other')).toEqual([]);
  });

  test('covers more indexes than one URL can name', async () => {
    const store = await empty();
    const names = Array.from({ length: 17 }, (_, n) => `~docs-${'é'.repeat(40)}-${n}`);
    await Promise.all(names.map((name) => store.create(name).then(() => store.put(name, PAIR))));
    expect(await inspect(store, 'acme')).toEqual(present(17));
    expect((await erase(store, 'acme', { limit: 1 })).deleted).toBe(17);
    expect(await store.ids()).toEqual(Array(17).fill('theirs'));
  });

  test.each(['~nothing-*', '~nothing', '~docs-*,~nothing', '~docs-*,-~docs-1'])(
    '%s is a fault, not empty',
    async (index) => {
      const store = await holding(PAIR);
      store.config.index = store.named(index);
      await expect(inspect(store, 'acme')).rejects.toMatchObject({ errorClass: 'not-found' });
      await expect(erase(store, 'acme')).rejects.toMatchObject({ errorClass: 'not-found' });
    },
  );

  test('blocks on a closed index, and keeps the tenant out of its name', async () => {
    const store = await holding(PAIR);
    await store.create('~docs-acme');
    await store.call('POST', '~docs-acme/_close');
    await expectBlocked(store, /^\S+ \(index UUID [\w-]{22}\) is closed/);
  });

  test.each([
    [{ 'index.blocks.write': true }, /index.blocks.write/],
    [{ 'index.blocks.read_only_allow_delete': true }, /read_only_allow_delete/],
  ])('blocks on %j only for a tenant that has documents there', async (settings, why) => {
    const store = await holding(PAIR);
    await store.call('PUT', '~docs-1/_settings', settings);
    expect(await inspect(store, 'acme')).toEqual(unverifiable(why));
    expect(await inspect(store, 'other')).toEqual(ABSENT);
    expect((await erase(store, 'acme')).deleted).toBe(0);
    expect(await store.ids()).toEqual(['mine', 'theirs']);
  });

  test.each([
    ['PUT', '~docs-1/_block/write', 'refused'],
    ['POST', '~docs-1/_close', 'unavailable'],
    ['DELETE', '~docs-1', 'unavailable'],
  ])('%s %s after the listing is %s', async (method, path, errorClass) => {
    const store = await holding(PAIR);
    await withEraser(store, 'acme', async (eraser) => {
      const page = await eraser.list(undefined, 10, NEVER);
      await store.call(method, path);
      await expect(page.erase(NEVER)).rejects.toMatchObject({ errorClass });
    });
  });

  test('takes a warm index for UltraWarm only on a managed domain', async () => {
    const store = await holding(PAIR);
    await store.call('PUT', '~docs-1/_settings', { 'index.routing.allocation.require.box_type': 'warm' });
    expect(await inspect(store, 'acme')).toEqual(present(1));
    store.config.domain = 'product';
    expect(await inspect(store, 'acme')).toEqual(unverifiable(/UltraWarm/));
  });

  test.each(['~docs-*', '~current'])('blocks on a cold index of %s, on any page of the list', async (index) => {
    const store = await holding(PAIR, { index: { aliases: { '~current': {} } } });
    store.config.index = store.named(index);
    const cold = ['~logs-0'];
    store.wire.edit = (request, forward) => {
      if (!request.path.startsWith('/_cold/')) return forward(request);
      const at = request.body ? Number(JSON.parse(request.body).pagination_id) : 0;
      const indices = cold.slice(at, at + 1).map((name) => ({ index: store.named(name) }));
      return { status: 200, body: JSON.stringify({ pagination_id: String(at + 1), indices }) };
    };
    expect(await inspect(store, 'acme')).toEqual(present(1));
    cold.push('~docs-0');
    await expectBlocked(store, /^An index of \S+ is in cold storage/);
  });

  test('blocks where another resource retains an index that this one reaches', async () => {
    const store = await holding(PAIR, { index: { aliases: { '~invoices': {} } } });
    const invoices = { ...store.config, index: store.named('~invoices'), retain: { for: '7y' } };
    await expectBlocked(store, /invoices retains/, 'acme', { peers: { invoices } });
  });

  test("is not blinded by an index's default search pipeline", async () => {
    const store = await holding(PAIR);
    const filter_query = { query: { term: { tenant_id: 'nobody' } } };
    await store.call('PUT', '_search/pipeline/~hide', { request_processors: [{ filter_query }] });
    onTestFinished(() => store.call('DELETE', '_search/pipeline/~hide'));
    await store.call('PUT', '~docs-1/_settings', { 'index.search.default_pipeline': '~hide' });
    expect(await store.call('GET', '~docs-1/_search')).toMatchObject({ hits: { hits: [] } });
    expect(await inspect(store, 'acme')).toEqual(present(1));
  });

  test('reads the primary where replicas copy segments, and minds a small result window', async () => {
    const settings = { 'replication.type': 'SEGMENT', max_result_window: 5 };
    const store = await holding(PAIR, { index: { settings } });
    await store.seed('acme', 11);
    expect(await inspect(store, 'acme')).toEqual(present(12));
    expect(store.wire.requests.at(-1).path).toContain('preference=_primary');
  });
});

describe('fields', () => {
  test.each([
    [{ type: 'text' }, /tenant_id in .* has the type text.*Reindex/],
    [{ type: 'text', fields: { raw: KEYWORD } }, /Set field to tenant_id.raw/],
    [{ ...KEYWORD, normalizer: 'lowercase' }, /normalizer/],
    [{ ...KEYWORD, index: false }, /not indexed/],
    [{ ...KEYWORD, ignore_above: 3 }, /over 3 characters/],
  ])('blocks if one index of several maps %j', async (mapping, why) => {
    const store = await holding(PAIR);
    await store.create('~docs-2', mapping);
    await expectBlocked(store, why);
  });

  test('erases by a field in a plain object, however its path is spelt', async () => {
    const documents = [
      { _id: 'dotted', 'owner.id': 'acme' },
      ...PAIR.map(({ _id, tenant_id: id }) => ({ _id, owner: { id } })),
    ];
    const under = (type) => ({
      field: 'owner.id',
      index: { mappings: { properties: { owner: { type, properties: { id: KEYWORD } } } } },
    });
    const store = await holding(documents, under('object'));
    await erase(store, 'acme');
    expect(await store.ids()).toEqual(['theirs']);
  });

  test('passes an index without the field while it is empty or left out, and otherwise blocks', async () => {
    const store = await holding(PAIR);
    await store.create('~docs-2', KEYWORD, { mappings: { dynamic: false, properties: {} } });
    expect(await inspect(store, 'acme')).toEqual(present(1));
    await store.put('~docs-2', PAIR);
    expect(await inspect(store, 'acme')).toEqual(
      unverifiable(/UUID [\w-]{22}\) has documents but does not map tenant_id/),
    );
    store.config.index += store.named(',-~docs-2');
    expect(await inspect(store, 'acme')).toEqual(present(1));
  });

  test('erases by a subfield, even documents that were indexed before it was mapped', async () => {
    const store = await holding([...PAIR, { _id: 'nobodys' }], {
      mapping: { type: 'text' },
      field: 'tenant_id.keyword',
    });
    const tenant_id = { type: 'text', fields: { keyword: { ...KEYWORD, ignore_above: 256 } } };
    await store.call('PUT', '~docs-1/_mapping', { properties: { tenant_id } });
    await store.put('~docs-1', [doc('new', 'acme'), doc('upper', 'ACME')]);
    expect(await inspect(store, 'acme')).toEqual(present(2));
    await erase(store, 'acme');
    expect(await store.ids()).toEqual(['nobodys', 'theirs', 'upper']);
  });

  test('compares numbers exactly: 007 is not 7, and 2^53 + 1 is not 2^53', async () => {
    const store = await holding([doc('7', 7), doc('70', 70), doc('even', '9007199254740992')], {
      mapping: { type: 'long' },
    });
    const headers = { 'content-type': 'application/json' };
    await fetch(store.named(`${url}/~docs-1/_doc/odd`), {
      method: 'PUT',
      headers,
      body: '{"tenant_id":9007199254740993}',
    });
    for (const id of ['007', '7.0', 'acme', '9'.repeat(20)]) await expectBlocked(store, /not a plain number/, id);
    await erase(store, '7');
    await erase(store, '9007199254740993');
    expect(await store.ids()).toEqual(['70', 'even']);

    await store.put('~docs-1', [doc('padded', '007')]);
    expect((await erase(store, '7')).deleted).toBe(0);
    expect(await inspect(store, '7')).toEqual(unverifiable(/another spelling/));
  });

  const copied = { properties: { tenant_id: KEYWORD, guest: { ...KEYWORD, copy_to: 'tenant_id' } } };
  test.each([
    ['in an array', {}, { tenant_id: ['acme', 'other'] }],
    ['without doc values', { mapping: { ...KEYWORD, doc_values: false } }, { tenant_id: ['acme', 'other'] }],
    ['without a source', { index: { mappings: { _source: { enabled: false } } } }, { tenant_id: ['acme', 'other'] }],
    ['by a value that is ignored', { mapping: { ...KEYWORD, ignore_above: 4 } }, { tenant_id: ['acme', 'other'] }],
    ['by copy_to', { index: { mappings: copied } }, { tenant_id: 'acme', guest: 'other' }],
  ])('leaves a document that is shared %s, and says so', async (_, options, shared) => {
    const store = await holding([{ _id: 'shared', ...shared }, doc('twice', ['acme', 'acme']), ...PAIR], options);
    expect((await erase(store, 'acme', { limit: 1 })).deleted).toBe(2);
    expect(await store.ids()).toEqual(['shared', 'theirs']);
    expect(await inspect(store, 'acme')).toEqual(unverifiable(/may also be another's/));
  });

  test('finds a value made from an alias', async () => {
    const store = await holding(PAIR, { value: 'org#{alias.org}' });
    const job = { subject: { tenantId: 'acme', generation: 1, aliases: { org: 'o1' } } };
    await store.put('~docs-1', [doc('org', 'org#o1'), doc('other-org', 'org#o10')]);
    await erase(store, 'acme', job);
    expect(await store.ids()).toEqual(['mine', 'other-org', 'theirs']);
  });

  test('erases one generation, and takes a document that names none for the first only', async () => {
    const documents = [doc('first', 'acme', { gen: 1 }), doc('second', 'acme', { gen: '2' }), ...PAIR];
    const store = await holding(documents, { generationField: 'gen' });
    expect(await inspect(store, 'acme', { generation: 2 })).toEqual(unverifiable(/no generation number in gen/));
    await erase(store, 'acme');
    expect(await store.ids()).toEqual(['second', 'theirs']);
    expect(await inspect(store, 'acme')).toEqual(ABSENT);
    expect(await inspect(store, 'acme', { generation: 2 })).toEqual(present(1));

    await store.create('~docs-2', KEYWORD, { mappings: { _source: { excludes: ['g*'] } } });
    await expectBlocked(store, /does not keep gen in _source/);
  });
});

describe('pages', () => {
  test('D8: erases a document that changed after the listing, and leaves one that changed hands', async () => {
    const store = await holding([...PAIR, doc('edited', 'acme'), doc('sold', 'acme')]);
    const next = await withEraser(store, 'acme', async (eraser) => {
      const page = await eraser.list(undefined, 10, NEVER);
      await store.put('~docs-1', [doc('edited', 'acme', { n: 2 }), doc('sold', 'other'), doc('late', 'acme')]);
      expect(await page.erase(NEVER)).toEqual({ deleted: 1, alreadyAbsent: 0 });
      return page.next;
    });
    expect((await erase(store, 'acme', { from: next })).deleted).toBe(2);
    expect(await store.ids()).toEqual(['sold', 'theirs']);
  });

  test('makes a large page of several searches, and stays within its limit', async () => {
    const store = await holding([doc('theirs', 'acme-test')]);
    await store.seed('acme', 5300);
    expect(await erase(store, 'acme', { limit: 5200 })).toEqual({
      deleted: 5300,
      alreadyAbsent: 0,
      sizes: [5200, 100, 0],
    });
    expect(store.wire.requests.filter(({ method }) => method === 'POST')).toHaveLength(7);
    expect(await store.ids()).toEqual(['theirs']);
  });

  test('lists a whole sweep ahead of its deletes, but not the next sweep', async () => {
    const store = await holding([doc('theirs', 'acme-test')]);
    await store.seed('acme', 25);
    await withEraser(store, 'acme', async (eraser) => {
      const pages = [await eraser.list(undefined, 10, NEVER)];
      while (pages.at(-1).nextIsIndependent) pages.push(await eraser.list(pages.at(-1).next, 10, NEVER));
      expect(pages.map(({ size }) => size)).toEqual([10, 10, 5]);
      for (const page of pages) expect(await page.erase(NEVER)).toEqual({ deleted: page.size, alreadyAbsent: 0 });
    });
    expect(await store.ids()).toEqual(['theirs']);
  });

  test('D8: the verifier sees a document that no refresh has shown, and sends nothing but GET', async () => {
    const store = await holding(PAIR);
    expect(await store.call('GET', '~docs-1/_count')).toMatchObject({ count: 0 });
    expect(await inspect(store, 'acme')).toEqual(present(1));
    await drift(store, 'acme');
    expect(new Set(store.wire.requests.map(({ method }) => method))).toEqual(new Set(['GET']));
  });

  test("follows custom routing, where a neighbour's document has the same id", async () => {
    const index = { settings: { number_of_shards: 3 }, mappings: { _routing: { required: true } } };
    const store = await holding([doc('1', 'acme', { routing: 'a' }), doc('1', 'other', { routing: 'b' })], { index });
    expect(await store.ids()).toEqual(['1', '1']);
    expect((await erase(store, 'acme')).deleted).toBe(1);
    expect(await store.all()).toMatchObject([{ _source: { tenant_id: 'other' } }]);
  });

  test('sends again the deletes that were rejected, and gives up as throttled', async () => {
    const store = await holding(PAIR);
    let rejections = Number.POSITIVE_INFINITY;
    store.wire.edit = (request, forward) =>
      request.method === 'POST' && rejections-- > 0
        ? { status: 200, body: JSON.stringify({ items: [{ delete: { status: 429 } }] }) }
        : forward(request);
    const clock = { sleep: async () => {} };
    await expect(erase(store, 'acme', { clock })).rejects.toMatchObject({ errorClass: 'throttled' });
    rejections = 2;
    expect((await erase(store, 'acme', { clock })).deleted).toBe(1);
    expect(await store.ids()).toEqual(['theirs']);
  });

  test.each([
    ['_search', { timed_out: true }, 'timeout'],
    ['_search', { _shards: { total: 2, successful: 1, failed: 1 } }, 'unavailable'],
    ['_search', { _shards: { total: 2, successful: 1, failed: 0 } }, 'unavailable'],
    ['_refresh', { _shards: { total: 2, successful: 1, failed: 1 } }, 'unavailable'],
  ])('never takes %s with %j for absence', async (operation, partial, errorClass) => {
    const store = await holding([doc('theirs', 'other')]);
    editReplies(store, operation, (reply) => ({ ...reply, ...partial }));
    await expect(inspect(store, 'acme')).rejects.toMatchObject({ errorClass });
    await expect(erase(store, 'acme')).rejects.toMatchObject({ errorClass });
  });

  test('is unavailable while a primary is unassigned, though not for a replica', async () => {
    const store = await holding(PAIR, { index: { settings: { number_of_replicas: 1 } } });
    expect(await inspect(store, 'acme')).toEqual(present(1));
    const settings = { 'routing.allocation.require._name': 'no-such-node' };
    await store.create('~docs-2', KEYWORD, { settings }, '?wait_for_active_shards=0');
    await expect(inspect(store, 'other')).rejects.toMatchObject({ errorClass: 'unavailable' });
  });

  test('gives up on a request in flight when its signal aborts', async () => {
    const store = await holding(PAIR);
    const deadline = new AbortController();
    store.wire.edit = () => new Promise(() => deadline.abort());
    const listing = withEraser(store, 'acme', (eraser) => eraser.list(undefined, 10, deadline.signal));
    await expect(listing).rejects.toMatchObject({ errorClass: 'timeout' });
  });
});

describe('signing in', () => {
  test('signs every request with SigV4, with whichever credentials are current', async () => {
    const store = await holding(PAIR, { auth: 'iam', domain: 'product' });
    let issued = 0;
    const credentials = async () => ({
      accessKeyId: 'ID',
      secretAccessKey: `key-${++issued}`,
      sessionToken: `${issued}`,
    });
    store.wire.edit = (request, forward) => {
      const { authorization, 'x-amz-security-token': token } = request.headers;
      const valid = authorization.endsWith(`Signature=${signatureOf(request, `key-${token}`)}`);
      return valid && authorization.includes('/eu-west-1/es/') ? forward(request) : { status: 403, body: '' };
    };
    await erase(store, 'acme', { aws: { region: 'eu-west-1', credentials } });
    expect(await store.ids()).toEqual(['theirs']);
    expect(issued).toBe(store.wire.requests.length);
  });

  test('D17: a job carries on when the password is rotated between pages, and verifies as the reader', async () => {
    const secrets = new SecretsManager({});
    const [secret, verifySecret] = [randomUUID(), randomUUID()];
    const passwords = { eraser: 'first:ü', reader: 'reads' };
    const login = (username) => JSON.stringify({ username, password: passwords[username] });
    await secrets.createSecret({ Name: secret, SecretString: login('eraser') });
    await secrets.createSecret({ Name: verifySecret, SecretString: login('reader') });
    const store = await holding(PAIR, { secret, verifySecret, ratePerSecond: 20 });
    await store.seed('acme', 24);

    const seen = [];
    store.wire.edit = async (request, forward) => {
      const pair = Buffer.from(request.headers.authorization.slice('Basic '.length), 'base64').toString();
      const user = Object.keys(passwords).find((name) => pair === `${name}:${passwords[name]}`);
      seen.push(user);
      if (!user) return { status: 401, body: 'Unauthorized' };
      if (request.method === 'GET') return forward(request);
      if (user === 'reader') return { status: 403, body: errorBody('security_exception') };
      if (passwords.eraser !== 'second') {
        passwords.eraser = 'second';
        await secrets.putSecretValue({ SecretId: secret, SecretString: login('eraser') });
      }
      return forward(request);
    };
    const world = await realWorld({ resources: { search: store.config } });
    const id = await world.submit('acme');
    await world.pass(5 * MINUTE);
    expect(await world.job(id)).toMatchObject({ state: 'VERIFIED', resources: [{ deleted: 25 }] });
    expect(seen).toContain(undefined);
    expect(seen.at(-1)).toBe('reader');
    expect(await store.ids()).toEqual(['theirs']);
  });
});

describe('a whole job', () => {
  test('D8: is BLOCKED by a text field, which it names, before anything is erased', async () => {
    const store = await holding(PAIR, { mapping: { type: 'text' } });
    const job = await (await realWorld({ resources: { search: store.config } })).close('acme');
    expect(job).toMatchObject({ state: 'BLOCKED', resource: 'search' });
    expect(JSON.stringify(job)).toMatch(/tenant_id in \S+ \(index UUID \S+ has the type text/);
    expect(await store.ids()).toEqual(['mine', 'theirs']);
  });

  test("D3: closes a tenant of the demo's index, and no other", async () => {
    const sample = sampleSearch(url);
    await sample.create();
    onTestFinished(() => fetch(`${url}/closeout-demo-*`, { method: 'DELETE' }));
    for (const tenant of ['acme', 'acme-test', 'acme.eu', 'acm']) await sample.seed({}, tenant);
    const before = await sample.read();
    const job = await (
      await realWorld({ resources: { search: { ...sample.resources.search, derivedFrom: [] } } })
    ).close('acme');
    expect(job).toMatchObject({ state: 'VERIFIED', resources: [{ deleted: before.length / 4 }] });
    expect(await sample.read()).toEqual(before.filter(({ tenant }) => tenant !== 'acme'));
  });
});
