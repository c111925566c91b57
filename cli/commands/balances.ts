import type { Command } from 'commander';
import type { BalanceReply } from '../../lib/api/routes/balances.js';
import { BALANCE_AMOUNTS, sumBy } from '../../lib/settlement/reports/amounts.js';
import { type ApiClient, ApiError } from '../api-client.js';
import { apiOf, outputOf } from '../context.js';
import { type CsvColumns, checkOneFormat, csvLines, csvOption } from '../csv.js';
import { CliError, misuse } from '../errors.js';
import { allPages, countUnreadable, failIfIncomplete } from '../ledger/pages.js';
import { MINOR_UNITS } from '../ledger/statements-table.js';
import { type Line, type Output, paragraphs, sparseTable, table } from '../output.js';

type Total = Pick<BalanceReply, 'currency' | 'owed' | 'due'>;

const TOTAL_COLUMNS: CsvColumns<Total> = { currency: 'text', owed: 'number', due: 'number' };
const COLUMNS: CsvColumns<BalanceReply> = {
  tenantId: 'text',
  currency: 'text',
  ...Object.fromEntries(BALANCE_AMOUNTS.map((name) => [name, 'number'])),
};

const NOTHING = 'Nothing is owed or due.';

const GRANTS = 'Listing tenants needs grantFinance; closeout balances --totals needs only grantRead.';

const HELP = `
owed is the sum of the accounts in credit, and due of those in debt. owed less due is made up of:
  open     booked, and in no statement yet, as is a payout that failed or came back
  carried  below the minimum, withheld, or a debt
  unpaid   payouts that have no result
${GRANTS}`;

function totalTable(totals: readonly Total[]): Line[] {
  const rows = totals.map(({ currency, owed, due }) => [currency, owed, due]);
  return rows.length > 0 ? table(['total', 'owed to tenants', 'due from tenants'], rows) : [NOTHING];
}

function tenantTable(tenants: readonly BalanceReply[]): Line[] {
  const rows = tenants.map(({ tenantId, currency, owed, due, open, carried, unpaid, returnedAfterClosure: late }) => [
    ...[tenantId, currency, owed, due, open, carried, unpaid],
    late === '0' ? '' : late,
  ]);
  return sparseTable(
    ['tenant', 'currency', 'owed', 'due', 'open', 'carried', 'unpaid', 'returned after closure'],
    rows,
  );
}

async function showTotals(api: ApiClient, output: Output, csv: boolean | undefined): Promise<void> {
  let reply = await api.get('/v1/balances');
  while ('next' in reply) reply = await api.get('/v1/balances', reply);
  const { totals, unreadableAccounts } = reply;
  const lines = csv
    ? csvLines(TOTAL_COLUMNS, totals)
    : paragraphs(totalTable(totals), totals.length > 0 ? [MINOR_UNITS] : []);
  output.result({ totals, unreadableAccounts }, lines);
  failIfIncomplete(unreadableAccounts);
}

function explainRefusal(error: unknown): never {
  if (!(error instanceof ApiError && error.status === 403)) throw error;
  throw new CliError(`${error.message}\n${GRANTS}`);
}

async function showTenants(api: ApiClient, output: Output, csv: boolean | undefined, tenantId?: string): Promise<void> {
  const pages = await allPages((next) => api.post('/v1/balances/search', { tenantId, next })).catch(explainRefusal);
  const tenants = sumBy(
    pages.flatMap(({ balances }) => balances),
    ['tenantId', 'currency'],
    BALANCE_AMOUNTS,
  );
  const totals = sumBy(tenants, ['currency'], ['owed', 'due']);
  const unreadableAccounts = countUnreadable(pages);
  const none = tenantId === undefined ? NOTHING : `${NOTHING} Tenant ids are case-sensitive.`;
  const tables = (): Line[] =>
    tenants.length > 0 ? paragraphs(tenantTable(tenants), totalTable(totals), [MINOR_UNITS]) : [none];
  output.result({ totals, tenants, unreadableAccounts }, csv ? csvLines(COLUMNS, tenants) : tables());
  failIfIncomplete(unreadableAccounts);
}

export function registerBalances(program: Command): void {
  program
    .command('balances')
    .description('show what is owed to tenants and due from them now, by tenant and in total')
    .argument('[tenant]', "show only one tenant's")
    .option('--totals', 'show only the totals, which name no tenant')
    .addOption(csvOption())
    .addHelpText('after', HELP)
    .action(async (tenantId: string | undefined, { totals, csv }: { totals?: true; csv?: true }, command: Command) => {
      const output = outputOf(command);
      checkOneFormat(csv, output);
      if (totals && tenantId !== undefined) throw misuse('Name either a tenant or --totals.');
      await (totals ? showTotals(apiOf(command), output, csv) : showTenants(apiOf(command), output, csv, tenantId));
    });
}
