import { withStoreNames } from '../../core/store-names.js';
import { Unverifiable } from '../store.js';
import { outlives } from './config.js';
import { PAGE_ROWS } from './dialect.js';
import type { Layout } from './layout.js';
import { holdsLargeObject } from './overwrite.js';
import { isTenantsById, retainerOf, type Session, type Verdict } from './owners.js';
import { follows, keysOf, referrersOf } from './referrers.js';
import type { Rows } from './rows.js';
import { countOf, type Found } from './scan.js';
import type { ForeignKey, Table } from './schema.js';
import type { Silo } from './silos.js';
import { all, not } from './sql.js';
import { isDirectWay, type Resource, type Way } from './ways.js';

// What a tenant's own rows say against erasing them. Each check reads at most a page of rows, and counts those.

function rowsOf(count: number, table: string): string {
  return `${count}${count >= PAGE_ROWS ? ' or more' : ''} ${count === 1 ? 'row' : 'rows'} of ${table}`;
}

function describeWay(way: Way): string {
  return way.columns.map(({ name }) => name).join(', ');
}

export async function requireDated({ query }: Session, way: Way): Promise<void> {
  const count = isDirectWay(way) && way.isUndated ? await countOf(query, way.table, way.isUndated, PAGE_ROWS) : 0;
  if (count === 0) return;
  throw new Unverifiable(
    `The tenant has ${rowsOf(count, way.table.name)} with no generation number in ${way.resource.config.generationField}, which may belong to another generation. Set the number, then resume.`,
  );
}

export async function requireExactSpelling({ layout, signal }: Session, way: Way, { misspelt }: Found): Promise<void> {
  if (misspelt.length === 0) return;
  const asked = misspelt.filter((value) => value !== null);
  const known: ReadonlySet<string | null> = (await layout.valuesOf(way, 'found')?.has(asked, signal)) ?? new Set();
  const count = misspelt.filter((value) => !known.has(value)).length;
  if (count === 0) return;
  throw new Unverifiable(
    `In ${rowsOf(count, way.table.name)}, ${describeWay(way)} equals one of the tenant's values to ${layout.dialect.title}, but is not spelt the same, as with another letter case or a leading zero. Correct the spelling, or move the rows to their own tenant, then resume.`,
  );
}

export function requireUndisputed(way: Way, verdicts: readonly Verdict[]): void {
  const { table, resource } = way;
  const conflicts = verdicts.filter(({ owner }) => owner === 'conflict').length;
  if (conflicts > 0) {
    throw new Unverifiable(
      `${resource.name} finds ${rowsOf(conflicts, table.name)} by ${describeWay(way)} that another locator of the table gives to another tenant or generation. Detach or reassign those rows, or narrow the ways of ${resource.name} with where, or remove that way, then resume.`,
    );
  }
  const retainers = verdicts.flatMap((verdict) => (verdict.owner === 'own' && retainerOf(verdict, resource)) || []);
  if (!retainers[0]) return;
  throw new Unverifiable(
    `${resource.name} finds ${rowsOf(retainers.length, table.name)} that ${retainers[0].name} retains for longer. Tell the two apart with where, or retain both as long.`,
  );
}

export async function requireNoLargeObjects(
  { dialect, query }: Session,
  resource: Resource,
  rows: Rows,
): Promise<void> {
  const { table } = resource;
  const holds = holdsLargeObject(dialect, resource);
  const count = holds ? await countOf(query, table, all(rows.fetchedFrom(table), holds), PAGE_ROWS) : 0;
  if (count === 0) return;
  throw new Unverifiable(
    `The tenant has ${rowsOf(count, table.name)} with a large object, which erasing the row would leave behind. Unlink those with lo_unlink, or add an lo_manage trigger and list it in allowTriggers, then resume.`,
  );
}

type Reason = 'uncatalogued' | 'declared' | 'retained' | 'overwritten' | Exclude<Verdict['owner'], 'own'>;

