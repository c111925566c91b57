import { z } from 'zod';
import { durationMs } from '../../core/duration.js';
import {
  type CommonConfig,
  type ConfigProblem,
  commonFields,
  type FieldValues,
  type Kind,
  TEMPLATE_HELP,
  textField,
  type Way,
} from '../kind.js';
import { areDisjoint, fieldValuesField, names, showValues } from '../shared/field-values.js';
import {
  SECRET_DESCRIPTIONS,
  SECRET_TOKEN_FORMS,
  secretField,
  secretOf,
  secretStatements,
} from '../shared/secret-grant.js';
import { parseTemplate } from '../shared/template.js';
import { ADDRESS_DESCRIPTIONS, addressFields, addressProblems, type DatabaseAddress } from './address.js';
import { formProblems } from './forms.js';
import { typeColumnOf } from './names.js';

/** One way to find a tenant's rows. It has exactly one of `column` and `through`. */
export interface SqlWay {
  readonly column?: string;
  /** What `column` equals. By default `{tenant}`. */
  readonly value?: string;
  /** Instead of `value`: what is taken out of the array in `column`. The row stays. Not in `anyOf`. */
  readonly member?: string;
  /** The resource whose rows this table's rows refer to. */
  readonly through?: string;
  /** The constraint that `through` follows, where there are several. */
  readonly foreignKey?: string;
  /** Columns that must also have these values. */
  readonly where?: FieldValues;
}

/** It is one way itself, or lists several in `anyOf`. */
export interface SqlConfig<Name extends string = string> extends CommonConfig, SqlWay, DatabaseAddress {
  readonly kind: Name;
  readonly secret: string;
  readonly verifySecret: string;
  /** `schema.table` or `database.table`, exactly as the database spells it, without quotes. */
  readonly table?: string;
  /** Instead of `table`: the name of each tenant's own schema, which is dropped whole. */
  readonly schema?: string;
  readonly generationField?: string;
  readonly anyOf?: readonly Omit<SqlWay, 'member'>[];
  /** Overwrites these columns, and keeps the row. */
  readonly set?: FieldValues;
  /** Delete triggers that may run. */
  readonly allowTriggers?: readonly string[];
  readonly tls?: boolean;
}

export type Peers = Readonly<Record<string, SqlConfig>>;

/** In the order that numbers them. The resource's own `where` applies to each. */
export function waysOf(config: SqlConfig): readonly SqlWay[] {
  return config.anyOf?.map((way) => ({ ...way, where: { ...config.where, ...way.where } })) ?? [config];
}

export function templateOf({ member, value = '{tenant}' }: SqlWay): string {
  return member ?? value;
}

/** Nothing else in a catalog says which database a table is in. */
export function sameDatabase(a: SqlConfig, b: SqlConfig): boolean {
  return a.secret === b.secret && a.region === b.region && a.roleArn === b.roleArn;
}

export function outlives(a: SqlConfig, b: SqlConfig): boolean {
  return durationMs(a.retain?.for ?? '0s') > durationMs(b.retain?.for ?? '0s');
}

function throughProblem(config: SqlConfig, through: string, peers: Peers): string | undefined {
  const parent = Object.hasOwn(peers, through) ? peers[through] : undefined;
  if (!parent) return `must be the name of another ${config.kind} resource, not of a table`;
  if (parent.schema) return `cannot follow ${through}, which drops a schema. Name a resource with a table`;
  if (!sameDatabase(config, parent)) return `needs the same secret, region and roleArn as ${through}`;
  if (outlives(config, parent)) {
    return `keeps rows that refer to ${through}, so their foreign key would block its erasure. Retain ${through} as long`;
  }
  return undefined;
}

