import fc from 'fast-check';
import { expect, it } from 'vitest';
import { stringify } from 'yaml';
import { EXCEPTION_KINDS } from '../../lib/backups/kinds.js';
import { checkCatalog } from '../../lib/catalog/check.js';
import { parseCatalog } from '../../lib/catalog/parse.js';
import { resolveCatalog } from '../../lib/catalog/resolve.js';
import { KINDS } from '../../lib/stores/kinds.js';
import { catalogWith, exact, problemsOf, s3 } from './support.js';

const role = (name) => `arn:aws:iam::111122223333:role/${name}`;
const roles = { roleArn: role('erase'), verifyRoleArn: role('look') };
const secrets = { secret: 'eraser', verifySecret: 'reader' };
const approval = { approvedBy: 'legal', inaccessibleBecause: 'Locked away.' };
const exception = (kind, covers, more = {}) => ({ kind, covers, retention: '35d', ...approval, ...more });
const generational = { value: 'org:{tenant}', generationField: 'generation' };
const iamUsers = { auth: 'iam', user: 'eraser', verifyUser: 'reader', replicationGroup: 'cache' };

const RICH = {
  ...catalogWith(
    {
      files: s3('t/{tenant}/{generation}/', { replicas: [{ bucket: 'copy', prefix: 'c/{tenant}/', ...roles }] }),
      bills: s3('b/{tenant}/', { retain: { for: '7y', ...approval }, region: 'eu-west-1', ...roles }),
      profile: exact('{alias.x}', { after: ['files'], owner: 'me', replicas: [{ region: 'eu-west-1' }] }),
      users: { kind: 'dynamodb', table: 'users', attribute: 'org', index: 'byOrg', ...generational },
      projects: { kind: 'postgres', ...secrets, table: 'public.projects', column: 'org', ...generational, tls: false },
      tasks: { kind: 'postgres', ...secrets, table: 'public.tasks', through: 'projects', allowTriggers: ['touch'] },
      search: { kind: 'opensearch', url: 'https://search.example', index: 'docs-*', field: 'org', ...secrets },
      sessions: { kind: 'redis', url: 'rediss://cache.example:6380/1', prefix: '{{tenant}}:', ...secrets },
      plans: { kind: 'redis', url: 'rediss://plans.example', key: 'p:{tenant}', ...iamUsers, derivedFrom: ['users'] },
      orders: { kind: 'mysql', secret: 'my', verifySecret: 'my-reader', table: 'shop.orders', column: 'org' },
      people: { kind: 'cognito', userPool: 'us-east-1_pool', group: '{tenant|lower}' },
      shards: exact('{tenant}-{00..15}', { table: 'events', sortKeyPrefix: 'E#' }),
      lake: s3('dt=*/t={tenant|upper}/', { bucket: 'lake' }),
      silo: { kind: 'dynamodb', table: 'orders-{tenant}' },
      active: { kind: 'redis', url: 'rediss://cache.example:6380/2', key: 'active', member: '{tenant}', ...secrets },
      keys: { kind: 'secrets', prefix: 'tenants/{tenant}/' },
      settings: { kind: 'parameters', name: '/tenants/{tenant}' },
      logs: { kind: 'log-groups', prefix: '/tenants/{tenant}/' },
      stack: { kind: 'stack', name: 'tenant-{tenant}', serviceRoleArn: role('stacks') },
      crm: { kind: 'lambda', function: 'erase', verifyFunction: 'look', aliases: ['x'], ratePerSecond: 5 },
    },
    {
      protectedTenants: ['x'],
      tenantIds: 'text',
      rechecks: ['1d'],
      ignoreDrift: [{ match: 'old-copy', reason: 'Being removed.', until: '2999-01-31' }],
    },
  ),
  exceptions: {
    pitr: exception('dynamodb-backups', ['profile', 'users']),
    stream: exception('dynamodb-streams', ['users']),
    vault: exception('aws-backup', ['files'], { copies: [{ region: 'eu-west-1', verifyRoleArn: role('look') }] }),
    snapshots: exception('rds-snapshots', ['projects', 'tasks'], { cluster: 'app-db' }),
    locks: exception('object-lock', ['bills']),
    tapes: exception('declared', ['crm', 'search']),
  },
  settlement: {
    period: '1d',
    timeZone: 'UTC',
    retention: '7y',
    minimumPayout: { USD: '1' },
    provider: { function: 'pay', keyLifetime: '24h' },
    shards: 2,
  },
};

