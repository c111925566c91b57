import { CloudFormationClient, GetTemplateCommand, ListStacksCommand } from '@aws-sdk/client-cloudformation';
import { DynamoDB } from '@aws-sdk/client-dynamodb';
import { S3 } from '@aws-sdk/client-s3';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { realWorld } from '../../support/real-world.js';
import { region, SERVICES, stacks, unique } from './fixture.js';

const dynamo = new DynamoDB({ region });
const s3 = new S3({ region, forcePathStyle: true });
const retain = { for: '7y', approvedBy: 'finance', inaccessibleBecause: 'Only the tax role reads it.' };

const table = (TableName) => ({
  Type: 'AWS::DynamoDB::Table',
  Properties: {
    TableName,
    BillingMode: 'PAY_PER_REQUEST',
    KeySchema: [{ AttributeName: 'pk', KeyType: 'HASH' }],
    AttributeDefinitions: [{ AttributeName: 'pk', AttributeType: 'S' }],
  },
});
const bucket = (BucketName) => ({ Type: 'AWS::S3::Bucket', Properties: { BucketName } });
const parameter = (Name) => ({ Type: 'AWS::SSM::Parameter', Properties: { Name, Type: 'String', Value: 'x' } });

async function createStack(StackName, Resources) {
  await stacks.createStack({ StackName, TemplateBody: JSON.stringify({ Resources }) });
  const status = async () => (await stacks.describeStacks({ StackName })).Stacks[0].StackStatus;
  await expect.poll(status, { timeout: 60_000 }).toBe('CREATE_COMPLETE');
}

async function existing(stem) {
  const live = (await stacks.listStacks({})).StackSummaries.filter((each) => each.StackStatus !== 'DELETE_COMPLETE');
  const names = [
    ...live.map(({ StackName }) => StackName),
    ...(await dynamo.listTables({})).TableNames,
    ...(await s3.listBuckets({})).Buckets.map(({ Name }) => Name),
    ...(await SERVICES.parameters.names()),
  ];
  return names.filter((name) => name.includes(stem)).sort();
}

describe('a stack that holds what other resources drop', () => {
  async function silos(ordering) {
    const [stem, id, pooled] = [unique(), unique(), unique()];
    for (const each of [id, `${id}-test`]) {
      await createStack(`${stem}-${each}`, {
        Orders: table(`${stem}-orders.${each}`),
        Files: bucket(`${stem}-files-${each}`),
        Unnamed: table(`${stem}-${each}-Unnamed0F3A91C2-1ABC2DEF3GHI4`),
      });
      await dynamo.putItem({ TableName: `${stem}-orders.${each}`, Item: { pk: { S: 'o1' } } });
      await s3.putObject({ Bucket: `${stem}-files-${each}`, Key: 'a', Body: 'a' });
    }
    await SERVICES.parameters.create(`/${stem}/${pooled}/tier`);
    const resources = {
      app: { kind: 'stack', region, name: `${stem}-{tenant}` },
      files: { kind: 's3', region, bucket: `${stem}-files-{tenant}` },
      orders: { kind: 'dynamodb', region, table: `${stem}-orders.{tenant}`, ...ordering },
      settings: { kind: 'parameters', region, prefix: `/${stem}/{tenant}/` },
    };
    const world = await realWorld({ resources });
    const erased = [];
    const { openEraser } = world.deps;
    world.deps.openEraser = (request) => erased.push(request.target.resource) && openEraser(request);
    return { stem, id, pooled, world, erased };
  }

  test.each([
    ['after them, unasked', {}, ['files', 'orders'], []],
    ['before one that says so', { after: ['app'] }, ['files'], ['orders']],
  ])('goes %s, and a pooled tenant closes beside it', async (_, ordering, earlier, later) => {
    const { stem, id, pooled, world, erased } = await silos(ordering);
    const before = await existing(stem);
    const job = await world.close(id);
    expect(job).toMatchObject({ state: 'VERIFIED' });
    for (const name of earlier) expect(erased.slice(0, erased.indexOf('app'))).toContain(name);
    for (const name of later) expect(erased.slice(0, erased.indexOf('app'))).not.toContain(name);
    const told = [world.runtime.logs, world.events, await world.certificate(job.deletionJobId), job.resources];
    expect(JSON.stringify(told)).not.toContain(id);

    expect(await world.close(pooled)).toMatchObject({ state: 'VERIFIED' });
    expect(await existing(stem)).toEqual(before.filter((name) => name.includes(`${id}-test`)));
  });
});

