import { describe, expect, test } from 'vitest';
import { conformance } from '../conformance.js';
import {
  countShared,
  coverage,
  erase,
  inspect,
  NEVER,
  stored,
  valuesOf,
  withEraser,
  withLinkReader,
} from '../harness.js';
import { linkedTo } from '../linked.js';
import { actionOf, cognitoFixture } from './fixture.js';

const BY_GROUP = { group: '{tenant}' };
const BY_ATTRIBUTE = { attribute: 'custom:tenantId' };
const BY_LINK = { username: '{members.cognito_sub}' };
const of = (tenantId) => ({ 'custom:tenantId': tenantId });
const declaring = (store, ...names) => ({
  isDeclared: (match) => names.some((name) => match === `cognito:${store.id}:${name}`),
});
/** Those that stand in a catalog with no other store to ask. */
const standing = ({ findings }) => findings.filter(({ unless }) => !unless?.some((doubt) => doubt.orUnaskable));
const matches = async (store, tenantId, options?) =>
  standing(await coverage(store, tenantId, options)).map(({ match }) => match.replace(store.id, 'POOL'));

conformance('cognito by group', () => cognitoFixture(BY_GROUP));
conformance('cognito by attribute', () => cognitoFixture(BY_ATTRIBUTE));
conformance('cognito by linked username', () => cognitoFixture(BY_LINK));

describe('listings', () => {
  test.each([BY_GROUP, BY_ATTRIBUTE])('one pass by %j deletes users on every page', async (locator) => {
    const store = await cognitoFixture(locator);
    await store.seed('globex', 5);
    await store.seed('acme', 130);
    expect(await inspect(store, 'acme')).toEqual({ status: 'present', count: 130 });
    expect(await erase(store, 'acme')).toMatchObject({ deleted: 130, alreadyAbsent: 0 });
    expect(await store.names()).toHaveLength(5);
    expect(await store.groups()).not.toContain('acme');
  });

  test('a token that Cognito refuses starts the listing again', async () => {
    const store = await cognitoFixture(BY_ATTRIBUTE);
    await store.add('ann', [], of('acme'));
    await store.add('gus', [], of('globex'));
    store.wire.edit = (request, send) =>
      JSON.parse(Buffer.from(request.body).toString()).PaginationToken
        ? { statusCode: 400, headers: {}, body: '{"__type":"InvalidParameterException"}' }
        : send(request);
    await erase(store, 'acme', { from: { member: 0, from: { token: 'expired' } } });
    expect(await store.names()).toEqual(['gus']);
  });

  test('a user who has moved to another tenant, or whose name has, is not deleted', async () => {
    const store = await cognitoFixture(BY_ATTRIBUTE);
    await store.add('moved', [], of('acme'));
    await store.add('replaced', [], of('acme'));
    await withEraser(store, 'acme', async (eraser) => {
      const page = await eraser.list(undefined, 10, NEVER);
      const UserAttributes = [{ Name: 'custom:tenantId', Value: 'globex' }];
      await store.send('adminUpdateUserAttributes', { Username: 'moved', UserAttributes });
      await store.send('adminDeleteUser', { Username: 'replaced' });
      await store.add('replaced', [], of('globex'));
      expect(await page.erase(NEVER)).toMatchObject({ deleted: 0, alreadyAbsent: 1 });
    });
    expect(await store.names()).toEqual(['moved', 'replaced']);
  });

  test('an empty group is present until it is deleted', async () => {
    const store = await cognitoFixture(BY_GROUP);
    await store.send('createGroup', { GroupName: 'acme' });
    await store.add('gus', ['globex']);
    expect(await inspect(store, 'acme')).toEqual({ status: 'present', count: 1 });
    await erase(store, 'acme');
    expect(await inspect(store, 'acme')).toEqual({ status: 'absent' });
    expect(await store.groups()).toEqual(['globex']);
  });

  test('each category is paced to 40% of its quota', async () => {
    const store = await cognitoFixture({ ...BY_GROUP, ratePerSecond: undefined, readsPerSecond: undefined });
    await store.seed('acme', 45);
    // Time passes only by sleeping, and a request is stamped with the time at which it woke.
    let now = 0;
    const sleep = async (ms) => {
      const until = now + ms;
      await new Promise((resolve) => setTimeout(resolve, 50));
      now = Math.max(now, until);
    };
    const sent = [];
    store.wire.edit = (request, send) => sent.push([actionOf(request), now]) && send(request);
    await erase(store, 'acme', { clock: { now: () => now, monotonic: () => now, sleep } });
    expect(await store.names()).toEqual([]);
    for (const [action, share] of Object.entries({
      AdminDeleteUser: 10,
      AdminListGroupsForUser: 20,
      ListUsersInGroup: 10,
    })) {
      const count = sent.filter(([each]) => each === action).length;
      expect(count).toBeLessThanOrEqual(share * (now / 1000 + 1));
    }
  });
});

