import { Fault } from '../../core/errors.js';
import { sameDatabase } from '../sql/config.js';
import { changedMeanwhile, type ForeignKey, type Hook, keyEnd, type Schema, type Table } from '../sql/schema.js';
import { type Bind, columnOf, type Query, quoted } from '../sql/sql.js';
import type { Context } from '../sql/ways.js';
import { type MysqlColumn, mysqlColumn } from './comparison.js';
import { errorNumberOf, isDenied } from './faults.js';
import { type Identity, identityOf, type MysqlIndex } from './identity.js';

export interface MysqlTable extends Table {
  readonly columns: readonly MysqlColumn[];
  readonly indexes: readonly MysqlIndex[];
  readonly identity: Identity;
}

/** A row of a view in information_schema, of which MySQL and MariaDB each have columns that the other lacks. */
type Row = Readonly<Record<string, string | null | undefined>>;

export const REMOTE_ENGINES: readonly string[] = ['FEDERATED', 'CONNECT', 'SPIDER'];
const NO_SUCH_TABLE = [1146, 1049];

function nameIn(row: Row, schema = 'TABLE_SCHEMA', table = 'TABLE_NAME'): string {
  return `${row[schema]}.${row[table]}`;
}

function groupedBy(rows: readonly Row[], keyOf: (row: Row) => string): Map<string, Row[]> {
  const groups = new Map<string, Row[]>();
  for (const row of rows) if (!groups.get(keyOf(row))?.push(row)) groups.set(keyOf(row), [row]);
  return groups;
}

/** What a write to a table sets off, by the table's name. */
interface Effects {
  readonly triggers: ReadonlyMap<string, Row[]>;
  /** One row for each column of each foreign key that points at it. */
  readonly references: ReadonlyMap<string, Row[]>;
}

async function effectsOn(query: Query, schemas: readonly string[], tables?: readonly string[]): Promise<Effects> {
  const within = (schema: string, table: string, bind: Bind): string =>
    `${schema} IN (${bind(schemas)})${tables ? ` AND ${table} IN (${bind(tables)})` : ''}`;
  const triggers = await query<Row>(
    (
      bind,
    ) => `SELECT EVENT_OBJECT_SCHEMA AS TABLE_SCHEMA, EVENT_OBJECT_TABLE AS TABLE_NAME, TRIGGER_NAME, EVENT_MANIPULATION
      FROM information_schema.TRIGGERS WHERE ${within('EVENT_OBJECT_SCHEMA', 'EVENT_OBJECT_TABLE', bind)} ORDER BY 3`,
  );
  const references = await query<Row>(
    (bind) => `SELECT TABLE_SCHEMA, TABLE_NAME, CONSTRAINT_NAME, COLUMN_NAME,
        REFERENCED_TABLE_SCHEMA, REFERENCED_TABLE_NAME, REFERENCED_COLUMN_NAME
      FROM information_schema.KEY_COLUMN_USAGE WHERE ${within('REFERENCED_TABLE_SCHEMA', 'REFERENCED_TABLE_NAME', bind)}
      ORDER BY 3, 1, 2, ORDINAL_POSITION`,
  );
  return {
    triggers: groupedBy(triggers, nameIn),
    references: groupedBy(references, (row) => nameIn(row, 'REFERENCED_TABLE_SCHEMA', 'REFERENCED_TABLE_NAME')),
  };
}

function fingerprintOf({ triggers, references }: Effects, name: string): string {
  return JSON.stringify([triggers.get(name), references.get(name)]);
}

export async function requireUnchanged(query: Query, tables: readonly Table[]): Promise<void> {
  const effects = await effectsOn(
    query,
    tables.map(({ schema }) => schema),
    tables.map(({ bareName }) => bareName),
  );
  if (tables.some(({ name, fingerprint }) => fingerprintOf(effects, name) !== fingerprint))
    throw changedMeanwhile(tables);
}

/**
 * The server lists only what a login has a privilege on. It admits that a table is missing only to one that could
 * read any table there, whether by a role, a wildcard or a global grant.
 */
export async function requireWhole(query: Query, database: string, otherwise: string): Promise<void> {
  await query(`SELECT 1 FROM ${quoted(database)}.closeout_no_such_table LIMIT 0`).catch((error: unknown) => {
    if (NO_SUCH_TABLE.includes(errorNumberOf(error))) return;
    if (!isDenied(error)) throw error;
    throw new Fault('access-denied', otherwise);
  });
}

function columnFrom(row: Row): MysqlColumn {
  return mysqlColumn({
    name: row.COLUMN_NAME ?? '',
    type: row.DATA_TYPE ?? '',
    notNull: row.IS_NULLABLE === 'NO',
    generated: /(VIRTUAL|STORED) GENERATED/.test(row.EXTRA ?? ''),
    charset: row.COLLATION_NAME === 'binary' ? null : (row.CHARACTER_SET_NAME ?? null),
    collation: row.COLLATION_NAME ?? null,
    bytes: Number(row.CHARACTER_OCTET_LENGTH),
  });
}

function indexesFrom(rows: readonly Row[]): MysqlIndex[] {
  const usable = rows.filter((row) => row.INDEX_TYPE === 'BTREE' && row.IS_VISIBLE !== 'NO' && row.IGNORED !== 'YES');
  return [...groupedBy(usable, (row) => row.INDEX_NAME ?? '')].map(([name, parts]) => ({
    name,
    primary: name === 'PRIMARY',
    unique: Number(parts[0]?.NON_UNIQUE) === 0,
    columns: parts.map((part) => part.COLUMN_NAME ?? null),
  }));
}

