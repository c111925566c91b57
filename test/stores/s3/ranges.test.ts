import { createHash } from 'node:crypto';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { PAGE } from '../../../lib/stores/s3/bucket.js';
import { LAST_CHARACTER } from '../../../lib/stores/s3/key-order.js';
import { advance, clip, MAX_RANGES, WHOLE_PREFIX } from '../../../lib/stores/s3/ranges.js';

const PREFIX = 'tenants/acme/';
const hashOf = (n) => createHash('md5').update(String(n)).digest('hex');
const padded = (n, digits) => String(n).padStart(digits, '0');
/** One character for each byte, so that comparing these gives S3's order. */
const bytesOf = (key) => Buffer.from(key).toString('latin1');

/** Walks over `names`, one version each, taking whichever range `pick` says next. */
function walkOver(names, pick = (_count) => 0) {
  const versions = names
    .map((name, n) => ({ key: PREFIX + name, id: String(n), order: bytesOf(PREFIX + name) }))
    .sort((a, b) => (a.order < b.order ? -1 : Number(a.order > b.order)));
  const seen = { passed: [], listings: 0, widest: 1, markers: [] };
  for (let walk = WHOLE_PREFIX; walk.ranges.length > 0; seen.listings++) {
    expect(seen.listings, 'The walk goes round in circles.').toBeLessThan(200);
    const range = walk.ranges[pick(walk.ranges.length)];
    const [prefix, marker] = [bytesOf(PREFIX + range.within), bytesOf(range.after?.key ?? '')];
    const at = versions.findIndex(({ id }) => id === range.after?.id);
    const rest = versions.filter(({ order }, n) => (at >= 0 ? n > at : order > marker) && order.startsWith(prefix));
    const items = rest.slice(0, PAGE);
    const next = rest.length > PAGE ? { key: items.at(-1).key, id: items.at(-1).id } : undefined;
    const step = advance(PREFIX, walk, range, clip(range, { items, next }));
    expect(step.passed.map(({ id }) => id)).not.toContain(next?.id);
    walk = JSON.parse(JSON.stringify(step.walk));
    seen.passed.push(...step.passed.map(({ id }) => Number(id)));
    seen.widest = Math.max(seen.widest, walk.ranges.length);
    seen.markers.push(...walk.ranges.flatMap(({ within, after }) => [PREFIX + within, after.key]));
  }
  return seen;
}

const named = (length, nameOf) => Array.from({ length }, (_, n) => nameOf(n));
const isEachOnce = (passed, { length }) => passed.length === length && new Set(passed).size === length;

describe('a walk through ranges of keys', () => {
  test('passes every version once, and asks only for what S3 takes, whatever the names and the order', () => {
    const stem = fc.string({ unit: fc.constantFrom('a', 'b', '/', '0', ' ', 'é', '😀', '😁', '\uffff'), maxLength: 4 });
    const tail = fc.constantFrom(
      (n) => padded(n, 5),
      String,
      hashOf,
      (n) => String.fromCodePoint(0x1f000 + n),
      (n) => `${'x'.repeat(985)}${padded(n, 6)}`,
      () => '',
    );
    const groups = fc.array(fc.tuple(stem, tail, fc.nat(2600)), { minLength: 2, maxLength: 5 });
    let splits = 0;
    fc.assert(
      fc.property(groups, fc.infiniteStream(fc.nat()), (shapes, choices) => {
        const names = shapes.flatMap(([stem, tail, length]) => named(length, (n) => stem + tail(n)));
        const { passed, widest, markers } = walkOver(names, (count) => choices.next().value % count);
        expect(isEachOnce(passed, names)).toBe(true);
        expect(widest).toBeLessThanOrEqual(MAX_RANGES);
        expect(markers.filter((key) => !key.isWellFormed() || Buffer.byteLength(key) > 1024)).toEqual([]);
        splits += Number(widest > 1);
      }),
      { numRuns: 60 },
    );
    expect(splits).toBeGreaterThan(10);
  });

  test('misses no key that holds the character which it skips by', () => {
    const names = [...named(3000, (n) => `a/${padded(n, 4)}`), `a/${LAST_CHARACTER}`, `a/${LAST_CHARACTER}z`, 'b'];
    const { passed, widest } = walkOver(names);
    expect(widest).toBe(2);
    expect(new Set(passed).size).toBe(names.length);
  });

  test('never goes back, however many keys hold the character which it skips by', () => {
    const names = named(1500, (n) => `a/${LAST_CHARACTER}${String.fromCodePoint(0x100 + n)}`);
    expect(isEachOnce(walkOver(names).passed, names)).toBe(true);
  });

  test.each([
    ['hashes', 4, (n) => hashOf(n)],
    ['numbers', 4, (n) => `invoice-${padded(n, 8)}.pdf`],
    ['hashes in 20 folders', 4, (n) => `project-${n % 20}/${hashOf(n)}`],
    ['times of day', 2, (n) => `logs/${new Date(n * 17_000).toISOString()}`],
    ['folders of just over a page', 1, (n) => `${padded(Math.floor(n / 1010), 3)}/${padded(n % 1010, 4)}`],
  ])('goes wide over 100,000 %s, for few more listings', (_, width, nameOf) => {
    const names = named(100_000, nameOf);
    const { passed, listings, widest } = walkOver(names);
    expect(isEachOnce(passed, names)).toBe(true);
    expect(widest).toBeGreaterThanOrEqual(width);
    expect(listings).toBeLessThanOrEqual(120);
  });
});
