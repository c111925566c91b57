import { describe, expect, test } from 'vitest';
import { DAY, MINUTE } from '../../../lib/core/duration.js';
import { Fault } from '../../../lib/core/errors.js';
import { jobKey } from '../../../lib/deletion/records.js';
import { signInPartition } from '../../../lib/tasks/sign-in-pages.js';
import { valuesPartition } from '../../../lib/tasks/values/pages.js';
import { realWorld } from '../../support/real-world.js';
import { dynamoDbFixture } from '../dynamodb/fixture.js';
import { userPool } from './fixture.js';

const GRACE = { gracePeriod: '30d' };
const EVERYONE = ['al', 'ann', 'banned', 'both', 'gus'];
const isWork = ({ queue }) => queue === 'primary';

/** `banned` was disabled by the product, and `both` is in two tenants. */
async function setUp(policy = GRACE, more = (_pool) => ({})) {
  const pool = await userPool();
  const subs = {};
  const members = { ann: ['acme'], al: ['acme'], banned: ['acme'], both: ['acme', 'globex'], gus: ['globex'] };
  for (const [name, groups] of Object.entries(members)) subs[name] = await pool.add(name, groups);
  await pool.send('adminDisableUser', { Username: 'banned' });
  const catalog = { policy, resources: { people: pool.resource({ group: '{tenant}' }) }, ...(await more(pool)) };
  return { pool, subs, catalog, world: await realWorld(catalog) };
}

async function table(locator, items) {
  const store = await dynamoDbFixture(locator);
  await store.put(items.map(([pk, sk]) => ({ pk: { S: pk }, sk: { S: sk } })));
  return { ...store, keys: async () => (await store.all()).map(({ pk, sk }) => `${pk.S} ${sk.S}`).sort() };
}

/** Runs before each call of one method of the driver, until the function that it returns is called. */
function intercept(world, method, before) {
  const open = world.deps.openSignIn;
  world.deps.openSignIn = (request) => {
    const control = open(request);
    return { ...control, [method]: async (...args) => (await before(...args)) ?? control[method](...args) };
  };
  return () => Object.assign(world.deps, { openSignIn: open });
}

const deny = () => Promise.reject(new Fault('access-denied', 'AccessDeniedException'));

/** Handles the next task in a process that dies after this many writes and changes. Returns whether it died. */
async function dieAfter(world, effects) {
  await world.drain(isWork);
  const { table, openSignIn } = world.deps;
  let left = effects;
  const spend = () => {
    if (left-- <= 0) throw new Error('The process has died.');
  };
  const transact = async (...args) => spend() ?? table.transact(...args);
  world.deps.table = new Proxy(table, { get: (_, name) => (name === 'transact' ? transact : table[name].bind(table)) });
  world.deps.openSignIn = (request) => openSignIn({ ...request, permit: async () => spend() ?? request.permit?.() });
  await world.handle(world.messages.shift()).catch(() => undefined);
  Object.assign(world.deps, { table, openSignIn });
  return left < 0;
}

