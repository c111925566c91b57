import { expect, test } from 'vitest';
import { checkCatalog } from '../../../lib/catalog/check.js';
import { openSearchKind as kind } from '../../../lib/stores/opensearch/kind.js';
import { NO_WAITS } from '../../support/world.js';
import { HOME, subjectOf } from '../harness.js';

const url = `https://vpc-my-search-${'a1'.repeat(13)}.eu-west-1.es.amazonaws.com`;
const search = { kind: 'opensearch', url, index: 'docs-*', field: 'tenant_id' };
const secrets = { secret: 'eraser', verifySecret: 'reader' };

function refusalOf(fields) {
  try {
    checkCatalog({ policy: NO_WAITS, resources: { search: { ...search, ...fields } } });
    return undefined;
  } catch (error) {
    return error.message;
  }
}

const statementsOf = (config, access) => kind.statements(config, { place: kind.places(config)[0], access, home: HOME });

test.each([
  [{ url: 'https://admin:hunter2@search.example' }, /must not hold credentials/],
  [{ url: 'https://admin:hunter2/#@search.example' }, /must not hold credentials/],
  [{ url: 'https://search.example?key=hunter2' }, /remove the path or query/],
  [{ url: `${url}/_dashboards` }, /remove the path or query/],
  [{ url: 'search.example:9200' }, /starts with https/],
  [{ url: 'https://abc123.eu-west-1.aoss.amazonaws.com' }, /OpenSearch Serverless is not supported/],
  [{ url: 'http://search.example', ...secrets }, /unencrypted/],
  [{ url: 'https://search.example', auth: 'iam' }, /domain.*needed/],
  [{ auth: 'iam', ...secrets }, /Keep one way/],
  [{ secret: 'eraser' }, /verifySecret.*missing/],
  [{ secret: 'one', verifySecret: 'one' }, /must differ from secret/],
  [{ index: 'docs-{tenant}' }, /no placeholder/],
  [{ field: undefined }, /field.*is missing/],
  ...[
    ['docs-{tenant}-*', /no \* or comma/],
    ['docs-{tenant},shared', /no \* or comma/],
    ['Docs-{tenant}', /lower case/],
    ['docs-{tenant|upper}', /lower case/],
    ['.kibana_{tenant}', /OpenSearch's own/],
    ['docs/{tenant}', /no index can have/],
    ['docs-{projects.id}', /takes no link/],
    ['docs-{0..9}', /has no \{tenant\}/],
  ].map(([index, why]) => [{ index, field: undefined }, why]),
  [{ index: 'docs-{tenant}', field: undefined, member: '{tenant}' }, /dropped whole/],
  [{ member: '{tenant}', value: '{tenant}' }, /cannot be used with value/],
  [{ member: '{tenant}', field: '_routing' }, /cannot be taken out/],
  [{ index: 'remote:docs' }, /another cluster/],
  [{ index: '-docs' }, /only leaves indexes out/],
  ...['docs/_doc', '..', '_all', 'docs,'].map((index) => [{ index }, /separated by commas/]),
  [{ field: 'tenant*' }, /one field/],
  [{ generationField: 'tenant_id' }, /must differ from field/],
  [{ value: 'acme' }, /has no \{tenant\}/],
])('refuses %j', (fields, why) => {
  expect(refusalOf(fields)).toMatch(why);
  expect(refusalOf(fields)).not.toContain('hunter2');
});

test.each([
  {},
  secrets,
  { auth: 'iam' },
  { url: 'https://search.example/', auth: 'iam', domain: 'product' },
  { url: 'http://127.0.0.1:9200', ...secrets },
  { index: 'docs-{tenant|lower}', field: undefined },
  { field: '_routing', value: '{tenant|upper}-{0..9}' },
  { member: '{tenant}' },
  { index: 'logs-{tenant}-{2025..2035}.{01..12}', field: undefined },
  { index: '.hidden, docs-*, -docs-old' },
])('accepts %j', (fields) => {
  expect(refusalOf(fields)).toBeUndefined();
});

test('grants the verifier only GET on the domain in the URL, and the eraser only bulk requests besides', () => {
  const domain = `arn:aws:es:eu-west-1:${HOME.account}:domain/my-search`;
  const read = { actions: ['es:ESHttpGet'], resources: [`${domain}/*`] };
  expect(statementsOf({ ...search, auth: 'iam' }, 'inspect')).toEqual([read]);
  expect(statementsOf({ ...search, auth: 'iam' }, 'erase')).toEqual([
    read,
    { actions: ['es:ESHttpPost'], resources: [`${domain}/*/_bulk`] },
  ]);
});

test("grants the verifier its own secret, and not the eraser's", () => {
  const granted = JSON.stringify(statementsOf({ ...search, ...secrets }, 'inspect'));
  expect(granted).toContain('secret:reader');
  expect(granted).not.toContain('eraser');
});

test("lets the eraser's session drop only the tenant's own index", () => {
  const config = { ...search, auth: 'iam', index: 'docs-{tenant}', field: undefined };
  const request = { place: kind.places(config)[0], access: 'erase', home: HOME, subject: subjectOf('acme') };
  const [, drop, ...more] = kind.statements(config, request);
  expect([drop.actions, more]).toEqual([['es:ESHttpDelete'], []]);
  const paths = drop.resources.map((arn) => arn.split('domain/my-search/')[1]);
  expect(paths).toEqual(['docs-acme', '_data_stream/docs-acme', '*/_alias/docs-acme']);
});
