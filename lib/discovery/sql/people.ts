import { nameOf, wordsOf } from '../../stores/coverage/names.js';
import type { Table } from '../../stores/sql/schema.js';
import { isActor, isPerson } from './conventions.js';
import { agreementOf, type Ownership, type Placement, unionOf } from './ownership.js';
import { claimsOf, pointersTo } from './pointed-at.js';
import { childrenOf, columnName, isFirm, isRequired, mayOwn, parentsOf, type Reference } from './reference.js';

// Users are the one thing that tenants commonly share.

const JOINING = /^(?:to|has|role|join|access|link|map|mapping|relation|permission|association|assignment)$/;
/** Below this share of the users that tenants refer to, memberships are not how users are found. */
const MIN_MEMBERS = 0.75;
const MAX_SHARED_USERS = 100;

/** The table that people sign in as, unless they are the tenants. */
export function usersTableOf(tables: readonly Table[], ownership: Ownership): Table | undefined {
  const scored = tables.map((table) => {
    const words = wordsOf(table.bareName);
    const incoming = ownership.referencesTo(table).map(columnName);
    const has = (name: RegExp): boolean => table.columns.some((column) => name.test(column.name));
    const signs = [
      incoming.length > 0 && isPerson(table.bareName),
      incoming.some((name) => isActor(name) || isPerson(name)),
      has(/^e_?mail/i) && has(/password/i),
      isPerson(table.bareName) && words.length === 1,
    ].filter(Boolean).length;
    return { table, signs: /^(?:admin|staff)$/.test(words[0] ?? '') ? 0 : signs, uses: incoming.length };
  });
  const [best] = scored.filter(({ signs }) => signs > 0).sort((a, b) => b.signs - a.signs || b.uses - a.uses);
  return best?.table === ownership.root ? undefined : best?.table;
}

/** As `memberships`, `team_user` and `_OrgToUser` do, its row says that the user belongs to something. */
function isMembership(pointer: Reference, ownership: Ownership): boolean {
  const { child, parent } = pointer;
  if (!mayOwn(pointer)) return false;
  const words = wordsOf(child.bareName);
  if (/(?:member|membership|seat|collaborator)$/.test(words.join(''))) return true;
  const [group] = ownership.placed.get(child)?.parents ?? [];
  const joined = [parent, group?.parent].flatMap((table) => wordsOf(table?.bareName ?? ''));
  const known = [...joined, ...wordsOf(group ? columnName(group) : '')];
  const isJoin = words.length > 1 && words.every((word) => known.includes(word) || JOINING.test(word));
  const isOnceEach = child.indexes.some(({ unique, columns }) => unique && columns.includes(columnName(pointer)));
  return isJoin || (isOnceEach && child.columns.some(({ name }) => nameOf(name) === 'role'));
}

function isDirect({ child }: Reference, { placed, root }: Ownership): boolean {
  return placed.get(child)?.parents[0]?.parent === root;
}

/**
 * The links that find a tenant's users. Someone who only edited its rows may be staff, so other columns than
 * memberships are added only where the data shows that they are needed.
 */
export async function linksToUsers(users: Table, ownership: Ownership): Promise<Reference[]> {
  const pointers = pointersTo(users, ownership).filter(({ child }) => !ownership.isPersonal(child));
  const memberships = pointers.filter((each) => isMembership(each, ownership));
  const direct = memberships.filter((each) => isDirect(each, ownership));
  const owners = pointers.filter((each) => each.child === ownership.root && mayOwn(each));
  const links = [...(direct.length > 0 ? direct : memberships), ...owners];

  const claims = new Map<Reference, string[]>();
  for (const pointer of pointers) claims.set(pointer, await claimsOf(pointer, ownership));
  const userOf = (claim: string): number => Number.parseInt(claim, 10);
  const referred = new Set([...claims.values()].flat().map(userOf));
  const rank = (each: Reference): number => (memberships.includes(each) ? 0 : mayOwn(each) ? 1 : 2);
  for (const pointer of pointers.sort((a, b) => rank(a) - rank(b))) {
    const claimed = new Set(links.flatMap((link) => claims.get(link) ?? []));
    const found = new Set([...claimed].map(userOf));
    const added = claims.get(pointer)?.filter((claim) => !claimed.has(claim)) ?? [];
    const crossing = pointer.foreignKey ? 0 : added.filter((claim) => found.has(userOf(claim))).length;
    const isWrongGuess = crossing > 2 && crossing > (claims.get(pointer)?.length ?? 0) / 2;
    if (isWrongGuess || (links.length === 0 && !mayOwn(pointer))) continue;
    // Without a foreign key, only a link shows that another tenant still uses the user.
    const protects = crossing > 0;
    const isNeeded = rank(pointer) === 0 || memberships.length === 0 || found.size < referred.size * MIN_MEMBERS;
    if (protects || (isNeeded && added.length > 0)) links.push(pointer);
  }
  return links;
}

