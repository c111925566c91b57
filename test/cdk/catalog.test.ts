import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { App, CfnParameter, Lazy } from 'aws-cdk-lib';
import { AttributeType, Table, TableEncryption } from 'aws-cdk-lib/aws-dynamodb';
import { Role } from 'aws-cdk-lib/aws-iam';
import { Bucket } from 'aws-cdk-lib/aws-s3';
import { describe, expect, test } from 'vitest';
import { allowed, newStack, policiesOf, policy, propertiesOf, resources, scratch, synth, text } from './synth.js';

const partitionKey = { name: 'pk', type: AttributeType.STRING };
const storedBy = (template) => propertiesOf(template, 'Custom::CloseoutCatalog').CatalogVersion;
const times = (count, make) => Array.from({ length: count }, (_, n) => make(n));

function withStores(closeout, stack) {
  const table = new Table(stack, 'Orders', { partitionKey, encryption: TableEncryption.CUSTOMER_MANAGED });
  const stage = new CfnParameter(stack, 'Stage').valueAsString;
  closeout.addTable('orders', table, { partitionKeyPrefix: 'TENANT#{tenant}#' });
  closeout.addBucket('files', new Bucket(stack, 'Files'), { prefix: `${stage}/{tenant}/` });
}

test("a table for each tenant is granted by its name's pattern", () => {
  const template = synth({ catalog: { policy } }, (closeout, stack) => {
    closeout.addTables('orders', { table: `${new CfnParameter(stack, 'Stage').valueAsString}-orders-{tenant}` });
  });
  const tables = ['arn:<AWS::Partition>:dynamodb:<AWS::Region>:<AWS::AccountId>:table/<Stage>-orders-*'];
  expect(allowed(template, 'EraserStoreRole', 'dynamodb:DeleteTable')).toEqual(tables);
  expect(allowed(template, 'VerifierStoreRole', 'dynamodb:DescribeContinuousBackups')).toEqual(tables);
  expect(allowed(template, 'VerifierStoreRole', 'dynamodb:DeleteTable')).toEqual([]);
});

