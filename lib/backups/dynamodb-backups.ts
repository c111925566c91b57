import type { Statement } from '../core/iam.js';
import { arnOf, type ExceptionKind, type Original } from './kind.js';

export function tableStatements(table: Original | undefined, actions: readonly string[]): Statement[] {
  return [
    { actions, resources: table ? [arnOf(table)] : [] },
    // DynamoDB may open a table's customer managed key with the caller's permissions, even to describe the table.
    {
      actions: ['kms:Decrypt'],
      resources: table ? [`arn:${table.partition}:kms:${table.region}:*:key/*`] : [],
      conditions: { StringLike: { 'kms:ViaService': 'dynamodb.*.amazonaws.com' } },
    },
  ];
}

export const dynamoDbBackupsKind: ExceptionKind = {
  statements: (table) => [
    ...tableStatements(table, ['dynamodb:DescribeContinuousBackups']),
    // IAM cannot narrow this to a table.
    { actions: ['dynamodb:ListBackups'], resources: ['*'] },
  ],
};
