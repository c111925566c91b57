import type { Values } from '../links.js';
import { Claims, type Way } from '../shared/claims.js';
import type { StoreContext } from '../store.js';
import type { Database, Position, Stretch } from './database.js';
import { keyTestOf, type RedisConfig } from './kind.js';
import { type Key, linkedKeys, tenantsKeys } from './search.js';

function wayOf(resource: string, config: RedisConfig): Way<Key> {
  const { template, match, space } = keyTestOf(config);
  const isUnique = match === 'exact';
  // A key that is not UTF-8 may begin with a prefix, but equals no text.
  const keyOf = (key: Key): string | undefined => (isUnique && typeof key !== 'string' ? undefined : String(key));
  return { resource, template, match, space, isUnique, keyOf };
}

function keeping(stretch: Stretch, keys: readonly Key[]): Stretch {
  const kept = new Set(keys);
  const found = stretch.found.map((step) => ({ ...step, keys: step.keys.filter((key) => kept.has(key)) }));
  return { ...stretch, found, count: found.reduce((count, step) => count + step.keys.length, 0) };
}

const keysOf = ({ found }: Stretch): Key[] => found.flatMap(({ keys }) => keys);

/** Which keys of one resource are one tenant's. */
export class Selection {
  private readonly context: StoreContext<RedisConfig>;
  private readonly database: Database;
  private readonly claims: Claims<Key>;

  constructor(context: StoreContext<RedisConfig>, database: Database) {
    const way = wayOf(context.name, context.config);
    const others = Object.entries(context.peers)
      .filter(([, peer]) => !peer.member)
      .map(([name, peer]) => wayOf(name, peer))
      .filter(({ resource, space }) => resource !== way.resource && space === way.space);
    this.context = context;
    this.database = database;
    this.claims = new Claims(way, others, (key) => `${way.space}:${key}`, context);
  }

  /** The keys that may be erased, and why any others that the locator found block the job. */
  async own(
    from: Position | undefined,
    wanted: number,
    signal: AbortSignal,
  ): Promise<Stretch & { readonly conflict?: string }> {
    const { stretch, keys } = await this.locate(this.claims.ownValues(), from, wanted, signal);
    const { own, conflict } = await this.claims.claim(keys, signal);
    return { ...(own.length === stretch.count ? stretch : keeping(stretch, own)), conflict };
  }

  async shared(
    from: Position | undefined,
    wanted: number,
    signal: AbortSignal,
  ): Promise<{ readonly count: number; readonly next?: Position }> {
    if (!this.claims.isLinked) return { count: 0 };
    const { stretch, keys } = await this.locate(this.claims.sharedValues(), from, wanted, signal);
    return { count: this.claims.foundOnlyByLink(keys).length, next: stretch.next };
  }

  private async locate(
    values: Values | undefined,
    from: Position | undefined,
    wanted: number,
    signal: AbortSignal,
  ): Promise<{ readonly stretch: Stretch; readonly keys: Key[] }> {
    const { config, subject } = this.context;
    const locator = keyTestOf(config);
    const search = values ? linkedKeys(locator, subject, values, signal) : tenantsKeys(locator, subject);
    const stretch = await this.database.walk(search, from, wanted, signal);
    const hasOthers = values && locator.match === 'prefix';
    return { stretch, keys: hasOthers ? await this.claims.located(keysOf(stretch), values, signal) : keysOf(stretch) };
  }
}
