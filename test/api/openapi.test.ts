import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { describeApi } from '../../lib/api/openapi.js';
import { apiFiles } from '../../scripts/api-files.js';

const read = (path) => readFileSync(new URL(`../../${path}`, import.meta.url), 'utf8');

test.each(Object.entries(apiFiles()))('%s is what `npm run openapi` generates', (path, contents) => {
  expect(read(path)).toBe(contents);
});

test('the pattern of printable text can be matched', () => {
  const { schema } = describeApi().paths['/v1/tenants/hold'].post.requestBody.content['application/json'];
  expect('case 1').toMatch(new RegExp(schema.properties.holdId.pattern, 'u'));
});
