import assert from 'node:assert/strict';
import { setTimeout } from 'node:timers/promises';
import { BatchWriteItemCommand, DynamoDBClient } from '@aws-sdk/client-dynamodb';
import { marshall } from '@aws-sdk/util-dynamodb';
import { inBatches } from '../lib/core/batches.js';
import { inParallel } from '../lib/core/in-parallel.js';
import { DynamoTable } from '../lib/table/dynamo-table.js';
import { Books, sum } from '../test/settlement/reports/support.js';
import { day } from '../test/settlement/support.js';
import { createControlTable } from '../test/support/control-table.js';
import { MemoryTable } from '../test/support/memory-table.js';
import { atMost, type Benchmark, count, duration, medianOf, takeTurns, times } from './harness/figures.js';
import { MODEL, type ModelledAws, withModelledAws } from './harness/latency.js';

const LEDGERS = 1000;

/** Each ledger has an unpaid payout of 100, a carried debt of 30 and an open entry of 7. They are settled in memory. */
async function seed(ledgers: number) {
  const books = new Books(new MemoryTable(100));
  const book = async (amount, fields = {}) => {
    const entries = Array.from({ length: ledgers }, (_, n) =>
      books.entry(amount, { tenantId: `tenant-${n}`, ...fields }),
    );
    for (const batch of inBatches(entries, 100)) await books.book(batch);
  };
  await books.totals();
  await book(100);
  await book(-30, { account: 'fees' });
  await books.settle(day(1));
  await book(7);

  const { client, tableName } = await createControlTable();
  const items = books.table.all().filter(({ pk }) => !pk.startsWith('ENTRY#'));
  await inParallel(inBatches(items, 25), 4, (batch) => {
    const puts = batch.map((item) => ({ PutRequest: { Item: marshall(item) } }));
    return client.send(new BatchWriteItemCommand({ RequestItems: { [tableName]: puts } }));
  });
  return tableName;
}

/** The API runs in this process. Opening a ledger's key counts as a request, and takes as long as one. */
async function reportsOn(aws: ModelledAws, ledgers: number) {
  const books = new Books(new DynamoTable(new DynamoDBClient({ endpoint: aws.endpoint }), await seed(ledgers)));
  const { openKey } = books.deps.vault;
  let keysOpened = 0;
  books.deps.vault.openKey = async (owner, wrapped) => {
    keysOpened++;
    await setTimeout(MODEL.requestMs);
    return openKey(owner, wrapped);
  };
  const measured = (read, column, each) => async () => {
    keysOpened = 0;
    const { ms, tally, result } = await aws.measure(read);
    assert.equal(sum(result.map((row) => row[column])), BigInt(ledgers * each));
    return { ms, requests: tally.sum('requests') + keysOpened };
  };
  return {
    'balances --totals': measured(() => books.totals(), 'owed', 107),
    balances: measured(books.balances, 'due', 30),
    'statements --all': measured(books.exported, 'earned', 70),
  };
}

const benchmark: Benchmark = (settings) =>
  withModelledAws(async (aws) => {
    const ledgers = Math.round(LEDGERS * settings.scale);
    const [many, few] = [await reportsOn(aws, ledgers), await reportsOn(aws, Math.round(ledgers / 10))];
    const rows = [];
    for (const name of Object.keys(many)) {
      const { full, tenth } = await takeTurns(settings, { full: many[name], tenth: few[name] });
      for (const [field, what, format] of [
        ['requests', 'requests', count],
        ['ms', 'time', duration],
      ]) {
        const [large, small] = [full, tenth].map((runs) => medianOf(runs, (run) => run[field]));
        rows.push({
          work: `\`${name}\`: ${what} for ${count(ledgers)} ledgers, from a tenth of them`,
          figure: `${times(large / small)}: ${format(small)} to ${format(large)}`,
          target: atMost(large / small, 12),
        });
      }
    }
    return rows;
  });

export default benchmark;
