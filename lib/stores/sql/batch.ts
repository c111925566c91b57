import { claimBy, judgeRows, retainerOf, type Session } from './owners.js';
import { concatRows, type Rows } from './rows.js';
import type { Table } from './schema.js';
import type { Resource, Way } from './ways.js';

/** Rows to erase, all found by one way. */
export interface Batch {
  readonly way: Way;
  readonly rows: Rows;
  /** The way's value in each row. */
  readonly values: readonly string[];
}

export function filterBatch({ way, rows, values }: Batch, keeps: (position: number) => boolean): Batch {
  return { way, rows: rows.filter(keeps), values: values.filter((_, position) => keeps(position)) };
}

export function sliceBatch({ way, rows, values }: Batch, start: number, end?: number): Batch {
  return { way, rows: rows.slice(start, end), values: values.slice(start, end) };
}

export function rowsOf(batches: readonly Batch[]): Rows {
  return concatRows(batches.map(({ rows }) => rows));
}

/** Those of a table's rows that are the tenant's and that these resources may delete, each under one way. */
export async function ownBatches(
  session: Session,
  table: Table,
  listed: Rows,
  resources: readonly Resource[],
): Promise<Batch[]> {
  const { rows, verdicts } = await judgeRows(session, table, listed);
  const claims = verdicts.map((verdict) => {
    const claim = verdict.owner === 'own' ? claimBy(verdict, resources) : undefined;
    return claim && !retainerOf(verdict, claim.way.resource) ? claim : undefined;
  });
  const values = claims.map((claim) => claim?.value ?? '');
  const ways = new Set(claims.flatMap((claim) => claim?.way ?? []));
  return [...ways].map((way) => filterBatch({ way, rows, values }, (position) => claims[position]?.way === way));
}
