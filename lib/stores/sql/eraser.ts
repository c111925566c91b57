import { toFault } from '../../core/classify.js';
import { Withheld } from '../shared/permit.js';
import type { Cursor, Erased, ErasePage, Eraser } from '../store.js';
import { rowsOf } from './batch.js';
import { blaming } from './blame.js';
import { Database } from './database.js';
import { eraseRows, tablesOf } from './delete.js';
import type { Dialect } from './dialect.js';
import { divideScan } from './division.js';
import { DEFAULT_RATE } from './kind.js';
import { Layout } from './layout.js';
import {
  type Checkpoint,
  isDivisible,
  type Leg,
  legAt,
  legsOf,
  nameOf,
  type SweptLeg,
  searchOf,
  strideIn,
} from './legs.js';
import { joinsAt, listPage, type Pass, type Progress, type Reading, type Share } from './pages.js';
import type { Position } from './scan.js';
import { readStructure } from './silos.js';
import type { Context } from './ways.js';

const LARGEST_SWEPT_PAGE = 2000;
/** A part with fewer pages than this is not worth another worker. */
const PAGES_PER_PART = 2;
const NOTHING: Omit<ErasePage, 'next'> = { size: 0, erase: async () => ({ deleted: 0, alreadyAbsent: 0 }) };

function byResource(counts: readonly (readonly [string, number])[]): Record<string, number> {
  const sums = new Map<string, number>();
  for (const [resource, count] of counts) sums.set(resource, (sums.get(resource) ?? 0) + count);
  return Object.fromEntries(sums);
}

function sumOf(parts: readonly Erased[]): Erased {
  const deletedIn = byResource(parts.flatMap((part) => Object.entries(part.deletedIn ?? {})));
  const total = (field: 'deleted' | 'alreadyAbsent'): number => parts.reduce((sum, part) => sum + part[field], 0);
  return { deleted: total('deleted'), deletedIn, alreadyAbsent: total('alreadyAbsent') };
}

/** Tells each stride how much of it a transaction did in this time. */
function record(shares: readonly Share[], ms: number): void {
  for (const stride of new Set(shares.map(({ leg }) => leg.stride))) {
    const costs = shares.map(({ leg, batches }) => (leg.stride === stride ? leg.cost * rowsOf(batches).length : 0));
    stride.record(
      costs.reduce((sum, cost) => sum + cost),
      ms,
    );
  }
}

