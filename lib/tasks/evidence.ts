import type { Sighting } from '../backups/exception.js';
import type { JsonObject } from '../core/json.js';
import type { Run } from './values/pages.js';

export type Finding =
  | { readonly status: 'absent'; readonly recoverableUntil?: number }
  | { readonly status: 'present' }
  | { readonly status: 'locked'; readonly count: number; readonly until?: number }
  | { readonly status: 'unverifiable'; readonly why: string };

/** What a finding shows of a store. Any of it may hold some tenant's id, so a job seals it. */
export type FindingDetails = {
  /** The keys of a resource that would cover it, but for those of the connection. */
  readonly suggestion?: JsonObject;
  readonly shape?: string;
  readonly count?: number;
  readonly examples?: readonly string[];
};

export function detailsOf({ suggestion, shape, count, examples }: FindingDetails): FindingDetails {
  return { suggestion, shape, count, examples };
}

/** A driver's `Drift`, or what stands for it once it is sealed. */
export type DriftFinding = FindingDetails & {
  readonly match: string;
  readonly why: string;
  readonly resource?: string;
  readonly uncatalogued?: true;
  readonly catalogNamesOnly?: true;
  readonly sealed?: true;
  /** If `ignoreDrift` lists its real name: the digest of that. */
  readonly listedAs?: string;
};

/** What the last search of a whole store read. It is kept with one target of that store. */
export type Searched = { readonly at: number } & (
  | { readonly refused: true }
  | {
      readonly items: number;
      /** In the unit of `readsPerSecond`. */
      readonly reads: number;
      readonly declared?: number;
      readonly ownerless?: number;
      /** By resource: the items that the search gave to the tenant. */
      readonly own: Readonly<Record<string, number>>;
      /** By resource: why a field that it names may be misspelt. It quotes only the catalog. */
      readonly misspelt?: Readonly<Record<string, string>>;
      readonly notSearched: readonly string[];
      /** The placeholders whose ids were too common to seek everywhere. */
      readonly onlyWhereNamed?: readonly string[];
    }
);

/** What could make an eraser and a verifier agree wrongly. */
export type BlindSpots = {
  /** Why the name of the store may be misspelt. */
  readonly unproven?: string;
  readonly searched?: Searched;
  /** The reads of a search that is under way. */
  readonly scanned?: number;
  readonly drift?: readonly DriftFinding[];
  readonly backups?: readonly Sighting[];
};

/** The sealed pages that name what the last scan found of the tenant's. `key` names the key that seals them. */
export type Listing = { readonly id: string; readonly key: string; readonly beganAt: number; readonly pages: number };

/** What a job knows of one target. It is kept across rounds. */
export type Evidence = BlindSpots & {
  readonly identity: string;
  /** The last round that gave the target to a task, and whether that task has finished with it. */
  readonly round: number;
  readonly finished?: true;
  /** Under `set`, the items that were overwritten. */
  readonly deleted: number;
  readonly alreadyAbsent: number;
  /** Items that stay because someone else has them too. */
  readonly shared?: number;
  /** Those that the eraser has taken from the tenant, so that `shared` can no longer count them. */
  readonly released?: number;
  /** For an opaque target: how many of the items that a survey counted the eraser has yet to list. */
  readonly unlisted?: number;
  /** The resources that a foreign key puts before this one. */
  readonly referencedBy?: readonly string[];
  readonly listing?: Listing;
  readonly requestedAt?: number;
  readonly erasedAt?: number;
  readonly lastSeen?: string;
  readonly lastCheckedAt?: number;
  readonly lastFinding?: Finding;
  /** The first of the unbroken run of inspections that found nothing. */
  readonly emptySince?: number;
  /** Until when a delete that was unanswered before those inspections could still land. */
  readonly mayLandUntil?: number;
  /** When `backups` were inspected. */
  readonly backupsSeenAt?: number;
};

export type Lists = Readonly<Record<string, readonly Run[] | undefined>>;

/** What a job knows of its links. It names sealed pages, and holds no value itself. */
export type LinkState = {
  /** By link: every value that has been collected. */
  readonly found: Lists;
  /** By place: those of them that were shared when last tested. */
  readonly shared: Lists;
  /** By link: why its source could not be read. */
  readonly unreadable?: Readonly<Record<string, string>>;
  /** The resources that have a value which is unsafe in a prefix. */
  readonly unsafe?: readonly string[];
};

/** The result of the last refresh that ended. */
export type LinkEvidence = LinkState & {
  /** A digest of the wrapped key that seals the pages. Under any other key they are lost. */
  readonly key: string;
  readonly catalogVersion: string;
  readonly tookMs: number;
  /** The time of the last verification whose shared values have been dropped. */
  readonly droppedFor?: number;
  /** A replay began with no values, so it knows only those whose source items came back. */
  readonly afresh?: true;
};

export type Results = {
  /** By target id. */
  readonly evidence: Readonly<Record<string, Evidence>>;
  readonly links?: LinkEvidence;
  /** The whole of each finding above that quotes a store's names, sealed together so that they deflate. */
  readonly sealed?: string;
};

export function withEvidence(results: Results, id: string, changes: Partial<Evidence>): Results {
  return { ...results, evidence: { ...results.evidence, [id]: { ...(results.evidence[id] as Evidence), ...changes } } };
}
