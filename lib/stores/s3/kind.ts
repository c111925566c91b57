import { z } from 'zod';
import { iamLiteral, type Statement } from '../../core/iam.js';
import {
  type CommonConfig,
  type ConfigProblem,
  commonFields,
  type GrantRequest,
  type Kind,
  type Locator,
  type Place,
  regionField,
  roleField,
  TEMPLATE_HELP,
  textField,
} from '../kind.js';
import { stemOf } from '../shared/key-shapes.js';
import { policyPattern, policyPatternProblems } from '../shared/policy-pattern.js';
import { aroundLink, linkIn, parseTemplate, type Subject } from '../shared/template.js';

/** What it leaves out is as for the original. */
export interface S3Replica {
  readonly bucket: string;
  readonly region?: string;
  readonly prefix?: string;
  readonly key?: string;
  readonly roleArn?: string;
  readonly verifyRoleArn?: string;
}

/** It has exactly one of `prefix` and `key`. */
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
  readonly bucket: string;
  /** Its `prefix` or its `key`. */
  readonly template: string;
  readonly match: Locator['match'];
}

const bucketField = z
  .string()
  .regex(/^[a-z0-9][a-z0-9.-]{1,61}[a-z0-9]$/, 'must be the name of a bucket, such as uploads, not its ARN or URL')
  .refine((name) => !name.endsWith('--x-s3'), 'names a directory bucket; only general purpose buckets are supported');

function keysOf({ prefix, key = '' }: S3Config | S3Replica): Pick<Copy, 'template' | 'match'> {
  return prefix ? { template: prefix, match: 'prefix' } : { template: key, match: 'exact' };
}

