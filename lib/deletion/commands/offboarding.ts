import { isoTime } from '../../core/clock.js';
import { DAY } from '../../core/duration.js';
import { invalidField, Refusal } from '../../core/errors.js';
import { optimistically } from '../../table/optimistic.js';
import { expiresAt, readRecord } from '../../table/records.js';
import { ABSENT, type Key } from '../../table/table.js';
import type { RequestDeps } from './command.js';
import { eventIdOf } from './intake.js';
import { nudge } from './nudge.js';
import { readReceivedAt } from './received-at.js';
import type { DeletionRequest } from './request.js';
import { prepareSubmit } from './submit.js';

export const OFFBOARDING_VARIABLE = 'CLOSEOUT_OFFBOARDING';

/** Where an event holds each part of a request, such as `$.detail.tenantId`. */
export interface EventPaths {
  readonly tenantIdPath: string;
  /** Without it, only a tenant that has never been reopened can be closed. */
  readonly generationPath?: string;
  /** When the request was received, such as `$.time`. An event without it counts from its job's acceptance. */
  readonly receivedAtPath?: string;
  /** By name, for each alias that the catalog uses. */
  readonly aliasPaths?: Readonly<Record<string, string>>;
}

export interface OffboardingSettings extends EventPaths {
  /** The actor in the audit trail. */
  readonly ruleArn: string;
  /** Seals the events that wait. */
  readonly keyArn: string;
  readonly deadLetterUrl: string;
}

type Handled = Key & { readonly format: 1; readonly jobId: string };

/** Longer than a message can wait in the queue and then among the dead letters. */
const REMEMBERED_MS = 30 * DAY;

function valueAt(event: unknown, path: string): unknown {
  const step = (value: unknown, key: string): unknown => Object.getOwnPropertyDescriptor(value ?? {}, key)?.value;
  return path.split('.').slice(1).reduce(step, event);
}

function requestIn(event: unknown, paths: EventPaths, now: number): DeletionRequest {
  const { tenantIdPath, generationPath, receivedAtPath, aliasPaths = {} } = paths;
  const text = (path: string): string => {
    const value = valueAt(event, path);
    // A long number has lost digits by now, and could name another tenant.
    if (typeof value !== 'string') throw invalidField(path, 'must be a string');
    return value;
  };
  const wholeNumber = (path: string): number => {
    const value = valueAt(event, path);
    if (!Number.isSafeInteger(value)) throw invalidField(path, 'must be a whole number');
    return value as number;
  };
  const time = (path: string): string | undefined =>
    (valueAt(event, path) ?? null) === null ? undefined : isoTime(readReceivedAt(text(path), now, path));
  return {
    tenantId: text(tenantIdPath),
    generation: generationPath ? wholeNumber(generationPath) : undefined,
    receivedAt: receivedAtPath && time(receivedAtPath),
    aliases: Object.fromEntries(Object.entries(aliasPaths).map(([name, path]) => [name, text(path)])),
  };
}

/**
 * Returns the id of the tenant's job. The event's receipt is stored in the same transaction as the job, so that an
 * event that comes again cannot undo a cancel.
 */
export async function offboard(deps: RequestDeps, event: unknown, settings: OffboardingSettings): Promise<string> {
  const eventId = eventIdOf(event);
  if (!eventId) throw invalidField('$.id', 'must be the id of an EventBridge event');
  if (valueAt(event, '$.replay-name') !== undefined) {
    throw new Refusal('conflict', 'replayed-event', 'An event from an archive may be about a tenant that has stayed.');
  }
  const key = { pk: `OFFBOARDING#${eventId}`, sk: 'EVENT' };
  let attemptSubmit: Awaited<ReturnType<typeof prepareSubmit>> | undefined;
  const jobId = await optimistically(deps, async (failed) => {
    const handled = readRecord<Handled>(await deps.table.get(key), 1);
    if (handled) return { writes: [], result: handled.jobId };
    attemptSubmit ??= await prepareSubmit(
      deps,
      { ...requestIn(event, settings, deps.clock.now()), reference: eventId },
      settings.ruleArn,
    );
    const { writes, result } = await attemptSubmit(failed);
    const put = { ...key, format: 1, jobId: result.job.id, ...expiresAt(deps.clock.now() + REMEMBERED_MS) };
    return { writes: [...writes, { put, if: ABSENT }], result: result.job.id };
  });
  await nudge(deps, jobId);
  return jobId;
}
