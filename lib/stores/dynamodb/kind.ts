import { z } from 'zod';
import type { JsonObject } from '../../core/json.js';
import { commonFields, type Kind, type Place, regionField, TEMPLATE_HELP, textField } from '../kind.js';
import { fieldValuesField, showValues } from '../shared/field-values.js';
import { mapTemplate, parseTemplate } from '../shared/template.js';
import { type DynamoDbConfig, isSilo, locatorOf, partitionTest, sortTest } from './config.js';
import { isolation, statements } from './permissions.js';
import { problems } from './problems.js';

export type { DynamoDbConfig };

export const NAME: RegExp = /^[\w.-]{3,255}$/;
const READS_IN_A_GIGABYTE = 250_000;
const NAME_HELP = '3 to 255 letters, digits or _ . -';
const KEY_HELP = `${TEMPLATE_HELP} {0..9} stands for each shard.`;

/** The catalog has more to say of what stands in braces. */
const tableField = z.string().refine((table) => {
  const fixed = mapTemplate(table, String, ({ type }) => (type === 'wildcard' ? '*' : 'xxx'));
  return NAME.test(fixed.replace(/\{[^{}]*\}/g, 'xxx'));
}, `must be the name of a table, not its ARN: ${NAME_HELP}`);

function conditionsOf(config: DynamoDbConfig): string {
  const { index, attribute, value = '{tenant}', member, where, set } = config;
  const keys = Object.entries({ partition: partitionTest(config), sort: sortTest(config) }).flatMap(([role, test]) => {
    const key = index ? `the ${role} key of ${index}` : `the ${role} key`;
    return test ? `${key} ${test.match === 'exact' ? 'is' : 'begins with'} ${test.template}` : [];
  });
  const conditions = [
    ...keys,
    ...(attribute ? [member ? `${attribute} holds ${member}` : `${attribute} is ${value}`] : []),
    ...(where ? [showValues(where, ' and ')] : []),
  ];
  const change = set ? `, setting ${showValues(set, ', ')}` : member ? ', removing that member' : '';
  return ` where ${conditions.join(' and ')}${change}`;
}

function places(config: DynamoDbConfig): Place[] {
  const { table, region, roleArn, verifyRoleArn, replicas = [] } = config;
  const conditions = isSilo(config) ? '' : conditionsOf(config);
  const original = { location: `dynamodb://${table}${conditions}`, region, roleArn, verifyRoleArn };
  return [
    original,
    ...replicas.map(({ region }) => ({
      ...original,
      replica: region,
      region,
      location: `dynamodb://${table} in ${region}${conditions}`,
    })),
  ];
}

function identity(config: DynamoDbConfig): JsonObject {
  const { table, index, attribute, generationField, where, set, member } = config;
  if (isSilo(config)) return { table: parseTemplate(table) };
  const { field, template, match, and } = locatorOf(config);
  const keys = (and || member || sortTest(config)) && {
    field,
    and: and?.map((test) => ({ field: test.field, template: parseTemplate(test.template) })),
  };
  return { table, index, attribute, template: parseTemplate(template), match, generationField, where, set, ...keys };
}

export const dynamoDbKind: Kind<DynamoDbConfig> = {
  schema: z.strictObject({
    kind: z.literal('dynamodb'),
    table: tableField,
    partitionKey: textField.optional(),
    partitionKeyPrefix: textField.optional(),
    sortKey: textField.optional(),
    sortKeyPrefix: textField.optional(),
    attribute: textField.optional(),
    value: textField.optional(),
    member: textField.optional(),
    generationField: textField.optional(),
    where: fieldValuesField.optional(),
    set: fieldValuesField.optional(),
    index: z.string().regex(NAME, `must be the name of an index: ${NAME_HELP}`).optional(),
    replicas: z.array(z.strictObject({ region: regionField })).optional(),
    ...commonFields,
  }),
  descriptions: {
    table: "The name of the table. With {tenant} in it, each tenant's own table is emptied and deleted.",
    partitionKey: `What the partition key equals. ${KEY_HELP}`,
    partitionKeyPrefix: `What the partition key begins with. It needs a scan. ${KEY_HELP}`,
    sortKey: `What the sort key equals. Without partitionKey it needs a scan, or an inverted index. ${KEY_HELP}`,
    sortKeyPrefix: `What the sort key begins with. Without partitionKey it needs a scan. ${KEY_HELP}`,
    attribute: 'The attribute that names the tenant, or holds the values of a link. Dots lead into maps.',
    value: `What the attribute equals; by default {tenant}. ${KEY_HELP}`,
    member: `Removes this from the set or list in the attribute, and keeps the item. ${TEMPLATE_HELP}`,
    generationField: "The attribute that must also hold the job's generation.",
    where: 'Attributes that must also have these fixed values.',
    set: 'Overwrites these attributes with fixed values, and keeps the item.',
    index: 'An index whose keys are what the locator tests.',
    replicas: 'The other Regions of a global table, each of which is erased and verified too.',
  },
  plainWords: { data: 'Database records', stores: 'Databases' },
  whyNotSearched: 'it is a replica, and its original was searched',
  defaultRate: 1000,
  // On demand, in US East. A strongly consistent read of 4 KB is one unit.
  reads: { perSecond: 1000, unit: 'read units', dollarsPerMillion: 0.125 },
  problems,
  locators: (config) => [{ ...locatorOf(config), where: config.where }],
  statesGeneration: ({ generationField }) => generationField !== undefined,
  overwrites: ({ set }) => set,
  removesMember: ({ member }) => member !== undefined,
  isInStore(config, { field }, store) {
    // Items are declared by their partition key, so where that is tested, no other test can reach a declared one.
    const partition = partitionTest(config);
    return store === `dynamodb:${config.table}` && (!partition || partition.field === field);
  },
  identity,
  backups: ({ table }) => ({
    kinds: ['dynamodb-backups', 'dynamodb-streams', 'aws-backup'],
    of: { type: 'table', name: table },
  }),
  sourceTable: ({ table, region }) => ({ table, region }),
  scanScope(config, { replica, roleArn }) {
    // A replica holds what the original does.
    if (replica) return undefined;
    return { account: roleArn?.split(':')[4], ...(isSilo(config) ? { tableNames: true } : { table: config.table }) };
  },
  sharedScan(config) {
    const findsItems = !config.partitionKey || config.index !== undefined;
    return isSilo(config) ? undefined : { largeAt: READS_IN_A_GIGABYTE, findsItems };
  },
  idFields: ({ attribute, member, value = '{tenant}' }) =>
    attribute ? [{ name: attribute, template: member ?? value }] : [],
  places,
  statements,
  isolation,
};