describe('construct references', () => {
  const template = synth({ catalog: { policy } }, withStores);

  test('become grants, with the use of a customer managed key', () => {
    expect(allowed(template, 'EraserStoreRole', 'dynamodb:BatchWriteItem')).toEqual([
      'arn:<AWS::Partition>:dynamodb:<AWS::Region>:<AWS::AccountId>:table/<Orders>',
    ]);
    expect(allowed(template, 'EraserStoreRole', 's3:DeleteObjectVersion')).toEqual([
      'arn:<AWS::Partition>:s3:::<Files>/<Stage>/*/*',
    ]);
    expect(allowed(template, 'EraserStoreRole', 'kms:Decrypt')).toHaveLength(1);
    expect(allowed(template, 'VerifierStoreRole', 'kms:Decrypt')).toHaveLength(1);
  });

  test('are the only part of the catalog in the template', () => {
    expect(storedBy(template).Deferred.map(({ Path, Value }) => `${Path.join('.')}=${text(Value)}`)).toEqual([
      'resources.orders.table=<Orders>',
      'resources.files.prefix=<Stage>/{tenant}/',
      'resources.files.bucket=<Files>',
    ]);
  });

  test('give the same asset in every synth', () => {
    expect(storedBy(synth({ catalog: { policy } }, withStores)).Key).toBe(storedBy(template).Key);
  });

  test('are granted before their catalog version is stored', () => {
    const [{ DependsOn }] = Object.values(template.findResources('Custom::CloseoutCatalog'));
    expect(DependsOn).toEqual(Object.keys(template.findResources('AWS::IAM::ManagedPolicy')).sort());
  });

  test("a resource's own roles are assumed, in place of a grant", () => {
    const own = synth({ catalog: { policy } }, (closeout, stack) => {
      const roleArn = new Role(stack, 'Erases', { assumedBy: closeout.eraserRole }).roleArn;
      const verifyRoleArn = new Role(stack, 'Looks', { assumedBy: closeout.verifierRole }).roleArn;
      closeout.addResource('uploads', { ...resources.uploads, roleArn, verifyRoleArn });
    });
    expect(allowed(own, 'EraserHandlerRole', 'sts:AssumeRole')).toEqual(['<EraserStoreRole>', '<Erases>']);
    expect(allowed(own, 'VerifierHandlerRole', 'sts:AssumeRole')).toEqual(['<Looks>', '<VerifierStoreRole>']);
    expect(allowed(own, 'EraserStoreRole', 's3:DeleteObjectVersion')).toEqual([]);
  });

  const importing = (place) =>
    synth(
      { catalog: { policy } },
      (closeout, stack) => {
        const table = Table.fromTableArn(stack, 'Imported', `arn:aws:dynamodb:${place}:table/app`);
        closeout.addTable('profile', table, { partitionKey: '{tenant}' });
      },
      newStack({ env: { account: '111111111111', region: 'us-east-1' } }),
    );

  test('a table in another Region is not mistaken for its namesake here', () => {
    expect(allowed(importing('eu-west-1:111111111111'), 'EraserStoreRole', 'dynamodb:Query')).toEqual([
      'arn:<AWS::Partition>:dynamodb:eu-west-1:111111111111:table/app',
    ]);
  });

  test('nor is one in another account', () => {
    expect(() => importing('us-east-1:222222222222')).toThrow(/profile is in account 222222222222.*roleArn/);
  });

  test('an account that is a token is checked at deploy time', () => {
    const unknown = synth({ catalog: { policy } }, (closeout, stack) => {
      const table = Table.fromTableArn(stack, 'Imported', new CfnParameter(stack, 'Arn').valueAsString);
      closeout.addTable('profile', table, { partitionKey: '{tenant}' });
    });
    expect(storedBy(unknown).Accounts).toEqual({
      profile: { 'Fn::Select': [4, { 'Fn::Split': [':', { Ref: 'Arn' }] }] },
    });
    expect(storedBy(template).Accounts).toBeUndefined();
  });
});