function whyKept(row: Row): string | undefined {
  const name = nameIn(row);
  if (row.TABLE_TYPE === 'SYSTEM VERSIONED') {
    return `${name} is system-versioned, so it keeps each deleted row as history. Run ALTER TABLE ${name} DROP SYSTEM VERSIONING.`;
  }
  if (row.ENGINE === 'InnoDB') return undefined;
  return `${name} uses the ${row.ENGINE} engine, which cannot roll back a delete that is stopped. Run ALTER TABLE ${name} ENGINE = InnoDB.`;
}

function tableFrom(
  row: Row,
  oid: number,
  columnRows: readonly Row[],
  indexRows: readonly Row[],
  effects: Effects,
): MysqlTable {
  const [name, schema, bareName] = [nameIn(row), row.TABLE_SCHEMA ?? '', row.TABLE_NAME ?? ''];
  const sql = `${quoted(schema)}.${quoted(bareName)}`;
  const [columns, indexes] = [columnRows.map(columnFrom), indexesFrom(indexRows)];
  const hooks = (effects.triggers.get(name) ?? []).flatMap(({ TRIGGER_NAME, EVENT_MANIPULATION }): Hook[] => {
    const on = EVENT_MANIPULATION?.toLowerCase();
    return on === 'delete' || on === 'update' ? [{ type: 'trigger', name: TRIGGER_NAME ?? '', on }] : [];
  });
  const family: Table[] = [];
  const table: MysqlTable = {
    ...{ oid, name, sql, alone: sql, schema, bareName, columns, indexes, hooks, family },
    kind: row.TABLE_TYPE === 'VIEW' ? 'view' : REMOTE_ENGINES.includes(row.ENGINE ?? '') ? 'foreign' : 'table',
    readable: columnRows.length > 0 && columnRows.every(({ PRIVILEGES }) => PRIVILEGES?.includes('select')),
    keepsRows: whyKept(row),
    isBuiltIn: row.TABLE_TYPE === 'SEQUENCE',
    // A partition is no table of its own.
    isHeir: false,
    bytes: Number(row.DATA_LENGTH),
    rowBytes: Number(row.AVG_ROW_LENGTH),
    fingerprint: fingerprintOf(effects, name),
    identity: identityOf(columns, indexes),
  };
  family.push(table);
  return table;
}

function foreignKeyFrom(parts: readonly Row[], parent: Table | undefined, child: Table | undefined): ForeignKey[] {
  if (!parent || !child) return [];
  // A constraint may spell a column in another letter case.
  const spelt = ({ columns }: Table, field: string): string[] =>
    parts.map((part) => columns.find(({ name }) => name.toLowerCase() === part[field]?.toLowerCase())?.name ?? '');
  const [from, to] = [spelt(child, 'COLUMN_NAME'), spelt(parent, 'REFERENCED_COLUMN_NAME')];
  const joins = (c: string, p: string): string =>
    from.map((name, n) => `${columnOf(p, to[n] ?? '')} = ${columnOf(c, name)}`).join(' AND ');
  return [{ name: parts[0]?.CONSTRAINT_NAME ?? '', child: keyEnd(child, from), parent: keyEnd(parent, to), joins }];
}

/** The tables of the databases that the catalog names, and those elsewhere that refer to them. */
export async function readSchema(query: Query, { config, peers }: Context): Promise<Schema> {
  const resources = [config, ...Object.values(peers).filter((peer) => sameDatabase(peer, config))];
  const databases = [...new Set(resources.flatMap(({ table }) => table?.slice(0, table.indexOf('.')) ?? []))];
  for (const database of databases) {
    const fix = `Check that name, and grant both logins SELECT ON ${database}.*.`;
    await requireWhole(query, database, `The login cannot see every table of ${database}. ${fix}`);
  }

  const effects = await effectsOn(query, databases);
  const referring = [...effects.references.values()].flat();
  const schemas = [...new Set([...databases, ...referring.map((row) => row.TABLE_SCHEMA)])];
  const read = async (view: string, order: string): Promise<Map<string, Row[]>> => {
    const sql = (bind: Bind): string =>
      `SELECT * FROM information_schema.${view} WHERE TABLE_SCHEMA IN (${bind(schemas)}) ORDER BY ${order}`;
    return groupedBy(await query<Row>(sql), nameIn);
  };
  const [listed, columns, indexes] = [
    await read('TABLES', 'TABLE_SCHEMA, TABLE_NAME'),
    await read('COLUMNS', 'ORDINAL_POSITION'),
    await read('STATISTICS', 'INDEX_NAME, SEQ_IN_INDEX'),
  ];
  const referrers = new Set(referring.map((row) => nameIn(row)));
  // In any letter case, so that a name which lower_case_table_names has folded can be suggested.
  const folded = new Set(databases.map((name) => name.toLowerCase()));
  const tables = [...listed.values()]
    .flat()
    .filter((row) => folded.has(row.TABLE_SCHEMA?.toLowerCase() ?? '') || referrers.has(nameIn(row)))
    .map((row, n) => tableFrom(row, n, columns.get(nameIn(row)) ?? [], indexes.get(nameIn(row)) ?? [], effects));

  const named = new Map(tables.map((table) => [table.name, table]));
  const foreignKeys = [...effects.references].flatMap(([parent, rows]) =>
    [...groupedBy(rows, (row) => JSON.stringify([nameIn(row), row.CONSTRAINT_NAME])).values()].flatMap((parts) =>
      foreignKeyFrom(parts, named.get(parent), named.get(nameIn(parts[0] ?? {}))),
    ),
  );
  return { tables, foreignKeys };
}
