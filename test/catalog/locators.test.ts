import { expect, it } from 'vitest';
import { catalogWith, exact, refusals, s3 } from './support.js';

const check = (configs, tenantIds = 'text') =>
  refusals(catalogWith(Object.fromEntries(configs.map((config, n) => [`r${n}`, config])), { tenantIds }));
const redis = (prefix) => ({ kind: 'redis', url: 'redis://cache.example', prefix });
const table = (name) => ({ kind: 'dynamodb', table: name });
const keyPrefix = (partitionKeyPrefix) => ({ kind: 'dynamodb', table: 'app', partitionKeyPrefix });

it.each([
  ...['{tenantId}', '{Tenant}', '{ tenant }', '{tenant_id}', '{tenent}'].map((slip) => [
    s3(`t/${slip}/`),
    'did you mean {tenant}?',
  ]),
  [s3('t/{tenant}/{Generation}/'), 'did you mean {generation}?'],
  ...['{alias}', '{alias.my-id}', '{aliases.x}'].map((slip) => [s3(`t/${slip}/`), 'write {alias.NAME}']),
  [s3('t/{tenant}/{userId}/'), '"{userId}" is not a placeholder'],
  [s3(['t/$', '{tenant}/'].join('')), 'remove the $'],
  [s3('t/{tenant}/*'), 'remove the *'],
  [exact('T#{tenant}#*'), 'is no wildcard'],
  [s3('t/**/{tenant}/'), 'a * stays inside one segment'],
  [s3('t/*-{tenant}/'), 'is ambiguous'],
  [s3('t/{tenant}*/'), 'has nothing between {tenant} and *'],
  [s3('dt={date}/{tenant}/'), '"{date}" is not a placeholder; write * for a part of the key that varies'],
  [s3('{date}/{tenant}/'), 'write a \\ after the {'],
  [redis('cache:{date}:{tenant}:'), '"{date}" is not a placeholder'],
  ...['{tenant|title}', '{tenant | lower}', '{tenant|lower|upper}'].map((slip) => [
    exact(slip),
    '{tenant|lower} or {tenant|upper}',
  ]),
  [exact('{tenant}#{r0.id|lower}'), 'a link takes no |'],
  ...['{a..f}', '{0-9}', '{0...9}'].map((slip) => [exact(`{tenant}#${slip}`), 'a range is two decimal numbers']),
  [exact('{tenant}#{9..0}'), 'put the lower number first'],
  [exact('{tenant}#{0..99}#{0..10}'), 'has 1100 shards, and 1000 are allowed'],
  [exact('{tenant}#{0..999999999}'), 'and 1000 are allowed'],
  [exact('{0..15}{tenant}'), 'is ambiguous'],
  [{ kind: 'postgres', secret: 'a', verifySecret: 'b', table: 'public.t_{date}', column: 'c' }, 'has {date}'],
  [exact('shard-{0..9}'), 'the same data for every tenant'],
  [exact('CONFIG', { sortKey: 'flags' }), 'the same data for every tenant'],
  [exact('T#{tenant}', { sortKey: '{date}' }), 'r0.sortKey: "{date}" is not a placeholder'],
  [{ kind: 'dynamodb', table: 'app', attribute: 'tenant*' }, 'r0.attribute: '],
  [exact('T#{tenant}', { where: { shard: '{0..9}' } }), 'only a locator takes placeholders'],
  [s3('s3://files/t/{tenant}/'), 'Remove s3://files/'],
  [s3('arn:aws:s3:::files/{tenant}/'), 'Remove arn:aws:s3:::files/'],
  [{ kind: 'dynamodb', table: 'app', attribute: '{tenant}' }, 'r0.attribute: must be the name of an attribute'],
  [s3('“t/{tenant}/”'), 'is in curly quotes'],
  [exact('T#{tenant}\n'), 'ends in a line break'],
  [s3('tenants/'), 'the same data for every tenant'],
  [s3('t/{generation}/'), 'the same data for every tenant'],
  ...['t/{tenant}', 't/{tenant}-', 't/{tenant}.csv/', 't/{tenant}/{generation}'].map((prefix) => [
    s3(prefix),
    'must be followed by a character that no id can hold',
  ]),
  [s3('t/{tenant}', { replicas: [{ bucket: 'copy' }] }), 'r0.prefix: {tenant} must be followed'],
  [s3('t/{tenant}/', { replicas: [{ bucket: 'copy', prefix: 'all/' }] }), 'r0.replicas[0].prefix: has no {tenant}'],
  [exact('{tenant}{generation}'), 'has nothing between {tenant} and {generation}'],
  [exact('{tenant}-{alias.x}'), 'is ambiguous: the key "a-a-a" could belong to two tenants'],
])('refuses %j', (config, message) => {
  expect(check([config])).toEqual([expect.stringContaining(message)]);
});

