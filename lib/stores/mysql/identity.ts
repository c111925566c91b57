import type { RowId } from '../sql/rows.js';
import type { Index } from '../sql/schema.js';
import { all, type Condition, columnOf, type Expression, quoted, some } from '../sql/sql.js';
import type { MysqlColumn } from './comparison.js';
import { literal } from './literals.js';

export interface MysqlIndex extends Index {
  readonly name: string;
}

/** How a table's rows are told apart and put in order. InnoDB shows no row address. */
export interface Identity {
  /** Undefined where there is no key. Rows that are alike in every column then have one id. */
  readonly key?: MysqlIndex;
  /** Follows the table's alias, so that a statement reads and locks only the rows whose ids it names. */
  readonly hint: string;
  /** Give the parts of an id. */
  readonly parts: readonly Expression[];
  readonly order: Expression;
  /** Never NULL. */
  includes(ids: readonly RowId[]): Condition;
  /** The same, by an index if there is one. */
  finds(ids: readonly RowId[]): Condition;
  /** Compares a row's place in the order. */
  is(operator: '>' | '<=', id: RowId): Condition;
}

interface Part {
  readonly name: string;
  readonly read: Expression;
  literal(read: RowId[number] | undefined): string;
}

function partsOf(columns: readonly MysqlColumn[], names: readonly (string | null | undefined)[]): Part[] {
  return names.flatMap((name) => {
    const key = columns.find((column) => column.name === name)?.dataType.key;
    if (!name || !key) return [];
    return { name, read: (alias) => key.read(columnOf(alias, name)), literal: (read) => key.literal(String(read)) };
  });
}

function byKey(key: MysqlIndex, parts: readonly Part[]): Identity {
  const order: Expression = (alias) => parts.map(({ name }) => columnOf(alias, name)).join(', ');
  const [only] = parts.length === 1 ? parts : [];
  const tupleOf = (id: RowId): string =>
    only ? only.literal(id[0]) : `(${parts.map((part, n) => part.literal(id[n])).join(', ')})`;
  const includes: Identity['includes'] = (ids) => (alias, bind) =>
    `(${order(alias, bind)}) IN (${ids.map(tupleOf).join(', ')})`;
  return {
    ...{ key, order, includes, finds: includes },
    hint: `FORCE INDEX (${quoted(key.name)})`,
    parts: parts.map(({ read }) => read),
    // Spelt out, because no index serves a comparison of rows.
    is: (operator, id) => (alias) => {
      const test = (part: Part, how: string): string =>
        `${columnOf(alias, part.name)} ${how} ${part.literal(id[parts.indexOf(part)])}`;
      const cases = parts.map((part, n) => [
        ...parts.slice(0, n).map((earlier) => test(earlier, '=')),
        test(part, n === parts.length - 1 ? operator : operator.charAt(0)),
      ]);
      return `(${cases.map((tests) => tests.join(' AND ')).join(' OR ')})`;
    },
  };
}

/** An id is a digest of the row, and then the values by which an index can find it. */
function byDigest(columns: readonly MysqlColumn[], indexed: readonly Part[]): Identity {
  const digest: Expression = (alias) => {
    const cells = columns.map(({ name }) => `COALESCE(SHA2(CAST(${columnOf(alias, name)} AS BINARY), 256), '')`);
    return `LEFT(SHA2(CONCAT_WS(',', ${cells.join(', ')}), 256), 32)`;
  };
  const distinct = (ids: readonly RowId[], n: number): RowId => [...new Set(ids.map((id) => id[n] ?? null))];
  const includes: Identity['includes'] = (ids) => (alias, bind) =>
    `${digest(alias, bind)} IN (${literal(distinct(ids, 0))})`;
  const holds = (part: Part, values: RowId): Condition => {
    const list = values.flatMap((value) => (value === null ? [] : part.literal(value))).join(', ');
    const tests = [...(list ? [`IN (${list})`] : []), ...(values.includes(null) ? ['IS NULL'] : [])];
    return some(tests.map((test) => (alias) => `${columnOf(alias, part.name)} ${test}`));
  };
  return {
    ...{ hint: '', order: digest, includes },
    parts: [digest, ...indexed.map(({ read }) => read)],
    finds: (ids) => all(...indexed.map((part, n) => holds(part, distinct(ids, n + 1))), includes(ids)),
    is:
      (operator, [id]) =>
      (alias, bind) =>
        `${digest(alias, bind)} ${operator} ${literal(id)}`,
  };
}

export function identityOf(columns: readonly MysqlColumn[], indexes: readonly MysqlIndex[]): Identity {
  const required = columns.filter(({ notNull }) => notNull);
  const key = [...indexes.filter(({ primary }) => primary), ...indexes].find(
    (index) => index.unique && partsOf(required, index.columns).length === index.columns.length,
  );
  if (key) return byKey(key, partsOf(required, key.columns));
  return byDigest(columns, partsOf(columns, [...new Set(indexes.map((index) => index.columns[0]))]));
}
