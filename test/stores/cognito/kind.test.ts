import { UserPool } from 'aws-cdk-lib/aws-cognito';
import { expect, test } from 'vitest';
import { checkCatalog } from '../../../lib/catalog/check.js';
import { resolveCatalog } from '../../../lib/catalog/resolve.js';
import { allowed, permissions, policy, propertiesOf, resources, synth } from '../../cdk/synth.js';

const pool = { kind: 'cognito', userPool: 'eu-west-1_AbC123xyz' };
const byGroup = { ...pool, group: '{tenant}' };
const resolve = (resources, more = {}) => resolveCatalog(checkCatalog({ policy, resources, ...more }));

test.each([
  [pool, 'needs one of group, attribute and username'],
  [{ ...byGroup, username: '{tenant}' }, 'cannot be used with group'],
  [{ ...byGroup, value: '{tenant}' }, 'goes only with attribute'],
  [{ ...byGroup, userPool: 'customers' }, 'must be the id of a user pool'],
  [{ ...byGroup, region: 'us-east-1' }, "is not the Region that starts the pool's id"],
  [{ ...pool, attribute: 'tenantId' }, 'as in custom:tenantId'],
  [{ ...pool, group: 'Tenant {tenant}' }, 'has no spaces'],
  [{ ...pool, group: 'customers' }, 'has no {tenant}'],
  [{ ...pool, group: '{tenant}-*' }, '*'],
])('refuses %j', (people, message) => {
  expect(() => resolve({ people })).toThrow(message);
});

test('refuses two locators of a pool that could share a group, or end a retention early', () => {
  expect(() => resolve({ a: byGroup, b: { ...pool, group: '{tenant}-admins' } })).toThrow("another tenant's data");
  const retain = { for: '1y', approvedBy: 'legal', inaccessibleBecause: 'They are disabled.' };
  expect(() => resolve({ a: byGroup, b: { ...pool, attribute: 'custom:org', retain } })).toThrow('the same retain');
});

test('refuses a declaration of the whole pool', () => {
  const noTenantData = [{ match: `cognito:${pool.userPool}:*`, reason: 'Everyone.' }];
  expect(() => resolve({ people: byGroup }, { noTenantData })).toThrow('covers all that the resource people finds');
});

test("takes the Region from the pool's id, and a custom attribute as a link's field", () => {
  const { targets, links } = resolve({
    people: byGroup,
    files: { kind: 's3', bucket: 'files', prefix: '{people.custom:crmId}/' },
  });
  expect(targets.find(({ id }) => id === 'people').place.region).toBe('eu-west-1');
  expect(links).toMatchObject([{ resource: 'people', field: 'custom:crmId' }]);
});

test('addUserPool grants the one pool, lets the verifier only read it, and adds the alarm', () => {
  const template = synth({ catalog: { policy, resources } }, (closeout, stack) => {
    closeout.addUserPool('people', new UserPool(stack, 'People'), { group: '{tenant}' });
  });
  const arn = 'arn:<AWS::Partition>:cognito-idp:<AWS::Region>:<AWS::AccountId>:userpool/<People>';
  expect(allowed(template, 'EraserStoreRole', 'cognito-idp:AdminDeleteUser')).toEqual([arn]);
  const reads = permissions(template, 'VerifierStoreRole').filter((each) => each.startsWith('cognito-idp:'));
  expect(reads.map((each) => /^cognito-idp:(Admin)?(List|Get)/.test(each))).toEqual(Array(5).fill(true));
  expect(Object.keys(propertiesOf(template, 'AWS::CloudWatch::Alarm'))).toContain('AlarmsUsersLockedOut');
});
