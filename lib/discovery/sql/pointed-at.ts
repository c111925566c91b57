import { wordsOf } from '../../stores/coverage/names.js';
import type { Table } from '../../stores/sql/schema.js';
import { isActor } from './conventions.js';
import type { Row } from './data.js';
import { type Ownership, unionOf } from './ownership.js';
import { childrenOf, columnName, isLinkable, isOneToOne, type Reference } from './reference.js';

// A row that only one tenant points at may be its file, or the one plan that nobody else has bought.

const LIST =
  /^(?:plan|tier|price|product|feature|country|region|state|city|currency|language|locale|zone|timezone|role|permission|type|kind|statu|statuse|category|industry|tag|theme|template|provider|cluster|server|admin|staff|operator)$/;
const BELONGING = /^(?:blob|file|image|avatar|attachment|asset|media|upload|address|setting)$/;

const MIN_EXCLUSIVE = 0.8;
const MIN_ROWS = 4;
const MIN_ROWS_OF_LIST = 16;
const MAX_PLAIN_LINKS = 10;

export interface Usage {
  readonly verdict: 'own' | 'shared' | 'unclear';
  readonly evidence: string;
}

/** The references by which a link could find the table's rows. One from a table that hangs off it finds nothing new. */
export function pointersTo(table: Table, ownership: Ownership): Reference[] {
  return ownership.to(table).filter(({ child, columns, keys }) => {
    const hangsOff = ownership.placed.get(child)?.parents[0]?.parent === table;
    return !hangsOff && isLinkable(columns) && isLinkable(keys);
  });
}

/** Whether these rows of a table are each one tenant's, judged by who points at them. */
export async function usageOf(table: Table, rows: readonly Row[], ownership: Ownership): Promise<Usage> {
  const pointers = pointersTo(table, ownership);
  const holders = rows.map((): ReadonlySet<string>[] => []);
  for (const pointer of pointers) {
    for (const [n, sets] of (await ownership.below(pointer, rows)).entries()) {
      holders[n]?.push(...sets.filter(({ size }) => size > 0));
    }
  }
  const used = holders.filter((sets) => sets.length > 0);
  // The avatar of a user in two tenants still has only one owner.
  const own = used.filter((sets) => [...(sets[0] ?? [])].some((id) => sets.every((set) => set.has(id)))).length;
  const tenants = unionOf(used.flat()).size;
  const evidence =
    used.length > 0
      ? `${own} of the ${used.length} rows that tenants point at are used by one tenant alone`
      : 'no tenant points at a sampled row';

  const words = wordsOf(table.bareName);
  const isBelonging = words.some((word) => BELONGING.test(word)) && !LIST.test(words.at(-1) ?? '');
  if (own < used.length * (isBelonging ? 0.5 : MIN_EXCLUSIVE)) return { verdict: 'shared', evidence };
  const isList = LIST.test(words.at(-1) ?? '') || /^(?:admin|staff)$/.test(words[0] ?? '');
  if (pointers.every((pointer) => isActor(columnName(pointer)))) return { verdict: 'unclear', evidence };
  if (!isList && pointers.every(isOneToOne)) return { verdict: 'own', evidence: 'each pointer is unique' };

  const isEnough = isBelonging || used.length >= (isList ? Math.max(MIN_ROWS_OF_LIST, 2 * tenants) : MIN_ROWS);
  const isOwn = tenants > 1 && isEnough && (isBelonging || (await isMostlyUsed(table, rows, ownership)));
  return { verdict: isOwn ? 'own' : 'unclear', evidence };
}

/** Most of a list, such as one of countries, is used by nobody. */
async function isMostlyUsed(table: Table, rows: readonly Row[], ownership: Ownership): Promise<boolean> {
  const used = new Set<number>();
  for (const reference of ownership.referencesTo(table)) {
    for (const [n, children] of (await childrenOf(reference, rows, ownership.data)).entries())
      if (children[0]) used.add(n);
  }
  return used.size >= rows.length * 0.75;
}

/** Each row and tenant that a pointer connects, as `ROW:TENANT`. */
export async function claimsOf(pointer: Reference, ownership: Ownership): Promise<string[]> {
  const below = await ownership.below(pointer, ownership.data.sample(pointer.parent));
  return below.flatMap((sets, n) => [...unionOf(sets)].map((tenant) => `${n}:${tenant}`));
}

/** The pointers to add to `links`. Of many, only those that find more rows. */
export async function neededLinks(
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
