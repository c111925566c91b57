import type { Target } from '../../catalog/catalog.js';
import { formatDuration } from '../../core/duration.js';
import type { PauseCause } from '../../pause/brake.js';
import type { BlockedLedger, LedgerBlock } from '../../settlement/closing.js';
import type { Task } from '../../tasks/task.js';
import { HOW_TO_READ, labelsIn } from '../findings/labels.js';
import type { Obstacle, Stop, StopReason } from './job.js';
import { obstacleAt } from './obstacles.js';
import type { ScopedTarget } from './scope.js';
import { STOP_RULES } from './stop-rules.js';
import { LONGEST_PASS_MS, MAX_ATTEMPTS, MAX_RESIDUES, NO_PROGRESS_MS } from './timings.js';

/** Obstacles are stored with the job. Any beyond this are found again after these have been dealt with. */
const MAX_OBSTACLE_BYTES = 100_000;

const LEDGER_BLOCKS: Record<LedgerBlock, string> = {
  debt: 'The tenant owes money.',
  approval: 'A payout to the tenant is above approveAbove, and awaits approval.',
  payout: 'A payout to the tenant has no result yet.',
  'set-aside': "Settlement could not process the tenant's ledger.",
  'settlement-off': 'The tenant has a ledger, but settlement is off.',
};

const PAUSES: Record<PauseCause, string> = {
  operator: 'An operator has paused every job.',
  'too-many-starts': 'More than maxStartsPerHour jobs were about to erase, so every job is paused.',
  'restored-table':
    'The control table is a restored copy, which may lack later cancels and holds, so every job is paused.',
};

function stopFor(reason: StopReason, detail: string, target?: Target): Stop {
  const { remediation, autoResumes } = STOP_RULES[reason];
  const nextAction = autoResumes ? `${remediation} The job then carries on by itself.` : remediation;
  return { reason, detail, nextAction, ...(target && { target: target.id, owner: target.config.owner }) };
}

const AFTER_ERASING: Partial<Record<StopReason, string>> = {
  paused: 'Lift the pause, and the job carries on by itself. It has begun to erase, so only abandoning it ends it.',
  protected: 'Abandon the job; or take the tenant off that list, deploy, and resume the job.',
  'alias-in-use':
    "If the alias is wrong, abandon the job. If it is right, end the other tenant's hold or job, and resume this one with allowAliasReuse.",
};

/** For a job that has erased something. */
export function withoutOfferToCancel(stop: Stop): Stop {
  return { ...stop, nextAction: AFTER_ERASING[stop.reason] ?? stop.nextAction };
}

/** Attesting a table that the catalog lacks would leave its rows behind, so that is not offered. */
function nextActionFor(obstacles: readonly [Obstacle, ...Obstacle[]]): string {
  const [{ reason, name }] = obstacles;
  const action = obstacles.some(({ uncatalogued }) => uncatalogued)
    ? "Add a resource for each table or key shape that the catalog lacks, or list it in noTenantData if it holds no tenant's data. Then deploy, and resume the job with the current catalog."
    : `${STOP_RULES[reason].remediation} Or attest ${name}, which the certificate will list.`;
  return obstacles.some(({ detail }) => labelsIn(detail).length > 0) ? `${HOW_TO_READ} ${action}` : action;
}

export function obstacleStop(obstacles: readonly [Obstacle, ...Obstacle[]]): Stop {
  const [{ reason, target, owner, detail: first }] = obstacles;
  let room = MAX_OBSTACLE_BYTES;
  const fitting = obstacles.filter((obstacle) => {
    room -= Buffer.byteLength(JSON.stringify(obstacle));
    return room >= 0;
  });
  const obstaclesOmitted = obstacles.length - fitting.length || undefined;
  // An event or a log has no list of obstacles, and a sealed one says little else.
  const detail =
    obstacles.length > 1 && labelsIn(first).length > 0 ? `${first} It is one of ${obstacles.length} findings.` : first;
  return { reason, target, owner, detail, nextAction: nextActionFor(obstacles), obstacles: fitting, obstaclesOmitted };
}

export function stopAtAny([first, ...rest]: readonly Obstacle[]): Stop | undefined {
  return first && obstacleStop([first, ...rest]);
}