describe('a job', () => {
  test("deletes the tenant's users and what they link to, and leaves a shared user with its data", async () => {
    const { pool, subs, catalog, world } = await setUp({});
    const notes = await table(
      { partitionKey: 'USER#{people.sub}' },
      ['ann', 'both', 'gus'].map((name) => [`USER#${subs[name]}`, name]),
    );
    world.deploy({ ...catalog, resources: { ...catalog.resources, notes: notes.config } });

    const job = await world.close('acme');
    expect(job).toMatchObject({ state: 'VERIFIED', signIn: { state: 'ended', disabled: 2, enabled: 0 } });
    expect(Object.fromEntries(job.resources.map((each) => [each.name, [each.deleted, each.shared]]))).toEqual({
      people: [3, 1],
      notes: [1, 1],
    });
    expect([await pool.names(), await pool.groups(), await pool.disabled()]).toEqual([['both', 'gus'], ['globex'], []]);
    expect(await notes.keys()).toHaveLength(2);
    const told = JSON.stringify([
      world.runtime.logs,
      world.events,
      await world.audit(job.deletionJobId),
      await world.certificate(job.deletionJobId),
    ]);
    expect(told).not.toMatch(new RegExp(`acme|banned|${subs.ann}`));
  });

  test('and another that closes with it leave no user behind', async () => {
    const { pool, world } = await setUp({});
    await pool.add('ivy', ['initech']);
    const ids = [await world.submit('acme'), await world.submit('globex')];
    await world.drain();
    for (const id of ids) expect(await world.job(id)).toMatchObject({ state: 'VERIFIED' });
    expect([await pool.names(), await pool.groups()]).toEqual([['ivy'], ['initech']]);
  });

  test("deletes a shared user whose attribute names a tenant that closed before, and not an open one's", async () => {
    const { pool, world } = await setUp({}, (pool) => ({
      resources: {
        people: pool.resource({ group: '{tenant}' }),
        tagged: pool.resource({ attribute: 'custom:tenantId' }),
      },
    }));
    await pool.add('was-with-acme', ['acme', 'globex'], { 'custom:tenantId': 'acme' });
    await pool.add('ivy', ['globex'], { 'custom:tenantId': 'initech' });
    expect(await world.close('acme')).toMatchObject({ state: 'VERIFIED' });
    expect(await pool.names()).toEqual(['both', 'gus', 'ivy', 'was-with-acme']);
    expect(await world.close('globex')).toMatchObject({ state: 'VERIFIED' });
    expect(await pool.names()).toEqual(['ivy']);
  });

  test.each([
    ['ORG#globex', 'VERIFIED'],
    ['ORG#initech', 'BLOCKED'],
  ])('takes a group with no member of its own for a tenant only if it has other data: %s', async (pk, state) => {
    const orders = await table({ partitionKey: 'ORG#{tenant}' }, [[pk, '1']]);
    const { pool, world } = await setUp({}, (pool) => ({
      resources: { orders: orders.config, people: pool.resource({ group: '{tenant}' }) },
    }));
    await pool.send('adminDeleteUser', { Username: 'gus' });
    expect(await world.close('acme')).toMatchObject({ state });
    expect(await pool.groupsOf('both')).toContain('globex');
  });

  test('blocks on a role with an unusual name and members of its own, which has no data elsewhere', async () => {
    const orders = await table({ partitionKey: 'ORG#{tenant}' }, [['ORG#globex', '1']]);
    const { pool, world } = await setUp({}, (pool) => ({
      resources: { orders: orders.config, people: pool.resource({ group: '{tenant}' }) },
    }));
    await pool.join('ann', 'wizards');
    for (const name of ['merlin', 'morgana']) await pool.add(name, ['wizards']);
    const { deletionJobId: id, state } = await world.close('acme');
    expect(state).toBe('BLOCKED');
    expect((await world.act(id, 'reveal')).body.obstacles).toMatchObject([{ name: `cognito:${pool.id}:wizards` }]);
  });

  test('closes a tenant that has no users', async () => {
    const orders = await table({ partitionKey: 'ORG#{tenant}' }, [['ORG#initech', '1']]);
    const { pool, world } = await setUp({}, (pool) => ({
      resources: { orders: orders.config, people: pool.resource({ group: '{tenant}' }) },
    }));
    expect(await world.close('initech')).toMatchObject({ state: 'VERIFIED' });
    expect([await pool.names(), await pool.disabled()]).toEqual([EVERYONE, ['banned']]);
  });

  test('blocks on a role until the catalog declares it', async () => {
    const { pool, catalog, world } = await setUp({});
    for (const name of ['ann', 'gus']) await pool.join(name, 'admins');
    const { deletionJobId: id, ...job } = await world.close('acme');
    expect(job).toMatchObject({ state: 'BLOCKED', reason: 'drift' });
    expect(await pool.names()).toEqual(EVERYONE);

    const [{ name: match }] = (await world.act(id, 'reveal')).body.obstacles;
    world.deploy({ ...catalog, noTenantData: [{ match, reason: 'A role.' }] });
    expect(await world.actAndDrain(id, 'resume', { useCurrentCatalog: true })).toMatchObject({ state: 'VERIFIED' });
    expect([await pool.names(), await pool.groups()]).toEqual([
      ['both', 'gus'],
      ['admins', 'globex'],
    ]);
    expect((await world.call('POST', '/v1/deletions', { tenantId: 'admins' })).status).toBeGreaterThanOrEqual(400);
  });
});

