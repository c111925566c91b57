import type { Search } from '../../coverage/coverage.js';
import { nameOf } from '../../coverage/names.js';
import type { StoreContext } from '../../store.js';
import type { SqlConfig } from '../config.js';
import type { Dialect } from '../dialect.js';
import { typeColumnOf } from '../names.js';
import type { Column, Table } from '../schema.js';
import type { Structure } from '../silos.js';
import { all, type Condition, type Expression, not, some } from '../sql.js';
import { type Cells, flag, haveValues, isPresent, primaryKeyOf, ruleCells, ruleName, textCells } from './cells.js';
import { hasMeaning, isIdName, type Meaning, type Naming, NO_MEANING } from './naming.js';
import { type Equalities, isDirect, type Rule, type Rules } from './rules.js';
import type { Content, Searching } from './searching.js';
import { excerptsOf, hasIdFields, idFieldsOf, mayHold, type Needle } from './texts.js';
import { isAccountedFor } from './vouching.js';

/** What stays the same for a whole scan. */
export interface Scan {
  readonly context: StoreContext<SqlConfig>;
  readonly search: Search;
  readonly dialect: Dialect;
  readonly searching: Searching;
  readonly schema: Structure;
  readonly rules: Rules;
  readonly naming: Naming;
}

/** A column that can hold an id, and what is sought in it. */
export interface Field {
  readonly column: Column;
  readonly content: Content;
  readonly isKey: boolean;
  /** A rule reads a tenant's id or alias in it. */
  readonly namesOwner: boolean;
  /** It is named just as a tenant column is, and yet no rule reads it. */
  readonly isUnread: boolean;
  readonly needles: readonly Needle[];
  /** What its name says that its values are. */
  readonly meaning: Meaning;
  /** In a polymorphic pair, the column that says so instead. */
  readonly typeColumn?: Column;
}

/** How one table is read. The server counts every row, and sends only those that it cannot account for by itself. */
export interface TablePlan {
  readonly table: Table;
  /** What findings call it. A partition goes by its table's name. */
  readonly name: string;
  /** Empty for a declared table. */
  readonly rules: readonly Rule[];
  readonly fields: readonly Field[];
  readonly isSent: Condition;
  readonly cells: Cells;
  readonly example?: Expression;
}

export const DETACHED_CELL = 'detached';
export const needleCell = ({ name }: Column, { sought }: Needle): string => `${sought.placeholder}:${name}`;
export const overwrittenCell = (rule: Rule): string => `overwritten:${ruleName(rule)}`;
export const jsonCell = ({ name }: Column): string => `json:${name}`;

export const holdsMembers = ({ content, namesOwner }: Field): boolean =>
  content === 'list' || (content === 'json' && namesOwner);

export const readsValues = ({ meaning, typeColumn }: Field): boolean => hasMeaning(meaning) || typeColumn !== undefined;

function fieldOf(
  { searching, schema, search, naming }: Scan,
  table: Table,
  rules: readonly Rule[],
  column: Column,
): Field[] {
  const content = searching.contentOf(column);
  if (!content || search.ids.length === 0) return [];
  const { name } = column;
  const hasForeignKey = schema.foreignKeys.some(
    ({ child }) => child.family.includes(table) && child.columns.some((each) => each.name === name),
  );
  const typeName = hasForeignKey
    ? undefined
    : typeColumnOf(
        name,
        table.columns.map((each) => each.name),
      );
  const typeColumn = table.columns.find((each) => each.name === typeName);
  const reads = (rule: Rule): boolean => isDirect(rule) && rule.columns[0].name === name;
  const namesOwner = rules.some(reads);
  const meant = content === 'json' ? [] : naming.idsIn(table, column, content);
  const isCalledTenant =
    isIdName(name) &&
    meant.some(({ placeholder, names }) => placeholder === '{tenant}' && names.includes(nameOf(name)));
  const isUnread = isCalledTenant && !namesOwner && !typeColumn && content !== 'json' && content !== 'list';
  const named = content === 'json' ? NO_MEANING : naming.ofField(name, content, table);
  const isOwnersId = (placeholder: string): boolean =>
    namesOwner &&
    rules.some(({ columns, template }) => columns[0].name === name && template.includes(placeholder.slice(0, -1)));
  const needles = search.ids.flatMap((sought): Needle[] => {
    const isNamed = !typeColumn && (meant.includes(sought) || isOwnersId(sought.placeholder));
    if (content === 'integer') return isNamed && /^\d+$/.test(sought.id) ? [{ sought, needsLabel: false }] : [];
    if (content === 'uuid') return /^[\da-f-]{36}$/i.test(sought.id) ? [{ sought, needsLabel: false }] : [];
    return [{ sought, needsLabel: sought.isCommon && !isNamed }];
  });
  // The inspector follows foreign keys, and the needles find the ids.
  const meaning =
    hasForeignKey || (namesOwner && !typeColumn) ? NO_MEANING : { ...named, ids: typeColumn ? named.ids : [] };
  const isKey = primaryKeyOf(table).includes(column);
  return [{ column, content, isKey, namesOwner, isUnread, needles, meaning, typeColumn }];
}

