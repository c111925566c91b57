import { Fault } from '../../core/errors.js';
import { withStoreNames } from '../../core/store-names.js';
import type { LinkSource, Values } from '../links.js';
import { render } from '../shared/template.js';
import { Unverifiable } from '../store.js';
import { outlives, sameDatabase, waysOf } from './config.js';
import type { Dialect } from './dialect.js';
import { columnLookup, keyPrefix, type Lookup, narrowed, referencedKey } from './lookups.js';
import { type ForeignKey, overlap, type Reference, type Table } from './schema.js';
import { type Silo, type Structure, silosIn } from './silos.js';
import { some } from './sql.js';
import {
  type Context,
  columnNamed,
  columnWay,
  hasValue,
  idColumnNamed,
  isDirectWay,
  type LinkedWay,
  type Resource,
  throughWay,
  typeColumnBeside,
  type Way,
} from './ways.js';

/** How the catalog's resources fall on one database's tables. A mistake in a resource is raised when it is used. */
export class Layout {
  readonly dialect: Dialect;
  readonly context: Context;
  readonly schema: Structure;
  /** Those whose tables exist, and that delete or overwrite rows. */
  readonly resources: readonly Resource[];
  /** Those under `member`, which have no say in what becomes of a row. */
  readonly lists: readonly Resource[];
  readonly silos: readonly Silo[];
  private readonly looping = new Map<Way, boolean>();
  private readonly ways = new Map<Resource, readonly Way[]>();

  constructor(dialect: Dialect, context: Context, schema: Structure) {
    this.dialect = dialect;
    this.context = context;
    this.schema = schema;
    const tables = new Map(schema.tables.map((table) => [table.name, table]));
    const all = Object.entries(context.peers).flatMap(([name, config]) => {
      const table = tables.get(config.table ?? '');
      return table && sameDatabase(config, context.config) ? [{ name, config, table }] : [];
    });
    this.resources = all.filter(({ config }) => config.member === undefined);
    this.lists = all.filter(({ config }) => config.member !== undefined);
    this.silos = silosIn(context);
  }

  silo(name: string): Silo | undefined {
    return this.silos.find((each) => each.name === name);
  }

  /** The resource that drops the table for the closing tenant. */
  ownSiloOf({ schema }: Table): Silo | undefined {
    const isOwn = ({ config }: Silo): boolean => render(config.schema, this.context.subject) === schema;
    return this.schema.silos.has(schema) ? this.silos.find(isOwn) : undefined;
  }

  /** It is in another tenant's schema. */
  isNeighbours(table: Table): boolean {
    return this.schema.silos.has(table.schema) && !this.ownSiloOf(table);
  }

  resource(name: string): Resource {
    const resource = [...this.resources, ...this.lists].find((each) => each.name === name);
    if (resource) return resource;
    const wanted = this.context.peers[name]?.table;
    if (!wanted) throw new Unverifiable(`The catalog has no ${this.dialect.kind} resource named ${name}.`);
    const near = this.schema.tables.find((table) => table.name.toLowerCase() === wanted.toLowerCase());
    const hint = near ? withStoreNames(` Names are exact: did you mean ${near.name}?`) : '';
    throw new Fault('not-found', `The database has no table named ${wanted}.${hint}`, name);
  }

  /** The direct ones first. */
  waysOf(resource: Resource): readonly Way[] {
    const ways =
      this.ways.get(resource) ??
      waysOf(resource.config)
        .map((way, index) =>
          way.through
            ? throughWay(this, resource, index, way, this.resource(way.through))
            : columnWay(this, resource, index, way),
        )
        .sort((a, b) => Number(isDirectWay(b)) - Number(isDirectWay(a)));
    this.ways.set(resource, ways);
    return ways;
  }

  way(resource: string, index: number): Way {
    const way = this.waysOf(this.resource(resource)).find((each) => each.index === index);
    if (!way) throw new Fault('unexpected', `${resource} has no way numbered ${index}.`, resource);
    return way;
  }

  /** With `set` or without. */
  resourcesIn(place: Pick<Table, 'family'>): Resource[] {
    return this.resources.filter(({ table }) => overlap(table, place));
  }

