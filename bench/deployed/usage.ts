import { CloudWatchLogsClient } from '@aws-sdk/client-cloudwatch-logs';
import { unmarshall } from '@aws-sdk/util-dynamodb';
import { readLogs } from '../../cli/local/logs.js';
import { INDEXES } from '../../lib/table/table.js';
import { sizeOf, unitsOf } from '../../test/support/metered-table.js';
import type { Exchange, Stack } from './stack.js';

const KB = 1024;
/** The largest item that one write unit deletes. */
const STORE_ITEM_BYTES = KB;
const FUNCTION = /(Api|Coordinator|Eraser|Verifier|Settlement|Reconciliation)Handler/;

export const functionOf = (worker: { name: string }) => FUNCTION.exec(worker.name)[1];

/** Amounts by name, such as `Eraser|kms Decrypt`: the function that used it, then what was used. */
export class Usage extends Map<string, number> {
  add(name: string, amount = 1) {
    this.set(name, (this.get(name) ?? 0) + amount);
  }

  sum(pattern: RegExp) {
    return [...this].reduce((sum, [name, amount]) => sum + (pattern.test(name) ? amount : 0), 0);
  }

  plus(other: Usage, factor = 1, only = /./) {
    const sum = new Usage(this);
    for (const [name, amount] of other) if (only.test(name)) sum.add(name, amount * factor);
    return sum;
  }
}

/** Works out the control table's read and write units, by partition, from the items in requests and replies. */
export class TableUnits {
  private readonly stored = new Map();

  *of(operation: string, request, reply, committed: boolean): Generator<[string, number]> {
    const read = (partition: string, items, share = 1): [string, number] => {
      const bytes = items.reduce((sum, item) => sum + (item ? sizeOf(unmarshall(item)) : 0), 0);
      return [`read units ${partition}`, share * unitsOf(bytes, 4 * KB)];
    };
    if (operation === 'GetItem') yield read(request.Key.pk.S, [reply.Item]);
    if (operation === 'Query') {
      yield read(request.ExpressionAttributeValues[':v0'].S, reply.Items, request.ConsistentRead ? 1 : 0.5);
    }
    for (const [table, { Keys }] of Object.entries(request.RequestItems ?? {})) {
      for (const { pk, sk } of Keys) {
        yield read(pk.S, [reply.Responses[table].find((item) => item.pk.S === pk.S && item.sk.S === sk.S)]);
      }
    }
    for (const write of request.TransactItems ?? []) yield* this.written(write, committed);
  }

  /** A transaction costs double, even if it is cancelled. An update is taken to keep its item's size and indexes. */
  private *written(write, committed: boolean): Generator<[string, number]> {
    const [{ Item, Key }] = Object.values(write);
    const item = unmarshall(Item ?? Key);
    const id = `${item.pk} ${item.sk}`;
    const before = this.stored.get(id);
    yield [`write units ${item.pk}`, 2 * unitsOf(Math.max(sizeOf(item), sizeOf(before)), KB)];
    if (!committed || !(write.Put || write.Delete)) return;
    const after = write.Put && item;
    this.stored.set(id, after);
    for (const { partition, sort, keysOnly } of Object.values(INDEXES)) {
      const moved = before?.[partition] !== after?.[partition] || before?.[sort] !== after?.[sort];
      for (const entry of moved ? [before, after] : keysOnly ? [] : [after]) {
        if (entry?.[partition]) yield [`write units ${entry[partition]}`, keysOnly ? 1 : unitsOf(sizeOf(entry), KB)];
      }
    }
  }
}

/** Of a request to one of the user's tables, whose items here are all `STORE_ITEM_BYTES`. A filter saves nothing. */
function storeUnits(request, { ScannedCount }): [string, number][] {
  const deletes = Object.values(request.RequestItems ?? request.TransactItems ?? {}).flat().length;
  if (ScannedCount === undefined) return [['write units', deletes * (request.TransactItems ? 2 : 1)]];
  return [['read units', unitsOf(ScannedCount * STORE_ITEM_BYTES, 4 * KB) / (request.ConsistentRead ? 1 : 2)]];
}

/** Counts all that the stack's functions use, from the proxy and from their logs. */
export class Meter {
  private readonly calls = new Usage();
  private readonly units = new TableUnits();

  constructor(private readonly stack: Stack) {
    stack.watch((exchange) => this.count(exchange));
  }

  private count({ call: { service, operation, worker, body, path }, reply }: Exchange) {
    const user = functionOf(worker);
    this.calls.add(`${user}|${service} ${operation}`);
    if (service === 'events') this.calls.add(`${user}|events published`, JSON.parse(String(body)).Entries.length);
    if (service === 's3' && operation.startsWith('GET')) {
      this.calls.add(`${user}|store ${/[?&](versions|uploads)\b/.test(path) ? 'listings' : 'settings read'}`);
    }
    if (service !== 'dynamodb') return;
    const [request, answer] = [body, reply.body].map((json) => JSON.parse(String(json)));
    if (!body.includes(this.stack.tableName)) {
      for (const [name, units] of storeUnits(request, answer)) this.calls.add(`${user}|store ${name}`, units);
      return;
    }
    for (const [name, units] of this.units.of(operation, request, answer, reply.status === 200)) {
      this.calls.add(`${user}|${name}`, units);
    }
  }

  private async soFar() {
    await this.stack.quiet();
    const usage = new Usage(this.calls);
    for (const { group, message } of await readLogs(new CloudWatchLogsClient({}))) {
      const user = FUNCTION.exec(group)?.[1];
      if (!user) continue;
      usage.add(`${user}|log bytes`, Buffer.byteLength(message));
      const [, ms, mb] = /^REPORT .*Billed Duration: (\d+) ms\s+Memory Size: (\d+)/.exec(message) ?? [];
      if (ms) {
        usage.add(`${user}|invocations`);
        usage.add(`${user}|seconds`, Number(ms) / 1000);
        usage.add(`${user}|GB-seconds`, (Number(ms) / 1000) * (Number(mb) / KB));
      } else if (message.startsWith('{"_aws"')) {
        const line = JSON.parse(message);
        const [{ Metrics, Dimensions }] = line._aws.CloudWatchMetrics;
        usage.add(`metric ${Metrics[0].Name} ${Dimensions[0].map((name) => line[name])}`);
      }
    }
    return usage;
  }

  async during(work: () => Promise<unknown>) {
    const before = await this.soFar();
    await work();
    return (await this.soFar()).plus(before, -1);
  }
}
