import { expect, test } from 'vitest';
import { fitsAnyTenant } from '../../../lib/stores/shared/key-shapes.js';

test.each([
  ['files/{blobs.key}', 'exact', 'files/a b/\n字.png', true],
  ['files/{blobs.key}', 'exact', 'files/', false],
  ['files/{blobs.key}.pdf', 'exact', 'files/a.pdf.bak', false],
  ['p/{projects.id}/', 'prefix', 'p/7/a', true],
  ['p/{projects.id}/', 'prefix', 'p/a b/c', false],
])('the linked locator %s, matching by %s, fits %j: %s', (template, match, key, fits) => {
  expect(fitsAnyTenant({ template, match }, 'uuid')(key)).toBe(fits);
});
