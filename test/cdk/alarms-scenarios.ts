import { vi } from 'vitest';
import { DAY, HOUR, MINUTE } from '../../lib/core/duration.js';
import { Fault } from '../../lib/core/errors.js';
import { stdoutMetrics } from '../../lib/core/telemetry.js';
import { runTick } from '../../lib/lease/tick.js';
import { World as LeaseWorld } from '../lease/world.js';
import { PROVIDER } from '../settlement/bank.js';
import { Audited } from '../settlement/reconciliation/support.js';
import { day } from '../settlement/support.js';
import { FaultyTable, loseReply } from '../support/faulty-table.js';
import { seededWorld } from '../support/world.js';

export const SHARDS = 2;

/** Runs production code, and keeps the lines that its real metrics writer puts on stdout. */
export class Stage {
  lines = [];

  constructor(public deployment) {}

  listenTo(metrics) {
    metrics.record = (...measurement) => {
      const write = vi.spyOn(process.stdout, 'write').mockImplementation((line) => this.lines.push(line) > 0);
      stdoutMetrics(this.deployment).record(...measurement);
      write.mockRestore();
    };
  }

  deletion(options?) {
    const { world } = seededWorld(options);
    this.listenTo(world.deps.metrics);
    return world;
  }

  async failing(tenants, errorClass) {
    const world = this.deletion();
    world.stores.before = async () => {
      throw new Fault(errorClass, 'down');
    };
    for (let n = 0; n < tenants; n++) await world.submit(`tenant-${n}`);
    await world.pass(5 * MINUTE);
  }

  /** acme is owed 100, and the period has just ended. */
  async owing(policy = {}) {
    const world = new Audited(undefined, { shards: SHARDS, ...policy });
    this.listenTo(world.deps.metrics);
    await world.book(world.entry(100));
    world.goTo(day(1));
    return world;
  }

  async damaged(prefix, fields) {
    const world = await this.owing();
    await world.change(world.stored(prefix)[0], fields);
    await world.settle(day(1) + 2 * HOUR);
  }

  /** Each run of each shard finds a dead holder, and then loses the replies to its renewals while it waits for the provider. */
  async shakyShards() {
    const world = await this.owing({ provider: PROVIDER });
    await world.settle();
    for (const round of [2, 3]) {
      await world.book(Array.from({ length: 8 }, (_, n) => world.entry(1, { tenantId: `tenant-${n}` })));
      world.goTo(day(round));
      for (const lease of world.stored('LEASE#')) await world.change(lease, { holder: 'dead', expiresAt: 0 });
      for (let shard = 0; shard < SHARDS; shard++) {
        const table = Object.assign(new FaultyTable(world.table), {
          query: (query) => world.table.query(query),
          getMany: (keys) => world.table.getMany(keys),
        });
        const call = async (request) => {
          table.once(loseReply);
          await world.time.sleep(4000);
          return world.bank.answer(request);
        };
        await world.run({ wake: { shard }, table, openProvider: () => ({ call }) });
      }
    }
  }

  async shakySchedule(name) {
    const world = new LeaseWorld();
    for (let round = 0; round < 3; round++) {
      await world.crashHolder(undefined, { name });
      const process = world.process();
      this.listenTo(process.metrics);
      const work = () => {
        process.table.once(loseReply);
        return world.time.sleep(5000);
      };
      await world.time.run(runTick(process, { name, handoffs: 0 }, work));
    }
  }
}

const TAPES = { kind: 'declared', covers: ['files'], retention: '1d', approvedBy: 'it', inaccessibleBecause: 'Vault.' };

