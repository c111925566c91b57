import type { CommonConfig, Locator, Place } from '../kind.js';

/** What it leaves out is as for the original. */
export interface S3Replica {
  readonly bucket: string;
  readonly region?: string;
  readonly prefix?: string;
  readonly key?: string;
  readonly roleArn?: string;
  readonly verifyRoleArn?: string;
}

/** It has exactly one of `prefix` and `key`, or neither if each tenant has a `bucket` of its own. */
export interface S3Config extends CommonConfig {
  readonly kind: 's3';
  readonly bucket: string;
  readonly prefix?: string;
  /** One whole key. */
  readonly key?: string;
  readonly replicas?: readonly S3Replica[];
}

/** The original or a replica, with what it inherits filled in. */
export interface Copy extends Omit<Place, 'location'> {
  /** A name, or the template of a silo's. */
  readonly bucket: string;
  /** Its `prefix` or its `key`. A silo has the empty prefix. */
  readonly template: string;
  readonly match: Locator['match'];
}

export const BUCKET_NAME = /^[a-z0-9][a-z0-9.-]{1,61}[a-z0-9]$/;
const NOT_A_BUCKET = /\.\.|^\d+(\.\d+){3}$|^(xn--|sthree-)|(-s3alias|--ol-s3|\.mrap|--x-s3|--table-s3)$/;

/** Whether a general purpose bucket could have this name. */
export function isBucketName(name: string): boolean {
  return BUCKET_NAME.test(name) && !NOT_A_BUCKET.test(name);
}

/** Whether each tenant has a bucket of its own. */
export function isSilo({ bucket }: { readonly bucket: string }): boolean {
  return bucket.includes('{');
}

function keysOf(own: S3Config | S3Replica, original: S3Config): Pick<Copy, 'template' | 'match'> {
  if (isSilo(own)) return { template: '', match: 'prefix' };
  const { prefix, key = '' } = own.prefix || own.key ? own : original;
  return prefix ? { template: prefix, match: 'prefix' } : { template: key, match: 'exact' };
}

export function copiesOf(config: S3Config): Copy[] {
  const { bucket, region, roleArn, verifyRoleArn, replicas = [] } = config;
  return [
    { bucket, ...keysOf(config, config), region, roleArn, verifyRoleArn },
    ...replicas.map((replica) => ({
      replica: replica.bucket,
      bucket: replica.bucket,
      ...keysOf(replica, config),
      region: replica.region ?? region,
      roleArn: replica.roleArn ?? roleArn,
      verifyRoleArn: replica.verifyRoleArn ?? verifyRoleArn,
    })),
  ];
}

export function copyAt(config: S3Config, place: Place): Copy {
  const copy = copiesOf(config).find(({ replica }) => replica === place.replica);
  if (!copy) throw new Error('The place is not one of this resource.');
  return copy;
}

/** Only there can a version still be on its way to a replica that the catalog names. */
export function feedsReplicas(config: S3Config, place: Place): boolean {
  return place.replica === undefined && Boolean(config.replicas?.length);
}
