import { tokenFinder } from '../coverage/tokens.js';
import { anyTenantPattern, written } from '../shared/template.js';
import type { Drift } from '../store.js';
import type { SqlWay } from './config.js';
import { impliedReferences, tenantColumnsOf } from './conventions.js';
import type { Layout } from './layout.js';
import { countOf } from './scan.js';
import { overlap, type Table } from './schema.js';
import { all, type Query } from './sql.js';

const MAX_COUNTED_ROWS = 100_000;
const MAX_COUNTED_TABLES = 300;

interface Guess {
  readonly evidence: string;
  readonly way: Omit<SqlWay, 'where'>;
}

/** How a table's rows may belong to tenants, by the strongest sign. */
function guessFor(layout: Layout, table: Table): Guess | undefined {
  const [tenant] = tenantColumnsOf(layout, table);
  if (tenant) {
    const { column, template } = tenant;
    const way = { column: column.name, ...(template !== '{tenant}' && { value: template }) };
    return { evidence: `has a column named ${column.name}`, way };
  }
  const sources = layout.resources.filter(({ config }) => !config.set);
  const { foreignKeys } = layout.schema;
  const outgoing = foreignKeys.filter(({ child }) => child.table === table);
  // A reference that is never NULL leaves no row out.
  const firm = outgoing.filter(({ child }) => child.columns.every(({ notNull }) => notNull));
  for (const key of [...firm, ...outgoing]) {
    const parent = sources.find((source) => overlap(source.table, key.parent));
    if (!parent) continue;
    const isAmbiguous = outgoing.some((other) => other !== key && overlap(other.parent, parent.table));
    const way = { through: parent.name, ...(isAmbiguous && { foreignKey: key.name }) };
    return { evidence: `refers to ${parent.table.name}`, way };
  }
  for (const source of sources) {
    const [{ child, parent } = {}] = impliedReferences(layout, table, source.table);
    const way = child && { column: child.columns[0]?.name, value: `{${source.name}.${parent?.columns[0]?.name}}` };
    if (way) return { evidence: `has a column named for ${source.table.name}`, way };
  }
  for (const { child, parent } of foreignKeys.filter((key) => key.parent.table === table)) {
    const source = child.columns.length === 1 && sources.find((each) => overlap(each.table, child));
    const way = source && { column: parent.columns[0]?.name, value: `{${source.name}.${child.columns[0]?.name}}` };
    if (way) return { evidence: `is referred to by ${source.table.name}`, way };
  }
  return undefined;
}

/** For the schemas that are named after the closing tenant, as `ws_{tenant}` is for `ws_acme`. */
function siloTemplatesFor({ dialect, context, resources }: Layout, tables: readonly Table[]): string[] {
  const { tenantId } = context.subject;
  const shared = new Set(resources.map(({ table }) => table.schema));
  const names = new Set(tables.flatMap(({ schema }) => (dialect.silos && !shared.has(schema) ? schema : [])));
  const literal = (text: string): string => written({ type: 'literal', text });
  const templates = [...names].flatMap((name) =>
    tokenFinder(tenantId)(name).flatMap(({ start, end }) => {
      const id = name.slice(start, end);
      const placeholder = id === tenantId ? '{tenant}' : id === tenantId.toLowerCase() && '{tenant|lower}';
      return placeholder ? literal(name.slice(0, start)) + placeholder + literal(name.slice(end)) : [];
    }),
  );
  // A longer one may come from a neighbour's, such as `ws_acme_eu`.
  return templates.sort((a, b) => a.length - b.length);
}

function findingFor(layout: Layout, table: Table, silos: readonly string[]): Drift {
  const { name } = table;
  const { kind } = layout.dialect;
  const match = `${kind}:${name}`;
  const declare = `If it holds no tenant's data, add { match: ${JSON.stringify(match)}, reason: WHY } to noTenantData.`;
  if (table.kind === 'materialised') {
    const refresh = 'Otherwise refresh it on a schedule, and list it in policy.ignoreDrift.';
    return {
      match,
      why: `${name} is a materialised view, which keeps rows until it is refreshed. ${declare} ${refresh}`,
    };
  }
  if (table.kind === 'foreign') {
    const remote = 'Otherwise give a resource the secret of the database that holds its rows, and then declare it.';
    return { match, why: `${name} is a foreign table, whose rows are kept elsewhere. ${declare} ${remote}` };
  }
  const schema = silos.find((template) =>
    new RegExp(`${anyTenantPattern(template, 'text').source}$`).test(table.schema),
  );
  if (schema) {
    return {
      match,
      why: `No resource with the same secret covers ${name}, whose schema is named after a tenant. Add one with { schema: ${JSON.stringify(schema)} }.`,
      suggestion: { kind, schema },
      uncatalogued: true,
    };
  }
  const guess = guessFor(layout, table);
  if (!guess) {
    return {
      match,
      why: `No resource with the same secret names ${name}. ${declare} Otherwise add a resource for it.`,
      uncatalogued: true,
    };
  }
  const keys = { table: name, ...guess.way };
  const line = Object.entries(keys).map(([key, value]) => `${key}: ${JSON.stringify(value)}`);
  return {
    match,
    why: `No resource with the same secret names ${name}, which ${guess.evidence}. Add one with { ${line.join(', ')} }. ${declare}`,
    suggestion: { kind, ...keys },
    uncatalogued: true,
  };
}

/** Undefined if they cannot be read here. A materialised view that was never filled has no size, and refuses a query. */
async function rowCount(query: Query, table: Table): Promise<number | undefined> {
  const isUnfilled = table.kind === 'materialised' && table.bytes === 0;
  const isRemote = table.family.some(({ kind }) => kind === 'foreign');
  if (!table.readable || table.hidesRows || isUnfilled || isRemote) return undefined;
  return countOf(query, table, all(), MAX_COUNTED_ROWS);
}

/** The tables that no resource of this database covers, and that `noTenantData` does not declare. */
export async function driftOf(layout: Layout, query: Query): Promise<Drift[]> {
  const { schema } = layout;
  const resources = [...layout.resources, ...layout.lists];
  const declared = schema.tables.filter(
    (table) => table.isBuiltIn || layout.isDeclaredByName(table) || schema.silos.has(table.schema),
  );
  const covered = new Set([...resources.map(({ table }) => table), ...declared].flatMap(({ family }) => family));
  // A partitioned table has no rows of its own. It stands for its partitions, unless some of those are covered.
  const uncovered = schema.tables.filter((table) =>
    table.kind === 'partitioned'
      ? !table.family.some((each) => covered.has(each))
      : table.kind !== 'view' && !covered.has(table),
  );
  const heirs = new Set(uncovered.flatMap(({ family }) => family.slice(1)));
  const silos = siloTemplatesFor(layout, uncovered);
  const findings: Drift[] = [];
  for (const table of uncovered.filter((each) => !heirs.has(each))) {
    const count = findings.length < MAX_COUNTED_TABLES ? await rowCount(query, table) : undefined;
    const finding = findingFor(layout, table, silos);
    const why = count === MAX_COUNTED_ROWS ? `${finding.why} Its rows were counted only up to ${count}.` : finding.why;
    findings.push({ ...finding, why, count });
  }
  return findings;
}
