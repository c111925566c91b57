import type { StoreContext } from '../../store.js';
import type { SqlConfig } from '../config.js';
import type { Column, Table } from '../schema.js';
import { all, type Condition, not, type Query } from '../sql.js';
import { type Group, membersOf, readGroups, ruleCells, scopeCell, textCell, textCells } from './cells.js';
import { isDirect, namesTenant, type Rule, type Rules, type Source } from './rules.js';
import type { Searching } from './searching.js';
import { namesOthers } from './vouching.js';

/**
 * Whose one rule says a row is. `kept` is for a row that has to do with the tenant and yet stays, as a shared one or
 * another generation's does. `presumed` is for a link's value that only another store could vouch for.
 */
export type Standing = 'own' | 'kept' | 'others' | 'presumed';

/** For one group of rows: the rules that give it to anyone. */
export type Claims = Map<Rule, Standing>;

/** Links may loop. A row that takes more than this to trace is not judged. */
const MAX_DEPTH = 12;
const MAX_LOOKUPS = 200;
const MAX_SOURCE_ROWS = 200_000;

export function standingOf(standings: Iterable<Standing>): Standing | undefined {
  const said = new Set(standings);
  if (said.has('kept') || (said.has('own') && said.has('others'))) return 'kept';
  return (['own', 'others', 'presumed'] as const).find((standing) => said.has(standing));
}

export const isInScope = (rule: Rule, { cells }: Group): boolean =>
  rule.where.length === 0 || cells.has(scopeCell(rule));

/** The link's value in a column's text, if that is one of this tenant's or names no tenant. */
export function linkValueIn({ around }: Rule, text: string): string | undefined {
  if (!around || !text.startsWith(around.before) || !text.endsWith(around.after)) return undefined;
  return text.slice(around.before.length, text.length - around.after.length) || undefined;
}

/** Says whose rows are, by following each of their values up to a row that names a tenant. It serves one page. */
export class Owners {
  private readonly context: StoreContext<SqlConfig>;
  private readonly searching: Searching;
  private readonly rules: Rules;
  private readonly query: Query;
  private readonly signal: AbortSignal;
  private lookups = 0;
  /** It has called some row `kept` because a bound was reached. */
  hasGivenUp = false;

  constructor(
    { context, searching, rules }: { context: StoreContext<SqlConfig>; searching: Searching; rules: Rules },
    query: Query,
    signal: AbortSignal,
  ) {
    this.context = context;
    this.searching = searching;
    this.rules = rules;
    this.query = query;
    this.signal = signal;
  }

  /** The groups must have been read with the `ruleCells` of these rules. */
  async claims(rules: readonly Rule[], groups: readonly Group[], depth = 0): Promise<Claims[]> {
    const claims = groups.map((): Claims => new Map());
    for (const rule of rules.toSorted((a, b) => this.distance(a) - this.distance(b))) {
      if (depth === 0) this.lookups = 0;
      // One answer is enough for a row further up, and so is the tenant's own id.
      const isSettled = (each: Claims | undefined): boolean =>
        [...(each ?? [])].some(([by, standing]) => depth > 0 || (by.type === 'tenant' && standing === 'own'));
      const keys = groups.map((group, n) => (!isDirect(rule) && isSettled(claims[n]) ? [] : this.keysIn(rule, group)));
      const judge = isDirect(rule) ? this.direct(rule) : await this.linked(rule, keys.flat(), depth);
      for (const [n, group] of groups.entries()) {
        const standings = (keys[n] ?? []).flatMap((key) => judge(key, group) ?? []);
        const standing = standingOf(standings);
        if (standing) claims[n]?.set(rule, standing);
      }
    }
    return claims;
  }

  /** Those of `keys` that are the primary keys of the tenant's own rows. */
  async ownKeys(table: Table, column: Column, keys: readonly string[]): Promise<Set<string>> {
    const isOthers = namesOthers({ rules: this.rules, searching: this.searching }, table);
    const traced = await this.trace({ table, columns: [column] }, keys, 0, isOthers && not(isOthers));
    return new Set(keys.filter((key) => traced(key) === 'own'));
  }

  /** What the rule reads in a row: its column's text, each member of a list, or a composite key as one text. */
  keysIn(rule: Rule, group: Group): string[] {
    const key = isInScope(rule, group) ? this.keyIn(rule.columns, group) : undefined;
    if (key === undefined) return [];
    if (!rule.isMember) return [key];
    return key.startsWith('[') ? membersOf(key) : [];
  }

