import type { Doubt, Suspicion } from '../../coverage/coverage.js';
import { longerIdsAround } from '../../coverage/tokens.js';
import type { Column, Table } from '../schema.js';
import type { Query } from '../sql.js';
import { haveValues, membersOf, readGroups, ruleName, textCell, textCells } from './cells.js';
import type { Inventory } from './inventory.js';
import type { Scan } from './plan.js';
import type { Rule } from './rules.js';
import type { RuleTally, Sighting, Tally } from './tally.js';
import { isAffixed, spellingsOf, tenantsAmong, tenantTables } from './tenants.js';
import { spanFinder } from './texts.js';

const SAMPLED_ROWS = 10_000;
const MAX_NAMES = 100;

/** Otherwise attesting each finding that is listed would pass over the rest unseen. */
export function listed(findings: readonly Suspicion[], match: string): Suspicion[] {
  const count = findings.length - MAX_NAMES;
  const why = `There are ${count} more findings like the ${MAX_NAMES} that are listed. Fix those, and check again.`;
  return count > 0 ? [...findings.slice(0, MAX_NAMES), { match, why, count }] : [...findings];
}

const rowsOf = (count: number, table: string): string =>
  `${count.toLocaleString('en-US')} ${count === 1 ? 'row' : 'rows'} of ${table}`;

function whyOf({ type, table, column, placeholder, among, count }: Sighting): string {
  const place = `${column} of ${rowsOf(count, table)}`;
  if (type === 'unfit') {
    return `No tenant's id fits ${placeholder} in ${place}, so no job would erase them. Correct the resource's value, or add a way for them to its anyOf. If they are no tenant's, make the column NULL there, or list this in policy.ignoreDrift.`;
  }
  if (type === 'case') {
    return `The tenant's id is in ${place}, in another letter case. If your data layer folds ids, write {tenant|lower} or {tenant|upper} in value. If they are another tenant's, attest that.`;
  }
  const fix = {
    declared: 'noTenantData declares that table. Remove the declaration, and add a resource for it',
    nobody: "No locator gives them to any tenant. Add a way for them to that table's anyOf",
    unread:
      "Another column gives them to another tenant, or shares them with one. Check the resource's column, or add this one to its anyOf",
    swapped: "The resource reads it as another tenant's. Correct its value, or add this one to its anyOf",
    others:
      "They are another tenant's, and that column is in their primary key or lists their tenants. Correct or delete them",
  }[among];
  const what = placeholder === '{tenant}' ? "The tenant's id" : `The tenant's ${placeholder}`;
  return `${what} is in ${place}. ${fix}; set and member keep a row that others share. If it is not the tenant's, attest that.`;
}

export function sightingFindings({ dialect: { kind } }: Scan, { sightings, unlisted }: Tally): Suspicion[] {
  const findings = sightings.map((sighting): Suspicion => {
    const { type, table, column, resource, placeholder, way, longer, linked, count, examples } = sighting;
    const doubts: Doubt[] = [
      ...(longer ? [{ tenants: longer }] : []),
      ...(linked ? [{ named: 'all', ...linked } as const] : []),
    ];
    return {
      match: `${type}:${kind}:${table}.${column}`,
      why: whyOf(sighting),
      shape: `${table}.${column}: ${type === 'unfit' ? '*' : placeholder}`,
      ...{ resource, count, examples },
      suggestion: way && sighting.among !== 'others' ? { kind, table, ...way } : undefined,
      unless: doubts.length > 0 ? doubts : undefined,
    };
  });
  const why = `Other columns have findings too, in ${unlisted} rows. Fix those that are listed, and check again.`;
  return unlisted > 0 ? [...findings, { match: `id:${kind}:*`, why, count: unlisted }] : findings;
}

