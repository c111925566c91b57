import { Refusal, refuseFields } from '../../core/errors.js';
import { type Exception, exceptionsOf, isOpenBackup } from './exceptions.js';
import type { Facts, Step } from './facts.js';
import type { Attestation, Job, Obstacle } from './job.js';
import { addedName } from './obstacles.js';
import { resumed, updateRun } from './run.js';
import { hasRun, isIn, stateOf, stopOf } from './stage.js';
import { STOP_RULES } from './stop-rules.js';
import { stopAtAny } from './stops.js';

export type Attest = Pick<Attestation, 'name' | 'statement' | 'approvedBy'> & { readonly type: 'attest' };

/** Attestations are stored with the job, which could never be written again if it outgrew an item's 400 KB. */
const MAX_ATTESTED_BYTES = 200_000;

function pastTheirDate(facts: Facts): Exception[] {
  const { job, now } = facts;
  if (stateOf(job) !== 'VERIFIED' || job.stage.name === 'finished') return [];
  return exceptionsOf(facts).filter((each) => isOpenBackup(each) && (each.until ?? now) <= now);
}

function waiverOf({ reason, name, target, added }: Obstacle): Pick<Attestation, 'waives' | 'name' | 'added'> {
  const { waives } = STOP_RULES[reason];
  return waives === 'resource' ? { waives, name: target, added } : { waives, name };
}

function withAttestation(job: Job, attestation: Attestation): Job {
  const attestations = [...job.attestations, attestation];
  if (Buffer.byteLength(JSON.stringify(attestations)) <= MAX_ATTESTED_BYTES) return { ...job, attestations };
  const message = `A job's attestations may hold ${MAX_ATTESTED_BYTES} bytes in all. Fix the catalog or the store instead.`;
  throw new Refusal('conflict', 'too-many-attestations', message);
}

function recheckNow(job: Job, now: number): Job {
  if (hasRun(job)) return { ...updateRun(job, { notBefore: now }), dueAt: now };
  if (!isIn(job, 'certified', 'retired')) return job;
  return { ...job, stage: { ...job.stage, activity: { nextRecheckAt: now } }, dueAt: now };
}

/** Attests one obstacle that has stopped the job, or the end of an exception that is past its date. */
export function attest(facts: Facts, { name, statement, approvedBy }: Attest): Step | undefined {
  const { now } = facts;
  const { obstacles = [], obstaclesOmitted } = stopOf(facts.job) ?? {};
  const obstacle = obstacles.find((each) => each.name === name);
  const names = [...obstacles, ...pastTheirDate(facts)].map((each) => each.name);
  if (!names.includes(name)) {
    if (facts.job.attestations.some((each) => (each.added ? addedName(each.name) : each.name) === name))
      return undefined;
    const message = names.length > 0 ? `must be one of: ${names.join(', ')}` : 'the job has nothing to attest';
    throw refuseFields('conflict', 'nothing-to-attest', [{ field: 'name', message }]);
  }

  const waiver = obstacle ? waiverOf(obstacle) : { waives: 'expiry' as const, name };
  const job = withAttestation(facts.job, { ...waiver, statement, approvedBy, at: now });
  const details = { waives: waiver.waives, name, statement, approvedBy };
  if (obstacle && isIn(job, 'waiting'))
    return { job: { ...job, stage: { ...job.stage, stop: undefined }, dueAt: now }, details };
  if (!obstacle || !hasRun(job)) return { job: recheckNow(job, now), details };
  const stop = stopAtAny(obstacles.filter((each) => each !== obstacle));
  return { job: stop ? updateRun(job, { stop: { ...stop, obstaclesOmitted } }) : resumed(job, now), details };
}