/** Whether tenants' rows refer to users that this column gives to another. */
async function isCrossed(column: Reference, ownership: Ownership): Promise<boolean> {
  const rows = ownership.data.sample(column.child);
  const own = await ownership.above(column, rows);
  for (const pointer of ownership.to(column.child)) {
    const used = (await ownership.below(pointer, rows)).map(unionOf);
    const { compared, agreed } = agreementOf(own, used);
    if (agreed < compared || used.some(({ size }) => size > 1)) return true;
  }
  return false;
}

/** Beside a table of memberships, a tenant column only says where the user signs in. */
async function isOnlyTenant(column: Reference, ownership: Ownership): Promise<boolean> {
  const memberships = ownership.to(column.child).filter((each) => isMembership(each, ownership));
  // The members of a team within the tenant say nothing of other tenants.
  const isOfTenant = ({ child }: Reference): boolean =>
    ownership
      .from(child)
      .every((way) => way.parent === column.parent || !isRequired(way) || /role/i.test(columnName(way))) &&
    ownership.placed.get(child)?.parents[0]?.parent === column.parent;
  if (memberships.some(isOfTenant)) return false;
  return (isRequired(column) && memberships.length === 0) || !(await isCrossed(column, ownership));
}

export async function placeUsers(users: Table, ownership: Ownership): Promise<Placement | undefined> {
  const columns = ownership.ranked(users).filter((each) => mayOwn(each) && !each.type);
  const column = columns.find((each) => each.parent === ownership.root || isRequired(each));
  if (column && (await isOnlyTenant(column, ownership))) return { parents: [column], pointers: [], isPersonal: false };
  const pointers = await linksToUsers(users, ownership);
  const evidence = 'a user who is also in another tenant stays';
  return pointers.length > 0 ? { parents: [], pointers, isPersonal: true, evidence } : undefined;
}

/**
 * Whether a reference to a tenant's row is only a note on a row that is a user's own, as in a session. It is not if one
 * user has rows in several tenants, or if no user who is in several has any.
 */
export async function isUsersNote(reference: Reference, ownership: Ownership): Promise<boolean> {
  const { data } = ownership;
  if (isFirm(reference, data) || isRequired(reference) || ownership.isPersonal(reference.parent)) return false;
  for (const user of ownership.from(reference.child)) {
    if (!ownership.isPersonal(user.parent) || !mayOwn(user) || !isFirm(user, data)) continue;
    // Few users are in several tenants, so their rows are looked up, and not only taken from the sample.
    const [users = [], sampled = []] = [user.parent, user.child].map((table) => data.sample(table));
    const known = [...new Set([...users, ...(await parentsOf(user, sampled, data)).flat()])];
    const memberOf = await ownership.tenantsOf(user.parent, known);
    const shared = known.filter((_, n) => (memberOf[n]?.size ?? 0) > 1).slice(0, MAX_SHARED_USERS);
    const groups = await childrenOf(user, shared, data);
    // One lookup for all, which the loop then finds cached.
    await ownership.above(reference, groups.flat());
    const spans: number[] = [];
    for (const rows of groups) spans.push(unionOf(await ownership.above(reference, rows)).size);
    if (Math.max(0, ...spans) === 1) return true;
  }
  return false;
}
