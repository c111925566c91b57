import { CloudWatchLogsClient, DeleteLogGroupCommand, DescribeLogGroupsCommand } from '@aws-sdk/client-cloudwatch-logs';
import { type Context, ifNotFound, type Service } from './service.js';

const PROTECTED = 'has deletion protection, which Closeout never switches off. Switch it off';

export function logGroupsService({ aws }: Context): Service {
  const client = new CloudWatchLogsClient({ ...aws });
  return {
    middlewareStack: client.middlewareStack as Service['middlewareStack'],
    async list(start, nextToken, abortSignal) {
      const input = { logGroupNamePrefix: start || undefined, nextToken, limit: 50 };
      const reply = await client.send(new DescribeLogGroupsCommand(input), { abortSignal });
      const items = (reply.logGroups ?? []).map(({ logGroupName: name = '', deletionProtectionEnabled }) => ({
        name,
        problem: deletionProtectionEnabled ? PROTECTED : undefined,
      }));
      return { items, next: reply.nextToken };
    },
    remove: ({ name }, abortSignal) =>
      client
        .send(new DeleteLogGroupCommand({ logGroupName: name }), { abortSignal })
        .then(() => true, ifNotFound(false)),
    close: () => client.destroy(),
  };
}
