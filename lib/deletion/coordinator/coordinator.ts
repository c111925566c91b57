import { SECOND } from '../../core/duration.js';
import { type JsonObject, sameJson } from '../../core/json.js';
import { type Events, MAX_DELAY_MS, type RemoteFunction, type Signer, type WakeUp } from '../../core/ports.js';
import { SYSTEM } from '../../evidence/audit.js';
import { signCertificate } from '../../evidence/certificate.js';
import { certificateWrite, evidencePartition } from '../../evidence/records.js';
import { type Attempt, Contention, optimistically } from '../../table/optimistic.js';
import { unchanged } from '../../table/records.js';
import { MAX_WRITES, type Write } from '../../table/table.js';
import { signInPartition } from '../../tasks/sign-in-pages.js';
import { type Task, taskIdOf, tasksPartition, taskWrite, wakeUpFor } from '../../tasks/task.js';
import { valuesPartition } from '../../tasks/values/pages.js';
import { admissionWrites } from '../commands/pause.js';
import { lookupsOf } from '../lookups.js';
import { certificateOf } from '../model/certify.js';
import { customerCertificateOf } from '../model/certify-customer.js';
import { announcedWrite, changeJob } from '../model/change.js';
import { countsOf } from '../model/evidence.js';
import type { Step, TickFacts } from '../model/facts.js';
import type { Job, Verification } from '../model/job.js';
import { withQuietTasks } from '../model/quiet.js';
import { isExpired, isWorking, verificationOf } from '../model/stage.js';
import { CONTENDED_WAIT_MS } from '../model/timings.js';
import { transition } from '../model/transition.js';
import type { DeletionDeps } from '../ports.js';
import { type JobRecords, jobKey, loadJob, readJob, readTask } from '../records.js';
import { announce } from './announce.js';
import { cleanupWrites } from './cleanup.js';
import { loadFacts } from './load-facts.js';
import { moveTasks } from './move-tasks.js';

export interface CoordinatorDeps extends DeletionDeps {
  readonly events: Events;
  readonly settlement: RemoteFunction;
  readonly signer: Signer;
}

/** What the step before has just read and written, which the next need not read again. */
interface Known {
  readonly records: JobRecords;
  readonly facts?: TickFacts;
}

interface StepResult {
  readonly wakeUps: readonly WakeUp[];
  readonly more: boolean;
  readonly known?: Known;
}

/** Sent once for each wait, and again if it came a moment early by this clock. Longer waits are the sweep's. */
function delayedWakeUp(before: Job, after: Job, now: number): WakeUp[] {
  if (after.wakeAt === undefined) return [];
  const delayMs = after.wakeAt - now;
  const needed = after.wakeAt !== before.wakeAt || delayMs <= SECOND;
  return needed && delayMs <= MAX_DELAY_MS ? [{ queue: 'coordinator', jobId: after.id, delayMs }] : [];
}

function resultsOf({ action, results }: NonNullable<Step['ended']>): JsonObject | undefined {
  const resources = results.map(({ target, evidence }) => ({
    name: target.id,
    added: target.added,
    kind: target.config.kind,
    ...(action === 'erase'
      ? { result: target.anonymises ? 'anonymised' : 'erased', ...countsOf(target, evidence), shared: undefined }
      : { result: evidence.lastFinding?.status }),
  }));
  return resources.length > 0 ? { resources } : undefined;
}

/** Both commit with the job, so they always have the same serial. */
async function certificateWrites(
  { signer }: CoordinatorDeps,
  facts: TickFacts,
  verification: Verification,
): Promise<Write[]> {
  const full = certificateOf(facts, verification);
  const customer = customerCertificateOf(full, facts.catalog, facts.current);
  return [
    certificateWrite(facts.job.id, 'full', await signCertificate(signer, full)),
    certificateWrite(facts.job.id, 'customer', await signCertificate(signer, customer)),
  ];
}

async function writesFor(
  deps: CoordinatorDeps,
  facts: TickFacts,
  { job: next, queued = [], admission, ended, details }: Step,
): Promise<Write[]> {
  const { job: before, now } = facts;
  const cause = { actor: SYSTEM, action: ended?.action ?? 'advance', details: ended ? resultsOf(ended) : details };
  const { writes, job } = changeJob(before, next, now, cause);
  const verification = verificationOf(job);
  const issuing = verification && verification.certificate.serial !== verificationOf(before)?.certificate.serial;
  return [
    ...writes,
    ...withQuietTasks(facts, queued).map((task) => taskWrite(task).write),
    ...(admission ? admissionWrites(facts, admission) : []),
    ...(issuing ? await certificateWrites(deps, { ...facts, job }, verification) : []),
  ];
}

