import { inBatches } from '../core/batches.js';
import { ABSENT, type Write } from '../table/table.js';
import { figuresOf } from './figures.js';
import type { Head } from './head.js';
import { STATEMENTS_WRITTEN } from './metrics.js';
import { mayHaveBeenPaid } from './payouts/restore.js';
import { savePayout, saveToPay } from './payouts/states.js';
import type { Period } from './periods.js';
import {
  type Account,
  type Balance,
  balanceKey,
  type Payout,
  payoutIdOf,
  payoutKey,
  type Range,
  type Statement,
  statementKey,
} from './records.js';
import { type LedgerSession, WRITES_PER_COMMIT } from './session.js';
import { setAside } from './set-aside.js';
import type { Total } from './totals.js';
import { dropCheckpoint, sumWindows, type Window } from './windows.js';
import { mustWithhold } from './withholding.js';

/** Sealed lines that get one statement for each account. */
export interface SealedLines {
  readonly period: Period;
  readonly lines: Range;
  /** Makes the statements final: every balance is included, and minimums are ignored. */
  readonly jobId?: string;
  /** Goes with the last statement. */
  readonly lastWrite?: Write;
}

type Pass = SealedLines & { readonly withholding: boolean | undefined };

/** A statement, a balance and a payout for each, and room for the last write and the checkpoint. */
const ACCOUNTS_PER_COMMIT = Math.floor((WRITES_PER_COMMIT - 2) / 3);

function statementWrites(
  session: LedgerSession,
  { period, lines, jobId, withholding }: Pass,
  account: Account,
  carried: Total | undefined,
  booked: Total | undefined,
) {
  const { ref, head, deps } = session;
  const [carryIn, net] = [carried?.amount ?? 0n, booked?.amount ?? 0n];
  const owedSince = Math.min(...[carried, booked].flatMap((total) => total?.owedSince ?? []));
  const closing = { currency: account.currency, balance: carryIn + net, isFinal: jobId !== undefined, withholding };
  const { payable, payout, carryOut, needsApproval } = figuresOf(deps.policy, closing);

  const key = statementKey(ref, head.round, period.end, account.accountKey);
  const payoutId = payout > 0n ? payoutIdOf(key) : undefined;
  const statement: Statement = {
    ...key,
    ...account,
    format: 1,
    generation: head.generation,
    period,
    lines,
    carryIn: String(carryIn),
    net: String(net),
    reversed: String(booked?.reversed ?? 0n),
    writtenOff: String(booked?.writtenOff ?? 0n),
    payout: String(payout),
    carryOut: String(carryOut),
    payoutId,
    jobId,
  };
  const writes: Write[] = [{ put: statement, if: ABSENT }];

  if (carryOut !== carryIn) {
    const stored = balanceKey(ref, account.accountKey);
    const balance: Balance = { ...stored, ...account, format: 1, amount: String(carryOut), owedSince };
    writes.push(carryOut === 0n ? { delete: stored } : { put: balance });
  }
  if (!payoutId) return { writes, payouts: [], withheld: payable > 0n };

  const now = deps.clock.now();
  const restated = mayHaveBeenPaid({ owedSince }, deps.restoredAt) || undefined;
  const intent: Omit<Payout, 'state'> = {
    ...payoutKey(payoutId),
    ...account,
    format: 1,
    version: 0,
    payoutId,
    ref,
    generation: head.generation,
    statement: key.sk,
    amount: String(payout),
    needsApproval: needsApproval || undefined,
    createdAt: now,
    owedSince,
    restated,
  };
  const { write, record } = restated
    ? savePayout({ ...intent, state: 'unknown' }, now)
    : saveToPay(intent, deps.policy, now, jobId !== undefined && head.holdsPayouts);
  return { writes: [...writes, write], payouts: [record] };
}

type Accounts = Window['accounts'];

/** Commits one batch of accounts. The last batch settles the period. */
async function commitBatch(session: LedgerSession, pass: Pass, batch: Accounts, isLast: boolean): Promise<void> {
  const { head } = session;
  const unreadable: string[] = [];
  const stated = batch.flatMap(({ accountKey, carry, net }) => {
    if (head.setAside[accountKey]) return [];
    if (carry === 'unreadable' || net === 'unreadable') {
      unreadable.push(accountKey);
      return [];
    }
    const source = net ?? carry;
    if (!source) return [];
    const figures = statementWrites(session, pass, source.account, carry, net);
    // An ordinary statement with no lines is written only to pay what was withheld.
    return net || pass.jobId || figures.payouts.length > 0 ? [figures] : [];
  });

  const payouts = stated.flatMap((each) => each.payouts);
  const withheld = head.withheld || stated.some((each) => each.withheld) || undefined;
  const progress: Partial<Head> = isLast
    ? {
        statedThrough: undefined,
        sealedFinal: undefined,
        settledThrough: pass.period.end,
        withholding: undefined,
        withheld: pass.withholding ? withheld : undefined,
      }
    : { statedThrough: batch.at(-1)?.accountKey ?? head.statedThrough, withholding: pass.withholding, withheld };
  const unresolvedPayouts = head.unresolvedPayouts + payouts.length;
  await session.commit(
    { ...setAside(head, unreadable, pass.lines), ...progress, summing: undefined, unresolvedPayouts },
    [
      ...stated.flatMap((each) => each.writes),
      ...dropCheckpoint(head),
      ...(isLast && pass.lastWrite ? [pass.lastWrite] : []),
    ],
  );
  const queued = payouts.filter(({ state }) => state === 'queued');
  if (pass.jobId) session.finalPayouts.push(...queued.map(({ payoutId }) => payoutId));
  session.deps.metrics.record(STATEMENTS_WRITTEN, stated.length);
}

/** Sums the lines and commits the statements in order of account key, resuming where an earlier run stopped. */
export async function writeStatements(session: LedgerSession, sealed: SealedLines): Promise<void> {
  const { lines, jobId } = sealed;
  const withholding = session.head.withholding ?? (session.isClosing ? await mustWithhold(session, lines) : undefined);
  const everyBalance = jobId !== undefined || session.head.withheld;
  for (let isLast = false; !isLast; ) {
    const { statedThrough: after = '' } = session.head;
    const scan = { purpose: 'statements', lines, after, everyBalance, decided: { withholding } };
    // Each commit moves `statedThrough`, so each window is a scan of its own.
    const window: Window = (await sumWindows(session, scan).next()).value;
    const batches = window.accounts.length > 0 ? inBatches(window.accounts, ACCOUNTS_PER_COMMIT) : [[]];
    for (const batch of batches) {
      isLast = window.isLast && batch === batches.at(-1);
      await commitBatch(session, { ...sealed, withholding }, batch, isLast);
      session.throwIfHandingOff();
    }
  }
}
