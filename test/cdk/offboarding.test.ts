import { randomUUID } from 'node:crypto';
import { describe, expect, test } from 'vitest';
import { MINUTE } from '../../lib/core/duration.js';
import { cancel } from '../../lib/deletion/commands/cancel.js';
import { queueEvent } from '../../lib/deletion/commands/intake.js';
import { offboard } from '../../lib/deletion/commands/offboarding.js';
import { openEvent } from '../../lib/deletion/sealed-event.js';
import { seededWorld } from '../support/world.js';
import { policy, propertiesOf, resources, synth, text } from './synth.js';

const offboarding = { eventPattern: { source: ['shop'], detailType: ['Left'] }, tenantIdPath: '$.detail.id' };

describe('the rule', () => {
  test.each([
    [{ eventPattern: { source: ['shop'] } }, 'must name both source and detailType'],
    [{ tenantIdPath: 'detail.id' }, '"detail.id" is not a path'],
    [{ tenantIdPath: undefined }, 'undefined is not a path'],
    [{ receivedAtPath: 'time' }, '"time" is not a path'],
    [{ aliasPaths: {} }, 'aliasPaths.org is required'],
  ])('is refused at synth with %j', (change, message) => {
    const catalog = { policy, resources: { files: { kind: 's3', bucket: 'files', prefix: '{alias.org}/' } } };
    const options = { ...offboarding, aliasPaths: { org: '$.detail.org' }, ...change };
    expect(() => synth({ catalog, offboarding: options })).toThrow(message);
  });

  test('gives events only to the function that seals them, and AWS has no queue to put one in', () => {
    const template = synth({ catalog: { policy, resources }, offboarding });
    const own = (type) =>
      Object.entries(propertiesOf(template, type)).flatMap(([id, each]) => (id.includes('Offboarding') ? [each] : []));
    const keys = own('AWS::SQS::Queue').map(({ KmsMasterKeyId }) => text(KmsMasterKeyId));
    expect(keys).toEqual(['<OffboardingKey>', '<OffboardingKey>']);
    const senders = own('AWS::SQS::QueuePolicy').flatMap(({ PolicyDocument }) =>
      PolicyDocument.Statement.filter(({ Effect }) => Effect === 'Allow'),
    );
    expect(senders).toEqual([]);
    const [{ Arn, DeadLetterConfig }, ...others] = own('AWS::Events::Rule')[0].Targets;
    expect([text(Arn), DeadLetterConfig, others]).toEqual(['<OffboardingIntakeFunction>', undefined, []]);
    expect(own('AWS::Lambda::EventInvokeConfig')).toEqual([]);
    expect(own('AWS::Lambda::Function').filter((each) => each.DeadLetterConfig)).toEqual([]);
  });
});

describe('the intake', () => {
  const event = { id: randomUUID(), detail: { id: 'initech' } };
  function intake(outageMs) {
    const { world } = seededWorld();
    const [sent, backAt] = [[], world.now + outageMs];
    const send = async (body) => (world.now < backAt ? Promise.reject(new Error('initech')) : sent.push(body));
    world.budgetMs = 15 * MINUTE;
    return {
      world,
      sent,
      done: world.time.run(queueEvent({ ...world.deps, keyArn: 'key', send }, event, world.budget())),
    };
  }

  test('queues an event sealed, through an outage of ten minutes', async () => {
    const { world, sent, done } = intake(10 * MINUTE);
    await done;
    expect(JSON.stringify([sent, world.runtime.logs])).not.toContain('initech');
    expect(await Promise.all(sent.map((body) => openEvent(world.deps.vault, JSON.parse(body))))).toEqual([event]);
  });

  test("fails before its time is up, so that Lambda tries again, and logs the event's id", async () => {
    const { world, done } = intake(20 * MINUTE);
    await expect(done).rejects.toThrow();
    expect(world.runtime.logs.at(-1)).toMatchObject({ event: 'offboarding.unqueued', eventId: event.id });
  });
});

