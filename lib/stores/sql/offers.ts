import type { Condition, Expression, Query } from './sql.js';

// What a dialect supplies if its kind offers `schema` or `member`.

export interface Container {
  readonly name: string;
  /** Their names, without the schema's. */
  readonly tables: readonly string[];
  /** The server, or an extension, needs it. */
  readonly isSystem: boolean;
}

/** What a dialect needs for a schema for each tenant. Names are compared letter for letter. */
export interface Silos {
  /** All of them, or only the one with a name. */
  list(query: Query, name?: string): Promise<Container[]>;
  /** What the server stores for a name that is too long, if it does not refuse one. */
  truncated?(name: string): string;
  /** Why dropping it would change something outside it, and the fix. It waits for no lock. */
  dependants(query: Query, name: string): Promise<string | undefined>;
  /** Why dropping it would leave some of its data behind, and the fix. */
  keptElsewhere(query: Query, name: string): Promise<string | undefined>;
  /**
   * As many of its tables as one transaction can drop, and at most `limit`. Without it, a schema goes whole, and no
   * drop can be rolled back.
   */
  nextTables?(query: Query, name: string, limit: number): Promise<string[]>;
  /** Drops those that exist, or with none the schema once `nextTables` has no more. Returns how many items went. */
  drop(query: Query, name: string, tables: readonly string[]): Promise<number>;
}

/** How one array column is read and changed. Members are compared letter for letter. */
export interface List {
  /** Whether the server would write this id back as it is given. */
  spells(id: string): boolean;
  holdsAny(members: readonly string[]): Condition;
  /** The array less every copy of those members, in its order. */
  without(members: readonly string[]): Expression;
}
