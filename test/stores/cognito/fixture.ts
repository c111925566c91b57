import { CognitoIdentityProvider } from '@aws-sdk/client-cognito-identity-provider';
import { refusals, wiredAccess } from '../aws-access.js';

const cognito = new CognitoIdentityProvider({});
export const UNPACED = { ratePerSecond: 1000, readsPerSecond: 10_000 };

/** A new pool on the emulator. */
export async function userPool(settings = {}) {
  const Schema = ['tenantId', 'seededFor'].map((Name) => ({ Name, AttributeDataType: 'String', Mutable: true }));
  const { UserPool } = await cognito.createUserPool({ PoolName: 'people', Schema, ...settings });
  const send = (method, input = {}) => cognito[method]({ UserPoolId: UserPool.Id, ...input });
  const join = async (Username, GroupName) => {
    await send('getGroup', { GroupName }).catch(() => send('createGroup', { GroupName }));
    await send('adminAddUserToGroup', { Username, GroupName });
  };

  /** Returns the user's sub. */
  async function add(Username, groups = [], attributes = {}) {
    const UserAttributes = Object.entries(attributes).map(([Name, Value]) => ({ Name, Value }));
    const { User } = await send('adminCreateUser', { Username, UserAttributes, MessageAction: 'SUPPRESS' });
    for (const group of groups) await join(User.Username, group);
    return User.Attributes.find(({ Name }) => Name === 'sub').Value;
  }

  async function users() {
    const all = [];
    for (let PaginationToken; ; ) {
      const page = await send('listUsers', { PaginationToken });
      all.push(...page.Users);
      PaginationToken = page.PaginationToken;
      if (!PaginationToken) return all;
    }
  }

  const sortedNames = (list) => list.map(({ Username, GroupName }) => Username ?? GroupName).sort();
  return {
    id: UserPool.Id,
    send,
    add,
    join,
    users,
    names: async () => sortedNames(await users()),
    disabled: async () => sortedNames((await users()).filter(({ Enabled }) => !Enabled)),
    groups: async () => sortedNames((await send('listGroups')).Groups),
    groupsOf: async (Username) => sortedNames((await send('adminListGroupsForUser', { Username })).Groups),
    resource: (locator) => ({ kind: 'cognito', userPool: UserPool.Id, ...UNPACED, ...locator }),
  };
}

export async function cognitoFixture(locator, settings?) {
  const pool = await userPool(settings);
  const { wire, aws } = wiredAccess();
  const subs = {};
  const isSeededFor = (tenantId) => (user) =>
    user.Attributes.some(({ Name, Value }) => Name === 'custom:seededFor' && Value === hex(tenantId));
  const hex = (text) => Buffer.from(text).toString('hex');
  return {
    ...pool,
    wire,
    aws,
    config: pool.resource(locator),
    async seed(tenantId, count, mark = 'user') {
      subs[tenantId] ??= [];
      const attributes = {
        'custom:seededFor': hex(tenantId),
        ...(locator.attribute && { 'custom:tenantId': tenantId }),
      };
      const groups = locator.group ? [locator.group.replace('{tenant}', tenantId)] : [];
      for (let n = 0; n < count; n++) {
        subs[tenantId].push(await pool.add(`${mark}-${hex(tenantId)}-${subs[tenantId].length}`, groups, attributes));
      }
    },
    dump: async (tenantId) => (await pool.users()).filter(isSeededFor(tenantId)),
    valuesFor: (tenantId) => ({ 'it/0': { own: subs[tenantId] ?? [] } }),
    tellsAbsent: true,
    faults: [
      { errorClass: 'not-found', cause: () => pool.send('deleteUserPool') },
      ...refusals(wire, (code, message) => JSON.stringify({ __type: code, message }), {
        'access-denied': ['AccessDeniedException', 400],
        throttled: ['TooManyRequestsException', 400],
        unavailable: ['InternalErrorException', 500],
        'credentials-expired': ['ExpiredTokenException', 400],
      }),
    ],
  };
}

export const actionOf = (request) => request.headers['x-amz-target'].split('.')[1];
