import { describe, expect, test } from 'vitest';
import { sessionPolicy } from '../../lib/aws/store-sessions.js';
import { kindOf } from '../../lib/stores/kinds.js';
import { HOME, subjectOf } from './harness.js';

const table = { kind: 'dynamodb', table: 'app' };
const bucket = { kind: 's3', bucket: 'uploads', prefix: '{tenant}/' };
const roleArn = 'arn:aws:iam::111111111111:role/eraser';

const problemsOf = (config, peers = {}) => kindOf(config).problems(config, { ...peers, config }, 'text');

function statementsOf(config, access, subject = subjectOf('acme')) {
  const kind = kindOf(config);
  return kind.statements(config, { place: kind.places(config)[0], access, home: HOME, subject });
}

describe('a resource is refused', () => {
  test.each([
    [table, 'table'],
    [{ ...table, partitionKey: '{tenant}', attribute: 'tenantId' }, 'attribute'],
    [{ ...table, partitionKey: '{tenant}', value: '{tenant}' }, 'value'],
    [{ ...table, partitionKey: '{tenant}', generationField: 'gen' }, 'generationField'],
    [{ ...table, attribute: 'a', generationField: 'a' }, 'generationField'],
    [{ ...table, attribute: 'a', region: 'eu-west-1', replicas: [{ region: 'eu-west-1' }] }, 'replicas.0.region'],
    [{ ...table, partitionKey: `${'x'.repeat(385)}{tenant}` }, 'partitionKey'],
    [{ ...bucket, prefix: `${'字'.repeat(64)}{tenant}/` }, 'prefix'],
    [{ ...bucket, replicas: [{ bucket: 'uploads' }] }, 'replicas.0.bucket'],
    [{ ...bucket, replicas: [{ bucket: 'copy', roleArn }] }, 'replicas.0'],
  ])('case %#, blaming one field', (config, field) => {
    expect(problemsOf(config)).toMatchObject([{ field }]);
  });

  test.each([
    { ...bucket, bucket: 's3://uploads' },
    { ...bucket, bucket: 'fast--use1-az4--x-s3' },
    { ...bucket, replicas: [{ bucket: 'copy', regoin: 'eu-west-1' }] },
    { ...table, table: 'arn:aws:dynamodb:eu-west-1:111111111111:table/app' },
  ])('by its schema: %j', (config) => {
    expect(kindOf(config).schema.safeParse(config).success).toBe(false);
  });

  test('if it could erase what another resource retains', () => {
    const invoices = { ...table, partitionKey: 'INVOICE#{tenant}', retain: { for: '7y' } };
    expect(problemsOf({ ...table, attribute: 'tenantId' }, { invoices })).toMatchObject([
      { message: expect.stringContaining('invoices') },
    ]);
    expect(problemsOf({ ...table, partitionKey: 'TENANT#{tenant}' }, { invoices })).toEqual([]);
  });

  test('if this release lacks its kind', () => {
    expect(() => kindOf({ kind: 'constructor' })).toThrow('no kind of store');
  });
});

describe('session policies', () => {
  const longest = `${'x'.repeat(383)}{tenant}/`;

  test.each([
    { ...bucket, bucket: 'b'.repeat(63), prefix: longest, replicas: [{ bucket: 'copy' }] },
    { ...table, table: 't'.repeat(255), partitionKeyPrefix: longest },
    { ...table, table: 't'.repeat(255), partitionKey: longest },
    { ...table, table: 't'.repeat(255), attribute: 'a', index: 'i'.repeat(255) },
  ])('fit in 2,048 characters for the longest resource that is accepted: case %#', (config) => {
    expect(problemsOf(config)).toEqual([]);
    for (const access of ['erase', 'inspect']) {
      expect(sessionPolicy(statementsOf(config, access, subjectOf('a'.repeat(128)))).length).toBeLessThanOrEqual(2048);
    }
  });

  // The emulator does not evaluate this condition, so it is checked here as written.
  test.each([
    [{ partitionKey: 'T#{tenant}' }, 'T#acme', ['dynamodb:Query', 'dynamodb:BatchWriteItem']],
    [{ partitionKeyPrefix: 'T\\*{tenant}#' }, `T\${*}acme#*`, ['dynamodb:BatchWriteItem', 'dynamodb:BatchGetItem']],
  ])('narrow %j by leading key, and never a Scan', (locator, pattern, actions) => {
    const writes = statementsOf({ ...table, ...locator }, 'erase').filter((each) =>
      each.actions.includes('dynamodb:BatchWriteItem'),
    );
    expect(writes).toMatchObject([
      { actions, conditions: { 'ForAllValues:StringLike': { 'dynamodb:LeadingKeys': [pattern] } } },
    ]);
  });
});

test('a replica has what it does not state from the original', () => {
  const config = { ...bucket, region: 'eu-west-1', roleArn, replicas: [{ bucket: 'copy', region: 'eu-north-1' }] };
  expect(kindOf(config).places(config)).toEqual([
    { location: 's3://uploads/{tenant}/', region: 'eu-west-1', roleArn },
    { location: 's3://copy/{tenant}/', region: 'eu-north-1', roleArn, replica: 'copy' },
  ]);
});