export function copiesOf(config: S3Config): Copy[] {
  const { bucket, region, roleArn, verifyRoleArn, replicas = [] } = config;
  return [
    { bucket, ...keysOf(config), region, roleArn, verifyRoleArn },
    ...replicas.map((replica) => ({
      replica: replica.bucket,
      bucket: replica.bucket,
      ...keysOf(replica.prefix || replica.key ? replica : config),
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

function locators(config: S3Config): Locator[] {
  if (!config.prefix && !config.key) return [];
  return copiesOf(config).map(({ bucket, template, match }, position) => {
    const name = match === 'prefix' ? 'prefix' : 'key';
    const field = config.replicas?.[position - 1]?.[name] ? `replicas.${position - 1}.${name}` : name;
    return { field, template, match, space: `s3:${bucket}` };
  });
}

function urlProblems({ field, template }: Locator): ConfigProblem[] {
  const start = /^(s3:\/\/|arn:[\w-]+:s3:::)[^/]*\/?/i.exec(template)?.[0];
  return start ? [{ field, message: `must be only a key or its start, not a URL or an ARN. Remove ${start}` }] : [];
}

/** The marker of a folder may be erased by itself where other resources erase what is in the folder. */
function folderProblems({ field, template, match, space }: Locator, peers: readonly Locator[]): ConfigProblem[] {
  if (match !== 'exact' || !template.endsWith('/')) return [];
  if (peers.some((peer) => peer.space === space && peer.template !== template && peer.template.startsWith(template)))
    return [];
  return [
    { field, message: 'ends in /, so it would match the marker of a folder and nothing in it. Use prefix instead' },
  ];
}

const BOTH = 'cannot be used with prefix. Make two resources';

function problems(config: S3Config, peers: Readonly<Record<string, S3Config>>): ConfigProblem[] {
  const found = locators(config).flatMap((locator) => [
    ...urlProblems(locator),
    ...folderProblems(locator, Object.values(peers).flatMap(locators)),
    ...policyPatternProblems(locator),
  ]);
  if (!config.prefix && !config.key) {
    found.push({ field: 'bucket', message: "needs prefix or key, to say which objects are a tenant's" });
  }
  if (config.prefix && config.key) found.push({ field: 'key', message: BOTH });
  const seen = new Set([config.bucket]);
  config.replicas?.forEach(({ bucket, prefix, key, roleArn, verifyRoleArn }, position) => {
    if (prefix && key) found.push({ field: `replicas.${position}.key`, message: BOTH });
    if (seen.has(bucket)) {
      const message = 'names a bucket that this resource already has. Make a second prefix a resource of its own';
      found.push({ field: `replicas.${position}.bucket`, message });
    }
    seen.add(bucket);
    if (!roleArn !== !verifyRoleArn) {
      const message = 'needs both roleArn, which erases, and verifyRoleArn, which only reads; or neither';
      found.push({ field: `replicas.${position}`, message });
    }
  });
  return found;
}

/** What the eraser may send as a listing's prefix, as an IAM pattern. Empty if it may list the whole bucket. */
function listablePattern({ template, match }: Copy, subject: Subject): string {
  const { before } = aroundLink(template, subject);
  return before && `${iamLiteral(before)}${match === 'exact' && !linkIn(template) ? '' : '*'}`;
}

function statements(config: S3Config, { place, access, home, subject }: GrantRequest): Statement[] {
  const copy = copyAt(config, place);
  const bucketArn = `arn:${home.partition}:s3:::${copy.bucket}`;
  const erases = access === 'erase';
  // Coverage lists the whole bucket.
  const listable = erases && subject && listablePattern(copy, subject);
  return [
    {
      actions: ['s3:ListBucketVersions'],
      resources: [bucketArn],
      ...(listable && { conditions: { StringLike: { 's3:prefix': listable } } }),
    },
    {
      // Listing uploads does not support s3:prefix.
      actions: [
        's3:ListBucketMultipartUploads',
        's3:GetBucketObjectLockConfiguration',
        ...(erases ? [] : ['s3:GetBucketVersioning', 's3:GetReplicationConfiguration']),
      ],
      resources: [bucketArn],
    },
    {
      actions: [
        's3:GetObjectRetention',
        's3:GetObjectLegalHold',
        ...(erases ? ['s3:DeleteObject', 's3:DeleteObjectVersion', 's3:AbortMultipartUpload'] : []),
        ...(erases && feedsReplicas(config, place) ? ['s3:GetObjectVersion'] : []),
      ],
      resources: [`${bucketArn}/${policyPattern(copy.template, subject)}${copy.match === 'prefix' ? '*' : ''}`],
    },
  ];
}

function isolation(config: S3Config): ReturnType<Kind<S3Config>['isolation']> {
  const copies = copiesOf(config);
  // IAM knows a link only as `*`, so it keeps tenants apart only by an id that comes first.
  if (copies.some(({ template }) => linkIn(stemOf(template)))) {
    const detail =
      "IAM cannot narrow this to a tenant: the session can delete any key that fits the text around the link. The driver deletes only what the link's values locate.";
    return { enforcedBy: 'query', detail };
  }
  const isOneKey = copies.every(({ template, match }) => match === 'exact' && !linkIn(template));
  const reach = isOneKey ? "the tenant's key" : "under the tenant's prefix";
  return {
    enforcedBy: 'iam',
    detail: `The session can delete only ${reach}. It can list the keys of any unfinished upload.`,
  };
}

export const s3Kind: Kind<S3Config> = {
  schema: z.strictObject({
    kind: z.literal('s3'),
    bucket: bucketField,
    prefix: textField.optional(),
    key: textField.optional(),
    replicas: z
      .array(
        z.strictObject({
          bucket: bucketField,
          region: regionField.optional(),
          prefix: textField.optional(),
          key: textField.optional(),
          roleArn: roleField.optional(),
          verifyRoleArn: roleField.optional(),
        }),
      )
      .optional(),
    ...commonFields,
  }),
  descriptions: {
    bucket: 'The name of the bucket.',
    prefix: `What the tenant's keys begin with. ${TEMPLATE_HELP}`,
    key: `One whole key, instead of prefix. ${TEMPLATE_HELP}`,
    replicas: 'The buckets that it replicates to, each of which is erased and verified too.',
  },
  defaultRate: undefined,
  // A listing of 1,000 versions costs $0.005 for a thousand requests in us-east-1.
  reads: { dollarsPerMillion: 0.005 },
  scanScope: (config, place) => ({ bucket: copyAt(config, place).bucket }),
  problems,
  locators,
  isInStore: (_config, { space }, store) => space === store,
  identity(config, place) {
    const { bucket, template, match } = copyAt(config, place);
    return { bucket, template: parseTemplate(template), match };
  },
  backups: (config, place) => ({
    kinds: ['aws-backup', 'object-lock'],
    of: { type: 'bucket', name: copyAt(config, place).bucket },
  }),
  places: (config) =>
    copiesOf(config).map(({ bucket, template, match, ...place }) => ({
      ...place,
      location: `s3://${bucket}/${template}${match === 'exact' ? ' (exact key)' : ''}`,
    })),
  statements,
  isolation,
};