export function ledgerStop({ reason, balances = [] }: BlockedLedger): Stop {
  const listed = (side: 'debt' | 'credit'): string =>
    balances.flatMap((each) => (each[side] === '0' ? [] : `${each[side]} ${each.currency}`)).join(', ');
  const [debts, credits] = [listed('debt'), listed('credit')];
  const withheld =
    credits &&
    ` It is owed ${credits} in other accounts, also in minor units, which is withheld until the debt is cleared.`;
  return stopFor(reason, debts ? `The tenant owes ${debts}, in minor units.${withheld}` : LEDGER_BLOCKS[reason]);
}

export function pauseStop(cause: PauseCause): Stop {
  return stopFor('paused', PAUSES[cause]);
}

export const HELD: Stop = stopFor('hold', 'The tenant is under a hold.');

export const ALIAS_HELD: Stop = stopFor(
  'hold',
  "One of the job's aliases, or its id in another letter case, is the id of a tenant that is under a hold.",
);

export const EARLIER_NOT_ENABLED: Stop = stopFor(
  'sign-in',
  "The tenant's last job was cancelled, and is failing to enable the users that it disabled.",
);

export const ALIAS_IN_USE: Stop = stopFor('alias-in-use', "One of the job's aliases is another tenant's id or alias.");

export const PROTECTED: Stop = stopFor(
  'protected',
  'The deployed catalog lists this tenant, or one of its aliases, in protectedTenants.',
);

export const FOUND_NOWHERE: Stop = stopFor(
  'found-nowhere',
  "No data was found under the tenant's id, so it may be misspelt. Nothing was erased.",
);

export function cameBackStop(target: Target): Stop {
  const detail = "Data has appeared under the tenant's id since it was certified, so the certificate is withdrawn.";
  return stopFor('came-back', detail, target);
}

export function addedLaterStop(obstacles: readonly [Obstacle, ...Obstacle[]]): Stop {
  const nextAction =
    'The certificate is withdrawn. To erase that data, resume the job with the current catalog, and then replay it.';
  return { ...obstacleStop(obstacles), nextAction };
}

export function catalogChangedStop(target: Target, why: string): Stop {
  return stopFor('catalog-changed', `The deployed catalog ${why}, so the job does not erase by its own.`, target);
}

export function redefinedStop(target: Target): Stop {
  const detail = `The locator, link or secrets of ${target.id} changed after the job was certified. It holds data under the tenant's id, which may not be the data that the job saw.`;
  return stopFor('redefined', detail, target);
}

export function residueStop(target: Target): Stop {
  return stopFor('residue', `The tenant's data is still there after it was erased ${MAX_RESIDUES + 1} times.`, target);
}

export function faultStop(target: ScopedTarget, { fault }: Task): Stop {
  if (fault?.code === PROTECTED.reason) return PROTECTED;
  if (fault?.code === ALIAS_IN_USE.reason) return ALIAS_IN_USE;
  const obstacle = obstacleAt(target, 'refused', `${target.place.location} refused: ${fault?.message}`);
  return { ...obstacleStop([obstacle]), errorClass: fault?.errorClass };
}

export function exhaustedStop(target: ScopedTarget, { fault }: Task): Stop {
  const last = fault?.message ?? 'the worker did not report back';
  const detail = `${MAX_ATTEMPTS} attempts on ${target.place.location} made no progress. The last: ${last}`;
  return {
    ...obstacleStop([obstacleAt(target, 'retries-exhausted', detail)]),
    errorClass: fault?.errorClass ?? 'timeout',
  };
}

export function noProgressStop(target: Target, { fault, queue }: Task): Stop {
  const detail = `A task on the ${queue} queue has made no progress for ${formatDuration(NO_PROGRESS_MS)}.`;
  return { ...stopFor('no-progress', detail, target), errorClass: fault?.errorClass ?? 'timeout' };
}

/** The worker is running here, so the usual remediation for `no-progress` does not apply. */
export function endlessStop(target: Target): Stop {
  const detail = `One pass over ${target.place.location} has not ended in ${formatDuration(LONGEST_PASS_MS)}.`;
  return {
    ...stopFor('no-progress', detail, target),
    errorClass: 'timeout',
    nextAction: 'Check that nothing still writes there and that its pages come to an end, then resume the job.',
  };
}
