import { iamLiteral, type Statement } from '../../core/iam.js';
import type { GrantRequest, Kind } from '../kind.js';
import { policyPattern } from '../shared/policy-pattern.js';
import { type Part, parseTemplate, type Subject } from '../shared/template.js';
import { type Copy, copiesOf, copyAt, feedsReplicas, isSilo, type S3Config } from './copies.js';
import { Layout } from './layout.js';

/** What the eraser may send as a listing's prefix, as an IAM pattern. Empty if it may list the whole bucket. */
function listablePattern(copy: Copy, subject: Subject): string {
  const { start, isOneKey } = new Layout(copy, subject);
  return start && `${iamLiteral(start)}${isOneKey ? '' : '*'}`;
}

export function statements(config: S3Config, { place, access, home, subject }: GrantRequest): Statement[] {
  const copy = copyAt(config, place);
  const bucketArn = `arn:${home.partition}:s3:::${policyPattern(copy.bucket, subject)}`;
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
        ...(erases && isSilo(copy) ? ['s3:DeleteBucket'] : []),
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
    // IAM cannot narrow this. It tells a stranger's bucket from a denial, and coverage searches the names.
    ...(isSilo(copy) ? [{ actions: ['s3:ListAllMyBuckets'], resources: ['*'] }] : []),
  ];
}

/** Whether IAM knows it only as `*`, which also matches a `/`, and so any other tenant's part of a key. */
function isAnyText(part: Part): boolean {
  if (part.type !== 'range') return part.type === 'link' || part.type === 'wildcard';
  return String(part.to).length > Math.max(String(part.from).length, part.width);
}

export function isolation(config: S3Config): ReturnType<Kind<S3Config>['isolation']> {
  const pooled = copiesOf(config).filter((copy) => !isSilo(copy));
  const firsts = pooled.flatMap(
    ({ template }) =>
      parseTemplate(template).find((part) => isAnyText(part) || part.type === 'tenant' || part.type === 'alias') ?? [],
  );
  if (firsts.some(({ type }) => type === 'link')) {
    const detail =
      "IAM cannot narrow this to a tenant: the session can delete any key that fits the text around the link. The driver deletes only what the link's values locate.";
    return { enforcedBy: 'query', detail };
  }
  if (firsts.some(isAnyText)) {
    const detail =
      "IAM's * also matches /, so the session can delete another tenant's key that has this tenant's part further on. The driver tests each key against the locator.";
    return { enforcedBy: 'query', detail };
  }
  if (pooled.length === 0) {
    return {
      enforcedBy: 'iam',
      detail: "The session can delete only the tenant's bucket. It can list the names of all buckets.",
    };
  }
  const isOneKey = pooled.every(({ template, match }) => match === 'exact' && !parseTemplate(template).some(isAnyText));
  const reach = isOneKey ? "the tenant's key" : "under the tenant's prefix";
  return {
    enforcedBy: 'iam',
    detail: `The session can delete only ${reach}. It can list the keys of any unfinished upload.`,
  };
}
