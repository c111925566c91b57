import type { Catalog, Target } from '../../catalog/catalog.js';
import { toFault } from '../../core/classify.js';
import { Fault } from '../../core/errors.js';
import type { Cipher, TenantRef, WorkQueue } from '../../core/ports.js';
import { errorFields } from '../../core/telemetry.js';
import { digestOf } from '../../evidence/audit.js';
import type { LinkedValues } from '../../stores/links.js';
import type { Subject } from '../../stores/shared/template.js';
import { Claim } from '../../tasks/claim.js';
import type { LinkEvidence } from '../../tasks/evidence.js';
import { anotherWillWake } from '../../tasks/quiet.js';
import { sharedQuotas } from '../../tasks/rate-budget.js';
import { type Outcome, type TaskBudget, TaskRun, type Work } from '../../tasks/runner.js';
import { type Task, type TaskPointer, taskIdOf, taskKey } from '../../tasks/task.js';
import { type PageStore, sealedPages } from '../../tasks/values/pages.js';
import { sealFault, sealingFindings } from '../findings/seal.js';
import { loadJobCatalog } from '../job-catalog.js';
import { ENABLING_FAILURES, STORE_FAULTS, STORE_THROTTLES } from '../metrics.js';
import type { Job } from '../model/job.js';
import { linksTaskId } from '../model/links.js';
import { PHASE_RULES } from '../model/phases.js';
import { mayWithdraw } from '../model/quiet.js';
import { sparedBy } from '../model/scope.js';
import { hasFailedRepeatedly, isSignInTask, wantsForSignIn } from '../model/sign-in.js';
import { hasRun, isWorking, phaseOf } from '../model/stage.js';
import type { DeletionDeps, KeyedDeps, StoreRequest } from '../ports.js';
import { jobKey, readJob, readTask } from '../records.js';
import { openSubject } from '../secret.js';
import { isErased } from './erased-tenants.js';
import { checkOwnership } from './ownership.js';

export type WorkerDeps = KeyedDeps;

export type JobClaim = Claim<Job>;

/** A claimed task, with what its work needs. */
export interface Assigned {
  readonly claim: JobClaim;
  readonly catalog: Catalog;
  readonly subject: Subject;
  /** Before the verify phase, the references of the job's aliases. */
  readonly aliasRefs: readonly TenantRef[];
  readonly pages: PageStore;
  readonly cipher: Cipher;
  /** Names the key that seals the pages. */
  readonly key: string;
  /** For some targets of one store. */
  request(targets: readonly Target[], links: LinkedValues): StoreRequest;
  /** Whether a shared scan needs the task to stop. A page of several reads then yields with those that it has made. */
  mustYield?(): boolean;
}

/** What tells an eraser from a verifier. */
export interface Role {
  readonly queues: readonly WorkQueue[];
  start(assigned: Assigned): Promise<Work>;
}

export function targetsIn({ claim, catalog }: Assigned): Target[] {
  const ids = new Set(claim.task.targets);
  const targets = catalog.targets.filter(({ id }) => ids.has(id));
  if (targets.length === 0) throw new Fault('refused', "The job's catalog does not name this resource.");
  return targets;
}

/** The result of the last refresh, unless its pages were sealed under a key that the job has since dropped. */
export async function loadLinks(
  { table }: WorkerDeps,
  { claim, catalog, key }: Assigned,
  taskId: string = linksTaskId(claim.task.added),
): Promise<LinkEvidence | undefined> {
  if (catalog.links.length === 0) return undefined;
  const links = readTask(await table.get(taskKey(claim.task.jobId, taskId)))?.results.links;
  return links?.key === key ? links : undefined;
}

/** Whether the task belongs to the current round of a job that is at work, or to the current pass over its users. */
export function wants(job: Job | undefined, task: Task | undefined): boolean {
  if (!job || !task) return false;
  return isSignInTask(task) ? wantsForSignIn(job, task) : isWorking(job) && task.round === job.round;
}

export interface Loaded {
  readonly pointer: TaskPointer;
  readonly job: Job | undefined;
  readonly task: Task | undefined;
}

