import fc from 'fast-check';
import { expect, test, vi } from 'vitest';
import { cipherFor } from '../../lib/core/cipher.js';
import { queryAll } from '../../lib/table/table.js';
import { bufferedPages, sealedPages } from '../../lib/tasks/values/pages.js';
import { CACHED_PAGES, RunReader } from '../../lib/tasks/values/reader.js';
import { SORT_LIMITS, sortStep } from '../../lib/tasks/values/sorter.js';
import { MemoryTable } from '../support/memory-table.js';
import { testRuntime } from '../support/runtime.js';

const NEVER = new AbortController().signal;
const TINY = { pageBytes: 30, stepCharacters: 60, fanIn: 4 };
const stored = (value) => JSON.parse(JSON.stringify(value));

/** Each step runs in a new process, as far as it can tell, and `repeat` has a stale worker run it again afterwards. */
async function sorted(pages, batches, { limits = TINY, keep, repeat = false } = {}) {
  const runtime = testRuntime();
  const read = async (at = 0) => ({ entries: batches[at] ?? [], next: at + 1 < batches.length ? at + 1 : undefined });
  const step = (from) =>
    sortStep({ ...runtime, pages, limits, reader: new RunReader(pages) }, { read, keep }, from, NEVER);
  for (let sorting = { reading: {}, spills: [] }; ; ) {
    const next = await step(stored(sorting));
    if (repeat) await step(stored(sorting));
    if (next.sorted) return next.sorted;
    sorting = next;
  }
}

async function readAll(reader, runs) {
  const all = [];
  for (let more = await reader.next(runs, undefined, NEVER); more.length > 0; ) {
    all.push(...more);
    more = await reader.next(runs, all.at(-1), NEVER);
  }
  return all;
}

const value = fc.string({ minLength: 1, maxLength: 3, unit: fc.constantFrom(...'ab\0"é😀\uffff') });
const batches = fc.array(fc.array(value, { maxLength: 8 }), { maxLength: 40, size: 'max' });

test('a sort gives each kept value once and in order, however it is cut up or repeated', async () => {
  await fc.assert(
    fc.asyncProperty(batches, fc.boolean(), async (input, repeat) => {
      const pages = bufferedPages(undefined, 1e9);
      const keep = async (entries) => entries.filter((entry) => !entry.startsWith('b'));
      const run = await sorted(pages, input, { keep, repeat });
      const expected = await keep([...new Set(input.flat())].sort());
      expect(await readAll(new RunReader(pages), [run])).toEqual(expected);
      expect(run.count).toBe(expected.length);
    }),
  );
});

test('several runs read and search as their union', async () => {
  await fc.assert(
    fc.asyncProperty(batches, batches, fc.array(value), async (one, other, asked) => {
      const pages = bufferedPages(undefined, 1e9);
      const runs = [await sorted(pages, one), await sorted(pages, other)];
      const union = new Set([one, other].flat(2));
      const reader = new RunReader(pages);
      expect(await readAll(reader, runs)).toEqual([...union].sort());
      expect(await reader.has(runs, asked, NEVER)).toEqual(new Set(asked.filter((each) => union.has(each))));
    }),
    { numRuns: 50 },
  );
});

test('reading a long run fetches each page about once, and forgets the early ones', async () => {
  const pages = bufferedPages(undefined, 1e9);
  const values = Array.from({ length: 4000 }, (_, n) => String(n).padStart(6, '0'));
  const run = await sorted(pages, [values], { limits: { ...SORT_LIMITS, pageBytes: 90 } });
  let [gets, requests] = [0, 0];
  const reader = new RunReader({
    getMany: (ids) => {
      requests++;
      gets += ids.length;
      return pages.getMany(ids);
    },
  });
  expect(await readAll(reader, [run])).toEqual(values);
  expect(run.pages).toBeGreaterThan(3 * CACHED_PAGES);
  expect(gets).toBeLessThan(1.1 * run.pages);
  expect(requests).toBeLessThan(run.pages / 6);
  const before = gets;
  await reader.has([run], [values[0]], NEVER);
  expect(gets).toBe(before + 1);
});

test('the short runs that are expected come in one request, and a missing one fails only its own reader', async () => {
  const pages = bufferedPages({ getMany: async (ids) => ids.map(() => undefined) }, 1e9);
  const runs = await Promise.all(['a', 'b', 'c'].map((value) => sorted(pages, [[value]])));
  const lost = { id: 'lost', pages: 1, count: 1 };
  const getMany = vi.fn(pages.getMany);
  const reader = new RunReader({ getMany });
  reader.expect(() => [lost, ...runs]);
  expect(await reader.has(runs, ['a', 'c', 'd'], NEVER)).toEqual(new Set(['a', 'c']));
  expect(getMany).toHaveBeenCalledOnce();
  await expect(reader.has([lost], ['a'], NEVER)).rejects.toThrow('not in the control table');
});

test('a range of values is cut inside its bounds, into parts of about one size', async () => {
  const pages = bufferedPages(undefined, 1e9);
  const values = Array.from({ length: 4000 }, (_, n) => String(n).padStart(6, '0'));
  const run = await sorted(pages, [values], { limits: { ...SORT_LIMITS, pageBytes: 90 } });
  const cuts = async (range) => (await new RunReader(pages).cuts([run], { count: 4, ...range }, NEVER)).map(Number);
  expect(await cuts({ fewest: 100 })).toEqual([999, 1999, 2999]);
  expect(await cuts({ after: '000999', until: '003000', fewest: 1000 })).toEqual([1999]);
  expect(await cuts({ after: '003995', fewest: 1 })).toEqual([]);
  expect(await cuts({ after: '003000', until: '003000', fewest: 1 })).toEqual([]);
});

test('stored pages fit in an item and show no value, even if every character needs escaping', async () => {
  const table = new MemoryTable();
  const pages = sealedPages({ table, ...testRuntime() }, 'job', cipherFor(Buffer.alloc(32)));
  const values = Array.from({ length: 50 }, (_, n) => `secret-${100 + n}${'\u0001'.repeat(4000)}`);
  const run = await sorted(pages, [values], { limits: SORT_LIMITS });
  expect(await readAll(new RunReader(pages), [run])).toEqual(values);
  for await (const item of queryAll(table, { partition: 'VALUES#job' })) {
    expect(JSON.stringify(item).length).toBeLessThan(200_000);
    expect(JSON.stringify(item)).not.toContain('secret');
  }
});

test('buffered pages are stored once they pass their limit, and the rest on a flush', async () => {
  const table = new MemoryTable();
  const stored = sealedPages({ table, ...testRuntime() }, 'job', cipherFor(Buffer.alloc(32)));
  const pages = bufferedPages(stored, 10);
  await pages.put('run', 0, ['short']);
  await pages.put('run', 1, ['a long enough value']);
  expect([table.all().length, await pages.get('run', 0, NEVER)]).toEqual([1, ['short']]);
  await pages.flush();
  expect(await stored.get('run', 0, NEVER)).toEqual(['short']);
});
