import { readFileSync } from 'node:fs';
import { Duration } from 'aws-cdk-lib';
import { Code, Function as LambdaFunction, Runtime } from 'aws-cdk-lib/aws-lambda';
import { ScheduleExpression } from 'aws-cdk-lib/aws-scheduler';
import { beforeAll, describe, expect, test } from 'vitest';
import { LeasedSchedule } from '../../cdk/index.js';
import { MINUTE } from '../../lib/core/duration.js';
import { ENV } from '../../lib/core/environment.js';
import { LEASE_ENV } from '../../lib/lease/environment.js';
import { bucket } from '../support/world.js';
import { FAULTS, NORMAL, SHARDS, Stage } from './alarms-scenarios.js';
import { allowed, policy, propertiesOf, settlement, synth, text } from './synth.js';

const catalog = {
  policy: { ...policy, deadline: '2mo' },
  resources: { files: bucket('files') },
  settlement: { ...settlement, shards: SHARDS },
};
const offboarding = { eventPattern: { source: ['shop'], detailType: ['Closed'] }, tenantIdPath: '$.detail.id' };
const template = synth({ catalog, offboarding }, (_, stack) => {
  const handler = new LambdaFunction(stack, 'Job', {
    code: Code.fromInline('exports.handler = async () => {}'),
    handler: 'index.handler',
    runtime: Runtime.NODEJS_24_X,
    timeout: Duration.minutes(1),
  });
  const schedule = ScheduleExpression.rate(Duration.hours(1));
  new LeasedSchedule(stack, 'Run', { handler, schedule, leaseName: 'job', alarmAfter: Duration.hours(3) });
});
const functions = propertiesOf(template, 'AWS::Lambda::Function');
const alarms = Object.entries(propertiesOf(template, 'AWS::CloudWatch::Alarm')).map(([id, alarm]) => ({
  ...alarm,
  id: id.replace(/^Alarms/, ''),
  description: text(alarm.AlarmDescription),
}));
const own = alarms.filter(({ Namespace }) => Namespace === 'Closeout');
const watchesSilence = ({ ComparisonOperator }) => ComparisonOperator === 'LessThanThreshold';
const idsOf = (some) => some.map(({ id }) => id).sort();

const seriesOf = ({ Namespace, MetricName, Dimensions }) =>
  [Namespace, MetricName, ...Dimensions.map(({ Name, Value }) => `${Name}=${text(Value)}`).sort()].join(' ');

/** What CloudWatch would take from these lines. */
function pointsIn(lines) {
  return lines
    .map((line) => JSON.parse(line))
    .flatMap((line) =>
      line._aws.CloudWatchMetrics.flatMap(({ Namespace, Metrics, Dimensions }) =>
        Metrics.flatMap(({ Name: MetricName }) =>
          Dimensions.map((names) => ({
            series: seriesOf({ Namespace, MetricName, Dimensions: names.map((Name) => ({ Name, Value: line[Name] })) }),
            value: line[MetricName],
          })),
        ),
      ),
    );
}

/** The alarms whose statistic, over all the lines, is at their threshold or above. Time is left out. */
function reached(lines, among = own.filter((alarm) => !watchesSilence(alarm))) {
  const points = pointsIn(lines);
  return idsOf(
    among.filter((alarm) => {
      const values = points.filter(({ series }) => series === seriesOf(alarm)).map(({ value }) => value);
      const statistic = { Sum: values.reduce((sum, value) => sum + value, 0), Maximum: Math.max(...values) };
      return statistic[alarm.Statistic] >= alarm.Threshold;
    }),
  );
}

const SCHEDULE = 'a scheduled job whose holders die and fail to renew';
const linesOf = {};
const allLines = () => Object.values(linesOf).flat();
const newStage = () => new Stage(functions.CoordinatorHandlerFunction.Environment.Variables[ENV.deployment]);

beforeAll(async () => {
  const faults = Object.entries(FAULTS).map(([name, [, play]]) => [name, play]);
  for (const [name, play] of [...faults, ...Object.entries(NORMAL)]) {
    const stage = newStage();
    await play(stage);
    linesOf[name] = stage.lines;
  }
  const { Variables } = functions.Job.Environment;
  const stage = new Stage(Variables[LEASE_ENV.deployment]);
  await stage.shakySchedule(Variables[LEASE_ENV.name]);
  linesOf[SCHEDULE] = stage.lines;
});

