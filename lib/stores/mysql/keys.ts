import type { KeyText } from '../sql/dialect.js';
import type { ForeignKey, KeyEnd, Reference } from '../sql/schema.js';
import { columnOf, type Expression } from '../sql/sql.js';
import type { MysqlColumn } from './comparison.js';
import { toText } from './literals.js';

/** The value, or the values in hex with commas between. */
function textOf({ columns }: KeyEnd): Expression {
  return (alias, bind) => {
    const parts = columns.map(({ text }) => text(alias, bind));
    return parts.length === 1 ? parts.join('') : `CONCAT_WS(',', ${parts.map((part) => `HEX(${part})`).join(', ')})`;
  };
}

function namesOneRow({ table, columns }: KeyEnd): boolean {
  return table.indexes.some(
    (index) => index.unique && index.columns.every((name) => columns.some((column) => column.name === name)),
  );
}

/** A foreign key lets 'ADA' refer to 'ada'. No function gives one spelling for both, so the parent's is read. */
function childText(reference: Reference | ForeignKey): Expression {
  const { child, parent } = reference;
  const own = textOf(child);
  const isCollated = (child.columns as readonly MysqlColumn[]).some(({ charset }) => charset !== null);
  if (!isCollated || !('joins' in reference) || !parent.table.readable || !namesOneRow(parent)) return own;
  return (alias, bind) => `COALESCE(
    (SELECT ${textOf(parent)('referenced', bind)} FROM ${parent.from} referenced WHERE ${reference.joins(alias, 'referenced')}),
    ${own(alias, bind)})`;
}

export function keyText(reference: Reference, end: keyof Reference, prefix: string): KeyText {
  const columns = reference[end].columns as readonly MysqlColumn[];
  const text = end === 'child' ? childText(reference) : textOf(reference.parent);
  return {
    text: (alias, bind) => `CAST(CONCAT(${bind(prefix)}, ${text(alias, bind)}) AS BINARY)`,
    finds(keys) {
      const [only, ...more] = columns;
      if (only && more.length === 0) return only.equalsAny(keys);
      const tuples = keys.flatMap((key) => {
        const parts = key.split(',').map((hex, n) => columns[n]?.dataType.literal(toText(Buffer.from(hex, 'hex'))));
        return parts.includes(undefined) ? [] : `(${parts.join(', ')})`;
      });
      const row = (alias: string): string => columns.map(({ name }) => columnOf(alias, name)).join(', ');
      return (alias) => (tuples.length > 0 ? `(${row(alias)}) IN (${tuples.join(', ')})` : 'FALSE');
    },
  };
}
