import type { Scalar } from '../../../core/json.js';
import { anyTenantPattern, aroundLink, linkIn, parseTemplate, render } from '../../shared/template.js';
import type { StoreContext } from '../../store.js';
import { type SqlConfig, type SqlWay, templateOf, waysOf } from '../config.js';
import type { Column, Schema, Table } from '../schema.js';

// The catalog's ways, restated for coverage without the code that the eraser selects rows with.

export type Equalities = readonly (readonly [Column, Scalar])[];

/** The rows that a link's values, or the keys that `through` follows, come from. */
export interface Source {
  readonly resource: string;
  readonly table: Table;
  readonly columns: readonly Column[];
}

export interface Rule {
  readonly resource: string;
  readonly way: number;
  readonly table: Table;
  readonly type: 'tenant' | 'alias' | 'link' | 'through';
  readonly columns: readonly [Column, ...Column[]];
  readonly where: Equalities;
  readonly generation?: Column;
  /** Empty for `through`. */
  readonly template: string;
  /** Fits the column's text in a row of any tenant. Absent where any text does. */
  readonly pattern?: RegExp;
  /** The column's text in this tenant's rows. Absent for a link, and when no tenant is sought. */
  readonly own?: string;
  /** The text on each side of a link, for this tenant. */
  readonly around?: { readonly before: string; readonly after: string };
  /** Absent if it is in another store. */
  readonly source?: Source;
  /** Under `set` or `member`: its rows stay, and it does not say whose they are. */
  readonly keeps: boolean;
  readonly isMember: boolean;
  /** What its `set` writes. */
  readonly sets: Equalities;
  /** If erasing takes away what it finds a row by: the values that such a row is left with. */
  readonly detachedTo?: Equalities;
}

export const isDirect = ({ type }: Rule): boolean => type === 'tenant' || type === 'alias';

export const namesTenant = (template: string): boolean =>
  parseTemplate(template).some(({ type }) => type === 'tenant' || type === 'alias');

/** A resource names something that the database lacks. The inspector reports which. */
class Missing extends Error {}

function found<Thing>(thing: Thing | undefined): Thing {
  if (thing === undefined) throw new Missing();
  return thing;
}

const columnIn = (table: Table, name: string | undefined): Column =>
  found(table.columns.find((column) => column.name === name));

const equalities = (table: Table, values: Readonly<Record<string, Scalar>> = {}): Equalities =>
  Object.entries(values).map(([name, value]) => [columnIn(table, name), value]);

export class Rules {
  readonly all: readonly Rule[];
  /** Those of the resources that cannot be restated. */
  readonly broken = new Set<Table>();
  private readonly context: StoreContext<SqlConfig>;
  private readonly schema: Schema;
  private readonly seeksTenant: boolean;
  private readonly tables = new Map<string, Table>();
  private readonly byTable = new Map<Table, Rule[]>();

  constructor(context: StoreContext<SqlConfig>, schema: Schema, seeksTenant: boolean) {
    this.context = context;
    this.schema = schema;
    this.seeksTenant = seeksTenant;
    const byName = new Map(schema.tables.map((table) => [table.name, table]));
    for (const name of context.members) {
      const table = byName.get(context.peers[name]?.table ?? '');
      if (table) this.tables.set(name, table);
    }
    this.all = [...this.tables].flatMap(([name, table]) => {
      try {
        found((table.readable && !table.hidesRows) || undefined);
        const config = found(context.peers[name]);
        return waysOf(config).map((way, index) => this.ruleOf(name, config, way, index));
      } catch (error) {
        if (!(error instanceof Missing)) throw error;
        for (const member of table.family) this.broken.add(member);
        return [];
      }
    });
    for (const rule of this.all) {
      for (const member of rule.table.family) this.byTable.set(member, [...this.of(member), rule]);
    }
  }

  /** Those that apply to all of the table's rows. */
  of(table: Table): readonly Rule[] {
    return this.byTable.get(table) ?? [];
  }

  /** Those that say whose a row is. */
  owning(table: Table): Rule[] {
    return this.of(table).filter(({ keeps }) => !keeps);
  }

  private ruleOf(resource: string, config: SqlConfig, way: SqlWay, index: number): Rule {
    const table = found(this.tables.get(resource));
    const located = way.through ? this.through(table, way, way.through) : this.byColumn(table, way);
    const where = equalities(table, way.where);
    const generation = config.generationField === undefined ? undefined : columnIn(table, config.generationField);
    const tested = [...located.columns, ...where.map(([column]) => column)];
    const sets = equalities(table, config.set);
    const cleared = sets.filter(([column]) => tested.includes(column));
    const isMember = way.member !== undefined;
    return {
      ...{ ...located, resource, way: index, table, where, generation, isMember, sets },
      keeps: isMember || config.set !== undefined,
      detachedTo: isMember || cleared.length > 0 ? cleared : undefined,
    };
  }

  private byColumn(table: Table, way: SqlWay): Pick<Rule, 'type' | 'columns' | 'template'> & Partial<Rule> {
    const { subject, tenantIds, members } = this.context;
    const template = templateOf(way);
    const parts = parseTemplate(template);
    const link = linkIn(template);
    const pattern = new RegExp(`${anyTenantPattern(template, tenantIds).source}$`);
    const columns = [columnIn(table, way.column)] as const;
    if (!link) {
      const type = parts.some((part) => part.type === 'tenant') ? 'tenant' : 'alias';
      const own = this.seeksTenant ? render(template, subject) : undefined;
      return { type, columns, template, own, pattern: type === 'alias' && parts.length === 1 ? undefined : pattern };
    }
    const around = this.seeksTenant || !namesTenant(template) ? aroundLink(template, subject) : undefined;
    const from = members.includes(link.resource) ? found(this.tables.get(link.resource)) : undefined;
    const source = from && { resource: link.resource, table: from, columns: [columnIn(from, link.field)] };
    return { type: 'link', columns, template, around, source, pattern };
  }

  private through(table: Table, way: SqlWay, resource: string): Pick<Rule, 'type' | 'columns' | 'template' | 'source'> {
    const from = found(this.tables.get(resource));
    const keys = this.schema.foreignKeys.filter(
      ({ name, child, parent }) =>
        child.family.includes(table) &&
        parent.family.some((member) => from.family.includes(member)) &&
        (way.foreignKey ?? name) === name,
    );
    const { child, parent } = found(keys.length === 1 ? keys[0] : undefined);
    const [first, ...rest] = child.columns;
    const source = { resource, table: from, columns: parent.columns };
    return { type: 'through', columns: [found(first), ...rest], template: '', source };
  }
}
