import type { Assignment, Dialect } from './dialect.js';
import { type Condition, some } from './sql.js';
import { columnNamed, type Resource } from './ways.js';

export function assignmentsOf(resource: Resource): Assignment[] {
  return Object.entries(resource.config.set ?? {}).map(([name, value]) => ({
    column: columnNamed(resource, name),
    value: value === null ? null : String(value),
  }));
}

/** Under `set`, the rows that have yet to be overwritten. */
export function isPending(resource: Resource): Condition | undefined {
  if (!resource.config.set) return undefined;
  return some(assignmentsOf(resource).map(({ column, value }) => column.differsFrom(value)));
}

/** The rows that would take with them the only record of whose a large object is. Undefined if none can. */
export function holdsLargeObject(dialect: Dialect, { table, config: { set } }: Resource): Condition | undefined {
  return dialect.holdsLargeObject?.(table.columns.filter(({ name }) => !set || Object.hasOwn(set, name)));
}
