import type { Table } from '../../stores/sql/schema.js';
import type { DraftResource, Question } from '../draft.js';
import { isContradicted } from './contradiction.js';
import { canRead } from './data.js';
import type { Loose } from './detach.js';
import type { Start } from './guesses.js';
import type { Ownership } from './ownership.js';

import { pointersTo, usageOf } from './pointed-at.js';
import { columnName, isBelieved, isRequired, mayOwn, type Reference } from './reference.js';
import type { Writer } from './writer.js';

type Answer = Omit<Question, 'match'>;

const MAX_LISTED = 5;
const DECLARE = "If it holds no tenant's data, declare it.";

export const NOT_TABLES: Readonly<Record<string, string>> = {
  materialised: `It is a materialised view, which keeps rows until it is refreshed. ${DECLARE} Otherwise refresh it on a schedule, and list it in policy.ignoreDrift.`,
  foreign: 'It is a foreign table. Catalog the database that holds its rows, and then declare it.',
  table: 'A catalog cannot name it, because of a *, a quote, a line break or a placeholder in its name. Rename it.',
};

function resourceBy(
  table: Table,
  parents: Reference[],
  pointers: Reference[],
  writer: Writer,
): DraftResource | undefined {
  return writer.placed(table, { parents, pointers, isPersonal: false }).at(-1);
}

/** Why no rule placed the table, and the likeliest answer. */
export async function askAbout(table: Table, ownership: Ownership, writer: Writer): Promise<Answer> {
  const { data, references, placed } = ownership;
  const rows = data.sample(table);
  const pointers = pointersTo(table, ownership).filter(({ type }) => !type);
  const usage = pointers.length > 0 ? await usageOf(table, rows, ownership) : undefined;
  const sources = [...new Set(pointers.map(({ child }) => child.bareName))].slice(0, MAX_LISTED).join(', ');
  if (usage?.verdict === 'shared') {
    return { why: `Several tenants point at the same rows, from ${sources}: ${usage.evidence}. ${DECLARE}` };
  }

  const [way] = ownership.ranked(table);
  if (way && (await isContradicted(way, ownership))) {
    const why = `${columnName(way)} ${way.evidence}, but the row's other references lead to other tenants. Say whose such a row is.`;
    return { why, suggestion: resourceBy(table, [way], [], writer) };
  }
  if (usage) {
    const why = `${sources} can point at it, but the data is too little to tell a tenant's own rows from a list for all: ${usage.evidence}.`;
    return { why: `${why} ${DECLARE}`, suggestion: resourceBy(table, [], pointers, writer) };
  }
  if (way) {
    const why = `${columnName(way)} ${way.evidence}, but neither its name nor the data shows that the row goes with what it names. ${DECLARE}`;
    const canClear = !mayOwn(way) && !isRequired(way) && way.columns.length === 1;
    return {
      why,
      suggestion: canClear ? writer.detaching({ reference: way, evidence: '' }) : resourceBy(table, [way], [], writer),
    };
  }

  const own = references.filter(({ child, parent }) => child === table && parent !== table);
  const weak = own.find(({ basis, parent }) => basis === 'weak' && placed.has(parent));
  if (weak) {
    const why = `${columnName(weak)} ${weak.evidence}, but ids can fit by chance, and nothing else in the row bears it out.`;
    return { why: `${why} ${DECLARE}`, suggestion: resourceBy(table, [weak], [], writer) };
  }
  const parent = own.find(isBelieved)?.parent;
  if (parent) return { why: `It refers to ${parent.name}, which is not placed. Answer for both alike.` };
  const unread = canRead(table)
    ? rows.length > 0
      ? ''
      : ', and it has no rows to test'
    : ', and this login cannot read all its rows';
  return { why: `No column leads to a tenant${unread}. Its text or JSON may still name one. ${DECLARE}` };
}

/** Undefined if clearing the reference is plainly right. */
export function askAboutLoose({ reference, evidence, canClear, isDoubtful }: Loose): Answer | undefined {
  if (!canClear) {
    return { why: `${evidence}. The column cannot be cleared, so move such rows to another tenant before a closure.` };
  }
  if (!isDoubtful) return undefined;
  return {
    why: `${evidence}. The draft clears ${columnName(reference)} and keeps the row. If such a row is the tenant's, find the table's rows by that column instead. If not, declare the column.`,
  };
}

/** The types of a placed table's polymorphic pairs that name no table, in rows that nothing else gives a tenant. */
export async function askAboutTypes(starts: readonly Start[], ownership: Ownership): Promise<Map<string, Answer>> {
  const unknown = new Map<string, string[]>();
  for (const { child, column, type } of starts) {
    if (!type || ownership.references.some((each) => each.type === type && isBelieved(each))) continue;
    const isLeft = (await ownership.ownerless(child)).some((row) => row.get(type.column.name) === type.value);
    if (isLeft) unknown.set(column.name, [...(unknown.get(column.name) ?? []), type.value]);
  }
  const why = (column: string, types: readonly string[]): string =>
    `No table was found for ${column} where its type is ${types.slice(0, MAX_LISTED).join(' or ')}, so those rows stay. If they are a tenant's, add a way for each type to anyOf. If not, declare the column.`;
  return new Map([...unknown].map(([column, types]) => [column, { why: why(column, types) }]));
}
