import {
  type BackupSummary,
  DescribeContinuousBackupsCommand,
  DynamoDBClient,
  ListBackupsCommand,
} from '@aws-sdk/client-dynamodb';
import { toFault } from '../../core/classify.js';
import { DAY } from '../../core/duration.js';
import { type Backup, earliest, type Finder, lifetimeMs, type Search, using } from './finder.js';

const DEFAULT_RECOVERY_DAYS = 35;
/** Whatever the recovery window was. Once it exists, it is listed with the other backups. */
const SYSTEM_BACKUP_DAYS = 35;

/** A `catch` handler that gives `result` for a tenant's own table that does not exist. */
export function ifDropped<Result>({ original }: Search, result: Result): (error: unknown) => Result {
  return (error) => {
    if (original.template && toFault(error).errorClass === 'not-found') return result;
    throw error;
  };
}

async function pointInTime(client: DynamoDBClient, search: Search): Promise<Backup[]> {
  const { original, now, abortSignal } = search;
  const reply = await client
    .send(new DescribeContinuousBackupsCommand({ TableName: original.name }), { abortSignal })
    .catch(ifDropped(search, undefined));
  const recovery = reply?.ContinuousBackupsDescription?.PointInTimeRecoveryDescription;
  if (recovery?.PointInTimeRecoveryStatus !== 'ENABLED') return [];
  const keptForMs = (recovery.RecoveryPeriodInDays ?? DEFAULT_RECOVERY_DAYS) * DAY;
  const oldestAt = recovery.EarliestRestorableDateTime?.getTime() ?? now - keptForMs;
  const onDeletion = {
    what: 'the system backup to be taken on deletion',
    oldestAt: now,
    keptForMs: SYSTEM_BACKUP_DAYS * DAY,
  };
  return [{ what: 'point-in-time recovery', oldestAt, keptForMs }, ...(original.template ? [onDeletion] : [])];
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
