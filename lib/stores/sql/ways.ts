import type { Scalar } from '../../core/json.js';
import { withStoreNames } from '../../core/store-names.js';
import type { FieldValues } from '../kind.js';
import type { LinkSource } from '../links.js';
import { anyTenantPattern, aroundLink, linkIn, parseTemplate, render } from '../shared/template.js';
import { type StoreContext, Unverifiable } from '../store.js';
import { type SqlConfig, type SqlWay, templateOf } from './config.js';
import type { Dialect } from './dialect.js';
import { columnLookup, keyLookup, type Lookup, narrowed } from './lookups.js';
import { typeColumnOf } from './names.js';
import { type Column, equalsExactly, type ForeignKey, isUnique, overlap, type Schema, type Table } from './schema.js';
import { all, type Condition, columnOf, not, some, when } from './sql.js';

export type Context = StoreContext<SqlConfig>;

/** One database, as one call sees it. */
export interface Setting {
  readonly dialect: Dialect;
  readonly context: Context;
  readonly schema: Schema;
}

export interface Resource {
  readonly name: string;
  readonly config: SqlConfig;
  readonly table: Table;
}

interface WayBase extends Lookup {
  readonly resource: Resource;
  /** Its position among the resource's ways. */
  readonly index: number;
  readonly unique: boolean;
}

/** Its `value` is the empty string in each of the tenant's rows. Only running a condition needs the tenant's ids. */
export interface DirectWay extends WayBase {
  readonly type: 'tenant' | 'alias';
  readonly column: Column;
  readonly template: string;
  readonly isTenants: Condition;
  /** The column names a tenant, whether or not by a valid id. */
  readonly isSomeones: Condition;
  /** The tenant's rows that name no generation. */
  readonly isUndated?: Condition;
}

export interface LinkedWay extends WayBase {
  readonly type: 'link' | 'through';
  /** Absent if the locator also names the tenant, so that no other tenant's value leads to the same rows. */
  readonly source?: LinkSource;
  /** The one that `through` follows. */
  readonly key?: ForeignKey;
}

export type Way = DirectWay | LinkedWay;

export function isDirectWay(way: Way): way is DirectWay {
  return 'isTenants' in way;
}

export function columnNamed({ name: resource, table }: Resource, name: string): Column {
  const column = table.columns.find((each) => each.name === name);
  if (column) return column;
  throw new Unverifiable(
    `${table.name} has no column named ${name}. Names are exact: check the letter case.`,
    resource,
  );
}

export function idColumnNamed(resource: Resource, name: string): Column {
  const column = columnNamed(resource, name);
  if (column.idType) return column;
  throw new Unverifiable(
    `${name} in ${resource.table.name} has the type ${column.type}. Name a text, uuid or integer column.`,
    resource.name,
  );
}

export function hasForeignKey({ foreignKeys }: Schema, table: Table, column: string): boolean {
  return foreignKeys.some(({ child }) => overlap(child, table) && child.columns.some(({ name }) => name === column));
}

/** The column that says which table a polymorphic one refers to. A column with a foreign key refers to only one. */
export function typeColumnBeside(schema: Schema, table: Table, column: string): string | undefined {
  const names = table.columns.map(({ name }) => name);
  const beside = typeColumnOf(column, names);
  return beside && !hasForeignKey(schema, table, column) ? beside : undefined;
}

export function hasValue(column: Column, value: Scalar): Condition {
  if (value === null) return (alias) => `${columnOf(alias, column.name)} IS NULL`;
  if (column.idType === 'text') return equalsExactly(column, String(value));
  return column.equalsFixed(String(value));
}

/** It also keeps a way to its own partition, where a row is read from the whole table. */
export function scopeOf(dialect: Dialect, resource: Resource, where: FieldValues = {}): Condition {
  const fixed = Object.entries(where).map(([name, value]) => hasValue(columnNamed(resource, name), value));
  return all(...fixed, resource.table.isHeir ? dialect.within(resource.table) : undefined);
}

type Located<Full extends Way> = Omit<Full, 'resource' | 'index' | 'unique'>;