const placesIn = (value, path = []) => [
  { path, value },
  ...(typeof value === 'object' ? Object.keys(value).flatMap((key) => placesIn(value[key], [...path, key])) : []),
];
const PLACES = placesIn(RICH);
const TEXTS = PLACES.filter(({ value }) => typeof value === 'string');

const replaced = (value, [key, ...rest], next) =>
  key === undefined ? next : Object.assign(structuredClone(value), { [key]: replaced(value[key], rest, next) });

const editsWith = (pieces) => {
  const put = fc.oneof(fc.constantFrom(...pieces), fc.string({ unit: 'binary', maxLength: 3 }));
  return fc.array(fc.tuple(fc.nat(), fc.nat(8), put), { minLength: 1, maxLength: 3 });
};

function edited(text, edits) {
  const characters = [...text];
  for (const [at, cut, put] of edits) characters.splice(at % (characters.length + 1), cut, put);
  return characters.join('');
}

/** Each input gives a catalog that survives being stored, or problems in Closeout's own words. Both must be common. */
function expectCatalogOrProblems(inputs, read, expectOfProblem = (_problem) => {}) {
  const seen = { accepted: 0, refused: 0 };
  fc.assert(
    fc.property(inputs, (input) => {
      let document;
      const problems = problemsOf(() => {
        document = read(input);
      });
      seen[document ? 'accepted' : 'refused']++;
      if (document)
        expect(resolveCatalog(checkCatalog(JSON.parse(JSON.stringify(document)))).version).toBe(
          resolveCatalog(document).version,
        );
      else expect(problems).not.toEqual([]);
      for (const problem of problems) {
        expect(problem.message).not.toMatch(/^(Invalid|Too (big|small)|Unrecognized|$)/);
        expectOfProblem(problem);
      }
    }),
    { numRuns: 1000 },
  );
  expect(Math.min(seen.accepted, seen.refused)).toBeGreaterThan(10);
}

it('the catalog that is varied here is valid, and has every kind of resource and exception', () => {
  const { resources, exceptions } = checkCatalog(RICH);
  const kindsIn = (configs) => new Set(Object.values(configs).map(({ kind }) => kind));
  expect(kindsIn(resources)).toEqual(new Set(Object.keys(KINDS)));
  expect(kindsIn(exceptions)).toEqual(new Set(Object.keys(EXCEPTION_KINDS)));
});

it('gives a catalog or clear problems for any value in any place', () => {
  const values = fc.oneof(
    fc.anything({ withBigInt: true, withDate: true, withMap: true, withNullPrototype: true }),
    // These pass the checks of type, and so reach those of meaning.
    fc.constantFrom(undefined, 'constructor', ...PLACES.map(({ value }) => value)),
  );
  const inputs = fc.tuple(fc.constantFrom(...PLACES.map(({ path }) => path)), values);
  expectCatalogOrProblems(inputs, ([path, value]) => checkCatalog(replaced(RICH, path, value)));
});

it('gives a catalog or clear problems for any edit of a template, URL, name or duration', () => {
  const pieces = [...'{}/:*?$%@#[],.-\\ \n', '{tenant}', '{generation}', '{alias.y}', '{alias.', '\ud800', '9e99'];
  expectCatalogOrProblems(fc.tuple(fc.constantFrom(...TEXTS), editsWith(pieces)), ([{ path, value }, edits]) =>
    checkCatalog(replaced(RICH, path, edited(value, edits))),
  );
});

it('gives a catalog or problems with lines for any edit of a file', () => {
  const syntax = [...'{}[]:,-?&*!|>#%"\'\t\n\0\\', '&a ', '*a', '<<: ', '---\n', '!!set ', '!!int '];
  expectCatalogOrProblems(
    fc.tuple(fc.constantFrom(stringify(RICH), JSON.stringify(RICH)), editsWith(syntax)),
    ([text, edits]) => parseCatalog(edited(text, edits), 'c'),
    ({ line }) => expect(line).toBeGreaterThan(0),
  );
});
