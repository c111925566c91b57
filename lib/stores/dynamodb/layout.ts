import type {
  KeySchemaElement,
  KeyType,
  LocalSecondaryIndexDescription,
  ScalarAttributeType,
  TableDescription,
} from '@aws-sdk/client-dynamodb';
import type { KeyTest } from '../kind.js';
import { render, type Subject, shardsOf } from '../shared/template.js';
import { Unverifiable } from '../store.js';
import { type DynamoDbConfig, partitionTest, sortTest, testsIn } from './config.js';
import { spellings } from './values.js';

export interface AttributeTest extends KeyTest {
  readonly attribute: string;
}

/** How a resource's locator falls on the real table. */
export interface Layout {
  /** The names of the table's key attributes, the partition key first. */
  readonly key: readonly string[];
  /** The same for the resource's index. */
  readonly indexKey?: readonly string[];
  /** The attributes that the index holds. Absent if it holds them all. */
  readonly projected?: readonly string[];
  /** The locator's own test comes first. */
  readonly tests: readonly [AttributeTest, ...AttributeTest[]];
  /** The declared type of each attribute that is a key of the table or of an index. */
  readonly types: ReadonlyMap<string | undefined, ScalarAttributeType | undefined>;
}

/** A global index may have up to four attributes in each role. */
function keyNames(schema: readonly KeySchemaElement[] = [], roles: readonly KeyType[] = ['HASH', 'RANGE']): string[] {
  return roles.flatMap((role) =>
    schema.filter(({ KeyType }) => KeyType === role).flatMap(({ AttributeName }) => AttributeName ?? []),
  );
}

function indexOf(table: TableDescription, { index }: DynamoDbConfig): LocalSecondaryIndexDescription | undefined {
  const indexes = [...(table.GlobalSecondaryIndexes ?? []), ...(table.LocalSecondaryIndexes ?? [])];
  return indexes.find(({ IndexName }) => IndexName === index);
}

/** Undefined if the table lacks the resource's index, or a key that it tests. */
export function layoutOf(table: TableDescription, config: DynamoDbConfig): Layout | undefined {
  const key = keyNames(table.KeySchema);
  const index = indexOf(table, config);
  if (config.index && !index) return undefined;
  const indexKey = index && keyNames(index.KeySchema);
  const isInverted = !partitionTest(config) && indexKey?.[0] === key[1];
  const [partitionKey] = indexKey ?? key;
  const [sortKey] = keyNames((index && !isInverted ? index : table).KeySchema, ['RANGE']);
  const tests = testsIn(config).map((test) => {
    if (test.field.startsWith('partitionKey')) return { ...test, attribute: partitionKey };
    return { ...test, attribute: test.field.startsWith('sortKey') ? sortKey : config.attribute };
  });
  if (tests.some(({ attribute }) => attribute === undefined)) return undefined;
  const types = new Map(table.AttributeDefinitions?.map((each) => [each.AttributeName, each.AttributeType]));
  const { ProjectionType, NonKeyAttributes = [] } = index?.Projection ?? {};
  const projected = ProjectionType === 'ALL' ? undefined : [...key, ...(indexKey ?? []), ...NonKeyAttributes];
  return { key, indexKey, projected, tests: tests as [AttributeTest], types };
}

function indexProblem(table: TableDescription, config: DynamoDbConfig): string | undefined {
  const { index, attribute, member } = config;
  if (!index) return undefined;
  const schema = indexOf(table, config)?.KeySchema;
  if (!schema) return `${config.table} has no index named ${index}. Correct index in the catalog.`;
  const [partition, sort] = [keyNames(schema, ['HASH']), keyNames(schema, ['RANGE'])];
  const [role, names] = partition.length > 1 || !sortTest(config) ? ['partition', partition] : ['sort', sort];
  if (names.length > 1) {
    return `The ${role} key of ${index} has several attributes (${names.join(', ')}), and a locator tests one. Use attribute, with another index or none.`;
  }
  if (!attribute || member || partition[0] === attribute) return undefined;
  return `The partition key of ${index} is ${partition[0]}, not ${attribute}. Name another index, or none.`;
}

function testProblem(
  { table }: DynamoDbConfig,
  layout: Layout,
  test: AttributeTest,
  subject: Subject,
): string | undefined {
  const { attribute, field, template, match } = test;
  if (![...layout.key, ...(layout.indexKey ?? [])].includes(attribute)) return undefined;
  if (field === 'member') return `${attribute} is a key of ${table}, so it is no set or list. Correct attribute.`;
  // A number stands in for a link's value, so that only the rest of the template is tested.
  const type = layout.types.get(attribute);
  if (shardsOf(template).every((shard) => spellings(render(shard, subject, '1'), match, type).length > 0))
    return undefined;
  return match === 'prefix'
    ? `${attribute} in ${table} is a number, which has no prefix. Use ${field.replace('Prefix', '')}.`
    : `${attribute} in ${table} is a number, and ${template} is not a plain number for this tenant. Correct the locator, or use an alias that holds the number.`;
}

function setProblem({ table, set = {} }: DynamoDbConfig, { key, types }: Layout): string | undefined {
  for (const [name, value] of Object.entries(set)) {
    if (key.includes(name)) {
      return `${name} is part of the key of ${table}, which DynamoDB cannot change. Remove it from set, or erase the items.`;
    }
    const type = types.get(name);
    const fits = type === 'N' ? typeof value === 'number' : type === 'S' && typeof value === 'string' && value !== '';
    if (type && value !== null && !fits) {
      return `${name} is a key of an index of ${table}, and that value does not fit its type (${type}). Set it to null.`;
    }
  }
  return undefined;
}

/** Throws `Unverifiable` if this tenant's items cannot be found, or cannot be overwritten. */
export function usableLayout(table: TableDescription, config: DynamoDbConfig, subject: Subject): Layout {
  const unusable = indexProblem(table, config);
  const layout = unusable ? undefined : layoutOf(table, config);
  if (!layout) {
    const noSortKey = `${config.index ?? config.table} has no sort key. Remove ${sortTest(config)?.field}, or name an index that has one.`;
    throw new Unverifiable(unusable ?? noSortKey);
  }
  const [problem = setProblem(config, layout)] = layout.tests.flatMap(
    (test) => testProblem(config, layout, test, subject) ?? [],
  );
  if (problem) throw new Unverifiable(problem);
  return layout;
}
