import { HOUR } from '../../core/duration.js';
import type { Item, Key, Table } from '../../table/table.js';
import { ledgerKey, ledgerPartition, payoutIdOf, payoutKey, STATEMENTS } from '../records.js';
import { type AccountState, recordDifference, sum } from './accounts.js';
import { expiryOf, hasPassed } from './expiry.js';
import type { Difference } from './report.js';

/** A result that was given longer than this before a check began has been committed, or never will be. */
const RESULT_LANDED_MS = HOUR;

function samePayee(a: Item, b: Item): boolean {
  return ['accountKey', 'currency', 'sealedPayee'].every((name) => a[name] === b[name]);
}

function isReversed({ state, afterClosure }: Item): boolean {
  return (state === 'failed' || state === 'returned' || state === 'declined') && !afterClosure;
}

/** By the statement's sort key. Even one that pays nothing is looked up, for it must have no intent. */
export async function payoutsOf(table: Table, statements: readonly Item[]): Promise<Map<string, Item | undefined>> {
  const payouts = await table.getMany(statements.map((statement) => payoutKey(payoutIdOf(statement))));
  return new Map(statements.map(({ sk }, index) => [sk, payouts[index]]));
}

function isIntentOf(statement: Item, payout: Item | undefined): boolean {
  if (statement.payout === '0') return payout === undefined && statement.payoutId === undefined;
  const id = payoutIdOf(statement);
  return (
    payout?.format === 1 &&
    payout.payoutId === id &&
    statement.payoutId === id &&
    ledgerPartition(String(payout.ref)) === statement.pk &&
    payout.statement === statement.sk &&
    payout.amount === statement.payout &&
    samePayee(payout, statement)
  );
}

/** A payout adds its id and its reversal takes it away, so the sum is zero when they pair off, however many there are. */
function pair(account: AccountState, payout: Item, sign: 1n | -1n, record: string, startedAt: number): void {
  const age = Number(payout.reportedAt) > startedAt - RESULT_LANDED_MS ? 'recentReversals' : 'reversals';
  const id = BigInt(`0x${payoutIdOf(payout).slice(0, 12)}`);
  const unpaired = sum(account[age]?.unpaired, sign * id);
  account[age] = unpaired === '0' ? undefined : { unpaired, record: account[age]?.record ?? record };
}

export function applyPayout(account: AccountState, statement: Item, payout: Item | undefined, startedAt: number): void {
  if (!isIntentOf(statement, payout)) recordDifference(account, 'payout', statement.sk);
  if (payout && isReversed(payout)) pair(account, payout, 1n, statement.sk, startedAt);
}

/** `isChecked` says whether a statement is among those whose payouts are checked. */
export function applyReversal(
  account: AccountState,
  line: Item,
  payout: Item | undefined,
  startedAt: number,
  isChecked: (statement: string) => boolean,
): void {
  const matches = payout && isReversed(payout) && payout.amount === line.amount && samePayee(payout, line);
  if (!matches) recordDifference(account, 'reversal', line.sk);
  else if (isChecked(String(payout.statement))) pair(account, payout, -1n, line.sk, startedAt);
}

/** The payouts that no statement names. One that is named is checked with its statement. */
export async function orphanedPayouts(table: Table, keys: readonly Key[], now: number): Promise<Difference[]> {
  const payouts = (await table.getMany(keys)).flatMap((item) => (item && !hasPassed(expiryOf(item), now) ? item : []));
  const refOf = ({ ref }: Item): string => (typeof ref === 'string' && /^[0-9a-f]{64}$/.test(ref) ? ref : '');
  const statements = await table.getMany(
    payouts.map((payout) => ledgerKey(refOf(payout), String(payout.statement || STATEMENTS))),
  );
  return payouts
    .filter((payout, index) => {
      const statement = statements[index];
      return !statement || payoutKey(payoutIdOf(statement)).pk !== payout.pk;
    })
    .map((payout) => ({ kind: 'payout', tenantRef: refOf(payout), record: payout.pk }));
}
