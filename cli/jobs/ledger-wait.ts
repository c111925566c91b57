// Why a job's ledger has not closed: which lease, payout or debt, how much, and what to run.
import type { JobView } from '../../lib/deletion/queries/view.js';
import type { LedgerWait } from '../../lib/settlement/waiting.js';
import { counted } from './counts.js';
import { money } from './money.js';
import type { Step } from './steps.js';

type Payout = LedgerWait['payouts'][number];
type Waiting = Pick<JobView, 'ledger'>;

const PAYOUT_WAITS: Partial<Record<Payout['state'], string>> = {
  'awaiting-approval': 'awaits approval',
  queued: 'has yet to be sent',
  pending: 'is yours to pay',
  held: 'is held, and is yours to pay',
  unknown: 'was sent, and its result is unknown',
  accepted: 'was accepted by the provider, which has yet to confirm it',
};

const awaitsApproval = ({ state }: Payout): boolean => state === 'awaiting-approval';

export function pausedLease({ ledger }: Waiting): string | undefined {
  return ledger?.lease.state === 'paused' ? ledger.lease.name : undefined;
}

/** The job is still blocked for something that its ledger no longer has, and is about to learn that. */
export function isBlockClearing({ ledger, reason }: Pick<JobView, 'ledger' | 'reason'>): boolean {
  if (!ledger || pausedLease({ ledger })) return false;
  const { balances, payouts, unresolvedPayouts } = ledger;
  if (reason === 'approval') return payouts.length === unresolvedPayouts && !payouts.some(awaitsApproval);
  return (reason === 'debt' && balances.length === 0) || (reason === 'payout' && unresolvedPayouts === 0);
}

function amounts({ balances }: LedgerWait, side: 'debt' | 'credit'): string {
  const owing = balances.filter((each) => each[side] !== '0');
  return owing.map((each) => money({ amount: each[side], currency: each.currency })).join(' and ');
}

function payoutWait(payout: Payout): string {
  const { state, afterRestore } = payout;
  const wait = afterRestore ? 'may have been paid before the restore' : (PAYOUT_WAITS[state] ?? `is ${state}`);
  return `A payout of ${money(payout)} ${wait}.`;
}

/** One sentence for each thing that the ledger waits for. */
export function ledgerWaits({ ledger }: Waiting): string[] {
  if (!ledger) return [];
  const [lease, debt, credit] = [pausedLease({ ledger }), amounts(ledger, 'debt'), amounts(ledger, 'credit')];
  const unlisted = ledger.unresolvedPayouts - ledger.payouts.length;
  return [
    lease && `The lease ${lease} is paused, so the ledger cannot close.`,
    debt && `The tenant owes ${debt}.`,
    credit && `${credit} that it is owed is withheld until then.`,
    ...ledger.payouts.map(payoutWait),
    unlisted > 0 && `Also without a result: ${counted(unlisted, 'more payout')}.`,
  ].filter((sentence): sentence is string => Boolean(sentence));
}

export function resumeLeaseStep(name: string): Step {
  return ['To let settlement run again', 'lease', 'resume', name];
}

export function leaseSteps(job: Waiting): Step[] {
  const lease = pausedLease(job);
  return lease ? [resumeLeaseStep(lease)] : [];
}

function approvalSteps(payout: Payout): Step[] {
  const { payoutId, amount } = payout;
  return [
    [`To see the account of the ${money(payout)}`, 'payouts', '--state', 'awaiting-approval', '--id', payoutId],
    ['To approve it', 'payouts', 'approve', payoutId, '--amount', amount],
    ['Or, once the ledger has been corrected, to decline it', 'payouts', 'decline', payoutId],
  ];
}

function resultSteps(payout: Payout): Step[] {
  const { payoutId, afterRestore } = payout;
  const result = ['payouts', 'result', payoutId];
  const unpaid: Step = ['Or, if it was never paid, to let it be paid', ...result, 'unpaid'];
  return [
    [`To see the account of the ${money(payout)}`, 'payouts', '--id', payoutId],
    ['To record its result', ...result, { variable: 'RESULT' }],
    ...(afterRestore ? [unpaid] : []),
  ];
}

/** With more payouts than this, one command stands for them all. */
const MAX_PAYOUT_COMMANDS = 3;

export function payoutSteps({ ledger }: Waiting): Step[] {
  const { payouts = [], unresolvedPayouts } = ledger ?? {};
  if (payouts.length === unresolvedPayouts && payouts.length <= MAX_PAYOUT_COMMANDS)
    return payouts.flatMap((payout) =>
      awaitsApproval(payout) && !payout.afterRestore ? approvalSteps(payout) : resultSteps(payout),
    );
  const approve: Step = [
    'To approve one',
    'payouts',
    'approve',
    { variable: 'PAYOUT' },
    '--amount',
    { variable: 'AMOUNT' },
  ];
  return [
    ['To list the payouts', 'payouts'],
    ...(payouts.some(awaitsApproval) ? [approve] : []),
    ['To record the result of each', 'payouts', 'result', { variable: 'PAYOUT' }, { variable: 'RESULT' }],
  ];
}