/** The job's own record goes last, so that it stays due until the rest has gone. */
async function removalWrites({ table }: CoordinatorDeps, { job, tasks }: JobRecords): Promise<Write[]> {
  const evidence = await table.query({ partition: evidencePartition(job.id), limit: MAX_WRITES });
  // A worker that outlived the job may have written pages after the cleanup.
  const values = await table.query({ partition: valuesPartition(job.id), limit: MAX_WRITES });
  const users = job.signIn ? await table.query({ partition: signInPartition(job.id), limit: MAX_WRITES }) : undefined;
  const pages = [...values.items, ...(users?.items ?? [])];
  const rest = (pages.length > 0 ? pages : [...tasks.values(), ...evidence.items])
    .slice(0, MAX_WRITES)
    .map(({ pk, sk }) => ({ delete: { pk, sk } }));
  if (rest.length > 0) return rest;
  return [{ delete: jobKey(job.id), if: unchanged(job) }, ...lookupsOf(job).map((key) => ({ delete: key }))];
}

/** A due time that is still ahead may stay too early: the sweep then wakes the job, and it is moved on. */
function isWorthStoring(stored: Job, next: Job, now: number): boolean {
  const canWait =
    stored.dueAt !== undefined && next.dueAt !== undefined && now < stored.dueAt && stored.dueAt < next.dueAt;
  return !sameJson(canWait ? { ...next, dueAt: stored.dueAt } : next, stored);
}

/** The records as they are once a step has been stored. */
function storedBy(writes: readonly Write[], { job, tasks }: JobRecords): JobRecords {
  const items = writes.flatMap((write) => ('put' in write ? [write.put] : []));
  const queued = items.filter(({ pk }) => pk === tasksPartition(job.id));
  return {
    job: readJob(items.find(({ pk, sk }) => pk === job.pk && sk === job.sk)) as Job,
    tasks: new Map([...tasks, ...queued.map((item) => [taskIdOf(item), readTask(item) as Task] as const)]),
  };
}

async function step(deps: CoordinatorDeps, jobId: string, known: Known | undefined): Promise<Attempt<StepResult>> {
  const records = known?.records ?? (await loadJob(deps.table, jobId));
  if (!records) return { writes: [], result: { wakeUps: [], more: false } };
  const { job } = records;
  if (isExpired(job)) return { writes: await removalWrites(deps, records), result: { wakeUps: [], more: true } };
  const moved = moveTasks(records);
  if (moved.writes.length > 0) return { writes: moved.writes, result: { wakeUps: moved.wakeUps, more: true } };
  if (job.outbox.length > 0) {
    await announce(deps, job);
    const writes = [announcedWrite(job)];
    return { writes, result: { wakeUps: [], more: true, known: { ...known, records: storedBy(writes, records) } } };
  }

  const facts = await loadFacts(deps, records, known?.facts);
  const next = transition(facts, { type: 'tick', environment: facts });
  const tasks = (next.queued ?? []).filter(({ status }) => status === 'queued').map(wakeUpFor);
  const more = Boolean(next.queued?.length) || isWorthStoring(job, next.job, facts.now);
  const wakeUps = [...tasks, ...(next.wakeUps ?? []), ...delayedWakeUp(job, next.job, facts.now)];
  if (more) {
    const writes = await writesFor(deps, facts, next);
    // Whatever happens to a job at work wakes it. One that has stopped may have missed the news that frees it.
    const goesOn = isWorking(next.job) ? { records: storedBy(writes, records), facts } : undefined;
    return { writes, result: { wakeUps, more, known: goesOn } };
  }
  // A message for each batch, so that no invocation has to last as long as the whole cleanup.
  const { writes, unfinished } = await cleanupWrites(deps.table, records);
  return { writes, result: { wakeUps: unfinished ? [...wakeUps, { queue: 'coordinator', jobId }] : wakeUps, more } };
}

/** Takes a job as far as it can go now. Idempotent, and safe beside any number of other calls. */
export async function advance(deps: CoordinatorDeps, jobId: string): Promise<void> {
  // Jobs that start together race to be counted. A loser would otherwise wait for the sweep.
  const tryLater = (error: unknown): StepResult => {
    if (!(error instanceof Contention)) throw error;
    deps.log.warn('deletion.contended', { jobId });
    return {
      wakeUps: [{ queue: 'coordinator', jobId, delayMs: deps.random.fraction() * CONTENDED_WAIT_MS }],
      more: false,
    };
  };
  let known: Known | undefined;
  const attempt = (): Promise<Attempt<StepResult>> => {
    const taken = step(deps, jobId, known);
    // If its write fails, the next attempt reads afresh.
    known = undefined;
    return taken;
  };
  for (let more = true; more; ) {
    const progress = await optimistically(deps, attempt).catch(tryLater);
    await deps.queues.send(progress.wakeUps);
    ({ more, known } = progress);
  }
}
