import type { Table } from '../schema.js';
import { all, type Condition, not, some } from '../sql.js';
import { haveValues, isPresent } from './cells.js';
import { isDirect, namesTenant, type Rule, type Rules } from './rules.js';
import type { Searching } from './searching.js';

// What the server can say by itself of whose a row is. It need not send the rows that it accounts for.

interface Vouching {
  readonly rules: Rules;
  readonly searching: Searching;
}

/** How many links the server follows from one row. */
const MAX_LOOKUPS = 3;

/** The rule's columns are filled in, in a row that its `where` admits. */
export function isFilled({ columns, where }: Rule): Condition {
  const tests = columns.map((column): Condition => {
    return column.idType === 'text' ? (t, bind) => `${column.text(t, bind)} <> ''` : isPresent(column);
  });
  return all(haveValues(where), ...tests);
}

/** Whether each row that fills the rule's columns in is some tenant's, or is reported in the table that it refers to. */
function isDecisive(rules: Rules, { type, source, keeps }: Rule, below: readonly Table[] = []): boolean {
  if (keeps || type !== 'through') return !keeps && type !== 'link';
  if (!source || below.includes(source.table)) return false;
  const isAlwaysFilled = ({ columns, where }: Rule): boolean => where.length === 0 && columns.every((c) => c.notNull);
  return rules
    .owning(source.table)
    .some((rule) => isAlwaysFilled(rule) && isDecisive(rules, rule, [...below, source.table]));
}

function isSomeones(rule: Rule): Condition {
  const [column] = rule.columns;
  if (!rule.pattern || column.idType !== 'text') return isFilled(rule);
  return all(haveValues(rule.where), column.matches(rule.pattern.source));
}

/** A row names another tenant. Undefined if the table's rows name none. */
export function namesOthers({ rules, searching }: Vouching, table: Table): Condition | undefined {
  const tests = rules
    .owning(table)
    .filter(isDirect)
    .map((rule) => {
      const { own, columns } = rule;
      const isOwn: Condition = (t, bind) => `${searching.text(columns[0])(t, bind)} = ${bind(own)}`;
      // A number may be written with a fraction, as 7.0.
      const isEqual =
        own === undefined ? [] : [isOwn, ...(columns[0].idType === 'integer' ? [columns[0].equals(own)] : [])];
      return all(not(some(isEqual)), isSomeones(rule));
    });
  return tests.length > 0 ? some(tests) : undefined;
}

function isOthers(vouching: Vouching, table: Table, depth: number): Condition | undefined {
  if (vouching.rules.broken.has(table)) return undefined;
  const [only, ...more] = vouching.rules.owning(table);
  const direct = namesOthers(vouching, table);
  return direct ?? (only && more.length === 0 ? hasOthersSource(vouching, only, depth + 1) : undefined);
}

/** The first source row that holds the rule's value is another tenant's. Undefined unless an index finds that row. */
function hasOthersSource(vouching: Vouching, rule: Rule, depth: number): Condition | undefined {
  const { source, keeps, template, around, where } = rule;
  const { searching } = vouching;
  const [[column, ...more], [key] = []] = [rule.columns, source?.columns];
  if (!source || !key || keeps || more.length > 0 || depth === MAX_LOOKUPS) return undefined;
  if (namesTenant(template) || around?.before || around?.after) return undefined;
  const { family, indexes } = source.table;
  if (family.length > 1 || !indexes.some((index) => !index.isSpecial && index.columns[0] === key.name))
    return undefined;
  const [finds, isTheirs] = [searching.firstWith(source.table, key, column), isOthers(vouching, source.table, depth)];
  if (!finds || !isTheirs) return undefined;
  const s = `source${depth}`;
  // The index may hold two spellings equal.
  const isSame: Condition = (t, bind) => `${key.text(s, bind)} = ${column.text(t, bind)}`;
  return all(
    haveValues(where),
    (t, bind) => `(SELECT ${key.idType === 'text' ? isSame(t, bind) : 'TRUE'} AND ${isTheirs(s, bind)}
      FROM ${source.table.sql} ${s} WHERE ${finds(s, t)} LIMIT 1)`,
  );
}

/** Some rule gives the row to a tenant. One that a link gives to the closing tenant is left to be judged. */
export function isAccountedFor(vouching: Vouching, rules: readonly Rule[]): Condition {
  const decisive = rules.filter((rule) => isDecisive(vouching.rules, rule));
  const linked = rules.flatMap((rule) => (decisive.includes(rule) ? [] : (hasOthersSource(vouching, rule, 0) ?? [])));
  return some([...decisive.map(isSomeones), ...linked]);
}
