import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { obstacleLines } from '../../cli/jobs/obstacles.js';
import { checkCatalog } from '../../lib/catalog/check.js';
import { resolveCatalog } from '../../lib/catalog/resolve.js';
import { withCatalogLines } from '../../lib/deletion/findings/catalog-lines.js';
import { NO_WAITS } from '../support/world.js';
import { printed } from './support.js';

const secrets = { secret: 'eraser', verifySecret: 'reader' };
const files = { kind: 's3', bucket: 'files', prefix: 't/{tenant}/', region: 'eu-west-1' };

function shown(resource, ...findings) {
  const catalog = resolveCatalog(checkCatalog({ policy: NO_WAITS, resources: { main: resource } }));
  const obstacles = findings.map((each) => ({ reason: 'drift', resource: 'main', detail: 'Unknown.', ...each }));
  const text = printed(obstacleLines(withCatalogLines(obstacles, catalog)));
  const pasted = (pattern) => parse(text.match(pattern)?.join('\n') ?? '');
  return { text, resources: pasted(/^ +[\w-]+: \{ kind: .*/gm), noTenantData: pasted(/^ +- \{ match: .*/gm) };
}

test.each([
  [files, 's3:files:thumbs/*', { bucket: 'files', prefix: 'thumbs/{tenant}/' }],
  [
    { kind: 'dynamodb', table: 'app', partitionKey: 'T#{tenant}' },
    'dynamodb:app:U#*',
    { table: 'app', partitionKey: 'U#{tenant}' },
  ],
  [
    { kind: 'redis', url: 'rediss://cache.example:6379', prefix: 't:{tenant}:', ...secrets },
    'redis:cache.example:6379/0:c:*',
    { prefix: 'c:{tenant}:' },
  ],
  [
    { kind: 'opensearch', url: 'https://search.example', index: 'docs', field: 'org', ...secrets },
    'opensearch:docs:all',
    { index: 'notes', field: 'org' },
  ],
  [
    { kind: 'postgres', table: 'public.orgs', column: 'id', ...secrets },
    'postgres:public.main',
    { table: 'public.main', column: 'org_id' },
  ],
])('either line for a finding makes a valid catalog (%#)', (main, name, keys) => {
  const { resources, noTenantData } = shown(main, {
    name,
    suggestion: { kind: main.kind, ...keys },
    uncatalogued: true,
  });
  const [added] = Object.values(resources);
  expect([added.region, added.secret, added.url]).toEqual([main.region, main.secret, main.url]);
  expect(Object.keys(checkCatalog({ policy: NO_WAITS, resources: { main, ...resources } }).resources)).toHaveLength(2);
  expect(checkCatalog({ policy: NO_WAITS, resources: { main }, noTenantData }).noTenantData[0].match).toBe(name);
});

test("a store's text stays text, in the terminal and in the lines to paste", () => {
  const odd = 'a" }\n#\u001b[2J\u0085\u2028\u202e: ';
  const finding = { shape: `${odd}/{tenant}/*`, count: 1200, examples: [`${odd}/acme/1`], uncatalogued: true };
  const suggestion = { kind: 's3', bucket: 'files', prefix: `${odd}/{tenant}/` };
  const { text, resources, noTenantData } = shown(files, { ...finding, name: `s3:files:${odd}/*`, suggestion });
  expect(text).toMatch(/^[ -~\n]*$/);
  expect(text).toMatch(/Shape +a" .*\n +Count +1,200\n +Example +a" .*acme\/1\n/);
  expect([Object.values(resources)[0].prefix, noTenantData[0].match]).toEqual([suggestion.prefix, `s3:files:${odd}/*`]);
});

test('no declaration is offered that would cover a resource, or data of the tenant', () => {
  const { noTenantData } = shown(files, { name: 's3:files:*', uncatalogued: true }, { name: 's3:files:thumbs/*' });
  expect(noTenantData).toBeNull();
});
