import type { AwsCredentialIdentityProvider } from '@smithy/types';
import type { ClientTimeouts } from '../core/aws-clients.js';
import { Fault } from '../core/errors.js';
import type { Home } from '../core/iam.js';
import type { Json } from '../core/json.js';
import type { Runtime } from '../core/runtime.js';
import type { TenantIdFormat } from '../core/tenant-id.js';
import type { Coverage, Drift, Search } from './coverage/coverage.js';
import type { CommonConfig, Place } from './kind.js';
import type { LinkedValues, LinkReader } from './links.js';
import type { Permit } from './shared/permit.js';
import type { Subject } from './shared/template.js';
import type { SignInControl } from './sign-in.js';
import type { Scan } from './whole-store.js';

// Every call below does a bounded amount of work (seconds, whatever the tenant's size), leaves nothing running
// when it settles, and gives up when its signal aborts. A rejection is classified with `toFault`, so a driver
// throws a `Fault` itself wherever it knows better. No text that a driver returns or throws holds tenant data,
// and one that quotes a name which the catalog lacks goes through `withStoreNames`.

/** Items cannot be found, or erased safely, until a person changes something. The message says what, and the fix. */
export class Unverifiable extends Fault {
  constructor(why: string, resource?: string) {
    super('refused', why, resource);
  }
}

/** Where to carry on. It may hold raw keys: it is stored encrypted. Keep it under 100 KB. */
export type Cursor = Json;

export interface Erased {
  /** Under `set`, the items that were overwritten. */
  readonly deleted: number;
  /** `deleted` for each of the page's `resources`. Needed only if it has several. */
  readonly deletedIn?: Readonly<Record<string, number>>;
  /** Listed, but gone by the time of the delete, where the store can tell. */
  readonly alreadyAbsent: number;
  /** Shared items that were taken from the tenant, and stay. 0 says that only something uncounted went, such as a group. */
  readonly released?: number;
  /** An opaque mark of the last thing erased, such as an S3 version id. Never a key. */
  readonly lastSeen?: string;
  /** A request went unanswered and was sent again, so its first copy may still land. */
  readonly inDoubt?: true;
}

/** What was listed. Nothing has changed yet: the worker checks that it may go on, then calls `erase` at most once. */
export interface ErasePage {
  /** May be 0 on a page that is not the last. */
  readonly size: number;
  /** Whose items these are. Needed only from an eraser with several members, which also keeps each to its rate. */
  readonly resources?: readonly string[];
  /** `size` for each of `resources`. Without it, the whole page counts towards each one's rate. */
  readonly sizeIn?: Readonly<Record<string, number>>;
  /** Absent on the last page. Saved only once `erase` has resolved. */
  readonly next?: Cursor;
  /** What `next` lists does not depend on this page having been erased, so the worker may do both at once. */
  readonly nextIsIndependent?: boolean;
  /**
   * Erases only what was listed, or rejects. Items under a lock are left for the inspector to report.
   * If the permit is refused, it counts what it erased until then, or rejects with `Withheld` if that is nothing.
   */
  erase(signal: AbortSignal): Promise<Erased>;
}

/** What remains of a pass, cut up for several workers. Its cursors together stay under 100 KB. */
export interface Division {
  /**
   * Two or more, of about equal weight. Each is listed by an eraser of its own, in any order or all at once, until a
   * page has no `next`. No item is in two of them, whatever the others have erased by then, or it is counted twice.
   */
  readonly parts: readonly Cursor[];
  /** Where the pass goes on once every part has ended, as with a parent table. A part's own division has none. */
  readonly rest?: Cursor;
}

export interface Eraser {
  /** Lists at most about `limit` items; each kind has a largest page of its own. An old cursor is always safe. */
  list(cursor: Cursor | undefined, limit: number, signal: AbortSignal): Promise<ErasePage>;
  /**
   * Cuts all that `cursor` leads to into at most `count` parts, with a few reads. `cursor` is what `list` would be
   * given next, and may be a part's: a slow part is cut again when another ends, so a rough cut will do.
   * Undefined if it cannot be cut, or too little is left to be worth half a second; the worker then carries on, and
   * asks again later. It asks after a second's work, so answer with no request unless the last page was a full one.
   */
  divide?(cursor: Cursor, count: number, signal: AbortSignal): Promise<Division | undefined>;
  close(): Promise<void>;
}

export type Inspection = Seen & {
  /** Only from a page of `context.scan`: an address for each item that it counted, which the eraser is given back. */
  readonly listed?: readonly string[];
};

type Seen =
  /** Looked from the cursor to the end, and saw nothing. What has been deleted may be restorable for a time. */
  | { readonly status: 'absent'; readonly recoverableUntil?: number }
  /** Saw `count` erasable items. A caller that wants the total carries on from `next`. */
  | { readonly status: 'present'; readonly count: number; readonly lastSeen?: string; readonly next?: Cursor }
  | { readonly status: 'unfinished'; readonly next: Cursor }
  /** Looked to the end, and all that is left is locked: `until` the latest date, or with no date under a hold. */
  | { readonly status: 'locked'; readonly count: number; readonly until?: number }
  /** Could not look, or could not erase safely, until a person changes something. Says what, and the fix. */
  | { readonly status: 'unverifiable'; readonly why: string };

