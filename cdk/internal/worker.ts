import { type IRole, Role } from 'aws-cdk-lib/aws-iam';
import { type Function as LambdaFunction, RecursiveLoop } from 'aws-cdk-lib/aws-lambda';
import { SqsEventSource } from 'aws-cdk-lib/aws-lambda-event-sources';
import { Construct } from 'constructs';
import { ENV } from '../../lib/core/environment.js';
import type { WorkQueue } from '../../lib/core/ports.js';
import { BundledFunction } from './bundled-function.js';
import type { Network } from './network.js';
import type { Platform } from './platform.js';
import { CONSUMER_TIMEOUT } from './queues.js';

/**
 * Lambda gives CPU in proportion to memory, and this buys one whole core, which is all that Node can use. Signing,
 * parsing and searching take about 3 s of CPU for 100,000 items, and 512 MB would give a worker under a third of a core.
 */
const ONE_CPU_MB = 1769;

export interface WorkerProps {
  readonly bundle: 'eraser' | 'verifier';
  readonly reads: readonly WorkQueue[];
  readonly maxConcurrency: number;
  readonly network: Network;
}

/** The eraser or the verifier. Its own role reaches no store: it assumes another, narrowed by a session policy. */
export class Worker extends Construct {
  readonly function: LambdaFunction;
  readonly role: IRole;
  readonly storeRole: IRole;

  constructor(
    scope: Construct,
    id: string,
    platform: Platform,
    { bundle, reads, maxConcurrency, network }: WorkerProps,
  ) {
    super(scope, id);
    const { state, queues, logs, environment } = platform;
    const { role, function: handler } = new BundledFunction(this, 'Handler', {
      bundle,
      description: `Closeout: the ${bundle}`,
      timeout: CONSUMER_TIMEOUT,
      memorySize: ONE_CPU_MB,
      // A long task queues its own next page, far more often than the 16 times that Lambda allows.
      recursiveLoop: RecursiveLoop.ALLOW,
      events: reads.map(
        (name) =>
          new SqsEventSource(queues[name].queue, { batchSize: 1, maxConcurrency, reportBatchItemFailures: true }),
      ),
      logs,
      environment,
      ...network.placement,
    });
    network.grantNetworkAccess(role);
    state.grantTable(role, bundle);
    state.referenceKey.grant(role, 'kms:GenerateMac');
    state.dataKey.grant(role, 'kms:Decrypt');
    for (const name of [...reads, 'coordinator' as const]) queues[name].queue.grantSendMessages(role);

    this.function = handler;
    this.role = role;
    this.storeRole = new Role(this, 'StoreRole', { assumedBy: role });
    this.storeRole.grantAssumeRole(role);
    handler.addEnvironment(ENV.storeRole, this.storeRole.roleArn);
    // The runtime ships Amazon's CAs, those of RDS among them, but since Node 20 trusts them only if told to.
    handler.addEnvironment('NODE_EXTRA_CA_CERTS', '/var/runtime/ca-cert.pem');
  }
}
