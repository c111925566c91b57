import { isUtf8 } from 'node:buffer';
import type { Values } from '../links.js';
import { fitsAnyTenant, type KeyShape } from '../shared/key-shapes.js';
import { linkValueReader, sharedValues } from '../shared/ownership.js';
import { linkIn, render, shardsOf } from '../shared/template.js';
import type { StoreContext } from '../store.js';
import { readPart } from './contents.js';
import type { Database } from './database.js';
import { keyTestOf, type RedisConfig, storeOf } from './kind.js';
import { type Key, linkedKeys, tenantsKeys } from './search.js';
import { type SweepPosition, type Swept, sweep, type Visit, type Visited } from './sweep.js';
import type { Primary } from './topology.js';

/** One of the tenant's members of a shared key. */
export interface Membership {
  readonly primary: Primary;
  /** The command that removes it. */
  readonly removal: readonly Key[];
}

export interface Memberships extends Omit<Swept<unknown>, 'results'> {
  readonly found: readonly Membership[];
  readonly count: number;
  /** Why a key blocks the job, and the fix. */
  readonly conflict?: string;
}

interface Collection {
  /** It answers 0 or nil for what is no member, but for LPOS, whose 0 is a position. */
  readonly test: string;
  removal(key: Key, member: string): Key[];
}

const COLLECTIONS: Readonly<Record<string, Collection>> = {
  set: { test: 'SISMEMBER', removal: (key, member) => ['SREM', key, member] },
  zset: { test: 'ZSCORE', removal: (key, member) => ['ZREM', key, member] },
  hash: { test: 'HEXISTS', removal: (key, member) => ['HDEL', key, member] },
  list: { test: 'LPOS', removal: (key, member) => ['LREM', key, '0', member] },
};

/** What one key holds that may be the tenant's. */
interface Candidates extends Pick<Visit, 'primary' | 'key'> {
  readonly type: string;
  readonly members: readonly string[];
}

/** Those of `items` whose text the template finds with one of `values`. */
async function withValues<Item>(
  items: readonly Item[],
  valueIn: (item: Item) => string | undefined,
  values: Values,
  signal: AbortSignal,
): Promise<Item[]> {
  const held = items.map(valueIn);
  const asked = [...new Set(held.flatMap((value) => value ?? []))];
  const known = asked.length > 0 ? await values.has(asked, signal) : new Set<string>();
  return items.filter((_, n) => known.has(held[n] ?? ''));
}

/** Which members of one resource's keys are one tenant's. */
export class Members {
  private readonly context: StoreContext<RedisConfig>;
  private readonly database: Database;
  private readonly member: KeyShape;
  /** The database's resources that erase whole keys. */
  private readonly others: readonly {
    readonly resource: string;
    readonly mustKeep: boolean;
    fits(key: string): boolean;
  }[];

  constructor(context: StoreContext<RedisConfig>, database: Database, template: string) {
    this.context = context;
    this.database = database;
    this.member = { template, match: 'exact' };
    const { peers, config, tenantIds, spared } = context;
    this.others = Object.entries(peers)
      .filter(([, peer]) => !peer.member && storeOf(peer) === storeOf(config))
      .map(([resource, peer]) => ({
        resource,
        mustKeep: spared.includes(resource) || Boolean(peer.retain && !config.retain),
        fits: fitsAnyTenant(keyTestOf(peer), tenantIds),
      }));
  }

  own(from: SweepPosition | undefined, limit: number, signal: AbortSignal): Promise<Memberships> {
    const { links, name } = this.context;
    return this.find(linkIn(this.member.template) && links.own(name, 0), from, limit, signal);
  }

  async shared(
    from: SweepPosition | undefined,
    limit: number,
    signal: AbortSignal,
  ): Promise<{ readonly count: number; readonly next?: SweepPosition }> {
    if (!linkIn(this.member.template)) return { count: 0 };
    const { count, next } = await this.find(
      sharedValues(this.context.links, this.context.name, 0),
      from,
      limit,
      signal,
    );
    return { count, next };
  }

