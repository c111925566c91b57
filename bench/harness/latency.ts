import { setTimeout } from 'node:timers/promises';
import { forgetUserAwsSettings } from '../../cli/local/clients.js';
import { startEmulator } from '../../cli/local/emulator.js';
import { type Call, type Hook, type Reply, startAwsProxy } from '../../test/support/aws-proxy.js';

export const MODEL = { requestMs: 20, listedMs: 0.1, deletedMs: 1 };

const occurrences = (body, pattern) => String(body).match(pattern)?.length ?? 0;

/** How many keys a call listed and deleted, in S3 or DynamoDB. */
export function keysOf({ service, operation, body }: Call, reply: Reply) {
  const keys = { listed: 0, deleted: 0 };
  if (reply.status >= 300) return keys;
  if (service === 's3' && operation === 'POST delete') keys.deleted = occurrences(body, /<Object>/g);
  else if (service === 's3' && /^delete/i.test(operation)) keys.deleted = 1;
  else if (service === 's3')
    keys.listed = occurrences(reply.body, /<(Version|DeleteMarker|Contents|Upload|CommonPrefixes)>/g);
  else if (operation === 'Query' || operation === 'Scan') keys.listed = JSON.parse(String(reply.body)).Count;
  else if (operation === 'DeleteItem') keys.deleted = 1;
  else if (operation.endsWith('WriteItem') || operation.endsWith('WriteItems')) {
    keys.deleted = occurrences(body, /"Delete(Request)?":\s*\{\s*"(Key|TableName)"/g);
  }
  return keys;
}

/** The requests that passed the proxy while something ran. */
export class Tally {
  /** By `service operation`. */
  operations: Record<string, { requests: number; listed: number; deleted: number }> = {};

  /** For how long any of them was unanswered. */
  waitedMs = 0;
  private busyUntil = 0;

  /** Requests end in order, so one that began before the last ended adds only the time since. */
  waited(from: number, to: number) {
    this.waitedMs += to - Math.max(from, this.busyUntil);
    this.busyUntil = to;
  }

  add({ service, operation }: Call, { listed, deleted }) {
    const name = `${service} ${operation}`;
    this.operations[name] ??= { requests: 0, listed: 0, deleted: 0 };
    const sums = this.operations[name];
    sums.requests++;
    sums.listed += listed;
    sums.deleted += deleted;
  }

  /** Over the operations whose names begin with `start`, such as `s3` or `dynamodb Query`. */
  sum(what: 'requests' | 'listed' | 'deleted', start = '') {
    const matching = Object.entries(this.operations).filter(([name]) => name.startsWith(start));
    return matching.reduce((sum, [, sums]) => sum + sums[what], 0);
  }
}

/**
 * A new emulator at `direct`, and at `endpoint` the proxy that counts its requests and adds the modelled latency.
 * Clients made from now on in this process go to `direct` unless told otherwise, which suits seeding and checking.
 */
export async function startModelledAws(entry?: string[]) {
  const emulator = await startEmulator(console.error, undefined, entry);
  forgetUserAwsSettings(emulator.endpoint);
  const tallies = new Set<Tally>();
  const proxy = await startAwsProxy(emulator.endpoint, async (call, forward) => {
    const began = performance.now();
    const reply = await aws.hook(call, forward);
    if (!reply) return undefined;
    const keys = keysOf(call, reply);
    for (const tally of tallies) tally.add(call, keys);
    await setTimeout(aws.slowdown * (MODEL.requestMs + keys.listed * MODEL.listedMs + keys.deleted * MODEL.deletedMs));
    for (const tally of tallies) tally.waited(began, performance.now());
    return reply;
  });
  const aws = {
    direct: emulator.endpoint,
    endpoint: proxy.endpoint,
    /** Multiplies every modelled latency. */
    slowdown: 1,
    /** Replace it to watch, hold or throttle calls. */
    hook: ((_call, forward) => forward()) as Hook,
    async measure<Result>(work: () => Promise<Result>, tally = new Tally()) {
      tallies.add(tally);
      const started = performance.now();
      const result = await work().finally(() => tallies.delete(tally));
      return { ms: performance.now() - started, tally, result };
    },
    async stop() {
      await proxy.stop();
      await emulator.stop();
    },
  };
  return aws;
}

export type ModelledAws = Awaited<ReturnType<typeof startModelledAws>>;

export async function withModelledAws<Result>(work: (aws: ModelledAws) => Promise<Result>, entry?: string[]) {
  const aws = await startModelledAws(entry);
  return work(aws).finally(aws.stop);
}
