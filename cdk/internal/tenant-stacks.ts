import { CfnDeletionPolicy, type CfnResource, Stack } from 'aws-cdk-lib';
import type { IConstruct } from 'constructs';
import { copiesKeptBy } from './table-copies.js';

/** A nested stack is deleted only with its parent. */
export function rootStackOf(construct: IConstruct): Stack {
  const stack = Stack.of(construct);
  return stack.nestedStackParent ? rootStackOf(stack.nestedStackParent) : stack;
}

/** Undefined if deleting its stack leaves nothing of the store. Otherwise a job would block, or fail half-way. */
export function fixToGoWithStack(store: CfnResource): string | undefined {
  const { cfnResourceType: type, cfnOptions, node } = store;
  const byDefault = type.startsWith('AWS::RDS::') ? CfnDeletionPolicy.SNAPSHOT : CfnDeletionPolicy.DELETE;
  if ((cfnOptions.deletionPolicy ?? byDefault) !== CfnDeletionPolicy.DELETE) {
    return 'give it removalPolicy: RemovalPolicy.DESTROY';
  }
  if (type === 'AWS::S3::Bucket' && !node.scope?.node.tryFindChild('AutoDeleteObjectsCustomResource')) {
    return 'give it autoDeleteObjects: true';
  }
  const isBackedUp = copiesKeptBy(store).some(({ kind }) => kind === 'dynamodb-backups');
  return isBackedUp ? 'switch off point-in-time recovery, which leaves a backup' : undefined;
}