function directWay({ dialect, context }: Setting, resource: Resource, way: SqlWay, column: Column): Located<DirectWay> {
  const { table, config } = resource;
  const template = templateOf(way);
  const parts = parseTemplate(template);
  const id = (): string => {
    const text = render(template, context.subject);
    if (column.spells(text)) return text;
    throw new Unverifiable(
      `${column.name} in ${table.name} has the type ${column.type}, and ${template} is not how ${dialect.title} writes one for this tenant. Correct the locator, or use an alias.`,
      resource.name,
    );
  };
  const scope = scopeOf(dialect, resource, way.where);
  const isNamed = all((alias, bind) => equalsExactly(column, id())(alias, bind), scope);

  const dated = config.generationField && columnNamed(resource, config.generationField);
  // A row that names no generation is the first's, until there has been a second.
  const isFirsts = (): Condition[] => (dated && context.subject.generation === 1 ? [hasValue(dated, null)] : []);
  const isCurrent: Condition | undefined = dated
    ? (alias, bind) =>
        some([() => `${dated.text(alias, bind)} = ${bind(String(context.subject.generation))}`, ...isFirsts()])(
          alias,
          bind,
        )
    : undefined;
  const isUndated: Condition | undefined = dated
    ? (alias, bind) => all(isNamed, not(some([dated.matches('^[1-9][0-9]*$'), ...isFirsts()])))(alias, bind)
    : undefined;

  const pattern = `${anyTenantPattern(template, context.tenantIds).source}$`;
  const isFilled: Condition = (alias, bind) => `${column.text(alias, bind)} <> ''`;
  const isTenants = all(isNamed, isCurrent);
  return {
    type: parts.some(({ type }) => type === 'tenant') ? 'tenant' : 'alias',
    ...{ table, column, template, isTenants, isUndated },
    columns: [column],
    fixed: [...Object.keys(way.where ?? {}), ...(dated ? [dated.name] : [])],
    value: when(isTenants),
    finds: () => (column.isLoose ? all(column.equals(id()), scope, isCurrent) : isTenants),
    isSomeones: all(parts.length > 1 ? column.matches(pattern) : isFilled, scope),
  };
}

function linkedWay({ dialect, context }: Setting, resource: Resource, way: SqlWay, column: Column): Located<LinkedWay> {
  const template = templateOf(way);
  const lookup = (): Lookup => columnLookup(resource.table, column, aroundLink(template, context.subject));
  const lazy: Lookup = {
    ...columnLookup(resource.table, column),
    value: (alias, bind) => lookup().value(alias, bind),
    finds: (values) => lookup().finds(values),
  };
  const namesTenant = parseTemplate(template).some(({ type }) => type === 'tenant' || type === 'alias');
  return {
    ...narrowed(lazy, scopeOf(dialect, resource, way.where), Object.keys(way.where ?? {})),
    type: 'link',
    source: namesTenant ? undefined : linkIn(template),
  };
}

export function throughWay(
  { dialect, schema }: Setting,
  resource: Resource,
  index: number,
  way: SqlWay,
  parent: Resource,
): Way {
  const { table } = resource;
  const keys = schema.foreignKeys.filter(
    (key) =>
      key.child.family.includes(table) &&
      overlap(key.parent, parent.table) &&
      (way.foreignKey ?? key.name) === key.name,
  );
  const [key] = keys;
  if (!key) {
    const named = way.foreignKey ? ` named ${way.foreignKey}` : '';
    throw new Unverifiable(
      `${table.name} has no foreign key${named} to ${parent.table.name}, and through needs one. Without one, use column with value: "{${parent.name}.COLUMN}".`,
      resource.name,
    );
  }
  if (keys.length > 1) {
    const names = keys.map(({ name }) => name).join(', ');
    throw new Unverifiable(
      withStoreNames(
        `${table.name} has several foreign keys to ${parent.table.name}. Set foreignKey to one of ${names}.`,
      ),
      resource.name,
    );
  }
  return {
    ...narrowed(
      keyLookup(dialect, table, key, 'child'),
      scopeOf(dialect, resource, way.where),
      Object.keys(way.where ?? {}),
    ),
    ...{ type: 'through', resource, index, key, unique: false, source: { resource: parent.name } },
  };
}

export function columnWay(setting: Setting, resource: Resource, index: number, way: SqlWay): Way {
  const { table } = resource;
  const column = idColumnNamed(resource, way.column ?? '');
  const beside = typeColumnBeside(setting.schema, table, column.name);
  if (beside && !Object.hasOwn(way.where ?? {}, beside)) {
    throw new Unverifiable(
      `${table.name} has ${beside} beside ${column.name}, so one id may stand for different things. Add where: { ${beside}: TYPE }, and use anyOf for several types.`,
      resource.name,
    );
  }
  const located = (linkIn(templateOf(way)) ? linkedWay : directWay)(setting, resource, way, column);
  return { ...located, resource, index, unique: isUnique(table, column.name) };
}
