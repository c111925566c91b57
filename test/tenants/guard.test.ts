import { randomUUID } from 'node:crypto';
import { TransactWriteItemsCommand } from '@aws-sdk/client-dynamodb';
import { CreateKeyCommand, KMSClient } from '@aws-sdk/client-kms';
import { beforeAll, describe, expect, test } from 'vitest';
import { MINUTE } from '../../lib/core/duration.js';
import { Fault, TenantClosedError, TenantGuard } from '../../lib/tenants/guard.js';
import { GuardCheck } from '../../lib/tenants/guard-check.js';
import { ANY_CASE, GUARD_ENV } from '../../lib/tenants/guard-environment.js';
import { readTenant } from '../../lib/tenants/records.js';
import { KmsTenantNames } from '../../lib/tenants/reference.js';
import { createControlTable } from '../support/control-table.js';

describe('against the control table', () => {
  let control;
  let environment;
  let names;
  const guardWith = (changes = {}) => new TenantGuard({ environment: { ...environment, ...changes } });

  beforeAll(async () => {
    control = await createControlTable();
    const kms = new KMSClient({});
    const { KeyMetadata } = await kms.send(
      new CreateKeyCommand({ KeySpec: 'HMAC_256', KeyUsage: 'GENERATE_VERIFY_MAC' }),
    );
    names = new KmsTenantNames(kms, KeyMetadata.Arn);
    environment = {
      [GUARD_ENV.table]: control.tableName,
      [GUARD_ENV.referenceKey]: KeyMetadata.Arn,
      [GUARD_ENV.freezeWaitMs]: '0',
      [GUARD_ENV.tenantIds]: 'uuid',
    };
  });

  test.each([
    ['never seen', undefined, undefined, 1],
    ['never seen', undefined, 1, 1],
    ['never seen', undefined, 2, 'closed'],
    ['held', { holds: [{ holdId: 'a', since: 0, placedBy: 'b' }] }, 1, 1],
    ['frozen', { activeJobId: 'job' }, undefined, 'closed'],
    ['frozen', { activeJobId: 'job' }, 1, 'closed'],
    ['reopened', { generation: 2 }, undefined, 2],
    ['reopened', { generation: 2 }, 2, 2],
    ['reopened', { generation: 2 }, 1, 'closed'],
    ['stored by another release', { format: 2 }, undefined, 'fault'],
  ])('both forms agree on a tenant that is %s (%j), asked for generation %s: %s', async (_, record, asked, answer) => {
    const tenantId = randomUUID();
    if (record) await control.table.transact([{ put: { ...readTenant(await names.refOf(tenantId)), ...record } }]);
    const guard = guardWith();
    const found = await guard.assertOpen(tenantId, asked).then(
      ({ generation }) => generation,
      (error) => (error instanceof TenantClosedError ? 'closed' : error instanceof Fault && 'fault'),
    );
    expect(found).toBe(answer);

    const put = { Put: { TableName: control.tableName, Item: { pk: { S: tenantId }, sk: { S: 'note' } } } };
    const reason = await control.client
      .send(new TransactWriteItemsCommand({ TransactItems: [await guard.condition(tenantId, asked), put] }))
      .then(
        () => undefined,
        (error) => error.CancellationReasons[0].Code,
      );
    const isOpen = typeof answer === 'number';
    expect(reason).toBe(isOpen ? undefined : 'ConditionalCheckFailed');
    expect(Boolean(await control.table.get({ pk: tenantId, sk: 'note' }))).toBe(isOpen);
  });

  test.each([['3F2B8C1E-7A4D-4E9B-8C21-0D5E6F7A8B9C'], [''], [undefined], [7]])(
    'the id %j, which no request could close, does not pass for open',
    async (tenantId) => {
      await expect(guardWith().assertOpen(tenantId)).rejects.toThrow(/^tenantId: must be/);
      await expect(guardWith().condition(tenantId)).rejects.toThrow(/^tenantId: must be/);
    },
  );

  test('where the catalog folds ids, a closed tenant is closed in any letter case', async () => {
    await control.table.transact([{ put: { ...readTenant(await names.refOf('acme')), activeJobId: 'job' } }]);
    const check = (tenantIds) => guardWith({ [GUARD_ENV.tenantIds]: tenantIds }).assertOpen('AcMe');
    expect(await check('text')).toEqual({ generation: 1 });
    await expect(check(`text${ANY_CASE}`)).rejects.toThrow(TenantClosedError);
  });

  test.each([[0], ['1'], [null], [Number.NaN]])('the generation %j is refused', async (generation) => {
    await expect(guardWith().condition(randomUUID(), generation)).rejects.toThrow(/^generation: must be/);
  });

  test.each(['table', 'referenceKey'])('it fails closed when its %s cannot be reached', async (part) => {
    const guard = guardWith({ [GUARD_ENV[part]]: `${environment[GUARD_ENV[part]]}0` });
    await expect(guard.assertOpen(randomUUID())).rejects.toBeInstanceOf(Fault);
  });

  test.each(Object.values(GUARD_ENV))('without %s it does not start', (name) => {
    expect(() => guardWith({ [name]: undefined })).toThrow(new RegExp(`${name}.*grantGuard`));
  });
});

describe('the cache', () => {
  function setUp(freezeWaitMs) {
    const world = { wall: 0, monotonic: 0, reads: 0, read: () => undefined };
    const guard = new GuardCheck({
      table: {
        async get() {
          world.reads++;
          return world.read();
        },
      },
      names: { refOf: async (id) => id },
      clock: { now: () => world.wall, monotonic: () => world.monotonic },
      policy: { freezeWaitMs, tenantIds: 'text' },
    });
    const freeze = () => {
      world.read = () => ({ ...readTenant('acme'), activeJobId: 'job' });
    };
    return { world, freeze, check: () => guard.assertOpen('acme') };
  }

  test.each([
    [16 * MINUTE, 'monotonic', 5000],
    [16 * MINUTE, 'wall', 5000],
    [1000, 'monotonic', 100],
    [0, 'monotonic', 0],
  ])('with a freezeWait of %i ms, a freeze is seen once the %s clock has moved %i ms', async (wait, clock, ms) => {
    const { world, freeze, check } = setUp(wait);
    await check();
    freeze();
    world[clock] = ms;
    await expect(check()).rejects.toBeInstanceOf(TenantClosedError);
  });

  test('calls share one read until then', async () => {
    const { world, check } = setUp(16 * MINUTE);
    await Promise.all([check(), check()]);
    world.monotonic = 4999;
    await check();
    expect(world.reads).toBe(1);
  });

  test("an answer's age counts from the request, not from the reply", async () => {
    const { world, freeze, check } = setUp(16 * MINUTE);
    world.read = () => {
      world.monotonic = 5000;
    };
    await check();
    freeze();
    await expect(check()).rejects.toBeInstanceOf(TenantClosedError);
  });

  test('an old answer is no substitute in an outage, and a failure is not remembered', async () => {
    const { world, check } = setUp(16 * MINUTE);
    await check();
    world.monotonic = 5000;
    world.read = () => Promise.reject(new Fault('unavailable', 'down'));
    await expect(check()).rejects.toBeInstanceOf(Fault);
    world.read = () => undefined;
    expect(await check()).toEqual({ generation: 1 });
  });
});
