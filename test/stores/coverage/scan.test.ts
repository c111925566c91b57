import { describe, expect, test } from 'vitest';
import { isCommonId } from '../../../lib/stores/coverage/common-ids.js';
import { scanItems } from '../../../lib/stores/coverage/scan.js';
import { linkedValues, NEVER, stored, subjectOf, valuesOf } from '../harness.js';

const rule = (template, match = 'prefix', more = {}) => ({
  resource: 'it',
  tests: [{ on: 'key', template, match }],
  ...more,
});
const FOLDERS = [rule('t/{tenant}/')];

/** An item is its key, or `[key, fields, otherKeys]`. */
function itemOf(given) {
  const [key, fields = {}, keys = {}] = [given].flat();
  const pairs = (record) =>
    Object.entries(record).flatMap(([name, texts]) => [texts].flat().map((text) => [name, text]));
  return { key, keys: [['key', key], ...pairs(keys)], fields: pairs(fields) };
}

async function scan(items, options = {}) {
  const { id = 'acme', rules = FOLDERS, declared = [], values = {}, tenantIds = 'text', limit = 3, search } = options;
  const at = typeof items === 'function' ? items : (n) => items[n];
  const length = options.length ?? items.length;
  const source = {
    store: 's3:b',
    noun: 'object',
    notSearched: [],
    namesOnly: options.namesOnly,
    rules: async () => rules,
    async page(from = 0) {
      const page = Array.from({ length: Math.min(limit, length - from) }, (_, n) => itemOf(at(from + n)));
      return { items: page, next: from + limit < length ? from + limit : undefined };
    },
    suggest: ({ on, template, match, isMember }) => ({ on, template, match, isMember }),
    close: async () => {},
  };
  const isDeclared = (name) => declared.some((start) => name.startsWith(`s3:b:${start}`));
  const context = { subject: subjectOf(id), tenantIds, links: linkedValues(values), isDeclared };
  const ids = [{ id, placeholder: '{tenant}', names: ['tenant', 't'], isCommon: isCommonId(id, new Set()) }];
  let longestCursor = 0;
  for (let cursor; ; ) {
    const page = await scanItems(source, context, { ids, links: [], hasErased: false, ...search }).page(
      cursor,
      limit,
      NEVER,
    );
    if (page.report) return { ...stored(page.report), longestCursor };
    longestCursor = Math.max(longestCursor, JSON.stringify(page.next).length);
    cursor = stored(page.next);
  }
}

const namesIn = async (items, options) => (await scan(items, options)).findings.map(({ match }) => match).sort();

describe('accounting', () => {
  test("counts the tenant's items by itself, and those that are declared", async () => {
    const report = await scan(['t/acme/a', 't/acme/b', 't/globex/a', 'public/logo'], { declared: ['public/'] });
    expect(report).toMatchObject({ findings: [], items: 4, own: { it: 2 }, declared: 1 });
  });

  test.each([
    ['thumbs/acme/a', 'thumbs/*', 'thumbs/{tenant}/', 'prefix'],
    ['exports/acme.zip', 'exports/*', 'exports/{tenant}.zip', 'exact'],
    ['dt=2030-01-01/tenant=acme/a', 'dt=*', 'dt=*/tenant={tenant}/', 'prefix'],
    ['v2/t/acme/a', 'v2/*', 'v2/t/{tenant}/', 'prefix'],
    ['shards/acme-3', 'shards/*', 'shards/{tenant}-{0..9}', 'exact'],
    ['LOUD#ACME#1', 'LOUD#*', 'LOUD#{tenant|upper}#', 'prefix'],
    ['thumbs/globex/a', 'thumbs/*', 'thumbs/{tenant}/', 'prefix'],
  ])('names the shape of %s, and suggests its locator', async (key, name, template, match) => {
    const { findings } = await scan([key, 't/acme/a', 't/globex/a']);
    expect(findings).toMatchObject([
      { match: `s3:b:${name}`, count: 1, examples: [key], suggestion: { template, match } },
    ]);
  });

  test('names a key that extends a locator without quoting the id', async () => {
    const rules = [rule('TENANT#{tenant}', 'exact')];
    expect(await namesIn(['TENANT#acme', 'TENANT#acme#BILLING'], { rules })).toEqual(['s3:b:TENANT#{tenant}#*']);
  });

  test.each([
    ['words', (n) => `${n.toString(26).replace(/\d/g, (digit) => 'qrstuvwxyz'[digit])}x/file`],
    ['numbers', (n) => `${n}/file`],
    ['longer ids', (n) => `logs/acme-${n}/file`],
  ])('gives a short list, from a small cursor, for very many distinct %s', async (_, keyAt) => {
    const { findings, longestCursor } = await scan(keyAt, { length: 30_000, limit: 1000 });
    expect(findings.length).toBeLessThanOrEqual(3);
    expect(findings.reduce((sum, { count }) => sum + count, 0)).toBe(30_000);
    expect(longestCursor).toBeLessThan(30_000);
  });

  test("leaves another generation's items alone", async () => {
    const report = await scan(['t/acme/1/a', 't/acme/2/a'], { rules: [rule('t/{tenant}/{generation}/')] });
    expect(report).toMatchObject({ findings: [], own: { it: 1 } });
  });

  test.each([
    ['exports/{tenant}', ['exports/acme.zip', 'exports/globex.zip'], 'acme.zip'],
    ['{tenant}', ['acme-0', 'acme-12', 'globex-3'], 'acme-0'],
    ['{tenant}', ['org_acme', 'org_globex'], 'org_acme'],
  ])('doubts %s when every id that it reads has the same affix', async (template, keys, longer) => {
    const rules = [rule(template, 'exact')];
    const unless = [{ tenants: [longer], besideSubject: true }];
    expect((await scan(keys, { rules })).findings).toMatchObject([{ match: 'misread:s3:b:it', unless }]);
    expect(await namesIn([...keys, template.replace('{tenant}', 'initech')], { rules })).toEqual([]);
  });
});

