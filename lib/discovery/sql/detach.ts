import type { Table } from '../../stores/sql/schema.js';
import { agreementOf, type Ownership } from './ownership.js';
import { isOneToOne } from './pointed-at.js';
import { columnName, isRequired, mayOwn, type Reference, valuesIn } from './reference.js';

/** A reference to a tenant's row, from a row that may stay. */
export interface Loose {
  readonly reference: Reference;
  readonly evidence: string;
  /** False if the column cannot be set to NULL. */
  readonly canClear: boolean;
  /** The row may be the tenant's after all. */
  readonly isDoubtful: boolean;
}

/** Whether its rows are found only through links, so that another tenant can share them. */
function canBeShared(table: Table, ownership: Ownership): boolean {
  const { parents: [first] = [], pointers = [] } = ownership.placed.get(table) ?? {};
  return first ? canBeShared(first.parent, ownership) : pointers.length > 0 && !pointers.every(isOneToOne);
}

async function whyLoose(reference: Reference, ownership: Ownership): Promise<string | undefined> {
  const { child, parent, foreignKey } = reference;
  const rows = ownership.data.sample(child);
  if (!ownership.placed.has(child)) {
    const tenants = await ownership.above(reference, rows);
    const isUsed = valuesIn(reference, rows).length > 0 && tenants.some(({ size }) => size > 0);
    return isUsed && !mayOwn(reference) && !isRequired(reference) ? 'does not say whose the row is' : undefined;
  }
  // The eraser keeps a user, or a file, that a row which stays points at.
  if (ownership.placed.get(parent)?.pointers.includes(reference)) return undefined;
  const isShared = canBeShared(parent, ownership);
  if (canBeShared(child, ownership) && (foreignKey || !isShared) && !isRequired(reference)) {
    return 'a row that is shared stays';
  }
  if (isShared) return undefined;
  if (child === ownership.root && parent === child) return 'one tenant may name another';
  // A guess that leads to other tenants is more likely to be wrong.
  if (!foreignKey && mayOwn(reference) && !canBeShared(child, ownership)) return undefined;
  const [own, named] = [await ownership.tenantsOf(child, rows), await ownership.above(reference, rows)];
  const { compared, agreed } = agreementOf(own, named);
  const nobodys = own.filter(({ size }, n) => size === 0 && named[n]?.size).length;
  const count = compared - agreed + nobodys;
  if (!foreignKey && agreed < compared / 2) return undefined;
  if (count > 0) return `${count} sampled rows are not the tenant's that they name`;
  return canBeShared(child, ownership) ? 'a row that is shared stays' : undefined;
}

/** The references that would block a closure, or dangle after it. */
export async function looseReferences(tables: readonly Table[], ownership: Ownership): Promise<Loose[]> {
  const loose: Loose[] = [];
  for (const table of tables) {
    const { parents = [], pointers = [] } = ownership.placed.get(table) ?? {};
    const used = [...parents.flatMap(({ columns }) => columns), ...pointers.flatMap(({ keys }) => keys)];
    for (const reference of ownership.from(table)) {
      const { columns, parent } = reference;
      if (columns.some((column) => used.includes(column))) continue;
      const evidence = await whyLoose(reference, ownership);
      if (!evidence) continue;
      const isReferred = ownership.references.some(
        (each) => each.foreignKey && each.keys.some((key) => columns.includes(key)),
      );
      const canClear = columns.length === 1 && !isRequired(reference) && !columns[0]?.generated && !isReferred;
      const isNote = parents.length > 0 && ownership.isPersonal(table) && !ownership.isPersonal(parent);
      const isDoubtful = !ownership.placed.has(table) || (isNote && mayOwn(reference));
      if (!canClear && ownership.isPersonal(parent)) continue;
      loose.push({
        reference,
        evidence: `${columnName(reference)} ${reference.evidence}; ${evidence}`,
        canClear,
        isDoubtful,
      });
    }
  }
  return loose;
}
