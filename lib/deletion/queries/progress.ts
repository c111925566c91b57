import type { Catalog, Target } from '../../catalog/catalog.js';
import { SECOND } from '../../core/duration.js';
import { kindOf } from '../../stores/kinds.js';
import { INTERRUPTION_MS, itemsIn } from '../../tasks/pace.js';
import { resultsWithParts } from '../../tasks/parts.js';
import type { Task } from '../../tasks/task.js';
import { atWorkOn } from '../model/division.js';
import { evidenceOf } from '../model/evidence.js';
import { scansOf } from '../model/scans.js';
import { isWorking } from '../model/stage.js';
import type { JobRecords } from '../records.js';

/** Long work that is under way in one store. */
export interface ProgressView {
  readonly work: 'erase' | 'search';
  readonly resources: readonly string[];
  readonly unit: string;
  readonly done: number;
  /** What the survey counted. It is absent if the survey had no count, or the work has gone past it. */
  readonly total?: number;
  readonly perSecond: number;
  /** For this work alone, at this rate. */
  readonly secondsLeft?: number;
}

/** Over a shorter time, a rate is mostly noise. */
const SHORTEST_SAMPLE_MS = 2 * SECOND;

function measuredRate({ pace, progressAt, results }: Task): number | [] {
  if (!pace || progressAt - pace.since < SHORTEST_SAMPLE_MS) return [];
  return ((itemsIn(results) - pace.items) * SECOND) / (progressAt - pace.since);
}

/** Of all its workers. One that has only just begun is taken to be as fast as the others. */
function rateOf(tasks: JobRecords['tasks'], task: Task, now: number): number {
  const moving = atWorkOn(tasks, task).filter(
    ({ status, progressAt }) => (status === 'running' || status === 'queued') && now - progressAt < INTERRUPTION_MS,
  );
  const rates = moving.flatMap(measuredRate);
  const workers = Math.max(rates.length, moving.filter(({ status }) => status === 'running').length);
  return rates.reduce((sum, rate) => sum + (rate * workers) / rates.length, 0);
}

/** The tenant's items in these targets, by the last search of their store. */
function surveyed(records: JobRecords, catalog: Catalog, targets: readonly Target[]): number {
  const [scan] = scansOf(catalog, undefined, targets);
  const searched = scan?.targets.flatMap((target) => evidenceOf(records, target).searched ?? []).at(-1);
  const own = searched && 'own' in searched ? searched.own : {};
  return targets.reduce((sum, { resource }) => sum + (Object.hasOwn(own, resource) ? (own[resource] ?? 0) : 0), 0);
}

/** Only what has been measured: work that has just begun, or has stalled, is left out. */
export function progressOf(records: JobRecords, catalog: Catalog, now: number): ProgressView[] {
  const { job, tasks } = records;
  if (!isWorking(job)) return [];
  return [...tasks.values()].flatMap((task): ProgressView | [] => {
    const { targets: resources, itemsBefore } = task;
    const rate = task.round === job.round && !task.partOf && !task.added ? rateOf(tasks, task, now) : 0;
    if (rate <= 0 || itemsBefore === undefined) return [];
    const targets = catalog.targets.filter(({ id }) => resources.includes(id));
    const done = Math.round(itemsIn(resultsWithParts(tasks, task)) - itemsBefore);
    const [first] = targets;
    if (!first || done <= 0) return [];
    const measured = { resources, done, perSecond: Number(rate.toPrecision(3)) };
    if (task.action !== 'erase')
      return { work: 'search', unit: kindOf(first.config).reads?.unit ?? 'items', ...measured };
    // No survey counted what a round for residue has to erase.
    const total = job.stage.activity.only ? 0 : surveyed(records, catalog, targets);
    const estimate = total >= done && { total, secondsLeft: Math.ceil((total - done) / rate) };
    return { work: 'erase', unit: 'items', ...measured, ...estimate };
  });
}
