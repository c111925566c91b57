import { type Batch, ownBatches, rowsOf, sliceBatch } from './batch.js';
import { blaming } from './blame.js';
import { detachableRows } from './cycles.js';
import { erasableAmong } from './delete.js';
import type { Layout } from './layout.js';
import { type Leg, type SweptLeg, searchOf, strideIn } from './legs.js';
import { isConclusive, type Session } from './owners.js';
import { NO_ROWS } from './rows.js';
import { type Position, scan } from './scan.js';
import type { Way } from './ways.js';

// A page is one transaction. Small tables share one, since each page costs the worker a check that it may go on.

export interface Pass {
  readonly layout: Layout;
  readonly legs: readonly (Leg | SweptLeg)[];
}

/** One step of a scan, which serves many pages. */
interface Listing {
  readonly batch: Batch;
  readonly here: Position;
  readonly next?: Position;
}

export interface Progress {
  readonly leg: number;
  readonly at: Position;
  readonly ahead?: Listing;
  readonly isPart?: true;
}

/** One leg's rows in a page. */
export interface Share {
  readonly leg: Leg;
  readonly batches: readonly Batch[];
}

/** Runs `work` in a read transaction of its own. */
export type Reading = <Result>(work: (session: Session) => Promise<Result>) => Promise<Result>;

/** How many steps of scans go into one page, whether or not they find anything. */
const MAX_STEPS = 20;

async function listingAt(session: Session, way: Way, at: Position): Promise<Listing> {
  const { layout } = session;
  const { resource, table } = way;
  const { rows, values, here, next } = await scan(session, searchOf(layout, way), at);
  if (resource.config.set || isConclusive(layout, way)) return { batch: { way, rows, values }, here, next };
  const batch = (await ownBatches(session, table, rows, [resource])).find((each) => each.way === way);
  return { batch: batch ?? { way, rows: NO_ROWS, values: [] }, here, next };
}

/** The first rows of a listing, and where the pass stands once they are erased. */
function take({ leg, isPart }: Progress, listing: Listing, count: number): [Batch, Progress] {
  const [taken, rest] = [sliceBatch(listing.batch, 0, count), sliceBatch(listing.batch, count)];
  if (rest.rows.length > 0) {
    return [taken, { leg, isPart, at: { ...listing.here, row: taken.rows.last }, ahead: { ...listing, batch: rest } }];
  }
  if (listing.next) return [taken, { leg, isPart, at: listing.next }];
  return [taken, { leg: isPart ? Number.POSITIVE_INFINITY : leg + 1, at: {} }];
}

async function advance(
  read: Reading,
  { stage }: Leg,
  progress: Progress,
  ahead: Listing,
  size: number,
): Promise<[Batch[], Progress]> {
  const [taken, after] = take(progress, ahead, stage.cycle.length > 0 ? Math.ceil(size / 2) : size);
  if (taken.rows.length === 0) return [[], after];
  if (stage.cycle.length === 0) return [[taken], after];

  return read(async (session) => {
    const { batches, withSeeds } = await detachableRows(session, stage, taken.rows, size);
    if (withSeeds) return [batches, after];
    // The same seeds are taken again for as long as that erases something.
    const erasable = await erasableAmong(session, stage, batches);
    return erasable.length > 0 ? [erasable, { ...progress, ahead }] : [[], after];
  });
}

/** Whether the leg at this position may be listed while the one before it is yet to be erased. */
export function joinsAt({ legs }: Pass, position: number): boolean {
  const leg = legs[position];
  return leg !== undefined && 'joins' in leg && leg.joins;
}

/** Lists a page of at most about `limit` rows. It may be empty. */
export async function listPage(
  pass: Pass,
  from: Progress,
  limit: number,
  read: Reading,
): Promise<{ readonly shares: readonly Share[]; readonly after: Progress }> {
  const shares: Share[] = [];
  let progress = from;
  // Each leg's stride says how much of a transaction its rows fill.
  let [size, filled] = [0, 0];
  for (let steps = 0; steps < MAX_STEPS; steps++) {
    const leg = pass.legs[progress.leg] as Leg;
    const blame = blaming(leg.way.resource.name);
    const { at } = progress;
    const ahead = progress.ahead ?? (await read((session) => listingAt(session, leg.way, at)).catch(blame));
    const found = ahead.batch.rows.length;
    const ofStage = rowsOf(shares.flatMap((share) => (share.leg.stage === leg.stage ? share.batches : []))).length;
    const room = Math.min(limit - size, leg.rate - ofStage, Math.floor((1 - filled) * strideIn(leg)));
    // A table that is split between two pages would have to wait for its rate.
    const fits = size === 0 || found <= Math.max(0, room) || (room > 0 && shares.at(-1)?.leg === leg);
    if (!fits) return { shares, after: { ...progress, ahead } };

    const [batches, after] = await advance(read, leg, progress, ahead, Math.max(1, room)).catch(blame);
    const taken = rowsOf(batches).length;
    if (taken > 0) {
      shares.push({ leg, batches });
      size += taken;
      filled += taken / strideIn(leg);
    }
    const goesOn =
      after.leg === progress.leg
        ? size === 0 || (!after.ahead && leg.stage.cycle.length === 0)
        : joinsAt(pass, after.leg);
    progress = after;
    if (!goesOn) break;
  }
  return { shares, after: progress };
}
