import { inParallel } from '../../core/in-parallel.js';
import type { Item, ItemPage, ItemSource, Rule } from '../coverage/items.js';
import type { StoreContext } from '../store.js';
import { Account } from './account.js';
import { Bucket, type Entry, PAGE, type Version } from './bucket.js';
import { copiesOf, copyAt, isSilo, type S3Config } from './copies.js';
import { advance, clip, MAX_RANGES, type Walk, WHOLE_PREFIX } from './ranges.js';

/** Uploads go first, because one that completes becomes a version. */
type Position = { readonly stage: 'uploads'; readonly after?: Entry } | ({ readonly stage: 'versions' } & Walk);

const KEY = 'key';
const NAME = 'name';
const VERSIONS: Position = { stage: 'versions', ...WHOLE_PREFIX };

/** One for each key. The console makes an empty object for each folder on the way down to a prefix. */
function itemsOf(entries: readonly (Entry & Partial<Version>)[]): Item[] {
  const withData = new Set(entries.filter(({ key, isEmpty }) => key.endsWith('/') && !isEmpty).map(({ key }) => key));
  return [...new Set(entries.map(({ key }) => key))].map((key) => ({
    key,
    keys: [[KEY, key]],
    isNameOnly: key.endsWith('/') && !withData.has(key),
  }));
}

export function rulesIn(bucket: string, peers: Readonly<Record<string, S3Config>>): Rule[] {
  return Object.entries(peers).flatMap(([resource, peer]) =>
    copiesOf(peer).flatMap(({ template, match, ...copy }, way) =>
      copy.bucket === bucket ? { resource, way, tests: [{ on: KEY, template, match }] } : [],
    ),
  );
}

/** Every key of a bucket that has a version, a delete marker or an unfinished upload. */
export function objectSource(context: StoreContext<S3Config>): ItemSource {
  const { bucket: name } = copyAt(context.config, context.place);
  const bucket = new Bucket(context, 'inspect', name);

  async function versionsPage(from: Walk, limit: number, signal: AbortSignal): Promise<ItemPage> {
    const ranges = from.ranges.slice(0, Math.max(1, Math.floor(limit / PAGE)));
    const listings = await inParallel(ranges, MAX_RANGES, async (range) => ({
      range,
      listing: clip(range, await bucket.versions(range.within, range.after, limit, signal)),
    }));
    const walk = listings.reduce((sofar, { range, listing }) => advance('', sofar, range, listing).walk, from);
    // A marker with no version id skips the rest of that key's versions.
    const rest = walk.ranges.map(({ within, after, until }) => ({ within, until, after: after && { key: after.key } }));
    const versions = listings.flatMap(({ listing }) => listing.items);
    return {
      items: itemsOf(versions),
      reads: versions.length,
      next: rest.length > 0 ? ({ stage: 'versions', ranges: rest, slack: walk.slack } satisfies Position) : undefined,
    };
  }

  return {
    store: `s3:${name}`,
    noun: 'object',
    notSearched: ['object bodies, metadata and tags', 'key names in access logs and inventories'],
    rules: async () => rulesIn(name, context.peers),
    async page(cursor, { limit }, signal) {
      const from = (cursor ?? { stage: 'uploads' }) as Position;
      if (from.stage === 'versions') return versionsPage(from, limit, signal);
      const { items, next } = await bucket.uploads('', from.after, limit, signal);
      if (next) return { items: itemsOf(items), next: { stage: 'uploads', after: next } satisfies Position };
      if (items.length > 0) return { items: itemsOf(items), next: VERSIONS };
      // A small bucket then takes one page, which a job can read without waiting for a shared scan.
      return versionsPage(WHOLE_PREFIX, limit, signal);
    },
    suggest: ({ template, match }) => ({
      kind: 's3',
      bucket: name,
      [match === 'prefix' || template.endsWith('/') ? 'prefix' : 'key']: template,
    }),
    close: async () => bucket.close(),
  };
}

/** The names of the account's buckets, for resources in which each tenant has its own. */
export function bucketSource({ aws, peers }: StoreContext<S3Config>): ItemSource {
  const account = new Account(aws);
  const copies = Object.entries(peers).flatMap(([resource, peer]) =>
    copiesOf(peer).map((copy, way) => ({ ...copy, resource, way })),
  );
  // A pooled bucket is no tenant's, whatever its name, and has a scan of its own.
  const pooled = new Set(copies.map(({ bucket }) => bucket));
  return {
    store: 's3',
    noun: 'bucket',
    namesOnly: true,
    notSearched: ['the objects in buckets that the catalog does not name'],
    rules: async () =>
      copies.filter(isSilo).map(({ resource, way, bucket }) => ({
        resource,
        way,
        tests: [{ on: NAME, template: bucket, match: 'exact' }],
      })),
    async page(cursor, { limit }, signal) {
      const { items, next } = await account.buckets(undefined, cursor as string | undefined, limit, signal);
      return {
        items: items.flatMap(({ name }) => (pooled.has(name) ? [] : { key: name, keys: [[NAME, name]] })),
        next,
      };
    },
    suggest: ({ template, match }) =>
      match === 'exact' && !/\*|\.\./.test(template) ? { kind: 's3', bucket: template } : undefined,
    close: async () => account.close(),
  };
}