/** Some of the texts that a rule reads ids in. */
async function sampleOf({ searching }: Scan, query: Query, rule: Rule): Promise<string[]> {
  const cells = new Map(textCells(searching, rule.columns));
  const where = haveValues(rule.where);
  const groups = await readGroups(query, { from: rule.table.sql, where, cells, limit: SAMPLED_ROWS });
  const texts = groups.flatMap((group) => group.cells.get(textCell(rule.columns[0])) ?? []);
  return rule.isMember ? texts.flatMap(membersOf) : texts;
}

/** Any text can pass for a tenant's id, so only another table can bear a column out. */
async function readsNoTenant(scan: Scan, query: Query, rule: Rule): Promise<boolean> {
  const others = scan.rules.all.filter(({ type, table, keeps }) => type === 'tenant' && !keeps && table !== rule.table);
  if (rule.template !== '{tenant}' || others.length === 0) return false;
  const texts = await sampleOf(scan, query, rule);
  const asked = [...tenantTables(scan).filter((each) => others.includes(each)), ...others];
  return texts.length > 0 && (await tenantsAmong(scan, query, texts, asked)).size === 0;
}

/** A foreign key in either direction bears a link out, even if all the rows that are left are orphans. */
function followsForeignKey({ schema }: Scan, { columns, source }: Rule): boolean {
  const ends = [columns[0], source?.columns[0]];
  return schema.foreignKeys.some(({ child, parent }) =>
    ends.every((column) => column && [...child.columns, ...parent.columns].includes(column)),
  );
}

/**
 * Small numbers name real rows by chance. So a link that reads text for a number is wrong, whatever it finds, if its
 * source has a foreign key to that number which no link reads.
 */
function bypassedKey(
  { schema, rules }: Scan,
  { type, table, columns: [column], source, around }: Rule,
): Column | undefined {
  const isBare = type === 'link' && !around?.before && !around?.after;
  if (!isBare || column.idType !== 'integer' || source?.columns[0]?.idType !== 'text') return undefined;
  const isRead = (key: Column): boolean => rules.of(table).some((each) => each.source?.columns.includes(key));
  return schema.foreignKeys
    .filter(({ child, parent }) => child.table === source.table && parent.columns.includes(column))
    .flatMap(({ child }) => child.columns)
    .find((key) => !isRead(key));
}

/** The signs of a misspelt resource. An erase may take the only rows that bore one out, so only a survey looks. */
export async function ruleFindings(scan: Scan, query: Query, tally: Tally): Promise<Suspicion[]> {
  if (scan.search.hasErased) return [];
  const { kind } = scan.dialect;
  const seenBy = (rule: Rule): RuleTally => tally.rules[ruleName(rule)] ?? {};
  const findings: Suspicion[] = [];
  for (const rule of scan.rules.all) {
    const { resource, way, table, template, columns, detachedTo } = rule;
    const { isBorneOut, stray, excluded, sample, longer, isIdElsewhere } = seenBy(rule);
    const siblings = scan.rules.of(table).filter((each) => each.resource === resource);
    const findsNothing = rule.type === 'tenant' && !siblings.some((each) => seenBy(each).hasOwn);
    const match = `misread:${kind}:${resource}`;
    const bypassed = bypassedKey(scan, rule);
    if (bypassed) {
      const why = `${template} is text and ${columns[0].name} of ${table.name} is a number, to which a foreign key leads from ${bypassed.name} of the same source. Link ${resource} by that column. If the link is right, list this in policy.ignoreDrift.`;
      findings.push({ match, why, resource });
    } else if (excluded && !detachedTo && !siblings.some((each) => seenBy(each).isFilled)) {
      const why = `No row of ${table.name} fits the where of ${resource}, for any tenant, and it leaves out ${rowsOf(excluded, 'that table')} that nothing else finds. Correct it. If they are no tenant's, list this in policy.ignoreDrift.`;
      if (!findings.some((each) => each.match === match)) findings.push({ match, why, resource, count: excluded });
    } else if (rule.type === 'link' && !detachedTo && stray && !isBorneOut && !followsForeignKey(scan, rule)) {
      const why = `No tenant's source item has any value of ${columns[0].name} in ${rowsOf(stray, table.name)}, so ${template} may be the wrong link for ${resource}. Correct it. If they are left over from what is long gone, delete them, or list this in policy.ignoreDrift.`;
      findings.push({
        match,
        why,
        resource,
        count: stray,
        unless: sample && [{ named: 'any', resource, way, values: sample }],
      });
    } else if (
      findsNothing &&
      longer &&
      (await isAffixed(scan, query, await sampleOf(scan, query, rule), longer, table))
    ) {
      const why = `${resource} finds nothing of the tenant's, though its id is part of a value of ${columns[0].name}. Every value there starts or ends in the same way, so add that text to the resource's value. If it is another tenant's id, attest that.`;
      findings.push({ match, why, resource, examples: [longer.text] });
    } else if (findsNothing && isIdElsewhere && !rule.keeps && (await readsNoTenant(scan, query, rule))) {
      const why = `${resource} finds nothing of the tenant's by ${columns[0].name}, in which no value is known to be a tenant's id, though another column of ${table.name} holds the id. Correct the resource's column. If it is right, attest that.`;
      findings.push({ match, why, resource });
    }
  }
  return findings;
}

