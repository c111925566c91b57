import { describe, expect, it } from 'vitest';
import { checkCatalog } from '../../lib/catalog/check.js';
import { catalogWith, exact, manyResources, refusals, s3 } from './support.js';

const files = s3('t/{tenant}/');
const SETTLEMENT = { period: '1d', retention: '7y' };
const withSettlement = (settlement) => ({ ...catalogWith({ files }), settlement: { ...SETTLEMENT, ...settlement } });
const only = (text) => [expect.stringContaining(text)];

it('fills in the defaults, and gives a document that checks to itself', () => {
  const document = checkCatalog(withSettlement({ minimumPayout: { USD: 500 } }));
  expect(document).toEqual({
    ...catalogWith(
      { files },
      {
        rechecks: ['1d', '7d', '30d'],
        maxStartsPerHour: 20,
        ignoreDrift: [],
        freezeWait: '16m',
        quietPeriod: '1m',
        tenantIds: 'text',
        protectedTenants: [],
      },
    ),
    settlement: { ...SETTLEMENT, timeZone: 'UTC', shards: 1, minimumPayout: { USD: '500' } },
  });
  expect(checkCatalog(JSON.parse(JSON.stringify(document)))).toStrictEqual(document);
});

it.each([
  [{ gracePeriod: undefined }, 'policy.gracePeriod: is required'],
  [
    { gracePeriod: undefined, grace_period: '1d' },
    'policy.grace_period: is not a known key; did you mean gracePeriod?',
  ],
  [{ gracePeriod: 30 }, 'policy.gracePeriod: must be a whole number and a unit'],
  [{ gracePeriod: '30 days' }, 'such as 30d'],
  [{ auditRetention: '0s' }, 'policy.auditRetention: must be longer than 0'],
  [{ tenantIds: 'UUID' }, 'did you mean uuid?'],
  [{ protectedTenants: ['acme '] }, 'policy.protectedTenants[0]: "acme " must be 1 to 128'],
  [{ protectedTenants: [7] }, 'policy.protectedTenants[0]: must be text; put it in quotes'],
  [{ tenantIds: 'integer', protectedTenants: ['7', '007'] }, '[1]: "007" must be up to 38 digits'],
])('refuses the policy %j', (policy, message) => {
  expect(refusals(catalogWith({ files }, policy))).toEqual(only(message));
});

it.each([
  ...['0d', '7h', '48h', '1y', '367d', 'daily'].map((period) => [{ period }, 'settlement.period: must be from 1d']),
  ...['Mars/Base', 'BST', '+02:00', ''].map((timeZone) => [{ timeZone }, 'settlement.timeZone: must be UTC or']),
  ...['10.00', -1, 1.5, 2 ** 53, '1e3', '007', null].map((USD) => [{ minimumPayout: { USD } }, 'USD: must be a whole']),
  [{ minimumPayout: { usd: 1 } }, 'did you mean USD?'],
  [{ minimumPayout: { USF: 1 } }, 'USF: is not an ISO 4217 currency code'],
  [{ retention: undefined }, 'settlement.retention: is required'],
  [{ shards: 0 }, 'must be at least 1'],
  [{ period: '5mo' }, 'of mo that divides a year'],
  [{ approveAbove: { usd: 1 } }, 'settlement.approveAbove.usd: is not an ISO 4217 currency code; did you mean USD?'],
  [{ approveAbove: { USD: 10.5 } }, 'must be a whole number of minor units'],
  [{ shards: 17 }, 'must be at most 16'],
])('refuses the settlement %j', (settlement, message) => {
  expect(refusals(withSettlement(settlement))).toEqual(only(message));
});

it.each([{ period: '15min' }, { period: '24h' }, { period: '7d', timeZone: 'Asia/Kolkata', shards: 16 }])(
  'accepts the settlement %j',
  (settlement) => expect(checkCatalog(withSettlement(settlement)).settlement).toMatchObject(settlement),
);