  private async find(
    values: Values | undefined,
    from: SweepPosition | undefined,
    limit: number,
    signal: AbortSignal,
  ): Promise<Memberships> {
    const { config, subject, links, name } = this.context;
    const test = keyTestOf(config);
    // The key of a user who stays, because another tenant shares it, is just the one that must lose the member.
    const keyValues = linkIn(test.template) && links.found(name, 0);
    const valueInKey = linkValueReader(test, subject);
    const { results, ...swept } = await sweep(
      this.database,
      {
        search: keyValues ? linkedKeys(test, subject, keyValues, signal) : tenantsKeys(test, subject),
        select: keyValues && ((keys) => withValues(keys, (key) => valueInKey(String(key)), keyValues, signal)),
        visit: (visit) => this.candidatesIn(visit, values !== undefined),
        limit,
      },
      from,
      signal,
    );

    const valueIn = linkValueReader(this.member, subject);
    const all = results.flatMap((each) => [...new Set(each.members)].map((member) => ({ ...each, member })));
    const held = values ? await withValues(all, ({ member }) => valueIn(member), values, signal) : all;
    const conflicts = [
      ...results.map((each) => this.typeProblem(each)),
      ...held.map(({ key }) => this.reasonToKeep(key)),
    ];
    const found = held
      .filter(({ key }) => !this.reasonToKeep(key))
      .map(({ primary, key, type, member }) => ({
        primary,
        removal: (COLLECTIONS[type] as Collection).removal(key, member),
      }));
    return { ...swept, found, count: found.length, conflict: conflicts.find(Boolean) };
  }

  /** A link may have millions of values, so there the key is read, and elsewhere it is asked. */
  private async candidatesIn({ primary, key, from, count }: Visit, isLinked: boolean): Promise<Visited<Candidates>> {
    const { connection } = primary;
    const type = await connection.send<string>('TYPE', key);
    const test = COLLECTIONS[type]?.test;
    if (!test) return { result: { primary, key, type, members: [] }, reads: 1 };
    if (isLinked) {
      const part = await readPart(connection, key, type, from, count);
      const members = part.members.filter((each) => isUtf8(each)).map(String);
      return { result: { primary, key, type, members }, reads: Math.max(1, members.length), next: part.next };
    }
    const asked = shardsOf(this.member.template).map((shard) => render(shard, this.context.subject));
    const replies = await Promise.all(asked.map((member) => connection.send<unknown>(test, key, member)));
    const members = asked.filter((_, n) => replies[n] !== null && (replies[n] !== 0 || test === 'LPOS'));
    return { result: { primary, key, type, members }, reads: asked.length };
  }

  private isDeclared(key: Key): boolean {
    return this.context.isDeclared(`${storeOf(this.context.config)}:${key}`);
  }

  /** A prefix may also reach keys that the catalog accounts for in another way. */
  private typeProblem({ key, type }: Candidates): string | undefined {
    const { name, config } = this.context;
    if (type === 'none' || COLLECTIONS[type]) return undefined;
    if (config.prefix && (this.isDeclared(key) || this.others.some(({ fits }) => fits(String(key))))) return undefined;
    const what = type === 'string' || type === 'stream' ? `a ${type}` : "of a module's type";
    const fix = config.prefix ? 'Narrow prefix, or declare such keys in noTenantData' : 'Correct key';
    return `${name} finds a key that is ${what}, and member is only for sets, sorted sets, hashes and lists. ${fix}, then resume.`;
  }

  private reasonToKeep(key: Key): string | undefined {
    const { name } = this.context;
    const keeper = this.others.find(({ mustKeep, fits }) => mustKeep && fits(String(key)))?.resource;
    const what = this.isDeclared(key) ? 'noTenantData declares' : keeper && `${keeper} must keep`;
    return what && `${name} finds the tenant in a key that ${what}. Correct the catalog, then resume.`;
  }
}