/** Faults, each with all the alarms on Closeout's own metrics whose thresholds it must reach, silence aside. */
export const FAULTS = {
  'a misspelt tenant': [
    ['JobsBlocked'],
    async (stage) => {
      const world = stage.deletion();
      await world.close('acne');
      await world.pass(MINUTE);
    },
  ],
  'a held job that is not yet due': [
    ['DeadlineAtRisk'],
    async (stage) => {
      const world = stage.deletion({ policy: { deadline: '1mo' } });
      await world.tenant('hold', { holdId: 'case-1' });
      await world.close('acme');
      await world.pass(MINUTE);
    },
  ],
  'a request that was submitted after it was due': [
    ['DeadlineMissed'],
    (stage) => stage.deletion({ policy: { deadline: '1mo' } }).close('acme', { receivedAt: '2029-06-01' }),
  ],
  'one tenant that a store refuses': [['JobsFailed'], (stage) => stage.failing(1, 'access-denied')],
  'a store that refuses everyone': [['JobsFailed', 'StoreDowns3'], (stage) => stage.failing(3, 'access-denied')],
  'a store that is down for everyone': [['StoreDowns3'], (stage) => stage.failing(3, 'unavailable')],
  'too many starts': [
    ['BrakeTripped', 'LeftPaused'],
    async (stage) => {
      const world = stage.deletion({ policy: { maxStartsPerHour: 1 } });
      for (const tenant of ['acme', 'acme-test']) await world.close(tenant);
      await world.pass(MINUTE);
    },
  ],
  'a restored control table': [
    ['BrakeTripped', 'LeftPaused'],
    async (stage) => {
      const world = stage.deletion();
      await world.pass(MINUTE);
      world.tableId = 'copy';
      await world.pass(MINUTE);
    },
  ],
  "an operator's pause": [
    ['LeftPaused'],
    async (stage) => {
      const world = stage.deletion();
      await world.call('POST', '/v1/pause');
      await world.close('acme');
      await world.pass(HOUR);
    },
  ],
  'a coordinator that reads nothing': [
    ['JobsStalled'],
    async (stage) => {
      const world = stage.deletion();
      world.drop = () => true;
      await world.submit('acme');
      await world.pass(20 * MINUTE);
    },
  ],
  'data that comes back': [
    ['DataCameBack'],
    async (stage) => {
      const world = stage.deletion({ policy: { rechecks: ['1h'] } });
      await world.close('acme');
      world.stores.put('files', 'acme/1');
      await world.pass(2 * HOUR);
    },
  ],
  'a backup past its date': [
    ['ExceptionsOverdue'],
    async (stage) => {
      const world = stage.deletion({ exceptions: { tapes: TAPES } });
      await world.close('acme');
      await world.pass(3 * DAY, 10 * MINUTE);
    },
  ],
  'an unreadable line': [['AccountsSetAside'], (stage) => stage.damaged('LINE#', { amount: '1.0' })],
  'an unreadable ledger': [['LedgersFailed', 'SettlementLag'], (stage) => stage.damaged('HEAD', { format: 99 })],
  'a payout that nobody makes': [
    ['PayoutsStuck'],
    async (stage) => {
      const world = await stage.owing();
      for (const later of [1, 5]) await world.settle(day(later));
    },
  ],
  'a payout above approveAbove': [
    ['PayoutsAwaitingApproval'],
    async (stage) => {
      const world = await stage.owing({ approveAbove: { USD: '0' } });
      for (const later of [1, 2]) await world.settle(day(later));
    },
  ],
  'a payout that fails': [
    ['PayoutsReversed'],
    async (stage) => {
      const world = await stage.owing();
      await world.settle();
      await world.report((await world.payouts())[0], 'failed');
    },
  ],
  'a return after closure': [
    ['PayoutsReturnedAfterClosure'],
    async (stage) => {
      const world = await stage.owing({ provider: PROVIDER });
      await world.close();
      await world.report((await world.payouts())[0], 'returned');
      await world.settle();
    },
  ],
  'a provider that contradicts a report': [
    ['PayoutsContradicted'],
    async (stage) => {
      const world = await stage.owing({ provider: PROVIDER });
      const call = async ({ payoutId }) => {
        await world.report({ payoutId }, 'paid');
        return { payoutId, status: 'failed' };
      };
      world.deps.openProvider = () => ({ call });
      await world.settle();
    },
  ],
  'a line that is changed after its statement': [
    ['ReconciliationDiffers'],
    async (stage) => {
      const world = await stage.owing();
      await world.settle();
      await world.change(world.stored('LINE#')[0], { amount: '1' });
      await world.reconcile();
    },
  ],
  'a reconciliation that never ends': [
    ['ReconciliationOverdue'],
    async (stage) => {
      const world = await stage.owing();
      await world.request();
      world.goTo(day(3));
      await world.tick();
    },
  ],
  "settlement's holders dying and failing to renew": [
    ['Churnsettlement0', 'Churnsettlement1', 'RenewalFailuressettlement0', 'RenewalFailuressettlement1'],
    async (stage) => {
      await stage.shakyShards();
      await stage.shakyShards();
    },
  ],
};

/** None of these may reach any threshold. */
export const NORMAL = {
  'an idle stack': async (stage) => {
    await stage.deletion().pass(HOUR);
    const world = new Audited(undefined, { shards: SHARDS });
    stage.listenTo(world.deps.metrics);
    await world.settle();
    await world.tick();
  },
  'a deletion with a grace period, re-checks and a replay': async (stage) => {
    const world = stage.deletion({ policy: { gracePeriod: '1h', deadline: '2h', rechecks: ['1h', '5h'] } });
    const id = await world.submit('acme');
    await world.pass(3 * HOUR);
    await world.act(id, 'replay');
    await world.pass(HOUR);
  },
  'a legal hold': async (stage) => {
    const world = stage.deletion();
    await world.tenant('hold', { holdId: 'case-1' });
    await world.close('acme');
    await world.pass(3 * HOUR);
  },
  'a final payout in its normal course': async (stage) => {
    const world = stage.deletion({ settlement: { period: '1d', retention: '7y' } });
    const entry = { entryId: '1', tenantId: 'acme', account: 'sales', currency: 'USD', amount: '100' };
    await world.call('POST', '/v1/ledger/entries', { entries: [{ ...entry, effectiveAt: '2030-01-01T00:00:00Z' }] });
    const { reason } = await world.close('acme');
    if (reason !== 'payout') throw new Error(`The job does not wait for its payout: ${reason}`);
    await world.pass(3 * HOUR);
    await world.time.run(world.settle());
  },
  'a store that throttles everyone': (stage) => stage.failing(3, 'throttled'),
  'a store that is down for one tenant': (stage) => stage.failing(1, 'unavailable'),
};
