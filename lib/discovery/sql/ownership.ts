import type { Column, Table } from '../../stores/sql/schema.js';
import type { Data, Row } from './data.js';
import {
  BASES,
  childrenOf,
  isBelieved,
  isOneToOne,
  isRequired,
  mayOwn,
  parentsOf,
  type Reference,
} from './reference.js';

/** How a table's rows are found for a tenant. */
export interface Placement {
  /** Its own references, to rows that are the tenant's. */
  readonly parents: Reference[];
  /** References to it, from rows that are the tenant's. */
  readonly pointers: Reference[];
  /** Its rows are a person's, who may be in several tenants. */
  readonly isPersonal: boolean;
  /** What the pointers showed. */
  readonly evidence?: string;
}

export type Tenants = ReadonlySet<string>;

export interface Agreement {
  /** The rows to which both sides give a tenant. */
  readonly compared: number;
  readonly agreed: number;
  readonly tenants: number;
}

export const unionOf = (sets: readonly Tenants[]): Tenants => new Set(sets.flatMap((set) => [...set]));

export function agreementOf(a: readonly Tenants[], b: readonly Tenants[]): Agreement {
  const pairs = a.flatMap((own, n) => (own.size > 0 && b[n]?.size ? [[...own].filter((id) => b[n]?.has(id))] : []));
  const agreed = pairs.filter((common) => common.length > 0).length;
  return { compared: pairs.length, agreed, tenants: new Set(pairs.flat()).size };
}

/** The tables that have been placed so far, and whose their sampled rows would be. */
export class Ownership {
  readonly data: Data;
  readonly root: Table;
  /** The column of the root that holds the tenant's id. */
  readonly rootKey: Column;
  readonly references: readonly Reference[];
  /** In the order in which they were placed. */
  readonly placed = new Map<Table, Placement>();
  private readonly byEnd = { child: new Map<Table, Reference[]>(), parent: new Map<Table, Reference[]>() };
  private known = new WeakMap<Row, Tenants>();

  constructor(data: Data, root: Table, rootKey: Column, references: readonly Reference[]) {
    this.data = data;
    this.root = root;
    this.rootKey = rootKey;
    this.references = references;
    for (const reference of references) {
      for (const end of ['child', 'parent'] as const) {
        const listed = this.byEnd[end];
        if (!listed.get(reference[end])?.push(reference)) listed.set(reference[end], [reference]);
      }
    }
    this.reset();
  }

  /** Leaves only the root placed. */
  reset(): void {
    this.placed.clear();
    this.placed.set(this.root, { parents: [], pointers: [], isPersonal: false });
    this.known = new WeakMap();
  }

  /** The believed references to a table. */
  referencesTo(table: Table): Reference[] {
    return this.byEnd.parent.get(table)?.filter(isBelieved) ?? [];
  }

  /** Those from other tables that are placed. */
  to(table: Table): Reference[] {
    return this.referencesTo(table).filter(({ child }) => child !== table && this.placed.has(child));
  }

  /** The table's believed references to tables that are placed. */
  from(table: Table): Reference[] {
    return this.byEnd.child.get(table)?.filter((each) => isBelieved(each) && this.placed.has(each.parent)) ?? [];
  }

  /** The same, with the likeliest to say whose a row is first. */
  ranked(table: Table): Reference[] {
    const doubts = (way: Reference): number[] => [
      ...[this.isPersonal(way.parent), !mayOwn(way), !this.namesTenant(way), !isRequired(way)].map(Number),
      BASES.indexOf(way.basis),
      [...this.placed.keys()].indexOf(way.parent),
    ];
    const scored = this.from(table).map((way) => ({ way, doubts: doubts(way) }));
    scored.sort((a, b) => a.doubts.map((doubt, n) => doubt - (b.doubts[n] ?? 0)).find(Boolean) ?? 0);
    return scored.map(({ way }) => way);
  }

  /** Whether some of its rows are found only through links, so that another tenant can share them. */
  canBeShared(table: Table): boolean {
    const above = new Set([table]);
    for (const each of above) {
      const { parents = [], pointers = [] } = this.placed.get(each) ?? {};
      if (!pointers.every(isOneToOne)) return true;
      for (const { parent } of parents) above.add(parent);
    }
    return false;
  }

  isPersonal(table: Table): boolean {
    return this.placed.get(table)?.isPersonal === true;
  }

  /** Whether it holds the tenant's id itself. */
  namesTenant({ parent, keys }: Reference): boolean {
    return parent === this.root && keys.length === 1 && keys[0]?.name === this.rootKey.name;
  }

  /** Gives a placed table one more way. */
  add(table: Table, side: 'parents' | 'pointers', reference: Reference): void {
    this.placed.get(table)?.[side].push(reference);
    this.known = new WeakMap();
  }

  /** For each of the child's rows, the tenants of the row that it refers to. */
  async above(reference: Reference, rows: readonly Row[], path: readonly Table[] = []): Promise<Tenants[]> {
    const tenants = await this.ofEach(reference.parent, await parentsOf(reference, rows, this.data), path);
    return tenants.map(unionOf);
  }

  /** For each of the parent's rows, the tenants of each row that refers to it. */
  async below(reference: Reference, rows: readonly Row[], path: readonly Table[] = []): Promise<Tenants[][]> {
    return this.ofEach(reference.child, await childrenOf(reference, rows, this.data), path);
  }

  /** Ways may loop, so one that leads back into `path` is not followed. */
  async tenantsOf(table: Table, rows: readonly Row[], path: readonly Table[] = []): Promise<Tenants[]> {
    if (table === this.root) return rows.map((row) => new Set([row.get(this.rootKey.name) ?? '']));
    const { parents = [], pointers = [] } = this.placed.get(table) ?? {};
    const unknown = [...new Set(rows)].filter((row) => !this.known.has(row));
    if (unknown.length > 0 && !path.includes(table) && this.placed.has(table)) {
      const found: Tenants[][] = [];
      for (const way of parents) found.push(await this.above(way, unknown, [...path, table]));
      for (const way of pointers) found.push((await this.below(way, unknown, [...path, table])).map(unionOf));
      for (const [n, row] of unknown.entries()) this.known.set(row, unionOf(found.map((each) => each[n] ?? new Set())));
    }
    return rows.map((row) => this.known.get(row) ?? new Set());
  }

  /** The sampled rows that no way gives to any tenant. */
  async ownerless(table: Table): Promise<Row[]> {
    const rows = this.data.sample(table);
    const tenants = await this.tenantsOf(table, rows);
    return rows.filter((_, n) => tenants[n]?.size === 0);
  }

  /** Whether two references of one table lead to the same tenant. */
  async agreement(a: Reference, b: Reference): Promise<Agreement> {
    const rows = this.data.sample(a.child);
    return agreementOf(await this.above(a, rows), await this.above(b, rows));
  }

  private async ofEach(
    table: Table,
    groups: readonly (readonly Row[])[],
    path: readonly Table[],
  ): Promise<Tenants[][]> {
    const tenants = await this.tenantsOf(table, groups.flat(), path);
    let start = 0;
    return groups.map(({ length }) => {
      start += length;
      return tenants.slice(start - length, start);
    });
  }
}
