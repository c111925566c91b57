import { z } from 'zod';
import {
  type ConfigProblem,
  commonFields,
  type Kind,
  type Locator,
  regionField,
  roleField,
  TEMPLATE_HELP,
  textField,
} from '../kind.js';
import { policyPatternProblems } from '../shared/policy-pattern.js';
import { linkIn, parseTemplate } from '../shared/template.js';
import { BUCKET_NAME, type Copy, copiesOf, copyAt, isSilo, type S3Config, type S3Replica } from './copies.js';
import { isolation, statements } from './grants.js';

export type { S3Config, S3Replica } from './copies.js';

/** The space of buckets' names. No bucket's own space is spelt like it. */
const BUCKETS = 's3';

/** In a silo's name each placeholder passes for a letter. Other braces are left for the catalog to explain. */
function isBucketTemplate(name: string): boolean {
  if (!isSilo({ bucket: name })) return BUCKET_NAME.test(name);
  return BUCKET_NAME.test(name.replace(/\{[^{}]*\}/g, 'a').padStart(3, 'a'));
}

const bucketField = z
  .string()
  .refine(isBucketTemplate, 'must be the name of a bucket, such as uploads or files-{tenant}, not its ARN or URL')
  .refine((name) => !name.endsWith('--x-s3'), 'names a directory bucket; only general purpose buckets are supported');

function locators(config: S3Config): Locator[] {
  return copiesOf(config).flatMap((copy, position): Locator | [] => {
    const { bucket, template, match } = copy;
    const inReplica = `replicas.${position - 1}.`;
    if (isSilo(copy)) {
      return { field: `${position > 0 ? inReplica : ''}bucket`, template: bucket, match: 'exact', space: BUCKETS };
    }
    if (!template) return [];
    const name = match === 'prefix' ? 'prefix' : 'key';
    const field = config.replicas?.[position - 1]?.[name] ? inReplica + name : name;
    return { field, template, match, space: `s3:${bucket}`, ranges: true, wildcards: true };
  });
}

function urlProblems({ field, template }: Locator): ConfigProblem[] {
  const start = /^(s3:\/\/|arn:[\w-]+:s3:::)[^/]*\/?/i.exec(template)?.[0];
  return start ? [{ field, message: `must be only a key or its start, not a URL or an ARN. Remove ${start}` }] : [];
}

/** The marker of a folder may be erased by itself where other resources erase what is in the folder. */
function folderProblems(
  { field, template, match, space }: Locator,
  peers: Readonly<Record<string, S3Config>>,
): ConfigProblem[] {
  if (match !== 'exact' || !template.endsWith('/')) return [];
  if (
    Object.values(peers)
      .flatMap(locators)
      .some((peer) => peer.space === space && peer.template !== template && peer.template.startsWith(template))
  )
    return [];
  return [
    { field, message: 'ends in /, so it would match the marker of a folder and nothing in it. Use prefix instead' },
  ];
}

/** `at` starts the name of each of its fields. */
function copyProblems({ bucket, prefix, key }: S3Config | S3Replica, { template }: Copy, at: string): ConfigProblem[] {
  const problem = (field: string, message: string): ConfigProblem[] => [{ field: at + field, message }];
  if (!isSilo({ bucket })) {
    if (prefix && key) return problem('key', 'cannot be used with prefix. Make two resources');
    return template ? [] : problem('bucket', "needs prefix or key, to say which objects are a tenant's");
  }
  if (linkIn(bucket)) return problem('bucket', 'cannot hold a link. Name it by {tenant} or {alias.NAME}');
  if (parseTemplate(bucket).some((part) => part.type === 'literal' && part.text.includes('{'))) {
    return problem('bucket', 'has braces that are no placeholder, and no name of a bucket does. Write the fixed text');
  }
  if (!prefix && !key) return [];
  return problem(
    prefix ? 'prefix' : 'key',
    'cannot be used in a bucket for each tenant, which is erased whole. Remove it',
  );
}

function problems(config: S3Config, peers: Readonly<Record<string, S3Config>>): ConfigProblem[] {
  const { replicas = [] } = config;
  const copies = copiesOf(config);
  const found = locators(config).flatMap((locator) => [
    ...urlProblems(locator),
    ...folderProblems(locator, peers),
    ...(locator.space === BUCKETS ? [] : policyPatternProblems(locator)),
  ]);
  // A replica that inherits no locator has the original's problem, unless that is a silo.
  found.push(...copyProblems(config, copies[0] as Copy, ''));
  replicas.forEach((replica, position) => {
    const { bucket, prefix, key, roleArn, verifyRoleArn } = replica;
    if (prefix || key || isSilo(replica) || isSilo(config)) {
      found.push(...copyProblems(replica, copies[position + 1] as Copy, `replicas.${position}.`));
    }
    if (copies.findIndex((copy) => copy.bucket === bucket) <= position) {
      const message = 'names a bucket that this resource already has. Make a second prefix a resource of its own';
      found.push({ field: `replicas.${position}.bucket`, message });
    }
    if (!roleArn !== !verifyRoleArn) {
      const message = 'needs both roleArn, which erases, and verifyRoleArn, which only reads; or neither';
      found.push({ field: `replicas.${position}`, message });
    }
  });
  return found;
}

const KEY_HELP = `${TEMPLATE_HELP} It may also hold ranges, such as {0..9}, and * for any text without a /.`;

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
    bucket:
      'The name of the bucket. With {tenant} or {alias.NAME} in it, each tenant has its own, which is emptied and deleted.',
    prefix: `What the tenant's keys begin with. ${KEY_HELP}`,
    key: `One whole key, instead of prefix. ${KEY_HELP}`,
    replicas: 'The buckets that it replicates to, each of which is erased and verified too.',
  },
  plainWords: { data: 'Files', stores: 'File storage' },
  defaultRate: undefined,
  // A listing of 1,000 versions costs $0.005 for a thousand requests in us-east-1.
  reads: { dollarsPerMillion: 0.005 },
  scanScope(config, place) {
    const copy = copyAt(config, place);
    return { bucket: isSilo(copy) ? null : copy.bucket };
  },
  sharedScan: (config, place) =>
    isSilo(copyAt(config, place)) ? undefined : { largeAt: 1_000_000, findsItems: false },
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
