import type { Client } from './client.js';
import { type Layout, type Obstacle, readLayout, type SearchableIndex, type Shape } from './layout.js';
import { fittingOneUrl } from './names.js';
import { hitsAfter, shardCount } from './pages.js';
import type { PooledContext } from './peers.js';
import type { Hit } from './search.js';

/** After every index up to `past`, or within `indexes` and after a sequence number. */
export type Position = { readonly past: string } | { readonly indexes: readonly string[]; readonly seqNo: number };

export interface Found {
  readonly hit: Hit;
  readonly index: SearchableIndex;
}

export interface Page {
  readonly found: Found[];
  readonly next?: Position;
}

const MAX_SHARDS = 1000;

/** The indexes at the start that one request can search. */
function batchOf(indexes: readonly SearchableIndex[]): SearchableIndex[] {
  let shards = 0;
  const end = indexes.findIndex((index, position) => {
    shards += shardCount(index);
    return position > 0 && (shards > MAX_SHARDS || JSON.stringify(index.shape) !== JSON.stringify(indexes[0]?.shape));
  });
  return fittingOneUrl(end < 0 ? indexes : indexes.slice(0, end));
}

export class Reader {
  private readonly client: Client;
  private readonly context: PooledContext;
  private layout: Layout | undefined;

  constructor(client: Client, context: PooledContext) {
    this.client = client;
    this.context = context;
  }

  /** About `limit` hits. A page may be empty and yet not the last. */
  async page(
    queryFor: (shape: Shape) => object,
    from: Position | undefined,
    limit: number,
    signal: AbortSignal,
  ): Promise<Page | Obstacle> {
    if (!from || !this.layout) this.layout = await readLayout(this.client, this.context, signal);
    const all = this.layout;
    if ('why' in all) return all;

    const within = from && 'seqNo' in from ? from : undefined;
    const past = from && 'past' in from ? from.past : '';
    const batch = within
      ? all.filter(({ name }) => within.indexes.includes(name))
      : batchOf(all.filter(({ name }) => name > past));
    const indexes = within?.indexes ?? batch.map(({ name }) => name);
    const last = indexes.at(-1) ?? past;
    const onward = all.some(({ name }) => name > last) ? { past: last } : undefined;
    const shape = batch[0]?.shape;
    if (!shape) return { found: [], next: onward };

    const fields = [shape, ...shape.owners];
    const paths = [...fields.map(({ sourcePath }) => sourcePath), shape.generationPath].filter(
      (path) => path !== undefined,
    );
    const request = {
      query: queryFor(shape),
      _source: paths.length > 0 && paths,
      docvalue_fields: [...new Set(fields.filter(({ hasDocValues }) => hasDocValues).map(({ field }) => field))],
    };
    const { hits, seqNo } = await hitsAfter(this.client, batch, request, within?.seqNo, limit, signal);
    const byName = new Map(batch.map((index) => [index.name, index]));
    const found = hits.map((hit) => ({ hit, index: byName.get(hit._index) as SearchableIndex }));
    return { found, next: seqNo === undefined ? onward : { indexes, seqNo } };
  }
}
