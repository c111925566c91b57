import { expect } from 'vitest';
import { DAY } from '../../lib/core/duration.js';
import { closeLedger, nextGenerationWrites, reopenLedgerWrites } from '../../lib/settlement/closing.js';
import { headKey, readHead } from '../../lib/settlement/head.js';
import { ingest } from '../../lib/settlement/ingest.js';
import { listPayouts } from '../../lib/settlement/payouts/list.js';
import { recordReport } from '../../lib/settlement/payouts/results.js';
import { searchStatements } from '../../lib/settlement/reports/statements.js';
import { runSettlement } from '../../lib/settlement/run.js';
import { tenantKey } from '../../lib/tenants/records.js';
import { createControlTable } from '../support/control-table.js';
import { MemoryTable } from '../support/memory-table.js';
import { testNames, testVault } from '../support/ports.js';
import { testRuntime } from '../support/runtime.js';
import { asFunction } from '../support/table-writes.js';
import { VirtualTime } from '../support/virtual-time.js';
import { Bank } from './bank.js';

export const START = Date.UTC(2030, 0, 1);
export const day = (n) => START + n * DAY;
export const days = (from, to) => `${new Date(day(from)).toISOString()}/${new Date(day(to)).toISOString()}`;

export const TABLES = [
  ['in memory', async () => new MemoryTable()],
  ['on DynamoDB', async () => (await createControlTable()).table],
];

/** A table whose every request passes through `around(method, argument, send)`. */
export function intercepted(table, around) {
  const methods = ['get', 'getMany', 'query', 'transact'];
  return Object.fromEntries(methods.map((name) => [name, (arg) => around(name, arg, () => table[name](arg))]));
}

/** Runs `meanwhile` just before the first transaction that `matches`. */
export function stalling(table, meanwhile, matches = (_writes) => true) {
  let stalled = false;
  return intercepted(table, async (method, writes, send) => {
    if (method === 'transact' && !stalled && matches(writes)) {
      stalled = true;
      await meanwhile();
    }
    return send();
  });
}

export const puts = (prefix) => (writes) => writes.some((write) => write.put?.sk.startsWith(prefix));

/** Settlement on one table. In memory, time is virtual; on DynamoDB it is real, but the date can still be set. */
export class World {
  time = new VirtualTime(START);
  offset = 0;
  entries = 0;
  wakes = [];
  messages = [];
  events = [];
  bank = new Bank(() => this.now());

  constructor(table = new MemoryTable(), policy = {}) {
    this.table = table;
    this.virtual = table instanceof MemoryTable;
    this.policy = { period: '1d', timeZone: 'UTC', retentionMs: 30 * DAY, minimumPayout: {}, shards: 1, ...policy };
    const base = this.virtual ? this.time.clock() : testRuntime().clock;
    const clock = { ...base, now: () => Math.floor(START + this.time.elapsed + this.offset) };
    this.deps = {
      ...testRuntime({ clock }),
      table,
      tableId: async () => 'original',
      names: testNames,
      vault: testVault(),
      queues: { send: async (messages) => void this.messages.push(...messages) },
      events: { publish: async (events) => void this.events.push(...events) },
      openProvider: () => ({ call: async (request) => this.bank.answer(request) }),
      settlement: { wake: async (wake) => void this.wakes.push(wake) },
    };
  }

  /** Only the outermost call drives virtual time. */
  async finish(promise) {
    if (!this.virtual || this.driving) return promise;
    this.driving = true;
    return this.time.run(promise).finally(() => {
      this.driving = false;
    });
  }

  now = () => this.deps.clock.now();

  goTo(instant) {
    this.offset += instant - this.now();
  }

  entry(amount, fields = {}) {
    const defaults = { tenantId: 'acme', account: 'sales', currency: 'USD', effectiveAt: this.now() };
    return { entryId: `entry-${this.entries++}`, ...defaults, amount: BigInt(amount), ...fields };
  }

