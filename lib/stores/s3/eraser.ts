import { classOfCode } from '../../core/classify.js';
import { DAY } from '../../core/duration.js';
import { Fault } from '../../core/errors.js';
import { inParallel } from '../../core/in-parallel.js';
import { ifWithheld } from '../shared/permit.js';
import type { Erased, ErasePage, Eraser, StoreContext } from '../store.js';
import {
  type Bucket,
  type Entry,
  mayHideData,
  PAGE,
  REQUESTS_IN_FLIGHT,
  type Refused,
  type Version,
} from './bucket.js';
import { feedsReplicas, type S3Config } from './copies.js';
import { cutRanges } from './cuts.js';
import { Deleter, fitsInBatch, WITHHELD } from './deleter.js';
import { dividePaths, divideWalk } from './division.js';
import { PathLister } from './path-lister.js';
import { type Paths, pathFinder, upTo } from './paths.js';
import { afterWalk, type InValues, type InVersions, type Position, VERSIONS } from './position.js';
import { advance, clip, type Walk } from './ranges.js';
import { Selection } from './selection.js';

/** `passed` may be deleted. It differs from `listed` by the versions at which the ranges stand. */
type Scan = { walk: Walk; readonly listed: Version[]; readonly passed: Version[] };

type Costs = { singles: number; lockable: number };

/** Bounds the time of a page whose ranges cannot be split. */
const ROUNDS_IN_PAGE = 10;
/** Cutting a walk takes some twenty requests more, so it waits until there are this many versions. */
const CUT_AFTER = 3 * PAGE;
const LISTINGS_IN_FLIGHT = 16;
/** Asking costs a request for each version, so older ones are taken to have arrived. Re-checks cover the rest. */
const REPLICATION_WINDOW_MS = DAY;

export const NOTHING: ErasePage = { size: 0, erase: async () => ({ deleted: 0, alreadyAbsent: 0 }) };