test("does not doubt a locator that reads only one neighbour's longer id", async () => {
  expect(await namesIn(['t/acme-test/a', 't/acme-test/b'])).toEqual([]);
  expect(await namesIn(['t/org_acme_eu/a'], { id: 'org_acme' })).toEqual([]);
});

test("doubts a locator that lacks a suffix, though it meets a neighbour's longer id first", async () => {
  const keys = ['x/big-acme.zip', 'x/acme.zip', 'x/globex.zip'];
  const { findings } = await scan(keys, { rules: [rule('x/{tenant}', 'exact')] });
  expect(findings).toMatchObject([{ match: 'misread:s3:b:it', examples: ['x/acme.zip'] }]);
});

test('doubts a bare placeholder that reads every name in an account', async () => {
  const options = { namesOnly: true, rules: [rule('{tenant}', 'exact')] };
  expect(await namesIn(['assets', 'files', 'vault-acme'], options)).toEqual(['misread:s3:b:it']);
  expect(await namesIn(['acme', 'assets', 'acme-test'], options)).toEqual([]);
  expect(await namesIn(['assets', 'vault-7'], { ...options, id: '7', tenantIds: 'integer' })).toEqual([
    'misread:s3:b:it',
  ]);
});

test('notices a misspelt set or member that leaves a common id, unless it reads some member', async () => {
  const namesWith = (on, template, items) =>
    namesIn(items, { id: '7', rules: [rule('flags/', 'prefix', { member: { on, template } })] });
  const flag = ['flags/a', { enabledFor: ['7', '8'] }];
  expect(await namesWith('enabledFr', '{tenant}', [flag])).toEqual(['misread:s3:b:it']);
  expect(await namesWith('enabledFor', 'org:{tenant}', [flag])).toEqual(['misread:s3:b:it']);
  expect(await namesWith('enabledFor', '{tenant}', [['flags/b', { percent: '7' }], flag])).toEqual([]);
  const rules = [...FOLDERS, { resource: 'shares', tests: [], member: { on: 'readers', template: 'org:{tenant}' } }];
  expect(await namesIn([['t/8/a', { readers: ['7'] }]], { id: '7', rules })).toEqual(['misread:s3:b:shares']);
});

describe('names that hold a common id', () => {
  const named = (template, match = 'exact') => ({ id: '7', namesOnly: true, rules: [rule(template, match)] });

  test.each(['order-{tenant}', 'odrers-{tenant}', 'Orders_{tenant}', 'v1-orders-{tenant}', 'orders-{tenant}-data'])(
    'block if %s nearly fits, and finds nobody',
    async (template) => {
      expect(await namesIn(['orders-7', 'orders-8'], named(template))).toEqual(['misread:s3:b:it']);
    },
  );

  test('block under a prefix that nearly fits', async () => {
    expect(await namesIn(['/shops/7/db/password'], named('/shop/{tenant}/', 'prefix'))).toEqual(['misread:s3:b:it']);
  });

  test('pass if they are unlike the locator, or if it finds another tenant', async () => {
    expect(await namesIn(['logs-7', 'old-orders-7-days', 'order-8'], named('orders-{tenant}'))).toEqual([]);
    expect(await namesIn(['orders-8', 'order-7'], named('orders-{tenant}'))).toEqual([]);
  });
});