  book(entries, overrides = {}) {
    return this.finish(ingest(asFunction('api', { ...this.deps, ...overrides }), this.policy, [entries].flat()));
  }

  run({ wake = { shard: 0 }, budget, policy = this.policy, ...overrides } = {}) {
    return this.finish(runSettlement(asFunction('settlement', { ...this.deps, ...overrides }), policy, wake, budget));
  }

  /** Runs every shard at that time. */
  async settle(instant = this.now()) {
    this.goTo(instant);
    for (let shard = 0; shard < this.policy.shards; shard++) await this.run({ wake: { shard } });
  }

  async statements(tenantId = 'acme', generation?) {
    const all = [];
    let next;
    do {
      const page = await searchStatements(this.deps, tenantId, next, generation);
      all.push(...page.statements);
      next = page.next;
    } while (next);
    return all;
  }

  /** Each statement as "carry-in net payout carry-out". */
  async figures(tenantId = 'acme') {
    return (await this.statements(tenantId)).map((s) => `${s.carryIn} ${s.net} ${s.payout} ${s.carryOut}`);
  }

  async commit(writes) {
    expect(await this.table.transact(writes)).toEqual({ status: 'committed' });
  }

  async head(tenantId = 'acme') {
    const ref = await testNames.refOf(tenantId);
    return readHead(ref, await this.table.get(headKey(ref)));
  }

  async freeze(jobId = 'job-1', tenantId = 'acme') {
    const key = tenantKey(await testNames.refOf(tenantId));
    await this.commit([{ update: key, set: { format: 1, version: 1, generation: 1, activeJobId: jobId } }]);
  }

  async ask(jobId = 'job-1', tenantId = 'acme', overrides = {}) {
    const ref = await testNames.refOf(tenantId);
    return this.finish(
      closeLedger(asFunction('coordinator', { ...this.deps, ...overrides }), this.policy, { ref, jobId }),
    );
  }

  async close(jobId = 'job-1', tenantId = 'acme') {
    await this.freeze(jobId, tenantId);
    await this.ask(jobId, tenantId);
    await this.settle();
    return this.ask(jobId, tenantId);
  }

  async cancelWrites(tenantId = 'acme') {
    const ref = await testNames.refOf(tenantId);
    return [
      { update: tenantKey(ref), set: { format: 1, activeJobId: undefined } },
      ...(await reopenLedgerWrites(this.deps, ref)),
    ];
  }

  async cancel(tenantId = 'acme') {
    await this.commit(await this.cancelWrites(tenantId));
  }

  async reopen(generation = 2) {
    const ref = await testNames.refOf('acme');
    const tenant = { update: tenantKey(ref), set: { activeJobId: undefined, generation } };
    await this.commit([tenant, ...(await nextGenerationWrites(this.deps, ref, generation))]);
  }

  async payouts(state?) {
    const all = [];
    let next;
    do {
      const page = await listPayouts(this.deps, { state, next });
      all.push(...page.payouts);
      next = page.next;
    } while (next);
    return all;
  }

  async states() {
    return (await this.payouts()).map(({ state }) => state);
  }

  report({ payoutId }, status, overrides = {}) {
    return this.finish(
      recordReport(asFunction('api', { ...this.deps, ...overrides }), this.policy, {
        payoutId,
        status,
        by: 'operator',
      }),
    );
  }

  async resolvePayouts() {
    for (const payout of await this.payouts('pending')) await this.report(payout, 'paid');
  }

  /** The latest value of a metric. */
  gauge(name) {
    return this.deps.recorded.findLast((metric) => metric.name === name)?.value;
  }

  stored(prefix) {
    return this.table.all().filter(({ pk, sk }) => pk.startsWith(prefix) || sk.startsWith(prefix));
  }

  logged(event) {
    return this.deps.logs.filter((line) => line.event === event);
  }
}
