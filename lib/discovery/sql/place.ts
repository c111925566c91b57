import { wordsOf } from '../../stores/coverage/names.js';
import type { Table } from '../../stores/sql/schema.js';
import { isActor, isCreator } from './conventions.js';
import { type Ownership, type Placement, unionOf } from './ownership.js';
import { isUsersNote, linksToUsers, placeUsers, usersTableOf } from './people.js';
import { claimsOf, pointersTo, usageOf } from './pointed-at.js';
import { BASES, columnName, isBelieved, isFirm, isRequired, mayOwn, type Reference } from './reference.js';

// Tables are placed outwards from the root. A weaker rule is tried only when no stronger one places any more.

type Rule = (table: Table) => Promise<Placement | undefined>;

/** Ids that collide by chance agree in about one row for each tenant. */
const MIN_AGREEMENT = 0.9;
const MIN_AGREEING_ROWS = 8;
/** Beyond these, a table that is pointed at gains only the links that find more rows. */
const MAX_PLAIN_LINKS = 10;

function strength(reference: Reference, ownership: Ownership): number {
  const depth = [...ownership.placed.keys()].indexOf(reference.parent) / ownership.placed.size;
  const isPersonal = ownership.isPersonal(reference.parent);
  const doubts = [isPersonal, !mayOwn(reference), !ownership.namesTenant(reference), !isRequired(reference)];
  return doubts.reduce((sum, doubt) => 2 * sum + Number(doubt), 0) * 10 + BASES.indexOf(reference.basis) + depth;
}

/** The table's references that could say whose a row is, the likeliest first. */
export function ranked(table: Table, ownership: Ownership): Reference[] {
  return ownership.from(table).sort((a, b) => strength(a, ownership) - strength(b, ownership));
}

/** Whether a reference that is as well founded mostly leads to another tenant. */
export async function isContradicted(reference: Reference, ownership: Ownership): Promise<boolean> {
  const weight = (each: Reference): number =>
    2 * BASES.indexOf(each.basis) + Number(!ownership.namesTenant(each) || !isPlainName(each));
  for (const other of ownership.from(reference.child)) {
    const isRival = other.columns[0] !== reference.columns[0] && mayOwn(other) && !ownership.isPersonal(other.parent);
    if (!isRival || weight(other) > weight(reference) || (isRequired(reference) && !isRequired(other))) continue;
    const { compared, agreed } = await ownership.agreement(reference, other);
    if (agreed < compared / 2) return true;
  }
  return false;
}

/** As `org_id` is, and `buyer_org_id` is not. */
const isPlainName = (reference: Reference): boolean => wordsOf(columnName(reference)).length === 1;

function byParent(ownership: Ownership, users: Table | undefined, fits: (reference: Reference) => boolean): Rule {
  return async (table) => {
    for (const way of table === users ? [] : ranked(table, ownership).filter(fits)) {
      const isPersonal = ownership.isPersonal(way.parent);
      if ((await isUsersNote(way, ownership)) || (await isContradicted(way, ownership))) continue;
      if (!mayOwn(way) && !(await isWrittenByTenants(way, ownership))) continue;
      return { parents: [way], pointers: [], isPersonal };
    }
    return undefined;
  };
}

/** Staff create announcements, and all tenants use the tag that one of them created. */
async function isWrittenByTenants(way: Reference, ownership: Ownership): Promise<boolean> {
  const rows = ownership.data.sample(way.child);
  const tenants = (await ownership.above(way, rows)).filter(({ size }) => size === 1);
  return unionOf(tenants).size > 1 && (await usageOf(way.child, rows, ownership)).verdict !== 'shared';
}

function byPointers(ownership: Ownership, users: Table | undefined): Rule {
  return async (table) => {
    const pointers = pointersTo(table, ownership);
    if (table === users || pointers.length === 0) return undefined;
    const { verdict, evidence } = await usageOf(table, ownership.data.sample(table), ownership);
    if (verdict !== 'own') return undefined;
    const isPersonal = pointers.every(({ child }) => ownership.isPersonal(child));
    return { parents: [], pointers: await neededLinks(pointers, [], ownership), isPersonal, evidence };
  };
}

async function neededLinks(
  pointers: readonly Reference[],
  links: readonly Reference[],
  ownership: Ownership,
): Promise<Reference[]> {
  const claimed = new Set<string>();
  const needed: Reference[] = [];
  for (const pointer of new Set([...links, ...pointers])) {
    const before = claimed.size;
    for (const claim of await claimsOf(pointer, ownership)) claimed.add(claim);
    const isNeeded = pointers.length <= MAX_PLAIN_LINKS || claimed.size > before || before === 0;
    if (isNeeded && !links.includes(pointer)) needed.push(pointer);
  }
  return needed;
}

