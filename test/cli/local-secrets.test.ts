import { randomUUID } from 'node:crypto';
import { GetSecretValueCommand, SecretsManagerClient } from '@aws-sdk/client-secrets-manager';
import { expect, inject, test } from 'vitest';
import { missingSecrets, parseSecrets, putSecrets } from '../../cli/local/secrets.js';
import { copyWithoutWaits } from '../../cli/local/skip-waits.js';
import { parseCatalog, readCatalog } from '../../lib/catalog/parse.js';
import { temporaryFolder } from './support.js';

test('a URL becomes the login that a driver reads, and JSON stays as it is', () => {
  const secrets = parseSecrets(['db=mysql://me:p%40ss=@localhost/shop', 'cache={"password":"a=b"}']);
  const login = { host: 'localhost', port: 3306, dbname: 'shop', username: 'me', password: 'p@ss=' };
  expect(JSON.parse(secrets.get('db'))).toEqual(login);
  expect(secrets.get('cache')).toBe('{"password":"a=b"}');
});

test.each([
  ['postgres://me:hunter2@127.0.0.1/shop?sslmode=disable', '--secret takes NAME=URL'],
  ['db=hunter2', '--secret takes NAME=URL'],
  ['db={"password":hunter2}', '--secret takes NAME=URL'],
  ['db=postgres://me:hunter2@127.0.0.1', '--secret must be a URL'],
  ['db=postgres://me:hunter2@db.invalid/shop', '--secret db names another machine'],
  ['db={"host":"db.invalid","password":"hunter2"}', '--secret db names another machine'],
])('%s is refused without showing the password', (pair, message) => {
  expect(() => parseSecrets([pair])).toThrow(message);
  expect(() => parseSecrets([pair])).not.toThrow('hunter2');
});

test('a second run replaces a secret', async () => {
  const name = randomUUID();
  for (const value of ['{"password":"old"}', '{"password":"new"}']) {
    await putSecrets(parseSecrets([`${name}=${value}`]), inject('endpoint'), 'us-east-1');
  }
  const { SecretString } = await new SecretsManagerClient().send(new GetSecretValueCommand({ SecretId: name }));
  expect(SecretString).toBe('{"password":"new"}');
});

test('each secret that the catalog names and no flag gives is listed once', () => {
  const catalog = parseCatalog(
    `policy: { gracePeriod: 30d, auditRetention: 2y }
resources:
  a: { <<: &db { kind: postgres, secret: eraser, verifySecret: reader, column: org }, table: public.a }
  b: { <<: *db, table: public.b }
  c: { kind: s3, bucket: files, prefix: "orgs/{tenant}/" }`,
    'closeout.yaml',
  );
  expect(missingSecrets(catalog, parseSecrets(['eraser={}']))).toEqual(['reader']);
});

test('the copy for --skip-waits differs only in its waits', () => {
  const catalog = readCatalog('examples/closeout.example.yaml');
  const policy = { ...catalog.policy, gracePeriod: '0s', freezeWait: '0s', quietPeriod: '0s' };
  expect(readCatalog(copyWithoutWaits(catalog, temporaryFolder()))).toEqual({ ...catalog, policy });
});
