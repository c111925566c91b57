import { APPROVE_ABOVE, EPOCH, HOUR, MINUTE } from '../units.js';

/** A tick that finds a dead leader's lease alive, the next tick, and its watch. */
const RUN_MS = 2.5 * MINUTE;
const LONGEST_BACKOFF_MS = 4 * HOUR;
const RESULTS = ['paid', 'failed', 'returned', 'declined'];

const withoutTtl = ({ ttl: _, ...record }) => JSON.stringify(record);

/**
 * P2. It keeps its own books, from the entries that were sent and the money that moved. An entry is booked at most
 * once, and has been if it was acknowledged. A statement agrees with those books and never changes. A payout is paid at
 * most once, to its payee, and never both kept and reversed. A large one waits for approval. Erasing starts only with nothing owed, and a restored
 * table pays nothing.
 */
export class MoneyChecker {
  entries = new Map();
  accounts = new Map();
  payouts = new Map();
  /** The payouts that somebody has asked to approve. */
  approved = new Set();
  /** When a payout was last seen to have no result. */
  unresolvedAt = 0;

  constructor(sim) {
    this.sim = sim;
  }

  fail(message) {
    this.sim.violate('P2', message);
  }

  offered(entries) {
    for (const entry of entries) this.entries.set(entry.entryId, { ...entry, booked: false });
  }

  acknowledged(entries) {
    for (const { entryId } of entries) {
      if (!this.entries.get(entryId).booked) this.fail(`${entryId} was acknowledged, and is not in the ledger.`);
    }
  }

  accountOf({ sealedPayee, currency }) {
    const { tenantId, account } = this.sim.keys.reveal(sealedPayee);
    const name = `${tenantId} ${account} ${currency}`;
    if (!this.accounts.has(name)) this.accounts.set(name, { name, tenantId, carry: 0n, unstated: [], stated: [] });
    return this.accounts.get(name);
  }

  committed(changes) {
    for (const { before, after } of changes) {
      const { sk } = after ?? before;
      if (!sk.startsWith('LINE#') && !sk.startsWith('STATEMENT#')) continue;
      if (before && (!after || withoutTtl(before) !== withoutTtl(after))) this.fail(`${sk} was changed.`);
      else if (!before && sk.startsWith('LINE#')) this.booked(after);
      else if (!before) this.stated(after);
    }
    for (const { after } of changes) if (after?.pk.startsWith('PAYOUT#')) this.payoutChanged(after);
  }

  booked(line) {
    const account = this.accountOf(line);
    const amount = BigInt(line.amount);
    if (line.kind === 'entry') {
      const entry = this.entries.get(this.sim.keys.reveal(line.sealedEntryId));
      if (entry.booked) this.fail(`${entry.entryId} was booked twice.`);
      if (amount !== entry.amount || account.name !== `${entry.tenantId} ${entry.account} ${entry.currency}`) {
        this.fail(`${entry.entryId} was booked as ${amount} for ${account.name}.`);
      }
      entry.booked = true;
    } else if (line.kind === 'reversal') {
      const payout = this.payouts.get(line.reverses);
      if (payout.isOut) this.fail(`The payout ${line.reverses} was reversed, though its money has gone.`);
      if (payout.reversed || payout.amount !== amount || payout.account !== account) {
        this.fail(`The payout ${line.reverses} was reversed twice, or wrongly.`);
      }
      payout.reversed = true;
    } else if (amount !== -account.carry || account.unstated.length > 0) {
      this.fail(`A ${line.kind} of ${amount} does not match the debt of ${account.name}.`);
    }
    if (account.stated.some(({ from, to }) => from <= line.sk && line.sk <= to)) {
      this.fail(`A line of ${account.name} was booked into a period that has its statement.`);
    }
    const endsAt = Number(line.sk.split('#')[2]) - EPOCH;
    account.unstated.push({ sk: line.sk, amount, dueAt: Math.max(endsAt, this.sim.time.now) });
  }

