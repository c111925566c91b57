import { randomUUID } from 'node:crypto';
import { CloudFormation } from '@aws-sdk/client-cloudformation';
import { CloudWatchLogs } from '@aws-sdk/client-cloudwatch-logs';
import { SecretsManager } from '@aws-sdk/client-secrets-manager';
import { SSM } from '@aws-sdk/client-ssm';
import { onTestFinished } from 'vitest';
import { refusals, wiredAccess } from '../aws-access.js';

/** Coverage lists a whole Region, so these tests keep to one that no others use. */
export const region = 'ca-central-1';
export const [secrets, ssm, logs, stacks] = [SecretsManager, SSM, CloudWatchLogs, CloudFormation].map(
  (Client) => new Client({ region }),
);

async function all(request, field, token = 'NextToken') {
  const items = [];
  let next;
  do {
    const reply = await request({ [token]: next });
    items.push(...reply[field]);
    next = reply[token];
  } while (next);
  return items;
}

export const SERVICES = {
  secrets: {
    create: (Name) => secrets.createSecret({ Name, SecretString: 'value' }),
    remove: (SecretId) => secrets.deleteSecret({ SecretId, ForceDeleteWithoutRecovery: true }),
    names: async () => (await all((input) => secrets.listSecrets(input), 'SecretList')).map(({ Name }) => Name),
  },
  parameters: {
    create: (Name) => ssm.putParameter({ Name, Value: 'value', Type: 'String' }),
    remove: (Name) => ssm.deleteParameter({ Name }),
    names: async () => (await all((input) => ssm.describeParameters(input), 'Parameters')).map(({ Name }) => Name),
  },
  'log-groups': {
    create: (logGroupName) => logs.createLogGroup({ logGroupName }),
    remove: (logGroupName) => logs.deleteLogGroup({ logGroupName }),
    names: async () =>
      (await all((input) => logs.describeLogGroups(input), 'logGroups', 'nextToken')).map((each) => each.logGroupName),
  },
};

export const unique = () => `n${randomUUID().slice(0, 8)}`;

export async function namedFixture(kind) {
  // The emulator's IAM drops an empty path segment, so only a parameter, which must, starts with one.
  const folder = `${kind === 'parameters' ? '/' : ''}${unique()}`;
  const { create, remove, names } = SERVICES[kind];
  onTestFinished(async () => {
    for (const name of await names()) if (name.startsWith(folder)) await remove(name);
  });
  const { wire, aws } = wiredAccess();
  return {
    wire,
    aws,
    config: { kind, region, prefix: `${folder}/{tenant}/` },
    async seed(tenantId, count, mark) {
      for (let n = 0; n < count; n++) await create(`${folder}/${tenantId}/${mark}-${n}`);
    },
    dump: async (tenantId) => (await names()).filter((name) => name.startsWith(`${folder}/${tenantId}/`)).sort(),
    tellsAbsent: true,
    faults: refusals(wire, (__type, message) => JSON.stringify({ __type, message }), {
      'access-denied': ['AccessDeniedException', 400],
      throttled: ['ThrottlingException', 400],
    }),
  };
}
