import { Unverifiable } from '../store.js';
import { type Batch, ownBatches, rowsOf } from './batch.js';
import type { Hop } from './dialect.js';
import type { Layout } from './layout.js';
import { isGivenAway, type Session } from './owners.js';
import type { Stage } from './plan.js';
import { isAmong, type Rows } from './rows.js';
import { type ForeignKey, overlap } from './schema.js';
import { all, type Condition, not, some, unindexed } from './sql.js';
import { isDirectWay } from './ways.js';

/** The most rows that one transaction deletes in order to undo a cycle among them. */
const MAX_CYCLE_ROWS = 10_000;
const MAX_DESCENTS = 100;

/** As near as SQL alone can tell. */
function mayBeMembers(layout: Layout, { members }: Stage, { child }: ForeignKey): Condition {
  const resources = members.filter(({ table }) => overlap(table, child));
  const isFree = not(isGivenAway(layout.owningWays(child.table)));
  const tests = layout.waysInto(child.table, resources).map((way) => {
    if (isDirectWay(way)) return unindexed(way.isTenants);
    return all((alias, bind) => `(${way.value(alias, bind)}) IS NOT NULL`, isFree);
  });
  return some(tests);
}

/** The rows that stay, and those of `listed` that they refer to, at any distance. */
export function withReferenced(
  { dialect, query }: Session,
  { cycle }: Stage,
  staying: Rows,
  listed: Rows,
): Promise<Rows> {
  const hops = cycle.map(
    (key): Hop => ({ key, to: 'parent', condition: unindexed(listed.includes(key.parent.table)) }),
  );
  return dialect.closure(query, staying, hops, staying.length + listed.length);
}

async function membersAmong(session: Session, { members }: Stage, rows: Rows): Promise<Batch[]> {
  const batches: Batch[] = [];
  for (const table of new Set(members.map((member) => member.table))) {
    if (!rows.isAnyIn(table)) continue;
    // Where one member is a partition of another, each row is taken once.
    const isTaken = isAmong(rows, rowsOf(batches));
    const rest = rows.filter((position) => !isTaken(position));
    batches.push(...(await ownBatches(session, table, rest, members)));
  }
  return batches;
}

/**
 * Rows of a cyclic stage that none of its other rows refers to, so that one transaction can delete them together. If too
 * many refer to the seeds, the answer is some of those, and `withSeeds` is false.
 */
export async function detachableRows(
  session: Session,
  stage: Stage,
  seeds: Rows,
  limit: number,
): Promise<{ readonly batches: Batch[]; readonly withSeeds: boolean }> {
  const hops = stage.cycle.map(
    (key): Hop => ({ key, to: 'child', condition: mayBeMembers(session.layout, stage, key) }),
  );
  let [from, width] = [seeds, Math.ceil(limit / 2)];
  for (let descents = 0; descents < MAX_DESCENTS; descents++) {
    const most = width > 1 ? limit : Math.max(limit, MAX_CYCLE_ROWS);
    const rows = await session.dialect.closure(session.query, from, hops, most + 1);
    if (rows.length <= most) return { batches: await membersAmong(session, stage, rows), withSeeds: descents === 0 };
    // Whatever refers to the rows reached last also refers to the seeds, so starting from them can only find fewer.
    width = Math.ceil(width / 2);
    from = rows.slice(rows.length - width);
  }
  const names = stage.members.map(({ table }) => table.name).join(', ');
  throw new Unverifiable(
    `The tenant's rows in ${names} form a ring of over ${MAX_CYCLE_ROWS} references, or too long a chain. Set one of those columns to NULL for the tenant, then resume.`,
  );
}
