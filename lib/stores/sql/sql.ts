/** Keeps a value from being read as SQL. Returns what stands for it in the statement. */
export type Bind = (value: unknown) => string;

/** SQL about the row under an alias. */
export type Expression = (alias: string, bind: Bind) => string;
export type Condition = Expression;

export type Sql = string | ((bind: Bind) => string);

/** Runs statements in one transaction. */
export interface Query {
  <Row extends object>(sql: Sql): Promise<Row[]>;
  /** How many rows the statement changed. */
  changed(sql: Sql): Promise<number>;
}

/** In the standard's way, which each dialect's session follows. */
export function quoted(name: string): string {
  return `"${name.replaceAll('"', '""')}"`;
}

export function columnOf(alias: string, name: string): string {
  return `${alias}.${quoted(name)}`;
}

function joined(conditions: readonly (Condition | undefined)[], operator: string, empty: string): Condition {
  return (alias, bind) => `(${conditions.flatMap((each) => each?.(alias, bind) ?? []).join(operator) || empty})`;
}

export function all(...conditions: readonly (Condition | undefined)[]): Condition {
  return joined(conditions, ' AND ', 'TRUE');
}

export function some(conditions: readonly Condition[]): Condition {
  return joined(conditions, ' OR ', 'FALSE');
}

/** True also where the condition is NULL. */
export function not(condition: Condition): Condition {
  return (alias, bind) => `((${condition(alias, bind)}) IS NOT TRUE)`;
}

/** The same test for rows already in hand. It keeps the planner from reading an index to make it. */
export function unindexed(condition: Condition): Condition {
  return (alias, bind) => `((${condition(alias, bind)}) IS TRUE)`;
}

/** NULL unless the condition holds. By default it is otherwise the empty string. */
export function when(condition: Condition, value: Expression = () => `''`): Expression {
  return (alias, bind) => `CASE WHEN ${condition(alias, bind)} THEN ${value(alias, bind)} END`;
}
