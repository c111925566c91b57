import { DescribeTableCommand, type DynamoDBClient, type TableDescription } from '@aws-sdk/client-dynamodb';
import type { Drift, StoreContext } from '../store.js';
import type { DynamoDbConfig } from './config.js';

export type Context = StoreContext<DynamoDbConfig>;
type Surroundings = Pick<Context, 'peers' | 'home'>;

export async function describe(
  client: DynamoDBClient,
  TableName: string,
  abortSignal: AbortSignal,
): Promise<TableDescription> {
  return (await client.send(new DescribeTableCommand({ TableName }), { abortSignal })).Table ?? {};
}

function regionsOf({ region, replicas = [] }: DynamoDbConfig, { home }: Surroundings): string[] {
  return [region ?? home.region, ...replicas.map((replica) => replica.region)];
}

/** The resources in the account of `config` and in one of its Regions, by name, its own included. */
export function peersBeside(config: DynamoDbConfig, context: Surroundings): [string, DynamoDbConfig][] {
  const accountOf = ({ roleArn }: DynamoDbConfig): string => roleArn?.split(':')[4] ?? context.home.account;
  const regions = regionsOf(config, context);
  return Object.entries(context.peers).filter(
    ([, peer]) =>
      accountOf(peer) === accountOf(config) && regionsOf(peer, context).some((region) => regions.includes(region)),
  );
}

export function peersInTable(config: DynamoDbConfig, context: Surroundings): [string, DynamoDbConfig][] {
  return peersBeside(config, context).filter(([, peer]) => peer.table === config.table);
}

export function unnamedReplicas({ Replicas = [] }: TableDescription, context: Context): Drift[] {
  const { config } = context;
  const named = regionsOf(config, context);
  return Replicas.flatMap(({ RegionName: region }) => {
    if (!region || named.includes(region)) return [];
    const why = `${config.table} has a replica in ${region}. Add that Region to replicas.`;
    return { match: `dynamodb:${config.table}@${region}`, why, catalogNamesOnly: true };
  });
}
