import {
  type BackupSummary,
  DescribeContinuousBackupsCommand,
  DynamoDBClient,
  ListBackupsCommand,
  TableNotFoundException,
} from '@aws-sdk/client-dynamodb';
import { DAY } from '../../core/duration.js';
import { type Backup, earliest, type Finder, lifetimeMs, type Search, using } from './finder.js';

const DEFAULT_RECOVERY_DAYS = 35;

async function pointInTime(client: DynamoDBClient, { original, now, abortSignal }: Search): Promise<Backup[]> {
  const reply = await client
    .send(new DescribeContinuousBackupsCommand({ TableName: original.name }), { abortSignal })
    .catch((error: unknown) => {
      // Dropping a table turns its recovery window into a system backup, which is listed with the others.
      if (original.template && error instanceof TableNotFoundException) return undefined;
      throw error;
    });
  const recovery = reply?.ContinuousBackupsDescription?.PointInTimeRecoveryDescription;
  if (recovery?.PointInTimeRecoveryStatus !== 'ENABLED') return [];
  const keptForMs = (recovery.RecoveryPeriodInDays ?? DEFAULT_RECOVERY_DAYS) * DAY;
  const oldestAt = recovery.EarliestRestorableDateTime?.getTime() ?? now - keptForMs;
  return [{ what: 'point-in-time recovery', oldestAt, keptForMs }];
}

async function onDemand(client: DynamoDBClient, { original, now, abortSignal }: Search): Promise<Backup[]> {
  const summaries: BackupSummary[] = [];
  let after: string | undefined;
  do {
    const page = await client.send(
      new ListBackupsCommand({ TableName: original.name, BackupType: 'ALL', ExclusiveStartBackupArn: after }),
      { abortSignal },
    );
    summaries.push(...(page.BackupSummaries ?? []));
    after = page.LastEvaluatedBackupArn;
  } while (after);
  return summaries
    .filter(({ BackupStatus, BackupType }) => BackupStatus !== 'DELETED' && BackupType !== 'AWS_BACKUP')
    .map(({ BackupType, BackupCreationDateTime, BackupExpiryDateTime }) => {
      const oldestAt = earliest(now, BackupCreationDateTime);
      return {
        what: BackupType === 'SYSTEM' ? 'a system backup' : 'an on-demand backup',
        oldestAt,
        keptForMs: BackupExpiryDateTime && lifetimeMs(oldestAt, BackupExpiryDateTime),
      };
    });
}

export const findDynamoDbBackups: Finder = (search) =>
  using(new DynamoDBClient({ ...search.site }), async (client) => [
    ...(await pointInTime(client, search)),
    ...(await onDemand(client, search)),
  ]);