/** A pass scans each way of each member once. It leaves what it cannot erase, and the verifier says why. */
export function sqlEraser(dialect: Dialect, context: Context): Eraser {
  const { clock } = context;
  const database = new Database(dialect, context, 'erase');
  let known: Pass | undefined;
  /** The last page's `next`, and what is already listed beyond it. */
  let expected: { readonly cursor: string; readonly progress: Progress } | undefined;
  let lastLimit = Number.POSITIVE_INFINITY;
  let erasing: Promise<Erased> | undefined;
  let listsAhead = true;

  async function readPass(signal: AbortSignal): Promise<Pass> {
    const structure = await database.read(signal, (query) => readStructure(dialect, query, context));
    const layout = new Layout(dialect, context, structure);
    known = { layout, legs: legsOf(layout) };
    expected = undefined;
    return known;
  }

  function reading({ layout }: Pass, signal: AbortSignal): Reading {
    return (work) => database.read(signal, (query) => work({ dialect, query, layout, signal }));
  }

  function failing(resource: string): (error: unknown) => never {
    return (error) => {
      if (error instanceof Withheld) throw error;
      // The schema may have changed.
      known = undefined;
      return blaming(resource)(error);
    };
  }

  async function erase({ layout }: Pass, shares: readonly Share[], signal: AbortSignal): Promise<Erased> {
    const started = clock.monotonic();
    let current = shares[0] as Share;
    erasing = database.write(signal, async (query) => {
      for (current of shares) await dialect.lock?.(query, tablesOf(current.batches));
      const session = { dialect, query, layout, signal };
      const parts: Erased[] = [];
      for (current of shares) parts.push(await eraseRows(session, current.leg.stage, current.batches));
      return sumOf(parts);
    });
    try {
      const erased = await erasing;
      record(shares, clock.monotonic() - started);
      return erased;
    } catch (error) {
      return failing(current.leg.way.resource.name)(error);
    } finally {
      erasing = undefined;
    }
  }

  function progressAt({ legs }: Pass, cursor: Cursor | undefined): Progress {
    if (cursor !== undefined && expected?.cursor === JSON.stringify(cursor)) return expected.progress;
    const { at = {}, isPart } = (cursor ?? {}) as Checkpoint;
    const leg = legAt(legs, cursor);
    if (leg >= 0) return { leg, at, isPart };
    return { leg: isPart ? legs.length : 0, at: {} };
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
        const deleted = await erase(signal).catch(failing(name));
        return { deleted, deletedIn: { [name]: deleted }, alreadyAbsent: size - deleted };
      },
    };
  }

  async function nextPage(cursor: Cursor | undefined, limit: number, signal: AbortSignal): Promise<ErasePage> {
    const pass = (cursor !== undefined && known) || (await readPass(signal));
    const from = progressAt(pass, cursor);
    const leg = pass.legs[from.leg];
    if (!leg) return NOTHING;
    if ('sweep' in leg) return sweptPage(leg, from.at, pass.legs[from.leg + 1], limit, signal);
    const { shares, after } = await listPage(pass, from, limit, reading(pass, signal));
    const following = pass.legs[after.leg];
    const next = following && { ...nameOf(following), at: after.at, ...(after.isPart && { isPart: true }) };
    expected = next && { cursor: JSON.stringify(next), progress: after };
    lastLimit = limit;
    if (shares.length === 0) return { ...NOTHING, next };
    const batches = shares.flatMap((share) => share.batches);
    const sizeIn = byResource(batches.map(({ way, rows }) => [way.resource.name, rows.length]));
    const isIndependent = after.leg === from.leg ? leg.stage.cycle.length === 0 : joinsAt(pass, after.leg);
    return {
      size: batches.reduce((sum, { rows }) => sum + rows.length, 0),
      resources: Object.keys(sizeIn),
      sizeIn,
      next,
      nextIsIndependent: listsAhead && isIndependent,
      erase: (signal) => erase(pass, shares, signal),
    };
  }

  return {
    async list(cursor, limit, signal) {
      const beside = erasing;
      try {
        return await nextPage(cursor, limit, signal);
      } catch (error) {
        known = undefined;
        if (!beside || toFault(error).errorClass !== 'throttled') throw error;
        // There may be no second connection to be had, and one is enough.
        listsAhead = false;
        await beside;
        return nextPage(cursor, limit, signal);
      }
    },

    // Only the scan in hand is divided, so that every table is still erased after those that refer to it.
    async divide(cursor, count, signal) {
      const { at = {}, isPart } = cursor as Checkpoint;
      if (!listsAhead || (at.row === undefined && at.after === undefined)) return undefined;
      const pass = known ?? (await readPass(signal));
      const position = legAt(pass.legs, cursor);
      const [leg, following] = [pass.legs[position], pass.legs[position + 1]];
      if (!leg || 'sweep' in leg || !isDivisible(leg)) return undefined;
      const fewestRows = PAGES_PER_PART * Math.min(lastLimit, strideIn(leg), leg.rate);
      const [read, search] = [reading(pass, signal), searchOf(pass.layout, leg.way)];
      const dividing = read((session) => divideScan(session, search, at, { count, fewestRows }));
      const parts = await dividing.catch(failing(leg.way.resource.name));
      if (parts.length < 2) return undefined;
      return {
        parts: parts.map((part) => ({ ...nameOf(leg), at: part, isPart: true })),
        rest: isPart ? undefined : following && nameOf(following),
      };
    },

    close: () => database.close(),
  };
}