  /** The ways of these resources that can test a row of the table. An heir's may need columns that only it has. */
  waysInto(table: Table, resources: readonly Resource[]): Way[] {
    const has = (name: string): boolean => table.columns.some((column) => column.name === name);
    return resources
      .flatMap((resource) => this.waysOf(resource))
      .filter(({ columns, fixed }) => columns.every(({ name }) => has(name)) && fixed.every(has));
  }

  /** The ways that say whose a row is, which those under `set` do not. */
  owningWays(table: Table): Way[] {
    return this.waysInto(
      table,
      this.resourcesIn(table).filter(({ config }) => !config.set),
    );
  }

  foreignKeysTo(table: Table): ForeignKey[] {
    return this.schema.foreignKeys.filter(({ parent }) => overlap(parent, table));
  }

  /** The resources whose `set` overwrites the referring columns, no later than the parent is erased. */
  detachersOf({ child, parent }: Reference): Resource[] {
    const parents = this.resourcesIn(parent).filter(({ config }) => !config.set);
    return this.resourcesIn(child)
      .filter(({ config }) => child.columns.some(({ name }) => Object.hasOwn(config.set ?? {}, name)))
      .filter(({ config }) => !parents.some((each) => outlives(config, each.config)));
  }

  /** Undefined for a direct way, which needs none. */
  valuesOf(way: Way, which: 'found' | 'own'): Values | undefined {
    return isDirectWay(way) ? undefined : this.context.links[which](way.resource.name, way.index);
  }

  /** A link's field, or each of the keys that other resources follow with `through`. */
  lookupsOf({ resource: name, field }: LinkSource): Lookup[] {
    const source = this.resource(name);
    if (field !== undefined) return [this.fieldOf(source, field)];
    const keys = this.resources
      .filter(({ config }) => waysOf(config).some(({ through }) => through === name))
      .flatMap((child) => this.waysOf(child))
      .flatMap((way) => (!isDirectWay(way) && way.key && way.source?.resource === name ? [way.key] : []));
    return [...new Map(keys.map((key) => [keyPrefix(key), referencedKey(this.dialect, source.table, key)])).values()];
  }

  /** Finds the rows that supply a way's values, if they are in this database. */
  sourceOf({ source, key }: LinkedWay): Lookup | undefined {
    const resource = this.resources.find(({ name }) => name === source?.resource);
    if (!resource) return undefined;
    return key ? referencedKey(this.dialect, resource.table, key) : this.fieldOf(resource, source?.field ?? '');
  }

  /** Whether the way's values can come, by some chain of links, from rows of its own table. */
  loops(way: Way): boolean {
    const known = this.looping.get(way);
    if (known !== undefined) return known;
    const upstream = (each: Way): Table[] => {
      const source = !isDirectWay(each) && this.sourceOf(each);
      return source ? [source.table] : [];
    };
    const tables = new Set(upstream(way));
    for (const table of tables) for (const next of this.owningWays(table).flatMap(upstream)) tables.add(next);
    this.looping.set(way, tables.has(way.table));
    return tables.has(way.table);
  }

  /** Itself, or as a partition or heir of a table that is. */
  isDeclared(table: Table): boolean {
    const names = table.isHeir ? this.schema.tables.filter(({ family }) => family.includes(table)) : [table];
    return names.some((each) => this.isDeclaredByName(each));
  }

  isDeclaredByName({ name }: Table): boolean {
    return this.context.isDeclared(`${this.dialect.kind}:${name}`);
  }

  /** The same id under another type is another value, so a polymorphic field keeps to the types that are located. */
  private fieldOf(source: Resource, field: string): Lookup {
    const lookup = columnLookup(source.table, idColumnNamed(source, field));
    const beside = typeColumnBeside(this.schema, source.table, field);
    const types = waysOf(source.config).map(({ where }) => (beside ? where?.[beside] : undefined));
    if (!beside || types.includes(undefined)) return lookup;
    return narrowed(lookup, some(types.map((type) => hasValue(columnNamed(source, beside), type ?? null))), [beside]);
  }
}
