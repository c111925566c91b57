import { DeleteParameterCommand, DescribeParametersCommand, SSMClient } from '@aws-sdk/client-ssm';
import { type Context, ifNotFound, type Service } from './service.js';

export function parametersService({ aws }: Context): Service {
  const client = new SSMClient({ ...aws });
  return {
    middlewareStack: client.middlewareStack as Service['middlewareStack'],
    async list(start, NextToken, abortSignal) {
      const ParameterFilters = start ? [{ Key: 'Name', Option: 'BeginsWith', Values: [start] }] : undefined;
      const input = { ParameterFilters, NextToken, MaxResults: 50 };
      const reply = await client.send(new DescribeParametersCommand(input), { abortSignal });
      return { items: (reply.Parameters ?? []).map(({ Name: name = '' }) => ({ name })), next: reply.NextToken };
    },
    remove: ({ name: Name }, abortSignal) =>
      client.send(new DeleteParameterCommand({ Name }), { abortSignal }).then(() => true, ifNotFound(false)),
    close: () => client.destroy(),
  };
}
