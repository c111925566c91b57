import { inParallel } from '../../core/in-parallel.js';
import type { LinkReader, SharedPage, Values } from '../links.js';
import { isEmpty } from '../shared/claims.js';
import { Claims, isSolelyOwn } from './claims.js';
import { Finder, type Position } from './finder.js';
import { type Context, Pool, USERS_IN_FLIGHT, type User } from './pool.js';

const LOOKUPS_PER_PAGE = 60;

function fieldOf(user: User, field: string): string {
  return (field === 'username' ? user.username : user.attributes.get(field)) ?? '';
}

export function cognitoLinkReader(context: Context): LinkReader {
  const pool = new Pool(context);
  const claims = new Claims(context, pool);
  const finder = new Finder(pool, context.subject);

  /** Only one user has each name and each sub, so the rest of the pool need not be read. */
  async function lookUpHolders(
    field: string,
    candidates: Values,
    { after }: Position,
    signal: AbortSignal,
  ): Promise<SharedPage> {
    const { values, next } = await candidates.page(after, LOOKUPS_PER_PAGE, signal);
    const held = await inParallel(values, USERS_IN_FLIGHT, async (value) => {
      const user = await pool.lookUp(value, signal);
      const judged = user && fieldOf(user, field) === value && (await claims.judge(user, signal));
      return judged && !isSolelyOwn(judged) ? [value] : [];
    });
    return { values: held.flat(), next: next === undefined ? undefined : { after: next } };
  }

  async function listHolders(
    field: string,
    candidates: Values,
    from: Position,
    signal: AbortSignal,
  ): Promise<SharedPage> {
    if (!from.token && (await isEmpty(candidates, signal))) return { values: [] };
    const { items, token } = await pool.users(from.token, signal);
    const wanted = await candidates.has(
      items.flatMap((user) => fieldOf(user, field) || []),
      signal,
    );
    const holders = items.filter((user) => wanted.has(fieldOf(user, field)));
    const held = await inParallel(holders, USERS_IN_FLIGHT, async (user) => {
      const judged = await claims.judge(user, signal);
      return judged && !isSolelyOwn(judged) ? [fieldOf(user, field)] : [];
    });
    return { values: held.flat(), next: token ? { token } : undefined };
  }

  return {
    async collect({ resource, field = '', input }, cursor, signal) {
      const query = { way: claims.way(resource), values: input };
      const { users, next } = await finder.page(query, (cursor ?? {}) as Position, signal);
      const values = users.map((user) => ({ value: fieldOf(user, field), via: user.via }));
      return { values: values.filter(({ value }) => value), next };
    },
    heldByOthers({ field = '' }, candidates, cursor, signal) {
      const read = field === 'sub' || field === 'username' ? lookUpHolders : listHolders;
      return read(field, candidates, (cursor ?? {}) as Position, signal);
    },
    close: () => pool.close(),
  };
}