it.each([
  [[s3('t/{tenant}/'), s3('t/shared/{tenant}/')], 't/shared/a/'],
  [[s3('t/{tenant}/'), s3('t/{alias.x}/')], 't/a/'],
  [[s3('t/{alias.x}/'), s3('t/{alias.y}/')], 't/a/'],
  [[s3('{tenant}/'), s3('old-{tenant}/')], 'old-a/'],
  [[exact('T#{tenant}'), exact('T#{tenant}-meta')], 'T#a-meta'],
  [[exact('{tenant}'), exact('{tenant}-{0..9}')], 'a-0'],
  [[exact('{tenant|upper}'), exact('X{tenant|lower}')], 'X1'],
  [[s3('t/{tenant}/'), s3('t/*/{tenant}/')], 't/a/a/'],
  [[table('orders-{tenant}'), table('orders-old-{tenant}')], 'orders-old-a'],
  [[exact('T#{tenant}'), exact('T#all', { sortKey: '{tenant}' })], 'T#all'],
  [[keyPrefix('T#{tenant}#'), exact('T#index#{tenant}')], 'T#index#a'],
  [[s3('t/{tenant}/'), s3('t/x/{tenant}/', { bucket: 'other', replicas: [{ bucket: 'files' }] })], 't/x/a/'],
])('refuses %j together, in either order, and shows a key that fits both', (configs, key) => {
  expect(check(configs)).toEqual([expect.stringContaining(`a key such as "${key}" fits both`)]);
  expect(check(configs.toReversed())).toEqual([expect.stringContaining("another tenant's data in r0")]);
});

it.each([
  [[s3('{{tenant}}:'), s3('{\\app}/{tenant}:', { bucket: 'other' })], 'text'],
  [[redis('{{tenant}}:'), redis('{jobs}:q:{tenant}:'), redis('{t:{tenant|lower}}:')], 'uuid'],
  [[exact('{tenant}-{0..9}'), exact('{tenant}#{000..999}'), table('orders-{tenant}'), table('files-{tenant}')], 'text'],
  [[exact('{0..4}#{tenant}'), exact('{5..15}#old-{tenant}')], 'text'],
  [[s3('t/{tenant}/'), s3('t/{tenant|lower}/'), s3('dt=*/t={tenant}/'), s3('u/{tenant}/*/a/')], 'text'],
  [[exact('T#{tenant}'), exact('ALL', { sortKey: '{tenant}' }), { ...keyPrefix('U#'), sortKey: 'T#{tenant}' }], 'text'],
  [[exact('U#{tenant}'), { ...keyPrefix('U#'), attribute: 'tenants', member: '{tenant}' }], 'text'],
  [[s3('a[1]\\*/{tenant}/')], 'text'],
  [[exact('TENANT#{tenant}'), keyPrefix('TENANT#{tenant}#'), exact('USER#{alias.user}')], 'text'],
  [[exact('{tenant}-a'), exact('{tenant}-b'), exact('{tenant}-a')], 'text'],
  [[s3('t/{tenant}/'), s3('t/{tenant}/{alias.x}/'), s3('t/_shared/{tenant}/')], 'text'],
  [[s3('t/{tenant}/'), s3('t/shared/{tenant}/', { bucket: 'other' })], 'text'],
  [[s3('t/{tenant}'), s3('t/shared/{tenant}')], 'uuid'],
  [[s3('t/{tenant}-'), s3('t/shared/{tenant}/')], 'integer'],
])('accepts %j for %s ids', (configs, tenantIds) => {
  expect(check(configs, tenantIds)).toEqual([]);
});

it('refuses a link from a resource with member, which does not say whose its items are', () => {
  const users = { kind: 'dynamodb', table: 'users', attribute: 'tenants', member: '{tenant}' };
  expect(check([users, s3('u/{r0.id}/')])).toEqual([expect.stringContaining('cannot follow r0, which has member')]);
});
