import type { Target } from '../../catalog/catalog.js';
import type { TimeBudget } from '../../core/runtime.js';
import { type Evidence, withEvidence } from '../../tasks/evidence.js';
import type { Work } from '../../tasks/runner.js';
import type { TaskPointer } from '../../tasks/task.js';
import { RunReader } from '../../tasks/values/reader.js';
import { NO_LINKS } from '../model/links.js';
import { isInScope } from '../model/scope.js';
import { erasureOf } from '../model/stage.js';
import { type Depth, Inspection, type InspectionDeps, type StageCursor } from './inspection.js';
import { type LinkDeps, startRefreshing } from './links/task.js';
import { JobValues } from './links/values.js';
import { type Assigned, loadLinks, runTask, targetsIn, type WorkerDeps } from './worker.js';

export type VerifierDeps = WorkerDeps & InspectionDeps & LinkDeps;

/** `at` is the position of the target. */
type Cursor = Partial<StageCursor> & { readonly at?: number };

async function startInspecting(deps: VerifierDeps, assigned: Assigned, depth: Depth): Promise<Work> {
  const targets = targetsIn(assigned);
  const job = assigned.claim.owner;
  const known = await loadLinks(deps, assigned);
  const state = known ?? NO_LINKS;
  const links = new JobValues(assigned.catalog, new RunReader(assigned.pages), () => state);
  const inspection = new Inspection(deps, { ...assigned.request(targets, links), links }, state, depth, {
    hasErased: erasureOf(job) !== undefined,
    isLeftAlone: (target) => !isInScope(job, target),
  });
  return {
    async page({ cursor, results }, signal) {
      const { at = 0, stage, from } = (cursor ?? {}) as Cursor;
      const target = targets[at] as Target;
      const before = results.evidence[target.id] as Evidence;
      const { cursor: next, evidence } = await inspection.page(target, stage && { stage, from }, before, signal);
      // What was shared at certification still stays, though its values have been dropped and cannot be counted.
      const shared = known?.droppedFor ? Math.max(before.shared ?? 0, evidence.shared ?? 0) : evidence.shared;
      const following = at + 1 < targets.length ? { at: at + 1 } : undefined;
      return {
        cursor: next ? { ...next, at } : following,
        results: withEvidence(results, target.id, { ...evidence, shared, finished: next ? undefined : true }),
      };
    },
    close: () => inspection.close(),
  };
}

export function runVerifier(deps: VerifierDeps, pointer: TaskPointer, budget: TimeBudget): Promise<void> {
  const start = async (assigned: Assigned): Promise<Work> => {
    const { action } = assigned.claim.task;
    if (action === 'refresh') return startRefreshing(deps, assigned);
    return startInspecting(deps, assigned, action === 'survey' || action === 'recheck' ? action : 'inspect');
  };
  return runTask(deps, { queues: ['verify'], start }, pointer, budget);
}
