import type { TableDescription } from '@aws-sdk/client-dynamodb';
import type { Way } from '../shared/claims.js';
import { type Generation, generationOf } from '../shared/generation.js';
import { fitsAnyTenant } from '../shared/key-shapes.js';
import { anyTenantPattern, type Subject, shardsOf } from '../shared/template.js';
import { type DynamoDbConfig, hasPlaceholder, JOINT, jointShape, locatorOf } from './config.js';
import { matchesWhere } from './fields.js';
import { type AttributeTest, type Layout, layoutOf } from './layout.js';
import { attributeOf } from './paths.js';
import { type Context, peersInTable } from './tables.js';
import { exactTextOf, textOf, type WireItem } from './values.js';

export interface TableWay extends Way<WireItem> {
  readonly config: DynamoDbConfig;
  /** The attributes that decide whether the resource finds an item. */
  readonly attributes: readonly string[];
}

export function generationOfItem(item: WireItem, { generationField }: DynamoDbConfig, subject: Subject): Generation {
  if (!generationField) return 'this';
  const value = attributeOf(item, generationField);
  return generationOf(value && (textOf(value) ?? ''), subject);
}

function testedText(item: WireItem, { attribute, match }: AttributeTest): string | undefined {
  return (match === 'exact' ? exactTextOf : textOf)(attributeOf(item, attribute));
}

/** Reads what a further test adds to the joint key. It gives undefined if the item fails that test for every tenant. */
function jointPartReader(test: AttributeTest, { tenantIds }: Context): (item: WireItem) => string | undefined {
  const [fits, start] = [fitsAnyTenant(test, tenantIds), anyTenantPattern(test.template, tenantIds)];
  const varies = hasPlaceholder(test);
  return (item) => {
    const text = testedText(item, test);
    if (text === undefined || !fits(text)) return undefined;
    return varies ? `${test.match === 'exact' ? text : start.exec(text)?.[0]}${JOINT}` : '';
  };
}

/** A locator with several tests is one way, whose key is their texts joined. */
export function wayOf(resource: string, config: DynamoDbConfig, { tests, key }: Layout, context: Context): TableWay {
  const [own, ...further] = tests;
  const { where = {}, generationField } = config;
  const readers = further.map((test) => jointPartReader(test, context));
  const isPinned = (name: string): boolean =>
    Object.hasOwn(where, name) ||
    tests.some(
      ({ attribute, match, template }) => attribute === name && match === 'exact' && shardsOf(template).length === 1,
    );
  return {
    resource,
    config,
    ...jointShape(locatorOf(config)),
    space: [...further.filter(hasPlaceholder), own].map(({ attribute }) => attribute).join(JOINT),
    isUnique: own.match === 'exact' && key.every(isPinned),
    attributes: [
      ...tests.map(({ attribute }) => attribute),
      ...Object.keys(where),
      ...(generationField ? [generationField] : []),
    ],
    keyOf(item) {
      const texts = [...readers.map((read) => read(item)), testedText(item, own)];
      return texts.includes(undefined) || !matchesWhere(item, where) ? undefined : texts.join('');
    },
    isOtherGeneration: (item) => generationOfItem(item, config, context.subject) === 'other',
  };
}

/** The ways of all the resources in the same table as `config`, its own included. */
export function waysInto(table: TableDescription, config: DynamoDbConfig, context: Context): TableWay[] {
  return peersInTable(config, context).flatMap(([name, peer]) => {
    const layout = layoutOf(table, peer);
    return layout ? [wayOf(name, peer, layout, context)] : [];
  });
}
