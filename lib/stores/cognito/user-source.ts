import { inParallel } from '../../core/in-parallel.js';
import type { Field, Item, ItemSource, Rule } from '../coverage/items.js';
import { type Reading, readerOf } from '../coverage/reading.js';
import { linkIn } from '../shared/template.js';
import { inPool, storeOf } from './kind.js';
import { type Context, type Pool, USERS_IN_FLIGHT, type User } from './pool.js';

export const GROUPS_FIELD = 'cognito:groups';

/** One resource's locator, restated apart from the eraser's. */
export interface PoolTest {
  readonly resource: string;
  /** `GROUPS_FIELD`, an attribute, or a field of the resource's own for the name by which it knows a user. */
  readonly on: string;
  readonly template: string;
  readonly isByName: boolean;
  read(text: string): Reading | undefined;
}

export function testsIn(context: Context): PoolTest[] {
  return inPool(context.config, context.peers).map(([resource, { group, attribute, value, username }]) => {
    const template = group ?? username ?? value ?? '{tenant}';
    const on = group ? GROUPS_FIELD : (attribute ?? `username for ${resource}`);
    return {
      resource,
      on,
      template,
      isByName: Boolean(username),
      read: readerOf({ template, match: 'exact' }, context),
    };
  });
}

/** Tells of the groups of each user whom some locator gives to the tenant. */
export type GroupWatcher = (groups: readonly string[], isTenants: boolean) => void;

const UUID = /^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$/;

/** The pool's users. A name cannot be changed and is often an email address, so it is searched as a field, not a key. */
export function userSource(context: Context, pool: Pool, watch: GroupWatcher): ItemSource {
  const { links, config } = context;
  const store = storeOf(config);
  const tests = testsIn(context);
  const isDeclared = (name: string): boolean => context.isDeclared(`${store}:${name}`);
  /** A shared value keeps a user that another locator gives to the tenant, so only its rule applies. */
  const sharedBy = new WeakMap<Item, string>();

  async function isAmong(list: 'found' | 'own', test: PoolTest, text: string, signal: AbortSignal): Promise<boolean> {
    const { linked, whose } = test.read(text) ?? {};
    if (linked === undefined || whose === 'other') return whose === 'subject';
    return (await links[list](test.resource, 0).has([linked], signal)).size > 0;
  }

  /** A link may hold subs, names or email addresses. For another tenant's user, this tenant's values show which. */
  async function nameFor(test: PoolTest, { username, sub, attributes }: User, signal: AbortSignal): Promise<string> {
    const logins = username === sub ? ['email', 'phone_number'].flatMap((name) => attributes.get(name) || []) : [];
    for (const name of [username, sub, ...logins]) if (await isAmong('found', test, name, signal)) return name;
    const link = linkIn(test.template);
    if (!link) return logins.find((name) => test.read(name)) ?? username;
    const [example] = (await links.found(test.resource, 0).page(undefined, 1, signal)).values;
    return (example ? UUID.test(example) : /sub|id$/i.test(link.field)) ? sub : (logins[0] ?? username);
  }

  /** Reading a user's groups takes a request, so it is skipped where an attribute places the user with a neighbour. */
  function needsGroups(user: User): boolean {
    const readings = tests.map(({ on, read }) => read(user.attributes.get(on) ?? ''));
    if (isDeclared(user.username) || readings.some((reading) => reading?.whose === 'other')) return false;
    const isPlaced = readings.some(Boolean) || tests.some(({ isByName, template }) => isByName && linkIn(template));
    return !isPlaced || tests.some(({ on }) => on === GROUPS_FIELD);
  }

  async function itemOf(user: User, signal: AbortSignal): Promise<Item[]> {
    const all = needsGroups(user) ? await pool.groupsOf(user, signal) : [];
    if (!all) return [];
    const groups = all.filter((group) => !isDeclared(group) && !group.startsWith(`${config.userPool}_`));
    const fields: Field[] = [['username', user.username], ...user.attributes];
    if (tests.some(({ on }) => on === GROUPS_FIELD)) fields.push(...groups.map((name): Field => [GROUPS_FIELD, name]));
    for (const test of tests) if (test.isByName) fields.push([test.on, await nameFor(test, user, signal)]);

    const fitting = tests.flatMap((test) =>
      fields.flatMap(([on, text]) => (on === test.on && test.read(text) ? { test, text } : [])),
    );
    const own = new Set<string>();
    let sharer: string | undefined;
    for (const { test, text } of fitting) {
      if (await isAmong('own', test, text, signal)) own.add(test.on);
      else if (await isAmong('found', test, text, signal)) sharer = test.resource;
    }
    // A declared group accounts for the members that no locator fits, such as your own staff.
    const key = (fitting.length === 0 && all.find(isDeclared)) || user.username;
    // A shared user stays as it is, with the attribute by which a resource finds it.
    const isKept = ([on]: Field): boolean => sharer !== undefined && own.has(on) && user.attributes.has(on);
    const item = { key, keys: [], fields: fields.filter((field) => !isKept(field)) };
    if (sharer !== undefined) sharedBy.set(item, sharer);
    watch(groups, own.size > 0);
    return [item];
  }

  return {
    store,
    noun: 'user',
    notSearched: ['devices and sign-in history'],
    rules: async () =>
      tests.map(
        ({ resource, on, template }): Rule => ({
          resource,
          tests: [{ on, template, match: 'exact' }],
          appliesTo: (item) => (sharedBy.get(item) ?? resource) === resource,
          expects: context.linkedFields[resource],
        }),
      ),
    async page(cursor, _request, signal) {
      const { items: users, token } = await pool.users(cursor as string | undefined, signal);
      const items = await inParallel(users, USERS_IN_FLIGHT, (user) => itemOf(user, signal));
      return { items: items.flat(), reads: 1 + users.filter(needsGroups).length, next: token };
    },
    suggest({ on, template, match }) {
      if (match !== 'exact') return undefined;
      const at = { kind: 'cognito', userPool: config.userPool };
      if (on === GROUPS_FIELD) return { ...at, group: template };
      if (on.startsWith('username')) return { ...at, username: template };
      return { ...at, attribute: on, ...(template !== '{tenant}' && { value: template }) };
    },
    close: () => pool.close(),
  };
}
