import type { Statement } from '../../core/iam.js';
import { arnPrefix, type GrantRequest, type KeyTest, type Kind } from '../kind.js';
import { canConflict } from '../shared/ownership.js';
import { policyPattern } from '../shared/policy-pattern.js';
import { isPlaceholder, linkIn, parseTemplate, type Subject, shardsOf } from '../shared/template.js';
import {
  type DynamoDbConfig,
  deletesInBatches,
  isSilo,
  jointShape,
  keepsItems,
  locatorOf,
  partitionTest,
  sortTest,
} from './config.js';

/** What the rest of a session policy leaves of its 2,048 characters, with the longest table name. */
const MAX_LEADING_KEYS_LENGTH = 700;

function allow(resource: string, ...actions: string[]): Statement {
  return { actions: actions.map((action) => `dynamodb:${action}`), resources: [resource] };
}

function writeActions(config: DynamoDbConfig): string[] {
  if (keepsItems(config)) return ['UpdateItem'];
  if (!deletesInBatches(config)) return ['DeleteItem'];
  return ['BatchWriteItem', ...(canConflict(jointShape(locatorOf(config))) ? ['DeleteItem'] : [])];
}

/** An attribute, or a key of an index, may turn out to be the table's partition key. */
function mayQuery({ partitionKey, sortKey, attribute, member, index }: DynamoDbConfig): boolean {
  return Boolean(partitionKey || (attribute && !member) || (sortKey && index));
}

/** Each shard by itself if they all fit, since a pattern for `acme-{0..99}` also admits `acme-test-1`. */
function leadingKeys({ template, match }: KeyTest, subject: Subject): string[] {
  const patternOf = (shard: string): string => policyPattern(shard, subject) + (match === 'prefix' ? '*' : '');
  const shards = shardsOf(template).map(patternOf);
  const { length } = JSON.stringify(shards).replace(/[^ -~]/g, '\\u0000');
  return length <= MAX_LEADING_KEYS_LENGTH ? shards : [patternOf(template)];
}

function inSilo(config: DynamoDbConfig, { access, subject, isSource }: GrantRequest, tables: string): Statement[] {
  const own = tables + policyPattern(config.table, subject);
  if (access === 'erase') {
    const ofReplica = config.replicas?.length ? ['DeleteTableReplica'] : [];
    return [allow(own, 'DescribeTable', 'Scan', 'BatchWriteItem', 'DeleteTable', ...ofReplica)];
  }
  // Only the other tenants' tables can show that a link's value is shared.
  const read = isSource ? tables + policyPattern(config.table, undefined) : own;
  return [allow(own, 'DescribeTable'), allow(read, 'Scan'), allow('*', 'ListTables')];
}

function inPool(config: DynamoDbConfig, { access, subject }: GrantRequest, table: string): Statement[] {
  const reads = mayQuery(config) ? ['Query', 'Scan'] : ['Scan'];
  if (access === 'inspect') return [allow(table, 'DescribeTable', ...reads)];
  const partition = partitionTest(config);
  // The eraser reads again each item that a scan listed.
  const isQueried = partition?.match === 'exact' && !config.index;
  const writes = [...writeActions(config), ...(isQueried ? [] : ['BatchGetItem'])];
  if (config.index) {
    // Only the table shows whether the index is inverted.
    const onIndex = sortTest(config) && !partition ? reads : [config.partitionKeyPrefix ? 'Scan' : 'Query'];
    return [allow(table, 'DescribeTable', ...writes, ...reads), allow(`${table}/index/${config.index}`, ...onIndex)];
  }
  if (!partition) return [allow(table, 'DescribeTable', ...writes, ...reads)];
  const narrowed = subject && {
    conditions: { 'ForAllValues:StringLike': { 'dynamodb:LeadingKeys': leadingKeys(partition, subject) } },
  };
  // A Scan has no leading key, so it would pass that condition: it is granted apart, and only where needed.
  return partition.match === 'exact'
    ? [allow(table, 'DescribeTable'), { ...allow(table, 'Query', ...writes), ...narrowed }]
    : [allow(table, 'DescribeTable', 'Scan'), { ...allow(table, ...writes), ...narrowed }];
}

export function statements(config: DynamoDbConfig, request: GrantRequest): Statement[] {
  const { place, home } = request;
  const tables = `${arnPrefix('dynamodb', request)}:table/`;
  // DynamoDB opens a customer managed key with the caller's permissions.
  const decrypt: Statement = {
    actions: ['kms:Decrypt'],
    resources: [`arn:${home.partition}:kms:${place.region ?? home.region}:*:key/*`],
    conditions: { StringLike: { 'kms:ViaService': 'dynamodb.*.amazonaws.com' } },
  };
  const onTables = isSilo(config) ? inSilo(config, request, tables) : inPool(config, request, tables + config.table);
  return [...onTables, decrypt];
}

export function isolation(config: DynamoDbConfig): ReturnType<Kind<DynamoDbConfig>['isolation']> {
  if (isSilo(config)) return { enforcedBy: 'iam', detail: "The session can read and delete only the tenant's table." };
  const write = keepsItems(config) ? 'update' : 'delete';
  const { template = '', match } = (!config.index && partitionTest(config)) || {};
  // A policy has `*` for a link, and that matches any text, another tenant's id included.
  const first = parseTemplate(template).find((part) => isPlaceholder(part) && part.type !== 'generation');
  if (!first) {
    const guard = deletesInBatches(config)
      ? 'The eraser deletes only the keys that name the tenant.'
      : `Each ${write} is conditional on the tenant attribute.`;
    return { enforcedBy: 'query', detail: `IAM cannot narrow this to a tenant. ${guard}` };
  }
  if (first.type === 'link') {
    const detail = `IAM cannot narrow a link to a tenant. The session can ${write} any partition that fits ${template}, and the eraser keeps to the tenant's values.`;
    return { enforcedBy: 'query', detail };
  }
  const isSharded = shardsOf(template).length > 1;
  const partitions = linkIn(template) || isSharded ? 'partitions' : 'partition';
  const reach =
    match === 'exact'
      ? `The session can read and ${write} only the tenant's ${partitions}.`
      : `The session can ${write} only the tenant's partitions. Its scan can read the whole table.`;
  const caveat = isSharded ? ' If the shards are too many to list in a policy, it admits any text for the number.' : '';
  return { enforcedBy: 'iam', detail: reach + caveat };
}
