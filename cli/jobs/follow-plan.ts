import { setTimeout as sleep } from 'node:timers/promises';
import { SECOND } from '../../lib/core/duration.js';
import type { Plan } from '../../lib/deletion/queries/plan.js';
import { ApiError } from '../api-client.js';
import type { Output } from '../output.js';
import { counted, formatCount } from './counts.js';
import { someNames } from './names.js';

/** The waits before each retry of one call. */
const RETRY_AFTER_MS = [1, 2, 5, 15, 30, 60].map((seconds) => seconds * SECOND);
const SEARCHES_NAMED = 3;

export function progressLine({ resources, searches, blockers, linkedValues }: Plan): string {
  if (linkedValues !== undefined) return `Collecting linked values: ${formatCount(linkedValues)} so far.`;
  const done = resources.filter(({ complete }) => complete).length;
  const underWay = searches
    .filter(({ complete, reads }) => !complete && reads > 0)
    .slice(0, SEARCHES_NAMED)
    .map(({ resources, reads, unit }) => ` ${someNames(resources, 24)}: ${formatCount(reads)} ${unit} so far.`);
  const found = blockers.length > 0 ? ` ${counted(blockers.length, 'blocker')} found.` : '';
  return `Checked ${formatCount(done)} of ${counted(resources.length, 'resource')}.${underWay.join('')}${found}`;
}

/** A call with the same `next` may be repeated, so an outage does not lose hours of work. */
async function patiently(output: Output, call: () => Promise<Plan>, endsAt: number): Promise<Plan | undefined> {
  for (let failures = 0; ; failures++) {
    try {
      return await call();
    } catch (error) {
      if (!(error instanceof ApiError && error.transient)) throw error;
      const waitMs = RETRY_AFTER_MS[failures];
      const goesOn = waitMs !== undefined && performance.now() + waitMs < endsAt;
      output.note(...error.message.split('\n'), goesOn ? 'Trying again.' : 'Showing what was found until then.');
      if (!goesOn) return undefined;
      await sleep(waitMs);
    }
  }
}

/** Carries a plan on to its end, with progress on stderr. No call starts after `maxMs`. */
export async function followPlan(
  output: Output,
  call: (next?: string) => Promise<Plan>,
  maxMs: number = Number.POSITIVE_INFINITY,
): Promise<Plan> {
  const endsAt = performance.now() + maxMs;
  let plan = await call();
  while (plan.next !== undefined && performance.now() < endsAt) {
    const { next } = plan;
    output.note(progressLine(plan));
    const later = await patiently(output, () => call(next), endsAt);
    if (!later) break;
    plan = later;
  }
  return plan;
}
