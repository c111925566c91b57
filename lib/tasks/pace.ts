import { MINUTE } from '../core/duration.js';
import type { Results } from './evidence.js';

/** The start of a task's latest unbroken stretch of work, and its `itemsIn` at that time. Only views read it. */
export type Pace = { readonly since: number; readonly items: number };

/** A longer gap is a hold, an outage or a backlog, which says nothing of the rate once work goes on. */
export const INTERRUPTION_MS: number = 2 * MINUTE;

/** What has been erased, and what a search that is under way has read. */
export function itemsIn({ evidence }: Results): number {
  const counts = Object.values(evidence).map((each) => each.deleted + each.alreadyAbsent + (each.scanned ?? 0));
  return counts.reduce((sum, count) => sum + count, 0);
}

/** A stretch starts again until it has counted something, since the pages before that only prepare. */
export function paceAfterPage(pace: Pace | undefined, results: Results, now: number): Pace {
  const items = itemsIn(results);
  return pace && items > pace.items ? pace : { since: now, items };
}