describe('a stack stays if it would delete', () => {
  const orders = (stem) => ({ kind: 'dynamodb', region, table: `${stem}.{tenant}` });
  const CASES = {
    "another tenant's table": (stem) => ({
      held: table(`${stem}.globex`),
      resources: { orders: orders(stem) },
      why: 'orders gives to a different tenant',
    }),
    'a declared table': (stem) => ({
      held: table(`${stem}_plans`),
      noTenantData: [{ match: `dynamodb:${stem}_plans:*`, reason: 'The price list.' }],
      why: 'noTenantData declares',
    }),
    'a declared parameter': (stem) => ({
      held: parameter(`/${stem}/flags`),
      noTenantData: [{ match: `parameters:/${stem}/*`, reason: 'Shared.' }],
      why: 'noTenantData declares',
    }),
    'a retained bucket, whatever Region the catalog gives it': (stem, id) => ({
      held: bucket(`${stem}.files-${id}`),
      resources: { files: { kind: 's3', bucket: `${stem}.files-{tenant}`, retain } },
      why: 'files must keep',
    }),
  };

  test.each(Object.entries(CASES))('%s', async (_, caseOf) => {
    const [stem, id] = [unique(), unique()];
    const { held, resources, noTenantData, why } = caseOf(stem, id);
    await createStack(`${stem}-${id}`, { Held: held });
    const before = await existing(stem);
    const silo = { kind: 'stack', region, name: `${stem}-{tenant}` };
    const world = await realWorld({ resources: { silo, ...resources }, noTenantData });
    const { deletionJobId, state } = await world.close(id);
    expect([state, await existing(stem)]).toEqual(['BLOCKED', before]);
    expect(JSON.stringify((await world.act(deletionJobId, 'reveal')).body.obstacles)).toContain(why);
  });
});

test('a survey reads a template once, and finds what a stack retains on a later page of the listing', async () => {
  const [stem, id] = [unique(), unique()];
  await createStack(`${stem}-${id}`, { Kept: { ...table(`${stem}.${id}`), DeletionPolicy: 'Retain' } });
  const world = await realWorld({ resources: { silo: { kind: 'stack', region, name: `${stem}-{tenant}` } } });
  const { send } = CloudFormationClient.prototype;
  const sent = [];
  // The emulator lists every stack on one page, so an empty page is put before it.
  const spy = vi.spyOn(CloudFormationClient.prototype, 'send').mockImplementation(async function (command, options) {
    sent.push(command);
    if (!(command instanceof ListStacksCommand)) return send.call(this, command, options);
    const { NextToken, ...input } = command.input;
    return NextToken ? send.call(this, new ListStacksCommand(input), options) : { NextToken: 'second' };
  });
  onTestFinished(() => spy.mockRestore());
  const { openInspector } = world.deps;
  const pages = [];
  world.deps.openInspector = (request) => {
    const inspector = openInspector(request);
    const drift = async (...page) => pages[pages.push(await inspector.drift(...page)) - 1];
    return { ...inspector, drift };
  };

  expect(await world.close(id)).toMatchObject({ state: 'BLOCKED', reason: 'drift' });
  expect(pages).toMatchObject([{ next: { token: 'second' } }, [{ match: 'stack:retained:Kept' }]]);
  expect(sent.filter((command) => command instanceof GetTemplateCommand)).toHaveLength(1);
});
