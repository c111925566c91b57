import type { Table } from '../../stores/sql/schema.js';
import { isContradicted } from './contradiction.js';
import { isCreator } from './conventions.js';
import type { Row } from './data.js';
import type { Ownership, Placement } from './ownership.js';
import { isUsersNote } from './people.js';
import { neededLinks, pointersTo, usageOf } from './pointed-at.js';
import { columnName, isFirm, isRequired, mayOwn, type Reference } from './reference.js';

/** The sampled rows that no one way gives to exactly one tenant, such as those of a user who is in two. */
async function unsettled(table: Table, { parents }: Placement, ownership: Ownership): Promise<readonly Row[]> {
  let rows = ownership.data.sample(table);
  for (const way of parents) {
    const tenants = await ownership.above(way, rows);
    rows = rows.filter((_, n) => tenants[n]?.size !== 1);
  }
  return rows;
}

async function findsMore(way: Reference, placement: Placement, ownership: Ownership): Promise<boolean> {
  const { data } = ownership;
  const { child } = way;
  const [first] = placement.parents;
  if (way.type && way.columns[0] === first?.columns[0]) return true;
  const mayHelp = mayOwn(way) || (isCreator(columnName(way)) && isFirm(way, data) && !first?.type);
  if (!mayHelp || (await isUsersNote(way, ownership))) return false;
  if (data.sample(child).length === 0) {
    // With nothing to test, each foreign key counts until one is never NULL.
    return Boolean(first && way.foreignKey) && way.parent !== child && !placement.parents.some(isRequired);
  }
  const found = await ownership.above(way, await ownership.ownerless(child));
  const canSettle = first && isFirm(way, data) && !ownership.isPersonal(way.parent);
  const settled = canSettle ? await ownership.above(way, await unsettled(child, placement, ownership)) : [];
  const helps = found.some(({ size }) => size > 0) || settled.some(({ size }) => size === 1);
  return helps && !(await isContradicted(way, ownership));
}

/** Adds the ways that find rows which a table's first way leaves. */
export async function widen(table: Table, placement: Placement, ownership: Ownership): Promise<void> {
  const { parents, pointers } = placement;
  for (const way of ownership.ranked(table).filter((each) => !parents.includes(each))) {
    if (await findsMore(way, placement, ownership)) ownership.add(table, 'parents', way);
  }
  if (pointers.length === 0) {
    const ownerless = await ownership.ownerless(table);
    if (ownerless.length === 0 || (await usageOf(table, ownerless, ownership)).verdict !== 'own') return;
  }
  for (const link of await neededLinks(pointersTo(table, ownership), pointers, ownership)) {
    ownership.add(table, 'pointers', link);
  }
}
