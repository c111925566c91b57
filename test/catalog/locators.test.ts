import { expect, it } from 'vitest';
import { catalogWith, exact, refusals, s3 } from './support.js';

const check = (configs, tenantIds = 'text') =>
  refusals(catalogWith(Object.fromEntries(configs.map((config, n) => [`r${n}`, config])), { tenantIds }));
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
  [[keyPrefix('T#{tenant}#'), exact('T#index#{tenant}')], 'T#index#a'],
  [[s3('t/{tenant}/'), s3('t/x/{tenant}/', { bucket: 'other', replicas: [{ bucket: 'files' }] })], 't/x/a/'],
])('refuses %j together, in either order, and shows a key that fits both', (configs, key) => {
  expect(check(configs)).toEqual([expect.stringContaining(`a key such as "${key}" fits both`)]);
  expect(check(configs.toReversed())).toEqual([expect.stringContaining("another tenant's data in r0")]);
});

it.each([
  [[s3('{{tenant}}:'), s3('{\\app}/{tenant}:', { bucket: 'other' })], 'text'],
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
