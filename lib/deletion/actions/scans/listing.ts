import { DAY } from '../../../core/duration.js';
import type { Listed } from '../../../stores/store.js';
import type { Listing } from '../../../tasks/evidence.js';
import { type PageStore, sealedPages } from '../../../tasks/values/pages.js';
import type { DeletionDeps } from '../../ports.js';
import type { Assigned } from '../worker.js';

// What a scan found of the tenant's, kept so that the eraser need not scan. It only says where to look: the eraser reads
// each item again, and the next pass scans afresh.

/** A listing that is being made. `pending` are not yet in a page. */
export type Draft = Listing & { readonly pending: readonly string[] };

const PAGE_CHARACTERS = 30_000;
/** After this, the eraser scans for itself. Its pages outlast the longest pass that could begin by then. */
const USABLE_MS = 7 * DAY;
const KEPT_MS = USABLE_MS + 31 * DAY;

/** Apart from the job's linked values, whose cleanup would take them. They expire, and cannot be read without its key. */
function pagesOf(deps: DeletionDeps, { claim, cipher }: Assigned, { beganAt }: Listing): PageStore {
  return sealedPages(deps, `listed:${claim.task.jobId}`, cipher, beganAt + KEPT_MS);
}

export type Lister = (draft: Draft | undefined, found: readonly string[], isLast: boolean) => Promise<Draft>;

export function listerFor(deps: DeletionDeps, assigned: Assigned): Lister {
  return async (before, found, isLast) => {
    const draft = before ?? {
      id: deps.random.id(),
      key: assigned.key,
      beganAt: deps.clock.now(),
      pages: 0,
      pending: [],
    };
    let { pages } = draft;
    let [pending, characters] = [[] as string[], 0];
    const flush = async (): Promise<void> => {
      await pagesOf(deps, assigned, draft).put(draft.id, pages++, pending);
      [pending, characters] = [[], 0];
    };
    for (const address of [...draft.pending, ...found]) {
      pending.push(address);
      characters += address.length;
      if (characters >= PAGE_CHARACTERS) await flush();
    }
    if (isLast && pending.length > 0) await flush();
    return { ...draft, pages, pending };
  };
}

/** `assignedAt` is fixed for the pass, so every worker on it decides alike. */
export function listedFor(deps: DeletionDeps, assigned: Assigned, listing: Listing | undefined): Listed | undefined {
  if (listing?.key !== assigned.key || assigned.claim.task.assignedAt > listing.beganAt + USABLE_MS) return undefined;
  const pages = pagesOf(deps, assigned, listing);
  return {
    pages: listing.pages,
    page: async (number, signal) => (await pages.get(listing.id, number, signal)) as readonly string[],
  };
}
