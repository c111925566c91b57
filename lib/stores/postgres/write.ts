import type { Write } from '../sql/dialect.js';
import { all, type Bind, type Query, quoted, unindexed } from '../sql/sql.js';

function statementOf({ table, rows, condition, set }: Write, bind: Bind): string {
  const assignments = set?.assignments.map(
    ({ column, value, computed }) =>
      `${quoted(column.name)} = ${computed?.('t', bind) ?? (value === null ? 'NULL' : bind(value))}`,
  );
  const start = assignments ? `UPDATE ${table.sql} t SET ${assignments.join(', ')}` : `DELETE FROM ${table.sql} t`;
  return `${start} WHERE ${all(rows.fetchedFrom(table), unindexed(condition))('t', bind)}`;
}

/** It is one statement, because foreign keys are checked at its end. */
export async function write(query: Query, writes: readonly Write[]): Promise<number[]> {
  const [first] = writes;
  // RETURNING would fetch each deleted row a second time.
  if (first && writes.length === 1 && !first.set) return [await query.changed((bind) => statementOf(first, bind))];
  const [{ counts = [] } = {}] = await query<{ counts: number[] }>((bind) => {
    const statements = writes.map((each, n) => {
      const pending = each.set?.isPending('t', bind) ?? 'FALSE';
      return `w${n} AS (${statementOf(each, bind)} RETURNING ${pending} AS pending)`;
    });
    const counts = writes.map((_, n) => `(SELECT count(*)::int FROM w${n} WHERE NOT pending)`);
    return `WITH ${statements.join(', ')} SELECT ARRAY[${counts.join(', ')}] AS counts`;
  });
  return counts;
}
