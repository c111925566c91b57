import { isCommonId } from '../../coverage/common-ids.js';
import type { Query } from '../sql.js';
import { type Group, ruleName, textCell } from './cells.js';
import { idMentionFinder, type Mention, valueMentions } from './mentions.js';
import { type Claims, isInScope, linkValueIn, Owners, type Standing, standingOf } from './owners.js';
import {
  DETACHED_CELL,
  type Field,
  holdsMembers,
  overwrittenCell,
  type Scan,
  type TablePlan,
  typeTestOf,
} from './plan.js';
import { isDirect, type Rule } from './rules.js';
import { isFullSample, type RuleTally, record, type Sighting, type Tally } from './tally.js';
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
  /** Only links find it, and it stays because another tenant has their values too. */
  readonly isShared: boolean;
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

/** `global` and `*` say that a row is no tenant's, and are no sign of a wrong template. */
function isSentinel(text: string): boolean {
  const word = /^[^\p{L}\p{N}]*(\p{L}*)[^\p{L}\p{N}]*$/u.exec(text)?.[1];
  return word !== undefined && isCommonId(word, new Set());
}

/** The rule is right to leave out a row that is about another kind of thing. */
function isOfOtherType({ naming }: Scan, rule: Rule, { cells }: Group): boolean {
  const [column, wanted] = typeTestOf(rule) ?? [];
  const type = column && cells.get(textCell(column));
  return type !== undefined && naming.areDifferentTypes(type, String(wanted), rule.table);
}

/** Notes what the rows show of each rule. Returns the rules that have a column to read, and find no tenant's id in it. */
function noteRules(
  scan: Scan,
  plan: TablePlan,
  owners: Owners,
  { group, claims, standing }: Judged,
  tally: Tally,
): Rule[] {
  return plan.rules.filter((rule) => {
    const seen = tallyOf(tally, rule);
    const [key] = owners.keysIn(rule, group);
    if (key === undefined) {
      const isFilled = rule.columns.every((column) => group.cells.has(textCell(column)));
      const isExcluded = !standing && isFilled && !isInScope(rule, group) && !isOfOtherType(scan, rule, group);
      if (isExcluded) seen.excluded = (seen.excluded ?? 0) + group.count;
      return false;
    }
    if (standing && standing !== 'presumed') seen.isBorneOut = true;
    // What an earlier job overwrote has lost its source.
    else if (!group.cells.has(overwrittenCell(rule))) seen.stray = (seen.stray ?? 0) + group.count;
    const value = claims.get(rule) === 'presumed' && !rule.source && linkValueIn(rule, key);
    const { sample = [] } = seen;
    if (value && !isFullSample(sample)) {
      seen.sample = [...new Set([...sample, value])];
    }
    const fitsNobody = isDirect(rule) || (rule.type === 'link' && !linkValueIn(rule, key));
    return !standing && fitsNobody && !rule.detachedTo && !isSentinel(key);
  });
}

