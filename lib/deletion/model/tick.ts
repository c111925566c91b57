import { pauseCause } from '../../pause/brake.js';
import { addedDigest, hasUnseenTargets, withoutUnreachable } from './added.js';
import { admit, needsAdmission } from './admission.js';
import { adoptLimits, catalogStop, headsForErasing, obeysDeployed } from './deployed.js';
import { disableSignIn } from './disabling.js';
import { enableSignIn } from './enabling.js';
import type { RunFacts, Step, TickFacts } from './facts.js';
import type { Certified, Finished, Idle, Job, Retired, RunningJob, Stop, Waiting } from './job.js';
import type { Seen } from './obstacles.js';
import { actionOf, PHASE_RULES, ruleOf } from './phases.js';
import { roundStatus } from './round.js';
import {
  finish,
  newRun,
  nextRound,
  polling,
  restartRound,
  startRecheck,
  startRun,
  stopped,
  updateRun,
  waitUntil,
} from './run.js';
import { abandonmentOf, awaitsPerson, hasRun, isIn, runOf } from './stage.js';
import { ALIAS_HELD, HELD, ledgerStop, pauseStop } from './stops.js';
import { LEDGER_POLL_MS, OVERDUE_POLL_MS, STALE_INSPECTION_MS } from './timings.js';
import { afterSurvey, afterVerification, withdrawIfReturned } from './verdict.js';

/** A re-check only reads, so neither a hold nor the pause stops it. */
function holdOrPause({ job, tenant, aliasHeld, brake, tableId }: TickFacts): Stop | undefined {
  if (runOf(job)?.recheck) return undefined;
  const cause = pauseCause(brake, tableId);
  if (tenant.holds.length > 0) return HELD;
  return aliasHeld ? ALIAS_HELD : cause && pauseStop(cause);
}

/** A longer wait can be deployed after a job has started. */
function notBeforeOf(job: RunningJob): number {
  return Math.max(job.stage.activity.notBefore, job.acceptedEraseAfter && headsForErasing(job) ? job.eraseAfter : 0);
}

function waitsForLedger(job: Job): boolean {
  return hasRun(job) && ruleOf(job).waitsFor === 'ledger';
}

/** Whether the coordinator must close the ledger, and pass its answer with the tick. */
export function needsLedger(facts: TickFacts): boolean {
  const { job, now } = facts;
  if (!hasRun(job) || !waitsForLedger(job) || awaitsPerson(job) || now < notBeforeOf(job)) return false;
  return !holdOrPause(facts) && obeysDeployed(facts);
}

function wait(facts: TickFacts<Job<Waiting>>): Job {
  const { job, now } = facts;
  // safeguard: planned-wait
  const endsAt = job.eraseAfter;
  if (now < endsAt) return waitUntil(job, endsAt);
  const stop = holdOrPause(facts);
  if (stop) return stopped(job, stop, now);
  const activity = newRun(PHASE_RULES.freeze.next, now);
  return {
    ...job,
    round: job.round + 1,
    stage: { name: 'closing', secret: job.stage.secret, activity },
  };
}

function settle({ job, current, now, ledger }: RunFacts): Job {
  if (ledger?.status === 'blocked') return stopped(job, ledgerStop(ledger), now);
  if (ledger?.status !== 'closed') return polling(updateRun(job, { stop: undefined }), now, LEDGER_POLL_MS);
  const { notBefore, comparedWith } = job.stage.activity;
  if (now - notBefore >= STALE_INSPECTION_MS || comparedWith !== current.version) return restartRound(job, now);
  const erasure = { startedAt: job.stage.erasure?.startedAt ?? now, ledgerKeptUntil: ledger.keptUntil };
  const erasesFrom = job.stage.erasure ? job.erasesFrom : job.round;
  return nextRound({ ...job, erasesFrom, stage: { ...job.stage, erasure } }, ruleOf(job).next, now);
}

function afterRound(facts: RunFacts, results: readonly Seen[]): Step {
  const { job, now } = facts;
  const { verdict, next } = ruleOf(job);
  switch (verdict) {
    case 'survey':
      return afterSurvey(facts, results);
    case 'verification':
      return { job: afterVerification(facts, results) };
    case 'none':
      return { job: nextRound(job, next, now, next === 'verify' ? undefined : job.stage.activity.only) };
  }
}

