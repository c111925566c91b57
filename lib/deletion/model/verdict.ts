import type { Target } from '../../catalog/catalog.js';
import { addedDigest, dataInAdded } from './added.js';
import { admit, needsAdmission } from './admission.js';
import { completion } from './due-by.js';
import { evidenceOf } from './evidence.js';
import type { RunFacts, Step } from './facts.js';
import type { Certified, Erasure, Job, Retired, RunningJob } from './job.js';
import {
  contradictionsIn,
  isFoundNowhere,
  locksIn,
  type Seen,
  surveyObstacles,
  unverifiableIn,
  vanishedIn,
} from './obstacles.js';
import { EraseOrder } from './order.js';
import { actionOf, CLEAN_PASSES, ruleOf } from './phases.js';
import { scheduleRecheck } from './rechecks.js';
import { nextRound, stopped, updateRun, withdrawn } from './run.js';
import { scansOf } from './scans.js';
import { isInScope, isRetained, ownsDataIn } from './scope.js';
import { attested, erasureOf, hasValidCertificate } from './stage.js';
import { addedLaterStop, cameBackStop, FOUND_NOWHERE, redefinedStop, residueStop, stopAtAny } from './stops.js';
import { MAX_RESIDUES, RESIDUE_WAIT_MS } from './timings.js';

/** `scheduleRecheck` replaces it with the first certificate. */
const NOT_ISSUED = { serial: 0, digest: '' };

function holdsData({ target, evidence: { lastFinding } }: Seen): boolean {
  return !target.added && (lastFinding?.status === 'present' || lastFinding?.status === 'locked');
}

/** Counts as present what the search of a whole store gave to the tenant, though the resource's own locator missed it. */
function withMissed({ job, catalog }: RunFacts, results: readonly Seen[]): readonly Seen[] {
  if (actionOf(job) !== 'survey') return results;
  const missed = new Set(
    scansOf(catalog).flatMap(({ targets }) => {
      const searches = results.flatMap(({ target, evidence }) => (targets.includes(target) && evidence.searched) || []);
      return targets.filter(({ resource }) => searches.some((each) => 'own' in each && each.own[resource]));
    }),
  );
  return results.map(({ target, evidence }) =>
    missed.has(target) && evidence.lastFinding?.status === 'absent'
      ? { target, evidence: { ...evidence, lastFinding: { status: 'present' } } }
      : { target, evidence },
  );
}

/** A round that an earlier release began has no search, and neither has one whose scanner was attested meanwhile. */
function lacksSearch({ job, catalog }: RunFacts, results: readonly Seen[]): boolean {
  const searched = new Set(results.filter(({ evidence }) => evidence.searched).map(({ target }) => target));
  const scans = actionOf(job) === 'survey' ? scansOf(catalog, (target) => !isInScope(job, target)) : [];
  return scans.some(({ scanner }) => scanner && !searched.has(scanner));
}

/** Withdraws the certificate at the first sight of data that came back, whatever the rest of the round finds. */
export function withdrawIfReturned(facts: RunFacts, results: readonly Seen[]): RunningJob {
  const { job, now } = facts;
  const { stage } = job;
  if (stage.name === 'closing' || actionOf(job) === 'erase') return job;
  // The certificate already says that a retained resource holds data, wherever that is now.
  const isListed = (target: Target): boolean | undefined =>
    stage.kept.includes(target.id) ||
    (job.redefined?.includes(target.id) && isRetained(job, target, now) && attested(job, 'removed', target.id));
  const returned = withMissed(facts, results).some((seen) => holdsData(seen) && !isListed(seen.target));
  if (!returned && dataInAdded(facts, results).length === 0) return job;
  return { ...job, stage: { ...stage, verification: withdrawn(stage.verification, now) } };
}

/** Decides whether a surveyed job may go on, and counts it against `maxStartsPerHour`. */
export function afterSurvey(facts: RunFacts, results: readonly Seen[]): Step {
  const { job, catalog, now } = facts;
  const order = new EraseOrder(catalog, (target) => evidenceOf(facts, target));
  const stop =
    stopAtAny([...surveyObstacles(results, job, catalog, now), ...contradictionsIn(order, job)]) ??
    (isFoundNowhere(results, catalog) && !job.allowEmpty && !erasureOf(job) ? FOUND_NOWHERE : undefined);
  if (stop) return { job: stopped(job, stop, now) };
  if (lacksSearch(facts, results)) return { job: nextRound(job, 'survey', now) };

  const next = { ...nextRound(job, ruleOf(job).next, now), dueAt: now, wakeAt: undefined };
  return next.stage.name === 'closing' && needsAdmission(facts) ? admit(facts, next) : { job: next };
}

