import type { Json as Cursor, JsonObject } from '../../core/json.js';

// What a store of keys, objects or documents supplies to `scanItems`, which makes a `Coverage` of it.

/** A field's name or dotted path, and one text or number in it. A set or a list gives one for each member. */
export type Field = readonly [name: string, text: string];

export interface Item {
  /** What `noTenantData` declares it by, after `STORE:`: an object's key, a partition key, a document's index. */
  readonly key: string;
  /** Every key that places it, `key` included: the table's and its indexes', or a document's `_id` and routing. */
  readonly keys: readonly Field[];
  /** All its other texts, the keys of its maps included. A large item may come in several parts. */
  readonly fields?: readonly Field[];
  /** An earlier part of it has been given, so it is not counted again. */
  readonly isContinued?: true;
  /** It holds nothing but its key, as the marker of a folder does, so it is searched and needs no declaration. */
  readonly isNameOnly?: boolean;
}

/** It passes if some key or field of that name fits the template. */
export interface Test {
  readonly on: string;
  readonly template: string;
  readonly match: 'exact' | 'prefix';
}

/** One way into one resource, restated from the catalog. */
export interface Rule {
  readonly resource: string;
  /** Among the resource's ways. By default 0. */
  readonly way?: number;
  /** An item fits if it passes all of them. */
  readonly tests: readonly Test[];
  /** What else an item must have: its `where`, or an index that the resource covers. */
  appliesTo?(item: Item): boolean;
  /** The field that must hold the job's generation. */
  readonly generationField?: string;
  /** Under `member`: the set, and the member that goes. The item stays. */
  readonly member?: Omit<Test, 'match'> & {
    /** Where no schema bears out the set's name: whether a field could be what was meant. */
    couldBe?(name: string): boolean;
  };
  /** Under `set`: whether the item has the values that it writes. The item stays. */
  isOverwritten?(item: Item): boolean;
  /** Its `set` writes some value other than null, by which such an item is known long after. */
  readonly leavesMark?: boolean;
  /** Fields that some item of the rule must have, or the name may be misspelt: those in `set`, and those that links read. */
  readonly expects?: readonly string[];
}

export interface ItemPage {
  readonly items: readonly Item[];
  /** In the unit of `readsPerSecond`. By default the number of items. */
  readonly reads?: number;
  /** Absent on the last page. Keep it under 30 KB. */
  readonly next?: Cursor;
}

export interface PageRequest {
  readonly limit: number;
  /** Whether an item with these keys has to come with its fields. A store that gets them free need not ask. */
  needsFields(item: Item): boolean;
}

/** Where an id or a link's value was seen, as a locator would say it. Its template may have a range, or a `*` for a segment. */
export interface Place extends Test {
  /** It is one of several in that field. */
  readonly isMember: boolean;
  readonly item: Item;
}

export interface ItemSource {
  /** Starts the name of each finding, such as `s3:uploads`. */
  readonly store: string;
  /** The store's word for one item, such as `object`. */
  readonly noun: string;
  /** Its items need no declarations, as the names of an account's secrets do not. They are only searched. */
  readonly namesOnly?: true;
  /** Its listing may show an item for minutes after it has gone, so it says nothing of what an erase has left. */
  readonly mayLag?: true;
  /** For the certificate, such as `object bodies`. */
  readonly notSearched: readonly string[];
  /** Names the findings about such items, after `STORE:`. By default, the fixed start of the key does. */
  readonly nameOf?: (item: Item) => string;
  /** Those of every resource in the store. It is called once in each process. */
  rules(signal: AbortSignal): Promise<readonly Rule[]>;
  page(cursor: Cursor | undefined, request: PageRequest, signal: AbortSignal): Promise<ItemPage>;
  /** The keys of a resource that finds what is there, if the kind can say it. */
  suggest(place: Place): JsonObject | undefined;
  close(): Promise<void>;
}
