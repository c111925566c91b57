import { inParallel } from '../../core/in-parallel.js';
import { ifWithheld } from '../shared/permit.js';
import type { Erased, ErasePage, Eraser } from '../store.js';
import { Claims, isSolelyOwn } from './claims.js';
import { Finder, type Position } from './finder.js';
import { CHANGES_PER_SECOND } from './kind.js';
import { type Context, Pool, USERS_IN_FLIGHT, type UserId } from './pool.js';

// A group is swept twice. The first sweep deletes the tenant's own users, and in the second the rest leave it.

type EraseCursor = {
  /** The position of the resource among the members. */
  readonly member: number;
  readonly from: Position;
  /** The subs on this page of the listing that have been dealt with. Deleting may shift a page, so it is read again. */
  readonly seen?: readonly string[];
  readonly isSecondSweep?: boolean;
  /** Saved before they leave the group, since nothing finds a user who turns out to have left its last one. */
  readonly leaving?: { readonly group: string; readonly users: readonly UserId[] };
};

type Outcome = 'deleted' | 'absent' | 'released' | 'left';

const NOTHING: Erased = { deleted: 0, alreadyAbsent: 0 };

export function cognitoEraser(context: Context): Eraser {
  const pool = new Pool(context);
  const claims = new Claims(context, pool);
  const finder = new Finder(pool, context.subject);

  async function deleteIfOwn(id: UserId, signal: AbortSignal): Promise<Outcome> {
    const judged = await claims.judgeAfresh(id, signal);
    if (judged && !isSolelyOwn(judged)) return 'left';
    return judged && (await pool.deleteUser(id, signal)) ? 'deleted' : 'absent';
  }

  /** Two tenants that close together may each see the other's group, so whoever leaves last deletes the user. */
  async function leave(id: UserId, group: string, signal: AbortSignal): Promise<Outcome> {
    let judged = await claims.judgeAfresh(id, signal);
    if (judged?.isOthers && judged.groups.includes(group)) {
      await pool.removeFromGroup(id, group, signal);
      judged = await claims.judgeAfresh(id, signal);
    }
    if (judged?.isOthers) return 'released';
    return judged && (await pool.deleteUser(id, signal)) ? 'deleted' : 'absent';
  }

  async function dropIfEmpty(group: string, signal: AbortSignal): Promise<Erased> {
    if ((await pool.members(group, undefined, signal))?.items.length !== 0) return NOTHING;
    await pool.deleteGroup(group, signal);
    return pool.withDoubt({ ...NOTHING, released: 0 });
  }

  function erasing(users: readonly UserId[], act: typeof deleteIfOwn): Pick<ErasePage, 'size' | 'erase'> {
    return {
      size: users.length,
      async erase(signal) {
        const outcomes = await inParallel(users, USERS_IN_FLIGHT, (id) =>
          act(id, signal).catch(ifWithheld<Outcome>('left')),
        );
        const count = (outcome: Outcome): number => outcomes.filter((each) => each === outcome).length;
        const released = count('released') || undefined;
        return pool.withDoubt({ deleted: count('deleted'), alreadyAbsent: count('absent'), released });
      },
    };
  }

  /** A listing can lag, and a user who has left the group already is not this tenant's to delete. */
  async function stillIn(group: string, users: readonly UserId[], signal: AbortSignal): Promise<UserId[]> {
    const groups = await inParallel(users, USERS_IN_FLIGHT, (id) => pool.groupsOf(id, signal));
    return users.filter((_, n) => groups[n]?.includes(group));
  }

  async function list(cursor: EraseCursor, limit: number, signal: AbortSignal): Promise<ErasePage> {
    const { member, from, seen = [], isSecondSweep, leaving } = cursor;
    const idle = erasing([], deleteIfOwn);
    if (leaving) {
      const page = erasing(leaving.users, (id, signal) => leave(id, leaving.group, signal));
      return { ...page, next: { ...cursor, leaving: undefined } };
    }
    const way = claims.way(context.members[member] as string);
    const size = Math.min(limit, way.config.ratePerSecond ?? CHANGES_PER_SECOND);
    const { users, group, next } = await finder.page({ way, values: claims.ownValues(way), limit: size }, from, signal);
    const batch = users
      .filter((user) => !seen.includes(user.sub) && !claims.disputeOver(user))
      .slice(0, size)
      .map(({ username, sub }) => ({ username, sub }));

    if (batch.length > 0 && !way.config.username) {
      const listed = new Set(users.map(({ sub }) => sub));
      const again = { ...cursor, seen: [...seen.filter((sub) => listed.has(sub)), ...batch.map(({ sub }) => sub)] };
      if (!isSecondSweep || !group) return { ...erasing(batch, deleteIfOwn), next: again };
      return { ...idle, next: { ...again, leaving: { group, users: await stillIn(group, batch, signal) } } };
    }
    const following = member + 1 < context.members.length ? { member: member + 1, from: {} } : undefined;
    const afterSweep = way.config.group && !isSecondSweep ? { member, from: {}, isSecondSweep: true } : following;
    const onward = next ? { member, from: next, isSecondSweep } : afterSweep;
    if (isSecondSweep && group && !next?.token)
      return { size: 1, erase: (signal) => dropIfEmpty(group, signal), next: onward };
    return { ...erasing(batch, deleteIfOwn), next: onward };
  }

  return {
    async list(saved, limit, signal) {
      const cursor = (saved as EraseCursor | undefined) ?? { member: 0, from: {} };
      return {
        ...(await list(cursor, limit, signal)),
        resources: context.members.slice(cursor.member, cursor.member + 1),
      };
    },
    close: () => pool.close(),
  };
}
