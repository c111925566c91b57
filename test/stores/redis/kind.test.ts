import { expect, test } from 'vitest';
import { redisKind } from '../../../lib/stores/redis/kind.js';
import { catalogWith, refusals } from '../../catalog/support.js';
import { HOME } from '../harness.js';

const cache = { kind: 'redis', url: 'rediss://cache.example.com', prefix: 's:{tenant}:' };
const iam = { ...cache, auth: 'iam', user: 'eraser', verifyUser: 'reader', replicationGroup: 'Sessions' };

test.each([
  [{ ...cache, url: 'rediss://:hunter2@cache.example.com' }, 'must not hold a user or a password'],
  [{ ...cache, url: 'rediss://me:hunter2/#@cache.example.com' }, 'must not hold a user or a password'],
  [{ ...cache, url: 'rediss://cache.example.com?password=hunter2' }, 'must not hold a user or a password'],
  [{ ...cache, url: 'cache.example.com:6379' }, 'must be rediss://'],
  [{ ...cache, url: 'redis://cache:65536' }, 'must be rediss://'],
  [{ ...cache, url: 'redis://cache/hunter2' }, 'must be rediss://'],
  [{ ...cache, prefix: undefined }, 'needs prefix or key'],
  [{ ...cache, prefix: 's:{tenant}' }, 'longer ids'],
  [{ ...cache, key: 's:{tenant}' }, 'cannot be used with prefix'],
  [{ ...cache, prefix: undefined, key: 's:{tenant}:*' }, 'no wildcard'],
  [{ ...cache, member: 'fixed' }, 'has no {tenant}'],
  [{ ...cache, prefix: undefined, key: 'user:*:orgs', member: '{tenant}' }, 'no wildcard'],
  [{ ...cache, secret: 'cache' }, 'needs both secret'],
  [{ ...cache, ca: '-----BEGIN PRIVATE KEY-----\nhunter2\n-----END PRIVATE KEY-----' }, 'PEM certificate'],
  [{ ...cache, user: 'eraser' }, 'only for auth: iam'],
  [{ ...iam, url: 'redis://cache' }, 'needs TLS'],
  [{ ...iam, verifyUser: 'Eraser' }, 'two ElastiCache users'],
  [{ ...iam, serverlessCache: 'other' }, 'exactly one'],
  [{ ...iam, secret: 'cache' }, 'one way to sign in'],
])('refuses case %#, without repeating a password', (config, message) => {
  const problems = refusals(catalogWith({ config }));
  expect(problems).toEqual([expect.stringContaining(message)]);
  expect(problems[0]).not.toContain('hunter2');
});

test('compares the locators of one database, however its URL is spelt', () => {
  const other = (url) => refusals(catalogWith({ cache, other: { ...cache, url, prefix: '{tenant}:' } }));
  expect(other('REDISS://Cache.Example.com:6379/0')).toEqual([expect.stringContaining("another tenant's data")]);
  expect(other('rediss://cache.example.com/1')).toEqual([]);
});

test.each([
  [iam, 'erase', ['replicationgroup:sessions', 'user:eraser']],
  [
    { ...iam, replicationGroup: undefined, serverlessCache: 'Fast' },
    'inspect',
    ['serverlesscache:fast', 'user:reader'],
  ],
])('lets each side connect only as its own user: case %#', (config, access, names) => {
  expect(redisKind.statements(config, { place: redisKind.places(config)[0], access, home: HOME })).toEqual([
    {
      actions: ['elasticache:Connect'],
      resources: names.map((name) => `arn:aws:elasticache:us-east-1:000000000000:${name}`),
    },
  ]);
});