describe('a bad catalog fails at synth', () => {
  test('with the line of each problem in a file, which may refer to resources added in code', () => {
    const catalog = join(scratch, 'bad.yaml');
    const lines = [
      'policy: { gracePeriod: soon, auditRetention: 2y }',
      'resources:',
      '  thumbs: { kind: s3, bucket: thumbs, prefix: "{tenant}/", derivedFrom: [files] }',
    ];
    writeFileSync(catalog, lines.join('\n'));
    expect(() => synth({ catalog }, withStores)).toThrow(/has a problem:\n.*bad.yaml:1:\d+: policy.gracePeriod/);
  });

  test('when two locators in one unnamed bucket could cross tenants', () => {
    const overlapping = (closeout, stack) => {
      const bucket = new Bucket(stack, 'Files');
      closeout.addBucket('files', bucket, { prefix: '{tenant}/' });
      closeout.addBucket('exports', bucket, { prefix: 'exports/{tenant}/' });
    };
    expect(() => synth({ catalog: { policy } }, overlapping)).toThrow(/could reach another tenant's data/);
  });

  test('when a period is a token', () => {
    const catalog = { policy: { ...policy, gracePeriod: Lazy.string({ produce: () => '1d' }) }, resources };
    expect(() => synth({ catalog })).toThrow(/policy.gracePeriod: must be a whole number and a unit/);
  });

  test('when a name is added twice, or too late to count', () => {
    let late;
    synth({ catalog: { policy } }, (closeout) => {
      closeout.addResource('uploads', resources.uploads);
      expect(() => closeout.addResource('uploads', resources.profile)).toThrow(/already been added/);
      late = () => closeout.addResource('profile', resources.profile);
    });
    expect(late).toThrow(/after synthesis began/);
  });
});

describe('200 resources', () => {
  const catalogOf = (make) => ({ policy, resources: Object.fromEntries(times(200, (n) => [`r${n}`, make(n)])) });
  const longName = (n, length) => `store-${n}-`.padEnd(length, 'x');

  test.each([
    ['s3:DeleteObjectVersion', (n) => ({ kind: 's3', bucket: longName(n, 63), prefix: 'tenants/{tenant}/' })],
    ['dynamodb:DeleteItem', (n) => ({ kind: 'dynamodb', table: longName(n, 63), attribute: 't', index: 'byTenant' })],
  ])("each gets %s within IAM's limits", (action, make) => {
    const template = synth({ catalog: catalogOf(make) });
    expect(allowed(template, 'EraserStoreRole', action)).toHaveLength(200);
    const deployed = (resource) =>
      text(resource)
        .replace('<AWS::Partition>', 'aws-us-gov')
        .replace('<AWS::Region>', 'ap-southeast-2')
        .replace('<AWS::AccountId>', '111111111111');
    for (const role of ['EraserStoreRole', 'VerifierStoreRole']) {
      const sizes = policiesOf(template, role, 'AWS::IAM::ManagedPolicy').map(
        (document) =>
          JSON.stringify(document, (key, value) => (key === 'Resource' ? [value].flat().map(deployed) : value)).length,
      );
      expect(sizes.length).toBeLessThanOrEqual(10);
      expect(Math.max(...sizes)).toBeLessThanOrEqual(6144);
    }
  });

  test('names too long for one role are refused, with the way out', () => {
    const catalog = catalogOf((n) => ({ kind: 'dynamodb', table: longName(n, 255), partitionKey: '{tenant}' }));
    expect(() => synth({ catalog })).toThrow(/a role holds 10.*roleArn/);
  });
});

test('1,000 tables of one database name its secrets once, in the template and in each policy', () => {
  const names = times(1000, (n) => `r${n}`);
  const backups = { kind: 'rds-snapshots', covers: names, retention: '35d', approvedBy: 'a', inaccessibleBecause: 'b' };
  const template = synth({ catalog: { policy, exceptions: { backups } } }, (closeout, stack) => {
    const [secret, verifySecret] = ['Erases', 'Reads'].map((id) => new CfnParameter(stack, id).valueAsString);
    for (const [n, name] of names.entries()) {
      const way = n ? { value: `{r${n - 1}.id}`, where: { type: 'A' } } : {};
      closeout.addResource(name, {
        kind: 'postgres',
        secret,
        verifySecret,
        table: `public.${name}`,
        column: 'c',
        ...way,
      });
    }
  });
  expect(storedBy(template).Deferred).toMatchObject([
    { Path: ['resources', 'r0', 'secret'], Also: names.slice(1) },
    { Path: ['resources', 'r0', 'verifySecret'], Also: names.slice(1) },
  ]);
  for (const role of ['EraserStoreRole', 'VerifierStoreRole']) {
    expect(policiesOf(template, role, 'AWS::IAM::ManagedPolicy')).toHaveLength(1);
    const [{ Statement }] = policiesOf(template, role, 'AWS::IAM::ManagedPolicy');
    expect(Statement.find(({ Action }) => Action === 'secretsmanager:GetSecretValue').Resource).toHaveLength(2);
  }
});

test('the cloud assembly holds no protected id', () => {
  const stack = newStack();
  synth({ catalog: { policy: { ...policy, protectedTenants: ['our-own-account'] }, resources } }, undefined, stack);
  const { outdir } = App.of(stack);
  const files = readdirSync(outdir).filter((name) => name.endsWith('.json'));
  const all = files.map((name) => readFileSync(join(outdir, name), 'utf8')).join();
  expect(all).toContain('"protectedTenants":["sha256:');
  expect(all).not.toContain('our-own-account');
});
