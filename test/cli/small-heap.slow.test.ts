import { expect, test } from 'vitest';
import { fileWith, runCli } from './support.js';

const env = { NODE_OPTIONS: '--max-old-space-size=256' };

test.each([
  ['deep brackets', '['.repeat(400_000) + ']'.repeat(400_000), /nested more than/],
  ['deep dashes', '- '.repeat(400_000), /make it smaller/],
  ['many small nests', `a: [${'[[[[[[]]]]]],'.repeat(60_000)}]`, /make it smaller/],
  ['bad escapes', `a: "${'\\q'.repeat(400_000)}"`, /make it smaller/],
  ['unknown keys', Array.from({ length: 30_000 }, (_, n) => `k${n}: 1`).join('\n'), /300\d\d problems/],
])('refuses a catalog of %s briefly under a small heap', async (_, text, reason) => {
  const { code, stderr } = await runCli(['validate', fileWith(text)], { env });
  expect([code, stderr]).toEqual([1, expect.stringMatching(reason)]);
  expect(stderr.length).toBeLessThan(30_000);
});

test('refuses 2.7 MB of bad rows under a small heap, with the first problems and a count', async () => {
  const file = fileWith(`entryId,tenantId,account,currency,amount,effectiveAt\n${'x, ,y,z,w,v\n'.repeat(225_000)}`);
  const { code, stdout } = await runCli(['ledger', 'import', file, '--dry-run', '--json'], { env });
  const { problems, problemCount } = JSON.parse(stdout);
  expect([code, problems.length, problems[0].line, problemCount]).toEqual([1, 100, 2, 900_000]);
}, 120_000);

test('checks and lists 200,000 entries in a heap that could not hold them', async () => {
  const rows = Array.from({ length: 200_000 }, (_, n) => `entry-${n},t${n % 500},sales,USD,1,2030-01-31T09:30:00Z\n`);
  const file = fileWith(`entryId,tenantId,account,currency,amount,effectiveAt\n${rows.join('')}${rows[0]}`);
  const small = { env: { NODE_OPTIONS: '--max-old-space-size=48' } };
  const { totals, repeats, entries } = JSON.parse(
    (await runCli(['ledger', 'import', file, '--dry-run', '--json'], small)).stdout,
  );
  expect([totals, repeats, entries.length]).toEqual([{ USD: '200000' }, 1, 200_000]);
});