/** Believes each doubtful reference that leads to the same tenant as the rest of its row. True if there was one. */
async function confirmDoubtful(ownership: Ownership): Promise<boolean> {
  const isOpen = (reference: Reference): boolean =>
    !ownership.references.some(
      (each) => isBelieved(each) && each.columns[0] === reference.columns[0] && each.type === reference.type,
    );
  let isConfirmed = false;
  for (const reference of ownership.references.filter((each) => !isBelieved(each))) {
    if (!ownership.placed.has(reference.parent) || !isOpen(reference)) continue;
    for (const other of ownership.from(reference.child).slice(0, 3)) {
      const { compared, agreed, tenants } = await ownership.agreement(reference, other);
      if (tenants < 2 || agreed < Math.max(compared * MIN_AGREEMENT, MIN_AGREEING_ROWS, 2 * Math.min(tenants, 10)))
        continue;
      const { child, parent, type } = reference;
      // A column's name means the same throughout one application.
      const alike = ownership.references.filter(
        (each) =>
          each.parent === parent && columnName(each) === columnName(reference) && each.type?.value === type?.value,
      );
      for (const each of alike.filter(isOpen)) {
        each.basis = 'values';
        each.evidence += `; in ${agreed} rows of ${child.bareName} it agrees with ${columnName(other)}`;
      }
      isConfirmed = true;
      break;
    }
  }
  return isConfirmed;
}

/** Adds the ways that find rows which the first one leaves. */
async function widen(table: Table, placement: Placement, ownership: Ownership): Promise<void> {
  const { data } = ownership;
  const { parents, pointers } = placement;
  const [first] = parents;
  const isUntested = data.sample(table).length === 0 && first && !isRequired(first);
  for (const way of ranked(table, ownership).filter((each) => !parents.includes(each))) {
    const isSamePair = Boolean(way.type) && way.columns[0] === first?.columns[0];
    const mayHelp = mayOwn(way) || (isCreator(columnName(way)) && isFirm(way, data) && !first?.type);
    if (!isSamePair && (!mayHelp || (await isUsersNote(way, ownership)))) continue;
    const found = await ownership.above(way, await ownership.ownerless(table));
    const isGuessed = isUntested && way.parent !== table && way.basis === 'foreign-key';
    const helps = isGuessed || (found.some(({ size }) => size > 0) && !(await isContradicted(way, ownership)));
    if (isSamePair || helps) ownership.add(table, 'parents', way);
  }
  const ownerless = await ownership.ownerless(table);
  if (pointers.length === 0 && ownerless.length === 0) return;
  const offered = pointersTo(table, ownership);
  if (pointers.length === 0 && (await usageOf(table, ownerless, ownership)).verdict !== 'own') return;
  for (const link of await neededLinks(offered, pointers, ownership)) ownership.add(table, 'pointers', link);
}

/** `catalogued` tables have a resource already, so others may hang off them even if no rule places them. */
export async function placeAll(
  tables: readonly Table[],
  catalogued: ReadonlySet<Table>,
  ownership: Ownership,
): Promise<void> {
  const { data, placed } = ownership;
  const users = usersTableOf(tables, ownership);
  const parentRule = (fits: (reference: Reference) => boolean): Rule => byParent(ownership, users, fits);
  const isTenants = (way: Reference): boolean => mayOwn(way) && !ownership.isPersonal(way.parent);
  const hasUser = (table: Table): boolean =>
    ownership.references.some(
      (each) => each.child === table && each.parent === users && mayOwn(each) && isFirm(each, data),
    );
  const rules: readonly Rule[] = [
    parentRule((way) => {
      const isTenantColumn = ownership.namesTenant(way) && !hasUser(way.child);
      return isTenants(way) && !way.type && (isFirm(way, data) || isTenantColumn);
    }),
    parentRule((way) => isTenants(way) && isFirm(way, data)),
    async (table) => (table === users ? placeUsers(table, ownership) : undefined),
    byPointers(ownership, users),
    parentRule(isTenants),
    parentRule((way) => mayOwn(way) && isFirm(way, data)),
    parentRule(mayOwn),
    parentRule((way) => (isActor(columnName(way)) ? isCreator(columnName(way)) && isFirm(way, data) : isRequired(way))),
    async (table) => (catalogued.has(table) ? { parents: [], pointers: [], isPersonal: false } : undefined),
  ];

  for (let step = 0; step < rules.length; ) {
    const found = new Map<Table, Placement>();
    for (const table of tables.filter((each) => !placed.has(each))) {
      const placement = await rules[step]?.(table);
      if (placement) found.set(table, placement);
    }
    for (const [table, placement] of found) placed.set(table, placement);
    // A doubtful reference is a better way than any that the later rules would settle for.
    const isConfirmed = found.size === 0 && step === 2 && (await confirmDoubtful(ownership));
    step = found.size > 0 || isConfirmed ? 0 : step + 1;
  }

  // A way that one table gains can lead to more rows of an earlier one.
  for (const [table, placement] of [...placed, ...placed]) {
    if (table === ownership.root) continue;
    if (table !== users) await widen(table, placement, ownership);
    else if (placement.pointers.length > 0) {
      const links = (await linksToUsers(table, ownership)).filter((link) => !placement.pointers.includes(link));
      for (const link of links) ownership.add(table, 'pointers', link);
    }
  }
}
