import type { Query } from '../sql.js';
import { type Group, ruleName, textCell } from './cells.js';
import { idMentionFinder, type Mention, valueMentions } from './mentions.js';
import { type Claims, isInScope, linkValueIn, Owners, type Standing, standingOf } from './owners.js';
import { DETACHED_CELL, type Field, holdsMembers, type Scan, type TablePlan } from './plan.js';
import { isDirect, type Rule } from './rules.js';
import { MAX_SAMPLE_CHARACTERS, type RuleTally, record, type Sighting, type Tally } from './tally.js';
import { tenantsAmong } from './tenants.js';

/** What one page has to work with, in one transaction. */
export interface Page {
  readonly query: Query;
  readonly tally: Tally;
  readonly signal: AbortSignal;
}

interface Judged {
  readonly group: Group;
  readonly claims: Claims;
  readonly standing: Standing | undefined;
  /** It may keep the tenant's id. */
  readonly isExempt: boolean;
}

export function tallyOf(tally: Tally, rule: Rule): RuleTally {
  const known = tally.rules[ruleName(rule)] ?? {};
  tally.rules[ruleName(rule)] = known;
  return known;
}

function standingBy(rules: readonly Rule[], claims: Claims): Standing | undefined {
  const said = (test: (rule: Rule) => boolean): Standing[] =>
    [...claims].flatMap(([rule, standing]) => (test(rule) ? [standing] : []));
  if (said(({ keeps }) => keeps).some((standing) => standing === 'own' || standing === 'kept')) return 'kept';
  // A column that is cleared for a tenant says whose a row is only where nothing else could.
  const hasOwners = rules.some(({ keeps }) => !keeps);
  return standingOf(said(({ detachedTo }) => !hasOwners || !detachedTo));
}

/** Whether a linked row is the tenant's to erase can be said without the eraser's rules for sharing. */
function isCountable({ schema, context }: Scan, { table, rules }: TablePlan): boolean {
  const [rule, ...others] = rules;
  if (rule?.type !== 'link' || others.length > 0 || context.linkedFields[rule.resource]?.length) return false;
  const isReferred = schema.foreignKeys.some(({ parent }) => parent.family.includes(table));
  return !isReferred && !context.peers[rule.resource]?.retain;
}

/** Notes what the rows show of each rule. Returns the rules that have a column to read, and find no tenant's id in it. */
function noteRules(plan: TablePlan, owners: Owners, { group, claims, standing }: Judged, tally: Tally): Rule[] {
  return plan.rules.filter((rule) => {
    const seen = tallyOf(tally, rule);
    const [key] = owners.keysIn(rule, group);
    if (key === undefined) {
      const isFilled = rule.columns.every((column) => group.cells.has(textCell(column)));
      if (!standing && isFilled && !isInScope(rule, group)) seen.excluded = (seen.excluded ?? 0) + group.count;
      return false;
    }
    if (standing && standing !== 'presumed') seen.isBorneOut = true;
    else seen.stray = (seen.stray ?? 0) + group.count;
    const value = claims.get(rule) === 'presumed' && !rule.source && linkValueIn(rule, key);
    const { sample = [] } = seen;
    if (value && sample.join().length < MAX_SAMPLE_CHARACTERS) {
      seen.sample = [...new Set([...sample, value])];
    }
    const fitsNobody = isDirect(rule) || (rule.type === 'link' && !linkValueIn(rule, key));
    return !standing && fitsNobody && !rule.detachedTo;
  });
}

/** The fields in which something of the tenant's is a finding. */
function searchedIn({ search }: Scan, { fields }: TablePlan, { claims, standing, isExempt }: Judged): readonly Field[] {
  if (isExempt) return [];
  if (!standing) return fields;
  // A row that only links find, such as a user's, may have been shared until the erase.
  const wasMaybeShared = search.hasErased && ![...claims.keys()].some(isDirect);
  if (wasMaybeShared) return [];
  return standing === 'presumed' ? fields : fields.filter((field) => isPlacing(field) || field.isUnread);
}

/** The id is a finding there whoever has the row. */
const isPlacing = (field: Field): boolean => field.isKey || (field.namesOwner && holdsMembers(field));

/** The value by which another store may show that the row is another tenant's. */
function linkedIn(owners: Owners, { group, claims }: Judged): Sighting['linked'] {
  const [rule] = [...claims].find(([{ source }, standing]) => standing === 'presumed' && !source) ?? [];
  const value = rule && linkValueIn(rule, owners.keysIn(rule, group)[0] ?? '');
  return rule && value ? { resource: rule.resource, way: rule.way, values: [value] } : undefined;
}