describe('the freeze', () => {
  test("signs out and disables the tenant's own users at once, and cancel enables only those", async () => {
    const { pool, world } = await setUp();
    const { UserPoolClient } = await pool.send('createUserPoolClient', {
      ClientName: 'web',
      ExplicitAuthFlows: ['ALLOW_ADMIN_USER_PASSWORD_AUTH', 'ALLOW_REFRESH_TOKEN_AUTH'],
    });
    const auth = (AuthFlow, AuthParameters) =>
      pool.send('adminInitiateAuth', { ClientId: UserPoolClient.ClientId, AuthFlow, AuthParameters });
    const sessionOf = async (USERNAME) => {
      await pool.send('adminSetUserPassword', { Username: USERNAME, Password: 'Not-a-secret-1', Permanent: true });
      const { AuthenticationResult } = await auth('ADMIN_USER_PASSWORD_AUTH', { USERNAME, PASSWORD: 'Not-a-secret-1' });
      return () => auth('REFRESH_TOKEN_AUTH', { REFRESH_TOKEN: AuthenticationResult.RefreshToken });
    };
    const [anns, shared] = [await sessionOf('ann'), await sessionOf('both')];

    const { deletionJobId: id, ...job } = await world.close('acme');
    expect(job).toMatchObject({ state: 'ACCEPTED', cancellable: true, signIn: { state: 'disabled', disabled: 2 } });
    expect(await pool.disabled()).toEqual(['al', 'ann', 'banned']);
    const { items } = await world.table.query({ partition: signInPartition(id) });
    expect(items).toHaveLength(1);
    expect(JSON.stringify(items)).not.toContain('username');

    await world.act(id, 'cancel');
    expect((await world.table.get(jobKey(id))).signIn.secret).toBeDefined();
    await world.drain();
    expect(await world.job(id)).toMatchObject({ state: 'CANCELLED', signIn: { state: 'ended', enabled: 2 } });
    expect(await pool.disabled()).toEqual(['banned']);
    expect(JSON.stringify(await world.table.get(jobKey(id)))).not.toContain('wrappedKey');
    await expect(anns()).rejects.toMatchObject({ name: 'NotAuthorizedException' });
    await expect(shared()).resolves.toHaveProperty('AuthenticationResult');

    await world.pass(731 * DAY, 731 * DAY);
    expect((await world.table.query({ partition: signInPartition(id) })).items).toEqual([]);
  });

  test('collects linked names, spares a shared one, and does not erase by what it collected', async () => {
    const { pool, subs, world } = await setUp();
    const rows = [
      ['acme', 'ann'],
      ['acme', 'al'],
      ['acme', 'both'],
      ['globex', 'both'],
      ['globex', 'gus'],
    ];
    const members = await table(
      { partitionKey: 'ORG#{tenant}' },
      rows.map(([org, name]) => [`ORG#${org}`, subs[name]]),
    );
    await pool.send('deleteGroup', { GroupName: 'acme' });
    world.deploy({
      policy: GRACE,
      resources: { members: members.config, people: pool.resource({ username: '{members.sk}' }) },
    });

    const cancelled = await world.close('acme');
    expect(await pool.disabled()).toEqual(['al', 'ann', 'banned']);
    await world.actAndDrain(cancelled.deletionJobId, 'cancel');
    expect(await pool.disabled()).toEqual(['banned']);
    expect((await world.table.query({ partition: valuesPartition(cancelled.deletionJobId) })).items).toEqual([]);

    const { deletionJobId: id } = await world.close('acme');
    await members.send('deleteItem', { Key: { pk: { S: 'ORG#acme' }, sk: { S: subs.al } } });
    await world.pass(30 * DAY, 30 * DAY);
    await world.drain();
    expect(await world.job(id)).toMatchObject({ state: 'VERIFIED', signIn: { state: 'ended', enabled: 1 } });
    expect([await pool.names(), await pool.disabled()]).toEqual([['al', 'banned', 'both', 'gus'], ['banned']]);
  });

  test('ends by enabling a user who joined another tenant while disabled', async () => {
    const { pool, world } = await setUp();
    const { deletionJobId: id } = await world.close('acme');
    await pool.join('al', 'globex');
    await world.pass(30 * DAY, 30 * DAY);
    await world.drain();
    expect(await world.job(id)).toMatchObject({ state: 'VERIFIED' });
    expect([await pool.names(), await pool.disabled()]).toEqual([['al', 'both', 'gus'], []]);
  });

  test('goes through many pages, one in each invocation', async () => {
    const { pool, world } = await setUp();
    for (let n = 0; n < 65; n++) await pool.add(`user-${n}`, ['acme']);
    world.budgetMs = 59_000;
    const { deletionJobId: id, signIn } = await world.close('acme');
    expect([signIn.disabled, (await pool.disabled()).length]).toEqual([67, 68]);
    expect((await world.actAndDrain(id, 'cancel')).signIn).toMatchObject({ state: 'ended', enabled: 67 });
    expect(await pool.disabled()).toEqual(['banned']);
  });

  test('keeps retained users disabled after VERIFIED', async () => {
    const retain = { for: '1y', approvedBy: 'legal', inaccessibleBecause: 'They are disabled.' };
    const { pool, world } = await setUp({}, (pool) => ({
      resources: { people: pool.resource({ group: '{tenant}', retain }) },
    }));
    expect(await world.close('acme')).toMatchObject({ state: 'VERIFIED', signIn: { state: 'disabled' } });
    expect([await pool.names(), await pool.disabled()]).toEqual([EVERYONE, ['al', 'ann', 'banned']]);
  });

  test('goes ahead under a hold, waits out the pause, and is undone during one', async () => {
    const { pool, world } = await setUp();
    expect((await world.tenant('hold', { holdId: 'case-1' })).status).toBe(200);
    await world.call('POST', '/v1/pause', {});
    const { deletionJobId: id, ...job } = await world.close('acme');
    expect(job).toMatchObject({ state: 'BLOCKED', reason: 'paused', signIn: { state: 'pending' } });
    expect(await pool.disabled()).toEqual(['banned']);

    await world.call('POST', '/v1/resume', {});
    await world.drain();
    expect(await world.job(id)).toMatchObject({ state: 'ACCEPTED', signIn: { state: 'disabled' } });
    await world.call('POST', '/v1/pause', {});
    await world.actAndDrain(id, 'cancel');
    expect(await pool.disabled()).toEqual(['banned']);
  });

  test('trips the brake for one tenant too many, whose users stay enabled', async () => {
    const { pool, world } = await setUp({ ...GRACE, maxStartsPerHour: 1 });
    await world.close('acme');
    expect(await world.close('globex')).toMatchObject({ state: 'BLOCKED', reason: 'paused' });
    expect((await world.call('GET', '/v1/pause')).body).toMatchObject({ cause: 'too-many-starts' });
    expect(await pool.disabled()).toEqual(['al', 'ann', 'banned']);
  });

  test('is counted once for a job that goes straight on to erase', async () => {
    const { world } = await setUp({ maxStartsPerHour: 1 });
    expect(await world.close('acme')).toMatchObject({ state: 'VERIFIED' });
  });

  test.each([
    ['resume', {}, ['al', 'ann', 'banned']],
    ['attest', { name: 'people', statement: 'Done by hand.', approvedBy: 'legal' }, ['banned']],
  ])('fails the job if it is denied, until %s', async (action, body, disabled) => {
    const { pool, world } = await setUp();
    const allow = intercept(world, 'disable', deny);
    const { deletionJobId: id, ...job } = await world.close('acme');
    expect(job).toMatchObject({ state: 'FAILED', phase: 'freeze', reason: 'refused', resource: 'people' });
    allow();
    expect(await world.actAndDrain(id, action, body)).toMatchObject({ phase: 'freeze', signIn: { state: 'disabled' } });
    expect(await pool.disabled()).toEqual(disabled);
  });

  test('starts again with a corrected catalog', async () => {
    const { pool, catalog, world } = await setUp();
    world.deploy({
      ...catalog,
      resources: { people: pool.resource({ group: '{tenant}', userPool: 'us-east-1_wrong' }) },
    });
    const { deletionJobId: id, errorClass } = await world.close('acme');
    expect(errorClass).toBe('not-found');
    world.deploy(catalog);
    expect(await world.actAndDrain(id, 'resume', { useCurrentCatalog: true })).toMatchObject({ state: 'ACCEPTED' });
    expect(await pool.disabled()).toEqual(['al', 'ann', 'banned']);
  });
});

