import {
  AdminDeleteUserCommand,
  AdminDisableUserCommand,
  AdminEnableUserCommand,
  AdminGetUserCommand,
  AdminListGroupsForUserCommand,
  AdminRemoveUserFromGroupCommand,
  AdminUserGlobalSignOutCommand,
  CognitoIdentityProviderClient,
  DeleteGroupCommand,
  InvalidParameterException,
  ListGroupsCommand,
  ListUsersCommand,
  ListUsersInGroupCommand,
  ResourceNotFoundException,
  UserNotFoundException,
  type UserType,
} from '@aws-sdk/client-cognito-identity-provider';
import { requirePermit } from '../shared/permit.js';
import { watchUnanswered } from '../shared/unanswered.js';
import type { Erased, StoreContext } from '../store.js';
import { type CognitoConfig, isLegalName } from './kind.js';
import { keepToQuotas } from './quotas.js';

export type Context = StoreContext<CognitoConfig>;

/** A name can pass to a new user once the old one is deleted. A `sub` never does. */
export type UserId = { readonly username: string; readonly sub: string };

export interface User extends UserId {
  readonly isEnabled: boolean;
  readonly attributes: ReadonlyMap<string, string>;
}

/** It may be empty and still have a token. */
export interface Listing<Item> {
  readonly items: readonly Item[];
  readonly token?: string;
}

/** The most that Cognito allows. */
const Limit = 60;
/** Enough to reach the paced rates, whatever the latency. */
export const USERS_IN_FLIGHT = 4;

function userOf({ Username = '', Attributes = [], Enabled = true }: UserType): User {
  const attributes = new Map(Attributes.map(({ Name = '', Value = '' }) => [Name, Value]));
  return { username: Username, sub: attributes.get('sub') ?? '', isEnabled: Enabled, attributes };
}

function ifNoUser(error: unknown): undefined {
  if (error instanceof UserNotFoundException) return undefined;
  throw error;
}

/** A token that Cognito no longer accepts, as after a long hold, starts the listing again. */
function restarting<Reply>(token: string | undefined, list: (token?: string) => Promise<Reply>): Promise<Reply> {
  return list(token).catch((error: unknown) => {
    if (token !== undefined && error instanceof InvalidParameterException) return list();
    throw error;
  });
}

/** The requests to one user pool, each paced. The listings are eventually consistent, and the other reads are not. */
export class Pool {
  readonly withDoubt: (erased: Erased) => Erased;
  private readonly client: CognitoIdentityProviderClient;
  private readonly at: { readonly UserPoolId: string };

  constructor(context: Context) {
    const { config, aws, permit } = context;
    this.client = new CognitoIdentityProviderClient({ ...aws });
    this.at = { UserPoolId: config.userPool };
    this.withDoubt = watchUnanswered(this.client.middlewareStack);
    keepToQuotas(this.client.middlewareStack, context);
    requirePermit(this.client.middlewareStack, permit);
  }

  async users(token: string | undefined, abortSignal: AbortSignal): Promise<Listing<User>> {
    const { Users = [], PaginationToken } = await restarting(token, (PaginationToken) =>
      this.client.send(new ListUsersCommand({ ...this.at, Limit, PaginationToken }), { abortSignal }),
    );
    return { items: Users.map(userOf), token: PaginationToken };
  }

  async groups(token: string | undefined, abortSignal: AbortSignal): Promise<Listing<string>> {
    const { Groups = [], NextToken } = await restarting(token, (NextToken) =>
      this.client.send(new ListGroupsCommand({ ...this.at, Limit, NextToken }), { abortSignal }),
    );
    return { items: Groups.flatMap(({ GroupName }) => GroupName ?? []), token: NextToken };
  }

  /** Undefined if the pool has no such group. */
  async members(
    GroupName: string,
    token: string | undefined,
    abortSignal: AbortSignal,
  ): Promise<Listing<User> | undefined> {
    if (!isLegalName(GroupName)) return undefined;
    const reply = await restarting(token, (NextToken) =>
      this.client.send(new ListUsersInGroupCommand({ ...this.at, GroupName, Limit, NextToken }), { abortSignal }),
    ).catch(this.ifNoGroup(abortSignal));
    return reply && { items: (reply.Users ?? []).map(userOf), token: reply.NextToken };
  }

