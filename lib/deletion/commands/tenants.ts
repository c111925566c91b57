import { isoTime } from '../../core/clock.js';
import { invalidField, Refusal } from '../../core/errors.js';
import type { TenantRef } from '../../core/ports.js';
import { idProblem } from '../../core/tenant-id.js';
import { appendAudit } from '../../evidence/records.js';
import { nextGenerationWrites } from '../../settlement/closing.js';
import { headKey } from '../../settlement/head.js';
import { optimistically } from '../../table/optimistic.js';
import { replace } from '../../table/records.js';
import type { Write } from '../../table/table.js';
import { jobsWithAlias } from '../../tenants/alias-claims.js';
import { actorWithout, mentions } from '../../tenants/mentions.js';
import { readTenant, type TenantRecord, tenantKey, withRetiredJob } from '../../tenants/records.js';
import { leading, listSpellings, type Spelling, spellingsOf } from '../../tenants/spellings.js';
import { idsOfTenant } from '../known-ids.js';
import { type Cause, changeJob } from '../model/change.js';
import type { Retire } from '../model/controls.js';
import type { Job, JobState } from '../model/job.js';
import { isExpired, stateOf } from '../model/stage.js';
import { transition } from '../model/transition.js';
import { type ErasingView, tenantErasing } from '../queries/erasing.js';
import { type JobRecords, loadJob } from '../records.js';
import { factsOf, type RequestDeps } from './command.js';
import { nudge } from './nudge.js';
import { checkNoIdIn } from './request.js';

const MAX_HOLDS = 100;

export interface TenantView extends ErasingView {
  readonly tenantRef: string;
  /** `erased` once its job has been VERIFIED. Product code may write only while it is `open`. */
  readonly status: 'open' | 'frozen' | 'erased';
  /** False if Closeout has no job, hold, alias or ledger under the id, which may then be misspelt. */
  readonly seen: boolean;
  readonly generation: number;
  readonly deletionJobId?: string;
  readonly jobState?: JobState;
  /** The jobs of earlier generations, and the last one that was cancelled or abandoned. */
  readonly earlierJobIds: readonly string[];
  /** The jobs of other tenants that were given this id as an alias. */
  readonly aliasOfJobIds: readonly string[];
  readonly holds: readonly { readonly holdId: string; readonly since: string; readonly placedBy: string }[];
}

export interface TenantRequest {
  readonly tenantId: string;
  readonly actor: string;
}

interface TenantAndJob {
  readonly tenant: TenantRecord;
  /** The active job, unless there is none or its audit retention has ended. */
  readonly records: JobRecords | undefined;
}

/** Undefined when the tenant is as asked already. */
type Edit = { readonly tenant: TenantRecord; readonly job?: Job; readonly also?: readonly Write[] } | undefined;

export function tenantSubject(ref: TenantRef): string {
  return `tenant:${ref}`;
}

export async function referenceFor(deps: RequestDeps, tenantId: string): Promise<TenantRef> {
  const problem = idProblem(tenantId, (await deps.currentCatalog()).policy.tenantIds);
  if (problem) throw invalidField('tenantId', problem);
  return deps.names.refOf(tenantId);
}

async function spellingsFor(deps: RequestDeps, tenantId: string): Promise<[Spelling, ...Spelling[]]> {
  await referenceFor(deps, tenantId);
  return spellingsOf(deps, (await deps.currentCatalog()).policy, tenantId);
}

async function activeJobOf({ table }: RequestDeps, { activeJobId }: TenantRecord): Promise<JobRecords | undefined> {
  const records = activeJobId ? await loadJob(table, activeJobId) : undefined;
  return records && isExpired(records.job) ? undefined : records;
}

async function viewOf(deps: RequestDeps, spellings: readonly Spelling[]): Promise<TenantView> {
  const { ref, tenant } = leading(spellings);
  const { activeJobId, generation } = tenant;
  const job = (await activeJobOf(deps, tenant))?.job;
  const state = job && stateOf(job);
  const closed = !state || state === 'VERIFIED' ? 'erased' : 'frozen';
  const holds = new Map(spellings.flatMap((each) => each.tenant.holds).map((hold) => [hold.holdId, hold]));
  const earlierJobIds = spellings.flatMap((each) =>
    [each.tenant.retiredJobIds ?? [], each.tenant.cancelledJobId ?? []].flat(),
  );
  const claims = (await Promise.all(spellings.map((each) => jobsWithAlias(deps.table, each.ref)))).flat();
  const isOnRecord = claims.length > 0 || spellings.some((each) => each.tenant.version > 0);
  return {
    tenantRef: ref,
    status: activeJobId ? closed : 'open',
    seen: isOnRecord || (await deps.table.get(headKey(ref))) !== undefined,
    generation,
    deletionJobId: activeJobId,
    jobState: state,
    earlierJobIds,
    aliasOfJobIds: claims.filter((id) => id !== activeJobId && !earlierJobIds.includes(id)),
    holds: [...holds.values()].map((hold) => ({ ...hold, since: isoTime(hold.since) })),
    ...(await tenantErasing(deps, spellings)),
  };
}

export async function tenantStatus(deps: RequestDeps, tenantId: string): Promise<TenantView> {
  return viewOf(deps, await spellingsFor(deps, tenantId));
}

