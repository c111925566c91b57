import { linkIn } from '../shared/template.js';
import { templateOf, waysOf } from './config.js';
import type { Layout } from './layout.js';
import { isNamedFor, isSameName, namesTenantAnywhere } from './names.js';
import { type Column, isUnique, keyColumnOf, keyEnd, type Reference, type Table } from './schema.js';
import { hasForeignKey, typeColumnBeside } from './ways.js';

// What the names of a table's columns suggest, where no foreign key or locator says it.

export interface TenantColumn {
  readonly column: Column;
  /** What the catalog's column of that name holds. */
  readonly template: string;
}

/** Those that could hold an id, of only one kind of thing. */
function plainIdColumns({ schema }: Layout, table: Table): Column[] {
  return table.columns.filter((column) => column.idType && !typeColumnBeside(schema, table, column.name));
}

/** The columns that are named like one by which the catalog finds tenants, or named for the table of tenants. */
export function tenantColumnsOf(layout: Layout, table: Table): TenantColumn[] {
  const located = layout.resources.flatMap(({ config, table: where }) =>
    waysOf(config).flatMap((way) => {
      const { column: name } = way;
      const template = templateOf(way);
      // With `where`, the column may hold other ids in other rows.
      if (!name || linkIn(template) || Object.keys(way.where ?? {}).length > 0) return [];
      return [{ name, template, where }];
    }),
  );
  return plainIdColumns(layout, table).flatMap((column) => {
    const like = located.filter(({ name, where }) =>
      namesTenantAnywhere(name, isUnique(where, name))
        ? isSameName(name, column.name)
        : name === keyColumnOf(where)?.name && isNamedFor(column.name, where.bareName),
    );
    return [...new Set(like.map(({ template }) => template))].map((template) => ({ column, template }));
  });
}

/** The references that only a name implies, as from `agent_id` to the primary key of `agents`. */
export function impliedReferences(layout: Layout, child: Table, parent: Table): Reference[] {
  const key = keyColumnOf(parent);
  if (!key || child.schema !== parent.schema) return [];
  return child.columns
    .filter((column) => isNamedFor(column.name, parent.bareName) && column.idType === key.idType)
    .filter((column) => plainIdColumns(layout, child).includes(column))
    .filter(({ name }) => !hasForeignKey(layout.schema, child, name) && !(child === parent && name === key.name))
    .map(({ name }) => ({ child: keyEnd(child, [name]), parent: keyEnd(parent, [key.name]) }));
}