describe('an event', () => {
  const eventOf = (detail, more = {}) => ({ id: randomUUID(), detail, ...more });
  const send = (world, event, paths = {}) =>
    world.time.run(offboard(world.as('offboarding'), event, { ...offboarding, ruleArn: 'rule', ...paths }));

  test.each([
    ['a number', eventOf({ id: 42 }), 'invalid-request'],
    ['a list', eventOf({ id: ['acme'] }), 'invalid-request'],
    ['a padded id', eventOf({ id: ' acme' }), 'invalid-request'],
    ['no detail', eventOf(null), 'invalid-request'],
    ['a protected tenant', eventOf({ id: 'internal' }), 'protected-tenant'],
    ['a replay', eventOf({ id: 'acme' }, { 'replay-name': 'last-year' }), 'replayed-event'],
  ])('with %s starts nothing', async (_, event, code) => {
    const { world } = seededWorld({ policy: { protectedTenants: ['internal'] } });
    await expect(send(world, event)).rejects.toMatchObject({ code });
    expect((await world.call('GET', '/v1/deletions')).body.deletions).toEqual([]);
  });

  test('names its generation as a number', async () => {
    const { world } = seededWorld();
    const inGeneration = (life) => send(world, eventOf({ id: 'acme', life }), { generationPath: '$.detail.life' });
    await expect(inGeneration('1')).rejects.toMatchObject({ code: 'invalid-request' });
    await expect(inGeneration(2)).rejects.toMatchObject({ code: 'wrong-generation' });
    await expect(inGeneration(1)).resolves.toBeTypeOf('string');
  });

  test('may say when its request was received, and is refused if that is no past time', async () => {
    const { world } = seededWorld({ policy: { deadline: '1mo' } });
    const askedAt = (id, asked) => send(world, eventOf({ id, asked }), { receivedAtPath: '$.detail.asked' });
    for (const asked of ['yesterday', 1893456000, '2031-01-01']) {
      await expect(askedAt('acme', asked)).rejects.toMatchObject({ fields: [{ field: '$.detail.asked' }] });
    }
    expect((await world.job(await askedAt('acme', '2029-12-20'))).dueBy).toBe('2030-01-20T00:00:00.000Z');
    const undated = await world.job(await askedAt('acme-test', undefined));
    expect(undated.receivedAt).toBe(undated.acceptedAt);
  });

  test('that comes again does not undo a cancellation, but a new one starts a new job', async () => {
    const { world } = seededWorld({ policy: { gracePeriod: '30d' } });
    const event = eventOf({ id: 'acme' });
    const jobId = await send(world, event);
    expect((await world.call('POST', `/v1/deletions/${jobId}/cancel`, {})).status).toBe(200);
    expect(await send(world, event)).toBe(jobId);
    expect(await send(world, eventOf({ id: 'acme' }))).not.toBe(jobId);
  });

  test('does not undo a cancellation after a crash that follows its first write', async () => {
    const { world } = seededWorld({ policy: { gracePeriod: '30d' } });
    const transact = world.table.transact.bind(world.table);
    world.table.transact = (writes) => transact(writes).then(() => Promise.reject(new Error('Killed.')));
    const event = eventOf({ id: 'acme' });
    await expect(send(world, event)).rejects.toThrow('Killed.');
    world.table.transact = transact;
    const { deletionJobId } = (await world.tenant('status')).body;
    await world.act(deletionJobId, 'cancel');
    expect(await send(world, event)).toBe(deletionJobId);
    expect((await world.tenant('status')).body.status).toBe('open');
  });

  test('does not undo a cancellation when a second delivery stalls until after it', async () => {
    const { world } = seededWorld({ policy: { gracePeriod: '30d' } });
    const event = eventOf({ id: 'acme' });
    const get = world.table.get.bind(world.table);
    world.table.get = async (key) => {
      const item = await get(key);
      world.table.get = get;
      const jobId = await offboard(world.deps, event, { ...offboarding, ruleArn: 'rule' });
      await cancel(world.deps, { jobId, actor: 'operator' });
      return item;
    };
    await send(world, event);
    expect((await world.tenant('status')).body.status).toBe('open');
  });

  test("with a held tenant's id as an alias starts nothing", async () => {
    const { world } = seededWorld();
    await world.tenant('hold', { tenantId: 'globex', holdId: 'case-1' });
    const sent = send(world, eventOf({ id: 'acme', org: 'globex' }), { aliasPaths: { org: '$.detail.org' } });
    await expect(sent).rejects.toMatchObject({ code: 'alias-in-use' });
  });
});