function eraseAgain({ job, catalog, now }: RunFacts, dirty: readonly [Target, ...Target[]]): Job {
  const { residues } = job.stage.activity;
  if (residues >= MAX_RESIDUES) return stopped(job, residueStop(dirty[0]), now);
  // What was derived from the residue may have been refilled from it.
  const again = catalog.targets
    .filter(({ id, waitsFor }) => dirty.some((each) => each.id === id || waitsFor.includes(each.id)))
    .map(({ id }) => id);
  const notBefore = now + RESIDUE_WAIT_MS * (2 ** residues - 1);
  return updateRun(nextRound(job, 'primary', notBefore, again), { residues: residues + 1 });
}

function verified({ job: { stage }, catalog, current, now }: RunFacts, kept: readonly string[]): Certified | Retired {
  const addedSeen = addedDigest(catalog, current);
  const verification = { certificate: NOT_ISSUED, ...stage.verification, verifiedAt: now, recheckedAt: now, addedSeen };
  if (stage.name !== 'closing') return { ...stage, verification, kept };
  // A closing job reaches the verify phase only after it has erased.
  const erasure = stage.erasure as Erasure;
  return { name: 'certified', secret: stage.secret, activity: stage.activity, erasure, verification, kept };
}

/** `kept` names the targets that still hold data under `retain` or a lock. */
function afterCleanPass(facts: RunFacts, kept: readonly string[]): Job {
  const { job, catalog, now } = facts;
  const { stage } = job;
  if (stage.name !== 'closing' && stage.activity.recheck) {
    // A certificate that was withdrawn, or that lists data which has since gone, takes a full verification again.
    const stands = kept.length === stage.kept.length && (hasValidCertificate(job) || stage.name === 'retired');
    if (!stands) return nextRound({ ...job, cleanPasses: 0 }, 'verify', now);
    // The findings are only as new as the round's start, so they do not count for a re-check that came due since.
    const looked = { recheckedAt: stage.activity.notBefore, addedSeen: addedDigest(catalog, facts.current) };
    const verification = { ...stage.verification, ...looked };
    return scheduleRecheck({ ...facts, job: { ...job, cleanPasses: CLEAN_PASSES, stage: { ...stage, verification } } });
  }
  const cleanPasses = job.cleanPasses + 1;
  if (cleanPasses < CLEAN_PASSES) {
    return nextRound({ ...job, cleanPasses }, ruleOf(job).next, now + catalog.policy.quietPeriodMs);
  }
  const certified = {
    ...job,
    ...completion(job, facts.current),
    cleanPasses,
    redefined: undefined,
    beforeReplay: undefined,
    stage: verified(facts, kept),
  };
  return scheduleRecheck({ ...facts, job: certified });
}

/** Decides what follows a round in which the verifier has inspected every target. */
export function afterVerification(facts: RunFacts, inspected: readonly Seen[]): Job {
  const results = withMissed(facts, inspected);
  const { job, catalog, now } = facts;
  const unclean = { ...job, cleanPasses: 0 };
  // Retained and locked data count too. They would otherwise join `kept`, and be erased unasked when that ends.
  const returned = results.find((seen) => holdsData(seen) && !ownsDataIn(job, seen.target));
  if (returned) {
    const stopFor = job.redefined?.includes(returned.target.id) ? redefinedStop : cameBackStop;
    return stopped(unclean, stopFor(returned.target), now);
  }

  const [added, ...alsoAdded] = job.stage.name === 'closing' ? [] : dataInAdded(facts, results);
  if (added) return stopped(unclean, addedLaterStop([added, ...alsoAdded]), now);

  const due = results.filter(({ target }) => !isRetained(job, target, now));
  const [dirty, ...alsoDirty] = due
    .filter((seen) => holdsData(seen) && seen.evidence.lastFinding?.status === 'present')
    .map(({ target }) => target);
  const unreadable = unverifiableIn(results).filter(({ added }) => !added);
  const stop = stopAtAny([
    // safeguard: unverifiable
    ...(actionOf(job) === 'survey' ? surveyObstacles(results, job, catalog, now) : unreadable),
    ...vanishedIn(due),
    ...(dirty ? [] : locksIn(due, catalog, now)),
  ]);
  if (stop) return stopped(unclean, stop, now);
  if (dirty) return eraseAgain({ ...facts, job: unclean }, [dirty, ...alsoDirty]);
  if (lacksSearch(facts, results)) return nextRound(job, 'verify', now);
  const kept = results.filter(holdsData).map(({ target }) => target.id);
  return afterCleanPass(facts, kept);
}
