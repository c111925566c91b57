import { nameOf, wordsOf } from '../../stores/coverage/names.js';

import { type Column, isUnique, keyColumnOf, type Table } from '../../stores/sql/schema.js';
import { typeColumnBeside } from '../../stores/sql/ways.js';
import { isActor, isIdLike, isPlainText, type Named } from './conventions.js';
import { canRead, type Data } from './data.js';
import { typesBeside } from './polymorphic.js';
import { columnName, type Database, isLinkable, type Reference, valuesIn } from './reference.js';

// The references that no foreign key declares. Each is guessed from a name, and tested against the data.

/** Without a foreign key, some rows outlive what they refer to. */
const MIN_FOUND = 0.75;
const MIN_FOUND_OPAQUE = 0.5;
const PROBES = 5;
const MAX_CANDIDATES = 6;

/** One column, or one type of a polymorphic pair. */
export type Start = Pick<Reference, 'child' | 'type'> & { readonly column: Column };

/** Unlike numbers or short codes, they are not found in another table by chance. A few random ids have only digits. */
function areOpaque(values: readonly string[]): boolean {
  return values.filter((value) => value.length >= 8 && /\D/.test(value)).length > values.length * 0.9;
}

function referenceTo({ child, column, type }: Start, parent: Table, key: Column): Reference {
  return { child, columns: [column], type, parent, keys: [key], basis: 'hunch', evidence: '' };
}

function valuesOf(start: Start, data: Data): string[] {
  return valuesIn(referenceTo(start, start.child, start.column), data.sample(start.child));
}

/** Its primary key, after any unique column that the name ends in, as `post_slug` does in `slug`. */
function keysOf(parent: Table, column: Column): Column[] {
  const named = parent.columns.filter(
    ({ name }) => isUnique(parent, name) && column.name.toLowerCase().endsWith(name.toLowerCase()),
  );
  const keys = [...named.sort((a, b) => b.name.length - a.name.length), keyColumnOf(parent) ?? []].flat();
  return [...new Set(keys)].filter((key) => isLinkable([key]));
}

async function foundIn(parent: Table, key: Column, values: readonly string[], data: Data): Promise<number> {
  const found = await data.find({ table: parent, columns: [key] }, values);
  return values.filter((value) => found.get(value)?.length).length;
}

async function tested(start: Start, { table, isStrong }: Named, data: Data): Promise<Reference | undefined> {
  const { child, column, type } = start;
  const values = valuesOf(start, data);
  const isOpaque = areOpaque(values);
  const named = `${type ? type.value : 'is named'} for ${table.bareName}`;
  for (const key of keysOf(table, column).filter((each) => table !== child || each !== column)) {
    const reference = referenceTo(start, table, key);
    if (values.length === 0 || !canRead(table)) {
      if (key.idType !== column.idType || !isIdLike(column.name)) continue;
      return { ...reference, basis: isStrong ? 'name' : 'weak', evidence: `${named} (no values to test)` };
    }
    const found = await foundIn(table, key, values, data);
    if (found < values.length * (isOpaque ? MIN_FOUND_OPAQUE : MIN_FOUND)) continue;
    const evidence = `${named} (${found} of ${values.length} values found)`;
    return { ...reference, basis: isStrong || isOpaque ? 'name' : 'weak', evidence };
  }
  return undefined;
}

/** The first candidate that is believed, or else all that fit. */
async function byName(start: Start, candidates: readonly Named[], data: Data): Promise<Reference[]> {
  const fitting = new Map<Table, Reference>();
  for (const candidate of candidates.slice(0, MAX_CANDIDATES)) {
    const reference = await tested(start, candidate, data);
    if (reference?.basis === 'name') return [reference];
    if (reference) fitting.set(candidate.table, reference);
  }
  return [...fitting.values()];
}

/** One query to each table serves all the columns. */
async function byValues(starts: readonly Start[], { tables, root, data }: Database): Promise<Reference[]> {
  const listed = starts.map((start) => ({ start, values: valuesOf(start, data), fitting: [] as Reference[] }));
  const filled = listed.filter(({ values }) => values.length > 0);
  const opaque = filled.filter(({ values }) => areOpaque(values));
  for (const table of tables) {
    const key = keyColumnOf(table);
    if (!key || !isLinkable([key])) continue;
    const tried = table === root ? filled : opaque;
    const probes = tried.flatMap(({ values }) => values.slice(0, PROBES));
    const found = await data.find({ table, columns: [key] }, probes);
    for (const { start, values, fitting } of tried) {
      if (!values.slice(0, PROBES).some((value) => found.get(value)?.length)) continue;
      const count = await foundIn(table, key, values, data);
      const evidence = `holds keys of ${table.bareName} (${count} of ${values.length} values found)`;
      if (count >= values.length * MIN_FOUND) fitting.push({ ...referenceTo(start, table, key), evidence });
    }
  }
  for (const { start, fitting } of opaque) {
    for (const reference of fitting) reference.basis = fitting.length === 1 && !start.type ? 'values' : 'weak';
  }
  return filled.flatMap(({ fitting }) => fitting);
}

