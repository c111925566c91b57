import type { Container, Silos } from '../sql/offers.js';
import { type Bind, type Query, quoted } from '../sql/sql.js';
import { Unverifiable } from '../store.js';

const LONGEST_NAME_BYTES = 63;
/** Dropping a table locks it, and each of its indexes, constraints, types and defaults. The server has room for 6,400. */
const TABLES_PER_TRANSACTION = 20;
const MAX_QUOTED = 3;

/** As text, since a value of the type `name` is cut to 63 bytes. */
const isNamed = (name: string, bind: Bind): string => `nspname::text = ${bind(name)}::text`;

function list(query: Query, name?: string): Promise<Container[]> {
  return query<Container>(
    (bind) => `SELECT nspname AS name, coalesce(tables, '{}') AS tables,
        nspname ~ '^(pg_|(information_schema|public)$)'
          OR EXISTS (SELECT FROM pg_extension WHERE extnamespace = n.oid)
          OR EXISTS (SELECT FROM pg_depend WHERE classid = 'pg_namespace'::regclass AND objid = n.oid AND deptype = 'e')
          AS "isSystem"
      FROM pg_namespace n LEFT JOIN (
        SELECT relnamespace, array_agg(relname::text) AS tables FROM pg_class WHERE relkind IN ('r', 'p') GROUP BY 1
      ) held ON relnamespace = n.oid WHERE ${name === undefined ? 'TRUE' : isNamed(name, bind)}`,
  );
}

/**
 * `inside` is what the schema holds, with the parts of each thing: its indexes, triggers, defaults and so on. CASCADE
 * would also drop whatever else depends on any of that. A table of the schema may itself be part of one outside.
 */
const entangled = (name: string, bind: Bind): string => `
  WITH RECURSIVE silo AS (SELECT oid FROM pg_namespace WHERE ${isNamed(name, bind)}),
  inside(class, object) AS (
    SELECT 'pg_namespace'::regclass::oid, oid FROM silo
    UNION SELECT classid, objid FROM inside JOIN pg_depend ON refclassid = class AND refobjid = object
    WHERE class = 'pg_namespace'::regclass OR deptype = 'i' OR deptype IN ('a', 'P', 'S') AND NOT EXISTS (
      SELECT FROM pg_class c WHERE classid = 'pg_class'::regclass AND c.oid = objid
        AND relnamespace NOT IN ((TABLE silo), 'pg_toast'::regnamespace))
  )
  SELECT classid, objid, objsubid FROM inside JOIN pg_depend ON refclassid = class AND refobjid = object
  WHERE (classid, objid) NOT IN (TABLE inside)
  UNION SELECT refclassid, refobjid, 0 FROM inside JOIN pg_depend ON classid = class AND objid = object AND deptype = 'e'
  UNION SELECT 'pg_class'::regclass, inhparent, 0 FROM pg_inherits
    JOIN pg_class heir ON heir.oid = inhrelid AND heir.relnamespace = (TABLE silo) AND heir.relkind IN ('r', 'p', 'f')
    JOIN pg_class parent ON parent.oid = inhparent AND parent.relnamespace <> heir.relnamespace`;

/** What the schema's tables hold only the name of. */
async function keptElsewhere(query: Query, name: string): Promise<string | undefined> {
  const held = await query<{ table: string; column: string | null; readable: boolean }>(
    (bind) => `SELECT relname AS table, attname AS column,
        has_schema_privilege(n.oid, 'USAGE') AND has_table_privilege(c.oid, 'SELECT') AS readable
      FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace AND ${isNamed(name, bind)}
      LEFT JOIN pg_attribute ON attrelid = c.oid AND relkind = 'r' AND attnum > 0 AND NOT attisdropped
        AND atttypid IN (SELECT oid FROM pg_type WHERE 'oid'::regtype IN (oid, typbasetype))
      WHERE relkind = 'f' OR attname IS NOT NULL AND EXISTS (SELECT FROM pg_largeobject_metadata)`,
  );
  for (const { table, column, readable } of held) {
    if (column === null) {
      return `The tenant's schema has the foreign table ${table}, whose rows are kept elsewhere. Erase them there, drop it, then resume.`;
    }
    const naming = `SELECT FROM ${quoted(name)}.${quoted(table)} t
      JOIN pg_largeobject_metadata object ON object.oid = t.${quoted(column)} LIMIT 1`;
    if (!readable || (await query(naming)).length > 0) {
      return `In the tenant's schema, ${column} of ${table} ${readable ? 'names' : 'cannot be read, and may name'} large objects, which dropping it would leave behind. Unlink those with lo_unlink, and let both roles read the table, then resume.`;
    }
  }
  return undefined;
}

async function dependants(query: Query, name: string): Promise<string | undefined> {
  const outside = await query<{ description: string }>(
    (bind) => `SELECT pg_describe_object(classid, objid, objsubid) AS description
      FROM (${entangled(name, bind)} ORDER BY 1, 2 LIMIT ${MAX_QUOTED}) outside`,
  );
  if (outside.length === 0) return undefined;
  const things = outside.map(({ description }) => description).join('; ');
  return `Dropping the tenant's schema would change what is outside it: ${things}. Drop or detach that, then resume.`;
}

/** A table takes its partitions with it, so they go first. */
async function nextTables(query: Query, name: string, limit: number): Promise<string[]> {
  const tables = await query<{ relname: string }>(
    (bind) => `SELECT relname FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace AND ${isNamed(name, bind)}
      WHERE relkind IN ('r', 'p') AND NOT EXISTS (SELECT FROM pg_inherits WHERE inhparent = c.oid)
      ORDER BY c.oid DESC LIMIT ${Math.min(limit, TABLES_PER_TRANSACTION)}`,
  );
  return tables.map(({ relname }) => relname);
}

async function drop(query: Query, name: string, tables: readonly string[]): Promise<number> {
  const [before] = await list(query, name);
  if (!before || (tables.length === 0 && before.tables.length > 0)) return 0;
  const [owned] = await query(
    (bind) => `SELECT FROM pg_namespace WHERE ${isNamed(name, bind)} AND pg_has_role(nspowner, 'USAGE')`,
  );
  if (!owned) {
    throw new Unverifiable(
      "Only its owner can drop the tenant's schema. Run GRANT OWNER TO ERASER with the names of those roles, then resume.",
    );
  }
  if (tables.length === 0) return query(`DROP SCHEMA ${quoted(name)} CASCADE`).then(() => 1);
  const present = tables.filter((table) => before.tables.includes(table));
  const names = present.map((table) => `${quoted(name)}.${quoted(table)}`);
  if (present.length > 0) await query(`DROP TABLE IF EXISTS ${names.join(', ')} CASCADE`);
  return present.length;
}

function truncated(name: string): string {
  // Only whole characters are written.
  const { read } = new TextEncoder().encodeInto(name, new Uint8Array(LONGEST_NAME_BYTES));
  return name.slice(0, read);
}

export const silos: Silos = { list, truncated, dependants, keptElsewhere, nextTables, drop };
