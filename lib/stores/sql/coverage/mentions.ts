import type { JsonObject } from '../../../core/json.js';
import { remembering } from '../../../core/remembering.js';
import type { SoughtId } from '../../coverage/coverage.js';
import { spelt } from '../../coverage/mentions.js';
import { longerIdsAround, type Span } from '../../coverage/tokens.js';
import { type Group, membersOf, primaryKeyOf, textCell } from './cells.js';
import { type Meaning, NO_MEANING } from './naming.js';
import type { Owners } from './owners.js';
import { type Field, holdsMembers, jsonCell, needleCell, readsValues, type Scan, type TablePlan } from './plan.js';
import { spellingsOf } from './tenants.js';
import { idFieldsIn, spanFinder, unescaped } from './texts.js';

/** Something of the tenant's in one column of a group of rows. */
export interface Mention {
  readonly field: Field;
  readonly placeholder: string;
  /** The keys of a way that would find it, if the catalog can say that. */
  readonly way?: JsonObject;
  /** For an id: where it is. */
  readonly at?: Span & { readonly text: string };
  readonly isCommon?: boolean;
  readonly longer?: string[];
}

const MAX_LONGER_IDS = 12;

function wayTo({ column, content }: Field, template: string, where?: JsonObject): JsonObject | undefined {
  if (content === 'json') return undefined;
  const equals = content === 'list' ? { member: template } : template !== '{tenant}' && { value: template };
  return { column: column.name, ...equals, ...(where && { where }) };
}

function idMention(field: Field, sought: SoughtId, text: string, span: Span): Mention {
  const seen = text.slice(span.start, span.end);
  const [before, after] = [text.slice(0, span.start), text.slice(span.end)];
  // A finding may not quote a field, so only a plain prefix goes into a template.
  const placeholder = /^(?:[A-Za-z]{1,20}[:/#_-]{1,3})?$/.test(before) && after === '' && spelt(sought, seen);
  const longer = spellingsOf(longerIdsAround(text, span), sought.id).slice(0, MAX_LONGER_IDS);
  return {
    field,
    placeholder: sought.placeholder,
    way: placeholder ? wayTo(field, before + placeholder) : undefined,
    at: { ...span, text },
    isCommon: sought.isCommon,
    longer: longer.length > 0 ? longer : undefined,
  };
}

/** Finds the tenant's id and aliases in a group's excerpts. */
export function idMentionFinder({ fields }: TablePlan): (group: Group) => Mention[] {
  const finders = fields.flatMap((field) =>
    field.needles.map((needle) => ({
      field,
      needle,
      cell: needleCell(field.column, needle),
      find: spanFinder(needle),
    })),
  );
  return ({ cells }) =>
    finders.flatMap(({ field, needle, cell, find }) => {
      const sent = cells.get(cell);
      if (sent === undefined) return [];
      const text = field.content === 'text' && find(sent).length > 0 ? sent : unescaped(sent);
      const texts = holdsMembers(field) ? text.split(/["\n,[\]]+ ?/) : [text];
      return texts.flatMap((each) => find(each).map((span) => idMention(field, needle.sought, each, span)));
    });
}

/** A value that counts only if it turns out to be one of the tenant's. */
interface Candidate {
  readonly group: Group;
  readonly field: Field;
  readonly value: string;
  readonly meaning: Meaning;
  readonly where?: JsonObject;
}

interface Meanings {
  ofJsonField(name: string): Meaning;
  ofType(type: string): Meaning | undefined;
}

function candidatesIn({ ofJsonField, ofType }: Meanings, group: Group, field: Field): Candidate[] {
  const { column, content, typeColumn } = field;
  if (content === 'json') {
    return idFieldsIn(group.cells.get(jsonCell(column)) ?? '').flatMap(({ name, values }) => {
      const meaning = ofJsonField(name);
      return values.map((value) => ({ group, field, value, meaning }));
    });
  }
  const text = readsValues(field) ? group.cells.get(textCell(column)) : undefined;
  if (text === undefined) return [];
  const type = typeColumn && group.cells.get(textCell(typeColumn));
  // Beside a type that names no table, the column's own name can still stand for the tenant.
  const meaning = type ? (ofType(type) ?? { ...NO_MEANING, ids: field.meaning.ids }) : field.meaning;
  const where = type ? { [typeColumn.name]: type } : undefined;
  return (content === 'list' ? membersOf(text) : [text]).map((value) => ({ group, field, value, meaning, where }));
}

/** Finds the tenant's linked values and keys, in those fields of each group that are named for them. */
export async function valueMentions(
  scan: Scan,
  plan: TablePlan,
  owners: Owners,
  sought: ReadonlyMap<Group, readonly Field[]>,
  signal: AbortSignal,
): Promise<Map<Group, Mention[]>> {
  const named = {
    ofJsonField: remembering((name) => ({ ...scan.naming.ofField(name, 'text', plan.table), ids: [] })),
    ofType: remembering((type) => scan.naming.ofType(type, plan.table)),
  };
  const candidates = [...sought].flatMap(([group, fields]) => fields.flatMap((f) => candidatesIn(named, group, f)));
  const mentions = new Map<Group, Mention[]>();
  async function confirm(
    isMeant: (meaning: Meaning) => boolean,
    placeholder: string,
    ownAmong: (values: string[]) => Promise<ReadonlySet<string>>,
  ): Promise<void> {
    const asked = candidates.filter(({ meaning }) => isMeant(meaning));
    const own = await ownAmong([...new Set(asked.map(({ value }) => value))]);
    for (const { group, field, where } of asked.filter(({ value }) => own.has(value))) {
      mentions.set(group, [
        ...(mentions.get(group) ?? []),
        { field, placeholder, way: wayTo(field, placeholder, where) },
      ]);
    }
  }

  const meanings = [...new Set(candidates.map(({ meaning }) => meaning))];
  for (const id of new Set(meanings.flatMap(({ ids }) => ids))) {
    await confirm(
      ({ ids }) => ids.includes(id),
      id.placeholder,
      async () => new Set([id.id]),
    );
  }
  for (const link of new Set(meanings.flatMap(({ links }) => links))) {
    await confirm(
      ({ links }) => links.includes(link),
      link.placeholder,
      (values) => link.values.has(values, signal),
    );
  }
  for (const table of new Set(meanings.flatMap(({ tables }) => tables))) {
    const [[key], [rule]] = [primaryKeyOf(table), scan.rules.owning(table)];
    if (!key || !rule) continue;
    const placeholder = `{${rule.resource}.${key.name}}`;
    await confirm(
      ({ tables }) => tables.includes(table),
      placeholder,
      (values) => owners.ownKeys(table, key, values),
    );
  }
  return mentions;
}
