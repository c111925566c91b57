import { inParallel } from '../../core/in-parallel.js';
import { withStoreNames } from '../../core/store-names.js';
import { Claims, type Way } from '../shared/claims.js';
import { aroundLink } from '../shared/template.js';
import { Unverifiable } from '../store.js';
import { addressesIn, leadTo } from './addresses.js';
import { canBeInName, FAMILIES, locatorOf, type NamedConfig } from './kind.js';
import { type Context, listFrom, type Named, type Service } from './service.js';

/** A stretch of the listing starts at `token`, and is taken in the order of names. */
export type Position = { readonly token?: string; readonly after?: string };

const REQUESTS_PER_STRETCH = 20;
const DESCRIBES_IN_FLIGHT = 4;

function wayOf(resource: string, config: NamedConfig): Way<Named> {
  const { template, match, space } = locatorOf(config);
  return { resource, template, match, space, isUnique: match === 'exact', keyOf: ({ name }) => name };
}

/** Which names are one tenant's. */
export class Selection {
  private readonly context: Context;
  private readonly service: Service;
  private readonly claims: Claims<Named>;

  constructor(context: Context, service: Service) {
    const way = wayOf(context.name, context.config);
    const others = Object.entries(context.peers)
      .filter(([name]) => name !== way.resource)
      .map(([name, peer]) => wayOf(name, peer));
    this.context = context;
    this.service = service;
    this.claims = new Claims(way, others, ({ name }) => `${context.config.kind}:${name}`, context);
  }

  located(items: readonly Named[], signal: AbortSignal): Promise<Named[]> {
    return this.claims.located(items, this.claims.ownValues(), signal);
  }

  /** At most `limit` of the tenant's items, as they are now. It throws if any of them must not be deleted. */
  async page(from: Position, limit: number, signal: AbortSignal): Promise<{ items: Named[]; next?: Position }> {
    const { config, name: resource } = this.context;
    const { listed, token } = await this.stretch(from.token, signal);
    const rest = (await this.located(listed, signal))
      .filter(({ name }) => name > (from.after ?? ''))
      .sort((a, b) => (a.name < b.name ? -1 : 1));
    const taken = rest.slice(0, limit);
    const { describe } = this.service;
    const current = describe
      ? await inParallel(taken, DESCRIBES_IN_FLIGHT, ({ name }) => describe(name, signal))
      : taken;
    const { own, conflict } = await this.claims.claim(
      current.flatMap((item) => item ?? []),
      signal,
    );
    if (conflict) throw new Unverifiable(conflict);
    const addresses = addressesIn(Object.values(this.context.resources));
    for (const { name, problem } of own) {
      const isLogin = config.kind === 'secrets' && leadTo(addresses, 'AWS::SecretsManager::Secret', name);
      const why = isLogin ? 'is one that the catalog signs in with. Correct the locator' : problem;
      if (why)
        throw new Unverifiable(
          withStoreNames(`The ${FAMILIES[config.kind].noun} ${name} of ${resource} ${why}, then resume.`),
        );
    }
    const later = token === undefined ? undefined : { token };
    return { items: own, next: rest.length > limit ? { token: from.token, after: taken.at(-1)?.name } : later };
  }

  /** A tenant's names nearly always fit in one stretch, so deleting them cannot disturb the paging. */
  private async stretch(from: string | undefined, signal: AbortSignal): Promise<{ listed: Named[]; token?: string }> {
    const { config, subject } = this.context;
    const { template, match } = locatorOf(config);
    const start = aroundLink(template, subject).before;
    if (!canBeInName(config.kind, start)) return { listed: [] };
    if (match === 'exact' && !this.claims.isLinked && this.service.describe) return { listed: [{ name: start }] };
    const listed: Named[] = [];
    let token = from;
    for (let requests = 0; requests === 0 || (token !== undefined && requests < REQUESTS_PER_STRETCH); requests++) {
      const { items, next } = await listFrom(this.service, start, token, signal);
      listed.push(...items);
      token = next;
    }
    return { listed, token };
  }
}
