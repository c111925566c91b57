import type { Target } from '../../catalog/catalog.js';
import { type Evidence, withEvidence } from '../../tasks/evidence.js';
import { type TaskBudget, TaskRun, type Work } from '../../tasks/runner.js';
import type { TaskPointer } from '../../tasks/task.js';
import { RunReader } from '../../tasks/values/reader.js';
import { NO_LINKS } from '../model/links.js';
import { isInScope, isRetained } from '../model/scope.js';
import { erasureOf } from '../model/stage.js';
import { type Depth, Inspection, type InspectionDeps, type StageCursor } from './inspection.js';
import { type LinkDeps, startRefreshing } from './links/task.js';
import { JobValues } from './links/values.js';
import { Batch, firstWakeUp, type Verifier } from './scans/batch.js';
import { listerFor } from './scans/listing.js';
import { TaskScans } from './scans/task-scans.js';
import {
  type Assigned,
  claimTask,
  loadLinks,
  loadTask,
  mayStayQuiet,
  perform,
  targetsIn,
  type WorkerDeps,
  wants,
} from './worker.js';

export type VerifierDeps = WorkerDeps & InspectionDeps & LinkDeps;

/** `at` is the position of the target. */
type Cursor = Partial<StageCursor> & { readonly at?: number };

async function startInspecting(deps: VerifierDeps, assigned: Assigned, depth: Depth): Promise<Work> {
  const targets = targetsIn(assigned);
  const job = assigned.claim.owner;
  const { added } = assigned.claim.task;
  const known = await loadLinks(deps, assigned);
  const state = known ?? NO_LINKS;
  const links = new JobValues(assigned.catalog, new RunReader(assigned.pages), () => state);
  const inspection = new Inspection(deps, { ...assigned.request(targets, links), links }, state, depth, {
    hasErased: erasureOf(job) !== undefined,
    isLeftAlone: (target) => !isInScope(job, target),
    listerFor: (target) => (added || isRetained(job, target, deps.clock.now()) ? undefined : listerFor(deps, assigned)),
  });
  return {
    async page({ cursor, results }, signal) {
      const { at = 0, stage, ...within } = (cursor ?? {}) as Cursor;
      const target = targets[at] as Target;
      const before = results.evidence[target.id] as Evidence;
      const { cursor: next, evidence } = await inspection.page(target, stage && { stage, ...within }, before, signal);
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

function start(deps: VerifierDeps, assigned: Assigned): Promise<Work> {
  const { action } = assigned.claim.task;
  if (action === 'refresh') return startRefreshing(deps, assigned);
  return startInspecting(deps, assigned, action === 'survey' || action === 'recheck' ? action : 'inspect');
}

function verifierFor(deps: VerifierDeps, { others }: TaskPointer, budget: TaskBudget): Verifier {
  return {
    claim: (loaded) => claimTask(deps, ['verify'], loaded),
    async run(claim, seat) {
      const [run, scans] = [new TaskRun(deps, claim, budget), new TaskScans(deps, seat)];
      const role = { start: (assigned: Assigned) => scans.start(assigned, (scanning) => start(deps, scanning)) };
      const outcome = await perform(deps, role, claim, run).finally(() => seat?.lockstep.leave());
      const changes = await scans.changes(claim.task, outcome);
      if (changes.scan && typeof outcome === 'string')
        return (await run.release(outcome, changes)) ? claim.task : undefined;
      await run.report(outcome, () => mayStayQuiet(deps, claim, others), changes);
      return undefined;
    },
  };
}

/** Works on the task that a message points to. If that waits for a scan, it serves all the tasks that do. */
export async function runVerifier(deps: VerifierDeps, pointer: TaskPointer, budget: TaskBudget): Promise<void> {
  const verifier = verifierFor(deps, pointer, budget);
  const loaded = await loadTask(deps, pointer);
  const { job, task } = loaded;
  if (task?.scan) {
    const batch = new Batch(deps, verifier, budget, task);
    if (!wants(job, task)) return batch.leave(loaded);
    // A message for several tasks is an old one, since a task that waits has its own.
    return task.status === 'queued' && !pointer.others ? batch.serve() : undefined;
  }
  const claim = await verifier.claim(loaded);
  const waiting = claim && (await verifier.run(claim));
  if (waiting) await deps.queues.send([firstWakeUp(waiting)]);
}
