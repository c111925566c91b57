import { SendMessageCommand, type SQSClient } from '@aws-sdk/client-sqs';
import { inParallel } from '../core/in-parallel.js';
import type { QueueName, Queues, WakeUp } from '../core/ports.js';
import { type Message, messagesFor } from '../tasks/messages.js';

export interface QueueUrls {
  source(queue: QueueName): string;
  deadLetter(queue: QueueName): string;
}

const SENDS_IN_FLIGHT = 16;

/** Sends singly: nearly every step has one message, and a batch can fail inside a 200. */
export class SqsQueues implements Queues {
  private readonly client: SQSClient;
  private readonly urls: QueueUrls;

  constructor(client: SQSClient, urls: QueueUrls) {
    this.client = client;
    this.urls = urls;
  }

  send(wakeUps: readonly WakeUp[]): Promise<void> {
    return this.sendTo(this.urls.source, messagesFor(wakeUps));
  }

  deadLetter(wakeUps: readonly WakeUp[]): Promise<void> {
    return this.sendTo(this.urls.deadLetter, wakeUps);
  }

  private async sendTo(urlOf: (queue: QueueName) => string, messages: readonly Message[]): Promise<void> {
    await inParallel(messages, SENDS_IN_FLIGHT, ({ queue, jobId, target, others, delayMs = 0 }) =>
      this.client.send(
        new SendMessageCommand({
          QueueUrl: urlOf(queue),
          MessageBody: JSON.stringify({ jobId, target, others }),
          DelaySeconds: Math.max(0, Math.ceil(delayMs / 1000)),
          // On a standard queue this only keeps one job's backlog from starving the others.
          MessageGroupId: jobId,
        }),
      ),
    );
  }
}
