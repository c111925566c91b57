import { changedMeanwhile, type ForeignKey, keyEnd, type Schema, type Table } from '../sql/schema.js';
import { type Condition, columnOf, type Query } from '../sql/sql.js';
import { type ColumnFacts, postgresColumn } from './comparison.js';

const KINDS = { r: 'table', p: 'partitioned', v: 'view', m: 'materialised', f: 'foreign' } as const;

// A foreign key puts triggers on its parent.
const FINGERPRINT = `md5(concat(nspname, '.', relname,
  ARRAY(SELECT (oid, xmin)::text FROM pg_trigger WHERE tgrelid = c.oid ORDER BY oid),
  ARRAY(SELECT (oid, xmin)::text FROM pg_rewrite WHERE ev_class = c.oid ORDER BY oid),
  ARRAY(SELECT inhrelid FROM pg_inherits WHERE inhparent = c.oid ORDER BY 1)))`;

const tablesBeside = (silos: string): string => `
  WITH RECURSIVE domains(oid, root) AS (
    SELECT oid, typbasetype FROM pg_type WHERE typtype = 'd'
    UNION ALL SELECT domains.oid, typbasetype FROM domains JOIN pg_type t ON t.oid = root AND typtype = 'd'
  )
  SELECT c.oid, nspname || '.' || relname AS name, format('%I.%I', nspname, relname) AS sql,
    nspname AS schema, relname AS "bareName", relkind AS kind,
    relpages * current_setting('block_size')::float8 AS bytes, ${FINGERPRINT} AS fingerprint,
    CASE WHEN reltuples > 0 THEN current_setting('block_size')::float8 / reltuples * (relpages::float8
      + coalesce((SELECT toast.relpages FROM pg_class toast WHERE toast.oid = c.reltoastrelid), 0)) ELSE 0 END AS "rowBytes",
    row_security_active(c.oid) AS filtered,
    has_schema_privilege(n.oid, 'USAGE') AND has_table_privilege(c.oid, 'SELECT') AS readable,
    EXISTS (SELECT FROM pg_depend WHERE classid = 'pg_class'::regclass AND objid = c.oid AND deptype = 'e')
      AS "isBuiltIn",
    EXISTS (SELECT FROM pg_inherits WHERE inhrelid = c.oid) AS "isHeir",
    ARRAY(SELECT inhrelid FROM pg_inherits WHERE inhparent = c.oid) AS heirs,
    to_json(ARRAY(
      SELECT json_build_object('type', 'rule', 'name', rulename, 'on', event)
      FROM pg_rewrite JOIN (VALUES ('4', 'delete'), ('2', 'update')) events(code, event) ON ev_type::text = code
      WHERE ev_class = c.oid AND ev_enabled <> 'D'
      UNION ALL SELECT json_build_object('type', 'trigger', 'name', tgname, 'on', event)
      FROM pg_trigger JOIN pg_proc f ON f.oid = tgfoid
      JOIN (VALUES (8, 'delete'), (16, 'update')) events(bit, event) ON tgtype & bit > 0
      WHERE tgrelid = c.oid AND tgenabled <> 'D'
        AND NOT (pronamespace = 'pg_catalog'::regnamespace AND proname ~ '^(RI_FKey|unique_key_recheck)')
    )) AS hooks,
    to_json(ARRAY(
      SELECT json_build_object(
        'name', attname, 'type', typname, 'typeSchema', typnamespace::regnamespace::text,
        'declaredType', format_type(atttypid, atttypmod), 'deterministic', collisdeterministic IS NOT FALSE,
        'collation', attcollation::text, 'notNull', attnotnull, 'generated', attgenerated <> '' OR attidentity = 'a',
        'largeObject', t.oid = 'oid'::regtype AND NOT EXISTS (
          SELECT FROM pg_trigger JOIN pg_proc f ON f.oid = tgfoid
          WHERE tgrelid = c.oid AND proname = 'lo_manage' AND tgenabled IN ('O', 'A') AND tgtype & 24 = 24
            AND tgargs = textsend(attname::text) || decode('00', 'hex')))
      FROM pg_attribute
      JOIN pg_type t ON t.oid = coalesce((
        SELECT root FROM domains JOIN pg_type base ON base.oid = root AND typtype <> 'd' WHERE domains.oid = atttypid
      ), atttypid)
      LEFT JOIN pg_collation l ON l.oid = attcollation
      WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped ORDER BY attnum
    )) AS columns,
    to_json(ARRAY(
      SELECT json_build_object('unique', indisunique AND indpred IS NULL, 'primary', indisprimary,
        'isSpecial', indpred IS NOT NULL
          OR (SELECT amname NOT IN ('btree', 'hash') FROM pg_class i JOIN pg_am a ON a.oid = i.relam WHERE i.oid = indexrelid)
          OR EXISTS (SELECT FROM pg_attribute WHERE attrelid = c.oid AND attnum = indkey[0] AND attcollation <> indcollation[0]),
        'columns', ARRAY(
        SELECT (SELECT attname FROM pg_attribute WHERE attrelid = c.oid AND attnum = indkey[position])
        FROM generate_series(0, indnkeyatts - 1) position ORDER BY position))
      FROM pg_index WHERE indrelid = c.oid AND indisvalid
    )) AS indexes
  FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
  WHERE relkind IN ('r', 'p', 'v', 'm', 'f') AND nspname !~ '^(pg_|information_schema$)'
    AND (nspname::text <> ALL(${silos}::text[]) OR EXISTS (SELECT FROM pg_inherits WHERE inhrelid = c.oid)
      OR EXISTS (SELECT FROM pg_constraint JOIN pg_class parent ON parent.oid = confrelid
        WHERE conrelid = c.oid AND parent.relnamespace <> c.relnamespace))
  ORDER BY 2`;

