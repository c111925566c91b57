import { inParallel } from '../../core/in-parallel.js';
import type { TenantRef } from '../../core/ports.js';
import { withBatchedGets } from '../../table/batched.js';
import { readRecord } from '../../table/records.js';
import { KMS_CONCURRENCY } from '../entries.js';
import { ledgerCiphers, openLedgerKey, payeeOf } from '../payouts/payees.js';
import { isExpired, type Payout, payoutsIn } from '../records.js';
import { type AccountPosition, unstatedOf } from './accounts.js';
import { type Amounts, BALANCE_AMOUNTS, sumBy } from './amounts.js';
import { countUnreadable, isUnreadable, type ReadableAccount, steadyReader } from './steady.js';
import { Allowance, FIRST_LEDGER, type ReportDeps, type WalkPosition, walkLedgers } from './walk.js';

export type BalanceRow = { readonly tenantId: string; readonly currency: string } & Amounts<
  (typeof BALANCE_AMOUNTS)[number]
>;

/** After the ledgers come the payouts that no ledger holds, from the list key `returnedFrom` on. */
export type BalancePosition = WalkPosition<AccountPosition> | { readonly returnedFrom: string };

export interface BalanceQuery {
  readonly start?: BalancePosition;
  readonly only?: TenantRef;
  /** Otherwise every `tenantId` is empty, and no key is opened. */
  readonly withIds: boolean;
}

export interface BalancePage {
  /** A tenant's can be split over several pages, and add up. */
  readonly balances: BalanceRow[];
  readonly unreadableAccounts: number;
  readonly next?: BalancePosition;
}

const NOTHING = { owed: '0', due: '0', open: '0', carried: '0', unpaid: '0', returnedAfterClosure: '0' };
const RETURNED_PER_PAGE = 500;

function sumBalances(rows: readonly BalanceRow[]): BalanceRow[] {
  return sumBy(rows, ['tenantId', 'currency'], BALANCE_AMOUNTS);
}

/** As at a close, one account never offsets another. */
function rowOf(tenantId: string, sums: ReadableAccount): BalanceRow {
  const { account, carried, unpaid } = sums;
  const open = unstatedOf(sums);
  const balance = open + carried + unpaid;
  const side = balance < 0n ? { due: String(-balance) } : { owed: String(balance) };
  const parts = { open: String(open), carried: String(carried), unpaid: String(unpaid) };
  return { tenantId, currency: account.currency, ...NOTHING, ...side, ...parts };
}

/** `returned` is a payout's last state, so the index cannot be wrong about one that it has. */
async function returnedAfterClosure(
  deps: ReportDeps,
  { only, withIds }: BalanceQuery,
  returnedFrom: string,
  allowance: Allowance,
): Promise<{ rows: BalanceRow[]; next?: BalancePosition }> {
  const cipherOf = ledgerCiphers(deps);
  const rows: BalanceRow[] = [];
  for (let from = returnedFrom; ; ) {
    const query = { ...payoutsIn('returned'), sort: { from, to: '~' }, limit: RETURNED_PER_PAGE };
    const { items, next } = await deps.table.query(query);
    const payouts = items
      .map((item) => readRecord<Payout>(item, 1))
      .filter(
        (payout) => payout.afterClosure && payout.ref === (only ?? payout.ref) && !isExpired(payout, deps.clock.now()),
      );
    const found = await inParallel(payouts, KMS_CONCURRENCY, async (payout): Promise<BalanceRow> => {
      const tenantId = withIds ? payeeOf(await cipherOf(payout.ref), payout).tenantId : '';
      return {
        tenantId,
        currency: payout.currency,
        ...NOTHING,
        owed: payout.amount,
        returnedAfterClosure: payout.amount,
      };
    });
    if (!allowance.take(found)) return { rows, next: { returnedFrom: from } };
    rows.push(...found);
    if (!next) return { rows };
    from = `${next.listSk}0`;
    if (allowance.timeIsUp()) return { rows, next: { returnedFrom: from } };
  }
}

/** What is owed and due, for as many ledgers as one request can read. */
export async function readBalances(given: ReportDeps, query: BalanceQuery): Promise<BalancePage> {
  const deps = { ...given, table: withBatchedGets(given.table) };
  const { start = FIRST_LEDGER, only, withIds } = query;
  const allowance = new Allowance(deps);
  const read = steadyReader(deps, allowance, {
    withUnpaid: true,
    rowsOf: async (head, accounts) => {
      const [{ account }] = accounts as [ReadableAccount];
      const tenantId = withIds ? payeeOf(await openLedgerKey(deps.vault, head), account).tenantId : '';
      return sumBalances(accounts.map((sums) => rowOf(tenantId, sums)));
    },
  });
  const walked = 'from' in start ? await walkLedgers(deps, { start, only, allowance, read }) : { rows: [] };
  const returnedFrom = 'returnedFrom' in start ? start.returnedFrom : '0';
  const rest = walked.next
    ? { rows: [], next: walked.next }
    : await returnedAfterClosure(deps, query, returnedFrom, allowance);
  const rows = [...walked.rows.filter((row): row is BalanceRow => !isUnreadable(row)), ...rest.rows];
  return { balances: sumBalances(rows), unreadableAccounts: countUnreadable(walked.rows), next: rest.next };
}