describe('a user who is also in another tenant', () => {
  test.each([
    ['group', ['acme', 'globex'], {}, {}],
    ['attribute', ['acme'], of('globex'), {}],
    ['shared value', ['acme'], {}, { values: { 'linked/0': { shared: ['both'] } } }],
  ])('by its %s only leaves the group', async (_, groups, attributes, options) => {
    const store = await cognitoFixture(BY_GROUP);
    await store.add('ann', ['acme'], of('acme'));
    await store.add('both', groups, attributes);
    const all = { peers: { tagged: store.resource(BY_ATTRIBUTE), linked: store.resource(BY_LINK) }, ...options };
    expect(await countShared(store, 'acme', all)).toBe(1);
    expect(await erase(store, 'acme', all)).toMatchObject({ deleted: 1 });
    expect(await store.names()).toEqual(['both']);
    expect(await store.groupsOf('both')).toEqual(groups.slice(1));
    expect(await inspect(store, 'acme', all)).toEqual({ status: 'absent' });
    expect((await coverage(store, 'acme', all)).own).toEqual({});
  });

  test("is neither erased nor expected to be, though the tenant's attribute names it", async () => {
    const store = await cognitoFixture(BY_ATTRIBUTE);
    await store.add('both', [], of('acme'));
    const options = { peers: { linked: store.resource(BY_LINK) }, values: { 'linked/0': { shared: ['both'] } } };
    expect(await erase(store, 'acme', options)).toMatchObject({ deleted: 0 });
    expect(await inspect(store, 'acme', options)).toEqual({ status: 'absent' });
    expect(await coverage(store, 'acme', options)).toMatchObject({ own: {}, findings: [] });
  });

  test.each([false, true])(
    'is deleted if the other tenant leaves at the same moment (then a crash: %s)',
    async (crashes) => {
      const store = await cognitoFixture(BY_GROUP);
      await store.add('both', ['acme', 'globex']);
      await store.add('ivy', ['initech']);
      store.wire.edit = async (request, send) => {
        const reply = await send(request);
        if (actionOf(request) !== 'AdminRemoveUserFromGroup') return reply;
        await store.send('adminRemoveUserFromGroup', { Username: 'both', GroupName: 'globex' });
        return crashes ? { ...reply, statusCode: 500 } : reply;
      };
      let cursor;
      do {
        cursor = await withEraser(store, 'acme', async (eraser) => {
          const page = await eraser.list(cursor, 10, NEVER);
          return page.erase(NEVER).then(
            () => stored(page.next),
            () => cursor,
          );
        });
      } while (cursor);
      expect(await store.names()).toEqual(['ivy']);
    },
  );
});

describe('a linked name', () => {
  test('finds a user by name or by sub, and nothing if no user could have it', async () => {
    const store = await cognitoFixture(BY_LINK);
    const [sub] = [await store.add('ann'), await store.add('al'), await store.add('gus')];
    expect(await erase(store, 'acme', linkedTo([sub, 'al', 'gus ', 'x'.repeat(129), 'gone']))).toMatchObject({
      deleted: 2,
    });
    expect(await store.names()).toEqual(['gus']);
  });

  test("that is another user's alias blocks, and deletes nobody", async () => {
    const store = await cognitoFixture(BY_LINK, { AliasAttributes: ['preferred_username'] });
    await store.add('gus', [], { preferred_username: 'ann' });
    await erase(store, 'acme', linkedTo(['ann']));
    expect(await store.names()).toEqual(['gus']);
    expect(await inspect(store, 'acme', linkedTo(['ann']))).toMatchObject({ status: 'unverifiable' });
  });

  test('that a case-insensitive pool answers in another case blocks, and deletes nobody', async () => {
    const store = await cognitoFixture(BY_LINK);
    await store.add('ann');
    store.wire.edit = (request, send) =>
      send(Object.assign(request, { body: Buffer.from(request.body).toString().replace('"ANN"', '"ann"') }));
    await erase(store, 'acme', linkedTo(['ANN']));
    expect(await store.names()).toEqual(['ann']);
    expect(await inspect(store, 'acme', linkedTo(['ANN']))).toMatchObject({ status: 'unverifiable' });
  });

  test('is an email address where people sign up with one', async () => {
    const store = await cognitoFixture({ username: '{members.email}' }, { UsernameAttributes: ['email'] });
    await store.add('ann@example.com');
    const gus = await store.add('gus@example.com');
    expect(await coverage(store, 'acme', linkedTo(['ann@example.com']))).toMatchObject({
      own: { it: 1 },
      findings: [],
    });
    await erase(store, 'acme', linkedTo(['ann@example.com']));
    expect(await store.names()).toEqual([gus]);
  });
});

