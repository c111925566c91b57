import { DynamoDB } from '@aws-sdk/client-dynamodb';
import { describe, expect, test } from 'vitest';
import { DAY } from '../../../lib/core/duration.js';
import { realWorld } from '../../support/real-world.js';
import { region, SERVICES, secrets, stacks, unique } from './fixture.js';

const dynamo = new DynamoDB({ region });
const existing = async (stem) => ({
  stacks: (await stacks.listStacks({})).StackSummaries.filter(({ StackStatus }) => StackStatus !== 'DELETE_COMPLETE')
    .map(({ StackName }) => StackName)
    .filter((name) => name.startsWith(stem))
    .sort(),
  tables: (await dynamo.listTables({})).TableNames.filter((name) => name.startsWith(stem)),
});

async function createStack(StackName, { DeletionPolicy = 'Delete', TableName = `${StackName}.orders`, ...more } = {}) {
  const TemplateBody = `
Resources:
  Orders:
    Type: AWS::DynamoDB::Table
    DeletionPolicy: ${DeletionPolicy}
    Properties:
      TableName: !Sub "${TableName}"
      BillingMode: PAY_PER_REQUEST
      KeySchema: [{ AttributeName: pk, KeyType: HASH }]
      AttributeDefinitions: [{ AttributeName: pk, AttributeType: S }]`;
  await stacks.createStack({ StackName, TemplateBody, ...more });
  const status = async () => (await stacks.describeStacks({ StackName })).Stacks[0].StackStatus;
  await expect.poll(status, { timeout: 60_000 }).toBe('CREATE_COMPLETE');
}

describe('a stack for each tenant', () => {
  async function silos(options) {
    const [stem, id] = [unique(), unique()];
    await createStack(`${stem}-${id}`, options);
    await createStack(`${stem}-${id}-test`);
    const resources = { silo: { kind: 'stack', region, name: `${stem}-{tenant}` } };
    const orders = { kind: 'dynamodb', region, table: `${stem}-{tenant}.orders` };
    const neighbour = { stacks: [`${stem}-${id}-test`], tables: [`${stem}-${id}-test.orders`] };
    return {
      stem,
      id,
      resources,
      orders,
      neighbour,
      before: await existing(stem),
      world: await realWorld({ resources }),
    };
  }

  test('is deleted and seen gone', async () => {
    const { world, stem, id, neighbour } = await silos();
    expect(await world.close(id)).toMatchObject({ state: 'VERIFIED', resources: [{ deleted: 1 }] });
    expect(await existing(stem)).toEqual(neighbour);
  });

  test('blocks on what it retains, until a resource covers that', async () => {
    const { world, stem, id, resources, orders, neighbour, before } = await silos({ DeletionPolicy: 'Retain' });
    const { deletionJobId, reason } = await world.close(id);
    expect([reason, await existing(stem)]).toEqual(['drift', before]);
    expect((await world.act(deletionJobId, 'reveal')).body.obstacles).toMatchObject([
      { name: 'stack:retained:Orders', suggestion: { kind: 'dynamodb', table: orders.table } },
    ]);
    world.deploy({ resources: { ...resources, orders } });
    expect((await world.actAndDrain(deletionJobId, 'resume', { useCurrentCatalog: true })).state).toBe('VERIFIED');
    expect(await existing(stem)).toEqual(neighbour);
  });

  test('stays if it is protected', async () => {
    const { world, stem, id, before } = await silos({ EnableTerminationProtection: true });
    expect([(await world.close(id)).reason, await existing(stem)]).toEqual(['unverifiable', before]);
  });

  test('stays if it would take a table that the catalog retains', async () => {
    const { world, stem, id, resources, orders, before } = await silos();
    const retain = { for: '7y', approvedBy: 'finance', inaccessibleBecause: 'Only the tax role reads it.' };
    world.deploy({ resources: { ...resources, orders: { ...orders, retain } } });
    expect([(await world.close(id)).reason, await existing(stem)]).toEqual(['unverifiable', before]);
  });
});

describe('secrets', () => {
  const namesIn = async (stem) => (await SERVICES.secrets.names()).filter((name) => name.startsWith(stem)).sort();

  test('are planned and certified with their recovery window, until a re-check sees them gone', async () => {
    const [stem, id] = [unique(), unique()];
    for (const each of [id, `${id}-test`]) await SERVICES.secrets.create(`${stem}/${each}/key`);
    const resources = { keys: { kind: 'secrets', region, prefix: `${stem}/{tenant}/` } };
    const world = await realWorld({ resources, policy: { rechecks: [] } });
    const plan = (await world.call('POST', '/v1/plans', { tenantId: id })).body;
    const { deletionJobId } = await world.close(id);
    const [window] = (await world.certificate(deletionJobId)).exceptions;
    expect(plan.exceptions).toMatchObject([{ name: window.name, kind: window.kind, keptFor: '30d' }]);
    expect(window).toMatchObject({ kind: 'recovery-window', covers: ['keys'], state: 'open' });
    expect(Math.round((Date.parse(window.until) - world.now) / DAY)).toBe(30);

    const SecretId = `${stem}/${id}/key`;
    await secrets.restoreSecret({ SecretId });
    await secrets.deleteSecret({ SecretId, ForceDeleteWithoutRecovery: true });
    await world.pass(31 * DAY, 31 * DAY);
    expect(await world.certificate(deletionJobId)).toMatchObject({ serial: 2, exceptions: [] });
    expect(await namesIn(stem)).toEqual([`${stem}/${id}-test/key`]);
  });

  test("block on the tenant's id in a name that no resource finds", async () => {
    const [stem, id] = [unique(), unique()];
    for (const name of [`${stem}/${id}/key`, `${stem}-old/${id}`]) await SERVICES.secrets.create(name);
    const world = await realWorld({ resources: { keys: { kind: 'secrets', region, prefix: `${stem}/{tenant}/` } } });
    expect([(await world.close(id)).reason, (await namesIn(stem)).length]).toEqual(['drift', 2]);
  });
});
