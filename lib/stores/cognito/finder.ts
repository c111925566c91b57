import { inParallel } from '../../core/in-parallel.js';
import type { ValuePage, Values } from '../links.js';
import { isEmpty } from '../shared/claims.js';
import { render, type Subject } from '../shared/template.js';
import { namesOf, type Way } from './claims.js';
import { type Pool, USERS_IN_FLIGHT, type User } from './pool.js';

/** After a value of the link, and part-way through a listing. A token is of use only with its own group. */
export type Position = { readonly after?: string; readonly group?: string; readonly token?: string };

export interface Found {
  /** Whoever else has a claim to them. `via` is the link's value that found each. */
  readonly users: readonly (User & { readonly via?: string })[];
  /** The group that was listed, if it exists. */
  readonly group?: string;
  /** A name led to a user who has it only as an alias, or in another letter case. That user is left out. */
  readonly isMisdirected?: boolean;
  readonly next?: Position;
}

export interface Query {
  readonly way: Way;
  /** For a way with a link: the values to look for. */
  readonly values: Values | undefined;
  /** How many names to look up. A listing's page has up to 60 users whatever this is. */
  readonly limit?: number;
}

const MAX_LOOKUPS = 60;

/** Finds the users that one resource's locator leads to, a page at a time. */
export class Finder {
  private readonly pool: Pool;
  private readonly subject: Subject;

  constructor(pool: Pool, subject: Subject) {
    this.pool = pool;
    this.subject = subject;
  }

  page(query: Query, from: Position, signal: AbortSignal): Promise<Found> {
    const { group, attribute } = query.way.config;
    if (attribute) return this.byAttribute(query, attribute, from, signal);
    return group ? this.byGroup(query, from, signal) : this.byName(query, from, signal);
  }

  /** ListUsers cannot filter on a custom attribute, and its filters ignore letter case. */
  private async byAttribute(
    { way, values }: Query,
    attribute: string,
    from: Position,
    signal: AbortSignal,
  ): Promise<Found> {
    if (values && !from.token && (await isEmpty(values, signal))) return this.nothing(undefined, signal);
    const { items, token } = await this.pool.users(from.token, signal);
    const textOf = (user: User): string => user.attributes.get(attribute) ?? '';
    const fitting = items
      .filter((user) => way.fitsOwn(textOf(user)))
      .map((user) => ({ ...user, via: way.valueIn(textOf(user)) }));
    const known = await values?.has(
      fitting.flatMap(({ via }) => via ?? []),
      signal,
    );
    return { users: fitting.filter(({ via = '' }) => known?.has(via) ?? true), next: token ? { token } : undefined };
  }

  private async byGroup(query: Query, from: Position, signal: AbortSignal): Promise<Found> {
    const { names, next } = await this.names({ ...query, limit: 1 }, from, signal);
    if (!names[0]) return this.nothing(next, signal);
    const [{ name: group, via }] = names as [(typeof names)[0]];
    const listing = await this.pool.members(group, from.group === group ? from.token : undefined, signal);
    if (!listing) return { users: [], next };
    const { items, token } = listing;
    return { users: items.map((user) => ({ ...user, via })), group, next: token ? { ...from, group, token } : next };
  }

  private async byName(query: Query, from: Position, signal: AbortSignal): Promise<Found> {
    const { names, next } = await this.names(query, from, signal);
    if (names.length === 0) return this.nothing(next, signal);
    const replies = await inParallel(names, USERS_IN_FLIGHT, async ({ name, via }) => {
      const user = await this.pool.lookUp(name, signal);
      return user ? [{ ...user, via, isMeant: namesOf(user).includes(name) }] : [];
    });
    const users = replies.flat().filter(({ isMeant }) => isMeant);
    return { users, isMisdirected: users.length < replies.flat().length, next };
  }

  private async names(
    { way, values, limit = MAX_LOOKUPS }: Query,
    { after }: Position,
    signal: AbortSignal,
  ): Promise<{ readonly names: { name: string; via?: string }[]; readonly next?: Position }> {
    if (!values) return { names: [{ name: render(way.template, this.subject) }] };
    const page: ValuePage = await values.page(after, Math.min(limit, MAX_LOOKUPS), signal);
    return {
      names: page.values.map((via) => ({ name: render(way.template, this.subject, via), via })),
      next: page.next === undefined ? undefined : { after: page.next },
    };
  }

  /** With nothing to look for, a pool that is missing or denied must still not pass for empty. */
  private async nothing(next: Position | undefined, signal: AbortSignal): Promise<Found> {
    if (!next) await this.pool.check(signal);
    return { users: [], next };
  }
}
