import type { CatalogDocument } from '../catalog/document.js';
import { nameProblem } from '../catalog/resources.js';
import type { Json } from '../core/json.js';
import type { TenantIdFormat } from '../core/tenant-id.js';

/** Keys as a catalog writes them. One that is undefined is left out. */
export type Keys = Readonly<Record<string, Json | object | undefined>>;

export interface DraftResource {
  /** From `Names.take`. */
  readonly name: string;
  /** What the resources of one store have in common. It is written once, under the anchor. */
  readonly connection?: { readonly anchor: string; readonly keys: Keys };
  readonly keys: Keys;
  /** Why a reviewer should believe it, as a short phrase. */
  readonly evidence: string;
}

/** Something that could not be placed. The catalog leaves it unaccounted for, until a person answers. */
export interface Question {
  /** As `noTenantData` would name it. */
  readonly match: string;
  readonly why: string;
  /** Without one, the best suggestion is to declare it. */
  readonly suggestion?: Omit<DraftResource, 'evidence'>;
  /** The line to fill in, where the answer is neither a resource nor a declaration. */
  readonly answer?: string;
}

/** Statements for a person to run, such as GRANTs. */
export interface Advice {
  readonly title: string;
  readonly statements: readonly string[];
}

/** A column whose values look like the keys of objects. */
export interface ObjectKeyColumn {
  /** Its question's. */
  readonly match: string;
  /** Such as `{blobs.key}`. */
  readonly link: string;
  readonly samples: readonly string[];
}

/** What one store adds to a catalog. It leaves out whatever the catalog accounts for already. */
export interface Draft {
  readonly resources: readonly DraftResource[];
  readonly open: readonly Question[];
  readonly advice?: readonly Advice[];
  readonly objectKeys?: readonly ObjectKeyColumn[];
  readonly tenantIds?: TenantIdFormat;
}

/** Gives out resource names that are valid, and that no other resource has in any letter case. */
export class Names {
  /** `{alias.NAME}` is no link. */
  private readonly taken = new Set(['alias']);

  constructor(existing?: CatalogDocument) {
    for (const name of Object.keys({ ...existing?.resources, ...existing?.exceptions })) {
      this.taken.add(name.toLowerCase());
    }
  }

  take(wanted: string): string {
    const legal = wanted.replace(/[^\w-]+/g, '-').replace(/^[^A-Za-z]+|-+$/g, '');
    const stem = legal.slice(0, 58) || 'data';
    let name = stem;
    for (let n = 2; this.taken.has(name.toLowerCase()) || nameProblem(name); n++) name = `${stem}-${n}`;
    this.taken.add(name.toLowerCase());
    return name;
  }
}

/** What every store's drafter is given. */
export interface DraftContext {
  /** The catalog that is being updated. */
  readonly existing?: CatalogDocument;
  readonly names: Names;
}

export function combined(drafts: readonly Draft[]): Draft {
  return {
    resources: drafts.flatMap(({ resources }) => resources),
    open: drafts.flatMap(({ open }) => open),
    advice: drafts.flatMap(({ advice = [] }) => advice),
    objectKeys: drafts.flatMap(({ objectKeys = [] }) => objectKeys),
    tenantIds: drafts.find(({ tenantIds }) => tenantIds)?.tenantIds,
  };
}
