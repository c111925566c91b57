import { type FieldProblem, refuseFields } from '../../core/errors.js';
import { inParallel } from '../../core/in-parallel.js';
import type { JsonObject } from '../../core/json.js';
import type { Subject } from '../../stores/shared/template.js';
import { optimistically } from '../../table/optimistic.js';
import { replace } from '../../table/records.js';
import { type Key, queryAll, type Write } from '../../table/table.js';
import type { AliasClaim } from '../../tenants/alias-claims.js';
import { listSpellings, lowerCaseRefsOf } from '../../tenants/spellings.js';
import { ALIAS_CONFLICTS, type AliasOwner, type AliasStatus, aliasRefsOf, aliasStatuses } from '../aliases.js';
import { idsIn } from '../known-ids.js';
import { JOB_STATES, type Job } from '../model/job.js';
import { retiredAtOf, secretOf } from '../model/stage.js';
import type { KeyedDeps } from '../ports.js';
import { jobKey, jobWrite, readJob, statePartition } from '../records.js';
import { openSubject } from '../secret.js';
import { nudge } from './nudge.js';

type Aliases = Subject['aliases'];

/** Exists once every job of format 1 has claimed its aliases. */
const BACKFILLED: Key = { pk: 'ALIAS#BACKFILL', sk: 'DONE' };
const BACKFILL_CONCURRENCY = 16;

function claimWrites(job: Job, statuses: readonly AliasStatus[]): Write[] {
  const { id, ref } = job;
  // A retired job's claim ends sooner, so it must not replace that of its tenant's next job.
  const wanted = statuses.filter(
    ({ claim }) => retiredAtOf(job) === undefined || claim?.tenantRef !== ref || claim.jobId === id,
  );
  const distinct = new Map(wanted.map((status) => [status.key.pk + status.key.sk, status]));
  return [...distinct.values()].map(({ key, claim }) => {
    return replace<AliasClaim>({ ...key, format: 1, version: claim?.version ?? 0, jobId: id, tenantRef: ref }).write;
  });
}

function lacksClaims(job: Job | undefined): job is Job {
  return job?.aliasSeal !== undefined && job.aliasRefs === undefined && secretOf(job) !== undefined;
}

/** Of two jobs with one alias, the first gets the claim, and workers refuse the other's tasks. */
async function backfillJob(deps: KeyedDeps, jobId: string): Promise<void> {
  await optimistically(deps, async () => {
    const job = readJob(await deps.table.get(jobKey(jobId)));
    if (!lacksClaims(job)) return { writes: [], result: undefined };
    const { subject } = await openSubject(deps.vault, job);
    const { policy } = await deps.currentCatalog();
    await listSpellings(deps, policy, idsIn(subject));
    const statuses = await aliasStatuses(deps, policy, job, subject.aliases);
    const free = statuses.filter(({ rival }) => !rival);
    const { write } = jobWrite({ ...job, aliasRefs: aliasRefsOf(job, statuses) });
    return { writes: [write, ...claimWrites(job, free)], result: undefined };
  });
  await nudge(deps, jobId);
}

/** Format 1 made no claims. A request that runs out of time here leaves fewer jobs for the next. */
async function backfill(deps: KeyedDeps): Promise<void> {
  const ids = new Set<string>();
  // All at once, so that a job has little time to pass from a state that is unread to one that has been read.
  await Promise.all(
    JOB_STATES.filter((state) => state !== 'CANCELLED').map(async (state) => {
      for await (const item of queryAll(deps.table, { index: 'list', partition: statePartition(state) })) {
        const job = readJob(item);
        if (lacksClaims(job)) ids.add(job.id);
      }
    }),
  );
  await inParallel([...ids], BACKFILL_CONCURRENCY, (id) => backfillJob(deps, id));
}

function problemOf({ name, conflicts: [conflict], rival }: AliasStatus): FieldProblem[] {
  if (!conflict) return [];
  const { message, overridable } = ALIAS_CONFLICTS[conflict];
  const which = rival && (conflict === 'claimed' || conflict === 'erased') ? `, ${rival.id}` : '';
  const fix = overridable ? "If it is this tenant's alias all the same, pass allowAliasReuse" : 'Check the alias';
  return [{ field: `aliases.${name}`, message: `${message}${which}. ${fix}.` }];
}

/** Refuses, naming each, the aliases that are someone else's. */
export async function checkAliases(
  deps: KeyedDeps,
  owner: AliasOwner,
  aliases: Aliases,
): Promise<{ readonly statuses: readonly AliasStatus[]; readonly writes: readonly Write[] }> {
  if (Object.keys(aliases).length === 0) return { statuses: [], writes: [] };
  const backfilled = await deps.table.get(BACKFILLED);
  if (!backfilled) await backfill(deps);
  const statuses = await aliasStatuses(deps, (await deps.currentCatalog()).policy, owner, aliases);
  const problems = statuses.flatMap(problemOf);
  if (problems.length > 0) throw refuseFields('conflict', 'alias-in-use', problems);
  return { statuses, writes: backfilled ? [] : [{ put: { ...BACKFILLED, format: 1 } }] };
}

export interface Claimed {
  readonly job: Job;
  /** For the transaction that stores the job. Of two jobs that claim an alias at once, only one commits. */
  readonly writes: readonly Write[];
  /** For the audit trail. */
  readonly details?: JsonObject;
}

/** Checks all of a job's aliases, and claims them for it. */
export async function claimAliases(deps: KeyedDeps, job: Job, aliases: Aliases): Promise<Claimed> {
  const { statuses, writes } = await checkAliases(deps, job, aliases);
  if (statuses.length === 0) return { job, writes };
  return {
    job: { ...job, aliasRefs: aliasRefsOf(job, statuses) },
    writes: [...claimWrites(job, statuses), ...writes],
    details: { allowAliasReuse: job.allowAliasReuse },
  };
}

/** The same, for the aliases that the job holds sealed. It lists the spellings of all its ids too. */
export async function claimOwnAliases(deps: KeyedDeps, job: Job, allowAliasReuse?: boolean): Promise<Claimed> {
  if (!secretOf(job)) return { job, writes: [] };
  const { subject } = await openSubject(deps.vault, job);
  await listSpellings(deps, (await deps.currentCatalog()).policy, idsIn(subject));
  const lowerCaseRefs = await lowerCaseRefsOf(deps.names, idsIn(subject));
  const owner = { ...job, lowerCaseRefs, allowAliasReuse: allowAliasReuse ?? job.allowAliasReuse };
  return claimAliases(deps, owner, subject.aliases);
}
