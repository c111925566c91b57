import type { Catalogs } from '../../../catalog/catalog.js';
import type { Runtime } from '../../../core/runtime.js';
import { pack, unpack } from '../../../tasks/packing.js';
import type { Work } from '../../../tasks/runner.js';
import { bufferedPages } from '../../../tasks/values/pages.js';
import type { SortLimits } from '../../../tasks/values/sorter.js';
import { generationalIn } from '../../model/generations.js';
import { linksNeededBy, NO_LINKS } from '../../model/links.js';
import { isSignInTask, signInTargets } from '../../model/sign-in.js';
import { attested, erasureOf, isReplayingRetired, verificationOf } from '../../model/stage.js';
import type { OpenLinkReader } from '../../ports.js';
import type { Assigned } from '../worker.js';
import { carriedOver } from './carry.js';
import { type Progress, Refresh } from './refresh.js';

export interface LinkDeps extends Pick<Runtime, 'clock' | 'random'> {
  readonly catalogs: Catalogs;
  readonly openLinkReader: OpenLinkReader;
  /** By default, those that suit Lambda's memory and DynamoDB's items. */
  readonly sortLimits?: SortLimits;
}

type Cursor = { readonly progress: Progress; readonly tookMs: number };

/** Short lists are stored together before each checkpoint, and are not read back. */
const BUFFERED_CHARACTERS = 2_000_000;

/** A job's refresh. Its result replaces the last one only when it is whole. */
export async function startRefreshing(
  deps: LinkDeps,
  { claim, catalog, pages, key, request, mustYield }: Assigned,
): Promise<Work> {
  const { clock, random, sortLimits } = deps;
  const { owner: job, task } = claim;
  const { links: stored } = task.results;
  // Until something is erased, every value can be found again, so those of another catalog or a fixed source can go.
  const mayBeWrong = stored?.catalogVersion !== catalog.version || stored.unsafe !== undefined;
  const usable = stored?.key === key && (erasureOf(job) !== undefined || !mayBeWrong);
  const known = usable ? carriedOver(stored, await deps.catalogs.load(stored.catalogVersion), catalog) : undefined;
  const verifiedAt = verificationOf(job)?.verifiedAt;
  const replaying = isReplayingRetired(job) || (job.stage.name === 'closing' && verifiedAt !== undefined);
  // A replay that is cancelled leaves the job with a new key too.
  const isLost = stored !== undefined && stored.key !== key;
  // safeguard: afresh-exception
  const afresh = known ? known.afresh : replaying || isLost || undefined;
  // After a reopen, any other source's items are the next customer's.
  const oldGeneration = replaying ? generationalIn(catalog) : [];
  const buffered = bufferedPages(pages, BUFFERED_CHARACTERS);
  const refresh = new Refresh({
    clock,
    random,
    catalog,
    pages: buffered,
    limits: sortLimits,
    mustYield,
    only: isSignInTask(task) ? linksNeededBy(catalog, signInTargets(catalog)) : undefined,
    // safeguard: retired-collects
    collects: (source) => job.stage.name !== 'retired' || oldGeneration.includes(source),
    openReader: (target, links) => deps.openLinkReader(request([target], links)),
    tolerates: (source, { retryable }) => (task.added ? !retryable : attested(job, 'resource', source)),
  });

  return {
    async page({ cursor, results }, signal) {
      // safeguard: values-kept
      const first = refresh.start(known ?? NO_LINKS, known?.droppedFor !== verifiedAt);
      const from = unpack((cursor ?? { progress: first, tookMs: 0 }) as Cursor | string);
      const startedAt = clock.monotonic();
      const progress = await refresh.page(from.progress, signal);
      await buffered.flush();
      const tookMs = Math.round(from.tookMs + clock.monotonic() - startedAt);
      if (!('done' in progress)) {
        return { cursor: pack({ progress, tookMs }), results, ...(mustYield?.() && { yields: true }) };
      }
      const links = { ...progress.done, key, catalogVersion: catalog.version, tookMs, droppedFor: verifiedAt, afresh };
      return { cursor: undefined, results: { ...results, links } };
    },
    close: () => refresh.close(),
  };
}
