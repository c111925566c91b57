import type { Sighting } from '../backups/exception.js';
import type { Catalog, Catalogs, Target } from '../catalog/catalog.js';
import type { Queues, TableIdentity, TenantNames, Vault } from '../core/ports.js';
import type { Runtime } from '../core/runtime.js';
import type { Coverage, Search } from '../stores/coverage/coverage.js';
import type { LinkedValues, LinkReader } from '../stores/links.js';
import type { Permit } from '../stores/shared/permit.js';
import type { Subject } from '../stores/shared/template.js';
import type { SignInControl } from '../stores/sign-in.js';
import type { Eraser, Inspector, Listed } from '../stores/store.js';
import type { Scan } from '../stores/whole-store.js';
import type { Table } from '../table/table.js';

/** What every part of deletion needs. */
export interface DeletionDeps extends Runtime {
  readonly table: Table;
  readonly catalogs: Catalogs;
  readonly queues: Queues;
  readonly tableId: TableIdentity;
  currentCatalog(): Promise<Catalog>;
}

/** For the parts that may learn a raw id. */
export interface KeyedDeps extends DeletionDeps {
  readonly names: TenantNames;
  readonly vault: Vault;
}

export interface StoreRequest {
  readonly catalog: Catalog;
  /** The first of `targets`. */
  readonly target: Target;
  /** They are all in one store. */
  readonly targets: readonly Target[];
  readonly subject: Subject;
  readonly links: LinkedValues;
  /** Names the session in CloudTrail: a job's id. */
  readonly purpose: string;
  /** The resources that the job leaves alone. By default none. */
  readonly spared?: readonly string[];
  readonly permit?: Permit;
  readonly listed?: Listed;
  /** Undefined for a target whose store is not read in scans that jobs share. */
  scanFor?(target: Target): Scan | undefined;
  isErased?(tenantId: string): Promise<boolean>;
  awaitTurn?(quota: string, perSecond: number): Promise<unknown>;
}

export type OpenEraser = (request: StoreRequest) => Eraser;
export type OpenSignIn = (request: StoreRequest) => SignInControl;
export type OpenInspector = (request: StoreRequest) => Inspector;
/** The request's `targets` are all those of one scan, and its `target` is the one whose task makes it. */
export type OpenCoverage = (request: StoreRequest, search: Search) => Coverage;
export type OpenLinkReader = (request: StoreRequest) => LinkReader;
/** One sighting for each exception that covers the target and can be looked at, and for any backups that none covers. */
export type SeeBackups = (request: StoreRequest, signal: AbortSignal) => Promise<Sighting[]>;
