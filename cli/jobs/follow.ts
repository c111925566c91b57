import { type Clock, systemClock } from '../../lib/core/clock.js';
import { MINUTE, SECOND } from '../../lib/core/duration.js';
import type { JobSummary, JobView } from '../../lib/deletion/queries/view.js';
import { type ApiClient, ApiError } from '../api-client.js';
import { CliError } from '../errors.js';
import { type Line, type Span, styled } from '../output.js';
import { isBlockClearing } from './ledger-wait.js';
import { Progress } from './progress.js';
import { hasEnded } from './render.js';

const POLL_MS = { least: 200, most: 30 * SECOND };
const OUTAGE_MS = 5 * MINUTE;
/** If a wake is lost, settlement and then the job each wait for their minute's tick. */
const CLEARING_MS = 3 * MINUTE;

export interface FollowOptions {
  readonly report: (line: Line) => void;
  readonly signal?: AbortSignal;
  readonly clock?: Clock;
}

export function isStopped({ state }: JobSummary): boolean {
  return state === 'BLOCKED' || state === 'FAILED';
}

/** Reports a job's progress until it ends or stops, and returns it as it then is. */
export async function followJob(
  api: Pick<ApiClient, 'get'>,
  first: JobView,
  { report, signal, clock = systemClock }: FollowOptions,
): Promise<JobView> {
  const id = first.deletionJobId;
  const started = clock.monotonic();
  const say = (spans: readonly Span[]): void =>
    report([styled('dim', `${((clock.monotonic() - started) / SECOND).toFixed(1).padStart(5)}s  `), ...spans]);
  const progress = new Progress();
  let job = first;
  let changedAt = started;
  let failingSince: number | undefined;

  for (;;) {
    for (const line of progress.linesFor(job, clock.monotonic())) {
      say(line);
      changedAt = clock.monotonic();
    }
    const quietMs = clock.monotonic() - changedAt;
    const isClearing = isBlockClearing(job) && quietMs < CLEARING_MS;
    if (hasEnded(job) || (isStopped(job) && !isClearing)) return job;

    // The longer nothing has happened, the less often it asks: a grace period can last a month.
    await clock.sleep(Math.min(POLL_MS.most, Math.max(POLL_MS.least, quietMs / 10)), signal);
    try {
      job = await api.get(`/v1/deletions/${id}`, {}, signal);
      failingSince = undefined;
    } catch (error) {
      if (!(error instanceof CliError)) throw error;
      const isNew = failingSince === undefined;
      failingSince ??= clock.monotonic();
      if (!(error instanceof ApiError && error.transient) || clock.monotonic() - failingSince > OUTAGE_MS) {
        throw new CliError(`${error.message}\nThe job is not affected. Follow it with: closeout status ${id} --wait`);
      }
      if (isNew) say([styled('yellow', `Still trying. ${error.message}`)]);
    }
  }
}
