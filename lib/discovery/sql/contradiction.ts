import { wordsOf } from '../../stores/coverage/names.js';
import type { Ownership } from './ownership.js';
import { BASES, columnName, isBelieved, isRequired, mayOwn, type Reference } from './reference.js';

// Integer ids fit many tables, so a guess is tested by whether the rest of its row leads to the same tenant.

const MIN_AGREEMENT = 0.9;
const MIN_AGREEING_ROWS = 8;
const MAX_WITNESSES = 3;

function others(reference: Reference, ownership: Ownership): Reference[] {
  return ownership.from(reference.child).filter(({ columns }) => columns[0] !== reference.columns[0]);
}

/** `org_id` is one, and `buyer_org_id` is not. */
function isTenantColumn(reference: Reference, ownership: Ownership): boolean {
  return ownership.namesTenant(reference) && wordsOf(columnName(reference)).length === 1;
}

/** Lower is better founded. A random id that was found among the tenants is as good as a foreign key. */
function doubtOf(reference: Reference, ownership: Ownership): number {
  const isPlain = isTenantColumn(reference, ownership);
  const basis = isPlain && reference.keys[0]?.idType !== 'integer' ? 0 : BASES.indexOf(reference.basis);
  return 4 * basis + 2 * Number(!isPlain) + Number(!isRequired(reference));
}

function isRival(other: Reference, reference: Reference, ownership: Ownership): boolean {
  if (!mayOwn(other) || other.parent === other.child) return false;
  // Staff act in every tenant, so a row's user counts only against a guess at some other parent.
  if (ownership.isPersonal(other.parent)) {
    return !reference.foreignKey && !ownership.namesTenant(reference) && !ownership.isPersonal(reference.parent);
  }
  // An installed app has a foreign key to its publisher's row, and is not the publisher's.
  const isOverruling = isTenantColumn(other, ownership) && !isTenantColumn(reference, ownership);
  return isOverruling || doubtOf(other, ownership) <= doubtOf(reference, ownership);
}

/** How many of the row's other references agree with it. */
async function supportFor(reference: Reference, ownership: Ownership): Promise<number> {
  let support = 0;
  for (const other of others(reference, ownership)) {
    const { compared, agreed } = await ownership.agreement(reference, other);
    if (agreed > 0 && agreed >= compared * MIN_AGREEMENT) support++;
  }
  return support;
}

/** Whether a reference that is as well founded mostly leads to another tenant. */
export async function isContradicted(reference: Reference, ownership: Ownership): Promise<boolean> {
  for (const other of others(reference, ownership)) {
    if (!isRival(other, reference, ownership)) continue;
    const { compared, agreed } = await ownership.agreement(reference, other);
    if (agreed >= compared / 2) continue;
    if ((await supportFor(other, ownership)) >= (await supportFor(reference, ownership))) return true;
  }
  return false;
}

/** A few rows can agree by chance, as can tables that have one row for each tenant. */
async function witnessOf(reference: Reference, ownership: Ownership): Promise<string | undefined> {
  for (const other of others(reference, ownership).slice(0, MAX_WITNESSES)) {
    const { compared, agreed, tenants } = await ownership.agreement(reference, other);
    const needed = Math.max(compared * MIN_AGREEMENT, MIN_AGREEING_ROWS, 2 * Math.min(tenants, MIN_AGREEING_ROWS));
    if (tenants < 2 || agreed < needed) continue;
    return `in ${agreed} rows of ${other.child.bareName} it agrees with ${columnName(other)}`;
  }
  return undefined;
}

/** Believes each doubtful reference that the rest of its row bears out. True if there was one. */
export async function confirmDoubtful(ownership: Ownership): Promise<boolean> {
  const isOpen = ({ child, columns, type }: Reference): boolean =>
    !ownership.from(child).some((each) => each.columns[0] === columns[0] && each.type === type);
  const doubtful = ownership.references.filter((each) => !isBelieved(each) && ownership.placed.has(each.parent));
  for (const reference of doubtful) {
    const witness = isOpen(reference) && (await witnessOf(reference, ownership));
    if (!witness) continue;
    // A name means the same throughout one application.
    const { parent, type } = reference;
    const alike = doubtful.filter((each) => each.parent === parent && columnName(each) === columnName(reference));
    for (const each of alike.filter((other) => other.type?.value === type?.value && isOpen(other))) {
      each.basis = 'values';
      each.evidence += `, and ${witness}`;
    }
  }
  return doubtful.some(isBelieved);
}
