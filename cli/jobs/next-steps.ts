import type { StopReason } from '../../lib/deletion/model/job.js';
import type { JobView } from '../../lib/deletion/queries/view.js';
import { type Line, styled } from '../output.js';
import type { CommandArgument, CommandFormatter, Placeholder } from '../shell.js';
import { isInAddedResource, isUncatalogued } from './obstacles.js';

type Step = readonly [when: string, ...command: CommandArgument[]];

const TENANT: Placeholder = { variable: 'TENANT' };
const APPROVER: readonly CommandArgument[] = ['--approved-by', { variable: 'APPROVER' }];
/** With more obstacles than this, one command stands for them all. */
const MAX_ATTEST_COMMANDS = 5;

function abandonStep(id: string, when: string): Step {
  return [when, 'abandon', id, '--statement', { variable: 'STATEMENT' }, ...APPROVER];
}

function stepsByReason(id: string, cancellable: boolean): Readonly<Record<StopReason, readonly Step[]>> {
  const reveal: Step = ["To learn the tenant's id", 'reveal', id];
  const resume: Step = ['Once the cause is fixed', 'resume', id];
  const redeployed: Step = ['Once a corrected catalog is deployed', 'resume', id, '--use-current-catalog'];
  const cancel: Step = cancellable
    ? ['If the tenant should stay', 'cancel', id]
    : abandonStep(id, 'If what is left of the tenant should stay');
  const wait: Step = ['Once the cause is fixed, to follow the job', 'status', id, '--wait'];
  return {
    unverifiable: [resume, redeployed],
    unproven: [redeployed],
    drift: [resume, redeployed],
    locked: [resume, redeployed],
    refused: [resume, redeployed],
    'retries-exhausted': [resume],
    'no-progress': [resume],
    residue: [resume],
    'sign-in': [wait],
    protected: [cancel, resume],
    'alias-in-use': [
      reveal,
      ['If an alias is wrong', 'cancel', id],
      ["If each is this tenant's", 'resume', id, '--allow-alias-reuse'],
    ],
    'found-nowhere': [
      reveal,
      ['If the id is wrong', 'cancel', id],
      ['If it is right, and the tenant has no data', 'resume', id, '--allow-empty'],
    ],
    'catalog-changed': [
      ['To move it to the deployed catalog', 'resume', id, '--use-current-catalog'],
      ['To list every job that can be moved', 'resume', '--outdated', '--dry-run'],
      ["Once the job's own catalog is deployed again", 'resume', id],
    ],
    redefined: [reveal, ["If the data is the tenant's", 'replay', id], redeployed],
    'came-back': [
      reveal,
      ["If the data is the old tenant's", 'replay', id],
      ['If the id is in use again', 'reopen', TENANT],
    ],
    hold: [
      reveal,
      ['To list its holds', 'tenant', TENANT],
      ['To end one', 'release', TENANT, '--id', { variable: 'HOLD' }],
    ],
    paused: [
      ['To list the jobs that the pause has stopped', 'cancel', '--paused', '--dry-run'],
      cancel,
      ['Once no wrong job is left', 'pause', 'lift', '--allow', { variable: 'STARTS' }],
    ],
    debt: [
      reveal,
      ['To see what it owes', 'statements', TENANT],
      ['To forgive that', 'write-off', TENANT, ...APPROVER, '--reason', { variable: 'REASON' }],
    ],
    approval: [
      ['To find the payout', 'payouts', '--state', 'awaiting-approval'],
      ['To approve it', 'payouts', 'approve', { variable: 'PAYOUT' }, '--amount', { variable: 'AMOUNT' }],
    ],
    payout: [
      ['To find the payout', 'payouts'],
      ['To record its result', 'payouts', 'result', { variable: 'PAYOUT' }, { variable: 'RESULT' }],
    ],
    'set-aside': [['Once the cause is fixed', 'settle']],
    'settlement-off': [wait],
  };
}

function attestStep(id: string, when: string, name: string | Placeholder): Step {
  const named = typeof name === 'string' ? [`--name=${name}`] : ['--name', name];
  return [when, 'attest', id, ...named, '--statement', { variable: 'STATEMENT' }, ...APPROVER];
}

function fixSteps({
  deletionJobId: id,
  reason,
  obstacles,
  cancellable,
  certificate,
  replayedAt,
}: JobView): readonly Step[] {
  const resumeWithCatalog = ['resume', id, '--use-current-catalog'];
  if (obstacles.some(isUncatalogued)) {
    return [
      ['Add each to resources or to noTenantData, and deploy. Then, to see what is still missing', 'doctor'],
      ['Once nothing is', ...resumeWithCatalog],
    ];
  }
  if (reason === 'drift' && obstacles.length > 0 && obstacles.every(isInAddedResource)) {
    const replay: Step[] = certificate && !replayedAt ? [['Then, to erase it', 'replay', id]] : [];
    return [
      ['To move the job to the deployed catalog, so that it covers that data too', ...resumeWithCatalog],
      ...replay,
    ];
  }
  return stepsByReason(id, cancellable)[reason as StopReason] ?? [];
}

/** None is offered while the catalog lacks a table or key shape. Its data would stay, and it often causes the other obstacles. */
function attestSteps({ deletionJobId: id, obstacles }: JobView): Step[] {
  if (obstacles.some(isUncatalogued)) return [];
  const names = obstacles.map(({ name }) => name);
  if (names.length > MAX_ATTEST_COMMANDS) {
    const when = 'Or, to attest that one obstacle is acceptable, which the certificate will list';
    return [attestStep(id, when, { variable: 'OBSTACLE' })];
  }
  return names.map((name) =>
    attestStep(id, 'Or, to attest that it is acceptable, which the certificate will list', name),
  );
}

/** Each command has a line to itself, so that copying the line copies nothing else. */
export function nextSteps(job: JobView, formatCommand: CommandFormatter): Line[] {
  const reveal: Step = [
    'To read the sealed findings, with any lines to paste into the catalog',
    'reveal',
    job.deletionJobId,
  ];
  const steps = [
    ...(job.obstacles.some(({ sealed }) => sealed) ? [reveal] : []),
    ...fixSteps(job),
    ...attestSteps(job),
    ...(job.abandoned?.frozenUntil ? [abandonStep(job.deletionJobId, 'After that, to open the tenant')] : []),
    ...job.exceptions
      .filter(({ state }) => state === 'overdue')
      .map(({ name }) => attestStep(job.deletionJobId, 'If you know that this overdue exception has ended', name)),
  ];
  return steps.flatMap(([when, ...command], position) => [
    ...(when === steps[position - 1]?.[0] ? [] : [styled('dim', `${when}:`)]),
    `  ${formatCommand(...command)}`,
  ]);
}
