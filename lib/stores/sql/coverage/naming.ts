import type { Search, SoughtId, SoughtLink } from '../../coverage/coverage.js';
import { nameOf, wordsOf } from '../../coverage/names.js';
import type { Table } from '../schema.js';
import { primaryKeyOf } from './cells.js';
import type { Rules } from './rules.js';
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

export const hasMeaning = ({ ids, links, tables }: Meaning): boolean => ids.length + links.length + tables.length > 0;

export class Naming {
  private readonly search: Search;
  private readonly rules: Rules;
  private readonly tables = new Map<string, Table[]>();

  constructor(search: Search, rules: Rules, tables: readonly Table[]) {
    this.search = search;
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

  /** For the value of a polymorphic pair's type, such as `Billing::Invoice`. Undefined if nothing is called that. */
  ofType(type: string, beside: Table): Meaning | undefined {
    return this.ofFirstKnown([nameOf(type), nameOf(type.split(/[:.\\/]/).at(-1) ?? '')], beside);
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
          this.search.ids.length > 0 && this.rules.owning(table).length > 0 && primaryKeyOf(table).length === 1,
      );
      return { ids, links, tables };
    }
    return undefined;
  }
}