test.each(['username', 'email', 'custom:seededFor'])(
  '{people.%s} is collected, and held by others where shared',
  async (field) => {
    const store = await cognitoFixture(BY_GROUP);
    const textOf = (name) => (field === 'username' ? name : `${name}@example.com`);
    const members = { ann: ['acme'], both: ['acme', 'globex'], gus: ['globex'] };
    for (const [name, groups] of Object.entries(members))
      await store.add(name, groups, field === 'username' ? {} : { [field]: textOf(name) });
    await withLinkReader(store, 'acme', async (reader) => {
      const values = (await reader.collect({ resource: 'it', field, way: 0 }, undefined, NEVER)).values.map(
        ({ value }) => value,
      );
      expect(values).toEqual(['ann', 'both'].map(textOf));
      expect((await reader.heldByOthers({ resource: 'it', field }, valuesOf(values), undefined, NEVER)).values).toEqual(
        [textOf('both')],
      );
    });
  },
);

describe('a group that reads as a tenant', () => {
  async function pool(group) {
    const store = await cognitoFixture(BY_GROUP);
    await store.add('ann', ['acme', group]);
    await store.add('both', ['acme', 'globex']);
    await store.add('gus', ['globex']);
    await store.add('gil', ['globex', group]);
    await store.add('ivy', ['initech', group]);
    return store;
  }

  test.each(['admins', 'TenantAdmin', 'beta'])(
    'blocks with the line to paste if it may be a role, as %s',
    async (group) => {
      const store = await pool(group);
      await store.add('staff', [group]);
      const match = `cognito:${store.id}:${group}`;
      expect(standing(await coverage(store, 'acme'))).toMatchObject([
        { match, why: expect.stringContaining(`{ match: "${match}"`) },
      ]);

      const declared = declaring(store, group);
      const report = await coverage(store, 'acme', declared);
      expect([standing(report), report.declared]).toEqual([[], 1]);
      await erase(store, 'acme', declared);
      expect(await store.names()).toEqual(['both', 'gil', 'gus', 'ivy', 'staff']);
    },
  );

  test('does not block a tenant with no member in it, though doctor reports it', async () => {
    const store = await pool('admins');
    await store.add('hal', ['hooli']);
    expect(await matches(store, 'hooli')).toEqual([]);
    expect(await matches(store, 'nobody', { search: { ids: [] } })).toEqual(['cognito:POOL:admins']);
  });

  test("shares nobody if it is an identity provider's", async () => {
    const store = await cognitoFixture(BY_GROUP);
    await store.add('ann', ['acme', `${store.id}_Google`]);
    await store.add('gus', ['globex', `${store.id}_Google`]);
    expect(await matches(store, 'acme')).toEqual([]);
    await erase(store, 'acme');
    expect(await store.names()).toEqual(['gus']);
  });
});

describe('coverage', () => {
  test("finds a user outside every group, and suggests the attribute that holds the tenant's id", async () => {
    const store = await cognitoFixture({ group: 'tenant-{tenant}' });
    await store.add('ann', ['tenant-acme', 'admins']);
    await store.add('gus@acme.com', ['tenant-globex']);
    expect(await matches(store, 'acme')).toEqual([]);
    await store.add('stray', [], of('acme'));
    expect((await coverage(store, 'acme')).findings).toMatchObject([{ count: 1, suggestion: BY_ATTRIBUTE }]);
  });

  test("finds the tenant's id in a group's name, or in another letter case", async () => {
    const store = await cognitoFixture(BY_ATTRIBUTE);
    await store.add('ann', ['acme'], of('acme'));
    await store.add('twin', [], of('ACME'));
    const { findings } = await coverage(store, 'acme');
    expect(findings).toMatchObject([{ match: expect.stringMatching(/^case:/) }, { suggestion: BY_GROUP }]);
  });

  test('says that no user has a field that a link reads', async () => {
    const store = await cognitoFixture(BY_GROUP);
    await store.add('ann', ['acme']);
    const { unproven } = await coverage(store, 'acme', { linkedFields: { it: ['sub', 'username', 'custom:oid'] } });
    expect(unproven.it).toContain('a field named custom:oid.');
  });

  test("passes a declared user, who only leaves the tenant's group", async () => {
    const store = await cognitoFixture(BY_GROUP);
    await store.add('support', ['acme']);
    const declared = declaring(store, 'support');
    expect(await matches(store, 'acme', declared)).toEqual([]);
    await erase(store, 'acme', declared);
    expect([await store.names(), await store.groups()]).toEqual([['support'], []]);
  });
});
