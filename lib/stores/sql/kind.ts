import { z } from 'zod';
import { commonFields, type FieldValues, type Kind, TEMPLATE_HELP, textField, type Way } from '../kind.js';
import { fieldValuesField, showValues } from '../shared/field-values.js';
import {
  SECRET_DESCRIPTIONS,
  SECRET_TOKEN_FORMS,
  secretField,
  secretOf,
  secretStatements,
} from '../shared/secret-grant.js';
import { parseTemplate } from '../shared/template.js';
import { ADDRESS_DESCRIPTIONS, addressFields } from './address.js';
import { type SqlConfig, type SqlWay, templateOf, waysOf } from './config.js';
import { typeColumnOf } from './names.js';
import { problems } from './problems.js';

/** A way's `where`, which `waysOf` may have left empty. */
function whereOf({ where = {} }: SqlWay): FieldValues | undefined {
  return Object.keys(where).length > 0 ? where : undefined;
}

function ways(config: SqlConfig): Way[] {
  const { kind, secret, region, roleArn, table, anyOf, schema } = config;
  if (schema) {
    const space = `${kind}:schemas:${JSON.stringify([secret, region, roleArn])}`;
    return [{ field: 'schema', template: schema, match: 'exact', space }];
  }
  return waysOf(config).flatMap((way, position): Way[] => {
    const at = anyOf ? `anyOf.${position}.` : '';
    if (!way.column) return way.through ? [{ field: `${at}through`, through: way.through }] : [];
    const space = `${kind}:${JSON.stringify([secret, region, roleArn, table, way.column])}`;
    return [
      {
        field: way.member ? 'member' : `${at}value`,
        template: templateOf(way),
        match: 'exact',
        space,
        where: whereOf(way),
      },
    ];
  });
}

function showWay(way: SqlWay): string {
  const rows = way.column
    ? `where ${way.column} ${way.member ? 'has the member' : '='} ${templateOf(way)}`
    : `through ${way.through}`;
  const where = whereOf(way);
  return where ? `${rows} ${way.column ? 'and' : 'where'} ${showValues(where, ' and ')}` : rows;
}

/** The table of tenants is keyed by a column such as `id`, and other tables name their columns for that table. */
function idFields(config: SqlConfig): { name: string; template: string }[] {
  return waysOf(config).flatMap(({ column, where = {}, ...way }) => {
    // In a polymorphic pair, the column's name says nothing of what it holds.
    if (!column || typeColumnOf(column, Object.keys(where))) return [];
    const isKey = /^(?:id|uuid|guid|key|slug|name|code|handle|subdomain)$/i.test(column);
    return { name: isKey ? (config.table ?? '').replace(/^[^.]*\./, '') : column, template: templateOf(way) };
  });
}

const wayFields = {
  column: textField.optional(),
  value: textField.optional(),
  through: textField.optional(),
  foreignKey: textField.optional(),
  where: fieldValuesField.optional(),
};

export const DEFAULT_RATE = 5000;

export interface SqlKindOptions<Name extends string> {
  readonly kind: Name;
  /** What the server calls the first part of a table's name. */
  readonly container: 'schema' | 'database';
  readonly exampleTable: string;
  /** The keys that need more of a dialect than every one has. */
  readonly offers?: readonly ('member' | 'schema')[];
  /** Of both parts and the dot. */
  readonly longestName: number;
}

