import { durationMs, formatDuration, parseDuration, shortestMs } from '../core/duration.js';
import type { Catalog } from './catalog.js';
import type { PolicyDocument } from './document.js';
import type { CatalogProblem } from './problems.js';
import { scanIntervalOf } from './scan-interval.js';

/** One for the survey, and one for each clean pass. */
const SCANS_IN_A_JOB = 3;

function inWords(deadline: string): string {
  const shortest = shortestMs(deadline);
  return shortest === parseDuration(deadline) ? deadline : `${deadline} (as little as ${formatDuration(shortest)})`;
}

/** Refuses waits after which even a job that was submitted at once, and had nothing to erase, could be late. */
export function deadlineProblems(policy: PolicyDocument | undefined): CatalogProblem[] {
  if (!policy?.deadline) return [];
  const { deadline, quietPeriod } = policy;
  const wait = durationMs(policy.freezeWait) > durationMs(policy.gracePeriod) ? 'freezeWait' : 'gracePeriod';
  if (durationMs(policy[wait]) + durationMs(quietPeriod) < shortestMs(deadline)) return [];
  const message = `leaves no room to erase: a ${wait} of ${policy[wait]} and a quietPeriod of ${quietPeriod} use up the deadline of ${inWords(deadline)}; shorten them`;
  return [{ path: ['policy', wait], message }];
}

/** Only a large store waits for its scans, and the catalog does not say which are large, so this refuses nothing. */
export function deadlineWarnings(catalog: Catalog): string[] {
  const { deadline, gracePeriodMs, freezeWaitMs, quietPeriodMs } = catalog.policy;
  if (!deadline) return [];
  const room = shortestMs(deadline) - Math.max(gracePeriodMs, freezeWaitMs) - quietPeriodMs;
  const interval = scanIntervalOf(catalog);
  if (room > SCANS_IN_A_JOB * interval) return [];
  return [
    `policy.deadline: a job may wait ${SCANS_IN_A_JOB} times for the scan of a large store, each time for the scanInterval of ${formatDuration(interval)}, and so miss the deadline of ${inWords(deadline)}. Shorten gracePeriod or scanInterval.`,
  ];
}
