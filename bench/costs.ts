// A model: what a run on the emulator used, at AWS's prices and against AWS's limits. Nothing here was billed.
import assert from 'node:assert/strict';
import { CloudFormation } from '@aws-sdk/client-cloudformation';
import { Lambda } from '@aws-sdk/client-lambda';
import { checkCatalog } from '../lib/catalog/check.js';
import { resolveCatalog } from '../lib/catalog/resolve.js';
import { DAY, HOUR, MINUTE, SECOND } from '../lib/core/duration.js';
import { LONGEST_PASS_MS } from '../lib/deletion/model/timings.js';
import { DUE_PARTITIONS } from '../lib/deletion/records.js';
import { dynamoDbKind } from '../lib/stores/dynamodb/kind.js';
import { NO_WAITS } from '../test/support/world.js';
import { contentsOf, createWithNeighbour, SMALL_CATALOG, seedLedger, TEN_STORES } from './deployed/product.js';
import { STACK_NAME, type Stack, withStack } from './deployed/stack.js';
import { Meter, Usage } from './deployed/usage.js';
import { type Benchmark, count, type Row } from './harness/figures.js';
import { MODEL } from './harness/latency.js';

const MILLION = 1e6;
const MONTH_MS = 730 * HOUR;

/** US dollars for one, in us-east-1, with no free tier: the line of the bill, what is counted, and its price. */
const PRICES: readonly [string, RegExp, number][] = [
  ['Lambda', /\|GB-seconds/, 0.0000133334],
  ['Lambda', /\|invocations/, 0.2 / MILLION],
  ['control table', /\|read units/, 0.125 / MILLION],
  ['control table', /\|write units/, 0.625 / MILLION],
  // A message is sent, received and deleted, each at the price of a fair queue.
  ['SQS', /\|sqs SendMessage/, (3 * 0.5) / MILLION],
  ['SQS', /^empty receives/, 0.4 / MILLION],
  ['KMS', /^AWS::KMS::Key/, 1],
  ['KMS', /\|kms (Decrypt|Generate)/, 3 / MILLION],
  ['KMS', /\|kms (Sign|GetPublicKey)/, 15 / MILLION],
  ['your tables', /\|store read units/, 0.125 / MILLION],
  ['your tables', /\|store write units/, 0.625 / MILLION],
  // Deletes are free.
  ['your buckets', /\|store listings/, 5 / MILLION],
  ['your buckets', /\|store settings read/, 0.4 / MILLION],
  ['EventBridge', /\|events published|^ticks/, 1 / MILLION],
  ['API Gateway', /^Api\|invocations/, 1 / MILLION],
  ['metrics', /^custom metrics/, 0.3],
  ['alarms', /^AWS::CloudWatch::Alarm/, 0.1],
  ['dashboard', /^AWS::CloudWatch::Dashboard/, 3],
  ['logs', /\|log bytes/, 0.5 / 2 ** 30],
];