export function sqlKind<Name extends string>({
  kind,
  container,
  exampleTable,
  longestName,
  offers = [],
}: SqlKindOptions<Name>): Kind<SqlConfig<Name>> {
  return {
    schema: z.strictObject({
      kind: z.literal(kind),
      secret: secretField,
      verifySecret: secretField,
      ...addressFields,
      table: z
        .string()
        .max(longestName)
        .regex(
          /^[^."`][^.]*\.[^"`].*$/,
          `must be ${container}.table, in exact letter case and without quotes, as ${exampleTable}`,
        )
        .regex(/^[^*]*$/, 'has a *, which is no wildcard; give each table a resource of its own')
        .optional(),
      ...Object.fromEntries(offers.map((key) => [key, textField.optional()])),
      ...wayFields,
      anyOf: z.array(z.strictObject(wayFields)).min(1).max(100).optional(),
      generationField: textField.optional(),
      set: fieldValuesField.optional(),
      allowTriggers: z.array(textField).optional(),
      tls: z.boolean().optional(),
      ...commonFields,
    }),
    descriptions: {
      ...SECRET_DESCRIPTIONS,
      ...ADDRESS_DESCRIPTIONS,
      table: `${container}.table, in exact letter case and without quotes.`,
      ...(offers.includes('schema') && {
        schema: `Instead of table: the name of each tenant's own ${container}, such as ws_{tenant}. It is dropped whole.`,
      }),
      ...(offers.includes('member') && {
        member: `Instead of value: what is taken out of the array in column. The row stays. ${TEMPLATE_HELP}`,
      }),
      column: 'The column that names the tenant, or holds the values of a link.',
      value: `What the column equals; by default {tenant}. ${TEMPLATE_HELP}`,
      through: "Instead of column: the resource whose rows this table's rows refer to.",
      foreignKey: 'The constraint that through follows, if there are several.',
      where: 'Columns that must also have these fixed values.',
      anyOf: 'Instead of column or through: several ways into the table, of which a row needs one.',
      generationField: "The column that must also hold the job's generation.",
      set: 'Overwrites these columns with fixed values, and keeps the row.',
      allowTriggers: 'The names of triggers that may run.',
      tls: 'False turns TLS off.',
    },
    tokenForms: { ...SECRET_TOKEN_FORMS, port: 'port' },
    plainWords: { data: 'Database records', stores: 'Databases' },
    defaultRate: DEFAULT_RATE,
    problems,
    precedes: ({ through }) => (through ? [through] : []),
    ways,
    locators: (config) => ways(config).filter((way) => 'template' in way),
    statesGeneration: ({ generationField }) => generationField !== undefined,
    overwrites: ({ set }) => set,
    removesMember: ({ member }) => member !== undefined,
    // Only the secret says which database it is.
    identity: (config) => ({
      secret: config.secret,
      table: config.table,
      ways: waysOf(config).map((way) => ({
        column: way.column,
        template: way.column && parseTemplate(templateOf(way)),
        through: way.through,
        foreignKey: way.foreignKey,
        where: whereOf(way),
      })),
      generationField: config.generationField,
      set: config.set,
      schema: config.schema && parseTemplate(config.schema),
      removesMember: config.member === undefined ? undefined : true,
    }),
    sourceTable: ({ secret, region, table }) => (table ? { secret, region, table } : undefined),
    findingName: ({ table }) => table && `${kind}:${table}`,
    backups: ({ verifySecret, host }) => ({
      kinds: ['aws-backup', 'rds-snapshots'],
      of: { type: 'database', secret: verifySecret, host },
    }),
    connection: ({ secret, verifySecret, region, roleArn, verifyRoleArn, tls = true }) => ({
      secret,
      verifySecret,
      region,
      roleArn,
      verifyRoleArn,
      tls,
    }),
    scanScope: ({ secret, roleArn }) => ({ secret, roleArn }),
    idFields,
    places(config) {
      const { table, set, region, roleArn, verifyRoleArn } = config;
      const rows = waysOf(config).map(showWay).join(', or ');
      if (config.schema) return [{ location: `${kind}:${config.schema}.*`, region, roleArn, verifyRoleArn }];
      const location = `${kind}:${table} ${rows}${set ? `, setting ${showValues(set, ', ')}` : ''}`;
      return [{ location, region, roleArn, verifyRoleArn }];
    },
    statements: (config, request) => secretStatements(secretOf(config, request.access), request),
    isolation: ({ schema }) => ({
      enforcedBy: 'query',
      detail: schema
        ? `The database role can drop any tenant's ${container}. It drops only the one with this tenant's exact name.`
        : "The database role can delete any tenant's rows. Each delete repeats the tenant's condition.",
    }),
  };
}