export type { Drift };

/** What a store's own structure says of a resource, for every tenant. */
export interface Structure {
  /** Why no tenant's items could be found or erased safely, and the fix. */
  readonly problem?: string;
  /** The resources of the same store that must be erased first, because a foreign key leads from them to this one. */
  readonly referencedBy: readonly string[];
}

/** Cannot change a store, and trusts nothing that the eraser did. `resource` is one of the context's `members`. */
export interface Inspector {
  /** Shared items, and those under `set` that have been overwritten, count as absent. */
  inspect(cursor: Cursor | undefined, signal: AbortSignal, resource: string): Promise<Inspection>;
  /** Counts the shared items. Without it, the engine calls `inspect` with the shared values as the tenant's own. */
  countShared?(
    cursor: Cursor | undefined,
    signal: AbortSignal,
    resource: string,
  ): Promise<{ readonly count: number; readonly next?: Cursor }>;
  /** Uses no tenant's id. With it, `doctor` does not call `inspect`. */
  describe?(signal: AbortSignal, resource: string): Promise<Structure>;
  /**
   * What the store's settings and structure show, such as a replica or a table. One answer serves all the members.
   * If that takes a long listing, it returns a cursor until the listing has ended.
   */
  drift(signal: AbortSignal, cursor?: Cursor): Promise<Drift[] | { readonly next: Cursor }>;
  close(): Promise<void>;
}

/** Spread into an SDK client's configuration. The credentials refresh themselves. */
export interface AwsAccess extends ClientTimeouts {
  readonly region: string;
  readonly credentials: AwsCredentialIdentityProvider;
}

/** The addresses from the last scan, in numbered pages. Their items may have changed, or gone. */
export interface Listed {
  readonly pages: number;
  page(number: number, signal: AbortSignal): Promise<readonly string[]>;
}

export interface StoreLogin {
  readonly username: string;
  readonly password: string;
}

export interface StoreContext<Config extends CommonConfig> extends Pick<Runtime, 'clock' | 'random'> {
  /** The first of `members`. */
  readonly name: string;
  /** The resources to work on. There are several only for a kind that states a `store`, and all are in that one. */
  readonly members: readonly string[];
  readonly config: Config;
  readonly place: Place;
  /** All the catalog's resources of this kind, by name, this one included. */
  readonly peers: Readonly<Record<string, Config>>;
  /** Those of every kind. */
  readonly resources: Readonly<Record<string, CommonConfig>>;
  /** The resources whose data no other resource's eraser may take with it, by name. */
  readonly spared: readonly string[];
  readonly subject: Subject;
  readonly links: LinkedValues;
  /** The fields of each resource that links read. */
  readonly linkedFields: Readonly<Record<string, readonly string[]>>;
  /** Whether `noTenantData` declares what a finding of this name stands for, such as `postgres:public.plans`. */
  isDeclared(match: string): boolean;
  readonly tenantIds: TenantIdFormat;
  readonly home: Home;
  readonly aws: AwsAccess;
  /** The caller's own, in place of the resource's. Only `discover` has one, for Redis and OpenSearch. */
  readonly login?: StoreLogin;
  /** An eraser awaits it just before each request that changes data. Only a job's eraser has one. */
  readonly permit?: Permit;
  /** For a kind that states `sharedScan`: how a job's verifier, or a plan, reads the whole store. */
  readonly scan?: Scan;
  /** For a job's eraser, if its inspector listed what it found. */
  readonly listed?: Listed;
  /** Whether another tenant has been erased, so that its id in an item is no claim to it. Only a job can tell. */
  isErased?(tenantId: string): Promise<boolean>;
  /** Waits for a turn at a quota that every job's workers share. Only a job has one. `quota` holds no tenant data. */
  awaitTurn?(quota: string, perSecond: number): Promise<unknown>;
  /** Makes the next attempt open a new session. `driverOf` calls it, so a driver need not. */
  discardSession(): void;
}

/** Opening does no I/O: connections are made on first use. Each handle is a plain object of async functions. */
export interface Driver<Config extends CommonConfig> {
  eraser(context: StoreContext<Config>): Eraser;
  inspector(context: StoreContext<Config>): Inspector;
  /** For a kind that states a `scanScope`. `members` are all the resources in that scope, and the access is `inspect`. */
  coverage?(context: StoreContext<Config>, search: Search): Coverage;
  /** For a kind whose items can be a link's source. It serves every resource of the store, and not only `members`. */
  linkReader?(context: StoreContext<Config>): LinkReader;
  /** For a kind that states `signIn`. */
  signIn?(context: StoreContext<Config>): SignInControl;
}
