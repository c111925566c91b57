import type { Place } from '../stores/kind.js';
import type { Catalog, Link } from './catalog.js';

export interface StoredLink extends Omit<Link, 'dependsOn'> {
  /** A position in `placeLists`. */
  readonly placeList: number;
}

/** What the kinds and the ordering made of one resource. */
export interface Stage {
  readonly resource: string;
  /** The original first. */
  readonly places: readonly Place[];
  /** One for each place. */
  readonly identities: readonly string[];
  /** Those that format 1 stored. */
  readonly formerIdentities?: readonly string[];
  readonly store?: string;
  readonly anonymises?: boolean;
  readonly opaque?: boolean;
  readonly signIn?: boolean;
  readonly generational: boolean;
  readonly usesTenantId: boolean;
  /** The resources that it directly waits for. */
  readonly after: readonly string[];
  readonly ratePerSecond?: number;
}

/**
 * What a version is the hash of, and what is stored. It holds the kinds' answers, so that a later release reads it
 * as it was meant. Targets are left to be rebuilt from it, since their size grows with the square of their number.
 */
export interface Content extends Omit<Catalog, 'version' | 'targets' | 'links'> {
  readonly format: 2;
  /** Without it, a fold, a range or a `*` in a template is text. */
  readonly templateSyntax?: 2;
  readonly links: readonly StoredLink[];
  /** Every link from one table has the same `dependsOn`, so each list is stored once. */
  readonly placeLists: readonly (readonly string[])[];
  /** Each comes after all that it waits for. */
  readonly stages: readonly Stage[];
}
