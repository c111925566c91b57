import type { CommonConfig, FieldValues, KeyTest, Locator } from '../kind.js';
import type { KeyShape } from '../shared/key-shapes.js';
import { allOf, testsOf } from '../shared/key-tests.js';
import { isPlaceholder, parseTemplate } from '../shared/template.js';

/** It tests the partition key, the sort key or both; or one attribute; or nothing, in a table for each tenant. */
export interface DynamoDbConfig extends CommonConfig {
  readonly kind: 'dynamodb';
  /** With a placeholder, it names a table for each tenant, which is emptied and deleted. */
  readonly table: string;
  /** What the partition key equals: the table's, or with `index` the index's. */
  readonly partitionKey?: string;
  /** What that key begins with. */
  readonly partitionKeyPrefix?: string;
  /** What the sort key equals: the table's, or with `index` the index's, unless it stands alone and the index is inverted. */
  readonly sortKey?: string;
  /** What that key begins with. */
  readonly sortKeyPrefix?: string;
  /** A name, or a dotted path into maps. */
  readonly attribute?: string;
  /** What `attribute` equals. By default `{tenant}`. */
  readonly value?: string;
  /** Removes this from the set or list in `attribute`, and keeps the item. */
  readonly member?: string;
  readonly generationField?: string;
  /** Attributes that must also have these values. */
  readonly where?: FieldValues;
  /** Overwrites these attributes, and keeps the item. */
  readonly set?: FieldValues;
  /** An index whose keys are what the locator tests. */
  readonly index?: string;
  /** The other Regions of a global table. */
  readonly replicas?: readonly { readonly region: string }[];
}

export function isSilo({ table }: DynamoDbConfig): boolean {
  return table.includes('{');
}

/** Its items stay, and it does not say whose they are. */
export function keepsItems({ set, member }: DynamoDbConfig): boolean {
  return set !== undefined || member !== undefined;
}

function keyTest(config: DynamoDbConfig, key: 'partitionKey' | 'sortKey'): KeyTest | undefined {
  const field = config[key] ? key : (`${key}Prefix` as const);
  const template = config[field];
  const space = `dynamodb:${config.table}:${key === 'sortKey' ? 'sort' : 'key'}:${config.index ?? ''}`;
  return template ? { field, template, match: field === key ? 'exact' : 'prefix', space, ranges: true } : undefined;
}

export const partitionTest = (config: DynamoDbConfig): KeyTest | undefined => keyTest(config, 'partitionKey');
export const sortTest = (config: DynamoDbConfig): KeyTest | undefined => keyTest(config, 'sortKey');

export function locatorOf(config: DynamoDbConfig): Locator {
  const { table, attribute, value = '{tenant}', member } = config;
  if (isSilo(config)) return { field: 'table', template: table, match: 'exact', space: 'dynamodb:tables' };
  const keys = [partitionTest(config), sortTest(config)].filter((test) => test !== undefined);
  const space = `dynamodb:${table}:attribute:${attribute}`;
  if (member) return allOf({ field: 'member', template: member, match: 'exact', space }, ...keys);
  const [first, ...more] = keys;
  return first ? allOf(first, ...more) : { field: 'value', template: value, match: 'exact', space, ranges: true };
}

export function testsIn(config: DynamoDbConfig): KeyTest[] {
  return testsOf(locatorOf(config));
}

export function hasPlaceholder({ template }: KeyShape): boolean {
  return parseTemplate(template).some(isPlaceholder);
}

/** No id holds a space, so this cannot be taken for part of one. */
export const JOINT = ' and ';

/** The tests that vary by tenant, as one. The locator's own comes last, since only it can hold a link. */
export function jointShape({ template, match, and = [] }: Locator): KeyShape {
  return { template: [...and.filter(hasPlaceholder).map((test) => test.template), template].join(JOINT), match };
}

/** A batch allows no conditions. The eraser gives it up too where another resource tests an attribute of the items. */
export function deletesInBatches({ attribute, index, where, set }: DynamoDbConfig): boolean {
  return !attribute && !index && !where && !set;
}
