import type { StopReason } from '../../lib/deletion/model/job.js';
import { pauseStop } from '../../lib/deletion/model/stops.js';
import type { JobView } from '../../lib/deletion/queries/view.js';
import { leaseSteps, payoutSteps } from './ledger-wait.js';
import { isInAddedResource, isUncatalogued } from './obstacles.js';
import { LIST_CANCELLABLE, liftStep, type Step, type StepArgument } from './steps.js';

const TENANT: StepArgument = { variable: 'TENANT' };
const APPROVER: readonly StepArgument[] = ['--approved-by', { variable: 'APPROVER' }];
/** With more obstacles than this, one command stands for them all. */
const MAX_ATTEST_COMMANDS = 5;

function abandonStep(id: string, when: string): Step {
  return [when, 'abandon', id, '--statement', { variable: 'STATEMENT' }, ...APPROVER];
}

function stepsByReason(job: JobView): Readonly<Record<StopReason, readonly Step[]>> {
  const { deletionJobId: id, cancellable, detail } = job;
  const reveal: Step = ["To learn the tenant's id", 'reveal', id];
  const resume: Step = ['Once the cause is fixed', 'resume', id];
  const redeployed: Step = ['Once a corrected catalog is deployed', 'resume', id, '--use-current-catalog'];
  const end = (when: string): Step =>
    cancellable ? [when, 'cancel', id] : abandonStep(id, `${when}, to stop for good and keep what is left`);
  const unwanted = end(job.replayedAt ? 'If the replay is a mistake' : 'If the tenant should stay');
  const lift = liftStep(detail === pauseStop('too-many-starts').detail);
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
    protected: [unwanted, resume],
    'alias-in-use': [
      reveal,
      end('If an alias is wrong'),
      ["If each is this tenant's", 'resume', id, '--allow-alias-reuse'],
    ],
    'found-nowhere': [
      reveal,
      end('If the id is wrong'),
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
    paused: [...(cancellable ? [LIST_CANCELLABLE] : []), unwanted, lift],
    debt: [
      reveal,
      ['To see what it owes', 'statements', TENANT],
      ['To forgive that', 'write-off', TENANT, ...APPROVER, '--reason', { variable: 'REASON' }],
    ],
    approval: payoutSteps(job),
    payout: payoutSteps(job),
    'set-aside': [['Once the cause is fixed', 'settle']],
    'settlement-off': [wait],
  };
}

function attestStep(id: string, when: string, name: StepArgument): Step {
  const named = typeof name === 'string' ? [`--name=${name}`] : ['--name', name];
  return [when, 'attest', id, ...named, '--statement', { variable: 'STATEMENT' }, ...APPROVER];
}

function fixSteps(job: JobView): readonly Step[] {
  const { deletionJobId: id, reason, obstacles, certificate, replayedAt } = job;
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
  return stepsByReason(job)[reason as StopReason] ?? [];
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

export function nextSteps(job: JobView): Step[] {
  const reveal: Step = [
    'To read the sealed findings, with any lines to paste into the catalog',
    'reveal',
    job.deletionJobId,
  ];
  return [
    ...(job.obstacles.some(({ sealed }) => sealed) ? [reveal] : []),
    ...leaseSteps(job),
    ...fixSteps(job),
    ...attestSteps(job),
    ...(job.abandoned?.frozenUntil ? [abandonStep(job.deletionJobId, 'After that, to open the tenant')] : []),
    ...job.exceptions
      .filter(({ state }) => state === 'overdue')
      .map(({ name }) => attestStep(job.deletionJobId, 'If you know that this overdue exception has ended', name)),
  ];
}
