import type { CfnResource } from 'aws-cdk-lib';
import type { CfnTable } from 'aws-cdk-lib/aws-dynamodb';
import { DECLARED } from '../../lib/backups/exception.js';
import type { ExceptionInput } from '../../lib/backups/kinds.js';
import { propertyOf } from './referred.js';

type TableSettings = Pick<CfnTable, 'streamSpecification' | 'kinesisStreamSpecification'> & {
  readonly pointInTimeRecoverySpecification?: { readonly pointInTimeRecoveryEnabled?: unknown };
};

/** What a table keeps of erased items, and the kind of exception that each needs. */
export function copiesKeptBy(table: CfnResource): { readonly what: string; readonly kind: ExceptionInput['kind'] }[] {
  const replicas = propertyOf(table, 'replicas');
  const names = ['pointInTimeRecoverySpecification', 'streamSpecification', 'kinesisStreamSpecification'];
  const own = Object.fromEntries(names.map((name) => [name, propertyOf(table, name)]));
  const settings: TableSettings[] = [own, ...(Array.isArray(replicas) ? replicas : [])];
  const hasRecovery = settings.some(
    (each) => each.pointInTimeRecoverySpecification?.pointInTimeRecoveryEnabled === true,
  );
  const hasStream = settings.some((each) => each.streamSpecification);
  const hasKinesis = settings.some((each) => each.kinesisStreamSpecification);
  return [
    ...(hasRecovery ? [{ what: 'point-in-time recovery', kind: 'dynamodb-backups' as const }] : []),
    ...(hasStream ? [{ what: 'a stream', kind: 'dynamodb-streams' as const }] : []),
    ...(hasKinesis ? [{ what: 'a Kinesis destination', kind: DECLARED } as const] : []),
  ];
}
