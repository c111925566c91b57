import { Fault } from '../core/errors.js';
import { bookingWrites, type Posting } from './booking.js';
import { type Head, withVerdictReset } from './head.js';
import { lineRange, type Range } from './records.js';
import type { LedgerSession } from './session.js';
import type { Sum, Total } from './totals.js';
import { dropCheckpoint, sumWindows, type Window } from './windows.js';

/** With more unreadable accounts than this, the whole ledger fails. The limit also keeps the head small. */
const MAX_SET_ASIDE = 100;

/** The accounts get no statement for `lines`, or for any that follow, until they are restored. */
export function setAside(head: Head, accountKeys: readonly string[], lines: Range): Head {
  const all = { ...head.setAside, ...Object.fromEntries(accountKeys.map((accountKey) => [accountKey, lines.from])) };
  if (Object.keys(all).length > MAX_SET_ASIDE) {
    throw new Fault('refused', `More than ${MAX_SET_ASIDE} accounts of one ledger cannot be read.`);
  }
  return { ...head, setAside: all };
}

/** The sum of the lines that were skipped. Undefined if the account has neither lines nor a balance. */
async function backlogOf(session: LedgerSession, accountKey: string, from: string): Promise<Sum | undefined> {
  const { to } = lineRange(session.head.round, 0, session.head.settledThrough);
  const bounds = { after: accountKey.slice(0, -1), through: accountKey };
  const scan = { purpose: 'backlog', lines: { from, to }, ...bounds, everyBalance: true };
  const { accounts }: Window = (await sumWindows(session, scan).next()).value;
  const { carry, net } = accounts.find((each) => each.accountKey === accountKey) ?? {};
  if (carry === 'unreadable') return carry;
  // The balance is still carried in, so it only names the account here.
  return net ?? (carry && { ...carry, amount: 0n });
}

function postingOf({
  account,
  amount,
  owedSince,
  reversed,
  writtenOff,
}: Total): Omit<Posting, 'kind' | 'lineId' | 'effectiveAt'> {
  return { ...account, amount: String(amount), owedSince, reversed: String(reversed), writtenOff: String(writtenOff) };
}

/** Books the backlog of each account that can be read again, as one late line. */
export async function restoreReadableAccounts(session: LedgerSession): Promise<void> {
  const { ref, deps } = session;
  for (const [accountKey, from] of Object.entries(session.head.setAside)) {
    const backlog = await backlogOf(session, accountKey, from);
    if (backlog === 'unreadable') {
      deps.log.error('settlement.account-set-aside', { ref, accountKey, from });
      // A checkpoint would go on calling the account unreadable after its repair.
      if (session.head.summing)
        await session.commit({ ...session.head, summing: undefined }, dropCheckpoint(session.head));
      continue;
    }
    const { [accountKey]: _restored, ...others } = session.head.setAside;
    const line = { kind: 'restored', lineId: deps.random.id(), effectiveAt: session.head.settledThrough } as const;
    const postings = backlog ? [{ ...line, ...postingOf(backlog) }] : [];
    await session.commit(withVerdictReset({ ...session.head, setAside: others, summing: undefined }), [
      ...bookingWrites(session.head, postings, deps.policy),
      ...dropCheckpoint(session.head),
    ]);
    deps.log.info('settlement.account-restored', { ref, accountKey });
  }
}
