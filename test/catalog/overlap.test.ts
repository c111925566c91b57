import fc from 'fast-check';
import { expect, it } from 'vitest';
import { KINDS } from '../../lib/stores/kinds.js';
import { catalogWith, exact, refusals, s3 } from './support.js';

/** `spelt` gives the template that the store sees, where it has no `/`. */
const way = (match, configOf, spelt = String) => ({ match, configOf, spelt });
const byValue = (config) => way('exact', (value) => ({ ...config, value }));
const redis = (url, field) =>
  way(field === 'key' ? 'exact' : 'prefix', (text) => ({ kind: 'redis', url, [field]: text }));
const postgres = { kind: 'postgres', secret: 'eraser', verifySecret: 'reader', table: 'public.rows', column: 'org' };
const search = (url) => byValue({ kind: 'opensearch', url, index: 'docs', field: 'org' });

/** By kind and place, the ways to name keys there. The product is not asked which of them share their keys. */
const PLACES = {
  'dynamodb keys': [
    way('exact', exact),
    way('prefix', (partitionKeyPrefix) => ({ kind: 'dynamodb', table: 'app', partitionKeyPrefix })),
  ],
  'dynamodb sort keys': [
    way('exact', (sortKey) => ({ kind: 'dynamodb', table: 'app', sortKey })),
    way('prefix', (sortKeyPrefix) => exact('SHARED', { sortKeyPrefix })),
  ],
  'dynamodb tables': [
    way(
      'exact',
      (name) => ({ kind: 'dynamodb', table: `app${name}` }),
      (text) => text.replaceAll('/', '.'),
    ),
  ],
  'cognito groups': [way('exact', (group) => ({ kind: 'cognito', userPool: 'us-east-1_pool', group }))],
  ...Object.fromEntries(
    ['secrets', 'parameters', 'log-groups'].map((kind) => [
      `${kind} names`,
      [
        way('exact', (name) => ({ kind, name: `/app${name}` })),
        way('prefix', (prefix) => ({ kind, prefix: `/app${prefix}` })),
      ],
    ]),
  ),
  'stack names': [
    way(
      'exact',
      (name) => ({ kind: 'stack', name: `app${name}` }),
      (text) => text.replaceAll('/', '-'),
    ),
  ],
  'dynamodb attributes': [undefined, 'byOrg'].map((index) =>
    byValue({ kind: 'dynamodb', table: 'app', attribute: 'org', index }),
  ),
  's3 keys': [
    way('prefix', s3),
    way('prefix', (prefix) => s3('{tenant}/', { bucket: 'original', replicas: [{ bucket: 'files', prefix }] })),
  ],
  'postgres columns': [byValue(postgres), byValue({ ...postgres, verifySecret: 'auditor' })],
  'mysql columns': [byValue({ ...postgres, kind: 'mysql' })],
  'opensearch fields': ['https://search.example', 'https://SEARCH.example:443/'].map(search),
  'redis keys': ['redis://cache.example', 'redis://CACHE.example:6379/0'].flatMap((url) => [
    redis(url, 'key'),
    redis(url, 'prefix'),
  ]),
};

const words = (alphabet, length) =>
  length === 0 ? [] : [...alphabet, ...words(alphabet, length - 1).flatMap((w) => alphabet.map((c) => w + c))];
const TEXT_IDS = [...new Set(words(['a', '1', '-'], 3))].filter((id) => !id.startsWith('-'));
const UUIDS = ['a', '1'].map((digit) => 'xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx'.replaceAll('x', digit));
const IDS = { text: [...TEXT_IDS, 'A', 'A1', 'A-1'], integer: ['1', '11', '111'], uuid: UUIDS };
const FOLDS = { lower: (id) => id.toLowerCase(), upper: (id) => id.toUpperCase() };
const OTHER_VALUES = { '{generation}': ['1', '11'], '{1..11}': ['1', '11'], '*': ['', 'a', '-', 'a-'] };

