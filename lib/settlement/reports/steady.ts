import { Fault } from '../../core/errors.js';
import { type Head, headKey, readHead } from '../head.js';
import { type AccountPosition, type AccountScan, type AccountSums, readAccounts } from './accounts.js';
import type { Allowance, PartReader, ReportDeps } from './walk.js';

/** A part is read again if the head changes meanwhile, so it must be short. */
const RECORDS_PER_PART = 20_000;
/** A preview is exact for a closing tenant only if it sees all of the accounts at once. */
const RECORDS_NEVER_SPLIT = 1000;
const RETRY_MS = 50;

export interface AccountReport<Row> extends Pick<AccountScan, 'withUnpaid' | 'byPeriod'> {
  readonly accountsPerPart?: number;
  /** `accounts` are readable, and have money in some record. `isWhole`: they are all of the ledger's. */
  rowsOf(head: Head, accounts: readonly ReadableAccount[], isWhole: boolean): Promise<Row[]>;
}

export type ReadableAccount = AccountSums & Required<Pick<AccountSums, 'account'>>;

/** Stands for accounts whose sums are unknown, because a record cannot be read. */
export type Unreadable = { readonly unreadableAccounts: number };

export function isUnreadable(row: object): row is Unreadable {
  return 'unreadableAccounts' in row;
}

export function countUnreadable(rows: readonly object[]): number {
  return rows.filter(isUnreadable).reduce((total, { unreadableAccounts }) => total + unreadableAccounts, 0);
}

/** Reads the accounts of a ledger as they were at one version of its head, whatever is settling it. */
export function steadyReader<Row>(
  { table, clock, log }: ReportDeps,
  { timeIsUp }: Allowance,
  { rowsOf, accountsPerPart = RECORDS_PER_PART, ...scan }: AccountReport<Row>,
): PartReader<Row | Unreadable, AccountPosition> {
  const mustStop = (records: number, accounts: number): boolean =>
    records >= RECORDS_PER_PART || accounts >= accountsPerPart || (records >= RECORDS_NEVER_SPLIT && timeIsUp());
  return async (head, within) => {
    const from = within?.accountKey ? within : undefined;
    const { accounts, rest, miscounted } = await readAccounts(table, head, { ...scan, from, mustStop });
    if (readHead(head.ref, await table.get(headKey(head.ref))).version !== head.version) {
      await clock.sleep(RETRY_MS);
      return { rows: [], rest: within ?? { accountKey: '' } };
    }
    if (miscounted) {
      log.error('settlement.payouts-miscounted', { ref: head.ref });
      throw new Fault('refused', "A ledger's payouts do not match its statements. Run closeout reconcile.");
    }
    const readable = accounts.filter((each): each is ReadableAccount => !each.unreadable && each.account !== undefined);
    // An account that is set aside may have no record among those that were read.
    const unreadable = accounts.filter((each) => each.unreadable && !(each.accountKey in head.setAside)).length;
    const unreadableAccounts = unreadable + (rest ? 0 : Object.keys(head.setAside).length);
    const rows = readable.length > 0 ? await rowsOf(head, readable, !from && !rest) : [];
    return { rows: unreadableAccounts > 0 ? [...rows, { unreadableAccounts }] : rows, rest };
  };
}