  private keyIn(columns: readonly Column[], { cells }: Group): string | undefined {
    const texts = columns.map((column) => {
      const text = cells.get(textCell(column));
      return this.searching.contentOf(column) === 'integer' ? text?.replace(/\.0+$/, '') : text;
    });
    return texts.includes(undefined) ? undefined : texts.join('\0');
  }

  /** The rules that are likeliest to settle a row come first. */
  private distance(rule: Rule): number {
    if (isDirect(rule)) return 0;
    if (!rule.source || this.rules.owning(rule.source.table).some(isDirect)) return 1;
    return rule.source.table === rule.table ? 3 : 2;
  }

  private direct({ own, pattern, generation, columns }: Rule): (key: string, group: Group) => Standing | undefined {
    const isText = !['integer', 'uuid'].includes(this.searching.contentOf(columns[0]) ?? '');
    return (key, { cells }) => {
      if (key !== own) return isText && pattern?.test(key) === false ? undefined : 'others';
      const stated = generation && (cells.get(textCell(generation)) ?? '1');
      return !stated || stated === String(this.context.subject.generation) ? 'own' : 'kept';
    };
  }

  private async linked(rule: Rule, keys: string[], depth: number): Promise<(key: string) => Standing | undefined> {
    const { source, resource, way, pattern, template } = rule;
    if (source && rule.type === 'through') return this.trace(source, [...new Set(keys)], depth + 1);
    const values = [...new Set(keys.flatMap((key) => linkValueIn(rule, key) ?? []))];
    const isScoped = namesTenant(template);
    const traced = source && !isScoped ? await this.trace(source, values, depth + 1) : (): undefined => undefined;
    // The tenant's source rows may be gone, so the values that the job collected decide what is its own.
    const among = async (which: 'found' | 'own', asked: string[]): Promise<ReadonlySet<string>> =>
      asked.length > 0 ? this.context.links[which](resource, way).has(asked, this.signal) : new Set();
    const unclaimed = values.filter((value) => traced(value) !== 'others');
    const found = await among('found', unclaimed);
    const own = await among('own', [...found]);
    return (key) => {
      const value = linkValueIn(rule, key);
      if (value === undefined) return isScoped && pattern?.test(key) ? 'others' : undefined;
      const standing = traced(value);
      if (found.has(value)) return own.has(value) && standing !== 'kept' ? 'own' : 'kept';
      if (!source && !isScoped) return 'presumed';
      return standing === 'own' ? 'kept' : standing;
    };
  }

  /** Whose the rows are that hold each key. With a `resource`, only that one's rows are the tenant's own. */
  private async trace(
    { table, columns, resource }: Omit<Source, 'resource'> & { readonly resource?: string },
    keys: readonly string[],
    depth: number,
    filter?: Condition,
  ): Promise<(key: string) => Standing | undefined> {
    if (keys.length === 0) return () => undefined;
    const giveUp = (): Standing => {
      this.hasGivenUp = true;
      return 'kept';
    };
    if (this.rules.broken.has(table) || depth > MAX_DEPTH || ++this.lookups > MAX_LOOKUPS) return giveUp;
    const rules = this.rules.owning(table);
    const holds = columns.map((column, n) =>
      column.equalsAny(columns.length === 1 ? keys : [...new Set(keys.map((key) => key.split('\0')[n] ?? ''))]),
    );
    const cells = new Map([...ruleCells(this.searching, rules), ...textCells(this.searching, columns)]);
    const reading = { from: table.sql, where: all(...holds, filter), cells, limit: MAX_SOURCE_ROWS };
    const groups = await readGroups(this.query, reading);
    const claims = await this.claims(rules, groups, depth);

    const [exact, folded] = [new Map<string, Standing[]>(), new Map<string, Standing[]>()];
    const fold = (key: string): string => key.toLowerCase().trimEnd();
    // Where letter case counts, a key that the filter left out must not be taken for one that is spelt nearly alike.
    const folds = !filter || columns.some(({ idType, isLoose }) => isLoose || idType !== 'text');
    for (const [n, group] of groups.entries()) {
      const key = this.keyIn(columns, group) ?? '';
      const standings = [...(claims[n] ?? [])]
        .filter(([rule, standing]) => standing !== 'own' || (resource ?? rule.resource) === rule.resource)
        .map(([, standing]) => standing);
      exact.set(key, [...new Set([...(exact.get(key) ?? []), ...standings])]);
      if (folds) folded.set(fold(key), standings);
    }
    const isCut = groups.reduce((sum, { count }) => sum + count, 0) === MAX_SOURCE_ROWS;
    // A foreign key may hold two spellings equal.
    return (key) => standingOf(exact.get(key) ?? folded.get(fold(key)) ?? (isCut ? [giveUp()] : []));
  }
}
