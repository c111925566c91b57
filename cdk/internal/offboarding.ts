import { Duration, Fn, RemovalPolicy, Stack } from 'aws-cdk-lib';
import { Metric } from 'aws-cdk-lib/aws-cloudwatch';
import { type EventPattern, type IEventBus, Rule } from 'aws-cdk-lib/aws-events';
import { LambdaFunction as LambdaTarget } from 'aws-cdk-lib/aws-events-targets';
import { Key } from 'aws-cdk-lib/aws-kms';
import type { Function as LambdaFunction } from 'aws-cdk-lib/aws-lambda';
import { SqsEventSource } from 'aws-cdk-lib/aws-lambda-event-sources';
import { type IQueue, Queue } from 'aws-cdk-lib/aws-sqs';
import { Construct } from 'constructs';
import type { Catalog } from '../../lib/catalog/catalog.js';
import { MINUTE, SECOND } from '../../lib/core/duration.js';
import { ENV } from '../../lib/core/environment.js';
import { INTAKE_VARIABLE, type IntakeSettings } from '../../lib/deletion/commands/intake.js';
import {
  type EventPaths,
  OFFBOARDING_VARIABLE,
  type OffboardingSettings,
} from '../../lib/deletion/commands/offboarding.js';
import type { Alarms } from './alarms/alarms.js';
import { STEP_MS, whenAny, whenNotEmpty, whenStays } from './alarms/triggers.js';
import { BundledFunction } from './bundled-function.js';
import type { Platform } from './platform.js';

export interface OffboardingOptions extends EventPaths {
  /**
   * Whoever may put such an event on this bus can close any tenant.
   * @default - the account's default bus
   */
  readonly eventBus?: IEventBus;
  /** It must name `source` and `detailType`. */
  readonly eventPattern: EventPattern;
}

const PATH = /^\$\.detail(\.[\w-]+)+$/;
const EVENT_TIME = '$.time';
const STALLED_SECONDS = (30 * MINUTE) / SECOND;

function problemsOf(options: OffboardingOptions): string[] {
  const { eventPattern, tenantIdPath, generationPath, receivedAtPath, aliasPaths = {} } = options;
  const optional = [generationPath, receivedAtPath === EVENT_TIME ? undefined : receivedAtPath];
  const paths = [tenantIdPath, ...optional.filter((path) => path !== undefined), ...Object.values(aliasPaths)];
  return [
    ...(eventPattern?.source?.length && eventPattern.detailType?.length
      ? []
      : ['eventPattern must name both source and detailType, or other events would close tenants.']),
    ...paths
      .filter((path) => !PATH.test(path))
      .map((path) => `${JSON.stringify(path)} is not a path such as $.detail.tenantId.`),
  ];
}

/** The default bus is no dimension of a rule's metrics. */
function failedInvocations(rule: Rule, eventBus: IEventBus | undefined): Metric {
  const isCustom = eventBus !== undefined && eventBus.eventBusName !== 'default';
  // A rule's reference on a custom bus is `bus|rule`, but its ARN always ends with its name.
  const RuleName = Fn.select(isCustom ? 2 : 1, Fn.split('/', rule.ruleArn));
  const dimensionsMap = { RuleName, ...(isCustom && { EventBusName: eventBus.eventBusName }) };
  return new Metric({ namespace: 'AWS/Events', metricName: 'FailedInvocations', dimensionsMap });
}

/** Starts a deletion for each of the product's own events that a pattern matches. */
export class Offboarding extends Construct {
  readonly queues: { readonly queue: IQueue; readonly deadLetters: IQueue };
  private readonly function: LambdaFunction;
  private readonly aliases: readonly string[];

