import fc from 'fast-check';
import { Temporal } from 'temporal-polyfill';
import { expect, test } from 'vitest';
import { checkCatalog } from '../../lib/catalog/check.js';
import { resolveCatalog } from '../../lib/catalog/resolve.js';
import { catalogWarnings } from '../../lib/catalog/warnings.js';
import { addDuration, shortestMs } from '../../lib/core/duration.js';

const resources = { files: { kind: 's3', bucket: 'files', prefix: 'tenants/{tenant}/' } };
const check = (policy) => checkCatalog({ policy: { gracePeriod: '7d', auditRetention: '2y', ...policy }, resources });

test.each([
  [{ deadline: '1m' }, /policy.deadline.*write mo for months/],
  [{ deadline: '1 month' }, /policy.deadline/],
  [{ deadline: '999999999mo' }, /at most 100y/],
  [{ deadline: '0s' }, /leaves no room/],
  [{ deadline: '30d', gracePeriod: '30d' }, /policy.gracePeriod.*leaves no room/],
  [{ deadline: '1mo', gracePeriod: '28d' }, /1mo \(as little as 28d\)/],
  [{ deadline: '1y', gracePeriod: '365d' }, /leaves no room/],
  [{ scanInterval: '8d' }, /policy.scanInterval.*at most 7d/],
  [{ deadline: '8d', quietPeriod: '1d' }, /quietPeriod of 1d/],
  [{ deadline: '10min', gracePeriod: '0s' }, /policy.freezeWait.*leaves no room/],
])('%j is refused', (policy, message) => {
  expect(() => check(policy)).toThrow(message);
});

test('a deadline that leaves room is kept as written, and there is none by default', () => {
  expect(check({ deadline: '1mo', gracePeriod: '27d' }).policy.deadline).toBe('1mo');
  expect(check({}).policy).not.toHaveProperty('deadline');
});

test('a deadline that only small stores could meet gets a warning', () => {
  const warnings = (policy) => catalogWarnings(resolveCatalog(check({ deadline: '1mo', ...policy })));
  expect(warnings({ gracePeriod: '25d' })).toEqual([expect.stringContaining('scanInterval of 1d')]);
  expect(warnings({ gracePeriod: '24d' })).toEqual([]);
  expect(warnings({ gracePeriod: '25d', scanInterval: '12h' })).toEqual([]);
});

test('months are added as Temporal adds them, and never last less than validate allows for', () => {
  const times = fc.integer({ min: Date.UTC(2020, 0) / 1000, max: Date.UTC(2060, 0) / 1000 }).map((s) => s * 1000);
  const property = fc.property(times, fc.integer({ min: 1, max: 60 }), (from, months) => {
    const expected = Temporal.Instant.fromEpochMilliseconds(from).toZonedDateTimeISO('UTC').add({ months });
    expect(addDuration(from, `${months}mo`)).toBe(expected.epochMilliseconds);
    expect(expected.epochMilliseconds - from).toBeGreaterThanOrEqual(shortestMs(`${months}mo`));
  });
  fc.assert(property, { seed: 18, numRuns: 500 });
  expect(addDuration(Date.parse('2028-01-31T09:00Z'), '1mo')).toBe(Date.parse('2028-02-29T09:00Z'));
  expect(addDuration(Date.parse('2028-02-29T09:00Z'), '1y')).toBe(Date.parse('2029-02-28T09:00Z'));
});
