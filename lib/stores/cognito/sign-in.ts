import { ResourceNotFoundException } from '@aws-sdk/client-cognito-identity-provider';
import { inParallel } from '../../core/in-parallel.js';
import { ifWithheld } from '../shared/permit.js';
import type { SignInControl } from '../sign-in.js';
import { Claims, isSolelyOwn } from './claims.js';
import { Finder, type Position } from './finder.js';
import { type Context, Pool, USERS_IN_FLIGHT, type UserId } from './pool.js';

/** `member` is the position of the resource among the members. */
type ListCursor = { readonly member: number; readonly from: Position };

async function those(users: readonly UserId[], test: (user: UserId) => Promise<boolean>): Promise<UserId[]> {
  const passed = await inParallel(users, USERS_IN_FLIGHT, test);
  return users.filter((_, n) => passed[n]).map(({ username, sub }) => ({ username, sub }));
}

export function cognitoSignIn(context: Context): SignInControl {
  const pool = new Pool(context);
  const finder = new Finder(pool, context.subject);

  async function isToDisable(claims: Claims, id: UserId, signal: AbortSignal): Promise<boolean> {
    const judged = await claims.judgeAfresh(id, signal);
    return judged?.user.isEnabled === true && isSolelyOwn(judged);
  }

  return {
    async list(cursor, signal) {
      const { member, from } = (cursor as ListCursor | undefined) ?? { member: 0, from: {} };
      const claims = new Claims(context, pool);
      const way = claims.way(context.members[member] as string);
      const { users, next } = await finder.page({ way, values: claims.ownValues(way) }, from, signal);
      const following = member + 1 < context.members.length ? { member: member + 1, from: {} } : undefined;
      return {
        accounts: await those(users, (id) => isToDisable(claims, id, signal)),
        next: next ? { member, from: next } : following,
      };
    },

    async disable(accounts, signal) {
      const claims = new Claims(context, pool);
      const disabled = await those(accounts as readonly UserId[], async (id) => {
        return (await isToDisable(claims, id, signal)) && pool.lockOut(id, signal).catch(ifWithheld(false));
      });
      return { disabled, inDoubt: pool.withDoubt({ deleted: 0, alreadyAbsent: 0 }).inDoubt };
    },

    async enable(accounts, signal) {
      const enabled = await those(accounts as readonly UserId[], async (id) => {
        const user = await pool.reread(id, signal).catch((error: unknown) => {
          // The pool has been deleted, and its users with it.
          if (error instanceof ResourceNotFoundException) return undefined;
          throw error;
        });
        return user?.isEnabled === false && pool.enable(id, signal);
      });
      return enabled.length;
    },
    close: () => pool.close(),
  };
}
