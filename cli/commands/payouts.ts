import { Argument, type Command, InvalidArgumentError, Option } from 'commander';
import type { PayoutReply } from '../../lib/api/routes/payouts.js';
import { PAYOUT_RESULTS, PAYOUT_STATES, type PayoutResult, type PayoutState } from '../../lib/settlement/records.js';
import { apiOf, outputOf } from '../context.js';
import { csvOption } from '../csv.js';
import { showNextPayouts } from '../ledger/next-payouts.js';
import { tenantLabel } from '../ledger/statements-table.js';
import { type Line, type Span, sparseTable, styled } from '../output.js';

type ListOptions = { readonly state?: PayoutState; readonly id?: string; readonly next?: string };

/** Checked here because it goes into a URL, where a tenant's id, typed by mistake, must never travel. */
function payoutId(text: string): string {
  if (/^[0-9a-f]{32}$/i.test(text)) return text.toLowerCase();
  throw new InvalidArgumentError("It must be a payout's id; closeout payouts lists them.");
}

function minorUnits(text: string): string {
  if (/^[1-9]\d*$/.test(text)) return text;
  throw new InvalidArgumentError('It must be whole minor units, as closeout payouts shows them: 1250 for 12.50.');
}

function warningOf({ stuck, afterClosure, afterRestore }: PayoutReply): Span {
  if (afterRestore) return styled('red', 'may have been paid before the restore, under any id');
  if (afterClosure) return styled('red', 'reported after its ledger closed, so not booked');
  return stuck ? styled('yellow', 'stuck') : '';
}

function payoutTable(payouts: readonly PayoutReply[]): Line[] {
  const rows = payouts.map((payout) => {
    const { payoutId, state, account, currency, amount, createdAt } = payout;
    return [
      payoutId,
      state,
      tenantLabel(payout),
      account,
      currency,
      amount,
      createdAt,
      payout.providerReference ?? '',
      warningOf(payout),
    ];
  });
  return sparseTable(
    ['payout', 'state', 'tenant', 'account', 'currency', 'minor units', 'created', 'reference', ''],
    rows,
  );
}

async function list({ state, id, next }: ListOptions, command: Command): Promise<void> {
  const output = outputOf(command);
  const api = apiOf(command);
  // An approver's grant opens only the first.
  const page = await (state === 'awaiting-approval'
    ? api.get('/v1/approvals', { payoutId: id, next })
    : api.get('/v1/payouts', { state, payoutId: id, next }));
  const none = page.next ? 'None on this page.' : 'No payouts were found.';
  output.result(page, page.payouts.length > 0 ? payoutTable(page.payouts) : [none]);
  if (page.next && !output.json) output.note(`There are more. For the next page, add --next ${page.next}`);
}

async function record(
  id: string,
  result: PayoutResult | 'unpaid',
  { reference }: { reference?: string },
  command: Command,
): Promise<void> {
  const payout = await apiOf(command).post(`/v1/payouts/${id}/result`, { result, reference });
  show(command, payout);
}

function show(command: Command, payout: PayoutReply): void {
  outputOf(command).result(payout, payoutTable([payout]));
}

export function registerPayouts(program: Command): void {
  const payouts = program
    .command('payouts')
    .description("list, preview, approve or decline payouts, or record one's result")
    .addHelpText('after', '\nFor the filters, such as --state, see closeout payouts list --help.');
  payouts
    .command('list', { isDefault: true })
    .description('the default: list one page of payouts, open ones first; only pending and held ones are yours to pay')
    .addOption(new Option('--state <state>', 'list only the payouts in one state').choices(PAYOUT_STATES))
    .option('--id <payout>', 'show one payout', payoutId)
    .option('--next <position>', 'list the page that an earlier one pointed to')
    .action(list);
  payouts
    .command('preview')
    .description('show the payouts that the open periods would give, if nothing more were booked')
    .argument('[tenant]', "show only one tenant's")
    .addOption(csvOption())
    .action(showNextPayouts);
  payouts
    .command('result')
    .description('record what became of a payout; one that failed or was returned is owed again')
    .argument('<payout>', "the payout's id", payoutId)
    .addArgument(
      new Argument('<result>', 'what became of it; after a restore, unpaid lets it be paid').choices([
        ...PAYOUT_RESULTS,
        'unpaid',
      ]),
    )
    .option('--reference <text>', "the payment service's own id for the payment")
    .action(record);
  payouts
    .command('approve')
    .description('let a payout that is awaiting-approval be paid')
    .argument('<payout>', "the payout's id", payoutId)
    .requiredOption('--amount <minor-units>', "the amount that you approve, which must be the payout's", minorUnits)
    .action(async (id: string, { amount }: { amount: string }, command: Command) =>
      show(command, await apiOf(command).post(`/v1/payouts/${id}/approve`, { amount })),
    );
  payouts
    .command('decline')
    .description(
      "put a payout that is awaiting-approval into its account's next statement, where entries can correct it",
    )
    .argument('<payout>', "the payout's id", payoutId)
    .action(async (id: string, _options: unknown, command: Command) =>
      show(command, await apiOf(command).post(`/v1/payouts/${id}/decline`)),
    );
}
