import type { Table } from '../schema.js';
import type { Condition } from '../sql.js';
import type { Scan } from './plan.js';

/** What is read as one: a table, or those of its partitions that the verifier may read only through it. */
export interface Unit {
  readonly table: Table;
  /** What findings call it. A partition goes by its table's name. */
  readonly name: string;
  /** For a FROM clause. */
  readonly from: string;
  /** Where its rows are stored. */
  readonly members: readonly Table[];
  readonly condition?: Condition;
}

/** A database's tables, by what coverage does with each. One that the catalog lacks is the inspector's finding. */
export interface Inventory {
  /** In the order of their `unitKey`. */
  readonly units: readonly Unit[];
  readonly denied: readonly Table[];
  /** Those whose names are searched. The catalog spells the others, or they are findings already. */
  readonly named: readonly Table[];
  readonly unsearchedSchemas: ReadonlySet<string>;
  readonly notSearched: readonly string[];
}

export const unitKey = ({ table, condition }: Unit): string => `${table.name}${condition ? '+' : ''}`;

const isVisible = ({ readable, hidesRows }: Table): boolean => readable && !hidesRows;

export function inventoryOf({ context, dialect, schema, rules }: Scan): Inventory {
  const declared = new Map<Table, Table>();
  const isDeclared = ({ name, isBuiltIn }: Table): boolean =>
    isBuiltIn || context.isDeclared(`${dialect.kind}:${name}`);
  for (const table of schema.tables.filter(isDeclared).sort((a, b) => a.family.length - b.family.length)) {
    for (const member of table.family) declared.set(member, table);
  }
  const namedBy = (table: Table): Table | undefined => rules.of(table)[0]?.table ?? declared.get(table);

  const units: Unit[] = [];
  const hidden = new Map<Table, Table[]>();
  const denied = new Set<Table>();
  const notSearched = new Set([
    'binary columns, and others that cannot hold an id',
    ...(dialect.searching.notSearched ?? []),
  ]);
  if (schema.silos.size > 0) notSearched.add("the rows in other tenants' schemas");
  for (const table of schema.tables.filter(({ kind }) => kind !== 'view' && kind !== 'partitioned')) {
    const top = rules.broken.has(table) ? undefined : namedBy(table);
    if (!top && schema.silos.has(table.schema)) continue;
    if (table.kind === 'foreign') notSearched.add('foreign tables');
    else if (!top) notSearched.add('tables that are excepted or ignored');
    else if (isVisible(table)) units.push({ table, name: top.name, from: table.alone, members: [table] });
    else if (isVisible(top)) hidden.set(top, [...(hidden.get(top) ?? []), table]);
    else if (top.isBuiltIn) notSearched.add("extensions' tables that the verifier may not read");
    else denied.add(top);
  }
  for (const [table, members] of hidden) {
    units.push({ table, name: table.name, from: table.sql, members, condition: dialect.within({ family: members }) });
  }
  const catalogued = new Set(context.members.map((name) => context.peers[name]?.table));
  return {
    units: units.sort((a, b) => (unitKey(a) < unitKey(b) ? -1 : 1)),
    denied: [...denied],
    named: schema.tables.filter(
      (table) => !catalogued.has(table.name) && !table.isBuiltIn && (table.kind === 'view' || namedBy(table)),
    ),
    unsearchedSchemas: new Set(
      schema.tables
        .filter((table) => catalogued.has(table.name) || (table.kind === 'table' && !namedBy(table)))
        .map((table) => table.schema),
    ),
    notSearched: [...notSearched],
  };
}
