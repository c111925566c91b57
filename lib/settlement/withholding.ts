import type { Item } from '../table/table.js';
import { openPeriodOf } from './booking.js';
import { couldLeaveDebt } from './figures.js';
import { bookingPeriod } from './periods.js';
import { END_OF_TIME, lineRange, type Range } from './records.js';
import type { LedgerSession } from './session.js';
import { add, readAmount, type Sum } from './totals.js';
import { sumWindows } from './windows.js';

/**
 * Whether paying for `lines` could leave a closing tenant with a debt: an account is negative in all, or in the periods
 * that follow, or cannot be read. Money that has left cannot be set against a debt.
 */
export async function mustWithhold(session: LedgerSession, lines: Range): Promise<boolean> {
  const { round, setAside, statedThrough = '' } = session.head;
  if (Object.keys(setAside).length > 0) return true;
  const read = (line: Item, accountKey: string): Sum | undefined => {
    const sum = readAmount(line, accountKey);
    // The first accounts' lines may be in their balances already.
    if (line.sk <= lines.to) return accountKey > statedThrough ? sum : undefined;
    return sum === 'unreadable' ? sum : { ...sum, later: sum.amount };
  };
  const unstated = { from: lines.from, to: lineRange(round, 0, END_OF_TIME).to };
  const scan = { purpose: `debts ${statedThrough}`, lines: unstated, after: '', everyBalance: true, read };
  for await (const { accounts } of sumWindows(session, scan)) {
    const sums = accounts.flatMap(({ carry, net }) => (net ? add(carry, net) : (carry ?? [])));
    if (sums.some((sum) => sum === 'unreadable' || couldLeaveDebt(sum))) return true;
  }
  return false;
}

/** After a cancel, opens the next period, so that what was withheld is paid even if no entry comes. */
export async function scheduleWithheld(session: LedgerSession): Promise<void> {
  const { head, deps } = session;
  if (!head.withheld || session.isClosing) return;
  const period = openPeriodOf(head, bookingPeriod(0, head.sealedThrough, deps.policy));
  const [stored] = await session.getMany([{ pk: period.pk, sk: period.sk }]);
  if (!stored) await session.commit(head, [{ put: period }]);
}
