import type { Values } from '../links.js';
import { Claims, type Way } from '../shared/claims.js';
import { parseTemplate, render } from '../shared/template.js';
import { type StoreContext, Unverifiable } from '../store.js';
import type { Bucket, Entry, Listing } from './bucket.js';
import { type Copy, copiesOf, copyAt, type S3Config } from './copies.js';
import { Layout } from './layout.js';
import { canBeKey, type Paths } from './paths.js';

const URL_OR_ARN = /^(?:[a-z][a-z0-9+.-]*:\/\/|arn:[\w-]+:s3)/i;

function wayOf(resource: string, { template, match }: Copy, position: number): Way<Entry> {
  // Each has a space of its own, so `{tenant}/` claims `objects/a` whatever the link's fixed text: a tenant may have that id.
  const space = `${resource}/${position}`;
  return { resource, position, template, match, space, isUnique: match === 'exact', keyOf: ({ key }) => key };
}

/** The other resources' ways into the copy's keys. A replica holds the original's keys, unless it states its own. */
function otherWays(copy: Copy, { name, config, place, peers }: StoreContext<S3Config>): Way<Entry>[] {
  const original = copyAt(config, { ...place, replica: undefined });
  const buckets = original.template === copy.template ? [copy.bucket, original.bucket] : [copy.bucket];
  return Object.entries(peers).flatMap(([resource, peer]) =>
    copiesOf(peer).flatMap((each, position) =>
      resource !== name && buckets.includes(each.bucket) ? [wayOf(resource, each, position)] : [],
    ),
  );
}

/** Which keys of one copy are the tenant's. */
export class Selection {
  readonly copy: Copy;
  readonly layout: Layout;
  readonly claims: Claims<Entry>;
  private readonly context: StoreContext<S3Config>;

  constructor(context: StoreContext<S3Config>) {
    const { name, config, place, subject } = context;
    const copy = copyAt(config, place);
    const position = copiesOf(config).findIndex(({ replica }) => replica === place.replica);
    const store = `s3:${render(copy.bucket, subject)}`;
    const findingName = ({ key }: Entry): string => `${store}:${key}`;
    this.context = context;
    this.copy = copy;
    this.layout = new Layout(copy, subject);
    this.claims = new Claims(wayOf(name, copy, position), otherWays(copy, context), findingName, context);
  }

  /** The path of each name that can locate something. A link's value is used as it is, and is never normalised. */
  pathsOf(paths: Paths, names: readonly string[]): Map<string, string> {
    if (parseTemplate(this.copy.template).length === 1 && names.some((value) => URL_OR_ARN.test(value))) {
      const { name } = this.context;
      const why = `Some values of ${this.copy.template} are URLs or ARNs, and ${name} needs bare keys, so their objects cannot be found. Link to a field that holds only the key, or erase them with a resource of kind lambda.`;
      throw new Unverifiable(why, name);
    }
    const named = names.map((name): [string, string] => [name, paths.pathOf(name)]);
    return new Map(named.filter(([, path]) => canBeKey(path)));
  }

  /** Cuts a listing of `path` down to the exact key, if the locator is one. S3 lists a key before any longer one. */
  narrow<Item extends Entry>(path: string, listing: Listing<Item>): Listing<Item> {
    if (!this.layout.isExact) return listing;
    const { items, next } = listing;
    return { items: items.filter(({ key }) => key === path), next: next?.key === path ? next : undefined };
  }

  /** Those of what was listed under the tenant's paths that the locator finds, with one of `values` if it has a link. */
  async matching<Item extends Entry>(
    listed: readonly Item[],
    values: Values | undefined,
    signal: AbortSignal,
  ): Promise<readonly Item[]> {
    if (!this.layout.isPattern) return listed;
    const located = new Set(await this.claims.located(listed, values, signal));
    return listed.filter((item) => located.has(item));
  }

  /** A bucket has few unfinished uploads, so it is cheaper to list them all than to ask for each folder or value. */
  async uploads(bucket: Bucket, after: Entry | undefined, limit: number, signal: AbortSignal): Promise<Listing<Entry>> {
    const { start, isOneKey } = this.layout;
    const listing = await bucket.uploads(start, after, limit, signal);
    const { items, next } = isOneKey ? this.narrow(start, listing) : listing;
    return { items: await this.own(await this.claims.located(items, this.claims.ownValues(), signal), signal), next };
  }

  /** Leaves out what the locator does not find, and what the tenant shares. Throws if any is a different tenant's, or must be kept. */
  async own<Item extends Entry>(listed: readonly Item[], signal: AbortSignal): Promise<Item[]> {
    const located = await this.matching(listed, this.claims.ownValues(), signal);
    if (located.length === 0) return [];
    const oneForEachKey = [...new Map(located.map((item) => [item.key, item])).values()];
    const { own, conflict } = await this.claims.claim(oneForEachKey, signal);
    if (conflict) throw new Unverifiable(conflict, this.context.name);
    if (own.length === oneForEachKey.length) return [...located];
    const keys = new Set(own.map(({ key }) => key));
    return located.filter(({ key }) => keys.has(key));
  }
}