function declared({ schema, tables }: Database): Reference[] {
  return schema.foreignKeys.flatMap((key): Reference[] => {
    const child = tables.find(({ family }) => family.includes(key.child.table));
    const columns = key.child.columns.flatMap(({ name }) => child?.columns.find((each) => each.name === name) ?? []);
    const { table: parent, columns: keys } = key.parent;
    if (!child || !tables.includes(parent) || columns.length < keys.length) return [];
    // `through` cannot follow a key that only one partition has.
    const foreignKey = child === key.child.table ? key : undefined;
    if (!foreignKey && !isLinkable(keys)) return [];
    const evidence = `has a foreign key to ${parent.bareName}`;
    return [{ child, columns, parent, keys, foreignKey, basis: 'foreign-key', evidence }];
  });
}

/** What a name means in the tables where it has a foreign key, or is the primary key. */
function learnt(name: string, keys: readonly Reference[], { tables }: Database): Named[] {
  const alike = keys.filter((key) => key.child !== key.parent && nameOf(columnName(key)) === name);
  const parents = alike.map(({ parent }) => parent);
  const keyed = tables.filter((table) => nameOf(keyColumnOf(table)?.name ?? '') === name);
  const meanings = [...new Set(parents.length > 0 ? parents : keyed)];
  // One table's `owner_id` says little of another's.
  const isHabit = parents.length !== 1;
  return meanings.map((table) => ({ table, isStrong: meanings.length === 1 && isHabit }));
}

function candidatesFor({ child, column }: Start, references: readonly Reference[], database: Database): Named[] {
  const { names } = database;
  const word = wordsOf(column.name).at(-1) ?? '';
  const isPerson = isActor(column.name) || word === 'author' || column.name === 'uid';
  const people = isPerson || /^(?:owner|member|actor|sender)$/.test(word) ? names.called(['user'], child) : [];
  const candidates = [
    ...names.forColumn(column.name, child),
    ...learnt(nameOf(column.name), references, database),
    ...people.slice(0, 1).map(({ table, isStrong }) => ({ table, isStrong: isStrong && isPerson })),
  ];
  // `max_users` is a count, and `team` may be one.
  const isSure = isIdLike(column.name) || column.idType !== 'integer';
  const ranked = candidates.map(({ table, isStrong }) => ({ table, isStrong: isStrong && isSure }));
  return [...ranked.filter(({ isStrong }) => isStrong), ...ranked.filter(({ isStrong }) => !isStrong)];
}

function mayRefer(column: Column, table: Table, { names }: Database): boolean {
  const { name, idType } = column;
  if (!idType || !isPlainText(name) || !nameOf(name)) return false;
  if (isIdLike(name) || idType === 'uuid') return true;
  return names.called(wordsOf(name), table).some((each) => each.isStrong && each.table !== table);
}

/** A column is one start, or one for each type if it is polymorphic. */
async function startsOf(
  start: Start,
  keys: readonly Reference[],
  database: Database,
): Promise<(readonly [Start, Named[]])[]> {
  const { child, column } = start;
  const plain = candidatesFor(start, keys, database);
  const types = await typesBeside(child, column, database);
  // The eraser refuses a column that has a type beside it, unless the type is given.
  if (types.length === 0) return typeColumnBeside(database.schema, child, column.name) ? [] : [[start, plain]];
  const namesTables = types.some(({ named }) => named[0]?.isStrong);
  return types.map(({ type, named }) => {
    const habits = nameOf(type.value) ? learnt(nameOf(type.value), keys, database) : [];
    return [{ child, column, type }, [...named, ...habits, ...(namesTables ? [] : plain)]];
  });
}

export interface Guesses {
  readonly references: Reference[];
  /** Every type of every polymorphic pair, whether or not its table was found. */
  readonly types: readonly Start[];
}

export async function referencesOf(database: Database): Promise<Guesses> {
  const keys = declared(database);
  const known = new Set(keys.flatMap(({ columns }) => (columns.length === 1 ? columns : [])));
  const guessed: Reference[] = [];
  const [unnamed, types]: [Start[], Start[]] = [[], []];
  for (const child of database.tables) {
    for (const column of child.columns.filter((each) => !known.has(each) && mayRefer(each, child, database))) {
      for (const [start, candidates] of await startsOf({ child, column }, keys, database)) {
        const found = await byName(start, candidates, database.data);
        guessed.push(...found);
        if (found.length === 0 && column !== keyColumnOf(child)) unnamed.push(start);
        if (start.type) types.push(start);
      }
    }
  }
  return { references: [...keys, ...guessed, ...(await byValues(unnamed, database))], types };
}