  /** Cognito also answers for a `sub`, an alias, or the name in another letter case. */
  async lookUp(Username: string, abortSignal: AbortSignal): Promise<User | undefined> {
    if (!isLegalName(Username)) return undefined;
    const command = new AdminGetUserCommand({ ...this.at, Username });
    const reply = await this.client.send(command, { abortSignal }).catch(ifNoUser);
    return reply && userOf({ ...reply, Attributes: reply.UserAttributes });
  }

  /** The same user as it is now, or undefined if it has been deleted. */
  async reread({ username, sub }: UserId, signal: AbortSignal): Promise<User | undefined> {
    const user = await this.lookUp(username, signal);
    return user?.sub === sub ? user : undefined;
  }

  /** A user is in at most 100 groups. Undefined if it has been deleted. */
  async groupsOf({ username: Username }: UserId, abortSignal: AbortSignal): Promise<string[] | undefined> {
    const groups: string[] = [];
    let NextToken: string | undefined;
    do {
      const command = new AdminListGroupsForUserCommand({ ...this.at, Username, Limit, NextToken });
      const reply = await this.client.send(command, { abortSignal }).catch(ifNoUser);
      if (!reply) return undefined;
      groups.push(...(reply.Groups ?? []).flatMap(({ GroupName }) => GroupName ?? []));
      NextToken = reply.NextToken;
    } while (NextToken);
    return groups;
  }

  /** Returns false if the user was gone already. */
  async deleteUser({ username: Username }: UserId, abortSignal: AbortSignal): Promise<boolean> {
    const command = new AdminDeleteUserCommand({ ...this.at, Username });
    return (await this.client.send(command, { abortSignal }).catch(ifNoUser)) !== undefined;
  }

  /** Signing out comes first, so that no disabled user has yet to be signed out. Returns false if the user is gone. */
  async lockOut({ username: Username }: UserId, abortSignal: AbortSignal): Promise<boolean> {
    const input = { ...this.at, Username };
    await this.client.send(new AdminUserGlobalSignOutCommand(input), { abortSignal }).catch(ifNoUser);
    return (await this.client.send(new AdminDisableUserCommand(input), { abortSignal }).catch(ifNoUser)) !== undefined;
  }

  async enable({ username: Username }: UserId, abortSignal: AbortSignal): Promise<boolean> {
    const command = new AdminEnableUserCommand({ ...this.at, Username });
    return (await this.client.send(command, { abortSignal }).catch(ifNoUser)) !== undefined;
  }

  async removeFromGroup({ username: Username }: UserId, GroupName: string, abortSignal: AbortSignal): Promise<void> {
    const command = new AdminRemoveUserFromGroupCommand({ ...this.at, Username, GroupName });
    await this.client.send(command, { abortSignal }).catch(ifNoUser).catch(this.ifNoGroup(abortSignal));
  }

  async deleteGroup(GroupName: string, abortSignal: AbortSignal): Promise<void> {
    const command = new DeleteGroupCommand({ ...this.at, GroupName });
    await this.client.send(command, { abortSignal }).catch(this.ifNoGroup(abortSignal));
  }

  /** Rejects if the pool is missing or denied. */
  async check(abortSignal: AbortSignal): Promise<void> {
    await this.client.send(new ListUsersCommand({ ...this.at, Limit: 1 }), { abortSignal });
  }

  async close(): Promise<void> {
    this.client.destroy();
  }

  /** A missing pool gives the same error as a missing group, and must not pass for one. */
  private ifNoGroup(signal: AbortSignal): (error: unknown) => Promise<undefined> {
    return async (error) => {
      if (!(error instanceof ResourceNotFoundException)) throw error;
      await this.check(signal);
      return undefined;
    };
  }
}
