import type { Json as Cursor, JsonObject } from '../../core/json.js';
import type { Values } from '../links.js';

// Coverage reads a whole store, to account for everything in it and to search it for the tenant's ids. It is the check
// on a wrong catalog, and on a wrong eraser, so it may use none of the code by which an eraser selects items.

/** A sign that the store holds tenant data where the catalog does not look. A job seals it. */
export type Drift = {
  /** A stable name for `noTenantData`, `policy.ignoreDrift` and attestations, such as `postgres:public.notes`. */
  readonly match: string;
  /** What was seen, and the fix. */
  readonly why: string;
  /** The keys of a resource that would cover it, but for those of a database's connection. */
  readonly suggestion?: JsonObject;
  /** No resource covers it, and `noTenantData` could declare it by its `match`. */
  readonly uncatalogued?: true;
  /** The one resource to correct, if there is one. */
  readonly resource?: string;
  /** What its keys look like, such as `thumbs/{tenant}/*`. */
  readonly shape?: string;
  /** How many items or rows were seen. */
  readonly count?: number;
  /** At most three keys, each cut to 200 characters. Never the value of a field. */
  readonly examples?: readonly string[];
  /** Every name in it comes from the catalog, so a job need not seal it. */
  readonly catalogNamesOnly?: true;
};

/** A question that one store cannot answer, and that the engine puts to the others. */
export type Doubt =
  /** Whether another tenant's source items name `any`, or `all`, of these values of a way's link. */
  | {
      readonly named: 'any' | 'all';
      readonly resource: string;
      readonly way: number;
      readonly values: readonly string[];
    }
  /** Whether a tenant with one of these longer ids has data in some resource, or in one where the subject has too. */
  | {
      readonly tenants: readonly string[];
      readonly besideSubject?: true;
      /** Only resources of other kinds are asked. */
      readonly elsewhere?: true;
      /** The answer is also yes if the catalog has no resource to ask. */
      readonly orUnaskable?: boolean;
    };

/** It is dropped if the answer to any of `unless` is yes. Those that remain are merged by `match`. */
export type Suspicion = Drift & { readonly unless?: readonly Doubt[] };

export type CoverageReport = {
  /** A short list: about one for each shape or table, however many keys there are. */
  readonly findings: readonly Suspicion[];
  /** The keys, items or rows that were read. With none, and no structure to go by, the store's name may be misspelt. */
  readonly items: number;
  /** The store's own structure bears out its locators, as a database's tables do, so it may be empty. */
  readonly hasStructure?: true;
  /** By resource: the items that the scan gives to the tenant, and that an erase should leave none of. */
  readonly own: Readonly<Record<string, number>>;
  /** By resource: why a field that it names may be misspelt. Only a survey before the first erase blocks on it. */
  readonly unproven?: Readonly<Record<string, string>>;
  /** The items that `noTenantData` declares. */
  readonly declared?: number;
  /** The rows that no locator gives to anyone, and that hold none of the tenant's keys. */
  readonly ownerless?: number;
  /** What the search leaves out, such as `object bodies`. The certificate quotes it, so it names nothing in the store. */
  readonly notSearched: readonly string[];
};

/** For `notSearched`. */
export const BEYOND_A_SAMPLE = 'whose each linked item that mentions the tenant is, beyond a sample';

/** `reads` is what the page cost, in the unit of `readsPerSecond`. */
export type CoveragePage = { readonly reads: number } & (
  | { readonly next: Cursor }
  | { readonly report: CoverageReport }
);

/** It cannot change the store. The rules in `store.ts` hold for its calls, and its cursor carries all that it knows. */
export interface Coverage {
  /** Makes about `limit` reads at most. Each kind has a largest page of its own. */
  page(cursor: Cursor | undefined, limit: number, signal: AbortSignal): Promise<CoveragePage>;
  close(): Promise<void>;
}

/** The tenant's id, or one of its aliases. */
export interface SoughtId {
  readonly id: string;
  /** `{tenant}` or `{alias.NAME}`. */
  readonly placeholder: string;
  /** From `nameOf`: what the catalog calls such an id, such as `tenant` and `org`. */
  readonly names: readonly string[];
  /** Other words for a tenant, which count before a common id unless a locator gives the item to someone else. */
  readonly likelyNames?: readonly string[];
  /** It is so common that it is sought only in fields and key segments that are named for it. */
  readonly isCommon: boolean;
}

/** The values of one link, which are sought only in fields and key segments that are named for them. */
export interface SoughtLink {
  /** Such as `{orders.orderId}`. */
  readonly placeholder: string;
  /** From `nameOf`, such as `order`. */
  readonly names: readonly string[];
  /** The tenant's own. Shared values are not sought. */
  readonly values: Values;
}

export interface Search {
  /** Empty for `doctor`, whose subject stands for no tenant. */
  readonly ids: readonly SoughtId[];
  readonly links: readonly SoughtLink[];
  /** The tenant's stacks that have yet to be deleted. What is named after one is sought only once it has been. */
  readonly stacks?: readonly string[];
  /** The job has begun to erase, so `set` and `member` may have removed what once accounted for an item. */
  readonly hasErased: boolean;
}