function runTasks(facts: RunFacts): Step {
  const { current, now } = facts;
  const { phase, comparedWith } = facts.job.stage.activity;
  const action = actionOf(facts.job);
  if (action === 'survey' && comparedWith !== current.version) {
    return { job: updateRun(nextRound(facts.job, phase, now), { comparedWith: current.version }) };
  }
  if (action === 'recheck' && comparedWith !== current.version && addedDigest(facts.catalog, current)) {
    const activity = { ...facts.job.stage.activity, comparedWith: current.version, unreachable: undefined };
    return { job: startRun(facts.job, activity) };
  }
  // A closing job is counted after its survey. A certified one has none.
  if (action === 'erase' && facts.job.stage.name !== 'closing' && needsAdmission(facts)) {
    const { job, admission } = admit(facts, facts.job);
    return admission === 'counted' && hasRun(job) ? { ...runTasks({ ...facts, job }), admission } : { job, admission };
  }
  const round = roundStatus(facts);
  const job = withdrawIfReturned(facts, round.results);
  const ended = { action, results: round.results };
  if (round.status === 'stopped')
    return { job: withoutUnreachable(job, current, round.stop) ?? stopped(job, round.stop, now), ended };
  if (round.status === 'done') return { ...afterRound({ ...facts, job }, round.results), ended };
  const { queued, dueAt, retry } = round;
  return { job: { ...updateRun(job, { retry }), dueAt, wakeAt: retry?.at }, queued };
}

/** A hold or the pause has been lifted. */
function autoResume(facts: RunFacts): Step {
  const { job, tasks, now } = facts;
  const workedAt = Math.max(job.stage.activity.notBefore, ...[...tasks.values()].map(({ since }) => since));
  if (now - workedAt >= STALE_INSPECTION_MS) return { job: restartRound(job, now) };
  return runTasks({ ...facts, job: updateRun(job, { stop: undefined, runningSince: now }) });
}

function continueRun(facts: RunFacts): Step {
  const { job, now } = facts;
  const notBefore = notBeforeOf(job);
  if (awaitsPerson(job)) return { job };
  if (now < notBefore) return { job: waitUntil(job, notBefore) };
  const halt = holdOrPause(facts) ?? catalogStop(facts);
  if (halt) return { job: stopped(job, halt, now) };
  if (waitsForLedger(job)) return { job: settle(facts) };
  return job.stage.activity.stop ? autoResume(facts) : runTasks(facts);
}

function expire(facts: TickFacts<Job<Finished>>): Job {
  const { job, tenant, now } = facts;
  if (now < job.stage.finishedAt + job.auditRetentionMs) return finish(facts, job.stage);
  // Without its job, a tenant that is still frozen would pass for erased.
  if (tenant.holds.length > 0 || abandonmentOf(job)?.frozen || job.signIn?.secret)
    return polling(job, now, OVERDUE_POLL_MS);
  return { ...job, stage: { ...job.stage, expired: true } };
}

function oneStep(facts: TickFacts): Step {
  const { job, now } = facts;
  if (hasRun(job)) return continueRun({ ...facts, job });
  if (isIn(job, 'waiting')) return disableSignIn({ ...facts, job }) ?? { job: wait({ ...facts, job }) };
  if (isIn(job, 'finished')) return { job: expire({ ...facts, job }) };
  const idle = job as Job<Certified<Idle> | Retired<Idle>>;
  const { nextRecheckAt } = idle.stage.activity;
  const waits = now < nextRecheckAt && !hasUnseenTargets(idle, facts.catalog, facts.current);
  return { job: waits ? waitUntil(idle, nextRecheckAt) : startRecheck(idle, now) };
}

/** Takes the job as far as the time, its tasks' results and its environment allow. */
export function tick(facts: TickFacts): Step {
  // The limits are stored first, since the job's catalog has to be loaded again with them.
  const limited = adoptLimits(facts);
  if (limited) return limited;
  const step = enableSignIn(facts) ?? oneStep(facts);
  // A new round starts in the same write, unless it needs the ledger's answer first.
  if (step.job.round === facts.job.round || waitsForLedger(step.job)) return step;
  const following = tick({ ...facts, job: step.job });
  return { ...following, admission: step.admission ?? following.admission, ended: step.ended ?? following.ended };
}
