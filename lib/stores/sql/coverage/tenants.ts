import { longerIdsAround, type Span } from '../../coverage/tokens.js';
import { render } from '../../shared/template.js';
import type { Index, Table } from '../schema.js';
import { all, type Query } from '../sql.js';
import { haveValues, readGroups, textCell, textCells } from './cells.js';
import type { Scan } from './plan.js';
import type { Rule } from './rules.js';

// Which longer ids, such as `acme-test`, are those of real tenants.

const MAX_ASKED_RULES = 5;
const MAX_ROWS = 50_000;

const indexesOn = ({ table, columns }: Rule): readonly Index[] =>
  table.indexes.filter((index) => index.columns[0] === columns[0].name);

function listsIds({ type, keeps, template }: Rule): boolean {
  return type === 'tenant' && !keeps && !template.includes('{generation}');
}

/** The rules of the tables that have one row for each tenant. */
export function tenantTables({ rules }: Scan): Rule[] {
  const isUnique = (rule: Rule): boolean =>
    indexesOn(rule).some(({ unique, columns }) => unique && columns.length === 1);
  return rules.all.filter((rule) => listsIds(rule) && isUnique(rule));
}

/** Those of the ids that these rules find a row for. By default, a few rules that are quick to ask. */
export async function tenantsAmong(
  scan: Scan,
  query: Query,
  ids: readonly string[],
  rules: readonly Rule[] = [...tenantTables(scan), ...scan.rules.all.filter((r) => listsIds(r) && indexesOn(r)[0])],
): Promise<Set<string>> {
  const { searching, context } = scan;
  const known = new Set<string>();
  for (const { table, columns, template, where } of [...new Set(rules)].slice(0, MAX_ASKED_RULES)) {
    const unknown = ids.filter((id) => !known.has(id));
    if (unknown.length === 0) break;
    const textOf = (tenantId: string): string => render(template, { ...context.subject, tenantId });
    const groups = await readGroups(query, {
      from: table.sql,
      where: all(columns[0].equalsAny(unknown.map(textOf)), haveValues(where)),
      cells: new Map(textCells(searching, columns)),
      limit: MAX_ROWS,
    });
    const texts = new Set(groups.map(({ cells }) => cells.get(textCell(columns[0]))));
    for (const id of unknown) if (texts.has(textOf(id))) known.add(id);
  }
  return known;
}

/**
 * Whether the text around the tenant's id in `longer` is part of every one of `texts`, as `org_` may be, and not of a
 * real tenant's id. `table` is where they were read, so it cannot vouch for them.
 */
export async function isAffixed(
  scan: Scan,
  query: Query,
  texts: readonly string[],
  longer: Span & { readonly text: string },
  table?: Table,
): Promise<boolean> {
  const [before, after] = [longer.text.slice(0, longer.start), longer.text.slice(longer.end)];
  if (!texts.every((text) => text.startsWith(before) && text.endsWith(after))) return false;
  const listing = tenantTables(scan).filter((rule) => rule.table !== table);
  if (listing.length === 0) return new Set(texts).size > 1;
  return (await tenantsAmong(scan, query, longerIdsAround(longer.text, longer), listing)).size === 0;
}

/** A longer id may be written in another letter case than its tenant's. */
export function spellingsOf(longer: readonly string[], id: string): string[] {
  const respelt = (text: string): string => {
    const at = text.toLowerCase().indexOf(id.toLowerCase());
    return text.slice(0, at).toLowerCase() + id + text.slice(at + id.length).toLowerCase();
  };
  return [...new Set(longer.flatMap((text) => [text, respelt(text)]))];
}