describe("alarms on Closeout's metrics", () => {
  test.each(Object.keys(FAULTS))('%s reaches its own alarms, and no other', (name) => {
    expect(reached(linesOf[name])).toEqual(FAULTS[name][0]);
  });

  test(`${SCHEDULE} reaches its own alarms`, () => {
    expect(reached(linesOf[SCHEDULE])).toEqual(['RunAlarmsChurn', 'RunAlarmsRenewalFailures']);
  });

  test.each(Object.keys(NORMAL))('%s reaches none', (name) => {
    expect(linesOf[name]).not.toEqual([]);
    expect(reached(linesOf[name])).toEqual([]);
  });

  test('every one is reached by what the code emits', () => {
    expect(reached(allLines(), own)).toEqual(idsOf(own));
  });

  test('an idle stack feeds every one that takes silence for a fault', () => {
    const fed = new Set(pointsIn(linesOf['an idle stack']).map(({ series }) => series));
    const hungry = own.filter((alarm) => alarm.TreatMissingData === 'breaching' && !fed.has(seriesOf(alarm)));
    expect(idsOf(hungry)).toEqual(['RunAlarmsNoSuccess']);
  });

  test('a healthy shard does not feed the alarm of a dead one', async () => {
    const stage = newStage();
    await (await stage.owing()).run({ wake: { shard: 0 } });
    expect(reached(stage.lines, own.filter(watchesSilence))).toEqual(['SettlementNotSucceedingsettlement0']);
  });
});

test("alarms on AWS's metrics name the resources that they are about", () => {
  const watched = alarms.filter((alarm) => !own.includes(alarm)).map((alarm) => [alarm.id, seriesOf(alarm)]);
  const depth = (queue) => `AWS/SQS ApproximateNumberOfMessagesVisible QueueName=<${queue}DeadLetters>`;
  const age = (queue) => `AWS/SQS ApproximateAgeOfOldestMessage QueueName=<${queue}Queue>`;
  expect(Object.fromEntries(watched)).toEqual({
    ApiErrors: 'AWS/ApiGateway 5xx ApiId=<ApiHttp>',
    DeadLetterscoordinator: depth('CoordinatorQueue'),
    DeadLettersprimary: depth('PrimaryQueue'),
    DeadLettersderived: depth('DerivedQueue'),
    DeadLettersverify: depth('VerifyQueue'),
    DeadLetterssettlement: depth('Settlement'),
    OffboardingDeadLetters: depth('Offboarding'),
    OffboardingNotQueuedintake: 'AWS/Lambda Errors FunctionName=<OffboardingIntakeFunction>',
    OffboardingNotQueueddropped: 'AWS/Lambda AsyncEventsDropped FunctionName=<OffboardingIntakeFunction>',
    OffboardingNotQueuedrule: 'AWS/Events FailedInvocations RuleName=<OffboardingRule>[1]',
    OffboardingStalled: age('Offboarding'),
    RunAlarmsDeadLetters: depth('Run'),
    QueueStalledprimary: age('Primary'),
    QueueStalledderived: age('Derived'),
    QueueStalledverify: age('Verify'),
    SettlementNotInvoked: 'AWS/Lambda Invocations FunctionName=<SettlementHandlerFunction>',
  });
});

