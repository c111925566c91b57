import type { List } from '../sql/offers.js';
import { columnOf, type Expression, quoted } from '../sql/sql.js';
import { canHold, type PostgresColumn, postgresColumn } from './comparison.js';

const storable = (members: readonly string[]): string[] => members.filter((member) => !member.includes('\0'));

function arrayList(column: PostgresColumn): List {
  const { name, type, typeSchema } = column;
  const element = postgresColumn({ ...column, type: type.slice(1) });
  const isAmong = (members: readonly string[]): Expression => {
    const texts = storable(members);
    return (alias, bind) => `(${alias}::text COLLATE "C") = ANY(${bind(texts)}::text[])`;
  };
  return {
    spells: element.spells,
    holdsAny(members) {
      const [held, isWanted] = [members.filter((member) => canHold(element, member)), isAmong(members)];
      return (t, bind) => {
        // In the array's own type, so that a GIN index serves it.
        const overlaps = element.idType && `${columnOf(t, name)} && ${bind(held)}::${typeSchema}.${quoted(type)}`;
        return `(${overlaps ?? 'TRUE'} AND EXISTS (SELECT FROM unnest(${columnOf(t, name)}) e WHERE ${isWanted('e', bind)}))`;
      };
    },
    // Taking members out of an array of several dimensions would flatten it, so that is left as it is.
    without: (members) => (t, bind) =>
      `CASE WHEN array_ndims(${columnOf(t, name)}) > 1 THEN ${columnOf(t, name)}
      ELSE ARRAY(SELECT e FROM unnest(${columnOf(t, name)}) WITH ORDINALITY list(e, n)
        WHERE (${isAmong(members)('e', bind)}) IS NOT TRUE ORDER BY n) END`,
  };
}

/** A member is a string or a number at the top level. */
function jsonList({ name }: PostgresColumn): List {
  const elements = (t: string): string => `jsonb_array_elements(
    CASE jsonb_typeof(${columnOf(t, name)}) WHEN 'array' THEN ${columnOf(t, name)} END) WITH ORDINALITY list(e, n)`;
  const isAmong = (members: readonly string[]): Expression => {
    const texts = storable(members);
    return (e, bind) => `jsonb_typeof(${e}) IN ('string', 'number') AND ${e} #>> '{}' = ANY(${bind(texts)}::text[])`;
  };
  return {
    spells: () => true,
    holdsAny: (members) => (t, bind) => `EXISTS (SELECT FROM ${elements(t)} WHERE ${isAmong(members)('e', bind)})`,
    without: (members) => (t, bind) =>
      `(SELECT coalesce(jsonb_agg(e ORDER BY n), '[]') FROM ${elements(t)} WHERE NOT (${isAmong(members)('e', bind)}))`,
  };
}

export function listOf(column: PostgresColumn): List | undefined {
  if (column.type === 'jsonb') return jsonList(column);
  return column.type.startsWith('_') ? arrayList(column) : undefined;
}
