import { randomUUID } from 'node:crypto';
import { CognitoIdentityProvider } from '@aws-sdk/client-cognito-identity-provider';
import type { SampleStore } from './store.js';

/** Two users for each tenant. Its `resources` are known once it has been created. */
export function sampleUserPool(): SampleStore {
  let UserPoolId = '';
  return {
    name: 'Cognito',
    unit: 'users',
    get resources() {
      return { logins: { kind: 'cognito', userPool: UserPoolId, attribute: 'custom:tenantId' } };
    },
    async create(aws) {
      const Schema = [{ Name: 'tenantId', AttributeDataType: 'String' as const }];
      const { UserPool } = await new CognitoIdentityProvider(aws).createUserPool({ PoolName: 'demo', Schema });
      UserPoolId = UserPool?.Id ?? '';
    },
    async seed(aws, tenant) {
      const user = { UserPoolId, UserAttributes: [{ Name: 'custom:tenantId', Value: tenant }] };
      for (const Username of [randomUUID(), randomUUID()]) {
        await new CognitoIdentityProvider(aws).adminCreateUser({ ...user, Username, MessageAction: 'SUPPRESS' });
      }
    },
    async read(aws) {
      const { Users = [] } = await new CognitoIdentityProvider(aws).listUsers({ UserPoolId });
      return Users.map(({ Username, Enabled, Attributes }) => ({
        tenant: Attributes?.find(({ Name }) => Name === 'custom:tenantId')?.Value ?? '',
        content: `${Username} ${Enabled}`,
      }));
    },
  };
}