describe('no user ends wrongly disabled or enabled', () => {
  test('wherever the worker dies, whether the job is cancelled then or later', async () => {
    const { pool, world } = await setUp({ ...GRACE, maxStartsPerHour: 100 });
    let effects = 1;
    for (let died = true; died; effects++) {
      for (const carriesOn of [false, true]) {
        const id = await world.submit('acme');
        died = await dieAfter(world, effects);
        if (carriesOn) {
          await world.pass(3 * MINUTE, 3 * MINUTE);
          expect(await pool.disabled()).toEqual(['al', 'ann', 'banned']);
        }
        await world.act(id, 'cancel');
        if (carriesOn) await dieAfter(world, effects);
        await world.pass(3 * MINUTE, 3 * MINUTE);
        expect(await pool.disabled()).toEqual(['banned']);
        await world.pass(20 * MINUTE, 20 * MINUTE);
        expect((await world.job(id)).signIn.state).toBe('ended');
      }
    }
    expect(effects).toBeGreaterThan(8);
  });

  test('if a request to disable lands after its user was enabled', async () => {
    const { pool, world } = await setUp();
    const allow = intercept(world, 'disable', () => Promise.reject(new Fault('timeout', 'TimeoutError')));
    const id = await world.submit('acme');
    await world.drain(isWork);
    await world.handle(world.messages.shift());
    allow();
    expect(await world.actAndDrain(id, 'cancel')).toMatchObject({ signIn: { state: 'enabling' } });
    await pool.send('adminDisableUser', { Username: 'ann' });
    await world.pass(20 * MINUTE, 20 * MINUTE);
    expect(await world.job(id)).toMatchObject({ signIn: { state: 'ended' } });
    expect(await pool.disabled()).toEqual(['banned']);
  });

  test('if a cancel and the product both act between the listing and the disabling', async () => {
    const { pool, world } = await setUp();
    const id = await world.submit('acme');
    intercept(world, 'disable', async () => {
      await pool.send('adminDisableUser', { Username: 'al' });
      await world.act(id, 'cancel');
      await world.drain();
    });
    await world.drain();
    expect(await world.job(id)).toMatchObject({ state: 'CANCELLED', signIn: { state: 'ended' } });
    expect(await pool.disabled()).toEqual(['al', 'banned']);
  });

  test('D19: if a new job follows a cancel at once, and every message comes again', async () => {
    const { pool, world } = await setUp();
    const { deletionJobId: first } = await world.close('acme');
    await world.act(first, 'cancel');
    const delayed = world.messages.splice(0);
    const second = await world.close('acme');
    expect(second.signIn.state).toBe('pending');
    await world.act(second.deletionJobId, 'cancel');
    const { deletionJobId: third } = await world.close('acme');

    world.enqueue(delayed);
    await world.drain();
    world.enqueue(world.sent.map((message) => ({ ...message, delayMs: 0 })));
    await world.drain();
    expect(await world.job(third)).toMatchObject({ state: 'ACCEPTED', signIn: { state: 'disabled', disabled: 2 } });
    expect(await pool.disabled()).toEqual(['al', 'ann', 'banned']);
    await world.actAndDrain(third, 'cancel');
    expect(await pool.disabled()).toEqual(['banned']);
  });

  test('if messages are lost', async () => {
    const { pool, world } = await setUp();
    const losingAll = async (request) => {
      world.drop = () => true;
      const result = await request();
      world.drop = isWork;
      await world.pass(MINUTE);
      world.drop = () => false;
      await world.pass(3 * MINUTE, 3 * MINUTE);
      return result;
    };
    const id = await losingAll(() => world.submit('acme'));
    expect(await pool.disabled()).toEqual(['al', 'ann', 'banned']);
    await losingAll(() => world.act(id, 'cancel'));
    expect(await pool.disabled()).toEqual(['banned']);
  });

  test('if enabling is denied for a while, which is shown, alarmed, and holds up the next job', async () => {
    const { pool, world } = await setUp();
    const { deletionJobId: id } = await world.close('acme');
    const allow = intercept(world, 'enable', deny);
    const { signIn } = await world.actAndDrain(id, 'cancel');
    expect(signIn).toMatchObject({ state: 'enabling', problem: expect.stringContaining('AccessDeniedException') });
    expect(world.runtime.recorded).toContainEqual({ name: 'EnablingFailures', value: 1 });
    const next = await world.close('acme');
    expect(next).toMatchObject({ state: 'BLOCKED', reason: 'sign-in' });

    allow();
    await world.pass(2 * MINUTE, 2 * MINUTE);
    expect(await world.job(next.deletionJobId)).toMatchObject({ state: 'ACCEPTED', signIn: { disabled: 2 } });
    await world.actAndDrain(next.deletionJobId, 'cancel');
    expect(await pool.disabled()).toEqual(['banned']);
  });

  test('if a job is abandoned after it has erased something else', async () => {
    const orders = await table({ partitionKey: 'ORG#{tenant}' }, [
      ['ORG#acme', '1'],
      ['ORG#globex', '1'],
    ]);
    const { pool, world } = await setUp({}, (pool) => ({
      resources: { orders: orders.config, people: pool.resource({ group: '{tenant}', after: ['orders'] }) },
    }));
    const id = await world.submit('acme');
    await world.drain(isWork);
    await world.handle(world.messages.shift());
    await world.drain(isWork);
    await world.handle(world.messages.shift());
    expect([await orders.keys(), await pool.disabled()]).toEqual([['ORG#globex 1'], ['al', 'ann', 'banned']]);
    await world.actAndDrain(id, 'abandon', { statement: 'The wrong customer.', approvedBy: 'legal' });
    expect([await pool.names(), await pool.disabled()]).toEqual([EVERYONE, ['banned']]);
  });
});