/** The rule that reads the text around a mention as another tenant's id, in a column of its own. */
function readerOf({ claims }: Judged, { field, at }: Mention): Rule | undefined {
  const reads = ([rule, standing]: [Rule, Standing]): boolean =>
    standing === 'others' &&
    isDirect(rule) &&
    rule.columns[0].name === field.column.name &&
    rule.pattern?.test(at?.text ?? '') !== false;
  return [...claims].find(reads)?.[0];
}

/** A tenant column holds the id in a letter case that no rule of that column has. */
function isCaseTwin({ rules }: TablePlan, { field, at }: Mention): boolean {
  if (!field.namesOwner || !at) return false;
  const texts = rules.flatMap(({ columns, own }) => (own && columns[0].name === field.column.name ? [own] : []));
  return !texts.includes(at.text) && texts.some((own) => own.toLowerCase() === at.text.toLowerCase());
}

/** Judges the rows that the server sent for one range of a table. */
export async function judge(
  scan: Scan,
  plan: TablePlan,
  groups: readonly Group[],
  { query, tally, signal }: Page,
): Promise<void> {
  const owners = new Owners(scan, query, signal);
  const allClaims = await owners.claims(plan.rules, groups);
  const rows = groups.map((group, n): Judged => {
    const claims = allClaims[n] ?? new Map();
    const standing = standingBy(plan.rules, claims);
    return {
      group,
      claims,
      standing,
      isExempt: standing === 'own' || standing === 'kept' || group.cells.has(DETACHED_CELL),
    };
  });
  const searched = new Map(rows.map((row) => [row.group, searchedIn(scan, plan, row)]));
  // Where a key starts with the tenant, the numbers after it may count from 1 for each.
  const isKeyedByTenant = plan.fields.some(({ isKey, namesOwner }) => isKey && namesOwner);
  const valued = rows.map(({ group, standing }): [Group, readonly Field[]] => [
    group,
    (searched.get(group) ?? []).filter(({ content }) => !(standing && isKeyedByTenant && content === 'integer')),
  ]);
  const values = await valueMentions(scan, plan, owners, new Map(valued), signal);
  const findIds = idMentionFinder(plan);
  const counts = isCountable(scan, plan);
  const found: { readonly row: Judged; readonly type: Sighting['type']; readonly mention: Mention }[] = [];

  for (const row of rows) {
    const { group, standing } = row;
    const unfit = noteRules(plan, owners, row, tally);
    const [rule] = plan.rules;
    if (rule && counts && standing === 'own') tally.own[rule.resource] = (tally.own[rule.resource] ?? 0) + group.count;
    if (rule && !standing) tally.ownerless += group.count;
    for (const { columns, template } of unfit) {
      const place = { table: plan.name, column: columns[0].name, placeholder: template, among: 'nobody' } as const;
      record(tally, { type: 'unfit', ...place, count: group.count, examples: group.example ? [group.example] : [] });
    }
    if (standing === 'own') continue;
    for (const mention of [...findIds(group), ...(values.get(group) ?? [])]) {
      const reader = mention.at && readerOf(row, mention);
      if (isCaseTwin(plan, mention)) found.push({ row, type: 'case', mention: { ...mention, longer: undefined } });
      else if (reader) tallyOf(tally, reader).longer ??= reader.type === 'tenant' ? mention.at : undefined;
      else if (searched.get(group)?.includes(mention.field)) found.push({ row, type: 'id', mention });
    }
  }

  const tenants = await tenantsAmong(scan, query, [...new Set(found.flatMap(({ mention }) => mention.longer ?? []))]);
  const recorded = new Map<Group, Set<Field>>();
  // A row counts once for each column, and by its least doubtful match.
  for (const { row, type, mention } of found.sort((a, b) => Number(!b.mention.longer) - Number(!a.mention.longer))) {
    const { group, standing } = row;
    const { field, placeholder, way, longer } = mention;
    const fields = recorded.get(group) ?? new Set();
    const isOwnersId = (id: string): boolean =>
      plan.fields.some(({ namesOwner, column }) => standing && namesOwner && group.cells.get(textCell(column)) === id);
    if (fields.has(field) || longer?.some((id) => tenants.has(id) || isOwnersId(id))) continue;
    recorded.set(group, longer ? fields : fields.add(field));
    const isUnread = field.isUnread && placeholder === '{tenant}' && !longer;
    const isOrdinary = type === 'id' && standing !== undefined && !isPlacing(field) && !isUnread;
    const linked = isOrdinary && standing === 'presumed' ? linkedIn(owners, row) : undefined;
    if (isOrdinary && !linked) continue;
    const owner = standing && !linked ? (isUnread ? 'unread' : 'others') : 'nobody';
    const among = plan.rules.length > 0 ? owner : 'declared';
    const { count, example } = group;
    const place = { table: plan.name, column: field.column.name };
    record(tally, {
      type,
      ...place,
      placeholder,
      among,
      way,
      longer,
      linked,
      count,
      examples: example ? [example] : [],
    });
  }
}
