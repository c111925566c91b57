import { clientTimeouts } from '../../core/aws-clients.js';
import { systemClock } from '../../core/clock.js';
import type { Home } from '../../core/iam.js';
import type { Json } from '../../core/json.js';
import { systemRandom } from '../../core/random.js';
import type { Item, ItemSource, Place, Rule } from '../../stores/coverage/items.js';
import type { CommonConfig, Place as StorePlace } from '../../stores/kind.js';
import { kindOf } from '../../stores/kinds.js';
import type { Values } from '../../stores/links.js';
import type { Subject } from '../../stores/shared/template.js';
import type { AwsAccess, StoreContext, StoreLogin } from '../../stores/store.js';
import type { Advice, Keys } from '../draft.js';

export interface Sample {
  readonly items: readonly Item[];
  /** The store has no other items. */
  readonly isComplete: boolean;
}

/** What was read of one table, bucket, Redis database or family of indexes, and how its kind writes locators. */
export interface KeyStore extends Sample {
  /** Starts the name of each question, such as `s3:uploads`. */
  readonly store: string;
  /** Starts the name of each resource. */
  readonly label: string;
  readonly noun: string;
  /** What all its resources have in common. */
  readonly connection: { readonly anchor: string; readonly keys: Keys };
  /** Where each tenant could have one of its own. `keys` are those of such a resource, but for `field`. */
  readonly container?: { readonly field: string; readonly names: readonly string[]; readonly keys: Keys };
  /** The keys that place an item, best first. An id in any other is a mention until more shows it to be the owner. */
  readonly primary: readonly string[];
  /** Its items are records, which links can read. Other stores hold files and copies. */
  readonly isSource?: true;
  readonly advice?: Advice;
  /** None if the resource is in another store. */
  rulesOf(resource: string, config: CommonConfig): Rule[];
  /** The keys of each resource that would find what is there, best first, without the connection's. */
  locators(place: Place): Keys[];
  /** Whether a field holds the members of a set. */
  isSet(field: string): boolean;
  /** The text by which `noTenantData` declares an item, and the name of its shape, if they are not from its key. */
  naming?(item: Item, rules: readonly Rule[]): { readonly key: string; readonly name: string };
}

/** The caller's own credentials, and what the catalog has already. */
export interface Reach {
  readonly credentials: AwsAccess['credentials'];
  readonly home: Home;
  readonly resources: Readonly<Record<string, CommonConfig>>;
  readonly signal: AbortSignal;
}

export const MAX_ITEMS = 100_000;
/** No id has a space, so every locator reads every key as some other tenant's. */
export const NOBODY: Subject = { tenantId: ' ', generation: 0, aliases: {} };

const READS_PER_PAGE = 1000;
const LONGEST_FIELD = 1024;
const NO_VALUES: Values = { page: async () => ({ values: [] }), has: async () => new Set() };

/** For reading a whole store, with no tenant in mind. */
export function contextFor<Config extends CommonConfig>(
  config: Config,
  { credentials, home }: Reach,
  login?: StoreLogin,
): StoreContext<Config> {
  const peers = { sample: config };
  return {
    ...{ name: 'sample', members: ['sample'], config, peers, resources: peers, spared: [] },
    ...{ subject: NOBODY, tenantIds: 'text', linkedFields: {}, home, login, clock: systemClock, random: systemRandom },
    place: kindOf(config).places(config)[0] as StorePlace,
    links: { found: () => NO_VALUES, own: () => NO_VALUES },
    aws: { ...clientTimeouts(30_000), region: config.region ?? home.region, credentials },
    isDeclared: () => false,
    discardSession() {},
  };
}

export interface Budget {
  readonly items: number;
  /** In the store's own unit. */
  readonly reads: number;
  readonly readsPerSecond: number;
}

/** Reads from the start of a store until its end or the budget's, and closes the source. */
export async function sampleOf(source: ItemSource, budget: Budget, signal: AbortSignal): Promise<Sample> {
  const items: Item[] = [];
  const request = { limit: Math.min(READS_PER_PAGE, budget.items), needsFields: () => true };
  const started = systemClock.monotonic();
  try {
    await source.rules(signal);
    for (let cursor: Json | undefined, reads = 0; items.length < budget.items && reads < budget.reads; ) {
      const early = started + (reads / budget.readsPerSecond) * 1000 - systemClock.monotonic();
      if (early > 0) await systemClock.sleep(early, signal);
      const page = await source.page(cursor, request, signal);
      for (const item of page.items) {
        items.push({ ...item, fields: item.fields?.filter(([, text]) => text.length <= LONGEST_FIELD) });
      }
      reads += Math.max(1, page.reads ?? page.items.length);
      cursor = page.next;
      if (cursor === undefined) return { items, isComplete: true };
    }
    return { items, isComplete: false };
  } finally {
    await source.close();
  }
}

export function pick(config: object | undefined, fields: readonly string[]): Keys {
  return Object.fromEntries(Object.entries(config ?? {}).filter(([field]) => fields.includes(field)));
}

export function omit(keys: object, fields: readonly string[]): Keys {
  return Object.fromEntries(Object.entries(keys).filter(([field, value]) => value && !fields.includes(field)));
}
