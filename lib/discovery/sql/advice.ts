import type { Column, Table } from '../../stores/sql/schema.js';
import { quoted } from '../../stores/sql/sql.js';
import type { Advice } from '../draft.js';
import { isIndexed } from './data.js';
import type { Ownership } from './ownership.js';
import type { Reference } from './reference.js';
import type { SqlKind } from './session.js';

const ERASER = 'closeout_eraser';
const READER = 'closeout_reader';

/** What the new resources do. */
export interface Work {
  readonly kind: SqlKind;
  readonly erased: readonly Table[];
  readonly cleared: readonly Reference[];
  /** Every table that the verifier searches. */
  readonly read: readonly Table[];
}

/** For a person's own client, where MySQL does not take double quotes. */
function quoterFor(kind: SqlKind): (name: string) => string {
  return kind === 'mysql' ? (name) => `\`${name.replaceAll('`', '``')}\`` : quoted;
}

function nameIn(kind: SqlKind, table: Table): string {
  return kind === 'mysql' ? [table.schema, table.bareName].map(quoterFor(kind)).join('.') : table.sql;
}

function grants({ kind, erased, cleared, read }: Work): string[] {
  const schemas = [...new Set(read.map(({ schema }) => quoterFor(kind)(schema)))];
  const both = `${ERASER}, ${READER}`;
  const grant = (privileges: string, table: Table): string =>
    `GRANT ${privileges} ON ${nameIn(kind, table)} TO ${ERASER};`;
  return [
    ...schemas.flatMap((schema) =>
      kind === 'mysql'
        ? `GRANT SELECT ON ${schema}.* TO ${both};`
        : [`GRANT USAGE ON SCHEMA ${schema} TO ${both};`, `GRANT SELECT ON ALL TABLES IN SCHEMA ${schema} TO ${both};`],
    ),
    ...(kind === 'mysql' ? [`GRANT REFERENCES ON *.* TO ${both};`] : []),
    ...erased.map((table) => grant(kind === 'mysql' ? 'DELETE, UPDATE' : 'DELETE', table)),
    ...[...new Set(cleared.map(({ child }) => child))].map((table) => grant('UPDATE', table)),
    ...(read.some(({ hidesRows }) => hidesRows) ? [ERASER, READER].map((role) => `ALTER ROLE ${role} BYPASSRLS;`) : []),
  ];
}

/** Rows are found by each way, and each delete looks for the rows that refer to them. */
function missingIndexes({ kind, erased, cleared }: Work, { placed, references }: Ownership): string[] {
  const ways = erased.flatMap((table) => [
    ...(placed.get(table)?.parents ?? []),
    ...(placed.get(table)?.pointers ?? []),
  ]);
  const keys = references.filter(
    ({ foreignKey, child, parent }) =>
      foreignKey && placed.has(parent) && (erased.includes(parent) || erased.includes(child)),
  );
  const statements = [...ways, ...cleared, ...keys]
    .filter(({ child, columns, type }) => !isIndexed(child, columns, type?.column))
    .map(({ child, columns, type }) => {
      const list = [type?.column ?? [], columns].flat().map(({ name }: Column) => quoterFor(kind)(name));
      if (kind === 'mysql') return `ALTER TABLE ${nameIn(kind, child)} ADD INDEX (${list.join(', ')});`;
      return `CREATE INDEX ${child.kind === 'partitioned' ? '' : 'CONCURRENTLY '}ON ${child.sql} (${list.join(', ')});`;
    });
  return [...new Set(statements)];
}

export function adviceOn(work: Work, ownership: Ownership): Advice[] {
  if (work.erased.length + work.cleared.length === 0) return [];
  return [
    { title: `Grants, for the logins in secret (${ERASER}) and verifySecret (${READER}):`, statements: grants(work) },
    {
      title: 'Missing indexes. Without them a large table is slow to erase, or times out:',
      statements: missingIndexes(work, ownership),
    },
  ];
}
