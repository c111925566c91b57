import type { Command } from 'commander';
import type { PreviewReply } from '../../lib/api/routes/balances.js';
import { sumBy } from '../../lib/settlement/reports/amounts.js';
import { apiOf, outputOf } from '../context.js';
import { type CsvColumns, checkOneFormat, csvLines } from '../csv.js';
import { type Line, paragraphs, type Span, sparseTable, styled, table } from '../output.js';
import { allPages, countUnreadable, failIfIncomplete } from './pages.js';
import { compareText } from './statements.js';
import { briefTime, MINOR_UNITS } from './statements-table.js';

type Total = Pick<PreviewReply, 'currency' | 'amount' | 'withheld'>;

const COLUMNS: CsvColumns<PreviewReply> = {
  tenantId: 'text',
  account: 'text',
  currency: 'text',
  at: 'text',
  amount: 'number',
  withheld: 'number',
  needsApproval: 'text',
  final: 'text',
};

function remarkOf({ withheld, needsApproval }: PreviewReply): Span {
  if (withheld !== '0') return styled('yellow', `${withheld} withheld: it is closing, and may have a debt`);
  return needsApproval ? styled('yellow', 'will await approval') : '';
}

function previewTable(payouts: readonly PreviewReply[], totals: readonly Total[]): Line[] {
  if (payouts.length === 0) return ['What is booked so far leads to no new payout.'];
  const rows = payouts.map((row) => [
    ...[row.tenantId, row.account, row.currency, row.amount],
    row.final ? 'final statement' : briefTime(row.at),
    remarkOf(row),
  ]);
  return paragraphs(
    sparseTable(['tenant', 'account', 'currency', 'amount', 'at', ''], rows),
    table(
      ['total', 'amount', 'withheld'],
      totals.map(({ currency, amount, withheld }) => [currency, amount, withheld]),
    ),
    [`${MINOR_UNITS} Further entries will change them. For payouts that exist already, see closeout payouts.`],
  );
}

export async function showNextPayouts(
  tenantId: string | undefined,
  { csv }: { csv?: true },
  command: Command,
): Promise<void> {
  const output = outputOf(command);
  checkOneFormat(csv, output);
  const api = apiOf(command);
  const pages = await allPages((next) => api.post('/v1/payouts/preview', { tenantId, next }));
  const payouts = pages
    .flatMap((page) => page.payouts)
    .sort((a, b) => compareText(a.tenantId, b.tenantId) || compareText(a.account, b.account));
  const totals = sumBy(payouts, ['currency'], ['amount', 'withheld']);
  const unreadableAccounts = countUnreadable(pages);
  output.result(
    { totals, payouts, unreadableAccounts },
    csv ? csvLines(COLUMNS, payouts) : previewTable(payouts, totals),
  );
  failIfIncomplete(unreadableAccounts);
}