/** The fields in which something of the tenant's is a finding. */
function searchedIn({ search }: Scan, { fields, rules }: TablePlan, row: Judged): readonly Field[] {
  const { claims, standing, isExempt, isShared } = row;
  if (isExempt && !isShared) return [];
  if (!standing) return fields;
  // A row that only links find, such as a user's, may have been shared until the erase.
  const wasMaybeShared = search.hasErased && ![...claims.keys()].some(isDirect);
  if (wasMaybeShared) return [];
  const isRead = ({ column }: Field): boolean => rules.some(({ columns }) => columns.includes(column));
  if (isShared) return fields.filter((field) => field.isUnread || (field.isKey && !isRead(field)));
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

/** The rule reads one of the tenant's ids as another tenant's, since its template names a different one. */
function isSwapped({ template }: Rule, { placeholder, longer, isCommon }: Mention): boolean {
  const spellings = [placeholder, placeholder.replace('}', '|')];
  return !longer && !isCommon && !spellings.some((each) => template.includes(each));
}

/** A shared row may have the id inside its key, as in an address. */
const isPartOfText = ({ at }: Mention): boolean => at !== undefined && at.end - at.start < at.text.length;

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
  // Where there are generations, a row that links lead to may be kept for that reason.
  const mayShare = !owners.hasGivenUp && !scan.rules.all.some(({ generation }) => generation);
  const rows = groups.map((group, n): Judged => {
    const claims = allClaims[n] ?? new Map();
    const standing = standingBy(plan.rules, claims);
    return {
      group,
      claims,
      standing,
      isExempt: standing === 'own' || standing === 'kept' || group.cells.has(DETACHED_CELL),
      isShared:
        mayShare &&
        standing === 'kept' &&
        [...claims].every(([rule, said]) => said === 'others' || !(rule.keeps || isDirect(rule))),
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
  if (owners.hasGivenUp) tally.isUntraced = true;
  const findIds = idMentionFinder(plan);
  const counts = isCountable(scan, plan);
  const found: {
    readonly row: Judged;
    readonly type: Sighting['type'];
    readonly mention: Mention;
    readonly among?: 'swapped';
  }[] = [];
  const where = { table: plan.name, resource: plan.rules[0]?.resource };

  for (const row of rows) {
    const { group, standing } = row;
    const unfit = noteRules(scan, plan, owners, row, tally);
    const [rule] = plan.rules;
    if (rule && counts && standing === 'own') tally.own[rule.resource] = (tally.own[rule.resource] ?? 0) + group.count;
    if (rule && !standing) tally.ownerless += group.count;
    for (const { columns, template } of unfit) {
      const place = { ...where, column: columns[0].name, placeholder: template, among: 'nobody' } as const;
      record(tally, { type: 'unfit', ...place, count: group.count, examples: group.example ? [group.example] : [] });
    }
    if (standing === 'own') continue;
    for (const mention of [...findIds(group), ...(values.get(group) ?? [])]) {
      const reader = mention.at && readerOf(row, mention);
      if (isCaseTwin(plan, mention)) found.push({ row, type: 'case', mention: { ...mention, longer: undefined } });
      else if (reader && isSwapped(reader, mention)) found.push({ row, type: 'id', mention, among: 'swapped' });
      else if (reader) tallyOf(tally, reader).longer ??= reader.type === 'tenant' ? mention.at : undefined;
      else if (row.isShared && isPartOfText(mention)) continue;
      else if (searched.get(group)?.includes(mention.field)) found.push({ row, type: 'id', mention });
    }
  }

  const tenants = await tenantsAmong(scan, query, [...new Set(found.flatMap(({ mention }) => mention.longer ?? []))]);
  const recorded = new Map<Group, Set<Field>>();
  // A row counts once for each column, and by its least doubtful match.
  for (const { row, type, mention, among: swapped } of found.sort(
    (a, b) => Number(!b.mention.longer) - Number(!a.mention.longer),
  )) {
    const { group, standing } = row;
    const { field, placeholder, way, longer } = mention;
    const fields = recorded.get(group) ?? new Set();
    const isOwnersId = (id: string): boolean =>
      plan.fields.some(({ namesOwner, column }) => standing && namesOwner && group.cells.get(textCell(column)) === id);
    if (fields.has(field) || longer?.some((id) => tenants.has(id) || isOwnersId(id))) continue;
    recorded.set(group, longer ? fields : fields.add(field));
    const isUnread = field.isUnread && placeholder === '{tenant}' && !longer;
    const isOrdinary = type === 'id' && !swapped && standing !== undefined && !isPlacing(field) && !isUnread;
    const linked = isOrdinary && standing === 'presumed' ? linkedIn(owners, row) : undefined;
    if (isOrdinary && !linked) continue;
    const owner = standing && !linked ? (isUnread ? 'unread' : 'others') : 'nobody';
    const among = swapped ?? (plan.rules.length > 0 ? owner : 'declared');
    const { count, example } = group;
    const place = { ...where, column: field.column.name };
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
