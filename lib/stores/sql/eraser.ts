import { toFault } from '../../core/classify.js';
import { Withheld } from '../shared/permit.js';
import type { Cursor, Erased, ErasePage, Eraser } from '../store.js';
import { type Batch, ownBatches, rowsOf, sliceBatch } from './batch.js';
import { blaming } from './blame.js';
import { detachableRows } from './cycles.js';
import { Database } from './database.js';
import { erasableAmong, eraseRows, tablesOf } from './delete.js';
import { type Dialect, PAGE_ROWS } from './dialect.js';
import { DEFAULT_RATE } from './kind.js';
import { Layout } from './layout.js';
import { listOf, memberSweep } from './members.js';
import { isPending } from './overwrite.js';
import { isConclusive, type Session } from './owners.js';
import { type Member, planOf, type Stage } from './plan.js';
import { NO_ROWS } from './rows.js';
import { requireErasable } from './safeguards.js';
import { type Position, scan } from './scan.js';
import { readStructure, siloSweep } from './silos.js';
import { Stride } from './stride.js';
import type { Sweep } from './sweep.js';
import type { Context, Way } from './ways.js';

type Checkpoint = { readonly resource?: string; readonly way?: number; readonly at?: Position };

/** One scan of a pass. */
interface Leg {
  readonly stage: Stage;
  readonly way: Way;
  readonly stride: Stride;
}

/** The whole pass of a resource with `schema` or `member`. */
interface SweptLeg {
  readonly member: Member;
  readonly sweep: Sweep;
}

interface Plan {
  readonly layout: Layout;
  readonly legs: readonly (Leg | SweptLeg)[];
}

/** One step of a scan, which serves many pages. */
interface Listing {
  readonly batch: Batch;
  readonly here: Position;
  readonly next?: Position;
}

interface Progress {
  readonly leg: number;
  readonly at: Position;
  readonly ahead?: Listing;
}

const SMALLEST_PAGE = 100;
const LARGEST_SWEPT_PAGE = 2000;
/** How many steps may find nothing before an empty page reports the progress. */
const MAX_EMPTY_STEPS = 20;
const NOTHING: Omit<ErasePage, 'next'> = { size: 0, erase: async () => ({ deleted: 0, alreadyAbsent: 0 }) };

function planFor(layout: Layout): Plan {
  const members = layout.context.members.map((name) => layout.silo(name) ?? layout.resource(name));
  for (const member of members.filter((each) => 'table' in each)) {
    try {
      (member.config.member ? listOf : requireErasable)(layout, member);
    } catch (error) {
      blaming(member.name)(error);
    }
  }
  const legs = planOf(layout, members).flatMap((stage): (Leg | SweptLeg)[] => {
    if ('table' in stage) return [{ member: stage, sweep: memberSweep(layout, stage) }];
    if ('config' in stage) return [{ member: stage, sweep: siloSweep(layout.dialect, layout.context, stage) }];
    // What suited one table says nothing of the next.
    const stride = new Stride(SMALLEST_PAGE, PAGE_ROWS);
    return stage.members.flatMap((member) => layout.waysOf(member).map((way) => ({ stage, way, stride })));
  });
  return { layout, legs };
}

function nameOf(leg: Leg | SweptLeg): { readonly resource: string; readonly way: number } {
  return 'way' in leg ? { resource: leg.way.resource.name, way: leg.way.index } : { resource: leg.member.name, way: 0 };
}

async function listingAt(session: Session, way: Way, at: Position): Promise<Listing> {
  const { layout } = session;
  const { resource, table } = way;
  const search = { lookup: way, values: layout.valuesOf(way, 'own'), filter: isPending(resource) };
  const { rows, values, here, next } = await scan(session, search, at);
  if (resource.config.set || isConclusive(layout, way)) return { batch: { way, rows, values }, here, next };
  const batch = (await ownBatches(session, table, rows, [resource])).find((each) => each.way === way);
  return { batch: batch ?? { way, rows: NO_ROWS, values: [] }, here, next };
}

/** The first rows of a listing, and where the pass stands once they are erased. */
function take({ leg }: Progress, listing: Listing, count: number): [Batch, Progress] {
  const [taken, rest] = [sliceBatch(listing.batch, 0, count), sliceBatch(listing.batch, count)];
  if (rest.rows.length > 0) {
    return [taken, { leg, at: { ...listing.here, row: taken.rows.last }, ahead: { ...listing, batch: rest } }];
  }
  return [taken, listing.next ? { leg, at: listing.next } : { leg: leg + 1, at: {} }];
}