/** `field` is relative to the way. */
function wayProblems(way: SqlWay, config: SqlConfig, peers: Peers): ConfigProblem[] {
  const { column, through, value, foreignKey, where } = way;
  const found: ConfigProblem[] = [];
  if (column && through) found.push({ field: 'through', message: 'cannot be used with column. List both in anyOf' });
  if (value && !column) found.push({ field: 'value', message: 'works only with column' });
  if (foreignKey && !through) found.push({ field: 'foreignKey', message: 'works only with through' });
  if (names(where, column) || names(config.where, column)) {
    found.push({ field: 'column', message: 'is also in where. Remove it there; value says what this column equals' });
  }
  if (areDisjoint(where, config.where)) {
    found.push({ field: 'where', message: "contradicts the resource's own where, so no row fits. Remove one of them" });
  }
  const message = through && throughProblem(config, through, peers);
  return message ? [...found, { field: 'through', message }] : found;
}

function anyOfProblems(config: SqlConfig, anyOf: readonly SqlWay[], peers: Peers): ConfigProblem[] {
  const beside = (['column', 'value', 'through', 'foreignKey'] as const)
    .filter((field) => config[field])
    .map((field) => ({ field, message: 'cannot be used with anyOf. Move it into the list' }));
  const within = anyOf.flatMap((way, position) => {
    const at = `anyOf.${position}`;
    if (!way.column && !way.through) return [{ field: at, message: 'needs column or through' }];
    return wayProblems(way, config, peers).map(({ field, message }) => ({ field: `${at}.${field}`, message }));
  });
  return [...beside, ...within];
}

function generationProblem(config: SqlConfig, field: string): string | undefined {
  const ways = waysOf(config);
  if (ways.some(({ column }) => !column)) return 'works only with column';
  if (ways.some(({ column }) => column === field)) return 'must not be the tenant column';
  const isFixed = names(config.set, field) || ways.some(({ where }) => names(where, field));
  return isFixed ? 'must not be in where or set, since each job has its own generation' : undefined;
}

/** What `config` would do to the rows of another resource of its table. */
function peerProblem(config: SqlConfig, name: string, peer: SqlConfig): ConfigProblem | undefined {
  const pairs = waysOf(config)
    .flatMap((own) => waysOf(peer).map((other) => ({ own, other })))
    .filter(({ own, other }) => !areDisjoint(own.where, other.where));
  if (config.set) {
    const tested = pairs.flatMap(({ other }) => [
      other.column,
      peer.generationField,
      ...Object.keys(other.where ?? {}),
    ]);
    const column = !peer.set && tested.find((each) => names(config.set, each));
    const message = `overwrites ${column}, by which ${name} finds its rows, so some could be left behind. Remove it here`;
    return column ? { field: 'set', message } : undefined;
  }
  // The catalog compares the locators of one column. Across columns, only `where` shows that two find different rows.
  const message = `also holds ${name}, whose retained rows this resource could erase early. Locate both by the same column, or give them different values in where`;
  const mayOverlap = pairs.some(({ own, other }) => !own.column || own.column !== other.column);
  return mayOverlap && outlives(peer, config) ? { field: 'table', message } : undefined;
}

function problems(config: SqlConfig, peers: Peers): ConfigProblem[] {
  const { column, through, anyOf, generationField } = config;
  const found = [
    ...formProblems(config),
    ...(anyOf ? anyOfProblems(config, anyOf, peers) : wayProblems(config, config, peers)),
  ];
  if (config.table && !column && !through && !anyOf && !config.member) {
    found.push({ field: 'table', message: `needs column, through or anyOf, to say which rows are a tenant's` });
  }
  const message = generationField && generationProblem(config, generationField);
  if (message) found.push({ field: 'generationField', message });
  if (config.verifySecret === config.secret) {
    found.push({ field: 'verifySecret', message: 'must differ from secret. Give the verifier a role that only reads' });
  }
  for (const name in peers) {
    const peer = peers[name] as SqlConfig;
    const couldClash = peer.table === config.table && (config.set || peer.retain) && sameDatabase(peer, config);
    const problem = couldClash && config.table && !config.member && !peer.member && peerProblem(config, name, peer);
    if (problem) found.push(problem);
  }
  return [...found, ...addressProblems(config, peers, (peer) => sameDatabase(peer, config))];
}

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
          /^[^."][^.]*\.[^"].*$/,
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
