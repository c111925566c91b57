import type { SqlWay } from '../../stores/sql/config.js';
import type { Table } from '../../stores/sql/schema.js';
import type { DraftResource, Keys, Names } from '../draft.js';
import type { Loose } from './detach.js';
import type { Ownership, Placement } from './ownership.js';
import { columnName, isLinkable, isRequired, type Reference } from './reference.js';

const MAX_WAYS = 100;

export interface WriterSettings {
  readonly connection: NonNullable<DraftResource['connection']>;
  readonly names: Names;
  /** The resources that a catalog has for its tables already. */
  readonly catalogued: ReadonlyMap<Table, string>;
  /** What the root's key holds, if that is not `{tenant}`. */
  readonly template?: string;
}

const typeOf = ({ type }: Reference): SqlWay['where'] => type && { [type.column.name]: type.value };

/** Turns placements into resources. */
export class Writer {
  private readonly ownership: Ownership;
  private readonly settings: WriterSettings;
  private readonly named: Map<Table, string>;

  constructor(ownership: Ownership, settings: WriterSettings) {
    this.ownership = ownership;
    this.settings = settings;
    this.named = new Map(settings.catalogued);
    for (const table of ownership.placed.keys()) this.nameOf(table);
  }

  nameOf(table: Table): string {
    const isHome = table.schema === this.ownership.root.schema;
    const name = this.named.get(table) ?? this.settings.names.take(isHome ? table.bareName : table.name);
    this.named.set(table, name);
    return name;
  }

  /** A resource with a name of its own beside that of its table. */
  extra(table: Table, suffix: string, keys: Keys, evidence: string): DraftResource {
    const { names, connection } = this.settings;
    return {
      name: names.take(`${this.nameOf(table)}-${suffix}`),
      connection,
      keys: { table: table.name, ...keys },
      evidence,
    };
  }

  /** The table's resource, after any that it needs as the source of a link. */
  placed(table: Table, placement: Placement, remarks: readonly string[] = []): DraftResource[] {
    const sources: DraftResource[] = [];
    const keys = { table: table.name, ...this.waysOf(table, placement, sources) };
    const evidence = [...this.evidenceOf(table, placement), ...remarks].join('; ');
    return [...sources, { name: this.nameOf(table), connection: this.settings.connection, keys, evidence }];
  }

  detaching({ reference, evidence }: Pick<Loose, 'reference' | 'evidence'>): DraftResource {
    const column = columnName(reference);
    return this.extra(reference.child, column, { ...this.wayUp(reference, false), set: { [column]: null } }, evidence);
  }

  private waysOf(table: Table, { parents, pointers }: Placement, sources: DraftResource[]): Keys {
    const { root, rootKey } = this.ownership;
    if (table === root) return { column: rootKey.name, value: this.settings.template };
    const ways = [
      ...parents.map((way) => this.wayUp(way, true, this.emptyBeside(way, parents))),
      ...pointers.map((pointer) => this.wayDown(pointer, sources)),
    ];
    return ways.length === 1 ? { ...ways[0] } : { anyOf: ways.slice(0, MAX_WAYS) };
  }

  /** A row that names both a user and a tenant is the tenant's, so the way through users leaves it. */
  private emptyBeside(way: Reference, parents: readonly Reference[]): SqlWay['where'] {
    const { ownership } = this;
    const owning = parents.filter((each) => ownership.namesTenant(each) && !each.type && !isRequired(each));
    if (!ownership.isPersonal(way.parent) || owning.length === 0) return undefined;
    return Object.fromEntries(owning.map((each) => [columnName(each), null]));
  }

  private wayUp(reference: Reference, isLoopable: boolean, empty?: SqlWay['where']): SqlWay {
    const { child, parent, keys, foreignKey, type } = reference;
    const where = (type || empty) && { ...typeOf(reference), ...empty };
    const column = columnName(reference);
    if (this.ownership.namesTenant(reference)) return { column, value: this.settings.template, where };
    // `through` may not loop, and a link may.
    const order = [...this.ownership.placed.keys()];
    const mayLoop = isLoopable && order.indexOf(parent) >= order.indexOf(child) && order.includes(child);
    if (!foreignKey || (mayLoop && isLinkable(keys) && isLinkable(reference.columns)))
      return { column, value: `{${this.nameOf(parent)}.${keys[0]?.name}}`, where };
    const rivals = this.ownership.references.filter(
      (each) => each.foreignKey && each.child === child && each.parent === parent,
    );
    return { through: this.nameOf(parent), foreignKey: rivals.length > 1 ? foreignKey.name : undefined, where };
  }

  /** A polymorphic column holds the keys of several tables, so its link needs a source with only one type. */
  private wayDown(pointer: Reference, sources: DraftResource[]): SqlWay {
    const { child, parent, keys, type } = pointer;
    const placement = this.ownership.placed.get(child);
    let source = this.nameOf(child);
    if (type && placement) {
      const ways = this.waysOf(child, { ...placement, pointers: placement.pointers.filter((each) => !each.type) }, []);
      const where = { ...Object(ways.where), ...typeOf(pointer) };
      const narrowed = this.extra(
        child,
        parent.bareName,
        { ...ways, where },
        `the rows that point at ${parent.bareName}`,
      );
      sources.push(narrowed);
      source = narrowed.name;
    }
    return { column: keys[0]?.name, value: `{${source}.${columnName(pointer)}}` };
  }

  private evidenceOf(table: Table, { parents, pointers, evidence }: Placement): string[] {
    if (table === this.ownership.root) return ['the table of tenants'];
    const pairs = new Set(parents.filter(({ type }) => type).map(columnName));
    const reasons = [
      ...parents.filter(({ type }) => !type).map((way) => `${columnName(way)} ${way.evidence}`),
      ...[...pairs].map((column) => {
        const types = parents.filter((way) => way.type && columnName(way) === column);
        return `${column} is polymorphic: ${types.map((way) => way.evidence).join(', ')}`;
      }),
      ...pointers.map((pointer) => `${pointer.child.bareName}.${columnName(pointer)} ${pointer.evidence}`),
    ];
    return evidence ? [...reasons, evidence] : reasons;
  }
}