export async function loadTasks({ table }: DeletionDeps, pointers: readonly TaskPointer[]): Promise<Loaded[]> {
  const items = await table.getMany(pointers.flatMap(({ jobId, target }) => [jobKey(jobId), taskKey(jobId, target)]));
  return pointers.map((pointer, n) => ({ pointer, job: readJob(items[2 * n]), task: readTask(items[2 * n + 1]) }));
}

export async function loadTask(deps: DeletionDeps, pointer: TaskPointer): Promise<Loaded> {
  return (await loadTasks(deps, [pointer]))[0] as Loaded;
}

/** The first attempt goes by `loaded`. */
export function claimTask(deps: WorkerDeps, queues: Role['queues'], loaded: Loaded): Promise<JobClaim | undefined> {
  let attempts = 0;
  return Claim.take<Job>(deps, {
    readTask,
    async load() {
      const { job, task } = attempts++ === 0 ? loaded : await loadTask(deps, loaded.pointer);
      return { task, owner: task && queues.includes(task.queue) && wants(job, task) ? job : undefined };
    },
  });
}

/** Never rejects. */
export async function perform(
  deps: WorkerDeps,
  role: Pick<Role, 'start'>,
  claim: JobClaim,
  run: TaskRun,
): Promise<Outcome | Fault> {
  const { owner: job, task } = claim;
  const fields = { jobId: job.id, target: taskIdOf(task), phase: phaseOf(job), attempt: task.attempts };
  let known: readonly Target[] = [];
  try {
    const catalog = await (task.added ? deps.catalogs.load(task.catalogVersion) : loadJobCatalog(deps.catalogs, job));
    known = catalog.targets;
    const enables = task.action === 'enable';
    const { subject, cipher, secret } = await openSubject(deps.vault, job, enables ? job.signIn?.secret : undefined);
    const checksIds = PHASE_RULES[phaseOf(job)].refusesProtected && !enables;
    const aliasRefs = checksIds ? await checkOwnership(deps, job, subject) : [];
    const spared = hasRun(job) ? sparedBy(job, catalog, deps.clock.now()) : [];
    const awaitTurn = sharedQuotas(deps);
    const work = await role.start({
      claim,
      catalog,
      subject,
      aliasRefs,
      cipher,
      pages: sealedPages(deps, job.id, cipher),
      key: digestOf(secret.wrappedKey).slice(0, 16),
      request: (targets, links) => ({
        catalog,
        target: targets[0] as Target,
        targets,
        subject,
        links,
        purpose: job.id,
        spared,
        isErased: (tenantId) => isErased(deps, tenantId),
        awaitTurn,
      }),
    });
    const result = await run
      .perform(sealingFindings(work, { cipher, catalog, job }), cipher)
      .catch((error: unknown) => {
        throw error instanceof Fault ? sealFault(error, cipher) : error;
      });
    deps.log.info('deletion.task', { ...fields, result });
    return result;
  } catch (error) {
    const fault = toFault(error);
    const Kind = known.find(({ id }) => id === (task.targets[0] ?? fault.resource))?.config.kind ?? 'unknown';
    deps.log.warn('deletion.task', { ...fields, result: 'fault', resource: fault.resource, ...errorFields(error) });
    deps.metrics.record(fault.errorClass === 'throttled' ? STORE_THROTTLES : STORE_FAULTS, 1, { Kind });
    if (task.action === 'enable' && (!fault.retryable || hasFailedRepeatedly(claim.task))) {
      deps.metrics.record(ENABLING_FAILURES, 1);
    }
    return fault;
  }
}

/** Whether a task that has ended can leave it to another to wake the coordinator. */
export async function mayStayQuiet(
  { table }: DeletionDeps,
  { owner: job, task }: JobClaim,
  group: readonly string[] = [taskIdOf(task)],
): Promise<boolean> {
  if (task.quiet === undefined || task.status !== 'done' || mayWithdraw(job, task)) return false;
  return anotherWillWake(table, task, group).catch(() => false);
}

/** Claims the task that a message points to, works on it while there is time, and reports the result. */
export async function runTask(deps: WorkerDeps, role: Role, pointer: TaskPointer, budget: TaskBudget): Promise<void> {
  const claim = await claimTask(deps, role.queues, await loadTask(deps, pointer));
  if (!claim) return;
  const run = new TaskRun(deps, claim, budget);
  await run.report(await perform(deps, role, claim, run), () => mayStayQuiet(deps, claim, pointer.others));
}
