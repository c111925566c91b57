import { isoTime } from '../../core/clock.js';
import type { TenantRef } from '../../core/ports.js';
import type { SettlementPolicy } from '../../core/settlement-policy.js';
import { withBatchedGets } from '../../table/batched.js';
import { readRecord } from '../../table/records.js';
import { queryAll } from '../../table/table.js';
import { readTenant, tenantKey } from '../../tenants/records.js';
import { couldLeaveDebt, figuresOf } from '../figures.js';
import type { Head } from '../head.js';
import { openLedgerKey, payeeOf } from '../payouts/payees.js';
import { bookingPeriod, periodOf } from '../periods.js';
import { type Account, END_OF_TIME, type OpenPeriod, openPeriods, type Payee } from '../records.js';
import { type AccountPosition, unstatedOf } from './accounts.js';
import { countUnreadable, isUnreadable, type ReadableAccount, steadyReader } from './steady.js';
import { Allowance, FIRST_LEDGER, type ReportDeps, type WalkPosition, walkLedgers } from './walk.js';

export type PreviewRow = Payee & {
  readonly currency: string;
  /** When its statement is due. */
  readonly at: string;
  /** What would be paid. */
  readonly amount: string;
  /** What would not, because the tenant is closing and may have a debt. */
  readonly withheld: string;
  readonly needsApproval: boolean;
  readonly final: boolean;
};

/** One writing of statements, for the unstated lines of periods that end by `through`. */
type Close = { readonly at: number; readonly through: number; readonly isFinal: boolean };
type Foreseen = Omit<PreviewRow, keyof Payee | 'currency'> & { readonly account: Account };

/** With the longest names, about this many rows fill a reply. */
const ACCOUNTS_PER_PART = 1000;

/** The end of the last period that has begun. After a change of `period`, that can be one of the old calendar. */
async function horizonOf(
  { table, clock }: ReportDeps,
  head: Head,
  ends: readonly number[],
  currentEnd: number,
): Promise<number> {
  let horizon = currentEnd;
  if (ends.every((end) => end <= horizon)) return horizon;
  for await (const item of queryAll(table, openPeriods(head.ref, head.round, END_OF_TIME))) {
    const { start, end } = readRecord<OpenPeriod>(item, 1);
    if (start <= clock.now()) horizon = Math.max(horizon, end);
  }
  return horizon;
}

async function closesOf(
  deps: ReportDeps,
  policy: SettlementPolicy,
  head: Head,
  accounts: readonly ReadableAccount[],
  currentEnd: number,
): Promise<Close[]> {
  const { jobId, sealedThrough, sealedFinal, withheld } = head;
  const scheduled = withheld && jobId === undefined ? [bookingPeriod(0, sealedThrough, policy).end] : [];
  const booked = accounts.flatMap(({ unstated }) => [...unstated.keys()]);
  const ends = [...new Set([...booked, ...scheduled])].sort((a, b) => a - b);
  const horizon = jobId === undefined ? await horizonOf(deps, head, ends, currentEnd) : sealedThrough;
  const closes = ends
    .filter((end) => end <= horizon)
    .map((end) => ({ at: end, through: end, isFinal: end === sealedFinal?.period.end && jobId === sealedFinal.jobId }));
  return jobId === undefined ? closes : [...closes, { at: deps.clock.now(), through: END_OF_TIME, isFinal: true }];
}

/** Plays the closes as a run would. `mayHaveDebt` stands for accounts that are not among these. */
function foresee(
  policy: SettlementPolicy,
  head: Head,
  accounts: readonly ReadableAccount[],
  closes: readonly Close[],
  { isClosing, mayHaveDebt }: { readonly isClosing: boolean; readonly mayHaveDebt: boolean },
): Foreseen[] {
  const states = accounts.map((sums) => ({ sums, carry: sums.carried, rows: [] as Foreseen[] }));
  let [statedThrough, hasWithheld, decided] = [-1, head.withheld === true, head.withholding];
  for (const { at, through, isFinal } of closes) {
    const leavesDebt = ({ sums, carry }: (typeof states)[number]): boolean =>
      couldLeaveDebt({ amount: carry + unstatedOf(sums, statedThrough), later: unstatedOf(sums, through) });
    const withholding = decided ?? (isClosing && (mayHaveDebt || states.some(leavesDebt)));
    const everyBalance = isFinal || hasWithheld;
    hasWithheld &&= withholding;
    for (const state of states) {
      const { account, unstated } = state.sums;
      if (!everyBalance && !unstated.has(through)) continue;
      const balance =
        state.carry + (through === END_OF_TIME ? unstatedOf(state.sums, statedThrough) : (unstated.get(through) ?? 0n));
      const figures = figuresOf(policy, { currency: account.currency, balance, isFinal, withholding });
      const { payable, payout, needsApproval } = figures;
      state.carry = figures.carryOut;
      hasWithheld ||= payable > payout;
      // What an earlier close withheld is part of this balance.
      if (state.rows.at(-1)?.amount === '0') state.rows.pop();
      const amounts = { amount: String(payout), withheld: String(payable - payout) };
      if (payable > 0n) state.rows.push({ account, at: isoTime(at), ...amounts, needsApproval, final: isFinal });
    }
    [statedThrough, decided] = [through, undefined];
  }
  return states.flatMap(({ rows }) => rows);
}

export interface PreviewPage {
  readonly payouts: PreviewRow[];
  readonly unreadableAccounts: number;
  readonly next?: WalkPosition<AccountPosition>;
}

/** The payouts that the periods which have begun would give, if nothing more were booked. It writes nothing. */
export async function previewPayouts(
  given: ReportDeps,
  policy: SettlementPolicy,
  { start = FIRST_LEDGER, only }: { readonly start?: WalkPosition<AccountPosition>; readonly only?: TenantRef },
): Promise<PreviewPage> {
  const deps = { ...given, table: withBatchedGets(given.table) };
  const allowance = new Allowance(deps);
  const currentEnd = periodOf(deps.clock.now(), policy).end;
  const read = steadyReader(deps, allowance, {
    byPeriod: true,
    accountsPerPart: ACCOUNTS_PER_PART,
    rowsOf: async (head, accounts, isWhole) => {
      const tenant = readTenant(head.ref, await deps.table.get(tenantKey(head.ref)));
      const isClosing = head.jobId !== undefined || tenant.activeJobId !== undefined;
      const mayHaveDebt = !isWhole || Object.keys(head.setAside).length > 0;
      const closes = await closesOf(deps, policy, head, accounts, currentEnd);
      const foreseen = foresee(policy, head, accounts, closes, { isClosing, mayHaveDebt });
      if (foreseen.length === 0) return [];
      const cipher = await openLedgerKey(deps.vault, head);
      return foreseen.map(
        ({ account, ...row }): PreviewRow => ({ ...payeeOf(cipher, account), currency: account.currency, ...row }),
      );
    },
  });
  const { rows, next } = await walkLedgers(deps, { start, only, allowance, read });
  const payouts = rows.filter((row): row is PreviewRow => !isUnreadable(row));
  return { payouts, unreadableAccounts: countUnreadable(rows), next };
}
