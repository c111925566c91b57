import type { KeyText } from '../sql/dialect.js';
import type { Column, Reference } from '../sql/schema.js';
import { type Condition, columnOf } from '../sql/sql.js';
import { canHold, operatorOf, type PostgresColumn, typeOf } from './comparison.js';

/** One spelling for all the values that a foreign key holds equal. */
function keyPart(alias: string, name: string, referenced: Column | undefined): string {
  if (referenced?.type === 'citext') return `lower(${columnOf(alias, name)}::text)`;
  if (referenced?.type === 'numeric') return `trim_scale(${columnOf(alias, name)}::numeric)::text`;
  return `${columnOf(alias, name)}::text`;
}

function hasAnyKey(columns: readonly PostgresColumn[], keys: readonly (readonly string[])[]): Condition {
  const held = keys.filter((key) => columns.every((column, n) => canHold(column, key[n] ?? '\0')));
  const lists = columns.map((column, n) => ({ column, name: `c${n}`, texts: held.map((key) => key[n]) }));
  return (alias, bind) => `EXISTS (
    SELECT FROM unnest(${lists.map(({ column, texts }) => `${bind(texts)}::${typeOf(column)}[]`).join(', ')})
      AS wanted(${lists.map(({ name }) => name).join(', ')})
    WHERE ${lists.map(({ column, name }) => `${columnOf(alias, column.name)} ${operatorOf(column)} wanted.${name}`).join(' AND ')})`;
}

/** The prefix, then the value or a JSON list of them. */
export function keyText(reference: Reference, end: keyof Reference, prefix: string): KeyText {
  const columns = reference[end].columns as readonly PostgresColumn[];
  const [only] = columns.length === 1 ? columns : [];
  return {
    text(alias, bind) {
      const parts = columns.map(({ name }, n) => keyPart(alias, name, reference.parent.columns[n])).join(', ');
      return `((${bind(prefix)}::text || ${only ? parts : `json_build_array(${parts})::text`}) COLLATE "C")`;
    },
    finds: (keys) =>
      only?.equalsAny(keys) ??
      hasAnyKey(
        columns,
        keys.map((key) => JSON.parse(key)),
      ),
  };
}