/** The keys of a template for one tenant, sharing nothing with the product's parser. */
function keysOf(template, { tenantId, x }) {
  return template.split(/(\{.*?\}|\*)/).reduce(
    (starts, piece) => {
      const [, name, fold] = /^\{(tenant|alias\.x)\|?(\w*)\}$/.exec(piece) ?? [];
      const texts = name
        ? [(FOLDS[fold] ?? String)(name === 'tenant' ? tenantId : x)]
        : (OTHER_VALUES[piece] ?? [piece]);
      return starts.flatMap((start) => texts.map((text) => start + text));
    },
    [''],
  );
}

function ownersOf(templates, tenantIds, aliases) {
  const used = (name, values) => (templates.join().includes(`{${name}`) ? values : [undefined]);
  return used('tenant', tenantIds).flatMap((tenantId) => used('alias.x', aliases).map((x) => ({ tenantId, x })));
}

/** With a fold anywhere, ids that differ only by case are one. */
function couldDiffer(a, b, folds) {
  const same = (one, other) => one && (folds ? one.toLowerCase() === other?.toLowerCase() : one === other);
  return !same(a.tenantId, b.tenantId) && !same(a.x, b.x);
}

/** By brute force over short ids, and sharing nothing with the catalog's proof. */
function overlapIn(locators, tenantIds) {
  const folds = locators.some(({ template }) => template.includes('|'));
  const claims = new Map();
  for (const { template, match } of locators) {
    for (const owner of ownersOf([template], IDS[tenantIds], [...IDS.text, ...UUIDS])) {
      for (const key of keysOf(template, owner)) claims.set(key, [...(claims.get(key) ?? []), { ...owner, match }]);
    }
  }
  return [...claims].find(([key, owners]) =>
    [...key].some((_, end) =>
      (claims.get(key.slice(0, end + 1)) ?? [])
        .filter(({ match }) => match === 'prefix' || end + 1 === key.length)
        .some((other) => owners.some((owner) => couldDiffer(owner, other, folds))),
    ),
  )?.[0];
}

function templatesOf(pieces, ids) {
  const filler = fc.array(fc.constantFrom(...pieces), { maxLength: 2 }).map((chosen) => chosen.join(''));
  return fc.tuple(filler, fc.constantFrom(...ids), filler).map((parts) => parts.join(''));
}

const TEXT = ['a', '1', '-', '/', '/'];
const FOLDED = ['{tenant}', '{tenant|lower}', '{tenant|upper}', '{alias.x|upper}'];
const PLAIN = templatesOf([...TEXT, '{generation}', '{alias.x}', '{tenant}'], ['{tenant}', '{tenant}', '{alias.x}']);
const isAccepted = (resources, tenantIds) => refusals(catalogWith(resources, { tenantIds })).length === 0;

/** Fails unless, among the pairs that have `feature`, it met both accepted ones and ones that overlap only together. */
function checkPairs(locators, formats, overlapOf, numRuns, feature = '') {
  const seen = { accepted: 0, overlappingOnlyTogether: 0 };
  fc.assert(
    fc.property(locators, locators, fc.constantFrom(...formats), (one, other, tenantIds) => {
      const acceptedAlone = [one, other].filter(({ config }) => isAccepted({ config }, tenantIds));
      for (const each of acceptedAlone) expect(overlapOf([each], tenantIds)).toBeUndefined();
      if (acceptedAlone.length < 2) return;

      const overlap = overlapOf([one, other], tenantIds);
      const counts = Number(JSON.stringify([one.config, other.config]).includes(feature));
      if (overlap) seen.overlappingOnlyTogether += counts;
      if (!isAccepted({ one: one.config, other: other.config }, tenantIds)) return;
      seen.accepted += counts;
      expect(overlap).toBeUndefined();
    }),
    { numRuns },
  );
  expect(Math.min(seen.accepted, seen.overlappingOnlyTogether)).toBeGreaterThan(10);
}

