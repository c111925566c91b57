import { Fault } from '../core/errors.js';
import type { Queues } from '../core/ports.js';
import { expiresAt, readRecord } from '../table/records.js';
import { type Key, TTL_ATTRIBUTE, type Write } from '../table/table.js';
import { type BlockReason, type Head, headKey } from './head.js';
import { hasPayoutAwaitingApproval } from './payouts/unpaid.js';
import {
  BALANCES,
  END_OF_TIME,
  ledgerKey,
  ledgerPartition,
  lineRange,
  type OpenPeriod,
  openPeriods,
  payoutKey,
} from './records.js';
import { type LedgerSession, WRITES_PER_COMMIT } from './session.js';
import { writeStatements } from './statements.js';
import { CurrencyTotals, readAmount } from './totals.js';

/** Each may be a statement, which brings its payout. */
const RECORDS_PER_EXPIRY = Math.floor(WRITES_PER_COMMIT / 2);

/** Writes the statements of a round that has been sealed, if there is one. */
export async function finishSealedRound(session: LedgerSession): Promise<void> {
  const { sealedFinal, round, settledThrough, jobId } = session.head;
  if (!sealedFinal) return;
  for (;;) {
    const periods = await session.take(WRITES_PER_COMMIT, openPeriods(session.ref, round - 1, END_OF_TIME));
    if (periods.length === 0) break;
    const deletions = periods.map(({ sk }): Write => ({ delete: ledgerKey(session.ref, sk) }));
    await session.commit(session.head, deletions);
    session.throwIfHandingOff();
  }
  await writeStatements(session, {
    period: sealedFinal.period,
    lines: lineRange(round - 1, settledThrough + 1, END_OF_TIME),
    // If the job was cancelled after the seal, the lines must still be settled, but as an ordinary statement.
    jobId: jobId === sealedFinal.jobId ? jobId : undefined,
  });
}

async function balancesOf(session: LedgerSession): Promise<CurrencyTotals> {
  const totals = new CurrencyTotals();
  for await (const item of session.items({ partition: ledgerPartition(session.ref), sort: { prefix: BALANCES } })) {
    const balance = readAmount(item, item.sk.slice(BALANCES.length));
    if (balance !== 'unreadable') totals.add(balance);
    else if (!session.head.setAside[item.sk.slice(BALANCES.length)])
      throw new Fault('refused', 'A balance cannot be read.');
  }
  return totals;
}

function blockReasonOf({ setAside, unresolvedPayouts }: Head, balances: CurrencyTotals): BlockReason | undefined {
  if (Object.keys(setAside).length > 0) return 'set-aside';
  // safeguard: debt-block
  if (balances.has('debt')) return 'debt';
  return unresolvedPayouts > 0 ? 'payout' : undefined;
}

/** Gives a closing ledger a final statement, if anything is unstated, and then a verdict. */
export async function finalizeLedger(session: LedgerSession, jobId: string): Promise<void> {
  const { head, ref, deps } = session;
  const now = deps.clock.now();
  const [stored] = await session.take(1, openPeriods(ref, head.round, END_OF_TIME));
  const oldest = readRecord<OpenPeriod>(stored, 1);
  if (oldest || head.finalJobId !== jobId) {
    const end = Math.max(now, head.sealedThrough);
    const start = Math.max(head.settledThrough, Math.min(oldest?.start ?? 0, end));
    const sealedFinal = { jobId, period: { start, end } };
    await session.commit({ ...head, round: head.round + 1, sealedThrough: end, sealedFinal, finalJobId: jobId });
    await finishSealedRound(session);
    // Entries taken meanwhile have changed the head, so the verdict's commit fails if there are any.
  }

  const balances = await balancesOf(session);
  const blocked = blockReasonOf(session.head, balances);
  if (blocked !== 'set-aside' && balances.has('credit') && !balances.has('debt')) {
    // What a credit was withheld for has gone without leaving a line, so the next run writes a further final statement.
    return session.commit({ ...session.head, finalJobId: undefined });
  }
  // The provider is asked first, so that a payout which takes a second does not stop the job and page its owner.
  if (blocked === 'payout' && session.finalPayouts.length > 0) return;
  const awaitsApproval =
    blocked === 'payout' && (await hasPayoutAwaitingApproval(deps.table, deps.policy, session.head));
  const verdict = awaitsApproval ? 'approval' : blocked;
  const keptUntil = Math.max(now + deps.policy.retentionMs, head.keptUntil ?? 0);
  await session.commit({
    ...session.head,
    writtenOffThrough: undefined,
    balances: blocked === 'debt' ? balances.list() : undefined,
    ...(verdict ? { state: verdict, notifyPending: true } : { state: 'expiring', keptUntil }),
  });
}

/**
 * Gives every record but the head its TTL. Nothing has one earlier, and here every line is in a statement and every
 * payout is resolved, so expiry cannot take money with it.
 */
export async function expire(session: LedgerSession, keptUntil: number): Promise<void> {
  const { ref } = session;
  while (session.head.state === 'expiring') {
    const { expiredThrough } = session.head;
    const after = expiredThrough === undefined ? undefined : ledgerKey(ref, expiredThrough);
    const items = await session.take(RECORDS_PER_EXPIRY, { partition: ledgerPartition(ref), after });
    const keys = items
      // Records from an earlier closure keep the date that its certificate gave.
      .filter((item) => item.sk !== headKey(ref).sk && item[TTL_ATTRIBUTE] === undefined)
      .flatMap(({ sk, payoutId }): Key[] => [
        ledgerKey(ref, sk),
        ...(typeof payoutId === 'string' ? [payoutKey(payoutId)] : []),
      ]);
    const progress =
      items.length === RECORDS_PER_EXPIRY
        ? { expiredThrough: items.at(-1)?.sk }
        : ({ expiredThrough: undefined, state: 'closed', notifyPending: true } as const);
    const writes = keys.map((key): Write => ({ update: key, set: expiresAt(keptUntil) }));
    await session.commit({ ...session.head, ...progress }, writes);
    session.throwIfHandingOff();
  }
}

/** The head stays due until the message has gone, so a lost message is sent again. */
export async function notifyJob(session: LedgerSession, queues: Queues, jobId: string): Promise<void> {
  await queues.send([{ queue: 'coordinator', jobId }]);
  session.deps.log.info('settlement.verdict', { ref: session.ref, jobId, state: session.head.state });
  await session.commit({ ...session.head, notifyPending: undefined });
}