export function objectEraser(context: StoreContext<S3Config>, bucket: Bucket): Eraser {
  const { config, place, clock, random } = context;
  const selection = new Selection(context);
  const { copy, claims, layout } = selection;
  const findPaths = pathFinder(bucket, layout);
  const deleter = new Deleter(bucket, { clock, random });
  const lister = new PathLister(bucket, selection);
  /** The last page ended early, so listings made side by side would probably be thrown away. */
  let wasCostly = false;
  /** The page that was listed last had more after it, of which other workers could take some. */
  let hasMore = false;

  async function abortUploads(uploads: readonly Entry[], signal: AbortSignal): Promise<Erased> {
    const aborted = await inParallel(uploads, REQUESTS_IN_FLIGHT, (upload) =>
      bucket.abort(upload, signal).catch(ifWithheld(undefined)),
    );
    return { deleted: aborted.filter(Boolean).length, alreadyAbsent: aborted.filter((each) => each === false).length };
  }

  /** S3 refuses a locked version with a plain AccessDenied, so only the lock itself tells the two apart. */
  async function requireLocked(refused: readonly Refused[], deletedAt: number, signal: AbortSignal): Promise<void> {
    const failure = refused.find(({ code }) => code !== 'AccessDenied');
    if (failure) throw new Fault(classOfCode(failure.code), `S3 did not delete a version: ${failure.code}`);
    const denial = new Fault(
      'access-denied',
      `S3 denied the delete of a version that is not locked. Check the policy of ${copy.bucket}, and that MFA Delete is off.`,
    );
    if (!(await bucket.usesObjectLock(signal))) throw denial;
    await inParallel(refused, REQUESTS_IN_FLIGHT, async (version) => {
      if ((await bucket.lockedUntil(version, signal)) <= deletedAt) throw denial;
    });
  }

  /** Returns the versions that stayed because they are locked, or because erasing was stopped. */
  async function deleteUnlocked(versions: readonly Version[], signal: AbortSignal): Promise<Refused[]> {
    const deletedAt = clock.now();
    const refused = await deleter.delete(versions, signal);
    const denied = refused.filter(({ code }) => code !== WITHHELD);
    if (denied.length > 0) await requireLocked(denied, deletedAt, signal);
    return refused;
  }

  /**
   * `last` are deleted after `versions`. A key whose older data has stayed, now or as `stayedBefore` says, keeps its
   * markers, and gets a new one before it loses its current version.
   */
  async function deleteVersions(
    versions: readonly Version[],
    last: readonly Version[],
    signal: AbortSignal,
    stayedBefore: Iterable<string> = [],
  ): Promise<Erased> {
    const locked = await deleteUnlocked(versions, signal);
    const stayed = new Set([...stayedBefore, ...locked.map(({ key }) => key)]);
    const rest = last.filter(({ key, isDeleteMarker }) => !(isDeleteMarker && stayed.has(key)));
    const overLocked = rest.filter(({ key }) => stayed.has(key));
    await inParallel(overLocked, REQUESTS_IN_FLIGHT, (version) =>
      bucket.hide(version, signal).catch(ifWithheld(undefined)),
    );
    const refused = [...locked, ...(await deleteUnlocked(rest, signal))];
    const sent = [...versions, ...rest];
    const left = new Set(refused.map(({ id }) => id));
    const lastSeen = sent.findLast(({ id }) => !left.has(id))?.id;
    return bucket.withDoubt({ deleted: sent.length - refused.length, alreadyAbsent: 0, lastSeen });
  }

  function mayAwaitReplication(versions: readonly Version[]): Version[] {
    if (!feedsReplicas(config, place)) return [];
    const since = clock.now() - REPLICATION_WINDOW_MS;
    return versions.filter(({ isDeleteMarker, modifiedAt }) => !isDeleteMarker && modifiedAt > since);
  }

  async function requireReplicated(versions: readonly Version[], signal: AbortSignal): Promise<void> {
    await inParallel(mayAwaitReplication(versions), REQUESTS_IN_FLIGHT, async (version) => {
      if (await bucket.awaitsReplication(version, signal)) {
        throw new Fault('unavailable', `A version in ${copy.bucket} is still waiting to be replicated.`);
      }
    });
  }

  /** Of these versions, how many take requests of their own, and how many would under Object Lock. */
  function addCosts(costs: Costs, versions: readonly Version[]): void {
    costs.singles += versions.filter((version) => !fitsInBatch(version)).length + mayAwaitReplication(versions).length;
    costs.lockable += versions.filter(({ isDeleteMarker }) => !isDeleteMarker).length;
  }

  /** Whether a listing's worth may each take requests of their own. Many times that could outlast an invocation. */
  async function isCostly({ singles, lockable }: Costs, signal: AbortSignal): Promise<boolean> {
    return singles >= PAGE || (lockable >= PAGE && bucket.usesObjectLock(signal));
  }

  /** Lists the ranges side by side, again and again, until the page is full. */
  async function scanRanges(prefix: string, from: Walk, limit: number, signal: AbortSignal): Promise<Scan> {
    const scan: Scan = { walk: from, listed: [], passed: [] };
    const costs = { singles: 0, lockable: 0 };
    // What the last page spared is deleted with this one, and one batch too many would have to wait for the others.
    const size = Math.min(limit, deleter.capacity - from.ranges.filter(({ spared }) => spared).length);
    for (let round = 0; round < ROUNDS_IN_PAGE && scan.walk.ranges.length > 0; round++) {
      const room = size - scan.listed.length;
      if (room < Math.min(size, PAGE)) break;
      const mayCut = !scan.walk.isCut && !scan.walk.cutAfter && !layout.isExact;
      if (mayCut && scan.listed.length >= CUT_AFTER && room >= LISTINGS_IN_FLIGHT * PAGE) {
        const ranges = await cutRanges(bucket, prefix, scan.walk.ranges, LISTINGS_IN_FLIGHT, signal);
        scan.walk = { ...scan.walk, ranges, isCut: true };
      }
      const ranges = scan.walk.ranges.slice(
        0,
        wasCostly ? 1 : Math.max(1, Math.min(LISTINGS_IN_FLIGHT, Math.floor(room / PAGE))),
      );
      const listings = await inParallel(ranges, LISTINGS_IN_FLIGHT, async (range) => ({
        range,
        listing: selection.narrow(
          prefix,
          clip(range, await bucket.versions(prefix + range.within, range.after, room, signal)),
        ),
      }));
      for (const { range, listing } of listings) {
        const { walk, passed } = advance(prefix, scan.walk, range, listing);
        scan.walk = walk;
        scan.listed.push(...listing.items);
        scan.passed.push(...passed);
        addCosts(costs, listing.items);
        if (walk.ranges.length > 0 && (await isCostly(costs, signal))) {
          wasCostly = true;
          return scan;
        }
      }
    }
    wasCostly = false;
    return scan;
  }

  async function versionsPage(path: string, from: InVersions, limit: number, signal: AbortSignal): Promise<ErasePage> {
    const scan = await scanRanges(path, from.walk, limit, signal);
    const { walk } = scan;
    const listed = await selection.matching(scan.listed, claims.ownValues(), signal);
    const passed = await selection.own(scan.passed, signal);
    const isLast = from.stage === 'markers';
    // Only what was just listed. On a repeated page a spared version may be gone, which S3 tells this role with a 403.
    await requireReplicated(isLast ? listed.filter(mayHideData) : listed, signal);
    const locking = passed.some(mayHideData) && (await bucket.usesObjectLock(signal));
    const cut = [...from.walk.ranges, ...walk.ranges].map(({ after }) => after);
    const layered = locking ? await bucket.keysWithOlderData(passed, cut, signal) : new Set<string>();
    const isDue = ({ key, isDeleteMarker, isCurrent }: Version): boolean => {
      if (isLast) return isDeleteMarker ? !layered.has(key) : isCurrent;
      return !locking || !(isDeleteMarker || (isCurrent && layered.has(key)));
    };
    const versions = passed.filter(isDue);
    const markersWait = !isLast && (from.markersWait || versions.length < passed.length);
    const reached = { ...from, walk, markersWait };
    const more = walk.ranges.length > 0;
    return {
      size: versions.length,
      next: more ? reached : afterWalk(reached),
      nextIsIndependent: more && !isLast,
      erase: (signal) =>
        isLast ? deleteVersions([], versions, signal, layered) : deleteVersions(versions, [], signal),
    };
  }

  async function valuesPage(
    paths: Paths,
    { after, until, isPart }: Omit<InValues, 'stage'>,
    limit: number,
    signal: AbortSignal,
  ): Promise<ErasePage> {
    const locking = await bucket.usesObjectLock(signal);
    // As in `isCostly`, a page holds at most one listing's worth of versions that may take requests of their own.
    const size = Math.min(limit, deleter.capacity);
    const costOf = (version: Version): number =>
      locking || !fitsInBatch(version) || mayAwaitReplication([version]).length > 0 ? Math.max(1, size / PAGE) : 1;
    const { versions: located, next } = await lister.page(upTo(paths, until), after, size, signal, costOf);
    const versions = await selection.own(located, signal);
    await requireReplicated(versions, signal);
    const waits = (version: Version): boolean => locking && mayHideData(version);
    return {
      size: versions.length,
      next:
        next &&
        ({
          ...('alone' in next ? { ...VERSIONS, value: next.alone } : { stage: 'values', ...next }),
          until,
          isPart,
        } satisfies Position),
      nextIsIndependent: next !== undefined,
      erase: (signal) =>
        deleteVersions(
          versions.filter((version) => !waits(version)),
          versions.filter(waits),
          signal,
        ),
    };
  }

  async function objectsPage(from: InVersions | InValues, limit: number, signal: AbortSignal): Promise<ErasePage> {
    const paths = findPaths(claims.ownValues());
    if (!paths) return versionsPage(layout.start, from.stage === 'values' ? VERSIONS : from, limit, signal);
    if (from.stage === 'values') return valuesPage(paths, from, limit, signal);
    // The value may have become shared since the cursor was saved.
    const { value } = from;
    if (value !== undefined && (await paths.has(value, signal)))
      return versionsPage(paths.pathOf(value), from, limit, signal);
    return from.isPiece ? NOTHING : valuesPage(paths, { ...from, after: value }, limit, signal);
  }

  async function page(from: Position, limit: number, signal: AbortSignal): Promise<ErasePage> {
    if (from.stage !== 'uploads') return objectsPage(from, limit, signal);
    const { items, next } = await selection.uploads(bucket, from.after, limit, signal);
    if (items.length === 0 && !next) return objectsPage(VERSIONS, limit, signal);
    return {
      size: items.length,
      next: next ? ({ stage: 'uploads', after: next } satisfies Position) : VERSIONS,
      erase: (signal) => abortUploads(items, signal),
    };
  }

  return {
    async list(cursor, limit, signal) {
      const listed = await page((cursor ?? { stage: 'uploads' }) as Position, limit, signal);
      hasMore = listed.nextIsIndependent === true;
      return listed;
    },
    async divide(cursor, count, signal) {
      const from = cursor as Position;
      if (!hasMore || from.stage === 'uploads') return undefined;
      const paths = findPaths(claims.ownValues());
      if (from.stage === 'values') return paths && dividePaths(paths, from, count, signal);
      const path = paths ? from.value && paths.pathOf(from.value) : layout.start;
      return path === undefined || layout.isExact ? undefined : divideWalk(bucket, path, from, count, signal);
    },
    close: async () => bucket.close(),
  };
}
