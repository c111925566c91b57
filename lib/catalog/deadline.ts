import { durationMs, formatDuration, parseDuration, shortestMs } from '../core/duration.js';
import type { PolicyDocument } from './document.js';
import type { CatalogProblem } from './problems.js';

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