/** The tenant's spellings, an actor that may be stored, and the ids that no other stored text may hold. */
async function prepare(
  deps: RequestDeps,
  { tenantId, actor }: TenantRequest,
): Promise<{ spellings: [Spelling, ...Spelling[]]; actor: string; ids: string[] }> {
  const spellings = await spellingsFor(deps, tenantId);
  const ids = await idsOfTenant(deps, tenantId, leading(spellings).ref);
  return { spellings, actor: actorWithout(actor, ids), ids };
}

/** After a change: wakes every job that it may stop or free. */
async function announce(deps: RequestDeps, tenantId: string): Promise<TenantView> {
  const spellings = await spellingsFor(deps, tenantId);
  const withAlias = await Promise.all(spellings.map(({ ref }) => jobsWithAlias(deps.table, ref)));
  await nudge(deps, ...spellings.flatMap(({ tenant }) => tenant.activeJobId ?? []), ...withAlias.flat());
  return viewOf(deps, spellings);
}

/** Writes the tenant's job too. That puts the change in its audit trail, and fails any decision made without it. */
export async function editTenant(
  deps: RequestDeps,
  ref: TenantRef,
  cause: Cause,
  edit: (loaded: TenantAndJob, now: number) => Edit | Promise<Edit>,
): Promise<void> {
  await optimistically(deps, async () => {
    const tenant = readTenant(ref, await deps.table.get(tenantKey(ref)));
    const loaded = { tenant, records: await activeJobOf(deps, tenant) };
    const before = loaded.records?.job;
    const now = deps.clock.now();
    const wanted = await edit(loaded, now);
    if (!wanted) return { writes: [], result: undefined };

    const { actor, action, details } = cause;
    const { generation, activeJobId: deletionJobId } = loaded.tenant;
    const entry = {
      at: isoTime(now),
      actor,
      action,
      result: 'done',
      tenantRef: ref,
      generation,
      deletionJobId,
      ...details,
    };
    const audit = appendAudit(tenantSubject(ref), loaded.tenant.audit, entry);
    const { write } = replace({ ...wanted.tenant, audit: audit.head });
    const change = before && changeJob(before, wanted.job ?? before, now, cause);
    return {
      writes: [write, audit.write, ...(change?.writes ?? []), ...(wanted.also ?? [])],
      result: undefined,
    };
  });
}

export async function hold(deps: RequestDeps, request: TenantRequest, holdId: string): Promise<TenantView> {
  const { spellings, actor, ids } = await prepare(deps, request);
  checkNoIdIn({ holdId }, ids);
  // Placing an old hold again lists it too.
  await listSpellings(deps, {}, [request.tenantId]);
  await editTenant(deps, spellings[0].ref, { actor, action: 'hold', details: { holdId } }, ({ tenant }, since) => {
    if (tenant.holds.some((each) => each.holdId === holdId)) return undefined;
    if (tenant.holds.length >= MAX_HOLDS) {
      throw new Refusal('conflict', 'too-many-holds', `holdId: the tenant has ${MAX_HOLDS} holds, which is the limit.`);
    }
    return { tenant: { ...tenant, holds: [...tenant.holds, { holdId, since, placedBy: actor }] } };
  });
  return announce(deps, request.tenantId);
}

export async function release(deps: RequestDeps, request: TenantRequest, holdId: string): Promise<TenantView> {
  const { spellings, actor, ids } = await prepare(deps, request);
  // The hold may be from before its tenant's aliases were known.
  const details = { holdId: ids.some((id) => mentions(holdId, id)) ? '{tenant}' : holdId };
  const held = spellings.filter(({ tenant }) => tenant.holds.some((each) => each.holdId === holdId));
  if (held.length === 0) throw new Refusal('not-found', 'no-such-hold', 'holdId: the tenant has no such hold.');
  for (const { ref } of held) {
    await editTenant(deps, ref, { actor, action: 'release', details }, ({ tenant }) => {
      const holds = tenant.holds.filter((each) => each.holdId !== holdId);
      return holds.length < tenant.holds.length ? { tenant: { ...tenant, holds } } : undefined;
    });
  }
  return announce(deps, request.tenantId);
}

/** Lets an erased id be used again, in a new generation that no request, message or worker of the old one can reach. */
export async function reopen(
  deps: RequestDeps,
  { allowAttested, ...request }: TenantRequest & Pick<Retire, 'allowAttested'>,
): Promise<TenantView> {
  const { spellings, actor } = await prepare(deps, request);
  const {
    ref,
    tenant: { generation: from, activeJobId },
  } = leading(spellings);
  await editTenant(
    deps,
    ref,
    { actor, action: 'reopen', details: { allowAttested } },
    async ({ tenant, records }, now) => {
      if (tenant.generation !== from) return undefined;
      if (!tenant.activeJobId)
        throw new Refusal('conflict', 'already-open', `The tenant is open, in generation ${from}.`);
      return {
        tenant: { ...withRetiredJob(tenant, tenant.activeJobId), generation: from + 1, activeJobId: undefined },
        job: records && transition(await factsOf(deps, records, now), { type: 'retire', allowAttested })?.job,
        also: await nextGenerationWrites(deps, ref, from + 1),
      };
    },
  );
  if (activeJobId) await nudge(deps, activeJobId);
  return announce(deps, request.tenantId);
}
