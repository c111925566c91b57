import { createHash } from 'node:crypto';
import { describe, expect, test } from 'vitest';
import { inBatches } from '../../../lib/core/batches.js';
import { midpoint } from '../../../lib/stores/dynamodb/sort-ranges.js';
import { saveKey } from '../../../lib/stores/dynamodb/values.js';
import { erase, eraseInParts, NEVER, stored, withEraser } from '../harness.js';
import { linkedTo } from '../linked.js';
import { N, row, S, sent, tableOf } from './fixture.js';

const ITEMS = 120;
const LIMIT = 5;
const hashOf = (n) => createHash('md5').update(String(n)).digest();
const each = (itemOf, length = ITEMS) => Array.from({ length }, (_, n) => itemOf(n));
const OWN = { partitionKey: '{tenant}' };
const ORDERS = each((n) => `o${n}`, 260);

/** A locator, a tenant's item, and what else the table or the job needs. */
const LAYOUTS = {
  'hashes beside stray keys': [OWN, (id, n) => row(id, ['A', 'ZONE'][n] ?? `ORDER#${hashOf(n).toString('hex')}`)],
  'characters beyond the surrogates': [
    OWN,
    (id, n) => row(id, String.fromCodePoint([0xd000, 0xe000, 0x1f600][n % 3] + n)),
  ],
  numbers: [OWN, (id, n) => ({ pk: S(id), sk: N(`${(n - 40) * 1.5}`) }), { key: { pk: 'S', sk: 'N' } }],
  bytes: [OWN, (id, n) => ({ pk: S(id), sk: { B: hashOf(n) } }), { key: { pk: 'S', sk: 'B' } }],
  'an index with equal sort keys': [
    OWN,
    (id, n) => row(`${n}/${id}`, 'x', { org: S(id), day: S(`day-${n % 9}`) }),
    { index: { org: 'S', day: 'S' } },
  ],
  shards: [{ partitionKey: '{tenant}#{0..11}' }, (id, n) => row(`${id}#${n % 12}`, `${n}`)],
  'linked values': [{ partitionKey: '{orders.id}' }, (id, n) => row(id === 'acme' ? ORDERS[2 * n] : 'o1-b', `${n}`)],
  'linked values in shards': [
    { partitionKey: '{orders.id}#{0..11}' },
    (id, n) => row(`${id === 'acme' ? ORDERS[n % 5] : 'o1-b'}#${n % 12}`, `${n}`),
    {},
    ORDERS.slice(0, 5),
  ],
  'one large linked partition': [
    { partitionKey: '{orders.id}' },
    (id, n) => row(id === 'acme' ? 'o1' : 'o1-b', `${n}`),
    {},
    ['o1'],
  ],
};

describe('a large tenant', () => {
  test.each(Object.entries(LAYOUTS))('is divided, with each item in one part: %s', async (_, layout) => {
    const [locator, itemOf, table, values = ORDERS] = layout;
    const store = await tableOf(
      locator,
      each((n) => itemOf('acme-test', n), 3),
      table,
    );
    const others = await store.all();
    await store.put(each((n) => itemOf('acme', n)));
    const options = { limit: LIMIT, ...linkedTo(values) };
    expect(await eraseInParts(store, 'acme', options)).toEqual({ deleted: ITEMS, listed: ITEMS, widest: 3 });
    expect(await store.all()).toEqual(others);
  });

  test("is divided along a scan's listing, from the middle of a page", async () => {
    const itemOf = (id, n) => row(`DOC#${id}${n}`, 'x', { tenantId: S(id) });
    const store = await tableOf({ attribute: 'tenantId' }, [itemOf('acme-test', 0)]);
    const others = await store.all();
    const own = each((n) => itemOf('acme', n));
    await store.put(own);
    const pages = inBatches(
      own.map(({ pk, sk }) => JSON.stringify(saveKey({ pk, sk }))),
      3,
    );
    const listed = { pages: pages.length, page: async (n) => pages[n] };
    const total = await eraseInParts(store, 'acme', { limit: LIMIT, listed });
    expect([total, sent(store, 'Scan')]).toEqual([{ deleted: ITEMS, listed: ITEMS, widest: 3 }, []]);
    expect(await store.all()).toEqual(others);
  });

  test('is cut into parts of like size, which keep to its sortKeyPrefix', async () => {
    const locator = { partitionKey: 'ALL', sortKeyPrefix: '{tenant}#' };
    const store = await tableOf(
      locator,
      ['acm', 'acme-test', 'acme2'].map((id) => row('ALL', `${id}#1`)),
    );
    const others = await store.all();
    await store.put(each((n) => row('ALL', `acme#${hashOf(n).toString('hex')}`), 205));
    const { parts } = await withEraser(store, 'acme', async (eraser) => {
      const page = await eraser.list(undefined, LIMIT, NEVER);
      await page.erase(NEVER);
      return stored(await eraser.divide(page.next, 4, NEVER));
    });
    expect(sent(store, 'Query').length).toBeLessThan(50);
    const sizes = [];
    for (const from of parts) sizes.push((await erase(store, 'acme', { from })).deleted);
    expect(sizes).toHaveLength(4);
    expect(Math.max(...sizes)).toBeLessThan(90);
    expect(await store.all()).toEqual(others);
  });
});

test.each([
  [S('a'), S('c'), S('b\u{10ffff}')],
  [S('a'), S('ab'), S('a')],
  [S('\ud7ff'), S('\ue000'), S('\ud7ff\u{10ffff}')],
  [S(`${'x'.repeat(1023)}a`), S(`${'x'.repeat(1023)}z`), S(`${'x'.repeat(1023)}a`)],
  [S('same'), S('same'), undefined],
  [N('-1e-130'), N('1.1e-130'), N('0')],
  [N(`${10n ** 37n}`), N(`${10n ** 37n + 9n}`), undefined],
])('the midpoint of two sort keys is one that DynamoDB takes, if there is any (%#)', (low, high, expected) => {
  expect(midpoint(low, high)).toEqual(expected);
});
