import { inParallel } from '../../core/in-parallel.js';
import type { Inspection, Inspector } from '../store.js';
import { Claims, isSolelyOwn, type Judged, type Way } from './claims.js';
import { Finder, type Found, type Position } from './finder.js';
import { type Context, Pool, USERS_IN_FLIGHT } from './pool.js';

/** `hasMembers` is for the group that is being listed. */
type InspectCursor = Position & { readonly hasMembers?: boolean };

export function cognitoInspector(context: Context): Inspector {
  const pool = new Pool(context);
  const claims = new Claims(context, pool);
  const finder = new Finder(pool, context.subject);

  /** A user who was looked up by name has only just been read. */
  async function judged({ users }: Found, { config }: Way, signal: AbortSignal): Promise<Judged[]> {
    const all = await inParallel(users, USERS_IN_FLIGHT, (user) =>
      config.attribute ? claims.judgeAfresh(user, signal) : claims.judge(user, signal),
    );
    return all.filter((each) => each !== undefined);
  }

  function problemIn({ users, isMisdirected }: Found, { resource, template }: Way): string | undefined {
    if (isMisdirected) {
      return `Cognito answers for a name from ${template} with a user who has that name only as an alias, or in another letter case, and who may be someone else. Make ${resource} follow the users' subs or exact names; to find users by email address, write attribute: email.`;
    }
    const [rival] = users.flatMap((user) => claims.disputeOver(user) ?? []);
    return (
      rival &&
      `${resource} finds a user whose name the locator ${rival} reads as another tenant's. That locator starts with an id, so a plain word reads as a tenant too. Remove that resource, or set policy.tenantIds to uuid or integer.`
    );
  }

  return {
    async inspect(cursor, signal, resource): Promise<Inspection> {
      const way = claims.way(resource);
      const { hasMembers: hadMembers, ...from } = (cursor ?? {}) as InspectCursor;
      const found = await finder.page({ way, values: claims.ownValues(way) }, from, signal);
      const why = problemIn(found, way);
      if (why) return { status: 'unverifiable', why };

      // A shared member has yet to leave the group, and an empty group has yet to be deleted.
      const hasMembers = hadMembers || found.users.length > 0;
      const count = way.config.group
        ? found.users.length + Number(found.group !== undefined && !hasMembers && !found.next?.token)
        : (await judged(found, way, signal)).filter(isSolelyOwn).length;
      const next = found.next?.group ? { ...found.next, hasMembers } : found.next;
      if (count > 0) return { status: 'present', count, next };
      return next ? { status: 'unfinished', next } : { status: 'absent' };
    },

    async countShared(cursor, signal, resource) {
      const way = claims.way(resource);
      const values = way.isLinked ? context.links.found(resource, 0) : undefined;
      const found = await finder.page({ way, values }, (cursor ?? {}) as Position, signal);
      return { count: (await judged(found, way, signal)).filter(({ isOthers }) => isOthers).length, next: found.next };
    },

    drift: async () => [],
    close: () => pool.close(),
  };
}