function explain(reason: Reason, { name }: Resource, { child }: ForeignKey): string {
  const columns = child.columns.map((column) => column.name).join(', ');
  const detach = `Detach them, or add a resource whose set clears ${columns}`;
  const way = `{ through: ${name} }`;
  return {
    uncatalogued: `No resource with the same secret names that table. Add one, such as ${way}`,
    declared: 'That table is in noTenantData, so its rows are never changed. Detach them, or catalog the table instead',
    retained: `They are the tenant's, but retained or attested. Retain ${name} as long, or add a resource whose set clears ${columns}`,
    overwritten: `That table is under set or member, so its rows stay. Add ${columns} to a set`,
    others: `They are another tenant's or another generation's. ${detach}`,
    conflict: `They are another tenant's or another generation's. ${detach}`,
    shared: `They are shared with another tenant. ${detach}`,
    nobody: `No locator gives them to any tenant. If they are this tenant's, add ${way} to that table's anyOf. If not, detach them`,
  }[reason];
}

/** Whether the resource's rows are gone by the time that `parent`'s are deleted. */
function goesFirst({ context }: Layout, child: Resource | Silo, parent: Resource): boolean {
  return child === parent || (!context.spared.includes(child.name) && !outlives(child.config, parent.config));
}

function reasonToStay(layout: Layout, parent: Resource, table: Table, verdict: Verdict): Reason | undefined {
  const { owner, claims } = verdict;
  if (owner === 'own') {
    const goes = ({ way: { resource }, own }: Verdict['claims'][number]): boolean =>
      own && goesFirst(layout, resource, parent) && !retainerOf(verdict, resource);
    return claims.some(goes) ? undefined : 'retained';
  }
  if (layout.schema.silos.has(table.schema)) return layout.isNeighbours(table) ? 'others' : 'retained';
  if (layout.owningWays(table).length > 0) return owner;
  if ([...layout.resourcesIn(table), ...layout.lists.filter((each) => each.table === table)].length > 0)
    return 'overwritten';
  return layout.isDeclared(table) ? 'declared' : 'uncatalogued';
}

/** Its table is dropped, or that table's one way is `through` this key, so each referring row goes with its parent. */
function isAlwaysErased(layout: Layout, parent: Resource, key: ForeignKey): boolean {
  const silo = layout.ownSiloOf(key.child.table);
  if (silo) return goesFirst(layout, silo, parent);
  const [way, ...others] = layout.owningWays(key.child.table);
  if (!way || others.length > 0 || isDirectWay(way) || way.source?.resource !== parent.name) return false;
  return follows(way, key) && goesFirst(layout, way.resource, parent);
}

/** No row that stays may refer to the tenant's by a foreign key. */
export async function requireUnreferenced(session: Session, parent: Resource, rows: Rows): Promise<void> {
  const { layout } = session;
  const foreignKeys = layout.foreignKeysTo(parent.table).filter((key) => !isAlwaysErased(layout, parent, key));
  if (foreignKeys.length === 0) return;
  const keysFor = await keysOf(session, parent.table, rows, foreignKeys);
  for (const key of foreignKeys) {
    const { table } = key.child;
    const ways = layout.owningWays(table);
    const filter = not(isTenantsById(ways.every(({ resource }) => goesFirst(layout, resource, parent)) ? ways : []));
    const counts = new Map<Reason, number>();
    for await (const batch of referrersOf(session, key, keysFor(key), { filter, limit: PAGE_ROWS })) {
      for (const referrers of batch) {
        const reason = reasonToStay(layout, parent, table, referrers);
        if (reason) counts.set(reason, (counts.get(reason) ?? 0) + referrers.count);
      }
    }
    const sentences = [...counts].map(
      ([reason, count]) =>
        `The tenant's rows in ${parent.table.name} are referred to by ${rowsOf(count, table.name)} that would stay (${key.name}). ${explain(reason, parent, key)}.`,
    );
    if (sentences.length > 0) throw new Unverifiable(withStoreNames(sentences.join(' ')));
  }
}
