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

/** Sends a batch, and then whatever DynamoDB left of it. `send` answers with what was left. */
export async function untilProcessed<Request>(
  batch: Request[],
  send: (requests: Request[]) => Promise<Request[]>,
  { clock, random }: Context,
  signal: AbortSignal,
): Promise<void> {
  for (let attempt = 1, pending = await send(batch); pending.length > 0; pending = await send(pending)) {
    if (attempt === BATCH_ATTEMPTS) throw new Fault('throttled', 'DynamoDB left part of a batch unprocessed.');
    await clock.sleep(backoffMs(BACKOFF, attempt++, random), signal);
  }
}

/** Returns how many it deleted, which is all of them unless erasing was stopped. */
export async function deleteInBatches(
  client: DynamoDBClient,
  table: string,
  keys: readonly WireItem[],
  context: Context,
  abortSignal: AbortSignal,
): Promise<number> {
  let deleted = 0;
  async function send(requests: WriteRequest[]): Promise<WriteRequest[]> {
    const command = new BatchWriteItemCommand({ RequestItems: { [table]: requests } });
    const reply = await client.send(command, { abortSignal }).catch(ifWithheld(undefined));
    const left = Object.values(reply?.UnprocessedItems ?? {}).flat();
    if (reply) deleted += requests.length - left.length;
    return left;
  }
  const requests = keys.map((Key) => ({ DeleteRequest: { Key } }));
  await inParallel(inBatches(requests, BATCH), REQUESTS_IN_FLIGHT, (batch) =>
    untilProcessed(batch, send, context, abortSignal),
  );
  return deleted;
}
