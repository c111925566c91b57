import { BatchWriteItemCommand, type DynamoDBClient, type WriteRequest } from '@aws-sdk/client-dynamodb';
import { backoffMs } from '../../core/backoff.js';
import { inBatches } from '../../core/batches.js';
import { Fault } from '../../core/errors.js';
import { inParallel } from '../../core/in-parallel.js';
import { ifWithheld } from '../shared/permit.js';
import type { Context } from './tables.js';
import type { WireItem } from './values.js';

export const MAX_PAGE = 10_000;
/** An SDK client has 50 sockets. */
export const REQUESTS_IN_FLIGHT = 32;
const BATCH = 25;
const BATCH_ATTEMPTS = 8;
const BACKOFF = { baseMs: 50, capMs: 2000 };

/** Returns how many it deleted, which is all of them unless erasing was stopped. */
export async function deleteInBatches(
  client: DynamoDBClient,
  table: string,
  keys: readonly WireItem[],
  { clock, random }: Context,
  abortSignal: AbortSignal,
): Promise<number> {
  async function deleteBatch(batch: readonly WireItem[]): Promise<number> {
    let pending: WriteRequest[] = batch.map((Key) => ({ DeleteRequest: { Key } }));
    for (let attempt = 1; ; attempt++) {
      const command = new BatchWriteItemCommand({ RequestItems: { [table]: pending } });
      const reply = await client.send(command, { abortSignal }).catch(ifWithheld(undefined));
      if (reply) pending = Object.values(reply.UnprocessedItems ?? {}).flat();
      if (!reply || pending.length === 0) return batch.length - pending.length;
      if (attempt === BATCH_ATTEMPTS) throw new Fault('throttled', 'DynamoDB left deletes unprocessed.');
      await clock.sleep(backoffMs(BACKOFF, attempt, random), abortSignal);
    }
  }
  const counts = await inParallel(inBatches(keys, BATCH), REQUESTS_IN_FLIGHT, deleteBatch);
  return counts.reduce((sum, count) => sum + count, 0);
}
