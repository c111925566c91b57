import { type Command, InvalidArgumentError } from 'commander';
import type { ApiClient } from '../api-client.js';
import { apiOf, outputOf } from '../context.js';
import { checkOneFormat, csvOption } from '../csv.js';
import { type DateRange, type DateRangeOptions, dateRangeOf } from '../date-range.js';
import { misuse } from '../errors.js';
import { entriesOf, everyStatement, statementsOf, withSummable } from '../ledger/statements.js';
import { entriesCsv, statementsCsv, tenantStatementsCsv } from '../ledger/statements-csv.js';
import { entryTable, statementTable } from '../ledger/statements-table.js';

interface Options extends DateRangeOptions {
  readonly all?: true;
  readonly csv?: true;
  readonly entries?: true;
  readonly account?: string;
  readonly generation?: number;
}

const HELP = `
A statement belongs to the day on which its period ends, in the catalog's time zone, so January's is in
--since 2030-01-01 --until 2030-01-31. Sum earned, paid and unpaid: net and payout count a failed payout again
at each attempt. --all and --entries need grantFinance.`;

function generationNumber(text: string): number {
  if (/^[1-9]\d{0,8}$/.test(text)) return Number(text);
  throw new InvalidArgumentError('It must be a whole number from 1 up.');
}

async function datesOf(api: ApiClient, options: Options): Promise<DateRange> {
  if (options.since === undefined && options.until === undefined) return {};
  return dateRangeOf(options, (await api.get('/v1/settlements')).timeZone);
}

function whyNone({ all, since, until, account }: Options): string {
  if (all || since || until || account) return 'No statements were found. A period has none until it has ended.';
  return 'That tenant has no statements. Tenant ids are case-sensitive; after a reopen, see --generation.';
}

async function list(tenantId: string | undefined, options: Options, command: Command): Promise<void> {
  const { all = false, csv, account, generation } = options;
  const output = outputOf(command);
  checkOneFormat(csv, output);
  if (all === (tenantId !== undefined)) throw misuse('Name either a tenant or --all.');
  if (all && generation) throw misuse('Leave out --generation: --all lists every generation.');
  // Each on its own, since their order depends on the zone.
  for (const bound of ['since', 'until'] as const) dateRangeOf({ [bound]: options[bound] });

  const api = apiOf(command);
  const dates = await datesOf(api, options);
  const found =
    tenantId === undefined
      ? await everyStatement(api, dates)
      : (await statementsOf(api, tenantId, undefined, { ...dates, generation })).map((each) => ({ tenantId, ...each }));
  const statements = found.filter((each) => each.account === (account ?? each.account));
  const none = statements.length === 0 ? [whyNone(options)] : undefined;

  if (options.entries) {
    const entries = await entriesOf(api, statements);
    output.result({ entries }, csv ? entriesCsv(entries) : (none ?? entryTable(entries, all)));
  } else {
    const asCsv = all ? tenantStatementsCsv : statementsCsv;
    const lines = csv ? asCsv(statements) : (none ?? statementTable(statements, all));
    output.result({ statements: statements.map(withSummable) }, lines);
  }
}

export function registerStatements(program: Command): void {
  program
    .command('statements')
    .description("list one tenant's statements or every tenant's, oldest first, or the entries behind them")
    .argument('[tenant]', "the tenant's id")
    .option('--all', 'list those of every tenant, closed ones included')
    .option('--since <date>', 'the first day or month, such as 2030-01-01 or 2030-01')
    .option('--until <date>', 'the last day or month, which is included')
    .option('--account <name>', 'list only those of one account')
    .option('--entries', 'list the entries behind each statement')
    .addOption(csvOption())
    .option('--generation <number>', 'list those from before a reopen; the first generation is 1', generationNumber)
    .addHelpText('after', HELP)
    .action(list);
}
