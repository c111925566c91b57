import {
  DescribeKinesisStreamingDestinationCommand,
  DescribeTableCommand,
  DynamoDBClient,
} from '@aws-sdk/client-dynamodb';
import { DAY } from '../../core/duration.js';
import { ifDropped } from './dynamodb-backups.js';
import { type Backup, type Finder, type Search, using } from './finder.js';

/** A table's own stream keeps a record for this long, and a Kinesis stream for at least as long. */
const KEPT_FOR_MS = DAY;

/** Each delete writes a record, so the erase itself copies the tenant's keys there, or its whole items. */
async function streams(client: DynamoDBClient, { original, now, abortSignal }: Search): Promise<Backup[]> {
  const input = { TableName: original.name };
  const { Table } = await client.send(new DescribeTableCommand(input), { abortSignal });
  const kinesis = await client.send(new DescribeKinesisStreamingDestinationCommand(input), { abortSignal });
  const { StreamEnabled, StreamViewType } = Table?.StreamSpecification ?? {};
  const hasKinesis = kinesis.KinesisDataStreamDestinations?.some(
    ({ DestinationStatus }) => DestinationStatus !== 'DISABLED' && DestinationStatus !== 'ENABLE_FAILED',
  );
  const window = { oldestAt: now - KEPT_FOR_MS, keptForMs: KEPT_FOR_MS };
  const what = `the ${StreamViewType === 'KEYS_ONLY' ? 'keys' : 'item images'} in the stream`;
  return [
    ...(StreamEnabled ? [{ what, ...window }] : []),
    ...(hasKinesis ? [{ what: 'the item images in a Kinesis destination', ...window, isUnlisted: true as const }] : []),
  ];
}

export const findDynamoDbStreams: Finder = (search) =>
  using(new DynamoDBClient({ ...search.site }), (client) => streams(client, search).catch(ifDropped(search, [])));
