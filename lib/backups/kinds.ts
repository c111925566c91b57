import { awsBackupKind } from './aws-backup.js';
import { dynamoDbBackupsKind } from './dynamodb-backups.js';
import { dynamoDbStreamsKind } from './dynamodb-streams.js';
import { DECLARED, type ExceptionConfig, OBJECT_LOCK } from './exception.js';
import type { ExceptionKind } from './kind.js';
import { rdsSnapshotsKind } from './rds-snapshots.js';

/** The kinds whose backups can be listed. Each has a finder. */
export type ListedKind = 'dynamodb-backups' | 'dynamodb-streams' | 'aws-backup' | 'rds-snapshots';

export type ExceptionInput = ExceptionConfig & { readonly kind: ListedKind | typeof OBJECT_LOCK | typeof DECLARED };

export const EXCEPTION_KINDS: Readonly<Record<ExceptionInput['kind'], ExceptionKind>> = {
  'dynamodb-backups': dynamoDbBackupsKind,
  'dynamodb-streams': dynamoDbStreamsKind,
  'aws-backup': awsBackupKind,
  'rds-snapshots': rdsSnapshotsKind,
  [OBJECT_LOCK]: {},
  [DECLARED]: {},
};
