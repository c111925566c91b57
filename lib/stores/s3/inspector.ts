import { inParallel } from '../../core/in-parallel.js';
import type { Values } from '../links.js';
import { absentUnlessLocked, type Locks, withLocks } from '../shared/locks.js';
import type { Inspection, Inspector, StoreContext } from '../store.js';
import { type Bucket, type Entry, PAGE, REQUESTS_IN_FLIGHT, type Version } from './bucket.js';
import type { S3Config } from './copies.js';
import { unnamedReplicas } from './drift.js';
import { PathLister } from './path-lister.js';
import { type Paths, pathFinder } from './paths.js';
import { Selection } from './selection.js';

/** Under one path, which `value` names if the locator has many; or among those, many to a page. */
type InVersions =
  | { readonly stage: 'versions'; readonly after?: Entry; readonly value?: string }
  | { readonly stage: 'values'; readonly after?: string };

/** Uploads go first, because one that completes becomes a version. */
type Position = ({ readonly stage: 'uploads'; readonly after?: Entry } | InVersions) & { readonly locked?: Locks };

interface VersionPage {
  readonly versions: readonly Version[];
  /** The ends of the listing, where it may have split a key's versions. */
  readonly cut: readonly (Entry | undefined)[];
  readonly next?: InVersions;
}

const MAX_LINKED_PAGE = 25 * PAGE;

export function objectInspector(context: StoreContext<S3Config>, bucket: Bucket): Inspector {
  const { clock } = context;
  const selection = new Selection(context);
  const { copy, claims, layout } = selection;
  const findPaths = pathFinder(bucket, layout);
  const lister = new PathLister(bucket, selection);
  let deletable = false;

  /** When each version's lock ends, in order; a time that has passed means that it has none. */
  async function lockEnds(versions: readonly Version[], signal: AbortSignal): Promise<number[]> {
    const locking = versions.length > 0 && (await bucket.usesObjectLock(signal));
    if (!locking) return versions.map(() => 0);
    return inParallel(versions, REQUESTS_IN_FLIGHT, async (version) =>
      version.isDeleteMarker ? 0 : bucket.lockedUntil(version, signal),
    );
  }

  async function listPath(
    path: string,
    value: string | undefined,
    after: Entry | undefined,
    signal: AbortSignal,
  ): Promise<VersionPage> {
    const { items, next } = selection.narrow(path, await bucket.versions(path, after, PAGE, signal));
    const laterValues = value === undefined ? undefined : ({ stage: 'values', after: value } as const);
    return {
      versions: items,
      cut: [after, next],
      next: next ? { stage: 'versions', after: next, value } : laterValues,
    };
  }

  async function listValues(paths: Paths, after: string | undefined, signal: AbortSignal): Promise<VersionPage> {
    // Under Object Lock each version takes requests of its own.
    const limit = (await bucket.usesObjectLock(signal)) ? PAGE : MAX_LINKED_PAGE;
    const { versions, next } = await lister.page(paths, after, limit, signal);
    if (next && 'alone' in next) return { versions, cut: [], next: { stage: 'versions', value: next.alone } };
    return { versions, cut: [], next: next && { stage: 'values', ...next } };
  }

  async function listVersions(values: Values | undefined, from: InVersions, signal: AbortSignal): Promise<VersionPage> {
    const paths = findPaths(values);
    if (!paths) return listPath(layout.start, undefined, from.stage === 'versions' ? from.after : undefined, signal);
    if (from.stage === 'values') return listValues(paths, from.after, signal);
    // The value may have left the set since the cursor was saved.
    const { value } = from;
    if (value === undefined || !(await paths.has(value, signal))) return listValues(paths, value, signal);
    return listPath(paths.pathOf(value), value, from.after, signal);
  }

  async function inspectVersions(from: InVersions & Position, signal: AbortSignal): Promise<Inspection> {
    const page = await listVersions(claims.ownValues(), from, signal);
    const listed = await selection.own(page.versions, signal);
    // The eraser leaves markers for as long as the data under them, which is counted in its own right.
    const locking = listed.length > 0 && (await bucket.usesObjectLock(signal));
    const hidden = locking ? await bucket.keysWithOlderData(listed, page.cut, signal) : new Set();
    const items = listed.filter(({ key, isDeleteMarker }) => !(isDeleteMarker && hidden.has(key)));
    const ends = await lockEnds(items, signal);
    const now = clock.now();
    const erasable = items.filter((_, position) => (ends[position] ?? 0) <= now);
    const lockedEnds = ends.filter((end) => end > now);
    const locked = withLocks(from.locked, lockedEnds.length, Math.max(...lockedEnds));
    const next = page.next && ({ ...page.next, locked } satisfies Position);

    if (erasable.length > 0) {
      deletable ||= !(await bucket.needsMfaToDelete(signal));
      if (deletable) return { status: 'present', count: erasable.length, lastSeen: erasable.at(-1)?.id, next };
      const why = `MFA Delete is on for ${copy.bucket}, so only its account's root user can delete versions. Have that user turn it off or delete the tenant's versions, then resume.`;
      return { status: 'unverifiable', why };
    }
    if (next) return { status: 'unfinished', next };
    return absentUnlessLocked(locked);
  }

  async function inspect(from: Position, signal: AbortSignal): Promise<Inspection> {
    if (from.stage !== 'uploads') return inspectVersions(from, signal);
    const { items, next: after } = await selection.uploads(bucket, from.after, PAGE, signal);
    if (items.length === 0 && !after) return inspectVersions({ stage: 'versions' }, signal);
    const next: Position = after ? { stage: 'uploads', after } : { stage: 'versions' };
    return items.length === 0 ? { status: 'unfinished', next } : { status: 'present', count: items.length, next };
  }

  return {
    inspect: (cursor, signal) => inspect((cursor ?? { stage: 'uploads' }) as Position, signal),

    // A shared key may lie under its other holder's prefix, which is no conflict, so `inspect` cannot count these.
    async countShared(cursor, signal) {
      if (!claims.isLinked) return { count: 0 };
      const from = (cursor ?? { stage: 'values' }) as InVersions;
      const shared = claims.sharedValues();
      const { versions, next } = await listVersions(shared, from, signal);
      return { count: claims.foundOnlyByLink(await selection.matching(versions, shared, signal)).length, next };
    },

    drift: (signal) => unnamedReplicas(bucket, selection, context, signal),
    close: async () => bucket.close(),
  };
}
