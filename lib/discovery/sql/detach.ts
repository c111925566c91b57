import type { Table } from '../../stores/sql/schema.js';
import { agreementOf, type Ownership } from './ownership.js';

import { columnName, isRequired, mayOwn, type Reference } from './reference.js';

const MIN_AGREEMENT = 0.6;

/** A reference to a tenant's row, from a row that may stay. */
export interface Loose {
  readonly reference: Reference;
  readonly evidence: string;
  /** False if the column cannot be set to NULL. */
  readonly canClear: boolean;
  /** The row may be the tenant's after all. */
  readonly isDoubtful: boolean;
}

/** In a table that no rule places, a reference is cleared only if declaring the table would leave rows behind. */
async function isInTheWay(reference: Reference, ownership: Ownership): Promise<boolean> {
  const { child, parent } = reference;
  const keepsOnlyUser = ownership.isPersonal(parent) && ownership.to(child).length === 0;
  if (keepsOnlyUser || !reference.foreignKey || mayOwn(reference) || isRequired(reference)) return false;
  return (await ownership.above(reference, ownership.data.sample(child))).some(({ size }) => size > 0);
}

async function whyLoose(reference: Reference, ownership: Ownership): Promise<string | undefined> {
  const { child, parent, foreignKey } = reference;
  if (!ownership.placed.has(child)) {
    return (await isInTheWay(reference, ownership)) ? 'it does not say whose the row is' : undefined;
  }
  // The eraser keeps a user, or a file, that a row which stays points at.
  if (ownership.placed.get(parent)?.pointers.includes(reference)) return undefined;
  if (child === ownership.root && parent === child) return 'one tenant may name another';

  const rows = ownership.data.sample(child);
  const [own, named] = [await ownership.tenantsOf(child, rows), await ownership.above(reference, rows)];
  const { compared, agreed } = agreementOf(own, named);
  // A guess that mostly leads to other tenants is likely to be wrong.
  if (!foreignKey && agreed < compared * MIN_AGREEMENT) return undefined;
  const isParentShared = ownership.canBeShared(parent);
  if (ownership.canBeShared(child) && (foreignKey || !isParentShared) && !isRequired(reference)) {
    return 'a row that is shared stays';
  }
  const count = compared - agreed + own.filter(({ size }, n) => size === 0 && named[n]?.size).length;
  const isKept = ownership.isPersonal(parent) || (!foreignKey && mayOwn(reference) && !ownership.canBeShared(child));
  return count > 0 && !isKept ? `the row is not that tenant's in ${count} of ${rows.length} sampled` : undefined;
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
      if (!canClear && ownership.canBeShared(parent)) continue;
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
