import { CloudFormation } from '@aws-sdk/client-cloudformation';
import { CloudWatchLogs } from '@aws-sdk/client-cloudwatch-logs';
import { SecretsManager } from '@aws-sdk/client-secrets-manager';
import { SSM } from '@aws-sdk/client-ssm';
import type { SampleStore } from './store.js';

const TemplateBody = JSON.stringify({ Resources: { Jobs: { Type: 'AWS::SQS::Queue' } } });

/** A secret, a parameter, a log group and a stack for each tenant. */
export const namedResources: SampleStore = {
  name: 'named resources',
  unit: 'secrets, parameters, log groups, stacks',
  resources: {
    keys: { kind: 'secrets', prefix: 'tenants/{tenant}/' },
    settings: { kind: 'parameters', prefix: '/tenants/{tenant}/' },
    logs: { kind: 'log-groups', prefix: 'tenants/{tenant}/' },
    silo: { kind: 'stack', name: 'tenant-{tenant}' },
  },
  create: async () => {},
  async seed(aws, tenant) {
    await new SecretsManager(aws).createSecret({ Name: `tenants/${tenant}/webhook`, SecretString: 'a key' });
    await new SSM(aws).putParameter({ Name: `/tenants/${tenant}/theme`, Value: 'dark', Type: 'String' });
    await new CloudWatchLogs(aws).createLogGroup({ logGroupName: `tenants/${tenant}/app` });
    await new CloudFormation(aws).createStack({ StackName: `tenant-${tenant}`, TemplateBody });
  },
  async read(aws) {
    const { SecretList = [] } = await new SecretsManager(aws).listSecrets({ MaxResults: 100 });
    const { Parameters = [] } = await new SSM(aws).describeParameters({ MaxResults: 50 });
    const { logGroups = [] } = await new CloudWatchLogs(aws).describeLogGroups({ logGroupNamePrefix: 'tenants/' });
    const { Stacks = [] } = await new CloudFormation(aws).describeStacks({});
    const names = [
      ...[...SecretList, ...Parameters].map(({ Name }) => Name),
      ...logGroups.map(({ logGroupName }) => logGroupName),
      ...Stacks.filter(({ StackStatus }) => StackStatus !== 'DELETE_COMPLETE').map(({ StackName }) => StackName),
    ];
    return names.map((content = '') => ({ tenant: /^\/?tenants?[/-]([^/]+)/.exec(content)?.[1] ?? '', content }));
  },
};
