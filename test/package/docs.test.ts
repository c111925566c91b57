import { readdirSync, readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { parseCatalog } from '../../lib/catalog/parse.js';
import { referencePages } from '../../scripts/reference/pages.js';

const read = (page) => readFileSync(page, 'utf8');
const pages = ['README.md', ...readdirSync('docs', { recursive: true }).map((name) => `docs/${name}`)].filter((page) =>
  page.endsWith('.md'),
);

const SECTIONS = ['policy', 'resources', 'noTenantData', 'exceptions', 'settlement'];
const MINIMAL = {
  policy: { gracePeriod: '30d', auditRetention: '2y' },
  resources: { files: { kind: 's3', bucket: 'files', prefix: 'tenants/{tenant}/' } },
};

/** An example shows some sections of a catalog, or only resources. One that is only a comment parses as null. */
const examples = pages
  .flatMap((page) => [...read(page).matchAll(/^```yaml\n(.*?)^```/gms)].map(([, yaml], at) => ({ page, at, yaml })))
  .map(({ yaml, ...where }) => ({ ...where, shown: parse(yaml, { merge: true }) }))
  .filter(({ shown }) => shown !== null);

test.each(examples)('YAML example $at of $page is a valid catalog, or part of one', ({ page, shown }) => {
  const sections = Object.keys(shown).some((key) => SECTIONS.includes(key)) ? shown : { resources: shown };
  expect(() => parseCatalog(JSON.stringify({ ...MINIMAL, ...sections }), page)).not.toThrow();
});

test.each(Object.entries(referencePages()))('%s is what `npm run docs` generates', (page, contents) => {
  expect(read(page)).toBe(contents);
});

test('the manual has under 25,000 words', () => {
  expect(pages.flatMap((page) => read(page).match(/\S+/g)).length).toBeLessThan(25_000);
});