  constructor(
    scope: Construct,
    id: string,
    { deployment, state, queues, logs, environment }: Platform,
    alarms: Alarms,
    options: OffboardingOptions,
  ) {
    super(scope, id);
    const problems = problemsOf(options);
    if (problems.length > 0) throw new Error(problems.map((problem) => `${this.node.path}: ${problem}`).join('\n'));
    const { eventBus, eventPattern, ...paths } = options;

    // Until it has a job, an event is the only record of which tenant to close, so it waits sealed under this key.
    const key = new Key(this, 'Key', {
      description: `Closeout ${deployment}: encrypts offboarding events that have no job yet.`,
      enableKeyRotation: true,
      removalPolicy: RemovalPolicy.DESTROY,
    });
    const encrypted = { encryptionMasterKey: key, enforceSSL: true };
    const deadLetters = new Queue(this, 'DeadLetters', { ...encrypted, retentionPeriod: Duration.days(14) });
    const queue = new Queue(this, 'Queue', {
      ...encrypted,
      // An hour of retries.
      visibilityTimeout: Duration.minutes(3),
      deadLetterQueue: { queue: deadLetters, maxReceiveCount: 20 },
    });

    const { keyArn } = key;
    const intakeSettings: IntakeSettings = { keyArn, queueUrl: queue.queueUrl };
    const intake = new BundledFunction(this, 'Intake', {
      bundle: 'offboarding-intake',
      description: 'Closeout: seals each offboarding event and queues it',
      // It retries for as long as it may run.
      timeout: Duration.minutes(15),
      logs,
      environment: { [INTAKE_VARIABLE]: Stack.of(this).toJsonString(intakeSettings) },
    });
    queue.grant(intake.role, 'sqs:SendMessage');
    key.grant(intake.role, 'kms:GenerateDataKey', 'kms:Decrypt');
    // Neither the rule nor the function has a dead-letter queue, since AWS would put the raw event there.
    const rule = new Rule(this, 'Rule', { eventBus, eventPattern, targets: [new LambdaTarget(intake.function)] });
    const { ruleArn } = rule;

    const settings: OffboardingSettings = { ...paths, ruleArn, keyArn, deadLetterUrl: deadLetters.queueUrl };
    const { role, function: handler } = new BundledFunction(this, 'Handler', {
      bundle: 'offboarding',
      description: 'Closeout: starts a deletion for each offboarding event',
      timeout: Duration.seconds(30),
      events: [new SqsEventSource(queue, { batchSize: 1, maxConcurrency: 2 })],
      logs,
      environment: { ...environment, [OFFBOARDING_VARIABLE]: Stack.of(this).toJsonString(settings) },
    });
    this.function = handler;
    this.queues = { queue, deadLetters };
    this.aliases = Object.keys(paths.aliasPaths ?? {});
    state.grantTable(role, 'offboarding');
    state.referenceKey.grant(role, 'kms:GenerateMac');
    state.dataKey.grant(role, 'kms:GenerateDataKey', 'kms:Decrypt');
    queues.coordinator.queue.grantSendMessages(role);
    deadLetters.grant(role, 'sqs:SendMessage');
    key.grant(role, 'kms:GenerateDataKey', 'kms:Decrypt');

    alarms.page(
      'OffboardingDeadLetters',
      whenNotEmpty(deadLetters),
      `An offboarding event started no deletion. It is kept for up to 14 days in ${deadLetters.queueUrl} and its source queue is ${queue.queueArn}`,
    );
    alarms.page(
      'OffboardingNotQueued-intake',
      whenAny(intake.function.metricErrors()),
      `An offboarding event could not be queued, and may be dropped. Read the log of ${intake.function.functionName}`,
    );
    alarms.page(
      'OffboardingNotQueued-dropped',
      whenAny(intake.function.metric('AsyncEventsDropped')),
      `Lambda dropped an offboarding event. Send it again. Read the log of ${intake.function.functionName}`,
    );
    alarms.page(
      'OffboardingNotQueued-rule',
      whenAny(failedInvocations(rule, eventBus)),
      `EventBridge could not deliver an offboarding event to ${intake.function.functionName}. Send it again.`,
    );
    alarms.ticket(
      'OffboardingStalled',
      whenStays(queue.metricApproximateAgeOfOldestMessage(), STALLED_SECONDS, STEP_MS),
      `An offboarding event has waited for 30 minutes. Read the log of ${handler.functionName}`,
    );
  }

  useCatalog(catalog: Catalog, version: string): void {
    const missing = catalog.aliases.find((name) => !this.aliases.includes(name));
    if (missing) throw new Error(`${this.node.path}: aliasPaths.${missing} is required, because the catalog uses it.`);
    this.function.addEnvironment(ENV.catalogVersion, version);
  }
}