describe('the search', () => {
  test("passes a neighbour's ordinary field, and blocks on its key or on a field that names the owner", async () => {
    expect(await namesIn([['t/globex/a', { note: 'met acme', partnerTenantId: 'acme' }]])).toEqual([]);
    expect(await namesIn(['t/globex/acme/a'])).toEqual(['id:s3:b:t/{tenant}/*']);
    expect(await namesIn([['t/globex/a', {}, { gsi1pk: 'TENANT#acme' }]])).toHaveLength(1);
    expect(await namesIn([['t/globex/a', { tenantID: 'acme' }]])).toHaveLength(1);
  });

  test('searches what is declared, for whole tokens in any case', async () => {
    const declared = ['flags'];
    expect(await namesIn([['flags', { on: ['globex', 'ACME'] }]], { declared })).toEqual(['id:s3:b:flags']);
    expect(await namesIn([['flags', { on: ['acme2', 'macme', 'acmeé'] }]], { declared })).toEqual([]);
  });

  test('blocks on a twin in another case, and not once the locator folds', async () => {
    const id = 'org_2NxAcme';
    expect(await namesIn(['t/org_2nxacme/a'], { id })).toEqual(['case:s3:b:t/{tenant}/*']);
    const folded = await scan(['t/org_2nxacme/a'], { id, rules: [rule('t/{tenant|lower}/')] });
    expect(folded).toMatchObject({ findings: [], own: { it: 1 } });
    const byField = [{ resource: 'it', tests: [{ on: 'owner', template: '{tenant}', match: 'exact' }] }];
    expect(await namesIn([['1', { owner: 'Test' }]], { id: 'test', rules: byField })).toEqual(['case:s3:b:*']);
  });

  test("blocks on the id in a field that a locator reads as another tenant's alias", async () => {
    const rules = [{ resource: 'it', tests: [{ on: 'payer', template: '{alias.billing}', match: 'exact' }] }];
    expect(await namesIn([['BILL#1', { payer: 'acme' }]], { rules })).toEqual(['id:s3:b:BILL#*']);
    expect(await namesIn([['BILL#1', { payer: '7' }]], { rules, id: '7' })).toEqual([]);
  });

  test('finds a UUID in capitals', async () => {
    const id = '0a1b2c3d-0000-4000-8000-00000000000f';
    const { findings } = await scan([`t/${id.toUpperCase()}/a`], { id, tenantIds: 'uuid' });
    expect(findings).toMatchObject([{ suggestion: { template: 't/{tenant|upper}/' } }]);
  });

  test("passes a neighbour's longer id wherever it is, even before the scan has met that neighbour", async () => {
    const items = [
      ['flags', { on: ['acme-test', 'x/acme.eu.zip'] }],
      't/globex/acme-test/a',
      'a',
      't/acme-test/a',
      't/acme.eu/a',
    ];
    expect(await namesIn(items, { declared: ['flags', 'a'] })).toEqual([]);
  });

  test('asks other stores about a longer id that this one does not know', async () => {
    const { findings } = await scan(['logs/acme-test.gz'], { declared: ['logs/'] });
    expect(findings).toMatchObject([{ unless: [{ tenants: ['acme-test', 'acme-test.gz'] }] }]);
  });

  test.each(['7', 'test'])('seeks the common id %s only where it is named', async (id) => {
    const options = { id, declared: ['flags'] };
    const innocent = [`t/globex/2030/${id}/${id}.png`, ['flags', { retries: id, note: `a ${id}`, t: id, orderId: id }]];
    expect(await namesIn(innocent, options)).toEqual([]);
    for (const guilty of [
      `t/globex/tenant=${id}/a`,
      `flags/t/${id}`,
      ['flags', { tenantIds: id }],
      ['flags', { json: `{"tenantId":"${id}"}` }],
    ])
      expect(await namesIn([guilty], options)).toHaveLength(1);
  });

  test("takes a usual word for tenant before a common id, but not inside a neighbour's item", async () => {
    const search = {
      ids: [{ id: '7', placeholder: '{tenant}', names: ['tenant'], likelyNames: ['org'], isCommon: true }],
    };
    const options = { id: '7', search, declared: ['public/'] };
    expect(await namesIn(['public/orgs/7/logo.png'], options)).toHaveLength(1);
    expect(await namesIn(['tmp/orgs/7/a'], { ...options, rules: [rule('{tenant}/')] })).toHaveLength(1);
    expect(await namesIn(['t/9/orgs/7/a'], options)).toEqual([]);
  });

  test("takes no lone neighbour's id in an ordinary field for a shard", async () => {
    const rules = [{ resource: 'it', tests: [{ on: 'owner', template: '{tenant}', match: 'exact' }] }];
    expect(await namesIn([['98', { owner: 'acme-2' }]], { rules })).toEqual([]);
  });

  test('seeks linked values only where they are named', async () => {
    const search = { links: [{ placeholder: '{orders.id}', names: ['order'], values: valuesOf(['81']) }] };
    const options = { search, declared: ['misc'] };
    expect(await namesIn(['misc/81', 'misc/orders/82.pdf', ['misc', { total: '81' }]], options)).toEqual([]);
    for (const guilty of ['misc/orders/81.pdf', 'misc#ORDER#81', 'misc#orderid_81', ['misc', { order_id: '81' }]])
      expect(await namesIn([guilty], options)).toHaveLength(1);
  });
});