it.each([
  [{}, 'resources: must name at least one'],
  [[files], 'resources: must be a mapping'],
  [{ a: null }, 'resources.a: is empty'],
  [{ a: { ...files, kind: undefined } }, 'resources.a.kind: must say what sort of store'],
  [{ a: { ...files, kind: 'S3' } }, 'did you mean s3?'],
  [{ a: { ...files, kind: 'constructor' } }, 'is not a kind of store; use one of'],
  [{ a: { ...files, table: 'app' } }, 'resources.a.table: is not a known key; use one of kind, bucket'],
  [{ a: { ...files, replicas: [{ bukcet: 'copy' }] } }, 'replicas[0].bukcet: is not a known key; did you mean bucket?'],
  [{ a: { ...files, replicas: [{ bucket: 'files' }] } }, 'resources.a.replicas[0].bucket: names a bucket'],
  [{ a: { ...files, roleArn: 'arn:aws:iam::123456789012:role/x' } }, 'needs both roleArn'],
  [{ a: { ...files, owner: '\ud800' } }, 'resources.a.owner: holds half of a Unicode surrogate pair'],
  ...['a@b', 'a/b', 'a#b', 'a b', '1', '', 'a'.repeat(65)].map((name) => [{ [name]: files }, 'needs a name of 1 to']),
  [JSON.parse(`{"__proto__": ${JSON.stringify(files)}}`), 'needs a name'],
  [{ constructor: files }, 'has a reserved name'],
  [
    { a: { ...files, after: ['usres'] }, users: files },
    'a.after[0]: "usres" is not a resource of this catalog; did you',
  ],
  [{ a: { ...files, after: ['toString'] } }, 'is not a resource'],
  [
    { a: { ...files, derivedFrom: ['a'] } },
    'a.derivedFrom[0]: makes a cycle, in which each waits for the next: a -> a',
  ],
  [
    { a: { ...files, after: ['b'] }, b: { ...files, derivedFrom: ['c'] }, c: { ...files, after: ['a'] } },
    'a -> b -> c -> a',
  ],
])('refuses the resources %j', (resources, message) => {
  expect(refusals(catalogWith(resources))).toEqual(only(message));
});

it('reports schema errors and cross-checks together', () => {
  const resources = {
    broken: { kind: 's3', after: ['nowhere'] },
    sloppy: s3('t/{tenant}', { onwer: 'me', ratePerSecond: 0 }),
    one: exact('T#{tenant}', { after: ['broken'] }),
    two: exact('T#{alias.org}'),
  };
  const fields = refusals({ ...catalogWith(resources, { gracePeriod: 'x' }), setlement: {} }).map(
    (line) => line.split(':')[0],
  );
  expect(fields.sort()).toEqual([
    'policy.gracePeriod',
    'resources.broken.after[0]',
    'resources.broken.bucket',
    'resources.sloppy.onwer',
    'resources.sloppy.prefix',
    'resources.sloppy.ratePerSecond',
    'resources.two.partitionKey',
    'setlement',
  ]);
});

describe('limits', () => {
  it('takes 1,000 resources, and refuses 1,001 without looking at them', () => {
    expect(refusals(catalogWith(manyResources(1000, (n) => s3(`r${n}/{tenant}/`))))).toEqual([]);
    expect(refusals(catalogWith(manyResources(1001, () => null)))).toEqual(
      only('has 1001 resources; the limit is 1000'),
    );
  });

  it('refuses more than 1 MB', () => {
    expect(refusals(catalogWith({ files }, { protectedTenants: ['x'.repeat(2 ** 20)] }))).toEqual(only('1 MB'));
  });

  it('refuses an object that contains itself', () => {
    const input = catalogWith({ files });
    input.policy.self = input;
    expect(refusals(input)).toEqual(only('must be plain JSON data'));
  });
});

it("refuses months for a provider's keys, since they are rounded up", () => {
  const provider = { function: 'pay', keyLifetime: '1mo' };
  expect(refusals(withSettlement({ provider }))).toEqual(only('keyLifetime: must not be in months'));
});

it('refuses m wherever it could be meant as months', () => {
  const retain = { for: '84m', approvedBy: 'legal', inaccessibleBecause: 'Only finance can read it.' };
  const catalog = {
    ...catalogWith({ files: { ...files, retain } }, { gracePeriod: '1m', auditRetention: '24m', quietPeriod: '1m' }),
    settlement: { period: '1m', retention: '84m' },
  };
  const ambiguous = 'must not end in m; write mo for months, or min for minutes';
  expect(refusals(catalog).sort()).toEqual([
    `policy.auditRetention: ${ambiguous}`,
    `policy.gracePeriod: ${ambiguous}`,
    `resources.files.retain.for: ${ambiguous}`,
    expect.stringMatching(/^settlement\.period: .* h, min or s/),
    `settlement.retention: ${ambiguous}`,
  ]);
});
