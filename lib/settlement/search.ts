import { isoTime } from '../core/clock.js';
import { invalidField } from '../core/errors.js';
import type { TenantNames, Vault } from '../core/ports.js';
import { readRecord } from '../table/records.js';
import type { Table } from '../table/table.js';
import { headKey, keyOwner, readHead } from './head.js';
import { isReversed } from './payouts/states.js';
import { formatPeriod } from './periods.js';
import {
  ledgerKey,
  ledgerPartition,
  type Payee,
  type Payout,
  type PayoutState,
  payoutKey,
  STATEMENTS,
  type Statement,
} from './records.js';

export type StatementView = Pick<Statement, 'currency' | 'carryIn' | 'net' | 'payout' | 'carryOut' | 'payoutId'> & {
  readonly account: string;
  readonly period: string;
  readonly payoutState?: PayoutState;
  /** When its payout was booked as owed again. */
  readonly reversedAt?: string;
  /** Only on a final statement. */
  readonly deletionJobId?: string;
};

const PAGE = 100;

/** A page's `next`: the rest of a statement's sort key, with dots for its separators. */
export const CURSOR = /^\d{8}\.\d{15}\.[0-9a-f]{32}$/;

function outcomeOf(payout: Payout | undefined): Pick<StatementView, 'payoutState' | 'reversedAt'> {
  if (!payout) return {};
  const { state, reportedAt = 0 } = payout;
  return { payoutState: state, ...(isReversed(payout) && { reversedAt: isoTime(reportedAt) }) };
}

/** One page of a generation's statements, oldest first. By default it is the tenant's current one. */
export async function searchStatements(
  { table, names, vault }: { readonly table: Table; readonly names: TenantNames; readonly vault: Vault },
  tenantId: string,
  cursor?: string,
  generation?: number,
): Promise<{ statements: StatementView[]; next?: string }> {
  const ref = await names.refOf(tenantId);
  const { wrappedKey, generation: current } = readHead(ref, await table.get(headKey(ref)));
  const wanted = generation ?? current;
  if (wanted > current) throw invalidField('generation', `the tenant is only in generation ${current}`);
  if (!wrappedKey) return { statements: [] };

  const after = cursor === undefined ? undefined : ledgerKey(ref, STATEMENTS + cursor.replaceAll('.', '#'));
  const [cipher, page] = await Promise.all([
    vault.openKey(keyOwner(ref), wrappedKey),
    table.query({ partition: ledgerPartition(ref), sort: { prefix: STATEMENTS }, limit: PAGE, after }),
  ]);
  const found = page.items.map((item) => readRecord<Statement>(item, 1)).filter((each) => each.generation === wanted);
  const stored = await table.getMany(found.flatMap(({ payoutId }) => (payoutId ? payoutKey(payoutId) : [])));
  const payouts = stored.flatMap((item) => readRecord<Payout>(item, 1) ?? []);
  const statements = found.map((statement): StatementView => {
    const { currency, carryIn, net, payout, carryOut, payoutId, jobId } = statement;
    const { account } = cipher.open(statement.sealedPayee) as Payee;
    const period = formatPeriod(statement.period);
    const outcome = outcomeOf(payouts.find((each) => each.payoutId === payoutId));
    return { account, currency, period, carryIn, net, payout, carryOut, payoutId, ...outcome, deletionJobId: jobId };
  });
  return { statements, next: page.next?.sk?.slice(STATEMENTS.length).replaceAll('#', '.') };
}