function checkPlace(ways, templates, feature?) {
  const locators = fc.tuple(fc.constantFrom(...ways), templates).map(([{ match, configOf, spelt }, text]) => {
    const template = spelt(text + (match === 'prefix' ? '/' : ''));
    return { template, match, config: configOf(template) };
  });
  checkPairs(locators, Object.keys(IDS), overlapIn, 1200, feature);
}

it("every kind is tried here but lambda, whose function finds a tenant's data itself", () => {
  const tried = Object.keys(PLACES).map((place) => place.split(' ')[0]);
  expect(new Set([...tried, 'lambda'])).toEqual(new Set(Object.keys(KINDS)));
});

it.each(Object.entries(PLACES))("in an accepted catalog, no two tenants' %s overlap", (_, ways) => {
  checkPlace(ways, PLAIN);
});

it.each([
  ['|', 'postgres columns', templatesOf([...TEXT, 'A'], FOLDED)],
  ['|', 'dynamodb tables', templatesOf([...TEXT, 'A'], FOLDED)],
  ['{1..11}', 'dynamodb keys', templatesOf(['1', '-', '/', '{1..11}/', '-{1..11}', '/{1..11}'], FOLDED)],
  ['*', 's3 keys', templatesOf([...TEXT, '*', '*/', '/*'], FOLDED)],
])("with %s, no two tenants' %s overlap", (feature, place, templates) => checkPlace(PLACES[place], templates, feature));

it("no two tenants' items overlap where a partition key and a sort key are both tested", () => {
  const keyTest = (key, templates) =>
    fc.record({ template: fc.constantFrom(...templates), match: fc.constantFrom('exact', 'prefix') }).map((test) => {
      const template = test.template + (test.match === 'prefix' ? '/' : '');
      return { ...test, template, field: { [test.match === 'prefix' ? `${key}Prefix` : key]: template } };
    });
  const texts = ['a', 'a/a', '{tenant}', 'a{tenant}', 'a/{tenant}', '{tenant}-{1..11}', '{tenant|upper}', '{alias.x}'];
  // Every locator tests the sort key. Between two that share no key, the driver decides for each item.
  const locators = fc
    .tuple(fc.option(keyTest('partitionKey', texts), { nil: undefined }), keyTest('sortKey', texts))
    .map((tests) => ({ tests, config: { kind: 'dynamodb', table: 'app', ...tests[0]?.field, ...tests[1].field } }));

  function overlapOf(pair) {
    const ids = ['a', 'aa', 'A', '1', 'a-1'];
    const [one, other = one] = pair;
    const owners = ({ tests }) =>
      ownersOf(
        tests.map((test) => test?.template),
        ids,
        ids,
      );
    const finds = (test, key, found) => (test.match === 'prefix' ? found.startsWith(key) : found === key);
    const meet = (a, b, ownerA, ownerB) =>
      !a ||
      !b ||
      keysOf(a.template, ownerA).some((x) => keysOf(b.template, ownerB).some((y) => finds(a, x, y) || finds(b, y, x)));
    const folds = JSON.stringify(pair).includes('|');
    return owners(one).find((a) =>
      owners(other).some(
        (b) => couldDiffer(a, b, folds) && one.tests.every((test, n) => meet(test, other.tests[n], a, b)),
      ),
    );
  }
  checkPairs(locators, ['text'], overlapOf, 800, 'partitionKey');
});

it.each([
  ['docs-*', 'docs-2030', 1],
  ['docs-*', '*-2030', 1],
  ['help,docs', 'docs', 1],
  ['docs-*', 'help-*', 0],
  ['docs-*', 'docs', 0],
  ['docs', 'docs-2030', 0],
])('compares the locators of the indexes %s and %s if they can be the same', (index, other, problems) => {
  const resource = { kind: 'opensearch', url: 'https://search.example', field: 'org' };
  const resources = { a: { ...resource, index }, b: { ...resource, index: other, value: 'old-{tenant}' } };
  expect(refusals(catalogWith(resources))).toHaveLength(problems);
});