describe.each(alarms.map((alarm) => [alarm.id, alarm]))('%s', (id, alarm) => {
  const runbook = readFileSync('docs/runbook.md', 'utf8');

  test('goes to the topic, and links to its own heading in the runbook, which gives it the same severity', () => {
    const [, severity, anchor] = /^\[(page|ticket)\] .+\nRunbook: \S*docs\/runbook\.md#(\w+)\n/.exec(alarm.description);
    const heading = [...runbook.matchAll(/^### (\w+)$/gm)].find(([, name]) => name.toLowerCase() === anchor)?.[1];
    expect(id).toMatch(new RegExp(`^(RunAlarms)?${heading}`));
    const index = runbook.split('\n').find((line) => line.startsWith('| [') && line.includes(`(#${anchor})`));
    expect(index.split('|')[severity === 'page' ? 1 : 2]).toContain(`[${heading}]`);
    expect(alarm.AlarmActions.map(text)).toEqual([id.startsWith('Run') ? '<RunAlarmTopic>' : '<AlarmTopic>']);
  });

  test('cannot fire for the silence before the stack existed', () => {
    const warmUpSeconds = 60 * (alarm.WarmUpConfiguration?.WarmUpPeriodDurationInMinutes ?? 0);
    const waitsOutItsWindow = warmUpSeconds > alarm.Period * alarm.EvaluationPeriods;
    expect(alarm.TreatMissingData).toBe(waitsOutItsWindow ? 'breaching' : 'notBreaching');
    expect(waitsOutItsWindow || !watchesSilence(alarm)).toBe(true);
  });
});

describe('metrics', () => {
  test('are valid embedded metric format, one to a line, with no dimension for a tenant or a job', () => {
    const distinct = new Map(allLines().map((line) => [line.replace(/\d+/g, '0'), line]));
    for (const line of distinct.values()) {
      expect(line).toMatch(/^\{[^\n]*\}\n$/);
      const { _aws, ...members } = JSON.parse(line);
      expect(String(_aws.Timestamp)).toMatch(/^\d{13}$/);
      expect(_aws).toEqual({
        Timestamp: expect.any(Number),
        CloudWatchMetrics: [
          {
            Namespace: 'Closeout',
            Dimensions: [expect.any(Array)],
            Metrics: [{ Name: expect.any(String), Unit: expect.toBeOneOf(['Count', 'Seconds', 'Milliseconds']) }],
          },
        ],
      });
      const [{ Dimensions, Metrics }] = _aws.CloudWatchMetrics;
      expect(['Deployment', 'Kind', 'Lease', 'Outcome']).toEqual(expect.arrayContaining(Dimensions[0]));
      expect(members).toEqual({
        ...Object.fromEntries(Dimensions[0].map((name) => [name, expect.stringMatching(/^[\w-]{1,1024}$/)])),
        [Metrics[0].Name]: expect.any(Number),
      });
    }
  });

  test('ResourcesRemaining counts what a job in progress has still to erase', async () => {
    const stage = newStage();
    const retain = { for: '7y', approvedBy: 'finance', inaccessibleBecause: 'Only the tax role can read it.' };
    const resources = { a: bucket('a'), b: bucket('b'), c: bucket('c'), kept: bucket('kept', { retain }) };
    const world = stage.deletion({ resources });
    const remaining = async (lost) => {
      world.drop = ({ queue, target }) => queue === 'primary' && lost.includes(target);
      await world.pass(5 * MINUTE);
      return pointsIn(stage.lines).findLast(({ series }) => series.includes('ResourcesRemaining')).value;
    };
    await world.submit('acme');
    expect([await remaining(['b', 'c']), await remaining(['c']), await remaining([])]).toEqual([2, 1, 0]);
  });

  test('the one dashboard shows every alarm of the stack, and only series that are emitted', () => {
    const dashboards = Object.values(propertiesOf(template, 'AWS::CloudWatch::Dashboard'));
    expect(dashboards).toHaveLength(1);
    const [status, ...graphs] = JSON.parse(text(dashboards[0].DashboardBody)).widgets;
    expect(status.properties.alarms).toHaveLength(alarms.filter(({ id }) => !id.startsWith('Run')).length);
    const shown = graphs
      .flatMap(({ properties }) => properties.metrics)
      .filter(([Namespace]) => Namespace === 'Closeout')
      .map(([Namespace, MetricName, ...rest]) => {
        const pairs = rest.filter((part) => typeof part === 'string');
        const Dimensions = pairs.flatMap((Name, at) => (at % 2 ? [] : { Name, Value: pairs[at + 1] }));
        return seriesOf({ Namespace, MetricName, Dimensions });
      });
    const emitted = new Set(pointsIn(allLines()).map(({ series }) => series));
    expect(shown).not.toEqual([]);
    expect(shown.filter((series) => !emitted.has(series))).toEqual([]);
  });
});

test('with restoredTable, the stack keeps its own table and nothing refers to it', () => {
  const restored = synth({ catalog, restoredTable: 'copy' });
  const [ownTable] = Object.keys(restored.findResources('AWS::DynamoDB::Table'));
  expect(Object.keys(template.findResources('AWS::DynamoDB::Table'))).toContain(ownTable);
  expect(JSON.stringify(restored.toJSON()).split(ownTable)).toHaveLength(2);
  expect(allowed(restored, 'ApiHandlerRole', 'dynamodb:PutItem')).toContainEqual(
    expect.stringMatching(/:table\/copy$/),
  );
});
