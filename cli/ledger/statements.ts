import type { StatementEntryReply, StatementReply } from '../../lib/api/routes/statements.js';
import { inParallel } from '../../lib/core/in-parallel.js';
import { isOpen } from '../../lib/settlement/payouts/states.js';
import type { ApiClient } from '../api-client.js';
import type { DateRange } from '../date-range.js';
import { allPages } from './pages.js';

export type TenantStatement = StatementReply & { readonly tenantId: string; readonly generation?: number };

/** Figures that can be summed. `net` and `payout` count a failed payout's money again at each attempt. */
export type Summable = Readonly<Record<'earned' | 'writtenOff' | 'paid' | 'unpaid', string>>;

export type EntryRow = StatementEntryReply &
  Pick<TenantStatement, 'tenantId' | 'account' | 'currency' | 'period' | 'payoutId'>;

const STATEMENT_CONCURRENCY = 4;

/** Every page. Without `generation`, they are those of the tenant's current one. */
export async function statementsOf(
  api: ApiClient,
  tenantId: string,
  signal?: AbortSignal,
  filter: DateRange & { readonly generation?: number } = {},
): Promise<StatementReply[]> {
  const pages = await allPages((next) => api.post('/v1/statements/search', { tenantId, ...filter, next }, signal));
  return pages.flatMap(({ statements }) => statements);
}

/** By tenant, and each tenant's oldest first. */
export async function everyStatement(api: ApiClient, dates: DateRange): Promise<TenantStatement[]> {
  const pages = await allPages((next) => api.post('/v1/statements/export', { ...dates, next }));
  return pages.flatMap(({ statements }) => statements).sort((a, b) => compareText(a.tenantId, b.tenantId));
}

export function compareText(a: string, b: string): number {
  return a === b ? 0 : a < b ? -1 : 1;
}

export function withSummable<Row extends StatementReply>(statement: Row): Row & Summable {
  const { net, reversed = '0', writtenOff = '0', payout, payoutState } = statement;
  return {
    ...statement,
    earned: String(BigInt(net) - BigInt(reversed)),
    writtenOff,
    paid: payoutState === 'paid' ? payout : '0',
    unpaid: payoutState && isOpen({ state: payoutState }) ? payout : '0',
  };
}

/** Statement by statement, and each one's in the order in which they took effect. */
export async function entriesOf(api: ApiClient, statements: readonly TenantStatement[]): Promise<EntryRow[]> {
  const rows = await inParallel(
    statements,
    STATEMENT_CONCURRENCY,
    async ({ tenantId, account, currency, period, payoutId }) => {
      const name = { tenantId, account, currency, period };
      const pages = await allPages((next) => api.post('/v1/statements/entries', { ...name, next }));
      return pages
        .flatMap(({ entries }) => entries)
        .sort((a, b) => compareText(a.effectiveAt, b.effectiveAt) || compareText(a.entryId ?? '', b.entryId ?? ''))
        .map((entry) => ({ ...name, payoutId, ...entry }));
    },
  );
  return rows.flat();
}
