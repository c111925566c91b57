import { expect, test } from 'vitest';
import { Stride } from '../../../lib/stores/sql/stride.js';

test.each([
  ['grows at most tenfold', [[100, 1]], 1000],
  ['grows only as far as fits in 0.4 s', [[100, 200]], 200],
  ['stops at its largest', [[1000, 1]], 5000],
  [
    'shrinks after a slow transaction',
    [
      [1000, 1],
      [5000, 2000],
    ],
    1000,
  ],
  ['stops at its smallest', [[100, 9000]], 100],
  [
    'is not shrunk by a small remainder',
    [
      [1000, 1],
      [3, 20],
    ],
    5000,
  ],
])('%s', (_, transactions, size) => {
  const stride = new Stride(100, 5000);
  for (const [done, ms] of transactions) stride.record(done, ms);
  expect(stride.size).toBe(size);
});