describe('links', () => {
  const options = {
    rules: [rule('{files.key}', 'exact')],
    values: { 'it/0': { own: ['blobs/1'], shared: ['blobs/acme/2'] } },
  };

  test('are borne out folder by folder', async () => {
    const report = await scan(['blobs/9', 'blobs/1', 'blobs/acme/2', 'thumbs/1'], options);
    const unless = [{ named: 'any', resource: 'it', way: 0, values: ['thumbs/1'] }];
    expect(report).toMatchObject({ own: { it: 1 }, findings: [{ match: 's3:b:thumbs/*', unless }] });
  });

  test("do not hide an orphan that holds the tenant's id", async () => {
    const { findings } = await scan(['blobs/1', 'blobs/acme/3'], options);
    expect(findings).toEqual([expect.not.objectContaining({ unless: expect.anything() })]);
  });

  test('excuse a mention in a field only if a neighbour names every such item', async () => {
    const items = ['blobs/1', ...Array.from({ length: 40 }, (_, n) => [`blobs/x${n}`, { note: 'acme' }])];
    const [{ unless }] = (await scan(items, options)).findings;
    expect(unless).toMatchObject([{ named: 'all', values: { length: 40 } }]);
  });
});

describe('items that stay', () => {
  const rules = [{ resource: 'it', tests: [], member: { on: 'tenants', template: '{tenant}' } }];

  test('are accounted for by shape, with or without the set, and may keep the id', async () => {
    const items = [['USER#1', { tenants: ['acme', 'acme-test'], note: 'joined acme' }], 'USER#2'];
    expect(await namesIn(items, { rules })).toEqual([]);
    expect(await namesIn([...items, 'ORDER#1'], { rules })).toEqual(['s3:b:ORDER#*']);
    expect(await namesIn([['USER#1', { note: 'joined acme' }]], { rules, search: { hasErased: true } })).toEqual([]);
  });

  test('may have the id in an address in their key, before and after the erase', async () => {
    const after = { search: { hasErased: true } };
    expect(await namesIn([['USER#bob@acme.com', { tenants: ['acme', 'globex'] }]], { rules })).toEqual([]);
    expect(
      await namesIn([['USER#bob@acme.com', { tenants: 'globex' }], 'USER#al@acme.com'], { rules, ...after }),
    ).toEqual([]);
    expect(await namesIn([['USER#1#TENANT#acme', { tenants: 'acme' }]], { rules })).toEqual(['id:s3:b:USER#*']);

    const tests = [{ on: 'payer', template: '{tenant}', match: 'exact' }];
    const clearing = [{ resource: 'it', tests, isOverwritten: ({ fields }) => fields.length === 0 }];
    expect(await namesIn([['BILL#acme#1', { payer: 'acme' }]], { rules: clearing })).toEqual([]);
    expect(await namesIn(['BILL#acme#1'], { rules: clearing, ...after })).toEqual([]);
  });

  test("block if they are a shared user's and name the tenant as their owner", async () => {
    const options = { rules: [rule('USER#{members.user}#')], values: { 'it/0': { shared: ['bob'] } } };
    expect(await namesIn([['USER#bob#1', { note: 'acme' }]], options)).toEqual([]);
    expect(await namesIn([['USER#bob#1', { tenantId: 'acme' }]], options)).toEqual(['id:s3:b:USER#bob#*']);
  });

  test('block on a twin in the set, or on the id in another set', async () => {
    expect(await namesIn([['USER#1', { tenants: ['acme', 'ACME'] }]], { rules })).toEqual(['case:s3:b:USER#*']);
    expect(await namesIn([['USER#1', { tenants: 'globex', admins: 'acme' }]], { rules })).toEqual(['id:s3:b:USER#*']);
  });

  test('report a field that no item has', async () => {
    const expecting = [rule('t/{tenant}/', 'prefix', { expects: ['name', 'emial'] })];
    const { unproven } = await scan(
      [
        ['t/acme/a', { email: 'x' }],
        ['t/globex/a', { name: 'x' }],
      ],
      { rules: expecting },
    );
    expect(unproven).toEqual({ it: expect.stringContaining('named emial.') });
  });
});