/** The tenant's by its own id. */
export function isTenants(
  { context }: Scan,
  { type, own, columns: [column], where, generation, keeps }: Rule,
): Condition {
  if (type !== 'tenant' || own === undefined || keeps || !column.spells(own)) return some([]);
  const isCurrent: Condition | undefined = generation
    ? (t, bind) => `COALESCE(${generation.text(t, bind)}, '1') = ${bind(String(context.subject.generation))}`
    : undefined;
  return all(column.idType === 'text' ? haveValues([[column, own]]) : column.equals(own), haveValues(where), isCurrent);
}

/** Some column that no rule reads holds just the tenant's id. */
export function holdsIdElsewhere({ search }: Scan, { fields }: TablePlan): Condition {
  const [tenant] = search.ids;
  const others = fields.filter(
    ({ column: { idType }, namesOwner, isUnread }) => idType && idType !== 'integer' && !namesOwner && !isUnread,
  );
  return some(tenant && !tenant.isCommon ? others.map(({ column }) => column.equals(tenant.id)) : []);
}

/** The rows in which the erase may have taken away what accounted for them. */
function mayBeDetached(rules: readonly Rule[]): Condition {
  return some(rules.flatMap(({ detachedTo }) => (detachedTo ? [haveValues(detachedTo)] : [])));
}

function isOverwritten({ sets }: Rule): Condition {
  return not(some(sets.map(([column, value]) => column.differsFrom(value === null ? null : String(value)))));
}

/** The part of a rule's `where` that picks one type of a polymorphic pair. */
export function typeTestOf({ columns, where }: Rule): Equalities[number] | undefined {
  const name = typeColumnOf(
    columns[0].name,
    where.map(([column]) => column.name),
  );
  return where.find(([column]) => column.name === name);
}

export function planOf(scan: Scan, table: Table, name: string): TablePlan {
  const { searching, search } = scan;
  const rules = scan.rules.of(table);
  const fields = table.columns.flatMap((column) => fieldOf(scan, table, rules, column));
  const mentions = (among: readonly Field[]): Condition[] =>
    among.flatMap(({ column, needles }) => needles.map((needle) => mayHold(searching, searching.text(column), needle)));
  const valued = fields.filter(readsValues);
  const json = fields.filter(({ content }) => content === 'json');
  const mayHoldAny = some([
    ...valued.map(({ column }) => isPresent(column)),
    ...json.map(({ column }) => hasIdFields(searching, searching.text(column), scan.naming.valueNames())),
    ...mentions(fields),
  ]);
  // In another tenant's row, only the key and the tenant columns matter.
  const needsJudging = some([
    not(isAccountedFor(scan, rules)),
    ...valued.filter(({ isKey }) => isKey).map(({ column }) => isPresent(column)),
    ...mentions(fields.filter(({ isKey, namesOwner, isUnread }) => isKey || namesOwner || isUnread)),
  ]);
  const cells: Cells = new Map([
    ...ruleCells(searching, rules),
    ...textCells(
      searching,
      valued.flatMap(({ column, typeColumn }) => (typeColumn ? [column, typeColumn] : [column])),
    ),
    ...textCells(
      searching,
      rules.flatMap((rule) => typeTestOf(rule)?.[0] ?? []),
    ),
    ...rules.filter(({ sets }) => sets[0]).map((rule) => [overwrittenCell(rule), flag(isOverwritten(rule))] as const),
    ...json.map(({ column }) => [jsonCell(column), idFieldsOf(searching, searching.text(column))] as const),
    ...fields.flatMap(({ column, needles }) =>
      needles.map(
        (needle) => [needleCell(column, needle), excerptsOf(searching, searching.text(column), needle)] as const,
      ),
    ),
    [DETACHED_CELL, flag(mayBeDetached(search.hasErased ? rules : []))],
  ]);
  const key = primaryKeyOf(table).map((column) => searching.text(column));
  const example: Expression = (t, bind) =>
    `SUBSTR(CONCAT_WS(', ', ${key.map((text) => text(t, bind)).join(', ')}), 1, 200)`;
  return {
    ...{ table, name, rules, fields, cells },
    isSent: rules.length > 0 ? all(not(some(rules.map((rule) => isTenants(scan, rule)))), needsJudging) : mayHoldAny,
    example: key.length > 0 ? example : undefined,
  };
}