// A constraint with a parent is a partition's copy of another.
const keysTo = (tables: string): string => `
  SELECT conname AS name, conrelid AS child, confrelid AS parent, (
    SELECT json_agg(json_build_object(
      'child', c.attname, 'parent', p.attname,
      'equals', format('OPERATOR(%s.%s)', oprnamespace::regnamespace, oprname),
      'collate', (SELECT format(' COLLATE %s.%I', collnamespace::regnamespace, collname) FROM pg_collation l
        WHERE l.oid = p.attcollation AND l.oid <> c.attcollation)) ORDER BY p.attname)
    FROM unnest(conkey, confkey, conpfeqop) AS pair(child, parent, operator)
    JOIN pg_attribute c ON c.attrelid = conrelid AND c.attnum = pair.child
    JOIN pg_attribute p ON p.attrelid = confrelid AND p.attnum = pair.parent
    JOIN pg_operator o ON o.oid = pair.operator
  ) AS pairs
  FROM pg_constraint WHERE contype = 'f' AND conparentid = 0 AND confrelid = ANY(${tables}::oid[]) ORDER BY conname, oid`;

interface TableRow extends Omit<Table, 'family' | 'kind' | 'alone' | 'columns'> {
  readonly kind: keyof typeof KINDS;
  /** Whether row-level security applies to this role. */
  readonly filtered: boolean;
  readonly heirs: readonly number[];
  readonly columns: readonly ColumnFacts[];
}

interface KeyRow {
  readonly name: string;
  readonly child: number;
  readonly parent: number;
  readonly pairs: readonly { child: string; parent: string; equals: string; collate: string | null }[];
}

/** Tests whether a row is in one of these tables. */
export function within({ family }: Pick<Table, 'family'>): Condition {
  return (alias) => `${alias}.tableoid IN (${family.map(({ oid }) => oid).join(', ')})`;
}

function tableOf({ kind, filtered, columns, ...row }: TableRow): Omit<Table, 'family'> & Pick<TableRow, 'heirs'> {
  return {
    ...row,
    kind: KINDS[kind],
    alone: `ONLY ${row.sql}`,
    columns: columns.map(postgresColumn),
    hidesRows: filtered ? `Row-level security may hide rows of ${row.name}. Give both roles BYPASSRLS.` : undefined,
  };
}

export async function readSchema(query: Query, _: unknown, silos: readonly string[]): Promise<Schema> {
  const rows = await query<TableRow>((bind) => tablesBeside(bind(silos)));
  const tables = new Map(rows.map((row) => [row.oid, { ...tableOf(row), family: [] as Table[] }]));
  const familyOf = (oid: number): Table[] => {
    const table = tables.get(oid);
    return table ? [table, ...table.heirs.flatMap(familyOf)] : [];
  };
  for (const table of tables.values()) table.family = familyOf(table.oid);

  const foreignKeys = (await query<KeyRow>((bind) => keysTo(bind([...tables.keys()])))).flatMap(
    ({ name, pairs, ...ends }): ForeignKey[] => {
      const [child, parent] = (['child', 'parent'] as const).map((end) => {
        const table = tables.get(ends[end]);
        const names = pairs.map((pair) => pair[end]);
        return table && keyEnd(table, names);
      });
      const joins = (c: string, p: string): string =>
        pairs
          .map((pair) => `${columnOf(p, pair.parent)} ${pair.equals} ${columnOf(c, pair.child)}${pair.collate ?? ''}`)
          .join(' AND ');
      return child && parent ? [{ name, child, parent, joins }] : [];
    },
  );
  return { tables: [...tables.values()], foreignKeys };
}

/** Throws unless their names, triggers, rules, partitions and incoming foreign keys are still as they were read. */
export async function requireUnchanged(query: Query, tables: readonly Table[]): Promise<void> {
  const members = tables.flatMap(({ family }) => family);
  const rows = await query<{ oid: number; fingerprint: string }>(
    (bind) => `SELECT c.oid, ${FINGERPRINT} AS fingerprint FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
      WHERE c.oid = ANY(${bind(members.map(({ oid }) => oid))}::oid[])`,
  );
  const current = new Map(rows.map(({ oid, fingerprint }) => [oid, fingerprint]));
  if (members.some(({ oid, fingerprint }) => current.get(oid) !== fingerprint)) throw changedMeanwhile(tables);
}
