import type { Container, Silos } from '../sql/offers.js';
import { type Bind, type Query, quoted } from '../sql/sql.js';
import { REMOTE_ENGINES, requireWhole } from './schema.js';

/** The last two are RDS's. */
const SYSTEM_DATABASES = ['information_schema', 'mysql', 'performance_schema', 'sys', 'innodb', 'tmp'];
const LONGEST_NAME = 64;
const MAX_QUOTED = 3;
const UNSEEN =
  "The login cannot see whether the tenant has a database. Grant both logins SELECT on every tenant's, as in ON `ws\\_%`.*.";

export const isSystemDatabase = (name: string): boolean => SYSTEM_DATABASES.includes(name.toLowerCase());

/** The first test is for the index, and may ignore letter case. */
const is = (column: string, name: string, bind: Bind): string =>
  `(${column} = ${bind(name)} AND CAST(${column} AS BINARY) = ${bind(name)})`;

async function list(query: Query, name?: string): Promise<Container[]> {
  if (name !== undefined) {
    if ([...name].length > LONGEST_NAME) return [];
    await requireWhole(query, name, UNSEEN);
  }
  const isWanted = (column: string, bind: Bind): string => (name === undefined ? 'TRUE' : is(column, name, bind));
  const databases = await query<{ name: string }>(
    (bind) => `SELECT SCHEMA_NAME AS name FROM information_schema.SCHEMATA WHERE ${isWanted('SCHEMA_NAME', bind)}`,
  );
  const tables = await query<{ held: string; name: string }>(
    (bind) => `SELECT TABLE_SCHEMA AS held, TABLE_NAME AS name FROM information_schema.TABLES
      WHERE ${isWanted('TABLE_SCHEMA', bind)} AND TABLE_TYPE <> 'VIEW'`,
  );
  const byDatabase = new Map(databases.map((each): [string, string[]] => [each.name, []]));
  for (const table of tables) byDatabase.get(table.held)?.push(table.name);
  return [...byDatabase].map(([each, held]) => ({ name: each, tables: held, isSystem: isSystemDatabase(each) }));
}

/** The server stores a view's definition with each table's database, in backticks. */
async function dependants(query: Query, name: string): Promise<string | undefined> {
  const outside = await query<{ description: string }>(
    (bind) => `SELECT CONCAT('the foreign key ', CONSTRAINT_NAME, ' of ', TABLE_SCHEMA, '.', TABLE_NAME) AS description
      FROM information_schema.KEY_COLUMN_USAGE
      WHERE ${is('REFERENCED_TABLE_SCHEMA', name, bind)} AND NOT ${is('TABLE_SCHEMA', name, bind)}
      UNION SELECT CONCAT('the view ', TABLE_SCHEMA, '.', TABLE_NAME) FROM information_schema.VIEWS
      WHERE INSTR(CAST(VIEW_DEFINITION AS BINARY), ${bind(`\`${name}\`.\``)}) AND NOT ${is('TABLE_SCHEMA', name, bind)}
      ORDER BY 1 LIMIT ${MAX_QUOTED}`,
  );
  if (outside.length === 0) return undefined;
  const things = outside.map(({ description }) => description).join('; ');
  return `Dropping the tenant's database would break what is outside it: ${things}. Drop that, then resume.`;
}

async function keptElsewhere(query: Query, name: string): Promise<string | undefined> {
  const [remote] = await query<{ name: string }>(
    (bind) => `SELECT TABLE_NAME AS name FROM information_schema.TABLES
      WHERE ${is('TABLE_SCHEMA', name, bind)} AND ENGINE IN (${bind(REMOTE_ENGINES)})`,
  );
  const fix = 'whose rows are kept elsewhere. Erase them there, drop it, then resume.';
  return remote && `The tenant's database has the table ${remote.name}, ${fix}`;
}

/** Whole, because MariaDB would refuse to drop a table that another refers to. */
async function drop(query: Query, name: string): Promise<number> {
  const [before] = await list(query, name);
  if (!before) return 0;
  await query.changed(`DROP DATABASE IF EXISTS ${quoted(name)}`);
  return before.tables.length + 1;
}

export const silos: Silos = { list, dependants, keptElsewhere, drop };
