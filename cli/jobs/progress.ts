import type { Phase } from '../../lib/deletion/model/job.js';
import type { JobView, ResourceView } from '../../lib/deletion/queries/view.js';
import type { Span } from '../output.js';
import { sharedItemsStay, workDone } from './counts.js';
import { ledgerWaits, pausedLease } from './ledger-wait.js';
import { rateLine } from './rates.js';
import { scanWaits, shortTime, stateSpan } from './render.js';

/** A count that keeps rising is shown no more often than this. */
const COUNT_EVERY_MS = 5000;
/** In a job with more resources than this, those that held nothing get no line. */
const MANY_RESOURCES = 20;
const STATE_WIDTH = 'WAITING_RETRY'.length + 2;

const ACTIVITY: Readonly<Record<Phase, string>> = {
  freeze: 'waiting for writes in flight',
  survey: "scanning for the tenant's data",
  settle: 'closing the ledger',
  primary: 'erasing rows and objects',
  derived: 'erasing what was derived from them',
  verify: 'checking that the data is gone',
};

function activity(job: JobView): string {
  switch (job.state) {
    case 'ACCEPTED':
      return `frozen; nothing is erased before ${shortTime(job.eraseAfter)}`;
    case 'WAITING_RETRY':
      return `${job.phase}: ${job.resource}: ${job.errorClass}; next try at ${shortTime(job.nextRetryAt)}`;
    case 'BLOCKED':
    case 'FAILED':
      return `${job.phase}: ${job.reason}`;
    case 'VERIFIED':
      return `${job.cleanPasses} clean passes`;
    case 'CANCELLED':
      return job.abandoned ? 'abandoned, after part was erased' : 'nothing was erased';
    default:
      if (scanWaits(job).length > 0) return `${job.phase}: ${scanWaits(job).join('; ')}`;
      if (pausedLease(job)) return `settle: ${ledgerWaits(job)[0]} Run closeout lease resume ${pausedLease(job)}`;
      return job.phase === 'verify' && job.cleanPasses > 0
        ? 'verify: nothing found; checking again after the quiet period'
        : `${job.phase}: ${ACTIVITY[job.phase]}`;
  }
}

function hasWorked({ deleted, anonymised = 0 }: ResourceView): boolean {
  return deleted + anonymised > 0;
}

/** Turns successive views of a job into lines that say only what is new, so they read the same in a log file. */
export class Progress {
  private headline = '';
  private readonly shown = new Map<string, { readonly text: string; readonly at: number }>();

  linesFor(job: JobView, now: number): Span[][] {
    const { progress = [] } = job;
    const measured = new Set(progress.flatMap(({ work, resources }) => (work === 'erase' ? resources : [])));
    const counts = job.resources
      .filter(({ name }) => !measured.has(name))
      .filter((resource) => hasWorked(resource) || resource.shared || job.resources.length <= MANY_RESOURCES)
      .flatMap((resource) => this.resourceLines(resource, now));
    const rates = progress.flatMap((each) => this.ifNew(`rate of ${each.resources[0]}`, rateLine(each), now, false));
    const resources = [...counts, ...rates];
    const doing = activity(job);
    if (job.state + doing === this.headline) return resources;
    this.headline = job.state + doing;
    // What the resources did belongs to the phase that has just ended.
    return [...resources, [stateSpan(job.state), ' '.repeat(Math.max(1, STATE_WIDTH - job.state.length)), doing]];
  }

  private resourceLines(resource: ResourceView, now: number): Span[][] {
    const { name, state, shared } = resource;
    const done = state === 'erased' || state === 'verified';
    if (!done && !hasWorked(resource)) return [];
    const staying = shared ? `; ${sharedItemsStay(shared)}` : '';
    const text = `${name}: ${workDone(resource)}${done ? staying : ' so far'}`;
    return this.ifNew(name, text, now, done);
  }

  private ifNew(name: string, text: string, now: number, done: boolean): Span[][] {
    const last = this.shown.get(name);
    if (last && (last.text === text || (!done && now - last.at < COUNT_EVERY_MS))) return [];
    this.shown.set(name, { text, at: now });
    return [[' '.repeat(STATE_WIDTH + 2), text]];
  }
}
