import type { Values } from '../links.js';
import { linkValueReader } from '../shared/ownership.js';
import { linkIn, render, shardsOf } from '../shared/template.js';
import { type BatchPosition, valueBatch } from '../shared/value-batches.js';
import { Unverifiable } from '../store.js';
import { locatorOf } from './kind.js';
import type { Shape } from './layout.js';
import { queryIn, termsFor } from './mapping.js';
import type { PooledContext } from './peers.js';
import type { Found, Page, Position, Reader } from './reader.js';
import { type Judged, readings, Selection } from './selection.js';

/** A link's values are searched for in batches. The documents with nothing indexed in the field are read once, last. */
type LinkedPosition = BatchPosition<Position> & { readonly unindexed?: Position };

export type SearchPosition = Position | LinkedPosition;

export interface JudgedPage {
  readonly documents: readonly Judged[];
  readonly next?: SearchPosition;
}

/** Before the first index. Unlike no position, it does not make the reader resolve the indexes again. */
const FIRST_INDEX: Position = { past: '' };

/** The link's values that may be erased. Undefined for a resource with no link. */
export function ownValues({ config, links, name }: PooledContext): Values | undefined {
  return linkIn(locatorOf(config).template) ? links.own(name, 0) : undefined;
}

/** Pages through the documents that may be the tenant's, and judges each. It throws `Unverifiable` if it cannot look. */
export class Finder {
  private readonly reader: Reader;
  private readonly context: PooledContext;
  private readonly selection: Selection;
  private readonly shards: readonly string[];

  constructor(reader: Reader, context: PooledContext) {
    this.reader = reader;
    this.context = context;
    this.selection = new Selection(context);
    this.shards = shardsOf(locatorOf(context.config).template);
  }

  page(
    values: Values | undefined,
    from: SearchPosition | undefined,
    limit: number,
    signal: AbortSignal,
  ): Promise<JudgedPage> {
    return values
      ? this.linkedPage(values, from as LinkedPosition | undefined, limit, signal)
      : this.directPage(from as Position | undefined, limit, signal);
  }

  private async directPage(from: Position | undefined, limit: number, signal: AbortSignal): Promise<JudgedPage> {
    const terms = this.termsOf();
    const queryFor = (shape: Shape): object => ({
      bool: { should: [this.indexed(terms, shape), this.unindexed(shape)] },
    });
    const { found, next } = await this.read(queryFor, from, limit, signal);
    return { documents: this.selection.judge(found, new Set(terms)), next };
  }

  private async linkedPage(
    values: Values,
    from: LinkedPosition | undefined,
    limit: number,
    signal: AbortSignal,
  ): Promise<JudgedPage> {
    if (from?.unindexed) {
      const { found, next } = await this.read((shape) => this.unindexed(shape), from.unindexed, limit, signal);
      const documents = this.selection.judge(found, await this.termsIn(found, values, signal));
      return { documents, next: next && { unindexed: next } };
    }
    const batch = await valueBatch(values, from ?? {}, signal);
    const terms = batch.values.flatMap((value) => this.termsOf(value));
    const queryFor = (shape: Shape): object => this.indexed(this.searchable(terms, shape), shape);
    const { found, next } = await this.read(queryFor, from && (batch.cursor ?? FIRST_INDEX), limit, signal);
    // A document may also hold values of other batches.
    const own = new Set([...terms, ...(await this.termsIn(found, values, signal))]);
    const following = batch.next(next);
    const isEmptySet = !from && terms.length === 0;
    return {
      documents: this.selection.judge(found, own),
      next: following ?? (isEmptySet ? undefined : { unindexed: FIRST_INDEX }),
    };
  }

  private async read(...request: Parameters<Reader['page']>): Promise<Page> {
    const page = await this.reader.page(...request);
    if ('why' in page) throw new Unverifiable(page.why, this.context.name);
    return page;
  }

  private termsOf(value?: string): string[] {
    return this.shards.map((shard) => render(shard, this.context.subject, value));
  }

  private indexed(terms: readonly string[], shape: Shape): object {
    return { bool: { filter: queryIn(shape, { terms: { [this.context.config.field]: terms } }), _name: 'indexed' } };
  }

  /** A document that is older than the field's mapping, or over its `ignore_above`, has the field only in its source. */
  private unindexed(shape: Shape): object {
    const exists = queryIn(shape, { exists: { field: this.context.config.field } });
    return shape.sourcePath ? { bool: { must_not: exists } } : { match_none: {} };
  }

  private searchable(terms: readonly string[], { type, ignoreAbove, sourcePath }: Shape): string[] {
    const { config, name } = this.context;
    const result = termsFor(terms, type, sourcePath ? undefined : ignoreAbove);
    if (typeof result !== 'string') return result;
    throw new Unverifiable(`${config.field} in ${config.index} ${result}, then resume.`, name);
  }

  /** What the documents hold in the field, where the link has a value for it. */
  private async termsIn(found: readonly Found[], values: Values, signal: AbortSignal): Promise<Set<string>> {
    const { config, subject } = this.context;
    const valueIn = linkValueReader(locatorOf(config), subject);
    const held = found.flatMap((each) => readings(each).flat());
    const known = await values.has([...new Set(held.flatMap((each) => valueIn(String(each)) ?? []))], signal);
    return new Set([...known].flatMap((value) => this.termsOf(value)));
  }
}