/** Default quotas in us-east-1: the name, what is counted, and how many a second. */
const QUOTAS: readonly [string, RegExp, number][] = [
  ['DynamoDB ListBackups', /\|dynamodb ListBackups/, 5],
  ['DynamoDB DescribeContinuousBackups', /\|dynamodb DescribeContinuousBackups/, 10],
  ['STS AssumeRole', /\|sts AssumeRole/, 600],
  ['KMS symmetric', /\|kms (Decrypt|Generate)/, 100_000],
  ['KMS signing', /\|kms Sign/, 1000],
  ["Lambda's concurrency", /\|seconds/, 1000],
  ["the control table's writes", /\|write units/, 40_000],
  ["reads of the pause's partition", /\|read units BRAKE/, 3000],
  ['writes to the index of running jobs', /\|write units JOBS#RUNNING/, 1000],
  ['writes to the index of due jobs', /\|write units JOBS-DUE/, DUE_PARTITIONS.length * 1000],
];
const S3_DELETES_A_SECOND = 3500;
/** With a maximum concurrency, an event source keeps five long polls of 20 seconds open. */
const RECEIVES_A_MINUTE = 15;

const RECHECKS = ['1s', '6s', '11s'];
const SCANS_IN_A_BATCH = 3;
const TENANTS_IN_A_BATCH = 100;
const FEW_OBJECTS = 1000;
/** The difference between a tenant of this size and one of `FEW_OBJECTS` gives the cost of each further object. */
const MANY_OBJECTS = 51_000;

const dollars = (amount: number) => `$${amount >= 1 ? amount.toFixed(2) : amount.toPrecision(2)}`;
const roughly = (value: number) => count(Number(value.toPrecision(2)));

function billOf(usage: Usage) {
  const lines = new Usage();
  for (const [line, pattern, price] of PRICES) lines.add(line, usage.sum(pattern) * price);
  const total = lines.sum(/./);
  const notable = [...lines].filter(([, amount]) => amount >= total / 100).sort(([, a], [, b]) => b - a);
  return `${dollars(total)}: ${notable.map(([line, amount]) => `${line} ${dollars(amount)}`).join(', ')}`;
}

/** Over all functions and partitions. */
function amountsIn(usage: Usage) {
  const sums = new Usage();
  for (const [name, amount] of usage) {
    if (amount > 0 && name.includes('|'))
      sums.add(
        name.replace(/.*\|(\w+ units)?(.*)/, (_, units, rest) => units ?? rest),
        amount,
      );
  }
  return [...sums]
    .map(([name, amount]) => `${name} ${count(amount)}`)
    .sort()
    .join(', ');
}

async function templateResources() {
  const { TemplateBody } = await new CloudFormation({}).getTemplate({ StackName: STACK_NAME });
  return Object.entries(JSON.parse(TemplateBody).Resources).map(([id, resource]) => ({ id, ...resource }));
}

async function idleMonth(meter: Meter, resources) {
  const month = new Usage();
  for (const { Type } of resources) month.add(Type);
  const lambda = new Lambda({});
  const { Functions } = await lambda.listFunctions();
  const ticked = Functions.filter(({ FunctionName }) => /Coordinator|Settlement|Reconciliation/.test(FunctionName));
  assert.equal(ticked.length, month.get('AWS::Scheduler::Schedule'));
  async function tick() {
    for (const { FunctionName } of ticked) {
      assert.equal((await lambda.invoke({ FunctionName, Payload: '{}' })).FunctionError, undefined);
    }
  }
  // The first starts the processes, and makes the day's reconciliation.
  await tick();
  const minute = await meter.during(tick);
  minute.add('ticks', ticked.length);
  minute.add('empty receives', RECEIVES_A_MINUTE * month.get('AWS::Lambda::EventSourceMapping'));
  month.add('custom metrics', [...minute].filter(([name, amount]) => name.startsWith('metric ') && amount > 0).length);
  return month.plus(minute, MONTH_MS / MINUTE);
}

/** From submit to the last re-check, of a tenant with that many objects in one bucket and an item in each other store. */
async function closure(stack: Stack, meter: Meter, tenant: string, objects: number) {
  for (const store of TEN_STORES) await store.seed([tenant], store.name === 'uploads' ? objects : 1);
  await seedLedger(stack.api, tenant);
  let id: string;
  const usage = await meter.during(async () => ({ id } = await stack.close(tenant, 'finishedAt')));
  assert.equal(await stack.erasedBy(id), objects + TEN_STORES.length - 1);
  // Each table's backups are listed in the survey, the last clean pass and every re-check.
  assert.equal(usage.sum(/dynamodb ListBackups/), ((2 + RECHECKS.length) * TEN_STORES.length) / 2);
  return usage;
}

/** By arithmetic: what searching one large store adds to a batch of closures, and so to each tenant in the batch. */
function scanCosts(resources): Row[] {
  const { MemorySize } = resources.find(
    ({ id, Type }) => Type === 'AWS::Lambda::Function' && id.includes('VerifierHandler'),
  ).Properties;
  const table = (gigabytes: number) => {
    const units = (gigabytes * 2 ** 30) / 4096;
    const seconds = units / dynamoDbKind.reads.perSecond;
    return { store: `a table of ${gigabytes} GB`, used: 'store read units', amount: units, seconds };
  };
  const bucket = (versions: number) => {
    const amount = versions / 1000;
    const seconds = (amount * MODEL.requestMs + versions * MODEL.listedMs) / SECOND;
    return { store: `a bucket of ${count(versions)} versions`, used: 'store listings', amount, seconds };
  };
  return [table(1), table(100), bucket(100 * MILLION)].flatMap(({ store, used, amount, seconds }) => {
    const scan = new Usage([
      [`Verifier|${used}`, amount],
      ['Verifier|GB-seconds', (seconds * MemorySize) / 1024],
    ]);
    return [1, TENANTS_IN_A_BATCH].map((tenants) => ({
      work: `Cost: ${SCANS_IN_A_BATCH} scans of ${store}, ${tenants === 1 ? 'for one tenant' : `each of ${tenants} tenants`}`,
      figure: billOf(new Usage().plus(scan, SCANS_IN_A_BATCH / tenants)),
    }));
  });
}

function ceilings(each: Usage, resources): Row[] {
  const workersOn = (queue: string) =>
    resources.find(({ id, Type }) => Type === 'AWS::Lambda::EventSourceMapping' && id.includes(queue)).Properties
      .ScalingConfig.MaximumConcurrency;
  const { maxStartsPerHour } = resolveCatalog(checkCatalog({ ...SMALL_CATALOG, policy: NO_WAITS })).policy;
  const workers = (name: string, user: string) => [
    `${workersOn(name)} workers on the ${name.toLowerCase()} queue`,
    new RegExp(`^${user}\\|seconds`),
    workersOn(name),
  ];
  const limits = [workers('Verify', 'Verifier'), workers('Primary', 'Eraser'), workers('Coordinator', 'Coordinator')];
  return [
    { name: `maxStartsPerHour of ${maxStartsPerHour}`, used: 1, perSecond: (maxStartsPerHour * SECOND) / HOUR },
    { name: 'the count of starts, read and written in turn', used: 1, perSecond: SECOND / (2 * MODEL.requestMs) },
    ...[...limits, ...QUOTAS].map(([name, pattern, perSecond]) => ({ name, used: each.sum(pattern), perSecond })),
  ]
    .sort((a, b) => a.perSecond / a.used - b.perSecond / b.used)
    .map(({ name, used, perSecond }) => ({
      work: `Ceiling: ${name}`,
      figure: `${roughly((perSecond / used) * (DAY / SECOND))} closures a day, each using ${Number(used.toPrecision(2))}`,
    }));
}

const benchmark: Benchmark = ({ scale, note }) =>
  withStack({ ...SMALL_CATALOG, policy: { rechecks: RECHECKS } }, async (stack) => {
    const meter = new Meter(stack);
    const resources = await templateResources();
    const idle = await idleMonth(meter, resources);
    const neighbour = await createWithNeighbour(TEN_STORES, 'few-test');
    // Starts the workers' processes, and proves the locators.
    await closure(stack, meter, 'first', 1);
    const few = await closure(stack, meter, 'few', FEW_OBJECTS);
    const further = Math.ceil((MANY_OBJECTS - FEW_OBJECTS) * scale);
    const extra = (await closure(stack, meter, 'many', FEW_OBJECTS + further)).plus(few, -1);
    assert.deepEqual(await contentsOf(TEN_STORES), neighbour);
    for (const [name, usage] of Object.entries({ 'an idle month': idle, 'a closure': few }))
      note(`${name}: ${amountsIn(usage)}`);

    // The model's latency lets a worker go faster than S3 would.
    const measuredPace = further / extra.sum(/^Eraser\|seconds/);
    const pace = Math.min(measuredPace, S3_DELETES_A_SECOND);
    const slowed = extra.plus(extra, measuredPace / pace - 1, /seconds|units/);
    const large = few.plus(slowed, (10 * MILLION - FEW_OBJECTS) / further, /^Eraser/);
    const days = (objects: number) => (objects / pace / (DAY / SECOND)).toFixed(1);
    return [
      { work: 'Cost: an idle month', figure: billOf(idle) },
      { work: `Cost: a tenant of ${count(FEW_OBJECTS)} objects`, figure: billOf(few) },
      { work: `Cost: a tenant of ${count(10 * MILLION)} objects`, figure: billOf(large) },
      ...scanCosts(resources),
      ...ceilings(few, resources),
      {
        work: 'Ceiling: a billion objects in one resource',
        figure: `${days(1e9)} days at ${count(pace)} a second (S3 allows ${count(S3_DELETES_A_SECOND)}, one worker made ${count(measuredPace)}); the longest pass holds ${roughly((pace * LONGEST_PASS_MS) / SECOND)}`,
      },
    ];
  });

export default benchmark;
