import { tableStatements } from './dynamodb-backups.js';
import type { ExceptionKind } from './kind.js';

export const dynamoDbStreamsKind: ExceptionKind = {
  statements: (table) =>
    tableStatements(table, ['dynamodb:DescribeTable', 'dynamodb:DescribeKinesisStreamingDestination']),
  orDeclared: true,
};