/** A pass scans each way of each member once. It leaves what it cannot erase, and the verifier says why. */
export function sqlEraser(dialect: Dialect, context: Context): Eraser {
  const { clock } = context;
  const database = new Database(dialect, context, 'erase');
  let plan: Plan | undefined;
  /** The last page's `next`, and what is already listed beyond it. */
  let expected: { readonly cursor: string; readonly progress: Progress } | undefined;
  let erasing: Promise<Erased> | undefined;
  let listsAhead = true;

  async function erase(layout: Layout, leg: Leg, batches: readonly Batch[], signal: AbortSignal): Promise<Erased> {
    const started = clock.monotonic();
    const tables = tablesOf(batches);
    erasing = database.write(tables, signal, (query) =>
      eraseRows({ dialect, query, layout, signal }, leg.stage, batches),
    );
    try {
      const erased = await erasing;
      leg.stride.record(rowsOf(batches).length, clock.monotonic() - started);
      return erased;
    } catch (error) {
      if (error instanceof Withheld) throw error;
      // The schema may have changed.
      plan = undefined;
      return blaming(leg.way.resource.name)(error);
    } finally {
      erasing = undefined;
    }
  }

  async function advance(
    layout: Layout,
    { stage, way, stride }: Leg,
    progress: Progress,
    limit: number,
    signal: AbortSignal,
  ): Promise<[Batch[], Progress]> {
    const read = <Result>(work: (session: Session) => Promise<Result>): Promise<Result> =>
      database.read(signal, (query) => work({ dialect, query, layout, signal }));
    const rates = stage.members.map(({ config }) => config.ratePerSecond ?? DEFAULT_RATE);
    const size = Math.min(limit, stride.size, ...rates);
    const ahead = progress.ahead ?? (await read((session) => listingAt(session, way, progress.at)));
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

  function progressAt({ legs }: Plan, cursor: Cursor | undefined): Progress {
    if (cursor !== undefined && expected?.cursor === JSON.stringify(cursor)) return expected.progress;
    const { resource, way, at = {} } = (cursor ?? {}) as Checkpoint;
    const leg = legs.findIndex((each) => nameOf(each).resource === resource && nameOf(each).way === way);
    return leg < 0 ? { leg: 0, at: {} } : { leg, at };
  }

  async function sweptPage(
    leg: SweptLeg,
    at: Position,
    following: Leg | SweptLeg | undefined,
    limit: number,
    signal: AbortSignal,
  ): Promise<ErasePage> {
    const { name, config } = leg.member;
    const most = Math.min(limit, config.ratePerSecond ?? DEFAULT_RATE, LARGEST_SWEPT_PAGE);
    const { size, next, erase } = await leg.sweep(database, at, most, signal).catch(blaming(name));
    expected = undefined;
    const page = { ...NOTHING, next: next ? { ...nameOf(leg), at: next } : following && nameOf(following) };
    if (size === 0) return page;
    return {
      ...{ ...page, size, resources: [name] },
      async erase(signal) {
        const deleted = await erase(signal).catch((error: unknown) => {
          if (error instanceof Withheld) throw error;
          plan = undefined;
          return blaming(name)(error);
        });
        return { deleted, deletedIn: { [name]: deleted }, alreadyAbsent: size - deleted };
      },
    };
  }

  async function nextPage(cursor: Cursor | undefined, limit: number, signal: AbortSignal): Promise<ErasePage> {
    if (!plan || cursor === undefined) {
      plan = planFor(
        new Layout(dialect, context, await database.read(signal, (query) => readStructure(dialect, query, context))),
      );
      expected = undefined;
    }
    const { layout, legs } = plan;
    let progress = progressAt(plan, cursor);
    for (let steps = 1, leg = legs[progress.leg]; leg; steps++, leg = legs[progress.leg]) {
      if ('sweep' in leg) return sweptPage(leg, progress.at, legs[progress.leg + 1], limit, signal);
      const listed = leg;
      const blame = blaming(leg.way.resource.name);
      const [batches, after] = await advance(layout, leg, progress, limit, signal).catch(blame);
      const isSameLeg = after.leg === progress.leg;
      progress = after;
      if (batches.length === 0 && steps < MAX_EMPTY_STEPS) continue;

      const following = legs[after.leg];
      const next = following && { ...nameOf(following), at: after.at };
      expected = next && { cursor: JSON.stringify(next), progress };
      if (batches.length === 0) return { ...NOTHING, next };
      return {
        size: rowsOf(batches).length,
        resources: [...new Set(batches.map(({ way }) => way.resource.name))],
        next,
        nextIsIndependent: listsAhead && isSameLeg && leg.stage.cycle.length === 0,
        erase: (signal) => erase(layout, listed, batches, signal),
      };
    }
    return NOTHING;
  }

  return {
    async list(cursor, limit, signal) {
      const beside = erasing;
      try {
        return await nextPage(cursor, limit, signal);
      } catch (error) {
        plan = undefined;
        if (!beside || toFault(error).errorClass !== 'throttled') throw error;
        // There may be no second connection to be had, and one is enough.
        listsAhead = false;
        await beside;
        return nextPage(cursor, limit, signal);
      }
    },
    close: () => database.close(),
  };
}
