import { AccountRootPrincipal, Role } from 'aws-cdk-lib/aws-iam';
import { Code, Function as LambdaFunction, Runtime } from 'aws-cdk-lib/aws-lambda';
import { describe, expect, test } from 'vitest';
import { ROUTE_GRANTS } from '../../cdk/internal/route-grants.js';
import { ROUTES, routePattern } from '../../cdk/internal/routes.js';
import { GUARD_ENV } from '../../lib/tenants/guard-environment.js';
import { permissions, policiesOf, policy, propertiesOf, resources, synth, text } from './synth.js';

describe('routes', () => {
  test("no pattern matches another route's request, whatever is in that request's path", () => {
    const words = new Set([
      '3f2b8c1e-7a4d-4e9b-8c21-0d5e6f7a8b9c',
      ...ROUTES.flatMap((route) => route.match(/[\w-]+/g)),
    ]);
    for (const route of ROUTES) {
      const pattern = new RegExp(`^${routePattern(route).replaceAll('?', '.').replaceAll('*', '.*')}$`);
      const opens = (other) => [...words].some((word) => pattern.test(other.replace(' ', '').replace(/\{\w+\}/, word)));
      expect(ROUTES.filter(opens)).toEqual([route]);
    }
  });

  test('one that changes something has only one grant', () => {
    const onlyReads = /^GET |\/(status|audit|search)$/;
    expect(ROUTES.filter((route) => !onlyReads.test(route) && ROUTE_GRANTS[route].length > 1)).toEqual([]);
  });

  test.each([
    ['POST /v1/deletions', 'submit'],
    ['POST /v1/tenants/release', 'hold'],
    ['POST /v1/deletions/{id}/attest', 'operate'],
    ['POST /v1/deletions/{id}/abandon', 'abandon'],
    ['POST /v1/deletions/{id}/reveal', 'reveal'],
    ['GET /v1/payouts', 'payouts'],
    ['POST /v1/balances/search', 'finance'],
    ['POST /v1/statements/export', 'finance'],
    ['POST /v1/statements/entries', 'finance'],
    ['POST /v1/payouts/preview', 'finance'],
    ['POST /v1/payouts/{id}/approve', 'approve'],
    ['POST /v1/payouts/{id}/decline', 'approve'],
    ['POST /v1/tenants/write-off', 'writeOff'],
  ])('%s belongs to %s alone', (route, grant) => {
    expect(ROUTE_GRANTS[route]).toEqual([grant]);
  });

  test('a misspelt one is refused', () => {
    const grant = (closeout, stack) =>
      closeout.grantRoutes(new Role(stack, 'Role', { assumedBy: new AccountRootPrincipal() }), 'POST /v1/*');
    expect(() => synth({ catalog: { policy, resources } }, grant)).toThrow(/POST \/v1\/\* is not a route/);
  });
});

test("grantGuard gives a function the tenants' records to read, and the catalog's policy", () => {
  const catalog = { policy: { ...policy, freezeWait: '3s', tenantIds: 'uuid' }, resources };
  const template = synth({ catalog }, (closeout, stack) => {
    const props = { code: Code.fromInline('//'), handler: 'index.handler', runtime: Runtime.NODEJS_24_X };
    closeout.grantGuard(new LambdaFunction(stack, 'Product', props));
  });
  expect(permissions(template, 'ProductServiceRole').sort()).toEqual([
    'dynamodb:ConditionCheckItem <StateTable>',
    'dynamodb:GetItem <StateTable>',
    'kms:GenerateMac <StateReferenceKey>',
  ]);
  expect(policiesOf(template, 'ProductServiceRole', 'AWS::IAM::Policy')[0].Statement[0].Condition).toEqual({
    'ForAllValues:StringLike': { 'dynamodb:LeadingKeys': ['TENANT#*'] },
  });
  const { Variables } = propertiesOf(template, 'AWS::Lambda::Function').Product.Environment;
  expect(Object.values(GUARD_ENV).map((name) => text(Variables[name]))).toEqual([
    '<StateTable>',
    '<StateReferenceKey>',
    '3000',
    'uuid',
  ]);
});
