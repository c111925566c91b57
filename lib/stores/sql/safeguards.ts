import { Fault } from '../../core/errors.js';
import { withStoreNames } from '../../core/store-names.js';
import { Unverifiable } from '../store.js';
import { outlives, waysOf } from './config.js';
import type { Layout } from './layout.js';
import { isNamedFor } from './names.js';
import { assignmentsOf } from './overwrite.js';
import { type ForeignKey, isUnique, type Table } from './schema.js';
import { idColumnNamed, type Resource, typeColumnBeside, type Way } from './ways.js';

// What the schema alone says against erasing a resource. Nothing here uses a tenant's id.

const NOT_TABLES: Readonly<Record<string, string>> = {
  view: 'a view. Name the tables under it instead',
  materialised: 'a materialised view. Name the tables under it instead',
  foreign: 'a foreign table. Give a resource the secret of the database that holds its rows',
};

/** A partition is often named after the tenant that it holds, which may be any. */
function memberName(member: Table, table: Table): string {
  return member === table ? table.name : `a partition or heir of ${table.name} (oid ${member.oid})`;
}

/** Whether all of the resource's rows can be seen. */
export function requireVisible({ dialect }: Layout, { table }: Resource): void {
  for (const member of table.family) {
    if (NOT_TABLES[member.kind]) throw new Unverifiable(`${memberName(member, table)} is ${NOT_TABLES[member.kind]}.`);
  }
  if (!table.readable) {
    throw new Fault('access-denied', `The role needs SELECT on ${table.name}${dialect.alsoGrant}.`);
  }
  if (table.hidesRows) throw new Unverifiable(table.hidesRows);
}

/** Whether all the rows that refer by this key can be seen. */
export function requireReadable(layout: Layout, { child, parent }: ForeignKey): void {
  const refusal = (why: string, ...quoted: Table[]): Unverifiable => {
    const areCatalogued = quoted.every((table) => layout.resources.some((resource) => resource.table === table));
    return new Unverifiable(areCatalogued ? why : withStoreNames(why));
  };
  if (!child.table.readable) {
    const why = `${child.table.name} refers to ${parent.table.name}, and this role cannot read it. Grant both roles SELECT on it${layout.dialect.alsoGrant}.`;
    throw refusal(why, child.table, parent.table);
  }
  if (child.table.hidesRows) throw refusal(child.table.hidesRows, child.table);
}

function requirePlainWrites({ table, config }: Resource): void {
  const [event, writes] = config.set || config.member ? ['update', 'updates of'] : ['delete', 'deletes from'];
  for (const member of table.family) {
    const where = `${writes} ${memberName(member, table)}`;
    for (const { type, name } of member.hooks.filter(({ on }) => on === event)) {
      if (type === 'rule') throw new Unverifiable(withStoreNames(`The rule ${name} rewrites ${where}. Drop it.`));
      if (config.allowTriggers?.includes(name)) continue;
      throw new Unverifiable(
        withStoreNames(
          `The trigger ${name} runs on ${where}, and could keep or copy rows, or change others. If it does none of that, list it in allowTriggers.`,
        ),
      );
    }
  }
}

/** The catalog compares the resources of one table, and cannot see that one table is part of another. */
function requireNoneRetained(layout: Layout, { table, config }: Resource): void {
  const retained = layout.resourcesIn(table).find((other) => other.table !== table && outlives(other.config, config));
  if (!retained) return;
  throw new Unverifiable(
    `${table.name} shares rows with ${retained.table.name}, which is retained for longer. Name partitions that do not overlap, or retain both as long.`,
  );
}

function requireSettable(layout: Layout, resource: Resource): void {
  const { table } = resource;
  const referenced = layout.foreignKeysTo(table).flatMap(({ parent }) => parent.columns.map(({ name }) => name));
  for (const { column, value } of assignmentsOf(resource)) {
    const refuse = (why: string): never => {
      throw new Unverifiable(`set cannot overwrite ${column.name} in ${table.name}: ${why}.`);
    };
    if (column.generated) refuse('it is generated. Set the columns that it is made from');
    if (value === null && column.notNull) refuse('it is NOT NULL. Give it a value other than null');
    if (referenced.includes(column.name)) refuse('a foreign key points at it. Remove it from set');
    if (value !== null && isUnique(table, column.name))
      refuse('it is unique, so no two rows can take one value. Use null');
  }
}

/** A polymorphic field holds the ids of several tables, so it can name the rows of one only under one type. */
function requireOneType({ schema, resources }: Layout, way: Way): void {
  const link = way.type === 'link' && way.unique ? way.source : undefined;
  const source = resources.find(({ name }) => name === link?.resource);
  if (!source || !link?.field || isNamedFor(link.field, way.table.bareName)) return;
  const beside = typeColumnBeside(schema, source.table, link.field);
  if (!beside || way.fixed.length > 0) return;
  const types = new Set(waysOf(source.config).map(({ where }) => where?.[beside]));
  if (types.size === 1 && !types.has(undefined)) return;
  throw new Unverifiable(
    `${source.table.name} has ${beside} beside ${link.field}, so {${source.name}.${link.field}} may hold the ids of tables other than ${way.table.name}. Add a second resource for ${source.table.name} with where: { ${beside}: TYPE }, and link to that.`,
  );
}

/** Throws unless all of the table's rows can be seen, and a write changes only those that it names. */
export function requireWritable(layout: Layout, resource: Resource): void {
  const { table, name } = resource;
  requireVisible(layout, resource);
  if (table.keepsRows) throw new Unverifiable(table.keepsRows);
  if (layout.isDeclared(table) || table.family.some((member) => layout.isDeclaredByName(member))) {
    throw new Unverifiable(
      `noTenantData declares ${table.name} or a part of it, and what is declared is never changed. Narrow the declaration, or remove ${name}.`,
    );
  }
  requirePlainWrites(resource);
}

/** Throws unless the rows of any tenant could be found, and then deleted or overwritten with no effect on others. */
export function requireErasable(layout: Layout, resource: Resource): void {
  const { table, name, config } = resource;
  requireWritable(layout, resource);
  for (const way of layout.waysOf(resource)) requireOneType(layout, way);
  for (const field of layout.context.linkedFields[name] ?? []) idColumnNamed(resource, field);
  requireNoneRetained(layout, resource);
  if (config.set) requireSettable(layout, resource);
  else for (const key of layout.foreignKeysTo(table)) requireReadable(layout, key);
}

/** A retained row would keep the row that it refers to. Only tenants that have such rows are affected. */
export function requireRetainable(layout: Layout, { table, config, name }: Resource): void {
  for (const key of config.set ? [] : layout.schema.foreignKeys) {
    if (!key.child.family.includes(table) || layout.detachersOf(key).length > 0) continue;
    const parent = layout.resourcesIn(key.parent).find((other) => !other.config.set && outlives(config, other.config));
    if (!parent) continue;
    throw new Unverifiable(
      withStoreNames(
        `${name} is retained for longer than ${parent.name}, whose rows it refers to by ${key.name}. Retain ${parent.name} as long, or add a resource whose set detaches ${key.child.columns.map((column) => column.name).join(', ')}.`,
      ),
    );
  }
}
