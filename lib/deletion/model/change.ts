import { isoTime } from '../../core/clock.js';
import type { JsonObject } from '../../core/json.js';
import { appendAudit } from '../../evidence/records.js';
import type { Write } from '../../table/table.js';
import { lookupWrites } from '../lookups.js';
import { jobWrite } from '../records.js';
import type { Job, Notice } from './job.js';
import { hasValidCertificate, phaseOf, stateOf, stopOf, verificationOf } from './stage.js';

export interface Change {
  readonly writes: readonly Write[];
  readonly job: Job;
}

/** Who made a change, and what the audit trail says of it. */
export interface Cause {
  readonly actor: string;
  readonly action: string;
  readonly details?: JsonObject;
  /** Stored as the job's `lastCommand`. */
  readonly commandId?: string;
}

function noticesOf(before: Job | undefined, after: Job, at: number): Notice[] {
  const [state, stop] = [stateOf(after), stopOf(after)];
  const overdue = 'overdue' in after.stage ? after.stage.overdue : undefined;
  const { obstacles: _, obstaclesOmitted: _omitted, ...summary } = stop ?? {};
  const notice = { at, state, phase: phaseOf(after), stop: stop && (summary as Notice['stop']) };
  const changed: Record<Notice['about'], boolean | undefined> = {
    withdrawal: before && hasValidCertificate(before) && !hasValidCertificate(after),
    state: !before || stateOf(before) !== state || stopOf(before)?.reason !== stop?.reason,
    overdue: overdue && before && verificationOf(before)?.recheckedAt !== verificationOf(after)?.recheckedAt,
  };
  return (Object.keys(changed) as Notice['about'][])
    .filter((about) => changed[about])
    .map((about) => ({ ...notice, about, exceptions: about === 'overdue' ? overdue : undefined }));
}

/** A change to any of these gets an audit record. Polls, retries and re-sent tasks do not. */
function auditedFields(job: Job): JsonObject {
  const [state, stop] = [stateOf(job), stopOf(job)];
  const certificate = verificationOf(job)?.certificate;
  return {
    result: stop?.reason ?? (state === 'WAITING_RETRY' ? 'RUNNING' : state),
    phase: phaseOf(job),
    resource: stop?.target,
    certificate: certificate && { serial: certificate.serial, withdrawn: !hasValidCertificate(job) },
    finished: job.stage.name === 'finished' || undefined,
  };
}

/** Every change to a job is stored through here, so that none lacks its audit record and its announcement. */
export function changeJob(before: Job | undefined, after: Job, now: number, cause: Cause): Change {
  const { actor, action, details, commandId: lastCommand = after.lastCommand } = cause;
  const fields = auditedFields(after);
  const notable = !before || details !== undefined || JSON.stringify(auditedFields(before)) !== JSON.stringify(fields);
  const audit =
    notable &&
    appendAudit(after.id, after.audit, {
      at: isoTime(now),
      actor,
      action,
      deletionJobId: after.id,
      tenantRef: after.ref,
      generation: after.generation,
      catalogVersion: after.catalogVersion,
      ...(fields as { result: string }),
      ...details,
    });
  const outbox = [...after.outbox, ...noticesOf(before, after, now)];
  const { write, record } = jobWrite({ ...after, outbox, lastCommand, audit: audit ? audit.head : after.audit });
  return { writes: [write, ...(audit ? [audit.write] : []), ...lookupWrites(before, after)], job: record };
}

/** Empties the outbox, once its notices have been sent. */
export function announcedWrite(job: Job): Write {
  return jobWrite({ ...job, outbox: [] }).write;
}
