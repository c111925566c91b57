import type { Table } from '../../stores/sql/schema.js';
import { confirmDoubtful, isContradicted } from './contradiction.js';
import { isActor, isCreator, isPerson } from './conventions.js';
import { type Ownership, type Placement, unionOf } from './ownership.js';
import { isUsersNote, linksToUsers, placeUsers, usersTableOf } from './people.js';
import { neededLinks, pointersTo, usageOf } from './pointed-at.js';
import { columnName, isFirm, isRequired, mayOwn, type Reference } from './reference.js';
import { widen } from './widen.js';

// Tables are placed outwards from the root. A weaker rule is tried only when no stronger one places any more.

type Rule = (table: Table) => Promise<Placement | undefined>;

interface Placing {
  readonly ownership: Ownership;
  readonly users: Table | undefined;
  /** Those that have a resource already. Others may hang off them, even if no rule places them. */
  readonly catalogued: ReadonlySet<Table>;
  /** Ways that were contradicted by a table which was placed after them. */
  readonly rejected: Set<Reference>;
}

/** Staff write announcements, and all tenants use the tag that one of them created. */
async function isUsedByTenants(way: Reference, ownership: Ownership): Promise<boolean> {
  const { child, parent, type } = way;
  const rows = ownership.data.sample(child);
  const isUsers = ownership.isPersonal(parent);
  if (mayOwn(way) && (!isUsers || rows.length === 0)) return true;
  const tenants = unionOf(await ownership.above(way, rows)).size;
  const isTheirs = Boolean(type) || isPerson(columnName(way)) || ownership.placed.get(parent)?.pointers.length === 0;
  if (mayOwn(way) && isTheirs) return tenants > 0;
  return tenants > 1 && (await usageOf(child, rows, ownership)).verdict !== 'shared';
}

function byParent({ ownership, users, rejected }: Placing, fits: (way: Reference) => boolean): Rule {
  return async (table) => {
    for (const way of table === users ? [] : ownership.ranked(table).filter(fits)) {
      if (rejected.has(way) || (await isUsersNote(way, ownership)) || (await isContradicted(way, ownership))) continue;
      if (!(await isUsedByTenants(way, ownership))) continue;
      return { parents: [way], pointers: [], isPersonal: ownership.isPersonal(way.parent) };
    }
    return undefined;
  };
}

function byPointers({ ownership, users }: Placing): Rule {
  return async (table) => {
    const pointers = pointersTo(table, ownership);
    if (table === users || pointers.length === 0) return undefined;
    const { verdict, evidence } = await usageOf(table, ownership.data.sample(table), ownership);
    if (verdict !== 'own') return undefined;
    const isPersonal = pointers.every(({ child }) => ownership.isPersonal(child));
    return { parents: [], pointers: await neededLinks(pointers, [], ownership), isPersonal, evidence };
  };
}

/** The tables that are not placed, and whose every row leads to a user. Each may prove to be a user's own. */
function underUsers({ ownership, users }: Placing): Set<Table> {
  const found = new Set(users ? [users] : []);
  for (const parent of found) {
    for (const way of ownership.referencesTo(parent)) {
      if (!ownership.placed.has(way.child) && mayOwn(way) && isFirm(way, ownership.data)) found.add(way.child);
    }
  }
  return found;
}

/** The strongest first. */
function rulesOf(placing: Placing): Rule[] {
  const { ownership, users, catalogued } = placing;
  const personal = underUsers(placing);
  const firm = (way: Reference): boolean => isFirm(way, ownership.data);
  const isTenants = (way: Reference): boolean => mayOwn(way) && !ownership.isPersonal(way.parent);
  const isTenantColumn = (way: Reference): boolean => ownership.namesTenant(way) && !personal.has(way.child);
  // Whether the row is a user's own can be told only once the way to its user is placed.
  const canJudge = ({ child }: Reference): boolean =>
    !personal.has(child) || ownership.from(child).some((way) => ownership.isPersonal(way.parent) && mayOwn(way));
  return [
    byParent(placing, (way) => isTenants(way) && !way.type && (firm(way) || isTenantColumn(way))),
    byParent(placing, (way) => isTenants(way) && firm(way)),
    async (table) => (table === users ? placeUsers(table, ownership) : undefined),
    byPointers(placing),
    byParent(placing, (way) => isTenants(way) && canJudge(way)),
    byParent(placing, (way) => mayOwn(way) && firm(way)),
    byParent(placing, mayOwn),
    byParent(placing, (way) => (isActor(columnName(way)) ? isCreator(columnName(way)) && firm(way) : isRequired(way))),
    async (table) => (catalogued.has(table) ? { parents: [], pointers: [], isPersonal: false } : undefined),
  ];
}

/** After this rule, a doubtful reference that is borne out is a better way than any that is left. */
const LAST_SURE_RULE = 2;

/** Places what the strongest rule that applies can. False if none does. */
async function placeMore(tables: readonly Table[], placing: Placing): Promise<boolean> {
  const { ownership } = placing;
  for (const [position, rule] of rulesOf(placing).entries()) {
    const found = new Map<Table, Placement>();
    for (const table of tables.filter((each) => !ownership.placed.has(each))) {
      const placement = await rule(table);
      if (placement) found.set(table, placement);
    }
    for (const [table, placement] of found) ownership.placed.set(table, placement);
    if (found.size > 0 || (position === LAST_SURE_RULE && (await confirmDoubtful(ownership)))) return true;
  }
  return false;
}

/** The tables that hang off a wrong guess seem wrong too, so only the earliest is returned. */
async function firstWrongGuess({ ownership, users }: Placing): Promise<Reference | undefined> {
  for (const [table, { parents }] of ownership.placed) {
    const [way] = parents;
    if (way && table !== users && !way.foreignKey && (await isContradicted(way, ownership))) return way;
  }
  return undefined;
}

export async function placeAll(
  tables: readonly Table[],
  catalogued: ReadonlySet<Table>,
  ownership: Ownership,
): Promise<void> {
  const users = usersTableOf(tables, ownership);
  const placing: Placing = { ownership, users, catalogued, rejected: new Set() };
  for (;;) {
    while (await placeMore(tables, placing));
    const wrong = await firstWrongGuess(placing);
    if (!wrong) break;
    placing.rejected.add(wrong);
    ownership.reset();
  }

  // A way that one table gains can lead to more rows of an earlier one, so each is widened twice.
  const placed = [...ownership.placed].slice(1);
  for (const [table, placement] of [...placed, ...placed]) {
    if (table !== users) await widen(table, placement, ownership);
    else if (placement.pointers.length > 0) {
      const links = (await linksToUsers(table, ownership)).filter((link) => !placement.pointers.includes(link));
      for (const link of links) ownership.add(table, 'pointers', link);
    }
  }
}
