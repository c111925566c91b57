import { aroundLink, linkIn, render } from '../shared/template.js';
import { Unverifiable } from '../store.js';
import { templateOf } from './config.js';
import type { Layout } from './layout.js';
import { isIndexed } from './lookups.js';
import type { List } from './offers.js';
import type { Session } from './owners.js';
import { NO_ROWS, type Rows } from './rows.js';
import { requireWritable } from './safeguards.js';
import { type Position, valuesAt } from './scan.js';
import type { Column } from './schema.js';
import { all } from './sql.js';
import type { Sweep } from './sweep.js';
import { columnNamed, type Resource, scopeOf } from './ways.js';

// Under `member`, a value leaves an array, and the row stays.

interface Holders {
  readonly rows: Rows;
  readonly members: readonly string[];
  /** With any of `rows` as its `row`, it carries on after that one. */
  readonly here: Position;
  readonly next?: Position;
}

/** Throws unless any tenant could be taken out of the resource's arrays. */
export function listOf(layout: Layout, resource: Resource): { readonly column: Column; readonly list: List } {
  const { table, config, name } = resource;
  requireWritable(layout, resource);
  const column = columnNamed(resource, config.column ?? '');
  const list = layout.dialect.listOf?.(column);
  if (list && !column.generated) return { column, list };
  const why = list
    ? 'is generated. Name the column that it is made from'
    : `has the type ${column.type}, and member needs an array or jsonb. For a single value, use value`;
  throw new Unverifiable(`${column.name} in ${table.name} ${why}.`, name);
}

/** One step of the search for the rows whose array holds the tenant. */
export async function holdersAt(
  { dialect, query, layout, signal }: Session,
  resource: Resource,
  at: Position,
): Promise<Holders> {
  const { name, table, config } = resource;
  const { subject, links } = layout.context;
  const { column, list } = listOf(layout, resource);
  const template = templateOf(config);
  const isLinked = linkIn(template) !== undefined;
  if (!isLinked && !list.spells(render(template, subject))) {
    throw new Unverifiable(
      `${column.name} in ${table.name} has the type ${column.type}, and ${template} is not how ${dialect.title} writes one for this tenant. Correct the member, or use an alias.`,
      name,
    );
  }
  const [values, range] = isLinked ? await valuesAt(links.own(name, 0), at, signal) : [[''], {}];
  const { before, after } = aroundLink(template, subject);
  const members = values.map((value) => before + value + after);
  const columns = [column];
  const condition = all(list.holdsAny(members), scopeOf(dialect, resource, config.where));
  const request = { table, columns, condition, expressions: [], isIndexed: isIndexed({ table, columns, fixed: [] }) };
  const { rows, here, next } =
    members.length > 0 ? await dialect.step(query, request, at) : { rows: NO_ROWS, here: {}, next: undefined };
  const nextValues = range.until === undefined ? undefined : { after: range.until };
  return { rows, members, here: { ...range, ...here }, next: next ? { ...range, ...next } : nextValues };
}

export function memberSweep(layout: Layout, resource: Resource): Sweep {
  const { dialect } = layout;
  const { table, config } = resource;
  const { column, list } = listOf(layout, resource);
  return async (database, at, limit, signal) => {
    const found = await database.read(signal, (query) => holdersAt({ dialect, query, layout, signal }, resource, at));
    const rows = found.rows.slice(0, Math.min(limit, found.rows.length));
    const isPending = list.holdsAny(found.members);
    const write = {
      ...{ table, rows, allowsTriggers: Boolean(config.allowTriggers?.length) },
      condition: all(isPending, scopeOf(dialect, resource, config.where)),
      set: { assignments: [{ column, value: null, computed: list.without(found.members) }], isPending },
    };
    return {
      size: rows.length,
      next: rows.length < found.rows.length ? { ...found.here, row: rows.last } : found.next,
      erase: (signal) =>
        database.write(signal, async (query) => {
          await dialect.lock?.(query, [table]);
          await dialect.hold(query, { listed: [write], keys: [], isCounted: true });
          const [count = 0] = await dialect.write(query, [write], []);
          return count;
        }),
    };
  };
}