/** Without its table's name, since `accounts_7` is the seventh partition of `accounts`. */
function ownNameOf({ rules }: Scan, table: Table): string {
  const parent = rules.of(table)[0]?.table.bareName ?? '';
  return table.bareName.startsWith(`${parent}_`) ? table.bareName.slice(parent.length) : table.bareName;
}

/** The schemas and tables whose names hold one of the tenant's ids. */
export async function nameFindings(
  scan: Scan,
  query: Query,
  { named: tables, unsearchedSchemas }: Inventory,
): Promise<Suspicion[]> {
  const { kind } = scan.dialect;
  const schemas = (await scan.searching.schemaNames(query)).filter(
    (name) => !unsearchedSchemas.has(name) && !scan.schema.silos.has(name),
  );
  const names = [
    ...schemas.map((name) => ({ noun: 'schema', name, own: name })),
    ...tables.map((table) => ({ noun: 'table', name: table.name, own: ownNameOf(scan, table) })),
  ];
  // A name often has underscores where an id has other punctuation.
  const spellings = scan.search.ids.flatMap((sought) =>
    [...new Set([sought.id, sought.id.replace(/\W/g, '_')])].map((id) => ({ ...sought, id })),
  );
  const matches = spellings.flatMap((sought) => {
    const find = spanFinder({ sought, needsLabel: sought.isCommon });
    return names.flatMap((named) =>
      find(named.own).map((span) => {
        const longer = longerIdsAround(named.own, span).flatMap((id) => [id, id.replaceAll('_', '-')]);
        return { ...named, longer: spellingsOf(longer, sought.id) };
      }),
    );
  });
  const tenants = await tenantsAmong(scan, query, [...new Set(matches.flatMap(({ longer }) => longer))]);
  const findings = matches
    .filter(({ longer }) => !longer.some((id) => tenants.has(id)))
    .map(({ noun, name, longer }) => ({
      match: `id:${kind}:${name}`,
      why: `The tenant's id is in the name of the ${noun} ${name}, which no resource drops. Drop or rename it${noun === 'schema' ? ', or add a resource with schema' : ''}. If it is not the tenant's, attest that.`,
      unless: longer.length > 0 ? [{ tenants: longer }] : undefined,
    }));
  return listed(findings, `more:${kind}:names`);
}

export function deniedFindings({ dialect }: Scan, tables: readonly Table[]): Suspicion[] {
  const findings = tables.map(({ name, hidesRows }) => ({
    match: `denied:${dialect.kind}:${name}`,
    why: `The verifier cannot search ${name}, which noTenantData declares. ${hidesRows ?? `Grant it SELECT on that table${dialect.alsoGrant}.`}`,
  }));
  return listed(findings, `more:${dialect.kind}:denied`);
}
