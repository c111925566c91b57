import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { checkCatalog } from '../../lib/catalog/check.js';
import { catalogOf } from '../../lib/catalog/content.js';
import { canonicalContent, resolveCatalog } from '../../lib/catalog/resolve.js';
import { catalogWarnings } from '../../lib/catalog/warnings.js';
import { fitsAnyTenant } from '../../lib/stores/shared/key-shapes.js';
import { fitsSubject } from '../../lib/stores/shared/ownership.js';
import { policyPattern } from '../../lib/stores/shared/policy-pattern.js';
import { parseTemplate, render, shardsOf, written } from '../../lib/stores/shared/template.js';
import { RELEASED } from '../formats/upgraded.js';
import { catalogWith, exact, s3 } from './support.js';

const subject = { tenantId: 'AcMe', generation: 1, aliases: { org: 'org_2Nx' } };
const PIECES = ['{', '}', '\\', '*', 'a', '.', '/', '{0..9}', '{tenant|lower}', '{alias.org|upper}', '{date}'];
const textOf = (pieces) => fc.array(fc.constantFrom(...pieces), { maxLength: 6 }).map((chosen) => chosen.join(''));

it.each([
  ['{tenant|lower}#{alias.org|upper}#{tenant}', ['acme#ORG_2NX#AcMe']],
  ['{tenant}-{8..10}', ['AcMe-8', 'AcMe-9', 'AcMe-10']],
  ['{08..10}{{tenant}}', ['08{AcMe}', '09{AcMe}', '10{AcMe}']],
  ['{0..1}/{1..2}', ['0/1', '0/2', '1/1', '1/2']],
  ['{\\date}\\*{\\0..9}{app\\.cache}\\{tenant}', ['{date}*{0..9}{app.cache}\\AcMe']],
])('%s stands for %j', (template, keys) => {
  expect(shardsOf(template).map((shard) => render(shard, subject))).toEqual(keys);
});

it.each(['{0..9}', '*/{tenant}'])('%s is never taken for one key', (template) => {
  expect(() => render(template, subject)).toThrow('was taken for one key');
});

it('any text can be written so that it stays text', () => {
  fc.assert(
    fc.property(textOf([...PIECES, '{tenant}', '{a.b}', '{a\\.b}']), (text) => {
      expect(render(written({ type: 'literal', text }), subject)).toBe(text);
    }),
    { numRuns: 2000 },
  );
});

it.each([
  [
    'T#{tenant|lower}-{0..15}',
    'exact',
    ['T#acme-15'],
    ['T#acme-test-1', 'T#acme-1-1'],
    ['T#AcMe-1', 'T#acme-16', 'T#acme-01'],
  ],
  ['dt=*/{tenant}/', 'prefix', ['dt=1/AcMe/a', 'dt=/AcMe/'], ['dt=1/other/AcMe/'], ['dt=1/AcMe']],
])("%s tells the tenant's keys from others' and nobody's", (template, match, own, others, nobodys) => {
  const keys = [...own, ...others, ...nobodys];
  expect(keys.filter(fitsSubject({ template, match }, subject))).toEqual(own);
  expect(keys.filter(fitsAnyTenant({ template, match }, 'text'))).toEqual([...own, ...others]);
});

it('a policy is narrowed to the folded id and to the length of a shard', () => {
  const templates = ['{tenant|upper}-{00..15}', 'dt=*/{tenant}/\\*'];
  expect(templates.map((template) => policyPattern(template, subject))).toEqual(['ACME-??', `dt=*/AcMe/\${*}`]);
});

describe('a catalog that was stored before folds, ranges and wildcards', () => {
  const texts = textOf(PIECES).filter((text) => !/\{a+\\*\./.test(text));
  const released = Object.values(RELEASED)[0].items.find(({ sk }) => sk === 'PART#0');
  const format1 = JSON.parse(Buffer.from(released.bytes, 'base64').toString());
  const { templateSyntax, ...format2 } = JSON.parse(
    canonicalContent(checkCatalog(catalogWith({ files: s3('t/{tenant}/') }))),
  );

  it.each([
    [1, format1],
    [2, format2],
  ])('in format %i, still takes them as text', (_, content) => {
    fc.assert(
      fc.property(texts, (text) => {
        const resources = { ...content.resources, files: { ...content.resources.files, prefix: `${text}/{tenant}/` } };
        const catalog = catalogOf(JSON.stringify({ ...content, resources }));
        const { config } = catalog.targets.find(({ id }) => id === 'files');
        expect(parseTemplate(config.prefix)).toEqual([
          { type: 'literal', text: `${text}/` },
          { type: 'tenant' },
          { type: 'literal', text: '/' },
        ]);
        expect(catalog.policy.foldsIds).toBeUndefined();
      }),
      { numRuns: 1000 },
    );
  });

  it('names the same data as its file does with escapes, and not as it does without', () => {
    const { files } = format1.resources;
    const identityOf = (catalog) => catalog.targets.find(({ id }) => id === 'files').identity;
    const today = (prefix) => identityOf(resolveCatalog(checkCatalog(catalogWith({ files: { ...files, prefix } }))));
    const resources = { ...format1.resources, files: { ...files, prefix: 'a*/{tenant|lower}/{tenant}/' } };
    const stored = identityOf(catalogOf(JSON.stringify({ ...format1, resources })));
    expect(stored).toBe(today('a\\*/{\\tenant|lower}/{tenant}/'));
    expect(stored).not.toBe(today('a*/{tenant|lower}/{tenant}/'));
  });

  it('does not come to name an index for each tenant', () => {
    const docs = { kind: 'opensearch', url: 'https://search.example', index: 'docs-{tenant}', field: 'org' };
    const { resources } = catalogOf(JSON.stringify({ ...format2, resources: { files: docs } }));
    expect(render(resources.files.index, subject)).toBe('docs-{tenant}');
  });
});

it.each([
  [s3('*/{tenant}/'), [], ['starts with the id']],
  [exact('T#{tenant}', { where: { type: 'Proj*' } }), [], ['the * in where.type is no wildcard']],
  [{ kind: 'dynamodb', table: 'users', attribute: 'tenants', member: '{tenant}' }, [], []],
  [{ kind: 'dynamodb', table: 'orders-{tenant}' }, ['dynamodb:orders-old:*'], []],
  [{ kind: 'dynamodb', table: 'orders-{tenant}' }, ['dynamodb:order-old:*'], ['protects nothing']],
])('%j, declaring %j, is warned of %j', (resource, matches, warnings) => {
  const noTenantData = matches.map((match) => ({ match, reason: 'Ours.' }));
  const catalog = resolveCatalog(checkCatalog({ ...catalogWith({ resource }), noTenantData }));
  expect(catalogWarnings(catalog)).toEqual(warnings.map((text) => expect.stringContaining(text)));
});
