import { type Command, InvalidArgumentError, Option } from 'commander';
import { Temporal } from 'temporal-polyfill';
import { systemClock } from '../../lib/core/clock.js';
import { systemRandom } from '../../lib/core/random.js';
import { TENANT_ID_FORMATS } from '../../lib/core/tenant-id.js';
import { apiOf, outputOf } from '../context.js';
import { checkExportOptions, exportOptions } from '../ledger/export-options.js';
import { readLedger } from '../ledger/file.js';
import { refuseFile, showDryRun, showSent } from '../ledger/import-report.js';
import { AMOUNT_UNITS, DATE_NUMBERS, DATE_ORDERS, DECIMAL_MARKS, type ReadOptions } from '../ledger/parsing.js';
import { previewLedgers } from '../ledger/preview.js';
import { sendEntries } from '../ledger/send.js';

function timeZone(text: string): string {
  const advice = new InvalidArgumentError('It must be UTC, a name such as Europe/Berlin, or an offset such as +01:00.');
  // The zone database takes EST and CET too, but not as everyone who types them means them.
  if (!/^UTC$|^[+-]|\//i.test(text)) throw advice;
  try {
    return Temporal.Now.zonedDateTimeISO(text).timeZoneId;
  } catch {
    throw advice;
  }
}

type ImportOptions = ReadOptions & { readonly dryRun?: true; readonly allowSimilarTenant?: true };

async function importFile(file: string, options: ImportOptions, command: Command): Promise<void> {
  const { dryRun, allowSimilarTenant } = options;
  checkExportOptions(options);
  const output = outputOf(command);
  const api = dryRun && !command.optsWithGlobals().api ? undefined : apiOf(command);
  const ledger = await readLedger(file, options);
  if (ledger.problemCount > 0) refuseFile(output, file, ledger);

  const interrupt = new AbortController();
  for (const name of ['SIGINT', 'SIGTERM']) process.once(name, () => interrupt.abort());
  const report = (message: string): void => output.note(message);
  const runtime = { clock: systemClock, random: systemRandom };
  const deps = api && { ...runtime, api, report, signal: interrupt.signal, allowSimilarTenant };
  const preview = await previewLedgers(deps, ledger.entries);
  const { first: problems, count: problemCount } = preview.similar;
  if (problemCount > 0 && !allowSimilarTenant) refuseFile(output, file, { problems, problemCount });
  if (dryRun || !deps) return showDryRun(output, file, ledger, preview);
  showSent(output, file, ledger, await sendEntries(deps, ledger.entries), preview);
}

const FILE_FORMS = `
A CSV file may be separated by commas, semicolons, tabs or |. Its header is in the first 50 lines, in any order and case.
Titles, empty rows, repeated headers and columns named note, remark, comment, memo or description are skipped.

Amounts are minor units: 1250, 1 250, 1,234,567, -500, 500- or (500).
  1,234 or 1.234          needs --decimal-mark
  12.50 or $5             needs --amounts, which applies to every row; major uses ISO 4217's decimals
Dates need a zone: 2030-01-31 10:30+01, 31.01.2030 10:30 Europe/Berlin or Jan 31, 2030 1:30 AM PST.
  2030-01-31              needs --time-zone, and is the start of that day; give the catalog's zone
  01/02/2030              needs --date-order; two-digit years run from 1970 to 2069
  47514.5 or 1896082200   needs --date-numbers

--map, --set, --only and --skip may be repeated. To these, add --map or --set for tenantId and account:
  Stripe, balance transactions   --map entryId=id --map amount=Net --map "effectiveAt=Created (UTC)"
  Stripe, itemised balance       --map entryId=balance_transaction_id --map amount=net --map effectiveAt=created_utc
  Stripe, payments               --map entryId=id --map "effectiveAt=Created date (UTC)" --only Status=Paid
  PayPal, activity               --map "entryId=Transaction ID" --map amount=Net --map effectiveAt=Date+Time+TimeZone
+ joins columns for effectiveAt, entryId and account. Filters ignore letter case.

--json gives {booked, duplicates, repeats, opened}, and for an export perhaps skipped and notes.
After a stop it has problems, and the ranges of lines that are inLedger, notBooked or unknown.`;

export function registerLedger(program: Command): void {
  const choice = (flags: string, help: string, values: readonly string[]): Option =>
    new Option(flags, help).choices(values);
  const command = program
    .command('ledger')
    .description('book ledger entries')
    .command('import')
    .description('check a whole file of entries, and then book each once; safe to run twice')
    .argument('<file>', 'CSV or JSON Lines with entryId, tenantId, account, currency, amount and effectiveAt')
    .option('--dry-run', 'check the file and show its totals; with an API, also the ledgers that it would open')
    .option('--allow-similar-tenant', "open a ledger whose id differs from another's only by case or end punctuation")
    .addOption(choice('--amounts <unit>', 'whether every amount is in cents or in dollars, say', AMOUNT_UNITS))
    .addOption(choice('--decimal-mark <mark>', 'what starts the decimals of an amount', DECIMAL_MARKS))
    .option('--time-zone <zone>', 'the zone of dates and times that have no offset', timeZone)
    .addOption(choice('--date-order <order>', 'how to read a date such as 01/02/2030', DATE_ORDERS))
    .addOption(choice('--date-numbers <system>', 'how to read a date that is a number', DATE_NUMBERS))
    .addOption(choice('--tenant-ids <format>', "the catalog's rule for tenant ids, for a dry run", TENANT_ID_FORMATS))
    .option('--as-written', 'take ids and long numbers that look as if a spreadsheet had changed them')
    .option('--ignore-other-columns', 'leave out columns and keys that are not fields of an entry')
    .addHelpText('after', FILE_FORMS)
    .action(importFile);
  for (const option of exportOptions()) command.addOption(option);
}