  stated(statement) {
    const account = this.accountOf(statement);
    const { lines, payoutId } = statement;
    const counts = ({ sk }) => lines.from <= sk && sk <= lines.to;
    const net = account.unstated.filter(counts).reduce((sum, { amount }) => sum + amount, 0n);
    const amount = BigInt(statement.payout);
    const carryOut = account.carry + net - amount;
    const expected = `${account.carry} + ${net} = ${amount} + ${carryOut}`;
    const actual = `${statement.carryIn} + ${statement.net} = ${amount} + ${statement.carryOut}`;
    if (actual !== expected || amount < 0n || (amount > 0n && carryOut !== 0n)) {
      this.fail(`A statement of ${account.name} says ${actual}, and the books say ${expected}.`);
    }
    account.unstated = account.unstated.filter((line) => !counts(line));
    account.stated.push(lines);
    account.carry = carryOut;
    if (amount > 0n) this.payouts.set(payoutId, { account, amount, payments: 0, isOut: false, reversed: false });
  }

  payoutChanged(record) {
    const payout = this.payouts.get(record.payoutId);
    if (!payout) return this.fail(`The payout ${record.payoutId} has no statement.`);
    const { state, afterClosure } = record;
    if (state === 'paid' && payout.payments === 0) this.fail(`${record.payoutId} is recorded as paid, and was not.`);
    if (payout.reversed !== (['failed', 'returned', 'declined'].includes(state) && !afterClosure)) {
      this.fail(`${record.payoutId} is ${state}, ${payout.reversed ? 'with' : 'without'} a reversal.`);
    }
    const isLarge = record.currency === 'USD' && payout.amount > APPROVE_ABOVE;
    if (isLarge && !['awaiting-approval', 'declined'].includes(state) && !this.approved.has(record.payoutId)) {
      this.fail(`${record.payoutId} is ${state}, and nobody has approved it.`);
    }
    if (state !== payout.record?.state) payout.movedAt = this.sim.time.now;
    payout.record = record;
  }

  paid({ payoutId, tenantId, account, currency, amount }) {
    const payout = this.payouts.get(payoutId);
    if (this.sim.tableIsRestored) {
      return this.fail(
        `${payoutId} was paid ${payout?.payments > 0 ? 'twice, the second time ' : ''}from a restored table.`,
      );
    }
    if (payout?.account.name !== `${tenantId} ${account} ${currency}` || payout.amount !== BigInt(amount)) {
      return this.fail(`A payment of ${amount} to ${tenantId} matches no statement.`);
    }
    if (++payout.payments > 1) this.fail(`${payoutId} was paid twice.`);
    if (payout.reversed) this.fail(`${payoutId} was paid after it had been reversed.`);
    payout.isOut = true;
  }

  returned(payoutId) {
    this.payouts.get(payoutId).isOut = false;
  }

  announced(payoutId) {
    if (this.sim.tableIsRestored) return this.fail(`${payoutId} was announced from a restored table.`);
    const payout = this.payouts.get(payoutId);
    if (payout) payout.announced = true;
  }

  erasingBegins(tenant) {
    for (const { name, tenantId, carry, unstated } of this.accounts.values()) {
      if (tenantId === tenant && (carry !== 0n || unstated.length > 0))
        this.fail(`Erasing began with ${name} unsettled.`);
    }
    for (const { account, record } of this.payouts.values()) {
      if (account.tenantId === tenant && !RESULTS.includes(record.state)) {
        this.fail(`Erasing began while ${record.payoutId} was ${record.state}.`);
      }
    }
  }

  hasRecovered() {
    const { sim } = this;
    let settled = true;
    for (const { name, unstated } of this.accounts.values()) {
      for (const { dueAt } of unstated) {
        settled = false;
        sim.expectWithin(RUN_MS, dueAt, `A line of ${name} has no statement`);
      }
    }
    for (const { record, movedAt, announced } of this.payouts.values()) {
      if (RESULTS.includes(record.state)) continue;
      settled = false;
      this.unresolvedAt = sim.time.now;
      const untouched = record.state === 'queued' || (record.state === 'pending' && !announced);
      sim.expectWithin(RUN_MS + (untouched ? 0 : LONGEST_BACKOFF_MS), movedAt, `${record.payoutId} is ${record.state}`);
    }
    return settled;
  }
}
