import type { Values } from '../links.js';
import { fitsAnyTenant } from '../shared/key-shapes.js';
import { fitsSubject, linkValueReader } from '../shared/ownership.js';
import { linkIn, parseTemplate, sharedPrefix } from '../shared/template.js';
import { type CognitoConfig, inPool, locatorOf, storeOf } from './kind.js';
import type { Context, Pool, User, UserId } from './pool.js';

/** How one resource finds users. */
export interface Way {
  readonly resource: string;
  readonly config: CognitoConfig;
  readonly template: string;
  readonly space: string;
  readonly isLinked: boolean;
  /** Whether it finds the text for the tenant, with some value of its link. */
  fitsOwn(text: string): boolean;
  fitsAnyone(text: string): boolean;
  valueIn(text: string): string | undefined;
}

/** A user as it is now, and whose it is. */
export interface Judged {
  readonly user: User;
  readonly groups: readonly string[];
  /** The resources that give it to the tenant. */
  readonly ownBy: readonly string[];
  /** Another tenant has it, or the catalog keeps it. */
  readonly isOthers: boolean;
}

/** Only such a user is ever disabled, signed out or deleted. */
export function isSolelyOwn({ ownBy, isOthers }: Judged): boolean {
  return ownBy.length > 0 && !isOthers;
}

/**
 * The texts that identify a user. Where people sign up with an email address or a phone number in place of a name,
 * Cognito makes the `sub` their name. In any other pool those are aliases, which one user can take from another.
 */
export function namesOf({ username, sub, attributes }: User): string[] {
  const logins = username === sub ? [attributes.get('email'), attributes.get('phone_number')] : [username];
  return [sub, ...logins.flatMap((login) => login || [])];
}

function wayOf(resource: string, config: CognitoConfig, { subject, tenantIds }: Context): Way {
  const locator = locatorOf(config);
  return {
    resource,
    config,
    template: locator.template,
    space: locator.space,
    isLinked: linkIn(locator.template) !== undefined,
    fitsOwn: fitsSubject(locator, subject),
    fitsAnyone: fitsAnyTenant(locator, tenantIds),
    valueIn: linkValueReader(locator, subject),
  };
}

function namesTenant({ template }: Way): boolean {
  return parseTemplate(template).some(({ type }) => type === 'tenant' || type === 'alias');
}

/** Decides whose a user is, by every resource of the pool. */
export class Claims {
  private readonly ways: readonly Way[];
  private readonly context: Context;
  private readonly pool: Pool;

  constructor(context: Context, pool: Pool) {
    this.context = context;
    this.pool = pool;
    this.ways = inPool(context.config, context.peers).map(([name, config]) => wayOf(name, config, context));
  }

  way(resource: string): Way {
    return this.ways.find((way) => way.resource === resource) as Way;
  }

  /** The link's values that may be erased. A direct locator has none. */
  ownValues({ resource, isLinked }: Way): Values | undefined {
    return isLinked ? this.context.links.own(resource, 0) : undefined;
  }

  /** Reads the user again. Undefined if it has been deleted. */
  async judgeAfresh(id: UserId, signal: AbortSignal): Promise<Judged | undefined> {
    const user = await this.pool.reread(id, signal);
    return user && this.judge(user, signal);
  }

  /** It reads the user's groups, and takes its attributes as given. */
  async judge(user: User, signal: AbortSignal): Promise<Judged | undefined> {
    const groups = this.ways.some(({ config }) => config.group) ? await this.pool.groupsOf(user, signal) : [];
    if (!groups) return undefined;
    const ownBy = new Set<string>();
    let isOthers = this.isDeclared(user.username);
    for (const space of new Set(this.ways.map((way) => way.space))) {
      const ways = this.ways.filter((way) => way.space === space);
      const { group, attribute } = (ways[0] as Way).config;
      const texts = group ? groups : attribute ? [user.attributes.get(attribute) ?? ''] : namesOf(user);
      for (const text of texts.filter((each) => each && !this.isDeclared(each))) {
        const { own, isShared } = await this.claimsOn(text, ways, signal);
        for (const resource of own) ownBy.add(resource);
        const isAnothers = own.length === 0 && ways.some((way) => this.givesToAnother(way, text));
        isOthers ||= isShared || (isAnothers && !(attribute && (await this.namesErasedTenant(ways, text))));
      }
    }
    isOthers ||= this.context.spared.some((resource) => ownBy.has(resource));
    return { user, groups, ownBy: [...ownBy], isOthers };
  }

  /** The template by which the user's name reads as another tenant's, where a plain word would read so too. */
  disputeOver(user: User): string | undefined {
    const byName = this.ways.filter((way) => way.config.username && namesTenant(way));
    const others = namesOf(user).filter((name) => !byName.some((way) => way.fitsOwn(name)));
    const startsWithId = ({ template }: Way): boolean => parseTemplate(template)[0]?.type !== 'literal';
    return byName.find((way) => startsWithId(way) && others.some((name) => name !== user.sub && way.fitsAnyone(name)))
      ?.template;
  }

  private async claimsOn(
    text: string,
    ways: readonly Way[],
    signal: AbortSignal,
  ): Promise<{ readonly own: string[]; readonly isShared: boolean }> {
    const { links } = this.context;
    const own: string[] = [];
    let isShared = false;
    for (const { resource, isLinked, valueIn } of ways.filter((way) => way.fitsOwn(text))) {
      const values = [valueIn(text) ?? ''];
      if (!isLinked || (await links.own(resource, 0).has(values, signal)).size > 0) own.push(resource);
      else isShared ||= (await links.found(resource, 0).has(values, signal)).size > 0;
    }
    // A link's value is untrusted, so it does not outrank the id of another tenant in the same text.
    const isByLinkOnly = own.every((resource) => this.way(resource).isLinked);
    const isRivals = ways.some((way) => namesTenant(way) && !way.fitsOwn(text) && this.givesToAnother(way, text));
    return { own, isShared: isShared || (own.length > 0 && isByLinkOnly && isRivals) };
  }

  /** For a text that is not the tenant's. Every user has a name or an email address, so one that a link lacks shows nothing. */
  private givesToAnother(way: Way, text: string): boolean {
    const { group, attribute, userPool } = way.config;
    // Cognito makes a group for each identity provider.
    if (group) return way.fitsAnyone(text) && !text.startsWith(`${userPool}_`);
    if (attribute) return namesTenant(way);
    return namesTenant(way) && way.fitsAnyone(text) && !/^[0-9a-f-]{36}$/.test(text);
  }

  /** A shared user keeps the attribute of a tenant that has closed, and would otherwise stay shared for ever. */
  private async namesErasedTenant(ways: readonly Way[], text: string): Promise<boolean> {
    const [way, ...others] = ways.filter((each) => each.fitsAnyone(text));
    const parts = parseTemplate(way?.template ?? '');
    const [id, ...more] = parts.filter(({ type }) => type !== 'literal');
    if (!way || others.length + more.length > 0 || id?.type !== 'tenant') return false;
    const start = sharedPrefix(way.template).length;
    const fixed = parts.reduce((length, part) => length + (part.type === 'literal' ? part.text.length : 0), 0);
    return (await this.context.isErased?.(text.slice(start, start + text.length - fixed))) ?? false;
  }

  private isDeclared(name: string): boolean {
    return this.context.isDeclared(`${storeOf(this.context.config)}:${name}`);
  }
}
