import { wordsOf } from '../../stores/coverage/names.js';
import { parseTemplate } from '../../stores/shared/template.js';
import { isIdName } from '../../stores/sql/coverage/naming.js';
import { isNamedFor } from '../../stores/sql/names.js';
import type { Table } from '../../stores/sql/schema.js';

// What names say in Rails, Django, Laravel, Prisma and Go applications.

const anyOf = (words: string): RegExp => new RegExp(`(?:^| )(?:${words.replaceAll(' ', '|')})(?= |$)`);

const POINTER = anyOf(
  'last latest current default active selected preferred previous recent featured pinned favou?rite primary home ' +
    'original origin copied cloned forked merged referrer referring ' +
    '(?:last|current|default|active|original)(?:team|org|user|workspace|project|account|tenant)\\w*',
);
const ROLE = anyOf('parent child root source target from to related associated linked owner owning my');
const ACTOR = anyOf('\\w*edby by creator inviter reviewer approver assignee editor modifier updater');
const CREATOR = anyOf('created createdby creator uploaded uploadedby added');

const spaced = (name: string): string => wordsOf(name).join(' ');

/** As `last_org_id` does, it remembers something, and does not say whose the row is. */
export const isPointer = (column: string): boolean => POINTER.test(spaced(column));

/** As `updated_by` does, it says who did something to the row. */
export const isActor = (column: string): boolean => ACTOR.test(spaced(column));

export const isCreator = (column: string): boolean => CREATOR.test(spaced(column));

/** Whether a table or a column is named for users. */
export const isPerson = (name: string): boolean =>
  /(?:^| )(?:user(?: ?profile)?|person|people|uid)$/.test(spaced(name));

export const isIdLike = (column: string): boolean =>
  isIdName(column) || isActor(column) || /[a-z]{3}id$|(?:_pk|_fk|_ref|Ref|[Ii]dentifier)$/.test(column);

export const isSecret = (column: string): boolean => /(password|secret|token|digest|hash)$/i.test(column);

/** A catalog refuses a placeholder where it has no meaning. */
export const isPlainText = (text: string): boolean => parseTemplate(text).every(({ type }) => type === 'literal');

const ABBREVIATIONS = new Map(
  Object.entries({
    ...{ org: 'organization', organisation: 'organization', repo: 'repository', app: 'application' },
    ...{ env: 'environment', doc: 'document', msg: 'message', acct: 'account', proj: 'project', people: 'person' },
  }),
);
const TENANT_WORDS = /^(?:tenant|workspace|org|organi[sz]ation|account|company|team|site|realm)$/;

/** The same for both numbers of `status` and `cache`, and for `org` and `organisation`. */
function stem(words: readonly string[]): string {
  return words
    .map((word) => ABBREVIATIONS.get(word) ?? word)
    .join('')
    .replace(/(?:ie|y|e)$/, '')
    .replace(/s$/, '');
}

export interface Named {
  readonly table: Table;
  /** A weak name fits other things too, as `stripe_account_id` fits `accounts`. */
  readonly isStrong: boolean;
}

/** How many tables make a habit, such as the prefix that Django gives those of one application. */
const MIN_TABLES = 3;

export class TableNames {
  private readonly root: Table;
  /** By each ending of their names, with the words before it. */
  private readonly endings = new Map<string, { table: Table; prefix: readonly string[] }[]>();
  private readonly prefixes = new Map<string, number>();
  private readonly columnNames = new Map<string, number>();

  constructor(tables: readonly Table[], root: Table) {
    this.root = root;
    for (const table of tables) {
      const words = wordsOf(table.bareName);
      if (words[1]) this.prefixes.set(words[0] ?? '', (this.prefixes.get(words[0] ?? '') ?? 0) + 1);
      for (const name of table.columns.filter((each) => isIdLike(each.name)).map((each) => spaced(each.name))) {
        this.columnNames.set(name, (this.columnNames.get(name) ?? 0) + 1);
      }
      for (const n of words.keys()) {
        const ending = stem(words.slice(n));
        this.endings.set(ending, [...(this.endings.get(ending) ?? []), { table, prefix: words.slice(0, n) }]);
      }
    }
  }

  /** The tables that a column of `beside` may be named for, the likeliest first. */
  forColumn(column: string, beside: Table): Named[] {
    const words = wordsOf(column);
    const named = words.flatMap((_, n) => {
      const isQualified = words.slice(0, n).every((word) => ROLE.test(word) || POINTER.test(word));
      // `invoice_org_id` is the tenant of an invoice, and `stripe_org_id` is not.
      const isOfTable = n > 0 && this.endings.has(stem(words.slice(0, n)));
      const isKnown = (table: Table): boolean => isQualified || isActor(column) || (isOfTable && table === this.root);
      return this.called(words.slice(n), beside).map((each) => ({
        ...each,
        isStrong: each.isStrong && isKnown(each.table),
      }));
    });
    const exact = named.filter(({ table }) => table.schema === beside.schema && isNamedFor(column, table.bareName));
    const own = spaced(column) === 'parent' ? [{ table: beside, isStrong: true }] : [];
    const all = [...exact.map(({ table }) => ({ table, isStrong: true })), ...named, ...own];
    // In `linked_carts`, `linked_cart_id` is more likely a cart.
    return all.sort((a, b) => Number(a.table === beside) - Number(b.table === beside));
  }

  /** For a polymorphic type, such as `Billing::Invoice` or `App\Models\Invoice`. */
  forType(type: string, beside: Table): Named[] {
    const parts = type.split(/::|[.\\/]/);
    return parts.flatMap((_, n) => this.called(wordsOf(parts.slice(n).join('_')), beside));
  }

  /** Those with this name, alone or after a prefix. Only one that stands out from the others is strong. */
  called(words: readonly string[], beside: Table): Named[] {
    const ranked = (this.endings.get(stem(words)) ?? []).map(({ table, prefix }) => ({
      table,
      rank: 2 * this.rankOf(prefix, table, beside) + Number(table.schema !== beside.schema),
    }));
    ranked.sort((a, b) => a.rank - b.rank);
    const named = ranked.map(({ table, rank }, n) => ({
      table,
      isStrong: n === 0 && rank < 6 && rank !== ranked[1]?.rank,
    }));
    const isRoot = !named[0]?.isStrong && this.standsForRoot(words.join(''));
    return isRoot ? [{ table: this.root, isStrong: true }, ...named] : named;
  }

  private rankOf(prefix: readonly string[], table: Table, beside: Table): number {
    const [first] = prefix;
    if (!first) return 0;
    // `team_users` joins two things, and is neither.
    const isJoin = table.columns.filter(({ name }) => [first, wordsOf(table.bareName).at(-1)].includes(spaced(name)));
    if (isJoin.length > 1) return 3;
    const words = wordsOf(beside.bareName);
    if (table !== beside && prefix.every((word, n) => word === words[n])) return 1;
    return prefix.length === 1 && (first === 'auth' || (this.prefixes.get(first) ?? 0) >= MIN_TABLES) ? 2 : 3;
  }

  /** A word for a tenant that names no table means the root, if it is `tenant` or many tables use it. */
  private standsForRoot(name: string): boolean {
    if (name === 'tenant') return true;
    if (!TENANT_WORDS.test(name) || this.endings.has(stem([name]))) return false;
    return (this.columnNames.get(name) ?? 0) >= MIN_TABLES;
  }
}
