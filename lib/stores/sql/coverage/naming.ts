import type { Search, SoughtId, SoughtLink } from '../../coverage/coverage.js';
import { nameOf, wordsOf } from '../../coverage/names.js';
import { type Column, type ForeignKey, keyColumnOf, type Schema, type Table } from '../schema.js';
import { isDirect, type Rules } from './rules.js';
import type { Content } from './searching.js';

// Integer ids collide between tables, so only a name can say what such a value stands for.

export interface Meaning {
  readonly ids: readonly SoughtId[];
  readonly links: readonly SoughtLink[];
  /** Catalogued tables whose primary key it may hold. */
  readonly tables: readonly Table[];
}

export const NO_MEANING: Meaning = { ids: [], links: [], tables: [] };

const ID_ENDING = /(?:(?:^|[^a-z])(?:uu|gu)?ids?|[a-z](?:Uu|Gu)?[Ii][Dd]s?|_(?:key|slug)|[a-z](?:Key|Slug)|IDS?)$/;

export const isIdName = (name: string): boolean => ID_ENDING.test(name);

const lastNameOf = (type: string): string => nameOf(type.split(/[:.\\/]/).at(-1) ?? '');

export const hasMeaning = ({ ids, links, tables }: Meaning): boolean => ids.length + links.length + tables.length > 0;

type End = readonly [Table, Column];

export class Naming {
  private readonly search: Search;
  private readonly rules: Rules;
  private readonly foreignKeys: readonly ForeignKey[];
  private readonly tables = new Map<string, Table[]>();

  constructor(search: Search, rules: Rules, { tables, foreignKeys }: Schema) {
    this.search = search;
    this.foreignKeys = foreignKeys;
    this.rules = rules;
    for (const table of tables) {
      const name = nameOf(table.bareName);
      const alike = this.tables.get(name) ?? [];
      alike.push(table);
      this.tables.set(name, alike);
    }
  }

  /** What a field may be named for, if it holds linked values or keys. */
  valueNames(): string[] {
    const tables = this.rules.all.map(({ table }) => nameOf(table.bareName));
    return [...new Set([...tables, ...this.search.links.flatMap(({ names }) => names)])].filter(Boolean);
  }

  /** The longest name wins: `plan_feature_id` is for `plan_features`, if there is such a table, and not for `features`. */
  ofField(name: string, content: Content, beside: Table): Meaning {
    const isId = isIdName(name);
    // `max_users` is a count.
    if (!isId && content !== 'list' && !name.toLowerCase().endsWith(wordsOf(name).at(-1) ?? '')) return NO_MEANING;
    const words = wordsOf(name);
    const names = !isId && content === 'integer' ? [words.join('')] : words.map((_, n) => words.slice(n).join(''));
    const meaning = this.ofFirstKnown(names, beside) ?? NO_MEANING;
    return isId ? meaning : { ...meaning, tables: [] };
  }

  /** The tenant's ids that a column is for. A foreign key says so more surely than a name does. */
  idsIn(table: Table, column: Column, content: Content, below: readonly Table[] = []): readonly SoughtId[] {
    const known = [[table, column] as const, ...this.across(table, column, 'child')].flatMap((end) =>
      this.idsRead(end),
    );
    if (known.length > 0) return known;
    const [parent] = this.across(table, column, 'parent').filter(([each]) => this.rules.of(each).length > 0);
    if (parent && !below.includes(table)) return this.idsIn(...parent, content, [...below, table]);
    // The key of a declared table such as `orgs`, unless the catalog has the real one.
    const namesakes = column === keyColumnOf(table) ? (this.tables.get(nameOf(table.bareName)) ?? []) : [];
    const isListOfIds = namesakes.length > 0 && namesakes.every((each) => this.rules.of(each).length === 0);
    const byTable = isListOfIds ? this.search.ids.filter(({ names }) => names.includes(nameOf(table.bareName))) : [];
    return [...byTable, ...this.ofField(column.name, content, table).ids];
  }

  /** Those that a rule reads as all of the column, in every row. */
  private idsRead([table, { name }]: End): SoughtId[] {
    const templates = this.rules
      .of(table)
      .flatMap((rule) => (isDirect(rule) && rule.columns[0].name === name && !rule.where[0] ? rule.template : []));
    return this.search.ids.filter(({ placeholder }) => templates.includes(placeholder));
  }

  /** The columns that foreign keys pair with this one. */
  private across(table: Table, { name }: Column, to: 'child' | 'parent'): End[] {
    return this.foreignKeys.flatMap((key) => {
      const { family, columns } = key[to === 'child' ? 'parent' : 'child'];
      const far = family.includes(table) && key[to].columns[columns.findIndex((each) => each.name === name)];
      return far ? [[key[to].table, far] as const] : [];
    });
  }

  /** Whether two values of a polymorphic pair's type are the names of different things. */
  areDifferentTypes(a: string, b: string, beside: Table): boolean {
    const isKnown = (type: string): boolean => this.ofType(type, beside) !== undefined;
    return isKnown(a) && isKnown(b) && lastNameOf(a) !== lastNameOf(b);
  }

  /** For the value of a polymorphic pair's type, such as `Billing::Invoice`. Undefined if nothing is called that. */
  ofType(type: string, beside: Table): Meaning | undefined {
    return this.ofFirstKnown([nameOf(type), lastNameOf(type)], beside);
  }

  private ofFirstKnown(names: readonly string[], beside: Table): Meaning | undefined {
    for (const name of names.filter(Boolean)) {
      const ids = this.search.ids.filter((id) => id.names.includes(name));
      const links = this.search.links.filter((link) => link.names.includes(name));
      const named = this.tables.get(name) ?? [];
      if (ids.length + links.length + named.length === 0) continue;
      const near = named.filter(({ schema }) => schema === beside.schema);
      const tables = (near.length > 0 ? near : named).filter(
        (table) =>
          this.search.ids.length > 0 && this.rules.owning(table).length > 0 && keyColumnOf(table) !== undefined,
      );
      return { ids, links, tables };
    }
    return undefined;
  }
}
