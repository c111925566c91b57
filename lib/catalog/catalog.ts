import type { ExceptionConfig } from '../backups/exception.js';
import type { SettlementPolicy } from '../core/settlement-policy.js';
import type { TenantIdFormat } from '../core/tenant-id.js';
import type { CommonConfig, Place } from '../stores/kind.js';
import type { LinkSource } from '../stores/links.js';
import type { Protection } from '../tenants/protection.js';

export interface Policy extends Protection {
  readonly gracePeriodMs: number;
  readonly auditRetentionMs: number;
  /** As written, because months and years follow the calendar. */
  readonly deadline?: string;
  readonly freezeWaitMs: number;
  readonly quietPeriodMs: number;
  readonly scanIntervalMs?: number;
  /** Ascending, counted from VERIFIED. */
  readonly rechecksMs: readonly number[];
  readonly maxStartsPerHour: number;
  readonly tenantIds: TenantIdFormat;
  /** `match` equals a drift's `match`; `until` is in epoch milliseconds. */
  readonly ignoreDrift: readonly { readonly match: string; readonly reason: string; readonly until: number }[];
  readonly selfHosted?: readonly string[];
  readonly workersPerStore?: number;
  readonly issuer?: { readonly name: string; readonly contact: string };
}

/** One place of one resource: the unit that is erased, verified and given evidence. */
export interface Target {
  /** The resource's name, or `name@replica`. */
  readonly id: string;
  readonly resource: string;
  readonly config: CommonConfig;
  readonly place: Place;
  /** Derived if it has `derivedFrom`, or waits for a target that is derived. */
  readonly phase: 'primary' | 'derived';
  /** Ids of every target that is erased before it, directly or not. A replica waits for its original. */
  readonly waitsFor: readonly string[];
  /** The resource's own, or its kind's default; undefined means no limit. */
  readonly ratePerSecond: number | undefined;
  /** Equal for targets, in any version, that pick out the same data of a tenant. */
  readonly identity: string;
  /** Whether one generation's data can be told from another's. */
  readonly generational: boolean;
  /** Whether its locator holds the tenant's own id, and not only aliases. */
  readonly usesTenantId: boolean;
  /** Equal for targets that one task serves together, such as the tables of a database. Otherwise the target's id. */
  readonly store: string;
  /** It has `set`: its items are overwritten, and stay. */
  readonly anonymises?: boolean;
  /** The user's own code finds its items, perhaps by way of data that the job erases. */
  readonly opaque?: boolean;
  /** People sign in to its store. */
  readonly signIn?: boolean;
  /** The identity that format 1 gave it, which records of that time hold. */
  readonly formerIdentity?: string;
  /** For one job: where its evidence of the same data was when it moved to this version. */
  readonly formerly?: { readonly id: string; readonly round: number };
}

/** A list of values that a job collects. */
export interface Link extends LinkSource {
  /** Short, and equal in any version for the same field of a resource that has the same name and table. */
  readonly id: string;
  /** The ways into the source: for each, the id of the link that it uses, or null. */
  readonly inputs: readonly (string | null)[];
  /** The places of every link into the source's table. What is shared there decides whose the source's items are. */
  readonly dependsOn: readonly string[];
}

/** A way into a resource that has a link, or `through`. */
export interface LinkUse {
  readonly resource: string;
  readonly way: number;
  readonly link: string;
  /**
   * Short, and equal for uses in which one value locates the same items. A value is shared or not for a whole place.
   * Absent where nothing can be shared, because the locator also holds the tenant's id or an alias.
   */
  readonly place?: string;
  readonly match: 'exact' | 'prefix' | 'through';
}

/** A valid catalog with its defaults filled in. */
export interface Catalog {
  /** The hash of the resolved content. */
  readonly version: string;
  readonly policy: Policy;
  readonly resources: Readonly<Record<string, CommonConfig>>;
  /** In the order of erasure: primary before derived, and each after all that it waits for. */
  readonly targets: readonly Target[];
  readonly exceptions: Readonly<Record<string, ExceptionConfig>>;
  /** The names of the aliases that locators use, sorted. */
  readonly aliases: readonly string[];
  readonly links: readonly Link[];
  readonly linkUses: readonly LinkUse[];
  /** What holds no tenant's data. `match` is a finding's name, and may end in `*`. */
  readonly noTenantData: readonly { readonly match: string; readonly reason: string }[];
  readonly settlement?: SettlementPolicy;
}

/** Stored versions. They never change, so an implementation may cache them. */
export interface Catalogs {
  load(version: string): Promise<Catalog>;
}
