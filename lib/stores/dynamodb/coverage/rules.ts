import type { AttributeValue } from '@aws-sdk/client-dynamodb';
import type { Scalar } from '../../../core/json.js';
import type { Item, Rule, Test } from '../../coverage/items.js';
import type { FieldValues } from '../../kind.js';
import type { DynamoDbConfig } from '../config.js';
import { textOf } from '../values.js';
import { isPlain, lookUp, MEMBERS, type TableItem } from './items.js';
import type { KeySchema } from './keys.js';

// The catalog is read afresh here, and not through the eraser's layout, so that a fault there cannot hide here too.

function keyTest(on: string | undefined, whole?: string, prefix?: string): (Test | undefined)[] {
  const template = whole ?? prefix;
  if (template === undefined) return [];
  return [on === undefined ? undefined : { on, template, match: whole ? 'exact' : 'prefix' }];
}

function equals(value: AttributeValue | undefined, wanted: Scalar): boolean {
  if (wanted === null) return value === undefined || value.NULL === true;
  if (typeof wanted === 'boolean') return value?.BOOL === wanted;
  return textOf(value) === String(wanted) || (value?.N !== undefined && Number(value.N) === wanted);
}

function holding(values: FieldValues): (item: Item) => boolean {
  const entries = Object.entries(values);
  return (item) => entries.every(([name, wanted]) => equals(lookUp((item as TableItem).attributes, name), wanted));
}

/** Undefined if the table lacks a key that the resource tests. The inspector reports that. */
export function ruleOf(
  resource: string,
  config: DynamoDbConfig,
  schemas: readonly [KeySchema, ...KeySchema[]],
  linkedFields: readonly string[],
): Rule | undefined {
  const { attribute, value = '{tenant}', member, generationField, where, set } = config;
  const [table] = schemas;
  const schema = schemas.find(({ index }) => index === config.index);
  const byPartition = keyTest(schema?.partition[0], config.partitionKey, config.partitionKeyPrefix);
  const isInverted = byPartition.length === 0 && schema?.partition[0] === table.sort[0];
  const tests = [
    ...byPartition,
    ...keyTest((isInverted ? table : schema)?.sort[0], config.sortKey, config.sortKeyPrefix),
    ...keyTest(attribute, attribute && !member ? value : undefined),
  ];
  if (!tests.every((test) => test !== undefined)) return undefined;
  const couldBe = (name: string): boolean => !isPlain(name);
  return {
    resource,
    tests,
    appliesTo: where && holding(where),
    generationField,
    member: member === undefined ? undefined : { on: attribute + MEMBERS, template: member, couldBe },
    isOverwritten: set && holding(set),
    leavesMark: Object.values(set ?? {}).some((value) => value !== null),
    expects: [...linkedFields, ...Object.keys(set ?? {})],
  };
}
